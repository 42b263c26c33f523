"""Which strategy found which document, and a random sample of each strategy's."""

import hashlib

import pandas as pd
import polars as pl

from corpuslab.errors import CorpusError
from corpuslab.store import labels
from corpuslab.store.views import StoredCorpus
from corpuslab.store.web import searches
from corpuslab.validate import as_list, require_number

SIZE = 100  # as in the thesis
WHOLE = "all"  # the one strategy of a corpus that no search made


def strategy_names(corpus: StoredCorpus) -> list[str]:
    """In the order in which they were searched. A view by strategy has only its own."""
    names = searches.strategy_names(corpus.folder)
    for condition, value in corpus.conditions:
        if condition == "strategy":
            names = [name for name in names if name in as_list(value)]
    return names


def finds(corpus: StoredCorpus) -> pl.DataFrame:
    """`strategy, place, id`: each document of the view, once for each strategy and place that found it."""
    rows = searches.finds(corpus.folder)
    found = pl.DataFrame(rows, schema=dict.fromkeys(["strategy", "place", "id"], pl.String), orient="row")
    found = found.filter(pl.col("strategy").is_in(strategy_names(corpus)))
    return found.join(corpus.table(["id"]), on="id", how="semi", maintain_order="left")


def members(corpus: StoredCorpus) -> pl.DataFrame:
    """`strategy, id`."""
    if not strategy_names(corpus):
        return corpus.table(["id"]).select(pl.lit(WHOLE).alias("strategy"), "id")
    return finds(corpus).select("strategy", "id").unique(maintain_order=True)


def lots(ids: pl.Series, seed: int, purpose: str) -> pl.Series:
    """A random number for each id, which no other document and no order of arrival can change."""
    require_number("seed", seed)
    digests = (hashlib.blake2b(f"{purpose} {seed} {id}".encode(), digest_size=7).digest() for id in ids)
    return pl.Series("lot", [int.from_bytes(digest) for digest in digests], dtype=pl.Int64)


def drawn(found: pl.DataFrame, size: int, seed: int) -> pl.DataFrame:
    """The first `size` of each strategy, in one random order that all strategies share.

    A document that two strategies found is then likely to serve both, and is read once. And whoever
    labels in this order has, wherever they stop, a random sample of every strategy.
    """
    require_number("size", size, least=1)
    ordered = found.with_columns(lots(found["id"], seed, "sample")).sort("lot", "id", "strategy")
    ranked = ordered.with_columns(rank=pl.int_range(1, pl.len() + 1).over("strategy"))
    return ranked.filter(pl.col("rank") <= size).drop("lot")


def sample(corpus: StoredCorpus, size: int = SIZE, *, seed: int = 0) -> pd.DataFrame:
    """Draws a random sample of each strategy's documents, for reading and labelling.

    The columns are `strategy, id, rank, url`, in the order of labelling.

    A strategy with fewer than `size` gives all it has. A larger `size` keeps the same documents and adds
    more.

    >>> cl.sample(corpus, 10)
    """
    chosen = drawn(members(corpus), size, seed)
    return corpus.result(chosen.join(corpus.table(["id", "url"]), on="id", maintain_order="left"))


def to_label(corpus: StoredCorpus, size: int, seed: int) -> list[str]:
    """The sample's ids, each once."""
    ids = drawn(members(corpus), size, seed)["id"].unique(maintain_order=True).to_list()
    if not ids:
        raise CorpusError("There are no documents to label. cl.convert and cl.ingest add documents.")
    return ids


def _draws(corpus: StoredCorpus) -> list[tuple[int, int]]:
    """The `(seed, size)` of each sample that was offered for labelling. The last is the chosen one."""
    return [(int(key.split()[0]), size) for key, size in corpus.folder.recall("label_samples", {}).items()]


def keep_draw(corpus: StoredCorpus, size: int, seed: int, *, begun: bool = False) -> None:
    """Remembers a sample that is to be labelled, so that a comparison counts its labels.

    Running a notebook with its defaults must not undo a choice. So once there are labels, a larger sample
    becomes the chosen one only when someone has `begun` it.
    """
    draw = int(seed), int(size)
    others = [one for one in _draws(corpus) if one != draw]
    chosen = begun or not others or draw[1] < others[-1][1] or not labels.labellers(corpus.folder)
    if chosen or draw not in _draws(corpus):
        draws = [*others, draw] if chosen else [draw, *others]
        corpus.folder.remember("label_samples", {f"{seed} {size}": size for seed, size in draws})


def with_sampled(corpus: StoredCorpus, found: pl.DataFrame, read: pl.Series) -> pl.DataFrame:
    """Adds `sampled`: whether the document is in that strategy's sample. Before any draw, all are.

    The sample is the chosen one, together with any other whose ids have all been `read`. Half of another
    would be no random sample: it has more of the documents that strategies share.
    """
    keys, draws = ["strategy", "id"], _draws(corpus)
    if not draws:
        return found.with_columns(sampled=True)
    everything, samples = members(corpus.whole()), []
    for seed, size in draws:
        # The tool may have been opened on this view, or on the whole corpus.
        both = [drawn(found, size, seed), drawn(everything, size, seed).join(found, on=keys, how="semi")]
        finished = [one for one in both if one.height and one["id"].is_in(read.implode()).all()]
        samples += finished or both[:1] * ((seed, size) == draws[-1])
    flags = pl.concat(one.select(keys) for one in samples).unique().with_columns(sampled=True)
    return found.join(flags, on=keys, how="left", maintain_order="left").with_columns(
        pl.col("sampled").fill_null(False)
    )
