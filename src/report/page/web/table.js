import { el, fill } from "./dom.js";

// A table that sorts by any column. Each column has a `title`, a `cell(row)`, and may have a
// `key(row)` to sort by, a `width`, a `tip`, and `number` set. `open(row)` makes rows act as links.
// Only the first `limit` rows are built until the reader asks for more.
export function table(columns, rows, { open, limit = 50 } = {}) {
  const root = el("div.card.table", {});
  let shown = limit;
  let order = null;

  function sorted() {
    if (!order) return rows;
    const keyed = rows.map((row) => ({ row, key: order.column.key(row) ?? null }));
    keyed.sort((a, b) => {
      // Unknown comes last in either direction.
      if (a.key === null || b.key === null) return (a.key === null) - (b.key === null);
      return order.sign * (a.key.localeCompare?.(b.key) ?? a.key - b.key);
    });
    return keyed.map(({ row }) => row);
  }

  function heading(column, index) {
    const active = order?.column === column;
    const onclick = () => {
      if (!column.key) return;
      order = { column, sign: active ? -order.sign : column.number ? -1 : 1 };
      draw();
      root.querySelectorAll("th button")[index].focus();
    };
    return el(
      column.number ? "th.number" : "th",
      {
        style: { width: column.width ?? "" },
        "aria-sort": active && (order.sign > 0 ? "ascending" : "descending"),
      },
      el(
        "button",
        { type: "button", tip: column.tip, onclick, tabindex: !column.key && "-1" },
        column.title,
      ),
    );
  }

  function tableRow(row) {
    const acts = open && {
      tabindex: "0",
      onclick: (event) => event.target.closest("a") || open(row),
      onkeydown: (event) => event.key === "Enter" && event.target.matches("tr") && open(row),
    };
    return el(
      "tr",
      acts ?? {},
      columns.map((column) => el(column.number ? "td.number" : "td", {}, column.cell(row))),
    );
  }

  function draw() {
    const step = Math.min(rows.length - shown, 500);
    const onclick = () => {
      shown += step;
      draw();
    };
    fill(
      root,
      el(
        "table",
        {},
        el("thead", {}, el("tr", {}, columns.map(heading))),
        el("tbody", {}, sorted().slice(0, shown).map(tableRow)),
      ),
      step > 0 &&
        el("button.more", { type: "button", onclick }, `Show ${step} more of ${rows.length}`),
    );
  }

  draw();
  return root;
}

export function section(title, aside, ...content) {
  return el("section.stack", {}, el("div.spread", {}, el("h2", {}, title), aside), content);
}
