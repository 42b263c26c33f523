"""The rules that every shipped notebook keeps, and what a new user meets in them."""

import ast
import re

import nbformat
import pytest
from jupyterlab import jupyterlab
from samples import NEWS, news_lines, written

import corpuslab as cl
from corpuslab.study.kernel import GUIDE, notebook_runner
from corpuslab.study.params import declared, read_params
from corpuslab.study.plan import Step, make_plan
from corpuslab.study.project import SHIPPED, init, studies
from corpuslab.study.start import _write_params

NOTEBOOKS = sorted((SHIPPED / "notebooks").glob("*.ipynb"))
START = NOTEBOOKS[0]
OWN_STUDY = {"00": None, "05": "my-files", "06": "crawl", "07": "demo-news", "33": "bootcat"}
RUSSIAN = "Депутаты городской думы утвердили бюджет на следующий год."
each = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def sources(path, kind, tag=None):
    cells = nbformat.read(path, 4).cells
    return [
        cell.source
        for cell in cells
        if cell.cell_type == kind and tag in (None, *cell.metadata.get("tags", []))
    ]


def links(text):
    return re.findall(r"\]\(([^)]+)\)", text)


@each
def test_it_says_what_it_needs_and_what_comes_next(path):
    prose = sources(path, "markdown")
    guide = prose if path == START else sources(path, "markdown", GUIDE)
    assert "**Needs:**" in guide[0] and "**Next:**" in guide[-1] and links(guide[-1])
    assert nbformat.read(path, 4).cells[-1].source == guide[-1]
    assert all((path.parent / link).is_file() for link in links("".join(guide)))
    assert not any(".ipynb)" in text for text in prose if text not in guide), "a dead link in the report"


@each
def test_each_parameter_has_a_comment_and_the_study_is_demo(path):
    [cell] = sources(path, "code", "parameters")
    for statement in ast.parse(cell).body:
        assert "  # " in cell.splitlines()[statement.end_lineno - 1], ast.unparse(statement)
    assert declared(path)["study"] == OWN_STUDY.get(path.name[:2], "demo")


@each
def test_guards_are_left_to_the_package_and_prose_assumes_no_genre(path):
    code = "\n".join(sources(path, "code"))
    assert not re.search(
        r'(?m)^\s*(try:|if (not )?len\(\w+\):|if \w+\.empty)|"duplicate" (not )?in where', code
    )
    if "where" in declared(path):
        prose = " ".join(set(sources(path, "markdown")) - set(sources(path, "markdown", GUIDE)))
        assert not re.search(r"(?i)newsroom|administrative prose|news items?\b", prose)


def test_the_start_is_short_and_its_map_names_every_notebook():
    cells = nbformat.read(START, 4).cells
    assert START.name == "00-start.ipynb" and len(cells) <= 10
    assert set(links(cells[-1].source)) == {path.name for path in NOTEBOOKS[1:]}


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(init(tmp_path))
    written(tmp_path / "news.jsonl", news_lines())
    return tmp_path


def runner(run, project):
    def said(number, **given):
        [path] = (project / "notebooks").glob(f"{number}-*")
        done = run(Step(path, {}, given), project / "out" / path.name, project / "figures")
        assert not any(".ipynb)" in cell.source for cell in done.cells)
        return "".join(one.get("text", "") for cell in done.cells for one in cell.get("outputs", []))

    return said


def test_notebooks_out_of_order_leave_no_corpus_and_thin_data_get_sentences(project):
    written(project / "a.txt", RUSSIAN)
    with notebook_runner(project) as run:
        said = runner(run, project)
        assert "No files were read" in said("05")
        said("05", inputs="a.txt")
        for number in ("02", "03", "04", "08", "20", "29", "30", "49"):
            with pytest.raises(cl.CorpusError, match=r"no corpus in .*my-fils\. .*'my-files'"):
                said(number, study="my-fils", language="it")
        assert [path.name for path in (project / "corpora").iterdir()] == ["my-files"]
        assert "too little text for Zipf's law" in said("12", study="my-files")
        assert "No document has a date" in said("20", study="my-files")
        assert "No source has two documents with a title" in said("21", study="my-files")
        assert "matched nothing" in said("40", study="my-files", query="zzz")


