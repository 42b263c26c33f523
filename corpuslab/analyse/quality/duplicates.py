"""Documents that repeat an earlier one, exactly or nearly."""

from functools import partial
from itertools import takewhile
from operator import eq
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from corpuslab.analyse.groups import date_columns
from corpuslab.analyse.quality import minhash
from corpuslab.errors import CorpusError
from corpuslab.index.build import Index, open_index
from corpuslab.index.counts import word_counts
from corpuslab.language import tokenize
from corpuslab.parallel import Workers
from corpuslab.store.cache import KEPT_TABLES, Cache
from corpuslab.store.shards import Shard
from corpuslab.store.views import StoredCorpus
from corpuslab.validate import require_flags, require_number

THRESHOLD = 0.8
LOWEST_THRESHOLD = 0.3
VERSION = 1  # of the sketches and the way they are compared
# So many of a document's candidates are verified; the rest, up to the second figure, only if those fail.
FIRST_TRIED, MOST_TRIED = 4, 32
LEAST_INFLATION = 1.1  # of a word's rate per million
MAX_PAIRS = 10_000_000
FEW_DOCUMENTS = 20_000  # for so many new ones it pays to pick out the old ones that are like them
UNDATED = np.iinfo(np.int32).max  # as a day: they come last
FOUND = pl.Schema({"document": pl.UInt32, "original": pl.UInt32, "similarity": pl.Float64})


def duplicates(
    corpus: StoredCorpus, threshold: float = THRESHOLD, *, all_pairs: bool = False, workers: Workers = None
) -> pd.DataFrame:
    """Finds the documents that repeat an earlier one, exactly or nearly, the oldest first.

    Columns: `id, duplicate_of, similarity, source, date, title, url, original_source, original_url`.
    `similarity` is the exact Jaccard index of the two texts' sets of 5-word shingles, in lower case and
    without punctuation. `duplicate_of` is the closest earlier document found, by date, time and arrival. With
    `all_pairs` there is a row for every earlier one, up to 32 different texts. A text with no word repeats
    nothing. A view's duplicates are those within the view.

    >>> cl.duplicates(news, threshold=0.9)
    """
    found = repeats(corpus, threshold, workers, all_pairs)
    table = corpus.table(["id", "source", *date_columns(corpus), "title", "url"])
    copies, originals = table[found["document"]], table[found["original"]]
    rows = copies.with_columns(
        duplicate_of=originals["id"],
        similarity=found["similarity"],
        original_source=originals["source"],
        original_url=originals["url"],
    )
    first = ["id", "duplicate_of", "similarity"]
    return corpus.result(rows.select(*first, pl.exclude(first)), threshold=threshold)


def duplicate_flags(corpus: StoredCorpus) -> np.ndarray:
    """For each stored row, whether it repeats an earlier document of this corpus or view."""
    snapshot = corpus.snapshot()
    rows = np.concatenate(
        [np.arange(0), *(snapshot.starts[one.number] + one.rows for one in corpus.shards())]
    )
    flags = np.zeros(sum(one.size for one in snapshot.shards), bool)
    flags[rows[repeats(corpus)["document"].to_numpy()]] = True
    return flags


def repeats(
    corpus: StoredCorpus, threshold: float = THRESHOLD, workers: Workers = None, all_pairs: bool = False
) -> pl.DataFrame:
    """`document, original, similarity`, with documents numbered in the view."""
    require_number("threshold", threshold, least=LOWEST_THRESHOLD, most=1, whole=False)
    require_flags(all_pairs=all_pairs)
    if all_pairs:
        return _find(corpus, threshold, workers, all_pairs=True)
    key = float(threshold), *_corrections(corpus)
    return _cache(corpus).of_view(corpus.shards(), key, partial(_updated, corpus, key, workers))


def _cache(corpus: StoredCorpus) -> Cache:
    return Cache(corpus, "duplicates", VERSION, tokenize.VERSION)


def _corrections(corpus: StoredCorpus) -> list[Any]:
    """Those that decide which document is the earlier."""
    return list(map(corpus.snapshot().correction_files.get, ("date", "time")))


