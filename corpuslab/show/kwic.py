"""Concordance lines that display as such in a notebook."""

import functools
from collections.abc import Callable
from html import escape
from typing import ParamSpec

import pandas as pd

from corpuslab.analyse.usage import concordance as plain
from corpuslab.errors import counted
from corpuslab.formats.tables.write import with_written_dates
from corpuslab.show.tables import NO_MATHS, cell_text, result_html

Arguments = ParamSpec("Arguments")
SHOWN = 50
NOT_SHOWN = ("document", "url", "start", "end")
LOOKS = {
    "left": "text-align:right",
    "match": "text-align:center;font-weight:bold;white-space:nowrap",
    "right": "text-align:left",
}
# A context of up to so many characters keeps to one row. In a narrow window it loses its far end.
ONE_ROW = 100
ENDS = {"left": "flex-end", "right": "flex-start"}
CONTEXT = "width:50%;min-width:16em;max-width:0"
CLIPPED = "display:flex;overflow:hidden;white-space:nowrap;justify-content:"
METADATA = "text-align:left;white-space:nowrap"


def headline(lines: pd.DataFrame, shown: int) -> str:
    """How many hits there are, and which of them are shown."""
    hits, first, sample = (lines.attrs.get(name) or 0 for name in ("hits", "first", "sample"))
    if not hits:
        return "No hits."
    found = f"{counted(hits, 'hit')} in {counted(lines.attrs['documents'], 'document')}."
    if shown == lines.attrs["lines"] and not 0 < sample < hits:
        return found
    drawn = f" of a random {sample:,}" if 0 < sample < hits else ""
    return f"{found} Lines {first + 1:,} to {first + shown:,}{drawn}." if shown else f"{found} No line here."


class Lines(pd.DataFrame):
    """A DataFrame like any other, but for how it displays. What is made from it displays alike."""

    is_as_found = False  # what is made from it no longer has the lines that its `attrs` count

    @property
    def _constructor(self) -> type["Lines"]:
        return Lines

    def _repr_html_(self) -> str | None:
        if not {"left", "match", "right"} <= set(self.columns) or not self.columns.is_unique:
            return result_html(self)
        head = with_written_dates(self.head(SHOWN))
        hidden = NOT_SHOWN if set(NOT_SHOWN) <= set(head.columns) else ()  # or else the user chose them
        names = [name for name in head.columns if name not in hidden and head[name].notna().any()]

        is_short = all(len(str(text)) <= ONE_ROW for side in ENDS for text in head[side])

        def cell(tag: str, name: str, text: str) -> str:
            look, text = LOOKS.get(name, METADATA), escape(text)
            if tag == "td" and name in ENDS and is_short:
                look, text = f"{look};{CONTEXT}", f'<div style="{CLIPPED}{ENDS[name]}">{text}</div>'
            return f'<{tag} style="{look}">{text}</{tag}>'

        def row(tag: str, cells: list[str]) -> str:
            return f"<tr>{''.join(cell(tag, *one) for one in zip(names, cells, strict=True))}</tr>"

        # Other cells are cut short, but the context is as long as was asked for.
        texts = [map(str if name in ("left", "right") else cell_text, head[name]) for name in names]
        body = "".join(row("td", list(cells)) for cells in zip(*texts, strict=True))
        look = 'style="table-layout:auto;width:100%"'
        table = f'<table class="{NO_MATHS}" {look}>{row("th", list(map(str, names)))}{body}</table>'
        some = f"The first {SHOWN} of " * (len(self) > SHOWN) + f"{counted(len(self), 'line')}."
        return f"<p>{headline(self, len(head)) if self.is_as_found else some}</p>{table if body else ''}"


def _as_lines(find: Callable[Arguments, pd.DataFrame]) -> Callable[Arguments, pd.DataFrame]:
    @functools.wraps(find, assigned=("__name__", "__qualname__", "__doc__"))
    def lines(*arguments: Arguments.args, **options: Arguments.kwargs) -> pd.DataFrame:
        table = find(*arguments, **options)
        shown = Lines(table, copy=False)
        shown.attrs, shown.is_as_found = table.attrs, True
        return shown

    return lines


concordance = _as_lines(plain.concordance)
