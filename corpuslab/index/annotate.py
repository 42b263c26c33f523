"""Tagging a corpus: each distinct sentence of a shard once, in batches of bounded size, on all cores."""

import json
import warnings
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from threadpoolctl import threadpool_limits

from corpuslab.arrays import spans
from corpuslab.errors import CorpusError, counted
from corpuslab.index.annotation import Annotation, given_rows
from corpuslab.index.build import Index, open_index
from corpuslab.index.counts import SUMMED_SHARDS, lemma_counts, lemma_sums, lemma_tallies, word_counts
from corpuslab.index.foreign import foreign_rows, is_outdated, leave_untagged
from corpuslab.index.forms import lemmas_by_spelling, words_by_spelling
from corpuslab.index.lookups import Finder
from corpuslab.index.open_attributes import LAYER_OF, OpenAttribute
from corpuslab.language import taggers
from corpuslab.language.taggers.structure import LAYERS, require_layers, structure
from corpuslab.language.tokenize import VERSION
from corpuslab.parallel import Workers, map_jobs, progress
from corpuslab.store.cache import remove
from corpuslab.store.files import written_whole
from corpuslab.store.shards import Shard
from corpuslab.store.views import StoredCorpus
from corpuslab.validate import require_flags

if TYPE_CHECKING:
    import pandas as pd

# A longer sentence is read in stretches. The model looks only four tokens to either side.
STRETCH_TOKENS = 2000
BATCH_TOKENS = 150_000
BATCH_TYPES = 50_000
TOKENS_A_SECOND = 150_000  # on the high side, since each worker must first load the model

Foreign = dict[str, np.ndarray]  # `foreign_rows`, by each shard's key


@dataclass
class _Batch:
    """Some sentences, numbered by their own types."""

    types: pl.Series
    ids: np.ndarray
    starts: np.ndarray
    layers: list[str]


class _Tagged(NamedTuple):
    analyses: pl.DataFrame
    rows: np.ndarray  # each token's analysis
    structure: pl.DataFrame  # a row a token, if any layer was asked for


def annotate(
    corpus: StoredCorpus,
    workers: Workers = None,
    *,
    syntax: bool = False,
    entities: bool = False,
    model: str | Path | None = None,
) -> "pd.Series":
    """Gives every token a lemma, a part of speech and features, so that you can count and search by them.

    Returns `documents, annotated_now, other_language, sentences, tokens, model, licence`. Only what is
    missing is done, so run it again after an interruption or after adding documents. Documents that came with
    their annotation keep it, and those that are surely in an `other_language` are left untagged.
    `corpus.tokens()` shows the result, and `cl.languages()` what each language gets.

    `syntax` adds each token's `head` and `deprel`, and `entities` its `entity`: PER, LOC, ORG or MISC. They
    can be added later, and to a view alone.

    `model` names a spaCy pipeline of your own, as a package or a folder. A corpus keeps its model until
    you name another, which does it all again. `model="usual"` goes back to the language's usual one.

    >>> cl.annotate(corpus)  # doctest: +SKIP
    """
    import pandas as pd

    require_flags(syntax=syntax, entities=entities)
    layers = [layer for layer, is_wanted in {"syntax": syntax, "entities": entities}.items() if is_wanted]
    chosen = None if model is None else taggers.choose_model(corpus.language, model)
    index = open_index(corpus, workers)
    if not index.shards:
        raise CorpusError("There are no documents to annotate. cl.ingest and cl.convert add them.")
    foreign = foreign_rows(corpus, index.shards)
    done: list[Shard] = []
    stored = Annotation(index)
    wanted = {shard.key: ~given_rows(shard) | ~_come_with(stored, shard, layers) for shard in index.shards}
    if ours := [shard for shard in index.shards if wanted[shard.key].any()]:
        if not chosen:
            chosen = taggers.choose_model(corpus.language, stored.record.get("asked"))
            if layers and chosen.by_type:  # a dictionary cannot parse, and its work is soon done again
                chosen = taggers.choose_model(corpus.language)
        require_layers(chosen, layers)
        done = _tag(index, chosen, ours, foreign, layers, workers)
    Annotation(index).missing()  # which stores the annotation that documents came with
    _prepare(Annotation(index))
    untagged = sum(int(foreign[shard.key][shard.rows].sum()) for shard in index.shards)
    if untagged and done:
        warnings.warn(
            f"{counted(untagged)} in another language than {corpus.language!r} got no lemmas or tags: "
            "each token is its own lemma, with the tag X. "
            f"corpus.where(language={corpus.language!r}) leaves such documents out.",
            stacklevel=4,
        )
    is_ours = any(wanted[shard.key][shard.rows].any() for shard in index.shards)
    summary = {
        "documents": len(corpus),
        "annotated_now": sum(map(len, done)),
        "other_language": untagged,
        "sentences": index.sentence_count(),
        "tokens": sum(int(index.tokens(shard).sizes(shard.rows).sum()) for shard in index.shards),
        "model": chosen.name if chosen and is_ours else "none",
        "licence": chosen.licence if chosen and is_ours else "none",
    }
    return pd.Series(summary, name="annotation")


