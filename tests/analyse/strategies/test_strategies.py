import math

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_acts import CORRECT, OTHER, WRONG, corpus_of, ids_of, searched
from scipy import stats

import corpuslab as cl
from corpuslab.analyse.stats import holm, size_to_tell, wilson
from corpuslab.analyse.strategies import compare

THESIS = {"name": (11, 35, 54), "site": (19, 63, 18), "phrase": (42, 40, 18)}
CLASSES = ["correct", "other", "wrong"]


def totals(counts):
    rows = [(name, *pair) for name, row in counts.items() for pair in zip(CLASSES, row, strict=True)]
    return pd.DataFrame(rows, columns=["strategy", "label", "count"])


@pytest.fixture
def acts(tmp_path):
    """40 delibere, 20 notices and 20 reports. `narrow` finds 30 delibere and 10 notices; `wide` finds all."""
    texts = [CORRECT["delibera"]] * 40 + [OTHER["notice"]] * 20 + [WRONG["report"]] * 20
    corpus = corpus_of(tmp_path, texts)
    ids = ids_of(corpus)
    found = {
        ("narrow", "Big"): ids[:30],
        ("narrow", "Middle"): ids[40:50],
        ("narrow", "Small"): [],
        ("wide", "Big"): ids[:40],
        ("wide", "Middle"): ids[40:70],
        ("wide", "Small"): ids[70:],
    }
    return searched(corpus, found)


def test_the_thesis_counts_give_the_known_values():
    rows = totals(THESIS)
    table = cl.compare_strategies(rows.loc[rows.index.repeat(rows["count"])].drop(columns="count"))
    pd.testing.assert_frame_equal(table, cl.compare_strategies(rows))
    assert table[["strategy", "n", "precision", "low", "high", "acceptable"]].round(
        3
    ).to_numpy().tolist() == [
        ["name", 100, 0.11, 0.063, 0.186, 0.46],
        ["site", 100, 0.19, 0.125, 0.278, 0.82],
        ["phrase", 100, 0.42, 0.328, 0.518, 0.82],
    ]
    assert (round(table.attrs["chi2"], 2), table.attrs["dof"]) == (60.08, 4)
    tests = cl.strategy_tests(table).set_index(["measure", "first", "second"]).loc["precision"]
    assert tests["p"].to_dict() == pytest.approx(
        {("site", "name"): 0.165, ("phrase", "site"): 0.00066, ("phrase", "name"): 8.9e-7}, rel=0.005
    )
    assert tests["p_adjusted"].tolist() == pytest.approx([0.00066 * 2, 8.9e-7 * 3, 0.165], rel=0.005)


def test_the_verdict_says_what_the_data_cannot_tell():
    verdict = cl.strategy_verdict(totals(THESIS))
    assert "For correct documents, “phrase” is the best strategy: 42%" in verdict
    assert "cannot tell “site” (19%) from “name” (11%)" in verdict
    assert "no strategy is clearly the best" in verdict
    assert "cannot tell “site” (82%) from “phrase” (82%)." in verdict
    assert "too small for any" in cl.strategy_verdict(totals({"a": (50, 0, 50), "b": (51, 0, 49)}))
    assert "no other strategy" in cl.strategy_verdict(totals({"one": (1, 2, 3)}))


def test_the_labels_asked_for_would_settle_the_tie_four_times_in_five():
    n = 100 + cl.strategy_tests(totals(THESIS))["more_labels"].dropna().item()
    assert n == size_to_tell(0.19, 0.11, 0.05)
    draws = np.random.default_rng(0).binomial(n, [0.19, 0.11], (400, 2))
    found = [stats.fisher_exact([[a, n - a], [b, n - b]]).pvalue < 0.05 for a, b in draws]
    assert 0.75 < np.mean(found) < 0.87


@given(st.integers(1, 5000), st.floats(0, 1), st.sampled_from([0.9, 0.95, 0.99]))
def test_wilson_is_scipys(n, share, confidence):
    k = round(n * share)
    expected = stats.binomtest(k, n).proportion_ci(confidence, "wilson")
    assert wilson(k / n, n, confidence) == pytest.approx(tuple(expected), abs=1e-9)


def test_holm_keeps_the_order():
    assert holm(np.array([0.04, 0.01, 0.03, 0.9])).tolist() == pytest.approx([0.09, 0.04, 0.09, 0.9])


