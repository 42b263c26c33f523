"""Figures of the vocabulary: laws (of one fit, or a dict of named ones), lists, keywords, perplexity."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, PercentFormatter

from corpuslab.analyse.lexis.fits import log_spaced
from corpuslab.analyse.lexis.laws import Fit
from corpuslab.errors import CorpusError, shortened
from corpuslab.show.style import (
    COLOURS,
    GREY,
    LIGHT,
    NUMBERS,
    Look,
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
from corpuslab.validate import require_table

UNIT_NAMES = {"upos": "UD tag", "xpos": "fine tag", "cpos": "coarse tag", "feats": "feature set"}

Fits = Fit | Mapping[Any, Fit] | Sequence[Fit]

MEASURE_NAMES = {"log_likelihood": "Log-likelihood", "log_ratio": "Log ratio", "simple_maths": "Simple maths"}
CLUMPED = 0.8  # Gries's DP
REPEATED = 2  # uses for each document that has the word


def _each(results: Fits, law: str, figure: str, ax: Axes) -> Iterator[tuple[str, Fit, Look]]:
    """Each result with the start of its label, and its look."""
    named: dict[str, Any]
    if isinstance(results, Mapping):
        named = {f"{name}: ": fit for name, fit in results.items()}
    elif isinstance(results, list | tuple):
        named = {f"Corpus {number}: ": fit for number, fit in enumerate(results, 1)}
    else:
        named = {"": results}
    if not named or not all(isinstance(fit, Fit) and figure in fit.values for fit in named.values()):
        raise CorpusError(f"This draws the result of cl.{law}(corpus), or a dict of such results.")
    mark_generated(ax, *(fit.table for fit in named.values()))
    if note := getattr(results, "note", "") if isinstance(results, Mapping) else "":
        ax.annotate(shortened(note, 110), (0, 0), (0, -38), "axes fraction", "offset points", size=7.5)
    for place, (name, fit) in enumerate(named.items()):
        yield name, fit, look_of(place, name.removesuffix(": "), getattr(results, "ranking", ()))


def _stated(fit: Fit, figure: str) -> str:
    interval = fit.interval(figure)
    digits = 3 if interval and interval[1] - interval[0] < 0.03 else 2
    bounds = f" ({interval[0]:.{digits}f}–{interval[1]:.{digits}f})" if interval else ""
    return f"{fit[figure]:.{digits}f}{bounds}"


def _log_axes(ax: Axes, title: str, x: str, y: str) -> None:
    ax.set(xscale="log", yscale="log", title=title, xlabel=x, ylabel=y)
    log_axis(ax.xaxis)
    log_axis(ax.yaxis)


def _legend(ax: Axes, place: str) -> None:
    # Handles are passed, since matplotlib would hide a corpus whose name begins with "_".
    lines = [line for line in ax.lines if not str(line.get_label()).startswith("_child")]
    ax.legend(lines, [str(line.get_label()) for line in lines], loc=place, markerscale=2)  # type: ignore[call-overload]


def _draw(
    ax: Axes,
    curve: pd.DataFrame,
    is_fitted: pd.Series,
    joined: bool,
    look: Look,
    name: str,
    law: str,
    label: str,
) -> None:
    """`curve` has x, the observed y and the fitted y. Among several corpora, each keeps to one colour."""
    x, observed, fitted = (curve[column] for column in curve)
    marks = look.line | (
        {"markevery": 0.15, "ms": 3 * bool(name)} if joined else {"linestyle": "", "ms": 2.5 if name else 1.5}
    )
    ax.plot(x, observed, label=name + label if name else "Observed", **marks)
    style: dict[str, Any] = (
        {"color": look.colour} if name else {"color": COLOURS[1], "label": f"{law}: {label}"}
    )
    ax.plot(x[is_fitted], fitted[is_fitted], "--", lw=1.1, **style)


def _name_some_words(ax: Axes, table: pd.DataFrame) -> None:
    for rank in log_spaced(1, max(1, len(table) // 8), 6):
        word = table.iloc[rank - 1]
        name, point = shortened(word["item"], 16), (word["rank"], word["frequency"])
        ax.annotate(name, point, (4, 5), textcoords="offset points", style="italic", color="#444")


@styled
def zipf(results: Fits, ax: Axes | None = None) -> Axes:
    """Draws frequency against rank, with the Zipf–Mandelbrot curve over the ranks that it was fitted to.

    >>> cl.plot.zipf(cl.zipf(corpus))
    """
    ax = new_axes(ax)
    for name, fit, look in _each(results, "zipf", "slope", ax):
        curve = fit.points[["rank", "frequency", "fitted"]]
        label = f"slope {_stated(fit, 'slope')}, shift {fit.shift:.1f}"
        _draw(ax, curve, curve["rank"] <= fit.ranks, False, look, name, "Zipf–Mandelbrot", label)
        if not name:
            _name_some_words(ax, fit.table)
    _log_axes(ax, "Zipf's law: frequency falls with rank", "Rank", "Frequency")
    ax.margins(y=0.08)
    _legend(ax, "lower left")
    return ax


@styled
def spectrum(results: Fits, ax: Axes | None = None) -> Axes:
    """Draws the share of types that reach each frequency, with the power law that `cl.zipf` fitted.

    >>> cl.plot.spectrum(cl.zipf(corpus))
    """
    ax = new_axes(ax)
    for name, fit, look in _each(results, "zipf", "alpha", ax):
        assert fit.spectrum is not None
        curve = fit.spectrum[["frequency", "share", "fitted"]]
        label = f"α {_stated(fit, 'alpha')} from frequency {fit.xmin:,}"
        _draw(ax, curve, curve["frequency"] >= fit.xmin, False, look, name, "Power law", label)
    _log_axes(ax, "The frequency spectrum", "Frequency", "Types with this frequency or more")
    ax.yaxis.set_major_formatter(
        FuncFormatter(lambda share, _: f"{np.format_float_positional(round(100 * share, 9), trim='-')}%")
    )
    _legend(ax, "lower left")
    return ax


@styled
def heaps(results: Fits, ax: Axes | None = None) -> Axes:
    """Draws the vocabulary against the size of the text, with Heaps' curve and the forecast.

    >>> cl.plot.heaps({"acts": cl.heaps(corpus), "news": cl.heaps(news)})
    """
    ax = new_axes(ax)
    for name, fit, look in _each(results, "heaps", "beta", ax):
        curve = fit.table[fit.table["words"] >= fit.words / 1000]
        label = f"β {_stated(fit, 'beta')}, k {fit.k:.1f}"
        _draw(ax, curve, curve["words"] >= fit.words / 100, True, look, name, "Heaps' law", label)
        ahead = [fit.words, fit.forecast_words]
        told = {} if name else {"label": f"Forecast: {fit.forecast:,} types in {fit.forecast_words:,} words"}
        ax.plot(ahead, [fit.types, fit.forecast], ":", color=look.colour, **told)  # type: ignore[arg-type]
        if interval := fit.interval("forecast"):
            ax.fill_between(
                ahead, [fit.types, interval[0]], [fit.types, interval[1]], color=look.colour, alpha=0.15, lw=0
            )
    _log_axes(ax, "Heaps' law: the vocabulary grows ever more slowly", "Words read", "Types met")
    _legend(ax, "lower right")
    return ax


@styled
def luhn(results: Fits, ax: Axes | None = None) -> Axes:
    """Draws the rank curve with Luhn's cut-offs and, for one corpus, how well words tell documents apart.

    >>> cl.plot.luhn(cl.luhn(corpus))
    """
    ax = new_axes(ax)
    for name, fit, look in _each(results, "luhn", "upper", ax):
        shown = fit.points
        label = f"{fit.significant:,} types occur {fit.lower:,} to {fit.upper:,} times"
        ax.plot(
            shown["rank"], shown["frequency"], color=look.colour, linestyle=look.dashes, label=name + label
        )
        first, last = fit.common + 0.5, fit.common + fit.significant + 0.5
        ax.axvspan(max(first, 1), max(last, 1), color=look.colour, alpha=0.08, lw=0)
        ax.vlines([max(first, 1), last], 0, 1, look.colour, ":", transform=ax.get_xaxis_transform(), lw=1)
    _log_axes(ax, "Luhn's cut-offs: the words in between carry the content", "Rank", "Frequency")
    if isinstance(results, Fit):
        _draw_resolving_power(ax, results)
    _legend(ax, "upper left" if isinstance(results, Fit) else "lower left")
    ax.set_ylim(top=ax.get_ylim()[1] * 4)
    return ax


def _draw_resolving_power(ax: Axes, fit: Fit) -> None:
    curve = fit.table.attrs["curve"]
    if not any(curve["resolving_power"]):  # one document: there is nothing to tell apart
        return
    right = ax.twinx()
    right.plot(curve["rank"], curve["resolving_power"], "--", color=COLOURS[1])
    right.set_ylabel("Mean resolving power (bits; dashed)", color=COLOURS[1])
    right.tick_params(axis="y", colors=COLOURS[1])
    right.set_ylim(top=right.get_ylim()[1] * 1.15)
    right.grid(False)


@styled
def frequencies(table: pd.DataFrame, ax: Axes | None = None, *, limit: int = 25) -> Axes:
    """Draws the head of a frequency list, as bars.

    >>> cl.plot.frequencies(cl.frequencies(corpus), limit=15)
    """
    require_table(table, "item", "frequency", made_by="frequencies")
    shown = table.head(limit)
    ax = new_axes(ax, figsize=(6.8, 1.2 + 0.18 * max(len(shown), 6)))
    mark_generated(ax, table)
    if shown.empty:
        return say_instead(ax, "There is nothing to count.")
    bars = ax.barh(range(len(shown)), shown["frequency"], height=0.72)
    ax.bar_label(bars, [f"{count:,}" for count in shown["frequency"]], padding=3, fontsize=7.5, color=GREY)
    name_rows(ax, (shortened(item, 44) for item in shown["item"]))
    unit, n = table.attrs.get("unit", "item"), table.attrs.get("n", 1)
    kind = UNIT_NAMES.get(unit, unit)
    ax.set(title=f"The most frequent {kind}{f' {n}-gram' if n > 1 else ''}s", xlabel="Frequency")
    ax.margins(x=0.1)
    count_axis(ax.xaxis)
    return ax


@styled
def tag_shares(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Draws each part of speech's share of the tokens, beside PAWaC's if the table has it.

    >>> cl.plot.tag_shares(cl.tag_counts(corpus))
    """
    require_table(table, "tag", "share", made_by="tag_counts")
    ax = new_axes(ax)
    mark_generated(ax, table)
    series = {"This corpus": ("share", COLOURS[0]), "PAWaC": ("pawac_share", LIGHT)}
    series = {label: style for label, style in series.items() if style[0] in table}
    width = 0.8 / len(series)
    for number, (label, (column, colour)) in enumerate(series.items()):
        places = np.arange(len(table)) + width * (number + 0.5) - 0.4
        ax.bar(places, table[column], width, color=colour, label=label)
    is_crowded = len(table) * max(map(len, table["tag"]), default=0) > 60
    ax.set_xticks(range(len(table)), table["tag"], rotation=90 if is_crowded else 0)
    ax.set(title="Parts of speech", ylabel="Share of the tokens")
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.grid(axis="x", visible=False)
    ax.margins(x=0.01)
    if len(series) > 1:
        ax.legend()
    return ax


