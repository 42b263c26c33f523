"""Vocabularies, which give strings their numbers, and the files that hold such numbers.

A number means nothing without the vocabulary that gave it, and a backup put back can part the two.
So each state of a vocabulary has a `stamp`, a checksum of all that it then held. A file of numbers has that
stamp in its name, and is found only while the vocabulary is in that state or has grown from it.

Whoever writes holds the index's lock. Readers need none.
"""

import os
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import polars as pl
import pyarrow as pa

from corpuslab.arrays import arrow, encode, numbered, one_row
from corpuslab.store import checksums
from corpuslab.store.cache import Cache, remove

EMPTY = "00000000"  # the stamp of a table with no rows
UNSTORED_ROWS, UNSTORED_SHARE = 20_000, 0.02
MAPPED_FILES, MAPPED_BYTES = 500, 400_000_000  # all of a large corpus would count as gigabytes in use
Files = tuple[tuple[Path, tuple[int, ...]], ...]  # each with its `checksums.state`
Kept = TypeVar("Kept")


class NumberedFiles:
    """A folder of files named `KEY.STAMP.arrow`, with a stamp for each table that their numbers refer to."""

    def __init__(self, folder: Path, *tables: "GrowingTable") -> None:
        self.folder, self.tables = folder, tables
        self.refresh()

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), (self.folder, *self.tables)

    def __contains__(self, key: str) -> bool:
        return key in self._valid

    def __iter__(self) -> Iterator[str]:
        return iter(self._valid)

    def has_file(self, name: str) -> bool:
        return self._valid.get(name.partition(".")[0]) == name

    def refresh(self) -> None:
        """Looks at the folder again. The tables are taken as they are, so refresh them first."""
        self._names = sorted(os.listdir(self.folder)) if self.folder.is_dir() else []  # noqa: PTH208
        files = (name.split(".") for name in self._names if name.endswith(".arrow"))
        self._valid = {parts[0]: ".".join(parts) for parts in files if self._fits(parts[1:-1])}

    def _fits(self, stamps: list[str]) -> bool:
        if len(stamps) == len(self.tables):
            return all(stamp in table.stamps for stamp, table in zip(stamps, self.tables, strict=True))
        # Format 1 had no stamps. Its files hold for as long as all the rows that it wrote are there.
        return not stamps and all(table.has_format_1 for table in self.tables)

    def name(self, key: str) -> str:
        return self._valid[key]

    def path(self, key: str) -> Path:
        return _path(self.folder, self._valid[key])

    def arrays(self, key: str) -> dict[str, np.ndarray]:
        """A file's arrays, mapped into memory."""
        return _arrays(path := self.path(key), checksums.state(path))

    def save(self, key: str, arrays: Mapping[str, np.ndarray]) -> None:
        self._write(key, one_row(arrays))

    def _write(self, key: str, table: pa.Table, packed: bool = False) -> None:
        name = ".".join([key, *(one.stamp for one in self.tables), "arrow"])
        checksums.write_arrow(self.folder / name, table, packed=packed)
        self._valid[key] = name

    def strays(self) -> list[Path]:
        """The files that were numbered by other tables than ours."""
        valid = set(self._valid.values())
        return [self.folder / name for name in self._names if name.endswith(".arrow") and name not in valid]


