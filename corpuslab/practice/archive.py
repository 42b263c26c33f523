"""A web archive of the practice sites, which speaks the protocols of the Wayback Machine and Common Crawl."""

import base64
import datetime as dt
import gzip
import hashlib
import json
import re
from collections.abc import Callable
from email.utils import format_datetime
from itertools import groupby
from typing import NamedTuple
from urllib.parse import parse_qs, quote_plus, unquote_plus

from corpuslab.practice.pages import NOT_FOUND, Answer, Pages, json_answer

WAYBACK, COMMON_CRAWL = "wayback.example", "commoncrawl.example"
CRAWLS = {"CC-MAIN-2025-05": "20250128093000", "CC-MAIN-2024-10": "20240305101500"}  # and when each came by
CDX_FIELDS = ["urlkey", "timestamp", "original", "mimetype", "statuscode", "digest", "length"]
CRAWL_PAGE = 200
RECORD_ROOM = 200_000_000  # each page has so much of its file, so that no offset needs the pages before it


class Capture(NamedTuple):
    key: str
    timestamp: str
    url: str
    page: Answer

    @property
    def cdx(self) -> list[str]:
        digest = base64.b32encode(hashlib.sha1(self.page.body).digest()).decode()
        kind = self.page.type.partition(";")[0]
        return [*self[:3], kind, str(self.page.status), digest, str(len(self.page.body))]

    @property
    def taken(self) -> dt.datetime:
        return dt.datetime.strptime(self.timestamp, "%Y%m%d%H%M%S").replace(tzinfo=dt.UTC)

    @property
    def record(self) -> bytes:
        made = "X-Practice-Text: generated\r\n" * self.page.generated
        http = f"HTTP/1.1 200 OK\r\nContent-Type: {self.page.type}\r\n{made}\r\n".encode() + self.page.body
        head = (
            f"WARC/1.0\r\nWARC-Type: response\r\nWARC-Date: {self.taken:%Y-%m-%dT%H:%M:%SZ}\r\n"
            f"WARC-Target-URI: {self.url}\r\nContent-Type: application/http; msgtype=response\r\n"
            f"Content-Length: {len(http)}\r\n\r\n"
        )
        return gzip.compress(head.encode() + http + b"\r\n\r\n", 1, mtime=0)


def url_key(url: str) -> str:
    """As an index sorts addresses: `example,vestnik)/news/1`."""
    host, _, path = re.sub(r"^(?:https?://)?(?:www\.)?", "", url.lower()).partition("/")
    return f"{','.join(reversed(host.split('.')))})/{path.rstrip('/')}"


