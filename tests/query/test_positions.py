"""The positional index, through a corpus's life: hits are always those of a plain reading of its tokens."""

import random
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from small_corpus import add

import corpuslab as cl
from corpuslab.analyse.lexis import frequencies
from corpuslab.arrays import inverted, tally
from corpuslab.index import counts, lookups, numbering, positions
from corpuslab.query import text, token_tests
from corpuslab.query.hits import Search
from corpuslab.query.view_index import view_index
from corpuslab.store import checksums

LEMMAS = {"карты": "карта", "карту": "карта", "столе": "стол", "шли": "идти", "идут": "идти", "окна": "окно"}
CONLLU = "1\tКарты\tКарта\tNOUN\t_\t_\t_\t_\t_\t_\n2\tшли\tслать\tVERB\t_\t_\t_\t_\t_\t_\n\n"


def grow(corpus, chance, day):
    words = [*LEMMAS, "Карты", "ШЛИ", f"x{day}", f"X{day}y"]
    texts = [" ".join(chance.choices(words, k=chance.randint(0, 12))) + f" {day}-{n}" for n in range(6)]
    add(corpus, texts, source=chance.choices("ab", k=6), batch=day)
    return corpus


def check(view):
    """Some queries and both lists, against the table of tokens."""
    documents = [own[["word", "lemma"]].to_numpy().tolist() for _, own in view.tokens().groupby("document")]
    tokens = [token for one in documents for token in one]
    pairs = [pair for one in documents for pair in pairwise(one)]
    expected = {
        "карты": sum(word.lower() == "карты" for word, _ in tokens),
        '"Карты"': sum(word == "Карты" for word, _ in tokens),
        '[lc="шли"]': sum(word.lower() == "шли" for word, _ in tokens),
        '[lemma="карта|окно"]': sum(lemma.lower() in ("карта", "окно") for _, lemma in tokens),
        '[lemma="карта"] [lemma="идти"]': sum((a[1].lower(), b[1]) == ("карта", "идти") for a, b in pairs),
    }
    assert {query: cl.concordance(view, query, 2).attrs["hits"] for query in expected} == expected
    for place, unit in enumerate(["word", "lemma"]):
        items = [[token[place].lower() for token in one] for one in documents]
        every = [item for one in items for item in one]
        rows = [[item, every.count(item), sum(item in one for one in items)] for item in set(every)]
        listed = cl.frequencies(view, unit)[["item", "frequency", "documents"]].to_numpy().tolist()
        assert listed == sorted(rows, key=lambda row: (-row[1], row[0]))


def segments(corpus):
    return sorted(corpus.path.glob("tokens/*/positions/*.arrow"))


@pytest.fixture
def corpus(tmp_path):
    made, chance = cl.Corpus(tmp_path / "c", "ru"), random.Random(0)
    for day in range(3):
        grow(made, chance, day)
    cl.annotate(made, model="fast")
    return made


