"""The panel in JupyterLab, in a small window with the file browser open, by mouse and by keys."""

import io

import pandas as pd
import pytest
from jupyterlab import jupyterlab, jupyterlab_in_firefox
from made_pdfs import block, pdf
from PIL import Image, ImageStat

import corpuslab as cl

HOSTILE = '<img src=x onerror="window.pwned=1"> $x^2$'
LONG_NAME = "deliberazione-del-consiglio-comunale-sul-bilancio-di-previsione-2021-allegato-tecnico.pdf"
LINE = (
    "Накануне председатель законодательного собрания раскритиковал представителей межведомственной "
    "правительственной комиссии по предупреждению чрезвычайных ситуаций и обеспечению безопасности."
)
SEEN = """([selector, text]) => [...document.querySelectorAll('.cl-explorer ' + selector)]
    .find(one => one.offsetWidth && one.textContent.includes(text))"""
# What is cut off, or lies outside the panel. Only the far end of a context may be.
CUT_OFF = """() => {
    const edge = document.querySelector('.cl-explorer').getBoundingClientRect().right;
    const parts = '.cl-table, .cl-table :is(th, td, mark), .lm-TabBar-tabLabel, .widget-label, button';
    return [...document.querySelectorAll(`.cl-explorer :is(${parts})`)].filter(one => {
        const box = one.getBoundingClientRect(), cell = one.closest('td')?.getBoundingClientRect() ?? box;
        const overflows = one.clientWidth && one.scrollWidth > one.clientWidth + 1;
        const juts = box.right > Math.min(edge, cell.right + 1) || box.left < cell.left - 1;
        return box.width && (overflows || juts);
    }).map(one => one.textContent);
}"""
BLANK = "() => [...document.querySelectorAll('.cl-explorer select')].some(one => one.selectedIndex < 0)"


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("browsers")
    (folder / "files").mkdir()
    (folder / "files" / LONG_NAME).write_bytes(b"%PDF-1.4 cut short")
    pages = block("Il comune di Roccaserena delibera quanto segue.", 200), block("La zebra va al parco.", 300)
    (folder / "files" / "act.pdf").write_bytes(pdf(*pages))
    cl.ingest(corpus := cl.Corpus(folder / "corpus", "ru"), folder / "files", 1)
    news = {
        "text": [f"{LINE} {HOSTILE} {at}" for at in range(30)],
        "title": HOSTILE,
        "source": "www.vesti.example",
    }
    cl.ingest(corpus, pd.DataFrame(news | {"date": [f"{1990 + at}-12-28" for at in range(30)]}), 1)
    return corpus


@pytest.mark.parametrize("opened", [jupyterlab, jupyterlab_in_firefox])
def test_a_number_leads_to_its_lines_and_to_a_document(corpus, tmp_path, opened):
    with opened(tmp_path, 1280, 720) as lab:
        page = lab.page

        def seen(selector, text="", then="getBoundingClientRect().toJSON()"):
            page.wait_for_function(SEEN, arg=[selector, text])
            return page.evaluate(f"wanted => ({SEEN})(wanted).{then}", [selector, text])

        def click(selector, text):
            seen(selector, text, "scrollIntoView({block: 'nearest'})")
            box = seen(selector, text)
            page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)

        def shows(selector, text=""):
            box = seen(selector, text)
            page.wait_for_function("() => !document.querySelector('.cl-working')")
            assert not page.evaluate(CUT_OFF) and not page.evaluate(BLANK)
            return box

        def brightness():
            box, screen = shows(".cl-themed"), Image.open(io.BytesIO(page.screenshot())).convert("L")
            return ImageStat.Stat(
                screen.crop((box["left"], box["top"], box["right"], box["top"] + 80))
            ).median[0]

        start = f"import corpuslab as cl\nnews = cl.Corpus({str(corpus.path)!r})\n"
        lab.open([f"{start}cl.explore(news, 'правительств*')"], mode="lab")
        lab.execute(0)
        assert shows(".cl-match button", "правительственной")["left"] > 350  # beside the file browser
        assert seen("button", "Next")["bottom"] < 690 and seen("td", "1990-12-28")["height"] < 30
        click("button", "Next")
        shows(".cl-note", "Lines 21 to 30")

        click(".lm-TabBar-tab", "Collocations")
        shows("th", "log-likelihood")
        seen("button", "законодательного", "closest('tr').querySelector('.cl-number button').focus()")
        page.keyboard.press("Enter")
        mark, node = shows("mark", "законодательного"), seen("td.cl-match", "правительственной")
        assert mark["right"] < node["left"] and seen(".cl-note", "30 hits in 30 documents")
        assert abs(seen("td.cl-before")["width"] - seen("td.cl-after")["width"]) < 2

        seen("td.cl-match button", "", "focus()")
        page.keyboard.press("PageDown")
        shows("td", "2010-12-28")
        page.keyboard.press("ArrowDown")
        page.keyboard.press("Enter")
        shows(".cl-note", "2011-12-28")
        assert seen(".cl-title", "", "textContent") == HOSTILE
        assert seen("mark", "", "textContent") == "правительственной"

        click(".lm-TabBar-tab", "Duplicates")
        shows("td", HOSTILE)
        choose = "querySelector('option[value=\"files\"]').selected = true"
        seen("select", "www.vesti.example", choose)
        seen("select", "www.vesti.example", "dispatchEvent(new Event('change', {bubbles: true}))")
        shows(".cl-note", "1 of 31 documents")
        click(".lm-TabBar-tab", "Ledger")
        shows("td", LONG_NAME)
        click("td button", "act.pdf")
        shows(".cl-text", "La zebra")

        click(".lm-TabBar-tab", "Overview")
        assert brightness() > 200
        page.evaluate(
            "() => jupyterapp.commands.execute('apputils:change-theme', {theme: 'JupyterLab Dark'})"
        )
        page.wait_for_function("() => document.body.dataset.jpThemeLight === 'false'")
        page.wait_for_function("() => !document.querySelector('#jupyterlab-splash')")
        assert brightness() < 60
        assert not page.evaluate("() => window.pwned || document.querySelector('mjx-container') !== null")
        assert not lab.outside
