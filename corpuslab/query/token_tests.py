"""The values that each test of a token accepts, and where the positional index has tokens with them."""

import re
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from math import inf

import numpy as np
import polars as pl

from corpuslab.arrays import run_starts
from corpuslab.errors import CorpusError
from corpuslab.index.attributes import ANNOTATED, ATTRIBUTES, Attribute
from corpuslab.index.dated_terms import DATED, dated_terms
from corpuslab.index.open_attributes import LAYER_OF
from corpuslab.index.positions import Positions
from corpuslab.language.normalize import alphabetical, fold_word, plain_word, respelled
from corpuslab.language.taggers.names import KINDS
from corpuslab.query import pattern as p
from corpuslab.query.attribute_names import TAGS, UPOS, listed_attribute, meant, token_attribute
from corpuslab.query.pattern import Query, QueryError
from corpuslab.query.view_index import ViewIndex, folded, once_for_each, plain

FEW = 4  # comparing tokens with so many ids is quicker than looking each one up
MAX_EXPRESSION_SECONDS = 30
MANY_STRINGS = 2000
# What may be an item of a list: it has a letter or a digit, and is not plainly an expression.
LISTED = re.compile(r"^(?!.*(?:\.[*+]|\[)).*[^\W_]")
# Tokens are scanned for, and not looked up, if they are more than FEW_PLACES and such a share of all;
FEW_PLACES, INDEXED_SHARE = 10_000, 1 / 12
# or have too many values; or if one search would hold too many places.
MAX_VALUES, MAX_PLACES = 100_000, 16_000_000
Leaf = p.Has | p.Word


class Accepted:
    """Some of the `size` ids of an attribute."""

    def __init__(self, ids: np.ndarray, size: int) -> None:
        self.ids, self.size = ids, size

    @cached_property
    def flags(self) -> np.ndarray:
        flags = np.zeros(self.size, bool)
        flags[self.ids] = True
        return flags

    def __call__(self, ids: np.ndarray) -> np.ndarray:
        if len(self.ids) > FEW:
            return self.flags.take(ids, mode="wrap")  # quicker than checking the bounds
        passed = ids == int(self.ids[0]) if len(self.ids) else np.zeros(len(ids), bool)
        for one in self.ids[1:].tolist():
            passed |= ids == one
        return passed


