"""Russian in context: slovnet's network chooses among a word's readings in the OpenCorpora dictionary.

The network knows the context, but takes a rare word for whatever fits there. The dictionary knows what a
form can be. So each reading is paired with the network's labels that agree with it, and the best pair wins.
"""

import math
import re
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from rapidfuzz.distance import Prefix

from corpuslab.arrays import spans
from corpuslab.language.normalize import plain_spelling
from corpuslab.language.taggers import LONGEST_WORD, Analysis, Model, opencorpora
from corpuslab.language.taggers.contextual import ContextTagger, features, written
from corpuslab.language.taggers.lemmas import fixed_lemmas
from corpuslab.language.taggers.opencorpora import NAMES
from corpuslab.language.taggers.slovnet import ROWS_AT_ONCE, Slovnet, word_vectors
from corpuslab.parallel import without_collecting

# Beside the network's scores, which are logarithms: the weights of how likely a reading is for its form, and
# of how frequent its lemma is; and the cost of a reading that the dictionary lacks, or that is unlikely.
READING_WEIGHT, LEMMA_WEIGHT, UNLISTED, UNLIKELY = 0.3, 0.2, 10, 2
SHORTEST_END = 4
UNINFLECTED = "ADP ADV CCONJ INTJ PART SCONJ"
# OpenCorpora's tag for such a reading.
UNLISTED_TAGS = {
    "PROPN": "NOUN", "ADP": "PREP", "ADV": "ADVB", "CCONJ": "CONJ", "SCONJ": "CONJ", "PART": "PRCL",
    "INTJ": "INTJ",
}  # fmt: skip
_CODE = re.compile(r"[#@]\w|\w.*[/@]")  # a hashtag or an address
_WORD = re.compile(r"(?i)(?:[\w-]+-)?[а-яёa-z']*[а-яё][а-яё'-]*(?:-\d+)?")
_YEAR = re.compile(r"-\d+$")  # «в бюджете-2012»
_SURNAME = re.compile("(?:[оеё]в|ин|[сц]кий|ич)$")
_ROMAN = re.compile("(?=.)X{0,3}(?:IX|IV|V?I{0,3})")
_MARKS = {"``": "«", "''": "»", "--": "—"}


class Reading(NamedTuple):
    score: float
    labels: np.ndarray  # those of the network's that agree with it
    parse: Any = None  # the dictionary's, if it is from there


