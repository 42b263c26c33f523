"""The one fetcher under search, download, crawl and harvest: robots.txt, redirects and retries."""

import inspect
import re
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Self
from urllib.parse import urljoin

import requests

from corpuslab import __version__
from corpuslab.collect.http.addresses import PUBLIC, Trust
from corpuslab.collect.http.hosts import Host, Hosts, Schedule, Turn, back_off, retry_after
from corpuslab.collect.http.outcomes import Outcome
from corpuslab.collect.http.robots import PRODUCT, ROBOTS_BYTES, Robots
from corpuslab.collect.http.transport import BadStatus, Exchange, Reply, Transport, Unreachable
from corpuslab.errors import CorpusError, Refused, unknown
from corpuslab.store.folder import Folder
from corpuslab.store.ids import clean_url, netloc_of, origin_of
from corpuslab.store.logins import without_secrets
from corpuslab.store.web import reasons
from corpuslab.store.web.warc import Packed, pack
from corpuslab.validate import require_flags, require_number

MAX_REDIRECTS = 10
REDIRECTS = {301, 302, 303, 307, 308}
RETRIED = {
    reasons.HOST_NOT_FOUND,
    reasons.CONNECTION_FAILED,
    reasons.TIMED_OUT,
    reasons.CUT_SHORT,
    reasons.BAD_RESPONSE,
    reasons.PROXY_FAILED,
}
MAY_PASS = RETRIED | {reasons.TOO_SLOW, reasons.BAD_CERTIFICATE, reasons.NO_ROBOTS, reasons.LONG_WAIT}
FEW_LOST, MANY_LOST = 3, 10  # URLs in a row: then a host gets one retry only; then it is left alone
CLOSED_SECONDS = 120

HARMLESS_HEADERS = {"accept", "range", "if-none-match", "if-modified-since"}


def passing(status: int) -> bool:
    """Whether an HTTP error is of the kind that goes away."""
    return status in (206, 408, 425, 429) or (status >= 500 and status not in (501, 505))


@dataclass(eq=False)
class Job:
    url: str  # as asked for
    kind: str  # page, awaited page, call, robots, or rules (which only waits for robots.txt)
    hop: Exchange  # the next request to make
    tag: Any = None
    attempts: int = 0
    redirects: int = 0
    outcome: Outcome | None = None
    final: Callable[[Reply], bool] | None = None


@dataclass
class Site:
    """One scheme, host and port."""

    robots: Robots | None = None
    parked: list[Job] = field(default_factory=list)  # waiting for robots.txt
    trouble: Refused | None = None
    closed_until: float = 0.0


