"""One site's harvest: the pages on which it lists its articles, and the walk through them.

A `Harvester` is a generator that yields the URLs it needs and is sent what came of each. Written so, several
sites go on side by side over one fetcher, and each reads from top to bottom.
"""

import datetime as dt
import json
import re
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import suppress
from typing import Any, TypeVar

from selectolax.lexbor import LexborHTMLParser

from corpuslab.collect.archives import (
    ARCHIVES,
    GONE_REASONS,
    TO_HOME,
    WebArchive,
    is_home,
    page_key,
    without_false_page,
)
from corpuslab.collect.http.fetcher import Fetcher
from corpuslab.collect.http.outcomes import GONE, Outcome, keep
from corpuslab.collect.links import Base
from corpuslab.collect.sitemaps import Listed, sitemaps_of, walk
from corpuslab.errors import Refused
from corpuslab.formats.content import Content
from corpuslab.formats.html.by_rule import ONE_DAY, content_type_of, read_article
from corpuslab.formats.html.tree import parse_html
from corpuslab.formats.site_rules import GENERAL, PLACEHOLDER, PLACEHOLDERS, Listing, Selector, SiteRule
from corpuslab.language.dates import date_in_url
from corpuslab.store import ledger
from corpuslab.store.conditions import period_bounds
from corpuslab.store.ids import clean_url, host_of, origin_of
from corpuslab.store.web import captures, downloads
from corpuslab.store.web.harvests import NO_ARTICLE, OUT_OF_RANGE, Archive
from corpuslab.store.web.reasons import CIRCUMSTANTIAL
from corpuslab.store.web.warc import RawWriter, Response, stored_response

Result = TypeVar("Result")
Steps = Generator[str, Outcome, Result]

LISTED_NOTHING = "listed nothing"
LISTED_OTHERS = "listed only articles of other days"
NEVER = "9999"  # no stored page is as fresh as this
MAX_PAGES = 5_000  # for one day or month
LATE = dt.timedelta(365)  # an undated page that was first captured so long after the dates is seldom of them,
MAX_MISSES = 200  # so the search among such pages ends when so many in a row were not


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
                strings = strings_in(json.loads(response.body))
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


def strings_in(data: Any) -> Iterator[str]:
    if isinstance(data, str):
        yield data
    elif isinstance(data, dict | list):
        for value in data.values() if isinstance(data, dict) else data:
            yield from strings_in(value)


class Gap(Refused):
    """A page of the archive could not be read."""

    def __init__(self, url: str, reason: str, *, retry: bool = False, tried: bool = True) -> None:
        super().__init__(reason)
        self.url, self.retry, self.tried = url, retry, tried


