"""What `where` means, also beside a user's column of the same name and with dates of any precision."""

import pandas as pd
import pytest
from newsroom import item, news

import corpuslab as cl


def texts(view):
    return "".join(sorted(view.documents(["text"])["text"]))


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    dates = ["1840", "1840-01", "1840-01-01", "1850", "1500-06-30", ""]
    return news(tmp_path_factory.mktemp("old"), [item(*pair) for pair in zip("abcdef", dates, strict=True)])


@pytest.mark.parametrize(
    ("wanted", "kept"),
    [
        ({"year": 1840}, "abc"),
        ({"start": 1840, "end": 1850}, "abcd"),
        ({"date": "1840-01"}, "bc"),
        ({"date": "1840-01-01"}, "c"),
        ({"end": "1840-06"}, "bce"),
        ({"start": "1840-06"}, "d"),
        ({"year": [1500, None]}, "ef"),
        ({"year": 1841}, ""),
    ],
)
def test_a_period_keeps_the_dates_that_lie_wholly_in_it(old, wanted, kept):
    assert texts(old.where(**wanted)) == kept


@pytest.fixture(scope="module")
def clashing(tmp_path_factory):
    items = [
        item("a", "2019-05-01", start=2020, end="late", label="pos", duplicate=True, category="Sport"),
        item("b", "2020-05-01", start=5, end="early", label="neg", duplicate=False, category="Economia"),
        item("c", "2021-05-01", "site1.example", start=7, label="pos", duplicate=False, tags=["Elezioni"]),
    ]
    return news(tmp_path_factory.mktemp("clash"), items)


def test_a_name_that_may_mean_two_things_is_refused(clashing):
    with pytest.raises(cl.CorpusError, match=r"start_column .* start_condition"):
        clashing.where(start=2020)
    assert texts(clashing.where(start_column=2020)) == "a"
    assert texts(clashing.where(start_condition=2020)) == "bc"


def test_a_name_means_the_one_thing_that_can_take_its_value(clashing):
    assert texts(clashing.where(start="2020-06")) == "c"
    assert texts(clashing.where(start=5)) == "b"
    assert texts(clashing.where(end="late")) == "a"
    assert texts(clashing.where(label="pos")) == "ac"
    with pytest.raises(cl.CorpusError, match="must be a year"):
        clashing.where(start="2020-13")


def test_a_column_does_not_change_which_documents_are_duplicates(clashing):
    assert texts(clashing.where(duplicate=False)) == "abc"
    assert texts(clashing.where(duplicate_column=False)) == "bc"


@pytest.mark.parametrize(
    ("wanted", "meant"),
    [
        ({"category": "sport"}, "Sport"),
        ({"category": ["Sport", "Ecnomia"]}, "Economia"),
        ({"tags": "Elezoini"}, "Elezioni"),
        ({"source": "site1"}, "site1.example"),
        ({"label": "pso"}, "pos"),
    ],
)
def test_a_mistyped_value_names_the_real_one(clashing, wanted, meant):
    with pytest.raises(cl.CorpusError, match=f"Did you mean '{meant}'"):
        clashing.where(**wanted)


def test_a_selection_may_be_empty(clashing):
    near_id = clashing.documents(["id"])["id"][0][:-1]
    for wanted in [{"category": "Cultura"}, {"source": "site2.example"}, {"id": near_id}, {"year": 1999}]:
        assert not len(clashing.where(**wanted))
    assert not len(clashing.where(year=2021).where(category="Sport"))


def test_a_views_ledger_keeps_what_was_lost(tmp_path):
    (files := tmp_path / "files").mkdir()
    for name, text in {"a.txt": "uno", "b.txt": "due", "c.txt": "tre", "broken.pdf": "%PDF-1.4 no"}.items():
        (files / name).write_text(text, encoding="utf-8")
    corpus = cl.Corpus(tmp_path / "corpus", "it")
    cl.ingest(corpus, files, 1)
    corpus.exclude(corpus.where(query="tre"))
    rows = corpus.where(query="uno").ledger()
    fates = {path[len(str(files)) + 1 :]: status for path, status in rows[["input", "status"]].to_numpy()}
    assert fates == {"a.txt": "done", "broken.pdf": "failed", "c.txt": "dropped"}


def test_a_site_with_and_without_www_is_one_source_everywhere(tmp_path):
    hosts = ["www.a.example", "a.example", "a.example", "www.b.example"]
    rows = [{"url": f"http://{host}/{n}", "text": "word"} for n, host in enumerate(hosts)]
    corpus = cl.Corpus(tmp_path, "en")
    cl.ingest(corpus, pd.DataFrame(rows))
    assert corpus.documents()["source"].tolist() == ["a.example"] * 3 + ["www.b.example"]
    assert len(corpus.where(source="www.a.example")) == 3
    assert set(cl.readability(corpus, group="source")["source"]) == {"a.example", "www.b.example"}
