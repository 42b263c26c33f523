"""Each finding's numbers against values that were worked out another way; and the texts behind them."""

import statistics

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest, fisher_exact

import corpuslab as cl
from corpuslab.show.paths import without_folders
from corpuslab.show.report.findings import percent, said_of
from corpuslab.show.report.results import Result
from corpuslab.show.report.trail import _pieces


@pytest.fixture
def said(tmp_path):
    def of(name, table, **notes):
        table = pd.DataFrame(table) if isinstance(table, dict) else table
        cl.write_csv(table, tmp_path / "table.csv")
        return " ".join(
            text for text, _ in said_of(Result(name, tmp_path / "table.csv", {}, table.attrs | notes))
        )

    return of


def wilson(count, n):
    low, high = binomtest(count, n).proportion_ci(method="wilson")
    return f"{count / n:.0%} (95% interval {low:.0%} to {high:.0%})"


def test_strategies_are_ranked_with_their_intervals_and_tested(said):
    counts = {"strategy": ["a", "a", "b", "b"], "label": ["correct", "wrong"] * 2, "count": [9, 11, 17, 3]}
    comparison = cl.compare_strategies(pd.DataFrame(counts))
    assert said("strategies", comparison).endswith(
        f"is {wilson(17, 20)} for “b” and {wilson(9, 20)} for “a”."
    )
    assert said("strategies", comparison.assign(disputed=[2, 0])).endswith("are not counted: 2 for “a”.")
    p = fisher_exact([[9, 11], [17, 3]]).pvalue
    assert f"“b” is clearly above “a” (adjusted p = {p:.2g})" in said(
        "strategy_tests", cl.strategy_tests(comparison)
    )


def test_findings_on_a_corpus_agree_with_plain_counting(said, corpus):
    texts = [f"Il «ponte nuovo» {'e la strada ' * n}al km {n}. Poi il ponte nuovo." for n in range(12)]
    cl.ingest(corpus, pd.DataFrame({"text": texts, "party": ["x"] * 4 + ["y"] * 8, "date": "2020-01-01"}))
    assert "“ponte nuovo” stands 12 times in quotation marks, and 12 times without" in said(
        "chronology_1", cl.chronology(corpus, "ponte nuovo")
    )
    assert "phrase is “ponte nuovo” (12 times in 12 documents)" in said(
        "quoted_2grams", cl.quoted_ngrams(corpus)
    )
    rates = [
        1e6 * sum(t.count("strada") for t in part) / sum(len(t.split()) for t in part)
        for part in (texts[:4], texts[4:])
    ]
    assert f"from {rates[0]:,.0f} for x (6 hits) to {rates[1]:,.0f} for y (60 hits)" in said(
        "hits_by_group", cl.match_counts(corpus, "strada", "party")
    )
    scores = cl.readability(corpus)
    low, median, high = statistics.quantiles(scores["score"], method="inclusive")
    assert (
        f"{median:.1f} on Gulpease, where higher is easier; the middle half scores {low:.1f} to {high:.1f}"
        in said("readability", scores)
    )

    lines = cl.concordance(corpus, "km")
    cl.set_codes(corpus, lines.assign(code=["yes"] * 9 + ["no"] * 3), coder="Ada")
    assert f"Of 12 coded lines, “yes” has {wilson(9, 12)} and “no” has {wilson(3, 12)}" in said(
        "codes", cl.code_counts(corpus)
    )


def test_ties_odd_names_and_results_that_show_nothing(said):
    years = {"period": ["2019", "2020", "2021", "undated"], "documents": [5, 2, 5, 9]}
    assert (
        said("yearly_counts", years, by="year")
        == "No year has more documents than 2019 and 2021, with 5 each."
    )
    assert said("yearly_counts", years, groups_overlap=True) == ""
    words = {"item": ["007", "-5", "null"], "frequency": [3, 2, 1], "documents": [1, 1, 1]}
    assert "“007” (3 times in 1 document), “-5” (2 times in 1 document) and “null” (once" in said(
        "content_words", words
    )
    assert said("keywords", {"item": ["a"], "frequency": [1], "log_ratio": [-2.0]}) == ""
    assert said("keywords", {"mine": [1]}) == ""
    assert said("keywords", {"item": ["a"], "frequency": [None], "log_ratio": ["big"]}) == ""
    curves = {
        "policy": ["bfs"] * 4 + ["topic"] * 4,
        "fetched": [1, 2, 3, 4] * 2,
        "found": [0, 0, 1, 1, 1, 2, 3, 4],
    }
    assert "“topic” fetched 2 pages and “bfs” did not get so far" in said("crawl_policies", curves)


@given(st.integers(0, 10**6), st.integers(0, 10**6))
def test_only_none_and_all_are_0_and_100_percent(part, rest):
    shown = percent(part / (part + rest or 1))
    assert (shown.lstrip("0.") == "%") == (part == 0) and shown.startswith("100") == (part > 0 and rest == 0)


@given(
    st.integers(0, 6000), st.lists(st.tuples(st.integers(0, 6000), st.integers(1, 30))), st.integers(0, 3000)
)
def test_a_text_is_shown_in_order_with_each_match_and_says_what_it_leaves_out(length, spans, room):
    text = "".join(chr(0x4E00 + place) for place in range(length))
    matches = sorted({(start, start + size) for start, size in spans if start + size <= length})
    at, shown = 0, set()
    for kind, value in _pieces(text, matches, room):
        if kind == "gap":
            at += value
        elif kind != "place":
            assert text.startswith(value, at)
            shown |= set(range(at, at := at + len(value)))
    assert at == length
    assert shown >= {place for span in matches for place in range(*span)} | set(range(min(room, length)))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("/home/ada/my data/a.csv:3", "a.csv:3"),
        ("no '/home/ada/p/x.txt' nor /home/ada/my data/b", "no 'p/x.txt' nor b"),
        (r"C:\Users\Ada\a.pdf", "a.pdf"),
        ("http://a.example/home/ada/x and /home/adam/y", "http://a.example/home/ada/x and /home/adam/y"),
    ],
)
def test_a_path_loses_its_folder(text, expected):
    assert without_folders(text, {"/home/ada", "/home/ada/my data", r"C:\Users\Ada"}) == expected