class Tagger(ContextTagger):
    def __init__(self, model: Model) -> None:
        self.alone = opencorpora.Tagger(model)
        self.settings = self.alone.settings
        self.fixed = fixed_lemmas(model.language)
        self.slovnet, self.frequency = Slovnet("morph"), word_vectors().frequency
        self.labels = [(label.split("|")[0], features(label)) for label in self.slovnet.labels]
        self.kinds = np.array([upos for upos, _ in self.labels])
        self.agreeing, self.excluded = cache(self._agreeing), cache(self._excluded)
        self.merged = cache(self._merged)
        self.people = np.flatnonzero((self.kinds == "PROPN") & self.excluded("Animacy", "Inan"))
        self.uninflected = Reading(-UNLISTED, self.agreeing(UNINFLECTED))
        self.readings = lru_cache(1 << 17)(self._readings)

    def spelled(self, types: pl.Series) -> pl.Series:
        plain = plain_spelling(super().spelled(types)).replace(_MARKS)
        return plain.zip_with(plain != "", types)

    def _usual_case(self, word: str, in_run: bool, is_first: bool) -> str:
        if not _is_word(word) or (not in_run and len(word) < 5):
            return word
        parse = self.alone.dictionary.parse(word)[0]
        if "Abbr" in parse.tag and len(word) > 1:
            return word
        if not parse.is_known:
            return self.unknown_in_capitals(word) if in_run else word
        return (
            word.title() if NAMES & parse.tag.grammemes else word.capitalize() if is_first else word.lower()
        )

    def tag(self, types: pl.Series, ids: np.ndarray, starts: np.ndarray) -> tuple[pl.DataFrame, np.ndarray]:
        with without_collecting():  # the growing store of readings would cost a fifth of the time
            return super().tag(types, ids, starts)

    def label(self, words: list[str], ids: np.ndarray, starts: np.ndarray) -> list[np.ndarray]:
        """Each token's label, and the number of its reading."""
        # All words' pairs of a reading and a label, in one row.
        found = list(map(self.readings, words))
        readings = [one for some in found for one in some]
        counts = np.array([len(one.labels) for one in readings])
        lengths = np.array(list(map(len, found)))
        labels = np.concatenate([one.labels for one in readings])
        priors = np.repeat(np.array([one.score for one in readings], np.float32), counts)
        numbers = np.repeat(spans(np.zeros_like(lengths), lengths), counts)
        sizes = np.add.reduceat(counts, np.cumsum(lengths) - lengths)
        firsts = np.cumsum(sizes) - sizes

        vectors = self.slovnet.encode(list(map(self._stand_in, words)), ids, starts)
        chosen = []
        for part, scores in enumerate(self.slovnet.scores(vectors)):
            some = ids[part * ROWS_AT_ONCE : (part + 1) * ROWS_AT_ONCE]
            pairs, tokens = spans(firsts[some], sizes[some]), np.repeat(np.arange(len(some)), sizes[some])
            sums = scores[tokens, labels[pairs]] + priors[pairs]
            edges = np.cumsum(sizes[some]) - sizes[some]
            best = np.flatnonzero(sums == np.maximum.reduceat(sums, edges)[tokens])
            chosen.append(pairs[best[np.searchsorted(best, edges)]])
        return [column[np.concatenate(chosen)] for column in (labels, numbers)]

    def _stand_in(self, word: str) -> str:
        """What the network is shown. For a word that it lacks, its longest known end inflects alike."""
        word = word.rstrip(".") or word  # it learnt abbreviations without their full stops
        if self.frequency(word) or word.isupper() or not _is_word(word):
            return word
        ends = (word[cut:] for cut in range(1, len(word) - SHORTEST_END + 1))
        end = next(filter(self.frequency, ends), word)
        return end.capitalize() if word[0].isupper() else end

    def _readings(self, word: str) -> list[Reading]:
        if not _is_word(word):
            return [Reading(0, self.agreeing(self._kinds_of_other(word)))]
        parses, is_capital = self.alone.dictionary.parse(_YEAR.sub("", word)), word[0].isupper()
        is_known = parses[0].is_known
        parts = [self.alone.described(one.tag)[1] for one in parses]
        is_open = len({one.normal_form for one in parses}) > 1
        frequencies = [self._lemma_frequency(one) if is_open else 1 for one in parses]
        most, likeliest = max(frequencies), parses[0].score + 0.001
        has_adjective = "ADJF" in parts
        is_name, found = False, []
        for one, part, frequency in zip(parses, parts, frequencies, strict=True):
            grammemes = one.tag.grammemes
            score = READING_WEIGHT * math.log((one.score + 0.001) / likeliest)
            score += LEMMA_WEIGHT * math.log(frequency / most)
            kinds = self.settings["kinds"].get(part, "X")
            if "Apro" in grammemes:
                kinds = "DET PRON ADJ NUM"
            elif one.normal_form == "быть":
                kinds = "AUX VERB"
            elif part == "PRTF" and has_adjective:
                score -= UNLIKELY  # «вооружённые силы»
            elif part == "COMP" and "V-ej" in grammemes and has_adjective:
                score -= UNLISTED  # «по меньшей мере»
            elif part == "NOUN" and NAMES & grammemes:
                if is_capital and not is_known and not _SURNAME.search(one.normal_form):
                    continue  # the dictionary's guesses at foreign names are worse than `_name`
                is_name = True
                kinds = "PROPN" if is_capital or (is_known and "Abbr" not in grammemes) else kinds
                score -= 0 if is_capital else UNLISTED
            found.append(Reading(score, self.agreeing(kinds, one.tag), one))
        if is_capital and not is_known:
            found.append(Reading(-UNLIKELY * is_name, self.agreeing("PROPN")))
        elif is_capital and not is_name:  # «Песков» and «МОК» are names, but «Министерства» is a noun
            found.append(Reading(-UNLISTED, self.agreeing("PROPN") if word.isupper() else self.people))
        return [*found, self.uninflected]

    def _lemma_frequency(self, parse: Any) -> float:
        """Most uses of an adjective in -ой, such as «подводной», are as a feminine."""
        lemma = parse.normal_form
        return (self.frequency(lemma) + 1) / (10 if lemma.endswith("ой") and parse.tag.POS == "ADJF" else 1)

    def _kinds_of_other(self, word: str) -> str:
        """The tags that a number, a mark, an abbreviation or a foreign word may have."""
        if word[0].isdigit():
            return "NUM ADJ"
        if _ROMAN.fullmatch(word):
            return "ADJ"
        return "X" if _CODE.match(word) else self.alone.analyse(word)[1]

    def _agreeing(self, kinds: str, tag: Any = None) -> np.ndarray:
        """For each of some UD tags, its labels that differ least from one of the dictionary's tags."""
        conflicts = np.zeros(len(self.labels), int)
        for name, value in ({"Variant": "Full"} | self._features(tag)).items() if tag else ():
            conflicts += self.excluded(name, value)
        found = (np.flatnonzero(self.kinds == kind) for kind in kinds.split())
        return np.concatenate([some[conflicts[some] == conflicts[some].min()] for some in found])

    def _excluded(self, name: str, value: str) -> np.ndarray:
        """Which labels have another value of a feature."""
        return np.array([({"Variant": "Full"} | feats).get(name, value) != value for _, feats in self.labels])

    def _features(self, tag: Any) -> dict[str, str]:
        return features(self.alone.described(tag)[2]) | ({"Variant": "Short"} if tag.POS == "PRTS" else {})

    def _merged(self, label: int, tag: Any = None) -> str:
        """A label's features, corrected by the dictionary's."""
        found = self.labels[label][1] | (self._features(tag) if tag else {})
        return written({name: value for name, value in found.items() if name != "Hyph"})

    def analyse(self, word: str, shown: str, *labels: int) -> Analysis:
        label, number = labels
        upos, feats = self.labels[label]
        parse, form = self.readings(shown)[number].parse, shown.lower()
        if parse:
            upos = self.settings["retagged"].get(form, upos)
            bare, xpos = _YEAR.sub("", shown), self.alone.described(parse.tag)[1]
            lemma = self._lemma(bare, upos, xpos, parse) + shown[len(bare) :]
            return lemma, upos, xpos, self.merged(label, parse.tag)
        if _is_word(shown):
            lemma = self._name(shown, feats) if upos == "PROPN" else form
            return lemma, upos, UNLISTED_TAGS[upos], self.merged(label)
        if shown[0].isdigit() or _ROMAN.fullmatch(shown):
            return word, upos, "NUMB" if shown[0].isdigit() else "ROMN", self.merged(label)
        return (
            (word, upos, "UNKN", "_")
            if _CODE.match(shown)
            else self.alone.analyse(word if word in _MARKS else shown)
        )

    def _lemma(self, shown: str, upos: str, xpos: str, parse: Any) -> str:
        form, grammemes, lemma = shown.lower(), parse.tag.grammemes, self.alone.lemma(parse)
        if upos == "ADV":
            return parse.word
        if upos == "PRON" and "neut" in grammemes:
            return self.settings["pronouns"].get(lemma, lemma)
        if "Supr" in grammemes or ("ь" in form[:-1] and "ь" not in lemma and "NOUN" in grammemes):
            # «Счастья» is a form of «счастье», not «счастие», and «лучшего» of «лучший».
            wanted = (
                {"nomn", "sing"} | grammemes & {"Supr"} | ({"masc"} if upos == "ADJ" else {parse.tag.gender})
            )
            forms = [one.word for one in parse.lexeme if wanted <= one.tag.grammemes]
            lemma = max(forms, key=lambda one: Prefix.similarity(one, parse.word), default=lemma)
        if shown.isupper() and lemma == form and len(form) > 1 and upos in ("NOUN", "PROPN"):
            return shown
        return lemma.title() if upos == "PROPN" else self.fixed.get(f"{lemma}/{xpos}", lemma)

    def _name(self, word: str, feats: dict[str, str]) -> str:
        """The nominative of a name that the dictionary lacks. Many foreign ones do not decline."""
        endings = self.settings["names"].get(feats.get("Gender"), {}).get(feats.get("Case"), "")
        for entry in endings.split() if feats.get("Number") == "Sing" else ():
            ending, _, others = entry.partition("=")
            if word.endswith(ending) and len(word) > len(ending) + 1:
                lemma = max(
                    (word.removesuffix(ending) + one for one in others.split(",")), key=self.frequency
                )
                return lemma if self.frequency(lemma) * 20 >= self.frequency(word) else word
        return word


def _is_word(token: str) -> bool:
    return len(token) <= LONGEST_WORD and bool(_WORD.fullmatch(token))
