"""Figures of a query: its collocates and its dispersion."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb

from corpuslab.errors import counted, shortened
from corpuslab.formats.tables.write import with_written_dates
from corpuslab.show.style import COLOURS, NUMBERS, mark_generated, new_axes, say_instead, styled
from corpuslab.validate import require_choice, require_table

MEASURES = {
    "log_dice": "logDice",
    "mi": "Mutual information",
    "t_score": "t-score",
    "log_likelihood": "Log-likelihood",
    "frequency": "Frequency",
}
MAX_COLLOCATES = 120  # of all groups together


@styled
def collocations(
    table: pd.DataFrame, ax: Axes | None = None, *, limit: int = 20, measure: str | None = None
) -> Axes:
    """Draws the first collocates of a query, by the measure that they are sorted by.

    A table with groups shows the first few of each.

    >>> cl.plot.collocations(cl.collocations(corpus, "bilancio"))
    """
    require_table(table, "item", *MEASURES, made_by="collocations")
    measure = measure or table.attrs.get("sort", "log_dice")
    require_choice("measure", measure, MEASURES)
    group, top = table.attrs.get("group"), table.head(limit)
    if group in table.columns and len(table):
        by_group = table.groupby(group, sort=False)
        top = by_group.head(max(limit // by_group.ngroups, 3)).head(MAX_COLLOCATES)
    ax = new_axes(ax, figsize=(6.8, 1.1 + 0.2 * max(len(top), 4)))
    mark_generated(ax, table)
    query = shortened(table.attrs.get("query", "the query"), 44)
    if top.empty:
        return say_instead(ax, f"No word occurs often enough near {query}.")
    places = np.arange(len(top))
    if group in table.columns:
        names = top[group].to_numpy()
        firsts = np.flatnonzero(np.append(True, names[1:] != names[:-1]))
        for first in firsts[1:]:
            ax.axhline(first - 0.5, color="0.6", linewidth=0.6)
        beside = ax.secondary_yaxis("right")
        beside.set_yticks(firsts, [shortened(str(name), 24) for name in names[firsts]])
        beside.tick_params(length=0)
    ax.plot(top[measure], places, "o", markersize=5)
    labels = [
        f"{shortened(item)}  ({times:,})" for item, times in zip(top["item"], top["frequency"], strict=True)
    ]
    ax.set_yticks(places, labels)
    ax.set_ylim(max(len(top), 4) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    ax.xaxis.set_major_formatter(NUMBERS)
    hits = f" ({counted(table.attrs['hits'], 'hit')})" if "hits" in table.attrs else ""
    ax.set(
        title=f"Collocates of {query}", xlabel=f"{MEASURES[measure]}; in brackets, times seen together{hits}"
    )
    return ax


@styled
def dispersion(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Draws where in the corpus the hits lie: a strip for each query, marked at each part that has one.

    >>> cl.plot.dispersion(cl.dispersion(corpus, ["bilancio", "delibera"]))
    """
    require_table(table, "query", "part", "hits", "date", made_by="dispersion")
    strips = {str(name): rows for name, rows in table.groupby("query", sort=False)}
    ax = new_axes(ax, figsize=(6.8, 1.3 + 0.45 * max(len(strips), 1)))
    mark_generated(ax, table)
    if not strips:
        return say_instead(ax, "There are no words to search.")
    spread = {one["query"]: one["dp"] for one in table.attrs.get("summary", [])}
    labels = []
    for number, (name, rows) in enumerate(strips.items()):
        hits = rows["hits"].to_numpy()
        colours = np.tile([*to_rgb(COLOURS[number % len(COLOURS)]), 0], (1, len(hits), 1))
        colours[0, :, 3] = np.where(hits > 0, 0.25 + 0.75 * hits / max(hits.max(), 1), 0)
        ax.imshow(
            colours,
            extent=(0, len(hits), number + 0.38, number - 0.38),
            aspect="auto",
            interpolation="nearest",
        )
        dp = "" if spread.get(name) is None else f", DP {spread[name]:.2f}"
        labels.append(f"{shortened(name, 26)}\n{counted(int(hits.sum()), 'hit')}{dp}")
    ax.set_yticks(range(len(strips)), labels)
    ticks = np.linspace(0, len(rows), 6)
    dates = with_written_dates(rows.iloc[ticks.astype(int).clip(max=len(rows) - 1)])["date"]
    dated = rows["date"].notna().any()
    under = ["\nundated" if pd.isna(day) else f"\n{str(day)[:10]}" for day in dates] if dated else [""] * 6
    ax.set_xticks(ticks, [f"{20 * n}%{day}" for n, day in enumerate(under)], fontsize=7.5)
    ax.set(xlim=(0, len(rows)), ylim=(len(strips) - 0.5, -0.5), title="Where the hits lie")
    ax.set_xlabel(f"The corpus's tokens{', oldest first' if dated else ''}; darker parts have more hits")
    ax.tick_params(axis="y", length=0)
    ax.grid(visible=False)
    return ax
