"""Figures of a word's company: its sketch, a contrast, the network of collocates, and similar words."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy.sparse.csgraph import shortest_path

from corpuslab.analyse.usage.relations import context_name
from corpuslab.errors import CorpusError, counted, shortened
from corpuslab.show.style import (
    COLOURS,
    GREY,
    LIGHT,
    NUMBERS,
    legend_below,
    look_of,
    mark_generated,
    name_rows,
    new_axes,
    say_instead,
    styled,
)
from corpuslab.validate import require_number, require_table

HEADINGS = {
    "modifier": "modifiers of {}",
    "modifies": "{} modifies",
    "subject": "subjects of {}",
    "subject of": "{} is subject of",
    "object": "objects of {}",
    "object of": "{} is object of",
    "said of": "{} is said of",
    "described as": "{} is …",
    "genitive": "whose {}",
    "genitive of": "{} is genitive of",
    "and/or": "{} and/or …",
    "prepositional phrase": "{} + preposition …",
    "in phrase after": "… preposition + {}",
    "preposition": "prepositions of {}",
}
ACROSS, MAX_HUBS, FEW = 3, 12, 10
SIGNIFICANT = 0.05


def _by_group(table: pd.DataFrame) -> list[tuple[str, pd.DataFrame]]:
    """Each group's name and rows, or the query and all of them."""
    if (group := table.attrs.get("group")) in table.columns:
        return [(str(name), rows) for name, rows in table.groupby(group, sort=False)]
    return [(table.attrs.get("query", "the word"), table)]


@styled
def word_sketch(table: pd.DataFrame, ax: Axes | None = None, *, limit: int = 8) -> Axes:
    """Sets a word sketch out as a dictionary entry: under each relation, its most typical collocates.

    What was seen once is left out, unless there is little else. Each group has its own part.

    >>> cl.plot.word_sketch(cl.word_sketch(corpus, "bilancio"))
    """
    require_table(table, "relation", "item", "frequency", "log_dice", made_by="word_sketch")
    require_number("limit", limit)
    word, parts = table.attrs.get("query", "the word"), _by_group(table)
    if len(parts) > MAX_HUBS:
        raise CorpusError(f"A page holds {MAX_HUBS} groups at most, and this has {len(parts)}. Choose some.")
    names, blocks, line = [], [], 0.0
    for name, rows in parts:
        if table.attrs.get("group") in table.columns:
            names.append((line, name))
            line += 1.5
        ends = [line] * ACROSS
        repeated = rows[rows["frequency"] > 1]
        for relation, own in (repeated if len(repeated) >= FEW else rows).groupby("relation", sort=False):
            shown = own.head(limit)
            column = ends.index(min(ends))
            blocks.append((column, ends[column], str(relation), shown))
            ends[column] += len(shown) + 2
        line = max(ends)
    ax = new_axes(ax, figsize=(7.6, 0.9 + 0.165 * max(line, 6)))
    mark_generated(ax, table)
    if table.empty:
        return say_instead(ax, f"{shortened(word)} has no collocates here. Is it a lemma of this corpus?")
    for top, name in names:
        ax.text(0, top, shortened(name, 60), va="center", weight="bold", size=10)
    for column, top, relation, rows in blocks:
        heading = HEADINGS.get(relation, relation).format(shortened(word, 14))
        ax.text(column, top, heading, va="center", weight="bold", size=8, color=COLOURS[0])
        ax.plot([column, column + 0.92], [top + 0.5] * 2, color=LIGHT, linewidth=0.7)
        for at, (item, times, dice) in enumerate(rows[["item", "frequency", "log_dice"]].to_numpy(), 1):
            y = top + at + 0.15
            ax.text(column, y, shortened(item, 23), va="center", size=8)
            ax.text(column + 0.78, y, f"{times:,}", va="center", ha="right", size=7.5)
            ax.text(column + 0.92, y, f"{dice:.1f}", va="center", ha="right", size=7.5, color=GREY)
    about = [table.attrs.get("upos"), counted(table.attrs["hits"], "use") if "hits" in table.attrs else ""]
    ax.set_title("  ·  ".join(filter(None, [shortened(word), *about])), size=13)
    ax.set_title("frequency, logDice", loc="right", size=7.5, weight="normal", color=GREY)
    ax.set(xlim=(0, ACROSS), ylim=(max(line, 6) - 1, -1))
    ax.set_axis_off()
    return ax


