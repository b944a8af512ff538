// Each view shows what it should, and leads on to the next.

import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { test } from "node:test";
import { diffOf, isFirefox, madeUp, recorded, reportOf, visit, warpline } from "./reader.js";

const recordings = readdirSync(recorded).filter((name) => name.endsWith(".wlp"));
test("there are recordings to test", () => assert.ok(recordings.length >= 4));

for (const name of recordings) {
  test(`${name}: every kernel opens on the line that caused the most time`, async () => {
    const { kernels } = JSON.parse(warpline("report", name, "--format", "json"));
    await visit(reportOf(name), async (reader) => {
      await reader.assertSound();
      assert.equal(await reader.text("tbody a"), kernels[0].short_name);
      await reader.click("tbody tr");
      for (const kernel of kernels) {
        await reader.assertSound();
        await reader.press("n");
        const hottest = kernel.lines.reduce((a, b) => (b.caused_ns > a.caused_ns ? b : a));
        if (hottest.line !== null) assert.equal(await reader.currentLine(), hottest.line);
        await reader.assertSound();
        await reader.press("]");
      }
      await reader.press("3");
      await reader.click(".frame:nth-child(2)");
      await reader.assertSound();
    });
  });
}

test("tour: every view of a real recording is sound", async () => {
  await visit(reportOf("solver_timeline.wlp"), async (reader) => {
    for (const keys of [["1"], ["2"], ["n"], ["3"], ["4", "+", "n"], ["/", "d", "o", "t"]]) {
      await reader.press(...keys);
      await reader.assertSound();
    }
    assert.equal(await reader.text("mark"), "Dot");
  });
});

test("tour: markup in names, paths and source stays text in every view", async () => {
  const assertText = async (reader, hash) => {
    await reader.goTo(hash);
    assert.match(await reader.text("#view"), /<img src=x onerror=alert\(1\)>/);
    assert.equal(await reader.count("img"), 0);
  };
  await visit(madeUp("markup"), async (reader) => {
    for (const hash of [
      "view=overview",
      "view=kernel&kernel=0",
      "view=kernel&kernel=0&file=0&line=11",
      "view=caller&caller=0",
      "view=range&range=0",
      "view=flame",
      "view=search&query=<img",
    ])
      await assertText(reader, hash);
  });
  await visit(madeUp("markup-changes"), (reader) => assertText(reader, "view=changes"));
});

test("a finding opens its line, which leads to its instructions and to who waits", async () => {
  await visit(madeUp("gather"), async (reader) => {
    await reader.click(".finding");
    assert.equal(await reader.currentLine(), 11);
    assert.match(await reader.text(".panel"), /0010\s+LDG\s+8\.50 ms\s+500 µs/);
    await reader.click(".panel a", "gather.cu:13");
    assert.match(await reader.text(".row[aria-current]"), /waits for line 11/);
    await reader.press("w");
    assert.equal(await reader.currentLine(), 11);
    await reader.click(".row[data-line='12']");
    await reader.click(".panel a", "gather.cu:3 in Scale");
    assert.match(await reader.text(".row[aria-current]"), /free/);
  });
});

test("a wait for stores to drain leads to the store, and back", async () => {
  await visit(reportOf("transpose.wlp"), async (reader) => {
    await reader.press("2");
    await reader.click(".remark", "waits for line");
    assert.match(await reader.text(".row[aria-current]"), /out\[x \* n \+ y\]/);
    const store = await reader.currentLine();
    await reader.click(".panel section a.clip", `:${store + 1}`);
    assert.match(await reader.text(".panel section", "Waits for stores"), RegExp(`:${store}`));
    await reader.press("w");
    assert.equal(await reader.currentLine(), store);
  });
});

test("a library's line has its time, and leads to the user's line that calls it", async () => {
  await visit(reportOf("solver.wlp"), async (reader) => {
    await reader.press("3");
    const [time] = (await reader.text("#innermost tr", ".hpp:")).split("\t");
    await reader.click("#innermost tr", ".hpp:");
    assert.ok((await reader.text(".panel .figures")).includes(time.trim()));
    await reader.click(".panel a", "solver.cu:");
    assert.match(await reader.text(".row[aria-current]"), /atomicAdd/);
  });
});

