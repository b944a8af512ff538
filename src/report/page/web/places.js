// How the places in a kernel's code relate: which calls which, and which waits for which. A place is
// anything with a file and a line.

import { detailOf, linesOf, NO_FILE, samePlace, sitesOf, stalls } from "./data.js";

const placeKey = (place) => `${place.file}:${place.line}`;

function* sitesAbove(kernel, site) {
  const sites = sitesOf(kernel);
  for (let above = sites[site.parent]; above; above = sites[above.parent]) yield above;
}

// Groups call sites by `keyOf`. A group's times include what it calls, and so leave out the sites
// that another of the group leads to. Its `site` is the one that caused the most time.
function groupSites(kernel, sites, keyOf) {
  const groups = new Map();
  for (const site of sites) {
    const key = keyOf(site);
    if (!groups.has(key)) groups.set(key, { site, caused: 0, time: 0 });
    const group = groups.get(key);
    if (site.caused > group.site.caused) group.site = site;
    if ([...sitesAbove(kernel, site)].some((above) => keyOf(above) === key)) continue;
    group.caused += site.caused;
    group.time += site.time;
  }
  return groups;
}

// Each source line in the kernel's tree of calls, as { site, caused, time }.
export function callingLinesOf(kernel) {
  const placed = () => sitesOf(kernel).filter((site) => site.file !== NO_FILE);
  kernel.callingLines ??= groupSites(kernel, placed(), placeKey);
  return kernel.callingLines;
}

export function callingLineAt(kernel, place) {
  return callingLinesOf(kernel).get(placeKey(place));
}

// Each function that the kernel calls, inlined or not, as { site, caused, time }.
export function functionsOf(kernel) {
  kernel.functions ??= [...groupSites(kernel, sitesOf(kernel), (site) => site.function).values()];
  return kernel.functions.filter(({ site }) => site.parent !== null);
}

// Where to show `site`. One without a line is listed under its function, or else at its caller.
export function placeOfSite(kernel, site) {
  if (!site || site.file !== NO_FILE) return site;
  const listed = (line) => line.file === NO_FILE && line.function === site.function;
  return linesOf(kernel).find(listed) ?? placeOfSite(kernel, sitesOf(kernel)[site.parent]);
}

function sitesAt(kernel, place) {
  const isHere = (site) =>
    place.file === NO_FILE
      ? site.file === NO_FILE && site.function === place.function
      : samePlace(site, place);
  return sitesOf(kernel).filter(isHere);
}

// Totals `steps`, which are { site, caused }, by the site's line and function. The largest is first.
function totalSteps(steps) {
  const totals = new Map();
  for (const { site, caused } of steps) {
    const key = `${placeKey(site)} ${site.function}`;
    totals.set(key, { site, caused: (totals.get(key)?.caused ?? 0) + caused });
  }
  return [...totals.values()].sort((a, b) => b.caused - a.caused);
}

// What `place` calls, over all the ways in which it is reached.
export function calleesOf(kernel, place) {
  const sites = sitesOf(kernel);
  const here = new Set(sitesAt(kernel, place));
  const below = sites.filter((site) => here.has(sites[site.parent]));
  return totalSteps(below.map((site) => ({ site, caused: site.caused })));
}

// The nearest line of the user's own code that leads to `site`, or else its direct caller.
export function ownCallerOf(kernel, site) {
  const above = [...sitesAbove(kernel, site)];
  return above.find((each) => kernel.profile.files[each.file]?.user) ?? above[0];
}

// The lines that call `place`, and the user's own lines behind those, each with the time that
// `place` caused when reached through it.
export function callersOfPlace(kernel, place) {
  const steps = sitesAt(kernel, place).flatMap((site) =>
    [...new Set([sitesOf(kernel)[site.parent], ownCallerOf(kernel, site)])]
      .filter((caller) => caller && !samePlace(caller, place))
      .map((caller) => ({ site: caller, caused: site.caused })),
  );
  return totalSteps(steps);
}

// The time that the line's warps waited for their stores after they had exited.
export function drainTime(line) {
  const drain = line.waiting.find(([words]) => stalls.get(words)?.reason === "drain");
  return line.time * (drain?.[1] ?? 0);
}

// A sample does not say which store an exiting warp waits for, so these are all that it may be.
export function storesOf(kernel) {
  return detailOf(kernel).stores.map((index) => linesOf(kernel)[index]);
}

// The line that `line` waits for most, as { line, ns, isOneOfStores }, if there is one.
export function mainWait(kernel, line) {
  const [producer, ns = 0] = line.waits[0] ?? [];
  const stores = storesOf(kernel);
  if (drainTime(line) > ns && stores.length > 0 && stores[0] !== line)
    return { line: stores[0], ns: drainTime(line), isOneOfStores: stores.length > 1 };
  return ns > 0 ? { line: linesOf(kernel)[producer], ns } : undefined;
}
