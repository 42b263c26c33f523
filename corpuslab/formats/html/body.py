"""Which blocks of a page are its main text.

The box richest in prose is the core. It grows to take in paragraphs set like its own, loses what is marked
as something else or is mostly links, and gains the standfirst.
"""

import re
from collections import Counter
from itertools import accumulate

from corpuslab.formats.html.layout import CELLS, HEADINGS, Block, Box, Layout
from corpuslab.formats.html.roles import Role
from corpuslab.formats.html.wording import is_furniture

# A block this long may be prose; shorter ones are as likely labels.
PROSE_LENGTH = 60
# The share of its score that a box hands to its parent, and that prose keeps under each role.
INHERITED = 0.6
TRUST = {Role.DETAIL: 0.3, Role.ELSEWHERE: 0.15}
# Prose counts half once this many characters of other prose lie between it and the headline.
HALF_DISTANCE = 3000

_SENTENCE_END = re.compile(r"[.!?…。！？।؟][\"'»”’)」]*$")
_LISTS = frozenset(["ul", "ol", "dl", "table", "tr", "blockquote"])


def main_blocks(layout: Layout, headline: int | None, descriptions: list[str]) -> list[int]:
    """The numbers of the blocks that make the main text; `headline` is the number of the title's block."""
    blocks = layout.blocks
    prose = [_prose(block) for block in blocks]
    core = _core(layout, prose, headline)
    if core is None:
        return []
    body = _widened(core, layout, prose)
    marginal = _marginal_boxes(layout, body, core, prose)
    kept = [
        number
        for number in range(body.start, body.end)
        if blocks[number].box not in marginal and number != headline and _is_text(blocks[number])
    ]
    kept = _trimmed(kept, blocks, headline)
    if kept and headline is not None:
        kept = _standfirst(layout, headline, kept, descriptions) + kept
    return kept


