"""The manual's examples run, its links lead somewhere, and its references are current."""

import doctest
import inspect
import re
import runpy
import shutil
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import corpuslab as cl
from corpuslab.study.project import SHIPPED

PAGES = [SHIPPED / "README.md", *sorted((SHIPPED / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


@pytest.fixture(scope="module")
def practice_corpora(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpora")
    acts, news = cl.Corpus(folder / "demo"), cl.Corpus(folder / "demo-news", "ru")
    with cl.practice_web() as proxy:
        queries = cl.queries(places=cl.practice_towns())
        cl.search(acts, queries, endpoint="http://search.example", filetype="pdf", delay=0, proxy=proxy)
        cl.download(acts, delay=0, proxy=proxy)
        cl.harvest(news, ["novosti.example", "kurier.example"], 2019, 2023, delay=0, proxy=proxy)
    for corpus in (acts, news):
        cl.convert(corpus)
        cl.annotate(corpus, syntax=corpus is acts, entities=corpus is acts)
        corpus.folder.database.close()
    return folder


def users_files(corpus):
    """What the examples take the reader to have."""
    towns = cl.practice_towns().rename(columns={"place": "comune"})
    towns.assign(regione="Toscana").to_csv("comuni.csv", index=False)
    documents = corpus.documents(["id", "url", "text"], limit=3)
    documents[["url"]].to_excel("urls.xlsx", index=False)
    documents[["text"]].rename(columns={"text": "Wortlaut"}).to_excel("news.xlsx", index=False)
    documents[["text"]].set_axis(["speech"], axis=1).assign(title="T").to_csv("debates.csv", index=False)
    documents[["url", "text"]].assign(url="acts").to_csv("no-header.csv", index=False, header=False)
    documents[["id"]].assign(label="correct", labeller="B").to_csv("labelled.csv", index=False)
    corpus.where(id=documents["id"]).save_files("my-pdfs")
    speeches = corpus.documents(["text"], limit=12).assign(file=[f"speech-{n}.txt" for n in range(12)])
    Path("speeches").mkdir()
    for text, file in speeches.itertuples(index=False):
        Path("speeches", file).write_text(text, "utf-8")
    said_by = {"speaker": [*"ABC"] * 4, "party": ["Left", "Right"] * 6, "date": range(2010, 2022)}
    speeches[["file"]].assign(**said_by).to_excel("speakers.xlsx", index=False)
    shutil.copy(cl.sites().set_index("site")["file"]["novosti.example"], "my-site.yaml")


@pytest.mark.parametrize("page", [*filter(examples, PAGES)], ids=lambda page: page.name)
def test_the_examples_run(page, practice_corpora, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(practice_corpora, "corpora")
    names = {"cl": cl, "corpus": cl.Corpus("corpora/demo"), "news": cl.Corpus("corpora/demo-news")}
    users_files(names["corpus"])
    for example in examples(page):
        exec(compile(example, page.name, "exec"), names)
    plt.close("all")
    assert len(names["corpus"]) and len(names["news"])


def test_each_public_call_has_an_example_that_runs(practice_corpora, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(practice_corpora, "corpora")
    names = {"cl": cl, "corpus": cl.Corpus("corpora/demo"), "news": cl.Corpus("corpora/demo-news")}
    calls = [getattr(module, name) for module in (cl, cl.plot) for name in module.__all__]
    calls = [*filter(inspect.isfunction, calls), cl.Corpus]
    assert [one.__name__ for one in calls if ">>> " not in one.__doc__] == []
    for call in [*calls, *filter(inspect.isfunction, vars(cl.Corpus).values())]:
        own = dict(names)
        for example in doctest.DocTestParser().get_examples(call.__doc__ or ""):
            if not example.options.get(doctest.SKIP):
                exec(compile(example.source, call.__name__, "exec"), own)
        plt.close("all")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_names_exist(page):
    text = page.read_text("utf-8")
    for path, _, anchor in (link.partition("#") for link in re.findall(r"\]\((?!https?:)([^) ]+)\)", text)):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings]
    assert "```py\n" not in text, "an example that would not be run"
    assert set(re.findall(r"\bcl\.(\w+)", text)) <= set(cl.__all__)
    assert set(re.findall(r"\bcl\.plot\.(\w+)", text)) <= set(cl.plot.__all__)


def test_the_references_are_current():
    for name, page in runpy.run_path(SHIPPED / "docs" / "write_reference.py")["PAGES"].items():
        assert (SHIPPED / "docs" / name).read_text("utf-8") == page(), "run: python docs/write_reference.py"
