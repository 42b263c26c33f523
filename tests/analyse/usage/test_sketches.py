"""Word sketches, contrasts and similar words."""

import random
from collections import Counter

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics.pairwise import cosine_similarity

import corpuslab as cl
from corpuslab.analyse.usage.relations import context_name

# The same sentences as each scheme has them, a token being lemma/upos/head/deprel and perhaps /xpos.
SCHEMES = {
    "universal": """
        old/ADJ/2/amod dog/NOUN/3/nsubj bite/VERB/0/root cat/NOUN/3/obj and/CCONJ/6/cc rat/NOUN/4/conj
        cat/NOUN/3/nsubj:pass be/AUX/3/aux:pass bite/VERB/0/root in/ADP/5/case yard/NOUN/3/obl
        man/NOUN/2/nmod dog/NOUN/4/nsubj be/AUX/4/cop sad/ADJ/0/root""",
    "English": """
        old/ADJ/2/amod dog/NOUN/3/nsubj bite/VERB/0/ROOT cat/NOUN/3/dobj and/CCONJ/4/cc rat/NOUN/4/conj
        cat/NOUN/3/nsubjpass be/AUX/3/auxpass bite/VERB/0/ROOT in/ADP/3/prep yard/NOUN/4/pobj
        man/NOUN/2/poss dog/NOUN/3/nsubj be/AUX/0/ROOT sad/ADJ/3/acomp""",
    "German": """
        old/ADJ/2/nk dog/NOUN/3/sb haben/AUX/0/ROOT cat/NOUN/7/oa and/CCONJ/4/cd rat/NOUN/5/cj bite/VERB/3/oc
        cat/NOUN/2/sb werden/AUX/0/ROOT in/ADP/5/mo yard/NOUN/3/nk bite/VERB/2/oc/VVPP
        dog/NOUN/3/sb man/NOUN/1/ag sein/AUX/0/ROOT sad/ADV/3/pd""",
}
EXPECTED = {
    "dog": {
        ("modifier", "old"): 1,
        ("subject of", "bite"): 1,
        ("described as", "sad"): 1,
        ("genitive", "man"): 1,
    },
    "bite": {("subject", "dog"): 1, ("object", "cat"): 2, ("prepositional phrase", "in yard"): 1},
    "cat": {("object of", "bite"): 2, ("and/or", "rat"): 1},
    "yard": {("in phrase after", "bite in"): 1, ("preposition", "in"): 1},
    "old": {("modifies", "dog"): 1},
}
LEMMAS = ["casa", "Casa", "gatto", "di", "di il", "art.", "a|b", "{x}", 'l"', "werden"]
LABELS = "amod nsubj obj conj nmod obl case case nk mo sb oc pd cd cj oa"
TAGS = ["NOUN", "NOUN", "VERB", "ADJ", "ADP", "AUX"]


def parsed(folder, documents, language="it"):
    """A document is a list of sentences, and a sentence one of (lemma, upos, head, deprel, xpos)."""
    folder.mkdir(exist_ok=True)
    corpus = cl.Corpus(folder / "corpus", language)
    for part, some in enumerate([documents[::2], documents[1::2]]):
        lines = []
        for number, sentences in enumerate(some):
            lines.append(f"# newdoc id = {part}-{number}")
            for sentence in sentences:
                for at, (lemma, upos, head, deprel, xpos) in enumerate(sentence, 1):
                    lines.append(
                        f"{at}\t{lemma.split()[0]}\t{lemma}\t{upos}\t{xpos}\t_\t{head}\t{deprel}\t_\t_"
                    )
                lines.append("")
        if lines:
            (folder / f"{part}.conllu").write_text("\n".join(lines) + "\n", "utf-8")
            cl.ingest(corpus, folder / f"{part}.conllu", workers=1)
    return corpus


@pytest.fixture(scope="module")
def random_trees(tmp_path_factory):
    chance = random.Random(1)

    def sentence():
        order = chance.sample(range(1, 10), 9)
        heads = {token: chance.choice(order[:at] or [0]) for at, token in enumerate(order)}
        labels = {token: chance.choice(LABELS.split()) if heads[token] else "root" for token in order}
        tags = (chance.choice(TAGS) for _ in order)
        return [
            (chance.choice(LEMMAS), tag, heads[at], labels[at], chance.choice(["VVPP", "X"]))
            for at, tag in enumerate(tags, 1)
        ]

    documents = [[sentence() for _ in range(40)] for _ in range(12)]
    corpus = parsed(tmp_path_factory.mktemp("trees"), documents)
    corpus.update(corpus.documents(["id"])[["id"]].assign(party=["left", "right", "right"] * 4))
    return corpus


