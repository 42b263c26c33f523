"""The disk cache: tables kept under the corpus's `derived/` folder. Any that is lost is made again.

A cache has a name, and a version that must change whenever its maker would give another result. Each table
is stored under all that it came from. What is numbered by a vocabulary has that one's `stamp` in its key.

cache = Cache(corpus, "duplicates", 1, tokenize.VERSION)
cache.per_shard(sketch, corpus.shards(), workers, "Sketching").of_view()  # a table for each shard
cache.of_view(corpus.shards(), threshold, find)  # a table for these rows and settings
cache.table(index.vocabulary.stamp, sort, kept=1)  # a table for any other key
cache.rows(pairs, compare)  # a value for each row, made only for new rows
"""

import hashlib
import re
import shutil
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Protocol

import polars as pl

from corpuslab.errors import CorpusError
from corpuslab.parallel import Workers, map_jobs
from corpuslab.store import checksums
from corpuslab.store.files import discard
from corpuslab.store.shards import Shard

FOLDER = "derived/cache"
KEPT_TABLES = 8
BYTES_A_SECOND = 50e6  # of shard files, for work that is done on whole columns
# The files whose name begins with a shard's key.
OF_SHARDS: tuple[str, ...] = (
    f"{FOLDER}/*/*/shards",
    f"{FOLDER}/*/*/views",
    "tokens/*",
    "tokens/*/annotation/*",
)
OF_SHARDS += ("tokens/*/annotation/*/attributes/*/made", "tokens/*/annotation/*/attributes/*/given")
OF_FORMAT_1 = re.compile(
    "(bases|classes|duplicates|gestalt|learned|lemmas|marks|phrases|quotations|sentences|text)-"
)


class Located(Protocol):
    """A corpus, or its index."""

    @property
    def path(self) -> Path: ...

    @property
    def language(self) -> str: ...


class Cache:
    """It can be sent to a worker. In a read-only folder it keeps nothing, which only costs time."""

    def __init__(self, corpus: Located, name: str, *version: object) -> None:
        # Polars may hash a word differently in another version.
        self.folder = corpus.path / FOLDER / name / _digest((version, corpus.language, pl.__version__))

    def per_shard(
        self,
        make: Callable[[Shard], pl.DataFrame],
        shards: Sequence[Shard],
        workers: Workers = None,
        description: str | None = None,
        made: Mapping[str, pl.DataFrame] | None = None,
    ) -> "ShardTables":
        """Makes the tables that are missing. Each covers every stored `row` of its shard, kept or not.

        `made` has those that are at hand already, by their shard's key.
        """
        tables = ShardTables(self, make, ())
        for shard in shards:
            if made and shard.key in made:
                self._save(tables.file(shard), made[shard.key])
        missing = [shard for shard in shards if not tables.file(shard).exists()]
        seconds = stored_bytes(missing) / BYTES_A_SECOND
        run = partial(map_jobs, workers=workers, seconds=seconds, threads=True, description=description)
        list(run(tables.prepare, missing))
        return ShardTables(self, make, shards)

    def of_view(self, shards: Sequence[Shard], key: object, make: Callable[[], pl.DataFrame]) -> pl.DataFrame:
        """The table for these shards' kept rows. `key` is all else that it rests on, such as corrections."""
        if not shards:
            return make()
        name = f"{shards[-1].key}.{_digest(([one.mark for one in shards], key))}.arrow"
        return self._stored(self.folder / "views" / name, make, KEPT_TABLES)

    def table(self, key: object, make: Callable[[], pl.DataFrame], kept: int = KEPT_TABLES) -> pl.DataFrame:
        """The table for a key, which is told from others by its `repr`. Only the latest few are `kept`."""
        return self._stored(self._file(key), make, kept)

    def find(self, key: object) -> pl.DataFrame | None:
        return _load(self._file(key))

    def replace(self, key: object, table: pl.DataFrame, kept: int = 1) -> None:
        """Stores a table that was grown out of an earlier one, in place of that."""
        self._save(self._file(key), table, kept)

    def rows(self, keys: pl.DataFrame, make: Callable[[pl.DataFrame], pl.DataFrame]) -> pl.DataFrame:
        """`keys` with the columns that `make` gives for them. It is asked only about new rows."""
        known = _load(path := self.folder / "rows" / "all.arrow")
        new = keys if known is None else keys.join(known, on=keys.columns, how="anti", maintain_order="left")
        if known is None or new.height:
            new = new.unique(maintain_order=True)
            made = new.hstack(make(new))
            self._save(path, known := made if known is None else pl.concat([known, made]))
        return keys.join(known, on=keys.columns, how="left", maintain_order="left")

    def _file(self, key: object) -> Path:
        return self.folder / "tables" / f"{_digest(key)}.arrow"

    def _stored(self, path: Path, make: Callable[[], pl.DataFrame], kept: int | None = None) -> pl.DataFrame:
        if (table := _load(path)) is None:
            self._save(path, table := make(), kept)
        return table

    def _save(self, path: Path, table: pl.DataFrame, kept: int | None = None) -> None:
        with suppress(OSError):
            if not self.folder.exists():
                derived = self.folder.parents[2]
                remove(*(old for old in self.folder.parent.glob("*") if old != self.folder))
                remove(*(old for old in derived.glob("*") if OF_FORMAT_1.match(old.name)))
            checksums.write_arrow(path, table.rechunk().to_arrow())
            if kept:
                others = (file for file in path.parent.glob("*.arrow") if file != path)
                remove(*sorted(others, key=lambda file: -file.stat().st_mtime_ns)[kept - 1 :])


