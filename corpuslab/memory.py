"""Stopping in time when memory runs out. Polars and OpenBLAS would end the process, or wait for ever."""

import ctypes
import errno
import mmap
import os
import sys

from corpuslab.errors import OUT_OF_MEMORY, CorpusError, Refused

HEADROOM = 256 << 20  # bytes: enough for a job's results, and for the libraries and threads that it starts
M_ARENA_MAX = -8  # of the C library's `mallopt`


def _has_headroom() -> bool:
    """Asks the system for some more memory, and gives it back untouched."""
    try:
        mmap.mmap(-1, HEADROOM, access=mmap.ACCESS_COPY).close()
    except OSError:
        return False
    return True


def require_memory() -> None:
    if not _has_headroom():
        raise CorpusError(OUT_OF_MEMORY)


def is_lack_of_memory(error: BaseException) -> bool:
    """A thread that cannot start, or a library that cannot load, gives an error that does not say why."""
    if isinstance(error, CorpusError | Refused | KeyboardInterrupt | GeneratorExit | SystemExit):
        return False
    is_told = isinstance(error, MemoryError) or getattr(error, "errno", None) == errno.ENOMEM
    return is_told or not _has_headroom()


def fit_under_limit() -> None:
    """Under `ulimit -v`, as on many clusters, keeps the libraries from reserving 2 GB that they never use."""
    if sys.platform == "linux":
        import resource

        if resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY:
            os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
            os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
            if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):  # musl has none, and needs none
                mallopt(M_ARENA_MAX, 1)
