"""Words that are used alike: a thesaurus made from the corpus itself."""

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse

from corpuslab.analyse.lexis.units import index_with_words
from corpuslab.analyse.usage.relations import BITS, CONTENT, Relations, context_name
from corpuslab.analyse.usage.sketches import require_word
from corpuslab.arrays import distinct, spans
from corpuslab.index.attributes import Attribute
from corpuslab.index.open_attributes import present_attributes
from corpuslab.language.normalize import fold_word
from corpuslab.query.hits import Hits, Search
from corpuslab.query.parse import token_for
from corpuslab.query.view_index import folded_attribute, view_index
from corpuslab.store.views import StoredCorpus
from corpuslab.validate import require_choice, require_number

VERSION = 3  # raise it when the weights or the relations change
SMOOTHING = 0.75  # of the contexts' counts, so that rare ones weigh less (Levy, Goldberg and Dagan 2015)
NEIGHBOURS = {-2: "{} … _", -1: "{} _", 1: "_ {}", 2: "_ … {}"}
LEAST_SHARED, EVIDENCE = 2, 5


def similar_words(
    corpus: StoredCorpus,
    word: str,
    *,
    contexts: str | None = None,
    unit: str | None = None,
    min_frequency: int = 5,
    limit: int | None = 20,
) -> pd.DataFrame:
    """Finds the words that this corpus uses as it uses this one, with the contexts that they share.

    The columns are `item, similarity, frequency, shared, contexts, query`. `similarity` is from 0 to 1,
    `shared` counts the contexts in common, and `contexts` lists those that weigh most. `query` gives the
    item's `frequency` lines. Contexts are the relations of `cl.word_sketch` if the corpus has "syntax", and
    else the "neighbours", two on each side. `unit` is "lemma" with syntax, and else "word".
    The first call on a view reads all of it.

    >>> cl.similar_words(corpus, "bilancio")
    """
    require_word(word)
    require_number("min_frequency", min_frequency)
    require_number("limit", limit, optional=True)
    index, view = index_with_words(corpus), view_index(corpus)
    if contexts is None:
        contexts = "syntax" if "head" in present_attributes(index) else "neighbours"
    require_choice("kind of context", contexts, ("syntax", "neighbours"))
    unit = unit or ("lemma" if contexts == "syntax" else "word")
    require_choice("unit", unit, ("word", "lemma"))
    source = (_Grammatical if contexts == "syntax" else _Neighbouring)(corpus, unit)
    items = folded_attribute(index, unit)
    key = contexts, unit, items.stamp, source.stamp
    weights = index.cache("similar-words", VERSION).of_view(
        index.shards, key, lambda: _weights(source, items)
    )

    frequency = view.frequencies(unit)
    own = (items.strings == fold_word(word := word.strip(), index.language)).arg_true().to_numpy()
    matrix = _matrix(weights, len(frequency))
    wanted = matrix[own].sum(axis=0)  # all zeros for a word that the corpus lacks
    similarity = (matrix @ wanted).clip(max=1).astype(float)
    # How many contexts each word shares: the same sum, with 1 for every weight.
    present = sparse.csr_array((np.ones(matrix.nnz, np.int32), matrix.indices, matrix.indptr), matrix.shape)
    counts = (present @ (wanted > 0).astype(np.int32)).astype(np.int64)
    counts[own] = 0
    ids = np.flatnonzero((counts >= LEAST_SHARED) & (frequency >= max(min_frequency, 1)))
    table = pl.DataFrame({"id": ids, "item": items.strings.gather(ids), "similarity": similarity[ids]})
    table = table.with_columns(frequency=frequency[ids], shared=counts[ids])
    table = table.lazy().sort(-pl.col("similarity").round(6), "item").slice(0, limit).collect()

    listed = table["id"].to_numpy()
    rows = weights[spans(matrix.indptr[listed], np.diff(matrix.indptr)[listed])]
    best = rows.select(
        "context", id=pl.col("word").cast(pl.Int64), weight=rows["weight"] * pl.Series(wanted[rows["column"]])
    )
    best = best.filter(pl.col("weight") > 0)
    best = best.sort(-pl.col("weight"), "context").group_by("id", maintain_order=True).head(EVIDENCE)
    named = (
        best.with_columns(contexts=source.names(best["context"].to_numpy())).group_by("id").agg("contexts")
    )
    table = table.join(named, "id", maintain_order="left").drop("id")
    queries = pl.Series([token_for(item, unit) for item in table["item"]], dtype=pl.String)
    notes = {"query": word, "hits": int(frequency[own].sum()), "contexts": contexts, "unit": unit}
    return corpus.result(table.with_columns(query=queries), **notes)


