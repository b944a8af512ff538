// The timeline: what each GPU stream and host thread did, and the gaps between kernels.

import { el, fill, showTip } from "./dom.js";
import { duration, fraction, grouped, percent, UNKNOWN } from "./format.js";
import { figures, swatch, warningList } from "./metrics.js";
import { go, href, kernelRoute } from "./route.js";
import { section, table } from "./table.js";

const LANE_HEIGHT = 26;
const AXIS_HEIGHT = 26;
const LABEL_WIDTH = 170;
const SHORTEST_VIEW_NS = 200;

// By the kind of a span. `ink` is for text on it.
const SPAN_KINDS = {
  kernel: { name: "kernel", colour: "memory", ink: "#fff" },
  copy: { name: "copy or memset", colour: "shared", ink: "#fff" },
  gap: { name: "gap", colour: "math", ink: "#000" },
  call: { name: "CUDA call", colour: "queue", ink: "#000" },
  sync: { name: "waiting for the GPU", colour: "running", ink: "#000" },
  range: { name: "NVTX range", colour: "sync", ink: "#000" },
  profiler: { name: "warpline", colour: "other", ink: "#000" },
};

// A span is [start, length, kind, index of its name, kernel or null].
function laneCanvas(profile, process) {
  const canvas = el("canvas.lanes", {
    role: "img",
    "aria-label": "GPU streams and host threads over time",
  });
  const height = AXIS_HEIGHT + process.lanes.length * LANE_HEIGHT + 6;
  canvas.style.height = `${height}px`;
  let from = 0;
  let length = Math.max(process.wall, SHORTEST_VIEW_NS);
  const whole = length;
  const scale = () => (canvas.clientWidth - LABEL_WIDTH) / length;
  const timeAt = (x) => from + (x - LABEL_WIDTH) / scale();

  function drawAxis(pen, colour) {
    const power = 10 ** Math.floor(Math.log10(length / 6));
    const step = power * [1, 2, 5, 10].find((times) => times * power >= length / 8);
    const [unit, size] = step >= 1e8 ? ["s", 1e9] : ["ms", 1e6];
    const decimals = Math.max(0, Math.ceil(Math.log10(size / step) - 1e-9));
    for (let tick = Math.ceil(from / step); tick * step < from + length; tick++) {
      const x = Math.round(LABEL_WIDTH + (tick * step - from) * scale());
      pen.fillStyle = colour("border");
      pen.fillRect(x, 6, 1, height);
      pen.fillStyle = colour("muted");
      pen.fillText(`${((tick * step) / size).toFixed(decimals)} ${unit}`, x + 5, 14);
    }
  }

  function drawLane(pen, colour, lane, top) {
    const perNs = scale();
    let filledTo = Number.NEGATIVE_INFINITY;
    for (const [start, ns, kind, name] of lane.spans) {
      if (start > from + length) break;
      const left = LABEL_WIDTH + Math.max(0, start - from) * perNs;
      const right = LABEL_WIDTH + Math.min(length, start + ns - from) * perNs;
      // Of the many spans that share a pixel, one is enough.
      if (right < LABEL_WIDTH || (right - left < 1 && right < filledTo && left > filledTo - 2))
        continue;
      const width = Math.max(1, right - left - (right - left > 4 ? 0.5 : 0));
      filledTo = left + width;
      pen.fillStyle = colour(SPAN_KINDS[kind].colour);
      pen.fillRect(left, top + 3, width, LANE_HEIGHT - 6);
      if (width < 40) continue;
      pen.fillStyle = SPAN_KINDS[kind].ink;
      const text = process.names[name];
      const room = Math.floor((width - 8) / 7);
      const label = text.length > room ? `${text.slice(0, room - 1)}…` : text;
      pen.fillText(label, left + 4, top + LANE_HEIGHT / 2, width - 8);
    }
    pen.fillStyle = colour("text");
    pen.fillText(lane.label, 14, top + LANE_HEIGHT / 2, LABEL_WIDTH - 20);
  }

  function redraw() {
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    const style = getComputedStyle(canvas);
    const known = {};
    const colour = (name) => {
      known[name] ??= style.getPropertyValue(`--${name}`);
      return known[name];
    };
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = `12px ${colour("sans")}`;
    pen.textBaseline = "middle";
    drawAxis(pen, colour);
    process.lanes.forEach((lane, index) => {
      drawLane(pen, colour, lane, AXIS_HEIGHT + index * LANE_HEIGHT);
    });
    canvas.dataset.length = Math.round(length);
  }

  function look(start, ns) {
    length = Math.min(whole, Math.max(SHORTEST_VIEW_NS, ns));
    from = Math.min(whole - length, Math.max(0, start));
    redraw();
  }
  const zoom = (times, centre = from + length / 2) =>
    look(centre - (centre - from) * times, length * times);
  const pan = (share) => look(from + share * length, length);

  function spanAt({ offsetX, offsetY }) {
    const lane =
      offsetX >= LABEL_WIDTH && process.lanes[Math.floor((offsetY - AXIS_HEIGHT) / LANE_HEIGHT)];
    const time = timeAt(offsetX);
    const near = (slack) =>
      lane?.spans?.findLast(([start, ns]) => start - slack <= time && time <= start + ns + slack);
    return near(0) ?? near(2 / scale());
  }

  let dragged = 0;
  canvas.addEventListener("mousedown", () => {
    dragged = 0;
  });
  canvas.addEventListener("mousemove", (event) => {
    event.stopPropagation();
    if (event.buttons === 1) {
      dragged += Math.abs(event.movementX);
      look(from - event.movementX / scale(), length);
    }
    const span = event.buttons === 0 && spanAt(event);
    showTip(
      span && `${process.names[span[3]]}\n${duration(span[1])}, from ${duration(span[0])}`,
      event.clientX,
      event.clientY,
    );
  });
  canvas.addEventListener("click", (event) => {
    const kernel = dragged < 4 && profile.kernels[spanAt(event)?.[4]];
    if (kernel) go(kernelRoute(kernel));
  });
  canvas.addEventListener(
    "wheel",
    (event) => {
      if (event.offsetX < LABEL_WIDTH) return;
      event.preventDefault();
      if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) pan(event.deltaX / 1000);
      else zoom(Math.exp(event.deltaY / 400), timeAt(event.offsetX));
    },
    { passive: false },
  );
  return { canvas, redraw, look, zoom, pan };
}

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

