"""Trees and names from a model: how they are made, stored, counted and exported."""

import random

import matplotlib.pyplot as plt
import numpy as np
import polars as pl
import pytest
from small_corpus import add, corpus_of

import corpuslab as cl
from corpuslab.index import annotate
from corpuslab.index.attributes import attribute, head_places
from corpuslab.index.build import open_index
from corpuslab.language import taggers
from corpuslab.language.taggers import names, pipelines, structure

TEXTS = [
    "Il sindaco Mario Rossi ha incontrato a Milano i rappresentanti dell'Unione Europea. Poi è partito.",
    "La giunta approva il bilancio (art. 3) che Giulia Bianchi, appena arrivata da Roma, aveva proposto.",
    "Mario Rossi vive a Milano.",
]
BOTH = {"syntax": True, "entities": True, "workers": 1}


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    made = corpus_of(tmp_path_factory.mktemp("parsed"), TEXTS)
    cl.annotate(made, **BOTH)
    return made


def assert_trees(tokens):
    for _, sentence in tokens.groupby(["document", "sentence"]):
        heads = [0, *sentence["head"]]
        assert heads.count(0) == 2
        assert ((sentence["head"] == 0) == (sentence["deprel"] == "root")).all()
        for word in range(len(heads)):
            for _ in heads:
                word = heads[word]
            assert word == 0


def test_tokens_gain_heads_relations_and_names(corpus):
    last = corpus.where(number=2).tokens()
    assert list(last.columns[-3:]) == ["head", "deprel", "entity"]
    assert last["head"].tolist() == [3, 1, 0, 5, 3, 3]
    assert last["deprel"].tolist() == ["nsubj", "flat:name", "root", "case", "obl", "punct"]
    assert last["entity"].tolist() == ["PER", "PER", "_", "_", "LOC", "_"]
    assert_trees(corpus.tokens())
    index = open_index(corpus)
    places = head_places(index, attribute(index, "head"), index.shards[0])
    assert (places[-6:] - (len(places) - 6)).tolist() == [2, 0, 5 - len(places), 4, 2, 2]


def test_the_moves_are_those_that_spacy_makes():
    from spacy.tokens import Doc

    model = taggers.choose_model("it")
    nlp = pipelines.load_pipeline(model.pipeline, ["tok2vec", "parser", "ner"])
    words = " ".join(TEXTS).replace(".", " .").replace(",", " ,").lower().title().split()
    words += [word.lower() for word in words]
    chance = random.Random(0)
    sentences = [
        words[(at := chance.randrange(len(words))) : at + chance.randrange(1, 40)] for _ in range(150)
    ]
    starts = np.cumsum([0, *map(len, sentences)])[:-1]
    types, ids = np.unique([word for one in sentences for word in one], return_inverse=True)
    taggers.load_tagger(model).network.encode(types.tolist(), ids, np.ones(len(ids), bool), starts)
    reader, shown = structure._reader(model), (pl.Series(types), ids, starts)
    docs = (Doc(nlp.vocab, one, sent_starts=[True] + [False] * (len(one) - 1)) for one in sentences)
    tokens = [token for doc in nlp.pipe(docs) for token in doc]
    ours = reader.trees(*shown).with_columns(reader.names(*shown)).rows()
    theirs = [(t.head.i - t.i, t.dep_.lower(), f"{t.ent_iob_}-{t.ent_type_}".rstrip("-")) for t in tokens]
    assert np.mean([one == other for one, other in zip(ours, theirs, strict=True)]) > 0.995


