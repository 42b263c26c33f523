"""Words and phrases out of context: their lemmas, their other forms, and a phrase's natural base form."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, lru_cache
from importlib.metadata import version
from typing import Any

import polars as pl
from rapidfuzz.distance import Prefix

from corpuslab.errors import CorpusError
from corpuslab.language.normalize import fold_yo
from corpuslab.language.resources import settings
from corpuslab.parallel import without_collecting

_WORD = re.compile(r"[^\W\d_]{1,40}(?:-[^\W\d_]{1,40}){0,3}")
_MODIFIERS = ("ADJF", "PRTF")
# A reading is believed if it is at least this likely beside the word's likeliest.
PLAUSIBLE = 0.2
GUESS = "\0"
_AFFIXES: dict[tuple[int, int], list[tuple[str, str]]] = {}  # of the nominative, for each form of a paradigm
# The languages that simplemma files under another code.
_FILED_UNDER = {"bs": "hbs", "hr": "hbs", "sh": "hbs", "sr": "hbs", "no": "nb", "fil": "tl"}


def dictionary_code(language: str) -> str | None:
    """simplemma's code for a language, if it has its dictionary."""
    from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

    code = _FILED_UNDER.get(language, language)
    return code if code in SUPPORTED_LANGUAGES else None


def dictionary(language: str) -> Mapping[str, str]:
    """Each form that simplemma lists, with its one lemma. Empty for a language that it lacks."""
    from simplemma.strategies.dictionaries.dictionary_factory import DEFAULT_DICTIONARY_FACTORY

    code = dictionary_code(language)
    return DEFAULT_DICTIONARY_FACTORY.get_dictionary(code) if code else {}


def dictionary_name(language: str) -> str:
    """Changes whenever the results here may."""
    package = "pymorphy3-dicts-ru" if language == "ru" else "simplemma"
    return f"1-{package}-{version(package)}"


@cache
def _russian() -> Any:
    import pymorphy3

    return pymorphy3.MorphAnalyzer()


@lru_cache(maxsize=100_000)
def _readings(word: str) -> list[Any]:
    return _russian().parse(word)


@lru_cache(maxsize=100_000)
def lemma(word: str, language: str) -> str:
    """The likeliest lemma of a word in lower case."""
    if not _WORD.fullmatch(word):
        return word
    if language == "ru":
        chances: dict[str, float] = {}
        for reading in _readings(word):
            chances[reading.normal_form] = chances.get(reading.normal_form, 0) + reading.score
        return fold_yo(max(chances, key=chances.__getitem__))
    import simplemma

    if not (code := dictionary_code(language)):
        raise CorpusError(
            f"There is no dictionary of lemmas for {language!r}. Set lemmatize or inflected to False."
        )
    return simplemma.lemmatize(word, lang=code).lower()


def russian_forms(words: Sequence[str]) -> list[set[str]]:
    """For each word of a phrase, all its forms, with and without ё."""
    heads, forms = _noun_phrases(words), []
    length = len(heads[0]) if heads else 0
    for place, word in enumerate(words):
        readings = _readings(word) if _WORD.fullmatch(word) else []
        likely = [one for one in readings if one.score >= PLAUSIBLE * readings[0].score]
        if place < length - 1:  # agreement has told which readings are meant
            likely = [one for one in readings if any(_agree(one.tag, head[-1].tag) for head in heads)]
        elif place == length - 1 > 0:
            likely = [head[-1] for head in heads]
        spelt = {word} | {form.word for one in likely for form in one.lexeme}
        forms.append(spelt | set(map(fold_yo, spelt)))
    return forms


@cache
def _agree(one: Any, other: Any) -> bool:
    """For the tags of a modifier and a noun."""
    same_case = one.case == {"loc2": "loct", "gen2": "gent"}.get(other.case, other.case)
    same_gender = other.number == "plur" or one.gender == other.gender or "ms-f" in other
    return one.POS in _MODIFIERS and same_case and one.number == other.number and same_gender


def _noun_phrases(words: Sequence[str]) -> list[list[Any]]:
    """The longest ways to read a phrase's start as a noun with agreeing adjectives, the likeliest first."""
    found = []
    for length, word in enumerate(words):
        if not _WORD.fullmatch(word):
            break
        readings = _readings(word)
        for noun in readings:
            # An adjective may stand alone, as in «Скорая». A word that is seldom a noun is not one here.
            heads = noun.tag.POS == "NOUN" or (noun.tag.POS in _MODIFIERS and len(words) == 1)
            if heads and (length or readings[0].tag.POS in ("NOUN", *_MODIFIERS) or noun.score > PLAUSIBLE):
                before = [
                    next((m for m in _readings(w) if _agree(m.tag, noun.tag)), None) for w in words[:length]
                ]
                if None not in before:
                    found.append([*before, noun])
        if not any(one.tag.POS in _MODIFIERS for one in readings):
            break
    longest = max(map(len, found), default=0)
    return [one for one in found if len(one) == longest]


