// One file of one kernel, with figures beside its lines. Only the rows on screen exist.

import { linesOf, NO_FILE, placeName, samePlace, sitesOf, sourceOf } from "./data.js";
import { el, fill } from "./dom.js";
import { abbreviated, fraction, kernelTime } from "./format.js";
import { highlighter } from "./highlight.js";
import {
  HELP,
  mainWaiting,
  overHeat,
  ratioText,
  shareText,
  stallBar,
  timeText,
} from "./metrics.js";
import { callingLineAt, callingLinesOf, mainWait, ownCallerOf, placeOfSite } from "./places.js";
import { href, kernelRoute } from "./route.js";

const ROW_HEIGHT = 22; // As in views.css.

// A column that is `minor` gives way to the code in a narrow listing.
function timeColumns(kernel) {
  const { blame } = kernel.profile;
  const caused = (line) =>
    overHeat(
      fraction(line.caused, kernel.time),
      kernelTime(kernel, line.caused),
      `${shareText(kernel, line)} of the kernel`,
    );
  return [
    {
      title: blame ? "caused" : "time",
      width: 70,
      tip: blame ? HELP.caused : HELP.spent,
      cell: caused,
    },
    blame && {
      title: "spent",
      width: 66,
      minor: true,
      tip: HELP.spent,
      cell: (line) => timeText(kernel, line.time),
    },
    {
      title: "waits",
      width: 54,
      minor: true,
      tip: HELP.waiting,
      cell: (line) => stallBar(mainWaiting(line)),
    },
  ];
}

function marginColumns(kernel) {
  const column = (title, name, width, cell) => ({ title, width, tip: HELP[name], cell });
  const count = (title, name) => column(title, name, 66, (line) => abbreviated(line[name]));
  const ratio = (title, name, width) => ({
    ...column(title, name, width, (line) => ratioText(line, name)),
    minor: true,
  });
  const showsBanks = (line) =>
    line.conflicts >= 1.05 || (line.dependsOn && line.conflicts === null && line.threads !== null);
  return [
    ...(kernel.onlyCounts
      ? [count("instr.", "instructions"), count("sectors", "sectors")]
      : timeColumns(kernel)),
    kernel.countsSource && ratio("thr.", "threads", 36),
    kernel.countsSource && ratio("coal.", "coalesced", 42),
    linesOf(kernel).some(showsBanks) && ratio("banks", "conflicts", 44),
  ].filter(Boolean);
}

// The caused time below each line of `file` that calls something, by line number.
function timeInCalls(kernel, file) {
  const sites = sitesOf(kernel);
  const times = new Map();
  for (const site of sites) {
    const caller = sites[site.parent];
    // A line that calls itself, as one with a lambda does, has that time once.
    if (caller?.file === file && !samePlace(caller, site))
      times.set(caller.line, (times.get(caller.line) ?? 0) + site.caused);
  }
  return times;
}

// `line` is absent if nothing is charged to `place`.
function lineRemark(kernel, place, line, inCalls) {
  const notable = (ns) => fraction(ns, kernel.time) >= 0.01;
  const link = (lead, other) =>
    el(
      "a.remark",
      { href: href(kernelRoute(kernel, other)), tabindex: "-1" },
      `${lead} ${other.file === place.file && other.file !== NO_FILE ? `line ${other.line}` : placeName(kernel.profile, other)}`,
    );
  if (line?.hidden) return el("span.remark", { tip: HELP.free }, "free");
  const wait = line && mainWait(kernel, line);
  if (wait && notable(wait.ns) && wait.ns >= 0.2 * line.time)
    return link(wait.isOneOfStores ? "waits for stores, as on" : "waits for", wait.line);
  if (line?.dependsOn) return el("span.remark.muted", {}, `depends on ${line.dependsOn}`);
  if (notable(inCalls)) return el("span.remark", {}, `${kernelTime(kernel, inCalls)} in calls`);
  const calling = !line && callingLineAt(kernel, place);
  const caller = calling?.caused > 0 && placeOfSite(kernel, ownCallerOf(kernel, calling.site));
  return caller && link(`${kernelTime(kernel, calling.caused)}, called from`, caller);
}

// `onChoose(number)` is called when a line is clicked.
export function sourceView(kernel, file, onChoose) {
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
  const sites = [...callingLinesOf(kernel).values()].map(({ site }) => site);
  const run = new Set([
    ...lines.keys(),
    ...sites.filter((site) => site.file === file).map((site) => site.line),
  ]);
  const numbers = [...new Set([...text.map((_, index) => index + 1), ...run])].sort(
    (a, b) => a - b,
  );
  const columns = marginColumns(kernel);
  const cell = ({ width, minor }, content, tip) =>
    el(minor ? "div.number.minor" : "div.number", { style: { width: `${width}px` }, tip }, content);
  const numberWidth = 12 + 7.5 * String(numbers.at(-1)).length;

  const rows = el("div.rows", { style: { height: `${numbers.length * ROW_HEIGHT}px` } });
  const titles = el(
    "div.row.titles",
    {},
    columns.map((column) => cell(column, column.title, column.tip)),
  );
  const scroller = el(
    "div.scroller",
    { id: "source", onscroll: draw, tabindex: "0", "aria-label": "Source" },
    titles,
    rows,
  );
  const built = new Map();
  let selected;

  function buildRow(index) {
    const number = numbers[index];
    const line = lines.get(number);
    const onclick = (event) => event.target.closest("a") || onChoose(number);
    return el(
      flagged.has(line) && line ? "div.row.flagged" : "div.row",
      { style: { top: `${index * ROW_HEIGHT}px` }, "data-line": number, onclick },
      columns.map((column) => cell(column, line && column.cell(line))),
      cell({ width: numberWidth }, el("span.line-number", {}, file !== NO_FILE && number)),
      number <= text.length ? highlight(number - 1) : el("code.muted", {}, line?.function),
      lineRemark(kernel, { file, line: number }, line, inCalls.get(number)),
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
  return { element, select, numbersThatRun: numbers.filter((number) => run.has(number)) };
}
