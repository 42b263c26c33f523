"""The one way to divide documents, behind every `group=` and `by=`.

A grouping is a column ("party"), a unit of time ("decade", "year", "month", "week", "day", "weekday",
"hour"), or the user's own periods: `{"Franco": (1937, 1974), "after": (1975, None)}`, or the dates at which
new ones begin, `[1939, 1975]`. A document is in the group of each of its tags and of each period that holds
it. One that is in none goes to a last group: "unknown", "other" (periods) or "undated".

    groups = Groups.of(corpus, group)
    groups.sums({"hits": hits, "words": words})   # a row for each group, from a count for each document
    rows, numbers = groups.find(documents)        # each of some documents, once for each of its groups
    groups.view(corpus, 0)                        # the first group's documents
    Grid.of(corpus, by, group).sums(counts)       # a row for each period and group
"""

import datetime as dt
import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeVar

import numpy as np
import polars as pl

from corpuslab.arrays import spans
from corpuslab.errors import CorpusError, unknown
from corpuslab.formats.tables.columns import usual_names
from corpuslab.language.normalize import fold_name
from corpuslab.query.pattern import cql_name, in_quotes
from corpuslab.store.conditions import (
    PRECISION,
    date_spans,
    period_bounds,
    repeats_the_date,
    within,
    written,
)
from corpuslab.store.views import StoredCorpus
from corpuslab.validate import as_list

Grouping = str | Mapping[Any, Any] | Sequence[Any]
Period = tuple[dt.date | None, dt.date | None]
AnyCorpus = TypeVar("AnyCorpus", bound=StoredCorpus)

# Each unit's length, and the form of its names.
CALENDAR = {
    "decade": ("10y", "%Ys"),
    "year": ("1y", "%Y"),
    "month": ("1mo", "%Y-%m"),
    "week": ("1w", "%G-W%V"),
    "day": ("1d", "%F"),
}
CYCLES = {
    "weekday": ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"],
    "hour": [f"{hour:02}" for hour in range(24)],
}
UNITS = (*CALENDAR, *CYCLES)
UNDATED = "undated"  # also a document dated 1840 when months are counted
UNKNOWN = "unknown"
OTHER = "other"
NO_DATE = 'date<="0001-01-01"'
MAX_ROWS = 5_000_000
RANKED_GROUPS = 60
# Dates are strays if they are at most this share of all, and further off than the rest are wide.
STRAY_SHARE = 0.02
PERIODS_EXAMPLE = "{'before': (1937, 1974), 'after': ('1975-11', None)}"


