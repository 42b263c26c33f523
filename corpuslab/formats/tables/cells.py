"""The meaning of a table's cells: dates, times, tags and numbers, however they were typed."""

import ast
import datetime as dt
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache
from typing import Any, NamedTuple

import orjson
import polars as pl

from corpuslab.errors import CorpusError
from corpuslab.formats.documents import text_column, time_text
from corpuslab.formats.tables import numbers
from corpuslab.language.dates import month_of, parse_date, parse_period
from corpuslab.store import views

EITHER_ORDER = re.compile(r"(?<![\d/.-])(\d\d?)[/-](\d\d?)[/-](?:\d\d){1,2}(?![\d/])")
SPREADSHEET_EPOCH = dt.datetime(1899, 12, 30)
# Ways of writing that a value is missing, in lower case. The first can be nothing else.
NOTHING = {"", "n/a", "#n/a", "<na>", "\n"}
# These may be values in a column of the user's own: a null subject, the minus of a feature.
NO_VALUE = NOTHING | {"no author", "null", "-"}
# And these anywhere but among numbers, dates and addresses: None is a town, NA a province, Nan a name.
NO_FIGURE = NO_VALUE | {*views.NO_FIGURE, "#div/0!", "#value!", "#ref!", "#num!", "#name?"}


class Moment(NamedTuple):
    """A date that is only a year or a month is that period's first day, with "year" or "month" beside it."""

    date: dt.date | None = None
    time: str | None = None
    precision: str | None = None


UNDATED = Moment()


class Stored(str):
    """A fraction that a workbook keeps as a number, spelled with a point."""


class DayOrderUnknown(CorpusError):
    """Dates like 01/02/2024 were met before it was known whether the day comes first."""


def as_text(cell: Any) -> str | None:
    if cell is None or isinstance(cell, str):
        return cell
    if isinstance(cell, list | dict | bool):
        return orjson.dumps(cell, default=str).decode()
    if isinstance(cell, float):
        return None if cell != cell else str(int(cell) if cell.is_integer() and abs(cell) < 1e15 else cell)
    return cell.decode("utf-8", "replace") if isinstance(cell, bytes) else str(cell)


def missing_cells(cells: Iterable[str | None], marks: Collection[str] = NO_VALUE) -> set[str | None]:
    """Those of a column's cells that say that there is no value."""
    distinct = {cell: cell.strip() for cell in set(cells) if cell is not None}
    missing = {
        cell for cell, bare in distinct.items() if bare.lower() in marks or bare in ("nan", "NaN", "NaT")
    }
    if doubtful := {cell for cell, bare in distinct.items() if bare == "NA"}:
        # R writes NA for a missing value. Among codes and names, or alone, it may as well be Naples.
        others = [bare for cell, bare in distinct.items() if cell not in missing and cell not in doubtful]
        names = [bare for bare in others if bare[0].isupper() and " " not in bare]
        if 2 * len(names) < len(others) and not any(len(name) <= 3 and name.isupper() for name in names):
            missing |= doubtful
    return {None, *missing}


def short_texts(column: list[Any], marks: Collection[str] = NO_VALUE) -> list[str | None]:
    """Cells such as authors or categories, as text, with None for those that are missing."""
    if not set(map(type, column)) <= {str, type(None)}:
        column = ["; ".join(tag_list(cell)) if isinstance(cell, list) else as_text(cell) for cell in column]
    missing = missing_cells(column, marks)
    return [None if cell in missing else cell for cell in column]


def day_order(cells: Iterable[str | None]) -> bool:
    """Whether the day comes first in a whole column, as its dates past the 12th show."""
    shown: dict[bool, str] = {}
    example = ""
    for found in filter(None, (EITHER_ORDER.search(cell) for cell in cells if cell)):
        first, second = int(found[1]), int(found[2])
        example = example if first == second else example or found[0]
        if min(first, second) <= 12 < max(first, second) <= 31:
            shown.setdefault(first > 12, found[0])
    if len(shown) == 1:
        return next(iter(shown))
    problem = (
        f"has both {shown[True]} and {shown[False]}" if shown else "has no date past the 12th to show it"
    )
    raise CorpusError(
        f"The date {example} is ambiguous: the day or the month may come first, and the file {problem}. "
        "Give day_first=True or day_first=False."
    )


