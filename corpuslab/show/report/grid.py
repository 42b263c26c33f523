"""A saved table as the report shows it: documents by their titles, and counts as links."""

from typing import Any

import polars as pl

from corpuslab.show.report.results import Result, Row
from corpuslab.show.report.trail import WEB_ADDRESS, Trail
from corpuslab.show.tables import preview

ROWS, MANY_ROWS = 20, 100  # under a figure; of periods, sources or losses
# A search takes longer in a larger corpus, so there only a table's first rows lead to their lines.
LARGE, SEARCHED_IF_LARGE = 20_000_000, 3  # characters; rows
WHOLE = 14  # characters: a shorter cell is never broken


def grid(result: Result, trail: Trail, shown: Any = None) -> dict[str, Any]:
    """`columns, right, rows`, given the notebook's own preview if it made one.

    A cell has its `text` and perhaps an `href`, or else the id of a `document`. A concordance that names no
    documents links to `lines` that do.
    """
    if shown:
        table = result.read(len(shown["cells"]))
    else:
        table = result.read(ROWS if result.block["kind"] == "figure" else MANY_ROWS)
        if {"period", "documents"} <= set(table.columns):
            count = "hits" if "hits" in table.columns else "documents"
            table = result.table.filter(pl.col(count).cast(pl.String) != "0").head(MANY_ROWS)
        shown = preview(table.to_pandas(), len(table))
    rows = table.to_dicts()
    ids = trail.documents_among([cell for row in rows for cell in row.values()])
    is_large = trail.corpus.table(["characters"])["characters"].sum() > LARGE
    searched = len(rows) if "empty" in table.columns else SEARCHED_IF_LARGE if is_large else ROWS
    cells = []
    for number, (row, texts) in enumerate(zip(rows, shown["cells"], strict=True)):
        links = trail.links(result, row) if number < searched else {}
        cells.append(
            {
                name: _cell(row[name], text, ids, links.get(name))
                for name, text in zip(row, texts, strict=True)
            }
        )
    names = _columns(table, ids, cells)
    right = dict(zip(table.columns, shown["right"], strict=True))
    return {
        "columns": [names[name].replace("_", " ") for name in names],
        "right": [right[name] for name in names],
        "rows": [[row[name] for name in names] for row in cells],
        "lines": None
        if ids or "match" not in names
        else trail.links(result, {"hits": result.notes.get("hits")}).get("hits"),
    }


def _cell(value: Any, text: str, ids: set[str], link: str | None) -> Row:
    if value in ids:
        return {"document": value}
    is_url = isinstance(value, str) and WEB_ADDRESS.fullmatch(value)
    return {"text": text, "href": value if is_url else link}


def _columns(table: pl.DataFrame, ids: set[str], cells: list[dict[str, Row]]) -> dict[str, str]:
    """The columns to show, with their headings. A document's cell has its title and URL, so theirs go."""
    names = {name: name for name in table.columns}
    for name in ("id", "document"):
        if name in names and len(table) and set(table[name]) <= ids:
            names = {one: one for one in names if one not in ("title", "name", "url")} | {name: "document"}
    if {"item", "code"} & set(names) and any(cell.get("href") for row in cells for cell in row.values()):
        names = {
            one: said for one, said in names.items() if not one.startswith("query")
        }  # the links ask them
    return names


def width(shown: dict[str, Any]) -> int:
    """About how many characters a table needs across, if its longer cells are wrapped."""

    def needed(place: int, name: str) -> int:
        cells = (len(row[place]["text"]) if "text" in row[place] else 2 * WHOLE for row in shown["rows"])
        longest = max(cells, default=0)
        return max(longest if longest <= WHOLE else min(longest, 18), *map(len, [*name.split(), ""])) + 2

    return sum(needed(place, name) for place, name in enumerate(shown["columns"]))
