"""The words that keep a query company."""

import numpy as np
import pandas as pd
import polars as pl

from corpuslab.analyse.groups import Grouping, Groups, group_clauses, ranking
from corpuslab.analyse.stats import log_dice
from corpuslab.errors import CorpusError
from corpuslab.language.terms import StopWords, is_stop_word
from corpuslab.query import pattern as p
from corpuslab.query.hits import Hits, Search
from corpuslab.query.match import covered, reached
from corpuslab.query.parse import enclosed, in_cql, parse_relation, token_for
from corpuslab.query.view_index import folded_attribute
from corpuslab.store.views import StoredCorpus
from corpuslab.validate import require_choice, require_number

MEASURES = ("log_dice", "mi", "t_score", "log_likelihood")
COLUMNS = ("item", "frequency", "corpus_frequency", "expected", *MEASURES, "query")
MAX_WINDOW = 1000


def collocations(
    corpus: StoredCorpus,
    query: str,
    window: int | tuple[int, int] = 5,
    *,
    pattern: str | None = None,
    unit: str = "word",
    group: Grouping | None = None,
    sort: str = "log_dice",
    min_frequency: int = 3,
    stop_words: StopWords = False,
    limit: int | None = None,
    inflected: bool = False,
) -> pd.DataFrame:
    """Finds the words that go with a query: those that stand near its hits more often than by chance.

    The columns are `item, frequency, corpus_frequency, expected, log_dice, mi, t_score, log_likelihood,
    query`, and the best by `sort` come first. `frequency` counts the item near the hits, and `query` gives
    just those lines. With `group`, a column or periods, each group is studied by itself: its name is the
    first column, and `limit` is for each.

    A collocate is a word, or with `unit="lemma"` a lemma, within `window` tokens of a hit: one number, or
    (left, right). Windows stay in the document, or in the sentence for a query that ends `within s`.
    A token near two hits counts once. `pattern` is CQL: one token, such as `[upos="ADJ"]`, keeps those
    collocates; a sequence with `_` for the hit replaces the window, and its far end is the collocate.

    >>> cl.collocations(corpus, '[lemma="approvare"]', pattern='_ [upos="DET"]? [upos="NOUN"]', unit="lemma")
    """
    require_choice("unit", unit, ("word", "lemma"))
    require_choice("measure", sort, (*MEASURES, "frequency"))
    require_number("min_frequency", min_frequency)
    require_number("limit", limit, optional=True)
    near = _Neighbours(corpus, query, window, pattern, inflected)
    choices = unit, sort, min_frequency, stop_words, limit
    asked = {"query": query, "unit": unit, "sort": sort, "min_frequency": min_frequency}
    asked["stop_words"] = stop_words is not False
    if group is None:
        table, sizes = _ranked(near, *choices)
        return corpus.result(table, **asked, **sizes)
    groups, tables, by_group = Groups.of(corpus, group), [], {}
    groups.require_free(*COLUMNS)
    hits = groups.sums({"_hits": (by_document := near.search.by_document())})["_hits"]
    for number, (name, clause) in enumerate(zip(groups.names, group_clauses(groups, group), strict=True)):
        if hits[number]:
            own = _Neighbours(groups.view(corpus, number), query, window, pattern, inflected)
            table, by_group[name] = _ranked(own, *choices)
            tables.append(
                table.select(pl.lit(name).alias(groups.column), *COLUMNS[:-1], pl.col("query") + clause)
            )
    table = pl.concat(
        tables or [_ranked(near, *choices)[0].select(pl.lit("").alias(groups.column), pl.all())]
    )
    notes = {"hits": int(by_document.sum()), "group": groups.column, "groups": by_group}
    return corpus.result(table, **asked, **notes, ranking=ranking(corpus, group, groups))


def _ranked(
    near: "_Neighbours", unit: str, sort: str, min_frequency: int, stop_words: StopWords, limit: int | None
) -> tuple[pl.DataFrame, dict[str, int]]:
    """The collocates in one view, and the `hits, tokens, slots` that their measures rest on.

    `listed` is how many there are without the limit.
    """
    search = near.search
    index, attribute = search.index, folded_attribute(search.index, unit)
    is_word = search.view.is_word

    def collocates(hits: Hits) -> tuple[int, int, np.ndarray]:
        places, slots = near.places(hits)
        places = places[is_word.take(hits.text.types(places))]
        return len(hits.starts), slots, hits.text.ids(attribute, places)

    together, hits, slots = np.zeros(len(attribute.strings), np.uint32), 0, 0
    for found, looked_at, ids in search.map(collocates, near.context):
        hits, slots = hits + found, slots + looked_at
        np.add.at(together, ids, np.uint32(1))
    slots = max(slots, hits) if near.side else slots  # a hit that the pattern does not fit had its chance too
    frequency, tokens = search.view.frequencies(unit), int(search.view.document_tokens.sum())
    ids = np.flatnonzero(together >= max(min_frequency, 1))
    if stop_words is not False:
        ids = ids[~is_stop_word(attribute.strings.gather(ids), index.language, stop_words)]
    counts = {"frequency": together[ids].astype(np.int64), "corpus_frequency": frequency[ids]}
    scores = association(together[ids], hits, frequency[ids], tokens, slots)
    # Log-likelihood is as high for a word that shuns the query as for one that seeks it.
    shuns = (together[ids] < scores["expected"]) & (sort == "log_likelihood")
    strength = np.where(shuns, 1, -1) * (counts | scores)[sort].round(9)
    items, best = _best(attribute.strings, ids, strength, limit)
    ranked = pl.DataFrame(
        {"item": items} | {name: values[best] for name, values in (counts | scores).items()}
    )
    sizes = {"hits": hits, "tokens": tokens, "slots": slots, "listed": len(ids)}
    return ranked.with_columns(query=near.queries(items, unit)), sizes


