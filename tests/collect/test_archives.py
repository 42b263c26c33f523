"""Pages that are gone, from the practice web's archive and from stand-ins that misbehave."""

import gzip
import json
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest
from loopback import empty_web, page, redirect, reply, reset

import corpuslab as cl
from corpuslab.collect import archives
from corpuslab.collect.search.indexes import CommonCrawl, Wayback
from corpuslab.practice import news

ARCHIVES = ["wayback", "commoncrawl"]
A = "http://a.test"
ARTICLES = [f"http://novosti.example/news/{number}" for number in range(1100, 1120)]


@pytest.fixture
def web(monkeypatch):
    yield from empty_web(monkeypatch)


def wayback(held):
    """Serves `{(timestamp, url): answer}`."""

    def answer(request):
        if request.route.startswith("/cdx/search/cdx"):
            asked = dict(parse_qsl(urlsplit(request.url).query))["url"]
            rows = [list(key) for key in sorted(held) if key[1].lower() == asked.lower()]
            return json.dumps([["timestamp", "original"], *rows] if rows else [])
        if request.route.startswith("/web/"):
            return held[tuple(request.route.removeprefix("/web/").split("id_/"))]
        return reply("gone", 404)

    return answer


def memento(text):
    return reply(page(text), memento_datetime="Tue, 14 Jan 2014 10:00:00 GMT", etag="the-archives")


def download(corpus, web, urls, archive="wayback", **options):
    cl.download(
        corpus, urls, 0, proxy=web.address, archive=archive, archive_endpoint="http://w.test", **options
    )
    return corpus.ledger().set_index("input")


def text_of(corpus):
    cl.convert(corpus, 1)
    return dict(corpus.documents(["url", "text"]).values)


@pytest.mark.parametrize("archive", ARCHIVES)
def test_gone_pages_keep_their_url_and_their_provenance_names_the_capture(tmp_path, archive):
    whole, aged = cl.Corpus(tmp_path / "a", "ru"), cl.Corpus(tmp_path / "b", "ru")
    with cl.practice_web() as proxy:
        cl.download(whole, ARTICLES, 0, proxy=proxy)
    with cl.practice_web(gone=0.5) as proxy:
        cl.download(aged, ARTICLES, 0, proxy=proxy)
        gone = aged.ledger().query("reason == 'HTTP 404'")["input"].tolist()
        cl.download(aged, ARTICLES, 0, proxy=proxy, archive=archive, archive_date=2024)
        assert gone and text_of(aged) == text_of(whole) and aged.generated
        assert set(cl.refresh(aged, delay=0, proxy=proxy).query("result == 'gone'")["url"]) == set(gone)
    steps = aged.provenance(aged.where(url=gone[0])).set_index("step")
    assert steps.loc["capture", "detail"] == f"{archive} capture of 2024-03-05T10:15:00Z"
    assert steps.loc["url", "value"] == gone[0]


def test_the_nearest_true_capture_of_just_that_page_is_taken(corpus, web):
    url = f"{A}/Atto"
    held = {
        ("20100101000000", url): memento("Il testo del primo anno."),
        ("20150101000000", f"{A}/atto"): memento("Il testo di un'altra pagina."),
        ("20150201000000", url): reply(page("The Wayback Machine has not archived that URL.")),
        ("20150301000000", url): redirect(f"/web/20150301000000id_/{A}/"),
        ("20150301000000", f"{A}/"): memento("La pagina iniziale del sito."),
        ("20160101000000", url): memento("Il testo che si cercava."),
        ("20240101000000", url): memento("Questo dominio è in vendita."),
    }
    web.otherwise = wayback(held)
    assert "2016-01-01" in download(corpus, web, [url], archive_date="2015-01").loc[url, "detail"]
    assert text_of(corpus) == {url: "Il testo che si cercava."}


