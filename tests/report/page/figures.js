// Figures and drawings say what the recording knows, and no more.

import assert from "node:assert/strict";
import { test } from "node:test";
import { diffOf, madeUp, reportOf, visit, warpline } from "./reader.js";

// For each drawing of a warp: its caption, its sectors or passes, and the lanes that are joined to one.
function warpDrawings(reader) {
  return reader.frame.$$eval("figure.warp", (figures) =>
    figures.map((figure) => [
      figure.querySelector("b").textContent,
      figure.querySelectorAll(".unit").length,
      figure.querySelectorAll(".link").length,
    ]),
  );
}

test("tour: a strided store is drawn against its sectors, beside the ideal", async () => {
  await visit(reportOf("transpose.wlp"), async (reader) => {
    await reader.click(".finding");
    assert.deepEqual(await warpDrawings(reader), [
      ["32 sectors", 32, 32],
      ["4 sectors", 4, 32],
      ["4 sectors", 4, 0], // The line's load, which is ideal.
    ]);
    await reader.assertSound();
  });
});

test("a bank conflict is drawn against the banks, beside the padded rows", async () => {
  await visit(reportOf("bank_conflicts.wlp"), async (reader) => {
    await reader.click(".finding");
    assert.deepEqual(await warpDrawings(reader), [
      ["32 passes", 32, 32],
      ["4 passes", 4, 32],
    ]);
    const banksUsed = await reader.frame.$$eval("figure.warp", (figures) =>
      figures.map((figure) => {
        const cells = [...figure.querySelectorAll(".used")];
        return new Set(cells.map((cell) => cell.getAttribute("x"))).size;
      }),
    );
    assert.deepEqual(banksUsed, [4, 32]); // Each thread loads four words.
    assert.match(await reader.text("figure.ideal"), /With rows of 144 bytes/);
  });
});

test("lanes are joined to nothing without a stride, or where it does not give the counts", async () => {
  await visit(madeUp("gather"), async (reader) => {
    await reader.click(".finding");
    assert.deepEqual(await warpDrawings(reader), [
      ["32 sectors", 32, 0],
      ["4 sectors", 4, 0],
    ]);
    assert.match(await reader.text("figure.warp text"), /addresses not known/);
  });
  // The stencil's left neighbours are adjacent, but begin one element before a sector.
  await visit(reportOf("solver.wlp"), async (reader) => {
    await reader.search("v[cell - 1]");
    await reader.press("Enter", "Enter");
    assert.deepEqual(
      (await warpDrawings(reader)).map(([, , links]) => links),
      [0, 0],
    );
    assert.match(await reader.text(".panel"), /4 bytes apart, but that alone does not give/);
  });
});

test("an access whose counts are unknown is not drawn, and says why", async () => {
  await visit(madeUp("indirect"), async (reader) => {
    await reader.click(".finding");
    assert.deepEqual(await warpDrawings(reader), []);
    assert.match(await reader.text(".panel"), /addresses are not known: they depend on an index/);
  });
});

test("a line with unknown counts says what they depend on, and one with a pattern names it", async () => {
  await visit(madeUp("emulated"), async (reader) => {
    await reader.click(".finding");
    assert.match(await reader.text(".kernel-title"), /emulated counts/);
    assert.match(await reader.text(".panel"), /Loads: neighbouring threads are 512 bytes apart/);
    await reader.click(".row[data-line='13'] .line-number");
    assert.match(await reader.text(".panel"), /Its counts depend on the data loaded on line 11/);
    assert.match(
      await reader.text(".row[data-line='50']"),
      /depends on the data loaded on line 11/,
    );
    await reader.click(".panel a", "the data loaded");
    assert.equal(await reader.currentLine(), 11);
    await reader.assertSound();
  });
});

test("without samples, a kernel opens on its source with counts, and no speed-up is shown", async () => {
  await visit(madeUp("unsampled"), async (reader) => {
    assert.match(await reader.text(".finding"), /worth is unknown/);
    assert.doesNotMatch(await reader.text("#view"), /\dx\b/);
    await reader.assertSound();
    await reader.click("tbody tr");
    assert.match(await reader.text(".row[data-line='11']"), /100\s+3\.20k\s+32\.0\s+12%/);
    assert.match(await reader.text(".panel"), /Busiest lines\s+gather\.cu:11/i);
    assert.match(await reader.text(".origins"), /Unknown\. It has no samples/);
    await reader.assertSound();
  });
});

test("a kernel without a finding has an unknown best fix, and not zero", async () => {
  await visit(reportOf("transpose.wlp"), async (reader) => {
    const fixes = await reader.texts("#kernels td:last-child");
    assert.match(fixes[0], /^[\d.]+x$/);
    assert.equal(fixes[1], "–");
  });
});