@dataclass
class ShardTables:
    """A cache's tables for the shards of a view."""

    cache: Cache
    make: Callable[[Shard], pl.DataFrame]
    shards: Sequence[Shard]

    def file(self, shard: Shard) -> Path:
        return self.cache.folder / "shards" / f"{shard.key}.arrow"

    def whole(self, shard: Shard) -> pl.DataFrame:
        return self.cache._stored(self.file(shard), partial(self.make, shard))

    def prepare(self, shard: Shard) -> None:
        self.whole(shard)

    def of_view(self) -> Iterator[pl.DataFrame]:
        """The rows that the view keeps, with `document`, their number in the view, in place of `row`."""
        first = 0
        for shard in self.shards:
            frame = self.whole(shard)
            rows = frame["row"].to_numpy()
            if shard.keep is not None:
                frame = frame.filter(kept := shard.keep[rows])
                rows = (shard.keep.cumsum() - 1)[rows[kept]]
            yield frame.drop("row").with_columns(document=pl.Series(rows + first, dtype=pl.UInt32))
            first += len(shard)


def stored_bytes(shards: Sequence[Shard]) -> int:
    """The size of these shards' files, from which the length of a job can be guessed."""
    return sum(shard.path.stat().st_size for shard in shards if shard.path.exists())


def prune(corpus_path: Path, keys: Collection[str]) -> None:
    """Removes the tokens, annotation and cached tables of every shard whose key is not among these."""
    files = (file for folder in OF_SHARDS for file in corpus_path.glob(f"{folder}/*.arrow"))
    remove(*(file for file in files if file.name.partition(".")[0] not in keys))


def drop_damaged(corpus_path: Path) -> bool:
    """Removes the damaged files of the cache and the index. Returns whether the index had any."""
    index, cache = (
        [file for file in (corpus_path / folder).rglob("*.arrow") if not checksums.is_whole(file)]
        for folder in ("tokens", FOLDER)
    )
    remove(*cache)
    for file in index:
        try:
            discard(file)
        except OSError as error:
            raise CorpusError(
                f"{file} is damaged, and cannot be removed ({error.strerror}). "
                "Close the other programs and notebooks that use this corpus, and repair it again."
            ) from error
    return bool(index)


def remove(*paths: Path) -> None:
    """Deletes files and folders that are of no more use. One that cannot be deleted does no harm."""
    for path in paths:
        with suppress(OSError):
            shutil.rmtree(path) if path.is_dir() else path.unlink()


def _digest(key: object) -> str:
    return hashlib.sha256(repr(key).encode()).hexdigest()[:24]


def _load(path: Path) -> pl.DataFrame | None:
    with suppress(CorpusError):  # missing or damaged
        return pl.DataFrame(checksums.read_arrow(path))
    return None
