"""Figures for the comparison of query strategies."""

import textwrap
from collections.abc import Iterable
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from corpuslab.analyse.strategies.compare import MEASURES
from corpuslab.show.style import (
    COLOURS,
    GREY,
    HATCHES,
    LIGHT,
    count_axis,
    look_of,
    mark_generated,
    name_rows,
    new_axes,
    say_instead,
    styled,
)
from corpuslab.validate import require_table

BASES = {
    "labels": "from people's labels",
    "classifier": "estimated by the classifier",
    "corrected": "estimated by the classifier, corrected by labels",
}
CLASS_COLOURS = [COLOURS[0], COLOURS[5], *COLOURS[1:5]]


def _short(name: object, width: int = 26) -> str:
    return textwrap.fill(str(name), width, max_lines=2, placeholder="…")


def _rows(ax: Axes | None, names: Iterable[str], height: float) -> Axes:
    """Axes with a row for each name, the first at the top."""
    names = list(names)
    ax = new_axes(ax, figsize=(6.8, 1.5 + height * len(names)))
    name_rows(ax, names, margin=0.5)
    return ax


def _title_and_key(ax: Axes, title: str, entries: int) -> None:
    ax.set_title(title, pad=10 + 14 * -(-entries // 5))
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=5, borderaxespad=0.2, borderpad=0)


def _named_with_size(table: pd.DataFrame) -> list[str]:
    return [f"{_short(name)}\nn = {n:,}" for name, n in zip(table["strategy"], table["n"], strict=True)]


def _wanted(table: pd.DataFrame, measure: str) -> str:
    return " or ".join(table.attrs.get("wanted", {}).get(measure, [measure]))


@styled
def compare_strategies(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Draws each strategy's shares of correct and of acceptable documents, with their intervals.

    >>> cl.plot.compare_strategies(cl.compare_strategies(corpus))
    """
    require_table(table, "strategy", "n", "basis", *MEASURES, made_by="compare_strategies")
    ax = _rows(ax, _named_with_size(table), 0.7)
    measures = list(MEASURES)[: 1 if _wanted(table, "precision") == _wanted(table, "acceptable") else 2]
    for place, measure in enumerate(measures):
        low, high, _ = MEASURES[measure]
        heights = np.arange(len(table)) + 0.36 * (place - (len(measures) - 1) / 2) + 0.06
        known, colour = table[measure].notna().to_numpy(), COLOURS[2 * place]
        ax.hlines(heights[known], table[low][known], table[high][known], colour, linewidth=2)
        ax.plot(
            table[measure], heights, "os"[place], color=colour, label=_wanted(table, measure), clip_on=False
        )
        for share, height in zip(table[measure][known], heights[known], strict=True):
            ax.annotate(
                f"{share:.0%}", (share, height), (0, 5), textcoords="offset points", ha="center", color=colour
            )
    for row in np.flatnonzero(table["precision"].isna()):
        ax.text(0.02, float(row), "nothing to compare", color=GREY, va="center")
    level = 100 * table.attrs.get("confidence", 0.95)
    ax.set(xlim=(0, 1.03), xlabel=f"Share of the documents, with its {level:g}% interval")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    _title_and_key(ax, f"Precision, {BASES[table['basis'].iloc[0]]}", len(measures))
    mark_generated(ax, table)
    return ax


@styled
def strategy_classes(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Draws how each strategy's documents divide into the classes.

    >>> cl.plot.strategy_classes(cl.compare_strategies(corpus))
    """
    require_table(table, "strategy", "n", "basis", made_by="compare_strategies")
    ax = _rows(ax, _named_with_size(table), 0.5)
    columns = [name for name in table if name.startswith("share_")]
    colours = [*(colour for colour, _ in zip(cycle(CLASS_COLOURS), columns[1:])), LIGHT]
    left = np.zeros(len(table))
    for column, colour, hatch in zip(columns, colours, cycle(["", *HATCHES])):
        shares = table[column].fillna(0).to_numpy()
        name = column.removeprefix("share_")
        hatch = "" if colour == LIGHT else hatch  # the first two and the last differ in darkness
        look: dict = {"color": colour, "hatch": hatch, "edgecolor": "white"}
        bars = ax.barh(range(len(table)), shares, 0.62, left, label=name, **look)
        figures = [f"{share:.0%}" if share >= 0.05 else "" for share in shares]
        ax.bar_label(bars, figures, label_type="center", color="white" if colour == COLOURS[0] else "black")
        left += shares
    ax.set(xlim=(0, 1), xlabel="Share of the documents")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    _title_and_key(ax, f"Classes, {BASES[table['basis'].iloc[0]]}", len(columns))
    mark_generated(ax, table)
    return ax


@styled
def strategy_yield(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Draws each strategy's documents, and its correct ones for each query spent.

    >>> cl.plot.strategy_yield(cl.compare_strategies(corpus))
    """
    require_table(table, "strategy", "basis", made_by="compare_strategies")
    if "documents" not in table:
        return say_instead(new_axes(ax), "A table of labels has no sizes or costs: compare the corpus.")
    ax = _rows(ax, map(_short, table["strategy"]), 0.5)
    rows = range(len(table))
    whole = ax.barh(rows, table["documents"], 0.62, color=LIGHT, label="all")
    ax.barh(
        rows, table["correct_documents"].fillna(0), 0.62, color=COLOURS[0], label=_wanted(table, "precision")
    )
    notes = [
        ""
        if pd.isna(rate)
        else f"{rate:,.2f} for each query" + ("" if pd.isna(recall) else f"\nrelative recall {recall:.0%}")
        for rate, recall in zip(table["correct_per_query"], table["relative_recall"], strict=True)
    ]
    ax.bar_label(whole, notes, padding=5, color=COLOURS[0])
    ax.set(xlim=(0, 1.35 * max(table["documents"].max(), 1)), xlabel="Documents")
    count_axis(ax.xaxis)
    _title_and_key(ax, f"Yield, {BASES[table['basis'].iloc[0]]}", 2)
    mark_generated(ax, table)
    return ax


@styled
def strategy_overlap(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Draws, for the strategy of each row, the share of its documents that each other one found too.

    >>> cl.plot.strategy_overlap(cl.strategy_overlap(corpus))
    """
    require_table(table, "strategy", "other", "shared", "share", made_by="strategy_overlap")
    names = list(table["strategy"].unique())
    if not names:
        return say_instead(new_axes(ax), "This corpus was not made by searching.")
    ax = _rows(ax, map(_short, names), 0.5)
    shares, counts = (
        table.pivot(index="strategy", columns="other", values=key).loc[names, names].to_numpy()
        for key in ("share", "shared")
    )
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1.15, aspect="auto")
    for (row, column), share in np.ndenumerate(shares):
        text = "" if np.isnan(share) else f"{share:.0%}\n{counts[row, column]:,}"
        ax.text(column, row, text, ha="center", va="center", color="white" if share > 0.65 else "black")
    ax.set_xticks(range(len(names)), [_short(name, 70 // len(names) + 1) for name in names])
    ax.set(title="Documents in common", xlabel="Also found by", ylabel="Found by")
    ax.tick_params(length=0)
    ax.grid(False)
    ax.spines[:].set_visible(False)
    mark_generated(ax, table)
    return ax


@styled
def town_curves(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Draws how much of each strategy's documents the first towns give. A high curve is a great skew.

    >>> cl.plot.town_curves(cl.town_curves(cl.strategy_towns(corpus)))
    """
    require_table(table, "strategy", "towns", "documents", made_by="town_curves")
    ax = new_axes(ax)
    if table.empty:
        return say_instead(ax, "No query names a town.")
    for place, (name, curve) in enumerate(table.groupby("strategy", sort=False)):
        look: dict = look_of(place).line | {"markersize": 4, "markevery": 1 + len(curve) // 12}
        ax.plot(curve["towns"], curve["documents"], label=_short(name), clip_on=False, **look)
    ax.plot([0, 1], [0, 1], ":", color=GREY, label="every town alike")
    by_people = table.attrs.get("order") == "population"
    ax.set(xlim=(0, 1), ylim=(0, 1), ylabel="Share of the documents")
    ax.set_xlabel(
        f"Share of the towns, {'the most populous' if by_people else 'those with most documents'} first"
    )
    ax.set_title("Skew toward big towns" if by_people else "Concentration in few towns")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    ax.legend(loc="lower right")
    mark_generated(ax, table)
    return ax


@styled
def classify(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Draws how many documents have each label, and who gave it.

    >>> cl.plot.classify(cl.classify(corpus))
    """
    require_table(table, "label", "by", made_by="classify")
    if table.empty:
        return say_instead(new_axes(ax), "There are no documents.")
    counts = pd.crosstab(table["label"], table["by"])
    ax = _rows(ax, map(_short, counts.index), 0.4)
    left = np.zeros(len(counts))
    for place, (by, column) in enumerate(counts.items()):
        label = f"by {'a' if by == 'person' else 'the'} {by}"
        bars = ax.barh(range(len(counts)), column, 0.62, left, label=label, **look_of(place).bar)
        left += column.to_numpy()
    ax.bar_label(bars, [f"{count:,.0f}" for count in left], padding=3)
    ax.set(xlim=(0, 1.1 * left.max()), xlabel="Documents")
    count_axis(ax.xaxis)
    _title_and_key(ax, "What the documents are", counts.shape[1])
    mark_generated(ax, table)
    return ax
