// One file of one kernel, with figures beside its lines. Only the rows on screen exist.

import { linesOf, NO_FILE, placeName, sitesOf, sourceOf } from "./data.js";
import { el, fill } from "./dom.js";
import { abbreviated, fraction, kernelTime, percent } from "./format.js";
import { highlighter } from "./highlight.js";
import { HELP, heatBar, ratioText, stallBar, timeText } from "./metrics.js";
import { go, href, kernelRoute } from "./route.js";

const ROW_HEIGHT = 22; // As in views.css.

// The reasons go with the larger of a line's two times.
export function mainWaiting(line) {
  return line.caused > line.time ? line.causedWaiting : line.waiting;
}

export function shareText(kernel, line) {
  const margin = line.margin ? ` ± ${Math.ceil(100 * line.margin)}` : "";
  return `${percent(fraction(line.caused, kernel.time))}${margin}`;
}

function timeColumns(kernel) {
  const { blame } = kernel.profile;
  const heat = (line) =>
    el(
      "div",
      { tip: `${shareText(kernel, line)} of the kernel` },
      heatBar(fraction(line.caused, kernel.time)),
    );
  return [
    { title: "", width: 56, cell: heat },
    blame && {
      title: "caused",
      width: 66,
      tip: HELP.caused,
      cell: (line) => timeText(kernel, line.caused),
    },
    {
      title: blame ? "spent" : "time",
      width: 66,
      tip: HELP.spent,
      cell: (line) => timeText(kernel, line.time),
    },
    {
      title: "waiting on",
      width: 78,
      tip: HELP.waiting,
      cell: (line) => stallBar(mainWaiting(line)),
    },
  ];
}

function marginColumns(kernel) {
  const column = (title, name, width, cell) => ({ title, width, tip: HELP[name], cell });
  const count = (title, name) => column(title, name, 66, (line) => abbreviated(line[name]));
  const ratio = (title, name, width) => column(title, name, width, (line) => ratioText(line, name));
  const showsBanks = (line) =>
    line.conflicts >= 1.05 || (line.dependsOn && line.conflicts === null && line.threads !== null);
  return [
    ...(kernel.onlyCounts
      ? [count("instr.", "instructions"), count("sectors", "sectors")]
      : timeColumns(kernel)),
    ratio("threads", "threads", 60),
    ratio("coal.", "coalesced", 44),
    linesOf(kernel).some(showsBanks) && ratio("banks", "conflicts", 44),
  ].filter(Boolean);
}

// The caused time below each line of `file` that calls something, by line number.
function timeInCalls(kernel, file) {
  const sites = sitesOf(kernel);
  const times = new Map();
  for (const site of sites) {
    const caller = sites[site.parent];
    if (caller?.file === file) times.set(caller.line, (times.get(caller.line) ?? 0) + site.caused);
  }
  return times;
}

function lineRemark(kernel, line, inCalls) {
  const notable = (ns) => fraction(ns, kernel.time) >= 0.01;
  if (line?.hidden) return el("span.remark", { tip: HELP.free }, "free");
  const [producer, ns] = line?.waits[0] ?? [];
  if (notable(ns) && ns >= 0.2 * line.time) {
    const other = linesOf(kernel)[producer];
    const name = other.file === line.file ? `line ${other.line}` : placeName(kernel.profile, other);
    return el(
      "a.remark",
      { href: href(kernelRoute(kernel, other)), tabindex: "-1" },
      `waits for ${name}`,
    );
  }
  if (line?.dependsOn) return el("span.remark.muted", {}, `depends on ${line.dependsOn}`);
  return notable(inCalls) && el("span.remark", {}, `${kernelTime(kernel, inCalls)} in calls`);
}

export function sourceView(kernel, file) {
  const { profile } = kernel;
  const text = sourceOf(profile, file);
  const highlight = highlighter(profile.files[file]?.path ?? "", text);
  const lines = new Map(
    linesOf(kernel)
      .filter((line) => line.file === file)
      .map((line) => [line.line, line]),
  );
  const flagged = new Set(kernel.findings.map((finding) => linesOf(kernel)[finding.line]));
  const inCalls = timeInCalls(kernel, file);
  const numbers = [
    ...new Set([...text.map((_, index) => index + 1), ...lines.keys(), ...inCalls.keys()]),
  ].sort((a, b) => a - b);
  const columns = marginColumns(kernel);
  const cell = (width, content, tip) =>
    el("div.number", { style: { width: `${width}px` }, tip }, content);
  const numberWidth = 18 + 7.5 * String(numbers.at(-1)).length;

  const rows = el("div.rows", { style: { height: `${numbers.length * ROW_HEIGHT}px` } });
  const titles = el(
    "div.row.titles",
    {},
    columns.map(({ width, title, tip }) => cell(width, title, tip)),
  );
  const scroller = el(
    "div.scroller",
    { onscroll: draw, tabindex: "0", "aria-label": "Source" },
    titles,
    rows,
  );
  const built = new Map();
  let selected;

  function buildRow(index) {
    const number = numbers[index];
    const line = lines.get(number);
    const onclick = (event) =>
      event.target.closest("a") || go(kernelRoute(kernel, { file, line: number }));
    return el(
      flagged.has(line) && line ? "div.row.flagged" : "div.row",
      { style: { top: `${index * ROW_HEIGHT}px` }, "data-line": number, onclick },
      columns.map((column) => cell(column.width, line && column.cell(line))),
      cell(numberWidth, el("span.line-number", {}, file !== NO_FILE && number)),
      number <= text.length ? highlight(number - 1) : el("code.muted", {}, line?.function),
      lineRemark(kernel, line, inCalls.get(number)),
    );
  }

  // Rows that stay on screen are kept, so that a selection of text survives.
  function draw() {
    const first = Math.max(0, Math.floor(scroller.scrollTop / ROW_HEIGHT) - 10);
    const end = Math.min(numbers.length, first + Math.ceil(screen.height / ROW_HEIGHT) + 30);
    for (const [index, row] of built) {
      if (index >= first && index < end) continue;
      row.remove();
      built.delete(index);
    }
    for (let index = end - 1; index >= first; index--) {
      if (!built.has(index))
        built.set(index, rows.insertBefore(buildRow(index), built.get(index + 1) ?? null));
      built.get(index).ariaCurrent = numbers[index] === selected ? "true" : null;
    }
  }

  // Marks line `number`, if it is given, and brings line `focus` into view.
  function select(number, focus) {
    selected = number;
    const top = numbers.indexOf(focus) * ROW_HEIGHT;
    const offset = top - scroller.scrollTop;
    const far = built.size === 0 || offset < 0 || offset > scroller.clientHeight - 3 * ROW_HEIGHT;
    if (top >= 0 && far)
      scroller.scrollTop =
        ROW_HEIGHT * Math.round((top - scroller.clientHeight * 0.4) / ROW_HEIGHT);
    draw();
  }

  const mark = (line) =>
    el("a", {
      href: href(kernelRoute(kernel, line)),
      tabindex: "-1",
      tip: `${placeName(profile, line)}: ${shareText(kernel, line)}`,
      style: {
        top: `${(99 * numbers.indexOf(line.line)) / numbers.length}%`,
        width: `${Math.min(100, 35 + 200 * fraction(line.caused, kernel.time))}%`,
      },
    });
  const hot = [...lines.values()].filter((line) => fraction(line.caused, kernel.time) >= 0.01);
  const element = fill(el("div.source", {}), scroller, el("div.map", {}, hot.map(mark)));
  return { element, select, numbersWithFigures: numbers.filter((number) => lines.has(number)) };
}
