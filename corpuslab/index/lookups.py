"""From a word or lemma to its numbers, and from those to its places, without reading all of a vocabulary."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import polars as pl

from corpuslab.arrays import Inverted, inverted, one_row
from corpuslab.index.annotation import Annotation
from corpuslab.index.build import Index
from corpuslab.index.numbering import GrowingTable
from corpuslab.index.positions import Positions, extend
from corpuslab.language import terms
from corpuslab.language.normalize import fold_case, plain_spelling

HASH_BITS = 18
Rows = np.ndarray | slice


class Lookup:
    """The rows of a table that have some values. `values` gives a number or a string for each row."""

    def __init__(
        self, index: Index, table: GrowingTable, name: str, values: Callable[[Rows], np.ndarray | pl.Series]
    ) -> None:
        self.index, self.table, self.name, self.values = index, table, name, values

    def rows(self, wanted: np.ndarray | pl.Series) -> np.ndarray:
        """In order."""
        keys = np.unique(_keys(wanted))
        rows = np.concatenate([part.find(keys) for part in self.parts()])
        if isinstance(wanted, pl.Series):  # other strings may have the same hash
            sought = set(wanted.to_list())
            return rows[[value in sought for value in pl.Series(self.values(rows)).to_list()]]
        return rows

    def parts(self) -> list[Inverted]:
        return self.table.kept((self.name, self.index.language), self._open)

    def _open(self) -> list[Inverted]:
        # Another machine may hash otherwise.
        cache = self.index.cache(f"lookup-{self.name}", 2, _keys(pl.Series(["a", "ab" * 40])).tolist())
        known, size = self.table.cached(cache), len(self.table)
        stored = [] if known is None else [Inverted(*(column[0].to_numpy() for column in known))]
        done = sum(len(part.low) for part in stored)
        if not self.table.has_outgrown(done):
            return [*stored, inverted([_keys(self.values(slice(done, size)))], first=done)]
        whole = inverted([_keys(self.values(slice(size)))])
        cache.replace(self.table.stamp, pl.DataFrame(one_row(whole._asdict())))
        return [whole]


def _keys(values: np.ndarray | pl.Series) -> np.ndarray:
    if isinstance(values, np.ndarray):
        return values
    return (values.hash().to_numpy() >> np.uint64(64 - HASH_BITS)).astype(np.uint32)


class Finder:
    """The lookups and positions of a view."""

    def __init__(self, index: Index) -> None:
        self.index, types = index, index.vocabulary
        self.plain = Lookup(index, types, "plain", lambda rows: plain_spelling(index.types[rows]))
        self.folded = Lookup(index, types, "folded", lambda rows: index.types.gather(index.lower[rows]))
        self.as_stop_words = Lookup(index, types, f"stop-{terms.VERSION}", self._stop_spelling)
        self._of_lower = Lookup(index, types, "lower", lambda rows: index.lower[rows])
        self._positions: dict[str, list[tuple[Positions, Lookup | None]]] = {}

    def _stop_spelling(self, rows: Rows) -> pl.Series:
        index = self.index
        return terms.stop_spelling(index.types[rows], index.types.gather(index.lower[rows]), index.language)

    @cached_property
    def _annotation(self) -> Annotation:
        return Annotation(self.index)

    @cached_property
    def lemmas(self) -> Lookup:
        lemmas, language = self._annotation.lemmas, self.index.language
        return Lookup(self.index, lemmas, "lemmas", lambda rows: fold_case(lemmas.strings[rows], language))

    @cached_property
    def _of_lemma(self) -> Lookup:
        by_type = self._annotation.by_type
        return Lookup(self.index, by_type, "lemma-types", lambda rows: by_type.numbers("lemma")[rows])

    def sources(
        self, name: str, ids: np.ndarray, offsets: np.ndarray
    ) -> list[tuple[Positions, np.ndarray]] | None:
        """Where the tokens with these ids of an attribute are listed, and under which; or None if nowhere."""
        if name not in ("word", "lower", "lemma"):
            return None
        known = self._positions.get(name)
        if known is None or not all(positions.is_current() for positions, _ in known):
            shards = [(shard.key, first) for shard, first in zip(self.index.shards, offsets.tolist())]  # noqa: B905
            known = self._positions[name] = self._open(name, shards)
        if not all(positions.is_complete for positions, _ in known):
            return None
        return [(positions, types.rows(ids) if types else ids) for positions, types in known]

    def _open(self, name: str, shards: Sequence[tuple[str, int]]) -> list[tuple[Positions, Lookup | None]]:
        if name != "lemma":
            return [(Positions(self.index.files, "ids", shards), self._of_lower if name == "lower" else None)]
        annotation = self._annotation
        found: list[tuple[Positions, Lookup | None]] = []
        if by_type := [shard for shard in shards if annotation.is_by_type(shard[0])]:
            found.append((Positions(self.index.files, "ids", by_type), self._of_lemma))
        if by_token := [shard for shard in shards if not annotation.is_by_type(shard[0])]:
            found.append((Positions(annotation.files, "lemma", by_token), None))
        return found

    def prepare(self) -> None:
        """Stores what the first search of an annotated view would else wait for."""
        keys, annotation = [shard.key for shard in self.index.shards], self._annotation
        extend(self.index.files, "ids", keys)
        extend(annotation.files, "lemma", [key for key in keys if not annotation.is_by_type(key)])
        for lookup in (self.folded, self.as_stop_words, self.lemmas, self._of_lemma):
            lookup.parts()
