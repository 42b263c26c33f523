"""Damaged files, a folder that cannot be written, and a machine that runs out of memory."""

import os
import shutil
import sys
import time
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest
from samples import NEWS, news_lines, rows_of, written
from small_corpus import corpus_of

import corpuslab as cl
from corpuslab import parallel
from corpuslab.stages import reading
from corpuslab.store import checksums, files


@pytest.fixture
def news(corpus, tmp_path):
    cl.ingest(corpus, written(tmp_path / "news.jsonl", news_lines(NEWS)))
    corpus.update(pd.DataFrame({"url": [NEWS[0][0]], "town": ["Pisa"]}))
    cl.frequencies(corpus)
    return corpus


@pytest.fixture(scope="module")
def proxy():
    with cl.practice_web() as address:
        yield address


def flip(path, share=0.5):
    data = bytearray(path.read_bytes())
    data[int(len(data) * share)] ^= 1
    path.write_bytes(data)


def contents(path):
    corpus = cl.Corpus(path)
    return corpus.documents().to_csv(), cl.frequencies(corpus, n=2).to_csv()


@pytest.mark.parametrize("share", [0.05, 0.3, 0.6])
@pytest.mark.parametrize(
    "pattern", ["documents/*", "corrections/*", "tokens/*/*.arrow", "tokens/*/types/*.arrow"]
)
def test_one_changed_bit_is_named_and_mended(news, tmp_path, pattern, share, recwarn):
    before = contents(news.path)
    flip(file := next(news.path.glob(pattern)), share)
    with pytest.raises(cl.CorpusError, match=rf"{file.name} is damaged.*repair"):
        contents(news.path)
    assert news.repair() == (len(NEWS) if pattern == "documents/*" else 0)
    assert len(recwarn) == (pattern != "documents/*")
    cl.ingest(news, tmp_path / "news.jsonl")
    if pattern == "corrections/*":
        news.update(pd.DataFrame({"url": [NEWS[0][0]], "town": ["Pisa"]}))
    assert contents(news.path) == before


@pytest.fixture
def as_on_windows(monkeypatch):
    """There a file that is mapped into memory can be neither deleted nor replaced."""
    if sys.platform != "linux":
        pytest.skip("the mapped files are read from /proc")

    def guard(name):
        def guarded(*paths, real=getattr(os, name), **options):  # noqa: B008
            if f" {paths[-1]}\n" in Path("/proc/self/maps").read_text():
                raise PermissionError(13, "Access is denied", str(paths[-1]))
            return real(*paths, **options)

        monkeypatch.setattr(os, name, guarded)

    guard("unlink")
    guard("replace")


@pytest.mark.parametrize("pattern", ["tokens/*/*.arrow", "tokens/*/types/*.arrow"])
def test_a_damaged_file_that_is_still_mapped_is_mended(news, pattern, as_on_windows):
    before = contents(news.path)
    flip(file := next(news.path.glob(pattern)))
    with pytest.warns(UserWarning, match="tokens were damaged"):
        news.repair()
    assert not file.exists()
    assert contents(news.path) == before


def test_a_mapped_table_can_be_written_anew(tmp_path, as_on_windows):
    checksums.write_arrow(file := tmp_path / "counts.arrow", pa.table({"count": [1]}))
    earlier = checksums.read_arrow(file)
    checksums.write_arrow(file, pa.table({"count": [2]}))
    assert [table["count"].to_pylist() for table in (earlier, checksums.read_arrow(file))] == [[1], [2]]


def test_repair_does_not_claim_to_have_removed_what_it_could_not(news, monkeypatch):
    def refuse(*paths):
        raise PermissionError(13, "It is being used by another process")

    flip(next(news.path.glob("tokens/*/*.arrow")))
    monkeypatch.setattr(os, "rename", refuse)
    with pytest.raises(cl.CorpusError, match="Close the other programs"):
        news.repair()


def test_repair_leaves_a_whole_corpus_alone(news):
    before = contents(news.path), sorted(news.path.rglob("*"))
    assert news.repair() == 0
    assert (contents(news.path), sorted(news.path.rglob("*"))) == before


