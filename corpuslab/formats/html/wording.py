"""The words with which pages label their parts. They are in `language/data/<code>/pages.toml`."""

import re
import tomllib
from functools import cache
from pathlib import Path

import corpuslab.language
from corpuslab.formats.html.layout import Block


@cache
def phrases(kind: str) -> re.Pattern[str]:
    """Matches the phrases of this kind in every language, since a site's template may be in any."""
    files = sorted((Path(corpuslab.language.__file__).parent / "data").glob("*/pages.toml"))
    found = {phrase for file in files for phrase in tomllib.loads(file.read_text(encoding="utf-8"))[kind]}
    longest_first = sorted(found, key=lambda phrase: (-len(phrase), phrase))
    return re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, longest_first))})(?!\w)", re.IGNORECASE)


def is_furniture(block: Block) -> bool:
    """Whether the block is a label such as "Advertisement", or a pointer such as "Read also: …"."""
    if len(block.text) > 300:
        return False
    text = block.text.strip("-–—•*>»►▶([]):.… ")
    if phrases("labels").fullmatch(text) or text.startswith("©"):
        return True
    pointer = phrases("pointers").match(text)
    return bool(pointer and (block.linked or text[pointer.end() :].lstrip()[:1] in ("", ":")))
