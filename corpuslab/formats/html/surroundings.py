"""The parts of a page that are about something other than its article."""

from corpuslab.formats.html.layout import HEADINGS, Box, Layout
from corpuslab.formats.html.roles import Role

# A teaser is a linked headline with a few lines about it.
TEASER_BLOCKS, TEASER_LENGTH, LINKED_HEADLINE = 6, 450, 20


def foreign_boxes(layout: Layout, headline: int | None) -> set[Box]:
    """Menus, sidebars, comments and other stories. What holds the headline is none, whatever its name."""
    articles = [box for box in layout.boxes if box.tag == "article" and box.holds(headline)]
    own = articles[-1] if articles else None
    if own and not any(block.length > 150 for block in layout.blocks[own.start : own.end]):
        own = None  # the text is in another `article` than the headline

    def is_foreign(box: Box) -> bool:
        if box.holds(headline) or not box.parent:
            return False
        is_other_story = own and box.tag == "article" and not own.holds(box.start)
        return bool(box.role >= Role.ELSEWHERE or is_other_story or _is_teaser(box, layout))

    return layout.within(is_foreign)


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
    return any(
        block.is_link and block.linked > LINKED_HEADLINE and (block.box.tag in HEADINGS or index == 0)
        for index, block in enumerate(blocks)
    )
