"""The panel, provenance and a corpus's summary, on a corpus collected from the practice web."""

import random
import re

import pandas as pd
import pytest
from made_pdfs import block, pdf, scan

import corpuslab as cl

HOSTILE = '<img src=x onerror="window.pwned=1"> $x^2$'
QUERY = "delibera"


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    corpus = cl.Corpus(tmp_path_factory.mktemp("explore") / "corpus", "it")
    with cl.practice_web() as proxy:
        cl.search(
            corpus, [QUERY], endpoint="http://search.example", results=5, filetype="pdf", delay=0, proxy=proxy
        )
        cl.download(corpus, delay=0, proxy=proxy)
        cl.crawl(corpus, ["http://enciclopedia.example/"], max_pages=3, delay=0, proxy=proxy)
    cl.convert(corpus, workers=1)
    text = f"Il «piano verde» di zebra {HOSTILE} e il «piano verde» del comune, come detto."
    odd = {"text": [text] * 2, "title": HOSTILE, "source": HOSTILE, "date": ["2020-01-01", "2021-01-01"]}
    cl.ingest(corpus, pd.DataFrame(odd | {"url": ["javascript:alert(1)", f"https://a.example/{HOSTILE}"]}), 1)
    return corpus


@pytest.fixture
def panel(corpus, tmp_path):
    return cl.explore(corpus, folder=tmp_path / "saved")


def go(panel, tab):
    panel.tabs.selected_index = panel.tabs.children.index(tab)
    assert not tab.error.value
    return tab


def markup(widget):
    own = widget.value if type(widget).__name__ == "HTML" else ""
    return own + "".join(map(markup, getattr(widget, "children", ())))


def first_hit(corpus):
    hits = cl.hits(corpus).merge(corpus.ledger().dropna(subset="document"), left_on="url", right_on="input")
    return hits.iloc[0]


def test_provenance_leads_to_the_response_the_url_and_the_query(corpus):
    hit = first_hit(corpus)
    steps = corpus.provenance(hit["document"]).drop_duplicates("step").set_index("step")
    assert list(steps.index) == ["document", "response", "url", "query"]
    assert (steps["value"]["url"], steps["value"]["query"]) == (hit["url"], hit["query"])
    assert f"rank {hit['rank']};" in steps["detail"]["query"]
    from warcio import ArchiveIterator

    with (corpus.path / steps["value"]["response"]).open("rb") as file:
        file.seek(int(re.search(r"byte ([\d,]+)", steps["detail"]["response"])[1].replace(",", "")))
        assert next(ArchiveIterator(file)).content_stream().read() == corpus.original(hit["document"])


def test_provenance_of_a_crawled_page_goes_back_to_the_seed(corpus):
    page = corpus.where(source="enciclopedia.example").documents(["id"])["id"].iloc[-1]
    last = corpus.provenance(page).iloc[-1]
    assert (last["step"], last["value"]) == ("link", "http://enciclopedia.example/")


def test_provenance_names_a_record_and_what_was_done_to_it(tmp_path):
    (tmp_path / "news.jsonl").write_text('{"text": "uno"}\n{"text": "due"}\n', encoding="utf-8")
    corpus = cl.Corpus(tmp_path / "corpus")
    cl.ingest(corpus, tmp_path / "news.jsonl", 1)
    id = cl.concordance(corpus, "due")["document"][0]
    corpus.update(pd.DataFrame({"id": [id], "author": ["nobody"]}))
    corpus.exclude(id, "too short")
    steps = corpus.provenance(id)
    assert steps["step"].to_list() == ["document", "correction", "excluded", "file"]
    assert steps["value"][3].endswith("news.jsonl") and steps["detail"][3] == "record 2"
    with pytest.raises(cl.CorpusError, match="no document"):
        corpus.provenance("nothing")


