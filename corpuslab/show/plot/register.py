"""Figures of a register: its formulas, and how hard it is to read."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from corpuslab.errors import counted, shortened
from corpuslab.show.style import (
    COLOURS,
    GREY,
    count_axis,
    mark_generated,
    name_rows,
    new_axes,
    say_instead,
    styled,
)
from corpuslab.validate import require_number, require_table

MOST_GROUPS = 25
MOST_POINTS = 300  # of a group


@styled
def bundles(table: pd.DataFrame, ax: Axes | None = None, *, limit: int = 15) -> Axes:
    """Draws the most frequent formulas, with the number of documents that have each.

    >>> cl.plot.bundles(cl.bundles(corpus))
    """
    require_table(table, "item", "frequency", "documents", made_by="bundles")
    require_number("limit", limit, least=1)
    top = table.head(limit)
    ax = new_axes(ax, figsize=(6.8, 1.1 + 0.32 * max(len(top), 4)))
    mark_generated(ax, table)
    if top.empty:
        return say_instead(ax, "No run of words recurs in enough documents.")
    places = np.arange(len(top))
    bars = ax.barh(places, top["frequency"], 0.6, color=COLOURS[0])
    ax.bar_label(bars, [f"in {count:,}" for count in top["documents"]], padding=3, color=GREY, fontsize=8)
    labels = [textwrap.fill(item, 52, max_lines=2, placeholder=" …") for item in top["item"]]
    name_rows(ax, labels)
    ax.tick_params(axis="y", labelsize=8)
    ax.set(title="Formulas", xlabel="Frequency; beside each bar, the documents")
    ax.set(xlim=(0, 1.18 * top["frequency"].max()))
    count_axis(ax.xaxis)
    return ax


@styled
def readability(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Draws the documents' readability scores: a point for each, and each group's median and middle half.

    >>> cl.plot.readability(cl.readability(corpus, group="source"))
    """
    require_table(table, "score", "formula", made_by="readability")
    scored, group = table.dropna(subset="score"), table.attrs.get("group")
    names = scored[group] if group in scored else pd.Series("all", scored.index)
    kept = names.isin(names.value_counts().index[:MOST_GROUPS])
    parts = list(scored["score"][kept].groupby(names[kept], sort=False))
    order = {name: place for place, name in enumerate(table.attrs.get("groups", []))}
    parts.sort(key=lambda part: order.get(part[0], 0))
    ax = new_axes(ax, figsize=(6.8, 1.4 + 0.3 * max(len(parts), 2)))
    mark_generated(ax, table)
    if not parts:
        return say_instead(ax, "No document has words.")
    random = np.random.default_rng(0)
    for place, (_, scores) in enumerate(parts):
        some = random.permutation(scores.to_numpy())[:MOST_POINTS]
        ax.plot(some, place + random.uniform(-0.25, 0.25, len(some)), "o", color=COLOURS[0], alpha=0.3, ms=3)
        ax.plot(scores.quantile([0.25, 0.75]), [place, place], color="black", linewidth=1.5)
        ax.plot(scores.median(), place, "|", color="black", markersize=12, markeredgewidth=2)
    name_rows(ax, [f"{shortened(name)}  ({len(scores):,})" for name, scores in parts])
    # A list or a table with no full stops scores far off the scale.
    every = scored["score"][kept]
    first, third = every.quantile([0.25, 0.75])
    near = every[every.between(first - 5 * (reach := max(third - first, 5)), third + 5 * reach)]
    hidden = [f"{counted(len(every) - len(near))} far off the scale"] * (len(near) < len(every))
    hidden += [counted(names[~kept].nunique(), "smaller group")] * (not kept.all())
    way = {True: " (higher is easier)", False: " (higher is harder)", None: ""}[
        table.attrs.get("higher_is_easier")
    ]
    note = f"\nNot shown: {'; '.join(hidden)}" * bool(hidden)
    ax.set(title="Readability", xlabel=f"{scored['formula'].iloc[0]}{way}; median and middle half{note}")
    ax.set(xlim=(near.min() - 2, near.max() + 2))
    return ax
