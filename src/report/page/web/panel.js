// The parts that the panel beside the source is made of, for a kernel and for a line alike.

import { placeName } from "./data.js";
import { el, prose } from "./dom.js";
import { percent } from "./format.js";
import { familyOf, HELP, stallBar, stallHelp, swatch } from "./metrics.js";
import { href, kernelRoute } from "./route.js";

// Nothing if there is no content.
export function part(title, tip, ...content) {
  const given = content.flat().filter(Boolean);
  return given.length > 0 && el("section.stack", {}, el("h3", { tip }, title), given);
}

export function sentence(text) {
  return el("p", {}, prose(text));
}

// `route` may be absent.
export function entry(label, route, value) {
  return el(
    "div.entry",
    {},
    el(route ? "a.clip" : "span.clip", { href: route && href(route), tip: label }, label),
    el("span", {}, value),
  );
}

export function placeEntry(kernel, place, value, label = placeName(kernel.profile, place)) {
  return entry(label, place && kernelRoute(kernel, place), value);
}

// The first `most` entries, and the others behind a control that shows them.
export function folded(entries, most) {
  if (entries.length <= most + 1) return entries;
  const summary = el("summary.muted", {}, `${entries.length - most} more`);
  return [...entries.slice(0, most), el("details", {}, summary, entries.slice(most))];
}

export function waitingPart(waiting) {
  const reason = ([words, share]) =>
    el(
      "div.entry",
      { tip: stallHelp(words) },
      el("span", {}, swatch(familyOf(words)), words),
      el("span", {}, percent(share)),
    );
  const main = waiting.filter(([, share]) => share >= 0.02).slice(0, 6);
  return main.length > 0 && part("Waiting on", HELP.waiting, stallBar(waiting), main.map(reason));
}
