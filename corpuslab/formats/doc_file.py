"""PAWaC's doc file of many `<doc url="…" name="…">` elements."""

import html
import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from corpuslab.errors import Refused

if TYPE_CHECKING:  # the workers that convert files start faster without it
    import polars as pl

# The thesis escaped nothing, so a value ends only at a quotation mark that another attribute or ">" follows.
INSIDE = r"((?:(?!<doc\s)[^\n]){0,9000}?)"
VALUE = rf"""\s*=\s*(?:"{INSIDE}"|'{INSIDE}')(?=\s+[\w.-]+\s*=\s*["']|\s*>)"""
ATTRIBUTE = re.compile(rf"(?<!\s)\s++([\w.-]++){VALUE}")
TAG = re.compile(rf"<doc((?>{ATTRIBUTE.pattern})++)\s*>|</doc\s*>")
IN_ATTRIBUTE = {
    "&": "&amp;",
    "<": "&lt;",
    ">": "&gt;",
    '"': "&quot;",
    "\n": "&#10;",
    "\r": "&#13;",
    "\t": "&#9;",
}
ENTITY = re.compile(r"&(?:amp|lt|gt|quot|apos|#\d{1,7}|#x[0-9a-fA-F]{1,6});")


def opening_tags(attributes: "pl.DataFrame") -> "pl.Series":
    """One for each row of a table of texts."""
    import polars as pl

    escaped = attributes.select(pl.all().fill_null("").str.replace_many(IN_ATTRIBUTE))
    pairs = (pl.format(f' {column.name}="{{}}"', column) for column in escaped)
    return pl.select(pl.concat_str(pl.lit("<doc"), *pairs, pl.lit(">"))).to_series()


def doc_element(opening_tag: str, text: str) -> str:
    return f"{opening_tag}\n{html.escape(text, quote=False)}\n</doc>\n"


def unescaped(text: str) -> str:
    """Undoes escaping. A text with a bare `&` or `<` was never escaped, and stays as it is."""
    if "<" in text or text.count("&") != len(ENTITY.findall(text)):
        return text
    return ENTITY.sub(lambda entity: html.unescape(entity[0]), text)


def attributes_of(text: str) -> dict[str, str]:
    return {name: unescaped(double or single) for name, double, single in ATTRIBUTE.findall(text + ">")}


def elements(lines: Iterable[str]) -> Iterator[tuple[int, dict[str, str] | Refused, str]]:
    """Each element's line number, attributes and content as written, or a refusal for stray text."""
    attributes: dict[str, str] | None = None
    parts: list[str] = []
    start = 1

    def finished() -> Iterator[tuple[int, dict[str, str] | Refused, str]]:
        content = "".join(parts)
        if attributes is not None:
            yield start, attributes, content.removeprefix("\n").removesuffix("\n")
        elif stray := re.sub(r"<[^<>]*>", "", content).strip():
            yield start, Refused("text outside any <doc>", stray[:80]), ""

    for number, line in enumerate(lines, 1):
        position = 0
        for tag in TAG.finditer(line) if "doc" in line else ():
            parts.append(line[position : tag.start()])
            yield from finished()
            attributes, parts, start = attributes_of(tag[1]) if tag[1] else None, [], number
            position = tag.end()
        parts.append(line[position:])
    yield from finished()
