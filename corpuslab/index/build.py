"""The corpus as integer arrays. They are built on first need and kept in step with the documents.

index = open_index(corpus)
for shard in index.shards:
    tokens = index.tokens(shard)
    index.types.gather(tokens.ids)
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import polars as pl
from filelock import FileLock

from corpuslab.arrays import (
    TokenArrays,
    arrow,
    encode,
    numbered,
    spans,
    tally,
)
from corpuslab.errors import CorpusError
from corpuslab.index import imported, positions
from corpuslab.index.earlier import index_folder
from corpuslab.index.numbering import NumberedFiles, Vocabulary, clear_strays
from corpuslab.language.normalize import fold_case, may_be_folded
from corpuslab.language.segmenters import SEGMENTERS
from corpuslab.language.tokenize import VERSION, WORD, tokenize_texts
from corpuslab.parallel import Workers, map_jobs
from corpuslab.store import checksums
from corpuslab.store.cache import Cache, remove, stored_bytes
from corpuslab.store.shards import Shard
from corpuslab.store.views import StoredCorpus

# Of shard files, for tokenising; and for the small part of that which threads cannot do side by side.
BYTES_A_SECOND, BYTES_A_SECOND_IN_PYTHON = 20e6, 150e6


@dataclass(frozen=True)
class ShardTokens:
    """The tokens of every stored row of a shard, whether a view keeps it or not."""

    ids: np.ndarray  # uint32, indexing `Index.types`
    document_starts: np.ndarray  # int64 token offsets, one more than there are rows
    sentence_starts: np.ndarray  # uint32 token offsets; every document with a token begins one

    def sizes(self, rows: np.ndarray) -> np.ndarray:
        return self.document_starts[rows + 1] - self.document_starts[rows]

    def places(self, rows: np.ndarray) -> np.ndarray | slice:
        """What picks the tokens of these rows, given in order, out of an array of this shard."""
        if len(rows) and rows[-1] - rows[0] == len(rows) - 1:
            return slice(self.document_starts[rows[0]], self.document_starts[rows[-1] + 1])
        return spans(self.document_starts[rows], self.sizes(rows))

    def opens_sentence(self) -> np.ndarray:
        """A flag for each token."""
        opens = np.zeros(len(self.ids), bool)
        opens[self.sentence_starts] = True
        return opens


class Index:
    """The arrays of the shards that a corpus or view had when it was opened. It can be sent to a worker."""

    def __init__(self, corpus: StoredCorpus) -> None:
        self.folder = index_folder(corpus.path, corpus.language, VERSION)
        self.path, self.language = corpus.path, corpus.language
        self.shards = corpus.shards()
        self._changed = self._last_change()
        self.vocabulary = Vocabulary(self.folder / "types")
        self.files = NumberedFiles(self.folder, self.vocabulary)

    @property
    def types(self) -> pl.Series:
        """Every distinct token of the corpus as it is written, and its lower-case form."""
        return self.vocabulary.strings

    @property
    def lower(self) -> np.ndarray:
        """For each type, the number of its form in word lists: see `fold_case`."""
        return self.vocabulary.numbers("lower")

    @property
    def is_word(self) -> np.ndarray:
        """For each type, whether it has a letter or a digit."""
        return self.vocabulary.numbers("is_word").astype(bool, copy=False)

    def cache(self, name: str, *version: object) -> Cache:
        """For what is made from tokens. If it holds their numbers, put `vocabulary.stamp` in its key."""
        return Cache(self, name, VERSION, *version)

    def is_current(self) -> bool:
        """False once its files or its annotation's have been added to, or some have been removed."""
        return self._changed == self._last_change()

    def _last_change(self) -> list[tuple[int, ...]]:
        states = []
        with suppress(OSError, CorpusError):
            states.append(checksums.state(self.folder))
            states += map(checksums.state, sorted((self.folder / "annotation").iterdir()))
        return states

    def has(self, shard: Shard) -> bool:
        return shard.key in self.files

    def tokens(self, shard: Shard) -> ShardTokens:
        arrays = self.files.arrays(shard.key)
        return ShardTokens(arrays["ids"], arrays["document_starts"], arrays["sentence_starts"])

    def words_by_document(self, shard: Shard) -> np.ndarray:
        """How many words each stored row has."""
        return _document_words(path := self.files.path(shard.key), checksums.state(path))

    def document_words(self) -> np.ndarray:
        """How many words each document of the view has."""
        sizes = (self.words_by_document(shard)[shard.rows] for shard in self.shards)
        return np.concatenate([np.arange(0), *sizes])

    def sentence_count(self) -> int:
        shards = ((self.tokens(shard), shard.rows) for shard in self.shards)
        return sum(
            int(np.diff(np.searchsorted(t.sentence_starts, t.document_starts))[rows].sum())
            for t, rows in shards
        )

    @contextmanager
    def extending(self) -> Iterator[None]:
        """Held while files are added. It is not the corpus's writer lock, so any reader may take it."""
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with FileLock(self.folder.parent / "index.lock"):
                self.vocabulary.refresh()
                self.files.refresh()
                yield
                self._changed = self._last_change()
        except OSError as error:
            raise CorpusError(
                f"The index in {self.folder} cannot be written ({error.strerror}). What was stored is safe: "
                "free some space, or copy the corpus to a folder of your own, and run this again."
            ) from error