def _prepare(annotation: Annotation) -> None:
    """Stores what the first search or list would else wait for."""
    Finder(annotation.index).prepare()
    tallies = lemma_tallies(annotation)
    remove(*(tallies.path(key) for key in tallies if key not in annotation.files), *tallies.strays())
    whole = [shard for shard in annotation.index.shards if 2 * len(shard) > shard.size]
    if sum(shard.key not in tallies for shard in whole) >= SUMMED_SHARDS:
        word_counts(annotation.index)
        words_by_spelling(annotation.index)
        lemma_counts(annotation)
        lemmas_by_spelling(annotation)


def _come_with(annotation: Annotation, shard: Shard, layers: list[str]) -> np.ndarray:
    """For each stored row, whether it brought all these layers."""
    has = (OpenAttribute(annotation, LAYERS[layer][0]).rows_with_own(shard) for layer in layers)
    return np.all([np.ones(shard.size, bool), *has], axis=0)


def _lacking(annotation: Annotation, shard: Shard, layers: list[str]) -> list[str]:
    """Those of the layers that the model has yet to give a shard."""
    return [
        layer
        for layer in layers
        if not all(shard.key in OpenAttribute(annotation, name).made for name in LAYERS[layer])
    ]


def _tag(
    index: Index,
    model: taggers.Model,
    shards: list[Shard],
    foreign: Foreign,
    layers: list[str],
    workers: Workers,
) -> list[Shard]:
    """Does those of the shards that this model has not, and returns them."""
    annotation = Annotation(index, model)
    is_stale = any(annotation.has(one) and is_outdated(annotation, one, foreign[one.key]) for one in shards)
    missing = [
        shard
        for shard in shards
        if is_stale or not annotation.has(shard) or _lacking(annotation, shard, layers)
    ]
    if not missing:
        return []
    taggers.fetch_model(model)  # here, where the user can see it, and not in each worker
    if is_stale:  # all goes, since counts that were made from it are cached under its stamp
        had = [one for one in LAYERS if not all(_lacking(annotation, shard, [one]) for shard in shards)]
        layers = [one for one in LAYERS if one in (*layers, *had)]
        with index.extending():
            remove(annotation.folder, lemma_sums(annotation).folder)
        annotation = Annotation(index, model)
    earlier = Annotation(index).record.get("model", model.name)
    if model.by_type:
        _tag_types(annotation, model, missing, foreign, workers)
    else:
        _tag_shards(annotation, model, missing, foreign, layers, workers)
    if earlier != model.name:
        warnings.warn(f"The annotation by {earlier} was replaced with that by {model.name}.", stacklevel=5)
    return missing


