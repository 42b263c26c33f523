"""One function over many jobs, with results in order: here, in threads, in other processes or on Dask.

A caller passes on the user's `workers`, and says about how many `seconds` one core would need for all the
jobs. If `workers` was left out, that decides whether other processes are worth starting.

map_jobs(lemmatise, jobs, workers=workers, seconds=len(words) / 75_000, description="Lemmatising")
map_jobs(sketch, shards, workers=workers, seconds=size / 50e6, threads=True)  # NumPy, Arrow or Polars work
in_threads(count, shards)  # such work on arrays that this process holds
"""

import atexit
import functools
import gc
import os
import pickle
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import chain, islice
from math import inf
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from corpuslab.errors import OUT_OF_MEMORY, CorpusError
from corpuslab.memory import require_memory
from corpuslab.validate import require_number
from corpuslab.watching import bar_place

if TYPE_CHECKING:
    from distributed import Client

Job = TypeVar("Job")
Result = TypeVar("Result")
# A number of processes (None for every core), a Dask scheduler's address, or a Dask client.
Workers: TypeAlias = "int | str | Client | None"

# Shorter work is over before processes, or threads, have paid for their start.
PROCESS_SECONDS, THREAD_SECONDS = 2, 0.01
MAX_THREADS = 8
# The cores are shared out between processes, so no library may start threads of its own in them.
LIBRARY_THREADS = ("POLARS_MAX", "OMP_NUM", "OPENBLAS_NUM", "RAYON_NUM")
ONE_THREAD = {f"{name}_THREADS": "1" for name in LIBRARY_THREADS} | {"OMP_THREAD_LIMIT": "1"}
# loky takes a worker that has grown by 300 MB for a leak, and a tagger is larger than that.
ENVIRONMENT = ONE_THREAD | {"LOKY_MAX_MEMORY_LEAK_SIZE": "4e9"}
CONNECT_SECONDS = 10
WORKER_WAIT_SECONDS = 600  # a batch system may take its time to start them
_ONE_JOB = threading.Lock()


def map_jobs(
    function: Callable[[Job], Result],
    jobs: Iterable[Job],
    *,
    workers: Workers = None,
    seconds: float = inf,
    threads: bool = False,
    description: str | None = None,
    if_fatal: Callable[[Job], Result] | None = None,
    ahead: int = 3,
) -> Iterator[Result]:
    """`function(job)` for each job, in order. Only `ahead` jobs a worker are read ahead: they may be large.

    With no cluster, one job, one worker or short work runs in this process, in `threads` if they would help.
    Give `if_fatal` for work that may crash: it then always runs in other processes, and a job that kills its
    process, even when run alone, gives `if_fatal(job)`.
    """
    total = len(jobs) if isinstance(jobs, Sized) else None
    results: Iterator[Result]
    if workers is None and seconds < PROCESS_SECONDS and not if_fatal:
        results = in_threads(function, jobs, seconds) if threads else map(function, jobs)
    else:
        pool, jobs = _pool_for(workers), iter(jobs)
        first = list(islice(jobs, 2))
        if isinstance(pool, _LocalPool) and (pool.size == 1 or len(first) < 2) and not if_fatal:
            results = map(function, chain(first, jobs))
        else:
            results = _in_pool(function, chain(first, jobs), pool, if_fatal, ahead)
    with progress(description, total, "shards") as bar:
        try:
            for result in results:
                require_memory()
                bar.update()
                yield result
        except MemoryError as error:
            raise CorpusError(OUT_OF_MEMORY) from error


def in_threads(
    function: Callable[[Job], Result], jobs: Iterable[Job], seconds: float = inf, workers: Workers = None
) -> Iterator[Result]:
    """Results in order, with only a few held at a time. It keeps to as many threads as Polars may use."""
    import polars as pl

    jobs, count = list(jobs), min(pl.thread_pool_size(), MAX_THREADS)
    if len(jobs) < 2 or count == 1 or workers == 1 or seconds < THREAD_SECONDS:
        yield from map(function, jobs)
        return
    with ThreadPoolExecutor(count) as pool:
        running: deque[Future[Result]] = deque()
        for job in jobs:
            running.append(pool.submit(function, job))
            if len(running) > count + 1:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


