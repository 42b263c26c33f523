"""`coded("scheme", "code")` in a query: the lines that people gave a code, as tokens."""

import numpy as np
import polars as pl

from corpuslab.errors import CorpusError
from corpuslab.query import pattern as p
from corpuslab.query.kwic import token_spans
from corpuslab.query.text import Spans, Text
from corpuslab.store import codes as store
from corpuslab.store.labels import class_named
from corpuslab.store.views import StoredCorpus


def coded_query(scheme: str, code: str, coder: str | None = None) -> str:
    return f"coded({', '.join(map(p.in_quotes, filter(None, [scheme, code, coder])))})"


def coded_lines(corpus: StoredCorpus, wanted: p.Coded, query: str) -> pl.DataFrame:
    """`index, start, end`: each line's document, by its number in the view, and its characters."""
    folder, coder, code = corpus.folder, wanted.coder, wanted.code
    try:
        store.require_scheme(folder, wanted.scheme)
        known = [*store.declared(folder).get(wanted.scheme, []), *store.in_use(folder, wanted.scheme)]
        code = code and class_named(code, known, "code")
        coder = coder and class_named(coder, store.coders(folder), "coder")
    except CorpusError as error:
        raise p.QueryError(str(error), query, wanted.place) from None
    given = store.every_code(corpus, wanted.scheme)
    lines = store.settled(given.filter(coder=coder) if coder else given)
    numbers = corpus.table(["id"]).with_row_index()
    lines = (lines.filter(code=code) if code else lines).join(numbers, left_on="document", right_on="id")
    return lines.select(pl.col("index").cast(pl.Int64), "start", "end").sort(pl.all())


def coded_hits(text: Text, lines: pl.DataFrame) -> Spans:
    """Those of one text, in order."""
    own = lines.filter(
        pl.col("index").is_between(text.document_range.start, text.document_range.stop, "left")
    )
    if own.is_empty():
        return np.arange(0), np.arange(0)
    rows = text.view.rows[own["index"].to_numpy()]
    return token_spans(text, rows, own["start"].to_numpy(), own["end"].to_numpy())