def test_they_are_added_later_to_a_view_and_only_what_is_missing_is_done(corpus, tmp_path):
    later = add(corpus_of(tmp_path, TEXTS[:2]), TEXTS[2:])
    cl.annotate(later)
    tags, view = later.tokens(), later.where(number=2)
    with pytest.raises(cl.CorpusError, match=r"no syntax yet.*syntax=True"):
        cl.concordance(later, '[deprel="obj"]')
    assert cl.annotate(view, syntax=True)["annotated_now"] == 1
    assert cl.match_counts(view, '[deprel="nsubj"]')["item"].tolist() == ["mario"]
    with pytest.raises(cl.CorpusError, match="no deprel for 2 documents"):
        cl.frequencies(later, "deprel")
    assert cl.annotate(later, syntax=True)["annotated_now"] == 2
    assert cl.annotate(later, entities=True)["annotated_now"] == 3
    assert cl.annotate(later, **BOTH)["annotated_now"] == cl.annotate(later)["annotated_now"] == 0
    assert later.tokens()[tags.columns].equals(tags)
    assert later.tokens().drop(columns="document").equals(corpus.tokens().drop(columns="document"))


def test_they_outlive_the_merging_of_shards(tmp_path, monkeypatch):
    corpus = cl.Corpus(tmp_path, "it")
    for text in TEXTS:
        cl.annotate(add(corpus, [text]), **BOTH)
    before = corpus.tokens()
    monkeypatch.setattr("corpuslab.stages.tidy.SMALL_SHARDS", 2)
    parsed = add(corpus, ["Un gatto dorme."]).where(number=[0, 1, 2])
    assert len(parsed.shards()) == 1
    assert parsed.tokens().equals(before)
    assert cl.annotate(parsed, **BOTH)["annotated_now"] == 0
    assert len(list(tmp_path.glob("tokens/*/annotation/*/attributes/head-*/made/*"))) == 1


def test_any_text_gets_one_tree_a_sentence(tmp_path, monkeypatch):
    monkeypatch.setattr(annotate, "STRETCH_TOKENS", 25)
    chance, words = random.Random(1), [*" ".join(TEXTS).split(), "(", "-", "!", "§", "12,5", "DELIBERA"]
    corpus = corpus_of(
        tmp_path, [" ".join(chance.choices(words, k=size)) for size in range(1, 120, 7)] + ["", "?"]
    )
    corpus.update(corpus.documents(["id"]).assign(language="it"))
    cl.annotate(corpus, **BOTH)
    assert_trees(corpus.tokens())


def test_an_english_contraction_is_one_token_of_the_tree(tmp_path):
    corpus = corpus_of(tmp_path, ["We don't think that John's sister can't visit London in 2020."], "en")
    cl.annotate(corpus, **BOTH)
    assert_trees(tokens := corpus.tokens())
    assert tokens.set_index("word").loc[["don't", "John's", "can't"], "head"].tolist() == [3, 6, 8]
    assert cl.entities(corpus)[["item", "kind"]].to_numpy().tolist() == [["John's", "PER"], ["London", "LOC"]]


def test_russian_has_trees_and_names_whose_forms_can_be_joined(tmp_path):
    texts = ["Вчера Анна Петрова приехала в Москву.", "Москва ждёт гостей. Да!", "Они живут в Москве давно."]
    corpus = corpus_of(tmp_path, texts, "ru")
    with pytest.raises(cl.CorpusError, match="no syntax"):
        cl.annotate(corpus, syntax=True, model="fast")
    cl.annotate(corpus, **BOTH)
    assert_trees(tokens := corpus.tokens())
    assert tokens["head"].tolist()[:7] == [4, 4, 2, 0, 6, 4, 4]
    assert tokens["deprel"].tolist()[:6] == ["advmod", "nsubj", "flat:name", "root", "case", "obl"]
    listed = cl.entities(corpus, unit="lemma")[["item", "kind", "frequency"]]
    assert listed.to_numpy().tolist() == [["Москва", "LOC", 3], ["Анна Петрова", "PER", 1]]


def test_a_pipeline_of_ones_own_goes_on_being_used(tmp_path):
    corpus = corpus_of(tmp_path, ["Mary Smith visited London."], "en")
    model = cl.annotate(corpus, model=pipelines.pipeline_folder("en_core_web_sm"))["model"]
    assert cl.annotate(corpus, **BOTH)["model"] == model
    assert corpus.tokens()["head"].tolist() == [2, 3, 0, 3, 3]
    assert corpus.tokens()["entity"].tolist() == ["PER", "PER", "_", "LOC", "_"]