@styled
def keywords(table: pd.DataFrame, ax: Axes | None = None, *, limit: int = 20) -> Axes:
    """Draws the strongest keywords, and sets apart those that sit in a few documents.

    >>> cl.plot.keywords(cl.keywords(news.where(year=2023), news.where(end=2022)))
    """
    require_table(table, "item", "frequency", "log_ratio", "dp", made_by="keywords")
    top, measure = table[table["log_ratio"] > 0], table.attrs.get("sort", "log_likelihood")
    if (group := table.attrs.get("group")) in table.columns:  # the groups share the rows, but each has some
        top = top.groupby(group).head(max(limit // max(top[group].nunique(), 1), 1))
        top = top.assign(item=top[group].str[:24] + ": " + top["item"])
    else:
        top = top.head(limit)
    ax = new_axes(ax, figsize=(6.8, 1.4 + 0.2 * max(len(top), 4)))
    if top.empty:
        return say_instead(ax, "No word is commoner here than in the reference.")
    top = top.reset_index(drop=True)
    kinds = {
        False: ("spread over the corpus", COLOURS[0]),
        True: (f"repeated in few documents (DP above {CLUMPED})", COLOURS[4]),
    }
    # Among short documents any rare word has a high DP, even if no document repeats it.
    is_clumped = (top["dp"] > CLUMPED) & (top["frequency"] >= REPEATED * top.get("documents", 0))
    for clumped, rows in top.groupby(is_clumped):
        name, colour = kinds[bool(clumped)]
        bars = ax.barh(
            rows.index, rows[measure], 0.7, facecolor=colour, hatch="////" if clumped else "", label=name
        )
        ax.bar_label(bars, [f"{count:,}×" for count in rows["frequency"]], padding=3, color=GREY, fontsize=8)
    name_rows(ax, (shortened(item, 44) for item in top["item"]))
    ax.set_xlim(0, 1.12 * top[measure].max())
    ax.set_xlabel(f"{MEASURE_NAMES[measure]}; beside each bar, the frequency")
    ax.set_title(f"Keywords against {table.attrs.get('reference', 'the reference')}")
    ax.xaxis.set_major_formatter(NUMBERS)
    if is_clumped.any():
        legend_below(ax, *ax.get_legend_handles_labels())
    mark_generated(ax, table)
    return ax


@styled
def perplexity(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Draws the perplexity of each text, for each order of the model.

    >>> cl.plot.perplexity(cl.perplexity(cl.ngram_model(corpus, 2), corpus, max_tokens=2000))
    """
    require_table(table, "text", "order", "perplexity", "unknown_share", made_by="perplexity")
    ax = new_axes(ax)
    for place, (name, rows) in enumerate(table.groupby("text", sort=False)):
        unknown = f"{rows['unknown_share'].iloc[0]:.1%} unknown"
        label = f"{name}: {rows['perplexity'].iloc[-1]:,.1f}; {unknown}"
        ax.plot(rows["order"], rows["perplexity"], label=label, **look_of(place).line)
    ax.set(yscale="log", xticks=table["order"].unique(), title="How well the model predicts each text")
    ax.set(xlabel="Order: the length of the n-grams", ylabel="Perplexity (lower is better)")
    log_axis(ax.yaxis, (1, 2, 5))
    ax.legend(loc="upper left", bbox_to_anchor=(0, -0.14), ncols=2, borderaxespad=0, fontsize=8)
    mark_generated(ax, table)
    return ax
