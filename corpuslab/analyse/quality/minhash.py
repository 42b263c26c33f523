"""How alike texts are: their shingles, the pairs that MinHash suggests, and those pairs' exact overlap."""

import math
from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np
import polars as pl

from corpuslab.arrays import run_starts, spans
from corpuslab.index.build import Index
from corpuslab.parallel import Workers, map_jobs
from corpuslab.store.shards import Shard

SHINGLE = 5
BINS = 128
# A document is compared with the first of each bucket and with this many just before it, never with all.
REACH = 32
# The chance that a pair exactly at the threshold shares no bucket.
MISS = 0.001
ODD = np.uint64(0x9E3779B97F4A7C15)
UNSET = np.uint32(0xFFFFFFFF)
NUMBER_BITS = 28
NUMBER_MASK = (1 << NUMBER_BITS) - 1
PAIRS_PER_JOB = 20_000
WORDS_PER_JOB = 4_000_000
WORDS_A_SECOND = 24_000_000


def mixed(values: np.ndarray) -> np.ndarray:
    """Spreads the bits of 64-bit numbers, in place."""
    values ^= values >> np.uint64(32)
    values *= ODD
    values ^= values >> np.uint64(29)
    return values


def shingles(words: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A hash of every five neighbours among the hashed words of some texts, and how many each text has.

    A text of fewer than five words is one shingle.
    """
    ends = np.cumsum(sizes)
    values, whole = words.copy(), np.ones(len(words), bool)
    short = np.flatnonzero((sizes > 0) & (sizes < SHINGLE))
    firsts, few = (ends - sizes)[short], np.empty(len(short), np.uint64)
    for step in range(1, SHINGLE):
        few[sizes[short] == step] = values[firsts[sizes[short] == step]]
        values *= ODD
        values[:-step] += words[step:]
        whole[ends[sizes >= step] - step] = False
    values[firsts], whole[firsts] = few, True
    return mixed(values[whole]), np.maximum(sizes - SHINGLE + 1, sizes > 0)


def hashed_words(index: Index, shard: Shard) -> np.ndarray:
    """For each token of a shard, a hash of its lower-case spelling; 0 for punctuation."""
    ids = index.tokens(shard).ids
    hashes = np.zeros(len(index.vocabulary), np.uint64)
    present = np.zeros(len(hashes), bool)
    present[ids] = True
    words = np.flatnonzero(present & index.is_word)
    hashes[words] = index.types.gather(index.lower[words]).hash(seed=1).to_numpy() | np.uint64(1)
    return hashes.take(ids)


def signatures(index: Index, shard: Shard) -> pl.DataFrame:
    """`row, fingerprint, signature` for each row with a word. The fingerprint is a hash of all its words."""
    sizes = index.words_by_document(shard).astype(np.int64)
    rows, words = np.flatnonzero(sizes), hashed_words(index, shard)
    values, counts = shingles(words[words != 0], sizes[rows])
    starts = np.cumsum(counts) - counts
    places = np.arange(len(values)) - np.repeat(starts, counts)
    return pl.DataFrame(
        {
            "row": rows.astype(np.uint32),
            "fingerprint": np.add.reduceat(values * (2 * places + 1).view(np.uint64), starts),
            "signature": pl.Series(_least_in_bins(values, counts), dtype=pl.Array(pl.UInt8, BINS)),
        }
    )


def _least_in_bins(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """MinHash with one permutation: a shingle falls into one bin, and a byte of each bin's least is kept.

    An empty bin borrows from the first full one in an order of its own (Shrivastava's densification).
    """
    least = np.full(len(counts) * BINS, UNSET)
    cells = np.repeat(np.arange(len(counts)) * BINS, counts) + (values >> np.uint64(57)).view(np.int64)
    np.minimum.at(least, cells, values.astype(np.uint32) >> 1)
    filled, empty = least.astype(np.uint8), np.flatnonzero(least == UNSET)
    for moves in _orders(BINS, seed=1).T - np.arange(BINS):
        lent = least[empty + moves[empty & (BINS - 1)]]
        filled[empty] = lent.astype(np.uint8)
        if not len(empty := empty[lent == UNSET]):
            break
    return filled.reshape(-1, BINS)


def _orders(count: int, seed: int) -> np.ndarray:
    """Shuffles of the bins, the same with every version of NumPy."""
    numbers = (np.arange(count * BINS, dtype=np.uint64) + np.uint64(seed << 20)) * ODD
    return mixed(numbers).reshape(count, BINS).argsort(axis=1)


def _bands(threshold: float) -> np.ndarray:
    """The bins of each band: as wide as allows a few dozen bands to miss next to nothing."""
    for width in range(8, 2, -1):
        count = math.ceil(math.log(MISS) / math.log(max(1 - threshold**width, MISS)))
        if count <= 32:
            break
    in_order = BINS // width
    return _orders(count // in_order + 1, seed=2)[:, : in_order * width].reshape(-1, width)[:count]


def _buckets(signatures: np.ndarray, band: np.ndarray) -> np.ndarray:
    """A number for each row's values in the bins of a band. Its last `NUMBER_BITS` are free."""
    keys = np.zeros((len(signatures), 8), np.uint8)
    keys[:, : len(band)] = signatures.take(band, axis=1)
    return mixed(keys.view(np.uint64)[:, 0] * ODD) << np.uint64(NUMBER_BITS)


def in_buckets_of(few: np.ndarray, parts: Iterable[np.ndarray], threshold: float) -> np.ndarray:
    """For each of many signatures, which come in parts, whether it shares a bucket with one of a few."""
    bands = _bands(threshold)
    # Two of a band's bins rule out nearly all, at a fraction of the cost.
    starts = np.zeros((len(bands), 1 << 16), bool)
    for known, (first, second, *_) in zip(starts, bands, strict=True):
        known[few[:, first].astype(np.intp) << 8 | few[:, second]] = True
    wanted = [np.sort(np.append(_buckets(few, band), ~np.uint64(0))) for band in bands]

    def sharing(part: np.ndarray) -> np.ndarray:
        flags = np.zeros(len(part), bool)
        for band, known, buckets in zip(bands, starts, wanted, strict=True):
            rows = np.flatnonzero(known.take(part[:, band[0]].astype(np.intp) << 8 | part[:, band[1]]))
            theirs = _buckets(part[rows], band)
            flags[rows[buckets[np.searchsorted(buckets, theirs)] == theirs]] = True
        return flags

    return np.concatenate([np.zeros(0, bool), *map(sharing, parts)])


def _neighbours(signatures: np.ndarray, band: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Pairs of a later and an earlier document that agree in every bin of the band."""
    packed = np.sort(_buckets(signatures, band) | np.arange(len(signatures), dtype=np.uint64))
    documents, ranks = (packed & np.uint64(NUMBER_MASK)).view(np.int64), ranks_in_runs(packed >> NUMBER_BITS)
    places = np.flatnonzero(ranks)
    for distance in range(1, REACH + 1):
        yield documents[places], documents[places - distance]
        if not len(places := places[ranks[places] > distance]):
            return
    yield documents[places], documents[places - ranks[places]]


def ranks_in_runs(values: np.ndarray) -> np.ndarray:
    """How many equal values stand just before each one."""
    starts = run_starts(values)
    return np.arange(len(values)) - np.repeat(starts, np.diff(starts, append=len(values)))


def candidates(signatures: np.ndarray, threshold: float, most: int) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of a later and an earlier row that may reach the threshold.

    They are in order of the later row, and then the likeliest first; each later row has at most `most`.
    """
    least_agreement = BINS * threshold - 4 * math.sqrt(BINS * threshold * (1 - threshold)) - 1
    best, waiting = np.zeros(0, np.uint64), []
    for band in _bands(threshold):
        for later, earlier in _neighbours(signatures, band):
            differing = signatures.take(later, axis=0) != signatures.take(earlier, axis=0)
            distance = differing.view(np.uint8).sum(axis=1, dtype=np.uint8).astype(np.int64)
            ranked = (later << 8 | distance).view(np.uint64) << NUMBER_BITS | earlier.view(np.uint64)
            waiting.append(ranked[distance <= BINS - least_agreement])
            if sum(map(len, waiting)) > len(best) + 5_000_000:
                best, waiting = _best([best, *waiting], most), []
    best = _best([best, *waiting], most)
    return (best >> (NUMBER_BITS + 8)).view(np.int64), (best & np.uint64(NUMBER_MASK)).view(np.int64)


def _best(parts: list[np.ndarray], most: int) -> np.ndarray:
    pairs = np.sort(np.concatenate(parts))
    pairs = pairs[run_starts(pairs)]
    return pairs[ranks_in_runs(pairs >> (NUMBER_BITS + 8)) < most]


def overlaps(index: Index, pairs: np.ndarray, workers: Workers) -> np.ndarray:
    """The Jaccard index of each row of two documents, which are numbered in the view and have words."""
    if not len(pairs):
        return np.zeros(0)
    words = index.document_words()
    load = np.cumsum(np.maximum(words[pairs].sum(axis=1), WORDS_PER_JOB // PAIRS_PER_JOB))
    jobs = np.split(pairs, run_starts(load // WORDS_PER_JOB)[1:])
    work, seconds = partial(_overlaps, index), load[-1] / WORDS_A_SECOND
    done = map_jobs(work, jobs, workers=workers, seconds=seconds, description="Comparing texts")
    return np.concatenate(list(done))


def _overlaps(index: Index, pairs: np.ndarray) -> np.ndarray:
    documents, numbers = np.unique(pairs, return_inverse=True)
    sets = _shingle_sets(index, documents)
    values = np.empty(len(pairs))
    for place, (one, other) in enumerate(numbers.reshape(-1, 2).tolist()):
        both = np.concatenate([sets[one], sets[other]])
        both.sort(kind="stable")  # merges the two sorted halves
        shared = np.count_nonzero(both[1:] == both[:-1])
        values[place] = shared / (len(both) - shared)
    return values


def _shingle_sets(index: Index, documents: np.ndarray) -> list[np.ndarray]:
    """The distinct shingles of each of these documents, which are in rising order."""
    starts = np.cumsum([0, *map(len, index.shards)])
    lower, is_word, sets = index.lower, index.is_word, []
    parts = np.split(documents, np.searchsorted(documents, starts[1:-1]))
    for shard, start, part in zip(index.shards, starts, parts, strict=False):
        if not len(part):
            continue
        tokens, rows = index.tokens(shard), shard.rows[part - start]
        ids = tokens.ids[spans(tokens.document_starts[rows], tokens.sizes(rows))]
        words = mixed((lower[ids[is_word[ids]]] + np.uint64(1)) * ODD)
        values, counts = shingles(words, index.words_by_document(shard)[rows].astype(np.int64))
        for one in np.split(values, np.cumsum(counts)[:-1]):
            one.sort()
            sets.append(one[run_starts(one)])
    return sets
