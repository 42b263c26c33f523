"""Searching, against stand-ins for each service and against a real searx."""

import json
import os
import re
import shutil
import socket
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing
from pathlib import Path

import pytest
import yaml
from loopback import Web, reply, stall
from made_engines import DuckDuckGo, as_json, fields, page_of, searxng

import corpuslab as cl
from corpuslab.collect.http import hosts
from corpuslab.collect.search.indexes import Wayback


@pytest.fixture
def corpus(tmp_path):
    return cl.Corpus(tmp_path / "corpus")


@pytest.fixture
def web(monkeypatch):
    monkeypatch.setattr(hosts, "FIRST_BACK_OFF", 0.001)
    with Web() as server:
        yield server


def pages_asked(web):
    return [(fields(url)["q"], int(fields(url)["pageno"])) for url in web.asked()]


def search(corpus, web, queries, engine="searxng", **options):
    return cl.search(corpus, queries, engine, web.address, delay=0, **options)


def test_125_results_at_50_a_page_are_three_requests(corpus, web):
    web.otherwise = searxng(1000, 50)
    hits = search(corpus, web, ["a"], results=125, filetype=".PDF")
    assert hits["rank"].tolist() == list(range(1, 126))
    assert pages_asked(web) == [("a filetype:pdf", page) for page in (1, 2, 3)]
    assert fields(web.asked()[0])["language"] == "it"


def test_nothing_is_asked_twice_and_more_results_go_on(corpus, web):
    web.otherwise = searxng()
    queries = cl.queries({"one": "{term}", "two": "{term}"}, terms=["a"])
    assert cl.search_plan(corpus, queries, endpoint=web.address)["most_requests"].tolist() == [30, 0]
    first = search(corpus, web, queries, results=5)
    assert len(first) == 10 and search(corpus, web, queries, results=5).equals(first)
    assert len(search(corpus, web, queries)) == len(search(corpus, web, queries)) == 50
    assert pages_asked(web) == [("a", 1), ("a", 2), ("a", 3), ("a", 4)]
    assert cl.search_plan(corpus, queries, endpoint=web.address)["answered"].tolist() == [1, 1]


def test_a_plan_over_budget_spends_nothing(corpus, web):
    with pytest.raises(cl.CorpusError, match="60 requests"):
        search(corpus, web, ["a", "b"], max_requests=59)
    assert not web.log and cl.searches(corpus).empty


def test_an_engine_that_repeats_its_page_is_left(corpus, web):
    web.otherwise = page_of(["http://a.test/1", "http://A.test/1#top"])
    assert len(search(corpus, web, ["a"])) == 1 and len(web.log) == 2


def test_hits_that_ignore_the_operators_are_kept_apart(corpus, web):
    good = ["http://www.a.test/1.pdf", "http://albo.a.test/get.php?id=1", "http://a.test/2.pdf.p7m"]
    web.otherwise = page_of(["http://nota.test/1.pdf", "http://a.test/1.html", "magnet:?x", *good])
    hits = search(corpus, web, ["site:a.test x"], filetype="pdf")
    assert hits["url"].tolist() == good == cl.clean_urls(corpus)["url"].tolist()
    assert hits["rank"].tolist() == [4, 5, 6]
    strays = cl.hits(corpus, strays=True)["stray"].dropna().tolist()
    assert strays == ["outside the site", "another file type", "not a web address"]


def test_no_query_is_a_command(corpus, web):
    web.otherwise = page_of([])
    search(corpus, web, ['!!g :fr "a <5" b&format=html'])
    assert pages_asked(web) == [('g fr "a 5" b&format=html', 1)]


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (reply("Forbidden", 403), "search.formats"),
        (reply("Too Many Requests", 429), "limiter"),
        (as_json({"error": "search error"}, 500), "search error"),
        (reply("<title>Are you a robot?</title>"), "Are you a robot"),
        (as_json({"results": None}), "not a search result"),
        (page_of([], down=["google"]), "google: CAPTCHA"),
    ],
)
def test_a_blocked_engine_is_an_error_and_no_empty_answer(corpus, web, answer, message):
    web.otherwise = answer
    with pytest.raises(cl.CorpusError, match=message):
        search(corpus, web, list("abcdefghij"), retries=0)
    assert len(web.log) <= 5 and "done" not in set(cl.searches(corpus)["status"])
    web.otherwise = searxng(3)
    assert len(search(corpus, web, list("abcdefghij"))) == 30


