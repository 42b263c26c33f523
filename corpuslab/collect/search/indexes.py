"""Web archives as search engines: Common Crawl and Wayback list a site's addresses."""

import json
import re
import time
from typing import Any, ClassVar
from urllib.parse import urlsplit

from corpuslab.collect.http.fetcher import Fetcher, passing
from corpuslab.collect.http.hosts import back_off, retry_after
from corpuslab.collect.http.transport import BadStatus, Reply
from corpuslab.collect.search.engines import (
    MEDIA_TYPES,
    Batch,
    Engine,
    Withheld,
    json_of,
    message_of,
    operator,
    site_parts,
    urls_in,
)
from corpuslab.errors import CorpusError, Refused, unknown
from corpuslab.store.conditions import period_bounds
from corpuslab.store.ids import netloc_of, origin_of
from corpuslab.validate import as_list, require_number

Captures = list[dict[str, Any]]


class ArchiveIndex(Engine):
    """A web archive's index, which needs no key."""

    marks_end = True
    usual_results = 100_000  # hits come in address order, so the first few are no sample of a site

    def check(self, query: str) -> None:
        if len(operator("site", query)) != 1 or re.sub(r"(?i)\b(?:site|filetype):\S+", "", query).strip():
            raise CorpusError(
                f"{self.name} lists a site's addresses and cannot search by words, so it cannot answer "
                f"{query!r}. Use a template such as 'site:{{site}}', with a filetype if you like."
            )

    def stray(self, query: str, url: str) -> None:
        return None  # an index knows a file's type better than its address tells

    def scope(self, query: str) -> dict[str, Any]:
        domain, folder = site_parts(operator("site", query)[0])
        url, match = (f"{domain}/{folder}", "prefix") if folder else (domain, "domain")
        return {"url": url, "matchType": match}

    def ending(self, query: str) -> str | None:
        return next(iter(operator("filetype", self.with_filetype(query))), None)


class CommonCrawl(ArchiveIndex):
    name = "commoncrawl"
    home = "https://index.commoncrawl.org"
    page_size = 3000
    least_delay = 1.0
    known_options = ("crawls",)
    fetching: ClassVar[dict[str, Any]] = {"retries": 6, "timeout": 120}  # it says 503 whenever it is busy
    listed: dict[str, str] | None = None

    def ask(self, fetcher: Fetcher, query: str, cursor: Any) -> Batch:
        # The cursor names its crawls, so that a search resumed next month goes on in the same ones.
        rows, cursor = self.captures(fetcher, self.scope(query), cursor or (self._chosen(fetcher), 0, None))
        ending = self.ending(query)
        return Batch(urls_in([row for row in rows if _is_wanted(row, ending)], "url"), cursor)

    def captures(self, fetcher: Fetcher, asked: dict[str, Any], cursor: Any) -> tuple[Captures, Any]:
        """One request's captures, and where to go on: the crawls, the page, and how many the first has."""
        crawls, page, pages = cursor
        rows: Captures = []
        if pages is None:
            url = origin_of(self.address + "/") + crawls[0]
            reply = fetcher.call(url, params=asked | {"output": "json", "showNumPages": "true"})
            pages = 0 if _no_captures(reply) else json_of(reply).get("pages")
            if not isinstance(pages, int):
                raise Refused("not a search result", message_of(reply))
        else:
            rows, page = self.captures_in(fetcher, crawls[0], asked | {"page": page}), page + 1
        if page < pages:
            return rows, (crawls, page, pages)
        return rows, (crawls[1:], 0, None) if crawls[1:] else None

    def captures_in(self, fetcher: Fetcher, crawl: str, asked: dict[str, Any]) -> Captures:
        url = origin_of(self.address + "/") + crawl
        return _captures(fetcher.call(url, params=asked | {"output": "json", "filter": "=status:200"}))

    def paths(self, fetcher: Fetcher) -> dict[str, str]:
        """The path of each crawl's index, by the crawl's name; the newest first."""
        if not self.listed:
            crawls = json_of(fetcher.call(f"{self.endpoint}/collinfo.json"), list)
            paths = (urlsplit(url).path for url in urls_in(crawls, "cdx-api"))
            self.listed = dict(zip(urls_in(crawls, "id"), paths, strict=False))
        if not self.listed:
            raise Refused("not a search result", "collinfo.json lists no crawl")
        return self.listed

    def _chosen(self, fetcher: Fetcher) -> list[str]:
        paths, chosen = self.paths(fetcher), self.options.get("crawls", 1)
        if isinstance(chosen, int):
            require_number("crawls", chosen, least=1)
            chosen = list(paths)[:chosen]
        for name in set(as_list(chosen)) - paths.keys():
            raise unknown("crawl", name, paths)
        return [paths[name] for name in as_list(chosen)]