def _best(
    strings: pl.Series, ids: np.ndarray, keys: np.ndarray, limit: int | None
) -> tuple[pl.Series, np.ndarray]:
    """The spellings and places of the ids with the least keys, in order. Spelling settles a tie."""
    places = np.arange(len(ids))
    if limit is not None and limit < len(ids):  # only those that may make the list need their spelling
        places = np.flatnonzero(keys <= np.partition(keys, limit)[limit])
    spelt = strings.gather(ids[places])
    by_spelling = spelt.arg_sort().to_numpy()
    order = by_spelling[np.argsort(keys[places[by_spelling]], kind="stable")][:limit]
    return spelt.gather(order), places[order]


def association(
    together: np.ndarray, hits: int, frequency: np.ndarray, tokens: int, slots: int
) -> dict[str, np.ndarray]:
    """The measures, for collocates seen `together` times in the `slots` tokens around the hits (Evert 2008).

    With one slot a hit, as for the next word, they are the usual measures of a bigram.
    """
    together, frequency = np.asarray(together, float), np.asarray(frequency, float)
    expected = slots * frequency / max(tokens, 1)
    observed = [together, slots - together, frequency - together, tokens - slots - frequency + together]
    cells = [expected, slots - expected, frequency - expected, tokens - slots - frequency + expected]
    terms = [
        seen * np.log(np.divide(seen, due, out=np.ones_like(seen), where=(seen > 0) & (due > 0)))
        for seen, due in zip(observed, cells, strict=True)
    ]
    return {
        "expected": expected,
        "log_dice": log_dice(together, hits, frequency),
        "mi": np.log2(together / expected),
        "t_score": (together - expected) / np.sqrt(together),
        "log_likelihood": (2 * np.sum(terms, axis=0)).clip(min=0),
    }


def window_sides(window: int | tuple[int, int]) -> tuple[int, int]:
    sides = tuple(window) if isinstance(window, list | tuple) else (window, window)
    for side in sides:
        require_number("window", side)
    if len(sides) != 2 or not 0 < max(sides) <= MAX_WINDOW:
        raise CorpusError(f"window is 1 to {MAX_WINDOW} tokens, or a pair such as (0, 3), not {window!r}.")
    return sides


class _Neighbours:
    """Finds the tokens that count as a hit's company."""

    def __init__(
        self,
        corpus: StoredCorpus,
        query: str,
        window: int | tuple[int, int],
        pattern: str | None,
        inflected: bool,
    ) -> None:
        self.left, self.right = window_sides(window)
        self.search = Search(corpus, [query], inflected)
        self.node = in_cql(self.search.queries[0], inflected)
        self.relation: p.Query | None
        self.relation, self.side = (None, 0) if pattern is None else parse_relation(pattern)
        self.pattern = enclosed(pattern or "")
        if self.relation:
            if self.relation.within_sentence:
                self.search = Search(corpus, [f"{self.node} within s"])
            self.search.prepare(corpus, self.relation)
        self.context = (
            p.longest(self.relation.pattern) if self.relation and self.side else self.left + self.right
        )
        self.within_sentence = self.search.queries[0].within_sentence

    def queries(self, items: pl.Series, unit: str) -> pl.Series:
        """For each collocate, the query whose hits are its tokens near the node, each once."""
        where = self.pattern if self.side else f"{-self.right} {self.left}"  # of the node, from the collocate
        fits = f" within {self.pattern}" if self.relation and not self.side else ""
        before, after = token_for("\n", unit).split("\n")
        after += f" {self.node} {where}){fits}{' within s' * self.within_sentence}"
        return f"(meet {before}" + items.str.replace_all(p.SIGN, r"\$0") + after

    def places(self, hits: Hits) -> tuple[np.ndarray, int]:
        """The collocates' places, and how many places were open to them."""
        if self.relation and self.side:
            way = p.Query(self.relation.text, self.relation.pattern, self.within_sentence)
            places = reached(hits.text, way, self.side, hits.starts, hits.ends)
            return places, len(places)
        firsts, pasts = hits.text.around(hits.starts, self.within_sentence)  # which a hit lies inside
        lefts, rights = np.maximum(hits.starts - self.left, firsts), np.minimum(hits.ends + self.right, pasts)
        starts, ends = np.concatenate([lefts, hits.ends]), np.concatenate([hits.starts, rights])
        order = np.argsort(starts, kind="stable")
        places = covered(starts[order], ends[order])
        if self.relation and isinstance(self.relation.pattern, p.Test):
            return places[hits.text.passes(self.relation.pattern, places)], len(places)
        return places, len(places)
