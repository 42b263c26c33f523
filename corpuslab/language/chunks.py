"""Cutting a chunk, the characters between two spaces, into tokens."""

from collections.abc import Iterable
from functools import cache, lru_cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import polars as pl
import regex

from corpuslab.arrays import encode
from corpuslab.language.normalize import APOSTROPHES, INVISIBLE, JOINERS
from corpuslab.language.resources import abbreviations, word_list
from corpuslab.language.segmenters import SEGMENTERS, UNSPACED, segmenter

_LETTER = r"(?:\p{L}\p{M}*+)"
_RUN = r"[\p{L}\p{N}][\p{L}\p{N}\p{M}\u200c\u200d]*+"
_ENDED = r"(?![\p{L}\p{N}\p{M}])"
_APOSTROPHE = f"[{APOSTROPHES}]"
_HYPHEN = "[-‐‑]"
# What holds two runs together: B-52, 1.234,56, 267/2000, 2004/18/CE, AT&T, a.out, col·legi.
_JOINT = r"""[-‐‑_] | (?<=\d)[.,:/](?=\d) | (?<=\d)/(?=\p{Lu}{1,3}(?!\p{L})) | (?<=\p{Lu})&(?=\p{Lu})
    | (?<=\p{L})\.(?=\p{Ll}) | (?<=[lL])·(?=[lL]) | (?<=\p{Hebrew})["״׳](?=\p{Hebrew})"""
_URL = r"""(?i:(?:https?|ftp)://|www\.)[^\s<>"«»“”]*[\p{L}\p{N}/=\#]"""
_EMAIL = r"[\p{L}\p{N}][\w.+-]{0,63}+@[\w-]{1,63}+(?:\.[\w-]{1,63}+)+"
_DOMAIN = rf"(?:[\p{{L}}\p{{N}}][\w-]{{1,62}}+\.){{1,6}}(?:com|org|net|gov|edu|eu|it|ru|pl|uk|рф|pdf){_ENDED}"
_ACRONYM = rf"""(?:{_LETTER}{{1,2}}+\.){{2,}}+(?:{_LETTER}{_ENDED})?
    | \p{{Lu}}{{1,2}}\.\p{{Lu}}{{1,2}}{_ENDED}"""
_PUNCTUATION = r"""\.{2,} | [!?]{2,} | [!?]\.\.(?!\.)
    | (?:&\#?\w{2,8};)+ | -{2,} | _+ | \*+ | =+ | …+ | '' | `` | (?<!\S)[:;]-?[()](?!\S)
    | \p{Regional_Indicator}{2} | [^\s\x1c-\x1f](?:[\p{M}\p{Emoji_Modifier}]|\u200d\p{So})*+"""

_HIDDEN = regex.compile(rf"[{INVISIBLE}]|(?<![\p{{L}}\p{{M}}\p{{So}}\p{{Emoji_Modifier}}])[{JOINERS}]")
# Sudachi refuses much longer runs.
_UNSPACED_RUN = regex.compile(rf"({UNSPACED}(?:{UNSPACED}|\p{{M}}){{0,4000}})", regex.V1)

# Nearly all chunks are a word or a number between ordinary marks. Polars cuts those far quicker than Python,
# and a test holds it to the grammar below.
_PLAIN_CORE = r"(?:\p{L}+|[0-9]+(?:[.,:/][0-9]+)*)(?:-(?:\p{L}+|[0-9]+))*"
_OPENING = r'^[(«“„"\u00a0]*'
_PLAIN = rf'{_OPENING}{_PLAIN_CORE}[)»”"%]*(?:[,;:.!?…](?:[)»”"]+[,.]?)?)?\u00a0*$'


class Cuts(NamedTuple):
    """The tokens of chunk `n` are `counts[n]` of the `ids`, from `firsts[n]` on."""

    types: pl.Series
    ids: np.ndarray
    firsts: np.ndarray
    counts: np.ndarray


def _any_of(words: Iterable[str]) -> str:
    """A pattern for these words in any case, the longest first."""
    ordered = sorted(words, key=lambda word: (-len(word), word))
    options = "|".join(map(regex.escape, ordered)).replace("'", _APOSTROPHE).replace(r"\-", _HYPHEN)
    return f"(?i:{options})" if ordered else "(?!)"


@cache
def _grammar(language: str) -> regex.Pattern[str]:
    """Matches one token. The first alternative that fits is taken."""
    listed = [short.removesuffix(".") for short in abbreviations(language)]
    dotted = [short for short in listed if "." in short]
    contracted = [short for short in abbreviations(language) if not short.endswith(".")]
    with_stop = [
        _DOMAIN,
        rf"{_any_of(contracted)}(?!\p{{L}})",  # dott.ssa
        # D.Lgs., but not the start of a longer acronym, as T.U. is of T.U.E.L.
        rf"{_any_of(dotted)}(?!\.(?![nN]\.){_LETTER}(?!\p{{L}}))(?:\.|(?!\p{{L}}))",
        _ACRONYM,
        rf"{_any_of(set(listed) - set(dotted))}\.(?!\.\.)",
        r"\p{Lu}\.(?!\.\.)",
    ]
    if elided := word_list(language, "words", "elided"):
        word = rf"""(?:O{_APOSTROPHE}(?=\p{{Lu}}))?{_RUN}(?:(?:{_JOINT}){_RUN})*+
            (?: {_APOSTROPHE}s{_ENDED} | (?<=\p{{L}}){_APOSTROPHE}(?=[\p{{L}}\p{{N}}])
              | (?<=[aeiouAEIOU]|(?<!\p{{L}}){_any_of(elided)}){_APOSTROPHE}(?!') )?"""
    else:
        word = _with_clitics(rf"(?:{_JOINT}|{_APOSTROPHE}(?=\p{{L}}))", language)
    alternatives = [
        _URL,
        _EMAIL,
        rf"{_any_of(word_list(language, 'words', 'whole'))}(?![\p{{L}}/])",
        rf"(?=[\w-]{{1,63}}+\.)(?:{'|'.join(with_stop)})",
        rf"{word}(?:(?<=\d)°(?!\p{{L}}))?",
        rf"(?<![\p{{L}}\p{{N}}])['’]\d\d{_ENDED}(?!['’])",  # the year '93
        r"(?<!\w)[\#@]\p{L}\w*",
        _PUNCTUATION,
    ]
    return regex.compile("|".join(alternatives), regex.VERBOSE)


