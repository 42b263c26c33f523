"""Work on arrays that is over before other processes could start. NumPy and Arrow let threads share it."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import polars as pl

Job = TypeVar("Job")
Result = TypeVar("Result")
MAX_THREADS = 8


def in_threads(work: Callable[[Job], Result], jobs: Iterable[Job]) -> Iterator[Result]:
    """Results in order, with only a few held at a time. It keeps to as many threads as Polars may use."""
    jobs, count = list(jobs), min(pl.thread_pool_size(), MAX_THREADS)
    if len(jobs) < 2 or count == 1:
        yield from map(work, jobs)
        return
    with ThreadPoolExecutor(count) as pool:
        running: deque[Future[Result]] = deque()
        for job in jobs:
            running.append(pool.submit(work, job))
            if len(running) > count + 1:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
