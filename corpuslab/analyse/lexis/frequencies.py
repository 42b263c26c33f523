"""Frequency lists of words, terms, stems, lemmas and tags, and of their n-grams."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
import polars as pl
import pyarrow.compute as pc

from corpuslab.analyse.groups import Grouping, Groups
from corpuslab.analyse.lexis.units import Stream, Unit, index_with_words
from corpuslab.arrays import sorted_pairs
from corpuslab.index.annotation import Annotation
from corpuslab.index.forms import PRESORTED, lemmas_by_spelling, words_by_spelling
from corpuslab.language.terms import StopWords
from corpuslab.parallel import Workers, in_threads
from corpuslab.query.view_index import view_index
from corpuslab.store.shards import Shard
from corpuslab.store.views import StoredCorpus
from corpuslab.validate import require_number

MAX_N = 12
# The most counters with which rare n-grams are sieved out before the others are counted.
SIEVE_BITS = 25
SHORTEST_COMMON_WORD = 4  # letters; what is shorter is mostly an abbreviation or a function word


def frequencies(
    corpus: StoredCorpus,
    unit: str = "word",
    n: int = 1,
    *,
    stop_words: StopWords = False,
    min_frequency: int = 1,
    limit: int | None = None,
    dispersion: bool | Grouping = False,
    workers: Workers = None,
) -> pd.DataFrame:
    """Makes a frequency list of words, lemmas or tags, or of their n-grams, the most frequent first.

    The columns are `item, frequency, per_million, documents`.

    `unit` is "word" (lower case, no punctuation), "term", "stem" or "lemma"; or "token" (in its own case),
    "upos", "xpos", "cpos", "feats", "deprel", "entity" or an attribute that imported tokens came with, which
    count punctuation too. `per_million` is of all words, or tokens.
    With `n` above 1, an item is that many neighbours in one sentence, with no punctuation between words.
    `stop_words` leaves out the language's list (True) or your own, such as `cl.stop_words(corpus)`; a lemma,
    term, stem or tag is left out if most of its uses are, and is otherwise counted whole.
    `dispersion` adds Gries's `dp` and `dp_norm`, from 0 (even) to 1 (all in one part): the parts are the
    documents (True), or the values of a column ("source"), or periods ("year").

    >>> cl.frequencies(corpus, "lemma", stop_words=True, limit=20)
    """
    require_number("n", n, least=1, most=MAX_N)
    require_number("min_frequency", min_frequency)
    require_number("limit", limit, optional=True)
    index = index_with_words(corpus, workers)
    counted = Unit(index, unit, stop_words)
    table = frequency_table(counted, n, min_frequency, limit)
    has_all = (
        unit in ("word", "lemma") and n == 1 and min_frequency <= 1 and limit is None and stop_words is False
    )
    total = int(table["frequency"].sum()) if has_all else counted.total()
    table = table.with_columns(per_million=pl.col("frequency") * 1e6 / total)
    columns = ["item", "frequency", "per_million", "documents"]
    if dispersion is not False and dispersion is not None:
        parts = None if dispersion is True else Groups.of(corpus, dispersion)
        table = _with_dispersion(table, counted, n, parts)
        columns += ["dp", "dp_norm"]
    return corpus.result(table.select(columns), unit=unit, n=n, total=total)


def common_words(corpus: StoredCorpus, limit: int = 3) -> list[str]:
    """Suggests words to try a query on: the most frequent of four letters or more that are not stop words.

    There may be none.

    >>> cl.trend(news, cl.common_words(news))
    """
    require_number("limit", limit)
    if not view_index(corpus).document_words.any():
        return []
    listed = frequencies(corpus, stop_words=True, limit=1000 + 10 * limit)["item"]
    return [word for word in listed if word.isalpha() and len(word) >= SHORTEST_COMMON_WORD][:limit]


def frequency_table(unit: Unit, n: int = 1, least: int = 1, limit: int | None = None) -> pl.DataFrame:
    """`item, frequency, documents` and the item's ids, by falling frequency and then by spelling."""
    if n == 1:
        frequency, documents = unit.counts()
        if unit.name in ("word", "lemma") and limit is None and len(frequency) > PRESORTED:
            return _presorted(unit, frequency, documents, max(least, 1))
        if limit is not None and limit < len(common := frequency[frequency >= max(least, 2)]):
            least = np.partition(common, -limit - 1)[-limit - 1]
        ids = np.flatnonzero(frequency >= max(least, 1))
        table = pl.DataFrame(
            {"id0": ids.astype(np.uint32), "frequency": frequency[ids], "documents": documents[ids]}
        )
    elif limit is None and least <= 1:
        table = _count_ngrams(unit, n)
    else:
        table = _frequent_ngrams(unit, n, least, limit)
    if limit is not None and limit < table.height:
        table = table.filter(pl.col("frequency") >= table["frequency"].top_k(limit + 1).min())
    names = [pl.lit(unit.names(table[key])) for key in _keys(n)]
    table = table.with_columns(item=names[0] if n == 1 else pl.concat_str(names, separator=" "))
    keys = [("frequency", "descending"), ("item", "ascending")]
    order = pc.sort_indices(table.select("frequency", "item").to_arrow(), keys)  # twice as quick as Polars
    return table[order.to_numpy()[:limit]]


