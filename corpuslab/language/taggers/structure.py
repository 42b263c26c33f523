"""Dependency trees and names, for the sentences that a tagger has just read."""

from collections.abc import Collection
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import polars as pl

from corpuslab.errors import CorpusError
from corpuslab.language.taggers import Model, load_tagger, names, pipelines
from corpuslab.language.taggers.russian_structure import RussianStructure
from corpuslab.language.taggers.transitions import NameFinder, Parser

# What `annotate` can add, with the attributes that tokens gain; and the part of a pipeline that does it.
LAYERS = {"syntax": ("head", "deprel"), "entities": ("entity", "entity_part")}
PIPES = {"syntax": "parser", "entities": "ner"}


def layers_of(model: Model | None) -> list[str]:
    """The `LAYERS` that a model can give. Nothing is fetched or loaded."""
    if not model or model.by_type:
        return []
    if model.tagger != "own":
        return list(LAYERS)
    pipes = pipelines.description(pipelines.pipeline_folder(str(model.pipeline)))["pipeline"]
    return [layer for layer in LAYERS if PIPES[layer] in pipes]


def require_layers(model: Model, layers: Collection[str]) -> None:
    if lacking := [layer for layer in layers if layer not in layers_of(model)]:
        raise CorpusError(
            f"The model {model.name} gives no {' and no '.join(lacking)} for {model.language!r}. "
            "cl.languages() says which languages have them. model= takes a spaCy pipeline of your own with a "
            "parser and ner, and cl.ingest reads CoNLL-U that was parsed elsewhere."
            + " model='usual' annotates anew with the language's usual model."
            * bool(model.asked)
        )


def structure(
    model: Model,
    layers: Collection[str],
    types: pl.Series,
    ids: np.ndarray,
    starts: np.ndarray,
    upos: pl.Series,
) -> pl.DataFrame:
    """A row a token: for syntax its `step` to its head (0 for a root) and `deprel`; for names their columns.

    The model's tagger must just have tagged these tokens, since the parser reads the vectors that it made.
    """
    reader = _reader(model)
    columns: dict[str, pl.Series] = {}
    if "syntax" in layers:
        columns |= _with_marks_as_leaves(reader.trees(types, ids, starts), upos).to_dict()
    if "entities" in layers:
        columns |= names.tidied(reader.names(types, ids, starts), starts, types.gather(ids), upos)
    return pl.DataFrame(columns)


def _with_marks_as_leaves(trees: pl.DataFrame, upos: pl.Series) -> pl.DataFrame:
    """Nothing depends on a punctuation mark, and only a mark is `punct`. In tables a parser forgets that."""
    places, steps = np.arange(trees.height), trees["step"].to_numpy()
    heads, is_mark = places + steps, (upos == "PUNCT").to_numpy() & (steps != 0)
    while (under_mark := is_mark[heads]).any():
        heads[under_mark] = heads[heads[under_mark]]
    relation = (
        pl.when(pl.lit(pl.Series(is_mark)))
        .then(pl.lit("punct"))
        .otherwise(pl.col("deprel").replace("punct", "dep"))
    )
    return trees.with_columns(step=(heads - places).astype(np.int32), deprel=relation)


@lru_cache(maxsize=1)
def _reader(model: Model) -> Any:
    return {"own": _Users, "russian": RussianStructure}.get(model.tagger, _Spacys)(model)


class _Spacys:
    """One of spaCy's own pipelines."""

    def __init__(self, model: Model) -> None:
        self.model = model

    @cached_property
    def parser(self) -> tuple[Any, Parser]:
        pipe, network = load_tagger(self.model).network.further(str(self.model.pipeline), "parser")
        return network, Parser(pipe)

    @cached_property
    def finder(self) -> tuple[Any, NameFinder]:
        pipe, network = load_tagger(self.model).network.further(str(self.model.pipeline), "ner")
        return network, NameFinder(pipe)

    def _run(self, network: Any, reader: Parser | NameFinder) -> pl.DataFrame:
        shown, encoded = load_tagger(self.model).network.latest
        vectors, contexts = network.encode(*shown) if network else encoded
        return reader(vectors, contexts, shown.starts)

    def _owners(self, types: pl.Series, ids: np.ndarray, starts: np.ndarray) -> np.ndarray:
        """The token that each word shown to the model is part of: English "don't" is shown as two."""
        tagger = load_tagger(self.model)
        shown = tagger.network.latest[0]
        if len(shown.ids) == len(ids):
            return np.arange(len(ids))
        ours, theirs = (
            np.cumsum(np.array(list(map(len, words)))[places])
            for words, places in (tagger.recased(types, ids, starts), (shown.words, shown.ids))
        )
        return np.searchsorted(ours, theirs)

    def trees(self, types: pl.Series, ids: np.ndarray, starts: np.ndarray) -> pl.DataFrame:
        parts, owners = self._run(*self.parser), self._owners(types, ids, starts)
        if len(owners) == len(ids):
            return parts
        # A token takes the head of that part of it which is nearest to the root, so no circle can arise.
        heads = np.arange(len(owners)) + parts["step"].to_numpy()
        depths, above = (heads != np.arange(len(heads))).astype(np.int64), heads
        while (above != above[above]).any():
            depths, above = depths + depths[above], above[above]
        tops = np.lexsort((depths, owners))[np.searchsorted(owners, np.arange(len(ids)))]
        return parts[tops].with_columns(step=(owners[heads[tops]] - np.arange(len(ids))).astype(np.int32))

    def names(self, types: pl.Series, ids: np.ndarray, starts: np.ndarray) -> pl.Series:
        firsts = np.searchsorted(self._owners(types, ids, starts), np.arange(len(ids)))
        return self._run(*self.finder)["NER"].gather(firsts)


class _Users:
    """A pipeline of the user's own, which spaCy runs."""

    def __init__(self, model: Model) -> None:
        self.model = model

    @cached_property
    def finder(self) -> Any:
        return pipelines.load_pipeline(
            str(self.model.pipeline), ["tok2vec", "transformer", "ner", "entity_ruler"]
        )

    def trees(self, types: pl.Series, ids: np.ndarray, starts: np.ndarray) -> pl.DataFrame:
        tagger = load_tagger(self.model)
        tokens = tagger.read(tagger.nlp, types, ids, starts)
        found = [(one.head.i - one.i, one.dep_ if one.head.i != one.i else "root") for one in tokens]
        return pl.DataFrame(found, {"step": pl.Int32, "deprel": pl.String}, orient="row")

    def names(self, types: pl.Series, ids: np.ndarray, starts: np.ndarray) -> pl.Series:
        tokens = load_tagger(self.model).read(self.finder, types, ids, starts)
        return pl.Series([f"{one.ent_iob_}-{one.ent_type_}" if one.ent_type_ else "O" for one in tokens])
