"""Putting queries to an engine, and keeping every hit with its query and rank."""

import json
import math
import re
import warnings
from collections.abc import Mapping
from typing import Any

import pandas as pd

from corpuslab.collect.http.fetcher import Fetcher
from corpuslab.collect.search.engines import Doubtful, Engine, Serper, Withheld
from corpuslab.collect.search.indexes import CommonCrawl, Wayback
from corpuslab.collect.search.queries import Queries, query_table
from corpuslab.collect.search.searxng import SearXNG
from corpuslab.errors import CorpusError, Refused, unknown
from corpuslab.parallel import progress
from corpuslab.store.folder import Folder
from corpuslab.store.ids import MAX_URL_LENGTH, clean_url
from corpuslab.store.views import StoredCorpus
from corpuslab.store.web import reasons
from corpuslab.store.web import searches as store
from corpuslab.store.web.searches import Abandoned, Result, StoredSearch
from corpuslab.validate import require_number

# To add an engine, write a subclass of `Engine` and list it here.
ENGINES: list[type[Engine]] = [SearXNG, Serper, CommonCrawl, Wayback]
FAILURES_IN_A_ROW = 5  # then the fault is the engine's, not the queries'
UNREACHABLE = (
    reasons.CONNECTION_FAILED,
    reasons.HOST_NOT_FOUND,
    reasons.PROXY_FAILED,
    reasons.BAD_CERTIFICATE,
)


def search(
    corpus: StoredCorpus,
    queries: Queries,
    engine: str = "searxng",
    endpoint: str | None = None,
    results: int | None = None,
    filetype: str | None = None,
    delay: float = 1.0,
    *,
    language: str | None = None,
    options: Mapping[str, Any] | None = None,
    max_requests: int | None = None,
    **fetching: Any,
) -> pd.DataFrame:
    """Finds URLs for a corpus by putting queries to a search engine; `cl.download` then fetches them.

    The columns are `strategy, query, rank, url, place, term`, for the first `results` hits of each query. A
    search that gets no answer at all leaves the strategies as they were.

    `queries` is what `cl.queries` gives, a list of strings or a file. Every page is stored as it comes, so a
    rerun asks only for what is missing. A query that fails is tried again by the next run; an engine that is
    blocked or out of credit is an error. A plan that may cost more than `max_requests` is not begun.
    `results` is 300 unless given, and a whole site from a web archive's index.
    A strategy gathers the queries of all its runs, until its template or its engine's settings change.
    `options` are the engine's own, and `fetching` takes those of `Fetcher`, such as `proxy`.

    >>> cl.search(corpus, cl.queries(places=["Pisa"]), results=50, filetype="pdf")  # doctest: +SKIP
    """
    require_number("delay", delay, whole=False)
    require_number("max_requests", max_requests, optional=True)
    plan = query_table(queries, language or corpus.language)
    asker = _engine(corpus, plan, engine, endpoint, filetype, language, options)
    results = _depth(asker, results)
    if asker.address == asker.home:
        delay = max(delay, asker.least_delay)
    folder = corpus.folder
    with folder.writing(), Fetcher(folder, delay, **(asker.fetching | fetching)) as fetcher:
        most = sum(_requests_left(one, asker, results) for one in _searches(folder, asker, plan))
        if max_requests is not None and most > max_requests:
            raise CorpusError(
                f"The search may take {most:,} requests, and max_requests is {max_requests:,}. "
                "Nothing was spent. Raise it, or ask for fewer results or queries."
            )
        before, abandoned = store.Strategies(folder), Abandoned(folder)
        searches = _enlisted(folder, asker, plan, results, abandoned)
        cursors = [one.cursor for one in searches]
        try:
            _ask_all(folder, asker, fetcher, searches, results, f"Searching (up to {most:,} requests)")
        except CorpusError:
            if cursors == [one.cursor for one in searches]:  # a wrong endpoint, say: nothing was answered
                before.put_back()
            raise
        if set_aside := abandoned.settle():
            warnings.warn(
                f"{set_aside:,} documents that only a former template or setting found are now excluded. "
                "To keep both, give each strategy a name of its own.",
                stacklevel=2,
            )
    numbers = {one.query: one.number for one in searches}
    asked = plan[["strategy", "query"]].assign(search=plan["query"].map(numbers))
    found = store.hit_table(folder)[["strategy", "search", "rank", "url", "place", "term"]]
    table = asked.merge(found.astype({"search": "int64"})).drop(columns="search")
    table.attrs["failed"] = {one.query: one.failure for one in searches if one.failure}
    return table