@lru_cache(maxsize=4096)
def _document_words(path: Path, state: tuple[int, ...]) -> np.ndarray:
    return (
        checksums.read_arrow(path)["document_words"].chunk(0).values.to_numpy().copy()
    )  # keeps no file mapped


def open_index(corpus: StoredCorpus, workers: Workers = None) -> Index:
    """The index of a corpus or view, after tokenising the shards that it lacks."""
    index = Index(corpus)
    if not all(map(index.has, index.shards)):
        with index.extending():
            _clear_leftovers(index)
            _build(index, [shard for shard in index.shards if not index.has(shard)], workers)
        # A word list needs no positions, so the last of them wait for a search, which they delay little.
        positions.extend(index.files, "ids", [one.key for one in index.shards], positions.SEGMENT_TOKENS)
    return index


@dataclass
class _Tokenised:
    """A shard as a worker leaves it, numbered by its own types."""

    shard: Shard
    tokens: TokenArrays
    lower: np.ndarray
    is_word: np.ndarray
    counts: dict[str, np.ndarray]


def _tokenise(language: str, shard: Shard) -> _Tokenised:
    frame = shard.read(["text", imported.COLUMN], np.arange(shard.size))
    annotations = frame[imported.COLUMN]
    if annotations.null_count() == shard.size:
        tokens = tokenize_texts(frame["text"], language)
    else:
        texts = frame.select(pl.when(annotations.is_null()).then("text")).to_series()
        tokens = imported.with_given_tokens(tokenize_texts(texts, language), annotations)
    tokens.types, lower = _with_lower_case(tokens.types, language)
    is_word = tokens.types.str.contains(WORD).to_numpy()
    return _Tokenised(shard, tokens, lower, is_word, word_tallies(tokens, lower, is_word))


def word_tallies(
    tokens: TokenArrays | ShardTokens, lower: np.ndarray, is_word: np.ndarray
) -> dict[str, np.ndarray]:
    """What is stored beside a shard's tokens, so that a word list need not count them."""
    sizes = np.diff(tokens.document_starts)
    words, frequency, documents = tally(lower.take(tokens.ids), sizes)
    marks = np.flatnonzero((~is_word).take(tokens.ids))
    document_words = np.diff(tokens.document_starts - np.searchsorted(marks, tokens.document_starts))
    return {
        "words": words,
        "frequency": frequency.astype(np.min_scalar_type(frequency.max(initial=0))),
        "documents": documents.astype(np.min_scalar_type(len(sizes))),
        "document_words": document_words.astype(np.uint32),
    }


def _with_lower_case(types: pl.Series, language: str) -> tuple[pl.Series, np.ndarray]:
    """The types followed by any lower-case forms that they lack, and the number of each one's form."""
    cased = np.flatnonzero(may_be_folded(types, language).to_numpy())
    forms, form_numbers = encode(fold_case(types.gather(cased), language))
    numbers, new = numbered(forms, types)
    lower = np.arange(len(types) + len(new), dtype=np.uint32)
    lower[cased] = numbers[form_numbers]
    return pl.concat([types, new]), lower


def _build(index: Index, shards: list[Shard], workers: Workers) -> None:
    threads = index.language not in SEGMENTERS  # which allow only one
    seconds = stored_bytes(shards) / (BYTES_A_SECOND_IN_PYTHON if threads else BYTES_A_SECOND)
    work = partial(_tokenise, index.language)
    done = map_jobs(work, shards, workers=workers, seconds=seconds, threads=threads, description="Indexing")
    for batch in index.vocabulary.batches(done, 4):
        numbers, new = index.vocabulary.number([one.tokens.types for one in batch])
        known = len(index.vocabulary)
        lower, is_word = np.empty(known + len(new), np.uint32), np.empty(known + len(new), bool)
        for one, number in zip(batch, numbers, strict=True):
            lower[number], is_word[number] = number[one.lower], one.is_word
        # The types are stored first: a shard's file must never name a type that a kill has lost.
        index.vocabulary.append({"string": arrow(new), "lower": lower[known:], "is_word": is_word[known:]})
        for one, number in zip(batch, numbers, strict=True):
            arrays = {
                "ids": number.take(one.tokens.ids),
                "document_starts": one.tokens.document_starts,
                "sentence_starts": one.tokens.sentence_starts.astype(np.uint32),
            }
            index.files.save(one.shard.key, arrays | one.counts | {"words": number[one.counts["words"]]})


def _clear_leftovers(index: Index) -> None:
    """Removes what other tokenisers and vocabularies made, and what a kill left half written."""
    clear_strays(index.vocabulary, index.files)
    remove(*(other for other in index.folder.parent.glob("v*") if other != index.folder))
    ours = "types", "annotation", positions.FOLDER
    remove(*(other for other in index.folder.glob("*/") if other.name not in ours))
    remove(*index.folder.rglob(".*.partial"))
