import random
from collections import Counter

import pytest
from small_corpus import add, corpus_of

import corpuslab as cl
from corpuslab.analyse.lexis import frequencies
from corpuslab.index import counts

WORDS = ["il", "Il", "atto", "ATTO", "atti", "è", "e", "dell'", "dell’", ",", ".", "società", "SOCIETA'"]
WORDS += ["12", "marzo", "1991", "12/3/1991"]


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    chance, made = random.Random(0), cl.Corpus(tmp_path_factory.mktemp("counted"))
    for _ in range(3):
        texts = [
            " ".join(chance.choices([*WORDS, "12 marzo 1991"], k=chance.randrange(40))) for _ in range(20)
        ]
        add(made, texts, source=chance.choices("abc", [6, 3, 1], k=20))
    return made


def ngrams(text, n):
    for sentence in cl.sentences(text, "it"):
        words = [word.lower().replace("’", "'") for word in sentence]
        runs = zip(*(words[start:] for start in range(n)), strict=False)
        yield from (" ".join(run) for run in runs if not {",", "."} & set(run))


def assert_counts(table, documents):
    frequency = Counter(item for items in documents for item in items)
    holders = Counter(item for items in documents for item in set(items))
    expected = sorted(
        ([item, count, holders[item]] for item, count in frequency.items()), key=lambda r: (-r[1], r[0])
    )
    assert table[["item", "frequency", "documents"]].to_numpy().tolist() == expected


@pytest.mark.parametrize("n", [1, 2, 3, 5])
@pytest.mark.parametrize("where", [{}, {"source": "c"}, {"source": ["a", "b"]}])
def test_words_agree_with_a_plain_count(corpus, n, where):
    view = corpus.where(**where)
    assert_counts(cl.frequencies(view, n=n), [list(ngrams(text, n)) for text in view.documents()["text"]])


@pytest.mark.parametrize("unit", ["term", "stem"])
@pytest.mark.parametrize("stop_words", [False, True, ["atto"]])
def test_terms_agree_with_those_of_each_text(corpus, unit, stop_words):
    documents = [
        cl.terms(text, "it", unit == "stem", stop_words=stop_words) for text in corpus.documents()["text"]
    ]
    assert_counts(cl.frequencies(corpus, unit, stop_words=stop_words), documents)


def test_a_date_does_not_run_from_one_document_into_the_next(tmp_path):
    table = cl.frequencies(corpus_of(tmp_path, ["atto 12 marzo", "1991 atto 1 maggio 2020 fine"]), "term", 2)
    assert set(table["item"]) == {"atto 12", "12 marzo", "1991 atto", "atto 2020-05-01", "2020-05-01 fine"}


@pytest.mark.parametrize("bits", [2, 6, 25])
def test_limits_change_no_row_however_coarse_the_sieve(corpus, monkeypatch, bits):
    whole = cl.frequencies(corpus, n=2, dispersion=True)
    monkeypatch.setattr(frequencies, "SIEVE_BITS", bits)
    assert cl.frequencies(corpus, n=2, dispersion=True).equals(whole)
    assert cl.frequencies(corpus, n=2, dispersion=True, limit=7).equals(whole.head(7))
    assert cl.frequencies(corpus, n=2, dispersion=True, min_frequency=5).equals(
        whole[whole["frequency"] >= 5]
    )
    assert cl.frequencies(corpus)["per_million"].sum() == pytest.approx(1e6)


def test_dispersion_is_griess(tmp_path):
    sizes = [9, 10, 10, 10, 11]
    texts = [" ".join(["a"] * count + ["b"] * (size - count)) for count, size in enumerate(sizes, 1)]
    corpus = add(corpus_of(tmp_path, texts[:3], source=list("xyx")), texts[3:], source=list("yx"))
    row = cl.frequencies(corpus, dispersion=True).set_index("item").loc["a"]
    assert (row["dp"], row["dp_norm"]) == pytest.approx((0.18, 0.2195), abs=5e-5)
    row = cl.frequencies(corpus, dispersion="source").set_index("item").loc["a"]
    assert row["dp"] == pytest.approx(abs(9 / 15 - 30 / 50))


def test_a_language_without_data_is_counted(tmp_path):
    corpus = corpus_of(tmp_path, ["Bir kedi, bir köpek."], "az")
    assert cl.frequencies(corpus).iloc[0][["item", "frequency"]].tolist() == ["bir", 2]
    with pytest.raises(cl.CorpusError, match="no tagger"):
        cl.frequencies(corpus, "lemma")


def test_too_little_or_the_wrong_thing_gets_a_plain_message(tmp_path):
    corpus = cl.Corpus(tmp_path)
    with pytest.raises(cl.CorpusError, match="no documents"):
        cl.frequencies(corpus)
    with pytest.raises(cl.CorpusError, match="no words"):
        cl.frequencies(add(corpus, ["", "..."]))
    assert cl.frequencies(add(corpus, ["uno"]), n=3, dispersion=True).empty
    assert cl.frequencies(corpus, dispersion=True).notna().all(axis=None)
    for options, message in [
        ({"unit": "lemma"}, "cl.annotate"),
        ({"unit": "words"}, "Did you mean 'word'"),
        ({"n": 0}, "whole number"),
        ({"dispersion": "sorce"}, "Did you mean 'source'"),
    ]:
        with pytest.raises(cl.CorpusError, match=message):
            cl.frequencies(corpus, **options)


def test_a_large_corpus_s_short_cuts_change_no_count(tmp_path, monkeypatch):
    monkeypatch.setattr(counts, "SUMMED_SHARDS", 2)
    monkeypatch.setattr(frequencies, "PRESORTED", 0)
    monkeypatch.setattr("corpuslab.index.numbering.UNSTORED_ROWS", 0)
    monkeypatch.setattr(counts, "is_small", lambda *_: False)
    chance, made = random.Random(1), cl.Corpus(tmp_path)
    add(made, ["il " * 70_000, "e " * 80_000], source="a", batch=0)  # more than 16 bits hold
    for batch in range(1, 7):
        texts = [" ".join(chance.choices([*WORDS, f"nuovo{batch}"], k=20)) for _ in range(10)]
        add(made, texts, source=chance.choices("ab", [4, 1], k=10), batch=batch)
        for view in (made, made.where(source="b"), made.where(source="a", batch=list(range(1, 7)))):
            texts = view.documents()["text"]
            if len(texts):
                words = [[w.lower().replace("’", "'") for w in cl.tokenize(text)] for text in texts]
                for stop_words in ([], ["il"], []):  # the last is read from what the first stored
                    kept = [[w for w in one if w not in [",", ".", *stop_words]] for one in words]
                    assert_counts(cl.frequencies(view, stop_words=stop_words), kept)
    assert list(tmp_path.glob("derived/cache/word-counts/*/*/*")) and list(
        tmp_path.glob("derived/cache/spelling/*/*/*")
    )
