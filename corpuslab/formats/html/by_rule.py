"""A harvested page read by its site's rule, with its date checked against the archive."""

import datetime as dt
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from zoneinfo import ZoneInfo

from selectolax.lexbor import LexborHTMLParser, LexborNode
from w3lib.encoding import html_body_declared_encoding, http_content_type_encoding

from corpuslab.errors import Refused
from corpuslab.formats.content import Content
from corpuslab.formats.html import paragraphs, parse_html, read_tree
from corpuslab.formats.html.layout import clean
from corpuslab.formats.read import read_bytes
from corpuslab.formats.site_rules import GENERAL, Layout, Listing, Selector, SiteRule
from corpuslab.language.dates import date_in_url, parse_date
from corpuslab.store.web.warc import Response

# A rule that gets less than this may have caught a stub, so the general extractor has a look too.
SHORT_TEXT = 250
LEAST_GAIN = 80
ONE_DAY = dt.timedelta(1)

# What the column `date_check` can say.
AGREES = "agrees"
DAY_APART = "a day apart"
NOT_ON_PAGE = "not on the page"
PAGE_OVERRULED = "page overruled"
ARCHIVE_OVERRULED = "archive overruled"
NO_ARCHIVE = "no archive"


def content_type_of(rule: SiteRule, response: Response) -> str | None:
    """With the rule's encoding, where neither the server nor the page names one."""
    kind = response.headers.get("content-type")
    if rule.encoding and not (http_content_type_encoding(kind) or html_body_declared_encoding(response.body)):
        return f"text/html; charset={rule.encoding}"
    return kind


def read_article(response: Response, listing: Listing, language: str, *, ocr: bool = True) -> Content:
    """The article, with the columns `layout`, `archive_day`, `date_check` and, if overruled, `page_date`."""
    page = Article(response, listing.rule, listing.rule.language or language, ocr)
    layout, content = page.read()
    content.extra |= {"layout": layout, "date_check": _check_date(content, page, listing, layout)}
    if listing.rule.route == "archive" and listing.periods:
        agreeing = [period for period in listing.periods if str(content.date).startswith(period)]
        content.extra["archive_day"] = (agreeing or listing.periods)[0]
    return content


class Article:
    def __init__(self, response: Response, rule: SiteRule, language: str, ocr: bool) -> None:
        self.response, self.rule, self.language, self.ocr = response, rule, language, ocr
        is_page = b"<" in response.body[:1024] and not response.body.startswith((b"%PDF", b"PK\x03"))
        self.tree = parse_html(response.body, content_type_of(rule, response)) if is_page else None

    @cached_property
    def general(self) -> Content | Refused:
        """What the general extractor makes of the page."""
        body, url, kind = self.response.body, self.response.url, self.response.headers.get("content-type")
        try:
            if self.tree is None:
                return read_bytes(body, self.language, url=url, content_type=kind, ocr=self.ocr)
            return read_tree(self.tree, self.language, url)
        except Refused as problem:
            return problem

    def read(self) -> tuple[str, Content]:
        """The name of the layout that gave the text, and the content."""
        name, own = self._best_fit()
        if own is None:
            if isinstance(self.general, Refused):
                raise self.general
            return GENERAL, Content(**vars(self.general))
        if len(own.text) < SHORT_TEXT and isinstance(self.general, Content):
            lacks_text = not own.text and not _any(self.tree, self.rule.layouts[name]["text"])
            if len(self.general.text) > (0 if lacks_text else 3 * len(own.text) + LEAST_GAIN):
                name, own.text = GENERAL, self.general.text
        if not own.title and isinstance(self.general, Content):
            own.title = self.general.title
        return name, own

    def _best_fit(self) -> tuple[str, Content | None]:
        """The first layout that finds a title and a text; else one that finds a text; else a dated title."""
        fits = []
        for name, layout in self.rule.layouts.items() if self.tree else ():
            content = self._by_layout(layout)
            if content.text and (content.title or "title" not in layout):
                return name, content
            if content.text or (content.title and (content.date or _any(self.tree, layout["text"]))):
                fits.append((name, content))
        return max(fits, key=lambda fit: len(fit[1].text), default=(GENERAL, None))

    def _by_layout(self, layout: Layout) -> Content:
        tree = self.tree
        assert tree is not None

        def values(key: str) -> list[str]:
            found = (_values(tree, selector) for selector in layout.get(key, []))
            return [value for value in next(filter(None, found), []) if value not in self.rule.no_value]

        def first(key: str) -> str | None:
            return next(iter(values(key)), None)

        date, time = next((moment for moment in self._moments(layout, "date") if moment[0]), (None, None))
        times = (
            one for key in ("time", "date") for day, one in self._moments(layout, key) if day in (None, date)
        )
        return Content(
            _text(tree, layout),
            first("title"),
            date,
            time if time is not None and "time" not in layout else next(filter(None, times), None),
            ", ".join(dict.fromkeys(values("author"))) or None,
            first("category"),
            first("subcategory"),
            list(dict.fromkeys(values("tags"))),
        )

    def _moments(self, layout: Layout, key: str) -> Iterator[tuple[dt.date | None, dt.time | None]]:
        assert self.tree is not None
        for selector in layout.get(key, []):
            # Styles may set apart what the markup runs together: 2017<span>19:10</span>.
            for written in _values(self.tree, selector, separator=" ")[:1]:
                yield parse_date(self._local(written), self.language)

    def _local(self, written: str) -> str:
        """A machine's timestamp in the site's own time zone, in which its archive counts the days."""
        with suppress(ValueError, OverflowError):
            moment = dt.datetime.fromisoformat(written)
            if moment.tzinfo and self.rule.timezone:
                return f"{moment.astimezone(ZoneInfo(self.rule.timezone)):%Y-%m-%d %H:%M:%S}"
        return written


