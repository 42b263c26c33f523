"""Documents that look wrong

`cl.suspects` on real files, where whatever it lists besides empty texts counts as an alarm; and on real texts
in which a fault was planted. The checks were adjusted on the first of every two files or records; these are
the others. A treebank's text is five sentences. A broken font is a seeded shuffle of a text's letters, or a
shift of its character codes. OCR is off here, so an act with a scanned page is listed for its unread pages.
"""

import base64
import gzip
import json
import random
import shutil
import tempfile
from collections import Counter

import pandas as pd
from results import DATA, show, timed

import corpuslab as cl

HALF = slice(1, None, 2)


def lines(path):
    with gzip.open(path, "rt", encoding="utf-8") as file:
        return list(file)


def real_inputs():
    yield "acts", "it", sorted((DATA / "acts/files").iterdir())[HALF]
    for name, language in (("mixed", "de"), ("zyte", "en"), ("fundus", "en")):
        yield f"pages: {name}", language, sorted((DATA / "pages" / name).glob("*.gz"))[HALF]
    yield "speeches", "es", sorted((DATA / "texts/speeches").rglob("*.txt"))[HALF]
    yield "headlines", "ru", pd.read_csv(DATA / "news/lenta-headlines.csv.gz")[HALF]


def real_texts():
    for name, language in (("lenta", "ru"), ("ng", "ru"), ("ria", "ru"), ("wikinews", "en")):
        records = map(json.loads, lines(DATA / f"news/{name}.jsonl.gz")[HALF])
        yield "news", language, [one["text"] for one in records if one["text"].strip()]
    for path in sorted((DATA / "treebanks").glob("*.gz")):
        sentences = [line[9:] for line in lines(path) if line.startswith("# text = ")]
        yield (
            "treebanks",
            path.name[:2],
            ["".join(sentences[at : at + 5]) for at in range(0, len(sentences), 5)][HALF],
        )


def shuffled_letters(text):
    letters = sorted({letter for letter in text if letter.isalpha()})
    return text.translate(
        str.maketrans(dict(zip(letters, random.Random(text).sample(letters, len(letters)), strict=True)))
    )


FAULTS = {
    "UTF-8 read as windows-1252": lambda text: text.encode().decode("cp1252", "replace"),
    "UTF-8 read as windows-1251": lambda text: text.encode().decode("cp1251", "replace"),
    "base64": lambda text: base64.encodebytes(text.encode()).decode(),
    "font: letters shuffled": shuffled_letters,
    "font: codes shifted": lambda text: "".join(one if one <= " " else chr(ord(one) + 3) for one in text),
}


def checked(language, inputs):
    with tempfile.TemporaryDirectory() as folder:
        corpus = cl.Corpus(folder, language)
        cl.ingest(corpus, inputs, workers=1, ocr=False)
        shutil.rmtree(corpus.path / "derived")  # so that the check itself is timed
        found, seconds = timed(cl.suspects, corpus, workers=1)
        found = found[found["reason"] != "empty"]
        return Counter(documents=len(corpus), alarms=len(found), seconds=seconds)


if __name__ == "__main__":
    real = {name: checked(language, inputs) for name, language, inputs in real_inputs()}
    planted, caught = Counter(), Counter()
    for name, language, texts in real_texts():
        real[name] = real.get(name, Counter()) + checked(language, pd.DataFrame({"text": texts}))
        rows = [
            (fault, spoil(text))
            for fault, spoil in FAULTS.items()
            for text in texts[:30]
            if spoil(text) != text
        ]
        with tempfile.TemporaryDirectory() as folder:
            corpus = cl.Corpus(folder, language)
            cl.ingest(corpus, pd.DataFrame(rows, columns=["category", "text"]), workers=1)
            group = "no word list" if language in ("zh", "ja") else "a word list"
            planted.update((one, group) for one in corpus.documents()["category"])
            caught.update(
                (one, group) for one in corpus.where(id=cl.suspects(corpus)).documents()["category"]
            )
    show(
        [
            {
                "real": name,
                "documents": one["documents"],
                "alarms": one["alarms"],
                "CPU seconds": one["seconds"],
            }
            for name, one in real.items()
        ]
    )
    show(
        [
            {"planted": key[0], "in languages with": key[1], "texts": count, "caught": caught[key]}
            for key, count in planted.items()
        ]
    )
