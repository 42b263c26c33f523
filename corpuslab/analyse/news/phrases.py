"""The life of a phrase: its uses over time, in quotation marks and outside them, and the words around it."""

from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd
import polars as pl

from corpuslab.analyse.groups import Grid, Grouping, date_columns, date_ends, first_and_last
from corpuslab.parallel import Workers
from corpuslab.query.hits import Hits, Search
from corpuslab.query.parse import query_list, without_marks
from corpuslab.query.quotations import open_quotations
from corpuslab.store.views import StoredCorpus
from corpuslab.validate import require_number

MAX_WIDTH = 5


def uses_by_document(
    search: Search, summed: Callable[[pl.DataFrame], pl.DataFrame] | None = None
) -> pl.DataFrame:
    """`phrase, document, quoted, unquoted`, both numbered. `summed` shrinks each shard's table."""

    def table(counts: np.ndarray) -> pl.DataFrame:
        uses = pl.DataFrame(dict(zip(("phrase", "document", "quoted", "unquoted"), counts, strict=True)))
        return summed(uses) if summed else uses

    def counted(hits: Hits) -> np.ndarray:
        pairs, numbers, every = np.unique(
            hits.queries << 32 | hits.documents, return_inverse=True, return_counts=True
        )
        quoted = np.bincount(numbers, hits.quoted).astype(np.int64)
        return np.array([pairs >> 32, pairs & 0xFFFFFFFF, quoted, every - quoted])

    open_quotations(search.view, search.index.shards, search.workers)
    nothing = np.zeros((4, 0), np.int64)
    if summed is None:
        return table(np.hstack([nothing, *search.map(counted)]))
    return pl.concat([table(nothing), *search.map(lambda hits: table(counted(hits)))])


def _per_million(name: str, words: pl.Expr) -> pl.Expr:
    return (pl.col(name) * 1e6 / words).fill_nan(None).alias(f"{name}_per_million")


def chronology(
    corpus: StoredCorpus,
    phrase: str,
    by: Grouping = "year",
    *,
    inflected: bool = False,
    group: Grouping | None = None,
    workers: Workers = None,
) -> pd.DataFrame:
    """Follows a phrase over time, counting its uses in quotation marks and outside them.

    The columns are `period, quoted, unquoted`, both also `_per_million` of the period's `words`; the
    `documents` that have the phrase; and the dates of its `first` and `last` use in the period. Those of the
    whole corpus are in `attrs`.

    The phrase is any query, as in `cl.concordance`; quotation marks around it are dropped. A use is quoted if
    it fills its marks, as in `cl.quoted_ngrams`, and one within a longer quotation is unquoted. With
    `inflected` every form of each word counts. `by` and `group` are as in `cl.counts_over_time`.

    >>> cl.chronology(news, "дорожная карта", inflected=True)
    >>> cl.chronology(news, "дорожн* карт* | горяч* лини*", by="month", group="source")
    """
    grid, phrase = Grid.of(corpus, by, group), without_marks(phrase)
    grid.require_free("quoted_per_million", "unquoted_per_million")
    search = Search(corpus, [phrase], inflected, workers)
    uses = uses_by_document(search)
    counts = uses.select("quoted", "unquoted", documents=pl.repeat(1, uses.height)).to_dict()
    dates = corpus.table(date_columns(corpus))[uses["document"]]
    table = grid.only(uses["document"]).sums(counts, dates)
    table = table.with_columns(grid.sums({"words": search.view.document_words})["words"])
    rates = [_per_million(name, pl.col("words")) for name in ("quoted", "unquoted")]
    first, last = first_and_last(dates)
    notes, ends = {"first": first, "last": last} | grid.notes, date_ends(dates.columns)
    table = table.select(
        pl.selectors.by_name(grid.keys), "quoted", "unquoted", *rates, "documents", "words", *ends
    )
    return corpus.result(table, phrase=phrase, inflected=bool(inflected), **notes)


