"""Whatever the filters and controls, a click on a number in any tab shows that many lines."""

import random
import re

import pytest

import corpuslab as cl

WORDS = ["casa", "Casa", "ponte", "nuovo", "verde", "di", "il", "approva", "l'", "d.lgs.", "ex-sindaco"]
TAGS = {"di": "ADP", "il": "DET", "nuovo": "ADJ", "verde": "ADJ", "approva": "VERB"}
LABELS = ["amod", "nsubj", "obj", "nmod", "case", "conj"]
QUERIES = ["casa", "ponte | verde", "il *", '[upos="NOUN"] within s', '"di" @[]']
PATTERNS = ["", "", '[upos="ADJ"]', '[upos="ADJ"] []? _', '_ []{0,2} [upos="NOUN"]']
TABLES = {
    "frequencies": {},
    "concordance": {"kind": ["counts"], "query": QUERIES},
    "collocations": {"query": QUERIES, "pattern": PATTERNS, "left": [0, 2, 20], "right": [1, 5]},
    "sketch": {"word": ["casa", "ponte"], "other": ["", "", "approva"], "upos": ["", "NOUN"]},
    "lexis": {"kind": ["keywords", "trending", "bundles"], "least": [2], "shortest": [2, 3]},
    "quoted": {"n": [1, 2]},
}


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    chance, folder = random.Random(0), tmp_path_factory.mktemp("numbers")

    def sentence(year):
        words = chance.choices(WORDS, [2 * (year - 2000), *[3] * (len(WORDS) - 1)], k=8)
        at = chance.randrange(6)
        words[at : at + 2] = ["«", *words[at : at + chance.randint(1, 2)], "»"]
        order = chance.sample(range(1, len(words) + 1), len(words))
        heads = {token: chance.choice(order[:at] or [0]) for at, token in enumerate(order)}
        for at, word in enumerate(words, 1):
            tag = "PUNCT" if word in "«»" else TAGS.get(word, "NOUN")
            label = chance.choice(LABELS) if heads[at] else "root"
            yield f"{at}\t{word}\t{word.lower()}\t{tag}\t_\t_\t{heads[at]}\t{label}\t_\t_\n"
        yield "\n"

    years = [2000 + at // 6 for at in range(48)]
    texts = ["".join(line for _ in range(12) for line in sentence(year)) for year in years[:44]]
    blocks = (f"# newdoc id = {at}\n{text}" for at, text in enumerate([*texts, *texts[:4]]))
    (folder / "trees.conllu").write_text("".join(blocks), encoding="utf-8")
    cl.ingest(corpus := cl.Corpus(folder / "corpus", "it"), folder / "trees.conllu", 1)
    about = {
        "date": [f"{year}-05-01" for year in years],
        "source": ["a.it", "b.it"] * 24,
        "party": ["PD", 'M5S "x"', None] * 16,
        "tags": ["uno, due", "due", "tre, uno", None] * 12,
    }
    corpus.update(corpus.documents(["id"]).assign(**about))
    return corpus


def click_at_random(panel, name, settings, chance):
    """Sets a tab's controls by chance, clicks a number, and checks the lines. Returns whether it had one."""
    tab, lines = getattr(panel, name), panel.concordance
    with panel.quietly():
        panel.filters.distinct.value = chance.random() < 0.3
        for one in panel.filters.by_column.values():
            one.control.value = chance.choice(one.names) if chance.random() < 0.25 else ""
        for page in (lines, tab):  # what was left set in the concordance must not change the count
            for control in vars(page).values():
                if type(control).__name__ == "Dropdown":
                    control.index = chance.choice([0, chance.randrange(len(control.options))])
                elif type(control).__name__ == "Checkbox":
                    control.value = chance.random() < 0.3
        for control, values in settings.items():
            getattr(tab, control).value = chance.choice(values)
        panel.tabs.selected_index = panel.tabs.children.index(tab)
    tab.changed()
    assert "unexpectedly" not in tab.error.value
    tab.turn(chance.choice([-1, 1]))
    shown, page = tab.rows.shown, tab.rows.page
    numbers = [
        (row, at)
        for at, column in enumerate(shown["columns"])
        for row, is_link in enumerate(column["links"])
        if is_link and column["look"] == "number"
    ]
    if not numbers:
        return False
    (row, at), asked = chance.choice(numbers), tab.python()
    clicked, counted = int(shown["rows"][row][at].replace(",", "")), tab.rows.columns[at].name
    tab.rows._handle_custom_msg({"number": shown["number"], "row": row, "column": at}, [])
    assert panel.current is lines and not lines.error.value, asked
    found = lines.call.but(limit=0).run(panel.view).attrs
    assert (found["lines"], len(lines.rows.page)) == (clicked, min(clicked, 20)), (asked, lines.python())
    if "documents" in page and name != "concordance":
        assert found["documents"] == page["documents"].iloc[row], asked
    is_pair = (
        name in ("collocations", "sketch") and "similarity" not in page and counted != "corpus_frequency"
    )
    assert ("collocate" in lines.rows.page) == is_pair
    for line in lines.rows.page.head(3).itertuples() if is_pair else ():
        [(before, marked, _)] = [context for context in (line.left, line.right) if context[1]]
        assert marked.lower() in page["item"].iloc[row].split() and not re.search(r"\w$", before), asked
        assert name == "sketch" or line.match.lower() in nodes(panel, tab.query.value), asked
    return True


def nodes(panel, query):
    return set(cl.concordance(panel.view, query, context=0)["match"].str.lower())


@pytest.mark.parametrize("pattern", [None, '[upos="ADJ"] [] _', '_ [] [upos="ADJ"]'])
def test_a_collocate_stands_with_a_use_of_the_word_that_counted_it(corpus, pattern):
    distances = {None: {-1, 1, 2, 3}, '[upos="ADJ"] [] _': {-2}}.get(pattern, {2})
    for row in cl.collocations(corpus, "casa", (1, 3), pattern=pattern).itertuples():
        lines = cl.concordance(corpus, row.query, context=0, collocate=True, sort="target")
        for line in lines.itertuples():  # with no context, a line ends at its collocate
            assert len(line.right.split()) - len(line.left.split()) in distances
        assert set(lines["match"].str.lower()) == {"casa"} and len(lines) == row.frequency


@pytest.mark.parametrize("name", TABLES)
def test_a_click_shows_as_many_lines_as_the_number_clicked(corpus, name):
    panel, chance = cl.explore(corpus, periods=[2004]), random.Random(name)
    panel.filters.add("party")
    assert sum(click_at_random(panel, name, TABLES[name], chance) for _ in range(20)) >= 8
