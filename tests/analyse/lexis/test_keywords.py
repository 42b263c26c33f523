import math

import pandas as pd
import pytest
from made_acts import corpus_of

import corpuslab as cl


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keywords")
    focus = corpus_of(folder / "focus", ["alfa " * 340 + "beta " * 7 + "resto " * 4653, "resto " * 5000])
    return focus, corpus_of(folder / "reference", ["Alfa " * 2500 + "resto, " * 97_500])


def test_the_worked_examples(pair):
    table = cl.keywords(*pair).set_index("item")
    assert table.index.tolist() == ["beta", "alfa", "resto"]
    assert table.loc["alfa", ["log_likelihood", "log_ratio"]].tolist() == pytest.approx(
        [26.17576, 0.44361], abs=1e-5
    )
    assert table.loc["beta", "log_likelihood"] == pytest.approx(33.57053, abs=1e-5)
    assert table.loc["beta", "log_ratio"] == pytest.approx(math.log2((7 / 1e4) / (0.5 / 1e5)))
    assert table.loc["alfa", "simple_maths"] == pytest.approx(34_001 / 25_001)
    assert table.loc["alfa", "dp"] == 0.5
    assert table.loc["resto", "log_ratio"] < 0


def test_every_form_of_reference_gives_the_same(pair, tmp_path):
    focus, reference = pair
    cl.write_csv(cl.frequencies(reference), tmp_path / "ours.csv")
    (tmp_path / "bare.tsv").write_text("resto\t97500\nALFA\t2000\nalfa\t500\n", encoding="utf-8")
    (tmp_path / "excel.csv").write_text("Parola;Frequenza\nresto;97.500\nalfa;2.500\n", encoding="utf-8")
    forms = [reference.path, cl.frequencies(reference), {"alfa": 2500, "resto": 97_500}, *tmp_path.iterdir()]
    for form in forms:
        pd.testing.assert_frame_equal(cl.keywords(focus, form), cl.keywords(focus, reference))


def test_a_list_that_was_cut_short_keeps_its_corpus_size(pair, tmp_path):
    focus, reference = pair
    cl.write_csv(cl.frequencies(reference)[1:], tmp_path / "short.csv")
    assert cl.keywords(focus, tmp_path / "short.csv").attrs["reference_size"] == 100_000
    assert cl.keywords(focus, {"alfa": 2500}, reference_size=1e5).attrs["reference_size"] == 100_000


def test_against_the_general_language(tmp_path):
    text = "La delibera dell'ente e la delibera di giunta: l'aliquota e' di 12 euro, e la casa è in città. "
    table = cl.keywords(corpus_of(tmp_path, [text * 20])).set_index("item")
    assert table.index[:2].tolist() == ["delibera", "aliquota"]
    assert "12" not in table.index
    # However wordfreq writes them, common words are common.
    assert table.loc[["dell'", "l'", "e'", "città"], "reference_per_million"].min() > 300
    assert (
        cl.plot.keywords(cl.keywords(cl.Corpus(tmp_path / "corpus"))).get_yticklabels()[0].get_text()
        == "delibera"
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reference": pd.DataFrame({"a": [1]})}, "needs the columns"),
        ({"reference": {"alfa": "many"}}, "not 'many'"),
        ({"reference": {"alfa": 50}, "reference_size": 10}, "reference_size"),
        ({"reference": "no-such-list.csv"}, "no-such-list"),
        ({"n": 2}, "single words only"),
        ({"sort": "logratio"}, "Did you mean 'log_ratio'"),
    ],
)
def test_bad_input_is_named(pair, options, message):
    with pytest.raises(cl.CorpusError, match=message):
        cl.keywords(pair[0], **options)


def test_key_phrases_are_whole_and_hold_a_keyword(tmp_path):
    texts = [
        f"Si paga {word} l'imposta municipale propria. Il bilancio di previsione e la strada nuova."
        for word in ("oggi", "domani", "sempre")
    ]
    phrases = cl.key_phrases(corpus_of(tmp_path, texts), ["Imposta", "bilancio"])
    assert set(phrases["item"]) == {"imposta municipale propria", "bilancio di previsione"}


