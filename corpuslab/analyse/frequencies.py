"""Word lists."""

import numpy as np
import pandas as pd
import polars as pl

from corpuslab.language.index import open_index
from corpuslab.store.corpus import StoredCorpus


def frequencies(corpus: StoredCorpus, unit: str = "word", n: int = 1) -> pd.DataFrame:
    """`item, frequency, per_million, documents`, the most frequent first."""
    index = open_index(corpus)
    frequency, documents = index.word_counts()
    used = np.flatnonzero(frequency)
    table = pl.DataFrame(
        {
            "item": index.types.gather(used),
            "frequency": frequency[used],
            "per_million": frequency[used] * 1e6 / max(frequency.sum(), 1),
            "documents": documents[used],
        }
    )
    return corpus.result(table.sort(["frequency", "item"], descending=[True, False]))
