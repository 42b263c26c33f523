import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import written

import corpuslab as cl
from corpuslab.study import params
from corpuslab.study.plan import read_plan
from corpuslab.study.project import SHIPPED, init

CLEAN = """title: Città
terms: [delibera, no]
places:
  - Forlì
delay: 0.5
practice: true
notebooks: [01-search.ipynb]
"""


def plan_of(tmp_path, content, *more):
    return read_plan(written(tmp_path / "params" / "mine.yaml", content), *more)


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN,
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        CLEAN.encode("utf-8-sig"),
        f"```yaml\n{CLEAN}```\n".replace("01-search.ipynb", "01"),
        CLEAN.replace("  -", "\t-").replace(": 0.5", ":\t0,5"),
        CLEAN.replace("true", "Yes").replace("delay", "Delay").replace(".ipynb", ""),
        CLEAN.replace("Forlì", "“Forli\u0300”").replace("0.5", '"0.5"').replace("title: ", "title:\xa0"),
    ],
)
def test_params_as_people_save_them(tmp_path, saved):
    plan = plan_of(tmp_path, saved)
    wanted = {
        "study": "mine",
        "terms": ["delibera", "no"],
        "places": ["Forlì"],
        "delay": 0.5,
        "practice": True,
    }
    assert (plan.title, plan.steps[0].given) == ("Città", wanted)


def test_yaml_springs_no_surprises():
    text = "language: no\nstart: 2020-01-05\ncode: 007\nat: 12:30\nwhere: {duplicate: no}"
    expected = {
        "language": "no",
        "start": "2020-01-05",
        "code": "007",
        "at": "12:30",
        "where": {"duplicate": False},
    }
    assert params.parse(text, "text") == expected


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("resluts: 5", "no parameter 'resluts'. Did you mean 'results'"),
        ("results: many", "results must be a number"),
        ("language: Italian", "language must be a code"),
        ("study: ../up", "study must be a short name"),
        ("practice_files: nowhere", "no file or folder 'nowhere'"),
        ("tuples: lost.txt", "no file or folder 'lost.txt'"),
        ("api_key: abc", "read from the environment"),
        ("endpoint: http://me:secret@a.example", "has a password"),
        ("delay: 2", "line 8: 'delay' is given twice"),
        ('templates: "comune di {place}" {term}', "line 8.*single quotes"),
        ("results:5", r"line 8 \(results:5\): put a space"),
        ("  results: 5", "line 8.*indented"),
        ("tuples: [a, b\nresults: 5", "line 8.*not closed"),
        ("results 5", "line 8.*`name: value`"),
        ("inputs: my.csv", "Add 05-ingest.ipynb to `notebooks`"),
        ("where: &a [*a]", "mine.yaml"),
    ],
)
def test_a_wrong_parameter_is_named_before_anything_runs(tmp_path, line, message):
    with pytest.raises(cl.CorpusError, match=message):
        plan_of(tmp_path, CLEAN + line)


def test_a_wrong_notebook_is_named(tmp_path):
    with pytest.raises(cl.CorpusError, match=r"Did you mean '12-zipf\.ipynb'"):
        plan_of(tmp_path, "notebooks: [12-zipff.ipynb]")


def test_a_list_without_brackets_is_not_taken_for_one_phrase(tmp_path):
    with pytest.raises(cl.CorpusError, match=r"brackets, \[за что, про что\]"):
        plan_of(tmp_path, "notebooks: [24]\nphrases: за что, про что")
    assert plan_of(tmp_path, "notebooks: [24]\nphrases: ['да, но']").params["phrases"] == ["да, но"]


def test_a_sweep_over_files_names_no_more_of_their_paths_than_tells_them_apart(tmp_path):
    files = [str(written(tmp_path / name, "Testo.")) for name in ("old/a.txt", "new/a.txt", "new/b.txt")]
    plan = plan_of(tmp_path, "notebooks: [05]", None, (), {"inputs": files})
    assert [step.folder for step in plan.steps[::2]] == [
        "inputs-old-a.txt",
        "inputs-new-a.txt",
        "inputs-b.txt",
    ]


def test_a_params_file_may_leave_its_language_open(tmp_path):
    assert plan_of(tmp_path, "title: Città\nlanguage: null\nnotebooks: [05]").params["language"] is None


def test_the_command_line_sets_sweeps_and_chooses(tmp_path):
    text = "notebooks: [01-search, 12-zipf]"
    plan = plan_of(tmp_path, text, {"results": "20", "terms": "[a, b]"}, ["zipf"], {"seed": ["1", "2"]})
    assert plan.params["results"] == 20 and plan.params["terms"] == ["a", "b"]
    assert [(step.notebook.stem, step.given.get("seed")) for step in plan.steps[:2]] == [
        ("12-zipf", 1),
        ("12-zipf", 2),
    ]
    collecting = plan_of(tmp_path, text + "\nsweep: {results: [10, 50]}")
    assert {step.given["corpus_dir"] for step in collecting.steps} == {
        f"corpora/mine-results-{n}" for n in (10, 50)
    }


@pytest.mark.parametrize("path", sorted((SHIPPED / "params").glob("*.yaml")), ids=lambda path: path.name)
def test_every_shipped_study_is_sound(path, tmp_path):
    (init(tmp_path) / "data" / "newsru").mkdir(parents=True)  # where the user puts the published files
    for name in ("texts/a.txt", "metadata.csv"):
        written(tmp_path / "data" / name, "")
    assert read_plan(tmp_path / "params" / path.name).steps[-1].notebook.name == "29-audit.ipynb"


@given(st.text("ab:-[]{},&*!|>'\"#? \n\t0.", max_size=40))
def test_any_text_is_parsed_or_refused(text):
    with contextlib.suppress(cl.CorpusError):
        assert isinstance(params.parse(text, "text"), dict | list | str | int | float | None)
