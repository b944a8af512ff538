// What is on show is in the address, as in #view=kernel&kernel=0&file=0&line=41, so that every view
// and line can be linked to and Back works.

export function currentRoute() {
  const route = {};
  for (const [key, value] of new URLSearchParams(location.hash.slice(1))) {
    route[key] = ["view", "query", "by", "from"].includes(key) ? value : Number(value);
  }
  return route;
}

export function href(route) {
  const given = Object.entries(route).filter(([, value]) => value !== undefined);
  return `#${new URLSearchParams(given)}`;
}

// With `replace`, the step leaves no entry in the history.
export function go(route, replace = false) {
  history[replace ? "replaceState" : "pushState"](null, "", href(route));
  dispatchEvent(new Event("hashchange"));
}

// `place` is anything with a file and a line.
export function kernelRoute(kernel, place) {
  return {
    view: "kernel",
    profile: kernel.profile.id || undefined,
    kernel: kernel.id,
    file: place?.file,
    line: place?.line,
  };
}
