"""Tables as notebooks and reports show them. A cell is always text, never markup."""

import datetime as dt
import re
from html import escape
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, TypedDict

from corpuslab.formats.tables.write import with_written_dates

if TYPE_CHECKING:
    import pandas as pd

CELL_CHARACTERS = 220
# Jupyter would otherwise read "$5 and $6" as a formula.
NO_MATHS = "tex2jax_ignore mathjax_ignore"
NOT_AMOUNTS = re.compile(r"(?:^|[ _])(?:years?|period|seed|hour)$")
YEARS = 1400, 2100
MOST_COLUMNS = 40


class Preview(TypedDict):
    columns: list[str]
    right: list[bool]  # which columns are set to the right
    cells: list[list[str]]
    total: int


def cell_text(value: Any, amount: bool = True) -> str:
    import pandas as pd

    if isinstance(value, list | tuple):
        value = ", ".join(map(str, value))
    elif pd.isna(value) is True:
        return ""
    elif isinstance(value, dt.datetime) and value.time() == dt.time():
        return value.date().isoformat()
    elif isinstance(value, Real) and not isinstance(value, bool):
        number = float(value)
        if isinstance(value, Integral) or number.is_integer() or abs(number) >= 1000:
            return f"{number:,.0f}" if amount else f"{number:.0f}"
        return f"{number:.3g}" if abs(number) < 1 else f"{number:.4g}"
    text = " ".join(str(value)[: 2 * CELL_CHARACTERS].split())
    return text if len(text) <= CELL_CHARACTERS else text[: CELL_CHARACTERS - 1] + "…"


def preview(table: "pd.DataFrame", rows: int) -> Preview:
    head = with_written_dates(table.head(rows))
    names = [str(name) for name in head.columns]
    columns = [
        _column_text(column, not NOT_AMOUNTS.search(name))
        for name, (_, column) in zip(names, head.items(), strict=True)
    ]
    numeric = [all(re.fullmatch(r"[-+\d.,e%]*", cell) for cell in column) for column in columns]
    return Preview(
        columns=[name.replace("_", " ") for name in names],
        right=[figures or name == "left" for figures, name in zip(numeric, names, strict=True)],
        cells=[list(row) for row in zip(*columns, strict=True)],
        total=len(table),
    )


def _column_text(column: "pd.Series", amount: bool) -> list[str]:
    """Fractions in one column get the same number of decimals, so that they line up."""
    if column.name == "left" and column.dtype.kind == "O":  # of a concordance: its end is beside the match
        return [cell_text(cell_text(text[::-1])[::-1] if isinstance(text, str) else text) for text in column]
    known = column.dropna()
    if column.dtype.kind in "iuf" and known.between(*YEARS).all():  # years, whatever their column is called
        amount = False
    if column.dtype.kind == "f" and (known % 1).any():
        sizes = known.abs()[known != 0]
        decimals = 1 if sizes.max() >= 1000 else 2 if sizes.max() >= 10 else 3
        if sizes.min() >= 10**-decimals:
            return [
                "" if missing else f"{value:,.{decimals}f}"
                for value, missing in zip(column, column.isna(), strict=True)
            ]
    return [cell_text(value, amount) for value in column]


def remainder(shown: Preview) -> str:
    if not shown["total"]:
        return "The table is empty."
    more = len(shown["cells"]) < shown["total"]
    return f"The first {len(shown['cells']):,} of {shown['total']:,} rows." if more else ""


def caption_html(caption: str) -> str:
    return f'<p class="{NO_MATHS}"><em>{escape(caption)}</em></p>'


def _look(cell: str, column: str, right: bool) -> str:
    """Figures and dates are kept whole, and a long text gets room for some words to a line."""
    room = "white-space:nowrap" if len(cell) <= 12 else f"min-width:{min(len(cell) // 5, 24)}em"
    side = "center;font-weight:bold" if column == "match" else "right" if right else "left"
    return f"text-align:{side};{room}"


def table_html(shown: Preview, caption: str | None = None) -> str:
    def row(tag: str, cells: list[str]) -> str:
        parts = (
            f'<{tag} style="{_look(cell, name, right)}">{escape(cell)}</{tag}>'
            for cell, name, right in zip(cells, shown["columns"], shown["right"], strict=True)
        )
        return f"<tr>{''.join(parts)}</tr>"

    above = "" if caption is None else caption_html(f"{caption} {remainder(shown)}")
    body = "\n".join(row("td", cells) for cells in shown["cells"])
    table = (
        f'<table class="{NO_MATHS}"><thead>{row("th", shown["columns"])}</thead><tbody>{body}</tbody></table>'
    )
    return above + (table if body else "")


def result_html(table: "pd.DataFrame") -> str | None:
    """A call's result as a cell displays it. Names and index are kept, since the next cell will use them."""
    import pandas as pd

    if table.columns.nlevels > 1 or table.index.nlevels > 1 or not 0 < table.shape[1] <= MOST_COLUMNS:
        return pd.DataFrame._repr_html_(table)
    most = pd.get_option("display.max_rows") or len(table)
    shown = preview(table, most if len(table) <= most else pd.get_option("display.min_rows") or most)
    shown["columns"] = [str(table.index.name or ""), *map(str, table.columns)]
    shown["right"].insert(0, table.index.dtype.kind in "iu")
    for label, cells in zip(table.index, shown["cells"], strict=False):
        cells.insert(0, cell_text(label, amount=False))
    return table_html(shown) + (caption_html(said) if (said := remainder(shown)) else "")


def plain(shown: Preview) -> str:
    return "\n".join("\t".join(cells) for cells in [shown["columns"], *shown["cells"]])
