"""The house style, and saving a figure with its table."""

import functools
import os
import zlib
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, ParamSpec, TypeVar

import matplotlib as mpl
import matplotlib.pyplot as plt
import pandas as pd
from cycler import cycler
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import findfont, fontManager, get_font
from matplotlib.text import Text
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from corpuslab.formats.tables.write import write_csv

Arguments = ParamSpec("Arguments")
Drawing = TypeVar("Drawing")

# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"]
GREY, LIGHT = "#8A8A8A", "#C9C9C9"
GROUP_COLOURS = [*COLOURS, "#882255", "#999933", "#7755CC", "#44AA99", "#AA6644"]
# What tells series apart in print. Dots are kept for a second line of the same series.
DASHES: list[Any] = ["-", (0, (4, 1.5)), (0, (5, 1.2, 1, 1.2)), (0, (9, 2)), (0, (4, 1, 1, 1, 1, 1))]
MARKERS = "os^DvPX*<>p"
HATCHES = ["", "////", "....", "\\\\\\\\", "xxxx", "----", "||||", "++++", "oo", "**", "//"]
STYLE: dict[Any, Any] = {
    "figure.figsize": (6.8, 4.0),
    "figure.dpi": 130,
    "figure.constrained_layout.use": True,
    "font.family": "DejaVu Sans",  # ships with matplotlib, and has Cyrillic and every accent
    "font.size": 9,
    "text.parse_math": False,  # a "$" in a word from the web is a dollar sign
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10.5,
    "axes.titleweight": "bold",
    "axes.axisbelow": True,
    "axes.grid": True,
    "grid.color": "#E6E6E6",
    "grid.linewidth": 0.6,
    "hatch.color": "white",
    "hatch.linewidth": 0.6,
    "legend.frameon": False,
    "legend.handlelength": 2.6,  # long enough to show the dashes
    "lines.linewidth": 1.5,
    "pdf.fonttype": 42,  # TrueType, which journals ask for
    "ps.fonttype": 42,
}
# Plain numbers with thousands marked. A logarithmic axis's own labels would need mathtext.
NUMBERS = FuncFormatter(lambda value, _: f"{value:,.0f}" if abs(value) >= 1000 else f"{value:g}")
LEGEND_CHARACTERS = 88  # across a figure; a key and its gap take nine
GENERATED = "Generated practice text, not real data"
PICTURE_FORMATS = ("pdf", "eps", "ps", "jpg", "jpeg", "tif", "tiff", "webp", "svgz")
# With these, the same figure gives the same bytes.
UNDATED_FILES = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


class Look(NamedTuple):
    """How one series is drawn: by its colour, and by marks that still show in greyscale."""

    colour: str
    dashes: Any
    marker: str
    hatch: str

    @property
    def line(self) -> dict[str, Any]:
        return {"color": self.colour, "linestyle": self.dashes, "marker": self.marker}

    @property
    def bar(self) -> dict[str, Any]:
        return {"facecolor": self.colour, "hatch": self.hatch}


THE_REST = Look(GREY, (0, (2, 2)), "x", "")  # small groups that are drawn as one


def look_of(place: int, name: object = "", ranking: Sequence[str] = ()) -> Look:
    """The look of the series in that place or, given the `ranking` of a corpus's groups, of the named group.

    So a source looks the same in every figure, whichever others are beside it.
    """
    if ranking:
        place = ranking.index(str(name)) if str(name) in ranking else zlib.crc32(str(name).encode())
    return Look(*(options[place % len(options)] for options in (GROUP_COLOURS, DASHES, MARKERS, HATCHES)))


def styled(draw: Callable[Arguments, Drawing]) -> Callable[Arguments, Drawing]:
    """Runs a plotting function in the house style, leaving the user's own settings alone."""

    @functools.wraps(draw)
    def in_style(*arguments: Arguments.args, **options: Arguments.kwargs) -> Drawing:
        with mpl.rc_context(STYLE):
            drawing, is_interactive = draw(*arguments, **options), mpl.is_interactive()
        # A notebook's first figure turns this on. Were it put back with the style, no later one would show.
        mpl.interactive(is_interactive)
        if isinstance(drawing, Axes | Figure) and (figure := drawing.get_figure(root=True)):
            for text in figure.findobj(Text):
                if others := set(filter(None, map(_other_font, set(text.get_text())))):
                    text.set_fontfamily([*text.get_fontfamily(), *sorted(others - {*text.get_fontfamily()})])
        return drawing

    return in_style


