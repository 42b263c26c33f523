"""PDFs

Files published by Italian towns, on one worker. `cl.ingest` reads, repairs, identifies the language and
stores. pdftotext (poppler) must be installed. PDFium is the library that reads the files for corpuslab: its
row is the bare extraction, which the whole stage cannot outrun. `python benchmarks/pdf.py pdfplumber` adds
pdfplumber, which takes another minute.
"""

import csv
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from results import DATA, against, show, timed

import corpuslab as cl
from corpuslab.errors import Refused
from corpuslab.formats.envelope import unwrap
from corpuslab.formats.pdf import read_pdf

# Each program runs in a process of its own, so that its start and its workers are counted.
INGEST = """
import sys, time, pandas, corpuslab as cl
ingest, corpus = cl.ingest, cl.Corpus(sys.argv[2], language="it")
print(time.process_time())
ingest(corpus, sys.argv[1], workers=1)
"""
PDFIUM = """
import sys, pathlib, pypdfium2
for path in pathlib.Path(sys.argv[1]).iterdir():
    with pypdfium2.PdfDocument(path.read_bytes()) as pdf:
        for page in pdf:
            page.get_textpage().get_text_range()
            page.close()
"""
PLUMBER = """
import sys, pathlib, pdfplumber
for path in pathlib.Path(sys.argv[1]).iterdir():
    with pdfplumber.open(path) as pdf:
        for page in pdf.pages:
            page.extract_text()
            page.close()
"""


def python(code: str, *arguments: Path) -> str:
    """Runs it with compiled modules, as after `pip install`, also where their writing is switched off."""
    env = os.environ | {
        "PYTHONDONTWRITEBYTECODE": "",
        "PYTHONPYCACHEPREFIX": f"{tempfile.gettempdir()}/corpuslab-pyc",
    }
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, encoding="utf-8", env=env).stdout


def pdftotext(path: Path) -> str:
    return subprocess.run(["pdftotext", path, "-"], check=True, capture_output=True, encoding="utf-8").stdout


def with_text_layer(acts: Path, folder: Path) -> tuple[dict[Path, str], int]:
    """Copies the distinct PDFs that need no OCR, unwrapped. Gives our text of each, and their pages."""
    texts, pages, seen = {}, 0, set()
    for path in sorted((acts / "files").iterdir()):
        try:
            data = unwrap(path.read_bytes()) or path.read_bytes()
            content = read_pdf(data, "it", ocr=False)
        except Refused:
            continue
        if "unread_pages" not in content.extra and data not in seen:
            seen.add(data)
            copy = folder / f"{path.stem}.pdf"
            copy.write_bytes(data)
            texts[copy] = content.text
            pages += int(content.extra["pages"])
    return texts, pages


def report_speed(files: list[Path], pages: int, scratch: Path) -> None:
    folder = files[0].parent
    python(INGEST, files[0], scratch / "warm")
    imports, whole = timed(python, INGEST, folder, scratch / "timed")
    assert len(cl.Corpus(scratch / "timed")) == len(files)
    ours, poppler = whole - float(imports), timed(list, map(pdftotext, files))[1]
    job = f"{len(files)} PDFs with a text layer, {pages} pages, CPU s"
    rows = [
        against(job, "pdftotext", ours, poppler, 3),
        against("the same, with Python's start and imports", "pdftotext", whole, poppler, None),
        against("the same", "PDFium alone", whole, timed(python, PDFIUM, folder)[1], None),
    ]
    if "pdfplumber" in sys.argv:
        rows.append(against("the same", "pdfplumber", whole, timed(python, PLUMBER, folder)[1], 20))
    show(rows)


def report_words(texts: dict[Path, str]) -> None:
    """Furniture recurs, so the loss of a word's every copy is the better sign of lost body text."""
    total = missing = vanished = 0
    for path, text in texts.items():
        theirs, ours = (Counter(re.findall(r"[^\W\d_]{2,}", one.lower())) for one in (pdftotext(path), text))
        total += theirs.total()
        missing += (theirs - ours).total()
        vanished += sum(word not in ours for word in theirs)
    print(f"Of pdftotext's {total:,} words, {missing / total:.1%} are removed as furniture or mended,")
    print(f"and {vanished / total:.1%} then appear nowhere in their document.")


def report_phrases(acts: Path, scratch: Path) -> None:
    corpus = cl.Corpus(scratch / "all", language="it")
    cl.ingest(corpus, acts / "files")
    documents, ledger = corpus.documents(), corpus.ledger()
    text_of = dict(zip(documents["id"], documents["text"], strict=True))
    fates = {Path(row.input).name: row for row in ledger.itertuples()}
    with (acts / "MANIFEST.tsv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    assert all(fates[row["file"]].document in text_of or fates[row["file"]].reason for row in rows)
    phrases = {row["file"]: row["must_contain"] for row in rows if row["must_contain"]}
    texts = {name: " ".join(text_of.get(fates[name].document, "").lower().split()) for name in phrases}
    missed = [name for name, phrase in phrases.items() if phrase not in texts[name]]
    print(f"Of {len(phrases)} test phrases, {len(phrases) - len(missed)} are found.")
    print(f"Of {len(rows)} files, {len(documents)} become documents and the rest get a reason.")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        (scratch / "pdfs").mkdir()
        texts, pages = with_text_layer(DATA / "acts", scratch / "pdfs")
        report_speed(list(texts), pages, scratch)
        report_words(texts)
        report_phrases(DATA / "acts", scratch)


if __name__ == "__main__":
    main()