def _record_model(annotation: Annotation, model: taggers.Model) -> None:
    record = {
        "model": model.name,
        "licence": model.licence,
        "has_tags": model.has_tags,
        "asked": model.asked,
        "rules": model.rules,
        "tokeniser": VERSION,
    }
    with written_whole(annotation.folder / "model.json") as file:
        file.write_text(json.dumps(record), encoding="utf-8")


def _tag_types(
    annotation: Annotation, model: taggers.Model, shards: list[Shard], foreign: Foreign, workers: Workers
) -> None:
    index = annotation.index
    with annotation.extending():
        _record_model(annotation, model)
        new = index.types[len(annotation.by_type) :]
        jobs = [new[start : start + BATCH_TYPES] for start in range(0, len(new), BATCH_TYPES)]
        work = partial(_analyse_types, model)
        done = map_jobs(work, jobs, workers=workers, description="Annotating")
        for analyses in annotation.lemmas.batches(done, 1):
            lemmas, tags = annotation.number(pl.concat(analyses))
            annotation.by_type.append({"lemma": lemmas, "tag": tags})
        for shard in shards:
            if (rows := np.flatnonzero(foreign[shard.key])).size:
                lemmas, tags = (
                    annotation.by_type.numbers(name)[index.tokens(shard).ids] for name in ("lemma", "tag")
                )
                leave_untagged(annotation, shard, rows, lemmas, tags)
                annotation.save(shard, lemmas, tags)
            else:
                annotation.save_by_type(shard)


def _analyse_types(model: taggers.Model, types: pl.Series) -> pl.DataFrame:
    return taggers.load_tagger(model).analyse_types(types)


def _tag_batch(model: taggers.Model, batch: _Batch) -> _Tagged:
    if not len(batch.ids):
        return _Tagged(pl.DataFrame(schema=taggers.ANALYSIS), np.zeros(0, np.uint32), pl.DataFrame())
    tagger = taggers.load_tagger(model)
    with threadpool_limits(1, "blas"):  # the matrices are small, so further threads would mostly wait
        analyses, rows = tagger.tag(*(sentences := (batch.types, batch.ids, batch.starts)))
        if not batch.layers:
            return _Tagged(analyses, rows, pl.DataFrame())
        return _Tagged(
            analyses, rows, structure(model, batch.layers, *sentences, analyses["upos"].gather(rows))
        )