def _matrix(weights: pl.DataFrame, size: int) -> sparse.csr_array:
    """A row for each word and a column for each context. The stored arrays are not copied."""
    words, columns, weight = (weights[name].to_numpy() for name in ("word", "column", "weight"))
    starts = np.searchsorted(words, np.arange(size + 1, dtype=np.int32)).astype(np.int32)
    return sparse.csr_array((weight, columns, starts), (size, columns.max(initial=0) + 1))


def _weights(source: "_Grammatical | _Neighbouring", items: Attribute) -> pl.DataFrame:
    """Positive mutual information, scaled so that each word's has length 1, in the order of the words."""

    def found(hits: Hits) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        places, contexts = source.pairs(hits)
        numbers, own = pd.factorize(contexts)
        return hits.text.ids(items, places), numbers.astype(np.uint32), own

    parts = list(source.search.map(found))
    contexts = distinct(np.concatenate([own for _, _, own in parts]))[0]
    pairs = np.empty(
        end := sum(len(words) for words, _, _ in parts), np.int64
    )  # a word and its context's number
    while parts:
        words, numbers, own = parts.pop()
        pairs[end - len(words) : end] = words.astype(np.int64) << 32 | np.searchsorted(contexts, own).take(
            numbers
        )
        end -= len(words)
    pairs, n = distinct(pairs)
    words, numbers = (pairs >> 32).astype(np.int32), pairs.astype(np.int32)
    chance = np.bincount(numbers, n) ** SMOOTHING
    weight = np.log(n / np.bincount(words, n).take(words) / (chance / chance.sum()).take(numbers))
    words, numbers, weight = (one[weight > 0] for one in (words, numbers, weight))
    weight /= np.sqrt(np.bincount(words, weight**2)).take(words)
    table = {"word": words, "context": contexts.take(numbers), "weight": weight.astype(np.float32)}
    return pl.DataFrame(table | {"column": numbers})


class _Grammatical:
    def __init__(self, corpus: StoredCorpus, unit: str) -> None:
        self.relations = Relations(corpus, f'[{CONTENT} | upos="PRON"]')
        self.search, self.stamp = self.relations.search, self.relations.stamp

    def pairs(self, hits: Hits) -> tuple[np.ndarray, np.ndarray]:
        found = self.relations.contexts(hits.text, hits.starts)
        return found["place"].to_numpy(), found["context"].to_numpy()

    def names(self, contexts: np.ndarray) -> pl.Series:
        rows = self.relations.described(contexts).select("relation", "item").rows()
        return pl.Series([context_name(*row) for row in rows], dtype=pl.String)


class _Neighbouring:
    def __init__(self, corpus: StoredCorpus, unit: str) -> None:
        self.search = Search(corpus, ["[]"])
        self.items = folded_attribute(self.search.index, unit)
        self.stamp = self.items.stamp

    def pairs(self, hits: Hits) -> tuple[np.ndarray, np.ndarray]:
        """Neighbours are words of one sentence. Punctuation is passed over."""
        places = hits.starts[self.search.view.is_word.take(hits.text.types(hits.starts))]
        sentences = hits.text.around(places, within_sentence=True)[0]
        ids, found = hits.text.ids(self.items, places).astype(np.int64), []
        for number, distance in enumerate(NEIGHBOURS):
            left = np.flatnonzero(sentences[: -abs(distance)] == sentences[abs(distance) :])
            own = left + max(-distance, 0)
            found.append(np.array([places[own], ids[own + distance] | number << BITS]))
        places, contexts = np.hstack(found)
        return places, contexts

    def names(self, contexts: np.ndarray) -> pl.Series:
        forms, words = list(NEIGHBOURS.values()), self.items.strings.gather(contexts % (1 << BITS))
        names = [forms[side].format(word) for side, word in zip(contexts >> BITS, words, strict=True)]
        return pl.Series(names, dtype=pl.String)