def test_one_failed_query_is_asked_again_from_its_failed_page(corpus, web):
    healthy = searxng(15)
    web.otherwise = lambda r: page_of([], ["bing"]) if "q=b" in r.url and "pageno=2" in r.url else healthy
    with pytest.warns(UserWarning, match="1 of 3 queries failed"):
        search(corpus, web, ["a", "b", "c"])
    assert cl.search_yield(corpus).loc[0, ["unanswered", "without_hits", "hits"]].tolist() == [1, 0, 40]
    web.otherwise, web.log[:] = healthy, []
    assert len(search(corpus, web, ["a", "b", "c"])) == 45
    assert pages_asked(web) == [("b", 2), ("b", 3)]


def test_an_engine_that_is_always_down_does_not_stop_the_others(corpus, web):
    web.otherwise = lambda request: searxng(0 if "q=none" in request.url else 3, down=["google"])
    with pytest.warns(UserWarning, match="6 of 8"):
        search(corpus, web, ["a", *(f"none{number}" for number in range(6)), "b"])
    assert cl.searches(corpus)["status"].tolist() == ["done", *["failed"] * 6, "done"]


def test_a_killed_search_resumes(corpus, web):
    reached = threading.Event()
    web.otherwise = lambda request: searxng() if len(web.log) != 6 else reached.set() or stall
    script = "import corpuslab as cl, sys;"
    script += "cl.search(cl.Corpus(sys.argv[1]), list('abc'), endpoint=sys.argv[2], delay=0)"
    with subprocess.Popen([sys.executable, "-c", script, corpus.path, web.address]) as process:
        reached.wait(60)
        process.kill()
    assert len(search(corpus, web, list("abc"))) == 75
    asked = pages_asked(web)
    assert len(asked) == 13 and asked[5] == asked[6] == ("b", 2)


def test_wrong_parameters_are_named(corpus, web):
    for options, message in [
        ({"engine": "bing"}, "no search engine 'bing'"),
        ({"results": 0}, "results must be"),
        ({"filetype": "pdf OR x"}, "filetype must be"),
        ({"options": {"engine": "x"}}, "Did you mean 'engines'"),
        ({"engine": "wayback"}, "cannot search by words"),
    ]:
        with pytest.raises(cl.CorpusError, match=message):
            search(corpus, web, ["site:a.test b"], **options)
    assert not web.log


def test_serper_pages_and_keeps_its_key_out_of_the_corpus(corpus, web, monkeypatch):
    monkeypatch.delenv("SERPER_API_KEY", raising=False)
    with pytest.raises(cl.CorpusError, match="SERPER_API_KEY"):
        search(corpus, web, ["a"], "serper")
    monkeypatch.setenv("SERPER_API_KEY", "k3y-k3y")
    web.otherwise = [
        as_json({"message": "slow down"}, 429),
        as_json({"organic": [{"link": "http://a.test/1", "position": 1}]}),
        as_json({"searchParameters": {}}),
        as_json({"message": "Bad query for k3y-k3y"}, 400),
        as_json({"message": "Not enough credits", "statusCode": 400}, 400),
    ]
    with pytest.raises(cl.CorpusError, match="Not enough credits"):
        search(corpus, web, ["a", "b", "c", "d"], "serper", options={"gl": "it"})
    assert json.loads(web.log[2].body) == {"q": "a", "hl": "it", "gl": "it", "page": 2, "autocorrect": False}
    assert len(web.log) == 5 and web.log[0].headers["x-api-key"] == "k3y-k3y"
    assert cl.searches(corpus)["status"].tolist() == ["done", "failed", "pending", "pending"]
    assert not any(b"k3y" in path.read_bytes() for path in corpus.path.rglob("*") if path.is_file())


def common_crawl(request):
    def capture(name, mime="text/html", status="200"):
        return json.dumps({"url": f"http://a.test/{name}", "mime": mime, "status": status})

    asked = fields(request.url)
    if request.route == "/collinfo.json":
        return as_json(
            [{"id": name, "cdx-api": f"https://index.test/{name}-index"} for name in ("new", "old")]
        )
    if asked["url"] != "a.test":
        return as_json({"message": f"No Captures found for: {asked['url']}"}, 404)
    pages = [[capture("get?id=1", "application/pdf"), capture("home")], [], [capture("2.PDF")]]
    if request.route.startswith("/old-index"):
        pages = [[capture("2.PDF"), capture("3.pdf"), capture("4.pdf", status="301")]]
    if "showNumPages" in asked:
        return as_json({"pages": len(pages), "pageSize": 5})
    return "\n".join(pages[int(asked["page"])]) if int(asked["page"]) < len(pages) else reply("", 400)


