"""Thousands of plain phrases in one pass over the tokens. It finds just what `match` would, one by one."""

import numpy as np
import polars as pl

from corpuslab.arrays import spans
from corpuslab.query import pattern as p
from corpuslab.query.text import Text
from corpuslab.query.token_tests import Tests
from corpuslab.query.view_index import ViewIndex

SAMPLED_SHARDS, SAMPLED_TOKENS = 4, 1 << 15


def is_plain(pattern: p.Pattern) -> bool:
    """Whether it is one phrase with no wildcard."""
    return all(isinstance(part, p.Word | p.Gap) for part in p.parts_of(pattern))


class OnePass:
    """A slot is one word of one phrase. They are numbered through, so a phrase's slots are neighbours."""

    def __init__(self, tests: Tests, phrases: dict[int, p.Pattern]) -> None:
        view = tests.view
        parts = list(map(p.parts_of, phrases.values()))
        words = [[part for part in one if isinstance(part, p.Word)] for one in parts]
        self.lower, self.numbers = view.index.lower, np.array(list(phrases))
        self.sizes = np.array(list(map(len, words)))
        self.has_gaps = np.array(list(map(len, parts))) > self.sizes
        self.first_slots = np.cumsum(self.sizes) - self.sizes
        self.phrase_of = np.repeat(np.arange(len(words)), self.sizes)
        slots = _known_forms(view, [word.forms for one in words for word in one])
        self.allowed = pl.Series(slots["slot"].to_numpy() << 32 | slots["word"].to_numpy()).implode()
        anchors = self._rarest(view, slots).sort("word", "slot")
        self.anchors = anchors["slot"].to_numpy()
        anchor_words, self.first_anchors, self.anchor_counts = np.unique(
            anchors["word"].to_numpy(), return_index=True, return_counts=True
        )
        self.anchor_of = np.zeros(len(self.lower), np.uint32)
        self.anchor_of[anchor_words] = np.arange(len(anchor_words))
        self.anchor = p.Word(tuple(view.index.types.gather(anchor_words)))
        tests.add(p.Query("", self.anchor))

    def _rarest(self, view: ViewIndex, slots: pl.DataFrame) -> pl.DataFrame:
        """Each phrase is sought by its rarest word, to judge by a sample of the tokens."""
        count = len(view.index.shards)
        ids = [view.tokens(n).ids[:SAMPLED_TOKENS] for n in range(0, count, count // SAMPLED_SHARDS + 1)]
        sample = np.sort(self.lower[np.concatenate([np.zeros(0, np.uint32), *ids])])
        words = slots["word"].to_numpy()
        seen = np.searchsorted(sample, words, "right") - np.searchsorted(sample, words)
        costs = np.bincount(slots["slot"].to_numpy(), seen + 10, len(self.phrase_of))
        best = np.lexsort((costs, self.phrase_of))[self.first_slots]
        return slots.filter(np.isin(slots["slot"].to_numpy(), best))

    def matches(self, text: Text) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Each match's start, end and query, and its words if it has gaps, else 0. They are in no order."""
        places = text.find(self.anchor)
        words = self.anchor_of.take(self.lower.take(text.types(places)))
        counts = self.anchor_counts[words]
        slots, places = self.anchors[spans(self.first_anchors[words], counts)], np.repeat(places, counts)
        phrases, edges = self.phrase_of[slots], {-1: places, 1: places.copy()}
        for way in edges:
            for step in range(way, way * self.sizes.max(), way):
                due = slots + step
                inside = (due >= 0) & (due < len(self.phrase_of))
                going = np.flatnonzero(inside & (self.phrase_of.take(due, mode="clip") == phrases))
                if not len(going):
                    break
                reached = edges[way][going] + way
                reached += way * (self.has_gaps[phrases[going]] & text.is_quotation_mark(reached))
                edges[way][going] = reached
                keys = due[going] << 32 | self.lower[text.types(reached)]
                fits = np.ones(len(slots), bool)
                fits[going] = pl.Series(keys).is_in(self.allowed).to_numpy()
                left = np.flatnonzero(fits)
                slots, phrases, edges[-1], edges[1] = (one[left] for one in (slots, phrases, *edges.values()))
        starts, ends = edges[-1], edges[1] + 1
        kept = (starts >= text.first) & (ends <= text.around(starts.clip(min=text.first), False)[1])
        phrases = phrases[kept]
        return starts[kept], ends[kept], self.numbers[phrases], (self.sizes * self.has_gaps)[phrases]


def _known_forms(view: ViewIndex, forms: list[tuple[str, ...]]) -> pl.DataFrame:
    """`slot, word` for each form that the vocabulary has."""
    slots = np.repeat(np.arange(len(forms)), list(map(len, forms)))
    table = pl.DataFrame({"slot": slots, "form": [form for one in forms for form in one]})
    found = pl.Series(np.unique(view.index.lower[view.finder.folded.rows(table["form"].cast(pl.String))]))
    known = pl.DataFrame({"word": found, "form": view.index.types.gather(found)})
    return table.join(known, on="form").drop("form")
