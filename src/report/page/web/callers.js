// The code on the host that launches kernels: tables of host lines and named ranges, and the view of
// one of them. Both are called rows here.

import { hostLinesOf, hostPathsOf } from "./data.js";
import { el } from "./dom.js";
import { fraction, grouped, markedTime, UNKNOWN, ZERO } from "./format.js";
import { snippet } from "./highlight.js";
import { figures, HELP, shareColumn, stallLegend, waitingColumn } from "./metrics.js";
import { callerRoute, go, kernelRoute } from "./route.js";
import { section, table, textColumn } from "./table.js";

function rowTime(row, ns) {
  return row.total === 0 ? UNKNOWN : markedTime(ns, row);
}

const rowLaunches = (row) => (row.launchesEstimated ? "~" : "") + grouped(row.launches);

function rowTimeColumn(title, name, tip, from) {
  return {
    title,
    width: "96px",
    number: true,
    from,
    tip: `${tip}\n${HELP.apportioned}`,
    key: (row) => row[name],
    cell: (row) => rowTime(row, row[name]),
  };
}

const ROW_LAUNCHES = {
  title: "Launches",
  width: "86px",
  number: true,
  from: 900,
  tip: HELP.rowLaunches,
  key: (row) => row.launches,
  cell: (row) => (row.launches > 0 ? rowLaunches(row) : ZERO),
};

export function hostSnippet({ path, text }) {
  return text && el("div", { tip: text }, snippet(path, text));
}

const openRow = (row) => go(callerRoute(row));

// `withCalls` adds the time of the lines that each line calls.
export function hostLineTable(id, profile, lines, withCalls) {
  const columns = [
    textColumn(withCalls ? "Host line" : "Launched from", (line) => line.name, {
      wraps: true,
      tip: HELP.hostLine,
    }),
    rowTimeColumn(withCalls ? "Own time" : "Time", "time", HELP.ownLaunches),
    withCalls
      ? rowTimeColumn("With calls", "total", HELP.allLaunches)
      : shareColumn((line) => (line.time ? fraction(line.time, profile.unfilteredTime) : null)),
    ROW_LAUNCHES,
    lines.some((line) => line.text) && {
      title: "Source",
      width: "30%",
      from: 600,
      cell: hostSnippet,
    },
    lines.some((line) => line.operator) &&
      textColumn("Operator", (line) => line.operator, {
        width: "13%",
        from: 900,
        tip: HELP.operator,
      }),
    lines.some((line) => line.user) &&
      textColumn("Your line", (line) => line.user, {
        width: "15%",
        from: 1150,
        tip: HELP.yourLine,
      }),
  ];
  return table(id, columns.filter(Boolean), lines, { limit: 10, open: openRow });
}

export function rangeTable(id, profile, ranges) {
  const columns = [
    textColumn("Range", (range) => range.name, { tip: HELP.range }),
    rowTimeColumn("Time", "total", "The GPU time of all launches inside the range."),
    shareColumn((range) => (range.total ? fraction(range.total, profile.unfilteredTime) : null)),
    rowTimeColumn("Own time", "time", "Without the ranges that are nested in it.", 600),
    ROW_LAUNCHES,
    waitingColumn(),
  ];
  return table(id, columns, ranges, { limit: 10, open: openRow });
}

// The host lines on a path, outermost first.
function hostLinesOn(profile, path) {
  const { frames } = hostPathsOf(profile);
  return path.frames.map((id) => hostLinesOf(profile)[frames[id].line]).filter(Boolean);
}

// Who launches `kernel`, as { line, time, apportioned } by falling time. The time of launches whose
// caller is unknown has no `line`.
export function launchersOf(kernel) {
  const { profile } = kernel;
  const launchers = new Map();
  for (const path of hostPathsOf(profile).paths[kernel.id]) {
    const lines = hostLinesOn(profile, path);
    // An operator or autograd node stands in only where there is no line of code.
    const line = lines.findLast((each) => each.path !== undefined) ?? lines[0];
    const { time = 0, apportioned } = launchers.get(line) ?? {};
    launchers.set(line, {
      line,
      time: time + path.time,
      apportioned: apportioned || path.apportioned,
    });
  }
  return [...launchers.values()].sort((a, b) => b.time - a.time);
}

