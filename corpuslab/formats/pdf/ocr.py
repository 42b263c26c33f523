"""Reading a picture of a page with Tesseract."""

import math
import os
import re
import statistics
import sys
import unicodedata
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import pypdfium2 as pdfium

from corpuslab.errors import CorpusError
from corpuslab.formats.pdf.layer import Line, PdfPage
from corpuslab.formats.watchdog import keep_alive
from corpuslab.formats.words import likeliest_language
from corpuslab.models import fetch_package, plain_name

DPI = 300
# A3 at 300 dots an inch. A larger page is read at a lower resolution.
MAX_PIXELS = 18_000_000
MAX_SIDE = 20_000
# So few words tell no language.
FEW_WORDS = 8

# Tesseract names a language by its three-letter code, but for these.
_TESSERACT_NAMES = {"nb": "nor", "nn": "nor", "zh": "chi_sim", "ku": "kmr", "tl": "fil"}
# fmt: off
# The language in which to try a page first, if all that is known is its script.
_BY_SCRIPT = {
    "Latin": "en", "Cyrillic": "ru", "Greek": "el", "Arabic": "ar", "Hebrew": "he", "Han": "zh",
    "Japanese": "ja", "Katakana": "ja", "Hiragana": "ja", "Korean": "ko", "Hangul": "ko", "Devanagari": "hi",
    "Bengali": "bn", "Tamil": "ta", "Thai": "th",
}
# fmt: on
# Tesseract parts the words of Chinese and Japanese, and marks changes of direction.
_NO_SPACE = re.compile("(?<=[\u3000-\u9fff\uff00-\uffef]) (?=[\u3000-\u9fff\uff00-\uffef])|[\u200e\u200f]")
_NO_ENGINE = (
    "This document needs OCR, and the package tesserocr is missing. Install it with `pip install tesserocr`; "
    "on macOS 14 or earlier, run `brew install tesseract pkgconf` first. Then run this again."
)


class _Word(NamedTuple):
    line: tuple[str, ...]
    left: int
    top: int
    width: int
    height: int
    confidence: float
    text: str


def scale_for(width: float, height: float, dpi: float) -> float:
    """Pixels to a point, held down for a huge page."""
    width, height = max(width, 1), max(height, 1)
    return min(dpi / 72, math.sqrt(MAX_PIXELS / (width * height)), MAX_SIDE / max(width, height))


def ocr_page(source: pdfium.PdfPage, language: str) -> PdfPage:
    from PIL import ImageFilter

    scale = scale_for(source.get_width(), source.get_height(), DPI)
    picture = source.render(scale=scale, grayscale=True, draw_annots=False).to_pil()
    # The model knows soft edges better than the jagged ones of a black-and-white scan.
    picture = picture.filter(ImageFilter.GaussianBlur(scale * 72 / DPI))
    picture, words = _best_reading(picture, scale, language)
    page = PdfPage(picture.width / scale, picture.height / scale, is_ocr=True)
    if not any(word.confidence > 80 and _is_long_word(word.text) for word in words):
        return page  # a photograph or a drawing
    page.is_doubtful = len(words) > FEW_WORDS and _confidence(words) < 60
    is_leftward = _script(words) in ("Arabic", "Hebrew")
    # The rules of a table come out as bars.
    for _, group in groupby((word for word in words if word.text.strip("|_")), key=lambda word: word.line):
        if _is_text(row := list(group)):
            line = _line(row, scale)
            if is_leftward:
                line.left, line.right = page.width - line.right, page.width - line.left
            is_sideways = len(line.text) > 8 and line.right - line.left < line.bottom - line.top
            (page.sideways if is_sideways else page.lines).append(line)
    return page


def _best_reading(picture: Any, scale: float, language: str) -> tuple[Any, list[_Word]]:
    """The picture set upright, and its words. A poor reading is tried turned, and in other languages."""
    words = _words(picture, scale, language)
    # Tesseract reads a page that lies on its side, but gives the places of its words unturned.
    is_turned = sum(word.height > word.width for word in words if len(word.text) > 3) > len(words) / 4
    tried = [language]

    def try_in(other: str | None) -> None:
        nonlocal words
        if other and other not in tried:
            tried.append(other)
            with suppress(CorpusError):  # there is no data for it, and the poor reading counts as doubtful
                words = max(words, _words(picture, scale, other), key=_confidence)

    if is_turned or _confidence(words) < 75:
        degrees, script = _orientation_and_script(picture)
        if degrees and (is_turned or _confidence(words) < 60):
            upright = picture.rotate(degrees, expand=True)
            again = _words(upright, scale, language)
            if _confidence(again) > _confidence(words) - 10 * is_turned:
                picture, words = upright, again
        if len(words) > FEW_WORDS and _confidence(words) < 75 and script != _script(words):
            try_in(_BY_SCRIPT.get(script))
    if len(words) > FEW_WORDS and _confidence(words) < 93:
        try_in(likeliest_language([word.text for word in words], language))
    return picture, words


