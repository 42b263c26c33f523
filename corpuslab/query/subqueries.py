"""The hits that are made from other hits: `meet`, `within`, `containing`, conditions on labels, and `as`.

No hit lies inside another, so the starts of a pattern's hits rise, and so do their ends.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import reduce
from itertools import groupby

import numpy as np
import polars as pl

from corpuslab.arrays import run_starts, spans
from corpuslab.errors import CorpusError
from corpuslab.index.attributes import Attribute
from corpuslab.query import match
from corpuslab.query import pattern as p
from corpuslab.query.pattern import Query
from corpuslab.query.text import Spans, Text
from corpuslab.query.token_tests import Tests

BATCH = 4096  # so many starting places are followed at a time, where every way to match is kept
MAX_ITEM_TOKENS = 50_000_000
ABSENT = -1  # the place of a label on an optional token that is not there
Places = dict[str, np.ndarray]  # for each label, its token in each match


def structures(text: Text, unit: str, wanted: np.ndarray | None) -> Spans:
    """The view's sentences or documents. `wanted` has a flag for each document of the view."""
    starts = text.starts(unit == "s")
    if wanted is not None:
        starts = starts[wanted[text.view.documents(text.rows(starts))]]
    return text.around(starts, unit == "s")


def in_one_sentence(text: Text, starts: np.ndarray, ends: np.ndarray) -> Spans:
    kept = ends <= text.around(starts, True)[1]
    return starts[kept], ends[kept]


def meeting(text: Text, query: Query, meet: p.Meet) -> Spans:
    """Distances are counted from the near end of one hit to that of the other. Two that overlap have none."""
    query = replace(query, within_sentence=query.within_sentence or meet.within_sentence)
    starts, ends = text.hits(replace(query, pattern=meet.first))
    other_starts, other_ends = text.hits(replace(query, pattern=meet.second))
    if meet.way:
        reached = match.reached(text, replace(query, pattern=meet.way), meet.side, other_starts, other_ends)
        kept = np.isin(ends - 1 if meet.side == 1 else starts, reached)
        return starts[kept], ends[kept]
    (first, past), (least, most) = text.around(starts, query.within_sentence), meet.distance
    before = _any_between(other_ends - 1, np.maximum(starts + least, first), starts + min(most, -1))
    after = _any_between(other_starts, ends - 1 + max(least, 1), np.minimum(ends + most, past) - 1)
    return starts[before | after], ends[before | after]


def _any_between(places: np.ndarray, firsts: np.ndarray, lasts: np.ndarray) -> np.ndarray:
    return np.searchsorted(places, firsts) < np.searchsorted(places, lasts, "right")


def prepare(tests: Tests, narrow: p.Narrowed, query: Query) -> None:
    """Refuses what names no attribute, and readies the tests of labelled tokens."""
    if narrow.item:
        tests.name(replace(narrow.item, expression=""), query)
    for test in p.nodes(narrow.condition) if narrow.condition else ():
        if isinstance(test, p.Has) and test.expression:
            tests.add(replace(query, pattern=_of_token(test)[1]))
        elif isinstance(test, p.Has):
            tests.name(_of_token(test)[1], query)


def narrowed(
    text: Text, query: Query, narrow: p.Narrowed, beginnings: Callable[[Text, Query], np.ndarray]
) -> Spans:
    """A hit is a match that meets all the clauses and lies inside no other that does."""
    query = Query(query.text, narrow.pattern, query.within_sentence or narrow.within_sentence)
    if narrow.condition or _may_shorten(narrow):
        found = [np.zeros((2, 0), np.int64)]
        for places in _matches(text, query, narrow, beginnings(text, query)):
            found.append(np.array(match.outermost(places["match"], places["matchend"] + 1)))
        starts, ends = match.outermost(*np.hstack(found))
    else:
        starts, ends = text.hits(query)
        least, most = _allowed_ends(text, query, narrow, starts)
        kept = (least <= ends) & (ends <= most)
        starts, ends = starts[kept], ends[kept]
    if narrow.item:
        listed = text.tests.listed(text.tests.name(replace(narrow.item, expression=""), query))
        shown = counted(text, replace(query, pattern=replace(narrow, item=None)), starts, ends)
        kept = (items(text, listed, *shown) == narrow.item.expression).to_numpy()
        starts, ends = starts[kept], ends[kept]
    return starts, ends


def _may_shorten(narrow: p.Narrowed) -> bool:
    """Whether a match may pass where the longer one around it does not."""
    if isinstance(narrow.pattern, p.Subquery) or all(
        isinstance(one, p.Test) for one in p.parts_of(narrow.pattern)
    ):
        return False
    return narrow.longest is not None or any(
        (clause.kind == "within") != clause.negated
        and not (isinstance(clause.other, p.Structure) and clause.other.unit == "doc")
        for clause in narrow.clauses
    )