@dataclass(frozen=True)
class Groups:
    """Rows that stand for groups, the empty ones too, and which documents count in each."""

    rows: pl.DataFrame
    numbers: np.ndarray  # a row's number for each membership
    documents: np.ndarray | None = None  # whose each is, in rising order; None if each document has one

    @classmethod
    def of(cls, corpus: StoredCorpus, group: Grouping) -> "Groups":
        """The result's column is named as `group` is, or "period" for the user's own periods."""
        if not isinstance(group, str):
            return _own_periods(corpus, group)
        column, unit = _meaning(corpus, group)
        if column is None:
            return _by_time(corpus, unit).named(group)
        values = written(_dates(corpus)) if column == "date" else corpus.table([column]).to_series()
        return _by_column(values).named(group)

    @property
    def keys(self) -> list[str]:
        return self.rows.columns

    @property
    def column(self) -> str:
        return self.rows.columns[-1]

    @property
    def names(self) -> pl.Series:
        """The groups in their order, as text."""
        return self.rows[self.column]

    def __len__(self) -> int:
        return self.rows.height

    def named(self, column: str) -> Self:
        return replace(self, rows=self.rows.rename({self.column: column}))

    def require_free(self, *columns: str) -> None:
        """Stops if the result has one of these columns of its own."""
        if taken := [name for name in self.keys if name in columns]:
            raise CorpusError(
                f"The result has a column {taken[0]!r} of its own. Group by '{taken[0]}_column' for yours."
            )

    def find(self, documents: np.ndarray | pl.Series) -> tuple[np.ndarray, np.ndarray]:
        """Places in `documents`, each once for every group of that document, and those groups' numbers."""
        documents = np.asarray(documents)
        if self.documents is None:
            return np.arange(len(documents)), self.numbers[documents]
        first = np.searchsorted(self.documents, documents)
        sizes = np.searchsorted(self.documents, documents, "right") - first
        return np.repeat(np.arange(len(documents)), sizes), self.numbers[spans(first, sizes)]

    def only(self, chosen: np.ndarray | pl.Series) -> Self:
        """The same rows for these documents alone, which are numbered anew."""
        places, numbers = self.find(chosen)
        return replace(self, numbers=numbers, documents=None if self.documents is None else places)

    def members(self, number: int) -> np.ndarray:
        """The places in the view of a group's documents."""
        found = np.flatnonzero(self.numbers == number)
        return found if self.documents is None else self.documents[found]

    def having(self, chosen: np.ndarray) -> np.ndarray:
        """Whether each document is in one of the groups that these flags choose."""
        return (
            chosen[self.numbers]
            if self.documents is None
            else np.bincount(self.documents, chosen[self.numbers]) > 0
        )

    def view(self, corpus: AnyCorpus, number: int) -> AnyCorpus:
        return corpus.where(id=corpus.table(["id"]).to_series().gather(self.members(number)))

    def sizes(self) -> np.ndarray:
        return np.bincount(self.numbers, minlength=len(self))

    def sums(
        self, counts: Mapping[str, np.ndarray | pl.Series], dates: pl.Series | pl.DataFrame | None = None
    ) -> pl.DataFrame:
        """The rows with the sum of each of the documents' counts, and the `first` and `last` of `dates`."""
        self.require_free(*counts, *(() if dates is None else ("first", "last")))
        whose = slice(None) if self.documents is None else self.documents
        table = self.rows.with_columns(
            pl.Series(name, np.bincount(self.numbers, np.asarray(one)[whose], len(self)).astype(np.int64))
            for name, one in counts.items()
        )
        if dates is None:
            return table
        dated = pl.DataFrame(dates)[whose].with_columns(_row=self.numbers.astype(np.uint32))
        ends = dated.group_by("_row").agg(**date_ends(dated.columns))
        return table.with_row_index("_row").join(ends, "_row", "left", maintain_order="left").drop("_row")


@dataclass(frozen=True)
class Grid(Groups):
    """A row for each `period` of `by` and each group. Give `notes` to the result: its plot reads them."""

    notes: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(  # type: ignore[override]
        cls, corpus: StoredCorpus, by: Grouping, group: Grouping | None = None, least: int = 6
    ) -> "Grid":
        """`by="auto"` is the longest unit of which the dates span `least`."""
        if isinstance(by, str):
            by = fitting_unit(corpus, least) if by == "auto" else by
            # Along a timeline "month" is the date's, even if the user has such a column.
            is_time = by in UNITS and (by not in corpus.columns or document_dates(corpus)["first"].count())
            along = _by_time(corpus, by) if is_time else Groups.of(corpus, by)
        else:
            along, by = Groups.of(corpus, by), "period"
        along = along.named("period")
        notes: dict[str, Any] = {"by": by, "group": None}
        is_undated = len(along) and along.names[-1] == UNDATED and by != "hour"
        if is_undated and _dates(corpus)["date"].gather(along.members(len(along) - 1)).count():
            notes["coarse_dates"] = True  # some of the undated have a year or a month
        if group is None:
            return cls(along.rows, along.numbers, along.documents, notes)
        across = Groups.of(corpus, group)
        across = across if isinstance(group, str) else across.named("group")
        across.require_free("period")
        if len(along) * len(across) > MAX_ROWS:
            raise CorpusError(
                f"{len(along):,} periods for each of {len(across):,} values of {across.column!r} are too "
                "many rows. Choose a longer period, group=None, or a part with corpus.where(start=, end=)."
            )
        notes |= {"group": across.column, "ranking": ranking(corpus, group, across)}
        if len(across.numbers) > len(corpus):
            notes["groups_overlap"] = True  # so they cannot be summed
        rows = along.rows.join(across.rows, how="cross", maintain_order="left_right")
        if along.documents is None:
            numbers = along.numbers if across.documents is None else along.numbers[across.documents]
            return cls(rows, numbers * len(across) + across.numbers, across.documents, notes)
        places, numbers = across.find(along.documents)
        return cls(rows, along.numbers[places] * len(across) + numbers, along.documents[places], notes)


