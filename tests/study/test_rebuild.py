"""A corpus made again from its recipe."""

import getpass
import gzip
import json
import random
import re

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from loopback import Web, page, redirect, run_killed

import corpuslab as cl
from corpuslab.analyse.summary import corpus_card, fingerprint
from corpuslab.stages.fingerprints import similarity, sketch_of
from corpuslab.store.ids import digest_of

A = "http://a.test"


def words(seed, count=120):
    chance = random.Random(seed)
    return " ".join("".join(chance.choices("aeioulmnrst", k=6)) for _ in range(count)) + "."


def rebuilt(folder, recipe, *arguments, **options):
    corpus = cl.Corpus(folder)
    return corpus, cl.rebuild(corpus, recipe, *arguments, delay=0, workers=1, **options)


def assert_no_text(data, corpus):
    said = " ".join(re.findall(r"\w+", data.replace("\\n", " ")))
    for text in corpus.documents()["text"]:
        own = re.findall(r"\w+", text)
        assert not any(" ".join(own[at : at + 9]) in said for at in range(0, len(own) - 8, 3))


@pytest.fixture(scope="module")
def author(tmp_path_factory):
    """Harvested news and searched PDFs, with a correction, labels, codes and an excluded document."""
    folder = tmp_path_factory.mktemp("author")
    corpus = cl.Corpus(folder / "corpus", "it")
    with cl.practice_web() as proxy:
        queries = cl.queries(places=cl.practice_towns())
        cl.search(corpus, queries, endpoint="http://search.example", filetype="pdf", delay=0, proxy=proxy)
        cl.download(corpus, delay=0, proxy=proxy)
        with pytest.warns(UserWarning, match="is in 'ru'"):
            cl.harvest(corpus, "novosti.example", "2020-10", "2021-04", 0, proxy=proxy)
    cl.convert(corpus, 1)
    ids = corpus.documents(["id"])["id"].tolist()
    corpus.update(pd.DataFrame({"id": ids[:30], "party": "A", "seats": range(30), "date": "1999"}))
    cl.set_labels(corpus, dict.fromkeys(ids[:40], "correct"))
    cl.set_labels(corpus, dict.fromkeys(ids[20:50], "wrong"), "Bea")
    cl.set_codes(corpus, cl.concordance(corpus, "delibera").assign(code="formal"), coder="Bea", scheme="tone")
    hidden = corpus.document(ids[3])
    corpus.exclude(ids[3], "personal data")
    return corpus, cl.export(corpus, folder / "study.recipe"), hidden


def test_a_recipe_has_no_text_no_excluded_document_and_no_login(author):
    corpus, recipe, hidden = author
    data = recipe.read_text("utf-8")
    assert_no_text(data, corpus)
    assert not any(
        one in data for one in (hidden["id"], hidden["url"], f'"{getpass.getuser()}"', str(corpus.path))
    )


def test_an_untouched_web_gives_the_same_corpus(author, tmp_path):
    corpus, recipe, _ = author
    with cl.practice_web() as proxy:
        copy, results = rebuilt(tmp_path, recipe, proxy=proxy)
    assert set(results["result"]) == {"same"} and results["detail"].isna().all()
    for _ in range(2):
        pd.testing.assert_frame_equal(copy.documents(), corpus.documents())
        cl.convert(copy, 1)
    assert fingerprint(copy) == fingerprint(corpus)
    assert cl.labels(copy).drop(columns="labeller").equals(cl.labels(corpus).drop(columns="labeller"))
    pd.testing.assert_frame_equal(cl.codes(copy), cl.codes(corpus))
    pd.testing.assert_frame_equal(cl.compare_strategies(copy), cl.compare_strategies(corpus))
    assert copy.original(results["id"][0]) == corpus.original(results["id"][0])


@pytest.mark.parametrize("archive", ["wayback", "commoncrawl"])
def test_each_document_gets_its_class_and_the_gone_ones_are_recovered(author, tmp_path, archive):
    corpus, recipe, _ = author
    original = corpus.documents().set_index("id")
    with cl.practice_web(gone=0.1, changed=0.1) as proxy:
        today = cl.Corpus(tmp_path / "today", "it")
        cl.download(today, original["url"], 0, proxy=proxy)
        gone = set(today.ledger().query("status == 'failed'")["input"])
        copy, first = rebuilt(tmp_path / "copy", recipe, proxy=proxy)
        assert set(first.query("result == 'lost'")["url"]) == gone and len(gone) > 5
        for _ in range(2):
            copy, results = rebuilt(tmp_path / "copy", recipe, archive, proxy=proxy)
            now = copy.documents().set_index("id")
            differs = (now["text"] != original["text"]).to_numpy()
            assert results["result"].tolist() == ["changed" if one else "same" for one in differs]
        assert set(results.query("origin == @archive")["url"]) == gone and differs.sum() > 5
        assert results[differs]["similarity"].between(0.7, 0.99).all()
        kept = [name for name in original if name not in ("text", "characters")]
        pd.testing.assert_frame_equal(now[kept], original[kept])
        assert len(cl.labels(copy)) == len(cl.labels(corpus)) and len(cl.codes(copy)) == len(cl.codes(corpus))
        assert (
            "changed" in copy.provenance(results[differs]["id"].iloc[0]).set_index("step")["value"]["recipe"]
        )
        assert f"{differs.sum()} have changed" in corpus_card(copy).methods
        copy, results = rebuilt(tmp_path / "copy", recipe, archive, proxy=proxy, recover_changed=True)
    assert set(results["result"]) == {"same"} and fingerprint(copy) == fingerprint(corpus)


