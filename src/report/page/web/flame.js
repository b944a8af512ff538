// The flame graph: the host's calls, kernels, their lines, the functions that those call, and so on down.

import { hostPathsOf, NO_FILE, placeName, placeText, sitesOf } from "./data.js";
import { el, fill } from "./dom.js";
import { duration, fraction, percent } from "./format.js";
import { HELP, heatBar, swatch } from "./metrics.js";
import { placeSnippet } from "./overview.js";
import { go, href, kernelRoute } from "./route.js";
import { section, table } from "./table.js";

const FRAME_HEIGHT = 28;
const NARROWEST_FRAME = 0.001;
const FRAME_KINDS = { sync: "host call", running: "kernel or function", queue: "your line", math: "library line" };

// The frames below a kernel. A call site becomes a frame for its line, under one for its function.
function kernelFrames(root, metric) {
  const { kernel, share } = root;
  const { profile } = kernel;
  const frames = [];
  const addFrame = (parent, fields) => {
    const frame = { kernel, share, parent, ns: 0, children: [], functions: new Map(), ...fields };
    parent.children.push(frame);
    return frame;
  };
  Object.assign(root, { children: [], functions: new Map([[sitesOf(kernel)[0]?.function, root]]) });
  for (const site of sitesOf(kernel)) {
    const caller = frames[site.parent] ?? root;
    if (!caller.functions.has(site.function)) {
      caller.functions.set(
        site.function,
        addFrame(caller, { label: site.function || "unnamed function", tint: "running" }),
      );
    }
    const owner = caller.functions.get(site.function);
    if (owner !== root) owner.ns += share * site[metric];
    if (site.file === NO_FILE) {
      frames.push(owner);
      continue;
    }
    const label = `${placeName(profile, site)}  ${placeText(profile, site)}`;
    frames.push(
      addFrame(owner, {
        site,
        label,
        ns: share * site[metric],
        tint: profile.files[site.file].user ? "queue" : "math",
      }),
    );
  }
}

// The frames from the root down to the kernels. A kernel is there once for each path of host calls,
// with that path's `share` of its time.
function rootFrame(profile, withCallers) {
  const root = { label: "All kernels", ns: profile.time, tint: "running", children: [], calls: new Map() };
  const { paths, labels } = hostPathsOf(profile);
  for (const kernel of profile.kernels) {
    for (const path of withCallers ? paths[kernel.id] : [{ time: kernel.time, frames: [] }]) {
      let parent = root;
      for (const id of path.frames) {
        if (!parent.calls.has(id)) {
          const call = { parent, label: labels[id], ns: 0, tint: "sync", children: [], calls: new Map() };
          parent.calls.set(id, call);
          parent.children.push(call);
        }
        parent = parent.calls.get(id);
        parent.ns += path.time;
      }
      const share = fraction(path.time, kernel.time);
      parent.children.push({ kernel, share, parent, label: kernel.shortName, ns: path.time, tint: "running" });
    }
  }
  return root;
}

