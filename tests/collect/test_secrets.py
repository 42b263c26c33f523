"""A login or a key that is typed into an address reaches no message and no file."""

import gzip
import json

import pytest
from loopback import empty_web, page, redirect, reply

import corpuslab as cl
from corpuslab.cli import main
from corpuslab.store.logins import has_secret

web = pytest.fixture(empty_web, name="web")
KEY = "S3CR3T"
ENDPOINTS = [
    f"http://a.test/search?token={KEY}",
    f"http://a.test?t={KEY}&q=x",
    f"http://a.test/#{KEY}",
    f"http://a.test/{KEY}/searx",
    f"http://a.test/searx;key={KEY}",
    f"http://{KEY}@a.test",
    f"http://me:{KEY}@a.test",
    f"http://me:a@{KEY}@a.test",
    f"http://me:a/{KEY}@a.test",
    f"me:{KEY}@a.test:8888",
]


def kept(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    return b"".join(gzip.decompress(p.read_bytes()) if p.suffix == ".gz" else p.read_bytes() for p in files)


@pytest.mark.parametrize("endpoint", ENDPOINTS)
@pytest.mark.parametrize("name", ["endpoint: ", "endpoint:"])
def test_a_study_is_refused_before_anything_is_written(tmp_path, capsys, endpoint, name):
    (tmp_path / "a.yaml").write_text(
        f"notebooks: [01-search]\n{name}{endpoint}\ndelay: 0\n", encoding="utf-8"
    )
    assert main(["run", str(tmp_path / "a.yaml")]) == 1
    said = capsys.readouterr().err
    assert KEY not in said and ("SEARXNG_URL" in said or "put a space" in said)
    assert [path.name for path in tmp_path.iterdir()] == ["a.yaml"]


@pytest.mark.parametrize("endpoint", ENDPOINTS)
def test_a_search_keeps_and_says_nothing_of_it(tmp_path, web, endpoint):
    def echo(request):
        if "q=good" in request.url:
            return json.dumps({"results": []})
        return redirect(f"ftp://x{request.route}") if "q=b" in request.url else reply(request.url, 404)

    web.otherwise, corpus = echo, cl.Corpus(tmp_path)
    with pytest.raises(cl.CorpusError) as caught:
        cl.search(corpus, ["good", *"abcde"], endpoint=endpoint, delay=0, proxy=web.address)
    assert KEY not in str(caught.value) and KEY.encode() not in kept(tmp_path)


def test_the_environments_address_is_asked_with_its_keys(tmp_path, web, monkeypatch):
    monkeypatch.setenv("SEARXNG_URL", f"http://me:pw@a.test/{KEY}/search?q=old&token=a%2Bb")
    web.otherwise = json.dumps({"results": []})
    cl.search(cl.Corpus(tmp_path), ["new"], delay=0, proxy=web.address)
    assert web.log[0].path.startswith(f"/{KEY}/search?token=a%2Bb&q=new&")
    assert web.log[0].headers["authorization"] == "Basic bWU6cHc="


def test_logins_in_lists_and_seeds_are_dropped(tmp_path, web):
    web.otherwise, corpus = page("Il consiglio approva."), cl.Corpus(tmp_path)
    urls = [*ENDPOINTS[5:], f"ftp://a.test/?token={KEY}"]
    cl.download(corpus, urls, delay=0, proxy=web.address)
    cl.crawl(corpus, [f"http://me:{KEY}@b.test/"], delay=0, proxy=web.address)
    with pytest.raises(cl.CorpusError) as caught:
        cl.crawl(corpus, [f"http://me:a/{KEY}@b.test/"], delay=0, proxy=web.address)
    assert KEY not in str(caught.value) and KEY.encode() not in kept(tmp_path)


@pytest.mark.parametrize(
    ("text", "is_secret"),
    [
        ("['https://a.test/t.csv?access_token=abc']", True),
        ("a.test/t.csv?x=1&key=0123456789abcdef", True),
        ("https://abc@a.test/", True),
        ("https://a.test/albo?key=12&sig=2&author=me", False),
        ("https://a.test:8080/@me/1", False),
        ("https://a.test/?mail=me@a.test", False),
        ("mailto:me@a.test me@a.test site:a.test/@me", False),
    ],
)
def test_what_counts_as_a_secret_in_any_parameter(text, is_secret):
    assert has_secret(text) == is_secret
