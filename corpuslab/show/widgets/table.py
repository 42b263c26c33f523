"""The table that every tab of the panel shows. `table.js` draws it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import anywidget
import pandas as pd
import traitlets

from corpuslab.show.tables import cell_text

LONGEST = 2000  # characters in a cell; a query can match a whole document


@dataclass(frozen=True)
class Column:
    """Text wraps, so nothing is cut off but the far ends of a line's context."""

    name: str
    look: str = ""  # names of classes in style.css, without their cl-
    title: str | None = None
    follow: Callable[[pd.Series], object] | None = None  # makes it a link; it is given the row
    decimals: int | None = None
    needs: str | None = None  # a column that must have a value for this one to be a link

    def text(self, value: Any) -> Any:
        """A context is three texts, of which the second is marked."""
        if isinstance(value, str) and len(value) > LONGEST:
            return f"{value[:LONGEST]} [{len(value) - LONGEST:,} more characters]"
        if isinstance(value, str | tuple):
            return value
        return cell_text(value) if self.decimals is None or pd.isna(value) else f"{value:,.{self.decimals}f}"


def figure(name: str, title: str | None = None, decimals: int | None = None, **link: Any) -> Column:
    return Column(name, "number", title, decimals=decimals, **link)


class Table(anywidget.AnyWidget):
    _esm = Path(__file__).with_name("table.js").read_text(encoding="utf-8")
    shown = traitlets.Dict().tag(sync=True)

    def __init__(self, turn: Callable[[int], object]) -> None:
        super().__init__()
        self.page, self.columns, self.turn = pd.DataFrame(), list[Column](), turn
        self.on_msg(self._asked)

    def show(self, page: pd.DataFrame, columns: Sequence[Column]) -> None:
        """A column that is empty on this page is left out."""
        texts = {column: list(map(column.text, page[column.name])) for column in columns}
        self.page, self.columns = page, [column for column in columns if any(texts[column])]
        described = [
            {
                "title": column.title or column.name.replace("_", " "),
                "look": column.look,
                "links": [
                    bool(column.follow and text and has)
                    for text, has in zip(
                        texts[column], page[column.needs or column.name].notna(), strict=True
                    )
                ],
            }
            for column in self.columns
        ]
        rows = [list(row) for row in zip(*(texts[column] for column in self.columns), strict=True)]
        self.shown = {"number": self.shown.get("number", 0) + 1, "columns": described, "rows": rows}

    def follow(self, row: int, link: int = 0) -> None:
        """As a click on a row's first link does, or on a later one."""
        actions = [column.follow for column in self.columns if column.follow]
        actions[link](self.page.iloc[row])

    def _asked(self, _: object, message: dict[str, int], buffers: object) -> None:
        if "turn" in message:
            self.turn(message["turn"])
        elif message["number"] == self.shown["number"]:  # else the page has changed since the click
            self.follow(message["row"], sum(bool(one.follow) for one in self.columns[: message["column"]]))
