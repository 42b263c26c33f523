"""Figures of counts along the calendar."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from corpuslab.analyse.groups import CYCLES, UNDATED, UNITS, main_span
from corpuslab.errors import counted, shortened
from corpuslab.show.style import (
    COLOURS,
    GREY,
    THE_REST,
    Look,
    count_axis,
    legend_below,
    look_of,
    mark_generated,
    new_axes,
    say_instead,
    styled,
)
from corpuslab.validate import require_table

FORMS = {
    "decade": r"\d{4}s",
    "year": r"\d{3,4}",
    "month": r"\d{4}-\d\d",
    "week": r"\d{4}-W\d\d",
    "day": r"\d{4}-\d\d-\d\d",
    "hour": r"\d\d?",
}
PER_YEAR = {"decade": 0.1, "year": 1, "month": 12, "week": 52, "day": 366}
MAX_BARS = 64
MAX_NAMED = 40  # of the values of a column, along an axis


@dataclass
class Timeline:
    """The periods that a figure shows, and in words what it leaves off."""

    by: str  # a unit of time, "period" for the user's own, or a column
    names: list[str]
    left_off: list[str]
    is_calendar: bool
    lacking: str  # what the undated documents lack

    @classmethod
    def of(cls, table: pd.DataFrame, span: str = "documents") -> "Timeline":
        """From a table with `period` and `documents`. The axis covers all of `span` but a few strays."""
        sums = table[list({"documents", span})].groupby(table["period"].astype(str), sort=False).sum()
        undated, sums = int(sums["documents"].get(UNDATED, 0)), sums.drop(UNDATED, errors="ignore")
        # A table that was read from a file has no notes, but its names tell the unit.
        unit = next(
            (by for by, form in FORMS.items() if all(re.fullmatch(form, name) for name in sums.index)), None
        )
        guess = "weekday" if set(sums.index) <= set(CYCLES["weekday"]) else unit or "period"
        by = table.attrs.get("by", guess if len(sums) else "year").removesuffix("_of_date")
        is_calendar = by in PER_YEAR and (by == unit or not len(sums))
        lacking = "time" if by == "hour" else f"known {by}" if table.attrs.get("coarse_dates") else "date"

        def some(count: int) -> str:
            return "documents" if table.attrs.get("groups_overlap") else counted(count)

        left_off = [f"{some(undated)} with no {lacking}"] if undated else []
        if not sums[span].any():
            return cls(by, [], left_off, is_calendar, lacking)
        if is_calendar:
            sums = sums.sort_index()
            used = np.flatnonzero(sums[span])
            first, last = main_span(used, sums[span].to_numpy()[used], max(PER_YEAR[by], 5))
            for side in (sums["documents"].iloc[:first], sums["documents"].iloc[last + 1 :]):
                if len(strays := side[side > 0]):
                    when = " to ".join(dict.fromkeys([strays.index[0], strays.index[-1]]))
                    left_off.append(f"{some(strays.sum())} dated {when}")
            sums = sums.iloc[first : last + 1]
        return cls(by, list(sums.index), left_off, is_calendar, lacking)

    @property
    def is_time(self) -> bool:
        """Whether a line from one place to the next means anything."""
        return self.by in (*UNITS, "period")

    def values(self, table: pd.DataFrame, column: str) -> np.ndarray:
        sums = table[column].groupby(table["period"].astype(str)).sum()
        return sums.reindex(self.names, fill_value=0).to_numpy(float)

    def label(self, ax: Axes) -> None:
        names, places = self.names, np.arange(len(self.names))
        if self.is_calendar and self.by != "decade" and len(names) > 2.5 * PER_YEAR[self.by]:
            # Whole years make the best ticks.
            years, places = np.unique([int(name[:4]) for name in names], return_index=True)
            step = max(1, int(np.diff(MaxNLocator(11, steps=[1, 2, 5, 10]).tick_values(0, len(years)))[0]))
            whole = (places > 0) | (self.by == "year" or names[0][4:] in ("-01", "-W01", "-01-01"))
            shown = whole & (years % step == 0)
            ax.set_xticks(places[shown], years[shown].astype(str))
        elif not self.is_calendar and self.by not in CYCLES:
            step = -(-len(names) // MAX_NAMED)
            labels = [shortened(name, max(20, 90 // len(names) - 2)) for name in names]
            crowded = len(names) * (max(map(len, labels)) + 1) > 90
            turned: dict = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
            ax.set_xticks(places[::step], labels[::step], **turned)
        else:
            step = -(-len(names) // (12 if self.by in ("hour", "decade") else 7))
            ax.set_xticks(places[::step], names[::step])
        note = f"\nNot shown: {'; '.join(dict.fromkeys(self.left_off))}" if self.left_off else ""
        ax.set_xlabel(self.by.replace("_", " ").capitalize() + note)
        margin = max(0.6, (4 - len(names)) / 2 + 0.5, len(names) / 100)
        ax.set_xlim(-margin, len(names) - 1 + margin)
        ax.grid(axis="x", visible=False)

    def why_empty(self) -> str:
        return f"No document has a {self.lacking}." if self.left_off else "No documents."


def largest_groups(
    table: pd.DataFrame, group: str | None, time: Timeline, most: int = len(COLOURS)
) -> dict[str, tuple[pd.DataFrame, Look]]:
    """Each group's rows and look, the largest first. Groups past `most` are put together, or left off."""
    if group not in table.columns:
        return {"": (table, look_of(0))}
    sizes = table.groupby(group)["documents"].sum().sort_values(ascending=False, kind="stable")
    sizes = sizes[sizes > 0]
    if table.attrs.get("groups_overlap") and len(sizes) > most:  # a sum of tags would count documents twice
        time.left_off.append(counted(len(sizes) - most, "smaller group"))
        sizes = sizes[:most]
    named = sizes.index if len(sizes) <= most else sizes.index[: most - 1]
    parts = {
        str(name): (table[table[group] == name], look_of(place, name, table.attrs.get("ranking", ())))
        for place, name in enumerate(named)
    }
    if len(named) < len(sizes):
        parts[f"{len(sizes) - len(named):,} others"] = table[~table[group].isin(named)], THE_REST
    return parts


