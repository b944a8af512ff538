// Two profiles side by side.

import { hostSnippet } from "./callers.js";
import { block, hostLinesOf, linesOf, profiles } from "./data.js";
import { byId, el } from "./dom.js";
import {
  duration,
  factor,
  fileLabel,
  fixed,
  fraction,
  grouped,
  markedTime,
  UNKNOWN,
} from "./format.js";
import { snippet } from "./highlight.js";
import { figures, HELP, swatch, warningList } from "./metrics.js";
import { adjust, BESIDE, callerRoute, go, href, kernelRoute } from "./route.js";
import { section, table, textColumn } from "./table.js";
import { chooseKernel } from "./tabs.js";

const NOISE_HELP =
  "A difference counts as a change only if it is larger than two runs of the same code may show.";

function isUnknownChange({ before, after, noise, change }) {
  return change === "unchanged" && !noise && (before === null || after === null);
}

// As the text of `warpline diff` has it: a percentage below a factor of two, and else the factor.
function changeSize({ before, after, change }) {
  if (!before || !after) return change;
  const ratio = Math.max(before, after) / Math.min(before, after);
  if (ratio >= 2) return `${factor(ratio)} ${change}`;
  return `${after > before ? "+" : ""}${fixed(100 * (after / before - 1), 1)}%`;
}

function changeText(difference) {
  const { noise, change } = difference;
  if (isUnknownChange(difference))
    return el("span.muted", { tip: "A profile has no time for it." }, "unknown");
  const tip = noise ? `${NOISE_HELP} Here that is ${duration(noise)}.` : NOISE_HELP;
  if (change === "unchanged") return el("span.muted", { tip }, "within noise");
  const worse = change === "slower" || change === "added";
  return el(
    worse ? "span.poor" : "span.good",
    { tip },
    `${worse ? "▲" : "▼"} ${changeSize(difference)}`,
  );
}

// `sides(row)` gives what the old and the new time belong to, which knows how to mark it.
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
    from: 600,
    tip: HELP.time,
    key: (row) => row[name],
    cell: (row) => markedTime(row[name], sides(row)[side] ?? {}),
  });
  return [
    time("Old", "before", 0),
    time("New", "after", 1),
    {
      title: "",
      width: "9%",
      from: 900,
      cell: (row) => el("div.pair", {}, bar(row.before, "running"), bar(row.after, "memory")),
    },
    {
      title: "Change",
      width: "136px",
      number: true,
      tip: NOISE_HELP,
      key: (row) => (isUnknownChange(row) ? null : row.after - row.before),
      cell: changeText,
    },
  ];
}

const oldAndNew = (a, b) => (a === b ? a : `${a} → ${b}`);

function kernelsOf(pair) {
  return [profiles[1].kernels[pair.oldKernel], profiles[0].kernels[pair.newKernel]];
}

// A kernel that is in only one profile has just that side, since a dash would call the other unknown.
function sidesText(pair, before, after) {
  if (pair.oldKernel === null) return after;
  return pair.newKernel === null ? before : oldAndNew(before, after);
}

function kernelChanges(pairs, chosen) {
  const columns = [
    textColumn("Kernel", (pair) => pair.shortName, { wraps: true }),
    ...differenceColumns(pairs, kernelsOf),
    {
      title: "Launches",
      width: "130px",
      number: true,
      from: 1150,
      tip: HELP.launches,
      cell: (pair) => sidesText(pair, grouped(pair.oldLaunches), grouped(pair.newLaunches)),
    },
    textColumn(
      "Verdict",
      (pair) => sidesText(pair, pair.oldVerdict || UNKNOWN, pair.newVerdict || UNKNOWN),
      { width: "26%", wraps: true, from: 900, tip: HELP.verdict },
    ),
  ];
  const legend = el(
    "div.legend",
    {},
    el("span", {}, swatch("running"), "old"),
    el("span", {}, swatch("memory"), "new"),
  );
  const open = (pair) => {
    adjust({ pair: pair.id }, BESIDE);
    byId("lines")?.scrollIntoView({ block: "nearest" });
  };
  return section("Kernels", legend, table("kernels", columns, pairs, { limit: 12, open, chosen }));
}