@functools.cache
def _other_font(character: str) -> str | None:
    """An installed font for a character that the house font lacks, such as a Hindi or Chinese one."""
    if not character.isprintable() or get_font(findfont(STYLE["font.family"])).get_char_index(ord(character)):
        return None
    upright = [font for font in fontManager.ttflist if (font.style, font.weight) == ("normal", 400)]
    for font in sorted(upright, key=lambda font: ("Sans" not in font.name, font.name)):
        with suppress(OSError, RuntimeError):  # removed or damaged since matplotlib listed it
            # Matplotlib's own Last Resort has a box for every character.
            if "Last Resort" not in font.name and get_font(font.fname).get_char_index(ord(character)):
                return font.name
    return None


def new_axes(ax: Axes | None = None, **figure_options: Any) -> Axes:
    return plt.subplots(**figure_options)[1] if ax is None else ax


def name_rows(ax: Axes, names: Iterable[str], least: int = 0, margin: float = 0.6) -> None:
    """A row for each name, the first at the top, with room for `least` of them."""
    names = list(names)
    ax.set_yticks(range(len(names)), names)
    ax.set_ylim(max(len(names), least) - 1 + margin, -margin)
    ax.tick_params(axis="y", length=0)
    ax.grid(axis="y", visible=False)


def log_axis(axis: Any, steps: tuple[int, ...] | None = None) -> None:
    """Plain numbers on a logarithmic axis: at each power of ten, or at these `steps` within one."""
    if steps:
        axis.set_major_locator(LogLocator(subs=steps))
    axis.set_major_formatter(NUMBERS)
    axis.set_minor_formatter(NullFormatter())


def count_axis(axis: Any) -> None:
    """Whole-number ticks, with thousands marked."""
    axis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(NUMBERS)


def legend_below(ax: Axes, handles: list, labels: list[str]) -> None:
    """Under the title, where it can cover no data."""
    lines = -(-len(labels) // (LEGEND_CHARACTERS // (min(max(map(len, labels)), 79) + 9)))
    columns = -(-len(labels) // lines)
    ax.legend(
        handles,
        labels,
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=columns,
        borderaxespad=0.1,
        borderpad=0.2,
    )
    ax.set_title(ax.get_title("left"), pad=8 + 14 * lines)


def say_instead(ax: Axes, message: str) -> Axes:
    """For a figure with nothing to draw: the reason in its place."""
    ax.text(0.5, 0.5, message, ha="center", va="center", color=GREY, transform=ax.transAxes, wrap=True)
    ax.set_axis_off()
    return ax


def mark_generated(ax: Axes, *tables: pd.DataFrame | pd.Series) -> None:
    """Says so on the figure when a table was counted from the practice web's generated text."""
    figure = ax.get_figure(root=True)
    if figure and any(table.attrs.get("generated") for table in tables):
        figure.supxlabel(GENERATED, x=0.99, ha="right", fontsize=7.5, color=GREY, style="italic")


def save(drawing: Axes | Figure, path: str | os.PathLike[str], table: pd.DataFrame | None = None) -> None:
    """Saves a figure as `path.png` and `path.svg` and, given its table, that as `path.csv`.

    A path that ends in another format, such as `.pdf`, `.eps`, `.tiff` or `.jpg`, gets that one instead.

    >>> counts = cl.counts_over_time(news)
    >>> cl.save(cl.plot.counts_over_time(counts), "figures/years.pdf", counts)
    """
    figure = drawing.get_figure(root=True)
    assert figure is not None
    stem = Path(path)
    ending, files = stem.suffix[1:].lower(), {"png": "png", "svg": "svg"}
    if ending in ("csv", *files):
        stem = stem.with_suffix("")
    elif ending in PICTURE_FORMATS:
        stem, files = stem.with_suffix(""), {ending: stem.suffix[1:]}
    stem.parent.mkdir(parents=True, exist_ok=True)
    with mpl.rc_context({**STYLE, "svg.hashsalt": "corpuslab"}):
        for format, suffix in files.items():
            figure.savefig(f"{stem}.{suffix}", dpi=300, metadata=UNDATED_FILES.get(format))
    if table is not None:
        write_csv(table, f"{stem}.csv")
