// A kernel: its heading, a tab for each file, the source and the panel.

import { launcherTable } from "./callers.js";
import { hottestLines, NO_FILE, samePlace } from "./data.js";
import { el, fill, prose } from "./dom.js";
import { fileLabel, fraction, grouped, percent, UNKNOWN } from "./format.js";
import { kernelPanel } from "./kernel_panel.js";
import { linePanel } from "./line_panel.js";
import { figures, HELP, stallLegend, timeErrorText, timeText } from "./metrics.js";
import { mainWait } from "./places.js";
import { BESIDE, backOut, go, IN_PLACE, INTO, kernelRoute, profileRoute } from "./route.js";
import { sourceView } from "./source.js";
import { choiceBar } from "./table.js";

const TEXT_WARNINGS = {
  edited: "This file has been edited since the build, so lines may be off.",
  missing: "The recording lacks this file's text. Report with --source-map OLD=NEW to find it.",
};

function kernelHeading(kernel) {
  const { profile } = kernel;
  const option = (other) => el("option", { selected: other === kernel && "" }, other.shortName);
  const onchange = (event) => go(kernelRoute(profile.kernels[event.target.selectedIndex]), BESIDE);
  return el(
    "header.spread",
    {},
    el(
      "div.kernel-title",
      {},
      el(
        "select",
        { id: "kernel-list", onchange, "aria-label": "Kernel" },
        profile.kernels.map(option),
      ),
      kernel.verdict && el("span.pill.clip", { tip: HELP.verdict }, kernel.verdict),
      kernel.countsSource === "emulated" &&
        el("span.muted.small", { tip: HELP.emulated }, "emulated counts"),
    ),
    figures([
      ["Time", [timeText(kernel, kernel.time), timeErrorText(kernel, "span")], HELP.time],
      [
        "Share",
        kernel.time ? percent(fraction(kernel.time, profile.unfilteredTime)) : UNKNOWN,
        HELP.share,
      ],
      ["Launches", grouped(kernel.launches), HELP.launches],
      kernel.launches > 1 && ["Each", kernel.perLaunchText, "The mean time of a launch."],
      ["Samples", grouped(kernel.samples), HELP.samples],
    ]),
  );
}

function fileTabs(kernel, shown) {
  const times = new Map();
  for (const line of hottestLines(kernel))
    times.set(line.file, (times.get(line.file) ?? 0) + line.caused);
  if (!times.has(shown)) times.set(shown, 0);
  const tab = ([file, ns]) => {
    const path = kernel.profile.files[file]?.path;
    const title = [
      path === undefined ? "Without a line" : fileLabel(path),
      times.size > 1 && ns > 0 && el("span.muted", {}, ` ${percent(fraction(ns, kernel.time))}`),
    ];
    return { title, route: { ...kernelRoute(kernel), file }, isCurrent: file === shown, tip: path };
  };
  return choiceBar("Files", [...times].map(tab));
}

export function kernelView(kernel) {
  const { profile } = kernel;
  const hottest = hottestLines(kernel);
  const listing = el("div.card.listing", {});
  const panel = el("aside.card.panel", { id: "panel", tabindex: "-1" });
  let file;
  let source;
  let place;

  function show(route) {
    const known = route.file === NO_FILE || profile.files[route.file];
    const wanted = known ? route.file : (hottest[0]?.file ?? NO_FILE);
    const isNew = wanted !== file;
    if (isNew) {
      file = wanted;
      source = sourceView(kernel, file, (line) => select({ file, line }, BESIDE));
      const warning =
        file === NO_FILE ? kernel.whyNoLines : TEXT_WARNINGS[profile.files[file].text];
      fill(
        listing,
        el("div.spread", {}, fileTabs(kernel, file), !kernel.onlyCounts && stallLegend()),
        warning && el("p.warning.small", {}, prose(warning)),
        source.element,
        // The lines that launch a library's kernel are the only source that it has.
        !kernel.hasLines && launcherTable(kernel),
      );
    }
    place = route.line > 0 ? { file, line: route.line } : undefined;
    source.select(
      place?.line,
      place?.line ?? (isNew && hottest.find((line) => line.file === file)?.line),
    );
    fill(panel, place ? linePanel(kernel, place) : kernelPanel(kernel)).scrollTop = 0;
  }

  // Esc undoes the first selection of a line, and not each move from one line to another.
  const select = (target, step = IN_PLACE) =>
    target && go(kernelRoute(kernel, target), place ? step : INTO);
  const rank = () => hottest.findIndex((line) => place && samePlace(line, place));
  function stepLine(sign) {
    const ahead = source.numbersThatRun.filter(
      (number) => !place || sign * (number - place.line) > 0,
    );
    if (ahead.length > 0) select({ file, line: ahead.at(sign > 0 ? 0 : -1) });
  }
  function switchKernel(sign) {
    const other = profile.kernels[kernel.id + sign];
    if (other) go(kernelRoute(other), BESIDE);
  }
  const keys = {
    j: () => stepLine(1),
    k: () => stepLine(-1),
    n: () => select(hottest[rank() + 1]),
    p: () => select(hottest[rank() - 1]),
    w: () => rank() >= 0 && select(mainWait(kernel, hottest[rank()])?.line, INTO),
    "]": () => switchKernel(1),
    "[": () => switchKernel(-1),
    Escape: () =>
      backOut(place ? { ...kernelRoute(kernel), file } : profileRoute(profile, "overview")),
  };
  const element = el("div.kernel", {}, kernelHeading(kernel), listing, panel);
  return { element, show, keys, isKept: true, title: kernel.shortName };
}
