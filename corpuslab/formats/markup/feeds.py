"""RSS and Atom files: a record for each item."""

import datetime as dt
import io
from collections.abc import Iterator
from typing import Any

from corpuslab.errors import Refused
from corpuslab.formats.markup.tree import BROKEN, numbered_entities, prologue_and_body
from corpuslab.formats.plain import without_html
from corpuslab.language.dates import parse_date


def records(markup: str, language: str) -> Iterator[tuple[int, dict[str, Any]]]:
    import feedparser

    # Given a string, feedparser would fetch it as an address. Without a document type there are no entities.
    stream = io.BytesIO(numbered_entities(prologue_and_body(markup)[1]).strip().encode("utf-8", "replace"))
    try:
        feed = feedparser.parse(stream, sanitize_html=False, resolve_relative_uris=False)
    except Exception as error:  # its lenient parser fails in many ways
        raise Refused(BROKEN, f"{type(error).__name__}: {error}") from error
    items = [
        _item(entry, language) | {"feed": _plain(feed.feed.get("title_detail"))} for entry in feed.entries
    ]
    has_texts = any(item["text"] for item in items)
    for number, item in enumerate(items, 1):
        yield number, item if has_texts else item | {"text": item["title"]}
    if feed.bozo and not markup.rstrip().endswith(("rss>", "feed>", "RDF>", "-->")):
        raise Refused("truncated or damaged file", "the feed breaks off")


def _item(entry: Any, language: str) -> dict[str, Any]:
    texts = map(_plain, [*entry.get("content", []), entry.get("summary_detail")])
    tags = [term for tag in entry.get("tags", []) if (term := tag.get("label") or tag.get("term"))]
    link = entry.get("link", "")
    return {
        "title": _plain(entry.get("title_detail")),
        "text": max(texts, key=len),
        "url": link if link.startswith("http") else None,
        "date": _published(entry, language),
        "author": entry.get("author_detail", {}).get("name") or entry.get("author"),
        "category": next(iter(tags), None),
        "tags": tags,
    }


def _plain(content: Any) -> str:
    """Many a feed calls its HTML plain text."""
    value = content.get("value", "") if content else ""
    is_html = value and ("html" in content.get("type", "") or "</" in value)
    return without_html(value) if is_html else value.replace("\xa0", " ")


def _published(entry: Any, language: str) -> str | None:
    """In the feed's own time zone."""
    name = "published" if "published" in entry else "updated"
    written, parsed = dict(entry).get(name), dict(entry).get(f"{name}_parsed")
    date, time = parse_date(written or "", language)
    if not date and parsed:
        date = dt.date(*parsed[:3])
    return f"{date} {time or ''}".strip() if date else written
