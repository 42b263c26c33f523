import datetime as dt
import importlib
import os
import sys

import pandas as pd
import polars as pl
import pytest
import treebanks
from babel import localedata
from babel.dates import format_date
from hypothesis import given, settings
from hypothesis import strategies as st

import corpuslab as cl
from corpuslab.formats.detect import encoding_of
from corpuslab.formats.html.read import read_html
from corpuslab.language import libraries, segmenters
from corpuslab.language.chunks import cut_chunk, cut_chunks
from corpuslab.language.dates import find_dates, parse_date, parse_period
from corpuslab.language.normalize import INVISIBLE, fold_case, fold_word
from corpuslab.language.resources import known_languages


def corpus_of(folder, language, *texts):
    corpus = cl.Corpus(folder / language, language)
    cl.ingest(corpus, pd.DataFrame({"text": texts}))
    return corpus


def listed(corpus, **options):
    return dict(cl.frequencies(corpus, **options)[["item", "frequency"]].to_numpy())


def hits(corpus, query):
    return list(cl.concordance(corpus, query)["match"])


@pytest.mark.parametrize(
    ("language", "text", "tokens"),
    [
        ("fr", "L'amour qu’il a, jusqu'à aujourd'hui", "L' amour qu’ il a , jusqu' à aujourd'hui"),
        ("fr", "A-t-il dit-elle donne-le-moi va-t'en", "A -t-il dit -elle donne -le -moi va -t' en"),
        ("fr", "rendez-vous Mars-la-Tour celui-ci M. Roux", "rendez-vous Mars-la-Tour celui-ci M. Roux"),
        ("ca", "L'home del col·legi porta'l i dóna-li", "L' home del col·legi porta 'l i dóna -li"),
        ("ro", "într-o zi s-a dus", "într- o zi s- a dus"),
        ("lb", "d'Sprooch", "d' Sprooch"),
        ("de", "z.B. 5 Mio. auf diese Art.", "z.B. 5 Mio. auf diese Art ."),
        ("es", "El Sr. Paz fue al mar.", "El Sr. Paz fue al mar ."),
        ("nl", "o.a. zo'n auto's", "o.a. zo'n auto's"),
        ("uk", "м'ясо, сім’я", "м'ясо , сім’я"),
        ("he", 'שָׁלוֹם צה"ל.', 'שָׁלוֹם צה"ל .'),
        ("ar", "كَتَبَ، الوَلَدُ؟", "كَتَبَ ، الوَلَدُ ؟"),
        ("fa", "می\u200cروم", "می\u200cروم"),
        ("zh", "我们在2020年学习COVID-19知识。", "我们 在 2020 年 学习 COVID-19 知识 。"),
        ("ja", "私は東京で寿司を食べました。", "私 は 東京 で 寿司 を 食べ まし た 。"),
        ("th", "ภาษาไทยสวยงาม", "ภาษา ไทย สวยงาม"),
        ("it", "\u200eart\u200b. \u200f co\u00admune\ufeff,", "art\u200b. co\u00admune ,"),
    ],
)
def test_tokens(language, text, tokens):
    assert cl.tokenize(text, language) == tokens.split()
    assert [token for one in cl.sentences(text, language) for token in one] == tokens.split()


@pytest.mark.parametrize(
    ("language", "marked"),
    [
        (
            "de",
            "Am 3. Oktober sagte Dr. Müller, dass z. B. ca. 5 Mio. Euro fehlen. |Er wurde 3. |Das war gut.",
        ),
        ("de", "Er ging. |»Komm!« |Sie kam im 19. Jahrhundert."),
        ("fr", "M. Roux dit : « Viens ! » |Il vint."),
        ("es", "Vino la Sra. Gil. |¿Por qué? |¡No sé!"),
        ("da", "Det var bl.a. den 3. Maj. |Så gik han."),
        ("hr", "Bilo je to 2020. godine. |Onda ne."),
        ("el", "Τι κάνεις; |Καλά."),
        ("hi", "यह घर है। |वह बड़ा है।"),
        ("am", "ሰላም ነው። |ደህና ነኝ።"),
        ("zh", "他来了。|“你好吗？”|2020年很好！|是的"),
        ("ja", "「行く。」と言った。|雨だ。"),
    ],
)
def test_sentences(language, marked):
    expected = [cl.tokenize(sentence, language) for sentence in marked.split("|")]
    assert cl.sentences(marked.replace("|", ""), language) == expected