def test_only_what_is_gone_is_asked_for_and_only_once(corpus, web):
    web.pages = {
        f"{A}/robots.txt": "User-agent: *\nDisallow: /no",
        f"{A}/": page("La pagina iniziale."),
        f"{A}/index.html": redirect("/"),
        f"{A}/moved": redirect("/"),
        f"{A}/busy": reply(status=503),
        f"{A}/closed": reply(status=403),
    }
    web.otherwise = wayback({("20200101000000", f"{A}/moved"): memento("Il testo di allora.")})
    urls = [f"{A}/{name}" for name in ("no", "index.html", "moved", "busy", "closed", "never")]
    for _ in range(2):
        fates = download(corpus, web, urls, retries=0)
    asked = [dict(parse_qsl(urlsplit(url).query))["url"] for url in web.asked() if "/cdx/" in url]
    assert asked == [f"{A}/moved", f"{A}/never"]
    assert fates.loc[f"{A}/never", ["reason", "detail"]].tolist() == [
        "HTTP 404",
        "not in the Wayback Machine",
    ]


def test_a_failing_archive_is_left_alone_and_asked_again_by_the_next_run(corpus, web):
    urls = [f"{A}/{number}" for number in range(8)]
    web.pages = {url: reply(status=410) for url in [*urls, f"{A}/robots.txt"]}
    web.otherwise = reply("<title>Temporarily offline</title>")
    with pytest.warns(UserWarning, match="Run this again later"):
        download(corpus, web, urls)
    assert sum("w.test" in url for url in web.asked()) == archives.FAILURES_IN_A_ROW
    web.otherwise = wayback({("20200101000000", url): memento(f"Il testo di {url}.") for url in urls})
    assert set(download(corpus, web, urls)["status"]) == {"done"}


def test_the_services_own_rates_hold_whatever_the_delay(corpus, web, monkeypatch):
    monkeypatch.setattr(Wayback, "home", "http://w.test")
    monkeypatch.setattr(Wayback, "least_delay", 0.3)
    web.otherwise = wayback({("20200101000000", f"{A}/{n}"): memento(f"Testo {n}.") for n in (1, 2)})
    cl.download(corpus, [f"{A}/1", f"{A}/2"], 0, proxy=web.address, archive="wayback")
    first, second = (asked.time for asked in web.log if "/cdx/" in asked.url)
    assert second - first >= 0.3 and min(web.gaps("w.test")) >= archives.WaybackMachine.capture_delay


def test_a_public_archive_is_not_told_of_a_private_address(corpus, web, monkeypatch):
    monkeypatch.setattr(Wayback, "home", web.address)
    cl.download(corpus, f"{web.address}/gone", 0, archive="wayback")
    assert web.asked() == [f"{web.address}/gone"]


def test_common_crawl_gives_no_page_that_it_cut_and_no_whole_file(corpus, web):
    def record(name, more=""):
        http = f"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n{page(f'Il testo di {name}.')}"
        head = f"WARC/1.0\r\nWARC-Type: response\r\nWARC-Target-URI: {A}/{name}\r\n{more}"
        return gzip.compress(f"{head}Content-Length: {len(http)}\r\n\r\n{http}\r\n\r\n".encode())

    files = {
        "good": reply(record("good"), 206),
        "cut": reply(record("cut", "WARC-Truncated: length\r\n"), 206),
        "broken": reply(record("broken")[:-20], 206),
        "whole": reply(record("whole")),
    }

    def answer(request):
        if request.route == "/collinfo.json":
            return json.dumps([{"id": "CC-MAIN-2020-05", "cdx-api": "https://i.test/CC-MAIN-2020-05-index"}])
        if url := dict(parse_qsl(urlsplit(request.url).query)).get("url"):
            place = {"filename": f"data/{url.rpartition('/')[2]}", "offset": "4000", "length": "900"}
            return json.dumps({"url": url, "timestamp": "20200120000000", "status": "200"} | place)
        return files.get(request.route.removeprefix("/data/"), reply(status=404))

    web.otherwise = answer
    with pytest.warns(UserWarning, match="Common Crawl did not answer"):
        download(corpus, web, [f"{A}/{name}" for name in files], "commoncrawl")
    assert text_of(corpus) == {f"{A}/good": "Il testo di good."}
    assert {asked.headers["range"] for asked in web.log if "/data/" in asked.url} == {"bytes=4000-4899"}


