"""Finding a query's hits in a corpus, a stretch at a time, so that no number of them can fill the memory."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise, takewhile
from math import inf
from typing import TypeVar, cast

import numpy as np
import polars as pl

from corpuslab.arrays import run_starts
from corpuslab.parallel import Workers, in_threads, progress
from corpuslab.query import match, subqueries
from corpuslab.query import pattern as p
from corpuslab.query.coded import coded_hits, coded_lines
from corpuslab.query.documents import documents_meeting
from corpuslab.query.inflection import inflect
from corpuslab.query.one_pass import OnePass, is_plain
from corpuslab.query.parse import parse, parse_item
from corpuslab.query.pattern import Query
from corpuslab.query.quotations import open_quotations
from corpuslab.query.text import Spans, Text
from corpuslab.query.token_tests import Tests
from corpuslab.query.view_index import view_index
from corpuslab.store.views import StoredCorpus
from corpuslab.validate import require_flags

Result = TypeVar("Result")

TOKENS_A_SECOND = 100e6  # for a search that must look at them
# Shards are searched as one text, up to so many tokens in all, and so many that are looked at.
TEXT_TOKENS, LOOKED_AT = 64_000_000, 1_000_000
MANY_PHRASES = 3  # from so many on, one pass for all is quicker than one for each
SAMPLED_SHARDS, SAMPLED_TOKENS = 3, 3000


@dataclass
class Hits:
    """The hits in one text, in order, as places."""

    text: Text
    starts: np.ndarray
    ends: np.ndarray
    queries: np.ndarray  # the number of the query that each answers

    @cached_property
    def rows(self) -> np.ndarray:
        return self.text.rows(self.starts)

    @cached_property
    def documents(self) -> np.ndarray:
        return self.text.view.documents(self.rows)

    @property
    def document_limits(self) -> Spans:
        """Where each one's document begins and ends."""
        starts = self.text.view.document_starts
        return starts[self.rows], starts[self.rows + 1]

    @cached_property
    def quoted(self) -> np.ndarray:
        """Whether each fills its quotation marks. One inside a longer quotation does not."""
        return self.text.are_quoted(self.starts, self.ends)

    def counted(self, query: Query) -> Spans:
        """The hits, or their targets if the query marks one. A hit that lacks its target has no tokens."""
        return subqueries.counted(self.text, query, self.starts, self.ends)

    def where(self, chosen: np.ndarray) -> "Hits":
        return Hits(self.text, self.starts[chosen], self.ends[chosen], self.queries[chosen])

    def count_documents(self) -> int:
        return len(run_starts(self.rows))

    def by_document(self) -> np.ndarray:
        """How many hits each of the view's documents in this text has."""
        documents = self.text.document_range
        return np.bincount(self.documents - documents.start, minlength=len(documents))


