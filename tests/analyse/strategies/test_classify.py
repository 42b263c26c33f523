import random

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from made_acts import CORRECT, OTHER, WRONG, corpus_of, ids_of
from scipy import sparse
from sklearn.linear_model import LogisticRegression

import corpuslab as cl
from corpuslab.analyse.strategies.learning import Regression
from corpuslab.analyse.strategies.rules import judge

MADE = {"correct": CORRECT, "other": OTHER, "wrong": WRONG}
TOPICS = {
    "recipe": "flour oven butter sugar dough salt pan",
    "sport": "goal team match coach league referee score",
    "junk": "login cookie password error privacy account menu",
}


def topic_texts(each):
    chance, common = (
        random.Random(0),
        ["the", "a", "of", "and", "with", "day", "people", "new", "good", "time"],
    )
    topics = list(TOPICS) * each
    return topics, [" ".join(chance.choices(TOPICS[topic].split() + common * 2, k=40)) for topic in topics]


@pytest.mark.parametrize("label", MADE)
def test_a_document_is_what_it_is_not_what_it_cites(label):
    found = judge(pl.Series(MADE[label].values()), "it")["label"]
    assert dict(zip(MADE[label], found, strict=True)) == dict.fromkeys(MADE[label], label)


@settings(max_examples=5)
@given(st.lists(st.none() | st.text(), min_size=30))
def test_any_text_gets_a_label(texts):
    assert set(judge(pl.Series(texts, dtype=pl.String), "it")["label"]) <= set(MADE)


def test_evidence_is_quoted_from_the_text(tmp_path):
    row = cl.classify(corpus_of(tmp_path, [CORRECT["determina"]])).iloc[0]
    assert (row.label, row.by) == ("correct", "rules")
    assert row.evidence == (
        "title “DETERMINAZIONE DEL RESPONSABILE DEL SERVIZIO”; ruling “DETERMINA”; "
        "comune “COMUNE DI ROCCASERENA”"
    )


def test_a_view_by_label_is_never_stale(tmp_path):
    corpus = corpus_of(tmp_path, [CORRECT["delibera"], OTHER["visto"], WRONG["region"]])
    first, second, _ = ids_of(corpus)
    view = corpus.where(label="correct")
    assert ids_of(view) == [first]
    cl.set_labels(cl.Corpus(corpus.path), {first: "wrong", second: "correct"})
    assert ids_of(view) == [second]
    assert cl.classify(view)[["label", "by", "guess"]].to_numpy().tolist() == [["correct", "person", "other"]]
    assert cl.classify(corpus, learn=False)["label"].tolist() == ["correct", "other", "wrong"]
    (tmp_path / "new.txt").write_text(CORRECT["determina"], encoding="utf-8")
    cl.ingest(corpus, tmp_path / "new.txt", workers=1)
    assert (len(view), len(corpus.where(label=["correct", "wrong"]))) == (2, 4)
    assert cl.classify(corpus.where(id=[])).empty
    with pytest.raises(cl.CorpusError, match="Did you mean 'correct'"):
        corpus.where(label="corect")


def test_it_learns_any_domain_from_labels(tmp_path):
    topics, texts = topic_texts(30)
    corpus = corpus_of(tmp_path, [*texts, "1 2 3"], "en")
    with pytest.raises(cl.CorpusError, match="no rules for the language 'en'"):
        cl.classify(corpus)
    cl.set_labels(corpus, dict(zip(ids_of(corpus)[:15], topics, strict=False)), classes=list(TOPICS))
    table = cl.classify(corpus)[15:90]
    assert table["label"].tolist() == topics[15:]
    assert set(table["by"]) == {"model"}
    assert table["evidence"][15].split("“")[1].strip("”, ") in TOPICS["recipe"].split()
    assert cl.classifier_score(corpus)[["method", "labels", "accuracy"]].to_numpy().tolist() == [
        ["model", 15, 1]
    ]
    assert cl.compare_strategies(corpus)["precision"][0] == pytest.approx(1 / 3, abs=0.02)


@pytest.mark.parametrize("shares", [[0.8, 0.2], [0.6, 0.3, 0.1]])
def test_the_regression_agrees_with_scikit_learn(shares):
    chance = np.random.default_rng(1)
    examples = sparse.csr_array(chance.random((80, 200)) * (chance.random((80, 200)) < 0.1))
    answers = chance.choice(list("abc")[: len(shares)], 60, p=shares)
    theirs = LogisticRegression(C=30, class_weight="balanced", max_iter=500).fit(examples[:60], answers)
    ours = Regression(examples[:60], answers)
    assert ours.chances(examples) == pytest.approx(theirs.predict_proba(examples), abs=1e-6)


def test_cross_validation_is_not_fooled_by_random_labels(tmp_path):
    chance = random.Random(1)
    corpus = corpus_of(
        tmp_path,
        [" ".join("".join(chance.sample("abcdefgh", 4)) for _ in range(30)) for _ in range(80)],
        "en",
    )
    cl.set_labels(corpus, {id: chance.choice(["yes", "no"]) for id in ids_of(corpus)}, classes=["yes", "no"])
    with pytest.warns(UserWarning, match="no better than calling every document"):
        assert cl.classifier_score(corpus)["accuracy"][0] < 0.65


def test_the_model_takes_over_only_where_it_beats_the_rules(tmp_path):
    topics, texts = topic_texts(5)
    corpus = corpus_of(tmp_path / "topics", texts)
    cl.set_labels(
        corpus,
        {
            id: "correct" if topic == "recipe" else "wrong"
            for id, topic in zip(ids_of(corpus), topics, strict=True)
        },
    )
    assert cl.classifier_score(corpus).query("used")["method"].item() == "model"
    acts = corpus_of(tmp_path / "acts", [*CORRECT.values(), *OTHER.values()])
    cl.set_labels(acts, cl.classify(acts).set_index("id")["label"])
    assert cl.classifier_score(acts).query("used")["method"].item() == "rules"


def test_real_acts_untrained(shared_data, tmp_path):
    """Scans are left out, to save the time of OCR. benchmarks/classify.py has them."""
    corpus = cl.Corpus(tmp_path / "acts")
    cl.ingest(corpus, shared_data / "acts" / "files", ocr=False)
    gold = pd.read_csv(shared_data / "acts" / "MANIFEST.tsv", sep="\t").set_index("file")["label"]
    truth = corpus.documents(columns=["name"])["name"].map(gold)
    found = cl.classify(corpus)["label"]
    assert len(found) > 140
    assert (found == truth).mean() >= 0.9
    assert (truth[found == "correct"] == "correct").mean() >= 0.95
    assert (found[truth == "correct"] == "correct").mean() >= 0.95