def test_common_crawl_goes_by_its_page_count(corpus, web):
    web.otherwise = [reply("Slow down", 503), common_crawl]
    hits = search(
        corpus, web, ["site:a.test", "site:b.test"], "commoncrawl", filetype="pdf", options={"crawls": 2}
    )
    assert hits["url"].str.removeprefix("http://a.test/").tolist() == ["get?id=1", "2.PDF", "3.pdf"]
    assert cl.searches(corpus)["status"].tolist() == ["done", "done"]
    assert sum("collinfo" in url for url in web.asked()) == 2


def test_a_404_that_is_not_common_crawls_is_no_empty_answer(corpus, web):
    web.otherwise = [common_crawl, reply("<title>Not found</title>", 404)]
    with pytest.raises(cl.CorpusError, match="404"):
        search(corpus, web, ["site:a.test"], "commoncrawl")


def test_wayback_resumes_by_key_waits_and_narrows(corpus, web, monkeypatch):
    monkeypatch.setattr(Wayback, "pause_when_limited", 0.2)
    head = ["urlkey", "timestamp", "original"]
    web.otherwise = [
        as_json([head, ["k", "2020", "http://a.test:80/1"], [], ["test%2Ca%29%2F1+2020"]]),
        reply("", 429),
        reply("", 504),
        as_json([head, ["k", "2020", "http://a.test/1"], ["k", "2021", "http://a.test/2"]]),
        as_json([]),
        reply("org.archive.wayback.exception.AdministrativeAccessControlException: Blocked Site Error", 403),
    ]
    queries = ["site:a.test/atti filetype:pdf", "site:b.test", "site:c.test"]
    for _ in range(2):
        with pytest.warns(UserWarning, match="excluded from the archive"):
            hits = search(corpus, web, queries, "wayback", options={"start": 2019, "end": "2021-02"})
    assert hits["url"].tolist() == ["http://a.test/1", "http://a.test/2"] and len(web.log) == 6
    wanted = {"url": "a.test/atti", "matchType": "prefix", "filter": "mimetype:application/pdf"}
    wanted |= {"from": "20190101", "to": "20210228", "limit": "500", "resumeKey": "test%2Ca%29%2F1+2020"}
    assert wanted.items() <= fields(web.asked()[3]).items()
    assert web.gaps()[1] >= 0.2


def test_an_index_gives_the_whole_site_unless_told_otherwise(corpus, web):
    web.otherwise = as_json([["original"], *([f"http://a.test/{number}"] for number in range(400))])
    assert len(search(corpus, web, ["site:a.test"], "wayback")) == 400


def test_wayback_can_point_to_its_own_copies(corpus, web):
    web.otherwise = as_json([["timestamp", "original"], ["20200102030405", "http://a.test/1"]])
    hits = search(corpus, web, ["site:a.test"], "wayback", options={"archived": True})
    assert hits["url"].tolist() == [f"{web.address}/web/20200102030405id_/http://a.test/1"]


@pytest.fixture
def searx(tmp_path):
    """Debian's searx on loopback, whose only engine is a full-text table of 25 acts."""
    example = Path("/usr/share/doc/searx/examples/settings.yml")
    if not shutil.which("searx-run") or not example.exists():
        pytest.skip("Debian's searx package is not installed")
    with closing(sqlite3.connect(tmp_path / "acts.db")) as database, database:
        database.execute("CREATE VIRTUAL TABLE acts USING fts5(url, title, content)")
        rows = [
            (f"http://a.test/{n}.pdf", f"Atto {n}", f"Comune di Forlì, delibera n. {n}") for n in range(25)
        ]
        database.executemany("INSERT INTO acts VALUES (?, ?, ?)", rows)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = yaml.safe_load(example.read_text(encoding="utf-8"))
    settings["server"] |= {"port": port, "secret_key": "only for this test"}
    engine = {"name": "acts", "engine": "sqlite", "shortcut": "a", "categories": "general", "timeout": 10}
    sql = "SELECT url, title, content FROM acts WHERE acts MATCH :query ORDER BY rowid"
    settings["engines"] = [engine | {"database": str(tmp_path / "acts.db"), "query_str": sql}]
    (tmp_path / "settings.yml").write_text(yaml.safe_dump(settings), encoding="utf-8")
    environment = {"PATH": os.defpath, "SEARX_SETTINGS_PATH": str(tmp_path / "settings.yml")}
    with subprocess.Popen([shutil.which("searx-run")], env=environment, cwd=tmp_path) as server:
        try:
            for _ in range(600):
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0 or server.poll() is not None:
                        break
                time.sleep(0.1)
            yield f"127.0.0.1:{port}"
        finally:
            server.kill()


