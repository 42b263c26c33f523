"""The checks of `corpuslab check`, against stand-ins that work and stand-ins that are broken."""

import datetime as dt
import json
import socket

import pytest
from loopback import empty_web, page, reply
from made_engines import DuckDuckGo, as_json, fields, page_of

import corpuslab as cl
from corpuslab.cli import main
from corpuslab.collect.search.searxng import SearXNG

web = pytest.fixture(empty_web, name="web")


@pytest.fixture
def check(capsys, monkeypatch):
    for name in ("SERPER_API_KEY", "SEARXNG_URL", "SERPER_URL", "WAYBACK_URL", "COMMONCRAWL_URL"):
        monkeypatch.delenv(name, raising=False)

    def check(*arguments):
        status = main(["check", *map(str, arguments), "--delay", "0"])
        return status, " ".join("".join(capsys.readouterr()).split())

    return check


@pytest.fixture
def dead():
    """An address of our own, where nothing listens."""
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{unused.getsockname()[1]}"


def test_the_practice_web_keeps_every_contract(check):
    status, said = check("--practice")
    assert status == 0 and said.count(" works ") == 5 + 2 * 3 + 3 * 2
    assert said.endswith("commoncrawl, kurier.example, novosti.example and vestnik.example.")


def hits_for(query, number):
    """The common query has many pages, and each of the others one short page."""
    site = query.split()[0].removeprefix("site:") if "site:" in query else None
    if site:
        return [f"http://{site}/{n}.pdf" for n in range(3)] if number == 1 else []
    return [f"http://a.test/{number}/{n}" for n in range(10)]


def default_searxng(request):
    asked = fields(request.url)
    if request.route == "/config":
        return as_json({"engines": [{"name": "duckduckgo", "categories": ["general"], "enabled": True}]})
    urls = hits_for(asked["q"], int(asked["pageno"]))
    return page_of(urls, [] if urls else ["duckduckgo"])


def test_a_default_searxng_and_serper_pass_in_few_requests(check, web, monkeypatch):
    web.otherwise = default_searxng
    assert check("searxng", "--endpoint", web.address)[0] == 0 and len(web.log) == 6

    def serper(_):
        asked = json.loads(web.log[-1].body)
        return as_json({"organic": [{"link": url} for url in hits_for(asked["q"], asked["page"])]})

    web.otherwise, web.log[:] = serper, []
    monkeypatch.setenv("SERPER_API_KEY", "k3y")
    assert check("serper", "--endpoint", web.address)[0] == 0 and len(web.log) == 5


@pytest.mark.parametrize(
    ("service", "answer", "advice"),
    [
        ("searxng", reply("", 403), "search.formats"),
        ("searxng", reply("", 429), "limiter"),
        ("searxng", DuckDuckGo(blocked_after=0), "duckduckgo: CAPTCHA"),
        ("searxng", page_of([]), "It finds nothing"),
        ("searxng", page_of(["http://a.test/"], ["brave"]), "brave did not answer"),
        ("searxng", page_of(["http://a.test/"]), "Page 2 brings nothing new"),
        ("searxng", page_of(["http://a.test/"]), "Only 0 of 1 hit fit"),
        ("wayback", reply("<title>Moved\x1b[2J</title>"), "not a search result: Moved [2J"),
        ("wayback", as_json([["timestamp", "original"], ["2020", "http://a.test/"]]), "gives no capture"),
        ("commoncrawl", reply("", 404), "HTTP 404"),
    ],
)
def test_a_broken_service_is_named_with_what_to_mend(check, web, service, answer, advice):
    web.otherwise = answer
    status, said = check(service, "--endpoint", f"{web.address}?token=S3CR3T")
    assert status == 1 and advice in said and said.endswith(f"To mend: {service}.")
    assert len(web.log) < 10 and "S3CR3T" not in said


def test_offline(check, dead, monkeypatch):
    monkeypatch.setattr("corpuslab.collect.http.hosts.FIRST_BACK_OFF", 0.001)
    monkeypatch.setattr("corpuslab.collect.search.indexes.Wayback.least_delay", 0)
    status, said = check("--proxy", dead)  # so every request ends there
    assert status == 1 and "seems to be offline" in said and " mend " not in said
    assert said.count(" no answer ") == 6


def test_what_is_not_set_up(check, dead, monkeypatch):
    monkeypatch.setattr(SearXNG, "home", dead)
    status, said = check("searxng", "serper")
    assert status == 1 and said.endswith("Not set up: searxng and serper.")
    assert "how to start it" in said and "SERPER_API_KEY" in said


@pytest.mark.parametrize(
    ("old", "new", "advice"),
    [
        ("", "", "Working: a.test."),
        ("/day/", "/days/", "HTTP 404. If a browser shows articles there, mend `archive`"),
        ("links: p", "links: ul", "mend `links` or `articles`"),
        ("div.text", "div.body", "No layout fits"),
        ("date: time", "date: footer", "gives no right `date`"),
    ],
)
def test_a_sites_rule(check, web, tmp_path, old, new, advice):
    day = dt.date.today() - dt.timedelta(2)  # yesterday had no news
    text = "Il consiglio comunale ha approvato il bilancio di previsione. " * 9
    article = f"<h1>Bilancio</h1><time>{day}</time><div class=text>{text}</div><footer>2001-01-01</footer>"
    listing = page("".join(f"<a href=/n/{number}>x</a>" for number in range(50)))
    web.otherwise = lambda request: (
        article if "/n/" in request.url else reply("", 404) if "/days/" in request.url else page()
    )
    web.pages[f"http://a.test/day/{day}"] = listing
    rule = "archive: http://a.test/day/{year}-{month}-{day}\nlinks: p\ntitle: h1\ntext: div.text\ndate: time"
    (tmp_path / "a.test.yaml").write_text(rule.replace(old, new), encoding="utf-8")
    status, said = check(tmp_path / "a.test.yaml", "--proxy", web.address)
    assert advice in said and status == bool(old) and len(web.asked()) <= 4


def test_a_study_is_checked_with_its_own_settings(check, web, tmp_path):
    web.otherwise, file = default_searxng, tmp_path / "mine.yaml"
    settings = f"practice: false\nendpoint: {web.address}\nengine_options: {{engines: duckduck}}"
    file.write_text(f"notebooks: [01-search]\n{settings}", encoding="utf-8")
    assert "Did you mean 'duckduckgo'" in check(file)[1]
    file.write_text("notebooks: [07-harvest]\nsites: [vestnik.example]", encoding="utf-8")
    assert check(file)[1].endswith("Working: vestnik.example.")
    assert "Did you mean 'wayback'" in check("--practice", "waybak")[1]


def test_the_practice_engine_takes_options_as_searxng_does(tmp_path):
    with cl.practice_web() as proxy:
        asking = {"endpoint": "http://search.example", "results": 10, "delay": 0, "proxy": proxy}
        assert len(cl.search(cl.Corpus(tmp_path), ["comune"], options={"safesearch": False}, **asking)) == 10
        with pytest.raises(cl.CorpusError, match="time_range"):
            cl.search(cl.Corpus(tmp_path), ["comune"], options={"time_range": "day"}, **asking)
