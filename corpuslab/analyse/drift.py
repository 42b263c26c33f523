"""Whether documents that were found later are still about what the first ones were about."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from corpuslab.analyse.units import Unit
from corpuslab.language.index import open_index
from corpuslab.language.tokens import fold_case
from corpuslab.store.corpus import StoredCorpus


def drift(first: StoredCorpus, later: StoredCorpus) -> float:
    """The cosine distance of two views' vocabularies, from 0 (the same) to 1 (no word shared).

    A word counts once for each document that has it, so that one long text cannot decide. Stop words are left out.
    """
    one, other = (Unit(open_index(view), "word", True).counts()[1].astype(float) for view in (first, later))
    norms = np.linalg.norm(one) * np.linalg.norm(other)
    return round(max(0.0, 1 - float(one @ other[: len(one)] / norms)), 9) if norms else np.nan


def seed_share(corpus: StoredCorpus, seeds: Sequence[str]) -> float:
    """The share of the documents that have at least one of these words or phrases."""
    phrases = (re.findall(r"\w+", seed) for seed in fold_case(pl.Series(seeds)))
    pattern = r"\b(?:" + "|".join(r"\W+".join(words) for words in phrases) + r")\b"
    holders = sum(fold_case(batch["text"]).str.contains(pattern).sum() for batch in corpus.batches(["text"]))
    return float(holders) / len(corpus) if len(corpus) else np.nan
