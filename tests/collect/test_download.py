import socket

import pyarrow as pa
import pytest
from loopback import Web, flaky_site, page, redirect, reply, run_killed
from warcio.archiveiterator import ArchiveIterator

import corpuslab as cl
from corpuslab.collect.http.fetcher import Fetcher
from corpuslab.store.web.warc import stored_response

A = "http://a.test"


def fates(corpus):
    return corpus.folder.rows("SELECT input, status, reason FROM ledger ORDER BY number")


def warc_records(corpus):
    """Read by warcio from end to end, with the digests checked."""
    records = []
    for path in sorted((corpus.path / "raw").iterdir()):
        with path.open("rb") as file:
            for record in ArchiveIterator(file, check_digests="raise"):
                records.append((record.rec_headers["WARC-Target-URI"], record.content_stream().read()))
    return records


def test_every_url_has_a_fate_and_a_rerun_asks_only_what_may_pass(tmp_path):
    corpus = cl.Corpus(tmp_path)
    pages = {
        f"{A}/robots.txt": "User-agent: *\nDisallow: /no",
        f"{A}/moved": redirect("/here"),
        f"{A}/here": reply("text", set_cookie="login=SECRET"),
        f"{A}/busy": reply(status=503),
    }
    urls = [f"{A}/busy", "what?", f"{A}/moved", f"{A}/no", f"{A}/missing", f"{A}/moved#again"]
    with Web(pages) as web:
        summary = cl.download(corpus, urls, 0, proxy=web.address, retries=0)
        assert summary["inputs"].tolist() == [1] * 5
        assert fates(corpus) == [
            (f"{A}/busy", "failed", "HTTP 503"),
            ("what?", "dropped", "not a web address"),
            (f"{A}/moved", "done", None),
            (f"{A}/no", "dropped", "disallowed by robots.txt"),
            (f"{A}/missing", "failed", "HTTP 404"),
        ]
        web.log.clear()
        web.pages |= {f"{A}/busy": "at last", f"{A}/missing": "found"}
        cl.download(corpus, urls, 0, proxy=web.address)
        assert web.asked() == [f"{A}/busy"]
        cl.download(corpus, urls, 0, proxy=web.address, retry_all=True)
        assert web.asked() == [f"{A}/busy", f"{A}/missing"]
    assert warc_records(corpus) == [
        (f"{A}/here", b"text"),
        (f"{A}/busy", b"at last"),
        (f"{A}/missing", b"found"),
    ]
    assert "SECRET" not in str(stored_response(corpus.folder, f"{A}/moved"))


def test_a_dead_host_costs_no_delays(tmp_path):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        urls = [f"http://127.0.0.1:{unused.getsockname()[1]}/{number}" for number in range(2000)]
        summary = cl.download(cl.Corpus(tmp_path), urls, 0.1, retries=1)
    assert summary.to_numpy().tolist() == [["failed", "connection failed", 2000]]


def test_hits_are_on_loopback_only_if_the_endpoint_is(tmp_path):
    corpus = cl.Corpus(tmp_path)
    with pytest.raises(cl.CorpusError, match="nothing to download"):
        cl.download(corpus)
    with Web() as web:
        web.otherwise, hit = "text", f"{web.address}/hit"
        corpus.folder.rows("INSERT INTO searches (number, engine, query, options) VALUES (1, 'e', 'q', '{}')")
        corpus.folder.rows("INSERT INTO results (search, rank, found, url) VALUES (1, 1, ?1, ?1)", hit)
        corpus.folder.rows("INSERT INTO strategies (strategy, search, depth) VALUES ('s', 1, 9)")
        cl.download(corpus, delay=0)
        assert (fates(corpus), web.log) == ([(hit, "dropped", "private address")], [])
        with Fetcher(corpus.folder, 0) as fetcher:
            fetcher.call(f"{web.address}/search")
        cl.download(corpus, delay=0)
    assert fates(corpus) == [(hit, "done", None)]


