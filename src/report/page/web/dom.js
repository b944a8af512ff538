// Builds the page's elements. Text from a profile only ever becomes a text node or the value of an
// attribute that we name, never markup.

function build(create, name, properties, children) {
  const [tag, ...classes] = name.split(".");
  const element = create(tag);
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(properties)) {
    if (value === undefined || value === null || value === false) continue;
    if (key === "style") Object.assign(element.style, value);
    else if (key === "tip") element.dataset.tip = value;
    else if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else element.setAttribute(key, value);
  }
  return fill(element, children);
}

// `name` is a tag and its classes, as in "div.card.muted". Children may be nested lists, and those
// that are null or false are left out.
export function el(name, properties, ...children) {
  return build((tag) => document.createElement(tag), name, properties, children);
}

// The same for an element of a drawing.
export function svg(name, properties, ...children) {
  const create = (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
  return build(create, name, properties, children);
}

export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Number.POSITIVE_INFINITY)) {
    if (child || child === 0) element.append(child);
  }
  return element;
}

// `text` with what stands between backticks set as code, as a message's commands and flags do.
export function prose(text) {
  const pieces = text.split(/`([^`]+)`/);
  return pieces.map((piece, index) => (index % 2 ? el("code", {}, piece) : piece));
}

export function byId(id) {
  return document.getElementById(id);
}

// Runs `change`. If that removes the element that has the focus, the focus goes to the one that now
// has its id or that of its nearest ancestor with one, or else to the view.
export function keepingFocus(change) {
  const focused = document.activeElement;
  const id = focused?.closest("[id]")?.id;
  change();
  if (!focused || focused.isConnected) return;
  for (const heir of [byId(id), byId("view")]) {
    heir?.focus({ preventScroll: true });
    if (document.activeElement === heir) return;
  }
}

const tabStops = () => [
  ...byId("view").querySelectorAll(":is(a, button, select, [tabindex]):not([tabindex='-1'])"),
];

// How far the view is scrolled and what in it has the focus, as plain data.
export function readingSpot() {
  return { scroll: byId("view").scrollTop, focus: tabStops().indexOf(document.activeElement) };
}

export function returnToSpot({ scroll, focus }) {
  byId("view").scrollTop = scroll;
  tabStops()[focus]?.focus({ preventScroll: true });
}

// Shows `text` just below the point, or hides the tip if there is no text.
export function showTip(text, x, y) {
  const tip = byId("tip");
  tip.hidden = !text;
  if (!text) return;
  tip.textContent = text;
  tip.style.left = "0";
  const { width, height } = tip.getBoundingClientRect();
  tip.style.left = `${Math.max(4, Math.min(x, innerWidth - width - 8))}px`;
  tip.style.top = `${y + height + 24 < innerHeight ? y + 18 : y - height - 12}px`;
}

export function followTips() {
  const tipOf = (event) => event.target.closest?.("[data-tip]")?.dataset.tip;
  addEventListener("mousemove", (event) => showTip(tipOf(event), event.clientX, event.clientY));
  addEventListener("focusin", (event) => {
    const { left, bottom } = event.target.getBoundingClientRect();
    showTip(event.target.matches(":focus-visible") && tipOf(event), left, bottom - 12);
  });
  addEventListener("scroll", () => showTip(), true);
}