def test_an_elided_article_hides_no_noun(tmp_path):
    corpus = corpus_of(tmp_path, "fr", "L'amour, d’amour, un amour. Mon coeur et ton CŒUR, dit-il.")
    assert listed(corpus, stop_words=True) == {"amour": 3, "cœur": 2, "dit": 1}
    assert hits(corpus, "l'amour") == ["L'amour"]
    assert len(hits(corpus, "amour")) == 3
    assert hits(corpus, "coeur") == hits(corpus, "cœur") == ["coeur", "CŒUR"]


def test_stop_words(tmp_path):
    corpus = corpus_of(tmp_path, "es", "El Estado y los pueblos de la nación están en paz.")
    assert set(listed(corpus, stop_words=True)) == {"estado", "pueblos", "nación", "paz"}
    assert cl.terms("Jag får och far är här", "sv", stop_words=False)[1::2] == ["får", "far", "här"]
    with pytest.warns(UserWarning, match="no list of stop words for 'cy'"):
        assert cl.terms("y tŷ", "cy") == ["y", "tŷ"]


@pytest.mark.parametrize(
    ("language", "text", "kept"),
    [
        ("nb", "Folk i landet og mennesker på stedet", "folk landet mennesker stedet"),
        ("no", "Folk i landet", "folk landet"),
        ("sv", "Ett beslut om dagen", "beslut dagen"),
        ("uk", "Мати і час", "мати час"),
    ],
)
def test_content_words_in_spacys_lists_are_kept(tmp_path, language, text, kept):
    assert set(listed(corpus_of(tmp_path, language, text), stop_words=True)) == set(kept.split())


@pytest.mark.parametrize(
    ("language", "forms"), [("tr", "kitap kitaplar"), ("fr", "aimée aimer"), ("nb", "bilen biler")]
)
def test_stems(language, forms):
    first, second = cl.terms(forms, language, stem=True)
    assert first == second


def test_turkish_has_two_letters_i(tmp_path):
    corpus = corpus_of(tmp_path, "tr", "İskele iskele İSKELE Irmak ırmak IRMAK irmak")
    assert listed(corpus) == {"iskele": 3, "ırmak": 3, "irmak": 1}
    for query in ["iskele", "İSKELE", "İsk*", '[word="İSK.*"%c]', "IRMAK", '[word="Ir.*"%c]']:
        assert len(hits(corpus, query)) == 3, query


@pytest.mark.parametrize(
    ("language", "written", "folded"),
    [
        ("el", "ΟΔΌΣ οδόσ σ' σε", "οδός οδός σ' σε"),
        ("de", "Maße Masse STRAẞE Auf\u200clage", "maße masse straße auflage"),
        ("en", "İstanbul Iris", "istanbul iris"),
        ("ru", "за\u0301мок зáмок мой ёж мои\u0306 е\u0308\u0301ж", "замок замок мой ёж мой ёж"),
        ("uk", "Украї\u0301на мʼясо", "україна м'ясо"),
        ("mk", "ѓавол сѐ к\u0301е", "ѓавол сѐ ќе"),
        ("fr", "e\u0301té ﬁn Jean\u2011Paul", "été fin jean-paul"),
        ("fa", "می\u200cروم كتـاب", "می\u200cروم کتاب"),
    ],
)
def test_folding(language, written, folded):
    assert fold_case(pl.Series(written.split()), language).to_list() == folded.split()


LETTERS = [*"aIİıΣσςéáоиеё-‑’'.ﬁŒ中ｶﾞیي\u0301\u0306\u200b\u00ad\u200c\u200d\u0640\u0958", "oeu"]


@given(
    st.lists(st.lists(st.sampled_from(LETTERS), min_size=1, max_size=5).map("".join), min_size=20),
    st.sampled_from(["en", "tr", "fr", "ru", "fa"]),
)
@settings(max_examples=60, derandomize=True)
def test_lists_and_queries_fold_alike(words, language):
    assert fold_case(pl.Series(words), language).to_list() == [fold_word(one, language) for one in words]


PIECES = [
    *"-'’.,。( \u00a0\u200b\u00ad1",
    "l",
    "dit",
    "il",
    "t",
    "s",
    "qu",
    "中国",
    "𠀀",
    "です",
    "ไทย",
    "Dr",
]


@given(
    st.lists(st.lists(st.sampled_from(PIECES), max_size=6).map("".join), min_size=30),
    st.sampled_from(["fr", "ca", "ro", "zh", "ja", "th"]),
)
@settings(max_examples=60, derandomize=True, deadline=None)
def test_the_quick_cuts_agree_with_the_grammar_and_lose_nothing(chunks, language):
    def seen(text):
        return [one for one in text if not one.isspace() and one not in INVISIBLE]

    cuts = cut_chunks(pl.Series(chunks), language)
    tokens = cuts.types.gather(cuts.ids).to_list()
    for chunk, first, count in zip(chunks, cuts.firsts, cuts.counts, strict=True):
        assert tuple(tokens[first : first + count]) == cut_chunk(chunk, language)
        assert seen("".join(cut_chunk(chunk, language))) == seen(chunk)


