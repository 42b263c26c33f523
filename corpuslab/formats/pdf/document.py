"""Opening a PDF, or saying why it cannot be read."""

import re

import pypdfium2 as pdfium

from corpuslab.errors import Refused

MAX_PAGES = 5000

_OBJECT = re.compile(rb"\d \d{1,5} obj\b")
_DECLARED_LENGTH = re.compile(rb"/Linearized\b[^>]{0,200}?/L\s+(\d{1,15})")
_LOCKED = (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY)


def open_pdf(data: bytes) -> pdfium.PdfDocument:
    if b"%PDF-" not in data[:1024]:
        raise Refused("corrupt PDF", "it does not begin as a PDF does")
    if _is_truncated(data):
        raise Refused("truncated PDF", "its end is missing: download it again")
    try:
        document = pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        if error.err_code in _LOCKED:
            raise Refused("encrypted PDF", "it needs a password") from error
        raise Refused("corrupt PDF", str(error)) from error
    if (pages := len(document)) > MAX_PAGES:
        document.close()
        raise Refused("too many pages", f"{pages:,} pages; the limit is {MAX_PAGES:,}")
    return document


def page_count(data: bytes) -> int:
    """How many pages there are to read: none in a file that `read_pdf` refuses to open."""
    try:
        with open_pdf(data) as document:
            return len(document)
    except Refused:
        return 0


def _is_truncated(data: bytes) -> bool:
    """PDFium rebuilds what it can of a file that is cut short, and says nothing."""
    end = data.rfind(b"startxref")
    declared = _DECLARED_LENGTH.search(data, 0, 1500)
    if declared and len(data) < 0.9 * int(declared[1]) and data.count(b"startxref") < 2:
        return True
    # Objects after the last trailer are an update, or the rest of the file, that never ended.
    return end < 0 or bool(_OBJECT.search(data, end))