def _allowed_ends(text: Text, query: Query, narrow: p.Narrowed, starts: np.ndarray) -> Spans:
    """The least and the most that the end of a match from each of these places may be."""
    least, most = starts + 1, text.around(starts, query.within_sentence)[1]
    if narrow.longest is not None:
        most = np.minimum(most, starts + narrow.longest)
    for clause in narrow.clauses:
        other_starts, other_ends = text.hits(Query(query.text, clause.other))
        if clause.kind == "within":  # up to the end of the last that has begun
            last = np.append(0, other_ends)[np.searchsorted(other_starts, starts, "right")]
        else:  # it contains none until the next one ends
            last = np.append(other_ends, text.past + 1)[np.searchsorted(other_starts, starts)] - 1
        if (clause.kind == "within") != clause.negated:
            most = np.minimum(most, last)
        else:
            least = np.maximum(least, last + 1)
    return least, most


def _matches(text: Text, query: Query, narrow: p.Narrowed, starts: np.ndarray) -> Iterator[Places]:
    """Every way to match from these places that meets the clauses, a batch at a time."""
    walk, (least, most) = match.Walk(text, query), _allowed_ends(text, query, narrow, starts)
    possible, steps = np.flatnonzero(least <= most), []
    for is_label, run in groupby(p.parts_of(query.pattern), lambda part: isinstance(part, p.Label)):
        parts = list(run)
        steps += parts if is_label else [p.series(parts)]
    for first in range(0, len(possible), BATCH):
        numbers = possible[first : first + BATCH]
        at = starts[numbers]
        places: Places = {}
        for step in steps:
            going, ends = walk.apart(step, at, most[numbers])
            places = {name: values[going] for name, values in places.items()}
            if isinstance(step, p.Label):
                places[step.name] = np.where(ends > at[going], ends - 1, ABSENT)
            numbers, at = numbers[going], ends
        places |= {"match": starts[numbers], "matchend": at - 1}
        kept = at >= least[numbers]
        if narrow.condition:
            kept &= _holds(text, query, narrow.condition, places)
        yield {name: values[kept] for name, values in places.items()}


def _of_token(test: p.Has) -> tuple[str, p.Has]:
    """`a.lemma="x"` as its label, and the test of that token."""
    label, _, attribute = test.attribute.partition(".")
    return label, replace(test, attribute=attribute)


def _holds(text: Text, query: Query, test: p.Test, places: Places) -> np.ndarray:
    """What is said of an absent token is false."""
    match test:
        case p.Has():
            label, own = _of_token(test)
            return text.passes(own, places[label]) & (places[label] != ABSENT)
        case p.Same():
            return _are_same(text, query, test, places)
        case p.Present(label):
            return places[label] != ABSENT
        case p.Not(opposite):
            return ~_holds(text, query, opposite, places)
    assert isinstance(test, p.All | p.Some)
    join = np.logical_and if isinstance(test, p.All) else np.logical_or
    return reduce(join, (_holds(text, query, one, places) for one in test.tests))


def _are_same(text: Text, query: Query, test: p.Same, places: Places) -> np.ndarray:
    (one, first), (other, second) = _of_token(test.first), _of_token(test.second)
    names = [text.tests.name(side, query) for side in (first, second)]
    read = text.tests.listed if first.any_case or "lemma" in names else text.tests.attribute
    ids = [text.ids(read(name), places[label]) for name, label in zip(names, (one, other), strict=True)]
    if names[0] != names[1]:
        ids = [read(name).strings.gather(own).to_numpy() for name, own in zip(names, ids, strict=True)]
    return (ids[0] == ids[1]) & (places[one] != ABSENT) & (places[other] != ABSENT)


def counted(text: Text, query: Query, starts: np.ndarray, ends: np.ndarray) -> Spans:
    """These hits, or the target of each if the query marks one: the first token that it can be."""
    if not p.has_target(query.pattern) or not len(starts):
        return starts, ends
    narrow, within_sentence = p.Narrowed(query.pattern), query.within_sentence
    while isinstance(outer := narrow.pattern, p.Meet | p.Narrowed):
        narrow = outer if isinstance(outer, p.Narrowed) else p.Narrowed(outer.first)
        within_sentence |= outer.within_sentence
    distinct, found = run_starts(starts), []  # a hit comes once for each of its groups
    query = Query(query.text, narrow.pattern, within_sentence)
    for places in _matches(text, query, narrow, starts[distinct]):
        whole = places["matchend"] + 1 == ends[np.searchsorted(starts, places["match"])]
        found.append([places["match"][whole], places[p.TARGET][whole]])
    owners, targets = np.hstack(found)
    order = np.lexsort((targets, targets == ABSENT, owners))
    targets = targets[order][np.searchsorted(owners[order], starts)]
    return targets.clip(min=0), targets + 1


def items(text: Text, attribute: Attribute, starts: np.ndarray, ends: np.ndarray) -> pl.Series:
    """The values of each stretch of tokens, with spaces between them."""
    sizes = ends - starts
    if sizes.sum() > MAX_ITEM_TOKENS:
        raise CorpusError("These matches are too long to list. Bound the query's repeats, as in {0,5}.")
    words = attribute.strings.gather(text.ids(attribute, spans(starts, sizes)))
    if sizes.max(initial=0) > 1:
        tokens = pl.DataFrame({"hit": np.repeat(np.arange(len(sizes)), sizes), "item": words})
        joined = (
            tokens.set_sorted("hit").group_by("hit", maintain_order=True).agg(pl.col("item").str.join(" "))
        )
        return joined["item"]
    return (
        words if sizes.all() else pl.repeat("", len(sizes), eager=True).scatter(np.flatnonzero(sizes), words)
    )
