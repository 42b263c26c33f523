"""Quotations, titles and duplicates

Times are CPU seconds on real Russian news, from a corpus that has only been ingested: no index and nothing
kept. The quotation peer needs jq, sed, grep, sort and uniq.
"""

import csv
import difflib
import gzip
import json
import os
import random
import re
import shutil
import subprocess
import tempfile
import time
from collections import Counter
from itertools import pairwise
from pathlib import Path

import numpy as np
from results import DATA, against, show, timed
from scipy import sparse
from word_list import grown

import corpuslab as cl

RUSSIAN = ["ng", "lenta", "lenta-2025", "ria"]
WORD = "[а-яё]+(-[а-яё]+)*"
# The paper's recipe: one kind of quotation mark, two Cyrillic words between a pair, lower case, counted.
PIPELINE = f"""jq -r .text "$1" | sed 's/«/"/g; s/»/"/g; s/„/"/g; s/“/"/g; s/”/"/g' |
    grep -oiP '"{WORD} {WORD}"' | sed 's/"//g; s/.*/\\L&/' | LC_ALL=C sort | LC_ALL=C uniq -c"""


def records(data, names=RUSSIAN):
    for name in names:
        with gzip.open(data / "news" / f"{name}.jsonl.gz", "rt", encoding="utf-8") as file:
            yield from map(json.loads, file)


def corpus_of(folder, rows):
    """A corpus of these texts or titles in this order, and the JSON Lines file that it was read from."""
    path = Path(tempfile.mkdtemp(dir=folder), "news.jsonl")
    with path.open("w", encoding="utf-8") as file:
        for number, row in enumerate(rows):
            metadata = {"url": f"http://news.example/{number}", "title": row.get("title", "")}
            print(json.dumps({"metadata": metadata, "text": row["text"]}, ensure_ascii=False), file=file)
    corpus = cl.Corpus(path.parent / "corpus", "ru")
    cl.ingest(corpus, path, workers=1)
    return corpus, path


def cold(corpus, work, repeats=3):
    """The result, and the least time of a few runs, each with nothing built beforehand."""
    runs = []
    for _ in range(repeats):
        for built in ("tokens", "derived"):
            shutil.rmtree(corpus.path / built, ignore_errors=True)
        runs.append(timed(lambda: work(cl.Corpus(corpus.path))))
    return min(runs, key=lambda run: run[1])


def piped(path):
    environment = os.environ | {"LC_ALL": "C.UTF-8"}
    done = subprocess.run(
        ["sh", "-c", PIPELINE, "sh", path], capture_output=True, check=True, encoding="utf-8", env=environment
    )
    return Counter({" ".join(cells[1:]): int(cells[0]) for cells in map(str.split, done.stdout.splitlines())})


def differences(ours, theirs, texts):
    """Each use that only one side counts, under its cause. The causes are told by patterns of their own."""
    whole, causes = "\n".join(texts).lower(), {}
    opens, closes, mark = r'(?:[«„]|(?<![^\s(])["“])', r'[»”"“]', '[«»„“”"]'
    for side, surplus in (("pipeline", theirs - ours), ("corpuslab", ours - theirs)):
        for phrase, count in surplus.items():
            first, _, second = map(re.escape, phrase.partition(" "))
            near = [whole[max(m.start() - 60, 0) : m.end() + 60] for m in re.finditer(first, whole)]
            patterns = {
                "takes the text between two quotations": rf"\S{closes}{first} {second}{mark}",
                "takes the words before an inner quotation": rf"{mark}{first} {second}{opens}\w",
            }
            if side == "corpuslab":
                nested = rf"{mark}{mark}{first}{mark} {second}|{mark}{first} (?:{mark}|'){second}"
                spaced = rf"\s+{first}\s+{second}\s*|{first}\s+{second}\s+|{first}(?:\s\s+|[^\S ]){second}"
                odd = rf"(?=.{{0,{len(phrase) - 1}}}[^а-яё -])"
                patterns = {
                    "misses a quotation with another inside": nested,
                    "misses single marks": rf"['‘‹]{first} {second}['’›]",
                    "misses other spaces": rf"{mark}(?:{spaced}){mark}",
                    "uses up a mark that two quotations share": rf"\w{mark}{first} {second}{mark}",
                    "misses other letters, and abbreviations": rf"{mark}{odd}{first} {second}{mark}",
                }
            cause = next((c for c, p in patterns.items() if any(re.search(p, text) for text in near)), None)
            causes.setdefault(f"pipeline {cause}" if cause else f"unexplained, {side} only", Counter())[
                phrase
            ] = count
    return causes


def quotes(data, folder):
    def counted(corpus):
        table = cl.quoted_ngrams(corpus, 2, workers=1)
        return Counter(dict(zip(table["phrase"], table["frequency"], strict=True)))

    real = list(records(data))
    corpus, path = corpus_of(folder, real)
    ours, theirs = counted(corpus), piped(path)
    texts = [record["text"] for record in real]
    notes = [f"Quoted bigrams in the real news: {ours.total():,} ours, {theirs.total():,} the pipeline's.\n"]
    for cause, found in sorted(differences(ours, theirs, texts).items()):
        notes.append(f"- {cause}: {found.total()}")
    corpus, path = corpus_of(folder, ({"text": text} for text in grown(texts, 10_000_000)))
    _, their_time = min((timed(lambda: piped(path)) for _ in range(2)), key=lambda run: run[1])
    _, our_time = cold(corpus, lambda corpus: cl.quoted_ngrams(corpus, 2, workers=1))
    again = timed(lambda: cl.quoted_ngrams(corpus, 2))[1]
    rows = [
        against("quoted bigrams in 10 million words", "jq, sed, grep", our_time, their_time, 6),
        against("the same, asked again", "jq, sed, grep", again, their_time, 5),
    ]
    return rows, "\n".join(notes)


