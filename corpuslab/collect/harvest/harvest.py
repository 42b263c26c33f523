"""Harvesting news sites by date, trying a site's rule beforehand, and checking what came."""

import datetime as dt
import os
import tempfile
import warnings
from collections.abc import Iterable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from corpuslab.collect.archives import web_archive
from corpuslab.collect.harvest.harvester import LISTED_NOTHING, Harvester, Steps
from corpuslab.collect.http.fetcher import Fetcher
from corpuslab.collect.http.outcomes import Outcome
from corpuslab.errors import CorpusError, Refused, unknown
from corpuslab.formats.files import existing
from corpuslab.formats.html.by_rule import ARCHIVE_OVERRULED, NOT_ON_PAGE, PAGE_OVERRULED, read_article
from corpuslab.formats.site_rules import Listing, SiteRule, read_rule, remember_rule
from corpuslab.parallel import progress
from corpuslab.store.conditions import period_bounds
from corpuslab.store.folder import Folder
from corpuslab.store.views import StoredCorpus
from corpuslab.store.web import harvests
from corpuslab.store.web.warc import RawWriter, stored_response
from corpuslab.validate import as_list, require_flags, require_number

Site = str | os.PathLike[str]
Day = str | int | dt.date | None

SHIPPED = Path(__file__).with_name("sites")
PREVIEW_COLUMNS = "site period listed url problem layout date_check date time title category author tags text"


def harvest(
    corpus: StoredCorpus,
    site: Site | Iterable[Site],
    start: Day = None,
    end: Day = None,
    delay: float = 1.0,
    *,
    retry_all: bool = False,
    archive: str | None = None,
    archive_endpoint: str | None = None,
    **fetching: Any,
) -> pd.DataFrame:
    """Collects a news site's articles by date; `cl.convert` then makes the documents.

    The columns are `site, start, end, periods, gaps, stored, lost`; `cl.harvest_gaps` lists the gaps.

    `site` is a shipped rule's name, a YAML file, or a list of them, which are harvested side by side.
    `start` and `end` are years, months or days, both included; by default the site's first day, and today.
    A rerun fetches only new days and what failed in a way that may pass; with `retry_all`, every gap and
    every missing article.

    With `archive="wayback"` or `"commoncrawl"`, pages that are gone are taken from that web archive, as they
    were nearest their date. Its index then gives the articles of the days that the site does not list.

    >>> cl.harvest(news, "lenta.ru", "2007-03", "2007-04")  # doctest: +SKIP
    """
    require_flags(retry_all=retry_all)
    folder, rules = corpus.folder, rules_named(site)
    spans = _spans(rules.values(), start, end)
    for rule in rules.values():
        if (folder.language_is_stated or len(corpus)) and rule.language not in (None, corpus.language):
            message = (
                f"{rule.name} is in {rule.language!r}, but this corpus is in {corpus.language!r}. "
                "A corpus has one language, so harvest this site into a corpus of its own."
            )
            warnings.warn(message, stacklevel=2)
    with (
        folder.writing(),
        Fetcher(folder, delay, **fetching) as fetcher,
        web_archive(folder, archive, archive_endpoint, delay, fetching) as past,
        RawWriter(folder) as raw,
    ):
        for path, rule in rules.items():
            remember_rule(folder, rule, path)
        harvesters = [Harvester(*span, fetcher, raw, retry_all, past) for span in spans]
        _run(fetcher, harvesters, "Harvesting")
    table = pd.DataFrame([_summary(harvester) for harvester in harvesters])
    for one, stored in zip(harvesters, table["stored"], strict=True):
        name = one.rule.name
        if one.is_down:
            warnings.warn(f"{name} stopped answering. Run the harvest again later to go on.", stacklevel=2)
        elif not stored:
            warnings.warn(
                f"{name} gave no articles. cl.harvest_gaps and cl.preview_site show why.", stacklevel=2
            )
    return table


