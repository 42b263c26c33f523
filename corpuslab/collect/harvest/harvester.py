"""One site's harvest: the pages on which it lists its articles, and the walk through them.

A `Harvester` is a generator that yields the URLs it needs and is sent what came of each. Written so, several
sites go on side by side over one fetcher, and each reads from top to bottom.
"""

import datetime as dt
import json
import re
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import suppress
from typing import Any, TypeVar

from selectolax.lexbor import LexborHTMLParser

from corpuslab.collect.http.fetcher import Fetcher
from corpuslab.collect.http.outcomes import GONE, Outcome, keep
from corpuslab.collect.links import Base
from corpuslab.collect.sitemaps import Listed, sitemaps_of, walk
from corpuslab.errors import Refused
from corpuslab.formats.html.by_rule import ONE_DAY, content_type_of, read_article
from corpuslab.formats.html.tree import parse_html
from corpuslab.formats.site_rules import PLACEHOLDER, PLACEHOLDERS, Listing, Selector, SiteRule
from corpuslab.language.dates import date_in_url
from corpuslab.store import ledger
from corpuslab.store.conditions import period_bounds
from corpuslab.store.ids import clean_url, host_of, origin_of
from corpuslab.store.web import downloads
from corpuslab.store.web.harvests import OUT_OF_RANGE, Archive
from corpuslab.store.web.reasons import CIRCUMSTANTIAL
from corpuslab.store.web.warc import RawWriter, Response, stored_response

Result = TypeVar("Result")
Steps = Generator[str, Outcome, Result]

LISTED_NOTHING = "listed nothing"
LISTED_OTHERS = "listed only articles of other days"
NEVER = "9999"  # no stored page is as fresh as this
MAX_PAGES = 5_000  # for one day or month


def periods(rule: SiteRule, start: dt.date, end: dt.date) -> list[str]:
    """The days from start to end; the months, for a site that has no page for each day."""
    daily = any(name in ("day", "d") for name in PLACEHOLDER.findall(rule.addresses[0]))
    days = (start + dt.timedelta(offset) for offset in range((end - start).days + 1))
    return list(dict.fromkeys(str(day)[: 10 if daily else 7] for day in days))


def address(template: str, period: str, page: int) -> str:
    year, month, day, *_ = [*period.split("-"), "01", "01"]
    values = {"year": year, "month": month, "day": day, "m": int(month), "d": int(day), "page": page}
    return clean_url(PLACEHOLDER.sub(lambda slot: str(values[slot[1]]), template))


def _pattern(template: str) -> str:
    """Matches the template's addresses for any date and page, whatever their scheme and host."""
    parts = PLACEHOLDER.split(template.partition("://")[2].partition("/")[2].rstrip("/"))
    path = "".join(PLACEHOLDERS[part] if at % 2 else re.escape(part) for at, part in enumerate(parts))
    return rf"https?://[^/]+/{path}/?"


def is_article(rule: SiteRule, url: str) -> bool:
    host = f".{host_of(url)}"
    return any(host.endswith(f".{own}") for own in rule.hosts) and bool(re.search(rule.articles or "", url))