def titles(data, folder):
    with gzip.open(data / "news" / "lenta-headlines.csv.gz", "rt", encoding="utf-8") as file:
        real = [row["titles"] for row in csv.DictReader(file)]
    listed = (real + random.Random(0).sample(real, len(real)) + real[::-1])[:50_001]
    corpus, _ = corpus_of(folder, ({"title": title, "text": ""} for title in listed))
    stored = corpus.documents(["title"])["title"].tolist()
    theirs, their_time = timed(
        lambda: [difflib.SequenceMatcher(None, *pair).ratio() for pair in pairwise(stored)]
    )
    ours, our_time = cold(corpus, lambda corpus: cl.title_similarity(corpus, workers=1))
    assert ours["similarity"].tolist() == theirs
    rows = [against(f"{len(ours):,} pairs of titles", "difflib", our_time, their_time, 6)]
    waits = {}
    for workers in (1, None):
        shutil.rmtree(corpus.path / "derived", ignore_errors=True)
        start = time.perf_counter()
        assert cl.title_similarity(corpus, workers=workers)["similarity"].tolist() == theirs
        waits[workers] = time.perf_counter() - start
    return rows, f"Titles: all equal. By the clock, {waits[1]:.2f} s on one core, {waits[None]:.2f} s on all."


def edited(texts, count, seed=0):
    """Copies with a few words changed, dropped or added, so that their similarity spreads around 0.8."""
    chance = random.Random(seed)
    for text in chance.choices(texts, k=count):
        words = text.split()
        for _ in range(int(len(words) * chance.uniform(0, 0.04)) + 1):
            place = chance.randrange(len(words))
            words[place : place + chance.choice([0, 1, 1])] = chance.sample(words, chance.choice([0, 1, 1]))
        yield " ".join(words)


def shingle_set(words):
    return {" ".join(words[start : start + 5]) for start in range(max(len(words) - 4, 1))}


def exact_pairs(texts, threshold):
    """Every pair that reaches the threshold, from the product of the matrix of shingles with itself."""
    numbers = {}
    words = (
        [word.lower() for word in cl.tokenize(text, "ru") if re.search(r"[^\W_]", word)] for text in texts
    )
    rows = [[numbers.setdefault(one, len(numbers)) for one in shingle_set(text)] for text in words]
    sizes = np.array(list(map(len, rows)))
    matrix = sparse.csr_array(
        (np.ones(sizes.sum(), np.int32), np.concatenate(rows), np.r_[0, sizes.cumsum()])
    )
    shared = sparse.tril(matrix @ matrix.T, -1).tocoo()
    values = shared.data / (sizes[shared.row] + sizes[shared.col] - shared.data)
    return {
        (a, b): v
        for a, b, v in zip(shared.row.tolist(), shared.col.tolist(), values, strict=True)
        if v >= threshold
    }


def by_datasketch(texts, threshold):
    from datasketch import MinHash, MinHashLSH

    sets = (
        [one.encode() for one in shingle_set(re.findall(r"\w+(?:-\w+)*", text.lower()))] for text in texts
    )
    table, found = MinHashLSH(threshold=threshold, num_perm=128), set()
    for number, sketch in enumerate(MinHash.generator(sets, num_perm=128)):
        found.update((number, earlier) for earlier in table.query(sketch))
        table.insert(number, sketch)
    return found


def duplicates(data, folder):
    texts = [record["text"] for record in records(data)]
    texts += edited(texts, 1500)
    corpus, _ = corpus_of(folder, ({"text": text} for text in texts))
    stored = corpus.documents(["id", "text"])
    texts, number = stored["text"].tolist(), {id: place for place, id in enumerate(stored["id"])}
    exact = exact_pairs(texts, 0.8)
    by_datasketch(texts[:2], 0.8)  # its import is not timed
    theirs, their_time = timed(lambda: by_datasketch(texts, 0.8))
    table, our_time = cold(corpus, lambda corpus: cl.duplicates(corpus, workers=1))
    shutil.rmtree(corpus.path / "derived")
    tokenised = timed(lambda: cl.duplicates(corpus, workers=1))[1]
    rows = [
        against(f"duplicates among {len(texts):,} texts", "datasketch", our_time, their_time, 5),
        against("the same, once tokenised", "datasketch", tokenised, their_time, 5),
    ]
    pairs = cl.duplicates(corpus, all_pairs=True)
    ours = {(number[a], number[b]): v for a, b, v in pairs[["id", "duplicate_of", "similarity"]].to_numpy()}
    assert all(abs(exact[pair] - value) < 1e-12 for pair, value in ours.items()), "a false pair"
    assert set(table["id"]) == set(pairs["id"])
    return rows, (
        f"Duplicates: an exact comparison finds {len(exact):,} pairs. corpuslab finds {len(ours):,} and no "
        f"false one; datasketch, {len(theirs & exact.keys()):,} and {len(theirs - exact.keys()):,} false."
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        done = [job(DATA, folder) for job in (quotes, titles, duplicates)]
    show([row for rows, _ in done for row in rows])
    print(*(note for _, note in done), sep="\n\n")