def preview_site(
    site: Site | Iterable[Site],
    start: Day = None,
    end: Day = None,
    delay: float = 1.0,
    *,
    days: int = 3,
    articles: int = 2,
    **fetching: Any,
) -> pd.DataFrame:
    """Tries a site's rule on a few articles before a long harvest, and keeps nothing.

    The columns are `site, period, listed, url, problem, layout, date_check` and the article's fields. There
    is a row for each of a few `articles` of a few `days`, spread from start to end, and one for each day that
    gave none.

    >>> cl.preview_site("my-site.yaml", 2007, 2023)  # doctest: +SKIP
    """
    require_number("days", days, least=1)
    require_number("articles", articles, least=1)
    spans = _spans(rules_named(site).values(), start, end)
    with tempfile.TemporaryDirectory() as scratch, closing(Folder(scratch)) as folder:
        with Fetcher(None, delay, **fetching) as fetcher, RawWriter(folder) as raw:
            harvesters = [Harvester(*span, fetcher, raw, retry_all=False) for span in spans]
            for one in harvesters:
                one.sample = articles if one.rule.route == "archive" else days * articles
                if one.rule.route == "archive":
                    spread = np.linspace(0, len(one.periods) - 1, days).round().astype(int)
                    one.periods = [one.periods[at] for at in sorted(set(spread))]
            _run(fetcher, harvesters, None)
        rows = [row for one in harvesters for row in _previewed(one)]
    return pd.DataFrame(rows, columns=PREVIEW_COLUMNS.split()).astype({"listed": "Int64"})


def sites() -> pd.DataFrame:
    """Lists the news sites that `cl.harvest` knows by name.

    The columns are `site, language, first, checked, file`. To mend a rule, copy its file.

    >>> cl.sites()
    """
    rules = {path: read_rule(path) for path in sorted(SHIPPED.glob("*.yaml"))}
    rows = [(rule.name, rule.language, rule.first, rule.checked, str(path)) for path, rule in rules.items()]
    return pd.DataFrame(rows, columns=["site", "language", "first", "checked", "file"])


def harvest_gaps(corpus: StoredCorpus) -> pd.DataFrame:
    """Shows what a harvest lacks: the days whose archive failed or listed nothing.

    The columns are `site, start, end, periods, reason, articles, url`.

    A run of days with one reason is one row; `articles` counts what their other pages listed, and `url` is
    the first page at fault. A lost sitemap has no dates. Articles that were lost are in the ledger.

    >>> cl.harvest_gaps(news)
    """
    return harvests.gaps(corpus.folder)


def harvest_layouts(corpus: StoredCorpus) -> pd.DataFrame:
    """Shows which of a site's layouts its articles were read by, to tell where a rule needs mending.

    The columns are `source, layout, first, last, documents, empty, undated, dates_in_dispute`.

    The layout `general` counts the pages that no rule fits. `undated` pages show no date, and took the
    archive's; a date is in dispute if the page and the archive are over a day apart.

    >>> cl.harvest_layouts(news)
    """
    names = ["source", "layout", "date", "date_check", "characters"]
    if "layout" in corpus.columns and "date_check" in corpus.columns:
        table = corpus.table(names).drop_nulls("date_check")
    else:
        table = pl.DataFrame(schema=dict(zip(names, [str, str, pl.Date, str, int], strict=True)))  # type: ignore[arg-type]
    counts = table.group_by("source", "layout").agg(
        first=pl.col("date").min(),
        last=pl.col("date").max(),
        documents=pl.len(),
        empty=(pl.col("characters") == 0).sum(),
        undated=((pl.col("date_check") == NOT_ON_PAGE) | pl.col("date").is_null()).sum(),
        dates_in_dispute=pl.col("date_check").is_in([PAGE_OVERRULED, ARCHIVE_OVERRULED]).sum(),
    )
    return corpus.result(counts.sort("source", "first", "layout"))


