"""Document shards: Parquet files that are written whole and never edited."""

import io
import json
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from corpuslab.store import checksums
from corpuslab.store.files import written_whole
from corpuslab.store.folder import Folder

# Every shard has these, then the user's own. A column whose name begins with "_" is not shown to users.
SCHEMA = pl.Schema(
    {
        "id": pl.String(),
        "url": pl.String(),
        "name": pl.String(),
        "source": pl.String(),
        "date": pl.Date(),
        "time": pl.String(),
        "title": pl.String(),
        "category": pl.String(),
        "subcategory": pl.String(),
        "tags": pl.List(pl.String()),
        "author": pl.String(),
        "text": pl.String(),
        "language": pl.String(),
        "characters": pl.Int64(),
        "_checksum": pl.Int64(),  # of the bytes that were converted, or of a record's date, title and text
    }
)
SHARD_BYTES = 16_000_000
SHARD_ROWS = 50_000
ROW_GROUP_BYTES = 250_000  # the least that must be read to show one document
SAVE_SECONDS = 20  # the most conversion that a kill can cost
GATHERED_BYTES = 400_000_000  # the most that is held while rows are copied to other shards


@dataclass(frozen=True, eq=False)
class Shard:
    """One file of documents, and which of its rows a corpus or view holds. It can be sent to a worker."""

    number: int
    path: Path
    size: int  # the rows in the file
    columns: tuple[str, ...]
    bytes: int  # unpacked
    keep: np.ndarray | None = None  # a flag for each row; None keeps them all

    @cached_property
    def key(self) -> str:
        """What stands for its content. Whatever is derived from a shard is stored under this."""
        return self.path.stem

    @property
    def mark(self) -> tuple[str, str | bool]:
        """The same for its kept rows."""
        return self.key, self.keep is None or np.packbits(self.keep).tobytes().hex()

    @property
    def rows(self) -> np.ndarray:
        """The numbers of the kept rows."""
        return np.arange(self.size) if self.keep is None else np.flatnonzero(self.keep)

    def __len__(self) -> int:
        return self.size if self.keep is None else int(self.keep.sum())

    def scan(self, columns: Sequence[str]) -> pl.LazyFrame:
        """Every row as stored, kept or not, and without corrections. A column that it lacks is null."""
        frame = pl.scan_parquet(self.path, glob=False, hive_partitioning=False)
        missing = [pl.lit(None).alias(name) for name in columns if name not in self.columns]
        return frame.with_columns(missing).select(pl.selectors.by_name(columns))

    def read(self, columns: Sequence[str], rows: np.ndarray | None = None) -> pl.DataFrame:
        """The kept rows as stored, or else the given ones in the given order."""
        rows = self.rows if rows is None else np.asarray(rows, dtype=np.int64)
        first, last = (int(rows.min()), int(rows.max())) if len(rows) else (0, -1)
        with checksums.reading(self.path):
            frame = self.scan(columns).slice(first, last - first + 1).collect()
        return frame if np.array_equal(rows, np.arange(first, last + 1)) else frame[rows - first]


def every_shard(folder: Folder) -> dict[int, Shard]:
    """By number and in order, with all their rows."""
    listed = folder.rows("SELECT number, file, rows, columns, bytes FROM shards ORDER BY position")
    return {
        number: Shard(number, folder.path / "documents" / file, size, tuple(json.loads(columns)), bytes)
        for number, file, size, columns, bytes in listed
    }


def present_shards(folder: Folder) -> list[Shard]:
    """Those that hold present versions of documents, and just those rows."""
    return [one for one in _without(folder, every_shard(folder).values(), "versions") if len(one)]


def without_excluded(folder: Folder, shards: Iterable[Shard]) -> list[Shard]:
    return _without(folder, shards, "excluded CROSS JOIN documents USING (id)")


def _without(folder: Folder, shards: Iterable[Shard], table: str) -> list[Shard]:
    hidden = dict(folder.rows(f"SELECT shard, json_group_array(row) FROM {table} GROUP BY shard"))
    return [
        narrowed(one, ~np.isin(np.arange(one.size), json.loads(hidden[one.number])))
        if one.number in hidden
        else one
        for one in shards
    ]


def narrowed(shard: Shard, meets: np.ndarray) -> Shard:
    """With just those of its kept rows whose flag is set."""
    keep = meets if shard.keep is None else meets & shard.keep
    return replace(shard, keep=None if keep.all() else keep)


