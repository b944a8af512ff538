// How each metric is shown and explained, in every view.

import { stalls } from "./data.js";
import { el, prose } from "./dom.js";
import { factor, fixed, fraction, kernelTime, percent, UNKNOWN, ZERO } from "./format.js";

export const HELP = {
  time: "Time on the GPU, summed over launches. ~ marks an estimate from samples.",
  timeError: "The standard error of the time. It is shown if it is 10% or more.",
  share: "The share of all kernel time.",
  launches: "How often the kernel was launched. A dash is unknown.",
  verdict: "What limits the kernel. Work on anything else gains little.",
  caused:
    "The line's time, with each wait for data moved to the line that asked for it. Start here.",
  spent: "The time that warps spent at the line, running or waiting.",
  samples: "How many samples the figures rest on. Few samples make shares uncertain.",
  waiting: "What warps were waiting on, as shares of the time.",
  threads: "Active threads a warp, of 32. Fewer means divergence.",
  coalesced: "The global memory sectors that were needed, against those touched. 100% is ideal.",
  conflicts: "Passes through shared memory, against the ideal. Above 1x means bank conflicts.",
  instructions: "The instructions that warps execute in one launch.",
  sectors: "The 32-byte sectors of global memory that one launch touches.",
  busiest: "Without samples, lines rank by their memory traffic and instructions.",
  emulated: "Counts come from running some of the blocks on the CPU. --rerun takes the hardware's.",
  noSpeedup: "This rests on counts alone, which do not say what a fix is worth.",
  speedup: "The estimated speed-up from mending a finding, up to the next bottleneck.",
  gains: "Estimated by a model of the GPU. The fix was not tried.",
  hostLine: "The innermost line on the host, outside frameworks such as PyTorch.",
  yourLine: "The innermost line of your own code that leads to a package's line.",
  operator: "PyTorch's operator, for the launches that took the most time.",
  range: "A range that the program has named, through NVTX or warpline.",
  ownLaunches: "The GPU time of the kernels that it launches itself.",
  allLaunches: "The GPU time of all kernels that are launched from it or below it.",
  rowLaunches:
    "The launches that a line makes itself, or all those inside a range. ~ marks an estimate.",
  apportioned:
    "≈ marks a share of a kernel's time, where several callers launch it and were not timed apart.",
  roles: "Warps of a block that run code of their own, and how much each waits for the others.",
  roofline:
    "The line is the most arithmetic that the GPU allows: memory sets its slope, and the math units its roof. The dot is this kernel. Both axes are logarithmic.",
  access: "What one request of a warp costs, against the least that its data needs.",
  drain: "A warp that has exited waits until its stores are done. A sample does not say for which.",
  free: "Other waits hide this work, so removing it gains nothing.",
};

const FAMILY_NAMES = {
  memory: "memory",
  queue: "memory queues",
  shared: "on-chip",
  math: "math",
  sync: "sync",
  other: "other",
  running: "ready",
};

export function swatch(colour) {
  return el("span.swatch", { style: { background: `var(--${colour})` } });
}

export function familyOf(words) {
  return stalls.get(words)?.family ?? "other";
}

export function stallHelp(words) {
  const stall = stalls.get(words);
  return stall
    ? `${stall.meaning}\nNVIDIA calls it ${stall.reason}.`
    : "A reason that is new to warpline.";
}

export function stallLegend() {
  const entry = ([family, name]) => {
    const members = [...stalls.keys()].filter((words) => familyOf(words) === family);
    return el("span", { tip: `Waiting on: ${members.join(", ")}` }, swatch(family), name);
  };
  return el("div.legend", {}, Object.entries(FAMILY_NAMES).map(entry));
}

// `waiting` is a list of [words, share]. Families keep one order, so position tells them apart too.
export function stallBar(waiting) {
  const rank = ([words]) => Object.keys(FAMILY_NAMES).indexOf(familyOf(words));
  const part = ([words, share]) =>
    el("span", {
      style: { width: `${100 * share}%`, background: `var(--${familyOf(words)})` },
      tip: `Waiting on ${words}: ${percent(share)}\n${stallHelp(words)}`,
    });
  return el("div.bar.stalls", {}, [...waiting].sort((a, b) => rank(a) - rank(b)).map(part));
}

