// Builds the page's elements. Text from a profile only ever becomes a text node or the value of an
// attribute that we name, never markup.

// `name` is a tag and its classes, as in "div.card.muted". Children may be nested lists, and those
// that are null or false are left out.
export function el(name, properties, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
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

export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Number.POSITIVE_INFINITY)) {
    if (child || child === 0) element.append(child);
  }
  return element;
}

export function byId(id) {
  return document.getElementById(id);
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
