"""Russian out of context: the likeliest reading of each word in the OpenCorpora dictionary, by pymorphy3."""

import re
import unicodedata
from functools import cache, lru_cache
from typing import Any

import polars as pl
import pymorphy3
from pymorphy3.lang.ru import KNOWN_PREFIXES, PARADIGM_PREFIXES

from corpuslab.language.normalize import plain_spelling
from corpuslab.language.resources import abbreviations, settings
from corpuslab.language.taggers import ANALYSIS, LONGEST_WORD, Analysis, Model
from corpuslab.parallel import without_collecting

NAMES = frozenset({"Name", "Surn", "Patr", "Geox", "Orgn", "Trad"})
_CYRILLIC = re.compile("[а-яё]")
# pymorphy3 guesses a word by a known prefix, by a known word after so many letters, or by so long an ending.
UNKNOWN_PREFIX = ENDING = 5
KEPT_GUESSES = 400_000
_PREFIXES = "|".join([*KNOWN_PREFIXES, *filter(None, PARADIGM_PREFIXES)])
_UNPREFIXED = re.compile(f"(?!{_PREFIXES})[а-яё]{{{ENDING + 1},}}")

Reading = tuple[str, Any, bool]  # the lemma, the tag, and whether it is a known word with a capital


class Tagger:
    def __init__(self, model: Model) -> None:
        self.settings = settings(model.language, "tagger")
        self.abbreviations = abbreviations(model.language)
        self.dictionary = pymorphy3.MorphAnalyzer()
        self.described = cache(self._described)
        # A word with a capital is analysed just after the same without.
        self.parsed = lru_cache(maxsize=1)(self.dictionary.parse)
        self.unread = lru_cache(maxsize=1)(self._unread)
        self.guesses: dict[tuple[int, str, bool], tuple[str, Any]] = {}

    @without_collecting()
    def analyse_types(self, types: pl.Series) -> pl.DataFrame:
        plain = plain_spelling(types)
        words = plain.zip_with(plain != "", types)
        order = words.str.to_lowercase().arg_sort()
        rows = list(map(self.analyse, words.gather(order).to_list()))
        return pl.DataFrame(rows, ANALYSIS, orient="row")[order.arg_sort()]

    def analyse(self, word: str) -> Analysis:
        form = word.lower()
        if word[:1].isdigit() and not _CYRILLIC.search(form):
            return word, "NUM", "NUMB", "_"
        if not any(map(str.isalpha, word)) or word[0] == "&":
            is_mark = (unicodedata.category(word[:1] or " ")[0] == "P" and word != "%") or word[:1] == "`"
            return (word, "PUNCT", "PNCT", "_") if is_mark else (word, "SYM", "UNKN", "_")
        if not _CYRILLIC.search(form) or len(word) > LONGEST_WORD:
            return word, "X", "LATN", "Foreign=Yes"
        if word.endswith("."):
            return self._abbreviation(word, form)
        lemma, tag, is_known = self._reading(word, form)
        upos, xpos, feats = self.described(tag)
        if word[0].isupper() and not is_known and (upos not in ("NOUN", "ADJ") or lemma.startswith(form)):
            return word, "PROPN", "NOUN", feats if upos == "NOUN" else "_"
        if upos == "NOUN" and word[0].isupper() and (not is_known or NAMES & tag.grammemes):
            return word if word.isupper() and lemma == form else lemma.title(), "PROPN", xpos, feats
        if lemma == "быть":
            upos = "AUX"
        elif lemma == "который":
            upos = "PRON"
        elif upos == "SCONJ" and lemma in self.settings["coordinators"].split():
            upos = "CCONJ"
        return lemma, upos, xpos, feats

    def _abbreviation(self, word: str, form: str) -> Analysis:
        if word.isupper() and len(word) <= 4:
            return word, "PROPN", "NOUN", "Abbr=Yes"  # initials
        lemma = self.abbreviations.get(form, form)
        upos, xpos, _ = self.described(self.dictionary.parse(lemma)[0].tag)
        return lemma, upos, xpos, "Abbr=Yes"

    def _reading(self, word: str, form: str) -> Reading:
        """Most of a large vocabulary is unknown names. The guess for one holds for all that end alike."""
        if not (unread := self.unread(form)):
            reading = self._likeliest(word, form)
            return self.lemma(reading), reading.tag, word[0].isupper() and reading.is_known
        if (key := (unread, form[unread:], word[0].isupper())) not in self.guesses:
            if len(self.guesses) >= KEPT_GUESSES:
                self.guesses.clear()
            reading = self._likeliest(word, form)
            self.guesses[key] = self.lemma(reading)[unread:], reading.tag
        ending, tag = self.guesses[key]
        return form[:unread] + ending, tag, False

    def _unread(self, form: str) -> int:
        """How many of a word's first letters have no bearing on pymorphy3's readings."""
        find, with_yo = self.dictionary.dictionary.words.similar_keys, self.dictionary.char_substitutes
        if find(form, with_yo) or not _UNPREFIXED.fullmatch(form):
            return 0
        if self.dictionary.prob_estimator.p_t_given_w.has_keys_with_prefix(f"{form}:"):
            return 0
        unread = len(form) - ENDING
        for start in range(1, min(UNKNOWN_PREFIX + 1, unread)):
            if find(form[start:], with_yo):
                return start
        return unread

    def _likeliest(self, word: str, form: str) -> Any:
        readings = self.parsed(form)
        if word[0].isupper() and not readings[0].is_known and "-" not in word:
            # An unknown word with a capital is most likely a name, in the singular.
            nouns = [one for one in readings if one.tag.POS in ("NOUN", "ADJF") and "plur" not in one.tag]
            readings = nouns or readings
        if len(readings) == 1:
            return readings[0]
        # A lemma's chance is the sum over its readings. Lower case speaks against a name, a capital for it.
        name_weight = 3.0 if word[0].isupper() else 0.01
        weights = [one.score * (name_weight if NAMES & one.tag.grammemes else 1) for one in readings]
        chances: dict[str, float] = {}
        for one, weight in zip(readings, weights, strict=True):
            chances[one.normal_form] = chances.get(one.normal_form, 0) + weight
        return max(
            zip(readings, weights, strict=True), key=lambda pair: (chances[pair[0].normal_form], pair[1])
        )[0]

    def lemma(self, reading: Any) -> str:
        grammemes = reading.tag.grammemes
        if (
            "femn" in grammemes
            and grammemes & {"Surn", "Patr"}
            and (own := reading.inflect({"nomn", "sing"}))
        ):
            return own.word  # a woman's surname is not a form of a man's
        return reading.normal_form

    def _described(self, tag: Any) -> tuple[str, str, str]:
        upos = self.settings["upos"].get(str(tag.POS), "X")
        if upos == "ADJ" and "Apro" in tag.grammemes:
            upos = "DET"
        known = self.settings["features"]
        feats = "|".join(sorted(known[one] for one in map(str, tag.grammemes) if one in known))
        return upos, str(tag.POS or "UNKN"), feats or "_"
