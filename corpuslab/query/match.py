"""Matching a pattern over a text, for all starting places at once.

A hit is a match that lies inside no other match. So when two attempts reach the same place at the same point
of the pattern, only the one that began first matters, and there are never more attempts than tokens.
"""

from typing import NamedTuple

import numpy as np

from corpuslab.arrays import run_starts, spans
from corpuslab.query import pattern as p
from corpuslab.query.pattern import Pattern, Query, QueryError
from corpuslab.query.text import Text, stretches

# The work allowed, in steps of one attempt. Each pass over the attempts counts as at least PASS steps.
STEPS_PER_TOKEN, FREE_STEPS, PASS = 60, 20_000_000, 1000
MAX_APART = 16_000_000  # the attempts at one time, where none are merged
SHORT = 3  # up to so many repeats are taken one at a time


class Attempts(NamedTuple):
    """Matches in progress, in order of place. Going leftwards, all is negated.

    The end of one document or sentence and the start of the next are the same gap between tokens. To keep
    them apart, `at` and `limit` are counted on by the start of the stretch that they lie in.
    """

    at: np.ndarray  # the gap between tokens that each has reached
    began: np.ndarray
    limit: np.ndarray  # the end of its document or sentence
    stretch: np.ndarray

    def where(self, chosen: np.ndarray) -> "Attempts":
        places = np.flatnonzero(chosen) if chosen.dtype == bool else chosen
        return Attempts(*(values.take(places) for values in self))


