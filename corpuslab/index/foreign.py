"""Documents that are surely in another language than their corpus. No model is shown them."""

from functools import partial

import numpy as np
import polars as pl

from corpuslab.index.annotation import Annotation, given_rows
from corpuslab.language.identify import is_surely_not
from corpuslab.store.cache import Cache
from corpuslab.store.shards import Shard
from corpuslab.store.views import StoredCorpus

VERSION = 1  # raise it when `is_surely_not` changes
# As Universal Dependencies marks a word that it does not analyse. Its lemma is the word itself.
UNTAGGED = {"upos": "X", "xpos": "_", "feats": "Foreign=Yes"}
# A tagger too may give that tag to all the tokens of a document, but only if they are few.
FEW_TOKENS = 5


def foreign_rows(corpus: StoredCorpus, shards: list[Shard]) -> dict[str, np.ndarray]:
    """By shard's key, whether each stored row's `language` is another one and its text bears that out."""
    cache = Cache(corpus, "foreign", VERSION, corpus.snapshot().correction_files.get("language"))
    tables = cache.per_shard(partial(_foreign, corpus), shards, workers=1)
    return {shard.key: tables.whole(shard)["is_foreign"].to_numpy() for shard in shards}


def _foreign(corpus: StoredCorpus, shard: Shard) -> pl.DataFrame:
    languages = corpus.read(shard, ["language"], np.arange(shard.size)).to_series()
    is_foreign = (languages != corpus.language).fill_null(False).to_numpy() & ~given_rows(shard)
    if (rows := np.flatnonzero(is_foreign)).size:
        is_foreign[rows] = [
            is_surely_not(text, corpus.language) for text in shard.read(["text"], rows)["text"]
        ]
    return pl.DataFrame({"is_foreign": is_foreign})


def leave_untagged(
    annotation: Annotation, shard: Shard, rows: np.ndarray, lemmas: np.ndarray, tags: np.ndarray
) -> None:
    """Fills in the numbers of the tokens of these rows."""
    if len(rows):
        tokens = annotation.index.tokens(shard)
        types, ids = np.unique(tokens.ids[places := tokens.places(rows)], return_inverse=True)
        words = annotation.index.types.gather(types).to_frame("lemma")
        numbers = annotation.number(
            words.with_columns(**{name: pl.lit(tag) for name, tag in UNTAGGED.items()})
        )
        lemmas[places], tags[places] = numbers[0][ids], numbers[1][ids]


def is_outdated(annotation: Annotation, shard: Shard, is_foreign: np.ndarray) -> bool:
    """Whether other documents were left untagged than would be now: a `language` has been corrected."""
    tokens = annotation.index.tokens(shard)
    starts, sizes = tokens.document_starts, np.diff(tokens.document_starts)
    stored, table = annotation.source("tag", shard)
    marks = (annotation.tags.strings == "\t".join(UNTAGGED.values())).to_numpy()

    def are_marked(places: np.ndarray | slice) -> np.ndarray:
        return marks[stored[places] if table is None else table[stored[places]]]

    rows = np.flatnonzero((is_foreign | (sizes > FEW_TOKENS)) & (sizes > 0) & ~given_rows(shard))
    is_untagged = are_marked(starts[rows])
    is_untagged[is_untagged] = [
        are_marked(slice(starts[row], starts[row + 1])).all() for row in rows[is_untagged]
    ]
    return bool((is_untagged != is_foreign[rows]).any())
