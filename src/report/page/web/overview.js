// The first view: what to mend, and where the time went.

import { hostLineTable, rangeTable } from "./callers.js";
import { hostLinesOf, isComparison, rangesOf } from "./data.js";
import { el } from "./dom.js";
import { bestFix, topFindings } from "./findings.js";
import { duration, fraction, grouped, markedTime, percent, UNKNOWN } from "./format.js";
import {
  figures,
  HELP,
  heatBar,
  ratioText,
  shareColumn,
  stallLegend,
  timeErrorText,
  timeText,
  waitingColumn,
  warningList,
} from "./metrics.js";
import { go, href, kernelRoute } from "./route.js";
import { breakable, section, table } from "./table.js";

// What the page leaves out of `profile`. It stands above every view.
export function filterNotices(profile) {
  const subject = isComparison ? `The ${profile.id ? "old" : "new"} profile` : "This page";
  const leftOut = fraction(profile.unfilteredTime - profile.time, profile.unfilteredTime);
  const reasons = [
    leftOut > 0 && `--kernel leaves out kernels with ${percent(leftOut)} of the GPU time`,
    profile.kernels.length < profile.kernelCount &&
      `--top keeps ${grouped(profile.kernels.length)} of ${grouped(profile.kernelCount)} kernels`,
  ].filter(Boolean);
  return (
    reasons.length > 0 &&
    el(
      "p",
      {},
      el("b", {}, `${subject} is filtered: `),
      `${reasons.join(", and ")}. Shares are of all kernels.`,
    )
  );
}

export function kernelTable(id, profile, kernels) {
  const ratio = (title, name, width) => ({
    title,
    width,
    number: true,
    from: 1150,
    tip: HELP[name],
    key: (kernel) => kernel[name] || null,
    cell: (kernel) => ratioText(kernel, name),
  });
  const columns = [
    {
      title: "Kernel",
      wraps: true,
      key: (kernel) => kernel.shortName,
      cell: (kernel) =>
        el(
          "a",
          { href: href(kernelRoute(kernel)), tip: kernel.name.slice(0, 600), tabindex: "-1" },
          breakable(kernel.shortName),
        ),
    },
    {
      title: "Time",
      width: "88px",
      number: true,
      tip: HELP.time,
      key: (kernel) => kernel.time || null,
      cell: (kernel) => [timeText(kernel, kernel.time), timeErrorText(kernel, "div")],
    },
    shareColumn((kernel) => (kernel.time ? kernel.time / profile.unfilteredTime : null)),
    {
      title: "Launches",
      width: "86px",
      number: true,
      from: 900,
      tip: HELP.launches,
      key: (kernel) => kernel.launches,
      cell: (kernel) => grouped(kernel.launches),
    },
    {
      title: "Verdict",
      width: "clamp(170px, 19cqw, 236px)",
      wraps: true,
      from: 600,
      tip: HELP.verdict,
      key: (kernel) => kernel.verdict || null,
      cell: (kernel) =>
        el(
          "span",
          { tip: [kernel.verdict, ...kernel.evidence].join("\n") },
          kernel.verdict || UNKNOWN,
        ),
    },
    waitingColumn(),
    ratio("Threads", "threads", "76px"),
    ratio("Coalesced", "coalesced", "88px"),
    {
      title: "Best fix",
      width: "84px",
      number: true,
      tip: HELP.speedup,
      key: (kernel) => kernel.findings[0]?.speedup,
      cell: bestFix,
    },
  ];
  return table(id, columns, kernels, { limit: 20, open: (kernel) => go(kernelRoute(kernel)) });
}

function processTable(profile) {
  const most = profile.processes.reduce((max, process) => Math.max(max, process.time), 0);
  const time = (title, name, tip) => ({
    title,
    tip,
    width: "124px",
    from: 600,
    number: true,
    key: (process) => process[name],
    cell: (process) => duration(process[name]),
  });
  const columns = [
    {
      title: "Rank",
      width: "70px",
      number: true,
      key: (process) => process.rank,
      cell: (process) => grouped(process.rank),
    },
    {
      title: "Process",
      key: (process) => process.name,
      cell: (process) => process.name,
    },
    {
      ...time("GPU time", "time", HELP.time),
      from: undefined,
      cell: (process) => markedTime(profile.time ? process.time : null, profile),
    },
    {
      title: "",
      width: "20%",
      from: 900,
      cell: (process) => heatBar(fraction(process.time, most)),
    },
    time("Wall time", "wall", "From the start of collection to its end."),
    time("warpline's own", "own", "What warpline took from the program, whose timers include it."),
  ];
  return table("processes", columns, profile.processes, { limit: 16 });
}

// Callers come first if most time is in kernels without lines, where they are the only source to show.
function timeTables(profile) {
  const { kernels } = profile;
  const hostLines = hostLinesOf(profile).filter((line) => line?.launches > 0);
  const ranges = rangesOf(profile).filter(Boolean);
  const sections = [
    kernels.length > 0 &&
      section("Kernels", stallLegend(), kernelTable("kernels", profile, kernels)),
    hostLines.length > 0 && section("Callers", null, hostLineTable("callers", profile, hostLines)),
  ];
  const withoutLines = kernels.reduce(
    (sum, kernel) => sum + (kernel.hasLines ? 0 : kernel.time),
    0,
  );
  return [
    withoutLines > profile.time / 2 ? sections.reverse() : sections,
    ranges.length > 0 && section("Ranges", null, rangeTable("ranges", profile, ranges)),
  ];
}

export function overview(profile) {
  const losses = profile.warnings.filter((warning) => !warning.note);
  const notes = profile.warnings.filter((warning) => warning.note);
  const element = el(
    "div.sheet",
    {},
    el(
      "header.spread",
      {},
      el(
        "div",
        {},
        el("h1", {}, profile.headline[0]),
        el("p.muted", {}, profile.headline.slice(1).join(" · ")),
      ),
      figures([
        profile.time > 0 && ["GPU time", markedTime(profile.time, profile), HELP.time],
        ["Kernels", grouped(profile.kernelCount), "Distinct kernels that ran."],
      ]),
    ),
    losses.length > 0 && el("div.stack", {}, warningList(losses)),
    topFindings(profile),
    timeTables(profile),
    profile.processes.length > 1 && section("Processes", null, processTable(profile)),
    el(
      "footer.stack",
      {},
      profile.remarks.map((remark) => el("p.muted.small", {}, remark)),
      warningList(notes),
    ),
  );
  return { element };
}
