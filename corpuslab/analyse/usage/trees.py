"""One sentence with its dependency tree."""

import numpy as np
import pandas as pd
import polars as pl

from corpuslab.errors import CorpusError
from corpuslab.index.attributes import attribute
from corpuslab.index.build import Index, open_index
from corpuslab.index.open_attributes import present_attributes
from corpuslab.index.token_table import token_table
from corpuslab.query.hits import Search
from corpuslab.query.view_index import lengths
from corpuslab.store.shards import Shard
from corpuslab.store.views import StoredCorpus

Place = tuple[Index, Shard, int, int]  # the first token of a hit, and the one past its last


def tree(corpus: StoredCorpus, line: str | pd.Series | pd.DataFrame) -> pd.DataFrame:
    """Shows how a sentence is built: which word depends on which. `cl.plot.tree` draws it.

    `line` is a row of a concordance, or a query, whose first hit is taken. The columns are `position, word,
    lemma, upos, head, deprel`, `entity` if there are names, and whether the token is in the `match`.
    It needs `cl.annotate(corpus, syntax=True)`.

    >>> cl.tree(corpus, cl.concordance(corpus, "bilancio").iloc[0])
    """
    index, shard, start, end = _first_hit(corpus, line) if isinstance(line, str) else _of_line(corpus, line)
    names = ["word", "lemma", "upos", "head", "deprel"]
    attributes = {name: attribute(index, name) for name in names[::-1]}
    if "entity" in present_attributes(index):
        attributes["entity"] = attribute(index, "entity", may_lack=True)
        names.append("entity")
    starts = index.tokens(shard).document_starts
    rows = np.searchsorted(starts, [start], "right") - 1
    table = token_table(index, shard, rows, attributes)
    places = starts[rows[0]] + np.arange(table.height)
    table = table.with_columns(
        pl.col("head").cast(pl.Int64, strict=False), match=(places >= start) & (places < end)
    )
    table = table.filter(pl.col("sentence") == pl.col("sentence").filter("match").first())
    return corpus.result(table.select("position", *names, "match"))


def _first_hit(corpus: StoredCorpus, query: str) -> Place:
    search = Search(corpus, [query])
    for hits in search.map(lambda hits: hits):
        if len(hits.starts):
            number = np.searchsorted(search.view.offsets, hits.starts[0], "right") - 1
            start, end = (int(edge[0] - search.view.offsets[number]) for edge in (hits.starts, hits.ends))
            return search.index, search.index.shards[number], start, end
    raise CorpusError(f"Nothing matches {query}, so there is no sentence to show.")


def _of_line(corpus: StoredCorpus, line: object) -> Place:
    row = line.iloc[0] if isinstance(line, pd.DataFrame) and len(line) else line
    if not isinstance(row, pd.Series) or not {"document", "start", "end"} <= set(row.index):
        raise CorpusError("line must be a query, or a row of cl.concordance, such as lines.iloc[0].")
    if pd.isna(row["start"]):
        raise CorpusError("This line has no place in its document's text. Give a query for it instead.")
    index = open_index(corpus.where(id=row["document"]))
    if not index.shards:
        raise CorpusError(f"The document {row['document']!r} of this line is not in this corpus or view.")
    shard, tokens = index.shards[0], index.tokens(index.shards[0])
    text = shard.read(["text"], shard.rows).item()
    # Tokens are the text without its spaces, so the characters before a place tell its token.
    before = lengths(pl.Series([text[: int(row[edge])] for edge in ("start", "end")]), np.arange(2))
    ends = np.cumsum(lengths(index.types, tokens.ids[tokens.places(shard.rows)]))
    start, end = np.searchsorted(ends, before, "right") + tokens.document_starts[shard.rows[0]]
    if start == end:
        raise CorpusError("This line is not in its document's text any more. Make the concordance again.")
    return index, shard, int(start), int(end)
