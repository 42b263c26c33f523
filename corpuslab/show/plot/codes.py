"""The figure of coded lines."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from corpuslab.errors import CorpusError, shortened
from corpuslab.show.style import legend_below, look_of, mark_generated, new_axes, say_instead, styled
from corpuslab.validate import require_table

MAX_MARKS = 60


@styled
def code_counts(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Draws each code's share of the coded lines, with its interval, for each group.

    Of very many groups, those with the most lines are drawn.

    >>> cl.plot.code_counts(cl.code_counts(corpus, group="source"))
    """
    require_table(table, "scheme", "code", "lines", "share", "low", "high", made_by="code_counts")
    if table.empty:
        return say_instead(new_axes(ax), "No line has a code yet.")
    if len(schemes := list(table["scheme"].unique())) > 1:
        raise CorpusError(f"A figure shows one scheme. Choose it: cl.code_counts(corpus, {schemes[0]!r}).")
    group, codes = table.attrs.get("group"), list(table["code"].unique())
    sizes = table.groupby(group or "code", sort=False)["lines"].first()
    drawn = sizes[sizes.rank(method="first", ascending=False) <= MAX_MARKS // (len(codes) if group else 1)]
    rows = table[table[group or "code"].isin(drawn.index)]
    ax = new_axes(ax, figsize=(6.8, 1.5 + 0.16 * len(rows) + 0.2 * len(drawn)))
    for number, code in enumerate(codes):
        own, (colour, _, shape, _) = rows[rows["code"] == code], look_of(number if group else 0)
        offset = 0.75 * ((number + 0.5) / len(codes) - 0.5) if group else 0
        heights = drawn.index.get_indexer(own[group or "code"]) + offset
        ax.hlines(heights, own["low"], own["high"], colour, linewidth=1.6)
        ax.plot(own["share"], heights, shape, color=colour, markersize=5, clip_on=False)
    names = [shortened(name) + f"\nn = {n:,}" * bool(group) for name, n in drawn.items()]
    ax.set_yticks(range(len(drawn)), names)
    ax.set(xlim=(0, 1), ylim=(len(drawn) - 0.5, -0.5))
    ax.tick_params(axis="y", length=0)
    ax.grid(axis="y", visible=False)
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    whole = "each group's" if group else f"{sizes.iloc[0]:,}"
    ax.set_xlabel(
        f"share of {whole} coded lines, with its {table.attrs.get('confidence', 0.95):.0%} interval"
    )
    left_out = f" (the {len(drawn)} largest of {len(sizes):,} groups)" * (len(drawn) < len(sizes))
    ax.set_title(f"Codes of {shortened(schemes[0], 40)}{left_out}")
    if group:
        legend_below(ax, list(ax.lines), [shortened(code) for code in codes])
        for edge in range(1, len(drawn)):
            ax.axhline(edge - 0.5, color="#E6E6E6", linewidth=0.6)
    mark_generated(ax, table)
    return ax
