"""Word lists

Ten million words are grown from real texts, used again and again with new rare words and their paragraphs
in a new order, so that the vocabulary grows as in real text. NLTK (`wordpunct_tokenize` and `FreqDist`) is
given the texts in memory; corpuslab reads them from the corpus. Times are CPU seconds. "In a new process"
counts the imports and any workers too, and NLTK then reads the texts from a file.
"""

import pickle
import random
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import nltk
import pandas as pd
from results import DATA, against, show, timed

import corpuslab as cl

SOURCES = {"ru": "news/ng.jsonl.gz", "en": "news/wikinews.jsonl.gz", "it": "acts/files"}
WORD = re.compile(r"(\w+)")
OURS = "import sys, corpuslab as cl; cl.frequencies(cl.Corpus(sys.argv[1]))"
THEIRS = """import sys, pickle, nltk
texts = pickle.load(open(sys.argv[1], "rb"))
nltk.FreqDist(token for text in texts for token in nltk.wordpunct_tokenize(text.lower()))"""


def grown(texts, words, seed=0):
    """Copies of the texts, in which the n-th copy makes up new words at 1/sqrt(n) of the first one's rate."""
    chance = random.Random(seed)
    pieces = [WORD.split(text) for text in texts]
    counts = Counter(word for one in pieces for word in one[1::2])
    rare = [[place for place in range(1, len(one), 2) if counts[one[place]] == 1] for one in pieces]
    made, size, copy = [], 0, 0
    while size < words:
        copy += 1
        for one, places in zip(pieces, rare, strict=True):
            one = list(one)
            for place in places:
                if chance.random() < copy**-0.5:
                    word = one[place]
                    one[place] = word[:1] + "".join(chance.choices(word, k=3)) + word[3:]
            lines = "".join(one).split("\n")
            chance.shuffle(lines)
            made.append("\n".join(lines))
            if (size := size + len(made[-1].split())) >= words:
                break
    return made


def with_nltk(texts):
    return nltk.FreqDist(token for text in texts for token in nltk.wordpunct_tokenize(text.lower()))


def compare(language, source, words, scratch):
    real = cl.Corpus(scratch / f"real-{language}", language)
    cl.ingest(real, source, ocr=False)
    texts = grown(real.documents(["text"])["text"].tolist(), words)
    folder = scratch / language
    cl.ingest(cl.Corpus(folder, language), pd.DataFrame({"text": texts, "number": range(len(texts))}))
    cl.frequencies(real)  # both libraries are loaded before the clock starts
    table, first = timed(lambda: cl.frequencies(cl.Corpus(folder), workers=1))
    _, later = timed(lambda: cl.frequencies(cl.Corpus(folder)))
    counts, peer = timed(lambda: with_nltk(texts))
    # NLTK cuts hyphenated words, numbers and URLs apart, so its counts are a little higher.
    common = table[table["item"].str.fullmatch(r"[a-zа-я]{3,}")].head(20)
    assert all(0.9 < count / counts[word] < 1.01 for word, count in common[["item", "frequency"]].to_numpy())
    job = f"{language}, {len(table):,} types"
    yield against(f"{job}: the first list, with indexing", "NLTK", first, peer, 4)
    yield against(f"{job}: a later list", "NLTK", later, peer, 50)
    if language == "ru":
        shutil.rmtree(folder / "tokens")
        (scratch / "texts").write_bytes(pickle.dumps(texts))
        runs = [(OURS, folder), (THEIRS, scratch / "texts")]
        first, peer = (timed(subprocess.check_call, [sys.executable, "-c", *run])[1] for run in runs)
        yield against(f"{job}: the first list, in a new process", "NLTK", first, peer, 4)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        sets = (compare(code, DATA / source, 10_000_000, Path(scratch)) for code, source in SOURCES.items())
        show([row for rows in sets for row in rows])
