"""Studies run through the command, with real kernels."""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile

import nbformat
import pandas as pd
import pypdfium2
import pytest
from samples import NEWS, news_lines, written

import corpuslab as cl
from corpuslab.study import kernel
from corpuslab.study.plan import Step
from corpuslab.study.project import SHIPPED

FIGURES = ["zipf", "yearly_counts", "title_similarity", "funnel"]


def command(*arguments, folder, module="corpuslab", **environment):
    return subprocess.run(
        [sys.executable, "-m", module, *map(str, arguments)],
        cwd=folder,
        env=os.environ | environment,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )


def succeeded(result):
    assert result.returncode == 0, result.stderr
    return result.stdout


def notebook(path, parameters, code):
    cells = [
        nbformat.v4.new_code_cell(parameters, metadata={"tags": ["parameters"]}),
        nbformat.v4.new_code_cell(code),
    ]
    metadata = {"kernelspec": {"name": "python3", "language": "python", "display_name": "Python 3"}}
    written(path, nbformat.writes(nbformat.v4.new_notebook(cells=cells, metadata=metadata)))


def test_the_wheel_runs_the_demo_away_from_the_checkout(tmp_path):
    succeeded(command("build", "-t", "wheel", "-d", tmp_path, folder=SHIPPED, module="hatchling"))
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    installed = {"PYTHONPATH": str(tmp_path / "site")}
    project = tmp_path / "la città {1}"
    succeeded(command("init", project, folder=tmp_path, **installed))
    said = succeeded(command("run", "params/demo.yaml", folder=project, **installed))

    report = project / "reports" / "demo" / "report.html"
    assert str(report) in said
    page = report.read_text("utf-8")
    assert "import corpuslab" not in page and "generated practice text" in page
    assert not re.search(r'<script|<link|src="(?!data:)', page)
    assert len(pypdfium2.PdfDocument(report.with_suffix(".pdf"))) > 5
    for name in FIGURES:
        assert "Generated practice text" in (project / "figures" / "demo" / f"{name}.svg").read_text("utf-8")
    steps = (
        pd.read_csv(project / "figures" / "demo" / "funnel.csv")
        .query("reason.isna()")
        .set_index("step")["count"]
    )
    corpus = cl.Corpus(project / "corpora" / "demo")
    assert (steps["distinct URLs"], steps["documents"]) == (len(corpus.ledger()), len(corpus))
    assert (
        f"Of {len(corpus.ledger())} files, records and URLs, {len(corpus.ledger()) - len(corpus)} gave"
        in page
    )
    fit = cl.zipf(corpus.where(duplicate=False))
    assert pytest.approx([fit.slope, *fit.interval("slope")], abs=0.0051) == [
        float(one) for one in re.search(r"slope of (\S+) \(95% interval (\S+) to (\S+)\)", page).groups()
    ]
    assert "pending" not in set(corpus.ledger()["status"])


def test_the_news_study_and_its_check(tmp_path):
    succeeded(command("init", ".", folder=tmp_path))
    succeeded(command("run", "params/demo-news.yaml", folder=tmp_path))
    counts = pd.read_csv(tmp_path / "figures" / "demo-news" / "yearly_counts.csv")
    assert counts["documents"].sum() == len(cl.Corpus(tmp_path / "corpora" / "demo-news")) > 900
    assert "come out the same" in succeeded(command("verify", "params/demo-news.yaml", folder=tmp_path))