def ranking(corpus: StoredCorpus, group: Grouping, groups: Groups) -> list[str]:
    """The largest groups of the whole corpus, given those of a view. A result notes them for its figure.

    A group's place decides its colour, which is then the same whatever part of the corpus is drawn.
    """
    whole = Groups.of(corpus.whole(), group) if corpus.conditions else groups
    return whole.names.gather(np.argsort(-whole.sizes(), kind="stable")[:RANKED_GROUPS]).to_list()


def group_clauses(groups: Groups, group: Grouping) -> list[str]:
    """For each group, the CQL that keeps a query to its documents: ` within <doc party=="x"/>`."""
    if isinstance(group, str):
        return [f" within <doc {cql_name(group)}=={in_quotes(name)}/>" for name in groups.names]
    inside, outside, day = {}, [], dt.timedelta(1)
    for name, (start, end) in _read_periods(group).items():
        inside[name] = f'date>="{start or dt.date.min}"' + f' & date<="{end}"' * bool(end)
        beyond = [f'date<="{start - day}"' if start else "", f'date>="{end + day}"' if end else ""]
        outside.append(f"({' | '.join(filter(None, beyond)) or NO_DATE})")
    other = " & ".join(outside)
    inside[UNDATED] = f"!({' | '.join([*inside.values(), other])})"
    return [f" within <doc {inside.get(name, other)}/>" for name in groups.names]


def _meaning(corpus: StoredCorpus, name: str) -> tuple[str | None, str]:
    """The column that a name stands for, or else the unit of time. "month_of_date" is always the unit."""
    columns = [one for one in corpus.columns if one != "text"]
    if name == "year" and name in columns and repeats_the_date(*corpus.table(["year", "date"])):
        return None, name
    if name in columns or name.removesuffix("_column") in columns:
        return name if name in columns else name.removesuffix("_column"), ""
    if name.removesuffix("_of_date") in UNITS:
        return None, name.removesuffix("_of_date")
    if name == "text":
        raise CorpusError("Documents are grouped by a column such as 'source' or by a period, not by 'text'.")
    if (usual := usual_names().get(fold_name(name))) in columns and usual != name.lower():
        raise CorpusError(f"There is no column {name!r}. A column with that heading is stored as {usual!r}.")
    raise unknown("column or period", name, [*columns, *UNITS])


def _by_column(values: pl.Series) -> Groups:
    documents = None
    if isinstance(values.dtype, pl.List):
        pairs = values.list.unique().to_frame("value").with_row_index()
        pairs = pairs.explode("value", empty_as_null=True)
        documents, values = pairs["index"].to_numpy().astype(np.int64), pairs["value"]
    names = values.drop_nulls().unique().sort().cast(pl.String)  # numbers go by their size
    if values.null_count():
        names = names.filter(names != UNKNOWN).append(pl.Series([UNKNOWN]))
    numbers = values.cast(pl.String).fill_null(UNKNOWN).cast(pl.Enum(names)).to_physical()
    return Groups(names.to_frame("group"), numbers.cast(pl.Int64).to_numpy(), documents)


def _by_time(corpus: StoredCorpus, unit: str) -> Groups:
    if unit == "hour":
        hours = corpus.table(["time"]).to_series().str.head(2).str.strip_suffix(":")
        numbers, names = hours.cast(pl.UInt8, strict=False), CYCLES[unit]
        numbers = numbers.set(numbers.fill_null(0) > 23, None)
    elif unit == "weekday":
        numbers, names = exact_dates(corpus).dt.weekday() - 1, CYCLES[unit]
    else:
        numbers, names = _calendar(exact_dates(corpus, unit), unit)
    filled = numbers.cast(pl.Int64).fill_null(len(names)).to_numpy()
    names = [*names, UNDATED] if numbers.null_count() else names
    return Groups(pl.Series("period", names, pl.String).to_frame(), filled)