class Fetcher:
    """Asks politely, and gives every URL one outcome. Use it in a `with` block, from one thread.

    `delay` is the pause between two requests to a host, unless its robots.txt asks for more. `timeout` bounds
    a silence and `max_seconds` (ten timeouts by default) a whole answer. A host that asks us to stay away
    for more than `max_wait` seconds is left for a later run. `contact` goes into the User-Agent.
    """

    def __init__(
        self,
        folder: Folder | None = None,
        delay: float = 1.0,
        *,
        proxy: str | None = None,
        contact: str | None = None,
        timeout: float = 30,
        retries: int = 3,
        max_bytes: int = 100_000_000,
        max_seconds: float | None = None,
        max_wait: float = 300,
        connections: int = 32,
        allow_private: bool = False,
        **others: Any,
    ) -> None:
        for name in others:
            raise unknown("option", name, inspect.signature(Fetcher).parameters.keys() - {"folder", "others"})
        require_number("delay", delay, whole=False)
        require_number("timeout", timeout, least=0.01, whole=False)
        max_seconds = 10 * timeout if max_seconds is None else max_seconds
        require_flags(allow_private=allow_private)
        require_number("max_seconds", max_seconds, least=0.01, whole=False)
        require_number("max_wait", max_wait, whole=False)
        require_number("retries", retries)
        require_number("max_bytes", max_bytes, least=1)
        require_number("connections", connections, least=1)
        if contact and not re.fullmatch(r"[ -~]+", str(contact)):
            raise CorpusError("contact must be an e-mail or web address in plain ASCII, on one line.")
        agent = f"{PRODUCT}/{__version__} (corpus linguistics research{f'; {contact}' if contact else ''})"
        self.folder, self.retries, self.connections = folder, retries, connections
        self.max_wait = max(max_wait, 2 * delay)
        self.guard = Trust(folder, allow_private)
        self.may_follow: Callable[[str, str], None] | None = None  # (asked, target); raises Refused to stop
        self.transport = Transport(proxy or None, agent, timeout, max_bytes, connections)
        self.hosts = Hosts(delay, folder)
        self.sites: defaultdict[str, Site] = defaultdict(Site)
        self.outcomes: deque[Outcome] = deque()
        self.schedule = Schedule(
            self._start, self._work, self._finish, connections, max_seconds, self.max_wait
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.schedule.close()
        self.transport.close()
        self.hosts.close()

    def trust(self, urls: Iterable[str], *, for_good: bool = True) -> None:
        """Names the user's own addresses. If one is private, others on that kind of network are allowed."""
        origins = set(map(origin_of, map(clean_url, urls)))
        self.guard.own_hosts.update(map(netloc_of, origins))
        with ThreadPoolExecutor(self.connections) as pool:
            networks = PUBLIC.union(*pool.map(self._networks, origins))
        self.guard.reach |= networks
        if for_good:
            self.guard.record("own", networks)

    def trust_again(self, *roles: str) -> None:
        """The same for the corpus's search `endpoint`s, or for the user's `own` addresses of earlier runs."""
        self.guard.reach = self.guard.reach.union(*map(self.guard.recorded, roles))

    def _networks(self, url: str) -> frozenset[str]:
        with suppress(Refused):
            return self.transport.networks(url)
        return PUBLIC

    def add(
        self, url: str, tag: Any = None, *, own: bool = False, headers: dict[str, str] | None = None
    ) -> None:
        """Queues a page by its clean URL. `own`: the user gave it, so it may be a private address."""
        if own:
            self.guard.own_hosts.add(netloc_of(url))
        self._queue(Job(url, "page", Exchange(url, headers=headers or {}, reach=self.guard.reach), tag))

    def results(self) -> Iterator[Outcome]:
        """The outcome of each added page, as it comes. More may be added meanwhile."""
        while self.outcomes or self.schedule:
            self.schedule.step(wait=lambda: not self.outcomes)
            if self.outcomes:
                yield self.outcomes.popleft()

    def arrivals(self, *, wait: bool = True) -> list[Outcome]:
        """The outcomes that have come, after a wait of a fifth of a second at most. There may be none."""
        self.schedule.step(wait=lambda: wait and not self.outcomes)
        return [self.outcomes.popleft() for _ in range(len(self.outcomes))]

    def get(self, url: str) -> Outcome:
        """One page, now. Pages that were added go on meanwhile, and their outcomes are kept for `results`."""
        return self._awaited(Job(url, "awaited page", Exchange(url, reach=self.guard.reach)))

    def call(
        self,
        url: str,
        *,
        params: Any = None,
        headers: Mapping[str, str] | None = None,
        json: Any = None,
        final: Callable[[Reply], bool] | None = None,
    ) -> Reply:
        """An API's answer, whatever its status, after retries. Raises `Refused` if none came.

        robots.txt does not apply. The request is a POST if there is `json`. Its headers go to no other host.
        `final` picks out errors that it would be no use to retry.
        """
        hop = _api_request(url, params, headers or {}, json)
        hop.reach = self.guard.reach
        self.guard.own_hosts.add(netloc_of(hop.url))
        outcome = self._awaited(job := Job(hop.url, "call", hop, final=final))
        if outcome.reply is None:
            raise Refused(str(outcome.reason), outcome.detail or "")
        self.guard.record("endpoint", job.hop.reach - self.guard.reach)  # only one that has answered
        return outcome.reply

    def sitemaps_named(self, url: str) -> list[str]:
        """The sitemaps in a site's robots.txt, which is fetched if it has not been."""
        site = self.sites[origin_of(url)]
        if site.robots is None:
            self._awaited(Job(url, "rules", Exchange(url, reach=self.guard.reach)))
        return site.robots.sitemaps if site.robots else []

    def closed_for(self, url: str) -> float:
        """The seconds for which this URL's site is being left alone, because it is down or asked for it."""
        now = time.monotonic()
        wait = self.hosts[netloc_of(url)].ready - now
        return max(self.sites[origin_of(url)].closed_until - now, wait if wait > self.max_wait else 0)

    def _awaited(self, job: Job) -> Outcome:
        self._queue(job, first=True)
        while job.outcome is None:
            self.schedule.step(wait=lambda: job.outcome is None)
        return job.outcome

    def _queue(self, job: Job, *, first: bool = False) -> None:
        self.schedule.put(self.hosts[netloc_of(job.hop.url)], job, first=first)

    def _start(self, job: Job, host: Host) -> Exchange | None:
        """The request to make now, unless the job must wait for robots.txt or end here."""
        now, origin = time.monotonic(), origin_of(job.hop.url)
        site = self.sites[origin]
        if host.ready > now:  # only a host that is not waited for comes up early
            self._end(job, problem=Refused(reasons.LONG_WAIT, f"{host.ready - now:.0f} s"), tried=False)
        elif job.kind in ("robots", "call"):
            return replace(job.hop)
        elif site.trouble and now < site.closed_until:
            self._end(job, problem=site.trouble, tried=False)
        elif site.robots is None or now > site.robots.expires:
            site.parked.append(job)
            if len(site.parked) == 1:
                hop = Exchange(f"{origin}/robots.txt", reach=job.hop.reach, first_bytes=ROBOTS_BYTES)
                self._queue(Job(hop.url, "robots", hop, tag=job.hop.reach))
        elif job.kind == "rules":
            self._end(job)
        elif site.robots.allows(job.hop.url):
            return replace(job.hop)
        else:
            self._end(job, problem=Refused(reasons.DISALLOWED, job.hop.url if job.redirects else ""))
        return None

    def _work(self, job: Job, exchange: Exchange) -> tuple[Reply, Packed | None]:
        if netloc_of(exchange.url) in self.guard.own_hosts:
            exchange.reach |= self.transport.networks(exchange.url)
        reply = self.transport.send(exchange)
        if reply.status not in (200, 203) or not job.kind.endswith("page"):
            return reply, None
        reply.url = clean_url(reply.url) if job.redirects else reply.url
        return reply, pack(reply)

    def _finish(self, turn: Turn[Job]) -> None:
        job, host = turn.job, turn.host
        if turn.exchange.reach != job.hop.reach:
            if job.kind != "call":
                self.guard.record("own", turn.exchange.reach - job.hop.reach)
            job.hop.reach = turn.exchange.reach
        if isinstance(turn.result, Refused):
            return self._fail(job, host, None, turn.result)
        if isinstance(turn.result, Exception):
            raise turn.result
        reply, packed = turn.result
        may_ask = passing(reply.status) or reply.status in REDIRECTS
        if may_ask and (wait := retry_after(reply.headers) or (reply.status == 429 and host.cool_off)):
            host.rest(time.monotonic(), wait)
            self.hosts.remember(host)
        is_final = job.kind == "call" and (reply.status == 206 or (job.final and job.final(reply)))
        if passing(reply.status) and not is_final:
            return self._fail(job, host, reply, BadStatus(reply.status))
        host.lost = 0
        if reply.status in REDIRECTS and reply.headers.get("location"):
            try:
                return self._redirect(job, reply)
            except Refused as problem:
                return self._end(job, problem=problem)
        unchanged = reply.status == 304 and job.hop.headers
        self._end(job, reply, None if packed or unchanged else BadStatus(reply.status), packed)

    def _fail(self, job: Job, host: Host, reply: Reply | None, problem: Refused) -> None:
        job.attempts += 1
        now = time.monotonic()
        retried = reply is not None or problem.reason in RETRIED
        retries = self.retries if host.lost < FEW_LOST else min(self.retries, 1)
        if retried and job.attempts <= retries and host.ready - now <= self.max_wait:
            host.rest(now, back_off(job.attempts))
            return self._queue(job, first=True)
        if retried or problem.reason == reasons.TOO_SLOW:
            host.lost = host.lost + 1 if problem.reason == host.fault else 1
            host.fault = problem.reason
        # A row of 500s is a broken script, not a host in trouble: the next URL may work.
        is_script = reply is not None and reply.status == 500
        if isinstance(problem, Unreachable) or (host.lost >= MANY_LOST and not is_script):
            self._close(job.hop.url, problem)
        self._end(job, reply, problem)

    def _close(self, url: str, problem: Refused) -> None:
        site = self.sites[origin_of(url)]
        site.trouble, site.closed_until = problem, time.monotonic() + CLOSED_SECONDS

    def _redirect(self, job: Job, reply: Reply) -> None:
        if job.redirects >= MAX_REDIRECTS:
            raise Refused("too many redirects", f"more than {MAX_REDIRECTS}")
        hop = _redirected(job.hop, reply)
        if job.kind == "page" and self.may_follow:
            self.may_follow(job.url, clean_url(hop.url))
        job.hop, job.redirects, job.attempts = hop, job.redirects + 1, 0
        self._queue(job, first=True)

    def _end(
        self,
        job: Job,
        reply: Reply | None = None,
        problem: Refused | None = None,
        packed: Packed | None = None,
        *,
        tried: bool = True,
    ) -> None:
        job.outcome = Outcome(job.url, job.tag, reply, packed, tried=tried or job.redirects > 0)
        if problem:
            job.outcome.reason, job.outcome.detail = problem.reason, problem.detail or None
            job.outcome.retry = problem.reason in MAY_PASS
        if isinstance(problem, BadStatus):
            job.outcome.status, job.outcome.retry = problem.status, passing(problem.status)
        if job.kind == "robots":
            self._learn(job.outcome)
        elif job.kind == "page":
            self.outcomes.append(job.outcome)

    def _learn(self, answer: Outcome) -> None:
        """Takes in a site's robots.txt, and lets the pages that waited for it go on."""
        site, host = self.sites[origin_of(answer.url)], self.hosts[netloc_of(answer.url)]
        parked, site.parked = site.parked, []
        if answer.reason == reasons.PRIVATE:  # a page that has more trust may ask again
            for job in parked:
                if job.hop.reach <= answer.tag:
                    self._end(job, problem=Refused(answer.reason, answer.detail or ""))
            parked = [job for job in parked if job.outcome is None]
        elif answer.retry and site.robots:
            site.robots.expires += 3600  # the RFC lets an old copy serve while the new one cannot be had
        elif answer.retry:
            reason = reasons.NO_ROBOTS if answer.reply else str(answer.reason)
            self._close(answer.url, Refused(reason, str(answer.reason if answer.reply else answer.detail)))
        else:
            site.robots = Robots(answer.reply.body if answer.reply and answer.reply.status < 300 else b"")
            if site.robots.delay > host.delay or host.name in self.hosts.owed:
                host.delay = max(host.delay, site.robots.delay)
                host.rest(time.monotonic())
                self.hosts.remember(host)
        for job in reversed(parked):
            self._queue(job, first=True)


def _api_request(url: str, params: Any, headers: Mapping[str, str], json: Any) -> Exchange:
    """A login written into the URL moves to a header, so that it is never part of an address we keep."""
    origin = origin_of(clean_url(url))
    method = "GET" if json is None else "POST"
    whole = url.strip() if "://" in url else f"http://{url.strip()}"
    if any(value[:1].isspace() or "\r" in value or "\n" in value for value in headers.values()):
        # The libraries' own messages would show the key.
        raise CorpusError("A key holds a line break or begins with a space. Set it again.")
    made = requests.Request(method, whole, dict(headers), params=params, json=json).prepare()
    sent = {name: str(value) for name, value in made.headers.items() if name != "Content-Length"}
    if not all(map(str.isascii, sent.values())):
        raise CorpusError("A key holds a character that cannot be sent, such as a curly quote. Set it again.")
    return Exchange(origin + made.path_url, method, sent, made.body if isinstance(made.body, bytes) else None)


def _redirected(hop: Exchange, reply: Reply) -> Exchange:
    """Raises `Refused` rather than take a key to another site."""
    target = _target(hop.url, reply.headers["location"])
    secret = hop.body or set(map(str.lower, hop.headers)) - HARMLESS_HEADERS
    if secret and origin_of(target) not in (origin_of(hop.url), "https://" + netloc_of(hop.url)):
        raise Refused("redirected elsewhere", f"a key is not sent on to {origin_of(target)}")
    method, body = ("GET", None) if reply.status == 303 else (hop.method, hop.body)
    return Exchange(target, method, hop.headers, body, hop.reach, hop.first_bytes)


def _target(url: str, location: str) -> str:
    """The query stays as the server wrote it, since it may be signed."""
    try:
        # Headers are read as Latin-1; quoting them so gives back the server's own bytes.
        # A bare strip() would take the last byte of "à" or "х" for a space.
        written = re.sub(r"[^!-~]", lambda odd: f"%{ord(odd[0]):02X}", location.strip(" \t\r\n"))
        target = urljoin(url, written).partition("#")[0]
        return origin_of(clean_url(target)) + "/" + re.sub(r"^\w+://[^/?]*/?", "", target)
    except (Refused, ValueError):
        raise Refused("bad redirect", without_secrets(location.partition("?")[0])[:200]) from None
