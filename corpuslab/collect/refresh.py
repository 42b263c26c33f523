"""Revisiting stored pages, sooner for those that changed before."""

import json
from itertools import islice
from typing import Any

import pandas as pd
import polars as pl

from corpuslab.collect.archives import is_home
from corpuslab.collect.http.fetcher import Fetcher
from corpuslab.collect.http.outcomes import GONE, Outcome, keep
from corpuslab.collect.links import read_page
from corpuslab.collect.urls import Urls, as_written, sorted_out
from corpuslab.errors import Refused
from corpuslab.parallel import progress
from corpuslab.store.folder import Folder
from corpuslab.store.views import StoredCorpus
from corpuslab.store.web import warc
from corpuslab.store.web.warc import RawWriter, Response, Revisit, stored_response
from corpuslab.validate import require_number

SHORTEST, LONGEST = 1 / 16, 16  # a page's interval, as a multiple of the usual one
QUEUED = 20_000
VALIDATORS = {"etag": "If-None-Match", "last-modified": "If-Modified-Since"}


def refresh(
    corpus: StoredCorpus,
    urls: Urls | None = None,
    delay: float = 1.0,
    *,
    days: float = 0,
    max_pages: int | None = None,
    proxy: str | None = None,
    **fetching: Any,
) -> pd.DataFrame:
    """Keeps a corpus up to date, by asking whether its stored pages have changed.

    The columns are `url, result, reason, changes`, the most overdue first. The page of an excluded document
    is not asked for.

    A page is due `days` after it was last seen; each change halves its own interval, and each check
    without one doubles it. With `days=0` all are due. A view or `urls` narrows the choice.
    `result` is `changed`, `same text` (only the markup differs), `unchanged`, `gone` or `failed`.
    A changed page is stored beside its old response, and the next `convert` replaces its document.
    A page that is gone keeps its document.

    >>> cl.refresh(news, days=7)  # doctest: +SKIP
    """
    require_number("days", days, whole=False)
    require_number("max_pages", max_pages, optional=True)
    chosen = None if urls is None else list(sorted_out(as_written(urls))[0])
    documents = corpus.table(["id"])["id"].to_list() if corpus.conditions else None
    folder = corpus.folder
    with (
        folder.writing(),
        Fetcher(folder, delay, proxy=proxy, **fetching) as fetcher,
        RawWriter(folder) as raw,
    ):
        warc.mark_refresh(folder)
        fetcher.trust_again("endpoint", "own")
        due = warc.due(folder, days * 86400, chosen, documents, max_pages)
        results = _revisit(due, fetcher, raw)
    schema = {"url": pl.String, "result": pl.String, "reason": pl.String, "changes": pl.Int64}
    return corpus.result(pl.DataFrame([results[page.url] for page in due], schema=schema, orient="row"))


def _revisit(due: list[Revisit], fetcher: Fetcher, raw: RawWriter) -> dict[str, tuple[Any, ...]]:
    waiting, results = iter(due), {}

    def ask(count: int) -> None:
        for page in islice(waiting, count):
            fetcher.add(page.url, page, headers=_conditions(raw.folder, page))

    ask(QUEUED)
    with progress("Refreshing", len(due), "pages") as bar:
        for outcome in fetcher.results():
            results[outcome.url] = _take_in(outcome.tag, outcome, raw)
            bar.update()
            ask(1)
    return results


def _conditions(folder: Folder, page: Revisit) -> dict[str, str]:
    if page.conditions is not None:
        return json.loads(page.conditions)
    stored = stored_response(folder, page.url)
    return _conditions_from(stored.headers) if stored else {}


def _conditions_from(headers: dict[str, str]) -> dict[str, str]:
    given = {condition: headers.get(name, "") for name, condition in VALIDATORS.items()}
    return {name: value for name, value in given.items() if value and value.isascii() and value.isprintable()}


def _take_in(page: Revisit, outcome: Outcome, raw: RawWriter) -> tuple[Any, ...]:
    result = _result(page, outcome, raw.folder)
    changes = page.changes + (result == "changed")
    if not outcome.retry:  # otherwise it stays due
        pace = max(page.pace / 2, SHORTEST) if result == "changed" else min(page.pace * 2, LONGEST)
        conditions = page.conditions
        if outcome.ok and outcome.reply and result != "gone":
            conditions = json.dumps(_conditions_from(outcome.reply.headers))
        with raw.folder.transaction():
            if result in ("changed", "same text"):
                keep(outcome, raw)
            warc.keep_revisit(raw.folder, page._replace(pace=pace, changes=changes, conditions=conditions))
    return page.url, result, outcome.reason, changes


def _result(page: Revisit, outcome: Outcome, folder: Folder) -> str:
    if outcome.reason or outcome.reply is None:
        return "gone" if outcome.status in GONE else "failed"
    if outcome.packed is None or outcome.packed.digest == page.digest:
        return "unchanged"
    before = stored_response(folder, page.url)
    if before and is_home(outcome.reply.url) and not is_home(before.url):  # many sites' way of saying 404
        return "gone"
    words = _words(before) if before else []
    return "same text" if words and words == _words(outcome.reply) else "changed"


def _words(response: Response) -> list[str]:
    try:
        page = read_page(response)
    except Refused:
        return []
    return page.text.split() if page else []