@pytest.mark.parametrize(
    "options",
    [{"delay": -1}, {"timout": 3}, {"contact": "a\nb"}, {"proxy": "ftp://127.0.0.1"}, {"proxy": True}],
)
def test_a_wrong_option_is_named(tmp_path, options):
    corpus = cl.Corpus(tmp_path)
    with pytest.raises(cl.CorpusError, match=next(iter(options))):
        cl.download(corpus, A, **{"proxy": "http://127.0.0.1:9", **options})
    assert not fates(corpus)


def test_a_killed_download_ends_like_an_unbroken_one(tmp_path):
    pages, urls = flaky_site(hosts=5, pages=12, failing=0)
    killed, unbroken = cl.Corpus(tmp_path / "killed"), cl.Corpus(tmp_path / "unbroken")
    with Web(pages) as web:
        script = f"""import corpuslab as cl
cl.download(cl.Corpus({str(killed.path)!r}), {urls}, 0.05, proxy={web.address!r})"""
        run_killed(web, script, [35])
        assert len(web.asked()) <= len(urls) + 5  # one a host may have been under way
        cl.download(unbroken, urls, 0, proxy=web.address)
    assert fates(killed) == fates(unbroken)
    assert sorted(warc_records(killed)) == sorted(warc_records(unbroken))
    for corpus in (killed, unbroken):
        cl.convert(corpus, workers=1)
    assert len(killed) == len(urls)
    assert killed.documents().equals(unbroken.documents())


def test_a_record_that_a_kill_cut_in_two_is_written_over(tmp_path):
    corpus = cl.Corpus(tmp_path)
    with Web({f"{A}/1": "one", f"{A}/2": "two"}) as web:
        cl.download(corpus, f"{A}/1", 0, proxy=web.address)
        [path] = (corpus.path / "raw").iterdir()
        path.write_bytes(path.read_bytes() + path.read_bytes()[:50])
        cl.download(corpus, f"{A}/2", 0, proxy=web.address)
    assert warc_records(corpus) == [(f"{A}/1", b"one"), (f"{A}/2", b"two")]


def test_a_damaged_record_is_fetched_again(tmp_path):
    corpus = cl.Corpus(tmp_path)
    with Web({f"{A}/1": page("The only page of this site.")}) as web:
        cl.download(corpus, f"{A}/1", 0, proxy=web.address)
        [path] = (corpus.path / "raw").iterdir()
        path.write_bytes(path.read_bytes()[:50])
        cl.convert(corpus, workers=1)
        assert fates(corpus) == [(f"{A}/1", "failed", "damaged WARC record")]
        cl.download(corpus, f"{A}/1", 0, proxy=web.address)
    cl.convert(corpus, workers=1)
    assert corpus.documents()["text"].tolist() == ["The only page of this site."]


def test_what_was_never_asked_for_comes_before_what_failed(tmp_path):
    corpus, urls = cl.Corpus(tmp_path), [f"{A}/{number}" for number in range(12)]
    with Web(dict.fromkeys(urls, reply("", 503))) as web:
        for _ in range(2):
            web.log.clear()
            cl.download(corpus, urls, delay=0, retries=0, proxy=web.address)
    assert [url for url in web.asked() if url in urls][:3] == [urls[10], urls[11], urls[0]]


@pytest.mark.parametrize(("coding", "codec"), [("br", "brotli"), ("zstd", "zstd"), ("gzip", "gzip")])
def test_another_crawlers_compressed_body_is_unpacked(tmp_path, coding, codec):
    text = "Il consiglio comunale approva il bilancio di previsione per il prossimo anno."
    body = pa.compress(f"<html><body><p>{text}</p></body></html>".encode(), codec, asbytes=True)
    head = f"HTTP/1.1 200 OK\r\nContent-Encoding: {coding}\r\nTransfer-Encoding: chunked\r\n\r\n"
    http = b"%b%x\r\n%b\r\n0\r\n\r\n" % (head.encode(), len(body), body)
    fields = f"WARC-Type: response\r\nWARC-Target-URI: http://a.test/\r\nContent-Length: {len(http)}"
    (tmp_path / "a.warc").write_bytes(f"WARC/1.0\r\n{fields}\r\n\r\n".encode() + http + b"\r\n\r\n")
    corpus = cl.Corpus(tmp_path / "corpus", language="it")
    cl.ingest(corpus, tmp_path / "a.warc")
    assert list(corpus.documents(["text"])["text"]) == [text]