test("tour: a kernel shows its roles, its roofline, its range of gains and its figures' origins", async () => {
  await visit(madeUp("pipeline"), async (reader) => {
    await reader.press("2");
    await reader.assertSound();
    assert.match(await reader.text(".finding"), /Expect 2\.0x to 4\.0x/);
    assert.match(await reader.text(".origins"), /events.*10,000 samples.*Emulated.*Modelled/s);
    assert.match(await reader.text(".roofline"), /2\.00 TB\/s.*40\.0 TFLOP\/s.*2\.00 TFLOP\/s/);
    const { roof, x, y } = await reader.read(".roofline", "", (drawing) => ({
      roof: [...drawing.querySelector(".roof").points].map((point) => [point.x, point.y]),
      x: drawing.querySelector(".point").cx.baseVal.value,
      y: drawing.querySelector(".point").cy.baseVal.value,
    }));
    // The slope spans a factor of 80. The kernel is 8 times along it, and at half its height there.
    const along = (value, axis) =>
      80 ** ((value - roof[0][axis]) / (roof[1][axis] - roof[0][axis]));
    assert.deepEqual([along(x, 0).toFixed(1), along(y, 1).toFixed(1)], ["8.0", "4.0"]);
    assert.match(await reader.text(".role"), /1 producer warp\s+working 25%/);
    await reader.click(".role a");
    assert.equal(await reader.currentLine(), 11);
    assert.match(await reader.text(".panel"), /The producer warps run this line/);
  });
});

test("a page says in every view that it is filtered", async () => {
  for (const [flags, notice] of [
    [[], /^$/],
    [["--top", "2"], /filtered: --top keeps 2 of 5 kernels/],
    [["--kernel", "Combine"], /filtered: --kernel leaves out kernels with \d+% of the GPU time/],
  ]) {
    await visit(reportOf("solver.wlp", ...flags), async (reader) => {
      await reader.press("3");
      assert.match(await reader.text("#filters"), notice);
    });
  }
});

test("tour: Changes shows a percentage, an unknown time, both files and the callers", async () => {
  await visit(madeUp("changes"), async (reader) => {
    await reader.assertSound();
    assert.equal(await reader.text("h1"), "attend.wlp → new.wlp");
    assert.match(await reader.text("#kernels tr", "Gather0"), /▲ \+24\.9%/);
    assert.match(await reader.text("#kernels tr", "Gather1"), /–\s+10\.0 ms\s+unknown/);
    assert.match(await reader.text("#callers tbody tr"), /≈10\.0 ms\s+≈12\.5 ms\s+▲ \+24\.9%/);
    await reader.click("#callers tbody tr");
    assert.equal(await reader.text("h1"), "attend.py:7 in attend");
  });
});

test("Changes words a difference as the text does", async () => {
  for (const after of ["solver.wlp", "bank_conflicts.wlp"]) {
    const [, change] = warpline("diff", "transpose.wlp", after).split("\n")[0].split(" · ");
    await visit(diffOf("transpose.wlp", after), async (reader) =>
      assert.equal((await reader.text(".figures div:last-child dd")).slice(2), change),
    );
  }
});

test("tour: even launches are drawn evenly, and times gain digits with the zoom", async () => {
  const act = async (reader) => {
    const opacities = await reader.read("canvas", "", (canvas) => {
      const { data } = canvas.getContext("2d").getImageData(300, 39, 800, 1);
      return [...data].filter((_, index) => index % 4 === 3);
    });
    // The few columns that a line of the grid crosses are opaque.
    const shades = opacities.filter((opacity) => opacity < 255);
    assert.ok(shades.length > 780 && Math.min(...shades) > 100);
    assert.ok(Math.max(...shades) - Math.min(...shades) <= 3);
    await reader.goTo("view=timeline&start=495008000&length=40000");
    await reader.press("n");
    assert.match(await reader.text("#selection"), /Gather: 5\.00 µs, from 495\.01000 ms/);
  };
  await visit(madeUp("launches"), act, { hash: "view=timeline" });
});

test("estimates are marked as in the text, and a finding gives its kernel's share", async () => {
  await visit(madeUp("compiled"), async (reader) => {
    assert.match(await reader.text("#kernels tbody tr"), /10\.0 ms\s+±44%/);
    assert.match(await reader.text("#callers tbody tr"), /~75/);
    assert.equal(await reader.count(".finding"), 1);
    assert.match(await reader.text(".finding"), /The kernel takes 50% of the GPU time/);
    await reader.press("2");
    assert.match(await reader.text(".figures"), /10\.0 ms ±44%/);
  });
});

test("a kernel that is in one profile alone has no unknown side", async () => {
  await visit(diffOf("transpose.wlp", "solver.wlp"), async (reader) => {
    assert.doesNotMatch(await reader.text("#kernels"), /→/);
  });
});

test("tour: a stream's wait is drawn in its lane, and times follow the zoom", async () => {
  await visit(madeUp("streams"), async (reader) => {
    await reader.press("4", "0", "n", "ArrowDown");
    assert.match(await reader.text("#selection"), /stream 2 stood still.*from 0\.000 ms/);
    assert.match(await reader.text("#gaps tbody tr"), /\(idle\)\s+Gather/);
    await reader.press("+", "+", "+");
    assert.match(await reader.text("#selection"), /from 0\.0000 ms/);
    assert.equal(await reader.text("#extent"), "625 µs");
  });
});
