"""The box that holds a page's main text.

The box richest in prose is the core. It then grows to take in paragraphs that are set like its own.
"""

from collections import defaultdict
from itertools import takewhile

from corpuslab.formats.html.layout import HEADINGS, Block, Box, Layout
from corpuslab.formats.html.roles import Role

# A block this long may be prose; shorter ones are as likely labels.
PROSE_LENGTH = 60
# The share of its score that a box of several blocks hands to its parent.
INHERITED = 0.6
# The weight of prose by where it stands. Names mislead at times, so none is zero.
IN_BODY, ABOVE_HEADLINE, IN_DETAIL, IN_FOREIGN = 2.0, 0.3, 0.3, 0.1
# Prose counts half once this many characters of other prose lie between it and the headline.
HALF_DISTANCE = 3000
# With this much prose, a box is believed to be the text although its name says otherwise.
CONVINCING = 800
# How many larger boxes are tried for more of the text.
MAX_WIDENINGS = 5

_LISTS = frozenset(["ul", "ol", "dl", "table", "tr", "blockquote", "p"])

Style = tuple[str, ...]


def prose_of(block: Block) -> float:
    """How much running text the block has, in characters."""
    own = 1 - max(block.linked, block.marginal) / len(block.text) if block.linked or block.marginal else 1.0
    if own < 0.4 or block.box.tag in HEADINGS:
        return 0
    length = block.length
    if length < PROSE_LENGTH:
        return length * own * (0.5 if block.is_sentence else 0.1)
    return length * own * (1 if block.is_sentence else 0.6)


def style_of(box: Box) -> Style:
    """Paragraphs of one article are set alike: the same tag and first class, in the same kind of parent."""
    parent = box.parent or box
    return box.tag, box.names.partition(" ")[0], parent.tag, parent.names.partition(" ")[0]


def usual_style(box: Box, layout: Layout, prose: list[float]) -> Style:
    styles: defaultdict[Style, int] = defaultdict(int)
    for number in range(box.start, box.end):
        styles[style_of(layout.blocks[number].box)] += int(prose[number])
    return max(styles, key=styles.__getitem__)


def find_core(layout: Layout, prose: list[float], headline: int | None, foreign: set[Box]) -> Box | None:
    """The box richest in prose, or None if the only prose is around the article."""
    minor, body = (Role.DETAIL, Role.HIDDEN), Role.BODY
    details = layout.within(lambda box: box.role in minor and not box.holds(headline))
    bodies = layout.within(lambda box: box.role is body)
    scores = dict.fromkeys(layout.boxes, 0.0)
    distance = 0.0
    for number, block in enumerate(layout.blocks):
        if not prose[number]:
            continue
        box = block.box
        weight = prose[number] * (IN_FOREIGN if box in foreign else IN_DETAIL if box in details else 1)
        if headline is not None and number <= headline:
            weight *= ABOVE_HEADLINE
        elif headline is not None:
            weight, distance = weight / (1 + distance / HALF_DISTANCE), distance + weight
        scores[box] += weight * (IN_BODY if box in bodies else 1)
    for box in reversed(layout.boxes):
        if scores[box] and (parent := box.parent):
            size = box.end - box.start
            is_whole = size in (1, parent.end - parent.start) or box.tag in _LISTS
            scores[parent] += scores[box] * (1 if is_whole else INHERITED)
    core = max(reversed(layout.boxes), key=scores.__getitem__)
    if core in foreign and (
        sum(prose[core.start : core.end]) < CONVINCING or _is_surely_foreign(core, foreign)
    ):
        own = [
            0 if block.box in foreign else amount for block, amount in zip(layout.blocks, prose, strict=True)
        ]
        return find_core(layout, own, headline, set())
    return core if scores[core] else None


def _is_surely_foreign(core: Box, foreign: set[Box]) -> bool:
    for box in takewhile(foreign.__contains__, core.outward()):
        if box.role == Role.BODY:
            return False
        if box.role == Role.COMMENTS or box.tag in ("aside", "nav", "footer"):
            return True
    return False


def widened(core: Box, layout: Layout, prose: list[float], headline: int | None, foreign: set[Box]) -> Box:
    """The core, or the ancestor that joins it to the rest of a text cut up by pictures or into sections."""
    style = usual_style(core, layout, prose)
    blocks = layout.blocks
    body, inner, tries = core, core, 0
    while (
        (outer := inner.parent)
        and tries < MAX_WIDENINGS
        and not (inner.tag == "article" and inner.holds(headline))
    ):
        around = [*range(outer.start, inner.start), *range(inner.end, outer.end)]
        tries += bool(around)
        around = [n for n in around if core in foreign or blocks[n].box not in foreign]
        is_plain = sum(blocks[n].linked for n in around) < 0.15 * sum(len(blocks[n].text) for n in around)
        around = [n for n in around if prose[n] > PROSE_LENGTH / 2]
        # Below the headline and outside a box named as the text, looser likenesses count too.
        is_open = not outer.holds(headline) and core.role != Role.BODY
        alike = sum(prose[n] for n in around if _is_alike(blocks[n].box, style, outer, is_open))
        if is_plain and core.role != Role.BODY:
            sections = sum(prose[n] for n in around if style_of(blocks[n].box)[:2] == style[:2])
            alike = max(alike, sections if sections > CONVINCING else 0)
        if alike > PROSE_LENGTH and alike > 0.4 * sum(prose[n] for n in around):
            body = outer
        inner = outer
    return body


def _is_alike(box: Box, style: Style, outer: Box, is_open: bool) -> bool:
    is_beside = box.tag == "p" and box.parent is outer
    return style_of(box) == style or (
        is_open and box.role < Role.DETAIL and (is_beside or outer.role == Role.BODY)
    )