def _calendar(dates: pl.Series, unit: str) -> tuple[pl.Series, list[str]]:
    """Each date's period as a number, and the names of all periods from the first to the last."""
    if not dates.count():
        return dates.to_physical(), []
    length, form = CALENDAR[unit]
    ends = pl.Series([dates.min(), dates.max()])
    starts = pl.date_range(ends.dt.truncate(length)[0], ends[1], length, eager=True)
    first, last = starts.to_physical()[0], ends.to_physical()[1]
    of_day = np.searchsorted(starts.to_physical(), np.arange(first, last + 1), "right") - 1
    return pl.Series(of_day).gather(dates.to_physical() - first), starts.dt.strftime(form).to_list()


def _own_periods(corpus: StoredCorpus, given: object) -> Groups:
    periods, dates = _read_periods(given), document_dates(corpus)
    inside = [within(*period).fill_null(False) for period in periods.values()]
    # A document of 1975 cannot be placed if a period begins in November 1975.
    touches = [
        (pl.col("last") >= (start or dt.date.min)) & (pl.col("first") <= (end or dt.date.max))
        for start, end in periods.values()
    ]
    outside = (~pl.any_horizontal(touches)).fill_null(False)
    tests = [*inside, outside, ~pl.any_horizontal(*inside, outside)]
    held = dates.select(test.alias(str(number)) for number, test in enumerate(tests)).to_numpy()
    other = f"{OTHER} dates" if OTHER in periods else OTHER
    used = np.append(np.ones(len(periods), bool), held[:, -2:].any(axis=0))
    documents, numbers = np.nonzero(held[:, used])
    names = pl.Series("period", [*periods, other, UNDATED]).filter(used)
    return Groups(names.to_frame(), numbers, None if len(documents) == dates.height else documents)


def _read_periods(given: object) -> dict[str, Period]:
    if isinstance(given, Mapping) and given:
        if UNDATED in given:
            raise CorpusError(f"{UNDATED!r} is for documents with no date. Give the period another name.")
        return {str(name): _read_period(str(name), ends) for name, ends in given.items()}
    points = [] if isinstance(given, Mapping) else as_list(given)
    if not points or not all(re.match(r"\d{4}", str(point)) for point in points):
        raise CorpusError(
            "Group by one column such as 'source', a unit such as 'year', periods such as "
            f"{PERIODS_EXAMPLE}, or the dates at which they begin, as in [1939, 1975]; not by {given!r}."
        )
    starts = sorted({period_bounds("A period's start", point)[0] for point in points})
    whole_months = all(start.day == 1 for start in starts)
    size = 10 if not whole_months else 4 if all(start.month == 1 for start in starts) else 7
    periods: dict[str, Period] = {f"before {str(starts[0])[:size]}": (None, starts[0] - dt.timedelta(1))}
    for start, following in itertools.pairwise(starts):
        end = following - dt.timedelta(1)
        periods[" to ".join(dict.fromkeys([str(start)[:size], str(end)[:size]]))] = start, end
    return periods | {f"from {str(starts[-1])[:size]}": (starts[-1], None)}


def _read_period(name: str, ends: Any) -> Period:
    """From a pair, `{start:, end:}`, "1937-1974", or one year, month or day."""
    if isinstance(ends, Mapping) and ends and set(ends) <= {"start", "end"}:
        ends = ends.get("start"), ends.get("end")
    elif years := re.fullmatch(r"\s*(\d{4})\s*[-–/]\s*(\d{4})\s*", str(ends)):
        ends = years.groups()
    elif ends is not None and not isinstance(ends, list | tuple | range | Mapping):
        ends = ends, ends
    if not isinstance(ends, list | tuple) or len(ends) != 2:
        raise CorpusError(
            f"The period {name!r} needs a start and an end, as in {PERIODS_EXAMPLE}, not {ends!r}."
        )
    start = None if ends[0] is None else period_bounds(f"The start of {name!r}", ends[0])[0]
    end = None if ends[1] is None else period_bounds(f"The end of {name!r}", ends[1])[1]
    if start and end and end < start:
        raise CorpusError(f"The period {name!r} ends ({ends[1]}) before it starts ({ends[0]}).")
    return start, end