def test_a_real_search_server(corpus, searx):
    queries = cl.queries('"comune di {place}" "{term} n."', ["Forlì", "Sant'Anna"], ["delibera"])
    hits = cl.search(corpus, queries, endpoint=searx, delay=0)
    assert hits["url"].tolist() == [f"http://a.test/{number}.pdf" for number in range(25)]
    assert cl.searches(corpus)[["status", "requests"]].to_numpy().tolist() == [["done", 4], ["done", 1]]
    with pytest.raises(cl.CorpusError, match="engines did not answer"):  # its SQLite cannot parse this
        cl.search(corpus, ["a AND AND"], endpoint=searx, delay=0)
    assert len(cl.search(corpus, ["delibera"], endpoint=searx, delay=0, options={"safesearch": False})) == 25
    for options, message in (
        ({"engines": "act"}, "mean 'acts'"),
        ({"time_range": "year"}, "time_range to acts"),
    ):
        with pytest.raises(cl.CorpusError, match=message):
            cl.search(corpus, ["delibera"], endpoint=searx, delay=0, options=options)


def test_an_edited_template_replaces_its_queries_and_more_towns_add_to_them(corpus):
    towns = cl.practice_towns()

    def run(corpus, template, places):
        queries = cl.queries({"mine": template, "other": "site:{site} avviso"}, places, ["delibera"])
        cl.search(corpus, queries, endpoint="http://search.example", filetype="pdf", delay=0, proxy=proxy)
        cl.download(corpus, delay=0, proxy=proxy)
        cl.convert(corpus, 1, ocr=False)
        return sorted(cl.hits(corpus).to_numpy(str).tolist()), set(corpus.documents(["id"])["id"])

    wide, narrow = '"comune di {place}"', 'site:{site} "{term} n."'
    with cl.practice_web() as proxy:
        run(corpus, wide, towns[:1])
        first = run(corpus, wide, towns[1:2])
        assert cl.searches(corpus)["place"].nunique() == 2
        with pytest.warns(UserWarning, match="now excluded"):
            edited = run(corpus, narrow, towns[:2])
        assert edited == run(cl.Corpus(corpus.path.with_name("fresh")), narrow, towns[:2]) != first
        assert cl.funnel(corpus)["count"].iloc[-1] == len(corpus)
        asked = corpus.folder.value("SELECT sum(requests) FROM searches")
        assert run(corpus, wide, towns[:2]) == first
        assert corpus.folder.value("SELECT sum(requests) FROM searches") == asked


def test_a_query_put_with_other_settings_is_not_counted_twice(corpus, web):
    web.otherwise = searxng(5)
    search(corpus, web, ["a"], filetype="pdf")
    search(corpus, web, ["a"])
    assert cl.search_yield(corpus)[["queries", "hits"]].to_numpy().tolist() == [[1, 5]]


OFFICE = {
    "docx": "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
    "odt": "application/vnd.oasis.opendocument.text",
    "epub": "application/epub+zip",
}


@pytest.mark.parametrize("ending", OFFICE)
@pytest.mark.parametrize("engine", ["wayback", "commoncrawl"])
def test_an_index_finds_office_files_by_their_type_or_name(corpus, web, engine, ending):
    vague = "application/octet-stream"
    kinds = {"get.php?id=1": OFFICE[ending], f"2.{ending}": vague, "3.exe": vague, "4": "text/html"}

    def index(request):
        asked = fields(request.url)
        if engine == "wayback":  # its filter must match the whole field
            pattern = asked["filter"].removeprefix("mimetype:")
            rows = [
                [f"http://a.test/{name}", kind] for name, kind in kinds.items() if re.fullmatch(pattern, kind)
            ]
            return as_json([["original", "mimetype"], *rows])
        rows = [json.dumps({"url": f"http://a.test/{name}", "mime": kind}) for name, kind in kinds.items()]
        return "\n".join(rows) if "page" in asked else common_crawl

    web.otherwise = index
    hits = search(corpus, web, ["site:a.test"], engine, filetype=ending)
    assert hits["url"].tolist() == ["http://a.test/get.php?id=1", f"http://a.test/2.{ending}"]


