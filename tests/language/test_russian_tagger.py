"""Russian in context. Expected analyses are the grammar's."""

import random

import numpy as np
import polars as pl
import pytest
import treebanks
from natashas_answers import stock_tagger
from small_corpus import corpus_of

import corpuslab as cl
from corpuslab import models
from corpuslab.language import taggers
from corpuslab.language.taggers import opencorpora, slovnet

CASES = [
    ("Завод выпускает трубы из нержавеющей стали.", "стали", "сталь", "NOUN", "Case=Gen"),
    ("Дети стали читать больше.", "стали", "стать", "VERB", "Number=Plur"),
    ("ЦЕНЫ НА ТРУБЫ ИЗ СТАЛИ ВЫРОСЛИ В МОСКВЕ", "МОСКВЕ", "Москва", "PROPN", "Case=Loc"),
    ("Об этом заявил Дмитрий Песков.", "Песков", "Песков", "PROPN", "Case=Nom"),
    ("Это данные Министерства обороны.", "Министерства", "министерство", "NOUN", "Case=Gen"),
    ("Он написал письмо Акылбеку Алымбекову.", "Алымбекову", "Алымбеков", "PROPN", "Case=Dat"),
    ("Он родился в 1995 году.", "1995", "1995", "ADJ", ""),
    ("Пришли 15 человек.", "15", "15", "NUM", ""),
    ("Мы желаем вам счастья.", "счастья", "счастье", "NOUN", "Case=Gen"),
    ("Это один из крупнейших банков.", "крупнейших", "крупнейший", "ADJ", "Degree=Sup"),
    ("Экипаж подводной лодки спасён.", "подводной", "подводный", "ADJ", "Gender=Fem"),
    ("Магазин был закрыт полицией.", "закрыт", "закрыть", "VERB", "Variant=Short"),
    ("Они должны вернуть деньги.", "должны", "должен", "ADJ", "Variant=Short"),
    ("Это записано в бюджете-2012.", "бюджете-2012", "бюджет-2012", "NOUN", "Case=Loc"),
    ("Мы видели старый за́мок.", "за́мок", "замок", "NOUN", "Case=Acc"),
    ("Ура #рыбалканаволге", "#рыбалканаволге", "#рыбалканаволге", "X", ""),
]


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    made = corpus_of(
        tmp_path_factory.mktemp("ru"), [case[0] for case in CASES], "ru", text_number=range(len(CASES))
    )
    cl.annotate(made, workers=1)
    return made


@pytest.mark.parametrize("number", range(len(CASES)))
def test_a_word_is_read_in_its_context(corpus, number):
    _, word, lemma, upos, feature = CASES[number]
    found = corpus.where(text_number=number).tokens().set_index("word").loc[word]
    assert (found["lemma"], found["upos"]) == (lemma, upos) and feature in found["feats"]


def test_the_network_gives_slovnets_answers(monkeypatch):
    monkeypatch.setattr(slovnet, "ROWS_AT_ONCE", 7)
    # We also know a word with ё by its usual spelling.
    sentences = [cl.tokenize(case[0].replace("ё", "е"), "ru") for case in CASES]
    sentences += [["Да"], ["Санкт-Петербург", "iPhone", "X", "«", "?!", "-5", "№", "😀", "МегаФон", "СИЗО-6"]]
    words = sorted({word for sentence in sentences for word in sentence})
    ids = np.array([words.index(word) for sentence in sentences for word in sentence])
    network = slovnet.Slovnet("morph")
    vectors = network.encode(words, ids, np.cumsum([0, *map(len, sentences)])[:-1])
    ours = [network.labels[label] for scores in network.scores(vectors) for label in scores.argmax(axis=1)]
    tagger = stock_tagger()
    assert ours == [token.tag for sentence in sentences for token in tagger(sentence).tokens]


def test_any_token_gets_an_analysis(tmp_path):
    chance = random.Random(0)
    pieces = [*"аяЁЪьй-'.#@/_1²IXa\u0301\u00adІґ«`", "ов", "стали", "-2012", "СССР", " ", " ", " "]
    corpus = corpus_of(
        tmp_path, ["Мы читали эти слова. " * 500 + "".join(chance.choices(pieces, k=6000))], "ru"
    )
    cl.annotate(corpus, workers=1)
    tokens = corpus.tokens()
    assert tokens.notna().all(axis=None) and (tokens != "").all(axis=None) and tokens["upos"].nunique() > 8


def test_the_fast_model_needs_no_download(tmp_path, monkeypatch):
    async def offline(*arguments):
        raise OSError("no network")

    monkeypatch.setenv("CORPUSLAB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(models, "_download", offline)
    corpus = corpus_of(tmp_path / "c", [CASES[0][0]], "ru")
    with pytest.raises(cl.CorpusError, match=r'internet.*model="fast"'):
        cl.annotate(corpus)
    cl.annotate(corpus, model="fast")
    assert "стать" in set(corpus.tokens()["lemma"])


def test_the_half_of_gsd_that_was_set_aside(shared_data, tmp_path):
    text, gold = treebanks.read_treebank(shared_data / "treebanks" / "ru_gsd-dev.conllu.gz")
    scores = treebanks.score(treebanks.second_half(gold), treebanks.annotated(text, tmp_path, "ru"))
    assert scores["upos"] >= 96 and scores["lemma"] >= 96.5


def test_a_guess_that_is_used_again_is_the_one_that_pymorphy_would_make():
    chance = random.Random(0)
    starts = ["", "б", "ку", "зыр", "шмак", "хрюмб", "жвырка", "по", "наи", "не", "псевдо", "кто-"]
    ends = ["нова", "новым", "рске", "людей", "елки", "ейший", "кошка", "вкать", "овна", "шёл", "ым", "ий"]
    words = ["".join([*chance.choices(starts, k=2), chance.choice(ends)]) for _ in range(2500)]
    words = pl.Series([*words, *map(str.capitalize, words)])
    tagger, plain = (opencorpora.Tagger(taggers.choose_model("ru", "fast")) for _ in range(2))
    plain.unread = lambda form: 0
    assert tagger.analyse_types(words).rows() == list(map(plain.analyse, words))
    assert 100 < len(tagger.guesses) < words.n_unique() / 2
