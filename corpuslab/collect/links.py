"""Links as a browser reads them."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any
from urllib.parse import quote

from corpuslab.errors import Refused
from corpuslab.formats.html.encoding import in_utf8
from corpuslab.formats.html.tree import parse_html
from corpuslab.store.ids import MAX_URL_LENGTH, clean_url, origin_of
from corpuslab.store.web.warc import Response

# Each selector is tried on every element, so they are few.
LINKING = """[href]:is(a, area, base), [src]:is(frame, iframe, embed), object[data],
    link:is([type*=rss], [type*=atom]),
    meta:is([http-equiv=refresh i], [name=robots i], [name=corpuslab i])"""
SCHEME = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]*:")
NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
MARKUP = re.compile(rb"<(?:!doctype\s+html|html|head|body|a\s|p>|div)", re.IGNORECASE)
REFRESH = re.compile(r"""[\d.\s]*[;,]\s*(?:url\s*=\s*)?['"]?([^'"]+)""", re.IGNORECASE)
# "googlebot: nofollow" is not meant for us, and "max-image-preview: none" is about something else.
NOFOLLOW = re.compile(r"(?:^|,|corpuslab:|index\s)\s*(?:nofollow|none)\b", re.IGNORECASE)


@dataclass
class CrawledPage:
    """What the crawler needs of an HTML page."""

    url: str
    tree: Any
    links: dict[str, list[Any]]  # the elements that lead to each clean URL, in the page's order
    nofollow: list[str]
    feeds: list[str]

    @cached_property
    def text(self) -> str:
        """All that a reader sees, menus included."""
        self.tree.strip_tags(["script", "style"])
        return self.tree.body.text(separator=" ") if self.tree.body else ""

    @property
    def meta(self) -> str:
        """What the page says it is about: its title, keywords and description."""
        tags = self.tree.css("meta[name*=keywords i], meta[name*=description i], meta[property$=':tag']")
        title = self.tree.css_first("title")
        return " ".join([title.text() if title else "", *(tag.attrs.get("content") or "" for tag in tags)])

    def anchor(self, url: str) -> str:
        """The words of the links to a URL, or what stands for them in a picture."""
        words = []
        for element in self.links[url][:5]:
            text = element.text(separator=" ").strip()[:300]
            picture = element if text else element.css_first("img") or element
            words += [element.attrs.get("title") or "", picture.attrs.get("alt") or "", text]
        return " ".join(words).strip()


@lru_cache(maxsize=20_000)
def _clean(url: str) -> str | None:
    try:
        return clean_url(url)
    except Refused:
        return None


class Base:
    """A clean URL that links are relative to. Menus repeat, so joining is kept apart from cleaning.

    Given the `page` that holds the links, their queries are written in its encoding, as its server expects.
    """

    def __init__(self, url: str, page: bytes = b"", content_type: str | None = None) -> None:
        self.url, self.page, self.content_type = url, page, content_type
        self.origin = origin_of(url)
        self.scheme = url[: url.index(":") + 1]
        self.path = url.partition("?")[0]
        self.folder = self.path[: self.path.rindex("/") + 1]

    @cached_property
    def encoding(self) -> str:
        name = in_utf8(self.page, self.content_type)[0]
        return "utf-8" if name.startswith("utf") else name

    def _in_bytes(self, letters: re.Match[str]) -> str:
        return quote(letters[0].encode(self.encoding, "xmlcharrefreplace"), safe="")

    def join(self, href: str) -> str | None:
        """The clean URL that a browser would go to; None for `mailto:` and the like."""
        href = href[: MAX_URL_LENGTH + 1].partition("#")[0].strip()
        if "\\" in href or not href.isascii():
            path, mark, query = href.partition("?")
            href = path.replace("\\", "/") + mark + NOT_ASCII.sub(self._in_bytes, query)
        if not href:
            return self.url
        if href[0] == "/":
            return _clean((self.scheme if href[1:2] == "/" else self.origin) + href)
        if SCHEME.match(href):
            return _clean(href) if href[:4].lower() == "http" else None
        return _clean((self.path if href[0] == "?" else self.folder) + href)

    def targets(self, hrefs: Iterable[str]) -> list[str]:
        """The distinct URLs that these lead to. An empty link, or one within the page, leads nowhere."""
        written = (href for href in map(str.strip, hrefs) if href[:1] not in ("", "#"))
        return list(dict.fromkeys(filter(None, map(self.join, written))))


def is_html(response: Response) -> bool:
    body, kind = response.body, response.headers.get("content-type", "")
    if body.startswith((b"%PDF", b"PK\x03\x04")):
        return False
    return "html" in kind.lower() or bool(MARKUP.search(body, 0, 1024))


def read_page(response: Response) -> CrawledPage | None:
    """A response's links, or None if it is no HTML page. Raises `Refused` for one that cannot be parsed."""
    if not is_html(response):
        return None
    url, headers = response.url, response.headers
    page = response.body, headers.get("content-type")
    tree = parse_html(*page)
    base, orders, feeds, nofollow = None, [headers.get("x-robots-tag", "")], [], []
    written: defaultdict[str, list[Any]] = defaultdict(list)
    for element in tree.css(LINKING):
        fields, tag = element.attributes, element.tag
        href = fields.get("href") or fields.get("src") or fields.get("data") or ""
        if tag == "a" and "rel" not in fields:  # as nearly all are
            written[href].append(element)
        elif tag == "base":
            base = base or Base(url, *page).join(href) or url
        elif tag == "link":
            feeds.append(href)
        elif tag == "meta" and "name" in fields:
            orders.append(fields.get("content") or "")
        elif tag == "meta" and (onward := REFRESH.match(fields.get("content") or "")):
            written[onward[1]].append(element)
        elif "rel" in fields and "nofollow" in (fields["rel"] or "").lower():
            nofollow.append(href)
        elif tag != "meta":
            written[href].append(element)
    join = Base(base or url, *page).join
    links: dict[str, list[Any]] = {}
    for href, elements in written.items():
        if (target := join(href)) and target != url:
            links.setdefault(target, []).extend(elements)
    barred = [target for target in map(join, nofollow) if target and target not in links]
    if any(map(NOFOLLOW.search, orders)):
        return CrawledPage(url, tree, {}, [*links, *barred], [])
    return CrawledPage(url, tree, links, barred, [feed for feed in map(join, feeds) if feed and feed != url])