def rules_named(site: Site | Iterable[Site]) -> dict[Path, SiteRule]:
    rules = {path: read_rule(path) for path in map(_rule_file, as_list(site))}
    names = [rule.name for rule in rules.values()]
    if not names:
        raise CorpusError("Name a site to harvest; cl.sites() lists those that ship with corpuslab.")
    if twice := [name for name in names if names.count(name) > 1]:
        raise CorpusError(f"Two rules are for {twice[0]}. Give each a `name` of its own.")
    return rules


def _rule_file(site: Site) -> Path:
    if isinstance(site, os.PathLike) or str(site).lower().endswith((".yaml", ".yml")):
        return existing(site)
    shipped = {path.stem: path for path in SHIPPED.glob("*.yaml")}
    name = str(site).strip().lower().rpartition("://")[2].removeprefix("www.").rstrip("/")
    for known, path in shipped.items():
        if name in (known, known.partition(".")[0]):
            return path
    if os.path.isfile(str(site)):  # noqa: PTH113 (Path.is_file raises on a name that is too long)
        return existing(site)
    raise CorpusError(f"{unknown('shipped site', site, sorted(shipped))} For any other, give a .yaml file.")


def _spans(rules: Iterable[SiteRule], start: Day, end: Day) -> list[tuple[SiteRule, dt.date, dt.date]]:
    """Each site's first and last day: within the dates asked for, its own life and the past."""
    first = None if start is None else period_bounds("start", start)[0]
    last = dt.date.max if end is None else period_bounds("end", end)[1]
    if first and first > last:
        raise CorpusError(f"start ({first}) is after end ({last}).")
    spans = []
    for rule in rules:
        if not (first or rule.first):
            raise CorpusError(f"Give `start`: the rule for {rule.name} does not say when its archive begins.")
        span = max(filter(None, [first, rule.first])), min(last, dt.date.today(), rule.last or last)
        if span[0] <= span[1]:
            spans.append((rule, *span))
    if not spans:
        raise CorpusError(
            "Those dates are in the future, or outside the archive: cl.sites() has its first day."
        )
    return spans


def _run(fetcher: Fetcher, harvesters: list[Harvester], description: str | None) -> None:
    def go_on(steps: Steps[None], outcome: Outcome | None) -> None:
        with suppress(StopIteration):
            fetcher.add(next(steps) if outcome is None else steps.send(outcome), steps)

    with progress(description, sum(len(one.periods) for one in harvesters), "dates", miniters=0) as bar:
        for harvester in harvesters:
            harvester.advance = bar.update
            go_on(harvester.steps(), None)
        for number, outcome in enumerate(fetcher.results(), start=1):
            go_on(outcome.tag, outcome)
            bar.set_postfix_str(f"{number:,} pages", refresh=False)
            bar.update(0)


def _summary(one: Harvester) -> dict[str, Any]:
    asked = {"site": one.rule.name, "start": one.start, "end": one.end, "periods": len(one.periods)}
    return asked | one.archive.totals(one.periods[0], one.periods[-1])


def _previewed(one: Harvester) -> list[dict[str, Any]]:
    folder, rule, periods = one.folder, one.rule, one.archive.periods()
    listed = {period: articles for period, articles, _, _ in periods if rule.route == "archive"}
    rows: list[dict[str, Any]] = [
        {"period": period, "url": url, "problem": gap} for period, _, gap, url in periods if url
    ]
    for url, day, reason in one.archive.articles_asked_for():
        rows.append({"period": day, "url": url, "problem": reason})
        if response := stored_response(folder, url):
            try:
                content = read_article(
                    response, Listing(rule, [day] if day else []), folder.language, ocr=False
                )
                rows[-1] |= vars(content) | content.extra
            except Refused as problem:
                rows[-1]["problem"] = problem.reason
    rows = sorted(rows, key=lambda row: row["period"] or "") or [{"period": None, "problem": LISTED_NOTHING}]
    return [row | {"site": rule.name, "listed": listed.get(row["period"])} for row in rows]
