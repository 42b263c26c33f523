"""What our clients need of each outside service and news site, put to the test with a few requests.

The test suite runs these against stand-ins, and `corpuslab check` against the real ones.
"""

import datetime as dt
import os
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from corpuslab.collect.archives import ARCHIVES, WebArchive
from corpuslab.collect.harvest.harvest import preview_site
from corpuslab.collect.harvest.harvester import LISTED_NOTHING
from corpuslab.collect.http.fetcher import Fetcher
from corpuslab.collect.http.outcomes import Outcome
from corpuslab.collect.search.engines import Engine
from corpuslab.collect.search.indexes import ArchiveIndex
from corpuslab.collect.search.search import UNREACHABLE, new_results
from corpuslab.collect.search.searxng import SearXNG
from corpuslab.errors import CorpusError, Refused, counted, listed
from corpuslab.formats.html.by_rule import AGREES, DAY_APART, NO_ARCHIVE
from corpuslab.formats.site_rules import GENERAL, SiteRule
from corpuslab.store.folder import Folder
from corpuslab.store.ids import host_of
from corpuslab.store.web import reasons
from corpuslab.store.web.harvests import OUT_OF_RANGE

WORKS, MEND, NO_ANSWER, NOT_SET_UP = "works", "mend", "no answer", "not set up"
SILENT = (*UNREACHABLE, reasons.TIMED_OUT)
DATED = (AGREES, DAY_APART, NO_ARCHIVE)
FEW_PAGES, FEW_CAPTURES, TRIED_DAYS = 3, 20, 3


class Finding(NamedTuple):
    service: str
    claim: str
    result: str
    detail: str


class Sample(NamedTuple):
    """What to ask, for answers that are known beforehand."""

    common: str = "consiglio comunale"  # many pages of hits
    narrow: str = "site:comune.milano.it delibera filetype:pdf"  # some hits
    rare: str = "site:example.com example"  # a page at most
    archived: str = "site:commoncrawl.org/blog"  # a small part of a site that every archive has


class Broken(Exception):
    """A service answers, but not as we need. The message says what to mend."""


Contract = tuple[str, Callable[[], str]]  # a claim, and its test, which says what it saw


def findings(service: str, contracts: Iterable[Contract]) -> Iterator[Finding]:
    """A service that fails outright is asked no more."""
    for claim, test in contracts:
        try:
            yield Finding(service, claim, WORKS, test())
        except Broken as fault:
            yield Finding(service, claim, MEND, str(fault))
        except CorpusError as error:
            yield Finding(service, claim, MEND, str(error))
            return
        except Refused as problem:
            advice = "If that lasts, the service has blocked you or has changed: see docs/check.md."
            is_silent = problem.reason in SILENT
            detail = str(problem) if is_silent else f"It answered {problem}. {advice}"
            yield Finding(service, claim, NO_ANSWER if is_silent else MEND, detail)
            return


def check_engine(engine: Engine, sample: Sample, delay: float, fetching: dict[str, Any]) -> Iterator[Finding]:
    if engine.name == "serper" and not os.environ.get("SERPER_API_KEY"):
        yield Finding(engine.name, "has a key", NOT_SET_UP, "To use it, put a key in SERPER_API_KEY.")
        return
    delay = max(delay, engine.least_delay) if engine.address == engine.home else delay
    fetching = engine.fetching | fetching
    if isinstance(engine, ArchiveIndex):
        with (
            tempfile.TemporaryDirectory() as scratch,
            closing(Folder(scratch)) as folder,
            ARCHIVES[engine.name](folder, engine.typed, delay, fetching) as archive,
        ):
            yield from findings(engine.name, _archive_contracts(engine, archive, sample))
            archive.trouble = None  # it has been reported
        return
    with Fetcher(None, delay, **fetching) as fetcher:
        for found in findings(engine.name, _search_contracts(engine, fetcher, sample)):
            if found.result == NO_ANSWER and isinstance(engine, SearXNG) and engine.address == engine.home:
                advice = f"Nothing answers at {engine.shown}. docs/search.md says how to start it."
                found = found._replace(result=NOT_SET_UP, detail=advice)
            yield found


def _pages(engine: Engine, fetcher: Fetcher, query: str) -> Iterator[list[Any]]:
    """Each page's new hits, read as a search reads them, to their end."""
    cursor, known, is_over = None, set[str](), False
    while not is_over:
        rows, cursor, is_over = new_results(engine, fetcher, query, cursor, known)
        yield rows


