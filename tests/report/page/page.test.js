import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const root = fileURLToPath(new URL("../../..", import.meta.url));
const build = process.env.WARPLINE_BUILD ?? join(root, "build");
const recorded = join(root, "examples/recorded");
const folder = mkdtempSync(join(tmpdir(), "warpline-page-"));
let browser;

before(async () => {
  browser = await chromium.launch({
    executablePath: process.env.CHROMIUM,
    args: ["--disable-gpu", "--disable-quic"],
  });
});
after(async () => {
  await browser?.close();
  rmSync(folder, { recursive: true });
});

const output = (program, ...args) =>
  execFileSync(join(build, program), args, { maxBuffer: 1 << 28 });
const warpline = (...args) => output("bin/warpline", ...args);
const madeUp = (kind) => output("tests/bin/report_write_page", kind);
const reportOf = (name) => warpline("report", join(recorded, name), "--format", "html");

// Runs `act` on the page, which must log no error, open no dialog and request nothing.
async function visit(html, act, { hash = "", colorScheme = "light" } = {}) {
  const path = join(folder, "report.html");
  writeFileSync(path, html);
  const url = pathToFileURL(path).href;
  const page = await browser.newPage({
    viewport: { width: 1366, height: 768 },
    colorScheme,
    offline: true,
  });
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => faults.push(message.text()));
  page.on("dialog", (dialog) => faults.push("dialog") && dialog.dismiss());
  page.on("request", (request) => request.url().startsWith(url) || faults.push(request.url()));
  try {
    await page.goto(url + hash);
    await act(page);
  } finally {
    await page.close();
    assert.deepEqual(faults, []);
  }
}

const textOf = (page, selector) => page.locator(selector).first().innerText();
const currentLine = (page) => page.locator(".row[aria-current]").getAttribute("data-line");

