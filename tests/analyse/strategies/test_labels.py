import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest
from jupyterlab import jupyterlab
from made_acts import CORRECT, OTHER, corpus_of, ids_of, searched
from sklearn.metrics import cohen_kappa_score

import corpuslab as cl
from corpuslab.practice.pdf import write_pdf

MARKUP = "=1+1 <img src=x onerror=\"document.title='ran'\"> costs $5 and $6"


@pytest.fixture
def corpus(tmp_path):
    made = corpus_of(tmp_path, [MARKUP, "due", "tre", "quattro"])
    return searched(made, {"secret_strategy": ids_of(made)})


def given(corpus):
    return dict(cl.labels(corpus)[["id", "label"]].to_numpy().tolist())


def test_click_back_skip_and_resume(corpus):
    tool = cl.label(corpus, labeller="A")
    first, second, third, fourth = tool.ids
    tool.choices["correct"].click()
    tool.skip.click()
    tool.choices["wrong"].click()
    assert given(cl.Corpus(corpus.path)) == {first: "correct", third: "wrong"}
    assert "Document 4 of 4. 2 of 4 labelled by A" in tool.status.value
    tool.back.click()
    assert tool.choices["wrong"].button_style == "primary"
    tool.choices["other"].click()
    tool.choices["other"].click()
    assert "without a label: 1" in tool.text.value
    tool.skip.click()
    assert tool.ids[tool.place] == second
    assert given(corpus) == {first: "correct", third: "other", fourth: "other"}
    assert (cl.label(corpus, labeller="A").place, cl.label(corpus, labeller="B").place) == (1, 0)


def test_the_tool_asks_who_is_labelling_and_knows_them_in_any_case(corpus):
    cl.label(corpus, labeller="Anna").choices["wrong"].click()
    tool = cl.label(corpus)
    tool.choices["correct"].click()
    assert len(cl.labels(corpus)) == 1 and not tool.text.value
    tool.name.value = " anna"
    assert "Document 2 of 4. 1 of 4 labelled by Anna" in tool.status.value
    tool.choices["other"].click()
    tool.undo.click()
    assert (len(cl.labels(corpus)), tool.place) == (1, 1)


def test_the_tool_shows_title_and_date(tmp_path):
    corpus = cl.Corpus(tmp_path / "news")
    cl.ingest(corpus, pd.DataFrame({"title": ["<b>Vote"], "date": ["2020-03-04"], "text": ["They voted."]}))
    heading = cl.label(corpus, labeller="A").address.value
    assert "&lt;b&gt;Vote" in heading and "2020-03-04" in heading


def test_a_dispute_is_settled_in_the_tool(corpus):
    first, second, third, fourth = cl.label(corpus).ids
    cl.set_labels(corpus, dict.fromkeys([first, second, third, fourth], "correct"), "A")
    other = cl.label(corpus, labeller="B")
    for answer in ("correct", "wrong", "correct"):
        other.choices[answer].click()
        assert other.settle.layout.display == "none"  # it would tell B what A said
    other.choices["correct"].click()
    assert other.settle.layout.display is None and "A said" not in other.address.value
    tool = cl.label(corpus, labeller="C")
    assert tool.settle.description == "Settle 1 dispute"
    tool.settle.click()
    assert tool.items == [second] and "A said <b>correct</b>; B said <b>wrong</b>" in tool.address.value
    tool.choices["other"].click()  # a ruling outranks the others, and need not be one of theirs
    assert corpus.where(label="other").documents()["id"].tolist() == [second]
    assert cl.agreement(corpus)[["first", "second", "agreement"]].to_numpy().tolist() == [["A", "B", 0.75]]
    tool.undo.click()
    assert cl.compare_strategies(corpus)["disputed"].tolist() == [1]
    tool.settle.click()
    assert "Document 1 of 4. 0 of 4 labelled by C" in tool.status.value


def test_a_label_that_cannot_be_saved_is_reported(corpus):
    tool = cl.label(corpus, labeller="A")
    corpus.folder.database.execute("PRAGMA query_only = ON")
    tool.choices["correct"].click()
    assert "That did not work" in tool.problem.value
    assert tool.place == 0