@pytest.mark.parametrize("stage", ["download", "crawl", "harvest"])
def test_damaged_responses_are_fetched_again(tmp_path, proxy, stage):
    corpus = cl.Corpus(tmp_path, "ru")
    arguments = {
        "download": [[f"http://enciclopedia.example/sport/{number}" for number in range(1, 7)]],
        "crawl": ["http://enciclopedia.example/", "bfs", 6],
        "harvest": ["vestnik.example", "2023-01-01", "2023-01-05"],
    }

    def run():
        getattr(cl, stage)(corpus, *arguments[stage], delay=0, proxy=proxy)
        cl.convert(corpus, 1)
        ids = sorted(corpus.documents(["id"])["id"])
        return [corpus.original(id) for id in ids], corpus.ledger().to_csv()

    before, warc = run(), corpus.path / "raw" / "00001.warc.gz"
    os.truncate(warc, warc.stat().st_size // 2)
    with pytest.warns(UserWarning, match="responses are damaged"):
        assert corpus.repair() == 0
    assert run() == before


def test_a_damaged_database_is_named_and_its_documents_can_be_saved(news, tmp_path):
    pages = news.folder.rows("SELECT rootpage FROM sqlite_master WHERE tbl_name IN ('ledger', 'results')")
    news.folder.rows("PRAGMA wal_checkpoint(TRUNCATE)")
    copy = shutil.copytree(news.path, tmp_path / "copy")
    with (copy / "corpus.sqlite").open("rb+") as file:
        for (page,) in pages:
            file.seek((page - 1) * news.folder.value("PRAGMA page_size"))
            file.write(b"\xff" * 100)
    broken = cl.Corpus(copy)
    for call in (cl.Corpus.ledger, cl.Corpus.repair, cl.funnel, cl.convert):
        with pytest.raises(cl.CorpusError, match=r"corpus\.sqlite is damaged"):
            call(broken)
    cl.ingest(saved := cl.Corpus(tmp_path / "saved"), copy / "documents")
    assert rows_of(saved) == NEWS


def test_a_handle_follows_its_folder_when_that_is_replaced(news, tmp_path):
    shutil.rmtree(news.path)
    with pytest.raises(cl.CorpusError, match="Open it again"):
        cl.ingest(news, pd.DataFrame({"text": ["due"]}))
    cl.ingest(new := cl.Corpus(news.path), pd.DataFrame({"text": ["uno"]}))
    cl.ingest(news, pd.DataFrame({"text": ["due"]}))
    assert new.documents()["text"].tolist() == ["uno", "due"]


def test_a_read_only_corpus_is_read_and_not_changed(news, tmp_path, monkeypatch):
    news.folder.rows("PRAGMA wal_checkpoint(TRUNCATE)")
    copy = shutil.copytree(news.path, tmp_path / "a #1?", ignore=shutil.ignore_patterns("*.sqlite-*"))
    monkeypatch.setattr(os, "access", lambda *_: False)  # permissions would not bind root
    fixed = cl.Corpus(copy)
    assert contents(copy) == contents(news.path)
    assert len(fixed.ledger()) == 1
    for change in (lambda: fixed.exclude(fixed), lambda: cl.ingest(fixed, tmp_path / "news.jsonl")):
        with pytest.raises(cl.CorpusError, match="read-only"):
            change()
    assert not list(copy.glob("*.sqlite-*"))


def test_a_lack_of_memory_is_a_clear_error_and_the_run_resumes(corpus, tmp_path, monkeypatch):
    file = written(tmp_path / "news.jsonl", news_lines(NEWS))
    with monkeypatch.context() as patch:
        patch.setattr(reading, "to_documents", lambda *_: bytes(2**60))
        with pytest.raises(cl.CorpusError, match="Memory ran out"):
            cl.ingest(corpus, file)
    with pytest.raises(cl.CorpusError, match="Memory ran out"):
        list(parallel.map_jobs(bytes, [2**60], workers=1))
    cl.ingest(corpus, file)
    assert rows_of(corpus) == NEWS


def test_no_file_is_blamed_when_workers_cannot_start(corpus, tmp_path, monkeypatch):
    file = written(tmp_path / "act.txt", "Il consiglio comunale delibera.")
    with monkeypatch.context() as patch:
        patch.setattr(parallel, "ENVIRONMENT", {"PYTHONHASHSEED": "stops Python at its start"})
        with pytest.raises(cl.CorpusError, match="worker process died"):
            cl.ingest(corpus, file, 1)
    cl.ingest(corpus, file, 1)
    assert len(corpus) == 1


def test_what_a_killed_export_left_is_cleared_by_a_later_one(news, tmp_path):
    (tmp_path := tmp_path / "out").mkdir()
    old, recent = (written(tmp_path / f".out.csv.{number}.partial", "half") for number in (1, 2))
    os.utime(old, (0, time.time() - 2 * files.STALE_SECONDS))
    cl.export(news, tmp_path / "out.csv")
    assert list(tmp_path.glob(".*.partial")) == [recent]


def test_a_damaged_derived_table_is_made_again(tmp_path):
    corpus = corpus_of(tmp_path, [f"Il «piano {word}» è pronto." for word in ("casa", "verde", "casa")])
    expected = cl.quoted_ngrams(corpus)
    (file,) = tmp_path.glob("derived/cache/quotations*/*/shards/*")
    file.write_bytes(file.read_bytes().replace(b"verde", b"virde"))
    assert b"virde" in file.read_bytes() and cl.quoted_ngrams(cl.Corpus(tmp_path)).equals(expected)
