"""The words that keep a query company."""

import hashlib
from collections import OrderedDict

import numpy as np
import pandas as pd
import polars as pl

from corpuslab.analyse.periods import require_choice
from corpuslab.analyse.query import pattern as p
from corpuslab.analyse.query.lookup import stretches
from corpuslab.analyse.query.matcher import Walk, covered
from corpuslab.analyse.query.parse import parse_relation
from corpuslab.analyse.query.search import Hits, Search
from corpuslab.analyse.query.vocabulary import folded
from corpuslab.analyse.units import LEXICAL
from corpuslab.errors import CorpusError, require_number
from corpuslab.language.index import Index
from corpuslab.language.layers import Layer
from corpuslab.language.terms import StopWords, is_stop_word
from corpuslab.store.corpus import StoredCorpus

MEASURES = ("log_dice", "mi", "t_score", "log_likelihood")
MAX_WINDOW = 1000
KEPT_TOTALS = 4
_totals: OrderedDict[tuple, np.ndarray] = OrderedDict()


def collocations(
    corpus: StoredCorpus,
    query: str,
    window: int | tuple[int, int] = 5,
    *,
    pattern: str | None = None,
    unit: str = "word",
    sort: str = "log_dice",
    min_frequency: int = 3,
    stop_words: StopWords = False,
    limit: int | None = None,
) -> pd.DataFrame:
    """`item, frequency, corpus_frequency, expected, log_dice, mi, t_score, log_likelihood`, the strongest first.

    A collocate is a word, or with `unit="lemma"` a lemma, within `window` tokens of a hit: one number, or
    (left, right). Windows stay in the document, or in the sentence for a query that ends `within s`.
    A token near two hits counts once. `pattern` is CQL: one token, such as `[upos="ADJ"]`, keeps those
    collocates; a sequence with `_` for the hit replaces the window, and its far end is the collocate.

    >>> cl.collocations(corpus, '[lemma="approvare"]', pattern='_ [upos="DET"]? [upos="NOUN"]', unit="lemma")
    """
    require_choice("unit", unit, ("word", "lemma"))
    require_choice("measure", sort, (*MEASURES, "frequency"))
    require_number("min_frequency", min_frequency)
    if limit is not None:
        require_number("limit", limit)
    search = Search(corpus, query)
    near = _Neighbours(search, window, pattern)
    index, layer = search.index, search.tests.layer(LEXICAL[unit])
    layer = layer.through(*folded(layer.strings)) if unit == "lemma" else layer
    listed = index.is_word & ~is_stop_word(index.types, index.language, stop_words)

    def collocates(hits: Hits) -> tuple[int, int, np.ndarray]:
        places, slots = near.places(hits)
        places = places[listed.take(hits.text.tokens.ids.take(places))]
        return len(hits.starts), slots, layer.ids(hits.text.shard, places)

    together, hits, slots = np.zeros(len(layer.strings), np.int64), 0, 0
    for found, looked_at, ids in search.map(collocates):
        hits, slots = hits + found, slots + looked_at
        np.add.at(together, ids, 1)
    slots = max(slots, hits) if near.side else slots  # a hit that the pattern does not fit had its chance too
    frequency, tokens = _frequencies(index, layer, unit), _token_count(search)
    ids = np.flatnonzero(together >= max(min_frequency, 1))
    counts = {"frequency": together[ids], "corpus_frequency": frequency[ids]}
    scores = association(together[ids], hits, frequency[ids], tokens, slots)
    # Log-likelihood is as high for a word that shuns the query as for one that seeks it.
    shuns = (together[ids] < scores["expected"]) & (sort == "log_likelihood")
    table = pl.DataFrame({"item": layer.strings.gather(ids)} | counts | scores)
    strength = np.where(shuns, -1, 1) * (counts | scores)[sort].round(9)
    ranked = table.sort(pl.lit(pl.Series(strength)), "item", descending=[True, False])[:limit]
    return corpus.result(ranked, query=query, hits=hits, tokens=tokens, slots=slots, unit=unit, sort=sort)


