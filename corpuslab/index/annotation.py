"""The stored annotation: a lemma and a tag for each token, or for each type where context plays no part."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import filterfalse
from typing import Any, ClassVar

import numpy as np
import polars as pl

from corpuslab.arrays import spans
from corpuslab.errors import CorpusError
from corpuslab.index import imported
from corpuslab.index.build import Index
from corpuslab.index.numbering import GrowingTable, NumberedFiles, Vocabulary, clear_strays
from corpuslab.language import taggers
from corpuslab.store.cache import remove
from corpuslab.store.shards import Shard

TAG_FIELDS = ("upos", "xpos", "feats")


class Annotation:
    """The files of one model's work on an index. A tag is the `TAG_FIELDS` with tabs between them."""

    # All that a shard's file holds when `by_type` covers its tokens.
    BY_TYPE: ClassVar = {"types": np.zeros(1, np.int64)}

    def __init__(self, index: Index, model: taggers.Model | None = None) -> None:
        """The work of `model`; without one, the annotation that is stored, whatever made it."""
        self.index = index
        root = index.folder / "annotation"
        name = re.sub(r"[^\w.-]", "_", model.name) if model else "given"
        self.folder = root / f"{name}-rules{model.rules if model else taggers.VERSION}"
        if not model:
            self.folder = max(root.glob("*/"), key=lambda one: one.stat().st_mtime_ns, default=self.folder)
        self.lemmas = Vocabulary(self.folder / "lemmas")
        self.tags = Vocabulary(self.folder / "tags")
        self.by_type = GrowingTable(self.folder / "by-type", index.vocabulary, self.lemmas, self.tags)
        self.files = NumberedFiles(self.folder, self.lemmas, self.tags, self.by_type)
        self._by_type: dict[str, bool] = {}

    @property
    def record(self) -> dict[str, Any]:
        """What made it: `model`, `licence`, `has_tags`, and the `model=` that was `asked` for."""
        file = self.folder / "model.json"
        return json.loads(file.read_text(encoding="utf-8")) if file.is_file() else {}

    def has(self, shard: Shard) -> bool:
        return shard.key in self.files

    def is_by_type(self, key: str) -> bool:
        """Whether `by_type` covers the tokens of the shard with this key."""
        if (name := self.files.name(key)) not in self._by_type:
            self._by_type[name] = "lemma" not in self.files.arrays(key)
        return self._by_type[name]

    def source(self, name: str, shard: Shard) -> tuple[np.ndarray, np.ndarray | None]:
        """Each token's "lemma" or "tag"; or else each token's type, and each type's lemma or tag."""
        if not self.is_by_type(shard.key):
            return self.files.arrays(shard.key)[name], None
        return self.index.tokens(shard).ids, self.by_type.numbers(name)

    @contextmanager
    def extending(self) -> Iterator[None]:
        """Held while files are added. What other models and vocabularies made is removed first."""
        with self.index.extending():
            for files in (self.lemmas, self.tags, self.by_type, self.files):
                files.refresh()
            clear_strays(self.lemmas, self.tags, self.by_type, self.files)
            remove(*(other for other in self.folder.parent.glob("*") if other != self.folder))
            yield

    def missing(self) -> list[Shard]:
        """The shards that a tagger has still to see."""
        absent = [shard for shard in self.index.shards if not self.has(shard)]
        if complete := [shard for shard in absent if given_rows(shard).all()]:
            with self.extending():
                for shard in filterfalse(self.has, complete):
                    self.save(shard, *np.zeros((2, len(self.index.tokens(shard).ids)), np.uint32))
        return [shard for shard in absent if not self.has(shard)]

    def require(self) -> None:
        if missing := self.missing():
            if not (asked := self.record.get("asked")):
                taggers.choose_model(self.index.language)  # which says so if there is none
            call = f"cl.annotate(corpus, model={asked!r})" if asked else "cl.annotate(corpus)"
            if len(missing) == len(self.index.shards):
                raise CorpusError(f"This corpus has no lemmas or tags yet. Run {call} first.")
            raise CorpusError(
                f"{sum(map(len, missing)):,} of the documents have no lemmas or tags yet. "
                f"Run {call}: it does only what is missing."
            )

    def lacks_tags(self) -> bool:
        """Whether some of the documents have only lemmas, from a dictionary."""
        shards = self.index.shards
        return not self.record.get("has_tags", True) and not all(given_rows(s)[s.rows].all() for s in shards)

    def number(self, analyses: pl.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """The numbers of each row's lemma and tag, which are stored if they are new."""
        tags = analyses.select(pl.concat_str(*TAG_FIELDS, separator="\t")).to_series()
        return self.lemmas.add(analyses["lemma"]), self.tags.add(tags)

    def save(self, shard: Shard, lemmas: np.ndarray, tags: np.ndarray) -> None:
        """Stores a shard's annotation. Documents that brought their own keep it."""
        if (rows := np.flatnonzero(given_rows(shard))).size:
            tokens = self.index.tokens(shard)
            places = spans(tokens.document_starts[rows], tokens.sizes(rows))
            theirs = imported.given_tokens(shard.read([imported.COLUMN], rows).to_series())
            lemmas[places], tags[places] = self.number(theirs)
        narrow = np.uint16 if len(self.tags) <= 1 << 16 else np.uint32
        self.files.save(shard.key, {"lemma": lemmas, "tag": tags.astype(narrow)})

    def save_by_type(self, shard: Shard) -> None:
        """Records that `by_type` covers a shard."""
        if given_rows(shard).any():
            ids = self.index.tokens(shard).ids
            self.save(shard, self.by_type.numbers("lemma")[ids], self.by_type.numbers("tag")[ids])
        else:
            self.files.save(shard.key, self.BY_TYPE)


def given_rows(shard: Shard) -> np.ndarray:
    """For each stored row, whether it brought its own annotation."""
    if imported.COLUMN not in shard.columns:
        return np.zeros(shard.size, bool)
    return shard.read([imported.COLUMN], np.arange(shard.size)).to_series().is_not_null().to_numpy()
