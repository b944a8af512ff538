// The reader's place is kept, and everything can be reached from the keyboard.

import assert from "node:assert/strict";
import { test } from "node:test";
import { diffOf, inNotebook, madeUp, reportOf, visit } from "./reader.js";

test("a link opens its line, and a bad one the overview", async () => {
  const act = async (reader) => {
    assert.equal(await reader.currentLine(), 50);
    for (const bad of [
      "view=kernel&kernel=length&profile=9",
      "view=caller&caller=5",
      "view=changes",
    ]) {
      await reader.goTo(bad);
      assert.equal(await reader.text("h1"), "gather");
    }
    await reader.goTo("view=flame&zoom=9.x.length&sort-innermost=none&rows-innermost=-1");
    await reader.assertSound();
  };
  await visit(madeUp("gather"), act, { hash: "view=kernel&kernel=0&file=0&line=50" });
});

test("tour: links, search and Esc work in the sandboxed frame of a notebook", async () => {
  await visit(inNotebook(reportOf("transpose.wlp")), async (reader) => {
    await reader.click("th button", "Threads");
    await reader.click("#tabs a", "Source");
    await reader.click(".map a");
    const line = await reader.currentLine();
    await reader.search("tile");
    assert.match(await reader.text("#lines"), /tile/);
    await reader.press("Escape");
    assert.equal(await reader.currentLine(), line);
    await reader.press("Escape", "Escape");
    assert.equal(await reader.text("th[aria-sort]"), "Threads");
    assert.match(reader.page.url(), /\.html$/);
  });
});

test("tour: the timeline keeps its zoom and span through Back, Esc and a reload", async () => {
  await visit(reportOf("solver_timeline.wlp"), async (reader) => {
    await reader.press("4", "+");
    const { length } = await reader.route();
    await reader.press("+", "n");
    assert.ok(Math.abs((await reader.route()).length - length / 2) <= 1);
    while ((await reader.count("#selection a")) === 0) await reader.press("n");
    await reader.press("z");
    const picture = () => reader.read("canvas", "", (canvas) => canvas.toDataURL());
    const [route, selection, drawn] = [
      await reader.route(),
      await reader.text("#selection"),
      await picture(),
    ];
    for (const leave of [() => reader.back(), () => reader.press("Escape")]) {
      await reader.press("Enter");
      assert.ok(selection.startsWith(await reader.kernelName()));
      await leave();
      assert.deepEqual(await reader.route(), route);
      assert.equal(await reader.focused(), "lanes");
    }
    await reader.reload();
    assert.ok((await picture()) === drawn);
  });
});

test("a span shows that it can be clicked, and the rank is kept", async () => {
  await visit(madeUp("launches"), async (reader) => {
    await reader.press("4");
    await reader.click("#view nav a:last-child");
    await reader.press("n", "z");
    const { x, y, width } = await reader.box("canvas");
    // The first span begins at the left edge, and fills a third of the lanes.
    await reader.page.mouse.move(x + width / 4, y + 39);
    assert.equal(await reader.read("canvas", "", (e) => getComputedStyle(e).cursor), "pointer");
    assert.match(await reader.text("#tip"), /Click to open the kernel/);
    await reader.page.mouse.click(x + width / 4, y + 39);
    assert.equal(await reader.kernelName(), "Gather");
    await reader.click("#tabs a", "Timeline");
    assert.match(await reader.text("#view nav [aria-current]"), /rank 1/i);
    assert.equal((await reader.route()).length, "15000");
  });
});

test("a gap's row zooms to it, and the arrow keys change lanes", async () => {
  await visit(reportOf("solver_timeline.wlp"), async (reader) => {
    await reader.press("4", "0");
    const whole = Number((await reader.route()).length);
    await reader.click("tbody tr:last-child");
    assert.ok(Number((await reader.route()).length) < whole / 2);
    await reader.press("n", "ArrowDown");
    assert.equal((await reader.route()).lane, "1");
  });
});

test("a table keeps its order, its length, its scroll and its focused row", async () => {
  await visit(madeUp("large"), async (reader) => {
    await reader.click("th button", "Kernel");
    await reader.click("th button", "Kernel");
    await reader.click(".more");
    await reader.click("tbody tr", "Gather900");
    await reader.back();
    assert.equal(await reader.text("tbody a"), "Gather999");
    assert.equal(await reader.focused(), "kernels-row-99");
    const { y } = await reader.box("tbody tr", "Gather900");
    assert.ok(y > 0 && y < 768);
  });
});

test("the flame graph keeps its zoom, and Esc zooms out", async () => {
  await visit(madeUp("gather"), async (reader) => {
    await reader.press("3");
    await reader.click(".frame", "gather.cu:3");
    await reader.press("Enter");
    assert.equal(await reader.currentLine(), 3);
    await reader.press("Escape");
    await reader.click("#view nav a", "Spent");
    assert.match(await reader.text(".frame[aria-current]"), /gather\.cu:3/);
    await reader.press("Escape");
    assert.equal(await reader.text(".frame[aria-current]"), "Scale");
  });
});

test("Back undoes w, and the Source tab returns to the selected line", async () => {
  await visit(madeUp("gather"), async (reader) => {
    await reader.press("2");
    await reader.click(".row[data-line='13'] .line-number");
    await reader.press("w");
    await reader.back();
    assert.equal(await reader.currentLine(), 13);
    await reader.press("3", "2");
    assert.equal(await reader.currentLine(), 13);
  });
});

test("Back and Esc return from a line to the search that found it", async () => {
  await visit(reportOf("transpose.wlp"), async (reader) => {
    await reader.search("OUT[x * n");
    assert.equal(await reader.text("mark"), "out[x * n");
    await reader.press("Enter");
    for (const leave of [() => reader.back(), () => reader.press("j", "]", "Escape")]) {
      await reader.press("Enter");
      assert.match(await reader.text(".row[aria-current]"), /out\[x \* n \+ y\]/);
      await leave();
      assert.equal(await reader.read("#search", "", (input) => input.value), "OUT[x * n");
    }
  });
});

test("the Source tab opens the kernel that is chosen in Changes", async () => {
  await visit(diffOf("transpose.wlp", "bank_conflicts.wlp"), async (reader) => {
    for (const [name, tab] of [
      ["GramPadded", "New source"],
      ["TransposeTiled", "Old source"],
    ]) {
      await reader.click("#kernels tr", name);
      await reader.click("#tabs a", tab);
      assert.equal(await reader.kernelName(), name);
      await reader.press("Escape");
      assert.match(await reader.text("tr[aria-current]"), RegExp(name));
    }
  });
});

test("the focus stays with the kernel list, the panel, a tab and a column", async () => {
  await visit(reportOf("transpose.wlp"), async (reader) => {
    const activate = async (selector, key) => {
      await (await reader.find(selector)).focus();
      await reader.press(key);
      return reader.focused();
    };
    assert.equal(await activate("th button", "Enter"), "kernels-by-kernel");
    assert.equal(await activate("#tab-1", "Enter"), "tab-1");
    assert.equal(await activate("#kernel-list", "ArrowDown"), "kernel-list");
    assert.equal(await reader.kernelName(), "TransposeTiled");
    assert.equal(await activate(".panel a", "Enter"), "panel");
  });
});

test("tour: Esc to the first view takes the address there too", async () => {
  await visit(madeUp("gather"), async (reader) => {
    await reader.click("#kernels tbody tr");
    await reader.press("Escape", "3");
    await reader.back();
    assert.equal((await reader.route()).view, "overview");
    assert.equal(await reader.frame.evaluate(() => location.hash), "");
  });
});
