"""A query's hits in their context."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd
import polars as pl

from corpuslab.analyse.groups import Grouping, Groups, date_columns
from corpuslab.arrays import run_starts
from corpuslab.errors import CorpusError, unknown
from corpuslab.parallel import in_threads, progress
from corpuslab.query.hits import Hits, Search
from corpuslab.query.kwic import STORED, passages, surroundings
from corpuslab.query.pairs import node_and_collocate
from corpuslab.query.pattern import Query, has_target
from corpuslab.query.subqueries import counted
from corpuslab.query.text import Spans, Text
from corpuslab.store.shards import SCHEMA
from corpuslab.store.views import StoredCorpus
from corpuslab.validate import as_list, require_flags, require_number

SORTS = ("left", "right", "match", "target")
POSITION = re.compile(r"[LR][1-9]\d{0,2}")
SORTED_TOKENS = 3
MAX_LINES = 1_000_000
MAX_TOKENS = 50_000_000  # in all the lines of one table
READ_TOKENS, READ_LINES_A_SECOND = 1_000_000, 5000  # documents are read so many tokens at a time
LAST = np.iinfo(np.int32).max
# Hits are the columns of an array. Its last rows say where they are, and those above give their order.
START, END = -2, -1
LINE = {"left": pl.String, "match": pl.String, "right": pl.String, "start": pl.Int64, "end": pl.Int64}
COLLOCATE = {"collocate": pl.String, "collocate_at": pl.Int64}


def concordance(
    corpus: StoredCorpus,
    query: str,
    limit: int | None = None,
    *,
    page: int = 1,
    sort: str | Sequence[str] | None = None,
    sample: int | None = None,
    seed: int = 0,
    group: Grouping | None = None,
    context: int | str = 8,
    columns: Sequence[str] = ("source", "date"),
    inflected: bool = False,
    quoted: bool | None = None,
    collocate: bool = False,
) -> pd.DataFrame:
    """Shows how a word or phrase is used: each hit as a line with its context (KWIC).

    The columns are `left, match, right, document, url`, other `columns`, and the match's `start` and `end` in
    the text. `attrs["hits"]` and `attrs["documents"]` count all that was found. A token marked with `@` in
    CQL is shown as `target`.

    The query is a phrase in any case, with `*` for any letters and `|` between alternatives; or CQL.
    `inflected` lets a phrase's words take any form. `quoted` keeps the hits that fill their quotation marks
    (True), or the others (False). `limit` lines make a `page`; without it all come. `sort` is "left",
    "right", "match", "target" or positions such as ["L1", "R2"]; else lines are in the corpus's order.
    `sample` draws that many hits first. `group` puts together the lines of each value of a column, or of each
    period; a line with two tags is under both. `context` is a number of tokens, or "sentence".

    `collocate=True` is for the query of a row of `cl.collocations` or `cl.word_sketch`. The match is then the
    word studied, and `collocate` is the other. `collocate_at` is its place in `right` or, below 0, in `left`.

    >>> cl.concordance(corpus, '[lemma="approvare"] []{0,2} [upos="NOUN"] within s', limit=20, sort="right")
    """
    _check(limit, page, sample, seed, context)
    require_flags(collocate=collocate)
    search = Search(corpus, [query], inflected, quoted=quoted)
    marked = list(COLLOCATE) if collocate else ["target"] * has_target(search.queries[0].pattern)
    keys = _sort_keys(sort, bool(marked))
    groups = None if group is None else Groups.of(corpus, group)
    column = None if groups is None else groups.column
    shown = [one for name in as_list(columns) for one in (date_columns(corpus) if name == "date" else [name])]
    names = [name for name in dict.fromkeys(["url", *shown]) if name not in ("id", column)]
    _check_columns(corpus, names, column, marked)
    order = partial(_ordering, keys, search.view.alphabet if keys else None, search.queries[0], collocate)
    first = (page - 1) * (limit or 0)
    last = None if limit is None else first + limit
    if sample is None:
        chosen, counts = _least(search, order, last, groups)
    else:
        chosen, counts = _least(
            search, lambda hits: [_lots(hits, seed), hits.documents, *order(hits)], sample
        )
        documents, chosen = chosen[1], chosen[2:]
        if groups is not None:
            places, numbers = groups.find(documents)
            chosen = np.vstack([numbers, chosen[:, places]])
        counts["lines"] = chosen.shape[1]
    chosen = chosen[:, np.lexsort(chosen[::-1])][:, first:last]
    lines = _lines(corpus, search, chosen, context, names, marked)
    if groups is not None:
        lines.insert_column(5 + len(marked), groups.names.gather(chosen[0]))
    return corpus.result(lines, query=query, sample=sample, group=column, first=first, **counts)


def _check(limit: int | None, page: int, sample: int | None, seed: int, context: int | str) -> None:
    require_number("limit", limit, optional=True)
    require_number("sample", sample, optional=True)
    require_number("page", page, least=1)
    require_number("seed", seed)
    if not isinstance(context, str):
        require_number("context", context)
    elif context != "sentence":
        raise CorpusError(f'context is a number of tokens, or "sentence", not {context!r}.')
    if limit is None and page > 1:
        raise CorpusError("page needs a limit, which says how many lines a page has.")


def _sort_keys(sort: str | Sequence[str] | None, is_marked: bool) -> list[str]:
    """Single positions, the weightiest first. M1 is the first token of the match."""
    keys: list[str] = []
    for key in [] if sort is None else ["match", "right"] if as_list(sort) == ["match"] else as_list(sort):
        if key not in SORTS and not POSITION.fullmatch(str(key).upper()):
            choices = f'{", ".join(SORTS)}, or positions such as ["L1", "R2"]'
            raise CorpusError(f"sort is one of {choices}, not {key!r}.")
        if key == "target" and not is_marked:
            raise CorpusError('To sort by the target, mark a token of the query with @, as in "in" @[] "di".')
        steps = range(1, 2 if key == "target" else SORTED_TOKENS + 1)
        keys += [f"{key[0].upper()}{step}" for step in steps] if key in SORTS else [key.upper()]
    return list(dict.fromkeys(keys))


def _check_columns(corpus: StoredCorpus, names: list[str], group: str | None, own: list[str]) -> None:
    known = [name for name in corpus.columns if name != "text"]
    if missing := [name for name in names if name not in known]:
        raise unknown("column of metadata", missing[0], known)
    if taken := [name for name in [*names, group] if name in (*LINE, "document", *own)]:
        raise CorpusError(f"A concordance has a column {taken[0]!r} of its own, so it cannot show yours.")


def _ordering(
    keys: list[str], ranks: np.ndarray | None, query: Query, collocate: bool, hits: Hits
) -> list[np.ndarray]:
    """The numbers to sort hits by, one array for each key."""
    if ranks is None:
        return []
    (opening, closing), collocates = hits.document_limits, None
    if collocate:
        (starts, ends), collocates = node_and_collocate(hits.text, query, hits.starts, hits.ends)
        hits = replace(hits, starts=starts, ends=ends)

    def ranked(key: str) -> np.ndarray:
        side, step = key[0], int(key[1:]) - 1
        if side == "L":
            inside = (places := hits.starts - 1 - step) >= opening
        elif side == "R":
            inside = (places := hits.ends + step) < closing
        else:
            starts, ends = (collocates or hits.counted(query)) if side == "T" else (hits.starts, hits.ends)
            inside = (places := starts + step) < ends
        return np.where(inside, ranks.take(hits.text.types(places)), -1 if side == "M" else LAST)

    return list(map(ranked, keys))


def _lots(hits: Hits, seed: int) -> np.ndarray:
    """A random number for each hit (by SplitMix64), which does not depend on how the corpus is sharded."""
    places = hits.starts - hits.document_limits[0]
    mixed = ((hits.documents.astype(np.int64) << 32) + places).view(np.uint64)
    mixed ^= np.random.SeedSequence(seed).generate_state(1, np.uint64)
    for factor in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        mixed *= np.uint64(factor)
        mixed ^= mixed >> np.uint64(31)
    return mixed.view(np.int64)


def _smallest(keys: Sequence[np.ndarray], count: int, among: int) -> np.ndarray:
    """Which `count` come first by these keys, in no order. Ties go to the earlier."""
    sure, tied = [], np.arange(among if keys else min(among, count))
    for key in keys:
        if not 0 < count < len(tied):
            break
        values = key[tied]
        edge = np.partition(values, count - 1)[count - 1]
        sure.append(tied[values < edge])
        tied, count = tied[values == edge], count - len(sure[-1])
    return np.concatenate([*sure, tied[:count]])


def _least(
    search: Search, order: Callable[[Hits], list[np.ndarray]], count: int | None, groups: Groups | None = None
) -> tuple[np.ndarray, dict[str, int]]:
    """The first hits by group and then in an order, or all; and the counts of what was found."""
    most = MAX_LINES + 1 if count is None else min(count, MAX_LINES + 1)

    def best(hits: Hits) -> tuple[np.ndarray, list[int]]:
        counts, keys = [len(hits.starts), hits.count_documents()], []
        if groups is not None:
            places, numbers = groups.find(hits.documents)
            hits, keys = hits.where(places), [numbers]
        keys += order(hits)
        kept = _smallest(keys, most, len(hits.starts))
        rows = [key[kept] for key in keys]
        return np.array([*rows, hits.starts[kept], hits.ends[kept]]), [*counts, len(hits.starts)]

    def pruned(parts: list[np.ndarray]) -> np.ndarray:
        together = np.hstack(parts)
        return together[:, _smallest(list(together), most, together.shape[1])]

    parts, counts, held = [], np.zeros(3, np.int64), 0
    for part, own in search.map(best):
        parts.append(part)
        counts += own
        if (held := held + part.shape[1]) > MAX_LINES and most > MAX_LINES:
            raise _too_many(f"more than {MAX_LINES:,} lines")
        if held > 2 * most + 10_000:
            parts, held = [pruned(parts)], most
    return pruned(parts or [np.zeros((4, 0), np.int64)]), dict(
        zip(("hits", "documents", "lines"), counts.tolist(), strict=True)
    )


def _too_many(what: str) -> CorpusError:
    return CorpusError(
        f"That would take {what}. Ask for the first with limit=100, or a random few with sample=100, "
        "or narrow the query. cl.match_counts counts any number of hits."
    )


def _parts(search: Search, starts: np.ndarray) -> list[tuple[range, slice]]:
    """Which of some hits, in order, are read together, and from which shards."""
    texts, limits = search.texts()[0], search.view.document_starts
    numbers = np.searchsorted(search.view.offsets[[one.start for one in texts]], starts, "right") - 1
    rows = np.searchsorted(limits, starts, "right") - 1
    sizes = (limits[rows + 1] - limits[rows]) * (np.diff(rows, prepend=-1) > 0)
    edges = [*run_starts(numbers + np.cumsum(sizes) // READ_TOKENS).tolist(), len(starts)]
    return [(texts[numbers[first]], slice(first, past)) for first, past in pairwise(edges)]


def _lines(
    corpus: StoredCorpus,
    search: Search,
    chosen: np.ndarray,
    context: int | str,
    names: list[str],
    marked: list[str],
) -> pl.DataFrame:
    in_place = np.argsort(chosen[START], kind="stable")
    starts, ends = chosen[START:, in_place]
    corrected = corpus.snapshot().correction_files
    at_hand = [name for name in names if name in STORED and name not in corrected]
    query, parts = search.queries[0], _parts(search, starts)
    texts, around, collocates = {shards: search.text(shards) for shards, _ in parts}, [], []
    for shards, part in parts:
        if "collocate" in marked:
            hits = starts[part].copy(), ends[part].copy()
            (starts[part], ends[part]), other = node_and_collocate(texts[shards], query, *hits)
            collocates.append(other)
        firsts, pasts = surroundings(texts[shards], starts[part], ends[part], context)
        if collocates:  # a line reaches its collocate, however little context is asked for
            firsts, pasts = np.minimum(firsts, other[0]), np.maximum(pasts, other[1])
        around.append((firsts, pasts))
    if sum((pasts - firsts).sum() for firsts, pasts in around) > MAX_TOKENS:
        raise _too_many(f"more than {MAX_TOKENS:,} tokens of text")
    schema = (
        LINE
        | {name: COLLOCATE.get(name, pl.String) for name in ("id", *marked)}
        | {name: SCHEMA[name] for name in at_hand}
        | {"_number": pl.Int64}
    )

    def read(number: int) -> dict[str, Sequence]:
        text, part = search.text(parts[number][0]), parts[number][1]
        targets = counted(text, query, starts[part], ends[part]) if "target" in marked else None
        numbers = search.view.documents(text.rows(starts[part])).tolist()
        cut = passages(text, starts[part], ends[part], around[number], ["id", *at_hand], targets)
        placed = _placed(text, cut, starts[part], collocates[number], around[number]) if collocates else {}
        return cut | placed | {"_number": numbers}

    found: dict[str, list] = {name: [] for name in schema}
    with progress("Reading lines", len(starts), "lines") as bar:
        for some in in_threads(read, range(len(parts)), len(starts) / READ_LINES_A_SECOND):
            bar.update(len(some["match"]))
            for name, values in found.items():
                values += some[name]
    order, others = np.argsort(in_place).tolist(), [name for name in names if name not in at_hand]
    found = {name: [values[place] for place in order] for name, values in found.items()}
    stored = corpus.table(others)[pl.Series(found["_number"], dtype=pl.Int64)] if others else pl.DataFrame()
    return pl.DataFrame(
        [
            stored[name]
            if name in others
            else pl.Series("document" if name == "id" else name, found[name], schema[name])
            for name in ("left", "match", "right", *marked, "id", *names, "start", "end")
        ]
    )


def _placed(
    text: Text, lines: dict[str, Sequence], nodes: np.ndarray, collocates: Spans, around: Spans
) -> dict[str, Sequence]:
    """`COLLOCATE` for these lines. The same passages, cut at the collocate, tell where it stands."""
    starts, ends = collocates
    cut = passages(text, starts, np.maximum(ends, starts + 1), around, [])
    words, places = [], []
    for at, (word, is_before) in enumerate(zip(cut["match"], starts < nodes, strict=True)):
        left, right, is_there = lines["left"][at], lines["right"][at], starts[at] not in (ends[at], nodes[at])
        words.append(word if is_there else None)
        if is_before:
            places.append(left.find(word, len(cut["left"][at])) - len(left))
        else:
            places.append(right.rfind(word, 0, len(right) - len(cut["right"][at])) if is_there else None)
    return {"collocate": words, "collocate_at": places}