@pytest.mark.parametrize(
    ("language", "word", "written"),
    [
        ("ru", "замок", ["за\u0301мок", "за\u200bмок", "за\u00adмок", "за\u2060мок"]),
        ("en", "office", ["oﬃce", "ofﬁce", "of\u200efice", "of\u200dfice"]),
        ("it", "ex-sindaco", ["ex\u2011sindaco", "ex\u2010sindaco", "ex-\u200bsindaco"]),
    ],
)
def test_no_mark_hides_a_word(tmp_path, language, word, written):
    texts = [f"{n} uno \u200f «\u200e{form}\u200b due» tre." for n, form in enumerate(written)]
    corpus = corpus_of(tmp_path, language, *texts)
    assert listed(corpus)[word] == listed(corpus, unit="term")[word] == len(written)
    for query in [word, written[0], f"{word[:4]}*", f'"{word}"', f'[word="{word[:-1]}."]', f'"{word}"%c']:
        assert hits(corpus, query) == written, query
    assert hits(corpus, f'"{word}" "due"') == [f"{form}\u200b due" for form in written]
    assert len(hits(corpus, '"uno" "«"')) == len(written)
    quoted = cl.quoted_ngrams(corpus, n=2, script=False)
    assert quoted[["phrase", "frequency"]].to_numpy().tolist() == [[f"{word} due", len(written)]]
    if language != "it":  # whose model is fetched
        cl.annotate(corpus, workers=1)
        assert hits(corpus, f'[lemma="{word}"]') == written


@pytest.mark.parametrize(
    ("language", "text", "phrase"),
    [
        ("zh", "我们在北京大学学习中文。他是研究生，研究生命的起源。中国人民喜欢中文。", "学习中文"),
        ("ja", "東京都に行きました。京都では食べなかったので、東京で食べたい。", "東京で食べ"),
        ("fr", "Va-t-il à l'eau ? Dis-le-lui, M. Roux, c'est-à-dire qu'il l'a.", "à l'eau"),
    ],
)
def test_every_item_of_a_list_is_found_as_often(tmp_path, language, text, phrase):
    corpus = corpus_of(tmp_path, language, text)
    for n in (1, 2):
        for item, frequency in listed(corpus, n=n).items():
            assert len(hits(corpus, item)) == frequency, item
    assert hits(corpus, phrase) == [phrase]
    assert hits(corpus, f"{phrase[0]}*")


def test_keywords_are_no_artefacts_of_the_references_tokens(tmp_path):
    chinese = cl.keywords(corpus_of(tmp_path, "zh", "熊猫很好。" * 5))
    assert list(chinese["item"]) == ["熊猫", "很好"]
    french = cl.keywords(corpus_of(tmp_path, "fr", "Le berger, dit-il. " * 500 + "Lui-même."))
    assert french["item"][0] == "berger" and "lui-même" not in set(french["item"])


def test_a_missing_segmenter_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "icu4py.breakers", None)
    segmenters.segmenter.cache_clear()
    with pytest.raises(cl.CorpusError, match=r"corpuslab\[segmenter\]"):
        cl.tokenize("ພາສາລາວ", "lo")


@pytest.mark.parametrize(
    ("typed", "meant"), [("French", "fr"), ("Deutsch", "de"), ("fra", "fr"), ("ger", "de"), ("jp", "ja")]
)
def test_a_wrong_code_is_led_to_the_right_one(tmp_path, typed, meant):
    with pytest.raises(cl.CorpusError, match=f"write '{meant}'"):
        cl.Corpus(tmp_path / "new", typed)
    assert not (tmp_path / "new").exists()


def test_codes():
    with pytest.raises(cl.CorpusError, match=r"cl\.languages"):
        cl.tokenize("a", "xx")
    assert cl.terms("og bilen", "no") == cl.terms("og bilen", "nb") == ["bilen"]
    assert cl.tokenize("a, b", "und") == cl.tokenize("a, b", "nah") == ["a", ",", "b"]


def test_every_listed_language_is_cut_and_has_what_is_listed():
    rows = known_languages()
    assert len(rows) > 300
    for row in rows:
        language = row["language"]
        assert cl.tokenize("Kalimera, wombat!", language) == ["Kalimera", ",", "wombat", "!"]
        assert bool(libraries.stop_words(language)) == row["stop_words"]
        if row["stop_words"]:
            assert len(cl.sentences("Kalimera wombat. Salaam 12.", language)) == 2, language
            assert cl.terms("Wombat", language) == ["wombat"]


