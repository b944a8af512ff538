// The timeline's lanes, on a canvas. The stretch on show and the selected span are in the address.

import { el, showTip } from "./dom.js";
import { duration, instant } from "./format.js";
import { amend, go, kernelRoute } from "./route.js";

const LANE_HEIGHT = 26;
const AXIS_HEIGHT = 26;
const TICK_SPACING = 110;
const SHORTEST_VIEW_NS = 200;
// In pixels. Narrower spans are drawn together, as a shade.
const NARROWEST_SPAN = 3;

// By the kind of a span. `ink` is for text on it.
export const SPAN_KINDS = {
  kernel: { name: "kernel", colour: "memory", ink: "#fff" },
  copy: { name: "copy or memset", colour: "shared", ink: "#fff" },
  gap: { name: "gap", colour: "math", ink: "#000" },
  call: { name: "CUDA call", colour: "queue", ink: "#000" },
  sync: { name: "waiting for the GPU", colour: "running", ink: "#000" },
  range: { name: "named range", colour: "sync", ink: "#000" },
  profiler: { name: "warpline", colour: "other", ink: "#000" },
};

// The drawing functions share a `scene`: the `pen`, `colour(name)`, the stretch of time (`start` and
// `length`), and the part of the canvas that it fills (`left`, `width` and `height`).
const xOf = (scene, ns) => scene.left + ((ns - scene.start) * scene.width) / scene.length;
const laneTop = (lane) => AXIS_HEIGHT + lane * LANE_HEIGHT;

// A span is [start, length, kind, index of its name, kernel if it is one].
function spanEdges(scene, [start, ns]) {
  const right = scene.left + scene.width;
  return [Math.max(scene.left, xOf(scene, start)), Math.min(right, xOf(scene, start + ns))];
}

function drawAxis(scene) {
  const { pen, colour, start, length } = scene;
  const least = (length * TICK_SPACING) / scene.width;
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * [1, 2, 5, 10].find((times) => times * power >= least);
  for (let tick = Math.ceil(start / step); tick * step < start + length; tick++) {
    const x = Math.round(xOf(scene, tick * step));
    pen.fillStyle = colour("border");
    pen.fillRect(x, 6, 1, scene.height);
    pen.fillStyle = colour("muted");
    pen.fillText(instant(tick * step, step), x + 5, 14);
  }
}

// Shades each column of pixels by how much of it the spans cover, so that even work looks even.
function drawShade(scene, kind, cover, top) {
  scene.pen.fillStyle = scene.colour(SPAN_KINDS[kind].colour);
  cover.forEach((share, x) => {
    if (share === 0) return;
    scene.pen.globalAlpha = 0.4 + 0.6 * Math.min(1, share);
    scene.pen.fillRect(x, top + 3, 1, LANE_HEIGHT - 6);
  });
  scene.pen.globalAlpha = 1;
}

function drawSpan(scene, kind, name, [left, right], top) {
  const { pen } = scene;
  const width = right - left - 0.5;
  pen.fillStyle = scene.colour(SPAN_KINDS[kind].colour);
  pen.fillRect(left, top + 3, width, LANE_HEIGHT - 6);
  if (width < 40) return;
  const room = Math.floor((width - 8) / 7);
  const label = name.length > room ? `${name.slice(0, room - 1)}…` : name;
  pen.fillStyle = SPAN_KINDS[kind].ink;
  pen.fillText(label, left + 4, top + LANE_HEIGHT / 2, width - 8);
}

function drawLane(scene, lane, names, top) {
  const covers = new Map();
  for (const span of lane.spans) {
    const [start, ns, kind, name] = span;
    if (start > scene.start + scene.length) break;
    if (start + ns < scene.start) continue;
    const [left, right] = spanEdges(scene, span);
    if (right - left >= NARROWEST_SPAN) {
      drawSpan(scene, kind, names[name], [left, right], top);
      continue;
    }
    if (!covers.has(kind)) covers.set(kind, new Float64Array(scene.left + scene.width + 1));
    const end = Math.max(right, left + 1e-6);
    for (let x = Math.floor(left); x < end; x++)
      covers.get(kind)[x] += Math.min(end, x + 1) - Math.max(left, x);
  }
  for (const [kind, cover] of covers) drawShade(scene, kind, cover, top);
  scene.pen.fillStyle = scene.colour("text");
  scene.pen.fillText(lane.label, 10, top + LANE_HEIGHT / 2, scene.left - 16);
}

