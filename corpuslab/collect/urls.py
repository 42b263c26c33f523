"""Lists of URLs as users bring them, and the distinct addresses in them."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from corpuslab.errors import CorpusError, Refused
from corpuslab.formats.tables.columns import find_column, likeliest_column
from corpuslab.formats.tables.read import read_column
from corpuslab.store.ids import BARE, clean_url
from corpuslab.store.logins import without_secrets
from corpuslab.store.views import StoredCorpus
from corpuslab.store.web import searches

COLUMN_NAMES = ("url", "urls", "link", "links", "href", "uri", "ссылка", "collegamento")
ADDRESS = re.compile(r"""[\s<"]*(?:https?://|www\.)""", re.IGNORECASE)

Urls: TypeAlias = str | os.PathLike[str] | Iterable[str] | pd.DataFrame


def as_written(urls: Urls | StoredCorpus) -> list[str]:
    """The items of a list, a table's URL column, a file or a corpus's search hits. Blanks are left out."""
    items: Iterable[Any]
    if isinstance(urls, StoredCorpus):
        items = searches.hits_as_written(urls.folder)
    elif isinstance(urls, str) and _is_address(urls):
        items = urls.splitlines()
    elif isinstance(urls, str | os.PathLike):
        items = read_column(urls, COLUMN_NAMES, ADDRESS)
    elif isinstance(urls, pd.DataFrame):
        items = _url_column(urls)
    elif isinstance(urls, Iterable) and not isinstance(urls, bytes):
        items = urls
    else:
        raise CorpusError(f"URLs come as a list, a table or a file's name, not as {urls!r}.")
    return [text for item in items if pd.isna(item) is not True and (text := str(item).strip())]


def _is_address(text: str) -> bool:
    return "://" in text or (bool(BARE.match(text)) and not Path(text).exists())


def _url_column(table: pd.DataFrame) -> pd.Series:
    heading = find_column(table.columns, COLUMN_NAMES)
    if heading is not None:
        return table.iloc[:, list(table.columns).index(heading)]
    place = likeliest_column((cells for _, cells in table.items()), ADDRESS)
    if place is None and table.shape[1] != 1:
        raise CorpusError(f"The table has no column of URLs among {list(table.columns)}. Name it 'url'.")
    return table.iloc[:, place or 0]


def sorted_out(written: Iterable[str]) -> tuple[Counter[str], dict[str, Refused]]:
    """How often each input occurs, in first-seen order, and why some of them are no web address."""
    copies: Counter[str] = Counter()
    refused: dict[str, Refused] = {}
    for item, count in Counter(written).items():
        try:
            name = clean_url(item)
        except Refused as problem:
            name = without_secrets(item[:1000])[:500].encode(errors="replace").decode()
            refused[name] = problem
        copies[name] += count
    return copies, refused


def clean_urls(urls: Urls | StoredCorpus) -> pd.DataFrame:
    """Reduces a list of URLs to the distinct pages in it.

    The columns are `url, copies`, in first-seen order.

    `urls` is a list, a table, a file (text, CSV or a workbook), or a corpus for its search hits.
    Fragments, tracking parameters, default ports, the host's case and percent-encoding do not make
    a new URL; `?id=1` and `?id=2` do. What is no web address is listed in `attrs["refused"]`.

    >>> cl.clean_urls(["https://example.org/a#top", "https://EXAMPLE.org/a?utm_source=x"])
    """
    copies, refused = sorted_out(as_written(urls))
    rows = [(url, count) for url, count in copies.items() if url not in refused]
    table = pd.DataFrame(rows, columns=["url", "copies"]).astype({"url": str, "copies": "int64"})
    table.attrs["refused"] = list(refused)
    return table
