"""Whether a string is a word, by simplemma's list of word forms, or else by wordfreq's."""

import mmap
import statistics
from bisect import bisect_left
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, lru_cache

from corpuslab.formats.watchdog import keep_alive
from corpuslab.language.identify import identify
from corpuslab.models import cache_folder
from corpuslab.store.files import written_whole

# The names that the lists go by, where they are not ours.
_LIST_NAMES = {"hr": "hbs", "sr": "hbs", "bs": "hbs", "sh": "hbs", "no": "nb"}


def likeliest_language(words: list[str], expected: str) -> str:
    """Misread letters or a close relative leave the whole in doubt, and then its stretches vote."""
    stretches = [" ".join(words[start : start + 8]) for start in range(0, min(len(words), 160), 4)]
    whole = identify([" ".join(words)])[0]
    return whole or statistics.mode([vote for vote in identify(stretches) if vote] or [expected])


def has_word_list(language: str) -> bool:
    return len(_sorted_words(language)) > 1


@lru_cache(maxsize=2000)
def is_letter_of(character: str, language: str) -> bool:
    """Whether more of the language's words have it than a few borrowed ones."""
    if character.isascii():
        return True
    words, place = _sorted_words(language), -1
    return all(
        (place := words.find(character.encode(), place + 1)) >= 0 for _ in range(len(words) // 20_000 + 1)
    )


@lru_cache(maxsize=20_000)
def is_word(word: str, language: str) -> bool:
    """False for every word of a language that has no list."""
    words, wanted = _sorted_words(language), word.lower().encode()

    def word_at(position: int) -> bytes:
        start = words.rfind(b"\n", 0, position) + 1
        return words[start : words.find(b"\n", start)]

    return word_at(bisect_left(range(len(words)), wanted, key=word_at)) == wanted


@cache
def _sorted_words(language: str) -> bytes | mmap.mmap:
    """A word a line. Unpacking the list takes as long as reading a hundred pages, so it is kept on disk."""
    file = cache_folder() / f"words-{language}.txt"
    with suppress(OSError, ValueError), file.open("rb") as saved:
        return mmap.mmap(saved.fileno(), 0, access=mmap.ACCESS_READ)
    forms = _forms(_LIST_NAMES.get(language, language))
    words = b"\n".join(sorted("\n".join(forms).lower().encode().split(b"\n"))) + b"\n"
    # Without a cache, each process unpacks the list for itself.
    with suppress(OSError), written_whole(file) as partial:
        partial.write_bytes(words)
    return words


def _forms(language: str) -> Iterable[str]:
    from simplemma.strategies.dictionaries.dictionary_factory import (
        SUPPORTED_LANGUAGES,
        DefaultDictionaryFactory,
    )

    keep_alive()
    if language in SUPPORTED_LANGUAGES and language != "ml":  # that list lacks most forms
        return DefaultDictionaryFactory().get_dictionary(language)
    import wordfreq

    # Its lists for Chinese, Japanese and Korean are not of what stands between spaces.
    is_listed = language in wordfreq.available_languages() and language not in ("zh", "ja", "ko")
    return wordfreq.iter_wordlist(language) if is_listed else []
