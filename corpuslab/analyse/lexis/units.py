"""What is counted: a view's words, terms, lemmas or tags, as a stream of ids for each shard."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from corpuslab.arrays import tally
from corpuslab.errors import CorpusError
from corpuslab.index.annotation import Annotation
from corpuslab.index.attributes import attribute_name
from corpuslab.index.build import Index, open_index
from corpuslab.index.counts import lemma_counts, word_counts
from corpuslab.index.dated_terms import DATED, dated_terms
from corpuslab.index.lookups import Finder
from corpuslab.language import terms
from corpuslab.parallel import Workers, in_threads
from corpuslab.query.view_index import folded_attribute
from corpuslab.store.shards import Shard
from corpuslab.store.views import StoredCorpus

# Each unit's attribute. The first four leave punctuation out; the others count every token.
LEXICAL = {"word": "lower", "term": "term", "stem": "stem", "lemma": "lemma"}
UNITS = LEXICAL | {"token": "word", "upos": "upos", "xpos": "xpos", "cpos": "cpos", "feats": "feats"}
UNITS |= {name: name for name in ("head", "deprel", "entity")}
KEPT_SHARDS = 4  # the counts of a view with so many are stored for the next time


class TooLittleText(CorpusError):
    """The corpus or view is too small for this analysis."""


@dataclass
class Stream:
    """The counted items of a shard's kept documents, in the order of the text."""

    ids: np.ndarray
    sizes: np.ndarray  # how many each document has
    runs: np.ndarray | None  # neighbours with the same number have nothing between them, and share a sentence


