"""What is on a page but not of the text: running headers and footers, page numbers, stamps, notices."""

import re
from collections import defaultdict
from functools import cache
from operator import attrgetter

from corpuslab.formats.pdf.layer import Line, PdfPage
from corpuslab.language.resources import NEVER, pattern, settings

# Shares of the page: how far in a header and a footer can reach, and the rim, where the body seldom is.
HEADER, FOOTER, RIM = 0.22, 0.16, 0.09
MAX_LINES = 10

_NUMBER = re.compile(r"\d(?<!\d\d)\d{0,3}(?!\d)")  # a pattern that opens with a look back is slow to find
_Sighting = tuple[int, float, Line]


def remove_furniture(pages: list[PdfPage], language: str) -> list[str]:
    """Takes the furniture off the pages, and gives that of the first two: it may state the act's date."""
    edges = [(_header(page), _footer(page)) for page in pages]
    running = _running_lines(pages, edges, language)
    removed: list[str] = []
    for number, (page, sides) in enumerate(zip(pages, edges, strict=True)):
        gone = _notices(page.lines, language)
        for side in sides:
            gone.update(_peel(side, page, number, running, gone, language))
        if number < 2:
            removed += [line.text for line in page.lines if line in gone]
        if gone:
            page.lines = [line for line in page.lines if line not in gone]
        if page.sideways:
            _remove_stamps(page)
    return removed


def _header(page: PdfPage) -> list[Line]:
    limit = page.height * HEADER
    return sorted([line for line in page.lines if line.bottom < limit], key=attrgetter("top"))[:MAX_LINES]


def _footer(page: PdfPage) -> list[Line]:
    limit = page.height * (1 - FOOTER)
    lines = [line for line in page.lines if line.top > limit]
    return sorted(lines, key=attrgetter("bottom"), reverse=True)[:MAX_LINES]


def _depth(line: Line, page: PdfPage) -> float:
    """How far the line is from the nearer of the top and the bottom, as a share of the page."""
    middle = (line.top + line.bottom) / 2
    return min(middle, page.height - middle) / (page.height or 1)


def _running_lines(
    pages: list[PdfPage], edges: list[tuple[list[Line], list[Line]]], language: str
) -> dict[Line, tuple[bool, bool]]:
    """The lines that recur at one height on other pages. For each: is it on most pages, and is it to stay?

    One copy stays of a line that may be a letterhead, a heading or the head of a table.
    """
    sightings: defaultdict[tuple[object, ...], list[_Sighting]] = defaultdict(list)
    for number, (page, sides) in enumerate(zip(pages, edges, strict=True)):
        for is_footer, side in enumerate(sides):
            for position, line in enumerate(side):
                sighting = number, page.height - line.bottom if is_footer else line.top, line
                sightings[is_footer, line.text.replace(" ", "")].append(sighting)
                if position < 5 or len(line.text) < 20:
                    for counting in _counting_keys(line.text, number, language):
                        sightings[is_footer, *counting].append(sighting)
    running: dict[Line, tuple[bool, bool]] = {}
    for (_, *key), seen in sightings.items():
        if len(seen) < 2:
            continue
        recurring = _at_one_height(seen, tolerance=15 if pages[seen[0][0]].is_ocr else 6)
        is_usual = len(recurring) >= max(3, 0.4 * len(pages))
        for order, (number, _, line) in enumerate(recurring):
            depth = _depth(line, pages[number])
            if depth > RIM and len(recurring) < min(3, len(pages)):
                continue
            is_first = order == 0 and len(key) == 1
            stays = is_first and _may_be_text(line, pages[number], is_usual or len(pages) == 2)
            running[line] = is_usual or running.get(line, (False,))[0], stays
    return running


