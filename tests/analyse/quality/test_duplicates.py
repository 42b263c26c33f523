import random
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from newsroom import WORDS, add, item, news, prose, rows

import corpuslab as cl
from corpuslab.analyse.quality import duplicates, minhash


def shingles(words):
    return {tuple(words[start : start + 5]) for start in range(max(len(words) - 4, 1))} if words else set()


@given(st.lists(st.lists(st.integers(1, 3), max_size=9), max_size=5))
def test_shingles_are_equal_just_where_their_words_are(texts):
    words = minhash.mixed(np.array([word for text in texts for word in text], np.uint64) * minhash.ODD)
    values, _ = minhash.shingles(words, np.array(list(map(len, texts)), np.int64))
    plain = [tuple(text[n : n + 5]) for text in texts if text for n in range(max(len(text) - 4, 1))]
    assert len(set(zip(plain, values, strict=True))) == len(set(plain)) == len(set(values))


@pytest.mark.parametrize("threshold", [0.5, 0.8])
def test_against_an_exact_comparison(tmp_path, threshold):
    chance, texts = random.Random(1), []
    for seed in range(120):
        words = prose(seed, chance.choice([8, 14, 40, 300])).split()
        for _ in range(4):
            texts.append(" ".join(words))
            words = [*words, chance.choice(WORDS)]
            words[chance.randrange(len(words))] = (
                chance.choice([words[0], *WORDS]) if len(words) > 30 else words[0]
            )
            words = words if len(words) > 30 else [*texts[-1].split(), chance.choice(WORDS)]
    corpus = add(news(tmp_path, texts[:201]), texts[201:])
    ids, sets = corpus.documents(["id"])["id"].tolist(), [shingles(text.split()) for text in texts]
    every = {
        (ids[b], ids[a]): len(sets[a] & sets[b]) / len(sets[a] | sets[b])
        for a, b in combinations(range(480), 2)
        if b - a < 4
    }
    exact = {pair: value for pair, value in every.items() if value >= threshold}
    found = {
        (a, b): v
        for a, b, v in rows(
            cl.duplicates(corpus, threshold, all_pairs=True), "id", "duplicate_of", "similarity"
        )
    }
    assert found.items() <= exact.items() and len(found) >= 0.98 * len(exact) > 200
    for id, similarity in rows(cl.duplicates(corpus, threshold), "id", "similarity"):
        assert similarity == max(value for (later, _), value in found.items() if later == id)


def test_the_original_is_the_earliest_and_empty_texts_repeat_nothing(tmp_path):
    items = [item("Да, конечно!", "2010-01-02"), item("да конечно", "2010-01-01"), "", "", "…", "…"]
    corpus = news(tmp_path, items)
    ids = corpus.documents(["id"])["id"]
    assert rows(cl.duplicates(corpus), "id", "duplicate_of", "similarity") == [(ids[0], ids[1], 1)]


def test_the_view_is_never_stale(tmp_path):
    corpus = news(tmp_path, [item(prose(1), "2010-01-01"), item(prose(1), "2010-01-02")])
    first, second = corpus.documents(["id"])["id"]
    view = corpus.where(duplicate=False)

    def kept():
        return view.documents(["id"])["id"].tolist()

    assert kept() == [first]
    corpus.exclude(first)
    assert kept() == [second]
    corpus.restore()
    corpus.update(corpus.documents(["id"]).assign(date=["2011-01-01", "2010-01-02"]))
    assert kept() == [second]
    add(corpus, [item(prose(1) + " ещё", "2009-01-01")])
    assert len(kept()) == 1 and second not in kept()


def test_a_views_duplicates_are_those_within_the_view(tmp_path):
    texts = [(1, "a.ru", ""), (1, "b.ru", " ещё"), (2, "b.ru", ""), (2, "b.ru", ""), (1, "b.ru", " ещё")]
    corpus = news(
        tmp_path,
        [item(prose(seed) + end, f"2010-01-0{day}", site) for day, (seed, site, end) in enumerate(texts, 1)],
    )

    def days(view):
        return view.documents(["date"])["date"].dt.day.tolist()

    for part in ({"source": "b.ru"}, {"start": "2010-01-02"}):
        assert cl.duplicates(corpus.where(**part))["date"].dt.day.tolist() == [4, 5]
        assert days(corpus.where(**part).where(duplicate=True)) == [4, 5]
        assert days(corpus.where(duplicate=False, **part)) == [2, 3]
        assert days(corpus.where(duplicate=False).where(**part)) == [3]  # a later call only narrows
    assert days(corpus.where(duplicate=False, query="ещё")) == [2]
    assert days(corpus.where(duplicate=True).where(query="ещё")) == [2, 5]


def test_damaged_files_are_made_again(tmp_path):
    corpus = news(tmp_path, [prose(1), prose(1) + " ещё"])
    before = cl.duplicates(corpus)
    for file in (corpus.path / "derived").rglob("*.*"):
        if file.is_file():
            file.write_bytes(b"broken")
    assert len(before) == 1 and cl.duplicates(corpus).equals(before)


def test_a_heap_of_alike_texts_is_not_compared_pair_by_pair(tmp_path):
    later, _ = minhash.candidates(np.zeros((3000, minhash.BINS), np.uint8), 0.8, 32)
    assert len(later) <= 32 * 3000
    corpus = news(tmp_path, [f"{prose(1)} {number % 1000}" for number in range(2000)])
    assert len(cl.duplicates(corpus)) == 1999


def test_inflated_words(tmp_path):
    corpus = news(tmp_path, [*map(prose, range(30)), *["Реклама " * 3 + prose(99)] * 6])
    assert rows(cl.inflated_words(corpus, 1), "item", "frequency", "without_duplicates") == [
        ("реклама", 18, 3)
    ]


def test_real_news(tmp_path, shared_data):
    corpus = cl.Corpus(tmp_path, "ru")
    cl.ingest(corpus, shared_data / "news" / "ng.jsonl.gz", workers=1)
    table = corpus.documents(["id", "text"])
    assert set(table["id"][table["text"].duplicated()]) <= set(cl.duplicates(corpus)["id"])
    assert set(cl.audit(corpus)["check"]) == {"duplicates", "garbled encoding"}


@pytest.mark.parametrize("seed", range(2))
def test_a_growing_corpus_has_the_duplicates_that_a_search_of_all_finds(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(duplicates, "FEW_DOCUMENTS", 90)
    chance = random.Random(seed)

    def items(count, days):
        texts = (f"{prose(chance.randrange(25))} {prose(chance.randrange(4), 3)}" for _ in range(count))
        return [
            item(text, f"2020-01-{chance.choice(days):02}", time=f"{chance.randrange(24):02}:00")
            for text in texts
        ]

    corpus = news(tmp_path, [*items(100, range(1, 10)), item(prose(1)), item("", "2020-01-09")])
    for day in range(9, 17):  # enough for their shards to be merged
        add(corpus, items(6, [day - 1, day, day] if day != 12 else [2]))
        if day == 14:
            corpus.exclude(corpus.where(date="2020-01-13"))
        for view in corpus, corpus.where(start="2020-01-03"):
            assert duplicates.repeats(view).equals(duplicates._find(view, duplicates.THRESHOLD, 1))
