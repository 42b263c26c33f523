"""Politeness: when each host may next be asked, in this run and after it, and how hosts take turns."""

import datetime as dt
import heapq
import itertools
import queue
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from typing import Any, Generic, TypeVar

from corpuslab.collect.http.transport import Exchange
from corpuslab.store.folder import Folder
from corpuslab.store.web import downloads

FIRST_BACK_OFF = 0.5
LONGEST_BACK_OFF = 30.0

Job = TypeVar("Job")


@dataclass(eq=False)
class Host:
    """A host's queue and its clock. The pause runs from the end of one request to the start of the next."""

    name: str
    delay: float
    ready: float = 0.0  # on the monotonic clock
    queue: deque[Any] = field(default_factory=deque)
    engaged: bool = False  # being asked now, or waiting for its turn
    cool_off: float = 0.0  # the pause that it wants after a 429, where it does not say so
    lost: int = 0  # URLs in a row that failed on every attempt,
    fault: str = ""  # all for this reason

    def rest(self, since: float, seconds: float = 0.0) -> None:
        self.ready = max(self.ready, since + max(self.delay, seconds))


def back_off(attempts: int) -> float:
    return min(FIRST_BACK_OFF * 2 ** min(attempts - 1, 16), LONGEST_BACK_OFF)


def retry_after(headers: dict[str, str]) -> float:
    """The seconds that a server asks us to wait; 0 if it does not, or not in a form that can be read."""
    value = headers.get("retry-after", "").strip()
    if value.isascii() and value.replace(".", "", 1).isdigit():
        return min(float(value), 7 * 86400)
    if not value or (until := _moment(value)) is None:
        return 0.0
    now = _moment(headers.get("date", "")) or time.time()  # the server's clock may be wrong
    return min(max(until - now, 0.0), 7 * 86400)


def _moment(date: str) -> float | None:
    try:
        moment = parsedate_to_datetime(date)
    except (ValueError, OverflowError):
        return None
    return moment.replace(tzinfo=moment.tzinfo or dt.UTC).timestamp()


class Hosts(dict[str, Host]):
    """Hosts by name. Given a corpus folder, a new run keeps the pauses that the last one still owed."""

    def __init__(self, delay: float, folder: Folder | None) -> None:
        self.delay = delay
        self.folder = folder
        self.owed: dict[str, tuple[float, float]] = {}
        self.last_run = -float("inf")
        if folder:
            self.owed = downloads.pauses(folder)
            if (ended := downloads.fetching_ended(folder)) is not None:
                # A run that was killed may have asked any host a moment ago.
                self.last_run = time.monotonic() - (max(time.time() - ended, 0) if ended else 0)
        self._used = False

    def __missing__(self, name: str) -> Host:
        if not self._used:
            self._used = True
            self._mark_end(0)
        crawl_delay, until = self.owed.get(name, (0.0, 0.0))
        host = self[name] = Host(name, self.delay, time.monotonic() + until - time.time())
        host.rest(self.last_run, crawl_delay)
        return host

    def remember(self, host: Host) -> None:
        """Keeps a pause that the host asked for, by Crawl-delay or Retry-After."""
        if self.folder:
            crawl_delay = host.delay if host.delay > self.delay else 0
            until = time.time() + host.ready - time.monotonic()
            downloads.keep_pause(self.folder, host.name, crawl_delay, until)

    def close(self) -> None:
        if self._used:
            self._mark_end(time.time())

    def _mark_end(self, moment: float) -> None:
        if self.folder:
            downloads.mark_fetching_ended(self.folder, moment)


@dataclass(eq=False)
class Turn(Generic[Job]):
    """One job's use of a host."""

    host: Host
    job: Job
    exchange: Exchange
    deadline: float
    result: Any = None  # what the work returned or raised


class Schedule(Generic[Job]):
    """Asks hosts in parallel, each with one request at a time and a pause between two.

    Only `work` runs on other threads. All else happens in `step`, on the caller's, so nothing is locked.

    `start(job)` gives the exchange to make, or None if the job has no need of the host after all;
    `work(job, exchange)` makes it; `finish(turn)` takes the result, and may put the job back.
    """

    def __init__(
        self,
        start: Callable[[Job, Host], Exchange | None],
        work: Callable[[Job, Exchange], Any],
        finish: Callable[[Turn[Job]], None],
        connections: int,
        max_seconds: float,
        max_wait: float,
    ) -> None:
        self.start, self.work, self.finish = start, work, finish
        self.connections, self.max_seconds, self.max_wait = connections, max_seconds, max_wait
        self.resting: list[tuple[float, int, Host]] = []  # a heap
        self.running: dict[Turn[Job], None] = {}  # oldest first
        self._order = itertools.count()
        self._threads = 0
        self._to_do: queue.SimpleQueue[Turn[Job] | None] = queue.SimpleQueue()
        self._done: queue.SimpleQueue[tuple[Turn[Job], float]] = queue.SimpleQueue()

    def __bool__(self) -> bool:
        return bool(self.resting or self.running)

    def put(self, host: Host, job: Job, *, first: bool = False) -> None:
        (host.queue.appendleft if first else host.queue.append)(job)
        if not host.engaged:
            self._line_up(host)

    def _line_up(self, host: Host) -> None:
        host.engaged = bool(host.queue)
        if host.engaged:
            # A host that asks for too long a wait is not waited for: `start` turns its jobs away.
            due = host.ready if host.ready - time.monotonic() <= self.max_wait else 0
            heapq.heappush(self.resting, (due, next(self._order), host))

    def step(self, *, wait: Callable[[], bool]) -> None:
        """Starts what is due and takes in what has ended. If `wait()`, it first waits for something to do."""
        now = time.monotonic()
        while self.resting and self.resting[0][0] <= now and len(self.running) < self.connections:
            self._serve(heapq.heappop(self.resting)[2], now)
        for turn in self.running:
            if turn.deadline > now:
                break
            turn.exchange.break_off()
        free = self.resting and len(self.running) < self.connections
        # Short waits keep the deadlines, and let Ctrl-C through on Windows.
        patience = min(self.resting[0][0] - now if free else 0.2, 0.2) if self and wait() else 0
        try:
            self._end(*self._done.get(timeout=max(patience, 0)))
        except queue.Empty:
            return
        while not self._done.empty():
            self._end(*self._done.get())

    def _serve(self, host: Host, now: float) -> None:
        while host.queue and not now < host.ready <= now + self.max_wait:
            job = host.queue.popleft()
            if exchange := self.start(job, host):
                turn = Turn(host, job, exchange, now + self.max_seconds)
                self.running[turn] = None
                if len(self.running) > self._threads:
                    self._threads += 1
                    threading.Thread(target=self._worker, daemon=True, name="corpuslab-fetch").start()
                self._to_do.put(turn)
                return
        self._line_up(host)

    def _worker(self) -> None:
        while turn := self._to_do.get():
            try:
                turn.result = self.work(turn.job, turn.exchange)
            except Exception as error:
                turn.result = error
            self._done.put((turn, time.monotonic()))
            del turn  # an idle thread must not hold on to a large body

    def _end(self, turn: Turn[Job], ended: float) -> None:
        del self.running[turn]
        turn.host.rest(ended)
        self.finish(turn)
        self._line_up(turn.host)

    def close(self) -> None:
        for turn in self.running:
            turn.exchange.break_off()
        for _ in range(self._threads):
            self._to_do.put(None)
        self._threads = 0
