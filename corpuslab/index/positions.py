"""The positional index: where each type, or each lemma that a tagger gave in context, stands.

It is kept in segments, each for as many shards as fit in `SEGMENT_TOKENS`, so a search opens few files
however many shards there are. New shards get a small segment, which takes in earlier ones of its size.

A segment names the files that it was made from, and speaks only for those that are still there. One that is
lost or damaged is made again. Where none can be written, a search scans the tokens.
"""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from filelock import FileLock

from corpuslab.arrays import Inverted, inverted, one_row, spans
from corpuslab.errors import CorpusError
from corpuslab.index.numbering import NumberedFiles
from corpuslab.parallel import progress
from corpuslab.store import checksums
from corpuslab.store.cache import remove

FOLDER, ENDING = "positions", ".1.arrow"  # change the number when the files change
SEGMENT_TOKENS = 1 << 24  # so that a place takes three bytes


class Segment(NamedTuple):
    path: Path
    state: tuple[int, ...]
    members: dict[str, tuple[int, int]]  # by a shard's file name, where its tokens begin and end
    tokens: Inverted


class Positions:
    """Finds the values of one array of these files, in some shards. `offsets` says where each key begins."""

    def __init__(self, files: NumberedFiles, name: str, offsets: Sequence[tuple[str, int]]) -> None:
        holders = extend(files, name, [key for key, _ in offsets])
        self.is_complete = all(key in holders for key, _ in offsets)
        # For each segment, its stretches that are wanted: first place, end, and how far they move.
        moves: dict[Path, tuple[Segment, list[list[int]]]] = {}
        for key, offset in offsets if self.is_complete else ():
            first, past = holders[key].members[files.name(key)]
            stretches = moves.setdefault(holders[key].path, (holders[key], []))[1]
            if stretches and stretches[-1][1:] == [first, offset - first]:
                stretches[-1][1] = past
            else:
                stretches.append([first, past, offset - first])
        self._moves = [(segment, np.array(stretches).T) for segment, stretches in moves.values()]

    def is_current(self) -> bool:
        with suppress(CorpusError):
            return all(checksums.state(segment.path) == segment.state for segment, _ in self._moves)
        return False

    def count(self, ids: np.ndarray) -> int:
        """At least the number of `places`: the segments' other shards count too."""
        return sum(int(segment.tokens.stretches(ids)[1].sum()) for segment, _ in self._moves)

    def places(self, ids: np.ndarray) -> Iterator[np.ndarray]:
        """Those of each segment, in the order of the shards."""
        for segment, (firsts, pasts, shifts) in self._moves:
            found = segment.tokens.find(ids)
            lows, highs = (np.searchsorted(found, edges.astype(found.dtype)) for edges in (firsts, pasts))
            if len(shifts) == 1:
                yield np.add(found[lows[0] : highs[0]], shifts[0], dtype=np.int64)
            else:
                yield found[spans(lows, highs - lows)] + np.repeat(shifts, highs - lows)


def extend(files: NumberedFiles, name: str, keys: Sequence[str], least: int = 0) -> dict[str, Segment]:
    """Indexes those of the shards that no segment holds, but for the last if they have under `least` tokens.

    Returns the segment of every shard that has one.
    """
    holders = _holders(files)
    if all(key in holders for key in keys):
        return holders
    with suppress(OSError):  # a read-only folder, or a full disk
        (folder := files.folder / FOLDER).mkdir(exist_ok=True)
        with FileLock(folder / "positions.lock"):
            holders = _holders(files)
            sizes = {key: len(files.arrays(key)[name]) for key in keys if key not in holders}
            with progress("Indexing positions", sum(sizes.values()), "tokens", unit_scale=True) as bar:
                for batch in _batches(sizes, least):
                    size = sum(sizes[key] for key in batch)
                    members = _taken_in(files, holders, size) + batch
                    holders |= dict.fromkeys(members, _write(files, name, members))
                    bar.update(size)
            used = {segment.path for segment in holders.values()}
            remove(*(file for file in folder.glob("*.arrow") if file not in used))
    return holders


def _holders(files: NumberedFiles) -> dict[str, Segment]:
    """A kill may have left a shard in two segments. The larger holds it."""
    folder, segments = files.folder / FOLDER, []
    for name in os.listdir(folder) if folder.is_dir() else ():  # noqa: PTH208
        if name.endswith(ENDING):
            with suppress(CorpusError):  # damaged, or just taken into another
                segments.append(_read(folder / name, checksums.state(folder / name)))
    holders: dict[str, Segment] = {}
    for segment in sorted(segments, key=lambda one: (len(one.tokens.low), one.path)):
        holders |= {name.partition(".")[0]: segment for name in segment.members if files.has_file(name)}
    return holders


def _batches(sizes: Mapping[str, int], least: int) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for key in sizes:
        if batch and size + sizes[key] > SEGMENT_TOKENS:
            yield batch
            batch, size = [], 0
        batch.append(key)
        size += sizes[key]
    if batch and size >= least:
        yield batch


def _taken_in(files: NumberedFiles, holders: Mapping[str, Segment], size: int) -> list[str]:
    """The shards of the segments that a new one of this size replaces. So few tokens are sorted again."""
    held: dict[Path, dict[str, int]] = {}
    for key, segment in holders.items():
        first, past = segment.members[files.name(key)]
        held.setdefault(segment.path, {})[key] = past - first
    taken: list[str] = []
    for sizes in sorted(held.values(), key=lambda sizes: sum(sizes.values())):
        own = sum(sizes.values())
        is_mostly_gone = 2 * own < len(holders[next(iter(sizes))].tokens.low)
        if (own <= 2 * size or is_mostly_gone) and own + size <= SEGMENT_TOKENS:
            taken, size = [*sizes, *taken], size + own
    return taken


def _write(files: NumberedFiles, name: str, keys: Sequence[str]) -> Segment:
    arrays, names = [files.arrays(key)[name] for key in keys], list(map(files.name, keys))
    members = {"members": pa.array(names), "edges": np.cumsum([0, *map(len, arrays)])}
    path = files.folder / FOLDER / f"{checksums.of_bytes(' '.join(names).encode())}{ENDING}"
    checksums.write_arrow(path, one_row(members | inverted(arrays)._asdict()))
    return _read(path, checksums.state(path))


@lru_cache(maxsize=128)
def _read(path: Path, state: tuple[int, ...]) -> Segment:
    table = checksums.read_arrow(path)
    names, edges = (table[name][0].as_py() for name in ("members", "edges"))
    members = {name: (edges[number], edges[number + 1]) for number, name in enumerate(names)}
    tokens = Inverted(*(table[name].chunk(0).values.to_numpy() for name in Inverted._fields))
    return Segment(path, state, members, tokens)
