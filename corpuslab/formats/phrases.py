"""The patterns in `language/data/<code>/` by which a document's parts are known."""

import re
from functools import cache

from corpuslab.language.resources import settings

NEVER = "(?!)"


@cache
def pattern(language: str, subject: str, key: str) -> re.Pattern[str]:
    """One pattern of `<language>/<subject>.toml`; where there is none, a pattern that never matches."""
    return re.compile(settings(language, subject).get(key, NEVER), re.IGNORECASE | re.VERBOSE)
