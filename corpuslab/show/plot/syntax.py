"""Figures of what `annotate` adds on request: the commonest names, and a sentence's tree."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.patches import Patch
from matplotlib.textpath import TextToPath

from corpuslab.errors import CorpusError, shortened
from corpuslab.show.style import (
    GREY,
    THE_REST,
    count_axis,
    legend_below,
    look_of,
    mark_generated,
    new_axes,
    say_instead,
    styled,
)
from corpuslab.validate import require_number, require_table

KINDS = {"PER": "People", "LOC": "Places", "ORG": "Organisations", "MISC": "Others"}
LOOKS = {kind: look_of(place) for place, kind in enumerate(KINDS)}
MAX_WORDS = 120
# A tree is laid out in points: the height of a level of arcs, the least gap between words, and type sizes.
LEVEL, GAP, WORD_SIZE, LABEL_SIZE = 14, 10, 10, 7


@styled
def entities(table: pd.DataFrame, ax: Axes | None = None, *, limit: int = 20) -> Axes:
    """Draws the most frequent names, each in the colour of its kind.

    >>> cl.plot.entities(cl.entities(corpus))
    """
    require_table(table, "item", "kind", "frequency", "documents", made_by="entities")
    require_number("limit", limit, least=1)
    top = table.head(limit)
    ax = new_axes(ax, figsize=(6.8, 1.3 + 0.2 * max(len(top), 4)))
    mark_generated(ax, table)
    if top.empty:
        return say_instead(ax, "No names were found.")
    places = np.arange(len(top))
    colours, _, _, hatches = zip(*(LOOKS.get(kind, THE_REST) for kind in top["kind"]), strict=True)
    bars = ax.barh(places, top["frequency"], 0.7, color=colours, hatch=hatches)
    counts = zip(top["frequency"], top["documents"], strict=True)
    ax.bar_label(bars, [f"{times:,} ({documents:,})" for times, documents in counts], padding=3, fontsize=7.5)
    ax.set_yticks(places, [shortened(item, 34) for item in top["item"]])
    ax.set(ylim=(max(len(top), 4) - 0.4, -0.6), xlim=(0, 1.18 * top["frequency"].max()))
    ax.set(title="The most frequent names", xlabel="Times named; in brackets, in how many documents")
    ax.tick_params(axis="y", length=0)
    ax.grid(False, axis="y")
    count_axis(ax.xaxis)
    if kinds := [kind for kind in KINDS if kind in set(top["kind"])]:
        legend_below(ax, [Patch(**LOOKS[kind].bar) for kind in kinds], [KINDS[kind] for kind in kinds])
    return ax


@styled
def tree(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Draws a sentence's dependency tree: an arrow leads from each word's head to it.

    The table is from `cl.tree`, or rows of `corpus.tokens()`, of which the first sentence is drawn.

    >>> cl.plot.tree(cl.tree(corpus, "bilancio"))
    """
    require_table(table, "word", "head", "deprel", made_by="tree")
    tokens = _first_sentence(table)
    words, relations = [shortened(word) for word in tokens["word"]], tokens["deprel"].tolist()
    heads = tokens["head"].fillna(-1).astype(int).to_numpy() - 1
    tags, kinds = (list(tokens.get(name, ["_"] * len(words))) for name in ("upos", "entity"))
    arcs = [(head, word) for word, head in enumerate(heads) if head >= 0]
    levels = _levels(arcs, len(words))
    places, width = _places(words, tags, arcs, relations)
    top, bottom = LEVEL * (max(levels.values(), default=0) + 1) + 6, -40 if set(kinds) - {"_"} else -30
    ax = new_axes(ax, figsize=(max(width / 72 + 0.15, 2.8), (top + 12 - bottom) / 72 + 0.3))
    mark_generated(ax, table)
    ax.set(xlim=(0, width), ylim=(bottom, top + 12))
    ax.set_axis_off()

    def arrow(word: int, xs: list[float], height: float) -> None:
        ax.plot(
            [*xs, places[word], places[word]], [*[0, height][: len(xs)], height, 3], color=GREY, linewidth=0.8
        )
        ax.plot(places[word], 2, "v", color=GREY, markersize=3.5)
        middle, box = (
            np.mean([places[word], *xs[:1]]),
            {"facecolor": "white", "edgecolor": "none", "pad": 0.8},
        )
        ax.text(middle, height, relations[word], size=LABEL_SIZE, ha="center", va="center", bbox=box)

    for head, word in arcs:
        arrow(word, [places[head] + 4 * np.sign(word - head)] * 2, LEVEL * levels[head, word])
    for root in np.flatnonzero(heads == -1).tolist():
        arrow(root, [], top)
    for place, form, tag, kind, is_match in zip(
        places, words, tags, kinds, tokens.get("match", [False] * len(words)), strict=True
    ):
        colour, weight = LOOKS[kind].colour if kind in LOOKS else "black", "bold" if is_match else "normal"
        ax.text(place, -12, form, size=WORD_SIZE, ha="center", color=colour, weight=weight)
        for depth, label, shade in ((-24, tag, GREY), (-35, kind, colour)):
            ax.text(place, depth, "" if label == "_" else label, size=LABEL_SIZE, ha="center", color=shade)
    return ax


def _first_sentence(table: pd.DataFrame) -> pd.DataFrame:
    keys = table[[name for name in ("document", "sentence") if name in table]]
    tokens = table[(keys == keys.iloc[0]).all(axis=1)] if keys.size else table
    if tokens["head"].isna().all():
        raise CorpusError("These tokens have no heads, so there is no tree to draw.")
    if tokens["head"].max() > len(tokens) or not (tokens["head"] == 0).any():
        raise CorpusError("These tokens are only a part of a sentence. cl.tree gives a whole one.")
    if len(tokens) > MAX_WORDS:
        raise CorpusError(
            f"This sentence has {len(tokens):,} tokens. A tree of over {MAX_WORDS} cannot be read."
        )
    return tokens


def _levels(arcs: list[tuple[int, int]], size: int) -> dict[tuple[int, int], int]:
    """Each arc lies just above the shorter ones beneath it."""
    levels, heights = {}, np.zeros(size, int)  # over the gap after each word
    for arc in sorted(arcs, key=lambda arc: abs(arc[0] - arc[1])):
        gaps = heights[min(arc) : max(arc)]
        gaps[:] = levels[arc] = gaps.max(initial=0) + 1
    return levels


def _places(
    words: list[str], tags: list[str], arcs: list[tuple[int, int]], relations: list[str]
) -> tuple[np.ndarray, float]:
    """The middle of each word, with room for the label of an arc between neighbours; and the whole width."""

    def width(text: str, size: float) -> float:
        font = FontProperties(size=size, weight="bold")
        return TextToPath().get_text_width_height_descent(text, font, False)[0]

    widths = np.array(
        [max(width(word, WORD_SIZE), width(tag, LABEL_SIZE)) for word, tag in zip(words, tags, strict=True)]
    )
    steps = (widths + np.append(0, widths[:-1]) + GAP) / 2
    for head, word in arcs:
        if abs(head - word) == 1:
            steps[max(head, word)] = max(steps[max(head, word)], width(relations[word], LABEL_SIZE) + GAP)
    return np.cumsum(steps), steps.sum() + (widths[-1] + GAP) / 2
