// The flame graph: the host's calls, kernels, their lines, the functions that those call, and so on
// down. The address names the frame that is zoomed to, by its number within each frame above it.

import { hostLinesOf, hostPathsOf, NO_FILE, placeName, placeText, sitesOf } from "./data.js";
import { el } from "./dom.js";
import { fraction, markedTime, percent } from "./format.js";
import { placeSnippet } from "./highlight.js";
import { HELP, heatBar, swatch } from "./metrics.js";
import { placeOfSite } from "./places.js";
import {
  adjust,
  BESIDE,
  backOut,
  callerRoute,
  go,
  href,
  kernelRoute,
  profileRoute,
} from "./route.js";
import { choiceBar, section, table, textColumn } from "./table.js";

const FRAME_HEIGHT = 28;
const NARROWEST_FRAME = 0.001;
const FRAME_KINDS = {
  sync: "host call",
  running: "kernel or function",
  queue: "your line",
  math: "library line",
};

const lineLabel = (name, text) => (text ? `${name} · ${text}` : name);

// The child of `parent` that is known by `key`. It is made from `fields` if there is none yet.
function childFrame(parent, key, fields) {
  parent.children ??= new Map();
  if (!parent.children.has(key)) {
    const path = [...parent.path, parent.children.size];
    parent.children.set(key, { parent, path, ns: 0, ...fields });
  }
  return parent.children.get(key);
}

// Adds the frames below a kernel. A call site becomes a frame for its line, under one for its function.
function expandKernel(root, metric) {
  const { kernel } = root;
  const { profile } = kernel;
  const share = fraction(root.ns, kernel.time);
  // Samples do not say who launched a kernel, so each of its callers gets the same mix of lines.
  const common = { kernel, estimated: kernel.estimated, apportioned: share < 1 };
  const sites = sitesOf(kernel);
  const frames = [];
  for (const site of sites) {
    const caller = frames[site.parent] ?? root;
    const label = site.function || "unnamed function";
    const isKernel = caller === root && site.function === sites[0].function;
    const owner = isKernel
      ? root
      : childFrame(caller, label, { ...common, label, tint: "running", entry: site });
    const ns = share * site[metric];
    if (owner !== root) owner.ns += ns;
    if (site[metric] > owner.entry?.[metric]) owner.entry = site;
    const lineFrame = () =>
      childFrame(owner, site, {
        ...common,
        site,
        ns,
        label: lineLabel(placeName(profile, site), placeText(profile, site)),
        tint: profile.files[site.file].user ? "queue" : "math",
      });
    frames.push(site.file === NO_FILE ? owner : lineFrame());
  }
}

// A kernel's frames are made only once they are needed.
function childrenOf(frame, metric) {
  if (frame.isKernel && !frame.children) {
    frame.children = new Map();
    expandKernel(frame, metric);
  }
  return [...(frame.children?.values() ?? [])];
}

// The frames from the root down to the kernels. A kernel is there once for each path of host calls.
function rootFrame(profile, withCallers) {
  const { estimated } = profile;
  const root = { label: "All kernels", path: [], ns: profile.time, tint: "running", estimated };
  const { paths, frames } = hostPathsOf(profile);
  for (const kernel of profile.kernels) {
    for (const path of withCallers ? paths[kernel.id] : [{ time: kernel.time, frames: [] }]) {
      let frame = root;
      const descend = (key, fields) => {
        frame = childFrame(frame, key, fields);
        frame.ns += path.time;
        frame.apportioned ||= path.apportioned && path.time < kernel.time;
        frame.estimated ||= kernel.estimated && path.time > 0;
      };
      for (const id of path.frames) {
        const hostLine = hostLinesOf(profile)[frames[id].line];
        const label = lineLabel(frames[id].name, hostLine?.text);
        descend(id, { label, hostLine, tint: "sync" });
      }
      descend(kernel, { label: kernel.shortName, kernel, isKernel: true, tint: "running" });
    }
  }
  return root;
}

// Where a frame leads, if anywhere.
function frameRoute({ kernel, site, entry, hostLine }) {
  if (kernel) return kernelRoute(kernel, site ?? placeOfSite(kernel, entry));
  return hostLine && callerRoute(hostLine);
}

// The frames on show, as { frame, left, width }: those above `focus`, and those below it that are
// wide enough to see.
function layOutFrames(focus, metric) {
  const below = [{ frame: focus, left: 0, width: 1 }];
  for (const { frame, left, width } of below) {
    if (width < 2 * NARROWEST_FRAME) continue;
    let next = left;
    for (const child of childrenOf(frame, metric).sort((a, b) => b.ns - a.ns)) {
      const share = fraction(child.ns, focus.ns);
      if (share >= NARROWEST_FRAME) below.push({ frame: child, left: next, width: share });
      next += share;
    }
  }
  const above = [];
  for (let frame = focus.parent; frame; frame = frame.parent)
    above.unshift({ frame, left: 0, width: 1 });
  return [...above, ...below];
}

// The kernels below `focus`, which is above them. Each is one frame, whatever the host's paths to it.
// Those that are too small to see are left out, since looking into all would parse the whole page.
function joinedKernels(focus, metric) {
  const joined = { path: [] };
  const pending = [focus];
  for (const frame of pending) {
    const { kernel, isKernel } = frame;
    if (isKernel) childFrame(joined, kernel, { kernel, isKernel }).ns += frame.ns;
    else for (const child of childrenOf(frame, metric)) pending.push(child);
  }
  return childrenOf(joined, metric).filter((frame) => frame.ns >= NARROWEST_FRAME * focus.ns);
}