def lines(corpus, query):
    return cl.match_counts(corpus, query).attrs["hits"]


@pytest.mark.parametrize("scheme", SCHEMES)
def test_relations_have_the_same_names_in_every_scheme(tmp_path, scheme):
    sentences = [
        [[*token.split("/"), "X"][:5] for token in one.split()] for one in SCHEMES[scheme].strip().split("\n")
    ]
    corpus = parsed(tmp_path, [sentences])
    for lemma, expected in EXPECTED.items():
        table = cl.word_sketch(corpus, lemma)
        assert table.set_index(["relation", "item"])["frequency"].to_dict() == expected
        assert [lines(corpus, query) for query in table["query"]] == list(table["frequency"])
    # cat is bite's only object, twice, and is nowhere else: Rychlý's highest score. dog is used twice.
    scores = cl.word_sketch(corpus, "Bite").set_index("item")["log_dice"]
    assert scores["cat"] == 14 and scores["dog"] == pytest.approx(14 + np.log2(2 / 3))


def test_a_spanish_passive_does_not_swap_subject_and_object(tmp_path):
    trees = """
        ley/NOUN/3/nsubj ser/AUX/3/aux votar/VERB/0/root por/ADP/5/case senado/NOUN/3/obj
        él/PRON/2/expl:pass votar/VERB/0/root ley/NOUN/2/nsubj
        pueblo/NOUN/3/nsubj haber/AUX/3/aux votar/VERB/0/root a/ADP/5/case alcalde/NOUN/3/obj"""
    sentences = [[[*token.split("/"), "X"] for token in one.split()] for one in trees.strip().split("\n")]
    table = cl.word_sketch(corpus := parsed(tmp_path, [sentences], "es"), "votar")
    assert table.set_index(["relation", "item"])["frequency"].to_dict() == {
        ("subject", "pueblo"): 1,
        ("object", "ley"): 2,
        ("object", "alcalde"): 1,
        ("prepositional phrase", "por senado"): 1,
    }
    for table in (cl.word_sketch(corpus, lemma) for lemma in ("votar", "ley", "senado")):
        assert [lines(corpus, query) for query in table["query"]] == list(table["frequency"])


@pytest.mark.parametrize(
    "options", [{"lemma": "casa"}, {"lemma": "art.", "upos": "NOUN"}, {"lemma": "{x}", "group": "party"}]
)
def test_each_query_gives_just_its_rows_lines(random_trees, options):
    for view in (random_trees, random_trees.where(party="right")):
        table = cl.word_sketch(view, **options).sample(frac=1, random_state=0).groupby("relation").head(2)
        assert table["relation"].nunique() >= 8
        assert [lines(view, query) for query in table["query"]] == list(table["frequency"])


def test_a_group_is_sketched_as_its_view_is(random_trees):
    table = cl.word_sketch(random_trees, "casa", group="party").query("party == 'left'")
    alone = cl.word_sketch(random_trees.where(party="left"), "casa")
    assert table.iloc[:, 1:-1].to_numpy().tolist() == alone.iloc[:, :-1].to_numpy().tolist()


@pytest.mark.parametrize("make", [cl.word_sketch, cl.collocations])
def test_a_contrast_is_scipys_g_test(random_trees, make):
    first, second = (make(random_trees, word, min_frequency=1) for word in ("casa", "gatto"))
    table = cl.contrast(first, second)
    sizes = np.array([one.attrs.get("slots", one.attrs["hits"]) for one in (first, second)])
    counts = table[["frequency_first", "frequency_second"]].to_numpy(int)
    tests = [stats.chi2_contingency([one, sizes - one], False, "log-likelihood") for one in counts]
    assert np.allclose(table[["log_likelihood", "p"]], [(one.statistic, one.pvalue) for one in tests])
    assert np.allclose(table["p_adjusted"], stats.false_discovery_control(table["p"]))
    assert (np.sign(table["log_ratio"]) == np.sign((counts / sizes) @ [1, -1]))[counts.all(axis=1)].all()


