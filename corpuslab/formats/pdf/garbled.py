"""Telling when a font's map to Unicode is wrong: by the kinds of characters, then by the words."""

import re
import unicodedata
from collections import Counter
from itertools import islice, pairwise
from typing import NamedTuple

from corpuslab.formats.pdf.layer import BREAK, PdfPage
from corpuslab.formats.words import has_word_list, is_letter_of, is_word, likeliest_language
from corpuslab.language.identify import identify

# Words that are looked up on a page, and the fewest that tell anything.
SAMPLE, FEWEST = 60, 6

_SOUP = b"!\"#$%&'()*+<=>?@[\\]^`{|}~"


def _table(kinds: dict[bytes, bytes]) -> bytes:
    table = bytearray(b"." * 256)
    for kind, members in kinds.items():
        for member in members:
            table[member] = kind[0]
    return bytes(table)


# Text is surveyed as one byte a character: the first of its UTF-8 form, which tells its script.
_LATER_BYTES = bytes(range(0x80, 0xC0))
_KINDS = _table(
    {
        b"a": bytes(range(97, 123)),
        b"A": bytes(range(65, 91)),
        b"e": bytes(range(0xC3, 0xC9)),  # Latin letters with accents
        b"v": b"\xe1",  # among others, Vietnamese vowels
        b"x": bytes(range(0xC9, 0xD5)),  # phonetic signs, Greek, Cyrillic
        b"!": _SOUP,
        b"?": bytes(range(32)),
        b" ": b" \r\n\t",
    }
)
_LETTERS = bytes.maketrans(b"Aex", b"aaa")


class Survey(NamedTuple):
    is_garbled: bool
    may_be_garbled: bool
    has_spaced_letters: bool


def survey(text: str) -> Survey:
    """What a page's text may need, found without a look at each line."""
    encoded = text.encode("utf-8", "replace")
    kinds = encoded.translate(_KINDS, _LATER_BYTES)
    is_garbled = _is_garbled(text, encoded, kinds, least=150)
    is_odd = kinds.count(b"?") > 2 or b"!!!!" in kinds or b"eeee" in kinds or "\ufffd" in text
    return Survey(is_garbled, is_garbled or is_odd, b"a a a " in kinds.translate(_LETTERS))


def remove_garbled(page: PdfPage, found: Survey, size: int) -> None:
    """Takes the lines that are plainly no text off a page of `size` characters, and counts them."""
    if not found.may_be_garbled:
        return
    before = sum(len(line.text) for line in page.lines)
    for lines in (page.lines, page.sideways):
        lines[:] = [line for line in lines if not _is_garbled_line(line.text, found)]
    page.garbled = (size if found.is_garbled else before) - sum(len(line.text) for line in page.lines)


def _is_garbled_line(text: str, page: Survey) -> bool:
    encoded = text.encode("utf-8", "replace")
    kinds = encoded.translate(_KINDS, _LATER_BYTES)
    if page.is_garbled and not _TWO_WORDS.search(text):
        return True
    if not (page.is_garbled or b"?" in kinds or b"eeee" in kinds or b"!!!!" in kinds or "\ufffd" in text):
        return False  # a code or a hash has few vowels too
    return _is_garbled(text, encoded, kinds, least=30)


_TWO_WORDS = re.compile(r"[a-zа-я]{3} [a-zа-я]{2}|[A-Z]{4} [A-Z]{2}")
_UNMAPPED = re.compile("[\ue000-\uf000\uf100-\uf6ff]{3,}")


def _is_garbled(text: str, encoded: bytes, kinds: bytes, least: int) -> bool:
    """A font with no map to Unicode gives control codes, punctuation, or the wrong letters."""
    size = len(kinds) - kinds.count(b" ")
    if size < least / 3:
        return False
    # One that a space follows is a bullet or a tick box.
    unknown = kinds.count(b"?") - kinds.count(b"? ") if b"?" in kinds else 0
    if b"\xee" in encoded or b"\xef" in encoded:
        unknown += sum(map(len, _UNMAPPED.findall(text))) + text.count("\ufffd") - text.count("\ufffd ")
    if unknown > max(size / 8, 2):
        return True
    if size < least:
        return False
    latin = kinds.count(b"a") + kinds.count(b"A")
    if kinds.count(b"!") > size * 0.3 and kinds.count(b"! ") < size / 12 and len(set(encoded)) > 14:
        return True
    if kinds.count(b"e") > size / 2:  # another alphabet read as Latin
        return True
    vowels = len(encoded) - len(encoded.translate(None, b"aeiouyAEIOUY"))
    vowels += kinds.count(b"e") + kinds.count(b"v")
    return latin > size * 0.6 and (vowels < latin * 0.2 or kinds.count(b"aA") > latin * 0.15)


