// Shows the view that the address names, and handles the keys that all views share.
//
// A view is { element, show(route), keys }. The last two may be absent. A view that has `show` is
// kept while only the place within it changes.

import { changesView } from "./changes.js";
import { block, profiles } from "./data.js";
import { byId, el, fill, followTips, showTip } from "./dom.js";
import { flameView } from "./flame.js";
import { kernelView } from "./kernel.js";
import { overview } from "./overview.js";
import { currentRoute, go, href } from "./route.js";
import { searchView } from "./search.js";
import { timelineView } from "./timeline.js";

const isComparison = profiles.length > 1;
const hasTimeline = byId("timeline") !== null;
let onShow = {};
let tabRoutes = [];
let lastKernel = { profile: 0, kernel: 0 };

function buildView(route, profile) {
  const kernel = profile.kernels[route.kernel];
  if (route.view === "kernel" && kernel) return kernelView(kernel);
  if (route.view === "flame") return flameView(profile, route);
  if (route.view === "timeline" && hasTimeline)
    return timelineView(profile, block("timeline"), route);
  if (route.view === "search" && route.query) return searchView(profile, route.query);
  return route.view === "changes" && isComparison ? changesView() : overview(profile);
}

function drawTabs(route, profile) {
  const within = (view, rest) =>
    profile.kernels.length > 0 && { view, profile: profile.id || undefined, ...rest };
  const side = isComparison ? `${profile.id ? "Old" : "New"} ` : "";
  const tabs = [
    ["Changes", isComparison && { view: "changes" }],
    ["Old", isComparison && { view: "overview", profile: 1 }],
    [isComparison ? "New" : "Overview", { view: "overview" }],
    [
      side ? `${side}source` : "Source",
      within("kernel", { kernel: lastKernel.profile === profile.id ? lastKernel.kernel : 0 }),
    ],
    [side ? `${side}flame graph` : "Flame graph", within("flame")],
    ["Timeline", hasTimeline && { view: "timeline" }],
  ].filter(([, target]) => target);
  tabRoutes = tabs.map(([, target]) => target);
  const isCurrent = (target) => target.view === route.view && (target.profile ?? 0) === profile.id;
  fill(
    byId("tabs"),
    tabs.map(([title, target]) =>
      el("a", { href: href(target), "aria-current": isCurrent(target) && "page" }, title),
    ),
  );
}

function render() {
  const route = currentRoute();
  if (!route.view || route.view === "home") route.view = isComparison ? "changes" : "overview";
  const profile = profiles[route.profile] ?? profiles[0];
  const identity = [route.view, profile.id, route.kernel, route.process].join();
  if (identity !== onShow.identity || !onShow.show) {
    onShow = { identity, ...buildView(route, profile) };
    fill(byId("view"), onShow.element).scrollTop = 0;
  }
  onShow.show?.(route);
  if (route.view === "kernel") lastKernel = { profile: profile.id, kernel: route.kernel };
  if (document.activeElement !== byId("search")) byId("search").value = route.query ?? "";
  const subject = profile.kernels[route.kernel]?.shortName ?? profile.headline[0];
  document.title = `${subject} · warpline`;
  drawTabs(route, profile);
  showTip();
}

function setTheme(dark) {
  document.documentElement.dataset.theme = dark ? "dark" : "light";
  onShow.redraw?.();
}

function focusRow(step) {
  const rows = [...document.querySelectorAll("tr[tabindex]")];
  rows[Math.max(0, rows.indexOf(document.activeElement) + step)]?.focus();
}

const SHARED_KEYS = {
  "/": () => byId("search").select(),
  "?": () => byId("keys").showModal(),
  t: () => setTheme(document.documentElement.dataset.theme !== "dark"),
  j: () => focusRow(1),
  k: () => focusRow(-1),
  Escape: () => go({ view: "home" }),
};

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || byId("keys").open) return;
  if (event.target === byId("search")) {
    if (event.key === "Escape") event.target.blur();
    if (event.key !== "Enter" && event.key !== "ArrowDown") return;
    event.preventDefault();
    focusRow(1);
    return;
  }
  const tab = tabRoutes[Number(event.key) - 1];
  const action = tab ? () => go(tab) : (onShow.keys?.[event.key] ?? SHARED_KEYS[event.key]);
  if (!action) return;
  event.preventDefault();
  action();
}

function onSearch(event) {
  const { view, profile } = currentRoute();
  const query = event.target.value.trim();
  go(query ? { view: "search", profile, query } : { view: "home" }, view === "search");
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
prefersDark.addEventListener("change", () => setTheme(prefersDark.matches));
setTheme(prefersDark.matches);
byId("theme").addEventListener("click", SHARED_KEYS.t);
byId("show-keys").addEventListener("click", SHARED_KEYS["?"]);
byId("search").addEventListener("input", onSearch);
addEventListener("keydown", onKey);
addEventListener("hashchange", render);
addEventListener("resize", () => onShow.redraw?.());
followTips();
render();