def _script(words: list[_Word]) -> str:
    letters = [letter for word in words for letter in word.text if letter.isalpha()] or ["a"]
    return statistics.mode(unicodedata.name(letter, "").partition(" ")[0].title() for letter in letters)


def _words(picture: Any, scale: float, language: str) -> list[_Word]:
    keep_alive()
    engine = _engine(_tesseract_name(language))
    engine.SetImageBytes(picture.tobytes(), picture.width, picture.height, 1, picture.width)
    engine.SetSourceResolution(max(70, round(scale * 72)))
    rows = [row.split("\t") for row in engine.GetTSVText(0).splitlines()]
    engine.Clear()
    return [
        _Word(
            tuple(row[2:5]),
            int(row[6]),
            int(row[7]),
            int(row[8]),
            int(row[9]),
            float(row[10]),
            row[11].strip(),
        )
        for row in rows
        if len(row) == 12 and row[11].strip()
    ]


def _is_long_word(text: str) -> bool:
    """A few letters, or two ideographs. Some scripts write their vowels as marks."""
    return len(text.encode()) > (3 if text.isascii() else 5) and all(
        unicodedata.category(c)[0] in "LM" for c in text
    )


def _confidence(words: list[_Word]) -> float:
    return statistics.fmean(word.confidence for word in words) if words else 0


def _is_text(words: list[_Word]) -> bool:
    """Signatures, seals and specks come out as a few doubtful characters."""
    if any(word.confidence > 70 and sum(map(str.isalnum, word.text)) > 2 for word in words):
        return True
    return _confidence(words) > 60 and any(character.isalnum() for word in words for character in word.text)


def _line(words: list[_Word], scale: float) -> Line:
    # Most words have no letter that goes below the line, so the median finds the baseline.
    baseline = statistics.median_low(word.top + word.height for word in words)
    ascent = max(baseline - statistics.median_low(word.top for word in words), 1)
    left, right = min(word.left for word in words), max(word.left + word.width for word in words)
    box = left, baseline - 1.3 * ascent, right, baseline + 0.35 * ascent
    text = _NO_SPACE.sub("", " ".join(word.text for word in words))
    return Line(text, box[0] / scale, box[1] / scale, box[2] / scale, box[3] / scale)


def _orientation_and_script(picture: Any) -> tuple[int, str]:
    """The degrees, anticlockwise, that set the picture upright, and the name of its script."""
    engine = _engine("osd")
    engine.SetImageBytes(picture.tobytes(), picture.width, picture.height, 1, picture.width)
    engine.SetSourceResolution(DPI)
    found = engine.DetectOrientationScript()
    engine.Clear()
    return (found["orient_deg"], found["script_name"]) if found else (0, "")


def _tesseract_name(language: str) -> str:
    import langcodes

    return _TESSERACT_NAMES.get(language) or langcodes.Language.get(language).to_alpha3()


@cache
def _engine(name: str) -> Any:
    os.environ["OMP_THREAD_LIMIT"] = "1"  # there is already a process for each core
    try:
        import tesserocr
    except ImportError as error:
        raise CorpusError(_NO_ENGINE) from error
    folder = data_folder(name)
    if not (folder / f"{name}.traineddata").is_file():
        raise CorpusError(f"This document needs OCR, and Tesseract has no data for its language ({name}).")
    mode = tesserocr.PSM.OSD_ONLY if name == "osd" else tesserocr.PSM.AUTO
    try:
        with plain_name(folder) as path:
            return tesserocr.PyTessBaseAPI(
                path=f"{path}/", lang=name, psm=mode, variables={"debug_file": os.devnull}
            )
    except RuntimeError as error:
        raise CorpusError(
            f"The OCR data in {folder} cannot be read. Delete it and run this again."
        ) from error


def data_folder(name: str) -> Path:
    """Where Tesseract's data is installed already, or else our own copy, fetched on first use."""
    prefixes = [sys.prefix, f"{sys.prefix}/Library", "/usr", "/usr/local", "/opt/homebrew"]
    folders = [
        Path(os.environ.get("TESSDATA_PREFIX") or sys.prefix),
        *(Path(prefix, "share", "tessdata") for prefix in prefixes),
        *Path("/usr/share/tesseract-ocr").glob("*/tessdata"),
    ]
    for folder in folders:
        if (folder / f"{name}.traineddata").is_file():
            return folder
    with ThreadPoolExecutor(1) as thread:
        # The data is the same for every platform.
        fetched = thread.submit(fetch_package, "tesseract", "5.5", platform="linux-64")
        while wait([fetched], timeout=1).not_done:
            keep_alive()  # a slow download is no fault of this file
    return fetched.result() / "share" / "tessdata"
