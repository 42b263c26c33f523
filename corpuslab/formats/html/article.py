"""A page with its article located, from which the metadata is read."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

from selectolax.lexbor import LexborHTMLParser, LexborNode

from corpuslab.formats.html.declared import Declared
from corpuslab.formats.html.layout import Box, Layout
from corpuslab.formats.html.roles import Role
from corpuslab.formats.html.wording import phrases

# How many blocks above the headline and below the text may still be about the article.
ABOVE, BELOW = 4, 8
# Only so many matches of a selector are looked at; the article's own come early.
MAX_MATCHES = 300

# Where a site shows the day on which the page was fetched.
_MASTHEAD = re.compile(r"today|current-?_?date|masthead|top-?bar|site-header|(?:^| )header(?: |$)", re.I)


@dataclass
class ArticlePage:
    """`headline` and `text` are numbers of blocks in `layout`; `foreign` is what surrounds the article."""

    tree: LexborHTMLParser
    layout: Layout
    declared: Declared
    title: str | None
    headline: int | None
    text: list[int]
    foreign: set[Box]

    @cached_property
    def length(self) -> int:
        return sum(self.layout.blocks[number].length for number in self.text)

    @cached_property
    def frame(self) -> Box:
        """The `article` element around the headline and the text, else the smallest box that holds both."""
        ends = [number for number in (self.headline, *self.text[:1], *self.text[-1:]) if number is not None]
        around = list(self.layout.blocks[min(ends)].box.outward())[::-1] if ends else self.layout.boxes[:1]
        around = [box for box in around if all(map(box.holds, ends))]
        around = [box for box in around if box.end - box.start > 1] or around
        frame = next((box for box in reversed(around) if box.tag in ("article", "main")), around[-1])
        outer = frame.parent
        if frame.tag in ("article", "main") or not outer or not outer.parent:
            return frame
        # A line with the date and the section often sits just outside.
        return outer if frame.start - outer.start <= ABOVE and outer.end - frame.end <= BELOW else frame

    @cached_property
    def vicinity(self) -> list[int]:
        """The blocks that may speak of the article: those under the headline, over it, and after the text."""
        top = self.headline if self.headline is not None else self.text[0] if self.text else None
        if top is None:
            return []
        start, end = (max(top, self.text[0]), self.text[-1]) if self.text else (top, top)
        under = range(top + 1, min(start, top + 30) + 4)
        over = range(top - 1, top - ABOVE - 1, -1)
        after = range(end - 1, end + BELOW + 1)
        opening = range(start - 1, max(top, start - 2 * ABOVE), -1)  # a menu may lie under the headline
        return [
            number
            for number in dict.fromkeys((*under, *opening, *over, *after))
            if self.frame.holds(number) and not self.is_apart(number)
        ]

    def is_apart(self, number: int) -> bool:
        """Whether a block is about the site, a picture or another story."""
        return self._lies_apart(self.layout.blocks[number].box)

    def phrases(self, kind: str) -> re.Pattern[str]:
        return phrases(kind, self.layout.languages)

    def own(self, selector: str) -> Iterator[LexborNode]:
        """The matching elements that belong to the article, not to a sidebar or another story."""
        for node in self.tree.css(selector)[:MAX_MATCHES]:
            box = self._box_of(node)
            if not box or (box.node == node and box.end - box.start > BELOW):
                continue
            if (box.holds(self.headline) or box.start in self.vicinity) and not self._lies_apart(box):
                yield node

    @cached_property
    def _apart(self) -> dict[Box | None, bool]:
        return {None: False}

    def _lies_apart(self, box: Box) -> bool:
        """Whether the box, or one around it, is apart. Few boxes are ever asked about."""
        known = self._apart
        for one in reversed(list(takewhile(lambda one: one not in known, box.outward()))):
            known[one] = known[one.parent] or self._is_apart(one)
        return known[box]

    def _is_apart(self, box: Box) -> bool:
        """The foreign boxes but the article's own footer, and the masthead, captions and lists of links."""
        if box.holds(self.headline) or (self.text and box.holds(self.text[0])):
            return False
        if box.tag == "footer" or "footer" in box.names:
            return self.frame.tag != "article"
        if (box.tag == "header" or _MASTHEAD.search(box.names)) and self.frame.tag != "article":
            return True
        if box.tag in ("figure", "figcaption") or "caption" in box.names:
            return True
        is_footer_part = box.parent in self.foreign and box.role < Role.ELSEWHERE
        return (box in self.foreign and not is_footer_part) or self._is_entry(box)

    def _is_entry(self, box: Box) -> bool:
        """Whether a box is one line in a list of other stories."""
        if box.end - box.start > 1 or box.role or not box.parent or box.tag not in ("li", "p", "div"):
            return False
        is_in_list = box.tag == "li" and not box.parent.role
        return self.layout.blocks[box.start].linked > (20 if is_in_list else 40)

    @cached_property
    def _boxes(self) -> dict[int, Box]:
        return {box.node.mem_id: box for box in self.layout.boxes}

    def _box_of(self, node: LexborNode | None) -> Box | None:
        while node is not None and node.mem_id not in self._boxes:
            node = node.parent
        return self._boxes[node.mem_id] if node is not None else None