def test_labels_are_saved_while_another_process_writes(corpus):
    code = "import sys, corpuslab as cl\nwith cl.Corpus(sys.argv[1]).folder.writing(): input('held\\n')"
    command = [sys.executable, "-c", code, str(corpus.path)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as writer:
        assert writer.stdout.readline() == "held\n"
        cl.label(corpus, labeller="A").choices["other"].click()
        writer.communicate("\n")
    assert list(given(corpus).values()) == ["other"]


def test_own_classes_are_remembered_and_guarded(corpus):
    cl.label(corpus, labeller="A", classes=["recipe", "junk"]).choices["recipe"].click()
    assert list(cl.label(cl.Corpus(corpus.path)).choices) == ["recipe", "junk"]
    with pytest.raises(cl.CorpusError, match="labelled 'recipe'"):
        cl.label(corpus, classes=["food", "junk"])
    with pytest.raises(cl.CorpusError, match="no label 'correct'"):
        cl.set_labels(corpus, {ids_of(corpus)[0]: "correct"})
    with pytest.raises(cl.CorpusError, match="must be a word, not True"):
        cl.label(corpus, classes=[True, False])
    assert cl.remove_labels(corpus, ids_of(corpus), "a") == 1
    assert cl.labels(corpus).empty


def test_labels_go_to_a_workbook_and_come_back(corpus, tmp_path):
    path = cl.export_labels(corpus, tmp_path / "sheet.xlsx", labeller="A")
    book = openpyxl.load_workbook(path)
    assert (MARKUP, "s") in [(cell.value, cell.data_type) for cell in book.active["F"]]
    assert [cell.value for cell in book["choices"]["B"]] == ["correct", "other", "wrong"]
    book.active["B2"] = "other"
    book.save(path)
    with pytest.raises(cl.CorpusError, match="labels that the corpus lacks"):
        cl.export_labels(corpus, path, labeller="A")
    assert cl.import_labels(corpus, path) == 1 and given(corpus) == {book.active["A2"].value: "other"}


def test_labels_go_to_a_spreadsheet_and_come_back(corpus, tmp_path):
    path = cl.export_labels(corpus, tmp_path / "sheet.csv", labeller="A")
    sheet = pd.read_csv(path, dtype=str)
    assert "secret_strategy" not in path.read_text(encoding="utf-8")
    assert f"'{MARKUP}" in set(sheet["text"])
    sheet["label"] = ["Correct ", None, "wrong", "OTHER"]
    sheet.to_csv(path, sep=";", index=False, encoding="cp1252")  # as an Italian Excel saves it
    with pytest.raises(cl.CorpusError, match="labels that the corpus lacks"):
        cl.export_labels(corpus, path, labeller="A")
    assert cl.import_labels(corpus, path) == 3
    assert given(corpus) == {sheet.id[0]: "correct", sheet.id[2]: "wrong", sheet.id[3]: "other"}
    assert set(cl.labels(corpus)["labeller"]) == {"A"}
    assert pd.read_csv(cl.export_labels(corpus, path, labeller="A"))["label"].count() == 3
    assert pd.read_csv(cl.export_labels(corpus, path, labeller="B"))["label"].count() == 0
    assert cl.import_labels(corpus, path) == 0


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"url": [0, 1], "label": ["correct", "corect"]}, "example/1: There is no label 'corect'"),
        ({"url": [0, 9], "label": ["correct", "other"]}, "No document has the url"),
        ({"url": [0, 0], "label": ["correct", "other"]}, "two different labels"),
        ({"url": [0], "class": ["correct"]}, "no column 'label'"),
    ],
)
def test_a_bad_sheet_saves_nothing(corpus, columns, message):
    table = pd.DataFrame(columns | {"url": [f"http://texts.example/{at}" for at in columns["url"]]})
    with pytest.raises(cl.CorpusError, match=message):
        cl.import_labels(corpus, table)
    assert cl.labels(corpus).empty


def test_most_labellers_win_and_a_tie_is_left_to_the_classifier(corpus):
    one, two = ids_of(corpus)[:2]
    for labeller, labels in {"A": ["correct", "correct"], "B": ["correct", "other"], "C": ["wrong"]}.items():
        cl.set_labels(corpus, dict(zip([one, two], labels, strict=False)), labeller)
    assert cl.classify(corpus)["label"][0] == "correct"
    assert cl.classify(corpus)["by"][:2].tolist() == ["person", "rules"]
    assert set(cl.disagreements(corpus)["id"]) == {one, two}
    assert cl.agreement(corpus)[["first", "second", "n", "agreement"]].iloc[0].tolist() == ["A", "B", 2, 0.5]


def test_kappa_is_scikit_learns_and_its_interval_the_bootstraps():
    chance = np.random.default_rng(0)
    first = chance.choice(3, 300, p=[0.6, 0.3, 0.1])
    second = np.where(chance.random(300) < 0.7, first, chance.choice(3, 300))
    table = pd.DataFrame(
        {"id": [*range(300)] * 2, "labeller": np.repeat(["A", "B"], 300), "label": [*first, *second]}
    )
    row = cl.agreement(table).iloc[0]
    assert row.kappa == pytest.approx(cohen_kappa_score(first, second))
    again = [cohen_kappa_score(first[rows], second[rows]) for rows in chance.integers(300, size=(300, 300))]
    assert (row.high - row.low) / (2 * 1.96) == pytest.approx(np.std(again), rel=0.12)


def test_in_jupyterlab_labels_survive_a_restart(tmp_path):
    (tmp_path / "files").mkdir()
    for name, text in {"a": CORRECT["delibera"], "b": OTHER["notice"], "c": MARKUP}.items():
        (tmp_path / "files" / f"{name}.pdf").write_bytes(write_pdf(f"{text}\n{MARKUP}", footer=""))
    corpus = cl.Corpus(tmp_path / "acts")
    cl.ingest(corpus, tmp_path / "files", workers=1, ocr=False)
    order = cl.sample(corpus)["id"].tolist()
    start = "import corpuslab as cl; corpus = cl.Corpus('acts'); cl.label(corpus, labeller='A')"
    with jupyterlab(tmp_path) as lab:
        lab.open([start, "print('corpus' in globals())"])
        tool = lab.run(0)
        for number, button in enumerate(["correct", "wrong", "Back", "other"]):
            tool.get_by_text(f"Document {[1, 2, 3, 2][number]} of 3").wait_for()
            tool.get_by_role("button", name=button, exact=True).dblclick(delay=60)
        tool.get_by_text("Document 3 of 3. 2 of 3 labelled by A").wait_for()
        tool.get_by_text("costs $5 and $6").first.wait_for()
        lab.page.wait_for_function("document.querySelector('img.widget-image').naturalWidth > 500")
        assert tool.locator("img").count() == 1
        lab.restart()
        tool.get_by_role("button", name="correct").click()
        tool.get_by_text("The kernel has not answered").wait_for()
        assert lab.run(1).inner_text().strip() == "False"
        lab.run(0).get_by_text("Document 3 of 3. 2 of 3 labelled by A").wait_for()
        assert lab.outside == []
    assert given(corpus) == {order[0]: "correct", order[1]: "other"}