def test_a_report_on_a_file_shows_its_text_as_text_and_verify_sees_a_change(tmp_path):
    hostile = "<script>alert(1)</script> $x^$ #panic() *a*"
    rows = [*NEWS, ("https://b.example/5", "2021-02-01", "10:00:00", hostile, hostile)]
    file = written(tmp_path / "notizie è.jsonl", news_lines(rows))
    succeeded(command("report", file, "--out", "out", folder=tmp_path))
    assert {path.stem for path in (tmp_path / "out").rglob("*.png")} >= set(FIGURES)
    report = next((tmp_path / "out").rglob("report.html"))
    assert "&lt;script&gt;" in report.read_text("utf-8") and "<script" not in report.read_text("utf-8")
    pages = pypdfium2.PdfDocument(report.with_suffix(".pdf"))
    assert any("#panic()" in page.get_textpage().get_text_range() for page in pages)

    corpus = cl.Corpus(next((tmp_path / "out" / "corpora").iterdir()))
    corpus.update(pd.DataFrame({"url": [rows[0][0]], "date": ["2020-01-01"]}))
    checked = command("verify", "out", folder=tmp_path)
    assert checked.returncode == 1
    assert "has changed" in checked.stdout and "yearly_counts.csv differs" in checked.stdout
    assert "zipf.csv" not in checked.stdout


def test_the_params_file_determines_the_corpus_and_verify_sees_that_it_no_longer_does(tmp_path):
    def params(inputs, more=""):
        written(tmp_path / "params" / "s.yaml", f"inputs: {inputs}\n{more}notebooks: [05-ingest.ipynb]\n")

    def ran():
        succeeded(command("run", "params/s.yaml", folder=tmp_path))
        return cl.Corpus(tmp_path / "corpora" / "s").documents(["name", "author"]).fillna("").values.tolist()

    (tmp_path / "notebooks").mkdir()
    for name in ("a", "b"):
        written(tmp_path / "texts" / f"{name}.txt", f"Il consiglio comunale approva il punto {name}.")
    written(tmp_path / "texts" / "sheet.csv", "file,title,author\na,Uno,Giunta\nc,Tre,Sindaco\n")
    params("texts", "metadata: texts/sheet.csv\n")
    assert ran() == [["a.txt", "Giunta"], ["b.txt", ""]]

    written(tmp_path / "texts" / "a.txt", "Il consiglio comunale respinge il punto a.")
    params("[texts/a.txt]")
    result = command("verify", "params/s.yaml", folder=tmp_path)
    assert result.returncode == 1
    assert "texts has changed" in result.stdout and "report: inputs, metadata" in result.stdout
    assert ran() == [["a.txt", ""]]


def test_a_sweep_and_a_failure(tmp_path):
    code = """import corpuslab as cl, pandas as pd
assert "lab" not in dir()
lab = cl.Study(study)
lab.table("share", pd.DataFrame({"share": [1 / size]}), "A share.")"""
    notebook(tmp_path / "notebooks" / "mine.ipynb", "study = 'x'\nwhere = {}\nsize = 1", code)
    written(tmp_path / "params" / "s.yaml", "notebooks: [mine.ipynb]\ncorpus_dir: elsewhere")
    succeeded(command("run", "params/s.yaml", "--sweep", "size", 2, 4, folder=tmp_path))
    assert pd.read_csv(tmp_path / "figures" / "s" / "size-4" / "share.csv")["share"][0] == 0.25
    manifest = json.loads((tmp_path / "reports" / "s" / "manifest.json").read_bytes())
    assert [step["parameters"].get("size") for step in manifest["notebooks"]] == [2, 4, None]
    assert 'href="tables/size-4/share.csv"' in (tmp_path / "reports" / "s" / "report.html").read_text("utf-8")

    failed = command("run", "params/s.yaml", "-p", "size", 0, folder=tmp_path)
    assert failed.returncode == 1 and len(failed.stderr.splitlines()) == 3
    assert "mine.ipynb stopped: ZeroDivisionError" in failed.stderr
    assert not (tmp_path / "reports" / "s" / "report.html").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "lost.yaml"], "no params file 'lost.yaml'"),
        (["report", "lost.pdf"], "no file or folder 'lost.pdf'"),
    ],
)
def test_a_missing_file_is_one_line(tmp_path, arguments, message):
    failed = command(*arguments, folder=tmp_path)
    assert failed.returncode == 1 and message in failed.stderr and len(failed.stderr.splitlines()) == 1
    assert not list(tmp_path.iterdir())


