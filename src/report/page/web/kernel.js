// A kernel: its heading, a tab for each file, the source and the panel.

import { hottestLines, linesOf, NO_FILE, samePlace } from "./data.js";
import { el, fill } from "./dom.js";
import { baseName, fraction, grouped, percent, UNKNOWN } from "./format.js";
import { figures, HELP, stallLegend, timeText } from "./metrics.js";
import { kernelPanel, linePanel } from "./panel.js";
import { go, href, kernelRoute } from "./route.js";
import { sourceView } from "./source.js";

const TEXT_WARNINGS = {
  edited: "This file has been edited since the build, so lines may be off.",
  missing: "The recording lacks this file's text. Report with --source-map OLD=NEW to find it.",
};

function kernelHeading(kernel) {
  const { profile } = kernel;
  const option = (other) => el("option", { selected: other === kernel && "" }, other.shortName);
  const onchange = (event) => go(kernelRoute(profile.kernels[event.target.selectedIndex]));
  return el(
    "header.spread",
    {},
    el(
      "div.kernel-title",
      {},
      el("select", { onchange, "aria-label": "Kernel" }, profile.kernels.map(option)),
      kernel.verdict && el("span.pill.clip", { tip: HELP.verdict }, kernel.verdict),
      kernel.emulated && el("span.muted.small", { tip: HELP.emulated }, "emulated counts"),
    ),
    figures([
      ["Time", timeText(kernel, kernel.time), HELP.time],
      [
        "Share",
        kernel.time ? percent(fraction(kernel.time, profile.unfilteredTime)) : UNKNOWN,
        HELP.share,
      ],
      ["Launches", grouped(kernel.launches), HELP.launches],
      kernel.launches > 1 && [
        "Each",
        timeText(kernel, kernel.time / kernel.launches),
        "The mean time of a launch.",
      ],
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
    return el(
      "a",
      {
        href: href({ ...kernelRoute(kernel), file }),
        "aria-current": file === shown && "page",
        tip: path,
      },
      path === undefined ? "Without a line" : baseName(path),
      times.size > 1 && ns > 0 && el("span.muted", {}, ` ${percent(fraction(ns, kernel.time))}`),
    );
  };
  return el("nav.tabs", { "aria-label": "Files" }, [...times].map(tab));
}

export function kernelView(kernel) {
  const { profile } = kernel;
  const hottest = hottestLines(kernel);
  const listing = el("div.card.listing", {});
  const panel = el("aside.card.panel", {});
  let file;
  let source;
  let place;

  function show(route) {
    const known = route.file === NO_FILE || profile.files[route.file];
    const wanted = known ? route.file : (hottest[0]?.file ?? NO_FILE);
    const isNew = wanted !== file;
    if (isNew) {
      file = wanted;
      source = sourceView(kernel, file);
      const warning =
        file === NO_FILE ? kernel.whyNoLines : TEXT_WARNINGS[profile.files[file].text];
      fill(
        listing,
        el("div.spread", {}, fileTabs(kernel, file), !kernel.onlyCounts && stallLegend()),
        warning && el("p.warning.small", {}, warning),
        source.element,
      );
    }
    place = route.line > 0 ? { file, line: route.line } : undefined;
    source.select(
      place?.line,
      place?.line ?? (isNew && hottest.find((line) => line.file === file)?.line),
    );
    fill(panel, place ? linePanel(kernel, place) : kernelPanel(kernel)).scrollTop = 0;
  }

  const open = (target) => target && go(kernelRoute(kernel, target), true);
  const rank = () => hottest.findIndex((line) => place && samePlace(line, place));
  function step(sign) {
    const ahead = source.numbersWithFigures.filter(
      (number) => !place || sign * (number - place.line) > 0,
    );
    if (ahead.length > 0) open({ file, line: ahead.at(sign > 0 ? 0 : -1) });
  }
  function switchKernel(sign) {
    const other = profile.kernels[kernel.id + sign];
    if (other) go(kernelRoute(other));
  }
  const keys = {
    j: () => step(1),
    k: () => step(-1),
    n: () => open(hottest[rank() + 1]),
    p: () => open(hottest[rank() - 1]),
    w: () => open(linesOf(kernel)[hottest[rank()]?.waits[0]?.[0]]),
    "]": () => switchKernel(1),
    "[": () => switchKernel(-1),
    Escape: () =>
      go(place ? { ...kernelRoute(kernel), file } : { view: "overview", profile: profile.id }),
  };
  return { element: el("div.kernel", {}, kernelHeading(kernel), listing, panel), show, keys };
}
