"""Ends a worker process that a file has hung, even inside C code."""

import faulthandler
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

_watch: tuple[float, IO[bytes]] | None = None


@contextmanager
def watched(seconds: float) -> Iterator[None]:
    """Ends this process if the block goes `seconds` without a `keep_alive()`. For workers only."""
    global _watch
    with Path(os.devnull).open("wb") as nowhere:
        _watch = seconds, nowhere
        faulthandler.enable(nowhere)  # a crash is told in the ledger, not as a dump in the notebook
        keep_alive()
        try:
            yield
        finally:
            _watch = None
            faulthandler.cancel_dump_traceback_later()
            faulthandler.disable()


def keep_alive() -> None:
    """Says that a long conversion is moving on, as at each page."""
    if _watch:
        faulthandler.dump_traceback_later(_watch[0], exit=True, file=_watch[1])