def test_a_corpus_displays_as_a_summary(corpus, tmp_path):
    shown = corpus.where(source=HOSTILE)._repr_html_()
    assert "2020-01-01 to 2021-01-01" in shown and "&lt;img" in shown and "<img" not in shown
    assert "cl.ingest" in cl.Corpus(tmp_path / "empty")._repr_html_()


def test_every_tab_saves_what_its_line_of_python_makes_and_shows_no_markup(panel, tmp_path):
    panel.read("zebra")
    panel.concordance.rows.follow(0)
    panel.choose_source(HOSTILE)
    panel.collocations.least.value = 1
    panel.lexis.least.value = panel.sketch.least.value = 1
    panel.sketch.kind.value, panel.sketch.word.value = "similar words", "del"
    for tab in panel.tabs.children:
        go(panel, tab).saver.click()
        assert "<img" not in markup(panel) and 'href="javascript' not in markup(panel)
        made = eval(re.sub(r"^cl\.plot\.\w+", "", tab.python()), {"cl": cl})
        cl.write_csv(made, tmp_path / "again.csv")
        saved = tmp_path / "saved" / f"{tab.call.name.strip('.')}-1.csv"
        assert len(made) and saved.read_bytes() == (tmp_path / "again.csv").read_bytes(), tab.title
        assert len(pd.read_excel(saved.with_suffix(".xlsx"), engine="calamine")) == len(made)
        assert saved.with_suffix(".svg").exists() == bool(tab.plot)
    tab.saver.click()
    assert (tmp_path / "saved" / "provenance-2.csv").exists()  # nothing is written over


def test_a_web_page_is_shown_as_its_source_and_can_be_saved(corpus, panel, tmp_path):
    id = corpus.where(source="enciclopedia.example").documents(["id"])["id"].iloc[-1]
    panel.show_document(id)
    panel.document.kind.value = "raw page"
    assert "&lt;html" in panel.document.body.value and "<html" not in markup(panel)
    panel.document.keep.click()
    assert [file.read_bytes() for file in (tmp_path / "saved").iterdir()] == [corpus.original(id)]


def test_errors_appear_in_place_of_the_answer(panel, monkeypatch):
    panel.read("comune")
    tab = panel.concordance
    tab.query.value = '[wrd="<b>"]'
    assert "^ character 2" in tab.error.value and "<b>" not in tab.error.value
    assert not tab.rows.shown["rows"] and not tab.code.value and not tab.note.value
    tab.query.value, panel.filters.start.value = "comune", "last spring"
    assert "start must be a year" in tab.error.value
    panel.filters.start.value = ""
    assert not tab.error.value and tab.rows.shown["rows"]
    monkeypatch.setattr(cl, "concordance", lambda *arguments, **options: 1 / 0)
    tab.query.value = "il"
    assert "ZeroDivisionError" in tab.error.value


def test_the_panel_follows_the_corpus_from_empty(tmp_path):
    corpus = cl.Corpus(tmp_path / "corpus")
    panel = cl.explore(corpus, "uno")
    for number in range(len(panel.tabs.children)):
        panel.tabs.selected_index = number
        assert "unexpectedly" not in panel.current.error.value
    cl.ingest(corpus, pd.DataFrame({"text": ["uno due uno"]}), 1)
    assert "2 hits" in go(panel, panel.concordance).note.value


def test_no_menu_shows_blank(panel):
    def menus(widget):
        own = [widget] if type(widget).__name__ == "Dropdown" else []
        return own + [menu for child in getattr(widget, "children", ()) for menu in menus(child)]

    panel.filters.add("language")
    for menu in menus(panel):
        assert menu.label and menu.index is not None, menu.description
        assert None not in menu._options_values  # choosing it would blank the menu


