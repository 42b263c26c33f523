import pypdfium2 as pdfium

from corpuslab.errors import Refused
from corpuslab.formats.act import describe
from corpuslab.formats.content import Content


def _open(data: bytes) -> pdfium.PdfDocument:
    try:
        return pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        raise Refused("corrupt PDF", str(error)) from error


def page_count(data: bytes) -> int:
    return len(_open(data))


def read_pdf(data: bytes, language: str, *, ocr: bool = True) -> Content:
    pages = [page.get_textpage().get_text_range() for page in _open(data)]
    text = "\n".join(pages).replace("\r", "").replace("\ufffe", "").strip()
    if not text:
        raise Refused("no text")
    return Content(text, *describe(text, language), extra={"pages": len(pages), "ocr_pages": 0})