// The call sites below `focus`, as { frame, own } by their falling own time.
function innermostLines(focus, metric) {
  const leaves = [];
  const pending = focus.kernel ? [focus] : joinedKernels(focus, metric);
  for (const frame of pending) {
    const children = childrenOf(frame, metric);
    for (const child of children) pending.push(child);
    const own = children.reduce((rest, child) => rest - child.ns, frame.ns);
    if (frame.site && own >= 1) leaves.push({ frame, own });
  }
  return leaves.sort((a, b) => b.own - a.own);
}

function innermostTable(profile, leaves, wholeNs) {
  const columns = [
    {
      title: "Own time",
      width: "100px",
      number: true,
      tip: `Without what the line calls.\n${HELP.apportioned}`,
      key: (leaf) => leaf.own,
      cell: (leaf) => markedTime(leaf.own, leaf.frame),
    },
    { title: "", width: "9%", from: 900, cell: (leaf) => heatBar(fraction(leaf.own, wholeNs)) },
    textColumn("Line", ({ frame }) => placeName(profile, frame.site)),
    textColumn("Function", ({ frame }) => frame.site.function, { width: "15%", from: 900 }),
    textColumn("Kernel", ({ frame }) => frame.kernel.shortName, { width: "15%", from: 1150 }),
    { title: "Source", width: "30%", cell: ({ frame }) => placeSnippet(profile, frame.site) },
  ];
  return table("innermost", columns, leaves, {
    limit: 10,
    open: ({ frame }) => go(frameRoute(frame)),
  });
}

const zoomToFrame = (frame) => adjust({ zoom: frame.path.join(".") || undefined }, BESIDE);

function frameGraph(profile, focus, metric) {
  const frameButton = ({ frame, left, width }) => {
    const share = percent(fraction(frame.ns, profile.unfilteredTime));
    const opens = frame === focus && frameRoute(frame);
    const button = el(
      "button.frame",
      {
        id: `frame-${frame.path.join("-")}`,
        type: "button",
        tip: `${frame.label}\n${markedTime(frame.ns, frame)}, ${share} of all kernel time`,
        "aria-current": frame === focus && "true",
        "aria-label": frame.label,
        style: {
          top: `${frame.path.length * FRAME_HEIGHT}px`,
          left: `${100 * left}%`,
          width: `${100 * width}%`,
        },
        onclick: () => (opens ? go(opens) : zoomToFrame(frame)),
      },
      width > 0.02 && frame.label,
    );
    button.style.setProperty("--tint", `var(--${frame.tint})`);
    return button;
  };
  const placed = layOutFrames(focus, metric);
  const height = `${(placed.at(-1).frame.path.length + 1) * FRAME_HEIGHT}px`;
  return el("div.card", {}, el("div.flame", { style: { height } }, placed.map(frameButton)));
}

export function flameView(profile, route) {
  if (profile.time === 0) {
    const text = "A flame graph needs the kernels' times, which this recording does not have.";
    return { element: el("div.sheet", {}, el("p.muted", {}, text)) };
  }
  const metric = route.by === "time" || !profile.blame ? "time" : "caused";
  const hasCallers = hostLinesOf(profile).some(Boolean);
  const withCallers = hasCallers && route.from !== "kernels";
  let focus = rootFrame(profile, withCallers);
  for (const number of route.zoom?.split(".") ?? [])
    focus = childrenOf(focus, metric)[Number(number)] ?? focus;

  const rootChoice = (from, title) => {
    const isCurrent = (from === "host") === withCallers;
    return {
      title,
      isCurrent,
      route: { ...route, from, zoom: isCurrent ? route.zoom : undefined },
    };
  };
  const metricChoice = (by, title, tip) => ({
    title,
    tip,
    isCurrent: by === metric,
    route: { ...route, by },
  });
  const choices = el(
    "div.choices",
    {},
    hasCallers &&
      choiceBar("Root", [
        rootChoice("host", "From the host"),
        rootChoice("kernels", "From kernels"),
      ]),
    profile.blame &&
      choiceBar("Metric", [
        metricChoice("caused", "Caused", HELP.caused),
        metricChoice("time", "Spent", HELP.spent),
      ]),
  );
  const target = frameRoute(focus);
  const hint = el(
    "p.muted.small",
    {},
    "Width is time. Click a frame to zoom in, and again to open it. ",
    target && el("a", { href: href(target) }, "Open the outlined frame"),
  );
  const kinds = Object.entries(FRAME_KINDS).filter(([tint]) => withCallers || tint !== "sync");
  const legend = kinds.map(([tint, name]) => el("span", {}, swatch(tint), name));
  const leaves = innermostLines(focus, metric);
  const element = el(
    "div.sheet",
    {},
    section(
      withCallers ? "Calls and inline chains" : "Inline chains",
      choices,
      frameGraph(profile, focus, metric),
      el("div.spread", {}, hint, el("div.legend", {}, legend)),
    ),
    leaves.length > 0 &&
      section("Innermost lines", null, innermostTable(profile, leaves, focus.ns)),
  );
  const leave = () =>
    focus.parent ? zoomToFrame(focus.parent) : backOut(profileRoute(profile, "overview"));
  return { element, keys: { Escape: leave } };
}
