"""Sitemaps and feeds: the lists of its pages that a site publishes."""

import datetime as dt
import json
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from email.utils import parsedate_to_datetime
from itertools import islice
from typing import Any, NamedTuple

from lxml import etree

from corpuslab.collect.http.fetcher import Fetcher
from corpuslab.collect.http.outcomes import Outcome
from corpuslab.collect.links import Base
from corpuslab.errors import Refused
from corpuslab.formats.codings import inflated
from corpuslab.formats.html.encoding import decoded
from corpuslab.formats.markup.tree import numbered_entities, prologue_and_body
from corpuslab.store.ids import origin_of
from corpuslab.store.web import reasons

MAX_BYTES = 52_428_800  # the protocol's own limit
MAX_NESTING = 5
ROOT = re.compile(rb"<(?:\w{1,20}:)?(?:urlset|sitemapindex|rss|feed|RDF)[\s>]")
XML_BASE = "{http://www.w3.org/XML/1998/namespace}base"
DATE_FIELDS = ("publication_date", "published", "pubDate", "date", "lastmod", "updated")  # the best first


class Listed(NamedTuple):
    url: str
    date: dt.date | None = None  # of publication if that is given, else of the last change
    title: str = ""


class Sitemap(NamedTuple):
    """What a sitemap or a feed lists."""

    pages: list[Listed]
    sitemaps: list[Listed]  # for a sitemap index


def looks_like_listing(data: bytes) -> bool:
    """Whether these bytes, gzipped or not, begin like an XML sitemap or feed."""
    try:
        head = inflated(data, 4096)[:4096].replace(b"\0", b"")  # UTF-16 has a zero beside each letter
    except Refused:
        return False
    return bool(ROOT.search(head)) and not re.search(rb"<html|%PDF", head.partition(b"<![CDATA[")[0], re.I)


def read_listing(data: bytes, url: str, content_type: str | None = None) -> Sitemap:
    """The entries of a sitemap (XML or plain text), a sitemap index, or an RSS or Atom feed."""
    data = inflated(data, MAX_BYTES)
    if len(data) > MAX_BYTES:
        raise Refused(reasons.TOO_LARGE, f"a sitemap may hold {MAX_BYTES:,} bytes")
    wide = json.detect_encoding(data)  # it tells UTF-16 by the zeros, with or without a byte order mark
    text = (decoded(data, content_type) if wide == "utf-8" else data.decode(wide, "replace")).lstrip()
    if text.startswith(("http://", "https://")):
        return Sitemap(_cleaned(map(Listed, text.split()), url), [])
    if not looks_like_listing(text[:4096].encode()):
        raise Refused("not a sitemap or feed")
    parser = etree.XMLParser(recover=True, resolve_entities=False, no_network=True, remove_comments=True)
    # After any error, recovery drops every named entity, even the "&amp;" of a later address.
    root = etree.fromstring(numbered_entities(prologue_and_body(text)[1]).lstrip().encode(), parser)
    if root is None:
        raise Refused("not a sitemap or feed")
    base = url if "xml:base" in text else None
    pages = (_entry(one, base) for one in root.iter("{*}url", "{*}item", "{*}entry"))
    sitemaps = (_entry(one, base) for one in root.iter("{*}sitemap"))
    return Sitemap(_cleaned(pages, url), _cleaned(sitemaps, url))


def _entry(element: Any, base: str | None) -> Listed:
    fields: dict[str, str] = {}
    # In a feed, a tag that was left open takes in the link that follows it.
    is_page = element.tag.endswith("url")
    for child in [
        *element,
        *(element.iterfind("{*}news/*") if is_page else islice(element.iter("{*}link"), 1)),
    ]:
        name = str(child.tag).rpartition("}")[2].rpartition(":")[2]
        if child.get("rel", "alternate") == "alternate" and child.get("isPermaLink") != "false":
            value = (child.get("href") or child.text or "").strip()
            if base and value and name in ("loc", "link"):
                value = _under_bases(child, value, base)
            fields[name] = fields.get(name) or value
    guid = fields.get("guid", "")
    url = fields.get("loc") or fields.get("link") or (guid if guid.startswith("http") else "")
    dates = (_date(fields[name]) for name in DATE_FIELDS if name in fields)
    return Listed(url, next(filter(None, dates), None), fields.get("title", ""))


def _under_bases(element: Any, href: str, url: str) -> str:
    """Each `xml:base` above a link is relative to the one before."""
    for above in reversed([element, *element.iterancestors()]):
        url = Base(url).join(above.get(XML_BASE, "")) or url
    return Base(url).join(href) or ""


def _date(written: str) -> dt.date | None:
    """The day as the site wrote it, in its own time zone."""
    with suppress(ValueError):
        return dt.date.fromisoformat(written[:10])
    with suppress(ValueError, OverflowError):
        return parsedate_to_datetime(written).date()
    return None


def _cleaned(entries: Iterable[Listed], base: str) -> list[Listed]:
    found: dict[str, Listed] = {}
    join = Base(base).join
    for entry in entries:
        if entry.url and (url := join(entry.url)):
            found.setdefault(url, entry._replace(url=url))
    return list(found.values())


def sitemaps_of(fetcher: Fetcher, url: str) -> list[str]:
    """The sitemaps that a site's robots.txt names, or else `/sitemap.xml`."""
    origin = origin_of(url)
    named = _cleaned(map(Listed, fetcher.sitemaps_named(url)), f"{origin}/")
    return [entry.url for entry in named] or [f"{origin}/sitemap.xml"]


def opened(outcome: Outcome, nesting: int) -> Sitemap:
    """A fetched sitemap or feed that so many indexes led to. Raises `Refused` if it is of no use."""
    reply = outcome.page()
    sitemap = read_listing(reply.body, reply.url, reply.headers.get("content-type"))
    if sitemap.sitemaps and nesting >= MAX_NESTING:
        raise Refused("sitemaps nested too deep")
    return sitemap


def walk(
    fetcher: Fetcher,
    urls: Iterable[str],
    *,
    wanted: Callable[[Listed], bool] = lambda _: True,
    on_failure: Callable[[str, Refused], None],
) -> Iterator[Listed]:
    """The pages in these sitemaps or feeds, through their indexes. `wanted` picks among an index's files."""
    waiting = deque((url, 0) for url in dict.fromkeys(urls))
    seen = {url for url, _ in waiting}
    while waiting:
        url, nesting = waiting.popleft()
        try:
            listing = opened(fetcher.get(url), nesting)
        except Refused as problem:
            on_failure(url, problem)
            continue
        inner = [entry.url for entry in listing.sitemaps if entry.url not in seen and wanted(entry)]
        seen.update(inner)
        waiting.extend((one, nesting + 1) for one in inner)
        yield from listing.pages