@lru_cache(maxsize=1 << 17)
def moment(cell: str, language: str, day_first: bool | None) -> Moment:
    """The date and the time in a date cell."""
    cell = cell.strip()
    if re.fullmatch(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d\S*)?", cell):
        with suppress(ValueError):
            return _split(dt.datetime.fromisoformat(cell), timed=len(cell) > 10)
    if re.fullmatch(r"[1-6]\d{4}(?:[.,]\d+)?", cell):  # a spreadsheet's count of days
        seconds = round(float(cell.replace(",", ".")) * 86400)
        return _split(SPREADSHEET_EPOCH + dt.timedelta(seconds=seconds), timed=len(cell) > 5)
    if re.fullmatch(r"(?:1\d|[3-9])\d{8}(?:\d{3}|\.\d+)?", cell):  # Unix time, in seconds or thousandths
        return _split(
            dt.datetime.fromtimestamp(int(cell.partition(".")[0][: 10 if cell[0] == "1" else 9]), dt.UTC)
        )
    if period := parse_period(cell, language):
        return Moment(period[0], None, period[1])
    either = EITHER_ORDER.search(cell)
    if (
        either
        and day_first is None
        and int(either[1]) != int(either[2])
        and max(map(int, either.groups())) <= 12
    ):
        raise DayOrderUnknown(cell)
    date, time = parse_date(cell, language, day_first=day_first if either else None)
    if either and not date:  # 03/25/2024 can be read in one way only, whatever the language
        date, time = parse_date(cell, language, day_first=int(either[1]) > 12)
    return Moment(date, time_text(time))


def _split(stamp: dt.datetime, timed: bool = True) -> Moment:
    return Moment(stamp.date(), stamp.time().isoformat("seconds") if timed else None)


def moments(
    dates: list[str | None], precisions: list[Any] | None, languages: list[str], day_first: bool | None
) -> list[Moment]:
    """A column of dates. A table that came from a corpus has `precisions`, which hold while the date fits."""
    rows = zip(dates, languages, strict=True)
    found = [moment(cell, language, day_first) if cell else UNDATED for cell, language in rows]
    for row, precision in enumerate(precisions or []):
        date, _, written = found[row]
        if date and not written and precision in ("year", "month") and date == first_day(date, precision):
            found[row] = Moment(date, None, precision)
    return found


def first_day(date: dt.date, precision: str | None) -> dt.date:
    """The first day of the date's year or month. With no precision, the date itself."""
    return date.replace(month=1 if precision == "year" else date.month, day=1 if precision else date.day)


def are_precisions(column: list[Any]) -> bool:
    """Whether a column headed "date_precision" is the one that a corpus writes."""
    return {None, "", "year", "month", "day"}.issuperset(map(as_text, column))


def are_days(column: list[Any]) -> bool:
    """Whether a column headed "day" has days of the month or of the week, not whole dates."""
    return not any(re.search(r"\d{3}|\d\D\d+\D\d", as_text(cell) or "") for cell in column)


def moments_from_parts(parts: Mapping[str, list[Any]], languages: list[str]) -> list[Moment]:
    """The dates that a table's columns "year", "month" and "day" give, each as exact as its cells allow."""
    absent = [None] * len(parts["year"])
    columns = (map(as_text, parts.get(part, absent)) for part in ("year", "month", "day"))
    return [_from_parts(*row) for row in zip(*columns, languages, strict=True)]


@lru_cache(maxsize=1 << 17)
def _from_parts(year: str | None, month: str | None, day: str | None, language: str) -> Moment:
    if not (period := parse_period(year or "", language)):
        return UNDATED
    month, day = (re.sub(r"[.,]0*$", "", (cell or "").strip()) for cell in (month, day))
    if not (number := month_of(month, language)):
        return Moment(period[0], None, period[1])
    with suppress(ValueError, OverflowError):
        return Moment(dt.date(period[0].year, number, int(day)))
    return Moment(dt.date(period[0].year, number, 1), None, "month")