@pytest.mark.parametrize("language", ["de", "nl", "sv", "da", "hu", "sl", "fr", "la"])
def test_what_is_read_from_spacys_files_is_what_spacy_has(language):
    defaults = importlib.import_module("spacy.util").get_lang_class(language).Defaults
    assert set(libraries.stop_words(language)) == defaults.stop_words
    theirs = {one.lower() for one in defaults.tokenizer_exceptions if one.replace(".", "").isalpha()}
    theirs = {one for one in theirs if one.endswith(".") and len(one) > 2}
    assert theirs and theirs <= libraries._abbreviations(language)


def test_dates_as_each_language_writes_them():
    for language in filter(localedata.exists, set(libraries.spacy_codes()) - {"ht"}):  # no names in the CLDR
        for month in range(1, 13):
            day = dt.date(2020, month, 13)
            assert parse_date(format_date(day, "long", locale=language), language)[0] == day, language


@pytest.mark.parametrize(
    ("language", "written", "month"),
    [
        ("hr", "1. listopada 2020.", 10),
        ("pl", "1 listopada 2020", 11),
        ("cs", "1. listopadu 2020", 11),
        ("fr", "le 1er fevrier 2020", 2),
        ("de", "Wien, 1. Jänner 2020", 1),
        ("es", "1 de sept. del 2020", 9),
        ("tr", "1 NİSAN 2020", 4),
        ("ja", "令和の2020年3月1日に", 3),
    ],
)
def test_month_names(language, written, month):
    assert [date for *_, date in find_dates(written, language)] == [dt.date(2020, month, 1)]


def test_a_date_in_another_language_than_the_corpus(tmp_path):
    rows = {"text": ["Jedan", "Jeden"], "date": "3 listopada 2020", "language": ["hr", "pl"]}
    cl.ingest(corpus := cl.Corpus(tmp_path, "pl"), pd.DataFrame(rows))
    assert [date.month for date in corpus.documents(["date"])["date"]] == [10, 11]
    assert parse_date("3 février 2020", "it")[0] == dt.date(2020, 2, 3)
    assert parse_period("2020年3月", "zh") == (dt.date(2020, 3, 1), "month")
    page = f'<html lang="hr"><h1>Naslov</h1><time>3. listopada 2020.</time><p>{"Ovo je tekst. " * 40}</p>'
    assert read_html(page.encode(), "pl").date == dt.date(2020, 10, 3)


@pytest.mark.parametrize(
    ("language", "text", "encoding"),
    [
        ("cs", "Příliš žluťoučký kůň", "cp1250"),
        ("tr", "Işık ve ağaç", "cp1254"),
        ("el", "Καλημέρα κόσμε", "cp1253"),
        ("ja", "東京に行きました", "shift_jis"),
    ],
)
def test_old_encodings(language, text, encoding):
    assert text.encode(encoding).decode(encoding_of(text.encode(encoding), language)) == text


@pytest.mark.parametrize(("name", "least"), [("zh_gsdsimp", 75), ("ja_gsd", 90), ("fr_sequoia", 98)])
def test_tokens_of_the_treebanks(shared_data, name, least):
    scores = treebanks.token_scores(shared_data / "treebanks" / f"{name}-dev.conllu.gz")
    assert scores["tokens"] >= least


def as_previous(corpus):
    """Gives the index the name that the previous tokeniser's had."""
    (corpus.path / "tokens" / "v4").rename(previous := corpus.path / "tokens" / "v3")
    return cl.Corpus(corpus.path), previous


@pytest.mark.parametrize(("text", "is_kept"), [("The cats slept.", True), ("The ca\u200bts slept.", False)])
def test_annotation_outlasts_the_previous_tokeniser_if_the_tokens_do(tmp_path, text, is_kept):
    cl.annotate(corpus := corpus_of(tmp_path, "en", text), workers=1)
    corpus, previous = as_previous(corpus)
    assert cl.annotate(corpus, workers=1)["annotated_now"] == (not is_kept)
    assert not previous.exists()


@pytest.mark.parametrize("language", ["en", "fr"])
def test_a_read_only_corpus_of_the_previous_tokeniser_is_counted(tmp_path, monkeypatch, language):
    before = listed(corpus := corpus_of(tmp_path, language, "l'amour et la mer"))
    corpus, previous = as_previous(corpus)
    monkeypatch.setattr(os, "access", lambda path, mode: path != previous.parent)  # root may write anywhere
    assert listed(corpus) == before
    assert list(previous.parent.glob("v*")) == [previous]
