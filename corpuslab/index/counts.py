"""How often each word or lemma occurs in a view, from the counts that the index keeps for whole shards."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa

from corpuslab.arrays import one_row, tally
from corpuslab.index.annotation import Annotation
from corpuslab.index.build import Index
from corpuslab.index.forms import folded_lemmas
from corpuslab.index.numbering import GrowingTable, NumberedFiles
from corpuslab.parallel import in_threads
from corpuslab.store.cache import Cache
from corpuslab.store.shards import Shard, is_small

# The sum over many shards is stored, once it would save adding up so many.
SUMMED_SHARDS = 16
STORED_TOKENS = 100_000  # the lemmas of a smaller shard are counted again more quickly than stored
Counts = tuple[np.ndarray, np.ndarray]  # for each id, its frequency and how many documents have it
Tally = Mapping[str, np.ndarray]  # the same for some `words`, as `frequency` and `documents`


class _Counted(NamedTuple):
    size: int  # how many ids there are
    ids: Callable[[Shard, np.ndarray | slice], np.ndarray]  # of some of a shard's tokens
    files: NumberedFiles  # with a `Tally` for shards
    tally: Callable[[Shard], Tally]  # for one that those lack
    cache: Cache  # for the sum
    table: GrowingTable  # which that is numbered by


def word_counts(index: Index) -> Counts:
    """For each type, its frequency as a lower-case word in the view, and in how many documents."""

    def ids(shard: Shard, places: np.ndarray | slice) -> np.ndarray:
        return index.lower.take(index.tokens(shard).ids[places], mode="wrap")

    words = _Counted(
        len(index.vocabulary),
        ids,
        index.files,
        lambda shard: index.files.arrays(shard.key),
        index.cache("word-counts", 2),
        index.vocabulary,
    )
    counts = _counts(index, words)
    counts *= index.is_word
    return counts[0], counts[1]


def lemma_tallies(annotation: Annotation) -> NumberedFiles:
    return NumberedFiles(annotation.folder / "counts", *annotation.files.tables)


def lemma_sums(annotation: Annotation) -> Cache:
    return annotation.index.cache("lemma-counts", 1, annotation.folder.name)


def lemma_counts(annotation: Annotation) -> Counts:
    """The same for each of the `folded_lemmas`. Only tokens that are words count."""
    index, (forms, numbers) = annotation.index, folded_lemmas(annotation)
    is_word, mark = index.is_word, np.uint32(len(forms))  # the id of all other tokens
    lemmas = annotation.by_type.numbers("lemma")
    by_type = np.where(is_word[: len(lemmas)], numbers.take(lemmas), mark)
    files = lemma_tallies(annotation)

    def ids(shard: Shard, places: np.ndarray | slice) -> np.ndarray:
        stored, table = annotation.source("lemma", shard)
        if table is not None:
            return by_type.take(stored[places], mode="wrap")
        return np.where(is_word.take(index.tokens(shard).ids[places]), numbers.take(stored[places]), mark)

    def counted(shard: Shard) -> Tally:
        sizes = np.diff(index.tokens(shard).document_starts)
        words, *counts = tally(ids(shard, slice(None)), sizes)
        kept = words != mark
        frequency, documents = (one[kept].astype(np.min_scalar_type(one.max(initial=0))) for one in counts)
        found = {"words": words[kept], "frequency": frequency, "documents": documents}
        with suppress(OSError):  # a read-only folder
            if sizes.sum() >= STORED_TOKENS:
                files.save(shard.key, found)
        return found

    cache = lemma_sums(annotation)
    counts = _counts(index, _Counted(len(forms) + 1, ids, files, counted, cache, annotation.lemmas))
    return counts[0, :-1], counts[1, :-1]


def _counts(index: Index, counted: _Counted) -> np.ndarray:
    """A shard that the view mostly keeps is counted whole, less the other rows."""
    whole = {shard.key: shard for shard in index.shards if 2 * len(shard) > shard.size}
    counts = _of_whole_shards(counted, whole)

    def correction(shard: Shard) -> tuple[Tally, int]:
        sign, sizes = -1 if shard.key in whole else 1, np.diff(index.tokens(shard).document_starts)
        chosen = shard.keep == (sign > 0)
        found = tally(counted.ids(shard, np.repeat(chosen, sizes)), sizes[chosen])
        return dict(zip(("words", "frequency", "documents"), found, strict=True)), sign

    for found in in_threads(correction, [shard for shard in index.shards if shard.keep is not None]):
        _add(counts, *found)
    return counts


def _add(counts: np.ndarray, found: Tally, sign: int) -> None:
    for total, name in zip(counts, ("frequency", "documents"), strict=True):
        np.add.at(total, found["words"], found[name].astype(np.int64) * sign)


def _of_whole_shards(counted: _Counted, whole: dict[str, Shard]) -> np.ndarray:
    """It sets out from the stored sum, if that is of nearly the same files."""
    counts, files = np.zeros((2, counted.size), np.int64), counted.files
    known = counted.table.cached(counted.cache)  # one row of lists
    stored: set[str] = set()
    summed: set[str] = set()
    if known is not None and all(map(files.has_file, known["files"][0])):
        stored = {name.partition(".")[0] for name in known["files"][0]}
        if len(stored ^ whole.keys()) < len(whole):
            summed = stored
            for total, values in zip(counts, (known["frequency"][0], known["documents"][0]), strict=True):
                total[: len(values)] = values.to_numpy()
    for key in summed - whole.keys():
        _add(counts, files.arrays(key), -1)

    def tallied(shard: Shard) -> tuple[Shard, Tally]:
        return shard, files.arrays(shard.key) if shard.key in files else counted.tally(shard)

    small = []  # which will soon be merged with others, and so stay out of the sum
    for shard, found in in_threads(tallied, [whole[key] for key in whole.keys() - summed]):
        if shard.key in files and not is_small(shard.size, shard.bytes):
            _add(counts, found, 1)
        else:
            small.append((shard.key, found))
    added = whole.keys() - {key for key, _ in small}
    if len(added) - len(stored) >= SUMMED_SHARDS:
        frequency, documents = counts.astype(np.min_scalar_type(counts.max(initial=0)))
        sums = {"files": pa.array(map(files.name, added)), "frequency": frequency, "documents": documents}
        counted.cache.replace(counted.table.stamp, pl.DataFrame(one_row(sums)))
    for _, found in small:
        _add(counts, found, 1)
    return counts