def _tag_shards(
    annotation: Annotation,
    model: taggers.Model,
    shards: list[Shard],
    foreign: Foreign,
    layers: list[str],
    workers: Workers,
) -> None:
    index = annotation.index
    plans: deque[_Plan] = deque()

    def batches() -> Iterator[_Batch]:
        for shard in shards:
            plans.append(
                plan := _Plan(annotation, shard, foreign[shard.key], _lacking(annotation, shard, layers))
            )
            yield from plan.batches()

    total = sum(len(index.tokens(shard).ids) for shard in shards)
    work = partial(_tag_batch, model)
    results = map_jobs(work, batches(), workers=workers, seconds=total * (1 + len(layers)) / TOKENS_A_SECOND)
    done: list[_Tagged] = []
    with progress("Annotating", total, "tokens", unit_scale=True) as bar:
        for result in results:
            done.append(result)
            bar.update(plans[0].size // (len(plans[0].edges) - 1))
            if len(done) == len(plans[0].edges) - 1:
                plans.popleft().save(annotation, model, done)
                done = []


class _Plan:
    """A shard's distinct sentences, and the way back from them to its tokens."""

    def __init__(
        self, annotation: Annotation, shard: Shard, is_foreign: np.ndarray, layers: list[str]
    ) -> None:
        self.index, self.shard, self.foreign = annotation.index, shard, np.flatnonzero(is_foreign)
        self.layers, tokens = layers, self.index.tokens(shard)
        is_given = given_rows(shard) & _come_with(annotation, shard, layers)
        self.size = len(tokens.ids)
        self.places = tokens.places(np.flatnonzero(~is_given & ~is_foreign))
        ids = tokens.ids[self.places]
        starts = _stretches(np.flatnonzero(tokens.opens_sentence()[self.places]), len(ids))
        # Each sentence's ids are taken as one string of bytes, so that Arrow can find the distinct ones.
        buffers = [None, pa.py_buffer(starts * ids.itemsize), pa.py_buffer(ids)]
        encoded = pc.dictionary_encode(pa.Array.from_buffers(pa.large_binary(), len(starts) - 1, buffers))
        self.sentences = encoded.indices.to_numpy()
        _, firsts = np.unique(self.sentences, return_index=True)
        self.sizes = np.diff(starts)[firsts]
        self.ids = ids[spans(starts[firsts], self.sizes)]
        self.starts = np.concatenate([[0], np.cumsum(self.sizes)])
        count = len(self.ids) // BATCH_TOKENS + 1
        self.edges = np.searchsorted(self.starts, np.arange(count + 1) * len(self.ids) // count)

    def batches(self) -> Iterator[_Batch]:
        for first, last in pairwise(self.edges):
            types, ids = np.unique(self.ids[self.starts[first] : self.starts[last]], return_inverse=True)
            starts = self.starts[first:last] - self.starts[first]
            yield _Batch(self.index.types.gather(types), ids.astype(np.uint32), starts, self.layers)

    def save(self, annotation: Annotation, model: taggers.Model, results: list[_Tagged]) -> None:
        offsets = np.cumsum([0, *(one.analyses.height for one in results)])
        rows = np.concatenate([one.rows + offset for one, offset in zip(results, offsets, strict=False)])
        distinct = spans(self.starts[self.sentences], self.sizes[self.sentences])  # each token's place there
        lemmas, tags = np.zeros((2, self.size), np.uint32)
        with annotation.extending():
            _record_model(annotation, model)
            if not annotation.has(self.shard):
                numbers = annotation.number(pl.concat(one.analyses for one in results))
                lemmas[self.places], tags[self.places] = (one[rows[distinct]] for one in numbers)
                leave_untagged(annotation, self.shard, self.foreign, lemmas, tags)
                annotation.save(self.shard, lemmas, tags)
            found = pl.DataFrame(schema=dict.fromkeys(LAYER_OF, pl.String))
            if self.layers and len(distinct):
                found = pl.concat(one.structure for one in results if len(one.rows))[distinct]
                if "syntax" in self.layers:
                    found = _with_heads(found, self.index.tokens(self.shard).opens_sentence()[self.places])
            for name in (name for layer in self.layers for name in LAYERS[layer]):
                OpenAttribute(annotation, name).save(self.shard, self.places, found[name])


def _with_heads(tokens: pl.DataFrame, opens: np.ndarray) -> pl.DataFrame:
    """Adds `head`. Where a sentence was parsed in pieces, the later ones hang from the first one's root."""
    sentence, steps = np.cumsum(opens) - 1, tokens["step"].to_numpy()
    positions = np.arange(len(opens)) - np.flatnonzero(opens)[sentence] + 1
    roots = np.flatnonzero(steps == 0)
    firsts = roots[np.searchsorted(sentence[roots], sentence[roots])]
    heads = positions + steps
    heads[roots] = np.where(roots == firsts, 0, positions[firsts])
    relations = tokens["deprel"].scatter(roots[roots != firsts], "parataxis")
    return tokens.with_columns(head=pl.Series(heads).cast(pl.String), deprel=relations)


def _stretches(starts: np.ndarray, size: int) -> np.ndarray:
    """The sentences' starts and the end of the last, with further starts inside very long ones."""
    pieces = -(-np.diff(starts, append=size) // STRETCH_TOKENS)
    within = spans(np.zeros(len(starts), np.int64), pieces) * STRETCH_TOKENS
    return np.append(np.repeat(starts, pieces) + within, size)
