"""Which model annotates a corpus, and which documents it is shown."""

import pandas as pd
import pytest
from small_corpus import add, corpus_of

import corpuslab as cl
from corpuslab import models
from corpuslab.language.identify import is_surely_not

UKRAINIAN = "Діти читали книжки у Києві."
RUSSIAN = "Люди шли по Москве и долго говорили о новых книгах."
ENGLISH = "The children were reading their books in the library all through the afternoon."
ITALIAN = "I bambini hanno letto molti libri nella biblioteca del paese."


def column(corpus, name):
    return dict(corpus.tokens(["word", name]).to_numpy().tolist())


def pipeline(folder, lemma, language="uk"):
    """A user's own: it knows one word."""
    import spacy

    nlp = spacy.blank(language)
    nlp.add_pipe("attribute_ruler").add([[{"LOWER": "діти"}]], {"LEMMA": lemma, "POS": "NOUN"})
    folder.parent.mkdir(exist_ok=True)
    nlp.to_disk(folder)
    return folder


def test_a_language_with_only_a_dictionary_gets_lemmas_and_says_that_it_has_no_tags(tmp_path):
    corpus = corpus_of(tmp_path / "c", [UKRAINIAN], "uk")
    assert cl.annotate(corpus)["model"].startswith("simplemma")
    assert list(corpus.tokens().columns) == ["document", "sentence", "word", "lemma"]
    assert {"читати", "книжка"} <= set(cl.frequencies(corpus, "lemma")["item"])
    assert len(cl.concordance(corpus, '[lemma="читати"]')) == 1
    for call in (cl.tag_counts, lambda corpus: cl.concordance(corpus, '[upos="NOUN"]')):
        with pytest.raises(cl.CorpusError, match="lemmas from a dictionary, but no upos"):
            call(corpus)
    cl.export(corpus, tmp_path / "out.conllu")
    assert "\tчитали\tчитати\t" in (tmp_path / "out.conllu").read_text(encoding="utf-8")


def test_another_model_does_it_all_again_and_two_are_never_mixed(tmp_path):
    corpus, own = corpus_of(tmp_path / "c", [UKRAINIAN], "uk"), pipeline(tmp_path / "own", "перше")
    cl.annotate(corpus)
    with pytest.warns(UserWarning, match="by simplemma.* was replaced"):
        assert cl.annotate(corpus, model=own)["annotated_now"] == 1
    assert (column(corpus, "lemma")["Діти"], column(corpus, "upos")["Діти"]) == ("перше", "NOUN")
    assert column(corpus, "lemma")["читали"] == "читали"

    with pytest.raises(cl.CorpusError, match=r"cl\.annotate\(corpus, model='.*own'\)"):
        cl.frequencies(add(corpus, ["Діти сплять."]), "lemma")
    assert cl.annotate(corpus, model=str(own))["annotated_now"] == 1

    pipeline(own, "друге")  # trained again, under the same name and version
    with pytest.warns(UserWarning, match="replaced"):
        assert cl.annotate(corpus, model=own)["annotated_now"] == 2
    lemmas = cl.frequencies(corpus, "lemma").set_index("item")["frequency"]
    assert lemmas["друге"] == 2 and "перше" not in lemmas


def test_a_corpus_keeps_its_model_until_another_is_named(tmp_path):
    corpus, own = corpus_of(tmp_path / "c", [UKRAINIAN], "uk"), pipeline(tmp_path / "own", "перше")
    cl.annotate(corpus, model=own)
    assert cl.annotate(add(corpus, ["Діти сплять."]))["annotated_now"] == 1
    with pytest.raises(cl.CorpusError, match="gives no syntax"):
        cl.annotate(corpus, syntax=True)
    own.rename(tmp_path / "moved")
    with pytest.raises(cl.CorpusError, match=r"no model.*own.*model='usual'"):
        cl.annotate(corpus)
    assert len(cl.concordance(corpus, '[lemma="перше"]')) == 2

    with pytest.warns(UserWarning, match="replaced with that by simplemma"):
        cl.annotate(corpus, model="usual")
    assert cl.annotate(corpus)["annotated_now"] == 0
    assert column(corpus, "lemma")["читали"] == "читати"


