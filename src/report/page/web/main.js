// Shows the view that the address names, and handles the keys that all views share.
//
// A view is an object with an `element`, and any of these:
//   show(route)  Called once the element is in the page.
//   isKept       The view is not built again while only the place within it changes.
//   redraw()     Called when the window's size or the theme changes.
//   keys         Its own keys, which take precedence.
//   title        Its subject, for the window's title.
//   profile      The profile that the tabs are to lead to, if that is not the route's.

import { callerView } from "./callers.js";
import { changesView } from "./changes.js";
import { hostLinesOf, isComparison, profiles, rangesOf } from "./data.js";
import { byId, fill, followTips, keepingFocus, returnToSpot, showTip } from "./dom.js";
import { flameView } from "./flame.js";
import { kernelView } from "./kernel.js";
import { filterNotices, overview } from "./overview.js";
import { backOut, currentRoute, followRoutes, go, IN_PLACE, INTO } from "./route.js";
import { searchView } from "./search.js";
import { drawTabs, tabRoute } from "./tabs.js";
import { timelineView } from "./timeline.js";

const HOME = { view: isComparison ? "changes" : "overview" };
let onShow = {};

// For each view, what it is about and how it is built from that. A route whose subject does not exist
// leads home.
const VIEWS = new Map([
  ["overview", [(profile) => profile, overview]],
  ["kernel", [(profile, route) => profile.kernels[route.kernel], kernelView]],
  ["caller", [(profile, route) => hostLinesOf(profile)[route.caller], callerView]],
  ["range", [(profile, route) => rangesOf(profile)[route.range], callerView]],
  ["flame", [(profile) => profile, flameView]],
  ["timeline", [(profile) => !isComparison && profile, timelineView]],
  ["search", [(_, route) => route.query, searchView]],
  ["changes", [() => isComparison, changesView]],
]);

function resolveRoute() {
  const route = currentRoute();
  const profile = profiles[route.profile] ?? profiles[0];
  const subjectOf = (view) => VIEWS.get(view)?.[0](profile, route);
  const view = subjectOf(route.view) ? route.view : HOME.view;
  return {
    route: { ...route, view, profile: profile.id || undefined },
    profile,
    subject: subjectOf(view),
  };
}

function updateTabs() {
  const { route, profile } = resolveRoute();
  keepingFocus(() => drawTabs(route, onShow.profile ?? profile));
}

// `spot` is where the reader was when they last left this route.
function render(spot) {
  const { route, profile, subject } = resolveRoute();
  const isSame = onShow.view === route.view && onShow.subject === subject;
  keepingFocus(() => {
    if (!isSame || !onShow.isKept) {
      const scroll = isSame ? byId("view").scrollTop : 0;
      onShow = { view: route.view, subject, ...VIEWS.get(route.view)[1](subject, route) };
      fill(byId("view"), onShow.element).scrollTop = scroll;
    }
    onShow.show?.(route);
  });
  if (document.activeElement !== byId("search") || spot) byId("search").value = route.query ?? "";
  document.title = `${onShow.title ?? profile.headline[0]} · warpline`;
  updateTabs();
  if (spot) returnToSpot(spot);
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
  Escape: () => backOut(onShow.view === HOME.view ? currentRoute() : HOME),
};

function onSearchKey(event) {
  if (!["Escape", "Enter", "ArrowDown"].includes(event.key)) return;
  event.preventDefault();
  if (event.key !== "Escape") return focusRow(1);
  byId("view").focus();
  if (onShow.view === "search") backOut(HOME);
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || byId("keys").open) return;
  if (event.target === byId("search")) return onSearchKey(event);
  const tab = tabRoute(Number(event.key));
  const action = tab ? () => go(tab) : (onShow.keys?.[event.key] ?? SHARED_KEYS[event.key]);
  if (!action) return;
  event.preventDefault();
  action();
}

function onSearch(event) {
  const query = event.target.value.trim();
  const isSearching = onShow.view === "search";
  if (query) go({ view: "search", query }, isSearching ? IN_PLACE : INTO);
  else if (isSearching) backOut(HOME);
  // The reader may be about to type something else.
  event.target.focus();
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
prefersDark.addEventListener("change", () => setTheme(prefersDark.matches));
setTheme(prefersDark.matches);
byId("theme").addEventListener("click", SHARED_KEYS.t);
byId("show-keys").addEventListener("click", SHARED_KEYS["?"]);
byId("search").addEventListener("input", onSearch);
addEventListener("keydown", onKey);
addEventListener("resize", () => onShow.redraw?.());
fill(byId("filters"), profiles.map(filterNotices));
followTips();
followRoutes(render, updateTabs);
