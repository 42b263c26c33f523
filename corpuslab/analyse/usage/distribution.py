"""Where a query's hits lie: over time, over the values of a column, and along the corpus."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd
import polars as pl

from corpuslab.analyse.groups import UNITS, Grid, Grouping, Groups, group_clauses, with_precision
from corpuslab.analyse.stats import rate_interval
from corpuslab.errors import CorpusError
from corpuslab.query.attribute_names import is_attribute, meant
from corpuslab.query.hits import Hits, Search
from corpuslab.query.parse import in_cql, query_list
from corpuslab.query.pattern import cql_name
from corpuslab.query.subqueries import items
from corpuslab.query.view_index import view_index
from corpuslab.store.views import StoredCorpus
from corpuslab.validate import require_number

Queries: TypeAlias = str | Sequence[str] | Mapping[str, str] | pd.DataFrame
MAX_QUERIES = 50
MAX_PARTS = 10_000
MAX_FORMS = 5_000_000


def _searches(corpus: StoredCorpus, queries: Queries, inflected: bool) -> dict[str, Search]:
    """By name. Every query is checked before any runs."""
    named = list(queries.items()) if isinstance(queries, Mapping) else [(q, q) for q in query_list(queries)]
    if not 0 < len(named) <= MAX_QUERIES:
        raise CorpusError(f"Give one query, or a list of up to {MAX_QUERIES}.")
    return {str(name): Search(corpus, [query], inflected) for name, query in named}


def _totals(groups: Groups, hits: np.ndarray, words: np.ndarray) -> pl.DataFrame:
    """Each group's `hits, words, per_million, documents, documents_with_hits`."""
    groups.require_free("per_million")
    counts = {"hits": hits, "words": words, "documents": np.ones(len(hits))}
    table = groups.sums(counts | {"documents_with_hits": hits > 0})
    rate = pl.when(pl.col("words") > 0).then(pl.col("hits") * 1e6 / pl.col("words"))
    return table.insert_column(table.width - 2, rate.alias("per_million"))


def trend(
    corpus: StoredCorpus,
    query: Queries,
    by: Grouping = "year",
    *,
    group: Grouping | None = None,
    inflected: bool = False,
) -> pd.DataFrame:
    """Shows how often a query is found over time, per million words.

    The columns are `period, query, hits, words, per_million, documents, documents_with_hits, low, high`.
    `query` is a phrase or CQL, a list of them, a mapping from names to them, or some rows of a word list.
    `by` and `group` are as in `cl.counts_over_time`, and `inflected` as in `cl.concordance`. A period with no
    words has no rate.

    `low` and `high` bound the rate with 95% confidence, by how it would vary if the period's documents were
    drawn anew: hits that sit in one text give a wide interval. A period with one document has none.

    >>> cl.trend(news, {"road map": "дорожн* карт*"}, by="year", group="source")
    """
    grid = Grid.of(corpus, by, group)
    grid.require_free("query", "low", "high")
    tables = []
    for name, search in _searches(corpus, query, inflected).items():
        hits, words = search.by_document(), search.view.document_words
        table = _with_interval(_totals(grid, hits, words), grid, hits, words)
        tables.append(table.insert_column(1, pl.lit(name).alias("query")))
    return corpus.result(pl.concat(tables), **grid.notes)


def _with_interval(table: pl.DataFrame, grid: Grid, hits: np.ndarray, words: np.ndarray) -> pl.DataFrame:
    """The variance of a rate over resampled documents has a closed form, so no samples need be drawn.

    It is the sum of the squares of each document's hits less those that the rate would give it.
    """
    total, size, documents = (table[name].to_numpy() for name in ("hits", "words", "documents"))
    rate, holders = total / size.clip(1), np.flatnonzero(hits)
    places, rows = grid.find(holders)
    own, length = hits[holders[places]], words[holders[places]]
    squares = rate**2 * grid.sums({"_squares": np.square(words, dtype=float)})["_squares"].to_numpy()
    squares += np.bincount(rows, own * (own - 2 * rate[rows] * length), len(grid))
    used = np.flatnonzero(size)
    ends = np.full((2, len(grid)), np.nan)
    variance = squares * documents / (documents - 1).clip(1)
    ends[:, used] = rate_interval(total[used], variance[used], documents[used]) * 1e6 / size[used]
    return table.with_columns(low=ends[0], high=ends[1].clip(max=np.maximum(rate, 1) * 1e6))