def stack(frames: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """One table of several. A column that is numbers in one and text in another becomes text."""
    return pl.concat(frames, how="diagonal_relaxed")


def write_parquet(frame: pl.DataFrame, into: Path, **options: Any) -> Path:
    """Writes a file that is named by its checksum."""
    buffer = io.BytesIO()  # Python's own write reports a full disk as such
    frame.write_parquet(buffer, statistics=False, **options)
    with written_whole(path := into / f"{checksums.of_bytes(buffer.getbuffer())}.parquet") as partial:
        partial.write_bytes(buffer.getbuffer())
    return path


def read_parquet(path: Path) -> pl.DataFrame:
    with checksums.reading(path):
        return pl.read_parquet(path, glob=False)


def is_due(rows: int, size: int, started: float) -> bool:
    """Whether so many rows of so many bytes, gathered since a moment, should now be written."""
    return rows >= SHARD_ROWS or size >= SHARD_BYTES or time.monotonic() - started > SAVE_SECONDS


def is_small(rows: float, size: float) -> bool:
    """Whether so many rows of so many bytes had better share a shard with others."""
    return 2 * rows < SHARD_ROWS and 2 * size < SHARD_BYTES


def write_shard(documents: pl.DataFrame, into: Path) -> Shard:
    """It has no number, and is no part of the corpus, until it is given to `enlist`."""
    size = int(documents.estimated_size())
    group_rows = max(1, documents.height * ROW_GROUP_BYTES // max(size, ROW_GROUP_BYTES))
    # Level 2 takes a third less time than the usual 3, for a tenth more room.
    path = write_parquet(documents, into, row_group_size=group_rows, compression_level=2)
    return unlisted(path, documents)


def unlisted(path: Path, documents: pl.DataFrame) -> Shard:
    columns = tuple(column.name for column in documents if column.name in SCHEMA or column.count())
    return Shard(0, path, documents.height, columns, int(documents.estimated_size()))


def enlist(folder: Folder, shard: Shard) -> int:
    """Puts a shard at the end of the corpus, and returns its number."""
    with folder.transaction() as database:
        number = folder.value("SELECT coalesce(max(number), 0) + 1 FROM shards")
        row = number, shard.path.name, shard.size, shard.bytes, json.dumps(shard.columns)
        database.execute("INSERT INTO shards VALUES (?1, ?1, ?2, ?3, ?4, ?5)", row)
    return number


def arrange(folder: Folder, numbers: Sequence[int], dropped: Iterable[int]) -> None:
    """Puts shards in this order, and takes others off the list."""
    with folder.transaction() as database:
        database.executemany("DELETE FROM shards WHERE number = ?", zip(dropped))
        database.executemany("UPDATE shards SET position = ? WHERE number = ?", enumerate(numbers))
        folder.advance_revision()


def gather(
    shards: Mapping[int, Shard], places: pl.DataFrame, columns: Sequence[str] | None = None
) -> pl.DataFrame:
    """The stored rows at some `shard, row`, in that order. There must be at least one."""
    parts = places.select("shard", "row").with_row_index("at").partition_by("shard")
    frames = (
        (shard := shards[part["shard"][0]]).read(columns or shard.columns, part["row"].to_numpy())
        for part in parts
    )
    rows, order = stack(frames), pl.concat(parts)["at"]
    return rows if order.is_sorted() else rows[order.arg_sort()]


def in_pieces(
    shards: Mapping[int, Shard], places: pl.DataFrame
) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
    """These places and their rows, a shard's worth at a time."""
    shares = {
        number: max(one.bytes / one.size / SHARD_BYTES, 1 / SHARD_ROWS) for number, one in shards.items()
    }
    share = pl.col("shard").replace_strict(shares, return_dtype=pl.Float64)
    # Up to half a shard more is taken into the last piece, rather than left over.
    last = (share.sum().round() - 1).clip(0)
    places = places.with_columns(piece=pl.min_horizontal((share.cum_sum() - share).floor(), last))
    for lot in places.with_columns(lot=pl.col("piece") // (GATHERED_BYTES // SHARD_BYTES)).partition_by(
        "lot"
    ):
        rows, start = gather(shards, lot), 0
        for piece in lot.partition_by("piece"):
            yield piece, rows.slice(start, piece.height)
            start += piece.height


def stretches(places: pl.DataFrame, whole: Mapping[int, int]) -> Iterator[tuple[int | None, pl.DataFrame]]:
    """Cuts a sequence of `shard, row` into the shards that can stay as they are, and None for all between.

    One can stay if `whole` gives its number of rows, and that many follow each other in their stored order.
    """
    at, shard = pl.col("at"), pl.col("shard")
    is_run = (at.max() - at.min() + 1 == pl.len()) & (pl.col("row").diff().fill_null(1) > 0).all()
    is_all = pl.len().over("shard") == shard.replace_strict(whole, default=None, return_dtype=pl.Int64)
    places = places.with_row_index("at").with_columns(
        stays=pl.when(is_run.over("shard") & is_all).then(shard)
    )
    for part in places.with_columns(stretch=pl.col("stays").rle_id()).partition_by("stretch"):
        yield part["stays"][0], part.drop("at", "stays", "stretch")


def parts_of(pool: Mapping[int, Shard], places: pl.DataFrame) -> list[Shard]:
    """A sequence of `shard, row` as shards that keep just those rows, and give them in that order."""
    starts_anew = (pl.col("shard") != pl.col("shard").shift()) | (pl.col("row") < pl.col("row").shift())
    parts = []
    for run in places.with_columns(run=starts_anew.fill_null(False).cum_sum()).partition_by("run"):
        keep = np.zeros((shard := pool[run["shard"][0]]).size, bool)
        keep[run["row"].to_numpy()] = True
        parts.append(replace(shard, keep=keep))
    return parts