class Walk:
    """Moves attempts through a pattern: rightwards (`side` 1) or leftwards (-1)."""

    def __init__(self, text: Text, query: Query, side: int = 1) -> None:
        self.text, self.query, self.side = text, query, side
        self.steps_left = FREE_STEPS + STEPS_PER_TOKEN * text.size
        self.is_apart = False

    def beside(self, tokens: np.ndarray, past: bool = False) -> Attempts:
        """Attempts that stand before these tokens, which are in order, or else just past them."""
        stretch, pasts = self.text.around(tokens, self.query.within_sentence)
        if self.side == 1:
            return Attempts(tokens + stretch + past, tokens, pasts + stretch, stretch)
        tokens, stretch = tokens[::-1], stretch[::-1]
        return Attempts(past - 1 - tokens - stretch, -tokens, -2 * stretch, -stretch)

    def last_tokens(self, attempts: Attempts) -> np.ndarray:
        """The token that each attempt has just passed, in order of the text."""
        gaps = attempts.at - attempts.stretch
        return gaps - 1 if self.side == 1 else -gaps[::-1]

    def apart(self, pattern: Pattern, at: np.ndarray, limits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Every match from each of these places: the number of its place, and its end.

        Each attempt has a stretch of its own, so that none is given up for an earlier one.
        """
        self.is_apart, numbers = True, np.arange(len(at))
        stretch = numbers * (self.text.past + 1)
        done = self.through(pattern, Attempts(at + stretch, numbers, limits + stretch, stretch))
        return done.began, done.at - done.stretch

    def through(self, pattern: Pattern, attempts: Attempts) -> Attempts:
        if not len(attempts.at):
            return attempts
        self._spend(len(attempts.at))
        match pattern:
            case p.Series(parts):
                for part in parts[:: self.side]:
                    attempts = self.through(part, attempts)
                return attempts
            case p.Choice(options):
                reached = self.through(options[0], attempts)
                for option in options[1:]:
                    reached = _merged(reached, self.through(option, attempts))
                return reached
            case p.Repeat():
                return self._repeat(pattern, attempts)
            case p.Gap():
                gaps = attempts.at - attempts.stretch
                marks = self.text.is_quotation_mark(gaps if self.side == 1 else -1 - gaps)
                return attempts._replace(at=attempts.at + (marks & (attempts.at < attempts.limit)))
            case p.Label(_, part):
                return self.through(part, attempts)
            case p.Edge(unit):
                gaps = self.side * (attempts.at - attempts.stretch)
                firsts, pasts = self.text.around(gaps.clip(max=self.text.past - 1), unit == "s")
                return attempts.where((gaps == firsts) | (gaps == pasts))
        if isinstance(pattern, p.Subquery):
            return self._over_hits(pattern, attempts)
        assert isinstance(pattern, p.Test)
        going = attempts.at < attempts.limit
        if pattern != p.ANY_TOKEN:
            going &= self._passes(pattern, attempts.at - attempts.stretch)
        attempts = attempts.where(going)
        return attempts._replace(at=attempts.at + 1)

    def _over_hits(self, pattern: Pattern, attempts: Attempts) -> Attempts:
        starts, ends = self.text.hits(Query(self.query.text, pattern, self.query.within_sentence))
        if self.side == -1:
            starts, ends = -ends[::-1], -starts[::-1]
        gaps = attempts.at - attempts.stretch
        attempts = attempts.where(np.isin(gaps, starts))
        reached = ends[np.searchsorted(starts, attempts.at - attempts.stretch)] + attempts.stretch
        return attempts._replace(at=reached).where(reached <= attempts.limit)

    def _passes(self, test: p.Test, at: np.ndarray) -> np.ndarray:
        return self.text.passes(test, at if self.side == 1 else -1 - at)

    def _spend(self, steps: int) -> None:
        self.steps_left -= max(steps, PASS)
        if self.steps_left < 0:
            raise QueryError(
                "This query has too many ways to match. Bound its repeats, as in {0,5}, "
                "name a word, or end it with: within s",
                self.query.text,
                max(0, *(self.query.text.rfind(sign) for sign in "*+{")),
            )

    def _repeat(self, repeat: p.Repeat, attempts: Attempts) -> Attempts:
        for _ in range(repeat.least):
            attempts = self.through(repeat.part, attempts)
        more = None if repeat.most is None else repeat.most - repeat.least
        # Attempts that are kept apart would each test the rest of the document.
        is_long = (more is None or more > SHORT) and (not self.is_apart or repeat.part == p.ANY_TOKEN)
        if is_long and isinstance(repeat.part, p.Test) and len(attempts.at):
            return self._run(repeat.part, attempts, more)
        reached, rounds = attempts, 0
        while len(attempts.at) and rounds != more:
            attempts, rounds = self.through(repeat.part, attempts), rounds + 1
            self._spend(len(reached.at))
            known = np.searchsorted(reached.at, attempts.at).clip(max=len(reached.at) - 1)
            attempts = attempts.where(
                (reached.at[known] != attempts.at) | (reached.began[known] > attempts.began)
            )
            reached = _merged(reached, attempts)
        return reached

    def _run(self, test: p.Test, attempts: Attempts, most: int | None) -> Attempts:
        """Up to `most` repeats of one token, at a cost that does not depend on how many there are."""
        reach = attempts.limit if most is None else np.minimum(attempts.limit, attempts.at + most)
        if self.is_apart and (reach - attempts.at).sum() > MAX_APART:
            self._spend(self.steps_left + 1)
        if test != p.ANY_TOKEN:
            reach = np.where(self._passes(test, attempts.at - attempts.stretch), reach, attempts.at)
            places = covered(attempts.at, reach)
            self._spend(len(places))
            stretch = attempts.stretch[stretches(attempts.at, places)]
            stops = np.append(places[~self._passes(test, places - stretch)], reach.max())
            reach = np.minimum(reach, stops[np.searchsorted(stops, attempts.at)])
        # Each attempt covers the gaps from `at` to `reach`, and both only grow from one attempt to the next.
        gaps = covered(attempts.at, reach + 1)
        self._spend(len(gaps))
        first = np.searchsorted(np.maximum.accumulate(reach), gaps)
        if (np.diff(attempts.began) < 0).any():
            first = _earliest(attempts.began, first, np.searchsorted(attempts.at, gaps, "right"))
        return attempts.where(first)._replace(at=gaps)


def covered(starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Each place that lies in one of these stretches, once. The starts are in order."""
    ends = np.maximum.accumulate(ends)
    starts = np.concatenate([starts[:1], np.maximum(starts[1:], ends[:-1])])
    return spans(starts, (ends - starts).clip(min=0))


def _earliest(values: np.ndarray, firsts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """The place of the least value in each range, by ranges that double in width."""
    best, found, width = np.arange(len(values)), firsts.copy(), 1

    def lesser(one: np.ndarray, other: np.ndarray) -> np.ndarray:
        return np.where(values[one] <= values[other], one, other)

    while (wide := np.flatnonzero(ends - firsts >= width)).size:
        found[wide] = lesser(best[firsts[wide]], best[ends[wide] - width])
        best, width = lesser(best[:-width], best[width:]), 2 * width
    return found


def _merged(one: Attempts, other: Attempts) -> Attempts:
    if not len(one.at) or not len(other.at):
        return one if len(one.at) else other
    both = Attempts(*map(np.concatenate, zip(one, other, strict=True)))
    order = np.argsort(both.at, kind="stable")
    firsts = run_starts(both.at[order])
    return both.where(order[firsts])._replace(began=np.minimum.reduceat(both.began[order], firsts))


def beginnings(text: Text, query: Query, anchor: int, places: np.ndarray) -> np.ndarray:
    """Where a match may start, if its part number `anchor` begins at one of these places."""
    parts = p.parts_of(query.pattern)
    if parts[1:2] == (p.GAP,):  # a look at a phrase's next word leaves few places to walk from
        way = -1 if anchor else 1
        beside, word = places + way, parts[anchor + 2 * way]
        assert isinstance(word, p.Test)
        places = places[text.passes(word, beside) | text.is_quotation_mark(beside)]
    if all(isinstance(part, p.Test) for part in parts[:anchor]):
        return places[np.searchsorted(places, text.first + anchor) :] - anchor
    if len(places):
        back, before = Walk(text, query, -1), p.Series(parts[:anchor])
        places = back.last_tokens(back.through(before, back.beside(places, past=True)))
    return places


def matches(text: Text, query: Query, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The starts and ends of the matches from these places. Of those with one end, only the longest."""
    if not len(places):
        return places, places
    walk = Walk(text, query)
    done = walk.through(query.pattern, walk.beside(places))
    return done.began, done.at - done.stretch


def reached(text: Text, way: Query, side: int, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """The tokens at which a pattern of collocates can end, going from these hits to one side."""
    walk = Walk(text, way, side)
    beside = walk.beside(ends - 1 if side == 1 else starts, past=True)
    return walk.last_tokens(walk.through(way.pattern, beside))


def outermost(starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The matches that lie inside no other, in order."""
    if (ends[1:] <= ends[:-1]).any():
        order = np.lexsort((-starts, ends))
        starts, ends = starts[order], ends[order]
    kept = np.ones(len(starts), bool)
    kept[:-1] = starts[:-1] < np.minimum.accumulate(starts[::-1])[::-1][1:]
    return starts[kept], ends[kept]