def _may_be_text(line: Line, page: PdfPage, is_on_most_pages: bool) -> bool:
    if not is_on_most_pages:
        return True
    if line.top > page.height / 2:
        return _depth(line, page) > 0.13
    heights = sorted(other.bottom - other.top for other in page.lines)
    return _depth(line, page) > RIM or line.bottom - line.top > 1.1 * heights[(len(heights) - 1) // 2]


def _counting_keys(text: str, page: int, language: str) -> list[tuple[str, str, int]]:
    """Keys that are equal for lines that differ only in a number which counts the pages."""
    found = list(_NUMBER.finditer(text))
    if not found or _numbered_heading(language).match(text):
        return []
    ends = found if len(found) < 4 else [found[0], *found[-2:]]
    return [(text[: n.start()].strip(), text[n.end() :].strip(), int(n[0]) - page) for n in ends]


def _at_one_height(seen: list[_Sighting], tolerance: float) -> list[_Sighting]:
    by_height = sorted(seen, key=lambda sighting: sighting[1])
    groups = [[by_height[0]]]
    for sighting in by_height[1:]:
        if sighting[1] - groups[-1][-1][1] > tolerance:
            groups.append([])
        groups[-1].append(sighting)
    kept = [sighting for group in groups if len({s[0] for s in group}) > 1 for sighting in group]
    return sorted(kept, key=lambda sighting: sighting[0])


def _peel(
    side: list[Line],
    page: PdfPage,
    number: int,
    running: dict[Line, tuple[bool, bool]],
    gone: set[Line],
    language: str,
) -> list[Line]:
    """Furniture from the edge inwards, as far as the first line of the body."""
    peeled: list[Line] = []
    doubtful: list[Line] = []
    for position, line in enumerate(side):
        is_usual, stays = running.get(line, (False, False))
        if line in gone or _is_page_number(line, page, number, position, language):
            peeled.append(line)
        elif line in running:
            if not stays:
                (peeled if is_usual else doubtful).append(line)
        elif _depth(line, page) > RIM * 0.75:
            break
        # Text can recur by chance, but then no space parts it from the body.
        if doubtful and _stands_apart(line, page):
            peeled += doubtful
            doubtful = []
    return peeled


def _stands_apart(line: Line, page: PdfPage) -> bool:
    reach = 0.6 * (line.bottom - line.top)
    if line.top < page.height / 2:
        return not any(line.bottom - reach < other.top < line.bottom + reach for other in page.lines)
    return not any(line.top - reach < other.bottom < line.top + reach for other in page.lines)


def _is_page_number(line: Line, page: PdfPage, number: int, position: int, language: str) -> bool:
    found = _page_number(language).search(line.text[-30:])
    if not found:
        return False
    if found.start() or len(line.text) > 30:  # "Delibera n. 5 - Pag. 2 di 7"
        is_worded = bool(found["word"] and found["number"].isdigit()) and _depth(line, page) < RIM
        return is_worded and int(found["number"]) == number + 1 and _stands_apart(line, page)
    if found["word"] or found["total"]:
        return bool(found["word"]) or found["number"] == str(number + 1)
    is_near = not found["number"].isdigit() or abs(int(found["number"]) - number - 1) <= 2
    return is_near and position < 3 and _depth(line, page) < 0.13 and _stands_apart(line, page)


@cache
def _page_number(language: str) -> re.Pattern[str]:
    words = settings(language, "pdf")
    page, of = words.get("page", "page"), words.get("page_of", "of")
    return re.compile(
        rf"(?:^[-–—\[( ]*|(?<= ))(?P<word>(?:{page})\.? ?(?:n\. ?)?)?(?P<number>\d{{1,4}}|(?-i:[ivx]{{2,5}}))"
        rf"(?P<total> ?(?:/|{of}) ?\d{{1,4}})?[-–—\]) ]*$",
        re.IGNORECASE,
    )


@cache
def _numbered_heading(language: str) -> re.Pattern[str]:
    words = settings(language, "pdf").get("heading", NEVER)
    return re.compile(rf"(?:{words})\W{{0,2}}(?:n\W{{1,2}})?\d+(?!.*\d$)|\d+[.)] \w", re.IGNORECASE)


def _notices(lines: list[Line], language: str) -> set[Line]:
    """The lines that only say the file is signed. A sentence that speaks of signing is not one of them."""
    begins, goes_on = _notice(language), pattern(language, "pdf", "notice_goes_on")
    found: set[Line] = set()
    for position in [position for position, line in enumerate(lines) if begins.match(line.text)]:
        line = lines[position]
        above = lines[position - 1] if position else None
        is_mid_sentence = (
            line.text[0].islower() and above and above.right > line.right - 40 and _is_below(above, line)
        )
        notice = [line]
        for following in lines[position + 1 : position + 5]:
            if not (_is_below(notice[-1], following) and goes_on.search(following.text)):
                break
            notice.append(following)
        after = lines[position + len(notice) :][:1]
        runs_on = any(_is_below(notice[-1], x) and x.text[0].islower() and len(x.text) > 40 for x in after)
        is_instruction = re.search(rf"\b(?:{pattern(language, 'pdf', 'instruction').pattern})\b", line.text)
        if not (is_mid_sentence or runs_on or is_instruction):
            found.update(notice)
    return found


@cache
def _notice(language: str) -> re.Pattern[str]:
    start = pattern(language, "pdf", "notice")
    return re.compile(rf"""[("“*/.\d]{{0,3}}\ ?(?:{start.pattern})""", start.flags)


def _is_below(upper: Line, lower: Line) -> bool:
    return 0 < lower.top - upper.top < 1.7 * (upper.bottom - upper.top)


def _remove_stamps(page: PdfPage) -> None:
    """A stamp is turned text in a side margin. Unlike a row's label, it holds a number or a sentence."""
    margin = {line for line in page.sideways if _is_in_margin(line, page)}
    if any(len(line.text) > 25 or _NUMBER.search(line.text) for line in margin):
        page.sideways = [line for line in page.sideways if line not in margin]


def _is_in_margin(line: Line, page: PdfPage) -> bool:
    middle = (line.left + line.right) / 2
    depth = min(middle, page.width - middle) / (page.width or 1)
    if depth > 0.12 or line.right - line.left > page.width * 0.1:
        return False
    return depth < 0.06 or not any(other.left < middle < other.right for other in page.lines[:100])