def association(
    together: np.ndarray, hits: int, frequency: np.ndarray, tokens: int, slots: int
) -> dict[str, np.ndarray]:
    """The measures, for collocates seen `together` times in the `slots` tokens around the hits (Evert 2008).

    With one slot a hit, as for the next word, they are the usual measures of a bigram.
    """
    together, frequency = np.asarray(together, float), np.asarray(frequency, float)
    expected = slots * frequency / max(tokens, 1)
    observed = [together, slots - together, frequency - together, tokens - slots - frequency + together]
    cells = [expected, slots - expected, frequency - expected, tokens - slots - frequency + expected]
    terms = [
        seen * np.log(np.divide(seen, due, out=np.ones_like(seen), where=seen > 0))
        for seen, due in zip(observed, cells, strict=True)
    ]
    return {
        "expected": expected,
        "log_dice": 14 + np.log2(2 * together / (hits + frequency)),
        "mi": np.log2(together / expected),
        "t_score": (together - expected) / np.sqrt(together),
        "log_likelihood": (2 * np.sum(terms, axis=0)).clip(min=0),
    }


def window_sides(window: int | tuple[int, int]) -> tuple[int, int]:
    sides = tuple(window) if isinstance(window, list | tuple) else (window, window)
    for side in sides:
        require_number("window", side)
    if len(sides) != 2 or not 0 < max(sides) <= MAX_WINDOW:
        raise CorpusError(f"window is 1 to {MAX_WINDOW} tokens, or a pair such as (0, 3), not {window!r}.")
    return sides


class _Neighbours:
    """Finds the tokens that count as a hit's company."""

    def __init__(self, search: Search, window: int | tuple[int, int], pattern: str | None) -> None:
        self.left, self.right = window_sides(window)
        self.within_sentence = search.query.within_sentence
        self.relation, self.side = (None, 0) if pattern is None else parse_relation(pattern)
        if self.relation:
            search.tests.add(self.relation)
            self.within_sentence |= self.relation.within_sentence

    def places(self, hits: Hits) -> tuple[np.ndarray, int]:
        """The collocates' places, and how many places were open to them."""
        if self.relation and self.side:
            query = p.Query(self.relation.text, self.relation.pattern, self.within_sentence)
            walk = Walk(hits.text, query, self.side)
            beside = walk.beside(hits.ends - 1 if self.side == 1 else hits.starts, past=True)
            places = walk.last_tokens(walk.through(query.pattern, beside))
            return places, len(places)
        limits = hits.text.limits(self.within_sentence)
        lefts = np.maximum(hits.starts - self.left, limits[stretches(limits, hits.starts)])
        rights = np.minimum(hits.ends + self.right, limits[stretches(limits, hits.ends - 1) + 1])
        starts, ends = np.concatenate([lefts, hits.ends]), np.concatenate([hits.starts, rights])
        order = np.argsort(starts, kind="stable")
        places = covered(starts[order], ends[order])
        if self.relation and isinstance(self.relation.pattern, p.Test):
            return places[hits.text.passes(self.relation.pattern, places)], len(places)
        return places, len(places)


def _token_count(search: Search) -> int:
    return sum(int(search.index.tokens(shard).sizes(shard.rows).sum()) for shard in search.index.shards)


def _frequencies(index: Index, layer: Layer, unit: str) -> np.ndarray:
    """How often each id stands for a word of the view. The latest views' counts are remembered."""
    state = hashlib.sha256()
    for shard in index.shards:
        state.update(f"{shard.path}:{index.file(shard).stat().st_mtime_ns}".encode())
        state.update(b"" if shard.keep is None else np.packbits(shard.keep).tobytes())
    key = (state.digest(), unit, len(layer.strings))
    if key not in _totals:
        _totals[key] = index.word_counts()[0] if unit == "word" else _counted(index, layer)
        if len(_totals) > KEPT_TOTALS:
            _totals.popitem(last=False)
    return _totals[key]


def _counted(index: Index, layer: Layer) -> np.ndarray:
    frequency, by_type = np.zeros(len(layer.strings), np.int64), np.zeros(len(index.types), np.int64)
    is_word, type_table = index.is_word, None
    for shard in index.shards:
        tokens = index.tokens(shard)
        places = tokens.places(shard.rows)
        stored, table = layer.source(shard)
        if table is not None and np.array_equal(stored, tokens.ids):  # translated once, at the end
            np.add.at(by_type, tokens.ids[places], 1)
            type_table = table
        else:
            np.add.at(frequency, layer.ids(shard, places)[is_word.take(tokens.ids[places])], 1)
    if type_table is not None:
        np.add.at(frequency, type_table, (by_type * is_word)[: len(type_table)])
    return frequency
