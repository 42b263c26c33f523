"""What is stored for each string of a vocabulary: its normal form, and its place by spelling."""

from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl

from corpuslab.arrays import encode, numbered
from corpuslab.index.annotation import Annotation
from corpuslab.index.build import Index
from corpuslab.index.numbering import Vocabulary
from corpuslab.language import terms
from corpuslab.language.normalize import fold_case
from corpuslab.parallel import map_jobs
from corpuslab.store.cache import Cache

TYPES_PER_JOB = 100_000
TYPES_A_SECOND = {"term": 2_000_000, "stem": 50_000}
PRESORTED = 500_000  # a list of more strings is put in order by `words_by_spelling` or `lemmas_by_spelling`
Forms = tuple[
    pl.Series, np.ndarray
]  # the distinct forms, in order of first use, and the number of each string's


def normal_forms(index: Index, name: str) -> Forms:
    """The types' terms or stems."""

    def made(types: pl.Series) -> pl.Series:
        jobs = [types[start : start + TYPES_PER_JOB] for start in range(0, len(types), TYPES_PER_JOB)]
        work = partial(terms.normal_forms, language=index.language, stem=name == "stem")
        seconds = len(types) / TYPES_A_SECOND[name]
        return pl.concat(map_jobs(work, jobs, seconds=seconds, description=f"Making {name}s"))

    return _forms(index.vocabulary, index.cache(f"{name}s", terms.VERSION), made, is_slow=True)


def folded_lemmas(annotation: Annotation) -> Forms:
    """As lists have them, in lower case."""
    lemmas, index = annotation.lemmas, annotation.index
    make = partial(
        _forms, lemmas, index.cache("folded-lemmas", 1), partial(fold_case, language=index.language)
    )
    return lemmas.kept(("folded", index.language), make)


def _forms(
    vocabulary: Vocabulary, cache: Cache, make: Callable[[pl.Series], pl.Series], is_slow: bool = False
) -> Forms:
    # A row a string: the `number` of its form, and that `form` if no earlier string has it.
    known = vocabulary.cached(cache)
    if known is None:
        known = pl.DataFrame(schema={"number": pl.UInt32, "form": pl.String})
    if len(new := vocabulary.strings[(stored := known.height) :]):
        forms, places = encode(made := make(new))
        numbers, _ = numbered(forms, earlier := known["form"].drop_nulls())
        is_first = (pl.col("number") >= len(earlier)) & pl.col("number").is_first_distinct()
        added = pl.DataFrame({"number": numbers[places], "form": made})
        known = pl.concat([known, added.with_columns(pl.when(is_first).then("form"))])
        if is_slow or vocabulary.has_outgrown(stored):
            cache.replace(vocabulary.stamp, known)
    return known["form"].drop_nulls().rechunk(), known["number"].to_numpy()


def words_by_spelling(index: Index) -> np.ndarray:
    """The lower-case types, in the order of their code points."""
    return _by_spelling(index.vocabulary, index.cache("spelling", 2), index.types, index.lower)


def lemmas_by_spelling(annotation: Annotation) -> np.ndarray:
    """The same for the `folded_lemmas`."""
    cache = annotation.index.cache("lemma-spelling", 1)
    return _by_spelling(annotation.lemmas, cache, *folded_lemmas(annotation))


def _by_spelling(vocabulary: Vocabulary, cache: Cache, forms: pl.Series, numbers: np.ndarray) -> np.ndarray:
    """The stored order, with the forms of the vocabulary's later strings put in their places."""
    known = vocabulary.cached(cache)
    order, done = (
        (np.zeros(0, np.uint32), 0) if known is None else (known["order"][0].to_numpy(), known["rows"][0])
    )
    if done == len(numbers):
        return order
    if is_outgrown := vocabulary.has_outgrown(done):
        order, done = order[:0], 0
    is_new = np.zeros(len(forms), bool)
    is_new[numbers[done:]] = True
    is_new[numbers[:done]] = False
    new = np.flatnonzero(is_new).astype(np.uint32)
    new = new[forms.gather(new).arg_sort().to_numpy()]
    places = np.zeros(len(new), np.int64)
    for bit in reversed(range(len(order).bit_length())):  # a binary search, for all of them at once
        tried = (places + (1 << bit)).clip(max=len(order))
        places = np.where((forms.gather(order[tried - 1]) < forms.gather(new)).to_numpy(), tried, places)
    order = np.insert(order, places, new) if len(order) else new
    if is_outgrown:
        cache.replace(
            vocabulary.stamp,
            pl.DataFrame([pl.Series("order", order).implode(), pl.Series("rows", [len(numbers)])]),
        )
    return order
