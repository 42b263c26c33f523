"""The conditions of `where`, as Polars expressions."""

import calendar
import datetime as dt
import re
from collections.abc import Iterable
from typing import Any

import polars as pl

from corpuslab.errors import CorpusError


def as_list(value: Any) -> list[Any]:
    """One value or many, as a list."""
    return [value] if isinstance(value, str) or not isinstance(value, Iterable) else list(value)


def truth(name: str, value: object) -> bool:
    if value not in (True, False):
        raise CorpusError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def period_bounds(name: str, value: object) -> tuple[dt.date, dt.date]:
    """The first and last day of a year, a month or a day."""
    found = re.match(r"(\d{4})(?:[-/.](\d\d?)(?:[-/.](\d\d?))?)?(?:$|[ T]\d\d:)", str(value).strip())
    try:
        if not found:
            raise ValueError
        year, month = int(found[1]), int(found[2] or 12)
        last = dt.date(year, month, int(found[3] or calendar.monthrange(year, month)[1]))
    except ValueError:
        raise CorpusError(
            f"{name} must be a year, a month or a day, as in 2007, '2007-03' or '2007-03-15', not {value!r}."
        ) from None
    return dt.date(year, int(found[2] or 1), int(found[3] or 1)), last


def dated(name: str, value: object) -> pl.Expr:
    """For `start`, `end`, and the periods of `year` or `date`. Both ends are included."""
    date = pl.col("date")
    if name == "start":
        return date >= period_bounds(name, value)[0]
    if name == "end":
        return date <= period_bounds(name, value)[1]
    tests = [
        date.is_null() if one is None else date.is_between(*period_bounds(name, one))
        for one in as_list(value)
    ]
    return pl.any_horizontal(False, *tests)


def equal(name: str, value: object, dtype: pl.DataType) -> pl.Expr:
    """The column has the value, or one of the values. None stands for an empty cell."""
    values = as_list(value)
    given = [one for one in values if one is not None]
    column = pl.selectors.by_name(name).as_expr()
    if isinstance(dtype, pl.List):
        found = column.list.eval(pl.element().is_in([str(one) for one in given])).list.any()
        return found | (column.list.len().fill_null(0) == 0) if None in values else found
    if name == "source":  # nobody remembers whether a site has "www."
        column = column.str.to_lowercase().str.strip_prefix("www.")
        given = [str(one).lower().removeprefix("www.") for one in given]
    if dtype == pl.Boolean:
        column, given = column.cast(pl.String), [str(one).lower() for one in given]
    elif dtype.is_numeric():
        column = column.cast(pl.Float64)
    kind = pl.Float64 if dtype.is_numeric() else pl.String
    wanted = pl.Series([str(one) for one in given], dtype=pl.String).cast(kind, strict=False)
    found = column.cast(kind).is_in(wanted.implode())
    return found | column.is_null() if None in values else found
