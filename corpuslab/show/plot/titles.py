"""Figures of how alike titles are."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, LogNorm, to_rgb
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, PercentFormatter

from corpuslab.errors import counted, shortened
from corpuslab.formats.tables.write import with_written_dates
from corpuslab.show.style import (
    GREY,
    NUMBERS,
    count_axis,
    log_axis,
    look_of,
    mark_generated,
    new_axes,
    say_instead,
    styled,
)
from corpuslab.validate import require_number, require_table

MEASURE_NAMES = {"gestalt": "gestalt", "sorensen": "Sørensen"}
NO_PAIRS = "No source has two documents with a title."
MAX_PANELS = 4
# Past this many pairs, dots would hide each other, so shades of density take their place.
MAX_DOTS = 4000


def _similarity_label(table: pd.DataFrame) -> str:
    measure = table.attrs.get("measure")
    return f"Similarity ({MEASURE_NAMES.get(measure, measure.capitalize())})" if measure else "Similarity"


@styled
def title_similarity(pairs: pd.DataFrame, ax: Axes | None = None, *, level: float = 0.8) -> Axes | Figure:
    """Draws how alike each title is to the one before, and picks out the pairs at `level` or above.

    Up to four sources get a panel each. More sources, or those drawn into a given `ax`, follow one another.

    >>> cl.plot.title_similarity(cl.title_similarity(news))
    """
    require_table(pairs, "similarity", "previous", made_by="title_similarity")
    require_number("level", level, most=1, whole=False)
    sources = pairs["source"].unique() if "source" in pairs else []
    colours = [look_of(0, name, pairs.attrs.get("ranking", ())).colour for name in sources[:MAX_PANELS]]
    drawing: Axes | Figure
    if ax is None and 1 < len(sources) <= MAX_PANELS:
        drawing, panels = plt.subplots(len(sources), figsize=(6.8, 1 + 1.7 * len(sources)))
        columns = pairs[[name for name in ("similarity", "date", "date_precision") if name in pairs]]
        for panel, source, colour in zip(panels, sources, colours, strict=True):
            _pairs_in_order(panel, columns[pairs["source"] == source], level, shortened(source, 40), colour)
        drawing.suptitle("Similarity of consecutive titles", x=0.01, ha="left", weight="bold", size=10.5)
        drawing.supylabel(_similarity_label(pairs), size=9)
        ax = panels[-1]
    else:
        drawing = ax = new_axes(ax)
        if pairs.empty:
            return say_instead(ax, NO_PAIRS)
        name = shortened(sources[0], 40) if len(sources) == 1 else counted(len(sources), "source")
        _pairs_in_order(
            ax,
            pairs,
            level,
            name if len(sources) else "",
            None if len(sources) > 1 else next(iter(colours), look_of(0).colour),
        )
        ax.set_title("Similarity of consecutive titles", pad=20)
        ax.set_ylabel(_similarity_label(pairs))
    assert ax is not None
    one_by_one = drawing is ax and len(sources) > 1
    ax.set_xlabel(f"Pairs of titles, {'source by source' if one_by_one else 'in order of publication'}")
    mark_generated(ax, pairs)
    return drawing


def _pairs_in_order(ax: Axes, pairs: pd.DataFrame, level: float, name: str, colour: str | None) -> None:
    """Several sources in a row have no `colour` of their own, and no dates that run in order."""
    with_dates, colour = colour is not None, colour or GREY
    values, places = pairs["similarity"].to_numpy(), np.arange(1, len(pairs) + 1)
    high = values >= level
    size = 14 if len(values) < 200 else 5
    if len(values) <= MAX_DOTS:
        ax.scatter(places[~high], values[~high], size, colour, alpha=0.45, linewidths=0)
    else:
        _density(ax, places, values, colour)
    if len(values) <= MAX_DOTS or high.sum() <= MAX_DOTS / 8:
        ax.scatter(places[high], values[high], size + 6, colour, marker="^", linewidths=0, zorder=3)
    ax.axhline(level, color=GREY, linewidth=0.7, linestyle="--")
    summary = f"{counted(len(values), 'pair')}, {high.sum():,} of them at {level:.0%} or more"
    ax.annotate(f"{name}: {summary}" if name else summary, (0, 1), (0, 4), "axes fraction", "offset points")
    ax.set(ylim=(-0.03, 1.03), xlim=(0.5 - len(values) / 100, 0.5 + len(values) * 1.01))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.grid(axis="x", visible=False)
    ticks = np.unique(np.linspace(1, len(values), 6).round().astype(int))
    labels = [f"{tick:,}" for tick in ticks]
    if with_dates and "date" in pairs and pairs["date"].notna().any():
        dates = with_written_dates(pairs.iloc[ticks - 1])["date"]
        labels = [
            f"{a}\n{'undated' if pd.isna(b) else str(b)[:10]}" for a, b in zip(labels, dates, strict=True)
        ]
    ax.set_xticks(ticks, labels)


def _density(ax: Axes, places: np.ndarray, values: np.ndarray, colour: str) -> None:
    """The scale is logarithmic and starts well above white, so that a lone pair shows among millions."""
    cells, x, y = np.histogram2d(places, values, (160, 50), [(0.5, len(places) + 0.5), (0, 1)])
    shown = np.ma.masked_equal(cells.T, 0)
    full = np.array(to_rgb(colour))
    shades = LinearSegmentedColormap.from_list("density", [0.55 + 0.45 * full, full, 0.3 * full])
    mesh = ax.pcolormesh(x, y, shown, cmap=shades, norm=LogNorm(1, max(cells.max(), 10)), rasterized=True)
    bar = ax.figure.colorbar(mesh, ax=ax, label="Pairs in a cell", format=NUMBERS, pad=0.015, aspect=30)
    bar.ax.yaxis.set_minor_formatter(NullFormatter())
    bar.outline.set_visible(False)  # type: ignore[operator]


@styled
def similarity_distribution(bands: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Draws how many pairs of titles lie in each band, on a scale that keeps the rare bands visible.

    >>> cl.plot.similarity_distribution(cl.similarity_distribution(news))
    """
    require_table(bands, "low", "high", "pairs", made_by="similarity_distribution")
    ax = new_axes(ax, figsize=(6.8, 3.2))
    mark_generated(ax, bands)
    if not bands["pairs"].any():
        return say_instead(ax, NO_PAIRS)
    width = bands["high"] - bands["low"]
    bars = ax.bar(bands["low"], bands["pairs"], width, align="edge", edgecolor="white", linewidth=0.6)
    ax.set(
        title="How alike consecutive titles are", xlabel=_similarity_label(bands), ylabel="Pairs", xlim=(0, 1)
    )
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.grid(axis="x", visible=False)
    count_axis(ax.yaxis)
    if bands["pairs"].max() > 50:
        ax.set(yscale="log", ylabel="Pairs (logarithmic scale)", ylim=(0.7, 2.5 * bands["pairs"].max()))
        log_axis(ax.yaxis)
    if len(bands) <= 25:
        labels = [f"{count:,}" if count else "" for count in bands["pairs"]]
        ax.bar_label(
            bars, labels, fontsize=6.5 if bands["pairs"].max() < 100_000 else 5, color=GREY, padding=1
        )
    return ax
