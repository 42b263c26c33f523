import difflib
import random
from itertools import pairwise

import matplotlib.pyplot as plt
import pandas as pd
import pytest
from newsroom import add, item, news, prose, rows

import corpuslab as cl
from corpuslab.analyse.news import gestalt

FIRE = "Число погибших при пожаре на рынке в Москве увеличилось до "
BATHING = [
    "В Подмосковье собрались ввести штрафы за купание в неположенных местах",
    "В Подмосковье задумались о штрафах за купание в неположенном месте",
]


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    items = [
        item("Раз, два.", "2007-12-31", time="23:10", category="Мир", tags=["x", "y"]),
        item("", "2009-01-01", time="07:00", tags=["x"]),
        item("Рост на 2,5 процента удивил А. Иванова, сказал он.", "2009-03-01", "b.example"),
        item("«Зенит» — чемпион. Это так, да."),
    ]
    return news(tmp_path_factory.mktemp("counts"), items)


def test_empty_periods_are_zero_and_the_undated_apart(small):
    counts = cl.counts_over_time(small.where(source="a.example"))
    expected = [("2007", 1, 0), ("2008", 0, 0), ("2009", 1, 1), ("undated", 1, 0)]
    assert rows(counts, "period", "documents", "empty") == expected


@pytest.mark.parametrize(
    ("by", "used"),
    [
        ("month", ["2007-12", "2009-01", "2009-03"]),
        ("week", ["2008-W01", "2009-W01", "2009-W09"]),
        ("weekday", ["Monday", "Thursday", "Sunday"]),
        ("hour", ["07", "23"]),
    ],
)
def test_periods(small, by, used):
    counts = cl.counts_over_time(small, by, group=None)
    assert list(counts.query("documents > 0")["period"]) == [*used, "undated"]
    assert counts["documents"].sum() == 4


def test_any_column_can_be_the_group(small):
    by_tag = cl.counts_over_time(small, group="tags").groupby("tags")["documents"].sum()
    assert by_tag.to_dict() == {"unknown": 2, "x": 2, "y": 1}
    with pytest.raises(cl.CorpusError, match="Did you mean 'month'"):
        cl.counts_over_time(small, "months")


def test_the_papers_days(tmp_path):
    firsts = ["2002-02-18", "2008-02-11", "1999-08-31", "2000-06-14"]
    corpus = news(tmp_path, [item("да", date, f"{n}.example") for n, date in enumerate(firsts)])
    assert list(cl.source_counts(corpus, end=2019, total=False)["days"]) == [6526, 4342, 7428, 7140]


def test_the_jq_filters(small):
    assert len(cl.empty_texts(small)) == 1
    assert list(cl.first_words(small, 2)["opening"]) == ["Раз два", "Рост на", "Зенит чемпион"]
    expected = ["Раз", "Рост на 2,5 процента удивил А. Иванова", "«Зенит» — чемпион"]
    assert list(cl.openings(small)["opening"]) == expected


def test_a_stray_date_does_not_stretch_the_figure(tmp_path):
    corpus = news(tmp_path, [item("да", f"{year}-05-01") for year in [1914, *range(1999, 2019)]])
    ax = cl.plot.counts_over_time(cl.counts_over_time(corpus))
    assert len(ax.patches) == 20 and "1 document dated 1914" in ax.get_xlabel()
    assert cl.finer_counts(corpus)["period"][0] == "1999-05"
    plt.close("all")


def test_the_papers_titles_in_time_order_within_a_source(tmp_path):
    items = [
        item("", "2019-01-01", time="12:00", title=FIRE + "12 человек - МЧС"),
        item("", "2019-01-01", "b.example", title=BATHING[0]),
        item("без заголовка", "2019-01-01", time="11:00"),
        item("", "2019-01-01", time="09:00", title=FIRE + "девяти человек"),
        item("", "2019-01-01", "b.example", title=BATHING[1]),
    ]
    corpus = news(tmp_path, items)
    pairs, ids = cl.title_similarity(corpus), corpus.documents(["id"])["id"]
    assert rows(pairs.round({"similarity": 3}), "id", "previous", "similarity") == [
        (ids[0], ids[3], 0.905),
        (ids[4], ids[1], 0.809),
    ]
    assert list(cl.title_examples(pairs, 0.8)["title"]) == BATHING[1:]
    assert list(cl.similarity_distribution(pairs, 10)["pairs"]) == [0] * 8 + [1, 1]


def test_gestalt_equals_difflib_on_workers_and_after_more_titles(tmp_path):
    titles = [prose(seed, 3 if seed % 100 else 60) for seed in range(2700)]
    corpus = news(tmp_path, [item(title=title) for title in titles[:2600]])
    cl.title_similarity(corpus, workers=2)
    add(corpus, [item(title=title) for title in titles[2600:]])
    expected = [difflib.SequenceMatcher(None, *pair).ratio() for pair in pairwise(titles)]
    assert list(cl.title_similarity(corpus)["similarity"]) == expected


@pytest.mark.parametrize("letters", [".", "ab", "abc d", "абвгдеж 😀\0", "abcdefghijklmnopqrstuvwxyz "])
def test_gestalt_breaks_ties_as_difflib_does(letters):
    chance = random.Random(letters)
    sizes = [0, 1, 2, 5, 9, 20, 40] * 4 + [199, 200]
    titles = ["".join(chance.choices(letters, k=chance.choice(sizes))) for _ in range(300)]
    pairs = [*pairwise(titles), *((title, title[3:] + title[:5]) for title in titles)]
    assert gestalt.ratios(pairs) == [difflib.SequenceMatcher(None, *pair).ratio() for pair in pairs]


@pytest.mark.parametrize(
    ("measure", "value"), [("levenshtein", 0.5), ("hamming", 0.5), ("jaccard", 1 / 4), ("sorensen", 2 / 5)]
)
def test_other_measures(tmp_path, measure, value):
    corpus = news(tmp_path, [item(title=title) for title in ("аб вг", "аб вд еж", "аб вд еж")])
    assert list(cl.title_similarity(corpus, measure)["similarity"]) == pytest.approx([value, 1])


def test_a_run_ends_at_another_story_or_a_long_pause(tmp_path):
    days = {"01": FIRE + "3", "02": FIRE + "5", "03": FIRE + "9", "20": FIRE + "12", "21": BATHING[0]}
    runs = cl.title_runs(
        news(tmp_path, [item("", f"2019-01-{day}", title=title) for day, title in days.items()])
    )
    assert rows(runs, "start", "titles") == [(pd.Timestamp("2019-01-01"), list(days.values())[:3])]