def check_words(page: PdfPage, language: str) -> None:
    """Takes off a page whose letters make no words, or marks it as doubtful: its language may be rare."""
    text = "\n".join([line.text for line in page.lines])
    middle = text[len(text) // 2 :][:400] if len(text) > 800 else text
    is_plain = len(middle.encode("ascii", "ignore")) > 0.97 * len(middle)
    first = islice(_LONG_WORD.finditer(middle), 4)
    if is_plain and sum(is_word(word[1], language) for word in first) > 2:
        return
    words = _sample(text)
    known = _known(words, language) if len(words) >= FEWEST else set()
    is_unknown = len(words) >= FEWEST and len(known) < 0.3 * len(words)
    is_odd = is_unknown and _are_odd(words)
    is_soup = len(known) < FEWEST and _is_soup(text) and not _has_keywords(text, language)
    if is_odd or is_soup or _has_wrong_accents(words, known, language) or _has_rare_ideographs(text):
        page.garbled, page.lines = page.garbled + max(len(text), 40), []
    else:
        page.is_doubtful = (
            is_unknown and len(words) > 8 and has_word_list(language) and not _is_in_unlisted_language(words)
        )


def _are_odd(words: list[str]) -> bool:
    return sum(map(_is_malformed, words)) > 0.3 * len(words) or _cannot_be_said(words)


# A word, a number or a code, with the signs that may stand around it and between its parts.
_SHAPELY = re.compile(r"""[^\w#&*+;<=>?@!)\]}]*+(?:\w++[-–./:,'’_@=(]{0,3}+)*+[^\w#$&(<>@\[{]*+""")


def _is_soup(text: str) -> bool:
    """A font that numbers its glyphs as they come gives figures, signs and letters, stirred together."""
    pieces = [
        piece for piece in dict.fromkeys(text.split()) if len(set(piece)) > 2 and not _SPACELESS.search(piece)
    ]
    shapeless = [
        piece
        for piece in pieces[: 2 * SAMPLE]
        if not _SHAPELY.fullmatch(piece) and not _has_vowel_signs(piece)
    ]
    is_unassigned = (
        sum(unicodedata.category(character) == "Cn" for character in text[:400].replace(BREAK, "")) > 20
    )
    return is_unassigned or len(shapeless) > max(FEWEST, 0.5 * len(pieces[: 2 * SAMPLE]))


def _has_keywords(text: str, language: str) -> bool:
    """A program's listing is full of signs too, but has words between them."""
    runs = list(dict.fromkeys(re.findall(r"[^\W\d_][^\W\d_A-Z]{3,}", text)))[:SAMPLE]
    return sum(is_word(run, language) or is_word(run, "en") for run in runs) > 2


def _has_vowel_signs(piece: str) -> bool:
    return any(unicodedata.category(character)[0] == "M" for character in piece)


def known_share(text: str, language: str) -> float:
    """The share of a text's words that are in the word list of this language, or of the one it seems in."""
    words = _sample(text)
    return len(_known(words, language)) / (len(words) or 1)


_LONG_WORD = re.compile(r" ([a-z]{5,})(?= )")
_PUNCTUATION = ".,;:!?()[]\"'«»“”„‘’…-–—*•`&،؛؟।"
_SPACELESS = re.compile("[\u0e00-\u109f\u1780-\u17ff\u3000-\ud7af]")
# Addresses, codes, formulas, compounds and cut words are in no word list. Nor are scripts without spaces.
_NO_WORD = re.compile(rf"[-0-9/\\_.,:;=+@'’()\[\]{{}}{BREAK}]|{_SPACELESS.pattern}")


def _sample(text: str) -> list[str]:
    """Distinct words from all over the text, without names and abbreviations."""
    words = [
        word
        for word in dict.fromkeys(piece.strip(_PUNCTUATION) for piece in text.split())
        if len(word) > 2 and not _is_name(word) and not _NO_WORD.search(word) and any(map(str.isalpha, word))
    ]
    return [unicodedata.normalize("NFKC", word) for word in words[:: len(words) // SAMPLE + 1]]


def _is_name(word: str) -> bool:
    return (word.isupper() and word.isascii()) or (word[0].isupper() and word[1:].islower())


def _known(words: list[str], language: str) -> set[str]:
    known = {word for word in words if is_word(word, language)}
    if len(known) < 0.75 * len(words):
        for other in {"en", likeliest_language([word for word in words if word not in known], language)} - {
            language
        }:
            known |= {word for word in words if is_word(word, other)}
    return known


def _is_in_unlisted_language(words: list[str]) -> bool:
    found = identify([" ".join(words)])[0]
    return bool(found and not has_word_list(found))


_SOUNDS = {
    **dict.fromkeys(map(ord, "aeiouyæøıəаеиоуыэюяієәөүұαεηιουω"), "v"),
    **dict.fromkeys(map(ord, "bcdfghjklmnpqrstvwxzбвгджзклмнпрстфхцчшщъьβγδζθκλμνξπρσςτφχψ"), "c"),
}


def _cannot_be_said(words: list[str]) -> bool:
    """In a language, two of three neighbouring letters are a vowel and a consonant. Garbage mixes less."""
    sounds = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", " ".join(words).lower())).translate(
        _SOUNDS
    )
    pairs = Counter(pairwise(sounds))
    mixed, alike = pairs["v", "c"] + pairs["c", "v"], pairs["v", "v"] + pairs["c", "c"]
    return mixed + alike > 50 and mixed < 1.1 * alike


def _is_malformed(word: str) -> bool:
    """Whether no language would write it: it has signs, capitals or two scripts inside."""
    if any(
        unicodedata.category(character)[0] not in "LM" and character not in "\u200c\u200d"
        for character in word
    ):
        return True
    if not (word.isascii() or word.isupper()) and word[1:] != word[1:].lower():
        return True
    scripts = {unicodedata.name(character, "").partition(" ")[0] for character in word if character.isalpha()}
    return len(scripts - {"MODIFIER"}) > 1


_SIGN_AFTER_WORD = re.compile(r"\W?[a-z]{4,}[\W¹²³]*")


def _has_wrong_accents(words: list[str], known: set[str], language: str) -> bool:
    """The wrong code page spares the plain letters, and gives foreign ones for the rest: `pøístav`."""
    fewest = max(3, 0.07 * len(words))
    unknown = [
        word.lower()
        for word in words
        if word not in known and not word.isascii() and re.search("[a-z]", word)
    ]
    unknown = [word for word in unknown if not _SIGN_AFTER_WORD.fullmatch(word)]
    if len(unknown) < fewest or len(known) < 3:
        return False
    is_expected = sum(is_word(word, language) for word in known) > 0.7 * len(known)
    languages = {likeliest_language(words, language), *[language] * is_expected}
    foreign = sum(any(not any(is_letter_of(c, one) for one in languages) for c in word) for word in unknown)
    return (
        foreign >= fewest and len(known) > 0.7 * (len(words) - foreign) and all(map(has_word_list, languages))
    )


_IDEOGRAPH = re.compile("[\u3400-\u9fff\uac00-\ud7af]")
# Each national standard lists its everyday characters first, up to these leading bytes.
_EVERYDAY = {"gb2312": 0xD7, "big5": 0xC6, "shift_jis": 0x98, "euc_kr": 0xC8}


def _has_rare_ideographs(text: str) -> bool:
    """Real Chinese, Japanese or Korean is mostly everyday characters. A wrong map draws from them all,
    or from a single stretch of the code table.
    """
    found = _IDEOGRAPH.findall(text)[:200]
    if len(found) < 30:
        return False
    everyday = sum(
        any(b"" < character.encode(name, "ignore")[:1] <= bytes([last]) for name, last in _EVERYDAY.items())
        for character in found
    )
    return everyday < 0.6 * len(found) or ord(max(found)) - ord(min(found)) < 1000
