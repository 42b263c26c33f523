"""Figures of quoted phrases."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from corpuslab.analyse.lexis.fits import log_spaced
from corpuslab.errors import shortened
from corpuslab.show.plot.timeline import MAX_BARS, Timeline, largest_groups
from corpuslab.show.style import (
    COLOURS,
    GREY,
    NUMBERS,
    count_axis,
    legend_below,
    log_axis,
    look_of,
    mark_generated,
    name_rows,
    new_axes,
    say_instead,
    styled,
)
from corpuslab.validate import require_flags, require_table

NO_PHRASES = "No phrase fills its quotation marks."
KINDS_OF_USE = [("quoted", -0.2, look_of(1), "In quotation marks"), ("unquoted", 0.2, look_of(0), "Without")]


def _bars(ax: Axes, names: pd.Series, counts: pd.Series, colour: str, slots: int = 0) -> None:
    bars = ax.barh(range(len(names)), counts, 0.72, color=colour)
    ax.bar_label(bars, [f"{count:,}" for count in counts], padding=2, fontsize=7.5)
    name_rows(ax, (shortened(name, 36) for name in names), slots)
    ax.margins(x=0.14)
    count_axis(ax.xaxis)
    ax.locator_params(axis="x", nbins=5)


def _logarithmic(axis: Axis, low: float, high: float) -> None:
    log_axis(axis, (1, 2, 5) if high < 300 * low else (1,))


@styled
def quoted_ngrams(phrases: pd.DataFrame, ax: Axes | None = None, *, limit: int = 15) -> Axes:
    """Draws the most frequent quoted phrases, as bars.

    >>> cl.plot.quoted_ngrams(cl.quoted_ngrams(news))
    """
    require_table(phrases, "phrase", "frequency", made_by="quoted_ngrams")
    top = phrases.head(limit)
    ax = new_axes(ax, figsize=(6.8, 1.1 + 0.2 * max(len(top), 4)))
    mark_generated(ax, phrases)
    if top.empty:
        return say_instead(ax, NO_PHRASES)
    _bars(ax, top["phrase"], top["frequency"], COLOURS[0])
    ax.set(title="The most frequent quoted phrases", xlabel="Uses in quotation marks")
    return ax


@styled
def phrase_ranks(ranks: pd.DataFrame | dict[str, pd.DataFrame], ax: Axes | None = None) -> Axes:
    """Draws the Zipf curve of quoted phrases, from one table or a dict of named ones.

    >>> cl.plot.phrase_ranks(cl.phrase_ranks(cl.quoted_ngrams(news)))
    """
    named = ranks if isinstance(ranks, dict) else {"Phrases": ranks}
    for table in named.values():
        require_table(table, "rank", "frequency", "fitted", made_by="phrase_ranks")
    ax = new_axes(ax)
    mark_generated(ax, *named.values())
    if not (named := {name: table for name, table in named.items() if len(table)}):
        return say_instead(ax, NO_PHRASES)
    for number, (name, table) in enumerate(named.items()):
        shown, (colour, _, marker, _) = table.iloc[log_spaced(1, len(table), 600) - 1], look_of(number)
        slope = f" (slope {table.attrs['slope']:.2f})" if "slope" in table.attrs else ""
        ax.plot(
            shown["rank"], shown["frequency"], marker, markersize=2.5, color=colour, label=f"{name}{slope}"
        )
        ax.plot(shown["rank"], shown["fitted"], "--", linewidth=0.9, color=colour)
    ax.set(
        title="Zipf's law among quoted phrases", xscale="log", yscale="log", xlabel="Rank", ylabel="Frequency"
    )
    _logarithmic(ax.xaxis, 1, max(map(len, named.values())))
    _logarithmic(ax.yaxis, 1, max(table["frequency"].max() for table in named.values()))
    ax.set_xlim(left=0.8)
    ax.set_ylim(bottom=0.8)
    ax.legend(markerscale=2.5, loc="upper right")
    return ax


@styled
def chronology(uses: pd.DataFrame, ax: Axes | None = None, *, per_million: bool = False) -> Axes:
    """Draws a phrase's quoted beside its unquoted uses over time, as counts or per million words.

    A table with groups gets a pair of lines for each of the largest.

    >>> cl.plot.chronology(cl.chronology(news, "дорожная карта"), per_million=True)
    """
    require_flags(per_million=per_million)
    require_table(uses, "period", "quoted", "unquoted", "words", "documents", made_by="chronology")
    ax = new_axes(ax, figsize=(6.8, 3.4))
    mark_generated(ax, uses)
    phrase = shortened(uses.attrs.get("phrase", "The phrase"), 44)
    time = Timeline.of(uses, span="words")
    if not time.names or not time.values(uses, "documents").any():
        return say_instead(
            ax, f"“{phrase}” occurs in no {'dated ' if uses['documents'].any() else ''}document."
        )
    places, handles, labels = np.arange(len(time.names)), list[Any](), []
    parts = largest_groups(uses, uses.attrs.get("group"), time, 4)
    for group, (rows, own) in parts.items():
        words = time.values(rows, "words")
        for name, shift, kind, label in KINDS_OF_USE:
            values = time.values(rows, name)
            if per_million:
                values = 1e6 * values / np.where(words > 0, words, np.nan)
            if len(parts) > 1:
                look: dict[str, Any] = own.line | {"markersize": 3.5}
                look |= {} if name == "quoted" else {"linestyle": ":", "markerfacecolor": "white"}
                look |= {} if time.is_time else {"linestyle": ""}
                handles += ax.plot(places, values, linewidth=1.2, **look)
                label = f"{shortened(group, 20)}, {name}"
            elif len(places) <= MAX_BARS / 2 or not time.is_time:
                handles.append(ax.bar(places + shift, values, 0.4, **kind.bar))
            else:
                handles += ax.plot(places, values, linewidth=1, markersize=2, **kind.line)
            labels.append(f"{label} ({rows[name].sum():,})")
    ax.set(title=f"“{phrase}”{', in all its forms' if uses.attrs.get('inflected') else ''}")
    ax.set(ylabel="Uses per million words" if per_million else "Uses", ylim=(0, None))
    legend_below(ax, handles, labels)
    time.label(ax)
    ax.yaxis.set_major_formatter(NUMBERS) if per_million else count_axis(ax.yaxis)
    return ax


@styled
def contexts(table: pd.DataFrame, *, limit: int = 10) -> Figure:
    """Draws the most frequent words on each side of a phrase.

    >>> cl.plot.contexts(cl.contexts(news, "дорожная карта"))
    """
    require_table(table, "side", "context", "frequency", made_by="contexts")
    sides = {side: table[table["side"] == side].head(limit) for side in ("left", "right")}
    slots = max(4, *map(len, sides.values()))
    figure, panels = plt.subplots(1, 2, figsize=(6.8, 1.3 + 0.2 * slots), sharex=True)
    for ax, (side, rows), colour in zip(panels, sides.items(), COLOURS, strict=False):
        if rows.empty:
            say_instead(ax, f"Nothing stands on its {side}.")
            continue
        _bars(ax, rows["context"], rows["frequency"], colour, slots)
        ax.set_title(f"On its {side}", weight="normal", size=9)
        ax.set_xlabel("Uses")
    phrase = shortened(table.attrs.get("phrase", "the phrase"), 44)
    figure.suptitle(f"The words around “{phrase}”", x=0.01, ha="left", weight="bold", size=10.5)
    mark_generated(panels[0], table)
    return figure


@styled
def regular_phrases(table: pd.DataFrame, ax: Axes | None = None, *, limit: int = 16) -> Axes:
    """Draws each quoted phrase by its frequency and regularity, and names the outlying ones.

    >>> cl.plot.regular_phrases(cl.regular_phrases(news))
    """
    require_table(table, "phrase", "documents", "regularity", made_by="regular_phrases")
    ax = new_axes(ax, figsize=(6.8, 4.4))
    mark_generated(ax, table)
    if table.empty:
        return say_instead(ax, "No quoted phrase recurs in enough dated documents.")
    x, y, many = table["documents"].to_numpy(), table["regularity"].to_numpy(), len(table) > 2000
    ax.scatter(
        x, y, 5 if many else 14, COLOURS[0], alpha=0.25 if many else 0.55, linewidths=0, rasterized=many
    )
    reach, top = max(x.max() / x.min(), 2), min(1.03, 1.15 * y.max() + 0.02)
    ax.set(title="How regularly quoted phrases recur", xscale="log", ylim=(0, top))
    ax.set(xlabel="Documents that quote the phrase", ylabel="Regularity over time and sources")
    ax.set_xlim(x.min() / reach**0.04, x.min() * reach**1.3)
    _logarithmic(ax.xaxis, *ax.get_xlim())
    across = np.log(x / x.min()) / np.log(reach) / 1.34
    named: list[int] = []
    for row in np.argsort(-(across + np.abs(y - np.median(y)) / 2), kind="stable")[:300]:
        level, offset = np.abs(y - y[row]) / top, across - across[row]
        covered = (level < 0.018) & (offset > 0) & (offset < 0.25)
        clear = not covered.any() and all(abs(offset[n]) > 0.27 or level[n] > 0.04 for n in named)
        if clear and len(named) < limit:
            named.append(row)
            name = shortened(table["phrase"].iloc[row], 24)
            ax.annotate(name, (x[row], y[row]), (4, 0), textcoords="offset points", va="center", size=7.5)
    ax.scatter(x[named], y[named], 16, COLOURS[1], linewidths=0)
    return ax


@styled
def fading_quotes(table: pd.DataFrame, ax: Axes | None = None, *, limit: int = 15) -> Axes:
    """Draws each fading phrase's quoted share in the earlier and the later half of its documents.

    >>> cl.plot.fading_quotes(cl.fading_quotes(news))
    """
    require_table(table, "phrase", "early_share", "late_share", made_by="fading_quotes")
    top = table.head(limit)
    ax = new_axes(ax, figsize=(6.8, 1.4 + 0.22 * max(len(top), 3)))
    mark_generated(ax, table)
    if top.empty:
        return say_instead(ax, "No phrase clearly loses its quotation marks.")
    places = np.arange(len(top))
    ax.hlines(places, top["late_share"], top["early_share"], color=GREY, linewidth=1)
    dots = [
        ax.scatter(top[name], places, 28, colour, marker=marker, zorder=3, clip_on=False)
        for name, colour, marker in (("early_share", COLOURS[1], "o"), ("late_share", COLOURS[0], "<"))
    ]
    ax.set_yticks(places, [shortened(phrase, 36) for phrase in top["phrase"]])
    ax.set(title="Phrases that lose their quotation marks", xlabel="Share of uses in quotation marks")
    ax.set(xlim=(-0.02, 1.02), ylim=(len(top) - 0.4, -0.6))
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    legend_below(ax, dots, ["Earlier half", "Later half"])
    return ax
