"""Coded lines, and how often each code was given."""

import warnings

import numpy as np
import pandas as pd
import polars as pl

from corpuslab.analyse.groups import Grouping, Groups, group_clauses
from corpuslab.analyse.stats import wilson
from corpuslab.analyse.usage.code_sheets import lost_note
from corpuslab.errors import CorpusError, counted
from corpuslab.query.coded import coded_query
from corpuslab.store import codes as store
from corpuslab.store.codes import PLACE
from corpuslab.store.labels import class_named
from corpuslab.store.views import StoredCorpus
from corpuslab.validate import require_flags, require_number

COLUMNS = ["left", "match", "right", "code", "coder", "scheme", *PLACE, "time"]
COUNTS = ["scheme", "code", "frequency", "lines", "share", "low", "high", "query"]


def _given(corpus: StoredCorpus, scheme: str | None, coder: str | None) -> pl.DataFrame:
    if scheme is not None:
        store.require_scheme(corpus.folder, scheme)
    given = store.every_code(corpus, scheme)
    return given if coder is None else given.filter(coder=_coder(corpus, coder))


def _coder(corpus: StoredCorpus, name: str) -> str:
    return class_named(name, store.coders(corpus.folder), "coder")


def _found(given: pl.DataFrame) -> pl.DataFrame:
    if lost := int(given["lost"].sum()):
        warnings.warn(lost_note(lost), stacklevel=5)
    return given.filter(~pl.col("lost"))


def _in_groups(corpus: StoredCorpus, groups: Groups, lines: pl.DataFrame) -> pl.DataFrame:
    """Each line once for each of its document's groups."""
    groups.require_free(*COLUMNS, *COUNTS)
    ids = corpus.table(["id"]).with_row_index()
    documents = lines.join(ids, left_on="document", right_on="id", how="left", maintain_order="left")["index"]
    places, numbers = groups.find(documents.cast(pl.Int64))
    return lines[places].hstack(groups.rows[numbers])


def codes(
    corpus: StoredCorpus,
    scheme: str | None = None,
    *,
    coder: str | None = None,
    group: Grouping | None = None,
    lost: bool = False,
) -> pd.DataFrame:
    """Lists the coded concordance lines of a corpus or view, a row for each coder's code.

    The columns are `left, match, right, code, coder, scheme, document, start, end, time`, and the `group`'s.
    `start` and `end` are the match's place in the text as it is now. A code whose match is gone is told of in
    a warning; `lost=True` lists those instead, with their lines as they were. `cl.agreement` and
    `cl.disagreements` take this table.

    >>> cl.codes(corpus)
    """
    require_flags(lost=lost)
    if lost and group is not None:
        raise CorpusError("Lost codes are not grouped, since their documents may be gone. Leave group out.")
    given = _given(corpus, scheme, coder)
    lines = (given.filter("lost") if lost else _found(given)).select(COLUMNS)
    if group is not None:
        lines = _in_groups(corpus, Groups.of(corpus, group), lines)
    return corpus.result(lines, lost=int(given["lost"].sum()))


def code_counts(
    corpus: StoredCorpus,
    scheme: str | None = None,
    *,
    group: Grouping | None = None,
    coder: str | None = None,
    confidence: float = 0.95,
) -> pd.DataFrame:
    """Tells what share of the coded lines has each code, in all or in each group, with Wilson's interval.

    The columns are the `group`'s and `scheme, code, frequency, lines, share, low, high, query`. `lines` are
    all the coded lines of the group, and a group with none has no rows. A line counts once: with the code
    that most coders gave it, or with that of one `coder`. A line on which the coders are tied is left out,
    with a warning. `attrs["disputed"]` is how many lines have different codes. `query` gives the row's lines
    to `cl.concordance`, `cl.trend` and others.

    >>> cl.code_counts(corpus, group="source")
    """
    require_number("confidence", confidence, least=0.5, most=0.9999, whole=False)
    every = _given(corpus, scheme, coder)
    given, name = _found(every), None if coder is None else _coder(corpus, coder)
    lines, keys = store.settled(given).select("scheme", "code", "document"), []
    if tied := lines["code"].null_count():
        left_out = f"The coders are tied on {counted(tied, 'line')}, which no count includes."
        warnings.warn(f"{left_out} cl.disagreements lists the lines, for one more coder.", stacklevel=4)
        lines = lines.drop_nulls("code")
    totals, parts = lines.select("scheme").unique(maintain_order=True), pl.DataFrame({"query": [""]})
    if group is not None:
        groups = Groups.of(corpus, group)
        lines, keys = _in_groups(corpus, groups, lines), groups.keys
        parts = groups.rows.with_columns(query=pl.Series(group_clauses(groups, group), dtype=pl.String))
    whole = [*keys, "scheme"]
    table = (
        totals.join(parts, how="cross", maintain_order="left_right")
        .join(lines.group_by(whole).len("lines"), on=whole, maintain_order="left")
        .join(_known_codes(corpus, given), on="scheme", maintain_order="left_right")
        .join(
            lines.group_by(*whole, "code").len("frequency"), [*whole, "code"], "left", maintain_order="left"
        )
        .with_columns(pl.col("frequency", "lines").fill_null(0).cast(pl.Int64))
        .with_columns(share=pl.col("frequency") / pl.col("lines"))
    )
    ends = np.reshape(
        [wilson(share, n, confidence) for share, n in table.select("share", "lines").rows()], (-1, 2)
    )
    queries = [coded_query(row["scheme"], row["code"], name) + row["query"] for row in table.to_dicts()]
    table = table.with_columns(low=ends[:, 0], high=ends[:, 1], query=pl.Series(queries, dtype=pl.String))
    disputed = given.group_by("scheme", *PLACE).agg(pl.col("code").n_unique() > 1)["code"].sum()
    notes = {"group": keys[0] if keys else None, "confidence": confidence, "lost": int(every["lost"].sum())}
    return corpus.result(table.select(*keys, *COUNTS), disputed=int(disputed), **notes)


def _known_codes(corpus: StoredCorpus, given: pl.DataFrame) -> pl.DataFrame:
    """`scheme, code`: those that a scheme lists, in its order, or else those that were given."""
    listed = [(scheme, code) for scheme, names in store.declared(corpus.folder).items() for code in names]
    used = given.select("scheme", "code").sort("code")
    return pl.concat([pl.DataFrame(listed, used.schema, orient="row"), used]).unique(maintain_order=True)