@contextmanager
def without_collecting() -> Iterator[None]:
    """For work that makes a great many small objects, which Python would search again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def progress(description: str | None, total: float | None = None, unit: str = "", **options: Any) -> Any:
    """A tqdm bar that appears once the work has taken a second. With no description there is none."""
    from tqdm import tqdm

    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    hidden = description is None or not watched
    options |= bar_place()
    return tqdm(
        desc=description, total=total, unit=f" {unit}", delay=1, mininterval=0.5, disable=hidden, **options
    )


def worker_count(workers: Workers) -> int:
    return _pool_for(workers).size


def _in_pool(
    function: Callable[[Job], Result],
    jobs: Iterator[Job],
    pool: "_LocalPool | _DaskPool",
    if_fatal: Callable[[Job], Result] | None,
    ahead: int,
) -> Iterator[Result]:
    def alone(job: Job) -> Result:
        # A dying worker takes other jobs with it. Only a job run alone shows whether it was to blame.
        for _, future in running:
            future.exception()
        try:
            return pool.result(pool.submit(function, job))
        except pool.death as error:
            # Nor is the job to blame if workers die with nothing to do.
            if if_fatal is None or pool.submit(abs, 0).exception():
                raise CorpusError(
                    "A worker process died twice, most likely for lack of memory. "
                    "What was stored is safe: run this again with fewer workers."
                ) from error
            return if_fatal(job)

    running: deque[tuple[Job, Future[Result]]] = deque()
    try:
        while True:
            more = islice(jobs, ahead * pool.size - len(running))
            running.extend((job, pool.submit(function, job)) for job in more)
            if not running:
                return
            job, future = running[0]
            result = alone(job) if isinstance(future.exception(), pool.death) else pool.result(future)
            running.popleft()
            yield result
    finally:
        pool.close([future for _, future in running if not future.done()])  # leave no work going on


class _LocalPool:
    death: type[BaseException] = BrokenExecutor
    latest: "_LocalPool | None" = None  # to use the processes, which all of them share

    def __init__(self, size: int) -> None:
        self.size = size

    def _executor(self) -> Any:
        from loky import get_reusable_executor

        guarded = {"initializer": os.setpgid, "initargs": (0, _guarded_group())} if os.name == "posix" else {}
        return get_reusable_executor(self.size, timeout=30, env=ENVIRONMENT, **guarded)

    @functools.cached_property
    def _results(self) -> TemporaryDirectory[str]:
        return TemporaryDirectory(prefix="corpuslab-", ignore_cleanup_errors=True)

    def submit(self, function: Callable[[Any], Any], job: Any) -> Future[Any]:
        _LocalPool.latest = self
        task = _result_in_file, self._results.name, function, job
        with suppress(BrokenExecutor):  # a worker can die between our getting the pool and using it
            return self._executor().submit(*task)
        return self._executor().submit(*task)

    def result(self, future: Future[Any]) -> Any:
        with (path := future.result()).open("rb") as file:
            result = pickle.load(file)
        path.unlink()
        return result

    def close(self, unfinished: list[Future[Any]]) -> None:
        # A traceback can keep a failed run's jobs alive until the next run is under way.
        if unfinished and _LocalPool.latest is self:
            self._executor().shutdown(wait=True, kill_workers=True)
        else:
            for future in unfinished:
                future.cancel()
        self._results.cleanup()


def _result_in_file(folder: str, function: Callable[[Any], Any], job: Any) -> Path:
    """If a worker died while it sent a long result through the pipe, loky would wait for ever."""
    result = function(job)
    with NamedTemporaryFile(dir=folder, delete=False) as file:
        pickle.dump(result, file, pickle.HIGHEST_PROTOCOL)
    return Path(file.name)


def _guarded_group() -> int:
    """A process group that is killed when this process ends, in whatever way. Workers join it.

    A worker that is stuck in C code cannot notice that its parent has gone. The group's leader does: it only
    waits for the end of a pipe from this process.
    """
    if _guard().poll() is not None:
        _guard.cache_clear()
    return _guard().pid


@functools.cache
def _guard() -> "subprocess.Popen[bytes]":
    guard = subprocess.Popen("read line; kill -9 0", shell=True, stdin=subprocess.PIPE, process_group=0)
    atexit.register(guard.communicate, b"\n")
    return guard


class _DaskPool:
    def __init__(self, client: "Client") -> None:
        from distributed import KilledWorker

        self.death: type[BaseException] = KilledWorker
        self._executor = client.get_executor(pure=False)
        try:
            client.wait_for_workers(1, timeout=WORKER_WAIT_SECONDS)
        except TimeoutError:
            raise CorpusError("The Dask cluster has no workers. Start some, then run this again.") from None
        self.size = sum(client.nthreads().values())

    def submit(self, function: Callable[[Any], Any], job: Any) -> Future[Any]:
        # Bound beforehand, so that Dask does not take a job's tuples and lists for tasks of its own.
        return self._executor.submit(_Task(function, job).run)

    def result(self, future: Future[Any]) -> Any:
        return future.result()

    def close(self, unfinished: list[Future[Any]]) -> None:
        for future in unfinished:
            future.cancel()


class _Task:
    def __init__(self, function: Callable[[Any], Any], job: Any) -> None:
        self.function, self.job = function, job

    def run(self) -> Any:
        with _ONE_JOB:  # a Dask worker may have several threads, and PDFium and the taggers allow one
            return self.function(self.job)


@functools.cache
def _connected(address: str) -> "Client":
    try:
        from distributed import Client
    except ImportError:
        raise CorpusError('Dask is not installed. In the checkout, run: pip install ".[dask]"') from None
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise CorpusError(f"workers: no Dask scheduler answers at {address} ({error}).") from None


def _pool_for(workers: Workers) -> _LocalPool | _DaskPool:
    if workers is None:
        from loky import cpu_count

        return _LocalPool(cpu_count())
    if isinstance(workers, str) and ":" in workers:
        if _connected(workers).status != "running":  # the scheduler was restarted
            _connected.cache_clear()
        return _DaskPool(_connected(workers))
    if hasattr(workers, "get_executor"):
        return _DaskPool(workers)  # type: ignore[arg-type]
    try:
        require_number("workers", workers, least=1)
    except CorpusError:
        raise CorpusError(
            f"workers must be a number from 1 up, a Dask scheduler's address or a client, not {workers!r}."
        ) from None
    return _LocalPool(int(workers))