def _nominative(reading: Any) -> str | None:
    if reading.tag.case == "nomn":
        return reading.word
    (_, word, *place), *_ = reading.methods_stack
    if len(place) == 2 and word == reading.word:  # it is declined by a paradigm alone, as nearly all are
        words, (paradigm, form) = _russian().dictionary, place
        stem = words.build_stem(words.paradigms[paradigm], form, word)
        if (key := (paradigm, form)) not in _AFFIXES:
            tag = (model := reading.inflect({"nomn"})) and model.tag
            _AFFIXES[key] = [
                (a, b) for a, one, b in words.build_paradigm_info(paradigm) if tag and one == tag
            ]
        forms = [prefix + stem + suffix for prefix, suffix in _AFFIXES[key]]
    else:
        model = reading.inflect({"nomn"})
        forms = [form.word for form in reading.lexeme if model and form.tag == model.tag]
    # One tag can have several forms: «лучших» must give «лучшие», not «наихорошие».
    return max(forms, key=lambda form: Prefix.similarity(form, reading.word), default=None)


def _nominatives(phrase: str) -> list[str]:
    """What a Russian phrase may be in the nominative, the likeliest first. Words after its noun stay.

    One that begins with GUESS is doubtful, and is shown only if the corpus has it.
    """
    words = phrase.split(" ")
    found: list[str] = []
    heads = _noun_phrases(words)
    for head in heads:
        forms, rest = list(map(_nominative, head)), words[len(head) :]
        if None in forms:
            continue
        sure = all(one.is_known for one in head) and not any(map(_is_verb, rest))
        if rest[:1] == ["и"] and len(rest) > 1:  # «войне и мире»
            other = next(iter(_nominatives(" ".join(rest[1:]))), GUESS + " ".join(rest[1:]))
            sure, rest = sure and not other.startswith(GUESS), ["и", other.removeprefix(GUESS)]
        base = " ".join([*map(str, forms), *rest])
        base = base if "ё" in phrase else fold_yo(base)
        # «Силы специальных операций» may well be in the nominative already, and is then left as it is.
        stays = base == phrase and head[-1].score >= PLAUSIBLE * heads[0][-1].score
        found.insert(0 if stays else len(found), base if sure else GUESS + base)
    return list(dict.fromkeys(found))


def _is_verb(word: str) -> bool:
    return bool(_WORD.fullmatch(word)) and _readings(word)[0].tag.POS in ("VERB", "INFN")


@without_collecting()
def analyse_phrases(phrases: pl.DataFrame, language: str) -> pl.DataFrame:
    """For `phrase` and its `words`: `lemmas`, and the `bases` that it may be a form of."""
    lemmas, bases = [], []
    for phrase, words in phrases.select("phrase", "words").iter_rows():
        lemmas.append(" ".join(lemma(word, language) for word in words.lower().split(" ")))
        bases.append(_nominatives(phrase.lower()) if language == "ru" else [])
    return pl.DataFrame(
        {"lemmas": lemmas, "bases": bases}, {"lemmas": pl.String, "bases": pl.List(pl.String)}
    )


def base_form(forms: Iterable[tuple[str, int, str, list[str]]], language: str) -> str:
    """The form in which to show a phrase, given each one seen, the most frequent first, with its frequency,
    lemmas and bases."""
    forms = list(forms)
    if language == "ru":
        return _russian_base(forms)
    if not settings(language, "news").get("cases"):
        return forms[0][0]

    def likeness(form: tuple[str, int, str, list[str]]) -> int:
        return sum(word == base for word, base in zip(form[0].lower().split(), form[2].split(), strict=False))

    return max(forms, key=likeness)[0]


def _russian_base(forms: list[tuple[str, int, str, list[str]]]) -> str:
    """The nominative that accounts for the most uses: «роснефти» alone could be a plural, «роснефтью» not."""
    seen = {fold_yo(phrase.lower()): (frequency, phrase) for phrase, frequency, _, _ in reversed(forms)}
    support: dict[str, int] = {}
    for phrase, frequency, _, bases in forms:
        for base in bases or [phrase.lower()]:
            if not base.startswith(GUESS) or fold_yo(base[1:]) in seen:
                key = fold_yo(base.removeprefix(GUESS))
                support[key] = support.get(key, 0) + frequency
    if not support:
        return forms[0][0]
    # Of two that account for as much, one that was seen wins, unless a single form is all there is to go by.
    best = max(support, key=lambda base: (support[base], len(forms) > 1 and base in seen))
    return seen[best][1] if best in seen else _cased_like(best, forms[0][0])


def _cased_like(phrase: str, model: str) -> str:
    pairs = zip(phrase.split(" "), model.split(" "), strict=True)
    return " ".join(a.upper() if b.isupper() else a.capitalize() if b[:1].isupper() else a for a, b in pairs)
