"""Web pages

The text is scored by F1 over runs of four words, as in Zyte's article extraction benchmark. Titles and dates
must match exactly. The answers are those of Zyte, the Fundus contributors and the authors of public
scrapers; some for the Russian pages are model-labelled. The peer is trafilatura, with metadata.

The mixed pages have only snippets that must and must not be in the text, chosen by trafilatura's
contributors, and F1 is taken over all snippets. A page is lost if none of its wanted snippets is found.
Half of them were set aside until the rules were written. That half then scored an F1 of 0.945 (trafilatura
0.933), with 2 pages lost (0) and 62 dates right and 4 wrong (67 and 4): expect that on new sites. Its errors
were read afterwards, so the rows below are of pages that the rules were developed on.
"""

import gzip
import json
import re
from collections import Counter
from pathlib import Path
from statistics import mean
from typing import Any

from results import DATA, against, show, timed

from corpuslab.errors import Refused
from corpuslab.formats.html import read_html

Record = dict[str, Any]


def load(folder: Path) -> list[Record]:
    """The right answers of one set, each with its page's bytes as `data`."""
    pages = [json.loads(line) for line in (folder / "truth.jsonl").read_bytes().splitlines()]
    return [
        page | {"data": gzip.decompress((folder / f"{page['id']}.html.gz").read_bytes())} for page in pages
    ]


def ours(page: Record) -> Record:
    try:
        content = read_html(page["data"], "en", url=page["url"])
    except Refused:
        return {"text": ""}
    return {"text": content.text, "title": content.title, "date": content.date and str(content.date)}


def peer(page: Record) -> Record:
    from trafilatura import bare_extraction

    found = bare_extraction(page["data"], url=page["url"], with_metadata=True, include_comments=False)
    return {"text": found.text or "", "title": found.title, "date": found.date} if found else {"text": ""}


def shingles(text: str) -> Counter[tuple[str, ...]]:
    words = re.findall(r"\w+", text)
    return Counter(tuple(words[i : i + 4]) for i in range(max(1, len(words) - 3)) if words)


def f1(pages: list[Record], results: list[Record]) -> float | None:
    pairs = [
        (shingles(p["text"]), shingles(r["text"])) for p, r in zip(pages, results, strict=True) if "text" in p
    ]
    if not pairs:
        return None
    precision = mean((true & found).total() / found.total() for true, found in pairs if found)
    recall = mean((true & found).total() / true.total() for true, found in pairs if true)
    return 2 * precision * recall / (precision + recall)


def collapsed(text: str | None) -> str:
    return " ".join((text or "").split())


def snippets(pages: list[Record], results: list[Record]) -> list[bool]:
    """For each snippet, whether it is rightly in or out of the text."""
    return [
        (collapsed(snippet) in collapsed(result["text"])) == (side == "with")
        for page, result in zip(pages, results, strict=True)
        for side in ("with", "without")
        for snippet in page.get(side, [])
    ]


def snippet_f1(pages: list[Record], results: list[Record]) -> float:
    sides = [side for page in pages for side in ("with", "without") for _ in page.get(side, [])]
    checks = list(zip(sides, snippets(pages, results), strict=True))
    found, errors = checks.count(("with", True)), sum(not is_right for _, is_right in checks)
    return 2 * found / (2 * found + errors)


def lost(pages: list[Record], results: list[Record]) -> int:
    return sum(
        not any(collapsed(snippet) in collapsed(result["text"]) for snippet in page["with"])
        if page.get("with")
        else not result["text"]
        for page, result in zip(pages, results, strict=True)
    )


def wrong_dates(pages: list[Record], results: list[Record]) -> int:
    pairs = zip(pages, results, strict=True)
    return sum(result.get("date") not in (None, page["date"]) for page, result in pairs if page.get("date"))


def exact(field: str, pages: list[Record], results: list[Record]) -> list[bool]:
    pairs = zip(pages, results, strict=True)
    return [
        collapsed(page[field]) == collapsed(result.get(field)) for page, result in pairs if page.get(field)
    ]


def main(root: Path) -> None:
    sets = {truth.parent.name: load(truth.parent) for truth in sorted(root.glob("*/truth.jsonl"))}
    extractors = {"corpuslab": ours, "trafilatura": peer}
    seconds = dict.fromkeys(extractors, 0.0)
    for extract in extractors.values():
        extract(next(iter(sets.values()))[0])  # imports are not timed
    rows = []
    for name, pages in sets.items():
        for label, extract in extractors.items():
            results, spent = timed(list, map(extract, pages))
            seconds[label] += spent
            checks = {"snippets": snippets(pages, results)}
            checks |= {f"{field}s": exact(field, pages, results) for field in ("title", "date")}
            shares = {what: f"{sum(right)} of {len(right)}" for what, right in checks.items() if right}
            score = f1(pages, results) or snippet_f1(pages, results)
            faults = {"lost": lost(pages, results), "wrong dates": wrong_dates(pages, results)}
            rows.append({"pages": f"{name}, {len(pages)}", "": label, "F1": score} | faults | shares)
    show([against(f"{sum(map(len, sets.values()))} pages, CPU s", "trafilatura", *seconds.values(), 5)])
    show(rows)


if __name__ == "__main__":
    main(DATA / "pages")
