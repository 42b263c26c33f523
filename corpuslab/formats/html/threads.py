"""The posts of a forum's thread, which together are the page's text."""

import re
from collections import defaultdict
from itertools import accumulate

from corpuslab.formats.html.body import prose_of
from corpuslab.formats.html.layout import HEADINGS, Box, Layout
from corpuslab.formats.html.roles import Role
from corpuslab.formats.html.wording import is_furniture, is_imprint

# The innermost boxes with this share of the posts' prose are the messages, without their writers' profiles.
MESSAGE_SHARE = 0.7

# What forum software calls the parts of a post.
_FORUM = re.compile(
    r"post_?(?:profile|bit|row|_wrapper|details)|bbwrapper|message-?(?:user|sidebar|author|body)|bbp-reply"
    r"|ipscomment|answercell|"
    + "|".join(f"{part}[-_]?(?:post|comment)" for part in ("topic", "crawler", "forum", "thread"))
)
_SIGNATURE = re.compile(r"signature|(?:^| )sig(?:\d|\b)|profile|user_?-?(?:info|details)", re.IGNORECASE)
_NUMBER = re.compile(r"\d+")


def is_forum(layout: Layout) -> bool:
    return bool(_FORUM.search(" ".join({box.names for box in layout.boxes}).lower()))


def find_posts(layout: Layout, headline: int | None) -> list[Box]:
    """The boxes of one kind that hold most of the prose below the headline; none if there is no such kind."""
    apart = layout.within(
        lambda box: (
            not box.holds(headline)
            and (box.tag in ("aside", "nav", "footer") or box.role == Role.HIDDEN or _is_signature(box))
        )
    )
    before = [0, *accumulate(0 if block.box in apart else prose_of(block) for block in layout.blocks)]
    kinds: dict[tuple[str, str], list[Box]] = defaultdict(list)
    for box in layout.boxes:
        if box.names and box.end > (headline or 0) and box not in apart and box.role != Role.ELSEWHERE:
            same = kinds[box.tag, _NUMBER.sub("", box.names.strip().partition(" ")[0])]
            if not (same and same[-1].holds(box.start)):
                same.append(box)
    repeated = [
        (sum(before[box.end] - before[box.start] for box in boxes), boxes)
        for boxes in kinds.values()
        if sum(before[box.end] > before[box.start] for box in boxes) > 1
    ]
    most = max((prose for prose, _ in repeated), default=0)
    rich = [boxes for prose, boxes in repeated if prose >= MESSAGE_SHARE * most]
    return min(rich, key=lambda boxes: sum(box.end - box.start for box in boxes) / len(boxes), default=[])


def thread_blocks(layout: Layout, posts: list[Box]) -> list[int]:
    """The numbers of the posts' blocks, without signatures, and without what one post quotes of another."""
    messages = set(posts)
    inside = layout.within(messages.__contains__) - messages
    apart = layout.within(
        lambda box: box in inside and (Role.DETAIL <= box.role < Role.COMMENTS or _is_signature(box))
    )
    kept, said = [], set()
    for number in (number for post in posts for number in range(post.start, post.end)):
        block = layout.blocks[number]
        is_label = is_furniture(block, layout.languages) or is_imprint(block, layout)
        is_repeated = block.text in said and (block.box not in messages or block.box.tag in HEADINGS)
        if not (block.box in apart or block.is_link or is_label or is_repeated):
            kept.append(number)
            said.add(block.text)
    return kept


def _is_signature(box: Box) -> bool:
    return bool(_SIGNATURE.search(box.names)) and "has-" not in box.names
