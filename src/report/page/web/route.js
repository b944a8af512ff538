// What is on show is in the address, as in #view=kernel&kernel=0&file=0&line=41, so that every view
// and line can be linked to and Back works.

// A page that is embedded through `srcdoc`, as in a notebook, has no address of its own, and its links
// would lead to the page around it. So it keeps the route here.
const isEmbedded = location.protocol === "about:";
let embeddedHash = "";

function goWithinEmbeddedPage(hash) {
  embeddedHash = hash;
  dispatchEvent(new Event("hashchange"));
}

if (isEmbedded) {
  addEventListener("click", (event) => {
    const link = event.target.closest("a[href^='#']");
    if (!link || event.defaultPrevented) return;
    event.preventDefault();
    goWithinEmbeddedPage(link.getAttribute("href"));
  });
}

export function currentRoute() {
  const route = {};
  const hash = isEmbedded ? embeddedHash : location.hash;
  for (const [key, value] of new URLSearchParams(hash.slice(1))) {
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
  if (isEmbedded) return goWithinEmbeddedPage(href(route));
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
