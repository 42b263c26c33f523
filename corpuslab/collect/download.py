"""Fetching a list of URLs into the corpus."""

import datetime as dt
from typing import Any

import pandas as pd

from corpuslab.collect.archives import GONE_REASONS, WebArchive, web_archive, without_false_page
from corpuslab.collect.http.fetcher import Fetcher
from corpuslab.collect.http.outcomes import Outcome, keep
from corpuslab.collect.urls import Urls, as_written, sorted_out
from corpuslab.errors import CorpusError
from corpuslab.language.dates import date_in_url
from corpuslab.parallel import progress
from corpuslab.store import ledger
from corpuslab.store.conditions import period_bounds
from corpuslab.store.views import StoredCorpus
from corpuslab.store.web import captures, downloads, searches
from corpuslab.store.web.warc import RawWriter
from corpuslab.validate import require_flags


def download(
    corpus: StoredCorpus,
    urls: Urls | None = None,
    delay: float = 1.0,
    *,
    proxy: str | None = None,
    retry_all: bool = False,
    archive: str | None = None,
    archive_date: str | int | dt.date | None = None,
    archive_endpoint: str | None = None,
    **fetching: Any,
) -> pd.DataFrame:
    """Fetches some URLs, or else the search hits, into the corpus; `cl.convert` then makes the documents.

    The columns are `status, reason, inputs`: how many URLs met each fate.

    `urls` is a list, a table, a file or one URL. Hosts are asked in parallel, each with `delay` seconds
    between two requests. A rerun fetches only what is missing and what failed in a way that may pass;
    with `retry_all`, every URL that has no stored response. `fetching` takes the other options of `Fetcher`.

    With `archive="wayback"` or `"commoncrawl"`, a page that is gone is taken from that web archive: the
    capture nearest `archive_date`, else nearest the date in its address, else the latest.

    >>> cl.download(corpus, "urls.xlsx", contact="me@example.org")  # doctest: +SKIP
    """
    require_flags(retry_all=retry_all)
    if archive_date is not None and archive is None:
        raise CorpusError("archive_date needs an archive to ask: archive='wayback' or 'commoncrawl'.")
    span = None if archive_date is None else period_bounds("archive_date", archive_date)
    folder, fetching = corpus.folder, fetching | {"proxy": proxy}
    inputs, refused = sorted_out(as_written(corpus if urls is None else urls))
    if urls is None and not searches.strategy_names(folder):
        raise CorpusError("There is nothing to download: give some URLs, or run cl.search first.")
    with (
        folder.writing(),
        Fetcher(folder, delay, **fetching) as fetcher,
        web_archive(folder, archive, archive_endpoint, delay, fetching) as past,
    ):
        with folder.transaction():
            ledger.enlist(folder, inputs, "download")
            downloads.drop_refused(folder, refused)
        if urls is None:
            fetcher.trust_again("endpoint")
        wanted = downloads.missing(folder, (url for url in inputs if url not in refused), retry_all=retry_all)
        fetch_all(fetcher, wanted, own=urls is not None, sees_through=bool(past))
        if past:
            _recover(past, list(inputs), span and span[0] + (span[1] - span[0]) / 2, again=retry_all)
    return ledger.summary(folder, inputs)


def fetch_all(fetcher: Fetcher, urls: list[str], *, own: bool = False, sees_through: bool) -> None:
    """`own`: the user gave them. `sees_through`: a page that redirects to its home page counts as gone."""
    assert fetcher.folder
    with RawWriter(fetcher.folder) as raw, progress("Downloading", len(urls), "URLs") as bar:
        for _ in range(2):  # a site that was down early in a long run may be back by its end
            for url in urls:
                fetcher.add(url, own=own)
            skipped = []
            for outcome in fetcher.results():
                keep(without_false_page(outcome) if sees_through else outcome, raw)
                bar.update(bar.n < len(urls))
                if not outcome.tried:
                    skipped.append(outcome.url)
            urls = [url for url in skipped if not fetcher.closed_for(url)]


def _recover(past: WebArchive, urls: list[str], date: dt.date | None, *, again: bool) -> None:
    gone = captures.gone(past.folder, urls, GONE_REASONS)
    with RawWriter(past.folder) as raw, progress(f"Asking {past.title}", len(gone), "URLs") as bar:
        for url, reason, retry in gone:
            wanted = date or date_in_url(url) or dt.date.today()
            keep(past.recovered(Outcome(url, reason=reason, retry=retry), wanted, again=again), raw)
            bar.update()