def search_plan(
    corpus: StoredCorpus,
    queries: Queries,
    engine: str = "searxng",
    endpoint: str | None = None,
    results: int | None = None,
    filetype: str | None = None,
    *,
    language: str | None = None,
    options: Mapping[str, Any] | None = None,
) -> pd.DataFrame:
    """Tells how many requests a search would still cost, before any is spent.

    The columns are `strategy, queries, answered, least_requests, most_requests`.

    Nothing is asked. The most is reached if every query has all its `results`, in pages of the usual size.
    A query that two strategies share is paid for by the first.

    >>> cl.search_plan(corpus, cl.queries(places=["Pisa", "Lucca"]), results=50)
    """
    plan = query_table(queries, language or corpus.language)
    asker = _engine(corpus, plan, engine, endpoint, filetype, language, options)
    results = _depth(asker, results)
    left = {one.query: _requests_left(one, asker, results) for one in _searches(corpus.folder, asker, plan)}
    most = plan["query"].map(left)
    paid = most.where(~plan["query"].duplicated(), 0)
    costs = {"queries": 1, "answered": most == 0, "least_requests": paid > 0, "most_requests": paid}
    return plan[["strategy"]].assign(**costs).groupby("strategy", sort=False, as_index=False).sum()


def _engine(
    corpus: StoredCorpus,
    plan: pd.DataFrame,
    name: str,
    endpoint: str | None,
    filetype: str | None,
    language: str | None,
    options: Mapping[str, Any] | None,
) -> Engine:
    engine = engine_named(name, endpoint, language or corpus.language, filetype, options)
    for query in plan["query"]:
        engine.check(query)
    return engine


def engine_named(
    name: str, endpoint: str | None, language: str, filetype: str | None, options: Mapping[str, Any] | None
) -> Engine:
    named = {one.name: one for one in ENGINES}
    if (kind := named.get(re.sub(r"[\W_]", "", str(name).lower()))) is None:
        raise unknown("search engine", name, named)
    if not isinstance(options, Mapping | None):
        raise CorpusError(f"An engine's options are names with values, not {options!r}.")
    return kind(endpoint, language, filetype, dict(options or {}))


def _depth(engine: Engine, results: int | None) -> int:
    results = engine.usual_results if results is None else results
    require_number("results", results, least=1)
    return results


def _requests_left(one: StoredSearch, engine: Engine, results: int) -> int:
    return math.ceil((results - one.hits) / engine.page_size) if one.wants(results) else 0


def _searches(folder: Folder, engine: Engine, plan: pd.DataFrame) -> list[StoredSearch]:
    return store.stored(folder, engine.name, engine.settings, plan["query"].unique())


def _enlisted(
    folder: Folder, engine: Engine, plan: pd.DataFrame, results: int, abandoned: Abandoned
) -> list[StoredSearch]:
    """A strategy gains these queries, and loses those of a former template or of other settings."""
    asker, queries = (engine.name, engine.settings), plan["query"].unique().tolist()
    with folder.transaction():
        searches = store.enlist(folder, *asker, queries)
        store.drop_unanswered(folder, *asker, queries)
        for name, rows in plan.groupby("strategy", sort=False):
            if templates := sorted(map(str, rows["template"].dropna().unique())):
                abandoned.add_former_template(str(name), templates)
            abandoned.add_replaced(str(name), *asker, rows["query"].tolist())
        numbers = {one.query: one.number for one in searches}
        assigned = [
            (name, numbers[query], int(results), place, term)
            for name, query, place, term, _ in plan.itertuples(index=False)
        ]
        store.assign(folder, assigned)
    return searches