def date_columns(corpus: StoredCorpus) -> list[str]:
    """What a result needs to show a date as far as it is known: `date`, and any `date_precision`."""
    return ["date", PRECISION] if PRECISION in corpus.columns else ["date"]


def date_ends(columns: Sequence[str], first: str = "first", last: str = "last") -> dict[str, pl.Expr]:
    """The earliest and latest date of rows with these columns, each with its precision if dates have one."""
    date = pl.col("date")
    ends = {first: date.min(), last: date.max()}
    if PRECISION not in columns:
        return ends
    return ends | {
        f"{name}_precision": pl.col(PRECISION).filter(date == end).first() for name, end in ends.items()
    }


def with_precision(table: pl.DataFrame, corpus: StoredCorpus, *columns: str) -> pl.DataFrame:
    """A table with the precision beside these columns of the corpus's dates, if dates have one."""
    if PRECISION in corpus.columns:
        known = _dates(corpus).unique("date", keep="first")
        for name in columns:
            beside = known.rename({"date": name, PRECISION: f"{name}_precision"})
            table = table.join(beside, on=name, how="left", maintain_order="left")
    return table


def first_and_last(table: pl.DataFrame) -> list[str | None]:
    """The earliest and the latest `date` of some rows, as they are `written`."""
    ends = table.select(**date_ends(table.columns))
    return [written(ends, name).item() for name in ("first", "last")]


def _dates(corpus: StoredCorpus) -> pl.DataFrame:
    return corpus.table(date_columns(corpus))


def document_dates(corpus: StoredCorpus) -> pl.DataFrame:
    """`first, last`: the days that each document's date may stand for."""
    return date_spans(_dates(corpus))


def exact_dates(corpus: StoredCorpus, unit: str = "day") -> pl.Series:
    """Each document's date, or null if it is too coarse to tell the unit: 1840 tells no month."""
    dates = _dates(corpus)
    if dates.width == 1 or unit in ("year", "decade"):
        return dates["date"]
    coarse = dates[PRECISION].cast(pl.String).is_in(["year"] if unit == "month" else ["year", "month"])
    return dates["date"].set(coarse.fill_null(False), None)


def fitting_unit(corpus: StoredCorpus, least: int = 6) -> str:
    """The longest unit of which the dates span `least`, but none finer than most of them tell."""
    dates = exact_dates(corpus, "year")
    if not dates.count():
        return "year"
    first, last = main_days(dates)
    for unit, days, finer in (("year", 365, "month"), ("month", 30, "week"), ("week", 7, "day")):
        if last - first >= (least - 1) * days or 2 * exact_dates(corpus, finer).count() <= dates.count():
            return unit
    return "day"


def main_span(places: np.ndarray, counts: np.ndarray, least_gap: float) -> tuple[int, int]:
    """The first and last of these sorted places in time, leaving out a few that lie far from the rest."""
    share = np.cumsum(counts) / counts.sum()
    spare = max(STRAY_SHARE, 1 / counts.sum() if counts.sum() >= 10 else 0) + 1e-9
    first, last = np.searchsorted(share, spare, side="right"), np.searchsorted(share, 1 - spare)
    far = np.flatnonzero(np.diff(places) > max(places[last] - places[first], least_gap))
    before, after = far[far < first], far[far >= last]
    return int(places[before[-1] + 1 if len(before) else 0]), int(places[after[0] if len(after) else -1])


def main_days(dates: pl.Series) -> tuple[int, int]:
    """`main_span` of some dates, at least one, as days since 1970."""
    days, counts = np.unique(dates.drop_nulls().to_physical().to_numpy(), return_counts=True)
    return main_span(days, counts, least_gap=366)
