"""Figures of change: a query's rate over time, and the words that rose and fell."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter
from scipy.ndimage import gaussian_filter1d

from corpuslab.errors import counted, shortened
from corpuslab.show.plot.timeline import Timeline, largest_groups
from corpuslab.show.style import (
    COLOURS,
    DASHES,
    GREY,
    NUMBERS,
    legend_below,
    look_of,
    mark_generated,
    name_rows,
    new_axes,
    say_instead,
    styled,
)
from corpuslab.validate import require_number, require_table

FEW_WORDS = 10_000
SMOOTHED_PERIODS = 12  # fewer are joined by straight lines
MOST_BARS = 250  # more intervals than this would hide the rates


@styled
def trend(table: pd.DataFrame, ax: Axes | None = None, *, smooth: float | None = None) -> Axes:
    """Draws how often queries occur over time, a line for each query and group, with 95% intervals.

    From 12 periods on, the line is a moving average that weighs each period by its words. `smooth` is its
    reach in periods (a Gaussian's standard deviation), by default a twentieth of them; 0 joins the points.

    >>> cl.plot.trend(cl.trend(news, "дорожн* карт*", group="source"))
    """
    require_table(table, "period", "query", "hits", "words", "documents", made_by="trend")
    require_number("smooth", smooth, most=10_000, whole=False, optional=True)
    ax = new_axes(ax, figsize=(6.8, 3.6))
    mark_generated(ax, table)
    queries = table["query"].unique()
    time = Timeline.of(table[table["query"].isin(queries[:1])], span="words")
    if not time.names:
        return say_instead(ax, time.why_empty() if table["words"].any() else "There are no words to search.")
    places, series = np.arange(len(time.names)), list(_series(table, time))
    if smooth is None:
        smooth = len(places) / 20 if time.is_calendar and len(places) >= SMOOTHED_PERIODS else 0
    width = 0 if not time.is_time else 1.5 if smooth or len(places) <= 60 else 0.9
    handles, labels, top = [], [], 0.0
    notes: dict[str, dict[str, Any]] = {}
    for number, (name, rows, look) in enumerate(series):
        words, hits = time.values(rows, "words"), time.values(rows, "hits")
        rates = 1e6 * hits / np.where(words > 0, words, np.nan)
        look["markersize"] = 4 if len(places) <= 60 else 2
        look |= {} if width else {"linestyle": ""}
        handles.append(Line2D([], [], linewidth=width, **look))
        # The lines' points stand a little apart, so that no interval hides another.
        at = places + 0.4 * ((number + 0.5) / len(series) - 0.5)
        points: dict = look | {"linestyle": ""}
        ax.plot(at, rates, linewidth=width, **points if smooth else look)
        if (few := (words > 0) & (words < FEW_WORDS)).any():
            ax.plot(at[few], rates[few], markerfacecolor="white", **points)
            notes[f"Under {FEW_WORDS:,} words"] = {"marker": "o", "markersize": 4, "markerfacecolor": "white"}
        if smooth and width:
            ax.plot(places, _smoothed(hits, words, smooth), linewidth=width, markevery=[], **look)
        top = max(top, np.nan_to_num(rates).max())
        # Intervals cannot be summed over groups that were put together.
        if "high" in rows and rows["period"].is_unique and len(places) * len(series) <= MOST_BARS:
            low, high = time.values(rows, "low"), time.values(rows, "high")
            if (known := high > 0).any():
                ax.vlines(
                    at[known], low[known], high[known], look["color"], linewidth=1, alpha=0.35, zorder=1
                )
                notes["95% interval"] = {"marker": "|", "markersize": 9}
                top = max(top, min(high.max(), 1.5 * np.nan_to_num(rates).max()))
        total = int(rows["hits"].sum())
        drawn = f"{hits.sum():,.0f} of " * bool(hits.sum() < total) + counted(total, "hit")
        labels.append(name if len(series) > 1 else drawn)
    handles += [Line2D([], [], color=GREY, linestyle="", **look) for look in notes.values()]
    title = "Frequency over time" if time.is_time else f"Frequency by {time.by}"
    ax.set(
        title=shortened(queries[0], 50) if len(queries) == 1 else title,
        ylabel="Hits per million words" + "; lines are smoothed" * bool(smooth and width),
        ylim=(-0.02 * (top or 1), 1.05 * (top or 1)),
    )
    ax.yaxis.set_major_formatter(NUMBERS)
    legend_below(ax, handles, [*labels, *notes])
    time.label(ax)
    return ax


def _series(table: pd.DataFrame, time: Timeline) -> Iterator[tuple[str, pd.DataFrame, dict[str, Any]]]:
    """Each line's name, rows and look. Colour and marker tell the group; the dashes tell the query."""
    queries = list(table.groupby("query", sort=False))
    # A table that was read from a file has no notes, but its group stands before the hits.
    before = table.columns[table.columns.get_loc("hits") - 1]
    group = table.attrs.get("group", None if before in ("period", "query") else before)
    most = min(len(COLOURS), max(3, 2 * len(COLOURS) // len(queries)))
    for number, (query, rows) in enumerate(queries):
        if group not in table.columns:
            yield shortened(query, 34), rows, look_of(number).line
            continue
        dashes = {"linestyle": DASHES[number % len(DASHES)]} if len(queries) > 1 else {}
        for name, (part, look) in largest_groups(rows, group, time, most).items():
            name = f"{shortened(query, 24)}: " * (len(queries) > 1) + shortened(name, 24)
            yield name, part, look.line | dashes


def _smoothed(hits: np.ndarray, words: np.ndarray, reach: float) -> np.ndarray:
    """The rate in a Gaussian window. It is not carried past the text's ends, nor across a long gap in it."""
    near_hits, near_words = (gaussian_filter1d(one, reach, mode="constant") for one in (hits, words))
    used, places = np.flatnonzero(words), np.arange(len(words))
    edges = np.r_[-np.inf, used, np.inf]
    gaps = edges[np.searchsorted(edges, places)] - edges[np.searchsorted(edges, places, "right") - 1]
    return 1e6 * near_hits / np.where((gaps <= 2 * reach) & (near_words > 0), near_words, np.nan)


@styled
def trending(table: pd.DataFrame, ax: Axes | None = None, *, limit: int = 12, rate: float = 0.05) -> Axes:
    """Draws the surest rises and falls, `limit` of each, among those that pass a false discovery `rate`.

    >>> cl.plot.trending(cl.trending(news, "year"))
    """
    require_table(table, "item", "frequency", "change", "p_adjusted", made_by="trending")
    require_number("limit", limit, least=1)
    require_number("rate", rate, most=1, whole=False)
    found = table[table["p_adjusted"] <= rate]
    rises, falls = found[found["change"] > 0], found[found["change"] < 0]
    top = pd.concat([rises.head(limit), falls.head(limit)]).sort_values("change", ascending=False)
    ax = new_axes(ax, figsize=(6.8, 1.3 + 0.2 * max(len(top), 4)))
    mark_generated(ax, table)
    if top.empty:
        return say_instead(ax, "Nothing rose or fell more than chance would explain.")
    places = np.arange(len(top))
    ax.barh(places, top["change"], 0.7, color=[COLOURS[int(one < 0)] for one in top["change"]])
    ax.axvline(0, color=GREY, linewidth=0.8)
    name_rows(ax, [f"{shortened(row.item, 36)}  ({row.frequency:,})" for row in top.itertuples()])
    by = table.attrs.get("by", "period").replace("_", " ")
    ax.set(
        title=f"The surest of {counted(len(rises), 'rise')} and {counted(len(falls), 'fall')}",
        xlabel=f"Change per {by}, as a share of the mean rate; in brackets, the frequency",
    )
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    return ax
