"""One study's report, read as its reader would: the findings, the way to a document, the PDF and a rerun."""

import collections
import csv
import re
import shutil
import subprocess
import sys
from urllib.parse import unquote

import lxml.html
import nbformat
import pypdfium2
import pytest
from jupyterlab import BROWSER_FLAGS
from samples import written

import corpuslab as cl

HOSTILE = "<script>alert(1)</script> #panic() $x^$ *a* ]"
LONG_URL = "https://b.example/" + "lunghissimo" * 25
TOPICS = ["bilancio", "bilancio", "bilancio", "ponte", "ponte", "scuola"]
ROWS = [
    {
        "url": f"https://{'ab'[number % 3 == 0]}.example/{number}",
        "date": f"{(2019, 2020, 2020, 2021)[number % 4]}-05-{1 + number % 28:02}",
        "title": f"Seduta {number}",
        "text": f"Oggi {TOPICS[number % 6]} per il quartiere{number} e la via{number} con la ditta{number}.",
    }
    for number in range(48)
]
ROWS[0] |= {"url": LONG_URL, "title": HOSTILE, "text": f"{HOSTILE} ponte {'W' * 90}"}
ROWS[1] |= {"url": "javascript:alert(1)", "title": ""}
ROWS[47] |= {"text": ROWS[5]["text"]}
OWN = """import corpuslab as cl, pandas as pd
lab = cl.Study(study)
lab.table("wide", pd.DataFrame([{f"measure_{n}": 1234567.891 * n for n in range(1, 31)}]), "Wide.")
lab.table("keywords", pd.DataFrame({"query": ["[", "ponte"], "frequency": [1, 999]}), "Not ours.")
lab.table("twice", pd.DataFrame({"a": [1, 2]}), "First.")
lab.table("twice", pd.DataFrame({"b": [3]}), "Second.")
print("Read", lab.project / "notes.txt")"""


def write_sheet(path, rows):
    with written(path, "").open("w", encoding="utf-8", newline="") as file:
        sheet = csv.DictWriter(file, list(rows[0]))
        sheet.writeheader()
        sheet.writerows(rows)


def run(project, *more):
    command = [sys.executable, "-m", "corpuslab", "run", "params/s.yaml", *more]
    done = subprocess.run(command, cwd=project, capture_output=True, encoding="utf-8", check=False)
    assert done.returncode == 0, done.stderr
    return project / "reports" / "s"


def page(path):
    return lxml.html.fromstring(path.read_text("utf-8"))


def findings(report):
    return [
        " ".join(item.text.split()) for item in page(report / "report.html").xpath("//*[@id='findings']//li")
    ]


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    root = tmp_path_factory.mktemp("secret-home")
    write_sheet(root / "my data" / "sedute.csv", ROWS)
    written(root / "my data" / "2020" / "rotto.pdf", "%PDF-1.4\n1 0 obj")
    cells = [
        nbformat.v4.new_markdown_cell(
            "# Mine\n[a](javascript:x) [b](12-zipf.ipynb) [c](https://c.example/) ![d](x.png)"
        ),
        nbformat.v4.new_markdown_cell("Run this first.", metadata={"tags": ["guide"]}),
        nbformat.v4.new_code_cell("study = 'x'\nwhere = {}", metadata={"tags": ["parameters"]}),
        nbformat.v4.new_code_cell(OWN),
    ]
    spec = {"kernelspec": {"name": "python3", "language": "python", "display_name": "Python 3"}}
    written(
        root / "p" / "notebooks" / "mine.ipynb",
        nbformat.writes(nbformat.v4.new_notebook(cells=cells, metadata=spec)),
    )
    params = f"inputs: {root / 'my data'}\nlanguage: it\nquery: ponte\nnotebooks: [05, 11, 20, 40, mine]\n"
    written(root / "p" / "params" / "s.yaml", params)
    return run(root / "p")


def test_it_opens_with_findings_whose_numbers_are_those_of_the_sheet(report):
    said = "\n".join(findings(report))
    words = [re.findall(r"\w+", row["text"].lower()) for row in ROWS]
    years = collections.Counter(row["date"][:4] for row in ROWS)
    bridges = sum(one.count("ponte") for one in words[:47])
    assert page(report / "report.html").xpath("//h2")[0].text == "Findings"
    assert f"has {sum(map(len, words))} words in 48 documents" in said
    assert f"than 2020, with {years['2020']}." in said
    assert f"“ponte” occurs {bridges} times, in {bridges} documents" in said
    assert f"“bilancio” ({sum('bilancio' in one for one in words)} times" in said
    assert "leave out 1 duplicate, and rest on 47 documents" in said
    assert re.search(
        r"Of 49 files, records and URLs, 1 gave no document: .* is my data/2020/rotto\.pdf", said
    )
    assert "keyword" not in said


