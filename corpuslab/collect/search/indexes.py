"""Web archives as search engines: Common Crawl and Wayback list a site's addresses."""

import json
import mimetypes
import re
from functools import partial
from typing import Any, ClassVar
from urllib.parse import urljoin, urlsplit

from corpuslab.collect.http.fetcher import Fetcher
from corpuslab.collect.http.transport import BadStatus, Reply
from corpuslab.collect.search.engines import (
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
from corpuslab.store.ids import netloc_of
from corpuslab.validate import as_list, require_number

Captures = list[dict[str, Any]]

PYTHONS_TYPES = mimetypes.MimeTypes().types_map[True]
OFFICE_TYPES = {  # which Python's table lacks
    "docx": "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "pptx": "application/vnd.openxmlformats-officedocument.presentationml.presentation",
    "odt": "application/vnd.oasis.opendocument.text",
    "ods": "application/vnd.oasis.opendocument.spreadsheet",
    "odp": "application/vnd.oasis.opendocument.presentation",
    "epub": "application/epub.zip",  # a "+" would reach Wayback's filter as a space
    "rtf": "application/rtf|text/rtf",
    "p7m": "application/pkcs7-mime|application/x-pkcs7-mime",
}
# Many a server does not know these types either, and then only the file's name tells.
VAGUE_TYPES = ".*(octet-stream|download|zip|msword|ms-excel|ms-powerpoint|unk|text/plain).*"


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
            reply = self.request(
                fetcher,
                urljoin(self.endpoint, crawls[0]),
                params=asked | {"output": "json", "showNumPages": "true"},
            )
            pages = 0 if _no_captures(reply) else json_of(reply).get("pages")
            if not isinstance(pages, int):
                raise Refused("not a search result", message_of(reply))
        else:
            rows, page = self.captures_in(fetcher, crawls[0], asked | {"page": page}), page + 1
        if page < pages:
            return rows, (crawls, page, pages)
        return rows, (crawls[1:], 0, None) if crawls[1:] else None

    def captures_in(self, fetcher: Fetcher, crawl: str, asked: dict[str, Any]) -> Captures:
        asked = asked | {"output": "json", "filter": "=status:200"}
        return _captures(self.request(fetcher, urljoin(self.endpoint, crawl), params=asked))

    def paths(self, fetcher: Fetcher) -> dict[str, str]:
        """The path of each crawl's index, by the crawl's name; the newest first."""
        if not self.listed:
            crawls = json_of(self.request(fetcher, f"{self.endpoint}/collinfo.json"), list)
            paths = ("/" + urlsplit(url).path.lstrip("/") for url in urls_in(crawls, "cdx-api"))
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
    return not ending or _is_of_type(url, ending, capture.get("mime"), capture.get("mime-detected"))


def _media_type(ending: str) -> str | None:
    """As a regular expression."""
    return OFFICE_TYPES.get(ending) or PYTHONS_TYPES.get(f".{ending}", "").replace("+", ".") or None


def _is_of_type(url: str, ending: str, *kinds: Any) -> bool:
    wanted = _media_type(ending)
    return url.lower().endswith(f".{ending}") or any(
        wanted and re.fullmatch(wanted, str(one)) for one in kinds
    )


class Wayback(ArchiveIndex):
    name = "wayback"
    home = "https://web.archive.org"
    page_size = 2000
    least_delay = 2.5  # 80% of 30 calls a minute
    known_options = ("start", "end", "archived")
    fetching: ClassVar[dict[str, Any]] = {"timeout": 120}
    pause_when_limited = 60.0

    def ask(self, fetcher: Fetcher, query: str, cursor: Any) -> Batch:
        filters = ["statuscode:200"]
        if ending := self.ending(query):
            kind = f"{OFFICE_TYPES[ending]}|{VAGUE_TYPES}" if ending in OFFICE_TYPES else _media_type(ending)
            filters.append(f"mimetype:{kind}" if kind else rf"original:.*\.{re.escape(ending)}")
        asked = self.scope(query) | {"filter": filters, "collapse": "urlkey"}
        for side, (option, name) in enumerate([("start", "from"), ("end", "to")]):
            if self.options.get(option):
                asked[name] = f"{period_bounds(option, self.options[option])[side]:%Y%m%d}"
        rows, key = self.captures(fetcher, asked, cursor)
        if ending in OFFICE_TYPES:
            rows = [one for one in rows if _is_of_type(one["original"], ending, one.get("mimetype"))]
        return Batch(
            [self.copy_of(one) if self.options.get("archived") else one["original"] for one in rows], key
        )

    def captures(self, fetcher: Fetcher, asked: dict[str, Any], cursor: str | None) -> tuple[Captures, Any]:
        """One request's captures, and the key to go on with."""
        asked = asked | {"output": "json", "showResumeKey": "true", "resumeKey": cursor}
        for limit in (self.page_size // 4**step or 1 for step in range(4)):
            reply = self.call(fetcher, f"{self.endpoint}/cdx/search/cdx", asked | {"limit": limit})
            if reply.status != 504:  # which says that the page was too much work
                break
        rows = json_of(reply, list)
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
        """Asks the index, or with nothing `asked`, for a capture. An excluded site is `Withheld`."""

        def is_final(reply: Reply) -> bool:
            return _is_excluded(reply) or bool(asked and reply.status == 504)

        fetcher.hosts[netloc_of(self.address + "/")].cool_off = self.pause_when_limited
        # A capture's address ends in its page's own query, so no key can be added to it.
        ask = partial(self.request, fetcher, params=asked) if asked else fetcher.call
        if _is_excluded(reply := ask(url, final=is_final)):
            raise Withheld("excluded from the archive", asked["url"] if asked else "")
        return reply


def _is_excluded(reply: Reply) -> bool:
    return reply.status != 200 and b"AccessControlException" in reply.body