test("source is highlighted, and metrics explain themselves", async () => {
  await visit(madeUp("gather"), async (reader) => {
    await reader.press("2");
    assert.equal(await reader.text(".row[data-line='10'] .keyword"), "__global__");
    assert.equal(await reader.text(".row[data-line='9'] .comment"), "// filler 9");
    await (await reader.find(".titles div", "coal.")).hover();
    assert.match(await reader.text("#tip"), /sectors/);
    await (await reader.find(".row[data-line='13'] .stalls span")).hover();
    assert.match(await reader.text("#tip"), /global memory: 94%.*long_scoreboard/s);
  });
});

const noEmulation = isFirefox && "Firefox cannot be told the system's theme.";
test("the theme follows the system until it is switched", { skip: noEmulation }, async () => {
  await visit(madeUp("gather"), async (reader) => {
    const background = () => reader.read("body", "", (e) => getComputedStyle(e).backgroundColor);
    await reader.page.emulateMediaFeatures([{ name: "prefers-color-scheme", value: "dark" }]);
    await reader.page.waitForSelector("[data-theme='dark']");
    assert.equal(await background(), "rgb(18, 21, 26)");
    await reader.click("#theme");
    assert.equal(await background(), "rgb(246, 247, 249)");
    await reader.page.emulateMediaFeatures([]);
  });
});

test("columns sort both ways, and waits by the share of the largest", async () => {
  await visit(reportOf("solver.wlp"), async (reader) => {
    const names = await reader.texts("#kernels tbody a");
    await reader.click("th button", "Time");
    assert.deepEqual(await reader.texts("#kernels tbody a"), names);
    await reader.click("th button", "Time");
    assert.deepEqual(await reader.texts("#kernels tbody a"), names.toReversed());
    await reader.click("th button", "Waiting on");
    const shares = (await reader.texts(".waiting")).map((text) => Number.parseInt(text, 10));
    assert.ok(shares[0] > shares.at(-1));
    assert.deepEqual(
      shares,
      shares.toSorted((a, b) => b - a),
    );
  });
});

test("the flame graph nests an inlined line under its caller, at its width", async () => {
  await visit(madeUp("gather"), async (reader) => {
    await reader.press("3");
    const [all, caller, callee] = await Promise.all(
      ["All kernels", "gather.cu:12", "gather.cu:3"].map((text) => reader.box(".frame", text)),
    );
    assert.ok(callee.y > caller.y && callee.x === caller.x);
    assert.ok(Math.abs(callee.width / all.width - 0.099) < 0.002);
    await reader.click(".frame", "gather.cu:3");
    await reader.click(".frame", "gather.cu:3");
    assert.equal(await reader.currentLine(), 3);
  });
});

test("callers lead to their kernels and to each other, and kernels to their callers", async () => {
  await visit(madeUp("callers"), async (reader) => {
    assert.match(await reader.text("#callers tbody tr"), /attend\.py:7.*≈7\.50 ms\s+75%\s+75/s);
    assert.match(await reader.text("#ranges tbody tr"), /attend step\s+≈7\.50 ms/);
    await reader.click("#callers tbody tr");
    await reader.click("#called-from tbody tr", "main.py:3");
    assert.match(await reader.text(".figures"), /GPU time\s+10\.0 ms/);
    assert.equal(await reader.count("#calls tbody tr"), 2);
    await reader.click("#launched tbody tr");
    assert.match(await reader.text(".entry", "attend.py:9"), /≈2\.50 ms/);
    await reader.click(".panel a", "attend.py:9");
    assert.equal(await reader.text(".host-line"), "return attend(y)");
  });
});

