// Numbers, as src/report/numbers.h writes them.

export const ZERO = "·";
export const UNKNOWN = "–";

// Ties go to the even digit, as in C, so that the page and the text agree on 12.5%.
const FIXED = [0, 1, 2].map(
  (digits) =>
    new Intl.NumberFormat("en-US", {
      minimumFractionDigits: digits,
      maximumFractionDigits: digits,
      roundingMode: "halfEven",
      useGrouping: false,
    }),
);

export function fixed(value, digits) {
  return FIXED[digits].format(value);
}

export function duration(ns) {
  if (Math.abs(ns) < 999.5) return `${fixed(ns, 0)} ns`;
  let value = ns;
  let unit = "";
  for (const next of ["µs", "ms", "s"]) {
    if (Math.abs(value) < 999.5) break;
    value /= 1000;
    unit = next;
  }
  const size = Math.abs(value);
  return `${fixed(value, size < 9.995 ? 2 : size < 99.95 ? 1 : 0)} ${unit}`;
}

// A point in time, with enough digits to tell it from one that is `resolution` nanoseconds away.
export function instant(ns, resolution) {
  const [unit, size] = resolution >= 1e8 ? ["s", 1e9] : ["ms", 1e6];
  const decimals = Math.ceil(Math.log10(size / Math.max(1, resolution)) - 1e-9);
  return `${(ns / size).toFixed(Math.max(0, decimals))} ${unit}`;
}

// A time that is null if it is unknown, marked if it is an estimate or apportioned among callers.
export function markedTime(ns, { estimated, apportioned }) {
  if (ns === null) return UNKNOWN;
  return ns === 0 ? ZERO : (apportioned ? "≈" : estimated ? "~" : "") + duration(ns);
}

// A time within `kernel`, marked if it is an estimate.
export function kernelTime(kernel, ns) {
  if (kernel.estimated && kernel.time === 0) return UNKNOWN;
  if (ns === 0) return kernel.samples === 0 ? UNKNOWN : ZERO;
  return (kernel.estimated ? "~" : "") + duration(ns);
}

const GROUPED = new Intl.NumberFormat("en-US");

export function grouped(number) {
  return number === null ? UNKNOWN : GROUPED.format(number);
}

// "1 launch", "1,200 launches".
export function counted(number, one, many = `${one}s`) {
  return `${grouped(number)} ${number === 1 ? one : many}`;
}

// "512", "4.10k", "16.8M".
export function abbreviated(number) {
  if (number === null) return UNKNOWN;
  if (number < 1000) return number === 0 ? ZERO : String(number);
  let value = number / 1000;
  let prefix = 0;
  for (; value >= 999.5; prefix++) value /= 1000;
  return fixed(value, value < 9.995 ? 2 : value < 99.95 ? 1 : 0) + "kMGTPE"[prefix];
}

// "2.94 TB/s".
export function scaled(amount, unit) {
  return abbreviated(Math.round(amount)).replace(/[\d.]+/, "$& ") + unit;
}

// "0.125", "19.7", "1234".
export function significant(value) {
  return value < 100 ? String(Number(value.toPrecision(3))) : fixed(value, 0);
}

export function fraction(part, whole) {
  return whole ? part / whole : 0;
}

export function percent(share) {
  if (share > 0 && share <= 0.005) return "<1%";
  if (share < 1 && share >= 0.995) return ">99%";
  return `${fixed(100 * share, 0)}%`;
}

export function factor(value) {
  return `${fixed(value, value < 1.195 ? 2 : value < 9.95 ? 1 : 0)}x`;
}

export function baseName(path) {
  return path.slice(path.lastIndexOf("/") + 1);
}

// CuPy and torch.compile name files by a hash, which would leave no room for a line's number.
export function fileLabel(path) {
  return baseName(path).replace(/^([a-z\d]{8})[a-z\d]{24,}\./, "$1…");
}
