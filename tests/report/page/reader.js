// Makes pages and reads them in a browser, as a user would. WARPLINE_BROWSER is "chrome" or
// "firefox", and WARPLINE_BROWSER_PATH its program.

import assert from "node:assert/strict";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after } from "node:test";
import { pathToFileURL } from "node:url";
import puppeteer from "puppeteer-core";
import { madeUp, recorded, warpline } from "./programs.js";

export { madeUp, recorded, warpline };
export const isFirefox = process.env.WARPLINE_BROWSER === "firefox";

export const reportOf = (name, ...flags) => warpline("report", name, "--format", "html", ...flags);
export const diffOf = (before, after) => warpline("diff", before, after, "--format", "html");

const folder = mkdtempSync(join(tmpdir(), "warpline-page-"));
const asRoot = process.getuid?.() === 0 ? ["--no-sandbox"] : [];
const browser = await puppeteer.launch({
  browser: process.env.WARPLINE_BROWSER,
  executablePath: process.env.WARPLINE_BROWSER_PATH,
  args: isFirefox
    ? []
    : ["--disable-gpu", "--disable-quic", "--disable-component-update", ...asRoot],
  timeout: 120_000,
});
after(async () => {
  await browser.close();
  rmSync(folder, { recursive: true });
});

// All tests share one tab, since opening one takes longer than most of them do.
const page = await browser.newPage();
let pagesMade = 0;
let faults = [];
page.on("pageerror", (error) => faults.push(error.message));
page.on("console", (message) => faults.push(message.text()));
page.on("dialog", (dialog) => faults.push("dialog") && dialog.dismiss());
page.on("request", (request) => {
  const isOwn = /^(data:,$|about:)/.test(request.url()) || request.url().includes(folder);
  if (!isOwn) faults.push(request.url());
});

// An element is named by a CSS selector and, if `text` is given, by a part of its text.
class Reader {
  constructor(frame) {
    this.page = page;
    this.frame = frame;
  }

  async find(selector, text = "") {
    const handle = await this.frame.evaluateHandle(
      (css, part) => [...document.querySelectorAll(css)].find((e) => e.textContent.includes(part)),
      selector,
      text,
    );
    assert.ok(handle.asElement(), `The page has no ${selector} with "${text}".`);
    return handle.asElement();
  }

  async read(selector, text, getter) {
    return (await this.find(selector, text)).evaluate(getter);
  }

  text(selector, text) {
    // biome-ignore lint/performance/useDomNodeTextContent: Tests read what the reader sees.
    return this.read(selector, text, (element) => element.innerText ?? element.textContent);
  }

  texts(selector) {
    const textsOf = (css) => [...document.querySelectorAll(css)].map((each) => each.textContent);
    return this.frame.evaluate(textsOf, selector);
  }

  count(selector) {
    return this.frame.evaluate((css) => document.querySelectorAll(css).length, selector);
  }

  box(selector, text) {
    return this.read(selector, text, (element) => element.getBoundingClientRect().toJSON());
  }

  async click(selector, text) {
    await (await this.find(selector, text)).click();
  }

  async press(...keys) {
    for (const key of keys) await page.keyboard.press(key);
  }

  async search(query) {
    if ((await this.focused()) === "search") await this.read("#search", "", (e) => e.select());
    else await this.press("/");
    await page.keyboard.type(query);
  }

  back() {
    return this.frame.evaluate(
      () =>
        new Promise((resolve) => {
          addEventListener("popstate", () => resolve(), { once: true });
          history.back();
        }),
    );
  }

  // As if the address had been edited.
  async goTo(hash) {
    await this.frame.evaluate((to) => location.assign(`#${to}`), hash);
    await this.frame.evaluate(() => new Promise((resolve) => setTimeout(resolve)));
  }

  // The fields of the current view's address, from its tab.
  async route() {
    const hash = await this.read("#tabs [aria-current]", "", (tab) => tab.getAttribute("href"));
    return Object.fromEntries(new URLSearchParams(hash.slice(1)));
  }

  // Opens the address afresh, once the page has written it.
  async reload() {
    await page.waitForFunction(() => {
      const fields = (url) => url.hash.slice(1).split("&").sort().join();
      return fields(location) === fields(document.querySelector("#tabs [aria-current]"));
    });
    await page.reload();
  }

  currentLine() {
    return this.read(".row[aria-current]", "", (row) => Number(row.dataset.line));
  }

  kernelName() {
    return this.read("#kernel-list", "", (list) => list.value);
  }

  focused() {
    return this.frame.evaluate(() => document.activeElement.id || document.activeElement.tagName);
  }

  // The view is there, has no broken figure, and fits the window's width.
  async assertSound() {
    const { text, overflow } = await this.frame.evaluate(() => {
      const view = document.getElementById("view");
      const excess = (element) => element.scrollWidth - element.clientWidth;
      return {
        text: view.textContent + [...view.querySelectorAll("svg")].map((each) => each.outerHTML),
        overflow: excess(view) + excess(document.documentElement),
      };
    });
    assert.match(text, /\w/);
    assert.doesNotMatch(text, /undefined|NaN|Infinity|\[object/);
    assert.equal(overflow, 0);
  }
}

// Runs `act(reader)` on the page, which must log no error, open no dialog and request nothing.
export async function visit(html, act, { hash = "", width = 1280, height = 768 } = {}) {
  const path = join(folder, `report${++pagesMade}.html`);
  writeFileSync(path, html);
  faults = [];
  await page.setViewport({ width, height });
  await page.goto(`${pathToFileURL(path).href}${hash && "#"}${hash}`);
  // Puppeteer's own queries keep a handle to the document, which in Firefox can be the last page's.
  const iframe = await page.evaluateHandle(() => document.querySelector("iframe"));
  const frame = (await iframe.asElement()?.contentFrame()) ?? page.mainFrame();
  // A sandboxed frame has a process of its own, and can be ready later than the page around it.
  if (iframe.asElement()) await frame.waitForFunction(() => !!document.querySelector("#view *"));
  await act(new Reader(frame));
  assert.deepEqual(faults, []);
}

// The page as the Python package shows it in a notebook.
export function inNotebook(html) {
  const escaped = html.replaceAll("&", "&amp;").replaceAll('"', "&quot;");
  const frame = 'sandbox="allow-scripts allow-forms" style="width: 100%; height: 640px"';
  return `<!doctype html><meta charset="utf-8"><link rel="icon" href="data:,"><iframe ${frame} srcdoc="${escaped}"></iframe>`;
}
