"""A table that a notebook saved, as the report reads it back."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from corpuslab.formats.tables.write import FORMULA

Block = dict[str, Any]  # a piece of the report: a heading, prose, a figure, a table
Row = dict[str, Any]

# These hold names, even where all look like numbers.
NAMES = ("item", "phrase", "period", "source", "query", "strategy", "code", "label", "policy", "title")


@dataclass
class Result:
    name: str
    path: Path
    block: Block  # where the report shows it
    notes: Mapping[str, Any] = field(default_factory=dict)  # the table's `attrs`
    parameters: Mapping[str, Any] = field(default_factory=dict)  # its notebook's
    others: dict[str, "Result"] = field(default_factory=dict)  # all of that notebook's, by name

    def read(self, limit: int | None = None) -> pl.DataFrame:
        with self.path.open("rb") as file:
            cells = pl.read_csv(file, infer_schema=False, n_rows=limit, raise_if_empty=False)
        cells = cells.select(pl.all().str.replace(f"^'({FORMULA})", "$1").replace("", None))
        named = (*NAMES, self.notes.get("group"))
        return pl.DataFrame([one if one.name in named else as_numbers(one) for one in cells])

    @cached_property
    def table(self) -> pl.DataFrame:
        return self.read()

    def rows(self, limit: int | None = None) -> list[Row]:
        return self.table[:limit].to_dicts()


def as_numbers(cells: pl.Series) -> pl.Series:
    for kind in (pl.Int64, pl.Float64):
        if (numbers := cells.cast(kind, strict=False)).count() == cells.count():
            return numbers
    return cells