export function flameView(profile, route) {
  const metric = route.by === "time" || !profile.blame ? "time" : "caused";
  const hasCallers = profile.hostLines.length > 0;
  const withCallers = hasCallers && route.from !== "kernels";
  const root = rootFrame(profile, withCallers);
  const graph = el("div.flame", {});
  const lineList = el("div", {});
  const markOf = (frame) => (frame.share < 1 ? "≈" : (frame.kernel ?? profile).estimated ? "~" : "");
  const timeOf = (frame, ns) => markOf(frame) + duration(ns);
  let focus;

  function frameButton(frame, depth, left, width) {
    const button = el(
      "button.frame",
      {
        type: "button",
        tip: `${frame.label}\n${timeOf(frame, frame.ns)}, ${percent(fraction(frame.ns, profile.unfilteredTime))} of all kernel time`,
        style: {
          top: `${depth * FRAME_HEIGHT}px`,
          left: `${100 * left}%`,
          width: `${100 * width}%`,
        },
        onclick: () =>
          frame === focus && frame.kernel ? go(kernelRoute(frame.kernel, frame.site)) : zoom(frame),
      },
      width > 0.02 && frame.label,
    );
    button.style.setProperty("--tint", `var(--${frame.tint})`);
    return button;
  }

  function lineTable(leaves) {
    const columns = [
      {
        title: "Own time",
        width: "100px",
        number: true,
        tip: "Without what the line calls.",
        key: (leaf) => leaf.own,
        cell: (leaf) => timeOf(leaf.frame, leaf.own),
      },
      { title: "", width: "9%", cell: (leaf) => heatBar(fraction(leaf.own, focus.ns)) },
      { title: "Line", width: "18%", cell: ({ frame }) => placeName(profile, frame.site) },
      {
        title: "Function",
        width: "26%",
        key: ({ frame }) => frame.site.function,
        cell: ({ frame }) => frame.site.function,
      },
      { title: "Source", cell: ({ frame }) => placeSnippet(profile, frame.site) },
    ];
    leaves.sort((a, b) => b.own - a.own);
    return table(columns, leaves, {
      limit: 10,
      open: ({ frame }) => go(kernelRoute(frame.kernel, frame.site)),
    });
  }

  function zoom(target) {
    focus = target;
    const above = [];
    for (let frame = focus.parent; frame; frame = frame.parent) above.unshift(frame);
    const buttons = above.map((frame, depth) => frameButton(frame, depth, 0, 1));
    const leaves = [];
    const pending = [{ frame: focus, depth: above.length, left: 0 }];
    for (const { frame, depth, left } of pending) {
      buttons.push(frameButton(frame, depth, left, fraction(frame.ns, focus.ns)));
      if (fraction(frame.ns, focus.ns) < 2 * NARROWEST_FRAME) continue;
      if (!frame.children) kernelFrames(frame, metric);
      let used = 0;
      for (const child of frame.children.sort((a, b) => b.ns - a.ns)) {
        if (fraction(child.ns, focus.ns) >= NARROWEST_FRAME) {
          pending.push({ frame: child, depth: depth + 1, left: left + used / focus.ns });
        }
        used += child.ns;
      }
      if (frame.site && frame.ns > used) leaves.push({ frame, own: frame.ns - used });
    }
    const hadFocus = graph.contains(document.activeElement);
    fill(graph, buttons).style.height = `${(pending.at(-1).depth + 1) * FRAME_HEIGHT}px`;
    if (hadFocus) buttons[above.length].focus();
    fill(lineList, leaves.length > 0 && section("Innermost lines", null, lineTable(leaves)));
  }

  const metricTab = (by, title, tip) =>
    el("a", { href: href({ ...route, by }), tip, "aria-current": by === metric && "true" }, title);
  const rootTab = (from, title) =>
    el("a", { href: href({ ...route, from }), "aria-current": (from === "host") === withCallers && "true" }, title);
  zoom(root);
  const element = el(
    "div.sheet",
    {},
    section(
      withCallers ? "Calls and inline chains" : "Inline chains",
      [
        hasCallers && el("nav.tabs", {}, rootTab("host", "From the host"), rootTab("kernels", "From kernels")),
        profile.blame && el("nav.tabs", {}, metricTab("caused", "Caused", HELP.caused), metricTab("time", "Spent", HELP.spent)),
      ],
      el("div.card", {}, graph),
      el(
        "div.spread",
        {},
        el(
          "p.muted.small",
          {},
          "Width is time. Click a frame to zoom in, and again to open its source.",
        ),
        el(
          "div.legend",
          {},
          Object.entries(FRAME_KINDS).map(([tint, name]) => el("span", {}, swatch(tint), name)),
        ),
      ),
    ),
    lineList,
  );
  return { element, keys: { Escape: () => zoom(focus.parent ?? root) } };
}
