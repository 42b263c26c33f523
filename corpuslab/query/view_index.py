"""A view's index, kept open from one query to the next, with the tables that queries share."""

import functools
import threading
from collections.abc import Callable
from functools import cached_property
from itertools import accumulate, pairwise
from typing import TypeVar
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl

from corpuslab.arrays import distinct, encode
from corpuslab.index.annotation import Annotation
from corpuslab.index.attributes import Attribute, attribute
from corpuslab.index.build import Index, ShardTokens, open_index
from corpuslab.index.counts import lemma_counts, word_counts
from corpuslab.index.forms import folded_lemmas
from corpuslab.index.lookups import Finder
from corpuslab.language.normalize import INVISIBLE, JOINERS, alphabetical, fold_case, plain_spelling
from corpuslab.parallel import Workers
from corpuslab.store.views import StoredCorpus

Result = TypeVar("Result")
KEPT = 4
KEPT_TAGS = 100_000_000  # bytes


class ViewIndex:
    """The view's shards are laid end to end. Tokens' places and stored rows are numbered through them all."""

    def __init__(self, corpus: StoredCorpus, workers: Workers) -> None:
        self.index = index = open_index(corpus, workers)
        self.quotations: dict[str, np.ndarray] = {}  # by shard, as `quotations.py` has opened them
        self.first_documents = [0, *accumulate(map(len, index.shards))]
        self.first_rows = [0, *accumulate(shard.size for shard in index.shards)]
        self.finder, self._stamp = Finder(index), index.vocabulary.stamp
        self.attributes: dict[str, Attribute] = {}  # those that last as long as the view does
        self._tags: dict[tuple[Attribute, int], np.ndarray] = {}
        self._tag_bytes = 0
        self._frequencies: dict[str, np.ndarray] = {}

    def is_current(self) -> bool:
        return self.index.is_current() and self._stamp == self.index.vocabulary.stamp

    def tokens(self, number: int) -> ShardTokens:
        """Of the view's shard of this number."""
        return self.index.tokens(self.index.shards[number])

    def source(
        self, attribute: Attribute, number: int, is_scanned: bool
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """`Attribute.source`. Tags that are scanned are kept as bytes, which are quicker to read."""
        if (attribute, number) in self._tags:
            return self._tags[attribute, number], None
        stored, table = attribute.source(shard := self.index.shards[number])
        is_wanted = is_scanned and 2 * len(shard) > shard.size and self._tag_bytes + len(stored) <= KEPT_TAGS
        if not is_wanted or table is None or table.dtype != np.uint8:
            return stored, table
        self._tag_bytes += len(stored)
        blocks = np.array_split(stored, len(stored) // 100_000 + 1)  # each stays in the processor's cache
        tags = self._tags[attribute, number] = np.concatenate(
            [table.take(one, mode="wrap") for one in blocks]
        )
        return tags, None

    @cached_property
    def document_starts(self) -> np.ndarray:
        """The place at which each stored row begins, and the end of the last."""
        starts = np.zeros(self.first_rows[-1] + 1, np.int64)
        for number, (first, past) in enumerate(pairwise(self.first_rows)):
            starts[first : past + 1] = self.tokens(number).document_starts + starts[first]
        return starts

    @cached_property
    def offsets(self) -> np.ndarray:
        """The same for the shards."""
        return self.document_starts[self.first_rows]

    @cached_property
    def rows(self) -> np.ndarray:
        """The stored row of each of the view's documents."""
        rows = (shard.rows + first for shard, first in zip(self.index.shards, self.first_rows, strict=False))
        return np.concatenate([np.arange(0), *rows])

    @cached_property
    def _numbers(self) -> np.ndarray:
        numbers = np.full(self.first_rows[-1], -1)
        numbers[self.rows] = np.arange(len(self.rows))
        return numbers

    def documents(self, rows: np.ndarray) -> np.ndarray:
        """The numbers that stored rows have in the view, or -1."""
        return rows if self.first_rows[-1] == self.first_documents[-1] else self._numbers.take(rows)

    @cached_property
    def alphabet(self) -> np.ndarray:
        return alphabet(self.index)

    @cached_property
    def is_word(self) -> np.ndarray:
        return self.index.is_word

    @cached_property
    def document_tokens(self) -> np.ndarray:
        return np.diff(self.document_starts)[self.rows]

    @cached_property
    def document_words(self) -> np.ndarray:
        return self.index.document_words()

    def frequencies(self, name: str) -> np.ndarray:
        """How often each id of the `folded_attribute` "word" or "lemma" stands for a word of the view."""
        if name not in self._frequencies:
            counts = word_counts(self.index) if name == "word" else lemma_counts(Annotation(self.index))
            self._frequencies[name] = counts[0]
        return self._frequencies[name]


_open: WeakKeyDictionary[StoredCorpus, ViewIndex] = WeakKeyDictionary()


def view_index(corpus: StoredCorpus, workers: Workers = None) -> ViewIndex:
    """It is opened afresh once the view has other documents, or the vocabulary has changed."""
    known = _open.get(corpus)
    if not known or known.index.shards is not corpus.shards() or not known.is_current():
        known = _open[corpus] = ViewIndex(corpus, workers)
    return known


def folded_attribute(index: Index, name: str) -> Attribute:
    """As lists have it: words and lemmas in lower case, tokens in their plain spelling, others unchanged."""
    if name == "token":
        return attribute(index, "word").through(*_plain_tokens(index.types))
    if name != "lemma":
        return attribute(index, "lower" if name == "word" else name)
    lemmas = attribute(index, "lemma")
    return lemmas.through(*folded_lemmas(Annotation(index)))


def once_for_each(make: Callable[[pl.Series], Result]) -> Callable[[pl.Series], Result]:
    """Remembers the latest results. A stored vocabulary is the same object for as long as it is unchanged."""
    known: list[tuple[pl.Series, Result]] = []
    lock = threading.Lock()

    @functools.wraps(make)
    def remembered(strings: pl.Series) -> Result:
        with lock:
            if not (found := [result for key, result in known if key is strings]):
                found = [make(strings)]
                known[:] = [*known[1 - KEPT :], (strings, found[0])]
            return found[0]

    return remembered


def lengths(types: pl.Series, ids: np.ndarray) -> np.ndarray:
    """How many characters each of these types has, apart from spaces and invisible marks."""
    known = _measured(types)
    if len(new := ids[known.take(ids) == 0]):
        new, token = distinct(new)[0], pl.first().str
        length = token.len_chars() - token.count_matches(rf"[\s\x1c-\x1f{INVISIBLE}{JOINERS}]")
        known[new] = types.gather(new).to_frame().select(length).to_series().to_numpy()
    return known.take(ids)


_measured = once_for_each(lambda types: np.zeros(len(types), np.uint32))  # 0 until one is first needed


plain = once_for_each(plain_spelling)
_plain_tokens = once_for_each(lambda types: encode(plain_spelling(types)))


def folded(strings: pl.Series, language: str) -> tuple[pl.Series, np.ndarray]:
    """The distinct lower-case forms, and the number of each string's."""
    return _folder(language)(strings)


@functools.cache
def _folder(language: str) -> Callable[[pl.Series], tuple[pl.Series, np.ndarray]]:
    return once_for_each(lambda strings: encode(fold_case(strings, language)))


def _kept(index: Index, name: str, make: Callable[[Index], np.ndarray]) -> np.ndarray:
    """An array that is stored until the vocabulary grows."""
    table = index.cache(name, 1).table(index.vocabulary.stamp, lambda: pl.DataFrame({name: make(index)}), 1)
    return table.to_series().to_numpy()


def alphabet(index: Index) -> np.ndarray:
    """Each type's rank in a dictionary's order, whatever its case: words, then numbers, then punctuation."""
    return _kept(index, "alphabet", _ranks)


def _ranks(index: Index) -> np.ndarray:
    lower = index.lower
    forms = np.flatnonzero(lower == np.arange(len(lower))).astype(np.uint32)
    form = pl.col("form")
    bare = alphabetical(form)  # an accent only settles a tie
    kind = (
        pl.when(form.str.contains(r"^\p{L}")).then(0).when(form.str.contains(r"^\p{N}")).then(1).otherwise(2)
    )
    order = index.types.gather(forms).to_frame("form").select(pl.arg_sort_by(kind, bare, form)).to_series()
    ranks = np.zeros(len(lower), np.int32)
    ranks[forms[order.to_numpy()]] = np.arange(len(forms))
    return ranks[lower]
