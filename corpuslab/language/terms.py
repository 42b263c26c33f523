"""Index terms: tokens with their case, accents, acronyms and dates made uniform, and stemmed if asked."""

import datetime as dt
import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate
from typing import Any

import numpy as np
import polars as pl

from corpuslab.errors import CorpusError
from corpuslab.language.codes import known_code
from corpuslab.language.dates import find_dates
from corpuslab.language.normalize import (
    accents_restored,
    fold_case,
    term_spelling,
    without_accents,
)
from corpuslab.language.resources import abbreviations, function_words, settings, word_list
from corpuslab.language.tokenize import WORD, one_text, tokenize_texts
from corpuslab.validate import require_flags

# Raise it when a term or a stem changes: the stored ones are then made again.
VERSION = 2
# How many tokens a written date may have on either side of its month.
DATE_REACH = 4

StopWords = bool | Iterable[str] | None


def terms(text: str, language: str = "it", stem: bool = False, *, stop_words: StopWords = True) -> list[str]:
    """Shows the index terms of a text: its words with case, accents, acronyms and dates made uniform.

    `stop_words` is True for the language's list, False for none, or a list.

    >>> cl.terms("La SOCIETA' è nata negli U.S.A. il 12 marzo 1991.", "it")
    ['societa', 'nata', 'usa', '1991-03-12']
    """
    require_flags(stem=stem)
    language = known_code(language)
    tokens = tokenize_texts(one_text(text), language)
    forms = normal_forms(tokens.types, language, stem=stem)
    kept = np.where(is_stop_word(tokens.types, language, stop_words), "", forms.to_numpy())
    found = kept[tokens.ids].tolist()
    for start, end, date in written_dates(
        tokens.types, tokens.ids, date_parts(tokens.types, language), language
    ):
        found[start:end] = [date.isoformat(), *[""] * (end - start - 1)]
    return [term for term in found if term]


def normal_forms(types: pl.Series, language: str, *, stem: bool = False) -> pl.Series:
    """Each token's term, or its stem. Punctuation gives the empty string."""
    words = _spelled(types, language).str.replace_all(r"^'|'$", "")
    if possessive := settings(language, "words").get("possessive"):
        words = words.str.strip_suffix(possessive)
    is_acronym = words.str.contains(r"^(?:\p{L}+\.)+$|^(?:\p{L}\.)+\p{L}$|^\p{L}\.\p{L}{2,3}$") & (
        words.str.ends_with(".") | types.str.contains(r"^\p{Lu}") | words.str.contains(r"^(?:\p{L}\.){2}")
    )
    is_acronym |= (words + ".").is_in([short for short in abbreviations(language) if short.count(".") > 1])
    words = words.str.replace_all(".", "", literal=True).zip_with(is_acronym, words)
    letters = settings(language, "words").get("letters", "")
    forms = words
    if stem:
        seen = without_accents(words, letters + settings(language, "words").get("stemmed_letters", ""))
        forms = _changed(
            seen, ~is_acronym & seen.str.contains(r"^\p{L}[\p{L}\p{M}'-]{0,60}$"), _stemmer(language)
        )
    keeps_accent = words.is_in(word_list(language, "words", "accented_words"))
    forms = words.zip_with(keeps_accent, without_accents(forms, letters))
    may_be_date = forms.str.contains(r"^[0-9]{1,4}[-/.]\w{1,15}[-/.][0-9]{1,4}$")
    forms = _changed(forms, may_be_date, lambda token: _as_date(token, language))
    return forms.zip_with(types.str.contains(WORD), pl.Series([""]))


def is_stop_word(types: pl.Series, language: str, stop_words: StopWords) -> np.ndarray:
    """A flag for each type."""
    if (words := stop_list(language, stop_words)).is_empty():
        return np.zeros(len(types), bool)
    return stop_spelling(types, fold_case(types, language), language).is_in(words.implode()).to_numpy()


