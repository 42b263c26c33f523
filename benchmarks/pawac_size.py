"""At PAWaC's size

A folder of 3,900 PDFs is converted, annotated and reported on by the command, on all cores. Their text walks
through the real acts, leaving for another use of the same word at every fourth or so, and gains new rare
words; so few sentences repeat. They are plain PDFs, which convert more quickly than [real ones](#pdfs).
"""

import random
import tempfile
from collections import defaultdict
from pathlib import Path

import yaml
from meter import run_command
from results import DATA, limited, show

import corpuslab as cl
from corpuslab.practice.pdf import write_pdf
from corpuslab.study.run import STANDARD_REPORT

DOCUMENTS, WORDS_EACH = 3900, 5300


def generate_acts(folder, documents):
    real = cl.Corpus(folder / "real")
    cl.ingest(real, DATA / "acts" / "files", ocr=False)
    words = "\n".join(real.where(language="it").documents(["text"])["text"]).replace("\n", "\n ").split(" ")
    places, chance = defaultdict(list), random.Random(0)
    for place, word in enumerate(words):
        places[word].append(place)

    def walk(size, novelty):
        place = chance.randrange(len(words))
        for _ in range(size):
            word = words[place := (place + 1) % len(words)]
            if len(places[word]) == 1 and len(word) > 4 and chance.random() < novelty:
                yield word[:1] + "".join(chance.choices(word[:-1], k=3)) + word[3:]
                continue
            yield word
            if chance.random() < 0.25:
                place = chance.choice(places[word])

    (folder / "pdfs").mkdir()
    for number in range(documents):
        size = int(WORDS_EACH * chance.lognormvariate(-0.32, 0.8)) + 50
        text = " ".join(walk(size, (1 + number / 50) ** -0.5))
        (folder / "pdfs" / f"{number}.pdf").write_bytes(write_pdf(text, "Comune"))
    return folder / "pdfs"


def main(folder):
    notebooks = [f"{name}.ipynb" for name in (STANDARD_REPORT[0], "08-annotate", *STANDARD_REPORT[1:])]
    params = {"language": "it", "inputs": str(generate_acts(folder, DOCUMENTS)), "notebooks": notebooks}
    (folder / "acts.yaml").write_text(yaml.safe_dump(params), encoding="utf-8")
    used = run_command(folder, "run", "acts.yaml")
    corpus = cl.Corpus(folder / "corpora" / "acts")
    size, pages = cl.profile(corpus), corpus.documents(["pages"])["pages"].astype(int).sum()
    assert size["documents"] == DOCUMENTS
    what = f"{pages:,} pages, {size['tokens']:,} tokens, {size['types']:,} types"
    show([limited(what, used.seconds / 60, "min", 15), limited("memory at most", used.gigabytes, "GB")])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        main(Path(scratch))
