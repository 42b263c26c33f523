"""Training, development and test sets that share no text."""

import math
from collections.abc import Sequence
from numbers import Real

import numpy as np
import pandas as pd
import polars as pl

from corpuslab.analyse.groups import UNDATED, UNKNOWN, AnyCorpus, Grouping, Groups
from corpuslab.analyse.lexis.units import TooLittleText
from corpuslab.analyse.quality.duplicates import THRESHOLD, repeats
from corpuslab.analyse.strategies.sampling import lots
from corpuslab.errors import CorpusError
from corpuslab.parallel import Workers
from corpuslab.store.views import StoredCorpus
from corpuslab.validate import as_list, require_table

NAMES = ("train", "dev", "test")


def splits(
    corpus: StoredCorpus,
    shares: Sequence[float] = (0.8, 0.1, 0.1),
    *,
    seed: int = 0,
    threshold: float = THRESHOLD,
    group: Grouping | None = None,
    workers: Workers = None,
) -> pd.DataFrame:
    """Divides the documents at random into training, development and test sets that share no text.

    Columns: `id`, `split` (`train`, `dev` or `test`, in these shares) and `group`, which is the first id of
    the documents that stay on one side: those linked by a chain of near-duplicates. With `group=` (a column,
    a unit of time or your own periods) those of one value stay together too. A document with two tags ties
    both tags to its side, and one with no value is tied to no other. `cl.split_views` turns the table into
    three corpora.

    >>> cl.splits(news, (0.8, 0.1, 0.1), group="month")
    """
    parts = _checked(shares)
    ids = corpus.table(["id"]).to_series()
    table = pl.DataFrame([ids, lots(ids, seed, "split")]).with_columns(
        group=_groups(corpus, threshold, group, workers)
    )
    table = table.with_columns(pl.col("id").min().over("group").alias("group"))
    groups = table.group_by("group").agg(pl.len(), pl.col("lot").sort_by("id").first()).sort("lot", "group")
    if groups.height < sum(share > 0 for share in parts):
        raise TooLittleText(
            f"Too little to split: {len(ids):,} documents make {groups.height} independent groups."
        )
    sides = groups.select("group", split=pl.Series(NAMES).gather(_dealt(groups["len"].to_list(), parts)))
    return corpus.result(table.join(sides, on="group", maintain_order="left").select("id", "split", "group"))


def split_views(corpus: AnyCorpus, splits: pd.DataFrame) -> dict[str, AnyCorpus]:
    """Turns the table of `cl.splits` into the views `train`, `dev` and `test`, ready to count or export.

    >>> cl.split_views(corpus, cl.splits(corpus))["train"]
    """
    require_table(splits, "id", "split", made_by="splits")
    return {name: corpus.where(id=splits["id"][splits["split"] == name].tolist()) for name in NAMES}


def _checked(shares: Sequence[float]) -> list[float]:
    parts = as_list(shares)
    numbers = len(parts) == len(NAMES) and all(isinstance(part, Real) and float(part) >= 0 for part in parts)
    if not numbers or not parts[0] or not any(math.isclose(sum(parts), whole) for whole in (1, 100)):
        raise CorpusError(f"Give the shares of train, dev and test, as in [0.8, 0.1, 0.1], not {shares!r}.")
    return [part / sum(parts) for part in parts]


def _groups(corpus: StoredCorpus, threshold: float, by: Grouping | None, workers: Workers) -> np.ndarray:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    groups = None if by is None else Groups.of(corpus, by)
    # Every pair is needed: a text may resemble two others that do not resemble each other.
    links = repeats(corpus, threshold, workers, all_pairs=True).select("document", "original")
    if groups is not None:
        documents, numbers = groups.find(np.arange(len(corpus)))
        members = pl.DataFrame({"document": documents.astype(np.uint32), "value": groups.names[numbers]})
        members = members.filter(~pl.col("value").is_in([UNKNOWN, UNDATED]))
        links = links.vstack(members.select("document", original=pl.col("document").first().over("value")))
    graph = coo_array((np.ones(links.height), tuple(links.to_numpy().T)), shape=(len(corpus),) * 2)
    return connected_components(graph, directed=False)[1]


def _dealt(sizes: list[int], shares: list[float]) -> list[int]:
    """Each group's side. Test, then dev, take the first groups that still fit, and train takes the rest."""
    sides = [0] * len(sizes)
    for side in (side for side in (2, 1) if shares[side]):
        room = max(1, round(sum(sizes) * shares[side]))
        free = [at for at, taken in enumerate(sides) if not taken]
        del free[-2 if side == 2 and shares[1] else -1 :]  # each side that is still empty keeps a group
        room = max(room, min(sizes[at] for at in free))
        for at in free:
            if sizes[at] <= room:
                sides[at], room = side, room - sizes[at]
    return sides
