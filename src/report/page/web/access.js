// Draws what one warp's memory access costs, beside the ideal.
//
// A recording has no addresses. It has an instruction's counts and, for a wasteful one, the usual
// distance between neighbouring threads. Lanes are joined to sectors or banks only where 32 threads at
// that distance would give exactly those counts. Otherwise only the counts are drawn.

import { detailOf } from "./data.js";
import { el, svg } from "./dom.js";
import { counted, fixed, grouped } from "./format.js";

const WARP = [...Array(32).keys()];
const SECTOR_BYTES = 32;
const BANK_BYTES = 4;
const PASS_BYTES = WARP.length * BANK_BYTES;

// In the units of the drawing, which is 32 cells wide.
const CELL = 9;
const LANE_SIZE = 6;
const MEMORY_TOP = 28;
const SECTOR_HEIGHT = 16;
const PASS_HEIGHT = 3.5;

const ACCESS_NAMES = {
  global_load: "Load",
  global_store: "Store",
  global_atomic: "Atomic",
  shared_load: "Load",
  shared_store: "Store",
  shared_atomic: "Atomic",
};

// Each lane's offset from the lowest address, which is taken to be aligned.
function laneOffsets(stride) {
  return WARP.map((lane) => (stride < 0 ? lane - 31 : lane) * stride);
}

// A layout is { cost, targets, marks }: the sectors or passes that it takes, the cell that each lane
// is joined to, and the rectangles [cell, top, height] that are in use, as parts of a sector or pass.
function sectorLayout(stride, bytes) {
  const offsets = laneOffsets(stride);
  const sectorOf = (offset) => Math.floor(offset / SECTOR_BYTES);
  const sectors = [...new Set(offsets.map(sectorOf))].sort((a, b) => a - b);
  const targets = offsets.map((offset) => sectors.indexOf(sectorOf(offset)));
  const marks = offsets.map((offset, lane) => [
    targets[lane],
    (offset % SECTOR_BYTES) / SECTOR_BYTES,
    bytes / SECTOR_BYTES,
  ]);
  return { cost: sectors.length, targets, marks };
}

// A pass serves one word of each bank. Wide accesses are served a part of the warp at a time.
function bankLayout(stride, bytes) {
  const words = laneOffsets(stride).map((offset) => Math.floor(offset / BANK_BYTES));
  const width = Math.max(1, bytes / BANK_BYTES);
  const together = WARP.length / width;
  const marks = [];
  let cost = 0;
  for (let first = 0; first < WARP.length; first += together) {
    const queues = WARP.map(() => 0);
    for (const word of new Set(words.slice(first, first + together))) {
      const pass = cost + queues[word % 32]++;
      for (let next = 0; next < width; next++) marks.push([(word + next) % 32, pass, 1]);
    }
    cost += Math.max(...queues);
  }
  return { cost, targets: words.map((word) => word % 32), marks };
}

// The layouts of the access and of its ideal, or nothing if the recording does not bear them out.
function layoutsOf(access) {
  const { stride, bytes } = access;
  const isAligned = Number.isSafeInteger(stride * 32) && stride % bytes === 0;
  if (!access.allLanes || stride === null || !isAligned || bytes > SECTOR_BYTES) return undefined;
  const layout = access.space === "global" ? sectorLayout : bankLayout;
  const actual = layout(stride, bytes);
  const ideal = layout(access.paddedRow || bytes, bytes);
  return actual.cost === access.actual && ideal.cost === access.ideal
    ? { actual, ideal }
    : undefined;
}

const box = (name, x, y, width, height) => svg(`rect.${name}`, { x, y, width, height });

// `cost` may be a mean, whose last sector or pass is then drawn in part.
function memoryShapes(space, cost, layout) {
  const units = [...Array(Math.min(Math.ceil(cost), 64)).keys()];
  const part = (unit) => Math.min(1, cost - unit);
  const kind = layout ? "unused" : "counted";
  if (space === "shared") {
    const top = (pass) => MEMORY_TOP + pass * PASS_HEIGHT;
    const height = PASS_HEIGHT - 1;
    return {
      bottom: top(units.length),
      centre: (bank) => (bank + 0.5) * CELL,
      shapes: [
        units.map((pass) => box(`unit.${kind}`, 0, top(pass), 32 * CELL * part(pass), height)),
        layout?.marks.map(([bank, pass]) => box("used", bank * CELL, top(pass), CELL - 1, height)),
      ],
    };
  }
  // Sectors are centred under the lanes, and narrower if an asynchronous copy has more than 32.
  const step = CELL * Math.min(1, 32 / units.length);
  const left = (sector) => 16 * CELL + (sector - units.length / 2) * step + 1;
  const sector = (name, index, width, top, height) =>
    box(name, left(index), MEMORY_TOP + top * SECTOR_HEIGHT, width, height * SECTOR_HEIGHT);
  return {
    bottom: MEMORY_TOP + SECTOR_HEIGHT,
    centre: (index) => left(index) + step / 2 - 1,
    shapes: [
      units.map((index) => sector(`unit.${kind}`, index, (step - 2) * part(index), 0, 1)),
      layout?.marks.map(([index, top, height]) => sector("used", index, step - 2, top, height)),
    ],
  };
}