class Tests:
    """The attributes that some queries read, and the values that each of their tests accepts."""

    def __init__(self, view: ViewIndex) -> None:
        self.view, self.index, self.types = view, view.index, view.index.types
        self.attributes: dict[str, Attribute] = {}
        self._listed: dict[str, Attribute] = {}
        self.names: dict[Leaf, str] = {}  # of the attribute that each test reads
        self.accepted: dict[Leaf, Accepted] = {}
        self._sources: dict[Leaf, tuple[float, list[tuple[Positions, np.ndarray]]]] = {}
        self._places: dict[p.Test, np.ndarray | None] = {}
        self._room, self._seconds = MAX_PLACES, 0.0

    def attribute(self, name: str) -> Attribute:
        known = self.view.attributes if name in ("word", "lower", *ANNOTATED) else self.attributes
        if name not in known:
            found = dated_terms(self.index, name)[0] if name in DATED else token_attribute(self.index, name)
            if name in ANNOTATED and len(found.strings) <= 256:  # bytes are the quickest to scan
                found = found.through(found.strings, np.arange(len(found.strings), dtype=np.uint8))
            known[name] = found
        return known[name]

    def listed(self, name: str) -> Attribute:
        if name not in self._listed:
            self._listed[name] = listed_attribute(self.index, name)
        return self._listed[name]

    def add(self, query: Query) -> None:
        for test in p.nodes(query.pattern):
            if isinstance(test, p.Related) and self.index.shards:
                self.attribute("head")
            if not isinstance(test, Leaf) or test in self.accepted:
                continue
            self.names[test] = "word" if isinstance(test, p.Word) else self.name(test, query)
            if self.index.shards:
                ids = self._forms(test.forms) if isinstance(test, p.Word) else self._of(test, query)
                self.accepted[test] = Accepted(ids, len(self.attribute(self.names[test]).strings))

    def name(self, test: p.Has, query: Query) -> str:
        try:  # which attributes there are depends on the corpus
            return meant(self.index, test.attribute, test.expression)
        except CorpusError as error:
            raise QueryError(str(error), query.text, test.name_place) from None

    def _of(self, test: p.Has, query: Query) -> np.ndarray:
        name = self.names[test]
        ids = self._values(replace(test, attribute=name), query)
        if test.attribute in TAGS and name == "xpos" and not len(ids):  # likely of another tag set
            tags = " ".join(self.attribute(name).strings.sort()[:60])
            problem = f"This corpus has no such tag. Choose from its own: {tags}; or from: {UPOS}."
            raise QueryError(problem, query.text, test.place)
        return ids

    def _listing(self, test: Leaf) -> tuple[float, list[tuple[Positions, np.ndarray]]]:
        if test not in self._sources:
            ids, name = self.accepted[test].ids, self.names[test]
            found = self.view.finder.sources(name, ids, self.view.offsets) if len(ids) <= MAX_VALUES else None
            count = inf if found is None else sum(positions.count(own) for positions, own in found)
            self._sources[test] = count, found or []
        return self._sources[test]

    def _leaves(self, test: p.Test) -> tuple[float, list[Leaf]]:
        """Plain tests, one of which a token must pass to pass this one; after how many tokens do at most."""
        match test:
            case p.Has() | p.Word():
                return self._listing(test)[0], [test]
            case p.Some(tests):
                found = list(map(self._leaves, tests))
                return sum(count for count, _ in found), [leaf for _, leaves in found for leaf in leaves]
            case p.All(tests) if tests:
                return min(map(self._leaves, tests), key=lambda found: found[0])
        return inf, []

    def count(self, test: p.Test) -> float:
        """The most tokens that can pass; or infinity, if they are better scanned for."""
        count = self._leaves(test)[0]
        return count if count <= max(FEW_PLACES, INDEXED_SHARE * self.view.offsets[-1]) else inf

    def places(self, test: p.Test) -> np.ndarray | None:
        """All the tokens of the view's shards that pass, in order, and maybe others; or None, to scan."""
        if test not in self._places:
            places = None
            if (count := self.count(test)) <= self._room:
                self._room -= int(count)
                sources = [source for leaf in self._leaves(test)[1] for source in self._listing(leaf)[1]]
                parts = (part for positions, ids in sources for part in positions.places(ids))
                places = np.concatenate([np.arange(0), *parts])
                if (places[1:] <= places[:-1]).any():
                    places.sort()
                    places = places[run_starts(places)]
            self._places[test] = places
        return self._places[test]

    def _forms(self, forms: Sequence[str]) -> np.ndarray:
        """The types that word lists count under these forms."""
        return self.view.finder.folded.rows(pl.Series(forms, dtype=pl.String))

    def _values(self, test: p.Has, query: Query) -> np.ndarray:
        if test.any_accents:
            strings = _all_bare(plain(self.attribute(test.attribute).strings))
            expression = bare(pl.Series([plain_word(test.expression)]))[0]
            any_case = test.any_case or test.attribute == "lemma"
            return self._searched(strings, expression, any_case, test, query.text)
        exact = p.literal(test.expression)
        # A list's item stands for itself, though the full stop of `art.` and the bar of features are signs.
        may_be_item = exact is None and LISTED.search(test.expression)
        if may_be_item and len(ids := self._equal(test, test.expression)):
            return ids
        ids = self._matching(test, query.text) if exact is None else self._equal(test, exact)
        if not len(ids):
            _refuse_if_impossible(test, query.text, self.attribute(test.attribute).strings)
        return ids

    def _equal(self, test: p.Has, value: str) -> np.ndarray:
        strings, finder = self.attribute(test.attribute).strings, self.view.finder
        form = fold_word(value, self.index.language)
        if test.attribute == "lemma":
            return finder.lemmas.rows(pl.Series([form]))
        if test.attribute == "word" and test.any_case:
            return self._forms([form])
        if test.any_case:
            forms, numbers = folded(strings, self.index.language)
            return np.flatnonzero((forms == form).to_numpy().take(numbers))
        if test.attribute in ("word", "lower"):
            return finder.plain.rows(pl.Series([plain_word(value)]))
        return np.flatnonzero((plain(strings) == plain_word(value)).to_numpy())

    def _matching(self, test: p.Has, query: str) -> np.ndarray:
        strings, expression = self.attribute(test.attribute).strings, plain_word(test.expression)
        if test.attribute == "word" and test.any_case:  # by the forms that word lists count
            expression = respelled(expression, self.index.language)
            forms = self._searched(strings, expression, True, test, query)
            return np.flatnonzero(Accepted(forms, len(strings))(self.index.lower))
        any_case = test.any_case or test.attribute == "lemma"
        return self._searched(plain(strings), expression, any_case, test, query)

    def _searched(
        self, strings: pl.Series, expression: str, any_case: bool, test: p.Has, query: str
    ) -> np.ndarray:
        """Polars' expressions never backtrack, but a large one is still slow, so the time is watched."""
        places = _with_its_ends(strings, expression, any_case)
        strings = strings if places is None else strings.gather(places)
        expression = f"(?{'i' * any_case}:{expression})"
        found, first, size = [np.zeros(0, bool)], 0, 2000
        while first < len(strings):
            began = time.process_time()
            try:
                found.append(strings.slice(first, size).str.contains(f"^{expression}$").to_numpy())
            except pl.exceptions.PolarsError:
                raise QueryError("This regular expression is too large.", query, test.place) from None
            spent = time.process_time() - began
            self._seconds += spent
            if self._seconds > MAX_EXPRESSION_SECONDS:
                raise QueryError("This regular expression takes too long. Simplify it.", query, test.place)
            first, size = first + size, size * (8 if spent < 0.2 else 1)
        matches = np.flatnonzero(np.concatenate(found))
        return matches if places is None else places[matches]


