// The tabs at the top of the page. Each leads back to its view as the reader left it.

import { isComparison, profiles, sideName } from "./data.js";
import { byId, el, fill } from "./dom.js";
import { href, kernelRoute, profileRoute } from "./route.js";

const lastRoutes = new Map();
let tabRoutes = [];

const viewKey = (route) => `${route.view} ${route.profile ?? 0}`;

// Makes `kernel` the one that its profile's Source tab opens.
export function chooseKernel(kernel) {
  const route = kernelRoute(kernel);
  if (lastRoutes.get(viewKey(route))?.kernel !== kernel.id) lastRoutes.set(viewKey(route), route);
}

// The route of the tab with this number, from 1.
export function tabRoute(number) {
  return tabRoutes[number - 1];
}

// In a comparison, `profile` is the one that the tabs for the source and the flame graph lead to.
export function drawTabs(route, profile) {
  lastRoutes.set(viewKey(route), route);
  const within = (view, fields) =>
    profile.kernels.length > 0 && profileRoute(profile, view, fields);
  const tabs = [
    ["Changes", isComparison && { view: "changes" }],
    ["Old", isComparison && profileRoute(profiles[1], "overview")],
    [isComparison ? "New" : "Overview", { view: "overview" }],
    [sideName(profile, "Source"), within("kernel", { kernel: 0 })],
    [sideName(profile, "Flame graph"), within("flame")],
    ["Timeline", !isComparison && { view: "timeline" }],
  ].filter(([, first]) => first);
  tabRoutes = tabs.map(([, first]) => lastRoutes.get(viewKey(first)) ?? first);
  const tab = ([title], index) =>
    el(
      "a",
      {
        id: `tab-${index}`,
        href: href(tabRoutes[index]),
        "aria-current": tabRoutes[index] === route && "page",
      },
      title,
    );
  fill(byId("tabs"), tabs.map(tab));
}
