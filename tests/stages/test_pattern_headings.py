"""Polars takes a column named `*` or `^…$` for a pattern. In a table it is a heading like any other."""

import pandas as pd
import pytest

import corpuslab as cl

TEXTS = ["Il consiglio approva il bilancio.", "La giunta rinvia la seduta."]
ODD = {"^a.*$": ["1.234", "2,5"], "*": ["x", "y"], "^($": ["1.234", "7"]}
OWN = [f"original_{name}" for name in ODD]


@pytest.fixture(params=["frame", "csv", "xlsx", "parquet", "jsonl"])
def given(request, tmp_path):
    def as_given(columns):
        frame, path = pd.DataFrame(columns), tmp_path / f"{next(iter(columns))}.{request.param}"
        if request.param == "jsonl":
            frame.to_json(path, orient="records", lines=True)
        elif request.param != "frame":
            getattr(frame, f"to_{request.param.replace('xlsx', 'excel')}")(path, index=False)
        return frame if request.param == "frame" else path

    return as_given


def test_ingest_keeps_such_columns(corpus, given, tmp_path):
    cl.ingest(corpus, given({"text": TEXTS} | ODD), 1, decimal=",")
    assert corpus.documents(OWN).to_numpy().tolist() == [[1234, "x", 1234], [2.5, "y", 7]]
    assert len(corpus.where(**{"original_*": "x"})) == 1
    assert len(cl.trend(corpus, "giunta", "original_*")) == 2
    assert pd.read_csv(cl.export(corpus, tmp_path / "out.csv"))["original_*"].tolist() == ["x", "y"]


@pytest.mark.parametrize("given", ["frame", "csv"], indirect=True)
def test_sheets_may_have_such_columns(corpus, given):
    cl.ingest(corpus, pd.DataFrame({"text": TEXTS}), 1)
    ids = corpus.documents()["id"].tolist()
    corpus.update(given({"id": ids} | ODD), decimal=",")
    assert corpus.documents(OWN).to_numpy().tolist() == [[1234, "x", 1234], [2.5, "y", 7]]
    cl.import_labels(corpus, given({"id": ids, "label": "correct"} | ODD), "Anna")
    assert len(cl.labels(corpus)) == 2
    lines = cl.concordance(corpus, "il")[["document", "start", "end"]]
    assert cl.set_codes(corpus, given(lines.to_dict("list") | {"code": "a"} | ODD), "Anna", scheme="s") == 2
    assert len(cl.places(given({"place": ["Pisa", "Lucca"]} | ODD))) == 2


@pytest.mark.parametrize("heading", ODD)
def test_the_texts_and_the_names_of_files_may_stand_under_such_a_heading(corpus, tmp_path, heading):
    cl.ingest(corpus, pd.DataFrame({heading: TEXTS, "name": ["a.txt", "b.txt"]}), 1)
    corpus.update(pd.DataFrame({heading: ["b.txt", "a.txt"], "party": ["B", "A"]}))
    assert corpus.documents(["text", "party"]).to_numpy().tolist() == [[TEXTS[0], "A"], [TEXTS[1], "B"]]