class Pager:
    """Walks the pages of one day, one month or a whole list. `waiting` holds the addresses still to read."""

    def __init__(self, rule: SiteRule, template: str, period: str = "") -> None:
        self.rule, self.period, self.number = rule, period, rule.first_page
        self.numbered = rule.pages or (template if "{page}" in template else None)
        self.first = address(template, period, self.number)
        self.waiting = deque([self.first])
        self.guessed: set[str] = set()  # numbered pages that no link promised, so a 404 is just the end
        self.met = {self.first}
        self.is_listing = re.compile("|".join(map(_pattern, filter(None, [*rule.addresses, rule.pages]))))

    def read(self, url: str, response: Response) -> list[str]:
        """The articles that this page adds. A page that adds none leads no further."""
        if url == self.first and response.url != url and not self._is_of_period(response.url):
            raise Refused("redirected elsewhere", response.url)
        links, further = self._links(response)
        further = [one for one in further if host_of(one) == host_of(response.url)]
        found = [
            link
            for link in links
            if link not in self.met and link not in further and not self.is_listing.fullmatch(link)
            if is_article(self.rule, link) and not self._is_teaser(link)
        ]
        self.met.update(found)
        # On a day's last page, "next" may lead to the next day.
        further = [one for one in further if not self.is_listing.match(one) or self._is_of_period(one)]
        if found and self.numbered and not self.rule.next:
            self.number += 1
            further = [address(self.numbered, self.period, self.number)]
            self.guessed.update(further)
        if found or url == self.first:
            self.waiting.extend(one for one in further if one not in self.met)
            self.met.update(further)
        return found

    def _is_teaser(self, url: str) -> bool:
        """With no selector to tell the day's list from a sidebar, the date in a link must do it."""
        if self.rule.links or not self.period or not (date := date_in_url(url)):
            return False
        return not any(str(date + days * ONE_DAY).startswith(self.period) for days in range(-2, 3))

    def _is_of_period(self, url: str) -> bool:
        """Whether an address has the period's date, in the order in which the first page's has it."""

        def numbers(text: str) -> str:
            return "".join(f" {number.lstrip('0')} " for number in re.findall(r"\d+", text.split("/", 3)[3]))

        for template in filter(None, [*self.rule.addresses, self.rule.pages]):
            dated = re.search(r"\{(?!page)\w+\}(?:.*\{(?!page)\w+\})?", template)
            if not dated or numbers(address(f"http://a/{dated[0]}", self.period, 1)) in numbers(url):
                return True
        return False

    def _links(self, response: Response) -> tuple[list[str], list[str]]:
        """The links that may be articles, and those to further pages."""
        page = Base(response.url)
        if self.rule.articles and response.body.lstrip()[:1] in (b"{", b"["):
            with suppress(ValueError, RecursionError):
                strings = _strings(json.loads(response.body))
                return page.targets(one for one in strings if re.fullmatch(r"(https?:)?/\S+", one)), []
        kind = content_type_of(self.rule, response)
        tree = parse_html(response.body, kind)
        base = Base(
            next(iter(page.targets(_addresses(tree, [Selector("base")]))), response.url), response.body, kind
        )
        links = _addresses(tree, self.rule.links or [Selector("a")])
        return base.targets(links), base.targets(_addresses(tree, self.rule.next))


def _addresses(tree: LexborHTMLParser, selectors: list[Selector]) -> Iterator[str]:
    """A selector may name the links themselves, or what holds them."""
    for css, attribute in selectors:
        for node in tree.css(css):
            for link in [node] if (attribute or "href") in node.attributes else node.css("a[href]"):
                yield link.attributes.get(attribute or "href") or ""


def _strings(data: Any) -> Iterator[str]:
    if isinstance(data, str):
        yield data
    elif isinstance(data, dict | list):
        for value in data.values() if isinstance(data, dict) else data:
            yield from _strings(value)


class Gap(Refused):
    """A page of the archive could not be read."""

    def __init__(self, url: str, reason: str, *, retry: bool = False, tried: bool = True) -> None:
        super().__init__(reason)
        self.url, self.retry, self.tried = url, retry, tried