class Harvester:
    def __init__(
        self,
        rule: SiteRule,
        start: dt.date,
        end: dt.date,
        fetcher: Fetcher,
        raw: RawWriter,
        retry_all: bool,
        past: WebArchive | None = None,
    ) -> None:
        self.rule, self.start, self.end, self.retry_all = rule, start, end, retry_all
        self.fetcher, self.raw, self.folder = fetcher, raw, raw.folder
        self.archive, self.past = Archive(raw.folder, rule.name), past
        # A period that was read without this web archive is read again, if it has a gap.
        self.version = rule.listing_version + (f" {past.name}" if past else "")
        self.periods = periods(rule, start, end)
        self.is_down = False  # the site stopped answering, so the other days are left for a later run
        self.asked: set[str] = set()
        self.months_listed: set[str] = set()  # by a sitemap or a list, in this run
        self.advance: Callable[[], object] = lambda: None  # called when a period is over
        self.sample: int | None = None  # for a preview: so many articles of a period, or of a list

    def steps(self) -> Steps[None]:
        self.fetcher.trust(address(one, self.periods[0], 1) for one in self.rule.addresses)
        self.archive.plan(self.periods)
        if self.rule.route == "archive":
            yield from self._archive()
        else:
            yield from self._undated(self._sitemaps() if self.rule.route == "sitemap" else self._list())
        if self.past:
            yield from self._from_index(self.past)

    def _get(self, url: str, date: dt.date) -> Steps[Outcome]:
        """A page or, if it is gone, any capture of it that is near the date."""
        outcome = yield url
        if self.past and (outcome := without_false_page(outcome)).reason in GONE_REASONS:
            return self.past.recovered(outcome, date, again=self.retry_all)
        return outcome

    def _lost(self, urls: Iterable[str]) -> list[str]:
        """Those that an earlier run found gone, which a web archive may have."""
        if not self.past:
            return []
        gone = captures.gone(self.folder, urls, GONE_REASONS)
        return [url for url, _, _ in gone if not self.past.lacks(url)]

    # Date archives

    def _archive(self) -> Steps[None]:
        done = self.archive.settled(self.rule.listing_version, with_gaps=not (self.retry_all or self.past))
        for name in [self.past.name] if self.past else ARCHIVES:
            done |= self.archive.settled(f"{self.rule.listing_version} {name}", with_gaps=not self.retry_all)
        for period in self.periods:
            if period not in done and not self.is_down:
                gap = yield from self._period(period)
                self.is_down = gap is not None and not gap.tried
            missing = downloads.missing_articles(
                self.folder, self.rule.name, period, retry_all=self.retry_all
            )
            lost = self._lost(self.archive.articles_of(period)) if self.past else []
            for url in list(dict.fromkeys([*missing, *lost]))[: self.sample]:
                keep((yield from self._get(url, period_bounds("period", period)[1])), self.raw)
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
        if own and not gap and earlier and not earlier.startswith(self.rule.listing_version):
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
            # A period's page was complete only once the period was over.
            last = period_bounds("period", pager.period)[1] if pager.period else self.end
            outcome = yield from self._get(url, last + 2 * ONE_DAY)
            if not (outcome.packed and outcome.reply):
                if url in pager.guessed and (outcome.status in GONE or outcome.reason == TO_HOME):
                    return []
                # A site that shuts us out with 403 often lets us in again later.
                retry = outcome.retry or outcome.status == 403 or outcome.reason in CIRCUMSTANTIAL
                is_down = not outcome.tried and not (self.past and outcome.reason in GONE_REASONS)
                raise Gap(url, str(outcome.reason), retry=retry, tried=not is_down)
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
        if self.past:  # what only its index gave may be incomplete, if that run was stopped
            counts = Counter({month: counts[month] for month in self.months_listed})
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

    def _dated(
        self, url: str, changed: dt.date | None = None, *, is_sure: bool = True
    ) -> Steps[dt.date | None]:
        """An article's date, if need be by fetching it. One outside the range is stored but set aside.

        So is a page that shows no sign of being an article, unless its address `is_sure` to be one's.
        """
        in_url = date_in_url(url)
        if in_url and not self.start - ONE_DAY <= in_url <= self.end + ONE_DAY:
            return in_url
        self.archive.claim(url)
        outcome = None
        if url not in self.asked and (
            downloads.missing(self.folder, [url], retry_all=self.retry_all) or self._lost([url])
        ):
            self.asked.add(url)
            outcome = yield from self._get(url, in_url or changed or self.start)
        with self.folder.transaction():
            if outcome:
                keep(outcome, self.raw)
            day, set_aside = self.archive.day_of(url)
            date = dt.date.fromisoformat(day) if day and len(day) == 10 else None
            if outcome or not date or set_aside:  # the rule may have been mended since
                content = self._read(url)
                if not is_sure and not (content and content.date and self._fits_a_layout(content)):
                    if content:
                        ledger.record(self.folder, [ledger.Entry(url, "download", "dropped", NO_ARTICLE)])
                    return None
                date = (content and content.date) or in_url or changed
                self.archive.set_day(url, str(date) if date else None)
            is_wanted = date is None or self.start <= date <= self.end
            if is_wanted and set_aside:
                ledger.record(self.folder, [ledger.Entry(url, "download", "done")])
            elif not is_wanted and outcome and outcome.ok:
                dropped = ledger.Entry(url, "download", "dropped", OUT_OF_RANGE, str(date))
                ledger.record(self.folder, [dropped])
        self.months_listed.add(str(date)[:7])
        return date

    def _read(self, url: str) -> Content | None:
        response = stored_response(self.folder, url)
        if response and "pdf" not in response.headers.get("content-type", ""):
            with suppress(Exception):  # `convert` meets the same fault, and puts it in the ledger
                return read_article(response, Listing(self.rule, []), self.folder.language, ocr=False)
        return None

    def _fits_a_layout(self, content: Content) -> bool:
        return not self.rule.layouts or content.extra.get("layout") != GENERAL

    # A web archive's index, for the periods that the site does not list

    def _from_index(self, past: WebArchive) -> Steps[None]:
        settled = set() if self.retry_all else self.archive.settled(self.version, with_gaps=True)
        wanted = set(self.periods) - settled
        gaps = {
            period: (gap, url) for period, _, gap, url in self.archive.periods() if gap and period in wanted
        }
        if not gaps:
            return
        try:
            listed = self._indexed(
                past, period_bounds("start", min(gaps))[0], period_bounds("end", max(gaps))[1]
            )
        except Refused as problem:
            past.trouble = problem
            return
        misses = 0
        for url, captured in listed:
            if (date := date_in_url(url)) and str(date)[: len(self.periods[0])] not in gaps:
                continue
            if date or misses < MAX_MISSES:
                date = yield from self._dated(url, is_sure=bool(self.rule.articles))
                is_miss = captured > self.end + LATE and not (date and self.start <= date <= self.end)
                misses = misses + 1 if is_miss else 0
        with self.folder.transaction():
            for period, (gap, page) in gaps.items():
                # What is recent, or came while the web archive was failing, may yet be added to.
                is_settled = not past.trouble and period_bounds("period", period)[1] + LATE < dt.date.today()
                found = len(self.archive.articles_of(period))
                said = f"{gap.partition(';')[0]}; listed by {past.title}" if found else gap
                self.archive.note(period, found, said, page, self.version if is_settled else None)

    def _indexed(self, past: WebArchive, start: dt.date, end: dt.date) -> list[tuple[str, dt.date]]:
        """The addresses that may be articles, with when each was first captured; the earliest first."""
        home = origin_of(address(self.rule.addresses[0], self.periods[0], 1))
        is_listing = Pager(self.rule, self.rule.addresses[0], self.periods[0]).is_listing
        pages: dict[str, tuple[str, dt.date]] = {}
        for host in dict.fromkeys(self.rule.hosts):
            for url, taken, fields in past.listing(home.replace(host_of(home), host), start, end):
                is_page = "html" in fields.get("mimetype", fields.get("mime", "html"))
                if is_page and is_article(self.rule, url) and not is_listing.fullmatch(url.partition("?")[0]):
                    pages.setdefault(page_key(url), (url, taken.date()))
        # The site may have listed a page under another spelling; a query added to one names no new page.
        known = {page_key(url): url for url in self.archive.articles_of("")}
        found = [
            (known.get(key, url), first)
            for key, (url, first) in pages.items()
            if first >= start - ONE_DAY and not is_home(url)
            if "?" not in url or page_key(url.partition("?")[0]) not in pages
        ]
        return sorted(found, key=lambda one: one[1])
