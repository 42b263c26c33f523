"""The two words behind each hit of a collocation's query: the node, which is studied, and its collocate.

A row of `collocations` counts the collocate's tokens, with `meet`. A row of a sketch counts the node's.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from corpuslab.arrays import run_starts, spans
from corpuslab.query import pattern as p
from corpuslab.query.match import Walk
from corpuslab.query.pattern import Query
from corpuslab.query.text import Spans, Text


def node_and_collocate(text: Text, query: Query, starts: np.ndarray, ends: np.ndarray) -> tuple[Spans, Spans]:
    """For some hits of the query. Where it names no collocate, that has no tokens."""
    while isinstance(inner := query.pattern, p.Narrowed):
        query = Query(query.text, inner.pattern, query.within_sentence or inner.within_sentence)
    if isinstance(inner, p.Meet):
        query = Query(query.text, inner.second, query.within_sentence or inner.within_sentence)
        firsts, pasts = text.hits(query)
        which = (_reaching if inner.way else _nearest)(text, query, inner, starts, ends)
        return (firsts[which], pasts[which]), (starts, ends)
    firsts, pasts = starts.copy(), starts.copy()
    if isinstance(inner, p.Test):
        found = _linked(text, inner, np.arange(len(starts)), starts)
        for _, hits, places in sorted(found, key=lambda one: _likelihood(one[0])):
            one_each = run_starts(hits)
            firsts[hits[one_each]], pasts[hits[one_each]] = places[one_each], places[one_each] + 1
    return (starts, ends), (firsts, pasts)


def _nearest(text: Text, node: Query, meet: p.Meet, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """For each hit, the number of the nearest node that it meets."""
    (firsts, pasts), (least, most) = text.hits(node), meet.distance
    opening, closing = text.around(starts, node.within_sentence)
    before = np.searchsorted(pasts - 1, starts + min(most, -1), "right") - 1
    after = np.searchsorted(firsts, ends - 1 + max(least, 1))
    left, right = pasts.take(before, mode="clip") - 1, firsts.take(after, mode="clip")
    has_left = (before >= 0) & (left >= np.maximum(starts + least, opening))
    has_right = (after < len(firsts)) & (right < np.minimum(ends + most, closing))
    return np.where(has_left & ~(has_right & (right - ends + 1 < starts - left)), before, after)


def _reaching(text: Text, node: Query, meet: p.Meet, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """For each hit, the number of a node from which the pattern of collocates leads to it."""
    assert meet.way
    (firsts, pasts), walk = text.hits(node), Walk(text, replace(node, pattern=meet.way), meet.side)
    edges, own = (pasts - 1, ends - 1) if meet.side == 1 else (firsts, starts)
    done = walk.through(meet.way, walk.beside(edges, past=True))
    began = np.abs(done.began)[:: meet.side]
    return np.searchsorted(edges, began[np.searchsorted(walk.last_tokens(done), own)])


def _linked(
    text: Text, test: p.Test, hits: np.ndarray, places: np.ndarray
) -> Iterator[tuple[p.Test, np.ndarray, np.ndarray]]:
    """Each test of a head or child within this one, with the hits that it holds for and the tokens it met."""
    passed = text.passes(test, places)
    hits, places = hits[passed], places[passed]
    if isinstance(test, p.All | p.Some) and len(hits):
        for one in test.tests:
            yield from _linked(text, one, hits, places)
    elif isinstance(test, p.Related) and len(hits):
        firsts, pasts = text.around(places, within_sentence=True)
        sizes = pasts - firsts
        others, hits, places = spans(firsts, sizes), hits.repeat(sizes), places.repeat(sizes)
        lower, upper = (places, others) if test.relation == "head" else (others, places)
        joined = text.heads(text.tests.attribute("head"), lower) == upper
        joined[joined] = text.passes(test.test, others[joined])
        yield test.test, hits[joined], others[joined]
        yield from _linked(text, test.test, hits[joined], others[joined])


def _likelihood(test: p.Test) -> tuple[bool, bool]:
    """Of several related tokens, the collocate is named by its lemma, and is rather no preposition."""
    parts = test.tests if isinstance(test, p.All) and test.tests else (test,)
    is_named = all(one.attribute == "lemma" for one in p.nodes(parts[0]) if isinstance(one, p.Has))
    return is_named, p.Has("upos", "ADP") not in parts