class Harvester:
    def __init__(
        self, rule: SiteRule, start: dt.date, end: dt.date, fetcher: Fetcher, raw: RawWriter, retry_all: bool
    ) -> None:
        self.rule, self.start, self.end, self.retry_all = rule, start, end, retry_all
        self.fetcher, self.raw, self.folder = fetcher, raw, raw.folder
        self.archive = Archive(raw.folder, rule.name)
        self.periods = periods(rule, start, end)
        self.is_down = False  # the site stopped answering, so the other days are left for a later run
        self.asked: set[str] = set()
        self.advance: Callable[[], object] = lambda: None  # called when a period is over
        self.sample: int | None = None  # for a preview: so many articles of a period, or of a list

    def steps(self) -> Steps[None]:
        self.fetcher.trust(address(one, self.periods[0], 1) for one in self.rule.addresses)
        self.archive.plan(self.periods)
        if self.rule.route == "archive":
            return self._archive()
        return self._undated(self._sitemaps() if self.rule.route == "sitemap" else self._list())

    # Date archives

    def _archive(self) -> Steps[None]:
        done = self.archive.settled(self.rule.listing_version, with_gaps=not self.retry_all)
        for period in self.periods:
            if period not in done and not self.is_down:
                gap = yield from self._period(period)
                self.is_down = gap is not None and not gap.tried
            missing = downloads.missing_articles(
                self.folder, self.rule.name, period, retry_all=self.retry_all
            )
            for url in missing[: self.sample]:
                keep((yield url), self.raw)
            self.advance()

    def _period(self, period: str) -> Steps[Gap | None]:
        """Enlists one day's articles, from the first of the archive's addresses that has any."""
        # What was read before the day was over everywhere may lack its last articles.
        over = str(period_bounds("period", period)[1] + 2 * ONE_DAY)
        earlier, gaps = self.archive.settled_by(period), []
        for template in self.rule.addresses:
            pager = Pager(self.rule, template, period)
            links, gap = yield from self._pages(pager, NEVER if self.retry_all else over)
            own = self._enlist(links, period)
            if not own and not gap:
                gap = Gap(pager.first, LISTED_OTHERS if links else LISTED_NOTHING)
            if own or gap is None:
                break
            gaps.append(gap)
        else:
            gap = max(gaps, key=lambda one: one.retry)
        if own and not gap and earlier not in (None, self.rule.listing_version):
            self.archive.keep_only(links, period)
        is_settled = not (gap and gap.retry) and str(dt.date.today()) >= over
        self._note(period, own, gap, self.rule.listing_version if is_settled else None)
        return gap

    def _pages(self, pager: Pager, fresh_since: str) -> Steps[tuple[list[str], Gap | None]]:
        links: list[str] = []
        gap = None
        for _ in range(MAX_PAGES):
            if not pager.waiting:
                return links, gap
            try:
                links += yield from self._page(pager, fresh_since)
            except Gap as problem:
                gap = gap if gap and gap.retry else problem
        return links, Gap(pager.first, f"more than {MAX_PAGES:,} pages")

    def _page(self, pager: Pager, fresh_since: str) -> Steps[list[str]]:
        """The articles on the next page. A stored page serves, so that a mended rule needs no network."""
        url = pager.waiting.popleft()
        response = stored_response(self.folder, url, since=fresh_since)
        if response is None:
            outcome = yield url
            if not (outcome.packed and outcome.reply):
                if url in pager.guessed and outcome.status in GONE:
                    return []
                # A site that shuts us out with 403 often lets us in again later.
                retry = outcome.retry or outcome.status == 403 or outcome.reason in CIRCUMSTANTIAL
                raise Gap(url, str(outcome.reason), retry=retry, tried=outcome.tried)
            self.raw.add(url, outcome.packed)
            response = outcome.reply
        try:
            return pager.read(url, response)
        except Refused as problem:
            raise Gap(url, problem.reason) from None

    def _enlist(self, urls: list[str], period: str) -> int:
        """Files these articles under a period, and returns how many are its own and no earlier teaser."""
        others = self.archive.file(urls, period)
        return len(urls) - sum(not str(date_in_url(url)).startswith(period) for url in others)

    def _note(self, period: str, articles: int, gap: Gap | None, version: str | None = None) -> None:
        reason, url = (gap.reason, gap.url or None) if gap else (None, None)
        self.archive.note(period, articles, reason, url, version)

    # Sitemaps and paged lists, where only an article tells its date

    def _undated(self, source: Steps[list[Gap]]) -> Steps[None]:
        gaps = yield from source
        counts = self.archive.articles_by_month(self.periods[0], self.periods[-1])
        with self.folder.transaction():
            for period in self.periods:
                self._note(period, counts[period], None if counts[period] else Gap("", LISTED_NOTHING))
                self.advance()
            self.archive.set_lost_pages({gap.url: gap.reason for gap in gaps})

    def _sitemaps(self) -> Steps[list[Gap]]:
        latest = self.end + dt.timedelta(self.rule.edited_within)

        def may_hold(sitemap: Listed) -> bool:
            named = re.search(r"(?<!\d)((?:19|20)\d\d)[-_/](0[1-9]|1[0-2])(?!\d)", sitemap.url)
            if named and not str(self.start - ONE_DAY)[:7] <= f"{named[1]}-{named[2]}" <= str(latest)[:7]:
                return False
            return not sitemap.date or sitemap.date >= self.start - ONE_DAY

        gaps: list[Gap] = []
        roots: list[str] = []
        for url in (address(one, "", 1) for one in self.rule.addresses):
            roots += sitemaps_of(self.fetcher, url) if url == f"{origin_of(url)}/" else [url]
        entries = walk(
            self.fetcher,
            roots,
            wanted=may_hold,
            on_failure=lambda url, why: gaps.append(Gap(url, why.reason)),
        )
        for url, changed, _ in entries:
            # A sitemap tells when an article was last changed, which may be after it came out.
            may_fit = date_in_url(url) or not changed or self.start - ONE_DAY <= changed <= latest
            if may_fit and is_article(self.rule, url):
                yield from self._dated(url, changed)
            if self._has_sample():
                break
        return gaps

    def _list(self) -> Steps[list[Gap]]:
        gaps = []
        for template in self.rule.addresses:
            pager, is_first = Pager(self.rule, template), True
            while pager.waiting and not self._has_sample():
                try:
                    links = yield from self._page(pager, NEVER)  # a list moves on, so no stored page serves
                except Gap as gap:
                    gaps.append(gap)
                    continue
                # The list runs from new to old: if a page's last article is too new, so are the others.
                # The first page is read whole, since its links include the teasers that every page has.
                if links and not is_first and ((yield from self._dated(links[-1])) or self.end) > self.end:
                    continue
                dates = yield from self._all_dated(links)
                if dates and max(dates) < self.start:
                    break
                is_first = False
        return gaps

    def _has_sample(self) -> bool:
        return self.sample is not None and len(self.asked) >= self.sample

    def _all_dated(self, urls: Iterable[str]) -> Steps[list[dt.date]]:
        dates = []
        for url in urls:
            if not self._has_sample():
                dates.append((yield from self._dated(url)))
        return list(filter(None, dates))

    def _dated(self, url: str, changed: dt.date | None = None) -> Steps[dt.date | None]:
        """An article's date, if need be by fetching it. One outside the range is stored but set aside."""
        in_url = date_in_url(url)
        if in_url and not self.start - ONE_DAY <= in_url <= self.end + ONE_DAY:
            return in_url
        self.archive.claim(url)
        outcome = None
        if url not in self.asked and downloads.missing(self.folder, [url], retry_all=self.retry_all):
            self.asked.add(url)
            outcome = yield url
        with self.folder.transaction():
            if outcome:
                keep(outcome, self.raw)
            day, set_aside = self.archive.day_of(url)
            date = dt.date.fromisoformat(day) if day and len(day) == 10 else None
            if outcome or not date or set_aside:  # the rule may have been mended since
                date = self._published(url) or in_url or changed
                self.archive.set_day(url, str(date) if date else None)
            is_wanted = date is None or self.start <= date <= self.end
            if is_wanted and set_aside:
                ledger.record(self.folder, [ledger.Entry(url, "download", "done")])
            elif not is_wanted and outcome and outcome.ok:
                dropped = ledger.Entry(url, "download", "dropped", OUT_OF_RANGE, str(date))
                ledger.record(self.folder, [dropped])
        return date

    def _published(self, url: str) -> dt.date | None:
        response = stored_response(self.folder, url)
        if response and "pdf" not in response.headers.get("content-type", ""):
            with suppress(Exception):  # `convert` meets the same fault, and puts it in the ledger
                return read_article(response, Listing(self.rule, []), self.folder.language, ocr=False).date
        return None
