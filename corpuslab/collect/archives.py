"""The web of the past: a page that is gone, from the Wayback Machine or Common Crawl."""

import datetime as dt
import io
import re
import time
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any, ClassVar, NamedTuple, Self
from urllib.parse import unquote

from isal import igzip

from corpuslab.collect.http.addresses import PUBLIC, networks_by_name
from corpuslab.collect.http.fetcher import Fetcher
from corpuslab.collect.http.outcomes import GONE, Outcome
from corpuslab.collect.http.transport import BadStatus, Reply
from corpuslab.collect.search.engines import Withheld
from corpuslab.collect.search.indexes import CommonCrawl, Wayback
from corpuslab.errors import CorpusError, Refused
from corpuslab.store.folder import Folder
from corpuslab.store.ids import clean_url, host_of, netloc_of, origin_of
from corpuslab.store.web import captures, reasons
from corpuslab.store.web.warc import Capture, pack
from corpuslab.validate import require_choice

TO_HOME = "redirects to the home page"
# A page that is forbidden, or whose server is in trouble, is still there.
GONE_REASONS = {
    *(BadStatus(status).reason for status in GONE),
    TO_HOME,
    reasons.HOST_NOT_FOUND,
    reasons.CONNECTION_FAILED,
    reasons.TIMED_OUT,
    reasons.BAD_CERTIFICATE,
}
TRIED_CAPTURES = 3  # an index lists some that cannot be played back
FAILURES_IN_A_ROW = 5  # then the archive is left alone until the next run
KEPT_HEADERS = ("content-type", "content-disposition", "content-language", "x-practice-text")
PAGE_BYTES = 100_000_000


class Unusable(Refused):
    """This capture will never give the page, though another may."""


class Row(NamedTuple):
    """A capture, as an index lists it."""

    url: str
    taken: dt.datetime
    fields: dict[str, Any]


def is_home(url: str) -> bool:
    return url == origin_of(url) + "/"


def without_false_page(outcome: Outcome) -> Outcome:
    """Many sites say that a page is gone by sending its readers to their home page."""
    is_inner = not re.fullmatch(
        r"/(?:(?:index|default|home)\b[\w.]*/?)?", outcome.url[len(origin_of(outcome.url)) :]
    )
    if outcome.ok and outcome.reply and is_inner and is_home(outcome.reply.url):
        return Outcome(outcome.url, outcome.tag, reason=TO_HOME)
    return outcome


def page_key(url: str) -> str:
    """What the addresses of one page have in common. An index also ignores case, which may matter."""
    path, _, query = url.split("/", 3)[3].partition("?")
    fields = "&".join(sorted(query.split("&")))
    return unquote(f"{netloc_of(url).removeprefix('www.')}/{path.rstrip('/')}?{fields}")


def _rows(listed: list[dict[str, Any]], url: str, status: str) -> Iterator[Row]:
    for fields in listed:
        with suppress(Refused, KeyError, ValueError):
            if fields.get(status, "200") == "200":
                yield Row(clean_url(str(fields[url])), _moment(str(fields["timestamp"])), fields)


def _moment(timestamp: str) -> dt.datetime:
    return dt.datetime.strptime(timestamp + "00000101000000"[len(timestamp) :], "%Y%m%d%H%M%S")