def match_counts(
    corpus: StoredCorpus,
    query: str,
    by: Grouping = "word",
    *,
    limit: int | None = None,
    inflected: bool = False,
) -> pd.DataFrame:
    """Counts a query's hits by what they matched, or by a column or period, the most first.

    By an attribute of tokens, such as "word", "lemma", "upos" or "deprel", the columns are `item, hits,
    per_million, share, query`. Words and lemmas are in lower case. If CQL marks a token with `@`, only that
    is counted. By anything else, each value has `hits, words, per_million, documents, documents_with_hits,
    query`. A row's `query` gives just its lines.

    >>> cl.match_counts(corpus, "deliber*")
    >>> cl.match_counts(corpus, '"il"%c @[] "comunale"', "lemma")
    >>> cl.match_counts(corpus, "deliber*", "source")
    """
    require_number("limit", limit, optional=True)
    search = Search(corpus, [query], inflected)
    node = in_cql(search.queries[0], inflected)
    if isinstance(by, str) and (by in ("word", "lemma") or _is_of_tokens(corpus, search, by)):
        name = meant(search.index, by)
        forms, words = _forms(search, name), search.view.document_words.sum()
        total, quoted = forms["hits"].sum(), pl.col("item").str.replace_all(r'(["\\])', r"\$1")
        table = forms[:limit].with_columns(
            per_million=pl.col("hits") * 1e6 / max(words, 1),
            share=pl.col("hits") / total,
            query=f'{node} as {cql_name(name)}="' + quoted + '"',
        )
        return corpus.result(table, query=query, hits=total)
    hits, groups = search.by_document(), Groups.of(corpus, by)
    groups.require_free("query")
    table = _totals(groups, hits, search.view.document_words)
    table = table.with_columns(query=node + pl.Series(group_clauses(groups, by), dtype=pl.String))
    ranked = table.sort("hits", descending=True, maintain_order=True)
    return corpus.result(ranked[:limit], query=query, hits=int(hits.sum()))


def _is_of_tokens(corpus: StoredCorpus, search: Search, name: str) -> bool:
    """A column of the documents, or a period, goes before a token attribute of the same name."""
    return name not in (*corpus.columns, *UNITS) and is_attribute(search.index, name)


def _forms(search: Search, name: str) -> pl.DataFrame:
    """`item, hits` for each distinct run of an attribute's values that was matched."""
    attribute = search.tests.listed(name)

    def counted(hits: Hits) -> pl.DataFrame:
        found = items(hits.text, attribute, *hits.counted(search.queries[0]))
        return found.alias("item").value_counts(name="hits").cast({"hits": pl.Int64})

    tables = [pl.DataFrame(schema={"item": pl.String, "hits": pl.Int64})]
    for table in search.map(counted):
        tables.append(table)
        if sum(one.estimated_size() for one in tables[1:]) > 100e6:
            tables = [pl.concat(tables).group_by("item").sum()]
            if tables[0].height > MAX_FORMS or tables[0].estimated_size() > 1e9:
                raise CorpusError("This query matches too many different strings to list. Narrow it.")
    return pl.concat(tables).group_by("item").sum().sort("hits", "item", descending=[True, False])


def dispersion(
    corpus: StoredCorpus, query: Queries, parts: int = 500, *, inflected: bool = False
) -> pd.DataFrame:
    """Shows whether a query's hits are spread over the corpus or bunched in a few places.

    The columns are `query, part, hits, tokens, date`, for each of `parts` equal stretches. The documents are
    laid end to end by date, the undated last, and `date` is that at which a part begins. `attrs["summary"]`
    has each query's `hits`, the `documents` that hold them, and Gries's `dp` over documents: 0 if the hits
    are spread as the words are, near 1 if they sit in a few.

    >>> cl.dispersion(corpus, ["bilancio", "imposta"])
    """
    require_number("parts", parts, least=1, most=MAX_PARTS)
    searches = _searches(corpus, query, inflected)
    sizes, words = view_index(corpus).document_tokens, view_index(corpus).document_words
    dates = corpus.table(["date"]).with_row_index().sort("date", nulls_last=True, maintain_order=True)
    order, total = dates["index"].to_numpy(), int(sizes.sum())
    offsets = np.empty(len(sizes), np.int64)
    offsets[order] = np.cumsum(sizes[order]) - sizes[order]
    parts = min(parts, total)
    limits = -(-np.arange(parts + 1) * total // max(parts, 1))
    grid = pl.DataFrame(
        {
            "part": np.arange(1, parts + 1),
            "tokens": np.diff(limits),
            "date": dates["date"].gather(np.searchsorted(offsets[order], limits[:-1], "right") - 1),
        }
    )

    def counted(hits: Hits) -> tuple[np.ndarray, np.ndarray]:
        places = offsets[hits.documents] + hits.starts - hits.document_limits[0]
        return np.bincount(places * parts // max(total, 1), minlength=parts), hits.by_document()

    tables, summary = [], []
    for name, search in searches.items():
        found = [(np.zeros(parts, np.int64), np.arange(0)), *search.map(counted)]
        hits = np.concatenate([by_document for _, by_document in found])
        by_part = pl.Series("hits", np.sum([counts for counts, _ in found], axis=0))
        tables.append(grid.with_columns(by_part, query=pl.lit(name)))
        count, held = int(hits.sum()), int(np.count_nonzero(hits))
        dp = float(np.abs(hits / count - words / max(words.sum(), 1)).sum() / 2) if count else None
        summary.append({"query": name, "hits": count, "documents": held, "dp": dp})
    table = pl.concat(tables).select("query", "part", "hits", "tokens", "date")
    return corpus.result(with_precision(table, corpus, "date"), summary=summary)
