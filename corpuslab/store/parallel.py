"""The shard map: one function over many jobs, on this machine's cores, with results in order."""

import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import suppress
from itertools import chain, islice
from typing import Any, TypeVar

from corpuslab.errors import CorpusError, require_number

Job = TypeVar("Job")
Result = TypeVar("Result")

# The cores are shared out between processes, so no library may start threads of its own in them.
ONE_THREAD = dict.fromkeys(
    [
        "POLARS_MAX_THREADS",
        "OMP_NUM_THREADS",
        "OMP_THREAD_LIMIT",
        "OPENBLAS_NUM_THREADS",
        "RAYON_NUM_THREADS",
    ],
    "1",
)


def progress(description: str | None, total: float | None = None, unit: str = "", **options: Any) -> Any:
    """A tqdm bar that appears once the work has taken a second. With no description there is none."""
    # A text bar, unlike a widget, shows in every front end and can be passed on by `corpuslab run`.
    from tqdm import tqdm

    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    hidden = description is None or not watched
    return tqdm(
        desc=description, total=total, unit=f" {unit}", delay=1, mininterval=0.5, disable=hidden, **options
    )


def worker_count(workers: int | None) -> int:
    if workers is None:
        from loky import cpu_count

        return cpu_count()
    require_number("workers", workers, least=1)
    return workers


def map_jobs(
    function: Callable[[Job], Result],
    jobs: Iterable[Job],
    *,
    workers: int | None = None,
    description: str | None = None,
    if_fatal: Callable[[Job], Result] | None = None,
    ahead: int = 3,
) -> Iterator[Result]:
    """`function(job)` for each job, in order. Only `ahead` jobs a worker are read ahead: they may be large.

    One job, or one worker, runs in this process. Give `if_fatal` for work that may crash: it then always
    runs in other processes, and a job that kills its process, even when run alone, gives `if_fatal(job)`.
    """
    count = worker_count(workers)
    total = len(jobs) if isinstance(jobs, Sized) else None
    jobs = iter(jobs)
    first = list(islice(jobs, 2))
    if if_fatal is None and (count == 1 or len(first) < 2):
        results: Iterator[Result] = map(function, chain(first, jobs))
    else:
        results = _in_processes(function, chain(first, jobs), count, if_fatal, ahead)
    with progress(description, total, "shards") as bar:
        for result in results:
            bar.update()
            yield result


def _pool(count: int) -> Executor:
    from loky import get_reusable_executor

    return get_reusable_executor(count, timeout=30, env=ONE_THREAD)


def _in_processes(
    function: Callable[[Job], Result],
    jobs: Iterator[Job],
    count: int,
    if_fatal: Callable[[Job], Result] | None,
    ahead: int,
) -> Iterator[Result]:
    def submit(job: Job) -> Future[Result]:
        with suppress(BrokenExecutor):  # a worker can die between our getting the pool and using it
            return _pool(count).submit(function, job)
        return _pool(count).submit(function, job)

    def alone(job: Job) -> Result:
        # A dying worker takes the whole pool with it. Only a job run alone shows whether it was to blame.
        for _, future in running:
            future.exception()
        try:
            return submit(job).result()
        except BrokenExecutor as error:
            if if_fatal is None:
                raise CorpusError(
                    "A worker process died twice, most likely for lack of memory. "
                    "What was stored is safe: run this again with fewer workers."
                ) from error
            return if_fatal(job)

    running: deque[tuple[Job, Future[Result]]] = deque()
    try:
        while True:
            running.extend((job, submit(job)) for job in islice(jobs, ahead * count - len(running)))
            if not running:
                return
            job, future = running[0]
            result = alone(job) if isinstance(future.exception(), BrokenExecutor) else future.result()
            running.popleft()
            yield result
    finally:
        if not all(future.done() for _, future in running):  # interrupted: leave no work going on
            _pool(count).shutdown(wait=True, kill_workers=True)  # type: ignore[call-arg]
