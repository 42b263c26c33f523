"""How alike consecutive titles are, and the runs of alike titles that follow one event."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
import polars as pl

from corpuslab.analyse.groups import UNKNOWN, Groups, date_columns, document_dates, ranking
from corpuslab.analyse.news import gestalt
from corpuslab.arrays import encode, sorted_pairs
from corpuslab.language.normalize import fold_case
from corpuslab.language.tokenize import WORD, tokenize_texts
from corpuslab.parallel import Workers, map_jobs, progress
from corpuslab.store.cache import Cache
from corpuslab.store.conditions import PRECISION
from corpuslab.store.views import StoredCorpus
from corpuslab.validate import require_choice, require_number, require_table

# Only so much of a title is compared: gestalt matching can take the cube of the length.
MAX_CHARACTERS = 1000
PAIRS_A_SECOND = 100_000
COLUMNS = ["id", "previous", "similarity", "source", "date", "title", "previous_title", "previous_date"]


def title_similarity(
    corpus: StoredCorpus, measure: str = "gestalt", *, workers: Workers = None
) -> pd.DataFrame:
    """Measures how alike each title is to the one before it, to find the updates of one story.

    Columns: `id, previous, similarity`, with the source and both titles and dates. Titles are in order of
    date, time and arrival within each source. One dated 1840 comes after the others of that year, and the
    undated come last. Documents with no title are passed over. The similarity runs from 0 to 1, which is
    equality:

    - "gestalt": `difflib.SequenceMatcher(None, previous, this).ratio()`, the measure of the NewsRu paper;
    - "levenshtein": 1 less the edits of one character that are needed, as a share of the longer title;
    - "hamming": the share of places that hold the same character, in the longer title;
    - "sorensen", "jaccard": the overlap of the two sets of words, in lower case.

    >>> cl.title_similarity(news, "levenshtein")
    """
    measure = "sorensen" if measure in ("sørensen", "dice") else measure
    require_choice("measure", measure, ["gestalt", *QUICK_MEASURES])
    table = corpus.table(["id", "source", "time", "title", *date_columns(corpus)])
    when = [pl.col("date")]
    if PRECISION in table.columns:  # 1840 comes after 1840-12, and that after 1840-12-31
        when = [pl.lit(document_dates(corpus)["last"]), -pl.col("date").to_physical()]
    table = (
        table.with_columns(pl.col("source").fill_null(UNKNOWN))
        .sort("source", *when, "time", nulls_last=True, maintain_order=True)
        .filter(pl.col("title").str.contains(r"\S"))
    )
    titles = table["title"].str.head(MAX_CHARACTERS)
    values = _gestalt(corpus, titles, workers) if measure == "gestalt" else _quick(corpus, titles, measure)
    pairs = table.with_columns(
        previous=pl.col("id").shift(),
        previous_title=pl.col("title").shift(),
        **{f"previous_{name}": pl.col(name).shift() for name in date_columns(corpus)},
        similarity=np.append(0.0, values)[: table.height],
    ).filter(pl.col("source") == pl.col("source").shift())
    sources = ranking(corpus.whole(), "source", Groups.of(corpus.whole(), "source"))
    return corpus.result(pairs.select(_columns(pairs)), measure=measure, ranking=sources)


def _columns(pairs: pl.DataFrame | pd.DataFrame) -> list[str]:
    return [*COLUMNS, PRECISION, f"previous_{PRECISION}"] if PRECISION in pairs.columns else COLUMNS


def _gestalt(corpus: StoredCorpus, titles: pl.Series, workers: Workers) -> np.ndarray:
    """Millions of titles take half a minute, so the values are kept, each under a hash of its two titles."""
    pairs = pl.DataFrame({"previous": titles[:-1], "title": titles[1:]})
    keys = pairs.select(key=pl.struct("previous", "title").hash(seed=1))

    def compared(new: pl.DataFrame) -> pl.DataFrame:
        places = new.join(keys.with_row_index().unique("key"), on="key", maintain_order="left")["index"]
        jobs = (pairs[part.to_series()].rows() for part in places.to_frame().iter_slices(gestalt.MOST_PAIRS))
        values: list[float] = []
        with progress("Comparing titles", len(places), "pairs") as bar:
            for done in map_jobs(gestalt.ratios, jobs, workers=workers, seconds=len(places) / PAIRS_A_SECOND):
                values += done
                bar.update(len(done))
        return pl.DataFrame({"similarity": values}, {"similarity": pl.Float64})

    return Cache(corpus, "gestalt", 1).rows(keys, compared)["similarity"].to_numpy()


def _quick(corpus: StoredCorpus, titles: pl.Series, measure: str) -> np.ndarray:
    size = 100_000  # each part begins with the last title of the part before
    parts = [titles[start : start + size + 1] for start in range(0, len(titles) - 1, size)]
    return np.concatenate([[], *(QUICK_MEASURES[measure](part, corpus.language) for part in parts)])


def _by_edits(name: str, titles: pl.Series, language: str) -> np.ndarray:
    from rapidfuzz import distance, process

    texts, scorer = titles.to_list(), getattr(distance, name).normalized_similarity
    return process.cpdist(texts[:-1], texts[1:], scorer=scorer, dtype=np.float64)


def _jaccard(titles: pl.Series, language: str) -> np.ndarray:
    tokens = tokenize_texts(titles, language)
    ids = encode(fold_case(tokens.types, language))[1].take(tokens.ids)
    words = np.flatnonzero(tokens.types.str.contains(WORD).to_numpy().take(tokens.ids))
    word, title, _ = sorted_pairs(ids[words], np.diff(np.searchsorted(words, tokens.document_starts)))
    title = title.astype(np.int64)
    sizes = np.bincount(title, minlength=len(titles))
    shared = np.bincount(
        title[:-1][(word[1:] == word[:-1]) & (np.diff(title) == 1)], minlength=len(titles) - 1
    )
    either = sizes[:-1] + sizes[1:] - shared
    equal = (titles[:-1] == titles[1:]).to_numpy()  # decides between two titles with no word
    return np.divide(shared, either, out=equal.astype(float), where=either > 0)


def _sorensen(titles: pl.Series, language: str) -> np.ndarray:
    jaccard = _jaccard(titles, language)
    return (2 * jaccard / (1 + jaccard)).round(14)


QUICK_MEASURES: dict[str, Callable[..., np.ndarray]] = {
    "levenshtein": partial(_by_edits, "Levenshtein"),
    "sorensen": _sorensen,
    "jaccard": _jaccard,
    "hamming": partial(_by_edits, "Hamming"),
}


def _pairs(given: StoredCorpus | pd.DataFrame) -> pd.DataFrame:
    pairs = title_similarity(given) if isinstance(given, StoredCorpus) else given
    require_table(pairs, "similarity", "previous", made_by="title_similarity")
    return pairs


def similarity_distribution(pairs: StoredCorpus | pd.DataFrame, bins: int = 20) -> pd.DataFrame:
    """Counts the pairs of `title_similarity` in bands, to show how rare alike titles are.

    Columns: `low, high, pairs, share`. A band includes its lower end.

    >>> cl.similarity_distribution(cl.title_similarity(news), bins=10)
    """
    require_number("bins", bins, least=1)
    pairs, edges = _pairs(pairs), np.arange(bins + 1) / bins
    counts = np.histogram(pairs["similarity"], edges)[0]
    table = pd.DataFrame(
        {"low": edges[:-1], "high": edges[1:], "pairs": counts, "share": counts / max(len(pairs), 1)}
    )
    table.attrs = dict(pairs.attrs)
    return table


def title_examples(
    pairs: StoredCorpus | pd.DataFrame, level: float = 0.9, limit: int = 5, *, within: float = 0.05
) -> pd.DataFrame:
    """Picks pairs of titles that show what a level of similarity looks like.

    They are the `limit` rows of `title_similarity` nearest to `level`, and no further than `within`.

    >>> cl.title_examples(cl.title_similarity(news), 0.8)
    """
    require_number("level", level, most=1, whole=False)
    require_number("within", within, most=1, whole=False)
    require_number("limit", limit)
    pairs = _pairs(pairs)
    distance = np.abs(pairs["similarity"].to_numpy() - level)
    near = np.flatnonzero(distance <= within + 1e-12)
    return pairs.iloc[near[np.argsort(distance[near], kind="stable")[:limit]]].reset_index(drop=True)


def title_runs(
    pairs: StoredCorpus | pd.DataFrame, threshold: float = 0.6, *, min_length: int = 2, max_gap: int = 2
) -> pd.DataFrame:
    """Finds runs of alike titles, such as follow one event, the longest first.

    Columns: `source, start, end, length, similarity, titles, ids`. Each title of a run is at least
    `threshold` alike to the one before, and at most `max_gap` days later, or dated to the same bare year or
    month. `similarity` is the run's mean. Give the table of `title_similarity`, or a corpus.

    >>> cl.title_runs(news, 0.7)
    """
    require_number("threshold", threshold, most=1, whole=False)
    require_number("min_length", min_length, least=2)
    require_number("max_gap", max_gap)
    pairs = _pairs(pairs)
    alike = pl.from_pandas(pairs.loc[pairs["similarity"] >= threshold, _columns(pairs)])
    alike = alike.cast({"date": pl.Date, "previous_date": pl.Date})
    gap = (pl.col("date") - pl.col("previous_date")).dt.total_days()
    near, precisions = gap <= max_gap, {}
    if PRECISION in alike.columns:  # 1840 is no number of days from any date, but goes with 1840
        this, before = pl.col(PRECISION), pl.col(f"previous_{PRECISION}")
        near = (
            pl.when(this.is_null() & before.is_null() | gap.is_null())
            .then(near)
            .otherwise(this.eq_missing(before) & (gap == 0))
        )
        precisions = {"start_precision": before.first(), "end_precision": this.last()}
    links = alike.filter(near.fill_null(True))
    follows = (pl.col("previous") == pl.col("id").shift()).fill_null(False)
    runs = (
        links.group_by((~follows).cum_sum().alias("run"), maintain_order=True)
        .agg(
            pl.first("source"),
            start=pl.first("previous_date"),
            end=pl.last("date"),
            length=pl.len().cast(pl.Int64) + 1,
            similarity=pl.mean("similarity"),
            titles=pl.col("previous_title").head(1).append(pl.col("title")),
            ids=pl.col("previous").head(1).append(pl.col("id")),
            **precisions,
        )
        .filter(pl.col("length") >= min_length)
        .sort("length", "similarity", descending=True, maintain_order=True)
        .drop("run")
    )
    table = runs.to_pandas().assign(titles=runs["titles"].to_list(), ids=runs["ids"].to_list())
    table.attrs = dict(pairs.attrs)
    return table