class Unit:
    """An item is counted whole or not at all, so that a query for it gives its count.

    With `by_token`, stop words are taken out of the text first instead, as `cl.terms` does.
    """

    def __init__(
        self, index: Index, name: str, stop_words: terms.StopWords = False, *, by_token: bool = False
    ) -> None:
        name = attribute_name(index, name, UNITS, "unit")
        self.index, self.name = index, name
        self.rest_of_date: int | None = None
        if name in DATED:
            self.attribute, self.rest_of_date = dated_terms(index, name)
        else:
            self.attribute = folded_attribute(index, name)
        self.id_limit = len(self.attribute.strings)
        self.is_stop_word = np.zeros(len(index.vocabulary), bool)
        if len(listed := terms.stop_list(index.language, stop_words)):
            self.is_stop_word[Finder(index).as_stop_words.rows(listed)] = True
        self.by_token = by_token or name in ("word", "token")  # for which it comes to the same
        self.is_counted = index.is_word if name in LEXICAL else np.ones(len(index.vocabulary), bool)
        self.counts_all = name not in LEXICAL and not self.is_stop_word.any()
        self.is_stop_item = None
        if self.by_token:
            self.is_counted = self.is_counted & ~self.is_stop_word
        elif self.is_stop_word.any():
            self.is_stop_item = self._cached("stop-items", self._stop_items).to_series().to_numpy()

    def _stop_items(self) -> pl.DataFrame:
        """For each id, whether most of its uses are stop words, or it is a lemma that is one."""
        votes, vote = np.zeros(self.id_limit, np.int32), np.where(self.is_stop_word, 1, -1).astype(np.int32)
        for shard in self.index.shards:
            places = (tokens := self.index.tokens(shard)).places(shard.rows)
            np.add.at(votes, self.attribute.ids(shard, places), vote.take(tokens.ids[places]))
        listed = self.attribute.strings.is_in(self.index.types.filter(self.is_stop_word).implode())
        return pl.DataFrame({"stop": (votes > 0) | (listed.to_numpy() & (self.name == "lemma"))})

    def _cached(self, name: str, make: Callable[[], pl.DataFrame]) -> pl.DataFrame:
        stop_words = zlib.crc32(np.packbits(self.is_stop_word).tobytes())
        key = self.name, self.attribute.stamp, self.index.vocabulary.stamp, stop_words, self.by_token
        return self.index.cache(name, 3, terms.VERSION).of_view(self.index.shards, key, make)

    def names(self, ids: np.ndarray | pl.Series) -> pl.Series:
        return self.attribute.strings.gather(ids)

    def document_sizes(self, shard: Shard) -> np.ndarray:
        """The size of each kept document: in words, or in tokens for a unit that counts punctuation."""
        if self.name in LEXICAL:
            return self.index.words_by_document(shard)[shard.rows].astype(np.int64)
        return self.index.tokens(shard).sizes(shard.rows)

    def total(self) -> int:
        return sum(int(self.document_sizes(shard).sum()) for shard in self.index.shards)

    def stream(self, shard: Shard, *, runs: bool = False) -> Stream:
        tokens = self.index.tokens(shard)
        places = tokens.places(shard.rows)
        types, ids = tokens.ids[places], self.attribute.ids(shard, places)
        if self.counts_all and not runs:
            return Stream(ids, tokens.sizes(shard.rows), None)
        counted = self.is_counted.take(types)
        if self.is_stop_item is not None:
            counted &= ~self.is_stop_item.take(ids)
        breaks = tokens.opens_sentence()[places] | ~counted if runs else counted
        if self.rest_of_date is not None:
            rest = np.flatnonzero(ids == self.rest_of_date)
            counted[rest - 1] = True
            counted[rest] = breaks[rest] = False
        kept = np.flatnonzero(counted)
        sizes = np.diff(np.searchsorted(kept, np.cumsum(tokens.sizes(shard.rows))), prepend=0)
        return Stream(ids.take(kept), sizes, np.cumsum(breaks, dtype=np.uint32).take(kept) if runs else None)

    @property
    def _has_tallies(self) -> bool:
        """Whether the counts that the index keeps will do."""
        return self.name == "word" or (
            self.name == "lemma" and not (self.by_token and self.is_stop_word.any())
        )

    def counts(self) -> tuple[np.ndarray, np.ndarray]:
        """For each id, its frequency and the number of documents that have it."""
        shards = self.index.shards
        if len(shards) < KEPT_SHARDS or (self._has_tallies and all(s.keep is None for s in shards)):
            return self._counts()

        def sparse() -> pl.DataFrame:
            frequency, documents = self._counts()
            ids = np.flatnonzero(frequency)
            found = {"id": ids, "frequency": frequency[ids], "documents": documents[ids]}
            return pl.DataFrame(
                {name: one.astype(np.min_scalar_type(one.max(initial=0))) for name, one in found.items()}
            )

        known = self._cached("counts", sparse)
        frequency, documents = np.zeros((2, self.id_limit), np.int64)
        ids = known["id"].to_numpy()
        frequency[ids], documents[ids] = known["frequency"].to_numpy(), known["documents"].to_numpy()
        return frequency, documents

    def _counts(self) -> tuple[np.ndarray, np.ndarray]:
        if self._has_tallies:
            is_word = self.name == "word"
            frequency, documents = (
                word_counts(self.index) if is_word else lemma_counts(Annotation(self.index))
            )
            if (is_stop := self.is_stop_word if is_word else self.is_stop_item) is not None:
                frequency[is_stop] = documents[is_stop] = 0
            return frequency, documents
        frequency, documents = np.zeros((2, self.id_limit), np.int64)

        def counted(shard: Shard) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            stream = self.stream(shard)
            return tally(stream.ids, stream.sizes)

        for ids, times, holders in in_threads(counted, self.index.shards):
            frequency[ids] += times
            documents[ids] += holders
        return frequency, documents


def index_with_words(corpus: StoredCorpus, workers: Workers = None) -> Index:
    """The index of a view that has something to count."""
    index = open_index(corpus, workers)
    if not index.shards:
        raise TooLittleText(
            "There are no documents to count: the corpus is empty, or none meets the view's conditions. "
            "cl.ingest and cl.convert add documents."
        )
    if not any(index.words_by_document(shard)[shard.rows].any() for shard in index.shards):
        raise TooLittleText("There are no words to count: these documents are empty.")
    return index
