"""PDF files: their repaired text, their tables, and pictures of their pages."""

from corpuslab.formats.pdf.document import page_count
from corpuslab.formats.pdf.look import page_picture, tables
from corpuslab.formats.pdf.read import read_pdf

__all__ = ["page_count", "page_picture", "read_pdf", "tables"]
