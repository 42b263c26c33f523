"""Keeping a corpus as if it had been made in one go: few shards, in order, in its documents' language."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby

import numpy as np
import polars as pl

from corpuslab.index.merge import built, carry_over
from corpuslab.language.identify import identify
from corpuslab.store import cache, shards, sources, versions
from corpuslab.store.folder import DEFAULT_LANGUAGE, Folder
from corpuslab.store.shards import Shard
from corpuslab.store.views import StoredCorpus

Arranging = Callable[[pl.DataFrame], pl.DataFrame]  # the present rows' `shard, row` in another order
SMALL_SHARDS = 4  # so many may follow each other before they are merged
SAMPLED_FILES = 24
ANY_LANGUAGE = "und"  # ISO 639's "undetermined"


def language_is_open(corpus: StoredCorpus) -> bool:
    """Whether nothing has yet said what the corpus's language is."""
    return not corpus.folder.language_is_stated and not corpus.snapshot().shards


def language_of(texts: list[str]) -> str:
    return _commonest(identify(texts, DEFAULT_LANGUAGE))


def _commonest(languages: Iterable[str | None]) -> str:
    counts = Counter(filter(None, languages))
    return max([DEFAULT_LANGUAGE, *sorted(counts)], key=counts.__getitem__)


def follow_language(corpus: StoredCorpus) -> str:
    """Unless its language was stated, gives the corpus that of most documents. Returns its language."""
    if not corpus.folder.language_is_stated:
        language = _commonest(corpus.snapshot().column("language"))
        if language != corpus.language:
            corpus.folder.set_language(language, stated=False)
    return corpus.language


def tidy(corpus: StoredCorpus, arranged: Arranging | None = None) -> None:
    """Merges small shards, and deletes what no longer serves. Use it in `writing()`.

    `arranged` puts the documents in another order. No shard then keeps earlier versions among present ones.
    """
    folder = corpus.folder
    present = shards.present_shards(folder)
    runs = _small_runs(corpus, present)
    if present and (arranged or runs):
        _rewrite(corpus, present, runs, arranged)
    if folder.sweep():
        cache.prune(corpus.path, {shard.key for shard in shards.every_shard(folder).values()})


def as_in_sources(folder: Folder, order: Sequence[int], places: pl.DataFrame) -> pl.DataFrame:
    """The ingested documents take the order of their sources. Downloaded ones stay where they are."""
    ranks = pl.DataFrame({"source": order}, {"source": pl.Int64}).with_row_index("rank")
    ranked = places.with_row_index("at").join(
        sources.order(folder).join(ranks, on="source"), on=["shard", "row"]
    )
    taken = np.arange(places.height)
    taken[ranked["at"].sort().to_numpy()] = ranked.sort("rank", "ordinal")["at"].to_numpy()
    return places[taken]


def as_before(folder: Folder, earlier: pl.DataFrame, places: pl.DataFrame) -> pl.DataFrame:
    """Documents that were updated go back to their `earlier` places: `id, shard, row`."""
    moved = versions.places(folder, earlier["id"]).join(earlier, on="id", suffix="_before")
    places = places.join(moved, on=["shard", "row"], how="left")
    positions = {number: position for position, number in enumerate(shards.every_shard(folder))}
    shard, row = (pl.coalesce(f"{name}_before", name) for name in ("shard", "row"))
    return places.sort(shard.replace_strict(positions), row).select("shard", "row")


def _small_runs(corpus: StoredCorpus, present: list[Shard]) -> dict[int, int]:
    """The shards to merge, each with the number of its run. Annotated ones are not mixed with others."""
    small = [one for one in present if shards.is_small(len(one), one.bytes * len(one) / one.size)]
    if len(small) <= SMALL_SHARDS:
        return {}
    kinds = {one.number: has for one, has in zip(small, built(corpus, small), strict=True)}
    runs = (
        list(run) for kind, run in groupby((one.number for one in present), kinds.get) if kind is not None
    )
    return {number: run[0] for run in runs if len(run) > SMALL_SHARDS for number in run}


def _rewrite(
    corpus: StoredCorpus, present: list[Shard], runs: dict[int, int], arranged: Arranging | None
) -> None:
    folder, pool = corpus.folder, shards.every_shard(corpus.folder)
    places = _places((one.number, one.rows) for one in present)
    whole = {one.number: one.size if arranged else len(one) for one in present if one.number not in runs}
    sequence: list[int | tuple[Shard, pl.DataFrame]] = []  # shards that stay, and new ones
    for number, stretch in shards.stretches(arranged(places) if arranged else places, whole):
        run = pl.lit(0) if arranged else pl.col("shard").replace_strict(runs, default=0)
        parts = () if number else stretch.with_columns(run=run).partition_by("run")
        sequence += [number] if number else [one for part in parts for one in _copies(corpus, pool, part)]
    if sequence == [one.number for one in present]:
        return
    staying = {one for one in sequence if isinstance(one, int)}
    going = {one.number: one.keep for one in present if one.number not in staying}
    # The earlier versions in the shards that go get a shard of their own, which no analysis reads.
    if past := [(number, np.flatnonzero(~keep)) for number, keep in going.items() if keep is not None]:
        sequence += _copies(corpus, pool, _places(past), with_tokens=False)
    with folder.transaction():
        numbers = [one if isinstance(one, int) else _listed(corpus, *one) for one in sequence]
        shards.arrange(folder, [*numbers, *sorted(pool.keys() - staying - going.keys())], going)


def _places(rows: Iterable[tuple[int, np.ndarray]]) -> pl.DataFrame:
    numbers, kept = zip(*rows, strict=True)
    return pl.DataFrame({"shard": np.repeat(numbers, list(map(len, kept))), "row": np.concatenate(kept)})


def _copies(
    corpus: StoredCorpus, pool: dict[int, Shard], places: pl.DataFrame, *, with_tokens: bool = True
) -> Iterator[tuple[Shard, pl.DataFrame]]:
    for piece, rows in shards.in_pieces(pool, places):
        shard = shards.write_shard(rows, corpus.path / "documents")
        if with_tokens:
            carry_over(corpus, shards.parts_of(pool, piece), shard)
        yield shard, piece.with_columns(rows["id"])


def _listed(corpus: StoredCorpus, shard: Shard, piece: pl.DataFrame) -> int:
    number = shards.enlist(corpus.folder, shard)
    versions.relocate(corpus.folder, piece.with_columns(to_shard=number, to_row=pl.int_range(pl.len())))
    return number
