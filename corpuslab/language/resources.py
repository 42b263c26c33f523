"""What differs by language: what libraries know of it, and any TOML files in `data/<code>/`."""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Any

from corpuslab.language import libraries
from corpuslab.language.codes import language_code, language_name
from corpuslab.language.segmenters import SEGMENTERS

DATA = Path(__file__).parent / "data"
NEVER = "(?!)"
FROM_LIBRARIES = {"words": libraries.words, "dates": libraries.dates, "files": libraries.files}


@cache
def settings(language: str, subject: str) -> dict[str, Any]:
    """The contents of `data/<language>/<subject>.toml`. Libraries give the keys that it lacks,
    unless it says that it is `complete`."""
    code = language_code(language)
    file = DATA / code / f"{subject}.toml"
    own = tomllib.loads(file.read_text(encoding="utf-8")) if file.is_file() else {}
    return (
        own if own.get("complete") or subject not in FROM_LIBRARIES else FROM_LIBRARIES[subject](code) | own
    )


def word_list(language: str, subject: str, key: str) -> list[str]:
    """A setting that lists words with spaces between them."""
    return settings(language, subject).get(key, "").split()


def function_words(language: str) -> list[str]:
    """The language's stop words, without the `content_words` that a library lists among them."""
    content = set(word_list(libraries.SPACY_CODES.get(language, language), "words", "content_words"))
    return [word for word in word_list(language, "words", "stop_words") if word not in content]


@cache
def pattern(language: str, subject: str, key: str) -> re.Pattern[str]:
    """One pattern of `<language>/<subject>.toml`; where there is none, a pattern that never matches."""
    return re.compile(settings(language, subject).get(key, NEVER), re.IGNORECASE | re.VERBOSE)


@cache
def languages_with(subject: str) -> list[str]:
    return sorted(file.parent.name for file in DATA.glob(f"*/{subject}.toml"))


@cache
def abbreviations(language: str) -> dict[str, str]:
    """Each abbreviation, in lower case with its full stop, and its lemma: the full word where it has one."""
    keys = "abbreviations", "more_abbreviations"
    listed = [entry.partition("=") for key in keys for entry in word_list(language, "words", key)]
    return {short: full or short for short, _, full in listed}


def known_languages() -> list[dict[str, Any]]:
    """A row for each language that a library has data for: `language, name, stop_words, segmenter`."""
    return [
        {
            "language": code,
            "name": language_name(code),
            "stop_words": libraries.has_stop_words(code),
            "segmenter": SEGMENTERS.get(code),
        }
        for code in sorted(libraries.codes() - {"und"})
    ]
