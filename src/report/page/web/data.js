// The data that page/page_data.h describes. Each kernel and file is a block of its own, which is
// parsed only when it is first needed.

import { byId } from "./dom.js";
import { fileLabel } from "./format.js";

const blocks = new Map();

// Null if the page has no such block.
export function block(id) {
  if (!blocks.has(id)) blocks.set(id, JSON.parse(byId(id)?.textContent ?? "null"));
  return blocks.get(id);
}

export const stalls = new Map(block("stalls").map((stall) => [stall.words, stall]));

// The profile, and in a comparison then the old one.
export const profiles = [block("p0"), block("p1")].filter(Boolean);
profiles.forEach((profile, id) => {
  profile.id = id;
  profile.kernels.forEach((kernel, index) => {
    Object.assign(kernel, { id: index, profile });
  });
});

export const isComparison = profiles.length > 1;

// "Old source" in a comparison, and else "Source".
export function sideName(profile, title) {
  return isComparison ? `${profile.id ? "Old" : "New"} ${title.toLowerCase()}` : title;
}

// Code without a line is listed as if it were a file, with a line for each function.
export const NO_FILE = -1;

export function detailOf(kernel) {
  return block(`p${kernel.profile.id}-k${kernel.id}`);
}

export function linesOf(kernel) {
  return detailOf(kernel).lines;
}

export function sitesOf(kernel) {
  return detailOf(kernel).sites;
}

// A row is null if none of its kernels is in the page.
function callerRows(profile, kind) {
  const rows = () => block(`p${profile.id}-${kind}s`);
  profile[kind] ??= rows().map((row, id) => row && { ...row, id, kind, profile });
  return profile[kind];
}

export function hostLinesOf(profile) {
  return callerRows(profile, "caller");
}

export function rangesOf(profile) {
  return callerRows(profile, "range");
}

// The host's `frames`, and for each kernel the `paths` of those that lead to it.
export function hostPathsOf(profile) {
  return block(`p${profile.id}-host`);
}

// Null if they were left out to keep the page small.
export function instructionsOf(kernel) {
  return block(`p${kernel.profile.id}-i${kernel.id}`);
}

export function sourceOf(profile, file) {
  return block(`p${profile.id}-f${file}`) ?? [];
}

// Without samples, lines come ranked by their counts, apart from one that holds the kernel's time.
export function hottestLines(kernel) {
  if (kernel.onlyCounts) return linesOf(kernel).filter((line) => line.instructions !== 0);
  return [...linesOf(kernel)].sort((a, b) => b.caused - a.caused);
}

export function samePlace(a, b) {
  return a.file === b.file && a.line === b.line;
}

export function placeName(profile, place) {
  if (place.file === NO_FILE) return place.function || "no line";
  return `${fileLabel(profile.files[place.file].path)}:${place.line}`;
}

export function placeText(profile, place) {
  return (sourceOf(profile, place.file)[place.line - 1] ?? "").trim();
}
