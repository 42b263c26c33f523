import csv
import datetime as dt
import shutil
import subprocess

import openpyxl
import pandas as pd
import pytest

import corpuslab as cl

AWKWARD = [
    "=1+1",
    "{=1+1}",
    "+39 050",
    "-",
    "@a",
    "'x",
    "007",
    "1/2",
    "TRUE",
    "<r><t>x</t></r>",
    "a;b,c",
    "città\nмир",
]


@pytest.fixture
def workbook(tmp_path):
    cl.write_csv(pd.DataFrame({"=text": AWKWARD, "n": range(len(AWKWARD)), "x": 0.25}), tmp_path / "a.xlsx")
    return tmp_path / "a.xlsx"


def test_text_stays_text_and_numbers_are_numbers(workbook):
    sheet = openpyxl.load_workbook(workbook).active
    assert [(cell.value, cell.data_type) for cell in sheet["A"]] == [
        (one, "s") for one in ["=text", *AWKWARD]
    ]
    assert [cell.value for cell in sheet[3]][1:] == [1, 0.25]


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
def test_libreoffice_shows_the_same(workbook, tmp_path):
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    as_csv = ["--convert-to", "csv:Text - txt - csv (StarCalc):44,34,76", "--outdir", tmp_path]
    subprocess.run(["soffice", profile, "--headless", *as_csv, workbook], check=True, timeout=300)
    with (tmp_path / "a.csv").open(encoding="utf-8", newline="") as file:
        assert [row[0] for row in csv.reader(file)] == ["=text", *AWKWARD]


def test_values_that_excel_has_no_number_for(tmp_path):
    table = {
        "big": [2**60, 1],
        "x": [float("inf"), None],
        "is": [True, False],
        "day": [dt.date(1840, 1, 2), None],
    }
    cl.write_csv(pd.DataFrame(table), tmp_path / "a.XLSX")
    rows = list(openpyxl.load_workbook(tmp_path / "a.XLSX").active.values)
    assert rows[1:] == [(str(2**60), "inf", True, "1840-01-02"), (1, None, False, None)]


@pytest.mark.parametrize(
    "column", [["x" * 32_768], ["😀" * 16_384], range(1_048_576)], ids=["long", "wide", "rows"]
)
def test_what_would_be_cut_off_is_refused(tmp_path, column):
    with pytest.raises(cl.CorpusError, match=r"Write a \.csv file"):
        cl.write_csv(pd.DataFrame({"a": column}), tmp_path / "a.xlsx")
    assert not list(tmp_path.iterdir())


def test_a_corpus_goes_to_a_workbook_and_comes_back(tmp_path):
    texts = [f"{one} Il consiglio approva il bilancio numero {n}." for n, one in enumerate(AWKWARD)]
    table = pd.DataFrame({"text": texts, "date": "1900-05", "tags": "a; b", "code": "007"})
    table.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    first, second = cl.Corpus(tmp_path / "first", "it"), cl.Corpus(tmp_path / "second", "it")
    cl.ingest(first, tmp_path / "a.jsonl")
    cl.ingest(second, cl.export(first, tmp_path / "all.xlsx"))
    columns = ["id", "text", "date", "tags", "code"]
    pd.testing.assert_frame_equal(second.documents(columns), first.documents(columns))
    assert [path.suffix for path in first.save_ledger(tmp_path, "xlsx") if path.exists()] == [".xlsx"] * 3


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
def test_a_table_with_no_columns_is_saved_empty(tmp_path, name):
    cl.write_csv(pd.DataFrame(), path := tmp_path / name)
    if path.suffix == ".csv":
        assert not path.read_text("utf-8-sig").strip()
    else:
        assert not list(openpyxl.load_workbook(path).active.values)