class Search:
    """One query or many, checked and ready to run on a corpus or view.

    The words of a phrase are neighbours in one sentence, as those of an n-gram are. Only a phrase that fills
    a quotation may have a mark or a sentence's end inside it, as «ОАО «Газпром» has. An `inflected` phrase
    has its words in any form, and may always have marks between them. `quoted` keeps the hits that fill
    their marks (True) or the others (False).
    """

    def __init__(
        self,
        corpus: StoredCorpus,
        queries: Sequence[str | Query],
        inflected: bool = False,
        workers: Workers = None,
        quoted: bool | None = None,
    ) -> None:
        require_flags(inflected=inflected, quoted=quoted is None or quoted)
        self.view, self.inflected, self.quoted = view_index(corpus, workers), inflected, quoted
        self.workers = workers
        self.index, self.tests = self.view.index, Tests(self.view)
        self.queries = _parsed(corpus, queries)
        if inflected:
            self.queries = inflect(corpus, self.index.types, self.queries, workers)
        plain = {n: query.pattern for n, query in enumerate(self.queries) if is_plain(query.pattern)}
        self._one_pass = OnePass(self.tests, plain) if len(plain) >= MANY_PHRASES else None
        self._others = [n for n in range(len(self.queries)) if not self._one_pass or n not in plain]
        self._phrases: dict[p.Phrase, Search] = {}
        self._documents: dict[p.Structure, np.ndarray] = {}  # a flag for each of the view's
        self._coded: dict[p.Coded, pl.DataFrame] = {}
        self._anchors: dict[p.Pattern, int] = {}
        for number in self._others:
            self.prepare(corpus, self.queries[number])

    def prepare(self, corpus: StoredCorpus, query: Query) -> None:
        """Checks a query against the corpus, and works out all that is the same for every shard."""
        self.tests.add(query)
        for part in p.nodes(query.pattern):
            match part:
                case p.Phrase(text, inflected):
                    self._phrases[part] = Search(corpus, [text], inflected, self.workers)
                case p.Coded():
                    self._coded[part] = coded_lines(corpus, part, query.text)
                case p.Structure(_, condition) if condition:
                    self._documents[part] = documents_meeting(corpus, condition, query.text)
                case p.Narrowed():
                    subqueries.prepare(self.tests, part, query)

    def text(self, shards: range) -> Text:
        """The view's shards of these numbers."""
        return Text(self.tests, shards, self._found)

    def map(self, work: Callable[[Hits], Result], context: float = 0) -> Iterator[Result]:
        """`work` on the hits of each text, in order. It may look at `context` tokens around each hit."""
        texts, looked_at = self.texts(context)
        if self.quoted is not None:
            open_quotations(self.view, self.index.shards, self.workers)

        def search(shards: range) -> Result:
            hits = self._hits(self.text(shards))
            return work(hits if self.quoted is None else hits.where(hits.quoted == self.quoted))

        results = in_threads(search, texts, looked_at / TOKENS_A_SECOND, self.workers)
        with progress("Searching", len(self.index.shards), "shards") as bar:
            for shards, result in zip(texts, results, strict=True):
                bar.update(len(shards))
                yield result

    def texts(self, context: float = 0) -> tuple[list[range], float]:
        """The shards that are searched together, and about how many tokens that looks at.

        Where the positional index leaves few places to look at, a search costs no more for many shards.
        """
        offsets, count = self.view.offsets, len(self.index.shards)
        looked_at = np.zeros(count)
        for test, length in self._sought() if count else ():
            if (places := self.tests.places(test)) is None or length + context == inf:
                looked_at += inf
                break
            looked_at += np.diff(np.searchsorted(places, offsets)) * (length + context + 3)
        looked_at = np.minimum(looked_at, np.diff(offsets))
        lots = (np.cumsum(looked_at) - looked_at) // LOOKED_AT + offsets[:-1] // TEXT_TOKENS
        return [range(*edges) for edges in pairwise([*run_starts(lots).tolist(), count])], looked_at.sum()

    def _sought(self) -> Iterator[tuple[p.Test, float]]:
        """For each pattern that is searched for by itself, what it sets out from, and its greatest length."""
        if self._one_pass:
            yield (
                self._one_pass.anchor,
                2 * self._one_pass.sizes.max() * self._one_pass.anchor_counts.max(initial=1),
            )
        patterns = [self.queries[number].pattern for number in self._others]
        while patterns:
            match pattern := patterns.pop():
                case p.Narrowed():
                    others = (clause.other for clause in pattern.clauses)
                    patterns += [pattern.pattern, *(one for one in others if not _is_document(one))]
                case p.Meet(way=None):
                    patterns += p.inner(pattern)
                case _ if isinstance(pattern, p.Subquery):
                    yield p.ANY_TOKEN, inf
                case _:
                    yield _opener(pattern, self._anchor(pattern)), p.longest(pattern)

    def by_document(self) -> np.ndarray:
        """How many hits each document of the view has."""
        return np.concatenate([np.arange(0), *self.map(Hits.by_document)])

    def _hits(self, text: Text) -> Hits:
        found = []
        for one in self._others:
            starts, ends = self._found(text, self.queries[one])
            found.append((starts, ends, np.broadcast_to(one, len(starts))))
        if len(self.queries) == 1 and found:
            return Hits(text, *found[0])
        if self._one_pass:
            starts, ends, queries, words = self._one_pass.matches(text)
            kept = self._unbroken(text, starts, ends, words)
            found.append((starts[kept], ends[kept], queries[kept]))
        table = np.hstack([np.zeros((3, 0), np.int64), *found])
        return Hits(text, *table[:, np.argsort(table[0], kind="stable")])

    def _anchor(self, pattern: p.Pattern) -> int:
        if pattern not in self._anchors:
            self._anchors[pattern] = self._rarest_part(pattern)
        return self._anchors[pattern]

    def _places(self, text: Text, pattern: p.Pattern, anchor: int) -> np.ndarray:
        """The search sets out from one part of the pattern."""
        parts, beside = p.parts_of(pattern), []
        for way, others in ((1, parts[anchor + 1 :]), (-1, parts[:anchor][::-1])):
            tests = takewhile(p.is_simple, others if isinstance(parts[anchor], p.Test) else ())
            beside += [(way * step, cast(p.Test, test)) for step, test in enumerate(tests, 1)]
        return text.find(_opener(pattern, anchor), beside)

    def _beginnings(self, text: Text, query: Query) -> np.ndarray:
        anchor = self._anchor(query.pattern)
        return match.beginnings(text, query, anchor, self._places(text, query.pattern, anchor))

    def _subquery(self, text: Text, query: Query) -> Spans:
        match query.pattern:
            case p.Phrase():
                search = self._phrases[query.pattern]
                own = search.text(text.shards)
                found = own.hits(search.queries[0])
            case p.Coded():
                found = coded_hits(text, self._coded[query.pattern])
            case p.Structure(unit):
                found = subqueries.structures(text, unit, self._documents.get(query.pattern))
            case p.Meet():
                found = subqueries.meeting(text, query, query.pattern)
            case p.Narrowed():
                found = subqueries.narrowed(text, query, query.pattern, self._beginnings)
        return subqueries.in_one_sentence(text, *found) if query.within_sentence else found

    def _found(self, text: Text, query: Query) -> Spans:
        if isinstance(query.pattern, p.Subquery):
            return self._subquery(text, query)
        places = self._places(text, query.pattern, anchor := self._anchor(query.pattern))
        if isinstance(query.pattern, p.Test) or not len(places):
            return places, places + 1
        found = []
        for option in p.options_of(query.pattern):
            one = replace(query, pattern=option)
            starts, ends = match.matches(text, one, match.beginnings(text, one, anchor, places))
            if gaps := p.parts_of(option).count(p.GAP):
                kept = self._unbroken(text, starts, ends, gaps + 1)
                starts, ends = starts[kept], ends[kept]
            found.append((starts, ends))
        return match.outermost(*np.hstack(found))

    def _unbroken(
        self, text: Text, starts: np.ndarray, ends: np.ndarray, words: np.ndarray | int
    ) -> np.ndarray:
        """Which matches of a phrase of so many words are hits. One with punctuation has 0, and always is."""
        broken = text.around(starts, within_sentence=True)[1] < ends
        if not self.inflected:
            broken |= ends - starts > words
        broken &= words > 0
        if broken.any():
            broken[broken] = ~text.are_quoted(starts[broken], ends[broken])
        return ~broken

    def _rarest_part(self, pattern: p.Pattern) -> int:
        """The required part of the pattern that the fewest tokens can open, by the index or else a sample."""
        parts, count = p.parts_of(pattern), len(self.index.shards)
        required = [number for number, part in enumerate(parts) if not p.may_be_empty(part)]
        if len(required) == 1 or not count:
            return required[0]
        openers = {number: p.Some(p.openers(parts[number])) for number in required}
        counts = {number: self.tests.count(test) for number, test in openers.items()}
        if min(counts.values()) == inf:
            texts = [self.text(range(one, one + 1)) for one in range(0, count, -(-count // SAMPLED_SHARDS))]
            samples = [(one, np.arange(one.first, one.past, one.size // SAMPLED_TOKENS + 1)) for one in texts]
            for number, test in openers.items():
                counts[number] = sum(text.passes(test, places).sum() for text, places in samples)
        return min(counts, key=counts.__getitem__)


def _opener(pattern: p.Pattern, anchor: int) -> p.Test:
    return p.Some(p.openers(p.Series(p.parts_of(pattern)[anchor:])))


def _is_document(pattern: p.Pattern) -> bool:
    return isinstance(pattern, p.Structure) and pattern.unit == "doc"


def _parsed(corpus: StoredCorpus, given: Sequence[str | Query]) -> list[Query]:
    """A text that a word or n-gram list of the view has as an item means that item."""
    language, texts = corpus.language, [one for one in given if not isinstance(one, Query)]
    items = [item for text in texts if (item := parse_item(text, language))]
    used = Search(corpus, items).map(lambda hits: np.unique(hits.queries).tolist()) if items else ()
    listed = {items[number].text: items[number] for numbers in used for number in numbers}
    return [one if isinstance(one, Query) else listed.get(one) or parse(one, language) for one in given]