def test_own_classes_and_sloppy_spelling():
    table = pd.DataFrame({"strategy": "a", "label": [" Recipe", "recipe", "menu", "junk", None, ""]})
    row = cl.compare_strategies(table, classes=["recipe", "menu", "junk"]).iloc[0]
    assert (row.n, row.precision, row.acceptable) == (4, 0.5, 0.75)
    assert (
        cl.compare_strategies(table, classes=["recipe", "menu", "junk"], target="junk")["precision"][0]
        == 0.25
    )


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (pd.DataFrame({"strategy": ["a"], "label": ["corect"]}), "no label 'corect'. Did you mean 'correct'"),
        (pd.DataFrame({"strategy": ["a"], "class": ["correct"]}), "no column 'label'"),
        (pd.DataFrame({"strategy": [None], "label": ["correct"]}), "a strategy in every row"),
        (pd.DataFrame({"strategy": ["a"], "label": ["correct"], "count": [-1]}), "whole number"),
        (["correct"], "not a list"),
    ],
)
def test_a_bad_table_is_named(table, message):
    with pytest.raises(cl.CorpusError, match=message):
        cl.compare_strategies(table)


def test_with_no_labels_the_classifier_estimates(acts):
    table = cl.compare_strategies(acts).set_index("strategy")
    columns = ["n", "precision", "acceptable", "only_here", "queries", "correct_per_query", "relative_recall"]
    assert table[columns].to_numpy() == pytest.approx(
        np.array([[40, 0.75, 1, 0, 3, 10, 0.75], [80, 0.5, 0.75, 40, 3, 40 / 3, 1]])
    )
    assert table["correct_per_request"]["narrow"] == 5
    assert set(table["basis"]) == {"classifier"}
    assert "estimated by the classifier alone" in cl.strategy_verdict(acts)


def test_some_labels_correct_the_estimate(acts):
    ids = ids_of(acts)
    cl.set_labels(acts, dict(zip(ids[:4], ["correct", "correct", "correct", "wrong"], strict=True)))
    table = cl.compare_strategies(acts)
    assert set(table["basis"]) == {"corrected"}
    assert table["precision"].tolist() == pytest.approx([0.75 * 0.75, 0.5 * 0.75])
    assert table["n"].tolist() == [4, 4]
    assert (table["high"] - table["low"]).min() > 0.4
    assert cl.compare_strategies(acts, basis="labels")["precision"].tolist() == [0.75, 0.75]


def test_a_complete_sample_counts_alone_and_only_for_its_own_strategy(acts):
    sample = cl.sample(acts, 10)
    cl.label(acts, 10)
    truth = dict(cl.classify(acts)[["id", "label"]].to_numpy().tolist())
    chosen_by_hand = [id for id in ids_of(acts)[60:] if id not in set(sample["id"])]
    cl.set_labels(acts, {id: truth[id] for id in [*sample["id"], *chosen_by_hand]})
    table = cl.compare_strategies(acts).set_index("strategy")
    expected = (sample["id"].map(truth) == "correct").groupby(sample["strategy"]).mean()
    assert table["precision"].to_dict() == expected.to_dict()
    assert (set(table["basis"]), set(table["n"])) == ({"labels"}, {10})


def clicked_through(tool, seed=0):
    """Labels at random, so that the classifier cannot guess the answers."""
    chance, given = np.random.default_rng(seed), {}
    while tool.place < len(tool.items):
        given[tool.items[tool.place]] = answer = CLASSES[chance.integers(3)]
        tool.choices[answer].click()
    return given


@pytest.mark.parametrize("seed", [0, 1])
def test_a_finished_sample_counts_whatever_was_opened_before_or_after(acts, seed):
    cl.label(acts)  # as Run All does
    given = clicked_through(cl.label(acts, 10, seed=seed, labeller="A"))
    cl.label(acts)
    sample = cl.sample(acts, 10, seed=seed)
    expected = pd.crosstab(sample["strategy"], sample["id"].map(given))
    table = cl.compare_strategies(acts).set_index("strategy")
    assert (set(table["basis"]), set(table["n"]), set(table["unlabelled"])) == ({"labels"}, {10}, {0})
    assert table[[f"count_{name}" for name in CLASSES]].to_numpy().tolist() == expected.to_numpy().tolist()
    assert table["precision"].tolist() == (expected["correct"] / 10).tolist()
    view = acts.where(id=[id for id in ids_of(acts) if id != sample["id"][0]])
    assert set(cl.compare_strategies(view)["basis"]) == {"labels"}


def test_a_label_chooses_a_larger_sample_and_a_smaller_one_loses_none(acts):
    clicked_through(cl.label(acts, 5, labeller="A"))
    larger = cl.label(acts, 12, labeller="A")
    larger.choices["correct"].click()
    table = cl.compare_strategies(acts)
    assert (set(table["basis"]), set(table["sampled"])) == ({"corrected"}, {12})
    assert (table.filter(regex="^count_|^disputed|^unlabelled").sum(axis=1) == 12).all()
    assert "Still to be labelled" in cl.strategy_verdict(table)
    clicked_through(larger)
    cl.label(acts, 3, labeller="B").choices["correct"].click()
    assert set(cl.compare_strategies(acts)["sampled"]) == {12}