def test_wayback_is_retried_as_often_as_any_host(corpus, web):
    web.otherwise = reply("", 503)
    with pytest.raises(cl.CorpusError, match="503"):
        search(corpus, web, ["site:a.test"], "wayback", retries=2)
    assert len(web.log) == 3


def test_duckduckgos_captcha_after_its_last_page_is_the_end(corpus, web):
    web.otherwise = DuckDuckGo()
    totals = [3, 1, 2, 9, 4, 5, 0, 10, 25]
    search(corpus, web, list(map(str, totals)))
    assert cl.searches(corpus)[["status", "hits"]].to_numpy().tolist() == [["done", n] for n in totals]
    assert pages_asked(web)[:3] == [("3", 1), ("3", 2), ("1", 1)]


@pytest.mark.parametrize("blocked_after", [0, 1, 2])
def test_a_real_block_by_duckduckgo_is_an_error(corpus, web, blocked_after):
    web.otherwise = DuckDuckGo(blocked_after)
    queries = [f"25 {letter}" for letter in "abcdef"]
    with pytest.raises(cl.CorpusError, match="duckduckgo: CAPTCHA"):
        search(corpus, web, queries)
    assert "done" not in set(cl.searches(corpus)["status"])
    web.otherwise = DuckDuckGo()  # by now its tokens have expired
    search(corpus, web, queries)
    assert set(cl.searches(corpus)["hits"]) == {25}


def test_the_end_of_one_query_does_not_excuse_a_later_block(corpus, web):
    web.otherwise = [searxng(3), page_of(["http://b.test/"], ["duckduckgo"]), page_of([], ["duckduckgo"])]
    with pytest.raises(cl.CorpusError, match="CAPTCHA"):
        search(corpus, web, list("abcdefgh"))
    assert cl.searches(corpus)["status"].tolist()[:2] == ["done", "failed"]


@pytest.fixture
def configured(web):
    engines = [
        {"name": "brave", "categories": ["general"], "enabled": True, "time_range_support": True},
        {"name": "wikipedia", "categories": ["general"], "enabled": True, "time_range_support": False},
        {"name": "bing news", "categories": ["news"], "enabled": False, "time_range_support": True},
    ]
    web.pages[f"{web.address}/config"], web.otherwise = as_json({"engines": engines}), searxng(3)
    return web


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"engines": ["brave", "wikipeda"]}, "Did you mean 'wikipedia'"),
        ({"categories": "genral"}, "Did you mean 'general'"),
        ({"categories": "news"}, "no engine turned on"),
        ({"engines": "wikipedia", "time_range": "year"}, "cannot put a time_range to wikipedia"),
        ({"time_range": "decade"}, "no time_range 'decade'"),
        ({"safesearch": 3}, "safesearch must be"),
    ],
)
def test_options_that_searxng_would_ignore_are_refused(corpus, configured, options, message):
    with pytest.raises(cl.CorpusError, match=message):
        search(corpus, configured, ["a"], options=options)
    assert {asked.path for asked in configured.log} <= {"/config"} and cl.searches(corpus).empty


def test_options_are_sent_as_searxng_spells_them(corpus, configured):
    options = {"engines": "Brave, bing news,wikipedia", "safesearch": False, "time_range": "Year"}
    with pytest.warns(UserWarning, match="leaves out wikipedia"):
        search(corpus, configured, ["a"], options=options)
    sent = {"engines": "brave,bing news,wikipedia", "safesearch": "0", "time_range": "year"}
    assert sent.items() <= fields(configured.asked()[1]).items()


def test_an_instance_that_hides_its_engines_is_judged_by_its_hits(corpus, web):
    web.otherwise = as_json({"results": [{"url": "http://a.test/", "engines": ["brave"]}]})
    with pytest.raises(cl.CorpusError, match="asked brave in place of gogle"):
        search(corpus, web, ["a"], options={"engines": "gogle"})
    web.otherwise = page_of([])
    with pytest.raises(cl.CorpusError, match="time_range"):
        search(corpus, web, ["a"], options={"time_range": "day"})