@pytest.mark.parametrize("options", [{"archive": "waybak"}, {"archive_date": 2020}, {"archive_endpoint": A}])
def test_a_wrong_archive_changes_nothing(corpus, web, options):
    with pytest.raises(cl.CorpusError, match="wayback"):
        cl.download(corpus, [A], 0, proxy=web.address, **options)
    assert corpus.ledger().empty


@pytest.mark.parametrize("archive", ARCHIVES)
def test_a_harvest_takes_lost_days_from_the_index_and_gone_articles_from_their_captures(
    tmp_path, archive, monkeypatch
):
    monkeypatch.setattr(Wayback, "page_size", 300)
    corpus, days = cl.Corpus(tmp_path, "ru"), ("2023-08-12", "2023-08-17")
    true = [one for one in news.articles(news.DAILY) if days[0] <= str(one.published.date()) <= days[1]]
    with cl.practice_web(gone=0.6) as proxy:
        assert cl.harvest(corpus, news.DAILY, *days, 0, proxy=proxy)["lost"][0] > 0
        assert cl.harvest(corpus, news.DAILY, *days, 0, proxy=proxy, archive=archive)["lost"][0] == 0
    cl.convert(corpus, 1)
    assert sorted(corpus.documents(["title", "text"]).values.tolist()) == sorted(
        [a.title, a.text] for a in true
    )
    assert "; listed by" in cl.harvest_gaps(corpus)["reason"][0]
    monkeypatch.setattr({"wayback": Wayback, "commoncrawl": CommonCrawl}[archive], "captures", None)
    with cl.practice_web(gone=0.6) as proxy:  # all is settled, so the index is not asked
        cl.harvest(corpus, news.DAILY, *days, 0, proxy=proxy, archive=archive)


def test_a_site_with_no_working_list_and_no_dates_in_its_addresses(tmp_path):
    rule = Path(cl.sites().set_index("site").loc[news.MAPPED, "file"]).read_text("utf-8")
    rule = rule.replace("kurier.example/", "kurier.example/none.xml").replace("articles: /news/", "")
    (tmp_path / "rule.yaml").write_text(rule, "utf-8")
    corpus = cl.Corpus(tmp_path / "corpus", "ru")
    with cl.practice_web(gone=0.1) as proxy:
        cl.harvest(corpus, tmp_path / "rule.yaml", "2021-03", "2021-06", 0, proxy=proxy, archive="wayback")
    cl.convert(corpus, 1)
    true = [one.text for one in news.articles(news.MAPPED) if "2021-03" <= str(one.published) < "2021-07"]
    assert sorted(corpus.documents()["text"]) == sorted(true)


def test_a_site_whose_host_is_dead_is_harvested_from_its_captures(corpus, web, tmp_path):
    listing, article = f"{A}/2020/01/02/", f"{A}/news/1"
    lists = reply(page("Archivio", "/news/1"), memento_datetime="Fri, 03 Jan 2020 10:00:00 GMT")
    held = {("20200103100000", listing): lists, ("20200103100000", article): memento("Il testo di allora.")}
    web.otherwise = lambda request: wayback(held) if "w.test" in request.headers["Host"] else reset
    rule = tmp_path / "rule.yaml"
    rule.write_text(f"archive: {A}/{{year}}/{{month}}/{{day}}/\narticles: /news/\ntext: p\n")
    options = {"archive": "wayback", "archive_endpoint": "http://w.test", "retries": 0}
    done = cl.harvest(corpus, rule, "2020-01-01", "2020-01-03", 0, proxy=web.address, **options)
    assert done.loc[0, ["gaps", "stored"]].tolist() == [2, 1]
    assert text_of(corpus) == {article: "Il testo di allora."}