def _search_contracts(engine: Engine, fetcher: Fetcher, sample: Sample) -> Iterator[Contract]:
    common = _pages(engine, fetcher, sample.common)
    other_engines = "Choose other `engines`, as docs/search.md shows." if isinstance(engine, SearXNG) else ""

    def finds() -> str:
        if not (rows := next(common)):
            raise CorpusError(f"It finds nothing for {sample.common!r}. {other_engines}")
        return f"{counted(len(rows), 'hit')} for {sample.common!r}"

    def has_engines() -> str:
        assert isinstance(engine, SearXNG)
        if down := sorted(engine.spared):
            raise Broken(f"{listed(down)} did not answer. Wait an hour, or leave them out of `engines`.")
        if not (chosen := engine.chosen(fetcher)):
            raise Broken("It does not list them at /config, so a misspelt engine may pass. Open that path.")
        return listed([one["name"] for one in chosen])

    def goes_on() -> str:
        if not (rows := next(common, None)):
            raise Broken(f"Page 2 brings nothing new, so each query would give one page. {other_engines}")
        return counted(len(rows), "new hit")

    def obeys() -> str:
        rows = next(_pages(engine, fetcher, sample.narrow))
        said = f"{sum(not row.stray for row in rows)} of {counted(len(rows), 'hit')} fit {sample.narrow!r}"
        if 2 * sum(not row.stray for row in rows) <= len(rows):
            raise Broken(f"Only {said}. {other_engines}")
        return said

    def ends() -> str:
        pages = list(islice(_pages(engine, fetcher, sample.rare), FEW_PAGES))
        return f"{counted(sum(map(len, pages)), 'hit')} for {sample.rare!r}, and no error"

    yield "finds pages", finds
    if isinstance(engine, SearXNG):
        yield "its engines answer", has_engines
    yield from [("gives a second page", goes_on), ("obeys operators", obeys), ("ends a short list", ends)]


def _archive_contracts(index: Engine, archive: WebArchive, sample: Sample) -> Iterator[Contract]:
    index.page_size = FEW_CAPTURES  # type: ignore[misc]
    urls: list[str] = []

    def lists() -> str:
        pages = islice(_pages(index, archive.fetcher, sample.archived), 2)  # the first may only count
        urls.extend(row.url for rows in pages for row in rows)
        if not urls:
            raise Refused("with no address", sample.archived)
        return f"{counted(len(urls), 'address', 'addresses')} for {sample.archived!r}"

    def plays() -> str:
        outcome = archive.recovered(Outcome(urls[0], reason="HTTP 404"), dt.date.today())
        if archive.trouble:
            raise archive.trouble
        if not outcome.ok:
            raise Broken(f"It lists {urls[0]}, but gives no capture of it. Try the other archive.")
        return str(outcome.detail)

    def lacks() -> str:
        query = f"site:{host_of(urls[0])}/corpuslab-asks-for-no-such-page"
        if any(islice(_pages(index, archive.fetcher, query), 2)):
            raise Broken(f"It lists addresses for {query!r}, so it does not keep to what it is asked.")
        return "an empty list, and no error"

    yield from [("lists a site", lists), ("gives a capture", plays), ("knows what it lacks", lacks)]


def check_site(path: Path, rule: SiteRule, delay: float, fetching: dict[str, Any]) -> Iterator[Finding]:
    """Tries a rule on two recent articles."""
    last = min(dt.date.today() - dt.timedelta(1), rule.last or dt.date.max)
    mend = f"in a copy of {path}" if path.parent.name == "sites" else f"in {path}"
    read: list[dict[str, Any]] = []

    def preview(start: dt.date, end: dt.date) -> list[dict[str, Any]]:
        table = preview_site(path, max(start, rule.first or start), end, delay, days=1, **fetching)
        return table.astype(object).where(table.notna(), None).to_dict("records")

    def lists() -> str:
        if rule.route != "archive":
            rows = preview(last - dt.timedelta(30), last + dt.timedelta(1))
        else:  # a small site has days with no news
            for day in (last - dt.timedelta(back) for back in range(TRIED_DAYS)):
                rows = preview(day, day)
                if rows[0]["problem"] != LISTED_NOTHING or day == rule.first:
                    break
                time.sleep(delay)
        read.extend(row for row in rows if not row["problem"])
        faults = [row for row in rows if row["problem"] not in ((None, OUT_OF_RANGE) if read else (None,))]
        if faults and not read and faults[0]["problem"] in SILENT:
            raise Refused(faults[0]["problem"], faults[0]["url"] or "")
        if faults:
            said = f"{faults[0]['url'] or rule.addresses[0]}: {faults[0]['problem']}"
            keys = "`links` or `articles`" if faults[0]["problem"] == LISTED_NOTHING else f"`{rule.route}`"
            raise Broken(f"{said}. If a browser shows articles there, mend {keys} {mend}.")
        return f"such as {read[0]['url']}"

    def reads() -> str:
        fitting = [row for row in read if row["layout"] != GENERAL]
        if not fitting and any(rule.layouts.values()):
            raise Broken(f"No layout fits {read[0]['url']}. Add one {mend}.")
        rows = fitting or read
        lacking = [f"`{name}`" for name in ("title", "text") if not any(row[name] for row in rows)]
        lacking += [] if any(row["date"] and row["date_check"] in DATED for row in rows) else ["`date`"]
        if lacking:
            raise Broken(f"{rows[0]['url']} gives no right {listed(lacking)}. Mend that {mend}.")
        return f"{rows[0]['title']!r}, {rows[0]['date']}, {counted(len(rows[0]['text'] or ''), 'character')}"

    def contracts() -> Iterator[Contract]:
        yield "lists recent articles", lists
        if read:
            yield "title, text and date are read", reads

    return findings(rule.name, contracts())
