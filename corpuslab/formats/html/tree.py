"""A page's bytes as a tree."""

import re

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser

from corpuslab.errors import Refused
from corpuslab.formats.html.encoding import in_utf8

MAX_BYTES = 50_000_000
MAX_TAGS = 1_000_000
MAX_DEPTH = 5_000
XHTML = "application/xhtml+xml"

# Depth is measured on stretches of this many tags; any nesting within one parses in a blink.
_STRETCH = 4_000
_ORDINARY_DEPTH = 100
# Empty in XHTML, but to an HTML parser they stay open and swallow the page.
_SELF_CLOSED = re.compile(rb"<(title|script|style|textarea|iframe|a)(\s[^<>]*[\s'\"]|\s?)/>")


def parse_html(data: bytes, content_type: str | None = None) -> LexborHTMLParser:
    """The page's tree. Raises `Refused` for a page that would take too long."""
    if len(data) > MAX_BYTES:
        raise Refused("too large", f"a page of over {MAX_BYTES // 1_000_000} MB")
    _, markup = in_utf8(data, content_type)
    if markup.startswith(b"<?xml") or content_type == XHTML:
        markup = _SELF_CLOSED.sub(rb"<\1\2></\1>", markup)
    tags = markup.count(b"<")
    if tags > MAX_TAGS:
        raise Refused("too large", f"a page of over {MAX_TAGS:,} tags")
    if tags > 3 * _STRETCH and _is_too_deep(markup):
        raise Refused("too deeply nested", f"elements nested over {MAX_DEPTH:,} deep")
    return _tree(markup)


def _tree(markup: bytes) -> LexborHTMLParser:
    # With events, a list of thousands of options takes seconds.
    return LexborHTMLParser(markup, options=LexborDocumentOptions.WO_EVENTS)


def _is_too_deep(markup: bytes) -> bool:
    """Parsing takes the square of the depth, so first add up what each stretch of the page leaves open."""
    pieces = markup.split(b"<")
    total = 0
    for start in range(0, len(pieces), _STRETCH):
        # Inside a cell, the end of a cell closes what it would close in the whole page.
        node = _tree(b"<table><td><" + b"<".join(pieces[start : start + _STRETCH])).body
        depth = 0
        while node is not None:
            node, depth = node.last_child, depth + 1
        total += max(0, depth - _ORDINARY_DEPTH)
        if total > MAX_DEPTH:
            return True
    return False
