"""Any property of tokens, as an integer for each token and the strings that the integers stand for.

lemmas = attribute(index, "lemma")
lemmas.strings.gather(lemmas.ids(shard))
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from corpuslab.arrays import encode
from corpuslab.errors import CorpusError, unknown
from corpuslab.index.annotation import Annotation
from corpuslab.index.build import Index
from corpuslab.index.forms import normal_forms
from corpuslab.index.open_attributes import LAYER_OF, OpenAttribute, given_attributes
from corpuslab.language.resources import settings
from corpuslab.language.taggers import tanl
from corpuslab.store.shards import Shard

ANNOTATED = ("lemma", "upos", "xpos", "cpos", "feats", "ud_feats")
ATTRIBUTES = ("word", "lower", "term", "stem", *ANNOTATED, *LAYER_OF)


@dataclass(frozen=True, eq=False)
class Attribute:
    """Ids are of every stored row of a shard, in step with `Index.tokens(shard).ids`."""

    strings: pl.Series  # distinct; some may stand for no token of a view
    # A shard's stored array, with the table that turns its values into this attribute's ids (None: they are).
    source: Callable[[Shard], tuple[np.ndarray, np.ndarray | None]]
    stamp: str  # of the vocabulary that it rests on: part of the key of anything cached that holds its ids

    def ids(self, shard: Shard, places: np.ndarray | slice = slice(None)) -> np.ndarray:
        stored, table = self.source(shard)
        return stored[places] if table is None else table.take(stored[places])

    def mapped(self, change: Callable[[pl.Series], pl.Series]) -> "Attribute":
        """The attribute of `change(strings)`, in which strings that have become equal share an id."""
        return self.through(*encode(change(self.strings)))

    def through(self, strings: pl.Series, numbers: np.ndarray) -> "Attribute":
        """The attribute in which each id of this one is replaced by its entry in `numbers`."""
        composed: dict[int, tuple[np.ndarray, np.ndarray]] = {}  # once for each table, not for each shard

        def source(shard: Shard) -> tuple[np.ndarray, np.ndarray]:
            stored, table = self.source(shard)
            if table is None:
                return stored, numbers
            if id(table) not in composed:
                composed[id(table)] = table, numbers.take(table)
            return stored, composed[id(table)][1]

        return Attribute(strings, source, self.stamp)


def attribute_name(
    index: Index, name: object, fixed: Collection[str] = ATTRIBUTES, kind: str = "attribute"
) -> str:
    """One of the `fixed` names; or else, in any case, an attribute that the view's documents came with."""
    if isinstance(name, str) and name in fixed:
        return name
    given = given_attributes(index)
    alike = [one for one in given if one == name] or [
        one for one in given if one.lower() == str(name).lower()
    ]
    if not alike:
        raise unknown(kind, name, [*fixed, *given])
    return alike[0]


def attribute(index: Index, name: str, *, may_lack: bool = False) -> Attribute:
    """Annotation is refused until the whole view has it, unless that `may_lack` trees or names."""
    if (name := attribute_name(index, name)) in LAYER_OF or name not in ATTRIBUTES:
        stored = OpenAttribute(Annotation(index), name)
        if not may_lack:
            stored.require()
        stored.store_given()
        return Attribute(stored.strings, stored.source, stored.stamp)
    if name in ANNOTATED:
        return _annotated(Annotation(index), name)
    words = Attribute(index.types, lambda shard: (index.tokens(shard).ids, None), index.vocabulary.stamp)
    if name == "word":
        return words
    return (
        words.through(index.types, index.lower)
        if name == "lower"
        else words.through(*normal_forms(index, name))
    )


def head_positions(heads: Attribute) -> np.ndarray:
    """For each id of the attribute `head`, the position that it names in the sentence, from 1; or 0."""
    return heads.strings.cast(pl.Int64, strict=False).fill_null(0).to_numpy()


def head_places(index: Index, heads: Attribute, shard: Shard, places: np.ndarray | None = None) -> np.ndarray:
    """For these tokens or all, the place of the head among the shard's tokens, or -1. `heads` is `head`."""
    positions = head_positions(heads).take(heads.ids(shard, slice(None) if places is None else places))
    starts = index.tokens(shard).sentence_starts.astype(np.int64)
    if places is None:
        firsts = np.repeat(starts, np.diff(starts, append=len(positions)))
    else:
        firsts = starts[np.searchsorted(starts, places, "right") - 1]
    return np.where(positions > 0, firsts + positions - 1, -1)


def _annotated(annotation: Annotation, name: str) -> Attribute:
    annotation.require()
    source = partial(annotation.source, "lemma" if name == "lemma" else "tag")
    if name == "lemma":
        return Attribute(
            annotation.lemmas.strings, source, f"{annotation.folder.name} {annotation.lemmas.stamp}"
        )
    if annotation.lacks_tags():
        raise CorpusError(
            f"This corpus has lemmas from a dictionary, but no {name}: there is no tagger for the language "
            f"{annotation.index.language!r}. Use lemma or word, or name a spaCy pipeline of your own in "
            "cl.annotate(corpus, model=...). cl.languages() says what each language gets."
        )
    tags = Attribute(annotation.tags.strings, source, f"{annotation.folder.name} {annotation.tags.stamp}")
    is_tanl = has_coarse_tags(annotation.index.language)
    if name == "cpos" and not is_tanl:
        raise CorpusError("Only Italian has coarse tags (cpos). Use upos for the parts of speech.")
    return tags.mapped(
        lambda strings: pl.Series([_tag_field(tag, name, is_tanl) for tag in strings], dtype=pl.String)
    )


def _tag_field(tag: str, name: str, is_tanl: bool) -> str:
    upos, xpos, feats = tag.split("\t")
    if is_tanl and name in ("feats", "ud_feats"):
        return tanl.tanl_features(xpos, feats) if name == "feats" else tanl.ud_features(feats)
    return {"upos": upos, "xpos": xpos, "cpos": xpos[:1]}.get(name, feats)


def has_coarse_tags(language: str) -> bool:
    """Whether the first letter of the language's `xpos` is a tag too."""
    return settings(language, "tagger").get("coarse_tags", False)