function lineChanges(pair) {
  const [oldKernel, newKernel] = kernelsOf(pair);
  const lines = block(`change${pair.id}`);
  const lineRoute = (kernel, index) =>
    kernel && index !== null && kernelRoute(kernel, linesOf(kernel)[index]);
  const number = (title, kernel, index, name) => ({
    title,
    width: "84px",
    number: true,
    from: 600,
    key: (line) => line[name],
    cell: (line) => {
      const route = line[name] !== null && lineRoute(kernel, line[index]);
      return route ? el("a", { href: href(route) }, line[name]) : UNKNOWN;
    },
  });
  const columns = [
    {
      title: "Source",
      cell: (line) =>
        el(
          "div.entry",
          { tip: line.text },
          line.text ? snippet(line.file, line.text) : el("span.clip", {}, line.function),
          el("span.muted.small", {}, line.edited && "edited"),
        ),
    },
    ...differenceColumns(lines, () => [oldKernel, newKernel]),
    textColumn("File", (line) => fileLabel(line.file), { width: "12%", from: 1150 }),
    number("Old line", oldKernel, "oldLine", "oldNumber"),
    number("New line", newKernel, "newLine", "newNumber"),
  ];
  const open = (line) =>
    go(lineRoute(newKernel, line.newLine) || lineRoute(oldKernel, line.oldLine));
  const link = (kernel, title) => kernel && el("a", { href: href(kernelRoute(kernel)) }, title);
  return section(
    `Lines of ${pair.shortName}`,
    el("div.links", {}, link(oldKernel, "Old source"), link(newKernel, "New source")),
    lines.length > 0
      ? table("lines", columns, lines, { limit: 20, open })
      : el("p.muted", {}, "This kernel has no times by line to compare."),
  );
}

function callerChanges(callers) {
  const sides = (caller) => [
    hostLinesOf(profiles[1])[caller.oldLine],
    hostLinesOf(profiles[0])[caller.newLine],
  ];
  const columns = [
    textColumn("Launched from", (caller) => caller.name, { wraps: true, tip: HELP.hostLine }),
    ...differenceColumns(callers, sides),
    {
      title: "Source",
      width: "36%",
      from: 900,
      cell: hostSnippet,
    },
  ];
  const open = (caller) => go(callerRoute(sides(caller).findLast(Boolean)));
  return section("Callers", null, table("callers", columns, callers, { limit: 10, open }));
}

function changesHeading(comparison) {
  const [after, before] = profiles;
  const programs = oldAndNew(before.headline[0], after.headline[0]);
  const files = comparison.oldFile && `${comparison.oldFile} → ${comparison.newFile}`;
  const matching = "Kernels are matched by name, and lines by their text.";
  return el(
    "header.spread",
    {},
    el(
      "div",
      {},
      el("h1", {}, files || programs),
      el("p.muted", {}, files && `${programs} · `, matching),
    ),
    figures([
      ["Old GPU time", markedTime(comparison.before || null, before), HELP.time],
      ["New GPU time", markedTime(comparison.after || null, after), HELP.time],
      ["Change", changeText(comparison)],
    ]),
  );
}

export function changesView(_, route) {
  const comparison = block("comparison");
  const pair = comparison.kernels[route.pair] ?? comparison.kernels[0];
  const chosen = pair ? kernelsOf(pair).filter(Boolean) : [];
  chosen.forEach(chooseKernel);
  const element = el(
    "div.sheet",
    {},
    changesHeading(comparison),
    comparison.warnings.length > 0 && el("div.stack", {}, warningList(comparison.warnings)),
    pair && [kernelChanges(comparison.kernels, pair), lineChanges(pair)],
    comparison.callers.length > 0 && callerChanges(comparison.callers),
  );
  return { element, profile: chosen.at(-1)?.profile };
}
