"""Tokens as integer arrays."""

from dataclasses import dataclass

import numpy as np
import polars as pl


@dataclass
class TokenArrays:
    """The tokens of a run of texts."""

    types: pl.Series  # the distinct tokens
    ids: np.ndarray  # uint32, one for each token, indexing `types`
    document_starts: np.ndarray  # int64 token offsets, one more than there are texts
    sentence_starts: np.ndarray  # int64 token offsets, sorted
