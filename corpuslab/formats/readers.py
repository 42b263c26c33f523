"""Files that hold many documents, read as batches of records. A new kind needs one entry in READERS."""

import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

from corpuslab.errors import Refused
from corpuslab.formats import detect
from corpuslab.formats.conllu.read import conllu_records
from corpuslab.formats.conllu.vertical import vertical_records
from corpuslab.formats.files import PASSED_OVER, File, open_member
from corpuslab.formats.tables import read
from corpuslab.formats.tables.batches import batched, is_table, read_json, read_parquet, read_rows
from corpuslab.formats.tables.records import Batch, Layout

# Raise it when any reader's output changes: `ingest` then reads its tables again.
VERSION = 3
EXPORT_START = 4_000_000  # bytes, in which an export's first article ends


def read_doc_file(file: File, layout: Layout) -> Iterator[Batch]:
    from corpuslab.formats.markup.read import doc_records

    with read.open_text(file, layout.language, layout.encoding) as text:
        yield from batched(doc_records(read.lines_of(text), layout.language))


def read_conllu(file: File, layout: Layout) -> Iterator[Batch]:
    with read.open_text(file, layout.language, layout.encoding) as text:
        yield from batched(conllu_records(read.lines_of(text)))


def read_vertical(file: File, layout: Layout) -> Iterator[Batch]:
    with read.open_text(file, layout.language, layout.encoding) as text:
        yield from batched(vertical_records(read.lines_of(text)))


def _bytes(file: File) -> bytes:
    with file.open() as stream:
        return detect.read_whole(stream)


def _batched(records: Iterable[tuple[int, Any]], layout: Layout) -> Iterator[Batch]:
    """A column that was named for the tables of a folder must not cost these files their own field."""

    def renamed(record: dict[str, Any]) -> dict[str, Any]:
        lacking = {field: str(name) for field, name in layout.columns.items() if name not in record}
        return {lacking.get(name, name): cell for name, cell in record.items()}

    return batched((line, renamed(record)) for line, record in records)


def read_collection(file: File, layout: Layout) -> Iterator[Batch]:
    from corpuslab.formats.markup.read import collection

    yield from _batched(collection(_bytes(file), layout.language, layout.encoding, file.path) or (), layout)


def read_feed(file: File, layout: Layout) -> Iterator[Batch]:
    from corpuslab.formats.markup import feeds, tree

    markup = tree.decoded(_bytes(file), layout.language, layout.encoding)
    yield from _batched(feeds.records(markup, layout.language), layout)


def read_export(file: File, layout: Layout) -> Iterator[Batch]:
    yield from _batched(enumerate(_articles(file, file.kind(), layout), 1), layout)


def _articles(file: File, kind: str, layout: Layout) -> list[dict[str, Any]]:
    """Those of an export from Nexis or Factiva. Any other file has none."""
    from corpuslab.formats import office, plain, press

    with file.open() as stream:
        if kind == "DOCX":
            with zipfile.ZipFile(stream) as archive:
                parts = [one for one in archive.infolist() if one.filename.startswith("word/document")]
                start = b"".join(open_member(archive, one).read(EXPORT_START) for one in parts[:2])
        else:
            start = stream.read(EXPORT_START)
    if not press.may_be_export(start, kind == "HTML"):
        return []
    data, language = _bytes(file), layout.language
    if kind == "HTML":
        return press.from_html(data, language)
    if kind == "text":
        return press.from_text(detect.text_of(data, language, layout.encoding), language, is_wrapped=True)
    return press.from_text(plain.rtf_text(data) if kind == "RTF" else office.read_docx(data).text, language)


def closer_kind(file: File, kind: str, layout: Layout) -> str:
    """A key of READERS if a file of a kind that is mostly one document proves to hold many, else its kind."""
    with suppress(Refused):  # the converter will say what is wrong
        if kind in ("text", "HTML", "RTF", "DOCX") and _articles(file, kind, layout):
            return "press export"
    if kind in ("XML", "tagged text"):
        from corpuslab.formats.markup.read import collection

        try:
            return (
                kind if collection(_bytes(file), layout.language, layout.encoding) is None else "collection"
            )
        except Refused as refusal:
            if refusal.reason in PASSED_OVER:
                raise
    return "CSV" if kind == "text" and is_table(file, layout) else kind


READERS: dict[str, Callable[[File, Layout], Iterator[Batch]]] = {
    "CSV": read_rows,
    "workbook": read_rows,
    "JSON": read_json,
    "Parquet": read_parquet,
    "collection": read_collection,
    "feed": read_feed,
    "press export": read_export,
    "doc file": read_doc_file,
    "CoNLL-U": read_conllu,
    "vertical": read_vertical,
}