def _moments(corpus: StoredCorpus) -> pl.DataFrame:
    """Each document's `date, time`. A copy is ten times quicker to read than the shards."""

    def copied(shard: Shard) -> pl.DataFrame:
        return corpus.read(shard, ["date", "time"], np.arange(shard.size)).with_row_index("row")

    tables = Cache(corpus, "moments", 1, _corrections(corpus)).per_shard(copied, corpus.shards(), workers=1)
    return pl.concat(tables.of_view(), how="vertical_relaxed").drop("document")


def _updated(corpus: StoredCorpus, key: tuple[Any, ...], workers: Workers) -> pl.DataFrame:
    """A document is judged only by earlier ones. So what was found before holds, up to the earliest day in
    the shards that have come or gone since."""
    if not (shards := corpus.shards()):
        return _find(corpus, key[0], workers)
    days = _moments(corpus)["date"].to_physical().fill_null(UNDATED).to_numpy()
    marks = [repr(one.mark) for one in shards]
    first_days = np.minimum.reduceat(days, np.cumsum([0, *map(len, shards[:-1])]))
    held, is_open = pl.DataFrame(schema=FOUND), np.ones(len(days), bool)
    if (last := _cache(corpus).find((key, marks[0]))) is not None:
        same = len(list(takewhile(bool, map(eq, marks, last["marks"][0]))))
        day = min([UNDATED, *first_days[same:], *last["first_days"][0][same:]])
        held, is_open = last.select(pl.col(*FOUND).list.explode(empty_as_null=False)), days >= day
        held = held.filter(
            pl.col("document").is_in(pl.Series(np.flatnonzero(~is_open), dtype=pl.UInt32).implode())
        )
    found = pl.concat([held, _find(corpus, key[0], workers, asked=is_open)])
    state = found.select(pl.all().implode(), marks=pl.Series([marks]), first_days=pl.Series([first_days]))
    _cache(corpus).replace((key, marks[0]), state, KEPT_TABLES)
    return found


def _find(
    corpus: StoredCorpus,
    threshold: float,
    workers: Workers,
    all_pairs: bool = False,
    asked: np.ndarray | None = None,
) -> pl.DataFrame:
    """`asked` has a flag for each document. Without it, all are asked about."""
    index = open_index(corpus, workers)
    if not index.shards:
        return pl.DataFrame(schema=FOUND)
    signed = _cache(corpus).per_shard(
        partial(minhash.signatures, index), index.shards, workers, "Sketching texts"
    )
    sketches = pl.concat(signed.of_view())
    if asked is not None and asked.sum() <= FEW_DOCUMENTS < len(asked):
        few = sketches["signature"].filter(asked[sketches["document"].to_numpy()]).to_numpy()
        parts = (part.to_numpy() for part in sketches["signature"].get_chunks())
        sketches = sketches.filter(minhash.in_buckets_of(few, parts, threshold))
    texts = (
        sketches.select("document", "fingerprint")
        .hstack(_moments(corpus)[sketches["document"]])
        .with_row_index("sketch")
        .sort("date", "time", nulls_last=True, maintain_order=True)
        .with_row_index("order")
        .with_columns(original=pl.col("document").first().over("fingerprint"), similarity=1.0)
    )
    # Equal texts are settled at once, so that only the first of each goes into the buckets.
    is_first = pl.col("document") == pl.col("original")
    firsts = texts.filter(is_first)
    signatures = sketches["signature"].gather(firsts["sketch"]).to_numpy()
    del sketches
    near = _near(
        corpus, index, firsts, signatures, threshold, workers, MOST_TRIED if all_pairs else FIRST_TRIED
    )
    if all_pairs:
        return _every_pair(texts, near)
    closest = near.unique("document", keep="first")
    found = pl.concat([texts.filter(~is_first).select(near.columns), closest]).sort("order").drop("order")
    return found if asked is None else found.filter(asked[found["document"].to_numpy()])