def small_study(folder, web, count):
    web.pages |= {f"{A}/{number}": page(words(number)) for number in range(count)}
    corpus = cl.Corpus(folder / "author")
    cl.download(corpus, list(web.pages), 0, proxy=web.address)
    cl.convert(corpus, 1)
    return corpus, cl.export(corpus, folder / "study.jsonl.gz", "recipe")


def test_a_notice_is_no_document_and_a_later_change_is_seen(tmp_path):
    with Web() as web:
        _, recipe = small_study(tmp_path, web, 6)
        notice = page("Siamo spiacenti: la pagina che cercate non è più disponibile su questo sito.")
        changes = [notice, notice, redirect("/"), page(words("other")), page(words(4).upper())]
        web.pages |= {f"{A}/{number}": one for number, one in enumerate(changes)} | {
            f"{A}/": page(words("home"))
        }
        copy, results = rebuilt(tmp_path / "copy", recipe, proxy=web.address)
        assert results["result"].tolist() == ["lost"] * 3 + ["changed"] * 2 + ["same"]
        assert results["similarity"][3] < 0.4
        web.pages[f"{A}/5"] = page(words(5) + " Aggiornato.")
        cl.refresh(copy, delay=0, proxy=web.address)
        cl.convert(copy, 1)
        assert len(copy) == 3
        results = rebuilt(tmp_path / "copy", recipe, proxy=web.address)[1]
    assert results["result"].tolist() == ["lost"] * 3 + ["changed"] * 3


def test_a_killed_rebuild_goes_on(tmp_path):
    with Web() as web:
        corpus, recipe = small_study(tmp_path, web, 40)
        web.log.clear()
        call = f"cl.rebuild(cl.Corpus({str(tmp_path / 'copy')!r}), {str(recipe)!r}, None, 0.01, workers=1"
        run_killed(web, f"import corpuslab as cl; {call}, proxy={web.address!r})", [20])
        assert len(web.asked()) <= 42
    assert fingerprint(cl.Corpus(tmp_path / "copy")) == fingerprint(corpus)


def test_a_recipe_cannot_lead_into_the_users_own_network(tmp_path):
    with Web() as web:
        web.pages[f"{web.address}/1?page=2&access_token=s3cret"] = web.pages[f"{web.address}/1?page=2"] = (
            page(words(1))
        )
        corpus = cl.Corpus(tmp_path / "author")
        cl.download(corpus, list(web.pages)[:1], 0)
        cl.convert(corpus, 1)
        recipe = cl.export(corpus, tmp_path / "a.recipe")
        assert "s3cret" not in recipe.read_text("utf-8")
        web.log.clear()
        with pytest.warns(UserWarning, match="allow_private"):
            assert rebuilt(tmp_path / "copy", recipe)[1]["result"][0] == "lost"
        assert not web.log
        assert rebuilt(tmp_path / "copy", recipe, allow_private=True)[1]["result"][0] == "same"
        web.pages[f"{web.address}/1?page=2"] = page(words(1) + " Aggiornato.")
        cl.refresh(copy := cl.Corpus(tmp_path / "copy"), delay=0, allow_private=True)
    cl.convert(copy, 1)  # the page keeps the id that it had with the key
    assert copy.documents()["id"].tolist() == corpus.documents()["id"].tolist()