def _presorted(unit: Unit, frequency: np.ndarray, documents: np.ndarray, least: int) -> pl.DataFrame:
    """The same table from the stored order of spellings, which saves sorting millions of strings."""
    ids = words_by_spelling(unit.index) if unit.name == "word" else lemmas_by_spelling(Annotation(unit.index))
    # NumPy sorts 16-bit numbers in one pass, and few words are more frequent than those go.
    top = np.iinfo(np.uint16).max
    keys = np.minimum(frequency, top, out=np.empty(len(frequency), np.uint16), casting="unsafe").take(ids)
    if len(listed := np.flatnonzero(keys >= min(least, top))) < len(ids):
        ids, keys = ids.take(listed), keys.take(listed)
    order = np.argsort(~keys, kind="stable")
    ids, ordered = ids.take(order), keys.take(order).astype(np.int64)
    head = ids[: np.count_nonzero(keys == top)]
    head[:] = head[np.argsort(-frequency[head], kind="stable")]
    ordered[: len(head)] = frequency[head]
    holders = np.ones(len(ids), np.int64)  # half the words are used once, and need not be looked up
    holders[: np.count_nonzero(keys > 1)] = documents.take(ids[: np.count_nonzero(keys > 1)])
    kept = slice(np.count_nonzero(ordered >= least))
    ids, counts = ids[kept], {"frequency": ordered[kept], "documents": holders[kept]}
    return pl.DataFrame({"id0": ids, **counts, "item": unit.attribute.strings.gather(ids)})


def _keys(n: int) -> list[str]:
    return [f"id{place}" for place in range(n)]


def _ngrams(unit: Unit, n: int, shard: Shard) -> tuple[Stream, np.ndarray]:
    """A shard's items, and a flag for each that could begin an n-gram: whether it does."""
    stream = unit.stream(shard, runs=True)
    assert stream.runs is not None
    return stream, stream.runs[: 1 - n] == stream.runs[n - 1 :]


def _counters(ids: np.ndarray, n: int, size: int) -> np.ndarray:
    """A hash of every n neighbouring ids, below `size`, which is a power of two."""
    hashes = np.zeros(max(len(ids) - n + 1, 0), np.uint64)
    for place in range(n):
        hashes ^= ids[place : place + len(hashes)]
        hashes *= np.uint64(0x9E3779B97F4A7C15)
    return (hashes >> np.uint64(65 - size.bit_length())).view(np.int64)


def _by_document(unit: Unit, n: int, shard: Shard, sieve: np.ndarray | None = None) -> pl.DataFrame:
    """The `count` of each item in each `document`, which is numbered among the shard's kept ones."""
    if n == 1:
        stream = unit.stream(shard)
        ids, documents, counts = sorted_pairs(stream.ids, stream.sizes)
        return pl.DataFrame({"id0": ids, "document": documents, "count": counts}).cast(pl.UInt32)
    stream, begins = _ngrams(unit, n, shard)
    starts = np.flatnonzero(
        begins if sieve is None else begins & sieve.take(_counters(stream.ids, n, len(sieve)))
    )
    ngrams = {key: stream.ids[starts + place] for place, key in enumerate(_keys(n))}
    documents = np.repeat(np.arange(len(shard), dtype=np.uint32), stream.sizes)[starts]
    return pl.DataFrame(ngrams | {"document": documents}).cast(pl.UInt32).group_by(pl.all()).len("count")