function costText(space, cost) {
  const [one, many] = space === "global" ? ["sector", "sectors"] : ["pass", "passes"];
  return Number.isInteger(cost) ? counted(cost, one, many) : `${fixed(cost, 2)} ${many}`;
}

// `kind` is "wasteful" or "frugal" for an access, and "ideal" for what a wasteful one could be.
function warpDrawing(kind, title, space, cost, layout) {
  const { bottom, centre, shapes } = memoryShapes(space, cost, layout);
  const middle = (lane) => (lane + 0.5) * CELL;
  const link = (target, lane) =>
    svg("line.link", { x1: middle(lane), y1: LANE_SIZE, x2: centre(target), y2: MEMORY_TOP });
  const amount = costText(space, cost);
  return el(
    `figure.warp.${kind}`,
    {},
    el("figcaption.entry", {}, el("span", {}, title), el("b", {}, amount)),
    svg(
      "svg",
      { viewBox: `0 0 ${32 * CELL} ${bottom}`, role: "img", "aria-label": `32 lanes, ${amount}` },
      WARP.map((lane) => box("lane", middle(lane) - LANE_SIZE / 2, 0, LANE_SIZE, LANE_SIZE)),
      layout?.targets.map(link),
      !layout &&
        kind !== "ideal" &&
        svg("text.middle", { x: 16 * CELL, y: MEMORY_TOP - 8 }, "addresses not known"),
      shapes,
    ),
  );
}

function drawingKey(access, layouts) {
  const isGlobal = access.space === "global";
  const below = isGlobal
    ? "Each box is a sector of 32 bytes"
    : `Each row is a pass through the 32 banks, which can serve ${PASS_BYTES} bytes`;
  if (!layouts) {
    const stride = Number.isFinite(access.stride)
      ? ` Most neighbouring threads are ${counted(Math.abs(access.stride), "byte")} apart, but that alone does not give these counts.`
      : "";
    return `The squares are the warp's lanes. ${below}. The recording says how many a request takes on average, but not which lane uses which.${stride}`;
  }
  return `The squares are the warp's lanes. ${below}, and the coloured part is used. The addresses are not known, so this is drawn from the distance between neighbouring threads.`;
}

function accessCaveats({ actual, ideal, instructions, uncounted, mayBeIdle }) {
  const known = instructions - uncounted;
  return [
    actual > ideal && known > 1 && ` This is the worst of ${known} such instructions.`,
    uncounted > 0 && ` The line has ${uncounted} more whose counts are not known.`,
    mayBeIdle && " The mean may include warps in which no thread took part.",
  ];
}

function accessFigure(line, access) {
  const { space, actual, ideal } = access;
  const name = `${ACCESS_NAMES[access.operation]}, ${space} memory`;
  if (actual === undefined) {
    const why = line.dependsOn
      ? `: they depend on ${line.dependsOn}`
      : ", and neither are its counts";
    return el("p", {}, el("b", {}, `${name}. `), `Its addresses are not known${why}.`);
  }
  const note = (text) => el("p.muted.small", {}, text, accessCaveats(access));
  if (actual <= ideal) {
    const drawing = warpDrawing("frugal", name, space, actual);
    return el("div.stack", {}, drawing, note("That is the least that its data needs."));
  }
  const layouts = layoutsOf(access);
  const isPadded = layouts && access.paddedRow > 0;
  const best = isPadded ? `With rows of ${grouped(access.paddedRow)} bytes` : "Ideal";
  return el(
    "div.stack",
    {},
    warpDrawing("wasteful", name, space, actual, layouts?.actual),
    warpDrawing("ideal", best, space, ideal, layouts?.ideal),
    note(drawingKey(access, layouts)),
  );
}

// One figure for each kind of access on the line at `index`, the most wasteful first.
export function accessFigures(kernel, index) {
  const { accesses, lines } = detailOf(kernel);
  const waste = (access) => access.actual / access.ideal || 0;
  return accesses
    .filter((access) => access.line === index)
    .sort((a, b) => waste(b) - waste(a))
    .map((access) => accessFigure(lines[index], access));
}