def _with_clitics(joint: str, language: str) -> str:
    """Matches a word, or a clitic that leans on one: l' + amour, dit + -il."""
    before, after = (word_list(language, "words", key) for key in ("proclitics", "enclitics"))
    options = [rf"{_any_of(before)}(?:(?<!{_HYPHEN})|(?=\p{{L}}))"] if before else []
    if after:
        enclitic = rf"{_any_of(after)}(?:(?<={_APOSTROPHE})|{_ENDED})"
        options.append(rf"(?<=[\p{{L}}\p{{M}}]){enclitic}")
        joint = rf"(?!(?<!\d)(?:{enclitic}){{1,3}}+(?!{_HYPHEN}\p{{L}})){joint}"
    return "(?:{})".format("|".join([*options, rf"{_RUN}(?:{joint}{_RUN})*+"]))


@cache
def _not_plain(language: str) -> str:
    """For Polars: a chunk that may begin with an initial or an abbreviation, or has `parted_words`."""
    listed = [regex.escape(short) for short in abbreviations(language) if short.count(".") == 1]
    begun = _OPENING + r"(?:\p{Lu}\." + "".join(f"|(?i:{short})" for short in listed) + ")"
    return f"{begun}|{parted_words(language)}"


def parted_words(language: str) -> str:
    """For Polars: where letters and hyphens may be several words."""
    clitics = word_list(language, "words", "proclitics") + word_list(language, "words", "enclitics")
    hyphenated = [rf"(?i:{clitic})\b" for clitic in clitics if "-" in clitic]
    return "|".join([*hyphenated, *[UNSPACED] * (language in SEGMENTERS)]) or "$."


@lru_cache(100_000)
def cut_chunk(chunk: str, language: str) -> tuple[str, ...]:
    return tuple(_cut(chunk, language))


def _cut(chunk: str, language: str) -> list[str]:
    if not chunk.isascii() and _HIDDEN.search(chunk):
        return _cut_around_marks(chunk, language)
    if language not in SEGMENTERS:
        return _grammar(language).findall(chunk)
    cutters = _grammar(language).findall, segmenter(language)
    parts = enumerate(_UNSPACED_RUN.split(chunk))  # every second part is such a run
    return [token for place, part in parts for token in cutters[place % 2](part)]


def _cut_around_marks(chunk: str, language: str) -> list[str]:
    """Cuts as if the invisible marks were not there. A token keeps those that lie inside it."""
    hidden = {mark.start() for mark in _HIDDEN.finditer(chunk)}
    tokens = _cut(_HIDDEN.sub("", chunk), language)
    places = [place for place, one in enumerate(chunk) if place not in hidden and not one.isspace()]
    ends = accumulate(map(len, tokens))
    return [
        chunk[places[end - len(token)] : places[end - 1] + 1] for token, end in zip(tokens, ends, strict=True)
    ]


def cut_chunks(chunks: pl.Series, language: str) -> Cuts:
    """`cut_chunk` for many."""
    # From the commonest and cheapest kind of chunk to the rarest: a word, a word and a mark, plain, hard.
    is_bare = chunks.str.contains(r"^\p{L}+[,.]?$").to_numpy(writable=True)
    is_dotted = chunks.str.ends_with(".").to_numpy()
    is_short = np.zeros(len(chunks), bool)
    is_short[is_dotted] = chunks.filter(is_dotted).str.contains(_not_plain(language)).to_numpy()
    is_bare &= ~is_short
    if language in SEGMENTERS:
        is_bare &= ~chunks.str.contains(UNSPACED).to_numpy()
    has_mark = (chunks.str.ends_with(",").to_numpy() | is_dotted)[is_bare]
    others = np.flatnonzero(~is_bare)
    rest = chunks.gather(others)
    is_plain = (rest.str.contains(_PLAIN) & ~rest.str.contains(_not_plain(language))).to_numpy()
    plain = rest.filter(is_plain).str.extract_all(rf"{_PLAIN_CORE}|\S")
    hard = [cut_chunk(chunk, language) for chunk in rest.filter(~is_plain).to_list()]

    words = chunks.filter(is_bare).str.strip_chars_end(",.")
    rare = pl.Series([token for cut in hard for token in cut], dtype=pl.String)
    types, numbers = encode(
        pl.concat([pl.Series([",", "."]), words, plain.explode(empty_as_null=False), rare])
    )
    pairs = np.stack([numbers[2 : 2 + len(words)], is_dotted[is_bare]], axis=1)  # each word with its mark
    sizes = np.concatenate([plain.list.len().to_numpy(), np.fromiter(map(len, hard), np.int64)])
    order = np.concatenate([others[is_plain], others[~is_plain]])
    firsts, counts = np.empty((2, len(chunks)), np.int32)
    firsts[is_bare], counts[is_bare] = 2 * np.arange(len(words)), 1 + has_mark
    firsts[order], counts[order] = pairs.size + np.cumsum(sizes) - sizes, sizes
    return Cuts(types, np.concatenate([pairs.ravel(), numbers[2 + len(words) :]]), firsts, counts)
