// The panel beside the source, while no line is selected.

import { launchersOf, launcherTime } from "./callers.js";
import { hottestLines, linesOf, NO_FILE, placeName } from "./data.js";
import { el, prose } from "./dom.js";
import { findingCard } from "./findings.js";
import { abbreviated, counted, grouped, percent } from "./format.js";
import { familyOf, figures, HELP, ratioFigures, shareText } from "./metrics.js";
import { entry, folded, part, placeEntry, sentence, waitingPart } from "./panel.js";
import { rooflineDrawing } from "./roofline.js";
import { callerRoute, href, kernelRoute } from "./route.js";

const TIME_SOURCES = {
  trace: "Measured by tracing every launch.",
  events: "Measured with events around some of its launches.",
  estimate: "Estimated from its samples and the GPU's clock. No launch was timed.",
};

const TRAFFIC_SOURCES = {
  model: "Modelled from emulated addresses. `warpline run --counters` measures it.",
  hardware: "Measured by the GPU's counters, in a further run.",
};

function topLinesPart(kernel) {
  const entries = (lines, value) =>
    lines.slice(0, 5).map((line) => placeEntry(kernel, line, value(line)));
  const lines = hottestLines(kernel);
  if (kernel.onlyCounts) {
    const work = (line) => `${abbreviated(line.instructions)} instr.`;
    return part("Busiest lines", HELP.busiest, entries(lines, work));
  }
  const timed = kernel.hasLines ? lines.filter((line) => line.caused > 0) : [];
  const share = (line) => shareText(kernel, line);
  return part("Hottest lines", HELP.caused, entries(timed, share));
}

function launchersPart(kernel) {
  const launchers = launchersOf(kernel);
  if (!launchers.some(({ line }) => line)) return null;
  const launcher = (each) =>
    entry(
      each.line?.name ?? "An unknown caller",
      each.line && callerRoute(each.line),
      launcherTime(kernel, each),
    );
  const tip = `${HELP.hostLine}\n${HELP.apportioned}`;
  return part("Launched from", tip, folded(launchers.map(launcher), 5));
}

function roleFigure(kernel, role) {
  const stretch = (colour, share, tip) =>
    el("span", { style: { width: `${100 * share}%`, background: `var(--${colour})` }, tip });
  const lines = role.lines
    .map((index) => linesOf(kernel)[index])
    .filter((line) => line.file !== NO_FILE);
  const link = (line) =>
    el("a", { href: href(kernelRoute(kernel, line)) }, placeName(kernel.profile, line));
  return el(
    "div.stack.role",
    {},
    el(
      "div.entry",
      {},
      el("b", {}, counted(role.warps, `${role.name} warp`)),
      el("span", {}, `working ${percent(role.working)}`),
    ),
    el(
      "div.bar.stalls",
      {},
      stretch("running", role.working, `Working: ${percent(role.working)}`),
      role.waiting.map(([words, share]) =>
        stretch(familyOf(words), share, `Waiting on ${words}: ${percent(share)}`),
      ),
    ),
    sentence(role.sentence),
    lines.length > 0 && el("div.links", {}, lines.slice(0, 3).map(link)),
  );
}

function launchPart(kernel) {
  const { resources, busySms } = kernel;
  const facts = [
    kernel.shape,
    resources && counted(resources.registers, "register"),
    resources?.shared && `${grouped(resources.shared)} B shared`,
    resources?.local && `${grouped(resources.local)} B local`,
    busySms !== null && `SMs ${percent(busySms)} busy`,
  ].filter(Boolean);
  return part(
    "Launch",
    null,
    facts.length > 0 && sentence(facts.join(" · ")),
    el("code.muted", {}, kernel.name),
  );
}

function timeOrigin(kernel) {
  if (kernel.estimated && kernel.time === 0) return "Unknown. It was neither timed nor sampled.";
  const error = kernel.timeError ? ` Its standard error is ${percent(kernel.timeError)}.` : "";
  return TIME_SOURCES[kernel.timeSource] + error;
}

function samplesOrigin(kernel) {
  if (kernel.samples === 0) return "Unknown. It has no samples.";
  const margin = kernel.margin
    ? ` A share may be off by ${Math.ceil(100 * kernel.margin)} points.`
    : "";
  return `Its time is shared out by ${counted(kernel.samples, "sample")}.${margin}`;
}

function countsOrigin(kernel) {
  if (!kernel.countsSource) return "Unknown. It was not counted.";
  const how = kernel.countsSource === "emulated" ? "Emulated on the CPU" : "Counted by the GPU";
  const launch =
    kernel.countedLaunches > 1
      ? `the mean of ${counted(kernel.countedLaunches, "launch", "launches")}`
      : "one launch";
  return `${how}, for ${launch} (${kernel.countedShape}).`;
}

function originsPart(kernel) {
  const origins = [
    ["Time", timeOrigin(kernel)],
    ["Lines, waits", samplesOrigin(kernel)],
    ["Counts", countsOrigin(kernel)],
    ["Traffic", TRAFFIC_SOURCES[kernel.trafficSource]],
    ["Gains", kernel.findings.some((finding) => finding.speedup) && HELP.gains],
  ];
  const rows = origins.map(
    ([name, text]) => text && [el("dt", {}, name), el("dd", {}, prose(text))],
  );
  return part("Where the figures come from", null, el("dl.origins", {}, rows));
}

export function kernelPanel(kernel) {
  return [
    part("Evidence", HELP.verdict, kernel.evidence.map(sentence)),
    part(
      "Findings",
      HELP.speedup,
      kernel.findings.map((finding) => findingCard(kernel, finding, true)),
    ),
    part("Keep in mind", null, kernel.remarks.map(sentence)),
    topLinesPart(kernel),
    launchersPart(kernel),
    part(
      "Warp roles",
      HELP.roles,
      kernel.roles.map((role) => roleFigure(kernel, role)),
    ),
    waitingPart(kernel.waiting),
    figures(ratioFigures(kernel)),
    part("Traffic", null, kernel.traffic.map(sentence)),
    kernel.roofline && part("Roofline", HELP.roofline, rooflineDrawing(kernel.roofline)),
    launchPart(kernel),
    originsPart(kernel),
  ];
}
