// The first view: what to mend, and where the time went.

import { linesOf, NO_FILE, placeName, placeText } from "./data.js";
import { el } from "./dom.js";
import { duration, factor, fraction, grouped, percent, UNKNOWN, ZERO } from "./format.js";
import { snippet } from "./highlight.js";
import {
  figures,
  HELP,
  heatBar,
  ratioText,
  stallBar,
  stallLegend,
  timeText,
  warningList,
} from "./metrics.js";
import { go, href, kernelRoute } from "./route.js";
import { section, table } from "./table.js";

export function placeSnippet(profile, place) {
  const text = place.file !== NO_FILE && placeText(profile, place);
  return text && snippet(profile.files[place.file].path, text);
}

// `brief` leaves out what the kernel's own view already shows.
export function findingCard(kernel, finding, brief) {
  const { profile } = kernel;
  const line = linesOf(kernel)[finding.line];
  const place = line ? placeName(profile, line) : "launch";
  return el(
    "a.card.finding",
    { href: href(kernelRoute(kernel, line)) },
    el(
      "header",
      {},
      finding.speedup && el("strong", { tip: HELP.speedup }, factor(finding.speedup)),
      el("b.clip", {}, brief ? place : kernel.shortName),
      finding.speedup
        ? el(
            "span.muted.small",
            { tip: "The estimated speed-up of all kernel time." },
            `${factor(finding.totalSpeedup)} overall`,
          )
        : el("span.muted.small", { tip: HELP.noSpeedup }, "worth unknown"),
    ),
    el("p", {}, !brief && line && el("span.muted", {}, `${place} `), finding.message),
    !brief && line && placeSnippet(profile, line),
    finding.range[1] > finding.range[0] &&
      el("p.muted.small", {}, `Expect ${finding.range.map((end) => factor(end)).join(" to ")}.`),
    el("p.muted.small", {}, finding.fix),
  );
}

export function kernelTable(profile, kernels) {
  const share = (kernel) => fraction(kernel.time, profile.unfilteredTime);
  const gain = (kernel) => kernel.findings[0]?.speedup;
  const ratio = (title, name, width) => ({
    title,
    width,
    number: true,
    tip: HELP[name],
    key: (kernel) => kernel[name] || null,
    cell: (kernel) => ratioText(kernel, name),
  });
  const columns = [
    {
      title: "Kernel",
      key: (kernel) => kernel.shortName,
      cell: (kernel) =>
        el(
          "a",
          { href: href(kernelRoute(kernel)), tip: kernel.name.slice(0, 600), tabindex: "-1" },
          kernel.shortName,
        ),
    },
    {
      title: "Time",
      width: "88px",
      number: true,
      tip: HELP.time,
      key: (kernel) => kernel.time,
      cell: (kernel) => timeText(kernel, kernel.time),
    },
    {
      title: "Share",
      width: "64px",
      number: true,
      tip: HELP.share,
      key: share,
      cell: (kernel) => (kernel.time ? percent(share(kernel)) : UNKNOWN),
    },
    { title: "", width: "7%", cell: (kernel) => heatBar(share(kernel)) },
    {
      title: "Launches",
      width: "86px",
      number: true,
      tip: HELP.launches,
      key: (kernel) => kernel.launches,
      cell: (kernel) => grouped(kernel.launches),
    },
    {
      title: "Verdict",
      width: "21%",
      tip: HELP.verdict,
      key: (kernel) => kernel.verdict || null,
      cell: (kernel) =>
        el(
          "span",
          { tip: [kernel.verdict, ...kernel.evidence].join("\n") },
          kernel.verdict || UNKNOWN,
        ),
    },
    {
      title: "Waiting on",
      width: "11%",
      tip: HELP.waiting,
      key: (kernel) => kernel.waiting[0]?.[0],
      cell: (kernel) => stallBar(kernel.waiting),
    },
    ratio("Threads", "threads", "78px"),
    ratio("Coalesced", "coalesced", "92px"),
    {
      title: "Best fix",
      width: "84px",
      number: true,
      tip: HELP.speedup,
      key: gain,
      cell: (kernel) =>
        gain(kernel)
          ? el("span.poor", { tip: kernel.findings[0].message }, factor(gain(kernel)))
          : el("span.muted", {}, kernel.verdict && kernel.findings.length === 0 ? ZERO : UNKNOWN),
    },
  ];
  return table(columns, kernels, { open: (kernel) => go(kernelRoute(kernel)) });
}

function callerTable(profile) {
  const share = (line) => fraction(line.time, profile.unfilteredTime);
  const text = (title, name, width, tip) => ({
    title, width, tip,
    key: (line) => line[name] || null,
    cell: (line) => el("span", { tip: line[name] }, line[name]),
  });
  const columns = [
    text("Launched from", "name", "24%", "The innermost host line outside frameworks such as PyTorch."),
    {
      title: "Time", width: "88px", number: true,
      tip: "≈ marks a share of time that other lines have part of, since they launch the same kernel with the same shape.",
      key: (line) => line.time,
      cell: (line) => line.mark + duration(line.time),
    },
    { title: "Share", width: "64px", number: true, tip: HELP.share, key: share, cell: (line) => percent(share(line)) },
    { title: "Launches", width: "86px", number: true, key: (line) => line.launches, cell: (line) => grouped(line.launches) },
    text("Source", "text"),
    text("Operator", "operator", "13%"),
    text("Your line", "user", "16%", "The innermost line of your own code that leads to a package's line."),
  ];
  const open = (line) => go(kernelRoute(profile.kernels[line.kernel]));
  return table(columns, profile.hostLines, { limit: 10, open });
}

function processTable(profile) {
  const most = profile.processes.reduce((max, process) => Math.max(max, process.time), 0);
  const time = (title, name, tip, mark = "") => ({
    title,
    tip,
    number: true,
    key: (process) => process[name],
    cell: (process) => mark + duration(process[name]),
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
      width: "35%",
      key: (process) => process.name,
      cell: (process) => process.name,
    },
    time("GPU time", "time", HELP.time, profile.estimated ? "~" : ""),
    { title: "", width: "20%", cell: (process) => heatBar(fraction(process.time, most)) },
    time("Wall time", "wall", "From the start of collection to its end."),
    time("warpline's own", "own", "What warpline took from the program, whose timers include it."),
  ];
  return table(columns, profile.processes, { limit: 16 });
}

function topFindings(profile) {
  const all = profile.kernels.flatMap((kernel) =>
    kernel.findings.map((finding) => ({ kernel, finding })),
  );
  // Findings without an estimate come last, in the order of their kernels' time.
  all.sort((a, b) => (b.finding.totalSpeedup ?? 0) - (a.finding.totalSpeedup ?? 0));
  if (all.length === 0) return null;
  const cards = all.slice(0, 3).map(({ kernel, finding }) => findingCard(kernel, finding, false));
  return section("Fix first", null, el("div.findings", {}, cards));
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
        profile.time > 0 && [
          "GPU time",
          (profile.estimated ? "~" : "") + duration(profile.time),
          HELP.time,
        ],
        ["Kernels", grouped(profile.kernelCount), "Distinct kernels that ran."],
      ]),
    ),
    losses.length > 0 && el("div.stack", {}, warningList(losses)),
    topFindings(profile),
    profile.kernels.length > 0 &&
      section("Kernels", stallLegend(), kernelTable(profile, profile.kernels)),
    profile.hostLines.length > 0 && section("Callers", null, callerTable(profile)),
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
