"""Whether a line-end hyphen splits a word (`ammini-strazione`) or joins two (`socio-sanitario`)."""

import re
from functools import cached_property
from itertools import pairwise

from corpuslab.formats.phrases import pattern
from corpuslab.language.resources import settings

_BREAK = "\ufffe"
_LAST_WORD = re.compile(r"\w*\Z")
_FIRST_WORD = re.compile(r"-?\w*")
# Past this many breaks, listing the document's words is quicker than searching its text for each.
_MANY = 40


def is_word(word: str, language: str) -> bool:
    if not settings(language, "pdf").get("dictionary"):
        return False
    import simplemma

    return simplemma.is_known(word, language)


def resolve_hyphens(text: str, language: str) -> str:
    """The text with each mark of a line-end hyphen either taken out or made a hyphen."""
    if _BREAK not in text:
        return text
    pieces = text.split(_BREAK)
    document = _Document(text, language, breaks=len(pieces) - 1)
    resolved = [pieces[0]]
    for before, after in pairwise(pieces):
        first, second = _LAST_WORD.search(before[-40:]), _FIRST_WORD.match(after, 0, 40)
        assert first and second
        # Polish, among others, writes a true hyphen again on the next line.
        if not after.startswith("-") and document.has_hyphen(first[0], second[0]):
            resolved.append("-")
        resolved.append(after)
    return "".join(resolved)


class _Document:
    """The best evidence is how the document writes the same word elsewhere."""

    def __init__(self, text: str, language: str, breaks: int) -> None:
        self.text, self.language, self.breaks = text.lower(), language, breaks

    def has_hyphen(self, first: str, second: str) -> bool:
        if not (first[-1:].isalpha() and second[:1].isalpha()):
            return True
        if second[0].isupper() != first[-1].isupper() and len(first) > 1:
            return True  # Emilia-Romagna, PEC-mail
        first, second = first.lower(), second.lower()
        if self.writes(f"{first}-{second}"):
            return True
        if self.writes(first + second):
            return False
        is_compound = bool(pattern(self.language, "pdf", "compound").fullmatch(f"{first}-{second}"))
        if not settings(self.language, "pdf").get("dictionary"):
            return is_compound
        if is_word(first + second, self.language):
            return False
        if is_compound or len(first) == 1:
            return True
        return min(len(first), len(second)) > 3 and self.knows(first) and self.knows(second)

    def knows(self, word: str) -> bool:
        return is_word(word, self.language) or self.writes(word)

    def writes(self, word: str) -> bool:
        if self.breaks > _MANY:
            return word in self.words
        position = -1
        while (position := self.text.find(word, position + 1)) >= 0:
            end = position + len(word)
            around = self.text[position - 1 : position] + self.text[end : end + 1]
            if not any(character.isalpha() or character == _BREAK for character in around):
                return True
        return False

    @cached_property
    def words(self) -> set[str]:
        return set(re.findall(rf"[\w{_BREAK}]+(?:-\w+)?", " ".join(set(self.text.split()))))
