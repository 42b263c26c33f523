"""Writing a file whole or not at all, so that neither a reader nor a kill can find half of one."""

import os
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

STALE_SECONDS = 3600  # a half-written file that has not grown for so long was left by a kill


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """A name to write to, which becomes `path` only once the block has ended well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    _clear_stale(path.parent)
    partial = _passing_name(path)
    try:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        try:
            partial.replace(path)
        except PermissionError:
            if path.suffix != ".arrow":  # no others stay mapped
                raise
            discard(path)
            partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def discard(path: Path) -> None:
    """Frees a file's name. Windows can rename a file that is mapped into memory, but not delete it."""
    moved = path.rename(_passing_name(path))
    with suppress(OSError):  # then it is cleared with the stale ones
        moved.unlink()


def _passing_name(path: Path) -> Path:
    return path.with_name(f".{path.name}.{secrets.randbits(32)}.partial")


@cache
def _clear_stale(folder: Path) -> None:
    """A process does this once for each folder, which may be too large to list at every write."""
    for file in folder.glob(".*.[0-9]*.partial"):
        with suppress(OSError):
            if time.time() - file.stat().st_mtime > STALE_SECONDS:
                file.unlink()
