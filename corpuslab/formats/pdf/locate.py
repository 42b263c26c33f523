"""The page of a PDF on which a place in its repaired text stands."""

import re
from contextlib import suppress

import numpy as np
from rapidfuzz.distance import Levenshtein

from corpuslab.errors import CorpusError
from corpuslab.formats.pdf.document import open_pdf
from corpuslab.formats.pdf.ocr import ocr_page

WORD = re.compile(r"\w+")
RUN = 3  # so many equal words in a row are no accident
MOST_SCANS = 4  # pages that are read by OCR, at about a second each


def page_of(data: bytes, text: str, place: int, language: str, ocr: bool = False) -> int:
    """The first page is 1. With `ocr`, the scanned pages that the place may be on are read again."""
    words = WORD.findall(text.lower())
    wanted = sum(found.end() <= place for found in WORD.finditer(text))
    with open_pdf(data) as document:
        layers = (page.get_textpage().get_text_range().replace("\ufffe", "") for page in document)
        pages, scanned = [WORD.findall(layer.lower()) for layer in layers], set[int]()
        while True:
            number, is_sure = _aligned(words, wanted, pages)
            if is_sure or not ocr or number in scanned or len(scanned) == MOST_SCANS:
                return number + 1
            scanned.add(number)
            with suppress(CorpusError):  # with no OCR to be had, the estimate stands
                lines = ocr_page(document[number], language).lines
                pages[number] = WORD.findall(" ".join(line.text for line in lines).lower())


def _aligned(words: list[str], wanted: int, pages: list[list[str]]) -> tuple[int, bool]:
    """The page of a word, from 0, and whether it was found there or only lies between words that were."""
    printed = [word for page in pages for word in page]
    # Each printed word's place, in pages: 2.5 is half-way down the third.
    depth = np.concatenate(
        [at + (np.arange(len(one)) + 0.5) / max(len(one), 1) for at, one in enumerate(pages)]
    )
    known = {-1: 0.0}
    for run in Levenshtein.opcodes(words, printed, score_hint=len(words) // 10).as_matching_blocks():
        if run.size >= RUN:
            known.update(zip(range(run.a, run.a + run.size), depth[run.b : run.b + run.size], strict=True))
    known[len(words) + 1] = len(pages)
    return int(np.interp(wanted, list(known), list(known.values()))), wanted in known