@pytest.mark.parametrize("cut", [{"min_frequency": 4}, {"limit": 3}])
def test_a_row_that_was_left_out_is_not_taken_for_zero(random_trees, cut):
    whole, part = (cl.contrast(cl.word_sketch(random_trees, "casa", group="party", **o)) for o in ({}, cut))
    both = part.merge(whole, on=["relation", "item"])
    missing = both[both["frequency_first_x"].isna()]
    assert len(missing) and not (both["p_x"] < both["p_y"] - 1e-9).any()
    assert missing["p_x"].isna().all() == ("limit" in cut)


def test_similarity_is_the_cosine_of_mutual_information(tmp_path):
    chance, corpus = random.Random(2), cl.Corpus(tmp_path / "corpus", "it")
    words = ["".join(letters) for letters in zip("bcdfglmnprst" * 2, "a" * 12 + "o" * 12, strict=True)]
    texts = [chance.choices(words, range(1, 25), k=8) for _ in range(80)]
    cl.ingest(corpus, pd.DataFrame({"text": [" ".join(text) for text in texts]}), workers=1)
    pairs = Counter(
        (text[a], f"{b - a}{text[b]}")
        for text in texts
        for a in range(8)
        for b in range(8)
        if 0 < abs(a - b) < 3
    )
    counts = pd.Series(pairs).unstack(fill_value=0)
    chances = counts.sum() ** 0.75 / (counts.sum() ** 0.75).sum()
    weights = np.log((counts.div(counts.sum(axis=1), axis=0) / chances).clip(lower=1))
    expected = pd.DataFrame(cosine_similarity(weights), counts.index, counts.index)["to"]
    table = cl.similar_words(corpus, "To")
    assert len(table) > 10 and np.allclose(table["similarity"], expected[table["item"]], atol=1e-6)
    assert table["item"][0] == expected.drop("to").idxmax()
    assert [lines(corpus, query) for query in table["query"]] == list(table["frequency"])
    with pytest.raises(cl.CorpusError, match=r"no syntax yet.*syntax=True"):
        cl.word_sketch(corpus, "to")


def test_the_evidence_is_in_both_sketches(random_trees):
    for view in (random_trees, random_trees.where(party="left")):
        best = cl.similar_words(view, "casa").iloc[0]
        for word in ("casa", best["item"]):
            sketch = cl.word_sketch(view, word)
            assert best["contexts"] and set(best["contexts"]) <= set(
                map(context_name, sketch["relation"], sketch["item"])
            )


@pytest.mark.parametrize("word", ["casa", "absent"])
@pytest.mark.parametrize("group", [None, "party"])
def test_figures_name_what_the_tables_hold(random_trees, word, group):
    sketch = cl.word_sketch(random_trees, word, group=group)
    for ax in (cl.plot.word_sketch(sketch), cl.plot.network(sketch)):
        assert any(("gatto" if len(sketch) else "no collocates") in text.get_text() for text in ax.texts)
    similar = cl.similar_words(random_trees, word)
    assert len(cl.plot.similar_words(similar).patches) == len(similar)
    if group and len(sketch):
        assert len(cl.plot.contrast(cl.contrast(sketch), limit=6).patches) == 6
    plt.close("all")


def test_what_cannot_be_contrasted_is_refused(random_trees):
    sketch, grouped = (cl.word_sketch(random_trees, "casa", group=group) for group in (None, "party"))
    for tables, problem in [
        ((sketch, cl.collocations(random_trees, "casa")), "not one of each"),
        ((sketch, grouped), "one group"),
        ((sketch,), "two tables"),
        ((sketch, pd.DataFrame(sketch.to_dict())), "lost the sizes"),
        ((sketch, cl.word_sketch(random_trees, "absent")), "no hits"),
    ]:
        with pytest.raises(cl.CorpusError, match=problem):
            cl.contrast(*tables)


@pytest.mark.parametrize(("kind", "other"), [("sketch", ""), ("sketch", "gatto"), ("similar words", "")])
def test_a_click_in_the_panel_gives_the_rows_lines(random_trees, kind, other):
    panel = cl.explore(random_trees)
    tab = panel.sketch
    tab.word.value, tab.kind.value, tab.other.value = "casa", kind, other
    panel.tabs.selected_index = panel.tabs.children.index(tab)
    table = eval(tab.python(), {"cl": cl, panel.name: random_trees})
    counts = table["frequency_first" if other else "frequency"]
    tab.rows.follow(row := int((counts > 1).idxmax()))
    assert f"{counts[row]} hits" in panel.concordance.note.value
