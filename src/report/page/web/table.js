// Tables, and the other parts that views are laid out with.

import { el } from "./dom.js";
import { grouped } from "./format.js";
import { adjust, BESIDE, currentRoute, href } from "./route.js";

const MOST_ROWS_AT_ONCE = 500;

const columnName = (column) => column.title.toLowerCase().replaceAll(/\W+/g, "-");

function sortedBy(column, sign, rows) {
  const keyed = rows.map((row) => ({ row, key: column.key(row) ?? null }));
  keyed.sort((a, b) => {
    // Unknown comes last in either direction.
    if (a.key === null || b.key === null) return (a.key === null) - (b.key === null);
    return sign * (a.key.localeCompare?.(b.key, "en", { numeric: true }) ?? a.key - b.key);
  });
  return keyed.map(({ row }) => row);
}

// A table whose order and length are in the address, under `id`. A column has a `title` and a
// `cell(row)`, and may have:
//   key(row)  what it sorts by
//   number    set to align it right
//   wraps     set to break its text over lines, for names that differ only near their end
//   from      600, 900 or 1150: the width of the table, in pixels, below which it is left out
//   width, tip
// `open(row)` makes rows act as links, and `chosen` is the row to mark. Only the first `limit` rows
// are built until the reader asks for more.
export function table(id, columns, rows, { open, chosen, limit = 50 } = {}) {
  const route = currentRoute();
  const order = route[`sort-${id}`] ?? "";
  const sign = order.startsWith("-") ? -1 : 1;
  const sorter = columns.find((each) => each.key && columnName(each) === order.replace(/^-/, ""));
  const shown = Math.max(limit, route[`rows-${id}`] ?? 0);
  const classesOf = (column) =>
    (column.number ? ".number" : "") +
    (column.wraps ? ".wraps" : "") +
    (column.from ? `.from-${column.from}` : "");

  function heading(column) {
    const name = columnName(column);
    const onclick = () => {
      const isText = rows.some((row) => typeof column.key(row) === "string");
      const falls = column === sorter ? sign > 0 : !isText;
      adjust({ [`sort-${id}`]: falls ? `-${name}` : name });
    };
    const { title, tip } = column;
    return el(
      `th${classesOf(column)}`,
      {
        style: { width: column.width ?? "" },
        "aria-sort": column === sorter && (sign > 0 ? "ascending" : "descending"),
      },
      column.key
        ? el("button", { id: `${id}-by-${name}`, type: "button", tip, onclick }, title)
        : el("span", { tip }, title),
    );
  }

  function tableRow(row, index) {
    const acts = open && {
      id: `${id}-row-${index}`,
      tabindex: "0",
      "aria-current": row === chosen && "true",
      onclick: (event) => event.target.closest("a") || open(row),
      onkeydown: (event) => {
        if (event.key !== "Enter" || !event.target.matches("tr")) return;
        event.stopPropagation();
        open(row);
      },
    };
    const cells = columns.map((column) => el(`td${classesOf(column)}`, {}, column.cell(row)));
    return el("tr", acts ?? {}, cells);
  }

  const ordered = sorter ? sortedBy(sorter, sign, rows) : rows;
  const step = Math.min(rows.length - shown, MOST_ROWS_AT_ONCE);
  const showMore = () => {
    adjust({ [`rows-${id}`]: shown + step });
    document.getElementById(`${id}-row-${shown}`)?.focus();
  };
  return el(
    "div.card.table",
    { id, tabindex: "-1" },
    el(
      "table",
      {},
      el("thead", {}, el("tr", {}, columns.map(heading))),
      el("tbody", {}, ordered.slice(0, shown).map(tableRow)),
    ),
    step > 0 &&
      el(
        "button.more",
        { type: "button", onclick: showMore },
        `Show ${step} more of ${grouped(rows.length)}`,
      ),
  );
}

// A name with the places marked at which it is best broken over lines.
export function breakable(name) {
  return name.split(/(?<=<|::)/).map((piece, index) => [index > 0 && el("wbr", {}), piece]);
}

// A column of text that may be cut, and so shows itself whole on hover.
export function textColumn(title, textOf, fields) {
  const cell = (row) => {
    const text = textOf(row) ?? "";
    return el("span", { tip: text.slice(0, 600) }, fields?.wraps ? breakable(text) : text);
  };
  return { title, key: (row) => textOf(row) || null, cell, ...fields };
}

export function section(title, aside, ...content) {
  return el("section.stack", {}, el("div.spread", {}, el("h2", {}, title), aside), content);
}

// Links to variants of a view. Each of `choices` is { title, route, isCurrent, tip }.
export function choiceBar(label, choices) {
  const link = ({ title, route, isCurrent, tip }, index) =>
    el(
      "a",
      {
        id: `${label.toLowerCase()}-${index}`,
        href: href(route),
        "data-step": BESIDE,
        "aria-current": isCurrent && "true",
        tip,
      },
      title,
    );
  return el("nav.tabs", { "aria-label": label }, choices.map(link));
}