def _any(tree: LexborHTMLParser | None, selectors: list[Selector]) -> bool:
    return tree is not None and any(tree.css_first(selector.css) is not None for selector in selectors)


def _values(tree: LexborHTMLParser, selector: Selector, separator: str = "") -> list[str]:
    def value(node: LexborNode) -> str:
        if attribute := selector.attribute or ("content" if node.tag == "meta" else None):
            return clean(node.attributes.get(attribute) or "")
        return clean(node.text(separator=separator) if separator else " ".join(paragraphs(node)))

    return list(filter(None, map(value, tree.css(selector.css))))


def _text(tree: LexborHTMLParser, layout: Layout) -> str:
    if _any(tree, layout.get("remove", [])) and _any(tree, layout["text"]):
        tree = tree.clone()  # another layout, or the general extractor, may need the whole page
        for node in _outermost(tree.css(", ".join(selector.css for selector in layout["remove"]))):
            node.decompose()
    for selector in layout["text"]:
        if selector.attribute:
            lines = _values(tree, selector)
        else:
            lines = [line for node in _outermost(tree.css(selector.css)) for line in paragraphs(node)]
        if lines:
            return "\n".join(lines)
    return ""


def _outermost(nodes: list[LexborNode]) -> list[LexborNode]:
    """Each node once, and none that is inside another: `p, blockquote` must not give a quotation twice."""
    distinct = {node.mem_id: node for node in nodes}
    inside: dict[int, bool] = dict.fromkeys(distinct, True)  # whether a node is chosen or within a chosen one

    def is_inside(node: LexborNode | None) -> bool:
        path = []
        while node is not None and node.mem_id not in inside:
            path.append(node.mem_id)
            node = node.parent
        answer = node is not None and inside[node.mem_id]
        inside.update(dict.fromkeys(path, answer))
        return answer

    return [node for node in distinct.values() if not is_inside(node.parent)]


def _check_date(content: Content, page: Article, listing: Listing, layout: str) -> str:
    """Settles the date. The page and the archive are two witnesses; where they differ, a third decides."""

    def is_listed(date: dt.date | None) -> bool:
        return date is not None and str(date).startswith(tuple(listing.periods))

    shown, in_url = content.date, date_in_url(page.response.url)
    if is_listed(shown) and listing.rule.route == "archive":
        return AGREES
    if listing.rule.route != "archive" and shown:
        return NO_ARCHIVE
    general = page.general if isinstance(page.general, Content) else Content("")
    if listing.rule.route != "archive":
        content.date, content.time = general.date or in_url, content.time or general.time
        return NO_ARCHIVE
    days = [dt.date.fromisoformat(period) for period in listing.periods if len(period) == 10]
    listed = next(filter(is_listed, [general.date, in_url, *days]), None)
    if shown is None:
        if in_url and not is_listed(in_url) and in_url == general.date:
            content.date, content.time = general.date, content.time or general.time
            return ARCHIVE_OVERRULED
        content.date = listed
        content.time = content.time or (general.time if general.date == listed else None)
        return AGREES if is_listed(general.date) else NOT_ON_PAGE
    is_near = is_listed(shown - ONE_DAY) or is_listed(shown + ONE_DAY)
    if is_near and not (layout == GENERAL and listed):
        return DAY_APART  # published around midnight
    if in_url:
        holds = not is_listed(in_url) and abs(in_url - shown) <= ONE_DAY
    else:  # the general extractor is a witness only beside a rule; a link on many days' pages is a teaser
        is_teaser = len(listing.periods) > 1
        holds = (is_teaser or layout != GENERAL) if general.date == shown else is_teaser and not general.date
    if holds or listed is None:
        return ARCHIVE_OVERRULED
    content.extra["page_date"] = str(shown)
    content.date, content.time = listed, general.time if general.date == listed else None
    return DAY_APART if is_near else PAGE_OVERRULED
