// What is on show is in the address, as in #view=kernel&kernel=0&file=0&line=41. So is a view's own
// state, such as its zoom and the order of its tables. Links, reloading and Back thereby all keep it.

import { readingSpot } from "./dom.js";

// A page that is embedded through `srcdoc`, as in a notebook, has neither an address nor a history of
// its own, and its links would lead to the page around it. So it only keeps `visit`.
const isEmbedded = location.protocol === "about:";

const TEXT_FIELDS = /^(view|query|by|from|zoom|sort-.*)$/;
const MOST_ORIGINS = 50;
// Browsers refuse a page that rewrites its address at every turn of the wheel.
const WRITE_INTERVAL_MS = 150;

// How a step relates to the place that it leaves. Back undoes the first two, and Esc only the first.
export const INTO = "into";
export const BESIDE = "beside";
export const IN_PLACE = "in place";

// `origins` are the places that Esc backs out to, the latest last. `spot` is where the reader was
// within a view, once they have left it.
let visit = visitInHistory();
let listeners;
let writeTimer;
let isUnwritten = false;

function visitInHistory() {
  return isEmbedded
    ? { hash: "", origins: [] }
    : { origins: [], ...history.state, hash: location.hash };
}

function writeVisit(method) {
  isUnwritten = false;
  if (!isEmbedded) history[method](visit, "", location.href.split("#")[0] + visit.hash);
}

function writeVisitSoon() {
  isUnwritten = true;
  if (writeTimer) return;
  writeVisit("replaceState");
  writeTimer = setTimeout(() => {
    writeTimer = undefined;
    if (isUnwritten) writeVisitSoon();
  }, WRITE_INTERVAL_MS);
}

function pushVisit(next) {
  visit.spot = readingSpot();
  writeVisit("replaceState");
  visit = next;
  writeVisit("pushState");
  listeners.onMove(visit.spot);
}

function parseRoute(hash) {
  const route = {};
  for (const [key, value] of new URLSearchParams(hash.slice(1))) {
    if (TEXT_FIELDS.test(key)) route[key] = value;
    else if (Number.isFinite(Number(value))) route[key] = Number(value);
  }
  return route;
}

export function currentRoute() {
  return parseRoute(visit.hash);
}

export function href(route) {
  const given = Object.entries(route).filter(([, value]) => value !== undefined);
  return `#${new URLSearchParams(given)}`;
}

export function go(route, step = INTO) {
  const hash = href(route);
  if (step === IN_PLACE || hash === visit.hash) {
    visit = { hash, origins: visit.origins };
    writeVisitSoon();
    listeners.onMove();
    return;
  }
  const left = step === INTO ? [{ hash: visit.hash, spot: readingSpot() }] : [];
  pushVisit({ hash, origins: [...visit.origins, ...left].slice(-MOST_ORIGINS) });
}

// Shows the same view with some fields of its address changed.
export function adjust(changes, step = IN_PLACE) {
  go({ ...currentRoute(), ...changes }, step);
}

// Notes in the address what a view already shows.
export function amend(changes) {
  visit = { hash: href({ ...currentRoute(), ...changes }), origins: visit.origins };
  writeVisitSoon();
  listeners.onAmend();
}

// Returns to where the reader came from, or goes to `fallback` if they came from outside the page.
// It passes over the kernels that they have left for a neighbour.
export function backOut(fallback) {
  const { view, kernel } = currentRoute();
  const index = visit.origins.findLastIndex(({ hash }) => {
    const origin = parseRoute(hash);
    return hash !== visit.hash && (origin.view !== view || origin.kernel === kernel);
  });
  if (index < 0) go(fallback, BESIDE);
  else pushVisit({ ...visit.origins[index], origins: visit.origins.slice(0, index) });
}

// Calls `onMove(spot)` whenever another route is to be shown, and `onAmend()` after `amend`. A link
// is a step INTO its target, unless its `data-step` says otherwise.
export function followRoutes(onMove, onAmend) {
  listeners = { onMove, onAmend };
  addEventListener("popstate", () => {
    isUnwritten = false;
    visit = visitInHistory();
    onMove(visit.spot);
  });
  addEventListener("click", (event) => {
    const link = event.target.closest("a[href^='#']");
    const opensElsewhere = event.ctrlKey || event.metaKey || event.shiftKey;
    if (!link || (opensElsewhere && !isEmbedded)) return;
    event.preventDefault();
    go(parseRoute(link.getAttribute("href")), link.dataset.step);
  });
  onMove();
}

export function profileRoute(profile, view, fields) {
  return { view, profile: profile.id || undefined, ...fields };
}

// `place` is anything with a file and a line.
export function kernelRoute(kernel, place) {
  return profileRoute(kernel.profile, "kernel", {
    kernel: kernel.id,
    file: place?.file,
    line: place?.line,
  });
}

// `row` is a host line or a named range.
export function callerRoute(row) {
  return profileRoute(row.profile, row.kind, { [row.kind]: row.id });
}