class WebArchive:
    """Asks one service, a request at a time and at its rate. Use it in a `with` block."""

    title: ClassVar[str]
    index_type: ClassVar[type[Wayback] | type[CommonCrawl]]

    def __init__(self, folder: Folder, endpoint: str | None, delay: float, fetching: dict[str, Any]) -> None:
        self.folder, self.name, self.is_given = folder, self.index_type.name, bool(endpoint)
        self.usual = self.index_type(endpoint, "", None, {})
        self.practice = self.index_type(f"http://{self.name}.example", "", None, {})
        self.fetcher = Fetcher(folder, delay, **self.index_type.fetching | fetching)
        self.failures = 0
        self.trouble: Refused | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.fetcher.__exit__()
        if self.trouble:
            warnings.warn(
                f"{self.title} did not answer for every page ({self.trouble}). Run this again later.",
                stacklevel=4,
            )

    def index_for(self, url: str) -> Any:
        """No real archive has an address that ends in `.example`; the practice web's has."""
        return self.practice if host_of(url).endswith(".example") and not self.is_given else self.usual

    def listing(self, site: str, start: dt.date, end: dt.date) -> Iterator[Row]:
        """The pages of a site that may be of these dates, each with an early capture. Raises `Refused`."""
        raise NotImplementedError

    def _captures(self, url: str, wanted: dt.datetime) -> Iterator[list[Row]]:
        """Lots of a page's captures, to be tried in turn."""
        raise NotImplementedError

    def _page(self, row: Row) -> tuple[Reply, Capture]:
        raise NotImplementedError

    def _is_private(self, url: str) -> bool:
        """A public archive cannot have such a page, and is not told of it."""
        return not self.is_given and networks_by_name(host_of(url)) != PUBLIC

    def lacks(self, url: str) -> bool:
        """Whether the archive is known to have no capture of a page."""
        return self._is_private(url) or captures.is_lacking(self.folder, url, self.index_for(url).shown)

    def recovered(self, gone: Outcome, wanted: dt.date, *, again: bool = False) -> Outcome:
        """The capture nearest a date, as if the page had given it; or the failure, with why there is none.

        An archive that had none is asked only `again`.
        """
        url, gone.detail = gone.url, f"not in {self.title}"
        if self._is_private(url) or (not again and self.lacks(url)):
            return gone
        if self.failures < FAILURES_IN_A_ROW:
            try:
                found = self._nearest(url, wanted)
            except Refused as problem:
                self.failures, self.trouble = self.failures + 1, problem
            else:
                self.failures = 0
                if found is None:
                    captures.mark_lacking(self.folder, url, self.index_for(url).shown)
                    return gone
                reply, capture = found
                return Outcome(
                    url, gone.tag, reply, pack(reply)._replace(capture=capture), detail=str(capture)
                )
        gone.detail, gone.retry = f"{self.title} did not answer: {self.trouble}", True
        return gone

    def _nearest(self, url: str, wanted: dt.date) -> tuple[Reply, Capture] | None:
        moment = wanted if isinstance(wanted, dt.datetime) else dt.datetime.combine(wanted, dt.time(12))
        with suppress(Withheld):
            for lot in self._captures(url, moment):
                own = {row.taken: row for row in lot if page_key(row.url) == page_key(url)}
                for taken in sorted(own, key=lambda one: abs(one - moment))[:TRIED_CAPTURES]:
                    with suppress(Unusable):
                        reply, capture = self._page(own[taken])
                        headers = {
                            name: reply.headers[name] for name in KEPT_HEADERS if name in reply.headers
                        }
                        return Reply(url, headers, reply.body), capture
        return None

    def _pace(self, address: str, seconds: float) -> None:
        host = self.fetcher.hosts[netloc_of(address + "/")]
        host.delay = max(host.delay, seconds)
        host.rest(self.fetcher.hosts.last_run)


class WaybackMachine(WebArchive):
    title = "the Wayback Machine"
    index_type = Wayback
    capture_delay = 0.125  # 80% of 600 a minute
    listed_at = 0.0

    def _listed(self, url: str, asked: dict[str, Any]) -> Iterator[list[Row]]:
        index, cursor = self.index_for(url), None
        while not self._is_private(url):
            if index.address == index.home:  # one host, whose index is slower than its captures
                self._pace(index.address, self.capture_delay)
                since = self.listed_at or self.fetcher.hosts.last_run
                self.fetcher.hosts[netloc_of(index.address + "/")].rest(since, index.least_delay)
            try:
                listed, cursor = index.captures(self.fetcher, asked | {"filter": "statuscode:200"}, cursor)
            finally:
                self.listed_at = time.monotonic()
            yield list(_rows(listed, "original", "statuscode"))
            if not cursor:
                return

    def listing(self, site: str, start: dt.date, end: dt.date) -> Iterator[Row]:
        asked = {"url": netloc_of(site), "matchType": "domain", "collapse": "urlkey"}
        return (row for rows in self._listed(site, asked) for row in rows)

    def _captures(self, url: str, wanted: dt.datetime) -> Iterator[list[Row]]:
        found: list[Row] = []
        for rows in self._listed(url, {"url": url, "matchType": "exact"}):
            found += rows
            if rows and rows[-1].taken > wanted:  # they come in order of time
                break
        yield found

    def _page(self, row: Row) -> tuple[Reply, Capture]:
        index = self.index_for(row.url)
        reply = index.call(self.fetcher, index.copy_of(row.fields))
        # It may lead on to another capture. Only a true one has this header.
        played = re.search(r"/(\d{14})id_/(.+)", reply.url)
        if reply.status in (200, 403, *GONE) and not (
            reply.status == 200 and "memento-datetime" in reply.headers
        ):
            raise Unusable("no true capture")
        if reply.status != 200:
            raise BadStatus(reply.status)
        with suppress(Refused, ValueError):
            if played and page_key(clean_url(played[2])) == page_key(row.url):
                address = f"{index.shown}/web/{played[1]}/{row.url}"
                return reply, Capture(self.name, f"{_moment(played[1]).isoformat()}Z", address)
        raise Unusable("a capture of another page")