def test_the_calls_of_earlier_notebooks_make_a_corpus_only_by_adding_to_it(project):
    lab = cl.Study("mine", "ru")
    for look in (lambda: lab.corpus.where(), lambda: cl.zipf(lab.corpus), lambda: cl.convert(lab.corpus)):
        with pytest.raises(cl.CorpusError, match="There is no corpus in"):
            look()
    with pytest.raises(cl.CorpusError, match=r"lost\.csv"):
        cl.ingest(lab.corpus, "lost.csv")
    assert (len(lab.corpus), lab.corpus.language) == (0, "ru") and not (project / "corpora" / "mine").exists()
    other = cl.Study("mine")
    cl.ingest(lab.corpus, "news.jsonl")
    assert len(lab.corpus) == len(other.view()) == len(cl.Corpus("corpora/mine")) == len(NEWS)
    assert studies(project) == ["mine"]


def test_real_and_practice_texts_never_share_a_study(project):
    practice, real = cl.Study("practice"), cl.Study("real")
    real.ingest("news.jsonl")
    page = ["http://enciclopedia.example/astronomia/1"]
    with practice.web(True) as web:
        cl.download(practice.corpus, page, **web)
        with pytest.raises(cl.CorpusError, match="is of real texts"):
            cl.download(real.corpus, page, **web)
    with cl.practice_web() as proxy, pytest.raises(cl.CorpusError, match="is of real texts"):
        cl.download(real.corpus, page, proxy=proxy)  # as users' copies of the earlier notebooks do
    for _ in ("before converting", "after"):
        with pytest.raises(cl.CorpusError, match=r"is of practice texts.*new name"):
            practice.ingest("news.jsonl")
        cl.convert(practice.corpus)
    assert (len(practice.corpus), len(real.corpus)) == (1, len(NEWS))
    with pytest.raises(cl.CorpusError, match="practice study"):
        cl.Study("demo").start("news.jsonl")
    with pytest.warns(UserWarning, match="practice corpus"):
        cl.ingest(cl.Corpus("corpora/practice"), "news.jsonl")


def test_doing_what_is_said_about_the_language_works(project, capsys):
    written(project / "notebooks" / "uploaded.txt", RUSSIAN)
    cl.Corpus("corpora/mine", "pl")  # empty, as an earlier release left them
    cl.Study("mine", "it").ingest("uploaded.txt")
    assert "seem to be in 'ru'" in capsys.readouterr().out
    cl.Study("mine", "ru").ingest("uploaded.txt")
    assert not capsys.readouterr().out and cl.Study("mine").corpus.language == "ru"
    with pytest.raises(cl.CorpusError, match="Set `language` to 'ru'"):
        cl.Study("mine", "es")


def test_a_view_says_how_many_duplicates_it_leaves_out(project, capsys):
    for name, text in {
        "a": RUSSIAN,
        "b": RUSSIAN + "\n",
        "c": "Совсем другой текст о погоде в городе.",
    }.items():
        written(project / "texts" / f"{name}.txt", text)
    lab = cl.Study("mine")
    lab.ingest("texts")
    assert len(lab.view({}, keep_duplicates=False)) == 2 and "1 of 3 documents" in capsys.readouterr().out
    assert (len(lab.view({}, keep_duplicates=True)), len(lab.view({"duplicate": True}, False))) == (3, 1)


def letters(project, edit=""):
    rows = [
        f"{2000 + n},Lettera {n},2020-0{n}-15,Il consiglio approva la spesa {n}.{edit * (n == 1)}"
        for n in (1, 2, 3)
    ]
    return written(project / "letters.csv", "\n".join(["No.,title,Sent,Body", *rows]))


def test_doing_what_is_said_about_a_column_of_dates_works(project, capsys):
    lab = cl.Study("mine")
    lab.ingest(letters(project), columns={"text": "Body"})
    [choice] = re.findall(r"'Sent' holds dates.*columns = (.*)\.", capsys.readouterr().out)
    lab.ingest("letters.csv", columns=ast.literal_eval(choice))
    assert lab.view({"start": "2020-02"}, keep_duplicates=False).documents()["No."].tolist() == [2002, 2003]
    assert not re.search("holds dates|duplicates", capsys.readouterr().out)


def test_an_open_notebook_tells_what_an_edit_changed_and_names_documents(project, capsys, monkeypatch):
    monkeypatch.setattr("corpuslab.study.notebook.is_read_live", lambda: True)
    monkeypatch.setattr("IPython.display.display", lambda shown, **_: print(shown["text/html"]))
    lab = cl.Study("mine")
    lab.ingest(letters(project))
    assert "last reading" not in capsys.readouterr().out
    lab.ingest(letters(project, " Poi chiude."))
    assert "0 new, 1 changed, 2 the same" in capsys.readouterr().out
    lines = cl.concordance(lab.corpus, "spesa")[["match", "document"]]
    lab.table("lines", lines, rows=2)
    assert re.search(r"first 2 of 3 rows.*Lettera 1.*Lettera 2", capsys.readouterr().out, re.DOTALL)
    for other in (lines.head(0), lines.assign(document=[1, None, 3])):
        lab.table("lines", other)
        assert "title" not in capsys.readouterr().out