def test_a_model_may_be_an_installed_package(tmp_path, monkeypatch):
    pipeline(tmp_path / "uk_mine" / "uk_mine-1.0", "своє")
    (tmp_path / "uk_mine" / "__init__.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    cl.annotate(corpus := corpus_of(tmp_path / "c", [UKRAINIAN], "uk"), model="uk_mine")
    assert column(corpus, "lemma")["Діти"] == "своє"


def test_a_model_that_cannot_be_used_changes_nothing(tmp_path):
    corpus = corpus_of(tmp_path / "c", [UKRAINIAN], "uk")
    cl.annotate(corpus)
    before = corpus.tokens()
    (pipeline(tmp_path / "broken", "a") / "config.cfg").write_text("[nlp", encoding="utf-8")
    for model, message in [
        ("uk_nothing", "no model 'uk_nothing'.*installed spaCy pipeline"),
        ("fast", "no model 'fast'"),
        (tmp_path, "config.cfg and meta.json"),
        (3, "name or the folder"),
        (pipeline(tmp_path / "german", "a", "de"), "is for the language 'de'"),
        (tmp_path / "broken", "spaCy cannot load"),
    ]:
        with pytest.raises(cl.CorpusError, match=message):
            cl.annotate(corpus, model=model)
    assert corpus.tokens().equals(before)


def test_a_missing_model_with_no_network_says_what_can_be_had(tmp_path, monkeypatch):
    async def offline(*_):
        raise OSError("no route to host")

    monkeypatch.setenv("CORPUSLAB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(models, "_download", offline)
    with pytest.raises(cl.CorpusError, match=r"internet.*install lt_core_news_md.*cl\.languages"):
        cl.annotate(corpus_of(tmp_path / "c", ["Vaikai skaitė knygas."], "lt"))


@pytest.mark.parametrize(("language", "text", "model"), [("it", ITALIAN, None), ("ru", RUSSIAN, "fast")])
def test_a_document_in_another_language_is_left_untagged_until_it_is_corrected(
    tmp_path, language, text, model
):
    corpus = corpus_of(tmp_path, [text, ENGLISH, "Open data", text], language)
    with pytest.warns(UserWarning, match="1 document in another language"):
        assert cl.annotate(corpus, model=model)["other_language"] == 1
    ids = corpus.documents(["id"])["id"]
    tokens = corpus.tokens()
    english = tokens[tokens["document"] == ids[1]]
    assert english["word"].tolist() == english["lemma"].tolist() == cl.tokenize(ENGLISH, language)
    assert set(english["upos"]) == {"X"} and "NOUN" in set(tokens[tokens["document"] == ids[3]]["upos"])
    assert cl.annotate(corpus, model=model)["annotated_now"] == 0

    corpus.update(pd.DataFrame({"id": [ids[1]], "language": [language]}))
    assert cl.annotate(corpus, model=model)["other_language"] == 0
    assert corpus.tokens(["upos"])["upos"][english.index[-1]] == "PUNCT"


@pytest.mark.parametrize(
    ("text", "language", "expected"),
    [
        (ENGLISH, "it", True),
        ("Діти вчора читали цікаві книжки у міській бібліотеці.", "ru", True),
        (ITALIAN, "it", False),
        ("Smart working", "it", False),
        (f"{ITALIAN} {ENGLISH} {ITALIAN}", "it", False),
        ("Barna leste mange bøker på biblioteket i går, og de likte dem.", "nb", False),
        ("Deca su juče čitala knjige u gradskoj biblioteci u Beogradu.", "hr", False),
        ("Ἐν ἀρχῇ ἦν ὁ λόγος, καὶ ὁ λόγος ἦν πρὸς τὸν θεόν, καὶ θεὸς ἦν ὁ λόγος.", "grc", False),
    ],
)
def test_what_is_surely_another_language(text, language, expected):
    assert is_surely_not(text, language) == expected
