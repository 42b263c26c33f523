"""Accuracy on the treebanks, and speed on real acts beside spaCy with the same model.

python benchmarks/annotation.py [DATA]     DATA holds treebanks/ and acts/files/
"""

import os
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests"))
os.environ.update(dict.fromkeys(["POLARS_MAX_THREADS", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"], "1"))

import pandas as pd  # noqa: E402
import treebanks  # noqa: E402

import corpuslab as cl  # noqa: E402
from corpuslab.language.taggers import model_folder  # noqa: E402

TREEBANKS = ["it_isdt", "it_isdt in capitals", "it_vit", "ru_gsd", "ru_taiga", "pl_pdb", "en_ewt"]


def accuracy(data, scratch):
    rows = {}
    for name in TREEBANKS:
        text, gold = treebanks.read_treebank(data / "treebanks" / f"{name.split()[0]}-dev.conllu.gz")
        text = treebanks.in_capitals(text) if "capitals" in name else text
        rows[name] = treebanks.score(gold, treebanks.annotated(text, scratch / name, name[:2]))
        if name[:2] in ("ru", "pl"):
            del rows[name]["xpos"]  # the treebank has another tag set
    return pd.DataFrame(rows).T.round(2)


def ours(folder):
    corpus = cl.Corpus(folder)
    start = time.process_time()
    cl.annotate(corpus, workers=1)
    return time.process_time() - start, corpus.tokens(["upos"])["upos"].value_counts()


def with_spacy(folder, exclude):
    texts = cl.Corpus(folder).documents(["text"])["text"]
    start = time.process_time()
    import spacy

    nlp = spacy.load(model_folder("it"), exclude=exclude)
    tags = [token.pos_ for doc in nlp.pipe(texts, batch_size=1) for token in doc if not token.is_space]
    return time.process_time() - start, pd.Series(tags).value_counts()


def in_new_process(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def speed(data, scratch):
    """CPU seconds from stored text to annotation, with the loading of spaCy and the model."""
    folder = scratch / "acts"
    cl.ingest(cl.Corpus(folder, "it"), data / "acts" / "files", ocr=False)
    runs = {
        "corpuslab": in_new_process(ours, folder),
        "spaCy, stock": in_new_process(with_spacy, folder, []),
        "spaCy, no parser or entities": in_new_process(with_spacy, folder, ["parser", "ner"]),
    }
    our_seconds, our_tags = runs["corpuslab"]
    rows = {}
    for name, (seconds, tags) in runs.items():
        # The tokenisers differ, and spaCy misreads capitals, so the counts agree only roughly.
        assert 0.9 < tags["ADP"] / our_tags["ADP"] < 1.1, name
        rows[name] = {"tokens": tags.sum(), "CPU s": seconds, "times ours": seconds / our_seconds}
    return pd.DataFrame.from_dict(rows, orient="index").round(1)


if __name__ == "__main__":
    data = Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT.parent / "shared" / "data"
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        print(accuracy(data, Path(scratch)).to_string(na_rep=""), end="\n\n", flush=True)
        print(speed(data, Path(scratch)).to_string())