def test_from_a_spreadsheet_to_a_report_in_jupyterlab(project):
    rows = [f"2020-0{n}-01,Seduta {n},{'Il consiglio approva la spesa. ' * n}Punto {n}." for n in range(1, 9)]
    written(project / "notebooks" / "sedute.csv", "\n".join(["date,title,text", *rows]))
    start = [code.replace("inputs = None", 'inputs = "sedute.csv"') for code in sources(START, "code")]
    more = [
        "lines = cl.concordance(corpus, 'approva')\nlines[lines['date'] > '2020-04'].head()",
        "cl.frequencies(corpus, dispersion=True).head(3)",
        "import pandas as pd, time\nfrom corpuslab.parallel import progress\n"
        "with progress('Waiting', 1) as bar:\n    time.sleep(1.1)\n    bar.update()\n"
        "corpus.update(pd.DataFrame({'id': [lines['document'][0], 'none'], 'party': ['A', 'B']}));",
        "import corpuslab as cl\ncl.Study('my-fils').view()",
    ]
    with jupyterlab(project, height=720) as lab:
        lab.open([*start, *more], "notebooks/start.ipynb")
        lab.page.evaluate("() => jupyterapp.commands.execute('notebook:run-all-cells').catch(() => 0)")
        report, lines, words, notices, mistake = (lab.output(number) for number in range(6, 11))
        [error] = lab.page.locator('[data-mime-type="application/vnd.jupyter.stderr"]').all_inner_texts()
        assert error.strip() == mistake.inner_text().strip() and "\n" not in error.strip()
        assert "'my-files'" in error and lab.page.locator(".jp-OutputArea-output img").count() == 3
        assert re.search(r"Waiting: 100%.*Note: .*no document", notices.inner_text(), re.DOTALL)
        assert not re.search(r"\.\d{5}", words.inner_text()) and "per_million" in words.inner_text()
        matches = lines.get_by_role("cell", name="approva", exact=True)
        assert matches.count() == 5 and len({one.bounding_box()["x"] for one in matches.all()}) == 1
        assert matches.first.evaluate("cell => getComputedStyle(cell).fontWeight") == "700"
        report.get_by_role("link", name="Open the report").click()
        page = lab.page.frame_locator(".jp-HTMLViewer iframe")
        page.locator("#report td a", has_text=re.compile("^8$")).first.click()  # the source's documents
        page.locator("#lists").get_by_role("link", name="Seduta 2").click()
        page.locator(".text:visible", has_text="Punto 2.").wait_for()
        assert not page.get_by_role("heading", name="Findings").count()
        page.get_by_role("link", name="my-files", exact=True).click()
        page.get_by_role("heading", name="Findings").wait_for()
    assert "notebooks/sedute.csv" in (project / "params" / "my-files.yaml").read_text("utf-8")
    assert studies(project) == ["my-files"] and not lab.outside


def test_the_starts_group_reaches_the_report_and_stays(project):
    file = project / "params" / "mine.yaml"
    for group in ("category", "category", None):
        _write_params(file, "mine", {"inputs": "news.jsonl", "group": group})
        params = read_params(file)
        make_plan(project, params)
        assert params["group"] == params["count_by"] == "category"
        assert params["notebooks"].count("34-keywords.ipynb") == 1


def test_the_trend_follows_the_studys_query(project):
    with notebook_runner(project) as run:
        said = runner(run, project)
        said("05", inputs="news.jsonl")
        said("42", study="my-files", query="росси*")
    assert "росси*" in (project / "figures" / "trend.csv").read_text("utf-8")


def test_groups_are_compared_in_a_language_that_wordfreq_lacks(project):
    written(
        project / "a.csv", "text,plaid\n" + "".join(f"Y {n} ci ci.,A\nY {n} gath gath.,B\n" for n in range(5))
    )
    with notebook_runner(project) as run:
        said = runner(run, project)
        said("05", inputs="a.csv", language="cy")
        assert "wordfreq has no list" in said("34", study="my-files", group="plaid")
    assert "gath" in (project / "figures" / "group_keywords.csv").read_text("utf-8")
