"""Seeded text from the word stock in `data/`.

A stock maps a name to its options, one a line or divided by " / ", the commonest first. In a template,
`{name}` draws an option, `{$name}` draws once for the whole text, `{name.2}` takes the third of the forms
that an option divides by "|", and `{5-20}` is a number.
"""

import random
import re
import tomllib
from functools import cache
from itertools import accumulate
from pathlib import Path
from typing import Any

SLOT = re.compile(r"\{(?:(\d+)-(\d+)|(\$?)(\w+)(?:\.(\d))?)\}")


@cache
def stock(name: str) -> dict[str, Any]:
    return tomllib.loads((Path(__file__).parent / "data" / f"{name}.toml").read_text(encoding="utf-8"))


@cache
def options(text: str) -> list[str]:
    return re.split(r" / |\n", text.strip())


@cache
def _zipf_weights(count: int) -> list[float]:
    return list(accumulate(1 / (rank + 5) for rank in range(count)))


def capital(text: str) -> str:
    return re.sub(r"\w", lambda letter: letter[0].upper(), text, count=1)


class Writer:
    """Writes one text, or one story of several texts."""

    def __init__(self, words: dict[str, Any], seed: str, **fixed: str) -> None:
        self.words = words
        self.random = random.Random(seed)
        self.fixed = fixed

    def draw(self, name: str) -> str:
        choices = options(self.words[name])
        return self.fill(self.random.choices(choices, cum_weights=_zipf_weights(len(choices)))[0])

    def fill(self, template: str) -> str:
        return SLOT.sub(self._slot, template) if "{" in template else template

    def _slot(self, slot: re.Match[str]) -> str:
        low, high, once, name, form = slot.groups()
        if low:
            return str(self.random.randint(int(low), int(high)))
        if once and name not in self.fixed:
            self.fixed[name] = self.draw(name)
        return (self.fixed[name] if once else self.draw(name)).split("|")[int(form or 0)]

    def several(self, name: str, least: int, most: int) -> list[str]:
        """Different options, each as a sentence."""
        choices = options(self.words[name])
        chosen = self.random.sample(choices, min(len(choices), self.random.randint(least, most)))
        return [capital(self.fill(template)) for template in chosen]


class ItalianWriter(Writer):
    """Adds noun phrases that agree: `{il}`, `{del}`, `{al}`, `{dal}`, `{nel}` and `{sul}`."""

    def draw(self, name: str) -> str:
        if name not in ("il", "del", "al", "dal", "nel", "sul"):
            return super().draw(name)
        feminine, plural = self.random.random() < 0.5, self.random.random() < 0.35
        words = [self.draw("feminine" if feminine else "masculine")]
        if self.random.random() < 0.45:
            words.append(re.sub("o$", "a" if feminine else "o", self.draw("adjective")))
        phrase = " ".join(_plural(word, feminine) if plural else word for word in words)
        article = _article(phrase, feminine, plural)
        if name != "il":
            article = name[:-1] + {"il ": "l ", "i ": "i ", "gli ": "gli "}.get(article, "l" + article)
        return article + phrase


def _plural(word: str, feminine: bool) -> str:
    endings = [("ca", "che"), ("ga", "ghe"), ("a", "e")] if feminine else [("io", "i"), ("a", "i")]
    for singular, plural in [*endings, ("o", "i"), ("e", "i")]:
        if word.endswith(singular):
            return word.removesuffix(singular) + plural
    return word


def _article(phrase: str, feminine: bool, plural: bool) -> str:
    vowel, hard = phrase[0] in "aeiou", re.match("s[^aeiou]|z", phrase)
    if plural:
        return "le " if feminine else "gli " if vowel or hard else "i "
    return "l'" if vowel else "la " if feminine else "lo " if hard else "il "
