import csv
import gzip
import os
import shutil
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpuslab.language import identify as module
from corpuslab.language.identify import identify

SENTENCES = {
    "it": "Il consiglio comunale ha approvato ieri il bilancio per il prossimo anno",
    "es": "El ayuntamiento aprobó ayer el presupuesto para el próximo año",
    "pt": "A câmara municipal aprovou ontem o orçamento para o próximo ano",
    "fr": "Le conseil municipal a approuvé hier le budget de l'année prochaine",
    "ru": "Городской совет вчера утвердил бюджет на следующий год",
    "uk": "Міська рада вчора затвердила бюджет на наступний рік",
    "bg": "Общинският съвет прие вчера бюджета за следващата година",
    "be": "Гарадскі савет учора зацвердзіў бюджэт на наступны год",
    "pl": "Rada miejska przyjęła wczoraj budżet na przyszły rok",
    "cs": "Městské zastupitelstvo včera schválilo rozpočet na příští rok",
    "en": "The town council approved the budget for next year yesterday",
    "de": "Der Stadtrat hat gestern den Haushalt für das nächste Jahr beschlossen",
}


@pytest.mark.parametrize("expected", [None, "it", "ru", "pl", "en"])
@pytest.mark.parametrize("shape", [str, str.upper, lambda text: f"{text}.\n" * 200])
def test_neighbours_are_told_apart_whatever_is_expected(expected, shape):
    assert identify([shape(text) for text in SENTENCES.values()], expected) == list(SENTENCES)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux allows a name that is not Unicode")
def test_the_model_opens_in_a_folder_whose_name_is_not_utf8(tmp_path, monkeypatch):
    """So every accented name is on Windows."""
    (home := tmp_path / os.fsdecode("Niccolò".encode("cp1252"))).mkdir()
    copy, before = Path(shutil.copy(module._model_file(), home)), Path.cwd()
    monkeypatch.setattr(module, "_model_file", lambda: copy)
    module._model.cache_clear()
    assert identify(["Il consiglio comunale approva il bilancio."]) == ["it"]
    assert Path.cwd() == before


def test_too_little_to_tell():
    texts = ["", " \n", "ok", "12.345,00 € 2024 " * 100, "https://www.example.org/the/news/of/the/day"]
    assert identify(texts, "it") == [None] * len(texts)


def test_an_abstract_or_a_quotation_does_not_decide():
    english, italian = SENTENCES["en"] + ". ", SENTENCES["it"] + ". "
    texts = [english * 4 + italian * 40, italian * 20 + english * 4 + italian * 20]
    assert identify(texts, "en") == ["it", "it"]


def test_real_russian_headlines(shared_data):
    with gzip.open(shared_data / "news" / "lenta-headlines.csv.gz", "rt", encoding="utf-8") as file:
        titles = [row["titles"] for row in csv.DictReader(file)][::5]
    assert identify(titles, "ru").count("ru") >= 0.999 * len(titles)


@given(st.lists(st.text(st.characters() | st.just("\ud83d"), max_size=300), max_size=3))
def test_any_text_gets_a_code_or_none(texts):
    codes = identify(texts)
    assert len(codes) == len(texts)
    assert all(code is None or len(code) == 2 for code in codes)