def _no_captures(reply: Reply) -> bool:
    """Any other 404 is a wrong endpoint."""
    return reply.status == 404 and message_of(reply).lower().startswith("no captures")


def _captures(reply: Reply) -> Captures:
    if _no_captures(reply):
        return []
    if reply.status != 200:
        raise BadStatus(reply.status, message_of(reply))
    try:
        rows = [dict(json.loads(line)) for line in reply.body.splitlines() if line.strip()]
    except (ValueError, TypeError):
        rows = [{}]
    if not all("url" in row for row in rows):
        raise Refused("not a search result", message_of(reply))
    return rows


def _is_wanted(capture: dict[str, Any], ending: str | None) -> bool:
    url = str(capture["url"]).lower()
    if capture.get("status", "200") != "200" or url.endswith("/robots.txt"):
        return False
    kinds = capture.get("mime"), capture.get("mime-detected")
    return not ending or MEDIA_TYPES.get(f".{ending}", "?") in kinds or url.endswith(f".{ending}")


class Wayback(ArchiveIndex):
    name = "wayback"
    home = "https://web.archive.org"
    page_size = 2000
    least_delay = 2.5  # 80% of 30 calls a minute
    known_options = ("start", "end", "archived")
    fetching: ClassVar[dict[str, Any]] = {"retries": 0, "timeout": 120}  # `call` has its own way to retry
    attempts = 4
    pause_when_limited = 60.0

    def ask(self, fetcher: Fetcher, query: str, cursor: Any) -> Batch:
        filters = ["statuscode:200"]
        if ending := self.ending(query):
            kind = MEDIA_TYPES.get(f".{ending}")
            filters.append(f"mimetype:{kind}" if kind else rf"original:.*\.{re.escape(ending)}")
        asked = self.scope(query) | {"filter": filters, "collapse": "urlkey"}
        for side, (option, name) in enumerate([("start", "from"), ("end", "to")]):
            if self.options.get(option):
                asked[name] = f"{period_bounds(option, self.options[option])[side]:%Y%m%d}"
        rows, key = self.captures(fetcher, asked, cursor)
        return Batch(
            [self.copy_of(one) if self.options.get("archived") else one["original"] for one in rows], key
        )

    def captures(self, fetcher: Fetcher, asked: dict[str, Any], cursor: str | None) -> tuple[Captures, Any]:
        """One request's captures, and the key to go on with."""
        asked = asked | {"output": "json", "showResumeKey": "true", "resumeKey": cursor}
        rows = json_of(self.call(fetcher, f"{self.endpoint}/cdx/search/cdx", asked), list)
        if not all(isinstance(row, list) for row in rows) or (rows and "original" not in rows[0]):
            raise Refused("not a search result", "its first row names no column 'original'")
        key = rows.pop()[0] if len(rows) > 2 and rows[-2] == [] and rows[-1] else None
        if key and key == cursor:
            raise Refused("not a search result", "the same page came twice")
        return [dict(zip(rows[0], row, strict=True)) for row in rows[1:] if len(row) == len(rows[0])], key

    def copy_of(self, capture: dict[str, Any]) -> str:
        """The address of a capture's bytes as they were, without the Archive's banner."""
        return f"{self.address}/web/{capture['timestamp']}id_/{capture['original']}"

    def call(self, fetcher: Fetcher, url: str, asked: dict[str, Any] | None = None) -> Reply:
        limit, host = self.page_size, fetcher.hosts[netloc_of(self.address + "/")]
        for attempt in range(1, self.attempts + 1):
            try:
                reply = fetcher.call(url, params=asked and asked | {"limit": limit})
            except Refused:
                if attempt == self.attempts:
                    raise
                host.rest(time.monotonic(), back_off(attempt))
                continue
            if reply.status != 200 and b"AccessControlException" in reply.body:
                raise Withheld("excluded from the archive", asked["url"] if asked else "")
            if not passing(reply.status):
                break
            limited = reply.status == 429 and not retry_after(reply.headers)
            host.rest(time.monotonic(), self.pause_when_limited if limited else back_off(attempt))
            limit //= 4 if reply.status == 504 else 1
        return reply