// A column of stall bars, which sorts by the share of the largest wait.
export function waitingColumn(waitingOf = (row) => row.waiting) {
  const largest = (row) => waitingOf(row).find(([words]) => familyOf(words) !== "running");
  const cell = (row) => {
    if (waitingOf(row).length === 0)
      return el("span.muted", { tip: "It has no samples." }, UNKNOWN);
    const [words, share] = largest(row) ?? [];
    const label = words && el("span.clip.small", {}, `${percent(share)} ${words}`);
    return el("div.waiting", {}, stallBar(waitingOf(row)), label);
  };
  const tip = `${HELP.waiting} The column sorts by the share of the largest wait.`;
  return {
    title: "Waiting on",
    width: "224px",
    from: 900,
    tip,
    key: (row) => largest(row)?.[1],
    cell,
  };
}

// The reasons go with the larger of a line's two times.
export function mainWaiting(line) {
  return line.caused > line.time ? line.causedWaiting : line.waiting;
}

export function shareText(kernel, line) {
  const margin = line.margin ? ` ± ${Math.ceil(100 * line.margin)}` : "";
  return `${percent(fraction(line.caused, kernel.time))}${margin}`;
}

// `content` over a bar that is as long as `share`.
export function overHeat(share, content, tip) {
  const cell = el("div.over-heat", { tip }, content);
  cell.style.setProperty("--share", `${100 * share}%`);
  return cell;
}

// `shareOf(row)` is null where the share is unknown.
export function shareColumn(shareOf, tip = HELP.share) {
  const cell = (row) =>
    shareOf(row) === null ? UNKNOWN : overHeat(shareOf(row), percent(shareOf(row)));
  return { title: "Share", width: "80px", number: true, from: 600, tip, key: shareOf, cell };
}

export function heatBar(share) {
  const width = share > 0 ? `max(1px, ${100 * share}%)` : "0";
  return el("div.bar.heat", {}, el("span", { style: { width } }));
}

export function timeText(kernel, ns) {
  return el(
    "span",
    { tip: kernel.estimated && "Estimated from samples, not timed." },
    kernelTime(kernel, ns),
  );
}

// Nothing unless the error is large enough for the text report to show it.
export function timeErrorText({ errorText }, tag) {
  return errorText && el(`${tag}.muted.small`, { tip: HELP.timeError }, ` ${errorText}`);
}

const RATIOS = {
  threads: { text: (value) => fixed(value, 1), poor: (value) => value < 17 },
  coalesced: { text: percent, poor: (value) => value <= 0.5 },
  conflicts: {
    text: (value) => (value < 1.05 ? "1x" : factor(value)),
    poor: (value) => value >= 2,
  },
};

// `name` is threads, coalesced or conflicts.
export function ratioText(cost, name) {
  const value = cost[name];
  if (value === null) {
    const why = cost.dependsOn ? `it depends on ${cost.dependsOn}` : "not all of it was counted";
    return el("span.muted", { tip: `Unknown: ${why}.` }, UNKNOWN);
  }
  if (value === 0) return el("span.muted", { tip: "The counted launch did none of this." }, ZERO);
  const { text, poor } = RATIOS[name];
  return el(poor(value) ? "span.poor" : "span", { tip: HELP[name] }, text(value));
}

// Each entry is [label, value, help].
export function figures(entries) {
  const figure = ([label, value, tip]) =>
    el("div", { tip }, el("dt", {}, label), el("dd", {}, value));
  return el("dl.figures", {}, entries.filter(Boolean).map(figure));
}

export function ratioFigures(cost) {
  return [
    ["Threads", ratioText(cost, "threads"), HELP.threads],
    ["Coalesced", ratioText(cost, "coalesced"), HELP.coalesced],
    ["Bank conflicts", ratioText(cost, "conflicts"), HELP.conflicts],
  ];
}

export function warningList(warnings) {
  return warnings.map(({ note, message }) =>
    el(note ? "p.muted.small" : "p.warning", {}, prose(message)),
  );
}