@pytest.fixture(scope="module")
def speeches(tmp_path_factory):
    texts = ["el comunismo y la patria. " * 44 + "cruzada " * 9] * 2 + [
        "la patria y la unión. " * 40 + "cruzada"
    ]
    return corpus_of(tmp_path_factory.mktemp("speeches"), texts, "es", head=["Franco", "Franco", "king"])


def test_words_that_vanished_are_the_most_underused(speeches):
    king, franco = speeches.where(head="king"), speeches.where(head="Franco")
    table = cl.keywords(king, franco, min_frequency=3, stop_words=True).set_index("item")
    assert table.index.tolist() == ["unión", "patria", "cruzada", "comunismo"]
    gone = table.loc["comunismo"]
    assert gone[["frequency", "reference_frequency", "documents"]].tolist() == [0, 88, 0] and pd.isna(
        gone["dp"]
    )
    assert gone["log_likelihood"] == pytest.approx(2 * 88 * math.log((201 + 458) / 458))
    assert gone["log_ratio"] == pytest.approx(math.log2((0.5 / 201) / (88 / 458)))
    assert "comunismo" not in set(cl.keywords(king, franco, min_documents=3)["item"])
    phrases = set(cl.keywords(king, franco, n=2, stop_words=["y"])["item"])
    assert "el comunismo" in phrases and "comunismo y" not in phrases


def test_what_is_rare_in_a_list_or_cut_otherwise_has_not_vanished(pair):
    listed = {"resto": 90_000, "gamma": 500, "delta": 1, ",": 900, "dell'anno": 900, "new york": 900}
    assert cl.keywords(pair[0], listed).query("frequency == 0")["item"].tolist() == ["gamma"]


def test_each_group_is_set_against_the_rest(speeches):
    table = cl.keywords(speeches, group="head")
    alone = cl.keywords(speeches.where(head="king"), speeches.where(head="Franco"))
    pd.testing.assert_frame_equal(
        table.query("head == 'king'").drop(columns="head").reset_index(drop=True), alone
    )
    assert cl.keywords(speeches, "wordfreq", group="head", limit=1)["item"].tolist() == [
        "comunismo",
        "patria",
    ]
    labels = [one.get_text() for one in cl.plot.keywords(table, limit=2).get_yticklabels()]
    assert labels == ["Franco: comunismo", "king: unión"]
    with pytest.raises(cl.CorpusError, match="two groups"):
        cl.keywords(speeches.where(head="king"), group="head")


def test_the_general_language_invents_no_rates(tmp_path):
    text = "Кто-то пришел, и кто-то еще ушел домой. " * 2000 + "Что-что? Кто там, ещё В. Иванов, 5 г. назад."
    table = cl.keywords(corpus_of(tmp_path, [text], "ru")).set_index("item")
    assert not {"что-что", "в.", "г."} & set(table.index)
    # The uses of these that wordfreq counted are mostly in other spellings: кто-то, еще.
    assert (table["log_ratio"][["кто", "ещё"]] > 0).all()


def test_a_sign_that_wordfreq_drops_makes_no_unheard_of_word(tmp_path):
    table = cl.keywords(corpus_of(tmp_path, ["Custou US$ 5 ou R$ 9 por km² ao R&B."], "pt")).set_index("item")
    assert table.loc[["us$", "r$", "km²", "r&b"], "reference_per_million"].min() > 10


def test_a_word_that_no_document_repeats_is_not_drawn_as_clumped(tmp_path):
    texts = [f"La casa numero {n}." for n in range(60)] + [f"Una delibera {n}." for n in range(5)]
    table = cl.keywords(corpus_of(tmp_path, [*texts, "aliquota " * 5]))
    table = table[table["item"].isin(["aliquota", "delibera"])].sort_values("item")
    assert table["dp"].min() > 0.8
    bars = sorted(cl.plot.keywords(table).patches, key=lambda bar: bar.get_y())
    assert [bool(bar.get_hatch()) for bar in bars] == [True, False]
