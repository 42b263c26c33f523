"""An article's author, category and tags."""

import re
from collections.abc import Iterable, Iterator

from corpuslab.formats.html.layout import clean
from corpuslab.formats.html.page import Page
from corpuslab.formats.html.wording import phrases, signature

MAX_NAME_LENGTH = 80
MAX_TAGS = 50

_NOT_A_NAME = re.compile(r"https?:|www\.|@|\d\d")
_AUTHOR_SELECTORS = (
    "[itemprop~=author] [itemprop~=name], a[rel~=author]",
    "[itemprop~=author], [class*=author i][class*=name i]",
    "[class*=author i] a, [class*=byline i] a, [class*=autor i] a",
    "[class*=author i], [class*=byline i], [class*=autor i]",
)


def find_author(page: Page) -> str | None:
    """The authors' names, joined by commas. The site's own name is no author."""
    sites = _site_names(page)
    for candidates in _author_candidates(page):
        names = [name for name in _distinct(map(_bare_name, candidates)) if name.lower() not in sites]
        names = [
            name for name in names if not _NOT_A_NAME.search(name) and not phrases("nobody").fullmatch(name)
        ]
        if names:
            return ", ".join(names)
    return None


def _author_candidates(page: Page) -> Iterator[list[str]]:
    declared = page.declared
    yield declared.names(declared.article.get("author"))
    for name in (
        "article:author",
        "author",
        "dc.creator",
        "citation_author",
        "parsely-author",
        "mediator_author",
    ):
        yield declared.tags(name)
    for selector in _AUTHOR_SELECTORS[:-1]:
        yield _texts(page, selector)
    yield from ([text] for text in _texts(page, _AUTHOR_SELECTORS[-1]))
    yield from ([signature(page.layout.blocks[number].text) or ""] for number in page.vicinity)


def _bare_name(text: str) -> str:
    by = phrases("by").match(text)
    # "di Anna Neri" and "By Ann Lee" lose a word; "Di Maio" does not.
    is_particle = by and by[0].istitle() and len(by[0]) == 2 and by[0] != "By" and len(text.split()) == 2
    return (text[by.end() :] if by and not is_particle else text).strip(" :,|/-–—")


def find_categories(page: Page, title: str | None) -> tuple[str | None, str | None]:
    """The section that the article is filed under and, if a breadcrumb trail shows one, its subsection."""
    declared = page.declared
    skipped = _site_names(page)

    def sections(names: Iterable[str]) -> list[str]:
        return [
            name
            for name in _distinct(name.strip(" /›»>") for name in names)
            if name.lower() not in skipped
            and not phrases("home").fullmatch(name)
            and not _is_title(name, title)
        ]

    trail = sections(_trail(page))
    stated = sections(
        [*declared.tags("article:section"), *declared.names(declared.article.get("articleSection"))]
    )
    if stated and stated[0].lower() not in map(str.lower, trail[:2]):
        return stated[0], None
    found = trail or sections(_texts(page, "a[rel~=category], [itemprop~=articleSection]"))[:1]
    found = (
        found
        or sections(_texts(page, "a[class*=rubric], [class*=rubric] > a, a.category, .category > a"))[:1]
    )
    return (found[0] if found else None), (found[1] if len(found) > 1 else None)


def _trail(page: Page) -> list[str]:
    declared = page.declared
    for trail in declared.of_type("BreadcrumbList"):
        steps = trail.get("itemListElement")
        if isinstance(steps, list):
            named = (
                declared.names([step, step.get("item")]) for step in steps[:10] if isinstance(step, dict)
            )
            return [names[0] for names in named if names and "://" not in names[0]]
    shown = page.tree.css_first("[class*=breadcrumb i]:not(body, html), [id*=breadcrumb i]")
    links = shown.css("a") if shown else []
    return [clean(link.text()) for link in links] if len(links) <= 8 else []


def _is_title(name: str, title: str | None) -> bool:
    return len(name.split()) > 6 or bool(title and name[:25] == title[:25])


def find_tags(page: Page, text: str) -> list[str]:
    """The article's tags or keywords, in the page's order."""
    declared = page.declared
    tags = _split(declared.tags("article:tag"))
    tags = tags or _distinct(_texts(page, "a[rel~=tag]:not([rel~=category]), [class*=tags i] a"))
    tags = (
        tags
        or _split(declared.tags("news_keywords"))
        or _split(declared.names(declared.article.get("keywords")))
    )
    if not tags:
        # Many sites give every page the same keywords; an article's own are words of its text.
        keywords, lower = _split(declared.tags("keywords"))[:MAX_TAGS], text.lower()
        tags = keywords if 2 * sum(keyword.lower() in lower for keyword in keywords) >= len(keywords) else []
    return [tag.lstrip("#") for tag in tags[:MAX_TAGS]]


def _texts(page: Page, selector: str) -> list[str]:
    return [clean(node.attributes.get("content") or node.text(separator=" ")) for node in page.own(selector)]


def _split(lists: list[str]) -> list[str]:
    return _distinct(name.strip() for names in lists for name in re.split("[,;，、]", names))


def _distinct(names: Iterable[str]) -> list[str]:
    first: dict[str, str] = {}
    for name in names:
        if len(name) <= MAX_NAME_LENGTH and any(map(str.isalnum, name)):
            first.setdefault(name.lower(), name)
    return list(first.values())


def _site_names(page: Page) -> set[str]:
    declared = page.declared
    return {
        name.lower()
        for name in (*declared.tags("og:site_name"), *declared.names(declared.article.get("publisher")))
    }
