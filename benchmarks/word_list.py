"""A word list of 10 million words, beside NLTK's `wordpunct_tokenize` with `FreqDist`, on one core.

python benchmarks/word_list.py [DATA] [WORDS]     DATA holds news/ and acts/files/

The real texts are too few, so they are used again and again, each time with new rare words and numbers
and with their paragraphs in a new order: the vocabulary grows as it does in real text.
"""

import os
import random
import re
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

os.environ.update(dict.fromkeys(["POLARS_MAX_THREADS", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"], "1"))

import nltk
import pandas as pd

import corpuslab as cl

SOURCES = {"ru": "news/ng.jsonl.gz", "en": "news/wikinews.jsonl.gz", "it": "acts/files"}
WORD = re.compile(r"(\w+)")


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


def timed(work):
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


def with_nltk(texts):
    return nltk.FreqDist(token for text in texts for token in nltk.wordpunct_tokenize(text.lower()))


def compare(language, source, words, scratch):
    real = cl.Corpus(scratch / f"real-{language}", language)
    cl.ingest(real, source, ocr=False)
    texts = grown(real.documents(["text"])["text"].tolist(), words)
    folder = scratch / language
    cl.ingest(cl.Corpus(folder, language), pd.DataFrame({"text": texts, "number": range(len(texts))}))
    cl.frequencies(real)  # both libraries are loaded before the clock starts
    first, table = timed(lambda: cl.frequencies(cl.Corpus(folder), workers=1))
    later, _ = timed(lambda: cl.frequencies(cl.Corpus(folder)))
    peer, counts = timed(lambda: with_nltk(texts))
    # NLTK cuts hyphenated words, numbers and URLs apart, so its counts are a little higher.
    common = table[table["item"].str.fullmatch(r"[a-zа-я]{3,}")].head(20)
    assert all(0.9 < count / counts[word] < 1.01 for word, count in common[["item", "frequency"]].to_numpy())
    seconds = {"NLTK s": peer, "first s": first, "later s": later}
    return {"types": len(table), **seconds, "first, times": peer / first, "later, times": peer / later}


if __name__ == "__main__":
    data = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parents[2] / "shared" / "data"
    words = int(sys.argv[2]) if len(sys.argv) > 2 else 10_000_000
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        rows = {code: compare(code, data / source, words, Path(scratch)) for code, source in SOURCES.items()}
    print(pd.DataFrame.from_dict(rows, orient="index").round(2).to_string())