@pytest.mark.parametrize("seed", range(2))
def test_hits_and_lists_stay_true_as_a_corpus_grows_and_is_merged(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(positions, "SEGMENT_TOKENS", [100, 10**6][seed])
    monkeypatch.setattr(lookups, "HASH_BITS", 3)  # so that words share hashes
    monkeypatch.setattr(numbering, "UNSTORED_ROWS", 12)
    monkeypatch.setattr(frequencies, "PRESORTED", 0)
    monkeypatch.setattr(counts, "STORED_TOKENS", 0)
    monkeypatch.setattr(counts, "SUMMED_SHARDS", 2)
    monkeypatch.setattr(counts, "is_small", lambda *_: False)
    chance, corpus = random.Random(seed), cl.Corpus(tmp_path / "c", "ru")
    for day in range(7):
        grow(corpus, chance, day)
        if day == 2:  # its shard has a lemma for each token, the others for each type
            (tmp_path / "given.conllu").write_text(CONLLU, encoding="utf-8")
            cl.ingest(corpus, tmp_path / "given.conllu", workers=1)
        cl.annotate(corpus, model="fast")
        check(corpus.where(source="a"))
        check(corpus)
    assert view_index(corpus).finder.sources("lemma", np.arange(1), view_index(corpus).offsets)


def test_a_day_leaves_the_large_segments_alone_and_small_ones_do_not_pile_up(tmp_path, monkeypatch):
    monkeypatch.setattr("corpuslab.stages.tidy.SMALL_SHARDS", 100)
    corpus = add(cl.Corpus(tmp_path, "ru"), ["карты столе " * 2000])
    cl.concordance(corpus, "карты", 1)
    (first,) = segments(corpus)
    written = checksums.state(first)
    for day in range(8):
        assert cl.concordance(add(corpus, [f"карты {day}"]), "карты", 1).attrs["hits"] == 2001 + day
    assert checksums.state(first) == written and len(segments(corpus)) <= 3 < len(corpus.shards())
    assert Search(corpus, ["карты 7"]).texts()[0] == [range(9)]  # all the shards are searched as one


def test_a_word_is_found_without_a_scan(corpus, monkeypatch):
    monkeypatch.delattr(text.Text, "_scan")
    check(corpus)


@pytest.mark.parametrize("harm", ["changed", "emptied", "deleted"])
def test_a_damaged_segment_is_made_again(corpus, harm):
    check(corpus)
    (file,) = segments(corpus)
    whole = file.read_bytes()
    file.unlink()
    if harm != "deleted":
        file.write_bytes(whole[:-40] + b"\x07" * 24 + whole[-16:] if harm == "changed" else b"")
    check(corpus)
    assert file.read_bytes() == whole


def test_repair_finds_a_damaged_segment(corpus):
    (file,) = segments(corpus)
    file.write_bytes(file.read_bytes()[:-1])
    with pytest.warns(UserWarning, match="damaged"):
        corpus.repair()
    assert not file.exists()
    check(corpus)


def test_a_kill_before_the_old_segment_is_deleted_counts_nothing_twice(corpus, monkeypatch):
    monkeypatch.setattr(positions, "remove", lambda *_: None)
    add(corpus, ["карты шли " * 200])
    cl.annotate(corpus, model="fast")
    assert len(segments(corpus)) == 2
    check(cl.Corpus(corpus.path))


def test_a_corpus_without_positions_is_scanned_where_none_can_be_written(corpus, monkeypatch):
    def refuse(*_, **__):
        raise PermissionError

    shutil.rmtree(segments(corpus)[0].parent)
    monkeypatch.setattr(checksums, "write_arrow", refuse)
    check(cl.Corpus(corpus.path))
    assert not segments(corpus)


def test_readers_may_index_different_views_at_once(corpus):
    expected = [len(cl.concordance(corpus.where(batch=day), "карты|шли")) for day in range(3)]
    shutil.rmtree(segments(corpus)[0].parent)
    views = [cl.Corpus(corpus.path).where(batch=day % 3) for day in range(6)]
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(lambda view: len(cl.concordance(view, "карты|шли")), views)) == expected * 2


def test_the_ends_of_an_expression_leave_out_no_word_that_matches_it(monkeypatch):
    monkeypatch.setattr(token_tests, "MANY_STRINGS", 0)
    chance = random.Random(0)
    words = ["".join(chance.choices("abЯя1", k=chance.randint(1, 4))) for _ in range(300)]
    pieces = [*"abя1" * 3, ".", ".*", "a*", "b?", "я+", "a{0,2}", "[ab]", "(ab)?", "|", r"\d", "(?i:Я)"]
    for _ in range(400):
        expression, any_case = "".join(chance.choices(pieces, k=chance.randint(1, 4))), chance.random() < 0.5
        kept = token_tests._with_its_ends(pl.Series(words), expression, any_case)
        matches = {n for n, word in enumerate(words) if re.fullmatch(expression, word, re.I * any_case)}
        assert kept is None or matches <= set(kept), expression


@pytest.mark.parametrize("most", [3, 2**24, 2**31])
def test_arrays_are_inverted_and_tallied(most):
    chance = np.random.default_rng(most)
    sizes = chance.integers(0, 9, 700)
    ids = chance.choice(chance.integers(0, most, 60), sizes.sum()).astype(np.uint32)
    documents = [set(one) for one in np.split(ids, np.cumsum(sizes))]
    expected = [(one, (ids == one).sum(), sum(one in each for each in documents)) for one in np.unique(ids)]
    assert list(zip(*tally(ids, sizes), strict=True)) == expected
    for wanted in (np.unique(ids)[::7], np.union1d(ids[:50], np.arange(60))):
        found = inverted(np.array_split(ids, 3), first=most - 3).find(wanted)
        assert found.tolist() == (np.flatnonzero(np.isin(ids, wanted)) + most - 3).tolist()