def test_a_language_without_a_parser_says_so_and_nothing_changes(tmp_path):
    corpus = corpus_of(tmp_path, ["Кіт спить."], "uk")
    with pytest.raises(cl.CorpusError, match=r"no syntax.*cl\.languages"):
        cl.annotate(corpus, syntax=True)
    with pytest.raises(cl.CorpusError, match="no model of it"):
        cl.entities(corpus)
    assert "lemma" not in corpus.tokens()


@pytest.mark.parametrize(
    ("tagged", "kept"),
    [
        ("por/ADP/O la/DET/B-LOC Patria/PROPN/I-LOC de/ADP/I-LOC", "Patria"),
        ("a/ADP/O La/DET/B-GPE Spezia/PROPN/I-GPE ,/PUNCT/I-GPE", "La Spezia"),
        ("de/ADP/B-PERSON Gaulle/PROPN/I-PERSON", "de Gaulle"),
        ("Quiero/VERB/B-MISC art./NOUN/B-ORG 2020/NUM/B-DATE", ""),
        ("北京/NOUN/B-GPE", "北京"),
    ],
)
def test_what_is_plainly_no_part_of_a_name_is_taken_off(tagged, kept):
    words, upos, labels = map(pl.Series, zip(*(one.split("/") for one in tagged.split()), strict=True))
    assert " ".join(words.filter(names.tidied(labels, np.array([0]), words, upos)["entity"] != "_")) == kept


@pytest.mark.parametrize("format", ["conllu", "vertical"])
def test_trees_and_names_come_back_from_an_export(corpus, tmp_path, format):
    back = cl.Corpus(tmp_path / "back", "it")
    cl.ingest(back, cl.export(corpus, tmp_path / "out.gz", format), workers=1)
    assert back.tokens().equals(corpus.tokens())
    assert cl.entities(back).equals(cl.entities(corpus))


def test_a_format_with_no_place_for_names_leaves_them_out(corpus, tmp_path):
    lines = cl.export(corpus, tmp_path / "out.conll", "pawac-conll").read_text(encoding="utf-8").splitlines()
    assert [line.split("\t")[1] for line in lines if "\t" in line] == corpus.tokens()["word"].tolist()


def test_conllu_has_only_the_features_that_ud_permits(corpus, tmp_path):
    text = cl.export(corpus, tmp_path / "out.conllu").read_text(encoding="utf-8")
    features = {row[1]: row[5] for line in text.splitlines() if len(row := line.split("\t")) == 10}
    assert features["art."] == "_"
    assert "Definite" not in features["dell'"] and "Number=Sing" in features["dell'"]
    assert "Definite=Def" in features["il"]


def test_a_lines_sentence_is_found_and_drawn(corpus):
    lines = cl.concordance(corpus, "è partito")
    sentence = cl.tree(corpus, lines.iloc[0])
    assert sentence["word"].tolist() == ["Poi", "è", "partito", "."]
    assert sentence["match"].tolist() == [False, True, True, False]
    assert sentence.equals(cl.tree(corpus, "è partito"))
    assert {"Poi", "aux", "root"} <= {text.get_text() for text in cl.plot.tree(sentence).texts}
    assert "Europea" in {text.get_text() for text in cl.plot.tree(corpus.tokens()).texts}
    labels = cl.plot.entities(cl.entities(corpus)).get_yticklabels()
    assert [label.get_text() for label in labels[:2]] == ["Mario Rossi", "Milano"]
    plt.close("all")
    with pytest.raises(cl.CorpusError, match="Nothing matches"):
        cl.tree(corpus, "ippopotamo")
    with pytest.raises(cl.CorpusError, match="only a part"):
        cl.plot.tree(corpus.tokens(limit=3))
