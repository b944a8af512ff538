// The panel beside the source: about the kernel, or about one of its lines.

import {
  hottestLines,
  instructionsOf,
  linesOf,
  NO_FILE,
  placeName,
  samePlace,
  sitesOf,
} from "./data.js";
import { el } from "./dom.js";
import { abbreviated, grouped, kernelTime, percent } from "./format.js";
import {
  familyOf,
  figures,
  HELP,
  ratioFigures,
  stallBar,
  stallHelp,
  swatch,
  timeText,
} from "./metrics.js";
import { findingCard } from "./overview.js";
import { href, kernelRoute } from "./route.js";
import { mainWaiting, shareText } from "./source.js";

const MOST_INSTRUCTIONS = 400;

function part(title, tip, content) {
  return content.length > 0 && el("section.stack", {}, el("h3", { tip }, title), content);
}

function placeEntry(kernel, place, value, label = placeName(kernel.profile, place)) {
  const link = place.line > 0 && href(kernelRoute(kernel, place));
  return el(
    "div.entry",
    {},
    el(link ? "a.clip" : "span.clip", { href: link, tip: label }, label),
    el("span", {}, value),
  );
}

function waitingPart(waiting) {
  const entry = ([words, share]) =>
    el(
      "div.entry",
      { tip: stallHelp(words) },
      el("span", {}, swatch(familyOf(words)), words),
      el("span", {}, percent(share)),
    );
  const main = waiting.filter(([, share]) => share >= 0.02).slice(0, 6);
  return (
    main.length > 0 && part("Waiting on", HELP.waiting, [stallBar(waiting), ...main.map(entry)])
  );
}

function topLinesPart(kernel) {
  const entries = (lines, value) =>
    lines.slice(0, 5).map((line) => placeEntry(kernel, line, value(line)));
  const lines = hottestLines(kernel);
  if (kernel.onlyCounts) {
    const work = (line) => `${abbreviated(line.instructions)} instr.`;
    return part("Busiest lines", HELP.busiest, entries(lines, work));
  }
  const timed = lines.filter((line) => line.caused > 0);
  return part(
    "Hottest lines",
    HELP.caused,
    entries(timed, (line) => shareText(kernel, line)),
  );
}

export function kernelPanel(kernel) {
  const sentence = (text) => el("p", {}, text);
  return [
    part("Evidence", HELP.verdict, kernel.evidence.map(sentence)),
    part(
      "Findings",
      HELP.speedup,
      kernel.findings.map((finding) => findingCard(kernel, finding, true)),
    ),
    part("Callers", null, kernel.callers ? [sentence(kernel.callers)] : []),
    part("Warp roles", null, kernel.roles.map(sentence)),
    part("Traffic", null, kernel.traffic.map(sentence)),
    part("Keep in mind", null, kernel.remarks.map(sentence)),
    topLinesPart(kernel),
    waitingPart(kernel.waiting),
    figures(ratioFigures(kernel)),
    part("Launch", null, [sentence(kernel.facts.join(" · ")), el("code.muted", {}, kernel.name)]),
  ];
}

// What `place` calls, inlined or not, over all the ways in which it is reached.
function calleeEntries(kernel, place) {
  const sites = sitesOf(kernel);
  const callees = new Map();
  for (const site of sites) {
    if (site.parent === null || !samePlace(sites[site.parent], place)) continue;
    const label =
      site.file === NO_FILE
        ? site.function
        : `${placeName(kernel.profile, site)} in ${site.function}`;
    callees.set(label, { site, ns: (callees.get(label)?.ns ?? 0) + site.caused });
  }
  return [...callees]
    .sort(([, a], [, b]) => b.ns - a.ns)
    .slice(0, 12)
    .map(([label, { site, ns }]) => placeEntry(kernel, site, kernelTime(kernel, ns), label));
}