def phrase_table(
    corpus: StoredCorpus,
    phrases: Iterable[str] | pd.DataFrame,
    *,
    inflected: bool = False,
    workers: Workers = None,
) -> pd.DataFrame:
    """Looks up many phrases at once, and tells one that is rare from one that is only rarely quoted.

    The columns are `phrase, quoted, unquoted, documents, first, last, years`, and both counts per million
    words: a `cl.chronology` in each row. Give a list of queries, or a table with `query`, `phrase` or `item`.

    >>> cl.phrase_table(news, ["горячая линия", "кругл* стол*"])
    """
    given = list(map(without_marks, query_list(phrases)))
    search, dates = Search(corpus, given, inflected, workers), corpus.table(date_columns(corpus))
    precision = dates.columns[1:]

    def by_year(uses: pl.DataFrame) -> pl.DataFrame:
        by = uses.hstack(dates[uses["document"]]).group_by("phrase", year=pl.col("date").dt.year())
        return by.agg(
            pl.sum("quoted", "unquoted"), documents=pl.len().cast(pl.Int64), **date_ends(dates.columns)
        )

    summed = (
        uses_by_document(search, by_year)
        .group_by("phrase")
        .agg(
            pl.sum("quoted", "unquoted", "documents"),
            pl.min("first"),
            pl.max("last"),
            *[pl.col("first_precision").get(pl.col("first").arg_min().fill_null(0)) for _ in precision],
            *[pl.col("last_precision").get(pl.col("last").arg_max().fill_null(0)) for _ in precision],
            years=pl.col("year").drop_nulls().unique().sort(),
        )
    )
    every = pl.DataFrame({"phrase": np.arange(len(given))})
    table = every.join(summed, on="phrase", how="left", maintain_order="left").with_columns(
        pl.col("quoted", "unquoted", "documents").fill_null(0), phrase=pl.Series(given, dtype=pl.String)
    )
    years = pl.Series([_ranges(years or []) for years in table["years"].to_list()], dtype=pl.String)
    words = pl.lit(int(search.view.document_words.sum()))
    return corpus.result(
        table.with_columns(_per_million("quoted", words), _per_million("unquoted", words), years=years)
    )


def _ranges(years: list[int]) -> str:
    """As in "2002, 2010–2013"."""
    firsts = [year for year in years if year - 1 not in years]
    lasts = [year for year in years if year + 1 not in years]
    return ", ".join(str(a) if a == b else f"{a}–{b}" for a, b in zip(firsts, lasts, strict=True))


def phrase_documents(
    corpus: StoredCorpus, phrase: str, *, inflected: bool = False, workers: Workers = None
) -> pd.DataFrame:
    """Lists the documents behind a `cl.chronology`, oldest first.

    The columns are `id, date, source, quoted, unquoted, title, url`.

    >>> cl.phrase_documents(news, "дорожная карта", inflected=True)
    """
    uses = uses_by_document(Search(corpus, [without_marks(phrase)], inflected, workers))
    dates = date_columns(corpus)
    table = corpus.table(["id", *dates, "time", "source", "title", "url"])[uses["document"]].hstack(uses)
    ordered = table.sort("date", "time", nulls_last=True, maintain_order=True)
    return corpus.result(ordered.select("id", *dates, "source", "quoted", "unquoted", "title", "url"))


def contexts(
    corpus: StoredCorpus,
    phrase: str,
    *,
    width: int = 1,
    inflected: bool = False,
    quoted: bool | None = None,
    workers: Workers = None,
) -> pd.DataFrame:
    """Counts the words just before and after a phrase, which tell what it names.

    The columns are `side, context, frequency, share`, where a context is `width` words in lower case and
    `share` is of all the uses. Punctuation is passed over, and a context ends with its sentence, so it may be
    shorter or absent. The phrase is any query. `quoted` keeps the uses that fill their quotation marks
    (True), or the others (False).

    >>> cl.contexts(news, "дорожная карта", width=2, inflected=True)
    """
    require_number("width", width, least=1, most=MAX_WIDTH)
    phrase = without_marks(phrase)
    search = Search(corpus, [phrase], inflected, workers, quoted)
    is_word, lower, types = search.view.is_word, search.index.lower, search.index.types

    def neighbours(hits: Hits) -> np.ndarray:
        starts, ends = hits.starts, hits.ends - 1
        low, high = hits.text.around(starts, True)[0], hits.text.around(ends, True)[1]
        found, steps = np.full((len(starts), 2, width), -1), np.arange(1, 2 * width + 5)
        for side, places in enumerate([starts[:, None] - steps, ends[:, None] + steps]):
            ids = hits.text.types(places.ravel()).reshape(places.shape)
            counts = is_word[ids] & (places >= low[:, None]) & (places < high[:, None])
            ranks = counts.cumsum(axis=1) - 1
            match, step = np.nonzero(counts & (ranks < width))
            found[match, side, ranks[match, step]] = lower[ids[match, step]]
        return found

    found = np.concatenate([np.zeros((0, 2, width), int), *search.map(neighbours, 4 * width + 8)])
    sides = [_counted(types, found[:, 0, ::-1], "left"), _counted(types, found[:, 1], "right")]
    table = pl.concat(sides).with_columns(share=pl.col("frequency") / max(len(found), 1))
    return corpus.result(table, phrase=phrase, uses=len(found))


def _counted(types: pl.Series, words: np.ndarray, side: str) -> pl.DataFrame:
    """The distinct rows of word numbers, where -1 stands for no word."""
    table = pl.DataFrame(words, orient="row").group_by(pl.all()).len()
    spelt = [pl.lit(types.gather(column.set(column < 0, None))) for column in table.drop("len")]
    context = pl.concat_str(spelt, separator=" ", ignore_nulls=True)
    table = table.select(side=pl.lit(side), context=context, frequency=pl.col("len").cast(pl.Int64))
    return table.filter(pl.col("context") != "").sort("frequency", "context", descending=[True, False])
