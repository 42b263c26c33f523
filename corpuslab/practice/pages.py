"""What the practice sites are made of."""

import json
from collections.abc import Iterable
from html import escape
from typing import NamedTuple


class Answer(NamedTuple):
    body: bytes
    type: str = "text/html; charset=utf-8"
    status: int = 200
    text: str = ""  # what the search engine indexes; a page without it is not found
    generated: bool = True
    headers: str = ""  # further lines, each with its CRLF


Pages = dict[str, Answer]  # by URL
NOT_FOUND = Answer(b"Not found", "text/plain", 404)


def html_page(
    title: str, body: str, *, language: str, head: str = "", text: str = "", encoding: str = "utf-8"
) -> Answer:
    """`body` and `head` are markup; `title` is text."""
    markup = (
        f'<!doctype html>\n<html lang="{language}"><head><meta charset="{encoding}">'
        f"<title>{escape(title)}</title>{head}</head>\n<body>{body}</body></html>"
    )
    return Answer(markup.encode(encoding, "xmlcharrefreplace"), f"text/html; charset={encoding}", text=text)


def json_answer(data: object, status: int = 200) -> Answer:
    return Answer(json.dumps(data).encode(), "application/json", status)


def paragraphs(text: str) -> str:
    return "".join(f"<p>{escape(line)}</p>\n" for line in text.splitlines())


def link_list(links: Iterable[tuple[str, str]], kind: str = "links") -> str:
    items = "".join(f'<li><a href="{escape(url)}">{escape(words)}</a></li>\n' for url, words in links)
    return f'<ul class="{kind}">{items}</ul>'


def sitemap(entries: Iterable[tuple[str, object]]) -> Answer:
    urls = "".join(f"<url><loc>{escape(url)}</loc><lastmod>{day}</lastmod></url>\n" for url, day in entries)
    markup = f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">\n{urls}</urlset>'
    return Answer(markup.encode(), "application/xml")