test("a library's kernel shows the lines that launch it, which lead the overview", async () => {
  await visit(madeUp("library"), async (reader) => {
    // Its finding gains too little to be one to fix first.
    assert.deepEqual(await reader.texts("#view h2"), ["Callers", "Kernels", "Ranges"]);
    await reader.click("#kernels tbody tr");
    assert.match(await reader.text(".finding"), /Overall that is under 1%/);
    assert.match(await reader.text("#launchers tbody tr"), /≈7\.50 ms\s+y = project\(x\)/);
    await reader.click("#launchers tbody tr");
    assert.equal(await reader.text("h1"), "attend.py:7 in attend");
  });
});

test("the flame graph begins on the host, and lists a line once for all its callers", async () => {
  await visit(madeUp("callers"), async (reader) => {
    await reader.press("3");
    const [main, line] = await Promise.all(
      ["main.py:3", "attend.py:7"].map((text) => reader.box(".frame", text)),
    );
    assert.ok(line.y > main.y && Math.abs(line.width / main.width - 0.75) < 0.002);
    assert.match(await reader.text("#innermost tbody tr"), /^8\.50 ms\s+gather\.cu:11/);
    await reader.click(".frame", "attend.py:7");
    await reader.click(".frame", "attend.py:7");
    assert.equal(await reader.text("h1"), "attend.py:7 in attend");
  });
});

test("search finds functions with their time, and lines that only call", async () => {
  await visit(reportOf("solver.wlp"), async (reader) => {
    await reader.search("PartialDot");
    assert.match(await reader.text("#functions tbody tr"), /\d ms\s+\d+%\s+Dot\w+\s+PartialDot/);
    const calls = await reader.texts("#lines tbody tr");
    assert.match(
      calls[0] + calls[1],
      /[mµ]s.*const float sum = PartialDot.*[mµ]s.*const float sum/,
    );
    const [, place] = calls.find((row) => row.includes("DotByBlocks")).match(/(solver\.cu:\d+)/);
    await reader.search(place);
    await reader.press("Enter", "Enter");
    assert.equal(await reader.kernelName(), "DotByBlocks");
    assert.match(await reader.text(".row[aria-current]"), /PartialDot\(x, y\)/);
  });
});

test("search opens a line that no kernel runs in the nearest kernel", async () => {
  await visit(reportOf("solver.wlp"), async (reader) => {
    await reader.search("cub::BlockReduce<float, k");
    await reader.click("#lines tbody tr");
    assert.equal(await reader.kernelName(), "DotByBlocks");
  });
});

test("search finds callers by their text and operator, and ranges", async () => {
  await visit(madeUp("callers"), async (reader) => {
    for (const [query, table, found] of [
      ["model(b", "#callers", /main\.py:3.*10\.0 ms/s],
      ["aten::mm", "#callers", /attend\.py:7/],
      ["step", "#ranges", /attend step/],
    ]) {
      await reader.search(query);
      assert.match(await reader.text(`${table} tbody`), found);
    }
  });
});

test("a comparison leads to both sources, and searches both profiles", async () => {
  await visit(diffOf("transpose.wlp", "divergence.wlp"), async (reader) => {
    await reader.assertSound();
    assert.equal(await reader.text("h1"), "transpose.wlp → divergence.wlp");
    assert.match(await reader.text("tr", "TransposeNaive"), /removed/);
    await reader.click("tr", "TransposeNaive");
    await reader.click("#view a", "Old source");
    await reader.press("n");
    assert.match(await reader.text(".row[aria-current]"), /out\[x \* n \+ y\]/);
    await reader.press("1");
    await reader.search("TransposeTiled");
    assert.equal(await reader.text("h2"), "Old kernels");
  });
});

test("a recording without a timeline says how to get one", async () => {
  await visit(reportOf("transpose.wlp"), async (reader) => {
    await reader.click("#tabs a", "Timeline");
    assert.match(await reader.text("#view"), /warpline run --collect timeline/);
  });
});

test("search lists a library's kernel once, and not as a line too", async () => {
  await visit(madeUp("library"), async (reader) => {
    await reader.search("Gather");
    assert.deepEqual(await reader.texts("#view h2"), ["Kernels"]);
  });
});