def stop_list(language: str, stop_words: StopWords) -> pl.Series:
    """The words that this argument stands for, in their `stop_spelling`."""
    if isinstance(stop_words, str) or not isinstance(stop_words, bool | Iterable | None):
        raise CorpusError(f"stop_words must be True, False or a list of words, not {stop_words!r}.")
    listed = function_words(language) if stop_words is True else stop_words
    words = pl.Series([] if listed is False or listed is None else list(map(str, listed)), dtype=pl.String)
    if words.is_empty():
        if stop_words is True:
            warnings.warn(
                f"There is no list of stop words for {language!r}, so none were left out. Give your own, "
                "such as stop_words=cl.stop_words(corpus).",
                stacklevel=2,
            )
        return words
    return _spelled(words, language)


def stop_spelling(types: pl.Series, forms: pl.Series, language: str) -> pl.Series:
    """How types are compared with stop words. `forms` are the same in lower case."""
    # Spelling every type of a large corpus would take seconds, so only those with unusual letters are.
    unusual = forms.str.contains(r"[^a-zа-я0-9-]").arg_true()
    return forms.scatter(unusual, _spelled(types.gather(unusual), language))


def _spelled(types: pl.Series, language: str) -> pl.Series:
    """Where it is the habit, `a'` is read as `à`."""
    words = term_spelling(types, language)
    return accents_restored(words) if word_list(language, "words", "apostrophe_accents") else words


def _changed(words: pl.Series, chosen: pl.Series, change: Callable[[str], str]) -> pl.Series:
    distinct = words.filter(chosen).unique()
    changed = pl.Series([change(word) for word in distinct], dtype=pl.String)
    return words.replace(distinct, changed).zip_with(chosen, words) if len(distinct) else words


def _as_date(token: str, language: str) -> str:
    dates = (date for start, end, date in find_dates(token, language) if end - start == len(token))
    return str(next(dates, token))


def can_stem(language: str) -> bool:
    return "stemmer" in settings(language, "words") or _snowball(language) is not None


def _snowball(language: str) -> Any:
    from Stemmer import Stemmer

    try:
        return Stemmer({"nb": "no", "nn": "no", "hr": "sr", "bs": "sr"}.get(language, language))
    except KeyError:
        return None


def _stemmer(language: str) -> Callable[[str], str]:
    if not can_stem(language):
        raise CorpusError(f"There is no stemmer for the language {language!r}. Count words or terms instead.")
    name = settings(language, "words").get("stemmer")
    if name is None:
        return _snowball(language).stemWord
    if name == "dictionary":
        import simplemma

        return lambda word: simplemma.lemmatize(word, language).lower()
    from nltk.stem.snowball import SnowballStemmer

    return SnowballStemmer(name).stem


def date_parts(types: pl.Series, language: str) -> tuple[np.ndarray, np.ndarray]:
    """For each type, whether it names a month and whether it could be a year."""
    months = "|".join(
        re.escape(name) for names in settings(language, "dates").get("months", []) for name in names.split()
    )
    is_month = types.str.contains(rf"(?i)^(?:{months})\.?$" if months else "$.")
    return is_month.to_numpy(), types.str.contains(r"^(?:[12][0-9]{3}|['’][0-9]{2})$").to_numpy()


def written_dates(
    types: pl.Series, ids: np.ndarray, parts: tuple[np.ndarray, np.ndarray], language: str
) -> Iterator[tuple[int, int, dt.date]]:
    """First token, end and value of each date that names its month, as `12 marzo 1991` does."""
    is_month, is_year = parts
    months = np.flatnonzero(is_month[ids])
    around = months[:, None] + np.arange(-DATE_REACH, DATE_REACH + 1)
    nearby = ids[around.clip(0, len(ids) - 1)]
    dated = is_year[nearby[:, DATE_REACH:]].any(axis=1)
    windows = (
        types.gather(nearby[dated].ravel()).reshape((-1, around.shape[1])).to_list() if dated.any() else []
    )
    for places, window in zip(around[dated].tolist(), windows, strict=True):
        words = [word if 0 <= place < len(ids) else "|" for place, word in zip(places, window, strict=True)]
        offsets = [0, *accumulate(len(word) + 1 for word in words)]
        for start, end, date in find_dates(" ".join(words), language):
            if start <= offsets[DATE_REACH] < end and start in offsets and end + 1 in offsets:
                yield places[0] + offsets.index(start), places[0] + offsets.index(end + 1), date
