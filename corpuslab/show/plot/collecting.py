"""Figures of collecting: the crawler's policies, BootCaT's rounds, and the funnel."""

import textwrap

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from corpuslab.show.style import (
    COLOURS,
    GREY,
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

REASONS_SHOWN = 8


@styled
def compare_policies(curves: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Draws relevant pages against pages fetched, a curve for each policy of `cl.compare_policies`.

    >>> cl.plot.compare_policies(cl.compare_policies(corpus, seeds, topic))  # doctest: +SKIP
    """
    require_table(curves, "policy", "fetched", "relevant", "found", made_by="compare_policies")
    ax = new_axes(ax)
    ax.set_title("Relevant pages found, by visiting policy")
    if not curves["relevant"].any():
        return say_instead(ax, "No crawl found a relevant page.")
    for number, (policy, curve) in enumerate(curves.groupby("policy", sort=False)):
        look: dict = look_of(number).line | {
            "markersize": 4,
            "markevery": (0.03 * number, 0.2),
        }  # curves may coincide
        ax.plot([0, *curve["fetched"]], [0, *curve["found"]], label=str(policy), **look)
    ax.set(xlabel="Pages fetched", ylabel="Relevant pages among them", xlim=(0, None), ylim=(0, None))
    count_axis(ax.xaxis)
    count_axis(ax.yaxis)
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1))
    mark_generated(ax, curves)
    return ax


@styled
def bootcat(table: pd.DataFrame) -> Figure:
    """Draws, round by round, how the corpus grew and how far the new documents are from the first.

    >>> cl.plot.bootcat(cl.bootcat(corpus, ["stella", "pianeta", "orbita"]))  # doctest: +SKIP
    """
    require_table(table, "round", "documents", "new_documents", "duplicates", "drift", made_by="bootcat")
    figure, (growth, drift) = plt.subplots(1, 2, figsize=(6.8, 3.8))
    rounds, earlier = table["round"], table["documents"] - table["new_documents"]
    growth.bar(rounds, earlier, color=LIGHT, label="from earlier rounds")
    growth.bar(rounds, table["new_documents"], bottom=earlier, color=COLOURS[0], label="new")
    copies, kept = table["duplicates"], table["documents"]
    top = growth.bar(rounds, copies, bottom=kept, **look_of(1).bar, label="near-duplicates, left out")
    growth.bar_label(top, [f"+{count:,}" for count in table["new_documents"]], padding=2, color=COLOURS[0])
    growth.set(title="Growth", ylabel="Documents", ylim=(0, 1.12 * (kept + copies).max()))
    count_axis(growth.yaxis)
    drift.plot(
        rounds, table["seed_share"], "s--", color=COLOURS[2], label="share with one of the first seeds"
    )
    drift.plot(rounds, table["drift"], "o-", color=COLOURS[3], label="distance from round 1's vocabulary")
    drift.set(title="Drift of the new documents", ylim=(-0.04, 1.04))
    for ax in (growth, drift):
        ax.set(xlabel="Round", xlim=(0.4, len(table) + 0.6), xticks=rounds[:: len(table) // 12 + 1])
        ax.grid(axis="x", visible=False)
        ax.legend(loc="upper left", bbox_to_anchor=(0, -0.2), borderaxespad=0)
    mark_generated(growth, table)
    return figure


@styled
def funnel(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Draws where inputs were lost: a bar for each step, and between two steps a piece for each reason.

    >>> cl.plot.funnel(cl.funnel(corpus))
    """
    require_table(table, "step", "reason", "count", made_by="funnel")
    bars: list[tuple[str, int, int, str]] = []  # label, left end, length, colour
    for name, rows in table.groupby("step", sort=False):
        reached = int(rows["count"][rows["reason"].isna()].sum())
        losses = list(rows.dropna(subset="reason")[["reason", "count"]].itertuples(index=False, name=None))
        if len(losses) > REASONS_SHOWN:
            named, rest = losses[: REASONS_SHOWN - 1], losses[REASONS_SHOWN - 1 :]
            losses = [*named, ("other reasons", sum(count for _, count in rest))]
        left = reached + sum(count for _, count in losses)
        for reason, count in losses:
            left -= count
            bars.append((textwrap.shorten(reason, 44, placeholder="…"), left, count, COLOURS[1]))
        bars.append((str(name), 0, reached, GREY if name == "queries" else COLOURS[0]))

    ax = new_axes(ax, figsize=(6.8, 1.2 + 0.27 * len(bars)))
    labels, lefts, lengths, colours = zip(*bars, strict=True)
    lost = [colour == COLOURS[1] for colour in colours]
    drawn = ax.barh(range(len(bars)), lengths, 0.68, lefts, color=colours, edgecolor=colours, linewidth=0.6)
    ax.bar_label(
        drawn, [f"{'−' * gone}{count:,}" for gone, count in zip(lost, lengths, strict=True)], padding=3
    )
    name_rows(ax, labels)
    for label, gone in zip(ax.get_yticklabels(), lost, strict=True):
        label.set(color=COLOURS[1] if gone else "black", fontweight="normal" if gone else "bold")
    ax.set(xlim=(0, 1.13 * max(1, *lengths)), xlabel="Number")
    ax.set_title(f"From {labels[0]} to documents" if len(bars) > 1 else "Documents")
    count_axis(ax.xaxis)
    mark_generated(ax, table)
    return ax