@styled
def contrast(table: pd.DataFrame, ax: Axes | None = None, *, limit: int = 24) -> Axes:
    """Draws the collocates that most surely lean to one side, with the significant ones in full colour.

    >>> cl.plot.contrast(cl.contrast(cl.collocations(corpus, "bilancio"), cl.collocations(corpus, "spesa")))
    """
    counts = ["frequency_first", "frequency_second"]
    require_table(table, "item", *counts, "log_ratio", "p_adjusted", made_by="contrast")
    require_number("limit", limit)
    sides = [table[table["log_ratio"] * sign > 0].head(-(-limit // 2)) for sign in (1, -1)]
    top = pd.concat(sides).sort_values("log_ratio", ascending=False, kind="stable")
    ax = new_axes(ax, figsize=(6.8, 1.5 + 0.2 * max(len(top), 4)))
    mark_generated(ax, table)
    if top.empty:
        return say_instead(ax, "No collocate leans to either side.")
    names = table.attrs.get("names", ["first", "second"])
    whose, ranking = table.attrs.get("groups", names), table.attrs.get("ranking", ())
    colours = [look_of(place, name, ranking).colour for place, name in enumerate(whose)]
    for sign, colour in zip((1, -1), colours, strict=True):
        for is_sure in (True, False):
            chosen = (top["log_ratio"] * sign > 0) & ((top["p_adjusted"] <= SIGNIFICANT) == is_sure)
            ax.barh(
                np.flatnonzero(chosen), -top["log_ratio"][chosen], color=colour, alpha=1 if is_sure else 0.3
            )
    labels = top["item"].map(shortened)
    if "relation" in top:
        labels = top["relation"].combine(labels, context_name)
    first, second = (top[name].astype("string").fillna("few") for name in counts)
    name_rows(ax, labels + "  (" + first + " : " + second + ")", 4)
    ax.locator_params("x", integer=True)  # whole powers of two
    ax.xaxis.set_major_formatter(lambda value, _: f"{2 ** abs(value):.3g}×")
    ax.axvline(0, color="0.3", linewidth=0.8)
    ax.set(title="What sets them apart", xlabel="Times as likely; pale bars may be chance")
    keys = [ax.plot([], [], arrow, color=colour)[0] for arrow, colour in zip("<>", colours, strict=True)]
    legend_below(ax, keys, [shortened(name, 36) for name in names])
    return ax


@styled
def network(
    tables: pd.DataFrame | Sequence[pd.DataFrame], ax: Axes | None = None, *, limit: int = 10
) -> Axes:
    """Draws the collocation network: words or groups, each joined to its best collocates by logDice.

    Give a table of collocations or a sketch, or a list of them. A shared collocate lies between its words,
    and a thicker line is a stronger tie. Add the tables of some collocates to go a step further out.

    >>> cl.plot.network([cl.collocations(corpus, word, stop_words=True) for word in ("bilancio", "spesa")])
    """
    listed: list[Any] = list(tables) if isinstance(tables, list | tuple) else [tables]
    require_number("limit", limit)
    ties: dict[tuple[str, str], float] = {}
    hubs: list[str] = []
    colours = {}
    for table in listed:
        require_table(table, "item", "log_dice", made_by="collocations")
        for name, rows in _by_group(table):
            query = table.attrs.get("query", name)
            hubs.append(hub := name if name == query or len(listed) == 1 else f"{query}, {name}")
            colours[hub] = look_of(len(hubs) - 1, name, table.attrs.get("ranking", ())).colour
            best = rows[rows["item"] != query].sort_values("log_dice", ascending=False, kind="stable")
            best = best.drop_duplicates("item").head(limit)
            ties |= {(hub, item): dice for item, dice in zip(best["item"], best["log_dice"], strict=True)}
    if len(hubs) > MAX_HUBS:
        raise CorpusError(
            f"A network holds {MAX_HUBS} words or groups at most, not {len(hubs)}. Choose some."
        )
    ax = new_axes(ax, figsize=(7.6, min(4 + len(ties) / 20, 9)))
    mark_generated(ax, *listed)
    if not ties:
        return say_instead(ax, "There are no collocates to draw.")
    nodes = list(dict.fromkeys(name for pair in ties for name in pair))
    ends = np.array([[nodes.index(name) for name in pair] for pair in ties])
    places, strengths = _laid_out(ends, len(nodes)), np.array(list(ties.values()))
    widths = 0.6 + 2.4 * (strengths - strengths.min()) / max(np.ptp(strengths), 1)
    for (hub, _), pair, width in zip(ties, ends, widths, strict=True):
        ax.plot(*places[pair].T, color=colours[hub], linewidth=width, alpha=0.45)
    for name, (x, y) in zip(nodes, places, strict=True):
        box = {"boxstyle": "round,pad=0.2", "facecolor": colours.get(name, "white"), "linewidth": 0}
        look: dict[str, Any] = (
            {"color": "white", "weight": "bold", "size": 9} if name in colours else {"size": 8}
        )
        ax.text(x, y, shortened(name, 22), ha="center", va="center", bbox=box, **look)
    ax.set_title("Collocation network")
    ax.margins(0.08)
    ax.set_axis_off()
    return ax


def _laid_out(ends: np.ndarray, count: int) -> np.ndarray:
    """Places whose distances are like those along the ties (stress majorisation), with room for the names."""
    joined = np.zeros((count, count))
    joined[ends[:, 0], ends[:, 1]] = 1
    wanted = np.nan_to_num(shortest_path(joined, directed=False), posinf=3.5)
    weights = np.divide(1, wanted**2, out=np.zeros_like(wanted), where=wanted > 0)
    places = np.random.default_rng(0).normal(size=(count, 2))
    for _ in range(300):
        apart = places[:, None] - places
        aims = places + apart * (wanted / np.linalg.norm(apart, axis=2).clip(1e-9))[..., None]
        places = (places + (weights[..., None] * aims).sum(axis=1) / weights.sum(axis=1)[:, None]) / 2
    places /= np.ptp(places, axis=0).clip(1e-9)
    for _ in range(60):  # names are wide, so those side by side are moved up and down
        across, up = np.moveaxis(places[:, None] - places, 2, 0)
        places[:, 1] += 0.005 * (np.sign(up) * (abs(across) < 0.15) * (abs(up) < 0.04)).sum(axis=1)
    return places


@styled
def similar_words(table: pd.DataFrame, ax: Axes | None = None, *, limit: int = 15) -> Axes:
    """Draws the words that are used most like a word, each with the contexts that count most for it.

    >>> cl.plot.similar_words(cl.similar_words(corpus, "bilancio"))
    """
    require_table(table, "item", "similarity", "contexts", made_by="similar_words")
    require_number("limit", limit)
    top, word = table.head(limit), shortened(table.attrs.get("query", "the word"))
    ax = new_axes(ax, figsize=(7.6, 1.1 + 0.22 * max(len(top), 4)))
    mark_generated(ax, table)
    if top.empty:
        return say_instead(ax, f"No word shares enough contexts with {word}.")
    ax.barh(range(len(top)), top["similarity"], 0.6)
    name_rows(ax, map(shortened, top["item"]), 4)
    beside = ax.secondary_yaxis("right")
    evidence = [shortened(";  ".join(contexts[:3]), 72) for contexts in top["contexts"]]
    beside.set_yticks(range(len(top)), evidence, size=7.5, color="0.35")
    beside.tick_params(length=0)
    beside.spines["right"].set_visible(False)
    ax.xaxis.set_major_formatter(NUMBERS)
    ax.set(title=f"Words used like {word}", xlabel="Similarity")
    return ax