class CommonCrawlFiles(WebArchive):
    title = "Common Crawl"
    index_type = CommonCrawl
    data_home, data_delay = "https://data.commoncrawl.org", 0.55
    tried_crawls = 12  # each has an index of its own, and there are over a hundred

    def _crawls(self, url: str) -> dict[str, dt.datetime]:
        """The path of each crawl's index, with the date in its name: a year and a week, or just years."""
        index = self.index_for(url)
        if index.address == index.home:
            self._pace(index.address, index.least_delay)
            self._pace(self.data_home, self.data_delay)
        named = {
            path: re.search(r"(\d{4})(?:-(\d\d)\b)?", id) for id, path in index.paths(self.fetcher).items()
        }
        return {
            path: dt.datetime(int(date[1]), 1, 1) + dt.timedelta(weeks=int(date[2] or 27) - 1)
            for path, date in named.items()
            if date
        }

    def listing(self, site: str, start: dt.date, end: dt.date) -> Iterator[Row]:
        if self._is_private(site):
            return
        crawls, index = self._crawls(site), self.index_for(site)
        later = sorted((one for one in crawls if crawls[one].date() >= start), key=crawls.__getitem__)
        during = sum(crawls[one].date() <= end for one in later)
        chosen = later[: during + self.tried_crawls]
        cursor = (chosen, 0, None) if chosen else None
        while cursor:
            listed, cursor = index.captures(
                self.fetcher, {"url": netloc_of(site), "matchType": "domain"}, cursor
            )
            yield from _rows(listed, "url", "status")

    def _captures(self, url: str, wanted: dt.datetime) -> Iterator[list[Row]]:
        crawls, index = self._crawls(url), self.index_for(url)
        order = sorted(crawls, key=lambda one: abs(crawls[one] - wanted))
        # The nearest first; then, for a page that went long before or came long after, ever fewer.
        near = self.tried_crawls // 2
        order = order[:near] + order[near :: max(-(-len(order[near:]) // near), 1)]
        for at in range(0, len(order), 2):  # the crawls on either side of a date
            listed = (
                index.captures_in(self.fetcher, one, {"url": url, "matchType": "exact"})
                for one in order[at : at + 2]
            )
            yield [row for rows in listed for row in _rows(rows, "url", "status")]

    def _page(self, row: Row) -> tuple[Reply, Capture]:
        from warcio.archiveiterator import ArchiveIterator

        index, (file, offset, length) = (
            self.index_for(row.url),
            map(row.fields.get, ("filename", "offset", "length")),
        )
        if not (file and f"{offset}{length}".isdecimal()):
            raise Unusable("the index does not say where it is")
        span = f"bytes={offset}-{int(str(offset)) + int(str(length)) - 1}"
        home, shown = (self.data_home,) * 2 if index.address == index.home else (index.endpoint, index.shown)
        reply = self.fetcher.call(f"{home}/{file}", headers={"Range": span})
        if reply.status != 206:  # a 200 is the whole file
            raise BadStatus(reply.status)
        try:
            with igzip.open(io.BytesIO(reply.body)) as packed:
                record = next(ArchiveIterator(io.BytesIO(packed.read(PAGE_BYTES))))
            headers = {name.lower(): value for name, value in record.http_headers.headers}
            page = Reply(clean_url(record.rec_headers["WARC-Target-URI"]), headers, record.raw_stream.read())
        except Exception as error:  # whatever broken bytes do to the reader
            raise Unusable("no WARC record", str(error)) from None
        is_cut = record.rec_headers.get_header("WARC-Truncated") or record.raw_stream.limit
        if is_cut or page_key(page.url) != page_key(row.url):
            raise Unusable("cut short, or of another page")
        return page, Capture(self.name, f"{row.taken.isoformat()}Z", f"{shown}/{file}#{span}")


ARCHIVES: dict[str, type[WebArchive]] = {"wayback": WaybackMachine, "commoncrawl": CommonCrawlFiles}


def web_archive(
    folder: Folder, archive: str | None, endpoint: str | None, delay: float, fetching: dict[str, Any]
) -> AbstractContextManager[WebArchive | None]:
    """The archive that a call names, if any. `fetching` are its options for the `Fetcher`."""
    if archive is None:
        if endpoint:
            raise CorpusError("With archive_endpoint, say what is there: archive='wayback' or 'commoncrawl'.")
        return nullcontext()
    require_choice("archive", archive, ARCHIVES)
    return ARCHIVES[archive](folder, endpoint, delay, fetching)
