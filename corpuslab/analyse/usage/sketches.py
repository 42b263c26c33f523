"""A word's collocates by grammatical relation."""

from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from corpuslab.analyse.groups import Grouping, Groups, group_clauses, ranking
from corpuslab.analyse.lexis.units import index_with_words
from corpuslab.analyse.stats import log_dice
from corpuslab.analyse.usage.relations import NAMES, Relations, lemma_test
from corpuslab.errors import CorpusError
from corpuslab.query.attribute_names import UPOS
from corpuslab.query.hits import Hits
from corpuslab.store.views import StoredCorpus
from corpuslab.validate import require_choice, require_number

COLUMNS = ("relation", "item", "frequency", "log_dice", "query")
SENTENCE_TOKENS = 50  # that are read around a hit, or so


def word_sketch(
    corpus: StoredCorpus,
    lemma: str,
    upos: str | None = None,
    group: Grouping | None = None,
    *,
    min_frequency: int = 1,
    limit: int | None = None,
) -> pd.DataFrame:
    """Sums up how a word is used: its collocates by grammatical relation, the most typical first.

    The columns are `relation, item, frequency, log_dice, query`. `frequency` counts the word's uses with that
    collocate, and `query` gives just those lines. `upos`, such as "NOUN", keeps one part of speech. With
    `group`, a column or periods, each group is sketched by itself. `limit` is for each relation.
    It needs `cl.annotate(corpus, syntax=True)`. `cl.plot.word_sketch` sets it out as a dictionary entry.

    >>> cl.word_sketch(corpus, "bilancio", limit=5)
    """
    require_word(lemma)
    if upos is not None:
        require_choice("part of speech", upos, UPOS.split())
    require_number("min_frequency", min_frequency)
    require_number("limit", limit, optional=True)
    index_with_words(corpus)
    test = lemma_test(lemma := lemma.strip()) + f' & upos="{upos}"' * bool(upos)
    notes = {"query": lemma, "upos": upos, "unit": "lemma", "min_frequency": min_frequency}
    if group is None:
        table, sizes = _sketch(corpus, test, min_frequency, limit)
        return corpus.result(table, **notes, **sizes)
    groups, tables, by_group = Groups.of(corpus, group), [], {}
    groups.require_free(*COLUMNS)
    by_document = Relations(corpus, f"[{test}]").search.by_document()
    hits = groups.sums({"_hits": by_document})["_hits"]
    for number, (name, clause) in enumerate(zip(groups.names, group_clauses(groups, group), strict=True)):
        if hits[number]:
            table, by_group[name] = _sketch(groups.view(corpus, number), test, min_frequency, limit)
            tables.append(
                table.select(pl.lit(name).alias(groups.column), *COLUMNS[:-1], pl.col("query") + clause)
            )
    if not tables:
        tables = [_sketch(corpus, test, 1, 0)[0].select(pl.lit("").alias(groups.column), pl.all())]
    grouping = {"group": groups.column, "groups": by_group, "ranking": ranking(corpus, group, groups)}
    return corpus.result(pl.concat(tables), **notes, **grouping, hits=int(by_document.sum()))


def require_word(word: object) -> None:
    if not isinstance(word, str) or not word.strip() or word.lstrip().startswith("["):
        raise CorpusError(f'Give one word as it is spelt, such as "casa", not {word!r}.')


def _sketch(
    corpus: StoredCorpus, test: str, min_frequency: int, limit: int | None
) -> tuple[pl.DataFrame, dict[str, Any]]:
    """The table for one view; and its `hits`, and how many collocates each relation has `listed` if uncut."""
    relations = Relations(corpus, f"[{test}]")

    def contexts(hits: Hits) -> tuple[int, np.ndarray]:
        return len(hits.starts), relations.contexts(hits.text, hits.starts)["context"].to_numpy()

    hits, found = zip(*relations.search.map(contexts, SENTENCE_TOKENS), strict=True)
    distinct, counts = np.unique(np.concatenate(found), return_counts=True)
    table = relations.described(distinct).with_columns(frequency=counts)
    in_relation = table.select(pl.sum("frequency").over("relation")).to_series().to_numpy()
    own = np.maximum(relations.frequencies(table), 1)  # a sign tagged as a noun is in no word list
    table = table.with_columns(log_dice=log_dice(counts, in_relation, own))
    table = table.filter(pl.col("frequency") >= min_frequency).sort(
        pl.col("relation").cast(pl.Enum(NAMES)), -pl.col("log_dice").round(9), "item"
    )
    listed = dict(table.group_by("relation", maintain_order=True).len().rows())
    if limit is not None:
        table = table.filter(pl.int_range(pl.len()).over("relation") < limit)
    queries = f"[{test} & " + relations.conditions(table) + "]"
    return table.with_columns(query=queries).select(COLUMNS), {"hits": sum(hits), "listed": listed}
