"""A stretch of a view's tokens, as a search reads them."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial, reduce

import numpy as np

from corpuslab.arrays import run_starts, spans
from corpuslab.index.attributes import Attribute, head_places
from corpuslab.query import pattern as p
from corpuslab.query.pattern import Query
from corpuslab.query.quotations import are_marks, are_quotations
from corpuslab.query.token_tests import Tests

BLOCK = 1 << 18  # so many tokens stay in the processor's cache while they are tested
Spans = tuple[np.ndarray, np.ndarray]  # the starts and ends of hits, in order
Reader = Callable[[str], np.ndarray]  # from an attribute's name to the ids of some tokens


class Text:
    """Some neighbouring shards, taken as one. Places and rows are numbered as in `ViewIndex`."""

    def __init__(self, tests: Tests, shards: range, find: Callable[["Text", Query], Spans]) -> None:
        self.tests, self.view, self.shards, self._find = tests, tests.view, shards, find
        view = self.view
        self._offsets = view.offsets[shards.start : shards.stop + 1]
        self.first, self.past = int(self._offsets[0]), int(self._offsets[-1])
        self.size = self.past - self.first
        self.row_range = range(view.first_rows[shards.start], view.first_rows[shards.stop])
        self.document_range = range(view.first_documents[shards.start], view.first_documents[shards.stop])
        self._hits: dict[Query, Spans] = {}
        self._sources: dict[tuple[Attribute, int], tuple[np.ndarray, np.ndarray | None]] = {}

    def hits(self, query: Query) -> Spans:
        """Those of a part of the search's query, by itself."""
        if query not in self._hits:
            self._hits[query] = self._find(self, query)
        return self._hits[query]

    def _by_shard(self, places: np.ndarray, read: Callable[[int, np.ndarray], np.ndarray]) -> np.ndarray:
        """What `read` gives for each shard's number and its own places. One outside counts as the nearest."""
        places = places.clip(self.first, self.past - 1)
        if len(self.shards) == 1 or not len(places):
            return read(self.shards[0], places - self.first)
        if (places[1:] < places[:-1]).any():
            order = np.argsort(places, kind="stable")
            found = np.empty_like(in_order := self._by_shard(places[order], read))
            found[..., order] = in_order
            return found
        edges = np.searchsorted(places, self._offsets)
        parts = [
            read(self.shards[one], places[edges[one] : edges[one + 1]] - self._offsets[one])
            for one in np.flatnonzero(np.diff(edges)).tolist()
        ]
        return np.concatenate(parts, axis=-1)

    def _read(self, attribute: Attribute, number: int, places: np.ndarray | slice) -> np.ndarray:
        if (attribute, number) not in self._sources:
            self._sources[attribute, number] = self.view.source(attribute, number, isinstance(places, slice))
        stored, table = self._sources[attribute, number]
        return stored[places] if table is None else table.take(stored[places], mode="wrap")  # so unchecked

    def ids(self, attribute: Attribute, places: np.ndarray) -> np.ndarray:
        return self._by_shard(places, lambda number, own: self._read(attribute, number, own))

    def types(self, places: np.ndarray) -> np.ndarray:
        return self.ids(self.tests.attribute("word"), places)

    def passes(self, test: p.Test, places: np.ndarray, read: Reader | None = None) -> np.ndarray:
        match test:
            case p.Has() | p.Word():
                name = self.tests.names[test]
                ids = read(name) if read else self.ids(self.tests.attribute(name), places)
                return self.tests.accepted[test](ids)
            case p.Not(opposite):
                return ~self.passes(opposite, places, read)
            case p.All(()):
                return np.ones(len(places), bool)
            case p.Related(relation, wanted):
                return (self._head_passes if relation == "head" else self._a_child_passes)(wanted, places)
            case p.All() if test.in_tree:  # the tree is read only where all else has passed
                others = p.All(tuple(one for one in test.tests if one not in test.in_tree))
                chosen = np.flatnonzero(passed := self.passes(others, places, read))
                in_tree = (self.passes(one, places[chosen]) for one in test.in_tree)
                passed[chosen] = reduce(np.logical_and, in_tree)
                return passed
        assert isinstance(test, p.All | p.Some)
        join = np.logical_and if isinstance(test, p.All) else np.logical_or
        return reduce(join, (self.passes(one, places, read) for one in test.tests))

    def heads(self, heads: Attribute, places: np.ndarray) -> np.ndarray:
        """The place of each token's head, or -1."""

        def read(number: int, own: np.ndarray) -> np.ndarray:
            found = head_places(self.view.index, heads, self.view.index.shards[number], own)
            first, past = self.view.offsets[number : number + 2]
            return np.where((found >= 0) & (found < past - first), found + first, -1)

        return self._by_shard(places, read)

    def _head_passes(self, test: p.Test, places: np.ndarray) -> np.ndarray:
        heads = self.heads(self.tests.attribute("head"), places)
        passed = heads >= 0
        passed[passed] = self.passes(test, heads[passed])
        return passed

    def _a_child_passes(self, test: p.Test, places: np.ndarray) -> np.ndarray:
        firsts, pasts = self.sentences_with(places)
        around = spans(firsts, pasts - firsts)
        return np.isin(places, self.heads(self.tests.attribute("head"), around[self.passes(test, around)]))

    def is_quotation_mark(self, places: np.ndarray) -> np.ndarray:
        return are_marks(self.tests.types).take(self.types(places))

    def are_quoted(self, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """Whether each of these stretches of tokens fills a pair of quotation marks, or is one."""
        starts, ends = starts + self.is_quotation_mark(starts), ends - self.is_quotation_mark(ends - 1)
        quoted = self.is_quotation_mark(starts - 1) & (starts < ends)
        chosen = np.flatnonzero(quoted)  # most searches never need the quotations
        numbers = np.searchsorted(self.view.offsets, starts[chosen], "right") - 1
        for number in np.unique(numbers).tolist():
            own, shard, first = (
                chosen[numbers == number],
                self.view.index.shards[number],
                self.view.offsets[number],
            )
            quoted[own] = are_quotations(self.view, shard, starts[own] - first, ends[own] - first)
        return quoted

    def find(self, test: p.Test, beside: Sequence[tuple[int, p.Test]] = ()) -> np.ndarray:
        """The places of the view's tokens that pass a test.

        A scan also leaves out those that fail a test so many tokens `beside` them, as it can do that quickly.
        """
        if (places := self.tests.places(test)) is None:
            blocks = (block for number in self.shards for block in self._scan(number, [(0, test), *beside]))
            return self.kept(np.concatenate([np.arange(0), *blocks]))
        places = self.kept(places[slice(*np.searchsorted(places, [self.first, self.past]))])
        return places if p.is_list(test) else places[self.passes(test, places)]

    def _scan(self, number: int, tests: Sequence[tuple[int, p.Test]]) -> Iterator[np.ndarray]:
        view, steps = self.view, [step for step, _ in tests]
        rows, offset = view.first_rows[number] + view.index.shards[number].rows, int(view.offsets[number])
        first, past = view.document_starts[[rows[0], rows[-1] + 1]].tolist()
        before, width = -min(steps), max(steps) - min(steps)
        are_simple = all(p.is_simple(test) for _, test in tests)
        for start in range(first, past - width, BLOCK):
            end = min(start + BLOCK + width, past)
            # Only a tree is read by places. Other tests ask no more than how many there are.
            places = np.broadcast_to(0, end - start) if are_simple else np.arange(start, end)
            read = cache(partial(self._read_block, number, slice(start - offset, end - offset)))
            flags = (self.passes(test, places, read)[before + step :] for step, test in tests)
            passed = reduce(np.logical_and, (one[: end - start - width] for one in flags))
            yield np.flatnonzero(passed) + (start + before)

    def _read_block(self, number: int, block: slice, name: str) -> np.ndarray:
        return self._read(self.tests.attribute(name), number, block)

    def kept(self, places: np.ndarray) -> np.ndarray:
        """Those of these places, which are in order, that lie in the view's documents."""
        if len(self.row_range) == len(self.document_range):
            return places
        return places[self.view.documents(self.rows(places)) >= 0]

    def rows(self, places: np.ndarray) -> np.ndarray:
        """The stored row of each of these places, which are in order."""
        rows = self.row_range
        return stretches(self.view.document_starts[rows.start : rows.stop], places) + rows.start

    def around(self, places: np.ndarray, within_sentence: bool) -> Spans:
        """The start and end of each token's sentence or document. No match reaches across those."""
        if not within_sentence:
            rows = self.rows(places)
            return self.view.document_starts.take(rows), self.view.document_starts[1:].take(rows)

        def read(number: int, own: np.ndarray) -> np.ndarray:
            tokens = self.view.tokens(number)
            starts = tokens.sentence_starts
            numbers, found = stretches(starts, own.astype(starts.dtype)), np.empty((2, len(own)), np.int64)
            found[0], found[1] = starts.take(numbers), starts.take(numbers + 1, mode="clip")
            found[1, numbers == len(starts) - 1] = len(tokens.ids)
            return found + self.view.offsets[number]

        firsts, pasts = self._by_shard(places, read)
        return firsts, pasts

    def sentences_with(self, places: np.ndarray) -> Spans:
        """The sentences that hold some of these tokens, each once and in order."""
        firsts, pasts = self.around(np.sort(places), within_sentence=True)
        distinct = run_starts(firsts)
        return firsts[distinct], pasts[distinct]

    def starts(self, of_sentences: bool) -> np.ndarray:
        """Where the view's sentences, or its documents that have tokens, begin."""
        if of_sentences:
            parts = [self.view.tokens(n).sentence_starts + self.view.offsets[n : n + 1] for n in self.shards]
            return self.kept(np.concatenate(parts))
        limits = self.view.document_starts[self.row_range.start : self.row_range.stop + 1]
        return self.kept(limits[np.flatnonzero(np.diff(limits))])


def stretches(starts: np.ndarray, places: np.ndarray) -> np.ndarray:
    """For each place, the number of the last stretch that has begun."""
    if len(places) < len(starts) or (places[1:] < places[:-1]).any():
        return np.searchsorted(starts, places, "right") - 1
    return np.repeat(np.arange(len(starts)), np.diff(np.searchsorted(places, starts), append=len(places)))
