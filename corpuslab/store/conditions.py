"""What each condition of `where` means.

A name is a column or one of `CONDITIONS`. Where the user has a column with a condition's name, the one that
can take the value is meant. If both can and they keep different documents, the call is refused:
`start_column=` and `start_condition=` say which.
"""

import calendar
import datetime as dt
import re
from collections.abc import Callable, Iterable
from typing import Any, Protocol

import numpy as np
import polars as pl

from corpuslab.errors import CorpusError, unknown
from corpuslab.validate import as_list, require_flags

CONDITIONS = ("year", "start", "end", "empty", "strategy", "duplicate", "label", "query")
DATED = ("date", "year", "start", "end")
# Shipped notebooks ask these of every corpus, so True and False always go to the condition.
YES_OR_NO = ("empty", "duplicate")
DUPLICATE = ("duplicate", "duplicate_condition")  # the one condition that depends on those before it
# Their values name single documents, so a near one is another document and no spelling of this one.
IDENTIFIERS = ("id", "url", "name", "title", "time")
PRECISION = "date_precision"  # "year" or "month" where `date` is only the first day of that
WRITTEN_LENGTH = {"year": 4, "month": 7}  # of such a date in ISO form
# For `strategy`, `duplicate`, `label` and `query`: some ids, and whether to keep those or all the others.
IdsFor = Callable[[str, Any], tuple[Iterable[str] | np.ndarray, bool]]  # ids, or a flag for each stored row


class Columns(Protocol):
    """What conditions need of a snapshot of the corpus."""

    names: list[str]

    def column(self, name: str) -> pl.Series: ...


def truth(name: str, value: object) -> bool:
    require_flags(**{name: value})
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


def date_spans(dates: pl.DataFrame) -> pl.DataFrame:
    """`first, last`: the days that each `date` may stand for. A date of 1840 stands for all of that year."""
    date = last = pl.col("date")
    if PRECISION in dates.columns:
        precision = pl.col(PRECISION).cast(pl.String)
        last = pl.when(precision == "year").then(date.dt.offset_by("11mo").dt.month_end())
        last = last.when(precision == "month").then(date.dt.month_end()).otherwise(date)
    return dates.select(first=date, last=last)


def written(table: pl.DataFrame, column: str = "date") -> pl.Series:
    """A column of dates as far as they are known: "1840", "1900-05" or "2007-03-15"."""
    text = pl.col(column).cast(pl.String)
    if (precision := f"{column}_precision") in table.columns:
        text = text.str.head(pl.col(precision).cast(pl.String).replace_strict(WRITTEN_LENGTH, default=10))
    return table.select(text).to_series()


def within(start: dt.date | None, end: dt.date | None) -> pl.Expr:
    """Whether all of a row of `date_spans` lies between two days, both included. None is an open end."""
    return (pl.col("first") >= (start or dt.date.min)) & (pl.col("last") <= (end or dt.date.max))


def repeats_the_date(years: pl.Series, dates: pl.Series) -> bool:
    """Whether a column `year` says nothing but the year of each document's date."""
    said = years.cast(pl.Float64, strict=False) if years.dtype != pl.List else None
    return said is not None and bool((said.eq_missing(dates.dt.year()) | years.is_null()).all())


def meets(snapshot: Columns, name: str, value: Any, ids_for: IdsFor) -> np.ndarray:
    """Whether each stored row meets a condition."""
    column, condition = _readings(snapshot, name)
    if condition is None:
        return _has_value(snapshot, str(column), value)
    if column is None:
        return _meets_condition(snapshot, condition, value, ids_for)
    by_column = _has_value(snapshot, column, value)
    try:
        by_condition = _meets_condition(snapshot, condition, value, ids_for)
    except CorpusError:
        require_spelling(snapshot, f"{name}_column", value)
        if not by_column.any() and name not in ("label", "strategy"):  # more likely a slip in the condition
            raise
        return by_column
    if name in YES_OR_NO or not by_column.any() or np.array_equal(by_column, by_condition):
        return by_condition
    if name in DATED and not snapshot.column("date").count():
        return by_column
    if name == "year" and repeats_the_date(snapshot.column(name), snapshot.column("date")):
        return by_condition
    raise CorpusError(
        f"{name!r} is both a column of yours and a condition of where, and they keep different documents. "
        f"Write {name}_column for your column, or {name}_condition for the condition."
    )


def _readings(snapshot: Columns, name: str) -> tuple[str | None, str | None]:
    """The column and the condition that a name may stand for."""
    if name == "date":
        return None, name
    if name in snapshot.names or name in CONDITIONS:
        return name if name in snapshot.names else None, name if name in CONDITIONS else None
    stem, _, kind = name.rpartition("_")
    if kind == "column" and stem in snapshot.names:
        return stem, None
    if kind == "condition" and stem in CONDITIONS:
        return None, stem
    raise unknown("column", name, [*(one for one in snapshot.names if one[:1] != "_"), *CONDITIONS])


def _meets_condition(snapshot: Columns, name: str, value: Any, ids_for: IdsFor) -> np.ndarray:
    if name in DATED:
        dates = pl.DataFrame([snapshot.column(one) for one in ("date", PRECISION) if one in snapshot.names])
        return _passing(date_spans(dates), _dated(name, value))
    if name == "empty":
        test = (pl.col("characters") == 0) == truth(name, value)
        return _passing(snapshot.column("characters").to_frame(), test)
    ids, wanted = ids_for(name, value)
    if isinstance(ids, np.ndarray):
        return ids == wanted
    test = pl.col("id").is_in(pl.Series(ids, dtype=pl.String).implode()) == wanted
    return _passing(snapshot.column("id").to_frame(), test)