def _every_pair(texts: pl.DataFrame, near: pl.DataFrame) -> pl.DataFrame:
    """Spreads the pairs of distinct texts over all the copies of each."""
    copies = texts.select("order", "document", text="original")
    sizes = copies.group_by("text").len().cast({"len": pl.Float64})
    alike = near.select("similarity", text="document", text_right="original")
    equal = sizes.filter(pl.col("len") > 1).select(similarity=1.0, text="text", text_right="text")
    links = pl.concat([alike, equal, alike.select("similarity", text="text_right", text_right="text")])
    counts = links.join(sizes, on="text").join(sizes, left_on="text_right", right_on="text")
    if (counts["len"] * counts["len_right"]).sum() > 2 * MAX_PAIRS:
        raise CorpusError(
            f"There are over {MAX_PAIRS:,} pairs. Leave all_pairs out, or take a part with where()."
        )
    pairs = links.join(copies, on="text").join(copies, left_on="text_right", right_on="text")
    pairs = pairs.filter(pl.col("order") > pl.col("order_right")).sort("order", "order_right")
    return pairs.select("document", original="document_right", similarity="similarity")


def _near(
    corpus: StoredCorpus,
    index: Index,
    texts: pl.DataFrame,
    signatures: np.ndarray,
    threshold: float,
    workers: Workers,
    first_tried: int,
) -> pl.DataFrame:
    """`order, document, original, similarity` for the verified pairs of these texts, the closest first."""
    later, earlier = minhash.candidates(signatures, threshold, MOST_TRIED)
    fingerprints, documents = texts["fingerprint"], texts["document"]

    def exact(pairs: pl.DataFrame) -> pl.DataFrame:
        numbers = [side.replace_strict(fingerprints, documents).to_numpy() for side in pairs]
        return pl.DataFrame({"similarity": minhash.overlaps(index, np.column_stack(numbers), workers)})

    def verified(chosen: np.ndarray) -> pl.DataFrame:
        pairs = pl.DataFrame({"later": later[chosen], "earlier": earlier[chosen]})
        keys = pl.DataFrame([fingerprints.gather(side).alias(side.name) for side in pairs])
        known = _cache(corpus).rows(keys, exact)
        return pairs.with_columns(known["similarity"]).filter(pl.col("similarity") >= threshold)

    likeliest = minhash.ranks_in_runs(later) < first_tried
    found = verified(likeliest)
    found = pl.concat([found, verified(~likeliest & ~np.isin(later, found["later"]))])
    best = found.sort("similarity", "earlier", descending=[True, False])
    copies = texts.select("order", "document")[best["later"]]
    return copies.with_columns(original=documents.gather(best["earlier"]), similarity=best["similarity"])


def inflated_words(corpus: StoredCorpus, limit: int | None = 100, *, min_frequency: int = 5) -> pd.DataFrame:
    """Finds the words whose counts are most inflated by duplicates.

    Columns: `item, frequency, without_duplicates, added, share, per_million, per_million_without`. These
    words gained most from the documents that `where(duplicate=False)` leaves out, beyond what every word
    gains when texts are repeated. `share` is the part of a word's frequency that they added.

    >>> cl.inflated_words(news, limit=10)
    """
    require_number("min_frequency", min_frequency)
    require_number("limit", limit, optional=True)
    index = open_index(corpus)
    frequency = word_counts(index)[0]
    added = word_counts(open_index(corpus.where(duplicate=True)))[0][: len(frequency)]
    total, spare = max(int(frequency.sum()), 1), int(added.sum())
    expected = frequency * (spare / total)
    inflated = frequency / total >= LEAST_INFLATION * (frequency - added) / max(total - spare, 1)
    words = np.flatnonzero(inflated & (added > 0) & (frequency >= min_frequency))
    table = pl.DataFrame(
        {
            "item": index.types.gather(words),
            "frequency": frequency[words],
            "without_duplicates": (frequency - added)[words],
            "added": added[words],
            "excess": (added - expected)[words] / np.sqrt(expected[words]),
        }
    ).with_columns(
        share=pl.col("added") / pl.col("frequency"),
        per_million=pl.col("frequency") * 1e6 / total,
        per_million_without=pl.col("without_duplicates") * 1e6 / max(total - spare, 1),
    )
    ranked = table.sort("excess", "item", descending=[True, False]).drop("excess")
    return corpus.result(ranked[:limit], words=total, duplicate_words=spare)