@pytest.mark.parametrize("order", ["AB", "BA"])
def test_a_dispute_is_named_and_neither_labeller_wins(acts, order):
    narrow = acts.where(strategy="narrow")
    ids = cl.label(narrow, 20).ids
    said = {"A": dict.fromkeys(ids[:17], "correct") | dict.fromkeys(ids[17:], "wrong")}
    said["B"] = dict.fromkeys(ids[:3], "other")
    for person in order:
        cl.set_labels(acts, said[person], person)
    table = cl.compare_strategies(narrow)
    columns = ["basis", "n", "count_correct", "count_other", "count_wrong", "disputed"]
    assert table[columns].iloc[0].tolist() == ["labels", 17, 14, 0, 3, 3]
    verdict = cl.strategy_verdict(table)
    assert "14 of 17 (82%)" in verdict and "between 70% and 85%" in verdict
    assert len(table.attrs["disputes"]) == 3 and all(name in verdict for name in table.attrs["disputes"])


@pytest.mark.parametrize(("labelled", "errors"), [(10, 0.1), (40, 0.05), (40, 0.3)])
def test_corrected_intervals_hold_the_truth(labelled, errors):
    chance, held, widths = np.random.default_rng(labelled), [], []
    for _ in range(150):
        truth = chance.random(400) < 0.3
        guess = truth ^ (chance.random(400) < errors)
        columns = {"given": truth, "guess": guess}
        found = pl.DataFrame({key: np.where(flags, "correct", "wrong") for key, flags in columns.items()})
        rows = compare._weighted(found.with_columns(strategy=0, seen=pl.int_range(400) < labelled))
        wanted = {measure: ["correct"] for measure in compare.MEASURES}
        estimate = compare._estimates(rows, wanted, [], "corrected", 0.95)
        held.append(estimate["low"] <= 0.3 <= estimate["high"])
        widths.append(estimate["high"] - estimate["low"])
    assert np.mean(held) >= 0.95 - 3 * math.sqrt(0.95 * 0.05 / len(held))
    if errors == 0.05:  # a good classifier buys a narrower interval than the labels alone
        assert np.mean(widths) < 0.8 * np.ptp(wilson(0.3, labelled))


def test_a_strategy_with_no_documents_is_named(tmp_path):
    corpus = corpus_of(tmp_path, [CORRECT["delibera"], OTHER["notice"]])
    searched(corpus, {"good": ids_of(corpus), "barren": []})
    with pytest.warns(UserWarning, match="'barren' has no documents"):
        table = cl.compare_strategies(corpus)
    assert table["n"].tolist() == [2, 0]
    assert math.isnan(table["precision"][1])
    assert "“barren” has no documents" in cl.strategy_verdict(table)
    for draw in (cl.plot.compare_strategies, cl.plot.strategy_classes, cl.plot.strategy_yield):
        assert "barren" in draw(table).get_yticklabels()[1].get_text()
    assert cl.compare_strategies(corpus.where(strategy="good"))["strategy"].tolist() == ["good"]


def test_overlap_coverage_and_skew(acts):
    overlap = cl.strategy_overlap(acts).set_index(["strategy", "other"])
    assert overlap.loc["narrow", "wide"].tolist() == [40, 1, 0.5]
    cl.keep_populations(
        acts, cl.places([{"place": "Small", "population": 1}, {"place": "Big", "population": 9}])
    )
    cl.keep_populations(acts, cl.places([{"place": "Middle", "population": 5}]))
    towns = cl.strategy_towns(acts)
    assert towns["documents"].tolist() == [30, 10, 0, 40, 30, 10]
    assert towns["correct"].tolist() == [30, 0, 0, 40, 0, 0]
    narrow = cl.strategy_coverage(towns).iloc[0]
    gini = sum(abs(a - b) for a in (30, 10, 0) for b in (30, 10, 0)) / (2 * 3 * 40)
    assert (narrow.covered, narrow.with_correct, narrow.gini, narrow.tau) == pytest.approx((2, 1, gini, 1))
    assert narrow.big_towns_share == pytest.approx(0.75 * 0.6)  # a fifth of three towns is 0.6 of the largest
    assert cl.plot.town_curves(cl.town_curves(towns)).get_title("left") == "Skew toward big towns"


def test_samples_are_seeded_and_grow_without_changing(acts):
    small, large = cl.sample(acts, 5), cl.sample(acts, 20)
    assert small.groupby("strategy").size().tolist() == [5, 5]
    assert small.to_numpy().tolist() == large[large["rank"] <= 5].to_numpy().tolist()
    assert set(small["id"]) != set(cl.sample(acts, 5, seed=1)["id"])
    assert cl.sample(acts, 1000).groupby("strategy").size().tolist() == [40, 80]
    with pytest.raises(cl.CorpusError, match="size must be"):
        cl.sample(acts, 0)