def _has_value(snapshot: Columns, name: str, value: Any) -> np.ndarray:
    if name == "text":
        raise CorpusError("where() chooses by text with query=, as in where(query='bilancio').")
    column = snapshot.column(name)
    return _passing(column.to_frame(), _equal(name, value, column.dtype))


def _passing(rows: pl.DataFrame, test: pl.Expr) -> np.ndarray:
    return rows.with_columns(test.fill_null(False).alias("_meets"))["_meets"].to_numpy()


def _dated(name: str, value: object) -> pl.Expr:
    if name == "start":
        return within(period_bounds(name, value)[0], None)
    if name == "end":
        return within(None, period_bounds(name, value)[1])
    tests = [
        pl.col("first").is_null() if one is None else within(*period_bounds(name, one))
        for one in as_list(value)
    ]
    return pl.any_horizontal(False, *tests)


def _bare_source(source: pl.Expr) -> pl.Expr:
    """Nobody remembers whether a site has "www.", and many sites answer both with and without it."""
    return source.str.to_lowercase().str.strip_prefix("www.")


def source_spellings(sources: pl.Series) -> dict[str, str]:
    """For a source that is written in several ways, the commonest spelling in place of each other one."""
    source = pl.col("source")
    counted = sources.drop_nulls().value_counts().sort("count", "source", descending=[True, False])
    usual = counted.select(source, usual=source.first().over(_bare_source(source)))
    return dict(usual.filter(source != pl.col("usual")).iter_rows())


def _equal(name: str, value: object, dtype: pl.DataType) -> pl.Expr:
    """The column has the value, or one of the values. None stands for an empty cell."""
    if name == "id" and isinstance(value, pl.Series):  # there may be millions
        return pl.col("id").is_in(value.implode())
    values = as_list(value)
    given = [one for one in values if one is not None]
    column = pl.selectors.by_name(name).as_expr()
    if isinstance(dtype, pl.List):
        found = column.list.eval(pl.element().is_in([str(one) for one in given])).list.any()
        return found | (column.list.len().fill_null(0) == 0) if None in values else found
    if name == "source":
        column = _bare_source(column)
        given = [str(one).lower().removeprefix("www.") for one in given]
    if dtype == pl.Boolean:
        column, given = column.cast(pl.String), [str(one).lower() for one in given]
    elif dtype.is_numeric():
        column = column.cast(pl.Float64)
    kind = pl.Float64 if dtype.is_numeric() else pl.String
    wanted = pl.Series([str(one) for one in given], dtype=pl.String).cast(kind, strict=False)
    found = column.cast(kind).is_in(wanted.implode())
    return found | column.is_null() if None in values else found


def require_spelling(snapshot: Columns, name: str, value: Any) -> None:
    """Stops at a value that no stored document has, if it looks like a slip for one that some have.

    Any other absent value just keeps nothing, as a sweep or a loop over expected values needs.
    """
    column, condition = _readings(snapshot, name)
    if column is None or condition or column in IDENTIFIERS:
        return
    if (values := _values(snapshot, column)).dtype != pl.String:
        return
    typed = [one for one in as_list(value) if isinstance(one, str)]
    if len(typed) < 10 and None not in map(values.index_of, typed):  # the usual case, and quick
        return
    real = values.unique().sort()
    for one in sorted(set(typed) - set(real)):
        if not _passing(real.to_frame(), _equal(column, one, real.dtype)).any() and (
            nearest := _nearest(one, real.to_list())
        ):
            hint = " or ".join(map(repr, nearest))
            raise CorpusError(f"No document has the {column} {one!r}. Did you mean {hint}?")


def _values(snapshot: Columns, column: str) -> pl.Series:
    values = snapshot.column(column)
    return (values.explode(empty_as_null=True) if isinstance(values.dtype, pl.List) else values).drop_nulls()


def what_there_is(snapshot: Columns, names: Iterable[str]) -> str:
    """For a selection that kept nothing: the commonest values of the columns that it asked about."""
    said = []
    for name in names:
        column, condition = _readings(snapshot, name)
        if column and column not in IDENTIFIERS:
            counts = _values(snapshot, column).alias("value").value_counts()
            values = counts.sort("count", "value", descending=[True, False])["value"]
            listed = ", ".join(map(repr, values[:8])) + (" and others" if len(values) > 8 else "")
            said.append(f" The column {column} has {listed or 'no values'}.")
        elif condition in DATED:
            years = _values(snapshot, "date").dt.year()
            span = f"run from {years.min()!s} to {years.max()!s}" if len(years) else "are all missing"
            said.append(f" The dates {span}.")
    return "".join(dict.fromkeys(said))


def _nearest(typed: str, real: list[str]) -> list[str]:
    """Up to three values that differ from this one in case, by a slip of a letter or two, or by a lost end.

    Those that differ in a number, as "site 3" does from "site 4", are other things.
    """
    from rapidfuzz.distance import OSA

    def bare(text: str) -> str:
        return text.casefold().strip().removeprefix("www.")

    wanted, slips = bare(typed), {}
    allowed, numbers = (len(wanted) >= 3) + (len(wanted) >= 8), re.findall(r"\d+", wanted)
    for one in real:
        distance = OSA.distance(wanted, text := bare(one), score_cutoff=allowed)
        is_near = distance <= allowed or (len(wanted) >= 4 and text.startswith(wanted))
        if is_near and re.findall(r"\d+", text) == numbers:
            slips[one] = distance
    return sorted(slips, key=slips.__getitem__)[:3]
