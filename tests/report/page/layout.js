// The page fits narrow windows, and stays small with large profiles.

import assert from "node:assert/strict";
import { test } from "node:test";
import { madeUp, reportOf, visit } from "./reader.js";

for (const width of [390, 850]) {
  test(`at ${width} pixels, every view fits and keeps its tabs and its names`, async () => {
    const check = (views) => async (reader) => {
      for (const view of views) {
        await reader.goTo(`view=${view}`);
        await reader.assertSound();
        const tab = await reader.box("#tabs a:last-child");
        assert.ok(tab.right <= width && tab.right <= (await reader.box("#tabs")).right + 1);
        const names = await reader.frame.$$eval("th:not([style*='width'])", (cells) =>
          cells.map((cell) => cell.clientWidth),
        );
        assert.ok(Math.min(...names) >= 100, `A name has ${Math.min(...names)} pixels in ${view}.`);
      }
    };
    const views = ["overview", "kernel&kernel=0", "flame", "search&query=t"];
    await visit(reportOf("solver_timeline.wlp"), check([...views, "timeline"]), { width });
    await visit(madeUp("callers"), check([...views, "caller&caller=2"]), { width });
    await visit(madeUp("changes"), check(["changes"]), { width });
  });
}

test("at 1,280 pixels, 80 characters of code fit, and no remark is cut", async () => {
  await visit(reportOf("solver.wlp"), async (reader) => {
    await reader.search("ApplyMatrix");
    await reader.press("Enter", "Enter");
    const { characters, overhangs } = await reader.read(".scroller", "", (scroller) => {
      const edge = scroller.getBoundingClientRect().left + scroller.clientWidth;
      const code = [...scroller.querySelectorAll("code")].find((each) => each.textContent);
      const text = document.createRange();
      text.selectNodeContents(code);
      const { left, width } = text.getBoundingClientRect();
      return {
        characters: (edge - left) / (width / code.textContent.length),
        overhangs: [...scroller.querySelectorAll(".remark")].map(
          (remark) => remark.getBoundingClientRect().right - edge,
        ),
      };
    });
    assert.ok(characters >= 80, `${characters} fit.`);
    assert.ok(overhangs.length > 0 && Math.max(...overhangs) < 1);
  });
});

test("1,000 kernels and 20,000 lines need few elements at a time", async () => {
  await visit(madeUp("large"), async (reader) => {
    const assertFew = async () => assert.ok((await reader.count("#view *")) < 4000);
    await assertFew();
    await reader.search("Gather332");
    await reader.press("Enter", "Enter", "n");
    assert.equal(await reader.currentLine(), 19931);
    await assertFew();
    await reader.read(".scroller", "", (scroller) => scroller.scrollTo(0, 0));
    await reader.page.waitForSelector(".row[data-line='1']");
    await reader.goTo("view=search&query=filler");
    await assertFew();
    await reader.click("#tabs a", "Flame graph");
    await assertFew();
  });
});

test("tour: generated names hide neither their ends nor the numbers of lines", async () => {
  const cut = (reader, selector) =>
    reader.frame.$$eval(selector, (all) =>
      all.filter((each) => each.scrollWidth > each.clientWidth).map((each) => each.textContent),
    );
  const act = async (reader) => {
    assert.deepEqual(await cut(reader, ".finding b, #kernels td"), []);
    assert.ok((await reader.box("#kernels th")).width >= 150);
    await reader.press("2");
    assert.ok((await reader.box("#kernel-list")).width > 520);
    assert.equal(await reader.text(".panel .entry a"), "clsb2qpd…py:11");
    assert.deepEqual(await cut(reader, ".panel .entry a, .listing nav"), []);
    await reader.search("zw6z.py:11");
    assert.match(await reader.text("#lines"), /in\[index/);
  };
  await visit(madeUp("compiled"), act, { width: 960 });
});