def _length(text: str) -> int:
    """Length in Latin letters: a Chinese, Japanese or Korean character says about as much as three."""
    return len(text) * 3 if "\u2e80" <= text[len(text) // 2] <= "\ud7ff" else len(text)


def _prose(block: Block) -> float:
    """How much running text the block has, in characters."""
    size = len(block.text)
    own = 1 - max(block.linked, block.marginal) / size
    if own < 0.4 or block.box.tag in HEADINGS:
        return 0
    length = _length(block.text)
    is_sentence = _SENTENCE_END.search(block.text[-4:])
    if length < PROSE_LENGTH:
        return length * own * (0.5 if is_sentence else 0.1)
    return length * own * (1 if is_sentence else 0.6)


def _core(layout: Layout, prose: list[float], headline: int | None) -> Box | None:
    trust = _trust(layout, headline)
    scores = dict.fromkeys(layout.boxes, 0.0)
    distance = 0.0
    for number, block in enumerate(layout.blocks):
        weight = prose[number] * trust[block.box]
        if headline is not None and number <= headline:
            weight *= 0.3
        elif headline is not None:
            weight, distance = weight / (1 + distance / HALF_DISTANCE), distance + weight
        scores[block.box] += weight
    for box in reversed(layout.boxes):
        if parent := box.parent:
            is_wrapper = parent.end - parent.start == box.end - box.start
            is_part = box.end - box.start == 1 or box.tag in _LISTS or box.tag == "p"
            scores[parent] += scores[box] * (1 if is_wrapper or is_part else INHERITED)
    core = max(reversed(layout.boxes), key=scores.__getitem__)
    return core if scores[core] else None


def _trust(layout: Layout, headline: int | None) -> dict[Box, float]:
    """How far the prose of each box may be believed to be the article's."""
    trust: dict[Box, float] = {}
    in_body: set[Box] = set()
    for box in layout.boxes:
        share = trust[box.parent] if box.parent else 1.0
        if box.parent in in_body:
            in_body.add(box)
        elif box.role == Role.BODY:
            in_body.add(box)
            share *= 2
        if headline is None or not box.start <= headline < box.end:
            share *= TRUST.get(box.role, 1)
        trust[box] = share
    return trust


def _style(box: Box) -> tuple[str, ...]:
    """Paragraphs of one article are set alike: the same tag and first class, in the same kind of parent."""
    parent = box.parent or box
    return box.tag, *box.names.split()[:1], parent.tag, *parent.names.split()[:1]


def _widened(core: Box, layout: Layout, prose: list[float]) -> Box:
    """The core, or the ancestor that joins it to the rest of a text that pictures or advertisements cut up."""
    styles: Counter[tuple[str, ...]] = Counter()
    for number in range(core.start, core.end):
        styles[_style(layout.blocks[number].box)] += int(prose[number])
    style = styles.most_common(1)[0][0]
    body, inner, steps = core, core, 0
    while (outer := inner.parent) and steps < 3 and inner.tag != "article":
        around = [*range(outer.start, inner.start), *range(inner.end, outer.end)]
        alike = sum(prose[n] for n in around if prose[n] > 30 and _style(layout.blocks[n].box) == style)
        if alike > PROSE_LENGTH and alike > 0.4 * sum(prose[n] for n in around):
            body = outer
        steps += bool(around)
        inner = outer
    return body


def _marginal_boxes(layout: Layout, body: Box, core: Box, prose: list[float]) -> set[Box]:
    """The boxes inside the body that are no part of the text."""
    before = [0, *accumulate(prose)]
    linked = [0, *accumulate(block.linked for block in layout.blocks)]
    size = [0, *accumulate(len(block.text) for block in layout.blocks)]
    whole = before[body.end] - before[body.start]
    marginal: set[Box] = set()
    for box in layout.boxes:
        if box.start < body.start or box.end > body.end:
            continue
        if box.parent in marginal:
            marginal.add(box)
        elif (
            before[box.end] - before[box.start] <= whole * 0.6
            and not box.start <= core.start < core.end <= box.end
        ):
            links = (linked[box.end] - linked[box.start]) / (size[box.end] - size[box.start])
            is_group = box.end - box.start > 1 and box.tag not in ("p", "blockquote", "table", "tr")
            is_picture = box.tag == "figure" and not box.node.css_first("table, blockquote, pre")
            if box.role >= Role.DETAIL or is_picture or (is_group and links > 0.5):
                marginal.add(box)
    return marginal


def _is_text(block: Block) -> bool:
    size = len(block.text)
    if block.marginal > 0.7 * size or is_furniture(block):
        return False
    return block.linked < 0.8 * size or block.box.tag in CELLS or bool(_SENTENCE_END.search(block.text[-4:]))


def _trimmed(kept: list[int], blocks: list[Block], headline: int | None) -> list[int]:
    """Without what stands above the headline, and the labels at either end."""
    if headline is not None:
        below = [number for number in kept if number > headline]
        if sum(len(blocks[n].text) for n in below) > 0.7 * sum(len(blocks[n].text) for n in kept):
            kept = below
    solid = [index for index, number in enumerate(kept) if not _is_label(blocks[number])]
    if not solid:
        return []
    first = solid[0]
    if first and blocks[kept[first - 1]].box.tag in HEADINGS:
        first -= 1
    return kept[first : solid[-1] + 1]


def _is_label(block: Block) -> bool:
    tag = block.box.tag
    if tag in HEADINGS:
        return True
    is_short = _length(block.text) < PROSE_LENGTH and not _SENTENCE_END.search(block.text[-4:])
    return is_short and tag not in ("p", "li", "td", "th", "pre", "dd")


def _standfirst(layout: Layout, headline: int, kept: list[int], descriptions: list[str]) -> list[int]:
    """The summary between the headline and the text, unless the text repeats it."""
    opening = " ".join(layout.blocks[number].text for number in kept[:3])
    for number in range(headline + 1, min(kept[0], headline + 30)):
        block = layout.blocks[number]
        if (
            _length(block.text) < PROSE_LENGTH
            or block.linked > len(block.text) / 2
            or block.text[:50] in opening
        ):
            continue
        roles = {box.role for box in (block.box, block.box.parent) if box and box.start > headline}
        is_described = any(block.text[:50] == text[:50] for text in descriptions)
        if is_described or max(roles, default=None) == Role.LEAD:
            return [number]
    return []
