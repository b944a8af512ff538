// The panel beside the source, while a line is selected.

import { accessFigures } from "./access.js";
import { instructionsOf, linesOf, NO_FILE, placeName, samePlace, sitesOf } from "./data.js";
import { el } from "./dom.js";
import { findingCard } from "./findings.js";
import { abbreviated, grouped, kernelTime, percent } from "./format.js";
import { figures, HELP, mainWaiting, ratioFigures, shareText, timeText } from "./metrics.js";
import { folded, part, placeEntry, sentence, waitingPart } from "./panel.js";
import {
  calleesOf,
  callersOfPlace,
  callingLineAt,
  drainTime,
  placeOfSite,
  storesOf,
} from "./places.js";
import { BESIDE, href, kernelRoute } from "./route.js";

const MOST_INSTRUCTIONS = 400;

function siteEntries(kernel, steps) {
  const siteEntry = ({ site, caused }) => {
    const name = placeName(kernel.profile, site);
    const label = site.file === NO_FILE ? name : `${name} in ${site.function}`;
    return placeEntry(kernel, placeOfSite(kernel, site), kernelTime(kernel, caused), label);
  };
  return folded(steps.map(siteEntry), 8);
}

// `belongs(instruction)` chooses those to show.
function instructionRows(kernel, belongs) {
  const all = instructionsOf(kernel);
  if (!all)
    return el("p.muted", {}, "Left out to keep the page small. Report with --kernel to see them.");
  const own = all.filter(belongs);
  if (own.length === 0) return null;
  const omitted = own.length - MOST_INSTRUCTIONS;
  const hottest = new Set(
    [...own].sort((a, b) => b.caused + b.time - a.caused - a.time).slice(0, MOST_INSTRUCTIONS),
  );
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
    own.filter((instruction) => hottest.has(instruction)).map(row),
    omitted > 0 && el("p.muted", {}, `And ${grouped(omitted)} colder ones.`),
    !kernel.profile.sass && el("p.muted.small", {}, "Report with --sass to see their operands."),
  ];
}

function timeFigures(kernel, cost) {
  const { blame } = kernel.profile;
  return [
    blame && ["Caused", timeText(kernel, cost.caused), HELP.caused],
    [blame ? "Spent" : "Time", timeText(kernel, cost.time), HELP.spent],
    kernel.samples > 0 && [
      "Of the kernel",
      shareText(kernel, cost),
      `± is the 95% margin. The kernel drew ${grouped(kernel.samples)} samples.`,
    ],
  ];
}

function waitParts(kernel, line, index) {
  const lines = linesOf(kernel);
  const waitEntry = (other, ns) => placeEntry(kernel, other, kernelTime(kernel, ns));
  const waiters = lines.flatMap((other) =>
    other.waits.filter(([producer]) => producer === index).map(([, ns]) => waitEntry(other, ns)),
  );
  const stores = storesOf(kernel);
  const drains = (each) => drainTime(each) > 0;
  return [
    part(
      "Waits for",
      "The lines whose results this one waits for.",
      line.waits.map(([producer, ns]) => waitEntry(lines[producer], ns)),
    ),
    drains(line) &&
      part(
        "Waits for stores",
        HELP.drain,
        stores.map((store) => placeEntry(kernel, store, "")),
      ),
    part("Waited for by", "The lines that wait for this one's results.", waiters),
    stores.includes(line) &&
      part(
        "Store drain at",
        `${HELP.drain} These times are for all of the kernel's stores.`,
        lines.filter(drains).map((other) => waitEntry(other, drainTime(other))),
      ),
  ];
}

function dependenceText(kernel, { dependsOn, dependsAt }) {
  const link = dependsAt && href(kernelRoute(kernel, dependsAt));
  const cause = link ? el("a", { href: link }, dependsOn) : dependsOn;
  return el("p.muted", {}, "Its counts depend on ", cause, ".");
}

function chargedLineParts(kernel, line) {
  const index = linesOf(kernel).indexOf(line);
  const roles = kernel.roles.filter((role) => role.lines.includes(index));
  const findings = kernel.findings.filter((finding) => finding.line === index);
  const isUnsaid = (pattern) => !findings.some(({ message }) => message.includes(pattern.text));
  const countFigures = [
    ["Instructions", abbreviated(line.instructions ?? null), HELP.instructions],
    ["Sectors", abbreviated(line.sectors ?? null), HELP.sectors],
  ];
  return [
    figures([
      ...(kernel.onlyCounts ? countFigures : timeFigures(kernel, line)),
      ...ratioFigures(line),
    ]),
    line.dependsOn && dependenceText(kernel, line),
    roles.length > 0 &&
      sentence(`The ${roles.map((role) => role.name).join(" and ")} warps run this line.`),
    line.hidden && el("p.good", {}, `Free. ${HELP.free}`),
    findings.map((finding) => findingCard(kernel, finding, true)),
    part(
      "One warp's access",
      HELP.access,
      (line.patterns ?? []).filter(isUnsaid).map((pattern) => sentence(pattern.sentence)),
      kernel.countsSource && accessFigures(kernel, index),
    ),
    waitParts(kernel, line, index),
    waitingPart(mainWaiting(line)),
  ];
}

// A line of a library, or one that only calls: the kernel runs it, but its figures are on other lines.
function passedLineParts(kernel, place) {
  const calling = callingLineAt(kernel, place);
  if (!calling) return el("p.muted", {}, "This kernel has no time or counts on this line.");
  return [
    !kernel.onlyCounts && figures(timeFigures(kernel, calling)),
    el(
      "p.muted",
      {},
      "What this line costs is charged to the lines below, which call it or which it calls. Report with --inline to choose where it goes.",
    ),
  ];
}

export function linePanel(kernel, place) {
  const index = linesOf(kernel).findIndex((line) => samePlace(line, place));
  const line = linesOf(kernel)[index];
  const belongs = (instruction) => {
    const site = sitesOf(kernel)[instruction.site];
    return line ? instruction.line === index : site && samePlace(site, place);
  };
  const wholeKernel = href({ ...kernelRoute(kernel), file: place.file });
  return [
    el(
      "div.entry",
      {},
      el(
        "h2",
        { tip: kernel.profile.files[place.file]?.path },
        placeName(kernel.profile, line ?? place),
      ),
      el("a.small", { href: wholeKernel, "data-step": BESIDE }, "Whole kernel"),
    ),
    line ? chargedLineParts(kernel, line) : passedLineParts(kernel, place),
    part(
      "Called from",
      "The lines that lead here, with the time that this line caused when reached from each.",
      siteEntries(kernel, callersOfPlace(kernel, line ?? place)),
    ),
    part(
      "Calls",
      "What this line calls, inlined or not, with the time caused there.",
      siteEntries(kernel, calleesOf(kernel, line ?? place)),
    ),
    (line || callingLineAt(kernel, place)) &&
      part(
        "Instructions",
        "Those that were sampled, counted or waited for.",
        instructionRows(kernel, belongs),
      ),
  ];
}