class GrowingTable(NumberedFiles):
    """A table that only ever gains rows. Each file is named for the rows before it: their count and stamp."""

    LEAST_ROWS = 0  # that it has once a file refers to it

    def refresh(self) -> None:
        super().refresh()
        self.stamps, self.stamp, self._rows = [EMPTY], EMPTY, 0
        self._files: Files = ()
        self._made: dict[Hashable, Any] | None = None
        while f"{self._rows:010}" in self:
            self._take(f"{self._rows:010}")
        # Format 1 named a file for the count alone, and marked its end with an empty file.
        ends = [int(name.removesuffix(".end")) for name in self._names if name.endswith(".end")]
        self.has_format_1 = self._rows >= max(ends, default=self.LEAST_ROWS)
        while self._next_key() in self:
            self._take(self._next_key())

    def _next_key(self) -> str:
        return f"{self._rows:010}-{self.stamp}"

    def _take(self, key: str) -> None:
        self._files += (file := (path := self.path(key), checksums.state(path)),)
        table, checksum = _part(*file)
        self._rows, self._made = self._rows + table.num_rows, None
        self.stamp = checksums.crc(f"{self.stamp}{checksum}".encode())
        self.stamps.append(self.stamp)

    def __len__(self) -> int:
        return self._rows

    def append(self, columns: Mapping[str, pa.Array | np.ndarray], *, packed: bool = False) -> None:
        if (table := pa.table(columns)).num_rows:
            self._write(key := self._next_key(), table, packed)
            self._take(key)

    def kept(self, key: Hashable, make: Callable[[], Kept]) -> Kept:
        """What is made from the table stays the same object for as long as the table is unchanged."""
        if self._made is None:
            self._made = _made_from(self._files) if self._files else {}
        made = self._made
        return made[key] if key in made else made.setdefault(key, make())

    def numbers(self, name: str) -> np.ndarray:
        if not self._files:
            return np.zeros(0, np.uint32)
        return self.kept(("column", name), lambda: pl.Series(_table(self._files)[name]).to_numpy())

    def cached(self, cache: Cache) -> pl.DataFrame | None:
        """What a cache holds under this table's stamp, or under one that it had before."""
        return next((found for found in map(cache.find, reversed(self.stamps)) if found is not None), None)

    def has_outgrown(self, rows: int) -> bool:
        """Whether what is stored for so many rows should be stored anew, not added to at each use."""
        return len(self) - rows > max(UNSTORED_ROWS, UNSTORED_SHARE * len(self))

    def strays(self) -> list[Path]:
        taken = {path.name for path, _ in self._files}
        return [self.folder / name for name in self._names if name.endswith(".arrow") and name not in taken]


class Vocabulary(GrowingTable):
    """Strings, each with a number that never changes."""

    LEAST_ROWS = 1

    @property
    def strings(self) -> pl.Series:
        return self.kept("strings", lambda: self._strings().rechunk())

    def _strings(self) -> pl.Series:
        return pl.Series("string", _table(self._files)["string"] if self._files else [], pl.String)

    def number(self, groups: Sequence[pl.Series]) -> tuple[list[np.ndarray], pl.Series]:
        """The numbers of each group's strings, and the strings that must be appended to make them true."""
        distinct, places = encode(pl.concat([group.alias("") for group in groups]))
        numbers, new = numbered(distinct, self._strings())  # not kept: the table is about to grow
        return np.split(numbers[places], np.cumsum([len(group) for group in groups])[:-1]), new

    def batches(self, items: Iterable[Kept], least: int) -> Iterator[list[Kept]]:
        """Numbering reads the whole vocabulary, so the larger that is, the more items share the cost."""
        items = iter(items)
        while batch := list(islice(items, least + len(self) // 500_000)):
            yield batch

    def add(self, strings: pl.Series) -> np.ndarray:
        """The numbers of these strings, which are stored if they are new."""
        (numbers,), new = self.number([strings])
        self.append({"string": arrow(new)}, packed=True)
        return numbers


def clear_strays(*folders: NumberedFiles) -> None:
    remove(*(file for folder in folders for file in folder.strays()))


@lru_cache(maxsize=4096)
def _path(folder: Path, name: str) -> Path:
    return folder / name  # which takes longer than reading a few tokens


_mapped: OrderedDict[tuple[Path, tuple[int, ...]], dict[str, np.ndarray]] = OrderedDict()
_mapping = threading.Lock()


def _arrays(path: Path, state: tuple[int, ...]) -> dict[str, np.ndarray]:
    """The files that were last opened stay mapped."""
    if (arrays := _mapped.get((path, state))) is None:
        table = checksums.read_arrow(path)
        arrays = {name: table[name].chunk(0).values.to_numpy() for name in table.column_names}
        with _mapping:
            _mapped[path, state] = arrays
            size = sum(state[1] for _, state in _mapped)
            while len(_mapped) > MAPPED_FILES or (size > MAPPED_BYTES and len(_mapped) > 2):
                size -= _mapped.popitem(last=False)[0][1][1]
    return arrays


@lru_cache(maxsize=4096)
def _part(path: Path, state: tuple[int, ...]) -> tuple[pa.Table, str]:
    return checksums.read_arrow(path), checksums.held_by(path)


def _table(files: Files) -> pa.Table:
    return pa.concat_tables(_part(*file)[0] for file in files)


@lru_cache(maxsize=16)
def _made_from(files: Files) -> dict[Hashable, Any]:
    return {}