def test_any_column_filters(tmp_path):
    corpus = cl.Corpus(tmp_path / "corpus", "it")
    rows = {
        "text": [f"discorso {at}" for at in range(400)],
        "party": ["PD", "M5S", "M5S", None] * 100,
        "the speaker": [f"speaker {at}" for at in range(400)],  # too many for a menu
        "start": [1, 2] * 200,  # also the name of a condition
    }
    cl.ingest(corpus, pd.DataFrame(rows), 1)
    panel = cl.explore(corpus, "discorso")

    def hits(column, value):
        panel.filters.more.value = column
        panel.filters.by_column[column].control.value = value
        assert len(eval(panel.concordance.python(), {"cl": cl})) == len(panel.view)
        return len(panel.view)

    assert [hits("party", "unknown"), hits("party", "M5S"), hits("start", "2")] == [100, 200, 100]
    assert [hits("the speaker", "speaker 397"), hits("the speaker", "speaker 398")] == [1, 0]


def test_the_ledger_and_the_duplicates_add_up_under_a_filter(tmp_path):
    for source, texts in {"a": ["uno due tre"], "b": ["uno due tre ", "quattro", "Quattro!"]}.items():
        (folder := tmp_path / "files" / source).mkdir(parents=True)
        for at, text in enumerate(texts):
            (folder / f"{at}.txt").write_text(text, encoding="utf-8")
    (folder / "broken.pdf").write_bytes(b"%PDF-1.4 no")
    cl.ingest(corpus := cl.Corpus(tmp_path / "corpus", "it"), tmp_path / "files", 1)
    corpus.update(corpus.documents(["id"]).assign(source=list("abbb")))
    panel = cl.explore(corpus)
    panel.choose_source("b")
    assert "3 done, 1 failed" in go(panel, panel.ledger).note.value
    assert panel.ledger.rows.shown["rows"][0][:3] == ["broken.pdf", "ingest", "failed"]
    assert panel.ledger.rows.shown["columns"][0]["links"] == [False, True, True, True]
    panel.filters.distinct.value = True
    assert [row[0] for row in go(panel, panel.duplicates).rows.shown["rows"]] == ["2.txt"]
    assert panel.filters.size.value == "2 of 4 documents"


def test_save_gives_every_row_or_says_how_many(tmp_path, monkeypatch):
    text = " ".join(f"casa w{at % 40}" for at in range(10_001))
    cl.ingest(corpus := cl.Corpus(tmp_path / "corpus", "it"), pd.DataFrame({"text": [text]}), 1)
    panel = cl.explore(corpus, "casa", folder=tmp_path)
    panel.concordance.saver.click()
    assert len(pd.read_csv(tmp_path / "concordance-1.csv")) == 10_001
    monkeypatch.setattr("corpuslab.show.widgets.query_tabs.MAX_LINES", 1000)
    panel.concordance.next.click()
    panel.concordance.saver.click()
    assert "1,000 of 10,001 rows" in panel.concordance.saved.value
    panel.collocations.group.value = "source"
    go(panel, panel.collocations).saver.click()
    assert len(panel.collocations.rows.page) == 10 and "41 rows" in panel.collocations.saved.value


@pytest.mark.parametrize("scanned", [False, True])
def test_a_pdf_opens_at_the_page_of_the_match(tmp_path, scanned):
    if scanned:
        pytest.importorskip("tesserocr")
    chance, words = random.Random(0), ["casa", "ponte", "strada", "comune", "scuola", "piazza", "lavoro"]

    def page(lines):
        texts = [" ".join(chance.choices(words, k=7)) for _ in range(lines)]
        texts.insert(lines // 2, "si approva il bilancio di previsione")  # the same on every page
        return [scan(texts)] if scanned else block(texts, 200 + 20 * lines)

    (tmp_path / "act.pdf").write_bytes(pdf(*map(page, (8, 2, 4)), size=(595, 288 if scanned else 842)))
    cl.ingest(corpus := cl.Corpus(tmp_path / "corpus", "it"), tmp_path / "act.pdf", 1)
    panel = cl.explore(corpus, "bilancio")
    for line in range(3):
        panel.concordance.rows.follow(line)
        panel.document.kind.value = "raw page"
        assert panel.document.sheet.value == line + 1
    panel.document.sheet.value = 9
    assert panel.document.note.value == "Page 3 of 3. The match is on page 3."
