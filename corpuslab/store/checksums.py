"""Checksums of files, so that damage is never read as data.

Shards and corrections are named by their checksum, which also stands for their content.
The files of the index and the cache have other names, so they end in their checksum: see `write_arrow`.
"""

import errno
import hashlib
import mmap
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from isal.isal_zlib import crc32

from corpuslab.errors import OUT_OF_MEMORY, CorpusError, Damaged
from corpuslab.memory import is_lack_of_memory
from corpuslab.store.files import written_whole

if TYPE_CHECKING:  # the workers that convert files start faster without it
    import pyarrow as pa

# Format 1 kept a checksum inside each file: this mark, a CRC-32 of all the other bytes, and 32 more digits.
FORMAT_1_MARK = b"corpuslab seal "
STREAM = b"\xff" * 4  # how an Arrow stream begins. Format 1 wrote none.
Bytes = bytes | memoryview | mmap.mmap


def crc(data: Bytes) -> str:
    return f"{crc32(data):08x}"


def of_bytes(data: Bytes) -> str:
    """24 hex digits. A SHA-256 tells contents apart; a CRC-32, many times quicker, is what reads check."""
    return hashlib.sha256(data).hexdigest()[:16] + crc(data)


def is_whole(path: Path) -> bool:
    """Whether the file is there, and has the checksum that names it or that it holds."""
    if not path.exists() or not path.stat().st_size:
        return False
    is_named = path.suffix == ".parquet" and len(path.stem) == 24
    with _mapped(path) as data:
        return path.stem.endswith(crc(data)) if is_named else _agrees_with_itself(data)


def check(path: Path) -> None:
    """Raises `Damaged` unless `is_whole`. A process looks into a file once, or again if it was touched."""
    if not _was_whole(path, state(path)):
        raise Damaged(path, "its checksum is wrong")


def state(path: Path) -> tuple[int, ...]:
    """Numbers that change whenever the file is written, even by a copy that keeps its date."""
    try:
        status = path.stat()
    except FileNotFoundError:
        raise Damaged(path, "it is not there") from None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Checks a file, and tells the block's failure to read it as a `CorpusError`."""
    with explaining(path):
        check(path)
        yield


@contextmanager
def explaining(path: Path) -> Iterator[None]:
    """Tells the block's failure to read a file as a `CorpusError`."""
    import polars as pl

    try:
        yield
    except (OSError, ValueError, pl.exceptions.ComputeError, pl.exceptions.PanicException) as error:
        if is_lack_of_memory(error):
            raise CorpusError(OUT_OF_MEMORY) from error
        if getattr(error, "errno", None) not in (None, errno.EIO):  # the machine's fault, not the file's
            raise CorpusError(f"{path} cannot be read just now ({error}).") from error
        raise Damaged(path, str(error).partition("\n")[0]) from error


def write_arrow(path: Path, table: "pa.Table", *, packed: bool = False) -> None:
    """Writes an Arrow stream, followed by its CRC-32."""
    import pyarrow as pa

    options = pa.ipc.IpcWriteOptions(compression="zstd" if packed else None)
    with written_whole(path) as partial, partial.open("wb") as file:
        with pa.ipc.new_stream(file, table.schema, options=options) as stream:
            stream.write_table(table)
        file.flush()
        with _mapped(partial) as data:
            file.write(crc(data).encode())


def read_arrow(path: Path) -> "pa.Table":
    """The file's table, checked, and mapped into memory unless it is packed."""
    import pyarrow as pa

    with reading(path), pa.memory_map(str(path)) as file:
        is_stream = file.read_at(len(STREAM), 0) == STREAM
        return (pa.ipc.open_stream if is_stream else pa.ipc.open_file)(file).read_all()


def held_by(path: Path) -> str:
    """The CRC-32 that a whole file holds."""
    with _mapped(path) as data:
        return data[_place(data) :][:8].decode()


@lru_cache(maxsize=50_000)
def _was_whole(path: Path, state: tuple[int, ...]) -> bool:
    return is_whole(path)


@contextmanager
def _mapped(path: Path) -> Iterator[mmap.mmap]:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        yield data


def _place(data: mmap.mmap) -> int:
    return len(data) - 8 if data[: len(STREAM)] == STREAM else data.rfind(FORMAT_1_MARK) + len(FORMAT_1_MARK)


def _agrees_with_itself(data: mmap.mmap) -> bool:
    start = _place(data)
    with memoryview(data) as view:
        return data[start : start + 8] == b"%08x" % crc32(view[start + 8 :], crc32(view[:start]))