async function assertSound(page) {
  assert.doesNotMatch(await page.locator("#view").innerText(), /\bundefined\b|\bNaN\b|\[object/);
  assert.equal(
    await page.locator("#view").evaluate((view) => view.scrollWidth - view.clientWidth),
    0,
  );
}

test("links, keys and search work in the sandboxed frame of a notebook", async () => {
  const escaped = reportOf("transpose.wlp")
    .toString()
    .replaceAll("&", "&amp;")
    .replaceAll('"', "&quot;");
  const sandbox = 'sandbox="allow-scripts allow-forms" style="width: 100%; height: 640px"';
  await visit(
    `<meta charset="utf-8"><iframe ${sandbox} srcdoc="${escaped}"></iframe>`,
    async (page) => {
      const frame = page.frameLocator("iframe");
      await frame.getByRole("link", { name: "Source", exact: true }).click();
      await frame.locator(".map a").first().click();
      await frame.locator(".row[aria-current]").waitFor();
      await page.keyboard.press("1");
      await frame.locator("#tabs [aria-current]", { hasText: "Overview" }).waitFor();
      await frame.locator("#search").fill("tile");
      await frame.locator("#tabs [aria-current]").waitFor({ state: "detached" });
      assert.match(await frame.locator("#view").innerText(), /tile/);
      assert.ok(page.url().endsWith("report.html"));
    },
  );
});

const recordings = readdirSync(recorded).filter((name) => name.endsWith(".wlp"));
test("there are recordings to test", () => assert.ok(recordings.length >= 4));

for (const name of recordings) {
  test(`${name}: every kernel opens on the line that caused the most time`, async () => {
    const { kernels } = JSON.parse(warpline("report", join(recorded, name), "--format", "json"));
    await visit(reportOf(name), async (page) => {
      await assertSound(page);
      assert.equal(await textOf(page, "tbody a"), kernels[0].short_name);
      await page.click("tbody tr");
      for (const kernel of kernels) {
        await assertSound(page);
        await page.keyboard.press("n");
        const hottest = kernel.lines.reduce((a, b) => (b.caused_ns > a.caused_ns ? b : a));
        if (hottest.line !== null) assert.equal(await currentLine(page), String(hottest.line));
        await assertSound(page);
        await page.keyboard.press("]");
      }
      await page.click("text=Flame graph");
      await page.locator(".frame").nth(1).click();
      await assertSound(page);
    });
  });
}

test("search leads from a piece of source to its line, and Back returns", async () => {
  await visit(reportOf("transpose.wlp"), async (page) => {
    await page.keyboard.press("/");
    await page.keyboard.type("OUT[x * n");
    assert.equal(await textOf(page, "mark"), "out[x * n");
    await page.keyboard.press("Enter");
    await page.keyboard.press("Enter");
    assert.match(await textOf(page, ".row[aria-current]"), /out\[x \* n \+ y\]/);
    await page.goBack();
    assert.equal(await page.inputValue("#search"), "OUT[x * n");
  });
});

test("a finding opens its line, which leads to its instructions and to who waits", async () => {
  await visit(madeUp("gather"), async (page) => {
    await page.click(".finding");
    assert.equal(await currentLine(page), "11");
    assert.match(await textOf(page, ".panel"), /0010\s+LDG\s+8\.50 ms\s+500 µs/);
    await page.click(".panel >> text=gather.cu:13");
    await page.waitForSelector(".row[aria-current] >> text=waits for line 11");
    await page.keyboard.press("w");
    assert.equal(await currentLine(page), "11");
    await page.click(".row[data-line='12']");
    await page.click(".panel >> text=gather.cu:3 in Scale");
    await page.waitForSelector(".row[aria-current] >> text=free");
  });
});

test("a link opens its line, and a bad one the overview", async () => {
  const hash = "#view=kernel&kernel=0&file=0&line=50";
  await visit(madeUp("gather"), async (page) => assert.equal(await currentLine(page), "50"), {
    hash,
  });
  await visit(madeUp("gather"), async (page) => assert.equal(await textOf(page, "h1"), "gather"), {
    hash: "#view=kernel&kernel=length&profile=9",
  });
});

test("source is highlighted, and metrics explain themselves", async () => {
  await visit(madeUp("gather"), async (page) => {
    await page.keyboard.press("2");
    assert.equal(await textOf(page, ".row[data-line='10'] .keyword"), "__global__");
    assert.equal(await textOf(page, ".row[data-line='9'] .comment"), "// filler 9");
    await page.hover(".titles >> text=coal.");
    assert.match(await textOf(page, "#tip"), /sectors/);
    await page.hover(".row[data-line='13'] .stalls span");
    assert.match(await textOf(page, "#tip"), /global memory: 94%.*long_scoreboard/s);
  });
});

test("the theme follows the system until it is switched", async () => {
  const background = (page) =>
    page.locator("body").evaluate((body) => getComputedStyle(body).backgroundColor);
  await visit(
    madeUp("gather"),
    async (page) => {
      assert.equal(await background(page), "rgb(18, 21, 26)");
      await page.click("#theme");
      assert.equal(await background(page), "rgb(246, 247, 249)");
    },
    { colorScheme: "dark" },
  );
});

test("columns sort both ways", async () => {
  await visit(reportOf("transpose.wlp"), async (page) => {
    await page.click("th >> text=Time");
    assert.equal(await textOf(page, "tbody a"), "TransposeNaive");
    await page.click("th >> text=Time");
    assert.equal(await textOf(page, "tbody a"), "TransposeTiled");
  });
});

test("the flame graph nests an inlined line under its caller, at its width", async () => {
  await visit(madeUp("gather"), async (page) => {
    await page.keyboard.press("3");
    const box = (text) => page.locator(".frame", { hasText: text }).boundingBox();
    const [all, caller, callee] = await Promise.all(
      ["All kernels", "gather.cu:12", "gather.cu:3"].map(box),
    );
    assert.ok(callee.y > caller.y && callee.x === caller.x);
    assert.ok(Math.abs(callee.width / all.width - 0.099) < 0.002);
    await page.click(".frame >> text=gather.cu:3");
    await page.click(".frame >> text=gather.cu:3");
    assert.equal(await currentLine(page), "3");
  });
});

test("markup in names, paths and source stays text in every view", async () => {
  await visit(madeUp("markup"), async (page) => {
    for (const hash of [
      "view=overview",
      "view=kernel&kernel=0",
      "view=kernel&kernel=0&file=0&line=11",
      "view=flame",
      "view=search&query=<img",
    ]) {
      await page.goto(`${page.url().split("#")[0]}#${hash}`);
      await page.reload();
      assert.match(await textOf(page, "#view"), /<img src=x onerror=alert\(1\)>/);
      assert.equal(await page.locator("img").count(), 0);
    }
  });
});

test("1,000 kernels and 20,000 lines need few elements at a time", async () => {
  await visit(madeUp("large"), async (page) => {
    const assertFew = async () => assert.ok((await page.locator("#view *").count()) < 4000);
    await assertFew();
    await page.fill("#search", "Gather332");
    await page.click("tbody tr");
    await page.keyboard.press("n");
    assert.equal(await currentLine(page), "19931");
    await assertFew();
    await page.locator(".scroller").evaluate((scroller) => scroller.scrollTo(0, 0));
    await page.waitForSelector(".row[data-line='1']");
    await page.fill("#search", "filler");
    await assertFew();
    await page.click("text=Flame graph");
    await assertFew();
  });
});

test("the timeline is there only where one was recorded, and zooms to a gap", async () => {
  await visit(reportOf("transpose.wlp"), async (page) =>
    assert.equal(await page.locator("#tabs >> text=Timeline").count(), 0),
  );
  await visit(reportOf("solver_timeline.wlp"), async (page) => {
    await page.click("#tabs >> text=Timeline");
    const length = async () => Number(await page.getAttribute("canvas", "data-length"));
    const whole = await length();
    await assertSound(page);
    await page.keyboard.press("+");
    assert.ok(Math.abs((await length()) - whole / 2) <= 1);
    await page.locator("tbody tr").last().click();
    assert.ok((await length()) < whole / 2);
  });
});

test("a comparison opens on what changed, and leads to both sources", async () => {
  const html = warpline(
    "diff",
    join(recorded, "transpose.wlp"),
    join(recorded, "divergence.wlp"),
    "--format",
    "html",
  );
  await visit(html, async (page) => {
    await assertSound(page);
    assert.match(await textOf(page, "tr:has-text('TransposeNaive')"), /removed/);
    await page.click("tr:has-text('TransposeNaive')");
    await page.click("text=Old source");
    await page.keyboard.press("n");
    assert.match(await textOf(page, ".row[aria-current]"), /out\[x \* n \+ y\]/);
  });
});

test("a line with unknown counts says what they depend on, and one with a pattern names it", async () => {
  await visit(madeUp("emulated"), async (page) => {
    await page.locator("a.finding").first().click();
    await page.locator(".row[aria-current]").waitFor();
    assert.match(await textOf(page, ".kernel-title"), /emulated counts/);
    assert.match(await textOf(page, ".panel"), /Loads: neighbouring threads are 512 bytes apart/);
    await page.locator('.row[data-line="13"] .line-number').click();
    await page.getByText("Its counts depend on the data loaded on line 11.").waitFor();
    assert.match(
      await textOf(page, '.row[data-line="50"]'),
      /depends on the data loaded on line 11/,
    );
    await assertSound(page);
  });
});

test("without samples, a kernel opens on its source with counts, and no speed-up is shown", async () => {
  await visit(madeUp("unsampled"), async (page) => {
    assert.match(await textOf(page, "a.finding"), /worth unknown/);
    assert.doesNotMatch(await textOf(page, "#view"), /\dx\b/);
    await assertSound(page);
    await page.locator("tbody tr").first().click();
    await page.locator(".source").waitFor();
    assert.match(await textOf(page, '.row[data-line="11"]'), /100\s+3\.20k\s+32\.0\s+12%/);
    assert.match(await textOf(page, ".panel"), /Busiest lines\s+gather\.cu:11/i);
    await assertSound(page);
  });
});
