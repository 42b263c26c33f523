"""The parts of a page that are about something other than its article."""

from itertools import takewhile

from corpuslab.formats.html.body import prose_of
from corpuslab.formats.html.layout import HEADINGS, Box, Layout
from corpuslab.formats.html.roles import TAG_ROLES, Role
from corpuslab.formats.html.wording import is_imprint

# A teaser is a linked headline with a few lines about it.
TEASER_BLOCKS, TEASER_LENGTH, LINKED_HEADLINE = 6, 450, 20


def foreign_boxes(layout: Layout, headline: int | None) -> set[Box]:
    """Menus, sidebars, comments and other stories. What holds the headline is none, whatever its name."""
    articles = [box for box in layout.boxes if box.tag == "article" and box.holds(headline)]
    own = articles[-1] if articles else None
    if own and sum(map(prose_of, layout.blocks[own.start : own.end])) < 200:
        own = None  # the text is in another `article` than the headline

    def is_foreign(box: Box) -> bool:
        if not box.role and box.end - box.start == 1 and box.tag != "article":
            return False  # as most boxes are
        if box.holds(headline) or not box.parent:
            return False
        if box.role == Role.ELSEWHERE and _continues_headline(box, layout, headline):
            return False
        is_other_story = own and box.tag == "article" and not own.holds(box.start)
        return bool(box.role >= Role.ELSEWHERE or is_other_story or _is_teaser(box, layout))

    return layout.within(is_foreign)


def _continues_headline(box: Box, layout: Layout, headline: int | None) -> bool:
    """Whether a box is prose that starts right under the headline, and so the text whatever its name."""
    if headline is None or not 0 < box.start - headline <= 3 or box.tag in TAG_ROLES:
        return False
    if any(block.length > 200 for block in layout.blocks[headline + 1 : box.start]):
        return False
    opening = layout.blocks[box.start : min(box.end, box.start + 8)]
    size = sum(block.length for block in opening)
    return size > TEASER_LENGTH and sum(block.linked for block in opening) < 0.15 * size


def _is_teaser(box: Box, layout: Layout) -> bool:
    if (
        not 1 < box.end - box.start <= TEASER_BLOCKS
        or box.role
        or box.tag in ("p", "blockquote", "tr", "ul", "ol")
    ):
        return False
    blocks = layout.blocks[box.start : box.end]
    if sum(len(block.text) for block in blocks) > TEASER_LENGTH:
        return False
    opening = takewhile(lambda block: block.is_link or not block.is_sentence, blocks)
    return any(
        block.is_link
        and block.linked > LINKED_HEADLINE
        and (block.box.tag in HEADINGS or (index == 0 and not is_imprint(block, layout)))
        for index, block in enumerate(opening)
    )