function instructionRows(kernel, index) {
  const all = instructionsOf(kernel);
  if (!all)
    return [
      el("p.muted", {}, "Left out to keep the page small. Report with --kernel to see them."),
    ];
  let own = all.filter((instruction) => instruction.line === index);
  if (own.length === 0) return [];
  const omitted = own.length - MOST_INSTRUCTIONS;
  const hottest = new Set(
    [...own].sort((a, b) => b.caused + b.time - a.caused - a.time).slice(0, MOST_INSTRUCTIONS),
  );
  own = own.filter((instruction) => hottest.has(instruction));
  const row = (instruction) =>
    el(
      "div.instruction",
      {
        tip: instruction.waiting
          .map(([words, share]) => `Waiting on ${words}: ${percent(share)}`)
          .join("\n"),
      },
      el("code.muted", {}, instruction.pc.toString(16).padStart(4, "0")),
      el("code", {}, instruction.text),
      el("span.number", {}, kernelTime(kernel, instruction.caused)),
      el("span.number", {}, kernelTime(kernel, instruction.time)),
    );
  return [
    el(
      "div.instruction.muted",
      {},
      el("span", {}, "pc"),
      el("span", {}),
      el("span.number", { tip: HELP.caused }, "caused"),
      el("span.number", { tip: HELP.spent }, "spent"),
    ),
    own.map(row),
    omitted > 0 && el("p.muted", {}, `And ${grouped(omitted)} colder ones.`),
    !kernel.profile.sass && el("p.muted.small", {}, "Report with --sass to see their operands."),
  ];
}

function costParts(kernel, line) {
  const lines = linesOf(kernel);
  const index = lines.indexOf(line);
  const { blame } = kernel.profile;
  const waitEntry = (other, ns) => placeEntry(kernel, other, kernelTime(kernel, ns));
  const waiters = lines.flatMap((other) =>
    other.waits.filter(([producer]) => producer === index).map(([, ns]) => waitEntry(other, ns)),
  );
  return [
    figures([
      ...(kernel.onlyCounts
        ? [
            ["Instructions", abbreviated(line.instructions), HELP.instructions],
            ["Sectors", abbreviated(line.sectors), HELP.sectors],
          ]
        : [
            blame && ["Caused", timeText(kernel, line.caused), HELP.caused],
            [blame ? "Spent" : "Time", timeText(kernel, line.time), HELP.spent],
          ]),
      kernel.samples > 0 && [
        "Of the kernel",
        shareText(kernel, line),
        `± is the 95% margin. The kernel drew ${grouped(kernel.samples)} samples.`,
      ],
      ...ratioFigures(line),
    ]),
    line.dependsOn && el("p.muted", {}, `Its counts depend on ${line.dependsOn}.`),
    (line.patterns ?? []).map((pattern) => el("p", {}, `${pattern}.`)),
    line.hidden && el("p.good", {}, `Free. ${HELP.free}`),
    kernel.findings
      .filter((finding) => finding.line === index)
      .map((finding) => findingCard(kernel, finding, true)),
    part(
      "Waits for",
      "The lines whose results this one waits for.",
      line.waits.map(([producer, ns]) => waitEntry(lines[producer], ns)),
    ),
    part("Waited for by", "The lines that wait for this one's results.", waiters),
    waitingPart(mainWaiting(line)),
  ];
}

export function linePanel(kernel, place) {
  const index = linesOf(kernel).findIndex((line) => samePlace(line, place));
  const line = linesOf(kernel)[index];
  const callees = calleeEntries(kernel, place);
  return [
    el(
      "div.entry",
      {},
      el(
        "h2",
        { tip: kernel.profile.files[place.file]?.path },
        placeName(kernel.profile, line ?? place),
      ),
      el("a.small", { href: href({ ...kernelRoute(kernel), file: place.file }) }, "Whole kernel"),
    ),
    line
      ? costParts(kernel, line)
      : el("p.muted", {}, "No time or counts of this kernel are charged to this line."),
    part("Calls", "What this line calls, inlined or not, with the time caused there.", callees),
    line &&
      part(
        "Instructions",
        "Those that were sampled, counted or waited for.",
        instructionRows(kernel, index),
      ),
  ];
}