def _count_ngrams(unit: Unit, n: int, sieve: np.ndarray | None = None) -> pl.DataFrame:
    found = in_threads(lambda shard: _by_document(unit, n, shard, sieve), unit.index.shards)
    tables = (one.select(*_keys(n), frequency="count", documents=pl.lit(1, pl.UInt32)) for one in found)
    return _summed(tables, _keys(n)).cast({"frequency": pl.Int64, "documents": pl.Int64})


def _frequent_ngrams(unit: Unit, n: int, least: int, limit: int | None) -> pl.DataFrame:
    """The n-grams that occur `least` times or more, or enough of them, without holding all the rare ones.

    N-grams are first counted by their hashes. Several may share a counter, so it is never too low, and only
    those with a high one need to be counted exactly.
    """
    counters = np.zeros(1 << min(unit.total().bit_length() + 1, SIEVE_BITS), np.uint32)

    def hashed(shard: Shard) -> np.ndarray:
        stream, begins = _ngrams(unit, n, shard)
        return _counters(stream.ids, n, len(counters))[begins]

    for places in in_threads(hashed, unit.index.shards):
        np.add.at(counters, places, np.uint32(1))
    threshold = least = max(least, 1)
    if limit is not None and len(high := counters[counters > least]) > 2 * limit:
        threshold = int(np.sort(high)[-2 * limit - 1])
    while True:
        table = _count_ngrams(unit, n, counters >= threshold).filter(pl.col("frequency") >= threshold)
        if threshold == least or table.height >= (limit or 0):
            return table
        threshold = max(threshold // 2, least)


def _summed(tables: Iterable[pl.DataFrame], keys: list[str]) -> pl.DataFrame:
    """The sums by key. Tables are merged whenever those that wait outweigh the sums so far."""
    waiting: list[pl.DataFrame] = []
    for table in tables:
        waiting.append(table)
        if sum(table.height for table in waiting) > 2 * waiting[0].height + 10_000_000:
            waiting = [pl.concat(waiting).group_by(keys).sum()]
    return pl.concat(waiting).group_by(keys).sum()


def _with_dispersion(table: pl.DataFrame, unit: Unit, n: int, parts: Groups | None) -> pl.DataFrame:
    """Gries's DP is half the sum of |observed share - expected share|: 1 less the sum of their minima.

    With no `parts`, each document is one.
    """
    sizes = np.concatenate([unit.document_sizes(shard) for shard in unit.index.shards])
    sizes = sizes if parts is None else parts.sums({"_size": sizes})["_size"].to_numpy()
    shares = sizes / sizes.sum()
    listed = table.select(*_keys(n), "frequency").with_row_index("row")

    def by_part() -> Iterator[pl.DataFrame]:
        first = 0
        for shard in unit.index.shards:
            found = _by_document(unit, n, shard).join(listed, on=_keys(n))
            documents = found["document"].to_numpy() + first
            places, numbers = (slice(None), documents) if parts is None else parts.find(documents)
            yield found.select("row", "count")[places].with_columns(part=numbers)
            first += len(shard)

    overlap, frequency = np.zeros(table.height), table["frequency"].to_numpy()
    for found in by_part() if parts is None else [_summed(by_part(), ["row", "part"])]:
        rows, counts, part = (found[name].to_numpy() for name in ("row", "count", "part"))
        if parts is not None:  # a document with two tags is in two parts
            frequency = np.bincount(rows, counts, table.height)
        np.add.at(overlap, rows, np.minimum(counts / frequency[rows], shares[part]))
    dp = (1 - overlap).clip(0, 1).round(12)
    most = 1 - shares[shares > 0].min()
    return table.with_columns(dp=dp, dp_norm=(dp / most).clip(0, 1) if most else dp)