@styled
def counts_over_time(counts: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Draws how many documents each period has: bars for one group, a line for each of several.

    >>> cl.plot.counts_over_time(cl.counts_over_time(news, "month"))
    """
    require_table(counts, "period", "documents", "empty", made_by="counts_over_time")
    ax, time = new_axes(ax), Timeline.of(counts)
    mark_generated(ax, counts)
    if not time.names:
        return say_instead(ax, time.why_empty())
    group = next((name for name in counts.columns[:2] if name not in ("period", "documents", "empty")), None)
    every = largest_groups(counts, group, time)
    parts = {name: rows for name, (rows, _) in every.items() if time.values(rows, "documents").any()}
    looks = [every[name][1] for name in parts]
    whose = f", by {group}" if len(parts) > 1 else f": {shortened(next(iter(parts)), 40)}" if group else ""
    title = f"Documents a {time.by}" if time.is_calendar else f"Documents by {time.by}"
    ax.set(title=title + whose.replace(", by", ", by" if time.is_calendar else " and"), ylabel="Documents")
    series = [(time.values(rows, "documents"), time.values(rows, "empty")) for rows in parts.values()]
    most_bars = MAX_BARS if len(parts) == 1 else 3 if time.is_calendar else 7
    if len(time.names) <= most_bars or not time.is_time:
        handles, for_empty = _bars(ax, series, looks)
    else:
        handles, for_empty = _lines(ax, series, looks, cyclic=not time.is_calendar)
    keys = list(zip(handles, map(shortened, parts), strict=True)) if len(parts) > 1 else []
    if keys := keys + for_empty:
        legend_below(ax, [handle for handle, _ in keys], [label for _, label in keys])
    time.label(ax)
    count_axis(ax.yaxis)
    ax.set_ylim(bottom=0)
    return ax


Counts = list[tuple[np.ndarray, np.ndarray]]


def _bars(ax: Axes, series: Counts, looks: list[Look]) -> tuple[list, list]:
    handles, for_empty, width = [], [], 0.8 / len(series)
    for number, (documents, empty) in enumerate(series):
        places = np.arange(len(documents)) - 0.4 + width * (number + 0.5)
        bars = ax.bar(places, documents, width, **looks[number].bar)
        handles.append(bars)
        if empty.any() and any((part < whole).any() for whole, part in series):
            veil = ax.bar(places, empty, width, documents - empty, color="white", alpha=0.55)
            for bar in veil:
                bar.sticky_edges.y.clear()
            for_empty = [((bars if len(series) == 1 else handles[0], veil), "Paler: no text")]
        if len(documents) * len(series) <= (24 if documents.max() < 10_000 else 10):
            ax.bar_label(bars, [f"{count:,.0f}" for count in documents], fontsize=7.5, padding=2)
    ax.margins(y=0.08)
    return handles, for_empty


def _lines(ax: Axes, series: Counts, looks: list[Look], cyclic: bool) -> tuple[list, list]:
    handles, for_empty = [], []
    for (documents, empty), look in zip(series, looks, strict=True):
        used = np.flatnonzero(documents)  # a line begins and ends with its source
        places = np.arange(len(documents)) if cyclic else np.arange(used[0], used[-1] + 1)
        width = 1.5 if len(documents) < 150 else 0.9
        marks: dict = {"markersize": 4, "markevery": 1 if len(documents) <= 40 else len(documents) // 20}
        handles += ax.plot(places, documents[places], linewidth=width, clip_on=False, **marks, **look.line)
        if empty.max() > 0.02 * documents.max() and empty.sum() < documents.sum():
            ax.plot(places, (documents - empty)[places], linestyle=":", color=look.colour, linewidth=width)
            for_empty = [(Line2D([], [], color=GREY, linestyle=":"), "With text only")]
    return handles, for_empty