def language_code(cell: str | None) -> str | None:
    found = re.fullmatch(r"([a-z]{2})(?:[-_]\w+)?", cell.strip().lower()) if cell else None
    return found[1] if found else None


@lru_cache(maxsize=1 << 17)
def clock_time(cell: str) -> str | None:
    cell = cell.strip()
    if re.fullmatch(r"(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d", cell, re.ASCII):
        return cell
    if re.fullmatch(r"0[.,]\d{3,}", cell):  # a spreadsheet's fraction of a day
        return moment("40000" + cell[1:], "en", None).time
    with_colons = re.sub(
        r"^(\d\d?)[.h](\d\d)(?:\.(\d\d))?$", lambda parts: ":".join(parts.groups("00")), cell
    )
    return time_text(parse_date(with_colons)[1])


def tag_lists(column: list[Any]) -> list[list[str]]:
    missing = missing_cells(cell for cell in column if isinstance(cell, str))
    return [[] if isinstance(cell, str | None) and cell in missing else tag_list(cell) for cell in column]


def tag_list(cell: Any) -> list[str]:
    """Tags from a list, from a list's spelling in JSON or Python, or from `a; b` or `a, b`."""
    if isinstance(cell, str):
        if cell.startswith("[") and len(cell) < 100_000:
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return tag_list(list(ast.literal_eval(cell)))
        separator = next((mark for mark in ";|" if mark in cell), ",")
        return [tag.strip() for tag in cell.split(separator) if tag.strip()]
    tags = map(as_text, cell if isinstance(cell, list | tuple) else [cell])
    return [tag for tag in tags if tag]


def _as_written(cells: Sequence[Any]) -> tuple[pl.Series, pl.Series]:
    """A column as text, and the same without the cells that would be missing values among numbers."""
    text = text_column("", list(map(as_text, cells))).str.strip_chars().replace("", None)
    is_mark = text.str.to_lowercase().is_in(NO_FIGURE).fill_null(False)
    if is_mark.any():
        missing = missing_cells(text.unique(), NOTHING) - {None}
        text = text.set(text.is_in(missing).fill_null(False), None)
    figures = text.set(is_mark, None)
    return text, figures.str.normalize("NFKC") if figures.str.contains("^[０-９]").any() else figures


def typed(cells: Sequence[Any], decimal: str | None = ".") -> pl.Series:
    """A column of the user's own: numbers or truth values where every cell is one, else text.

    `decimal` is the mark that settles 1.234. Without it, such a column raises `DecimalMarkUnknown`.
    The column has no name, since Polars would take a heading such as `*` for a pattern.
    """
    text, figures = _as_written(cells)
    if not text.count():
        return pl.Series([None] * len(text))
    if figures.count():
        if figures.str.to_lowercase().is_in(["true", "false"]).all():
            return figures.str.to_lowercase() == "true"
        if figures.str.contains(r"^(?:0|-?[1-9][0-9]{0,14})$").all():  # "001" is a code, not a number
            return figures.cast(pl.Int64)
        if (found := numbers.as_numbers(figures, "." if _has_fractions(cells) else decimal)) is not None:
            return found
    return text


def _has_fractions(cells: Sequence[Any]) -> bool:
    """Whether the file itself keeps these cells as numbers, so that their point is decimal."""
    return any(
        isinstance(cell, Stored | Decimal) or (isinstance(cell, float) and cell % 1 > 0) for cell in cells
    )


def decimal_marks(
    parts: Iterable[Mapping[str, Sequence[Any]]], separator: str
) -> tuple[dict[str, str], list[str]]:
    """`numbers.settle_marks` for the user's own columns of a table that comes in parts."""
    figures: dict[str, list[pl.Series]] = {}
    others: set[str] = set()
    for part in parts:
        for name in part.keys() - others:
            distinct = _as_written(part[name])[1].drop_nulls().unique(maintain_order=True)
            if numbers.possible_marks(distinct) and not _has_fractions(part[name]):
                figures.setdefault(name, []).append(distinct)
            else:
                others.add(name)
    columns = {name: pl.concat(figures[name]) for name in sorted(figures.keys() - others)}
    marks, warnings = numbers.settle_marks(columns, separator)
    return dict.fromkeys(others, "") | marks, warnings
