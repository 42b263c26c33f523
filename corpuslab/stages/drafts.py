"""Rows that have been read but are no part of the corpus yet, and the stored rows that they may replace.

Drafts lie in the corpus's `drafts/` folder. A call that is killed leaves them, and the next need not convert
those files again.
"""

import os
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from corpuslab.errors import Damaged
from corpuslab.store import shards, versions
from corpuslab.store.files import written_whole
from corpuslab.store.folder import Folder
from corpuslab.store.shards import Shard, read_parquet, stack, write_shard

CHECKSUM = "_content"  # the column that holds the `checksum` of each row's record


class Draft(NamedTuple):
    """One that a worker has written."""

    shard: Shard
    rows: pl.DataFrame  # just their `id` and CHECKSUM


class Drafts:
    """Finds a row by its record's checksum. Drafts have negative numbers, to tell them from shards."""

    def __init__(self, folder: Folder) -> None:
        self.folder, self.path = folder, folder.path / "drafts"
        self.shards = shards.every_shard(folder)
        self._drafted = [pl.DataFrame(schema=versions.PLACE)]
        self._waiting: list[pl.DataFrame] = []
        self._size, self._started = (0, 0), time.monotonic()
        for file in sorted(self.path.glob("*.parquet")):
            with suppress(Damaged):
                rows = read_parquet(file)
                self._note(shards.unlisted(file, rows), rows)
        self.left_over = set(pl.concat(self._drafted)["checksum"])

    def add(self, rows: pl.DataFrame | Draft) -> None:
        if isinstance(rows, Draft):
            self.flush()
            self._note(*rows)
            return
        if rows.height:
            self._waiting.append(rows)
            self._size = self._size[0] + rows.height, self._size[1] + int(rows.estimated_size())
        if shards.is_due(*self._size, self._started):
            self.flush()

    def flush(self) -> None:
        if self._waiting:
            self._note(write_shard(rows := stack(self._waiting), self.path), rows)
        self._waiting, self._size, self._started = [], (0, 0), time.monotonic()

    def _note(self, draft: Shard, rows: pl.DataFrame) -> None:
        self.shards[number := -len(self._drafted)] = draft
        places = rows.select("id", shard=number, row=pl.int_range(pl.len()), checksum=CHECKSUM)
        self._drafted.append(places.cast(versions.PLACE))

    def stored(self, ids: Iterable[str]) -> pl.DataFrame:
        """The places of these documents' rows: the present one first, then the latest."""
        ids = list(ids)
        return pl.concat(
            [versions.places(self.folder, ids), versions.earlier(self.folder, ids).drop("until").reverse()]
        )

    def find(self, wanted: pl.DataFrame, stored: pl.DataFrame) -> pl.DataFrame:
        """`wanted`, which has `id` and `checksum`, with `shard, row` and whether that row `has_id`.

        The place is null where neither a draft nor these stored rows have it.
        """
        self.flush()
        own, other = pl.concat([stored, *self._drafted]), pl.concat([*self._drafted, stored]).drop("id")
        keys = ["id", "checksum"]
        found = wanted.join(own.unique(keys, keep="first"), on=keys, how="left", maintain_order="left")
        found = found.with_columns(has_id=pl.col("shard").is_not_null())
        found = found.join(
            other.unique("checksum", keep="first"), on="checksum", how="left", maintain_order="left"
        )
        place = (pl.coalesce(name, f"{name}_right") for name in ("shard", "row"))
        return found.with_columns(place).drop("shard_right", "row_right")

    def read(self, places: pl.DataFrame) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
        """These places and their rows, a file at a time."""
        for part in places.drop_nulls("shard").partition_by("shard"):
            yield part, shards.gather(self.shards, part)

    def adopt(self, number: int) -> Shard:
        """Puts a whole draft among the shards. It stays a draft too, in case the call fails."""
        draft, into = self.shards[number], self.folder.path / "documents"
        with written_whole(into / draft.path.name) as partial:
            try:
                os.link(draft.path, partial)
            except OSError:  # a memory stick, or a synchronised drive, has no links
                shutil.copyfile(draft.path, partial)
        return replace(draft, path=into / draft.path.name)

    def clear(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)
