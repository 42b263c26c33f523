"""PDFs to a corpus, beside pdftotext and pdfplumber: `python benchmarks/pdf.py [ACTS] [--quick]`.

ACTS has a folder `files` and a `MANIFEST.tsv` with the columns `file` and `must_contain`. pdftotext (poppler)
must be installed. `--quick` leaves out OCR and pdfplumber, which take minutes.
"""

import argparse
import csv
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path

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
PLUMBER = """
import sys, pathlib, pdfplumber
for path in pathlib.Path(sys.argv[1]).iterdir():
    with pdfplumber.open(path) as pdf:
        for page in pdf.pages:
            page.extract_text()
            page.close()
"""


def cpu_seconds(work: Callable[[], object]) -> float:
    before = sum(os.times()[:4])
    work()
    return sum(os.times()[:4]) - before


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


def report_speed(files: list[Path], pages: int, scratch: Path, quick: bool) -> None:
    folder = files[0].parent
    python(INGEST, files[0], scratch / "warm")
    imports: list[str] = []
    whole = cpu_seconds(lambda: imports.append(python(INGEST, folder, scratch / "timed")))
    assert len(cl.Corpus(scratch / "timed")) == len(files)
    ours = whole - float(imports[0])
    seconds = {
        "cl.ingest, with its worker": ours,
        "  and Python's start and imports": whole,
        "read_pdf alone": cpu_seconds(lambda: [read_pdf(path.read_bytes(), "it") for path in files]),
        "pdftotext": cpu_seconds(lambda: [pdftotext(path) for path in files]),
    }
    if not quick:
        seconds["pdfplumber"] = cpu_seconds(lambda: python(PLUMBER, folder))
    print(f"{len(files)} PDFs with a text layer, {pages} pages")
    print(f"{'':32}{'CPU s':>8}{'pages/s':>9}{'time / ours':>13}")
    for name, spent in seconds.items():
        print(f"{name:32}{spent:8.2f}{pages / spent:9.1f}{spent / ours:13.2f}")


def report_words(texts: dict[Path, str]) -> None:
    """Furniture recurs, so the loss of a word's every copy is the better sign of lost body text."""
    total = missing = vanished = 0
    for path, text in texts.items():
        theirs, ours = (Counter(re.findall(r"[^\W\d_]{2,}", one.lower())) for one in (pdftotext(path), text))
        total += theirs.total()
        missing += (theirs - ours).total()
        vanished += sum(word not in ours for word in theirs)
    print(f"\nOf pdftotext's {total:,} words, {missing / total:.2%} are left out or mended;")
    print(f"{vanished:,} words of a document ({vanished / total:.2%}) are not in our text of it.")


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
    print(f"\nPhrases found: {len(phrases) - len(missed)} of {len(phrases)}. Missed: {', '.join(missed)}")
    print(f"{len(documents)} documents of {len(rows)} files; {ledger['reason'].value_counts().to_dict()}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "acts", nargs="?", type=Path, default=Path(__file__).resolve().parents[2] / "shared/data/acts"
    )
    parser.add_argument("--quick", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        (scratch / "pdfs").mkdir()
        texts, pages = with_text_layer(arguments.acts, scratch / "pdfs")
        report_speed(list(texts), pages, scratch, arguments.quick)
        report_words(texts)
        if not arguments.quick:
            report_phrases(arguments.acts, scratch)


if __name__ == "__main__":
    main()