def _with_its_ends(strings: pl.Series, expression: str, any_case: bool) -> np.ndarray | None:
    """The strings that begin or end with the plain letters that an expression does, if it has such."""
    if re.search(r"[|\\]|\(\?", expression) or len(strings) < MANY_STRINGS:
        return None
    start, end = re.match(r"\w+(?![*?{])", expression), re.search(r"\w+$", expression[-20:])
    if start and not any_case:
        return strings.str.starts_with(start[0]).arg_true().to_numpy()
    if end:
        flags = strings.str.contains(f"(?i:{end[0]})$") if any_case else strings.str.ends_with(end[0])
        return flags.arg_true().to_numpy()
    return None


def bare(strings: pl.Series) -> pl.Series:
    """Without accents, for %d."""
    return pl.select(alphabetical(pl.lit(strings))).to_series()


_all_bare = once_for_each(bare)


def _refuse_if_impossible(test: p.Has, query: str, values: pl.Series) -> None:
    """A test that nothing passes is an answer, unless nothing ever could."""
    if test.attribute == "entity" and not _matches_any(test, [*KINDS, "_"]):
        raise QueryError(f"There is no such kind of name. Choose from: {' '.join(KINDS)}.", query, test.place)
    if test.attribute in LAYER_OF or test.attribute not in ATTRIBUTES:
        return
    if " " in test.expression and "[" not in test.expression:
        problem = "A token has no spaces. Type a phrase without quotation marks, or quote each word."
        raise QueryError(problem, query, test.place + test.expression.index(" "))
    if test.attribute == "upos" and not _matches_any(test, UPOS.split()):
        raise QueryError(f"There is no such part of speech. Choose from: {UPOS}.", query, test.place)
    if len(values) and values.head(2).to_list() == ["_"] and test.attribute != "word":
        raise QueryError(f"This corpus has no values of {test.attribute}.", query, test.place)


def _matches_any(test: p.Has, values: list[str]) -> bool:
    return pl.Series(values).str.contains(f"^(?{'i' * test.any_case}:{test.expression})$").any()