def _ask_all(
    folder: Folder,
    engine: Engine,
    fetcher: Fetcher,
    searches: list[StoredSearch],
    results: int,
    description: str,
) -> None:
    # Those that failed before come last, so that they never hold up the rest.
    waiting = sorted((one for one in searches if one.wants(results)), key=lambda one: bool(one.failure))
    in_a_row = 0
    with progress(description, len(waiting), "queries") as bar:
        for one in waiting:
            is_retry = bool(one.failure)
            try:
                _ask(folder, engine, fetcher, one, results)
                in_a_row = 0
            except Refused as problem:
                one.failure, one.finished = str(problem), isinstance(problem, Withheld)
                store.save_request(folder, one)
                in_a_row += not (one.finished or isinstance(problem, Doubtful))
                if in_a_row >= FAILURES_IN_A_ROW and is_retry:
                    break
                if in_a_row >= FAILURES_IN_A_ROW or problem.reason in UNREACHABLE:
                    raise _stopped(engine, one) from None
            bar.update()
    if failed := [one for one in searches if one.failure and one.hits < results]:
        if len(failed) == len(searches):
            raise _stopped(engine, failed[-1])
        warnings.warn(
            f"{len(failed)} of {len(searches)} queries failed, such as {failed[0].query!r} "
            f"({failed[0].failure}). cl.searches(corpus) lists them; run the search again to retry.",
            stacklevel=3,
        )


def _stopped(engine: Engine, one: StoredSearch) -> CorpusError:
    return CorpusError(
        f"{engine.name} at {engine.shown} gave no answer to {one.query!r} ({one.failure}). "
        "Check that it is running and not blocked (`corpuslab check` tells), then run this again: "
        "the hits so far are kept."
    )


def _ask(folder: Folder, engine: Engine, fetcher: Fetcher, one: StoredSearch, results: int) -> None:
    known = store.urls_of(folder, one)
    while one.wants(results):
        rows, cursor, one.finished = new_results(
            engine, fetcher, one.query, json.loads(one.cursor or "null"), known
        )
        one.cursor, one.failure, one.hits = json.dumps(cursor), None, len(known)
        store.save_request(folder, one, rows)


def new_results(
    engine: Engine, fetcher: Fetcher, query: str, cursor: Any, known: set[str]
) -> tuple[list[Result], Any, bool]:
    """One page's hits that were not yet `known`, where to go on, and whether that was the last page."""
    batch, rows = engine.ask(fetcher, query, cursor), []
    for written in batch.urls:
        found = written[: MAX_URL_LENGTH + 1].encode(errors="replace").decode()
        try:
            url = clean_url(found)
            stray = engine.stray(query, url)
        except Refused as problem:
            url, stray = found, problem.reason
        if url not in known:
            known.add(url)
            rows.append(Result(len(known), found, url, stray))
    if not rows and batch.doubt:
        raise batch.doubt
    return rows, batch.cursor, batch.cursor is None or not (rows or engine.marks_end)


def hits(corpus: StoredCorpus, *, strays: bool = False) -> pd.DataFrame:
    """Lists the URLs that the searches found, each with the query that found it.

    The columns are `strategy, query, rank, url, place, term, engine`.

    With `strays`, also those that ignore their query's `site:` or file type, with the reason in `stray`.

    >>> cl.hits(corpus)
    """
    table = store.hit_table(corpus.folder, strays=strays).drop(columns="search")
    return table if strays else table.drop(columns="stray")


def searches(corpus: StoredCorpus) -> pd.DataFrame:
    """Shows how each query fared, and which are still to be answered.

    The columns are `strategy, query, place, term, engine, status, hits, strays, requests, failure`.

    `status` is `done`, `pending` or `failed`. Only a query that is done with no hits found nothing.

    >>> cl.searches(corpus)
    """
    return store.query_table(corpus.folder)


def search_yield(corpus: StoredCorpus) -> pd.DataFrame:
    """Compares the strategies by what their queries cost and found.

    The columns are `strategy, queries, without_hits, unanswered, requests, hits, strays, urls`.

    >>> cl.search_yield(corpus)
    """
    asked = searches(corpus)
    done = asked["status"] == "done"
    counts = asked.assign(queries=1, without_hits=done & (asked["hits"] == 0), unanswered=~done)
    columns = ["queries", "without_hits", "unanswered", "requests", "hits", "strays"]
    table = counts.groupby("strategy", sort=False)[columns].sum()
    urls = store.urls_by_strategy(corpus.folder)
    return table.assign(urls=[urls.get(name, 0) for name in table.index]).reset_index()
