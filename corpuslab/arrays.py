"""Tokens as integer arrays: numbering strings, picking stretches, and counting numbers."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

SORTED_IDS = 1 << 16  # so many are sorted inside the processor's cache


@dataclass
class TokenArrays:
    """The tokens of a run of texts."""

    types: pl.Series  # the distinct tokens
    ids: np.ndarray  # uint32, one for each token, indexing `types`
    document_starts: np.ndarray  # int64 token offsets, one more than there are texts
    sentence_starts: np.ndarray  # int64 token offsets, sorted


class Inverted(NamedTuple):
    """Where each value of an array stands."""

    values: np.ndarray  # the distinct ones, in order
    starts: np.ndarray  # of each one's places, and the end of the last
    low: np.ndarray  # each place's last 16 bits
    high: np.ndarray  # and the rest, which mostly fit in a byte

    def stretches(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The start and the number of each value's places."""
        values = values.astype(self.values.dtype, copy=False)
        starts, ends = (self.starts[np.searchsorted(self.values, values, side)] for side in ("left", "right"))
        return starts, ends - starts

    def find(self, values: np.ndarray) -> np.ndarray:
        """The places of some distinct values, in order."""
        starts, sizes = self.stretches(values)
        if len(values) > 50:
            chosen = spans(starts, sizes)
            low, high = self.low.take(chosen), self.high.take(chosen)
        else:
            parts = [slice(0), *map(slice, starts.tolist(), (starts + sizes).tolist())]
            low, high = (np.concatenate([bits[part] for part in parts]) for bits in (self.low, self.high))
        return np.sort(high.astype(np.uint32) << 16 | low)


def inverted(parts: Sequence[np.ndarray], first: int = 0) -> Inverted:
    """Of these arrays laid end to end, whose places are numbered from `first`."""
    keys, start = np.empty(sum(map(len, parts)), np.uint64), 0
    places, values = keys.view(np.uint32).reshape(-1, 2).T[:: 1 if sys.byteorder == "little" else -1]
    for part in parts:
        own = slice(start, start := start + len(part))
        values[own], places[own] = part, np.arange(first + own.start, first + own.stop, dtype=np.uint32)
    keys.sort()
    starts = run_starts(values)
    high = np.empty(len(keys), np.uint8 if first + len(keys) <= 1 << 24 else np.uint16)
    np.right_shift(places, 16, out=high, casting="unsafe")
    return Inverted(
        values[starts], np.append(starts, len(keys)).astype(np.uint32), places.astype(np.uint16), high
    )


def one_row(arrays: Mapping[str, np.ndarray | pa.Array]) -> pa.Table:
    """Arrays of any lengths as one table, so that a file has all of them or none."""
    return pa.table({name: pa.LargeListArray.from_arrays([0, len(one)], one) for name, one in arrays.items()})


def arrow(strings: pl.Series) -> pa.Array:
    return strings.rechunk().to_arrow()


def encode(strings: pa.Array | pl.Series) -> tuple[pl.Series, np.ndarray]:
    """The distinct strings in order of first use, and the place of each string among them."""
    encoded = pc.dictionary_encode(arrow(strings) if isinstance(strings, pl.Series) else strings)
    return pl.Series(encoded.dictionary, dtype=pl.String), encoded.indices.to_numpy().view(np.uint32)


def numbered(strings: pl.Series, known: pl.Series) -> tuple[np.ndarray, pl.Series]:
    """Each distinct string's place among the known ones followed by the new ones; and the new ones."""
    # Joining hashes and then comparing the pairs takes half as long as joining the strings.
    ours, theirs = (one.hash().to_frame("hash").with_row_index("row") for one in (strings, known))
    pairs = ours.join(theirs, on="hash")
    pairs = pairs.filter(strings.gather(pairs["row"]) == known.gather(pairs["row_right"]))
    numbers = np.full(len(strings), -1, np.int64)
    numbers[pairs["row"].to_numpy()] = pairs["row_right"].to_numpy()
    new = np.flatnonzero(numbers < 0)
    numbers[new] = len(known) + np.arange(len(new))
    return numbers.astype(np.uint32), strings.gather(new)


def spans(starts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Every offset of the stretches that begin at `starts`, one stretch after another."""
    ends = np.cumsum(sizes, dtype=np.int64)
    return np.repeat(starts - (ends - sizes), sizes) + np.arange(ends[-1] if len(ends) else 0)


def sorted_pairs(ids: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each distinct pair of an id and its document, sorted, and how often it occurs.

    The documents are numbered from 0, and have `sizes` ids each.
    """
    shift = max(len(sizes) - 1, 0).bit_length()
    bits = int(ids.max(initial=0)).bit_length() + shift
    kind: type[Any] = np.uint32 if bits <= 32 else np.uint64  # the narrower sorts quicker
    keys = ids.astype(kind) << kind(shift)
    keys |= np.repeat(np.arange(len(sizes), dtype=kind), sizes)
    keys.sort()
    starts = run_starts(keys)
    keys = keys[starts]
    return keys >> kind(shift), keys & kind((1 << shift) - 1), np.diff(starts, append=len(ids))


def _repeats(ids: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """An id for each of its uses in a document after the first. The documents have `sizes` ids each."""
    # A few documents at a time are sorted, whose numbers fit beside the ids in 32 bits: twice as quick.
    spare = 32 - int(ids.max(initial=0)).bit_length()
    kind: type[Any] = np.uint32 if spare >= 5 else np.uint64
    shift = max(5, min(spare, (SORTED_IDS * len(sizes) // max(len(ids), 1)).bit_length()))
    numbers, starts, found = np.arange(1 << shift, dtype=kind), np.cumsum(sizes) - sizes, [np.zeros(0, kind)]
    for first in range(0, len(sizes), len(numbers)):
        own = sizes[first : first + len(numbers)]
        keys = np.repeat(numbers[: len(own)], own)
        keys |= ids[starts[first] :][: len(keys)].astype(kind, copy=False) << kind(shift)
        keys.sort()
        found.append(keys.take(np.flatnonzero(keys[1:] == keys[:-1])) >> kind(shift))
    return np.concatenate(found).astype(ids.dtype, copy=False)


def tally(ids: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct ids, how often each occurs, and in how many documents."""
    ids = ids.astype(np.uint32, copy=False)
    (items, frequency), (repeated, again) = distinct(ids), distinct(_repeats(ids, sizes))
    documents = frequency.copy()
    documents[np.searchsorted(items, repeated)] -= again
    return items, frequency, documents


def distinct(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct values in order, and how often each occurs."""
    starts = run_starts(values := np.sort(values))
    return values.take(starts), np.diff(starts, append=len(values))


def run_starts(values: np.ndarray) -> np.ndarray:
    """Where each run of equal values begins."""
    differs = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=differs[1:])
    return np.flatnonzero(differs)
