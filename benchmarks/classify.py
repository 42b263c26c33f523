"""The classifier, keywords and n-gram models

On real municipal documents and their labels. The rules were written without a look at those held out.
"""

import hashlib
import math
import random
import tempfile
from pathlib import Path

import nltk
import pandas as pd
from nltk.lm import Vocabulary, WittenBellInterpolated
from nltk.lm.preprocessing import pad_both_ends, padded_everygram_pipeline
from results import DATA, against, show, timed
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import corpuslab as cl

COPIES = 10
LABELS = 50


def is_held_out(row):
    """The rules were written without a look at these: Avella, and a random half of the small publishers."""
    if row.comune in ("Avella", "Desio", "Pieve Emanuele"):
        return row.comune == "Avella"
    return hashlib.sha256((row.comune or row.file).encode()).digest()[0] % 2 == 0


def score(rows):
    right = rows["guess"] == rows["label"]
    shares = {
        "right": right,
        "precision": right[rows["guess"] == "correct"],
        "recall": right[rows["label"] == "correct"],
    }
    return {name: f"{hits.sum()}/{len(hits)} = {hits.mean():.1%}" for name, hits in shares.items()}


def corpus_of(texts, folder):
    folder.mkdir()
    table = pd.DataFrame({"url": [f"http://a.example/{at}" for at in range(len(texts))], "text": texts})
    table.to_json(folder / "texts.jsonl", orient="records", lines=True)
    corpus = cl.Corpus(folder / "corpus")
    cl.ingest(corpus, folder / "texts.jsonl", workers=1)
    return corpus


def usual_model(texts, labels, known):
    model = make_pipeline(
        TfidfVectorizer(sublinear_tf=True), LogisticRegression(C=30, class_weight="balanced")
    )
    return model.fit([texts[at] for at in known], [labels[at] for at in known]).predict(texts)


def learning(acts, folder):
    """Classes under other names, so that the rules cannot help."""
    texts, labels = acts["text"].tolist(), ("is " + acts["label"]).tolist()
    corpus = corpus_of(texts, folder)
    ids, scores = corpus.documents(columns=["id"])["id"], []
    for seed in range(10):
        known = random.Random(seed).sample(range(len(texts)), LABELS)
        cl.remove_labels(corpus, ids, "manifest")
        cl.set_labels(corpus, {ids[at]: labels[at] for at in known}, "manifest", classes=sorted(set(labels)))
        guesses = pd.DataFrame(
            {"corpuslab": cl.classify(corpus)["label"], "tf-idf": usual_model(texts, labels, known)}
        )
        scores.append(guesses.eq(labels, axis=0).drop(known).mean())
    return pd.DataFrame(scores).mean()


def usual_keywords(texts, others):
    own, other = (
        nltk.FreqDist(
            word for text in side for word in nltk.wordpunct_tokenize(text.lower()) if word.isalnum()
        )
        for side in (texts, others)
    )
    sizes = own.N(), other.N()

    def likelihood(counts):
        return 2 * sum(
            n * math.log(n * sum(sizes) / size / sum(counts))
            for n, size in zip(counts, sizes, strict=True)
            if n
        )

    overused = [word for word in own if own.freq(word) > other.freq(word)]
    return sorted(overused, key=lambda word: -likelihood((own[word], other[word])))


def usual_perplexity(train, test):
    sentences, tests = (
        [[word.lower() for word in one] for one in cl.to_nltk(view).sents()] for view in (train, test)
    )
    grams, words = padded_everygram_pipeline(3, sentences)
    model = WittenBellInterpolated(3, vocabulary=Vocabulary(words, 2))
    model.fit(grams)
    return model.perplexity(gram for one in tests for gram in nltk.trigrams(list(pad_both_ends(one, 3))[:-1]))


def speeds(acts, small, folder):
    texts, is_act = acts["text"].tolist() * COPIES, (acts["label"] == "correct").tolist() * COPIES
    corpus = corpus_of(texts, folder)
    ids = corpus.documents(columns=["id"])["id"]
    seconds = timed(lambda: cl.classify(corpus, workers=1))[1]
    print(f"The rules read {len(texts) / seconds:,.0f} documents a CPU second.\n")
    sides = [[at for at, flag in enumerate(is_act) if flag == side] for side in (True, False)]
    ours, first = timed(lambda: cl.keywords(*(corpus.where(id=ids[side]) for side in sides), workers=1))
    usual, second = timed(lambda: usual_keywords(*([texts[at] for at in side] for side in sides)))
    shared = len(set(ours["item"][:50]) & set(usual[:50]))
    job = f"keywords of {len(texts):,} documents, with tokenising, CPU s"
    rows = [against(job, "NLTK", first, second) | {"answers": f"{shared} of the top 50 shared"}]
    views = cl.split_views(small, cl.splits(small))
    ours, first = timed(lambda: cl.perplexity(cl.ngram_model(views["train"]), views["test"]))
    usual, second = timed(lambda: usual_perplexity(views["train"], views["test"]))
    answers = f"{ours['perplexity_with_unknown'].iloc[-1]:.1f} and {usual:.1f}"
    job = "a trigram model and its perplexity, CPU s"
    show([*rows, against(job, "NLTK", first, second) | {"answers": answers}])


def main():
    data = DATA / "acts"
    with tempfile.TemporaryDirectory() as scratch:
        corpus = cl.Corpus(Path(scratch, "acts"))
        cl.ingest(corpus, data / "files")
        documents = corpus.documents(columns=["name", "text"]).assign(
            guess=cl.classify(corpus, learn=False)["label"]
        )
        manifest = pd.read_csv(data / "MANIFEST.tsv", sep="\t", dtype=str, keep_default_na=False)
        acts = manifest.merge(documents, left_on="file", right_on="name")
        held = acts.apply(is_held_out, axis=1)
        parts = {"development": acts[~held], "held out": acts[held], "all": acts}
        show([{"documents": name} | score(rows) for name, rows in parts.items()])
        shares = learning(acts, Path(scratch, "learning"))
        print(f"With no rules and {LABELS} labels, it is right on {shares['corpuslab']:.0%} of the rest;")
        print(f"plain tf-idf, on {shares['tf-idf']:.0%}.")
        speeds(acts, corpus, Path(scratch, "large"))


if __name__ == "__main__":
    main()