export function launcherTime(kernel, { time, apportioned }) {
  const { estimated } = kernel;
  return markedTime(time || null, { apportioned: apportioned && time < kernel.time, estimated });
}

// The host lines that launch `kernel`, with their text. Nothing if none is known.
export function launcherTable(kernel) {
  const launchers = launchersOf(kernel).filter(({ line }) => line);
  const columns = [
    textColumn("Launched from", ({ line }) => line.name, { wraps: true, tip: HELP.hostLine }),
    {
      title: "Time",
      width: "96px",
      number: true,
      tip: `The part of this kernel's time that the line launches.\n${HELP.apportioned}`,
      key: (launcher) => launcher.time,
      cell: (launcher) => launcherTime(kernel, launcher),
    },
    { title: "Source", width: "50%", from: 600, cell: ({ line }) => hostSnippet(line) },
  ];
  const open = ({ line }) => openRow(line);
  return launchers.length > 0 && table("launchers", columns, launchers, { limit: 20, open });
}

// The host lines that directly call `line` if `offset` is -1, and those that it calls if it is 1.
function neighboursOf(line, offset) {
  const { profile } = line;
  const found = new Set();
  for (const [kernel] of line.kernels) {
    for (const path of hostPathsOf(profile).paths[kernel]) {
      const lines = hostLinesOn(profile, path).filter((each) => each.path !== undefined);
      lines.forEach((each, index) => {
        if (each === line && lines[index + offset]) found.add(lines[index + offset]);
      });
    }
  }
  return [...found].sort((a, b) => b.total - a.total);
}

// Whether some of the kernel's time in `row` is apportioned. Paths do not tell their ranges, so for a
// range this says whether any of the kernel's time is.
function isApportionedIn(row, kernel) {
  const { profile } = row;
  const leadsThrough = (path) => row.kind === "range" || hostLinesOn(profile, path).includes(row);
  return hostPathsOf(profile).paths[kernel.id].some(
    (path) => path.apportioned && leadsThrough(path),
  );
}

function launchedKernelTable(row) {
  const parts = row.kernels.map(([id, ns]) => ({ kernel: row.profile.kernels[id], ns }));
  const timeOf = ({ kernel, ns }) =>
    markedTime(ns || null, {
      apportioned: ns !== kernel.time && isApportionedIn(row, kernel),
      estimated: kernel.estimated,
    });
  const columns = [
    textColumn("Kernel", ({ kernel }) => kernel.shortName, { wraps: true }),
    {
      title: "Time here",
      width: "96px",
      number: true,
      tip: `The part of the kernel's time that is launched from here.\n${HELP.apportioned}`,
      key: (part) => part.ns,
      cell: timeOf,
    },
    shareColumn(({ ns }) => (ns ? ns / row.total : null), "The share of the time launched here."),
    textColumn("Verdict", ({ kernel }) => kernel.verdict, {
      width: "24%",
      from: 600,
      tip: HELP.verdict,
    }),
    waitingColumn(({ kernel }) => kernel.waiting),
  ];
  return table("launched", columns, parts, { open: ({ kernel }) => go(kernelRoute(kernel)) });
}

export function callerView(row) {
  const { profile } = row;
  const isRange = row.kind === "range";
  const neighbours = (id, title, offset) => {
    const lines = isRange ? [] : neighboursOf(row, offset);
    return lines.length > 0 && section(title, null, hostLineTable(id, profile, lines, true));
  };
  const about = isRange ? ["A named range"] : [row.path, row.operator];
  const element = el(
    "div.sheet",
    {},
    el(
      "header.spread",
      {},
      el("div", {}, el("h1", {}, row.name), el("p.muted", {}, about.filter(Boolean).join(" · "))),
      figures([
        ["GPU time", rowTime(row, row.total), `${HELP.allLaunches}\n${HELP.apportioned}`],
        row.time !== row.total && ["Own time", rowTime(row, row.time), HELP.ownLaunches],
        row.launches > 0 && ["Launches", rowLaunches(row), HELP.rowLaunches],
      ]),
    ),
    row.text && el("div.card.host-line", {}, snippet(row.path, row.text)),
    section("Kernels", stallLegend(), launchedKernelTable(row)),
    neighbours("called-from", "Called from", -1),
    neighbours("calls", "Calls", 1),
  );
  return { element, title: row.name };
}
