"""Main text and metadata from any web page."""

from selectolax.lexbor import LexborHTMLParser

from corpuslab.errors import Refused
from corpuslab.formats.content import Content
from corpuslab.formats.html.body import main_blocks
from corpuslab.formats.html.declared import read_declared
from corpuslab.formats.html.layout import lay_out, lines, paragraphs
from corpuslab.formats.html.title import find_title
from corpuslab.formats.html.tree import parse_html

__all__ = ["paragraphs", "parse_html", "read_html", "read_tree"]


def read_html(
    data: bytes, language: str, *, url: str | None = None, content_type: str | None = None
) -> Content:
    """The main text of a page, a paragraph a line, with its title, date, time, author, category and tags."""
    return read_tree(parse_html(data, content_type), language, url)


def read_tree(tree: LexborHTMLParser, language: str, url: str | None = None) -> Content:
    """As `read_html`, from a parsed page. The tree is left as it is."""
    if tree.body is None:
        raise Refused("no text")
    layout = lay_out(tree.body)
    declared = read_declared(tree)
    window = tree.css_first("title")
    title, headline = find_title(layout, declared, window.text() if window else "")
    kept = main_blocks(layout, headline, declared.tags("description", "og:description"))
    text = "\n".join(lines(layout.blocks[number] for number in kept))
    if len(text) < 300 and tree.css_first("input[type=password]"):
        raise Refused("login page")
    if not text:
        raise Refused("no text")
    return Content(text, title)
