// A kernel's place on the roofline: its rate of arithmetic against the arithmetic that it does for
// each byte of device memory, under the most that the GPU allows. Both axes are logarithmic.

import { svg } from "./dom.js";
import { scaled, significant } from "./format.js";

const PLOT = { left: 4, right: 284, top: 16, bottom: 96, height: 124 };

export function rooflineDrawing({ flops, intensity, ridge, bandwidth }) {
  const peak = ridge * bandwidth;
  const least = Math.min(intensity, ridge) / 8;
  const most = Math.max(intensity, ridge) * 8;
  const floor = Math.min(flops / 2, least * bandwidth);
  const along = (value, from, to) => Math.log(value / from) / Math.log(to / from);
  const x = (value) => PLOT.left + (PLOT.right - PLOT.left) * along(value, least, most);
  const y = (value) =>
    PLOT.bottom - (PLOT.bottom - PLOT.top) * along(value, floor, Math.max(peak, flops));
  const roof = [
    [x(least), y(least * bandwidth)],
    [x(ridge), y(peak)],
    [x(most), y(peak)],
  ];
  const [pointX, pointY] = [x(intensity), y(flops)];
  const rate = scaled(flops, "FLOP/s");
  const isLeft = intensity < ridge;
  const label = `Roofline: ${rate} at ${significant(intensity)} FLOP a byte`;
  return svg(
    "svg.roofline",
    { viewBox: `0 0 288 ${PLOT.height}`, role: "img", "aria-label": label },
    svg("line.link", { x1: PLOT.left, y1: PLOT.bottom, x2: PLOT.right, y2: PLOT.bottom }),
    svg("line.link.dashed", { x1: pointX, y1: pointY, x2: pointX, y2: PLOT.bottom }),
    svg("polyline.roof", { points: roof.join(" ") }),
    svg("circle.point", { cx: pointX, cy: pointY, r: 4 }),
    svg("text", { x: PLOT.left, y: 10 }, `Slope: ${scaled(bandwidth, "B/s")}`),
    svg("text.end", { x: PLOT.right, y: 10 }, `Roof: ${scaled(peak, "FLOP/s")}`),
    svg(
      isLeft ? "text.strong" : "text.strong.end",
      { x: pointX + (isLeft ? 7 : -7), y: Math.min(pointY + 13, PLOT.bottom - 3) },
      rate,
    ),
    svg("text.middle.strong", { x: pointX, y: PLOT.bottom + 12 }, significant(intensity)),
    svg("text.middle", { x: 144, y: PLOT.bottom + 25 }, "FLOP for each byte of device memory"),
  );
}
