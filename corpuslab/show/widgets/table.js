// Draws a page of a table. Whatever comes from the corpus is set as text, never as markup.
const MOVES = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
const TURNS = { PageUp: -1, PageDown: 1 };

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

// A context may lose its far end, but never what lies between the collocate and the match.
function context(look, [before, marked, after]) {
  const near = marked ? [element("mark", "", marked)] : [];
  const parts =
    look.includes("before")
      ? [element("span", "cl-far", element("span", "", before)), element("span", "", ...near, after)]
      : [element("span", "", before, ...near), element("span", "cl-far", element("span", "", after))];
  return Object.assign(element("div", "", ...parts), { title: before + marked + after });
}

function render({ model, el }) {
  let turned = false; // by a key, so the new page takes the keys too
  const links = (row) => [...(row?.querySelectorAll("button") ?? [])];
  const draw = () => {
    const { number, columns = [], rows = [] } = model.get("shown");
    const classes = (at) => columns[at].look.replace(/\S+/g, "cl-$&");
    const cell = (value, row, column) => {
      const { look, links } = columns[column];
      const shown = Array.isArray(value) ? context(look, value) : element("span", "", value);
      if (!links[row]) return element("td", classes(column), shown);
      const link = Object.assign(element("button", "cl-link", shown), { type: "button", tabIndex: -1 });
      // The second half of a double click would land on a table that the user has not seen.
      link.onclick = (event) => event.detail < 2 && model.send({ number, row, column });
      return element("td", classes(column), link);
    };
    const head = element("tr", "", ...columns.map(({ title }, at) => element("th", classes(at), title)));
    const body = rows.map((cells, row) => element("tr", "", ...cells.map((one, at) => cell(one, row, at))));
    const table = element("table", "", element("thead", "", head), element("tbody", "", ...body));
    el.replaceChildren(...(rows.length ? [table] : []));
    el.scrollTop = 0;
    const [first] = links(el);
    if (first) first.tabIndex = 0; // Tab enters and leaves the table, and the arrows move within it
    if (turned) first?.focus({ preventScroll: true });
    turned = false;
  };
  el.addEventListener("keydown", (event) => {
    const row = event.target.closest("tr");
    if (!row || !(event.key in MOVES || event.key in TURNS || event.key === "Enter")) return;
    event.preventDefault();
    event.stopPropagation();
    if (event.key === "Enter") {
      event.target.click();
      // This tab is about to be hidden, and the next press of Tab should go on in the one that opens.
      return Object.assign(el.closest(".widget-tab-contents"), { tabIndex: -1 }).focus({ preventScroll: true });
    }
    if ((turned = event.key in TURNS)) return model.send({ turn: TURNS[event.key] });
    const [down, across] = MOVES[event.key];
    const rows = [...row.parentNode.rows].filter((one) => links(one).length);
    const others = links(rows[rows.indexOf(row) + down]);
    others[Math.min(links(row).indexOf(event.target) + across, others.length - 1)]?.focus();
  });
  el.classList.add("cl-table", "tex2jax_ignore", "mathjax_ignore");
  el.dataset.lmSuppressShortcuts = "true"; // JupyterLab would take the arrows to move between cells
  model.on("change:shown", draw);
  draw();
}

export default { render };