def test_every_link_leads_somewhere_and_every_table_to_its_file(report):
    pages = {name: page(report / name) for name in ("report.html", "lists.html", "texts.html")}
    ids = {name: set(one.xpath("//@id")) for name, one in pages.items()}
    for name, one in pages.items():
        assert not one.xpath("//script | //img[not(starts-with(@src, 'data:'))]")
        for link in one.xpath("//a/@href"):
            file, _, anchor = link.partition("#")
            if not re.match("https?://", link):
                assert (report / unquote(file or name)).is_file(), link
                assert not anchor or anchor in ids[file or name], link
    main = pages["report.html"]
    assert all(
        item.xpath(".//a[starts-with(@href, '#section-')]") for item in main.xpath("//*[@id='findings']//li")
    )
    unfiled = main.xpath("//figcaption[not(a[starts-with(@href, 'tables/')])]")
    assert [caption.text_content().split()[-1] for caption in unfiled] == ["First."]
    assert {"report.pdf", "https://c.example/"} <= set(main.xpath("//a/@href"))
    assert not main.xpath("//a[text()='999']") and "Run this first" not in main.text_content()
    assert not [cell for cell in main.xpath("//td") if re.fullmatch("d[0-9a-f]{16}", cell.text_content())]
    assert "sedute.csv: Oggi bilancio per il quartiere1" in pages["texts.html"].text_content()


def test_no_folder_of_this_machine_is_named(report):
    texts = {path: path.read_text("utf-8") for path in [*report.glob("*.html"), *report.rglob("*.csv")]}
    texts["pdf"] = "".join(
        one.get_textpage().get_text_range() for one in pypdfium2.PdfDocument(report / "report.pdf")
    )
    assert "sedute.csv" in texts[report / "tables" / "provenance.csv"]
    assert "Read notes.txt" in texts[report / "report.html"]
    for name, text in texts.items():
        assert "secret-home" not in re.sub(r"[\s\u200b]", "", text), name


def test_the_pdf_has_text_as_text_and_nothing_in_its_margins(report):
    text = ""
    for sheet in pypdfium2.PdfDocument(report / "report.pdf"):
        letters = sheet.get_textpage()
        text += letters.get_text_range()
        boxes = [letters.get_rect(number) for number in range(letters.count_rects())]
        assert all(box[0] > 54 and box[2] < sheet.get_width() - 54 for box in boxes)
    assert text.index("Findings") < 300 and "#panic()" in text
    assert all(f"{1234567.891 * n:,.1f}" in text for n in range(1, 31))


OVERFLOWING = """() => [...document.querySelectorAll('body *')].filter(one => {
    const box = one.getBoundingClientRect();
    return box.width && (box.left < 0 || box.right > innerWidth + 0.5);
}).map(one => one.outerHTML.slice(0, 80))"""


@pytest.mark.parametrize("width", [375, 1280])
def test_in_a_browser_nothing_overflows_and_a_number_leads_to_a_document(report, width):
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("the browser tests need chromium on the PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=BROWSER_FLAGS)
        tab = browser.new_page(viewport={"width": width, "height": 720})
        tab.goto((report / "report.html").as_uri())
        words = tab.locator("figure", has_text="word_list.csv")
        assert words.locator("tbody tr:visible").count() == 5
        words.locator("summary").click()
        assert words.locator("tbody tr:visible").count() > 8
        tab.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
        assert tab.evaluate(OVERFLOWING) == []

        tab.locator("#findings li", has_text="“ponte” occurs").get_by_text("Examples").click()
        lines = tab.locator("section:visible li")
        lines.first.wait_for()
        assert lines.count() == sum("ponte" in row["text"] for row in ROWS)
        assert tab.evaluate(OVERFLOWING) == []
        lines.get_by_role("link", name=HOSTILE).click()
        tab.wait_for_url("**/texts.html#*")
        assert tab.locator("section:visible .text").inner_text() == ROWS[0]["text"]
        assert tab.locator(":target").inner_text() == "ponte"
        assert tab.locator("section:visible a.url").get_attribute("href") == LONG_URL
        assert tab.evaluate(OVERFLOWING) == []
        browser.close()


def test_a_rerun_keeps_the_report_and_says_what_changed_but_names_no_excluded_document(report, tmp_path):
    project = shutil.copytree(report.parents[1], tmp_path / "p")
    write_sheet(project / "more.csv", [ROWS[2] | {"url": "https://c.example/1", "text": "Un altro ponte."}])
    inputs = f"[{report.parents[2] / 'my data'}, more.csv]"
    written(
        project / "params" / "s.yaml", f"inputs: {inputs}\nlanguage: it\nquery: ponte\nnotebooks: [05, 40]\n"
    )
    again = run(project)
    kept = next((again / "earlier").iterdir())
    for name in ("report.html", "report.pdf", "tables/word_list.csv"):
        assert (kept / name).read_bytes() == (report / name).read_bytes()
    said = page(again / "report.html").text_content()
    assert "the corpus went from 48 to 49 documents" in findings(again)[-1]
    assert "The parameter inputs was my data, and is [my data, more.csv]" in said
    assert "word_list.csv is no longer made" in said and "1 row came (c.example)" in said

    corpus = cl.Corpus(project / "corpora" / "s")
    corpus.exclude(corpus.where(source="c.example"), "withdrawn")
    run(project)
    assert "withdrawn (1)" in "".join(findings(again))
    for path in [*again.glob("*.html"), *again.glob("tables/*")]:
        assert not re.search(r"c\.example|altro ponte", path.read_text("utf-8")), path
    second = next((again / "earlier").glob("2-*"))
    link = page(second / "report.html").xpath("//a[text()='The earlier report']/@href")[0]
    assert (second / link).resolve() == (kept / "report.html").resolve()
