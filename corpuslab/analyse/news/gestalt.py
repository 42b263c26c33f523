"""Gestalt matching of many pairs of titles at once, with difflib's values.

difflib takes the longest common stretch, the earliest of equals, and does the same on each side of it.
Here all pairs take that step together, in arrays. A place is a position in all the titles of one side.
"""

from difflib import SequenceMatcher

import numpy as np

MOST_PAIRS = 1000  # in one call, so that the arrays stay in the processor's cache and the keys in 63 bits
LONG = 200  # from this length on, difflib ignores a title's commonest letters
MOST_BIGRAMS = 2000  # two titles that share more, as rows of dots do, would fill the memory
PAST_UNICODE = 0x110000


def ratios(pairs: list[tuple[str, str]]) -> list[float]:
    """`SequenceMatcher(None, first, second).ratio()` for each pair."""
    lengths = np.array([(len(first), len(second)) for first, second in pairs]).reshape(-1, 2)
    awkward = (lengths >= LONG).any(axis=1) | (lengths == 0).all(axis=1)
    plain = [("", "") if odd else pair for pair, odd in zip(pairs, awkward.tolist(), strict=True)]
    first, second = (_Side([pair[side] for pair in plain], PAST_UNICODE + side) for side in (0, 1))
    stretches, crowded = _common_stretches(first, second)
    blocks = _longest_first(first, stretches)
    matched = np.bincount(first.pair[blocks[0]], blocks[2], len(pairs)) + _single(first, second, blocks)
    values = 2 * matched / lengths.sum(axis=1).clip(1)
    for number in np.flatnonzero(awkward | crowded):
        values[number] = SequenceMatcher(None, *pairs[number]).ratio()
    return values.tolist()


class _Side:
    """The first or the second titles in a row, each followed by a `stop` that matches nothing."""

    def __init__(self, titles: list[str], stop: int) -> None:
        sizes = np.fromiter(map(len, titles), np.int64, len(titles)) + 1
        self.ends = sizes.cumsum() - 1
        self.pair = np.repeat(np.arange(len(titles)), sizes)
        self.starts = self.ends - sizes + 1
        self.letters = np.frombuffer(" ".join([*titles, ""]).encode("utf-32-le"), np.int32).astype(np.int64)
        self.letters[self.ends] = stop

    def bigrams(self) -> tuple[np.ndarray, np.ndarray]:
        """Each two neighbouring letters with their pair, as one number, in order; and their places."""
        pair, offsets = self.pair[:-1], np.arange(len(self.pair) - 1) - self.starts[self.pair[:-1]]
        keys = np.sort(pair << 50 | self.letters[:-1] << 29 | self.letters[1:] << 8 | offsets)
        return keys >> 8, self.starts[pair] + (keys & 0xFF)  # sorting leaves each pair's keys where they were


def _common_stretches(first: _Side, second: _Side) -> tuple[np.ndarray, np.ndarray]:
    """Both places and the length of each common stretch of two letters or more; and the pairs left out."""
    (keys, places), (other_keys, other_places) = first.bigrams(), second.bigrams()
    lows = np.searchsorted(other_keys, keys)
    shared = np.flatnonzero(np.append(other_keys, -1)[lows] == keys)
    lows, places = lows[shared], places[shared]
    counts = np.searchsorted(other_keys, keys[shared], "right") - lows
    crowded = np.bincount(first.pair[places], counts, len(first.ends)) > MOST_BIGRAMS
    counts[crowded[first.pair[places]]] = 0
    here = np.repeat(places, counts)
    there = other_places[np.repeat(lows - counts.cumsum() + counts, counts) + np.arange(len(here))]
    begins = first.letters[here - 1] != second.letters[there - 1]
    here, there = here[begins], there[begins]
    size, growing = np.full(len(here), 2), np.arange(len(here))
    for step in range(2, LONG):
        growing = growing[first.letters[here[growing] + step] == second.letters[there[growing] + step]]
        if not len(growing):
            break
        size[growing] += 1
    return np.array([here, there, size]), crowded


def _longest_first(first: _Side, stretches: np.ndarray) -> np.ndarray:
    """Takes each pair's best stretch, cuts the others to what lies on one side of it in both, and repeats."""
    (here, there, size), blocks = stretches, [np.zeros((3, 0), np.int64)]
    while len(here):
        starts = np.flatnonzero(np.diff(first.pair[here], prepend=-1))
        best = np.minimum.reduceat((LONG - size) << 48 | here << 24 | there, starts)
        blocks.append(np.array([best >> 24 & 0xFFFFFF, best & 0xFFFFFF, LONG - (best >> 48)]))
        best_here, best_there, best_size = np.repeat(blocks[-1], np.diff(starts, append=len(here)), axis=1)
        lead = np.minimum(here - best_here, there - best_there)
        before = np.minimum(best_here - here, best_there - there)  # the room to the left of the best
        cut = np.where(before > 0, 0, np.maximum(best_size - lead, 0))
        size = np.where(before > 0, np.minimum(size, before), size - cut)
        kept = np.flatnonzero(size >= 2)
        here, there, size = (here + cut)[kept], (there + cut)[kept], size[kept]
    return np.hstack(blocks)


def _single(first: _Side, second: _Side, blocks: np.ndarray) -> np.ndarray:
    """How many letters of each pair match in the gaps between its blocks.

    No two neighbours match there, so each letter in turn takes the next equal one, if the gap has any.
    """
    here, there, size = blocks
    at, end = (np.sort(np.append(*edges)) for edges in ((first.starts, here + size), (first.ends, here)))
    on, stop = (np.sort(np.append(*edges)) for edges in ((second.starts, there + size), (second.ends, there)))
    keys = np.sort(second.pair << 45 | second.letters << 24 | np.arange(len(second.letters)))
    keys, sought = np.append(keys, 1 << 62), first.pair << 45 | first.letters << 24
    matched = [np.zeros(0, np.int64)]
    while len(left := np.flatnonzero((at < end) & (on < stop))):
        at, end, on, stop = at[left], end[left], on[left], stop[left]
        letter = sought[at]
        place = keys[np.searchsorted(keys, letter | on)] - letter
        found = place < stop
        matched.append(at[found])
        at, on = at + 1, np.where(found, place + 1, on)
    return np.bincount(first.pair[np.concatenate(matched)], minlength=len(first.ends))
