import csv
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import news_lines, written

import corpuslab as cl
from corpuslab.formats.conllu import runs
from corpuslab.language.tokenize import tokenize_texts

AWKWARD = ['=HYPERLINK("x")', "'=1", "-5 gradi", '</doc> <doc url="x"> & &amp;', 'Да, "нет";\n\nда']


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    corpus = cl.Corpus(folder / "corpus")
    cl.ingest(corpus, written(folder / "n.jsonl", news_lines()))
    tags = [["a, b"], ["c;d", "e"], ["f", "g"], [], ["[h]"]]
    cl.ingest(corpus, pd.DataFrame({"text": AWKWARD, "title": AWKWARD, "tags": tags, "=n": [1, -2, 3, 4, 5]}))
    cl.ingest(corpus, written(folder / "note.txt", "Una nota\nsu due righe"))
    return corpus


@pytest.mark.parametrize("name", ["out.jsonl", "out.jsonl.gz", "out.csv", "out.csv.xz", "out.parquet"])
def test_everything_comes_back_equal(mixed, corpus, tmp_path, name):
    cl.ingest(corpus, cl.export(mixed, tmp_path / name))
    pd.testing.assert_frame_equal(corpus.documents(), mixed.documents())


def test_the_pawac_file_is_xml_and_comes_back(mixed, corpus, tmp_path):
    path = cl.export(mixed, tmp_path / "pawac.txt", format="pawac")
    elements = ElementTree.fromstring(f"<all>{path.read_text('utf-8')}</all>")
    assert [element.text[1:-1] for element in elements] == mixed.documents()["text"].tolist()
    cl.ingest(corpus, path)
    columns = ["url", "name", "text"]
    assert corpus.documents(columns).equals(mixed.documents(columns))


def test_text_files_follow_the_view(mixed, corpus, tmp_path):
    cl.export(mixed, tmp_path / "texts", format="txt")
    mine = written(tmp_path / "texts" / "notes.md", "mine")
    view = mixed.where(source="DataFrame")
    cl.export(view, tmp_path / "texts", format="txt")
    mine.unlink()
    cl.ingest(corpus, tmp_path / "texts")
    assert sorted(corpus.documents()["text"]) == sorted(AWKWARD)


def test_no_cell_is_a_formula(mixed, tmp_path):
    path = cl.export(mixed, tmp_path / "out.csv")
    assert path.read_bytes().startswith(b"\xef\xbb\xbf")
    with path.open(encoding="utf-8-sig", newline="") as file:
        cells = [cell for row in csv.reader(file) for cell in row]
    assert [cell for cell in cells if cell.startswith(("=", "+", "-", "@"))] == ["-2"]


def test_the_papers_jq_filter(mixed, tmp_path):
    if not shutil.which("jq"):
        pytest.skip("jq is not installed")
    path = cl.export(mixed, tmp_path / "out.jsonl")
    found = subprocess.check_output(["jq", 'select(.text == "") | .metadata.url', path])
    assert json.loads(found) == "https://b.example/4"


def test_masking(corpus, tmp_path):
    text = "Scrivere a nome@a.example, conto IT60X0542811101000000123456, entro il 3 marzo."
    cl.ingest(
        corpus, pd.DataFrame({"text": [text], "title": [text], "note": [text], "tags": [["nome@a.example"]]})
    )
    for format in ("pawac", "jsonl", "csv"):
        out = cl.export(corpus, tmp_path / format, format, mask=True).read_text("utf-8")
        assert "entro il 3 marzo" in out and "nome@" not in out and "IT60X" not in out


@pytest.mark.parametrize("heading", ["PESEL", "number"])
def test_masking_reaches_numbers_addresses_and_file_names(corpus, tmp_path, heading):
    table = {
        "text": ["Willkommenskultur", "Due", "Tre"],
        "title": ["Da ma\xadrio@example.org", "b", "c"],
        "url": [f"https://a.example/{n}?to=mario%40example.org" for n in range(3)],
        heading: [44051401359, 2070803628, None],
        "views": [1700000000, 1700000001, 12],
    }
    cl.ingest(corpus, pd.DataFrame(table))
    back = pd.read_parquet(cl.export(corpus, tmp_path / "out.parquet", mask=True))
    assert back[heading].dropna().tolist() == ["[tax code]"] * 2
    assert back[["text", "views"]].to_dict("list") == {name: table[name] for name in ("text", "views")}
    names = [file.name for file in cl.export(corpus, tmp_path / "texts", "txt", mask=True).iterdir()]
    assert "rio" not in back.to_csv() + "".join(names)


def test_an_empty_view_and_a_wrong_format(mixed, tmp_path):
    assert pd.read_parquet(cl.export(mixed.where(year=1900), tmp_path / "none.parquet")).empty
    with pytest.raises(cl.CorpusError, match="Did you mean 'jsonl'"):
        cl.export(mixed, tmp_path / "x", format="jsnol")


@settings(max_examples=15)
@given(st.lists(st.text("a=\"',;<>&\n\t #è\u2028-", min_size=1).filter(str.strip), min_size=1, unique=True))
def test_any_text_comes_back(texts):
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        corpus = cl.Corpus(Path(folder, "corpus"))
        cl.ingest(corpus, pd.DataFrame({"text": texts}))
        for format in ("pawac", "jsonl", "csv"):
            back = cl.Corpus(Path(folder, format))
            cl.ingest(back, cl.export(corpus, Path(folder, f"out.{format}"), format))
            assert back.documents()["text"].tolist() == texts


def test_texts_are_saved_under_the_c_locale(corpus, tmp_path):
    cl.ingest(corpus, pd.DataFrame({"title": ["Città и мир"], "text": ["Perché"]}))
    code = "import sys, corpuslab as cl; cl.export(cl.Corpus(sys.argv[1]), sys.argv[2], format='txt')"
    locale = {"LC_ALL": "C"}
    subprocess.run(
        [sys.executable, "-c", code, corpus.path, tmp_path / "out"], env=os.environ | locale, check=True
    )
    assert [file.read_text("utf-8") for file in (tmp_path / "out").iterdir()] == ["Perché"]


@given(st.lists(st.text("aй1,.' \n\t\xa0\xad\u2003", max_size=12), min_size=1, max_size=4))
def test_the_gaps_that_lengths_tell_are_those_that_a_search_finds(texts):
    tokens = tokenize_texts(texts := pl.Series(texts), "it")
    told, sought = (
        runs._gaps(texts, tokens.types, tokens.ids, tokens.document_starts, np.full(len(texts), is_given))
        for is_given in (False, True)
    )
    assert told.tolist() == sought.tolist()


def test_a_key_in_an_address_is_in_no_export(tmp_path):
    corpus = cl.Corpus(tmp_path / "corpus", "en")
    urls = [f"http://a.example/get?id=7&access_token=s3cret{n}" for n in (1, 2)]
    cl.ingest(corpus, pd.DataFrame({"url": urls, "text": ["The port is shut.", "Ships wait."]}))
    cl.annotate(corpus)
    for format in ("csv", "jsonl", "pawac", "pawac-conll", "conllu", "vertical"):
        path = cl.export(corpus, tmp_path / f"out.{format}", format)
        assert "s3cret" not in (text := path.read_text("utf-8")) and "access_token=hidden-" in text
        cl.ingest(other := cl.Corpus(tmp_path / format, "en"), path)
        assert len(other) == 2
    assert not any(b"s3cret" in path.read_bytes() for path in corpus.save_ledger(tmp_path))
    cl.ingest(corpus, tmp_path / "out.csv")
    assert corpus.documents()["url"].tolist() == urls
