// Numbers, as src/report/numbers.h writes them.

export const ZERO = "·";
export const UNKNOWN = "–";

export function duration(ns) {
  if (Math.abs(ns) < 999.5) return `${Math.round(ns)} ns`;
  let value = ns;
  let unit = "";
  for (const next of ["µs", "ms", "s"]) {
    if (Math.abs(value) < 999.5) break;
    value /= 1000;
    unit = next;
  }
  const size = Math.abs(value);
  return `${value.toFixed(size < 9.995 ? 2 : size < 99.95 ? 1 : 0)} ${unit}`;
}

// A time within `kernel`, marked if it is an estimate.
export function kernelTime(kernel, ns) {
  if (kernel.estimated && kernel.time === 0) return UNKNOWN;
  if (ns === 0) return kernel.samples === 0 ? UNKNOWN : ZERO;
  return (kernel.estimated ? "~" : "") + duration(ns);
}

export function grouped(number) {
  return number === null ? UNKNOWN : number.toLocaleString("en-US");
}

export function fraction(part, whole) {
  return whole ? part / whole : 0;
}

export function percent(share) {
  if (share > 0 && share <= 0.005) return "<1%";
  if (share < 1 && share >= 0.995) return ">99%";
  return `${Math.round(100 * share)}%`;
}

export function factor(value) {
  return `${value.toFixed(value < 1.195 ? 2 : value < 9.95 ? 1 : 0)}x`;
}

export function baseName(path) {
  return path.slice(path.lastIndexOf("/") + 1);
}