class Archive:
    """It has each page once for each of the `CRAWLS`. `site` gives a host's pages as they were then."""

    def __init__(self, site: Callable[[str], Pages]) -> None:
        self.site = site

    def _captures(self, host: str) -> list[Capture]:
        pages = self.site(host.removeprefix("www."))
        return sorted(
            Capture(url_key(url), timestamp, url, page)
            for url, page in pages.items()
            if page.status == 200 and "/riservato/" not in url
            for timestamp in CRAWLS.values()
        )

    def _matching(self, asked: dict[str, list[str]]) -> list[Capture]:
        url = asked.get("url", [""])[0]
        usual = "domain" if url.startswith("*.") else "prefix" if url.endswith("*") else "exact"
        match, key = asked.get("matchType", [usual])[0], url_key(url.removeprefix("*.").rstrip("*"))
        first, last = asked.get("from", [""])[0], asked.get("to", [""])[0].ljust(14, "9")
        return [
            one
            for one in self._captures(".".join(reversed(key.partition(")")[0].split(","))))
            if (one.key == key if match == "exact" else match != "prefix" or one.key.startswith(key))
            and first <= one.timestamp <= last
        ]

    def wayback(self, path: str) -> Answer:
        if path.startswith("cdx/search/cdx?"):
            return self._cdx(parse_qs(path.partition("?")[2]))
        asked = re.fullmatch(r"web/(\d{1,14})(?:id_)?/(.+)", path)
        if not asked or not (found := self._matching({"url": [asked[2]], "matchType": ["exact"]})):
            return NOT_FOUND
        nearest = min(found, key=lambda one: abs(int(one.timestamp) - int(asked[1].ljust(14, "0"))))
        if nearest.timestamp != asked[1]:
            return Answer(b"", status=302, headers=f"Location: /web/{nearest.timestamp}id_/{nearest.url}\r\n")
        return nearest.page._replace(headers=f"Memento-Datetime: {format_datetime(nearest.taken, True)}\r\n")

    def _cdx(self, asked: dict[str, list[str]]) -> Answer:
        rows = [one.cdx for one in self._matching(asked)]
        for name, _, pattern in (one.partition(":") for one in asked.get("filter", [])):
            at = CDX_FIELDS.index(name.lstrip("!"))
            rows = [row for row in rows if bool(re.fullmatch(pattern, row[at])) != name.startswith("!")]
        for name, _, length in (one.partition(":") for one in asked.get("collapse", [])):
            parts = [row[CDX_FIELDS.index(name)][: int(length or 999)] for row in rows]
            rows = [next(run)[1] for _, run in groupby(zip(parts, rows, strict=True), lambda pair: pair[0])]
        rows = [row for row in rows if " ".join(row[:2]) >= unquote_plus(asked.get("resumeKey", [""])[0])]
        limit = int(asked.get("limit", ["150000"])[0])
        shown = [CDX_FIELDS, *(rows[:limit] if limit > 0 else rows[limit:])] if rows else []
        if 0 < limit < len(rows) and asked.get("showResumeKey") == ["true"]:
            shown += [[], [quote_plus(" ".join(rows[limit][:2]))]]
        return json_answer(shown)

    def common_crawl(self, path: str, span: str) -> Answer:
        name, _, query = path.partition("?")
        if name == "collinfo.json":
            return json_answer([{"id": id, "cdx-api": f"http://{COMMON_CRAWL}/{id}-index"} for id in CRAWLS])
        if name.removesuffix("-index") in CRAWLS:
            return self._crawl_index(name.removesuffix("-index"), parse_qs(query))
        file = re.fullmatch(r"crawl-data/([\w-]+)/([\w.-]+)\.warc\.gz", name)
        if not file or not (ends := re.fullmatch(r"bytes=(\d+)-(\d+)", span)):
            return NOT_FOUND
        number, start = divmod(int(ends[1]), RECORD_ROOM)
        held = [one for one in self._captures(file[2]) if one.timestamp == CRAWLS.get(file[1])]
        if number >= len(held):
            return Answer(b"", status=416)
        body = held[number].record[start:][: int(ends[2]) - int(ends[1]) + 1]
        return Answer(body, "application/octet-stream", 206, headers=f"Content-Range: bytes {span[6:]}/*\r\n")

    def _crawl_index(self, crawl: str, asked: dict[str, list[str]]) -> Answer:
        found = [one for one in self._matching(asked) if one.timestamp == CRAWLS[crawl]]
        pages, page = -(-len(found) // CRAWL_PAGE), int(asked.get("page", ["0"])[0])
        if "showNumPages" in asked:
            return json_answer({"pages": pages, "pageSize": 5, "blocks": pages})
        if not found:
            return json_answer({"message": f"No Captures found for: {asked.get('url', [''])[0]}"}, 404)
        if page >= pages:
            return json_answer(
                {"message": f"Page {page} invalid: First Page is 0, Last Page is {pages - 1}"}, 400
            )
        host = found[0].url.split("/")[2]
        urls = [one.url for one in self._captures(host) if one.timestamp == CRAWLS[crawl]]
        lines = [
            dict(zip(["urlkey", "timestamp", "url", "mime", "status", "digest"], one.cdx, strict=False))
            | {"length": str(len(one.record)), "offset": str(urls.index(one.url) * RECORD_ROOM)}
            | {"filename": f"crawl-data/{crawl}/{host}.warc.gz"}
            for one in found[page * CRAWL_PAGE :][:CRAWL_PAGE]
        ]
        return Answer("\n".join(map(json.dumps, lines)).encode(), "text/x-ndjson")