function gapTable(gpu, lanes) {
  const text = (title, name, width, tip) => ({
    title,
    width,
    tip,
    key: (gap) => gap[name],
    cell: (gap) => el("span", { tip: gap[name] }, gap[name] || UNKNOWN),
  });
  const number = (title, name, format, tip) => ({
    title,
    tip,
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
    number("Gaps", "count", grouped, "How many such gaps there were."),
    number("Longest", "length", duration, "Open the row to see this one in the timeline."),
    text("Cause", "cause", "110px", "Why no kernel ran, for the largest part of the gap."),
    text("", "reason", "30%"),
    text("From", "before", "", "The work that ended where the gap begins."),
    text("To", "after", "", "The work that began where the gap ends."),
  ];
  const open = (gap) => {
    lanes.look(gap.start - gap.length, 3 * gap.length);
    lanes.canvas.scrollIntoView({ block: "nearest" });
  };
  return table(columns, gpu.gaps, { limit: 8, open });
}

export function timelineView(profile, timeline, route) {
  const process = timeline.processes[route.process] ?? timeline.processes[0];
  const lanes = laneCanvas(profile, process);
  const button = (label, tip, onclick) => el("button", { type: "button", tip, onclick }, label);
  const keys = {
    "+": () => lanes.zoom(0.5),
    "=": () => lanes.zoom(0.5),
    "-": () => lanes.zoom(2),
    ArrowLeft: () => lanes.pan(-0.2),
    ArrowRight: () => lanes.pan(0.2),
  };
  const processTab = (other, index) =>
    el(
      "a",
      {
        href: href({ view: "timeline", process: index }),
        "aria-current": other === process && "true",
      },
      other.name,
    );
  const element = fill(
    el("div.sheet", {}),
    timeline.processes.length > 1 && el("nav.tabs", {}, timeline.processes.map(processTab)),
    process.gpus.map((gpu) => gpuSummary(gpu, process.wall)),
    warningList(timeline.warnings),
    process.cut !== null &&
      el(
        "p.warning",
        {},
        `The lanes end at ${duration(process.cut)} to keep the page small; the figures cover everything. \`warpline timeline --format perfetto\` has it all.`,
      ),
    el(
      "section.stack",
      {},
      el(
        "div.spread",
        {},
        el(
          "div.legend",
          {},
          Object.values(SPAN_KINDS).map(({ name, colour }) => el("span", {}, swatch(colour), name)),
        ),
        el(
          "div.buttons",
          {},
          el("span.muted.small", {}, "Scroll to zoom, drag to move"),
          button("−", "Zoom out (-)", keys["-"]),
          button("+", "Zoom in (+)", keys["+"]),
          button("All", "Show the whole run", () => lanes.look(0, process.wall)),
        ),
      ),
      el("div.card", {}, lanes.canvas),
    ),
    process.gpus.map(
      (gpu) =>
        gpu.gaps.length > 0 &&
        section(
          process.gpus.length > 1 ? `Largest gaps on ${gpu.name}` : "Largest gaps",
          null,
          gapTable(gpu, lanes),
        ),
    ),
  );
  // It opens on the stretch in which the GPU worked, since start-up often takes most of a run.
  const margin = 0.02 * (process.lastWork - process.firstWork);
  const show = () =>
    lanes.look(process.firstWork - margin, margin > 0 ? 52 * margin : process.wall);
  return { element, show, keys, redraw: lanes.redraw };
}