def test_documents_from_files_keep_their_ids_when_the_files_are_given(tmp_path):
    def write(folder, texts, answers):
        folder.mkdir(exist_ok=True)
        for name, text in texts.items():
            (folder / f"{name}.txt").write_text(text)
        table = pd.DataFrame({"text": answers, "abstract": [words(f"a{n}") for n in range(len(answers))]})
        table.assign(scan=f"{folder}/scans/1.tif").to_csv(folder / "answers.csv", index=False)
        return folder

    texts, answers = {name: words(name) for name in "abcde"}, [words(1), words(2), words(2), words(3)]
    corpus = cl.Corpus(tmp_path / "author", "it")
    cl.ingest(
        corpus, write(tmp_path / "mine", texts | {"a": "Una bozza."}, answers), 1, columns={"text": "text"}
    )
    cl.ingest(corpus, write(tmp_path / "mine", texts, answers), 1)  # so that `a` has an id of the past
    corpus.exclude(corpus.where(name="e.txt"))
    cl.set_labels(corpus, dict.fromkeys(corpus.documents()["id"], "correct"), "Anna")
    recipe = cl.export(corpus, tmp_path / "a.recipe")
    assert str(tmp_path) not in recipe.read_text("utf-8") and words("a0")[:60] not in recipe.read_text(
        "utf-8"
    )

    with pytest.warns(UserWarning, match="5 files of the author's"):
        assert set(rebuilt(tmp_path / "copy", recipe)[1]["result"]) == {"lost"}
    theirs = {"a": texts["a"], "renamed": texts["b"], "c": texts["c"] + " Fine.", "e": texts["e"]}
    folder = write(tmp_path / "theirs", theirs, [*answers[:3], answers[3] + " Anzi no."])
    for _ in range(2):
        with pytest.warns(UserWarning, match="d.txt"):
            copy, results = rebuilt(tmp_path / "copy", recipe, files=folder)
        assert results["result"].tolist() == ["same"] * 4 + ["changed", "same", "changed", "lost"]
        cl.ingest(copy, folder, 1)
    write(folder, texts, answers)
    (folder / "renamed.txt").unlink()
    copy, results = rebuilt(tmp_path / "copy", recipe, files=folder)
    cl.ingest(copy, folder, 1, sync=True, columns={"text": "text"})
    assert set(results["result"]) == {"same"} and len(cl.labels(copy)) == len(corpus)
    pd.testing.assert_frame_equal(*(one.documents().drop(columns="scan") for one in (copy, corpus)))


@pytest.mark.parametrize("count", [0, 3])
def test_columns_of_any_name_and_kind_come_back(tmp_path, count):
    table = {"text": [words(1), "No", ""], "title": ["Uno", "No", "Tre"], "date": ["1840", "1900-05", None]}
    table |= {"share %": [1.5, None, float("inf")], "value": [True, False, None], "row": [1, 2, 2**60]}
    table |= {
        "as_id": ["=1", "", "x"],
        "when": pd.to_datetime(["2020-01-02 03:04"] * 3),
        "tags": ["a; b", None, "c"],
    }
    corpus = cl.Corpus(tmp_path / "author", "it")
    cl.ingest(corpus, pd.DataFrame(table), 1)
    view = corpus.where(id=corpus.documents(limit=count))
    cl.ingest(copy := cl.Corpus(tmp_path / "copy", "it"), pd.DataFrame(table)[["text", "title"]], 1)
    results = cl.rebuild(copy, cl.export(view, tmp_path / "a.recipe"))
    assert results["result"].tolist() == ["same"] * count
    assert not count or fingerprint(copy) == fingerprint(corpus)


def damaged(lines):
    head, document = json.loads(lines[0]), json.loads(lines[-1])
    yield []
    yield ["url,text", "http://a.test/1,testo"]
    yield lines[:-1]
    yield [*lines[:-1], lines[-1][:50]]
    yield [*lines, lines[-1]]
    yield ["[" * 100_000]
    yield [" " * 21_000_000]
    for change in [{"recipe": 99}, {"language": "../x"}, {"columns": {"text": "text"}}, {"sites": ["a: b"]}]:
        yield [json.dumps(head | change), *lines[1:]]
    for change in [
        {"id": "../../x"},
        {"metadata": {"date": "soon"}},
        {"metadata": {"title": 3}},
        {"labels": 1},
    ]:
        yield [*lines[:-1], json.dumps(document | change)]


def test_a_damaged_recipe_is_refused_and_changes_nothing(author, tmp_path):
    for lines in damaged(author[1].read_text("utf-8").splitlines()):
        (tmp_path / "bad.gz").write_bytes(gzip.compress("\n".join(lines).encode(), 1))
        with Web() as web, pytest.raises(cl.CorpusError, match="recipe"):
            rebuilt(tmp_path / "copy", tmp_path / "bad.gz", proxy=web.address)
    assert cl.Corpus(tmp_path / "copy").ledger().empty


@settings(max_examples=30)
@given(st.integers(300, 3000), st.floats(0, 1))
def test_the_sketch_tells_about_how_much_is_kept(count, share):
    old = words(count, count).split()
    new = old[: int(share * count)] + words("new", count).split()[int(share * count) :]
    digest = digest_of(" ".join(old).encode())
    assert abs(similarity(" ".join(new), sketch_of(" ".join(old), digest), digest) - share) < 0.03 + 0.3 * (
        1 - share
    )
