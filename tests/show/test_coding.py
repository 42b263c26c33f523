"""The tool for coding lines, by itself and in the panel."""

import pytest
from jupyterlab import jupyterlab
from small_corpus import add

import corpuslab as cl

TEXTS = [f"Frase {n}: la <b>casa</b> costa $5 e $6." for n in range(5)]


@pytest.fixture
def lines(corpus):
    return cl.concordance(add(corpus, TEXTS, party=list("aabbb")), "casa")


def given(corpus):
    return "".join(cl.codes(corpus).sort_values("left")["code"])


def test_keys_undo_and_resuming(corpus, lines):
    tool = cl.code(corpus, lines, ["x", "y"], coder="A")
    for key in ("Backspace", "1", "2", "ArrowRight", "1"):
        tool.press(key)
    assert given(cl.Corpus(corpus.path)) == "xyx" and "Line 5 of 5. 3 of 5 coded by A" in tool.status.value
    for key in ("ArrowLeft", "2"):
        tool.press(key)
    assert given(corpus) == "xyy"
    tool.undo.click()
    assert (given(corpus), tool.place) == ("xyx", 3)
    tool.undo.click()
    assert given(corpus) == "xy" and "Frase 3: la &lt;b&gt;<mark" in tool.text.value
    assert [cl.code(corpus, lines, coder=name).place for name in "aB"] == [2, 0]


def test_nothing_is_coded_until_a_name_is_given(corpus, lines):
    tool = cl.code(corpus, lines, [1, 2, 3])
    tool.choices["1"].click()
    assert cl.codes(corpus).empty and not tool.text.value
    tool.name.value = " Anna "
    tool.choices["2"].click()
    assert cl.codes(corpus)[["code", "coder"]].to_numpy().tolist() == [["2", "Anna"]]
    assert cl.code_counts(corpus)["frequency"].tolist() == [0, 1, 0]


def test_a_code_that_cannot_be_saved_is_reported(corpus, lines):
    tool = cl.code(corpus, lines, ["x", "y"], coder="A")
    corpus.folder.database.execute("PRAGMA query_only = ON")
    tool.press("1")
    assert "That did not work" in tool.problem.value and tool.place == 0 and tool.undo.disabled


def test_the_panel_codes_a_sample_and_a_count_leads_to_its_lines(corpus, lines):
    tab = cl.explore(corpus, "casa").concordance
    tab.kind.value, tab.desk.codes.value = "coding", "x, y"
    [tool] = tab.desk.children
    tool.name.value = "A"
    for key in "11211":
        tool.press(key)
    tab.kind.value, tab.group.value = "codes", "party"
    assert not tab.desk.children and tab.rows.page["frequency"].sum() == 5
    frequency = tab.rows.page["frequency"][2]
    tab.rows.follow(2)
    assert tab.kind.value == "lines" and len(tab.rows.page) == frequency


def test_in_a_browser_no_second_press_codes_an_unseen_line(corpus, lines, tmp_path):
    start = (
        "import corpuslab as cl; c = cl.Corpus('corpus'); cl.code(c, cl.concordance(c, 'casa'), ['x', 'y'])"
    )
    with jupyterlab(tmp_path) as lab:
        lab.open([start])
        tool, keys = lab.run(0), lab.page.keyboard

        def at(line, codes):
            tool.get_by_text(f"Line {line} of 5. {len(codes)} of 5 coded by Anna").wait_for()
            tool.locator(".cl-judging:not(.cl-waiting)").wait_for()
            assert given(corpus) == codes

        tool.locator(".cl-judging[tabindex]").wait_for()
        tool.get_by_label("Who is coding?").fill("Anna")
        keys.press("Enter")
        at(1, "")
        tool.get_by_text("costa $5 e $6").wait_for()
        keys.type("11")
        at(2, "x")
        tool.get_by_role("button", name="y", exact=True).dblclick(delay=50)
        at(3, "xy")
        keys.down("1")
        at(4, "xyx")
        keys.down("1")  # it is still held
        keys.up("1")
        keys.press("Backspace")
        at(3, "xy")
        assert lab.page.locator(".jp-Notebook .jp-CodeCell").count() == 1 and lab.outside == []
