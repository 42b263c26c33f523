"""The headline, and where on the page it stands."""

import re
from collections.abc import Iterator
from itertools import islice, pairwise

from selectolax.lexbor import LexborHTMLParser

from corpuslab.formats.html.body import prose_of
from corpuslab.formats.html.declared import Declared
from corpuslab.formats.html.layout import HEADINGS, Block, Box, Layout, clean
from corpuslab.formats.html.roles import Role

MAX_TITLE_LENGTH = 400
# Headings whose scores are this close are told apart by what follows them.
CLOSE_CALL, MAX_RIVALS = 0.3, 50

SITE_ROOT = re.compile(r"(?:(?:https?:)?//[^/]+)?/?(?:index\.\w+)?")
_SEPARATOR = re.compile(r" (?:[-–—|·•»›/]|::) |\|")
_WORD = re.compile(r"\w+")


def find_title(tree: LexborHTMLParser, layout: Layout, declared: Declared) -> tuple[str | None, int | None]:
    """The headline and the number of its block: the heading that agrees best with the titles declared.

    The first `h1` will not do, since it is often the site's logo. Of equals, the one above prose wins.
    """
    window = tree.css_first("title:not(svg title)")
    stated = [*declared.names(declared.article.get("headline")), *declared.tags("og:title", "twitter:title")]
    titles = [
        title[:MAX_TITLE_LENGTH] for title in (*stated[:6], clean(window.text()) if window else "") if title
    ]
    sites = _site_names(tree, declared, titles)
    titles = [title for title in titles if title.lower() not in sites] or titles
    bare = [_without_site(title, sites) for title in titles]
    parts = [
        part for title in titles for part in _SEPARATOR.split(title) if part.strip().lower() not in sites
    ]
    wordings = {_words(title) for title in titles + bare}
    part_wordings = set(map(_words, parts))
    scores = {}
    for number, block in enumerate(layout.blocks):
        score = len(block.text) <= MAX_TITLE_LENGTH and _score(block, wordings, part_wordings, bare)
        if score and block.text.lower() not in sites:
            scores[number] = score * (0.5 if any(box.role == Role.HIDDEN for box in _around(block)) else 1)
    if not scores:
        return (bare[0] if bare else None), None
    top = max(scores.values())
    rivals = [number for number, score in scores.items() if score > top - CLOSE_CALL][:MAX_RIVALS]
    best = rivals[0]
    if len(rivals) > 1:
        ends = dict(pairwise([*rivals, len(layout.blocks)]))
        best = max(rivals, key=lambda n: scores[n] + CLOSE_CALL * _is_above_prose(layout, n, ends[n]))
    return clean(layout.blocks[best].text), best


def _site_names(tree: LexborHTMLParser, declared: Declared, titles: list[str]) -> set[str]:
    """What the site calls itself: in its tags, and in a heading that leads to its front page."""
    # Some sites put the headline in every tag.
    tags = declared.tags("og:site_name", "application-name")
    names = [name for name in tags if len(name.split()) < 7 or name not in titles]
    for link in tree.css("h1 > a[href]")[:MAX_RIVALS]:
        if SITE_ROOT.fullmatch(link.attributes["href"] or "#"):
            names.append(clean(link.text()))
    return {name.lower() for name in names}


def _is_above_prose(layout: Layout, number: int, end: int) -> float:
    """From 0 to 1, how much prose follows a heading, before its next rival and outside any margin."""
    prose = sum(
        prose_of(block)
        for block in layout.blocks[number + 1 : min(end, number + 20)]
        if not any(box.role >= Role.HIDDEN and not box.holds(number) for box in _around(block))
    )
    boxes = _around(layout.blocks[number])
    is_aside = any(box.role >= Role.ELSEWHERE and box.end - box.start < 20 for box in boxes)
    return 0 if is_aside else min(1, prose / 400)


def _around(block: Block) -> Iterator[Box]:
    return islice(block.box.outward(), 30)


def _score(
    block: Block, wordings: set[frozenset[str]], parts: set[frozenset[str]], titles: list[str]
) -> float:
    box = block.box
    if box.parent and box.parent.tag == "h1":
        box = box.parent
    if box.tag not in HEADINGS and "title" not in box.names and "headline" not in box.names:
        return 0.6 if block.text in titles and not block.linked else 0
    words = _words(block.text)
    shared = [len(words & other) / len(words | other) for other in wordings if not words.isdisjoint(other)]
    agreement = max(shared, default=0)
    is_link = block.linked > len(block.text) / 2
    if box.tag == "h1":
        is_logo = "logo" in box.names or "site" in box.names or is_link or box.role == Role.ELSEWHERE
        is_name = len(words) < 3 and bool(wordings) and not (box.parent and box.parent.tag == "article")
        if words in parts and not is_logo:  # a short headline beside the site's longer name
            return 0.5 + max(agreement, 0.3)
        if agreement < 0.5 and (is_logo or is_name):
            return 0
        return 0.5 + (agreement if agreement > 0.25 else 0)
    return agreement + 0.1 * (box.tag in HEADINGS) - 0.2 * is_link if agreement >= 0.6 else 0


def _without_site(title: str, sites: set[str]) -> str:
    """`Headline | Section | Site` without what follows or precedes its longest part."""
    parts = _SEPARATOR.split(title)
    longest = max(parts, key=lambda part: (part.strip().lower() not in sites, len(part)))
    index = parts.index(longest)
    # A dash may also stand inside a headline, but then what it sets off is more than a name.
    kept = [
        part
        for number, part in enumerate(parts)
        if number == index
        or (len(part.split()) > 4 and part.strip().lower() not in sites and "|" not in title)
    ]
    return title[title.index(kept[0]) : title.rindex(kept[-1]) + len(kept[-1])].strip()


def _words(text: str) -> frozenset[str]:
    return frozenset(_WORD.findall(text.lower()))
