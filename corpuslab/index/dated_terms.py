"""Terms and stems as lists count them and queries find them: a date is one term, however it is written."""

from functools import cache, partial

import numpy as np
import polars as pl

from corpuslab.arrays import encode, numbered, spans
from corpuslab.index.attributes import Attribute, attribute
from corpuslab.index.build import Index
from corpuslab.language import terms
from corpuslab.store.shards import Shard

DATED = ("term", "stem")
REST_OF_DATE = "…"  # no token's own term, since punctuation has none


def dated_terms(index: Index, name: str) -> tuple[Attribute, int]:
    """The attribute in which `12 marzo 1991` is `1991-03-12 … …`, and the id of the `…`."""
    plain, parts = attribute(index, name), cache(partial(terms.date_parts, index.types, index.language))
    stored = index.cache("written-dates", terms.VERSION).per_shard(
        lambda shard: _written_dates(index, parts(), shard), index.shards, workers=1
    )
    found = {shard.key: stored.whole(shard) for shard in index.shards}
    dates, places = encode(
        pl.concat([pl.Series("date", [REST_OF_DATE]), *(one["date"] for one in found.values())])
    )
    numbers, new = numbered(dates, plain.strings)
    rest, *ids = np.split(numbers[places], np.cumsum([1, *map(len, found.values())]))
    date_ids = dict(zip(found, ids, strict=False))

    def source(shard: Shard) -> tuple[np.ndarray, None]:
        ids, starts, sizes = plain.ids(shard), *found[shard.key].select("start", "size").to_numpy().T
        ids[spans(starts, sizes)], ids[starts] = rest, date_ids[shard.key]
        return ids, None

    return Attribute(pl.concat([plain.strings, new], rechunk=True), source, plain.stamp), int(rest[0])


def _written_dates(index: Index, parts: tuple[np.ndarray, np.ndarray], shard: Shard) -> pl.DataFrame:
    tokens = index.tokens(shard)
    opens = tokens.opens_sentence()
    rows = [
        (start, end - start, date.isoformat())
        for start, end, date in terms.written_dates(index.types, tokens.ids, parts, index.language)
        if not opens[start + 1 : end].any()
    ]
    return pl.DataFrame(rows, {"start": pl.Int64, "size": pl.Int64, "date": pl.String}, orient="row")
