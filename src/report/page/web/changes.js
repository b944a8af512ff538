// Two profiles side by side.

import { block, linesOf, profiles } from "./data.js";
import { el, fill } from "./dom.js";
import { baseName, duration, factor, fraction, grouped, UNKNOWN, ZERO } from "./format.js";
import { snippet } from "./highlight.js";
import { figures, HELP, swatch, warningList } from "./metrics.js";
import { go, href, kernelRoute } from "./route.js";
import { section, table } from "./table.js";

const NOISE_HELP =
  "A difference counts as a change only if it is larger than two runs of the same code may show.";

function sideTime(ns, estimated) {
  if (ns === null) return UNKNOWN;
  return ns === 0 ? ZERO : (estimated ? "~" : "") + duration(ns);
}

function changeText({ before, after, noise, change }) {
  if (change === "unchanged" && !noise && !(before && after)) return el("span.muted", {}, "unknown");
  const tip = `${NOISE_HELP} Here that is ${duration(noise)}.`;
  if (change === "unchanged") return el("span.muted", { tip }, "within noise");
  const worse = change === "slower" || change === "added";
  const ratio = worse ? after / before : before / after;
  const size = before && after ? `${factor(ratio)} ` : "";
  return el(worse ? "span.poor" : "span.good", { tip }, `${worse ? "▲" : "▼"} ${size}${change}`);
}

// `sides(row)` gives the old and the new kernel, which know whether their times are estimates.
function differenceColumns(rows, sides) {
  const most = rows.reduce((max, row) => Math.max(max, row.before, row.after), 0);
  const bar = (ns, colour) =>
    el(
      "div.bar",
      {},
      el("span", {
        style: { width: `${100 * fraction(ns, most)}%`, background: `var(--${colour})` },
      }),
    );
  const time = (title, name, side) => ({
    title,
    width: "92px",
    number: true,
    tip: HELP.time,
    key: (row) => row[name],
    cell: (row) => sideTime(row[name], sides(row)[side]?.estimated),
  });
  return [
    time("Old", "before", 0),
    time("New", "after", 1),
    {
      title: "",
      width: "11%",
      cell: (row) => el("div.pair", {}, bar(row.before, "running"), bar(row.after, "memory")),
    },
    {
      title: "Change",
      width: "140px",
      number: true,
      tip: NOISE_HELP,
      key: (row) => row.after - row.before,
      cell: changeText,
    },
  ];
}

function kernelsOf(pair) {
  return [profiles[1].kernels[pair.oldKernel], profiles[0].kernels[pair.newKernel]];
}

function lineChanges(pair) {
  const [oldKernel, newKernel] = kernelsOf(pair);
  const lines = block(`change${pair.id}`);
  const number = (title, kernel, index, name) => ({
    title,
    width: "84px",
    number: true,
    key: (line) => line[name],
    cell: (line) =>
      kernel && line[name] !== null
        ? el("a", { href: href(kernelRoute(kernel, linesOf(kernel)[line[index]])) }, line[name])
        : UNKNOWN,
  });
  const columns = [
    ...differenceColumns(lines, () => [oldKernel, newKernel]),
    {
      title: "File",
      width: "13%",
      key: (line) => line.file,
      cell: (line) => baseName(line.file) || line.function,
    },
    number("Old line", oldKernel, "oldLine", "oldNumber"),
    number("New line", newKernel, "newLine", "newNumber"),
    {
      title: "",
      width: "62px",
      cell: (line) => line.edited && el("span.muted.small", {}, "edited"),
    },
    { title: "Source", cell: (line) => snippet(line.file, line.text) },
  ];
  const link = (kernel, title) => kernel && el("a", { href: href(kernelRoute(kernel)) }, title);
  return section(
    `Lines of ${pair.shortName}`,
    el("nav.tabs", {}, link(oldKernel, "Old source"), link(newKernel, "New source")),
    table(columns, lines, { limit: 20 }),
  );
}

function callerChanges(callers) {
  const columns = [
    { title: "Launched from", width: "28%", key: (line) => line.name, cell: (line) => line.name },
    ...differenceColumns(callers, () => [profiles[1], profiles[0]]),
    { title: "Source", cell: (line) => line.text },
  ];
  return section("Callers", null, table(columns, callers, { limit: 10 }));
}

export function changesView() {
  const comparison = block("comparison");
  const [after, before] = profiles;
  const both = (a, b) => (a === b ? a : `${a} → ${b}`);
  const columns = [
    { title: "Kernel", key: (pair) => pair.shortName, cell: (pair) => pair.shortName },
    ...differenceColumns(comparison.kernels, kernelsOf),
    {
      title: "Launches",
      width: "110px",
      number: true,
      tip: HELP.launches,
      cell: (pair) => both(grouped(pair.oldLaunches), grouped(pair.newLaunches)),
    },
    {
      title: "Verdict",
      width: "30%",
      tip: HELP.verdict,
      cell: (pair) => {
        const text = both(pair.oldVerdict || UNKNOWN, pair.newVerdict || UNKNOWN);
        return el("span", { tip: text }, text);
      },
    },
  ];
  const legend = el(
    "div.legend",
    {},
    el("span", {}, swatch("running"), "old"),
    el("span", {}, swatch("memory"), "new"),
  );
  const lines = el("div", {});
  const element = el(
    "div.sheet",
    {},
    el(
      "header.spread",
      {},
      el(
        "div",
        {},
        el("h1", {}, both(before.headline[0], after.headline[0])),
        el("p.muted", {}, "Kernels are matched by name, and lines by their text."),
      ),
      figures([
        ["Old GPU time", sideTime(comparison.before, before.estimated), HELP.time],
        ["New GPU time", sideTime(comparison.after, after.estimated), HELP.time],
        ["Change", changeText(comparison)],
      ]),
    ),
    comparison.warnings.length > 0 && el("div.stack", {}, warningList(comparison.warnings)),
    section(
      "Kernels",
      legend,
      table(columns, comparison.kernels, {
        limit: 12,
        open: (pair) => go({ view: "changes", pair: pair.id }),
      }),
    ),
    lines,
    comparison.callers.length > 0 && callerChanges(comparison.callers),
  );
  function show(route) {
    const pair = comparison.kernels[route.pair ?? 0];
    fill(lines, pair && lineChanges(pair));
    if (route.pair !== undefined) lines.scrollIntoView({ block: "nearest" });
  }
  return { element, show };
}