def test_a_where_that_keeps_nothing_stops_the_study_before_its_analyses(tmp_path):
    written(tmp_path / "a.csv", "text,party\nIl consiglio approva il bilancio.,Verdi")
    written(tmp_path / "s.yaml", "inputs: a.csv\nnotebooks: [05, zipf]\nwhere: {party: Radicali}")
    failed = command("run", "s.yaml", folder=tmp_path)
    assert failed.returncode == 1 and "The column party has 'Verdi'" in failed.stderr
    assert not list(tmp_path.rglob("reports/s/notebooks/12-*"))


def test_analyses_of_no_corpus_are_refused(tmp_path):
    written(tmp_path / "params" / "s.yaml", "notebooks: [zipf]")
    failed = command("run", "s", folder=tmp_path)
    assert failed.returncode == 1 and "There is no corpus in" in failed.stderr


def test_a_report_takes_the_language_of_its_texts(tmp_path):
    written(tmp_path / "a.txt", "Депутаты городской думы утвердили бюджет на следующий год.")
    written(tmp_path / "s.yaml", "inputs: a.txt\nnotebooks: [05]\n")
    succeeded(command("run", "s.yaml", folder=tmp_path))
    assert json.loads((tmp_path / "reports/s/manifest.json").read_bytes())["corpora"][""]["language"] == "ru"


def test_a_study_runs_in_a_folder_with_accents_under_the_c_locale(tmp_path):
    written(tmp_path / "città ł" / "è.jsonl", news_lines())
    written(tmp_path / "città ł" / "s.yaml", "language: it\ninputs: è.jsonl\nnotebooks: [05]")
    succeeded(command("run", "s.yaml", folder=tmp_path / "città ł", LC_ALL="C"))
    assert len(cl.Corpus(tmp_path / "città ł" / "corpora" / "s")) == len(NEWS)


def test_plain_papermill_and_a_short_error(tmp_path):
    for folder in ("notebooks", "params"):
        shutil.copytree(SHIPPED / folder, tmp_path / folder)

    def papermill(name):
        arguments = [f"notebooks/{name}.ipynb", "out.ipynb", "-f", "params/demo.yaml"]
        return command(*arguments, folder=tmp_path, module="papermill")

    early = papermill("04-convert")
    assert early.returncode and "Nothing has been downloaded" in early.stderr
    succeeded(papermill("01-search"))
    assert len(cl.hits(cl.Corpus(tmp_path / "corpora" / "demo"))) > 100


@pytest.mark.parametrize("path", sorted((SHIPPED / "notebooks").glob("*.ipynb")), ids=lambda path: path.stem)
def test_notebooks_are_stored_without_outputs(path):
    cells = nbformat.read(path, 4).cells
    assert cells[0].source.startswith("# ")
    assert not any(cell.get("outputs") for cell in cells)
    assert sum("parameters" in cell.metadata.get("tags", []) for cell in cells) == 1


def test_a_kernel_is_replaced_only_when_it_holds_much_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(kernel, "KERNEL_BYTES", 300_000_000)
    notebook = tmp_path / "pid.ipynb"
    leak = "os.held = getattr(os, 'held', []) + [b'x' * 160_000_000]"
    cell = nbformat.v4.new_code_cell(f"import os; {leak}; print(os.getpid(), os.getcwd())")
    spec = {"name": "python3", "language": "python", "display_name": "Python"}
    nbformat.write(nbformat.v4.new_notebook(cells=[cell], metadata={"kernelspec": spec}), notebook)
    with kernel.notebook_runner(tmp_path) as run:
        done = [run(Step(notebook, {}, {}), tmp_path / "out.ipynb", tmp_path) for _ in range(5)]
    said = [one.cells[-1].outputs[0].text for one in done]
    assert [said.index(text) for text in said] == [0, 0, 2, 2, 4] and all(
        str(tmp_path) in text for text in said
    )