// Past `cut` the page has no spans, which must not look like idle time.
function drawCut(scene, cut) {
  const { pen } = scene;
  const [left, right] = spanEdges(scene, [cut, Number.POSITIVE_INFINITY]);
  if (left >= right) return;
  pen.fillStyle = scene.colour("raised");
  pen.fillRect(left, AXIS_HEIGHT, right - left, scene.height);
  pen.fillStyle = scene.colour("muted");
  if (right - left > 120) pen.fillText("Not in this page", left + 8, laneTop(0.5));
}

function outlineSpan(scene, span, top) {
  const [left, right] = spanEdges(scene, span);
  if (right < left) return;
  scene.pen.strokeStyle = scene.colour("text");
  scene.pen.lineWidth = 2;
  scene.pen.strokeRect(left - 1, top + 2, right - left + 2, LANE_HEIGHT - 4);
}

// `onSelect(description, kernel)` is told of the selected span. Both are absent if there is none.
export function laneCanvas(profile, process, route, onSelect) {
  const { lanes, names } = process;
  const canvas = el("canvas.lanes", {
    id: "lanes",
    tabindex: "0",
    role: "application",
    "aria-label": "GPU streams and host threads over time. n and p select spans.",
  });
  const extent = el("span", { id: "extent" });
  const scene = { height: laneTop(lanes.length) + 6 };
  canvas.style.height = `${scene.height}px`;
  const whole = Math.max(process.wall, process.lastWork, SHORTEST_VIEW_NS);
  // Each is { lane, span } as indices, if it is set.
  let selected = { lane: route.lane, span: route.span };
  let hovered;
  const spanOf = (choice) => lanes[choice?.lane]?.spans[choice.span];
  const kernelOf = (choice) => profile.kernels[spanOf(choice)?.[4]];
  const isOnShow = ([start, ns]) =>
    start + ns >= scene.start && start <= scene.start + scene.length;
  const nsPerPixel = () => scene.length / scene.width;
  const timeAt = (x) => scene.start + (x - scene.left) * nsPerPixel();

  function describe(choice) {
    const [start, ns, , name] = spanOf(choice);
    const resolution = Math.min(nsPerPixel(), ns / 10);
    return `${names[name]}: ${duration(ns)}, from ${instant(start, resolution)}`;
  }

  function redraw() {
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = scene.height * devicePixelRatio;
    const style = getComputedStyle(canvas);
    const known = {};
    scene.colour = (name) => {
      known[name] ??= style.getPropertyValue(`--${name}`);
      return known[name];
    };
    scene.left = Math.min(160, Math.round(canvas.clientWidth * 0.28));
    scene.width = Math.max(1, canvas.clientWidth - scene.left);
    scene.pen = canvas.getContext("2d");
    scene.pen.scale(devicePixelRatio, devicePixelRatio);
    scene.pen.font = `12px ${scene.colour("sans")}`;
    scene.pen.textBaseline = "middle";
    drawAxis(scene);
    lanes.forEach((lane, index) => {
      drawLane(scene, lane, names, laneTop(index));
    });
    if (process.cut !== null) drawCut(scene, process.cut);
    for (const choice of [selected, hovered].filter(spanOf))
      outlineSpan(scene, spanOf(choice), laneTop(choice.lane));
  }

  // Its digits follow the zoom. It is said again only if it changes, as a screen reader speaks it.
  let announced;
  function announce() {
    const description = spanOf(selected) ? describe(selected) : "";
    if (description !== announced) onSelect(description, kernelOf(selected));
    announced = description;
  }

  function setStretch(start, ns) {
    scene.length = Math.min(whole, Math.max(SHORTEST_VIEW_NS, Math.round(ns)));
    scene.start = Math.min(whole - scene.length, Math.max(0, Math.round(start)));
    redraw();
    extent.textContent = duration(scene.length);
    announce();
  }
  function look(start, ns) {
    setStretch(start, ns);
    amend({ start: scene.start, length: scene.length });
  }
  function zoom(times, centre = scene.start + scene.length / 2) {
    const length = Math.max(SHORTEST_VIEW_NS, scene.length * times);
    look(centre - ((centre - scene.start) * length) / scene.length, length);
  }
  const pan = (share) => look(scene.start + share * scene.length, scene.length);

  function select(choice) {
    selected = choice;
    amend({ lane: choice?.lane, span: choice?.span });
    const span = spanOf(choice);
    if (span && !isOnShow(span)) look(span[0] - scene.length / 2, scene.length);
    else redraw();
    announce();
  }
  function openSelected() {
    if (kernelOf(selected)) go(kernelRoute(kernelOf(selected)));
  }
  // Selects the span of `lane` that is under way at `time`, or else the next or the last one.
  function selectAt(lane, time) {
    const { spans } = lanes[lane];
    const span = spans.findIndex(([start, ns]) => start + ns > time);
    select({ lane, span: span < 0 ? spans.length - 1 : span });
  }
  const filledLanes = [...lanes.keys()].filter((lane) => lanes[lane].spans.length > 0);
  // Moves the selection by spans along its lane, or by lanes. If no span on show is selected, it selects one.
  function move(bySpans, byLanes) {
    canvas.focus();
    if (filledLanes.length === 0) return;
    if (!spanOf(selected)) return selectAt(filledLanes[0], scene.start);
    if (!isOnShow(spanOf(selected))) return selectAt(selected.lane, scene.start);
    const next = { lane: selected.lane, span: selected.span + bySpans };
    if (bySpans !== 0) return spanOf(next) && select(next);
    const lane = filledLanes[filledLanes.indexOf(selected.lane) + byLanes];
    if (lane !== undefined) selectAt(lane, Math.max(scene.start, spanOf(selected)[0]));
  }
  function zoomToSelected() {
    const [start, ns] = spanOf(selected) ?? [];
    const length = Math.max(3 * ns, SHORTEST_VIEW_NS);
    if (start !== undefined) look(start + (ns - length) / 2, length);
  }

  function choiceAt({ offsetX, offsetY }) {
    const lane = Math.floor((offsetY - AXIS_HEIGHT) / LANE_HEIGHT);
    if (offsetX < scene.left || !lanes[lane]) return undefined;
    const time = timeAt(offsetX);
    const near = (slack) =>
      lanes[lane].spans.findLastIndex(
        ([start, ns]) => start - slack <= time && time <= start + ns + slack,
      );
    const span = [0, 2 * nsPerPixel()].map(near).find((index) => index >= 0);
    return span === undefined ? undefined : { lane, span };
  }
  function hover(choice) {
    canvas.style.cursor = choice ? "pointer" : "";
    if (spanOf(choice) === spanOf(hovered)) return;
    hovered = choice;
    redraw();
  }

  let drag;
  canvas.addEventListener("pointerdown", (event) => {
    drag = { x: event.clientX, start: scene.start, hasMoved: false };
  });
  canvas.addEventListener("pointermove", (event) => {
    if (event.buttons !== 1 || !drag) return hover(choiceAt(event));
    drag.hasMoved ||= Math.abs(event.clientX - drag.x) > 3;
    if (drag.hasMoved) look(drag.start - (event.clientX - drag.x) * nsPerPixel(), scene.length);
  });
  canvas.addEventListener("pointerleave", () => hover(undefined));
  canvas.addEventListener("mousemove", (event) => {
    event.stopPropagation();
    const hint = kernelOf(hovered) ? "\nClick to open the kernel." : "";
    const tip = hovered && event.buttons === 0 && describe(hovered) + hint;
    showTip(tip, event.clientX, event.clientY);
  });
  canvas.addEventListener("click", (event) => {
    if (drag?.hasMoved) return;
    select(choiceAt(event));
    openSelected();
  });
  canvas.addEventListener(
    "wheel",
    (event) => {
      if (event.offsetX < scene.left) return;
      event.preventDefault();
      if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) pan(event.deltaX / 1000);
      else zoom(Math.exp(event.deltaY / 400), timeAt(event.offsetX));
    },
    { passive: false },
  );
  // Elsewhere in the page, these keys scroll and follow links.
  const focusedKeys = {
    ArrowDown: () => move(0, 1),
    ArrowUp: () => move(0, -1),
    Enter: openSelected,
  };
  canvas.addEventListener("keydown", (event) => {
    if (!focusedKeys[event.key]) return;
    event.preventDefault();
    focusedKeys[event.key]();
  });

  // It opens on the stretch in which the GPU worked, since start-up often takes most of a run.
  function show() {
    const margin = 0.02 * (process.lastWork - process.firstWork);
    setStretch(route.start ?? process.firstWork - margin, route.length ?? (52 * margin || whole));
  }
  const keys = {
    "+": () => zoom(0.5),
    "=": () => zoom(0.5),
    "-": () => zoom(2),
    0: () => look(0, whole),
    ArrowLeft: () => pan(-0.2),
    ArrowRight: () => pan(0.2),
    n: () => move(1, 0),
    p: () => move(-1, 0),
    z: zoomToSelected,
  };
  return { canvas, extent, show, redraw, keys };
}
