// The timeline: what each GPU stream and host thread did, and the gaps between kernels.

import { block } from "./data.js";
import { byId, el, fill, prose } from "./dom.js";
import { duration, fraction, grouped, percent, UNKNOWN } from "./format.js";
import { laneCanvas, SPAN_KINDS } from "./lanes.js";
import { figures, swatch, warningList } from "./metrics.js";
import { adjust, href, INTO, kernelRoute } from "./route.js";
import { choiceBar, section, table, textColumn } from "./table.js";

function gpuSummary(gpu, wall) {
  const part = (label, ns, tip) => [
    label,
    [duration(ns), el("span.muted.small", {}, ` ${percent(fraction(ns, wall))}`)],
    tip,
  ];
  return el(
    "header.spread",
    {},
    el("div", {}, el("h1", {}, gpu.name), el("p.muted", {}, `${duration(wall)} of wall time`)),
    figures([
      part("Kernels", gpu.kernels, "Wall time in which at least one kernel ran."),
      part("Copies", gpu.copies, "Wall time in which a copy or memset ran, and no kernel."),
      part("Idle", gpu.idle, "Wall time in which the GPU did nothing."),
      [
        "Overlap",
        percent(fraction(gpu.overlap, gpu.kernels)),
        "The share of the kernels' wall time in which several ran at once.",
      ],
      [
        "Usual gap",
        gpu.usualGap === null ? UNKNOWN : duration(gpu.usualGap),
        "The median from one kernel to the next, where that was already queued.",
      ],
      [
        "Graphs could save",
        duration(gpu.graphSaving),
        "At most, by launching through CUDA graphs.",
      ],
      ["Fusing could save", duration(gpu.fusionSaving), "At most, by fusing the short kernels."],
    ]),
  );
}

function gapTable(id, gpu) {
  const text = (title, name, fields) => textColumn(title, (gap) => gap[name] || UNKNOWN, fields);
  const number = (title, name, format, tip, from) => ({
    title,
    tip,
    from,
    width: "90px",
    number: true,
    key: (gap) => gap[name],
    cell: (gap) => format(gap[name]),
  });
  const columns = [
    number(
      "In all",
      "total",
      duration,
      "Summed over gaps of like length and cause, between the same work.",
    ),
    number("Gaps", "count", grouped, "How many such gaps there were.", 600),
    number("Longest", "length", duration, "Open the row to see this one in the timeline.", 600),
    text("Cause", "cause", {
      width: "110px",
      from: 600,
      tip: "Why no kernel ran, for the largest part of the gap.",
    }),
    text("Reason", "reason", { wraps: true }),
    text("From", "before", {
      width: "18%",
      wraps: true,
      from: 900,
      tip: "The work that ended where the gap begins.",
    }),
    text("To", "after", {
      width: "18%",
      wraps: true,
      from: 900,
      tip: "The work that began where the gap ends.",
    }),
  ];
  const open = (gap) => {
    adjust({ start: Math.max(0, gap.start - gap.length), length: 3 * gap.length }, INTO);
    byId("lanes").scrollIntoView({ block: "nearest" });
  };
  return table(id, columns, gpu.gaps, { limit: 8, open });
}

function missingTimeline() {
  return el(
    "div.sheet",
    {},
    section(
      "This recording has no timeline",
      null,
      el(
        "p",
        {},
        "A timeline shows every kernel, copy and CUDA call over time, and says why the GPU was idle between them. To get one, record the program again:",
      ),
      el(
        "div.card.host-line",
        {},
        el("code", {}, "warpline run --collect timeline -o run.wlp -- PROGRAM"),
      ),
      el("p", {}, prose('In Python, pass `collect="timeline"` when you start profiling.')),
    ),
  );
}

function lanesSection(lanes, selection) {
  const button = (label, tip, key) =>
    el("button", { type: "button", tip: `${tip} (${key})`, onclick: lanes.keys[key] }, label);
  const kinds = Object.values(SPAN_KINDS).map(({ name, colour }) =>
    el("span", {}, swatch(colour), name),
  );
  return el(
    "section.stack",
    {},
    el(
      "div.spread",
      {},
      el("div.legend", {}, kinds),
      el(
        "div.buttons",
        {},
        el("span.muted.small", {}, lanes.extent, " on show. Scroll to zoom, drag to move"),
        button("−", "Zoom out", "-"),
        button("+", "Zoom in", "+"),
        button("All", "Show the whole run", "0"),
      ),
    ),
    selection,
    el("div.card", {}, lanes.canvas),
  );
}

export function timelineView(profile, route) {
  const timeline = block("timeline");
  if (!timeline) return { element: missingTimeline() };
  const process = timeline.processes[route.process] ?? timeline.processes[0];
  const selection = el("p.small.entry", { id: "selection", "aria-live": "polite" });
  const hint =
    "Click a kernel to open it. The keys n and p select spans, and ↑ and ↓ then change lanes.";
  const lanes = laneCanvas(profile, process, route, (description, kernel) =>
    fill(
      selection,
      el(description ? "span.clip" : "span.muted", {}, description || hint),
      el("span", {}, kernel && el("a", { href: href(kernelRoute(kernel)) }, "Open the kernel")),
    ),
  );
  const processChoice = (other, index) => ({
    title: other.name,
    route: { view: "timeline", process: index },
    isCurrent: other === process,
  });
  const element = el(
    "div.sheet",
    {},
    timeline.processes.length > 1 && choiceBar("Processes", timeline.processes.map(processChoice)),
    process.gpus.map((gpu) => gpuSummary(gpu, process.wall)),
    warningList(timeline.warnings),
    process.cut !== null &&
      el(
        "p.warning",
        {},
        prose(
          `The lanes end at ${duration(process.cut)} to keep the page small; the figures cover everything. \`warpline timeline --format perfetto\` has it all.`,
        ),
      ),
    lanesSection(lanes, selection),
    process.gpus.map(
      (gpu, index) =>
        gpu.gaps.length > 0 &&
        section(
          process.gpus.length > 1 ? `Largest gaps on ${gpu.name}` : "Largest gaps",
          null,
          gapTable(`gaps${index || ""}`, gpu),
        ),
    ),
  );
  return { element, show: lanes.show, keys: lanes.keys, redraw: lanes.redraw };
}
