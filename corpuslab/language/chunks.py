"""Cutting a chunk, the characters between two spaces, into tokens."""

from collections.abc import Iterable
from functools import cache

import numpy as np
import polars as pl
import regex

from corpuslab.language.resources import abbreviations, word_list

APOSTROPHES = "'’`´"

_LETTER = r"(?:\p{L}\p{M}*+)"
_RUN = r"[\p{L}\p{N}][\p{L}\p{N}\p{M}\u00ad\u200c\u200d]*+"
_ENDED = r"(?![\p{L}\p{N}\p{M}])"
_APOSTROPHE = f"[{APOSTROPHES}]"
# What holds two runs together: B-52, 1.234,56, 267/2000, 2004/18/CE, AT&T, a.out.
_JOINT = r"""[-‐‑_] | (?<=\d)[.,:/](?=\d) | (?<=\d)/(?=\p{Lu}{1,3}(?!\p{L})) | (?<=\p{Lu})&(?=\p{Lu})
    | (?<=\p{L})\.(?=\p{Ll})"""
_URL = r"""(?i:(?:https?|ftp)://|www\.)[^\s<>"«»“”]*[\p{L}\p{N}/=\#]"""
_EMAIL = r"[\p{L}\p{N}][\w.+-]{0,63}+@[\w-]{1,63}+(?:\.[\w-]{1,63}+)+"
_DOMAIN = rf"(?:[\p{{L}}\p{{N}}][\w-]{{1,62}}+\.){{1,6}}(?:com|org|net|gov|edu|eu|it|ru|pl|uk|рф|pdf){_ENDED}"
_ACRONYM = rf"""(?:{_LETTER}{{1,2}}+\.){{2,}}+(?:{_LETTER}{_ENDED})?
    | \p{{Lu}}{{1,2}}\.\p{{Lu}}{{1,2}}{_ENDED}"""
_PUNCTUATION = r"""\.{2,} | [!?]{2,} | [!?]\.\.(?!\.) | (?:&\#?\w{2,8};)+ | -{2,} | _+ | \*+ | =+ | …+ | '' | `` | [:;]-?[()](?<=^...?)$
    | \p{Regional_Indicator}{2} | [^\s\x1c-\x1f](?:[\p{M}\p{Emoji_Modifier}]|\u200d\p{So})*+"""

# Nearly all chunks are a word or a number between ordinary marks. Polars cuts those, far quicker than Python.
_PLAIN_CORE = r"\p{L}+(?:-\p{L}+)*|[0-9]+(?:[.,/][0-9]+)*"
_PLAIN = rf'^[(«“„"]*(?:{_PLAIN_CORE})[)»”"]*[,;:.!?]?[)»”"]*$'


def _any_of(words: Iterable[str]) -> str:
    """A pattern for these words in any case, the longest first."""
    ordered = sorted(words, key=lambda word: (-len(word), word))
    return f"(?i:{'|'.join(map(regex.escape, ordered))})" if ordered else "(?!)"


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
        word = rf"{_RUN}(?:(?:{_JOINT}|{_APOSTROPHE}(?=\p{{L}})){_RUN})*+"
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


def cut_chunk(chunk: str, language: str) -> list[str]:
    return _grammar(language).findall(chunk)


def cut_chunks(chunks: pl.Series, language: str) -> tuple[pl.Series, np.ndarray, np.ndarray]:
    """`cut_chunk` for many: all their tokens, where each chunk's tokens begin, and how many it has."""
    is_word = chunks.str.contains(r"^\p{L}+$").to_numpy()
    words, others = np.flatnonzero(is_word), np.flatnonzero(~is_word)
    rest = chunks.gather(others)
    short = _any_of(short for short in abbreviations(language) if short.count(".") == 1).replace("(?!)", "$^")
    is_plain = rest.str.contains(_PLAIN) & ~rest.str.contains(rf'^[(«“„"]*(?:\p{{Lu}}\.|{short})')
    plain = rest.filter(is_plain).str.extract_all(rf"{_PLAIN_CORE}|.")
    hard = list(map(_grammar(language).findall, rest.filter(~is_plain).to_list()))

    tokens = [
        chunks.gather(words),
        plain.explode(empty_as_null=False),
        pl.Series([token for cut in hard for token in cut], dtype=pl.String),
    ]
    order = np.concatenate([words, others[is_plain.to_numpy()], others[~is_plain.to_numpy()]])
    sizes = np.concatenate(
        [np.ones(len(words), np.int32), plain.list.len().to_numpy(), np.fromiter(map(len, hard), np.int32)]
    )
    firsts, counts = np.empty((2, len(chunks)), np.int32)
    firsts[order], counts[order] = np.cumsum(sizes) - sizes, sizes
    return pl.concat(tokens), firsts, counts
