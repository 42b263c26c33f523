"""The headline, and where on the page it stands."""

import re

from corpuslab.formats.html.declared import Declared
from corpuslab.formats.html.layout import HEADINGS, Block, Layout, clean
from corpuslab.formats.html.roles import Role

MAX_TITLE_LENGTH = 400

_SEPARATOR = re.compile(r" (?:[-–—|·•»/]|::) |\|")
_WORD = re.compile(r"\w+")


def find_title(layout: Layout, declared: Declared, window_title: str) -> tuple[str | None, int | None]:
    """The headline and the number of its block: the heading that agrees best with the titles declared.

    The first `h1` will not do, since it is often the site's logo.
    """
    sites = {name.lower() for name in declared.tags("og:site_name", "application-name")}
    stated = [*declared.names(declared.article.get("headline")), *declared.tags("og:title", "twitter:title")][
        :6
    ]
    titles = [title[:MAX_TITLE_LENGTH] for title in (*stated, clean(window_title)) if title]
    titles = [title for title in titles if title.lower() not in sites] or titles
    bare = [_without_site(title, sites) for title in titles]
    hidden = layout.within(lambda box: box.role == Role.HIDDEN)
    wordings = {_words(title) for title in titles + bare}
    best, best_score = None, 0.0
    for number, block in enumerate(layout.blocks):
        if len(block.text) <= MAX_TITLE_LENGTH and block.text.lower() not in sites:
            score = _score(block, wordings, bare) * (0.5 if block.box in hidden else 1)
            if score > best_score:
                best, best_score = number, score
    if best is None:
        return (bare[0] if bare else None), None
    return clean(layout.blocks[best].text), best


def _score(block: Block, wordings: set[frozenset[str]], titles: list[str]) -> float:
    box = block.box
    if box.parent and box.parent.tag == "h1":
        box = box.parent
    if box.tag not in HEADINGS and "title" not in box.names and "headline" not in box.names:
        return 0.6 if block.text in titles and not block.linked else 0
    words = _words(block.text)
    agreement = max((len(words & other) / (len(words | other) or 1) for other in wordings), default=0)
    is_link = block.linked > len(block.text) / 2
    if box.tag == "h1":
        is_logo = "logo" in box.names or "site" in box.names or is_link or box.role == Role.ELSEWHERE
        is_name = len(words) < 3 and bool(wordings) and not (box.parent and box.parent.tag == "article")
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
