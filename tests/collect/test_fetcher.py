import datetime as dt
import gzip
import ipaddress
import random
import socket
import ssl
import time
import zlib
from email.utils import formatdate
from urllib.parse import quote

import pyarrow as pa
import pytest
from loopback import (
    Web,
    cut_body,
    cut_chunks,
    cut_gzip,
    empty_web,
    endless,
    not_http,
    redirect,
    reply,
    reset,
    stall,
)

import corpuslab as cl
from corpuslab.collect.http import addresses, hosts
from corpuslab.collect.http.fetcher import Fetcher
from corpuslab.collect.http.robots import Robots
from corpuslab.errors import Refused

A, B = "http://a.test", "http://b.test"


web = pytest.fixture(empty_web, name="web")


def fetch(web, *urls, delay=0, folder=None, **options):
    with Fetcher(folder, delay, **{"proxy": web.address, **options}) as fetcher:
        for url in urls:
            fetcher.add(url)
        outcomes = {outcome.url: outcome for outcome in fetcher.results()}
    return outcomes[urls[0]] if len(urls) == 1 else outcomes


FAULTS = {
    "connection failed": [reset],
    "timed out": [stall],
    "cut short": [cut_body, cut_chunks, cut_gzip, reply("%PDF-1.4 half", content_length=None)],
    "bad response": [not_http],
    "HTTP 429": [reply(status=429)],
    "HTTP 503": [reply(status=503, retry_after="soon")],
    "HTTP 206": [reply("part", 206)],
}


@pytest.mark.parametrize(
    ("reason", "fault"), [(key, one) for key, faults in FAULTS.items() for one in faults]
)
def test_a_passing_fault_is_retried_and_never_taken_for_a_page(web, reason, fault):
    web.pages = {f"{A}/once": [fault, "whole"], f"{B}/always": fault}
    outcomes = fetch(web, *web.pages, timeout=0.3, retries=1)
    assert outcomes[f"{A}/once"].reply.body == b"whole"
    lost = outcomes[f"{B}/always"]
    assert (lost.ok, lost.reason, lost.retry) == (False, reason, True)


def test_a_lasting_fault_is_asked_once(web):
    web.pages = {
        f"{A}/bad": redirect("mailto:x"),
        f"{A}/nowhere": reply(status=302),
        f"{A}/loop": redirect("/loop"),
    }
    outcomes = fetch(web, f"{A}/missing", *web.pages)
    assert [outcome.reason for outcome in outcomes.values()] == [
        "HTTP 404",
        "bad redirect",
        "HTTP 302",
        "too many redirects",
    ]
    assert not any(outcome.retry for outcome in outcomes.values())
    assert len(web.asked()) == 3 + 11


@pytest.mark.parametrize("head", [b"HTTP/1.1 200 OK\r\n\r\n", b"HTTP/1.1 200 OK\r\nX-Header: "])
def test_a_dripping_server_is_cut_off(web, head):
    web.pages[f"{A}/"] = endless(head)
    assert fetch(web, f"{A}/", max_seconds=0.3).reason == "too slow"


@pytest.mark.parametrize(
    "answer",
    [
        reply(b"x" * 100_001),
        endless(piece=b"x" * 50_000, pause=0),
        reply(gzip.compress(bytes(30_000_000)), content_encoding="gzip"),
    ],
)
def test_the_limit_on_size(web, answer):
    web.pages = {
        f"{A}/big": answer,
        f"{A}/fits": reply(gzip.compress(b"x" * 100_000) + b"\n", content_encoding="gzip"),
    }
    outcomes = fetch(web, *web.pages, max_bytes=100_000)
    assert outcomes[f"{A}/big"].reason == "too large"
    assert outcomes[f"{A}/fits"].reply.body == b"x" * 100_000


@pytest.mark.parametrize(
    ("rules", "allowed", "disallowed"),
    [
        # The examples of RFC 9309, sections 2.2.2 and 5.
        (
            "User-agent: *\nDisallow: *.gif$\nDisallow: /example/\nAllow: /publications/",
            "/a.gif?x",
            "/a/b.gif",
        ),
        (
            "User-agent: *\nAllow: /example/page/\nDisallow: /example/page/disallowed.gif",
            "/example/page/",
            "/example/page/disallowed.gif",
        ),
        ("User-agent: *\nDisallow: /foo/bar/ツ", "/foo/bar/", "/foo/bar/%E3%83%84"),
        ("User-agent: *\nDisallow: /foo/bar/%62%61%7A", "/foo/bar/", "/foo/bar/baz"),
        ("User-agent: *\nDisallow: /\nAllow: /tie\nDisallow: /tie", "/tie", "/other"),
        ("\ufeffUser-agent: *\rDisallow: /*?id=", "/x?other=1", "/x?id=1"),
        (
            "User-agent: *\nDisallow: /\n\nUser-agent: CorpusLab/0.1\nDisallow: /a\n\n"
            "User-agent: corpuslab\nDisallow: /b",
            "/c",
            "/b",
        ),
        ("User-agent: corpus\nAllow: /\n\nUser-agent: *\nDisallow: /a", "/b", "/a"),
        ("User-agent: other\nUser-agent: corpuslab\nDisallow: /a # why", "/b", "/a"),
        ("User-agent: *\nDisallow: /\nAllow: /a/index.html", "/a/index.html", "/a/"),
        ("User-agent: *\nDisallow: /" + "*a" * 40 + "b", "/" + "a" * 4000, "/" + "a" * 50 + "b"),
    ],
)
def test_robots_rules(rules, allowed, disallowed):
    robots = Robots(rules.encode())
    assert robots.allows(A + allowed)
    assert not robots.allows(A + disallowed)


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (reply("User-agent: *\nDisallow: /", 403), None),
        (redirect("/robots.txt"), None),
        (reply(status=503), "robots.txt unavailable"),
        (reset, "connection failed"),
        (redirect(f"{B}/rules"), "disallowed by robots.txt"),
        ("#\n" * 255_000 + "User-agent: *\nDisallow: /\n" + "#\n" * 900_000, "disallowed by robots.txt"),
    ],
    ids=["403", "loop", "503", "reset", "moved", "long"],
)
def test_what_robots_txt_answers(web, answer, reason):
    web.pages = {f"{A}/robots.txt": answer, f"{A}/page": "text", f"{B}/rules": "User-agent: *\nDisallow: /p"}
    assert fetch(web, f"{A}/page").reason == reason
    assert (f"{A}/page" in web.asked()) == (reason is None)


def test_every_hop_obeys_robots_and_the_delay(web):
    web.pages = {
        f"{A}/1": redirect("/citt\xc3\xa0?utm_source=kept#x"),
        f"{A}/citt%C3%A0?utm_source=kept": redirect(f"{B}/private"),
        f"{B}/robots.txt": "User-agent: *\nDisallow: /private",
    }
    assert fetch(web, f"{A}/1", delay=0.05).reason == "disallowed by robots.txt"
    assert web.asked() == [f"{A}/1", f"{A}/citt%C3%A0?utm_source=kept"]
    assert min(web.gaps()) >= 0.05


def test_crawl_delay_and_retry_after_hold_up_only_their_host(web):
    web.otherwise = "text"
    web.pages = {
        f"{A}/robots.txt": "User-agent: *\nCrawl-delay: 0.3",
        f"{B}/0": [reply(status=429, retry_after=1), "text"],
    }
    outcomes = fetch(web, *(f"http://{host}.test/{number}" for host in "abc" for number in range(3)))
    assert all(outcome.ok for outcome in outcomes.values())
    assert min(web.gaps("a.test")) >= 0.3
    assert web.gaps("b.test")[1] >= 1
    assert list(outcomes).index("http://c.test/2") < list(outcomes).index(f"{B}/0")


@pytest.mark.parametrize(
    "value",
    ["90", "Tue, 05 Jan 2027 10:00:00 GMT", "Tuesday, 05-Jan-27 10:00:00 GMT", "Tue Jan  5 10:00:00 2027"],
)
def test_the_forms_of_retry_after(value):
    assert hosts.retry_after({"retry-after": value, "date": "Tue, 05 Jan 2027 09:58:30 GMT"}) == 90
    assert hosts.retry_after({"retry-after": formatdate(0, usegmt=True)}) == 0


def test_pauses_outlast_the_run(web, tmp_path):
    folder = cl.Corpus(tmp_path).folder
    web.pages = {
        f"{A}/1": reply(status=503, retry_after=3600),
        f"{B}/robots.txt": "User-agent: *\nCrawl-delay: 0.2",
    }
    for _ in range(2):
        outcomes = fetch(web, f"{A}/1", f"{A}/2", f"{B}/1", "http://c.test/", folder=folder, delay=0.1)
        assert (outcomes[f"{A}/2"].reason, outcomes[f"{A}/2"].retry) == ("host asks for a long wait", True)
    assert web.asked().count(f"{A}/1") == 1
    assert min(web.gaps("b.test")) >= 0.2
    assert min(web.gaps("c.test")) >= 0.1


def test_a_host_that_fails_throughout_is_left_alone(web):
    web.pages[f"{A}/robots.txt"], web.otherwise = "", reset
    outcomes = fetch(web, *(f"{A}/{number}" for number in range(500)))
    assert {(outcome.reason, outcome.retry) for outcome in outcomes.values()} == {("connection failed", True)}
    assert len(web.log) == 1 + 3 * 4 + 7 * 2


def test_cookies_go_back_to_their_own_host(web):
    def gate(request):
        return "inside" if request.headers["Cookie"] == "pass=1" else redirect("/", set_cookie="pass=1")

    web.pages = {f"{A}/": gate, f"{A}/out": redirect(f"{B}/")}
    assert fetch(web, f"{A}/", f"{A}/out", contact="me@a.test")[f"{A}/"].reply.body == b"inside"
    assert not any("cookie" in asked.headers for asked in web.log if asked.host == "b.test")
    assert (
        web.log[0].headers["user-agent"]
        == f"corpuslab/{cl.__version__} (corpus linguistics research; me@a.test)"
    )


def test_an_api_call_returns_errors_and_keeps_its_key(web):
    web.pages = {
        f"{A}/s?q=%C3%A8": [reply(status=503), reply("no credit", 400)],
        f"{A}/away": redirect(f"{B}/", 307),
    }
    web.pages[f"{A}/s?key=SECRET"] = reset
    with Fetcher(delay=0, proxy=web.address) as fetcher:
        answer = fetcher.call(f"{A}/s", params={"q": "è"}, headers={"X-Key": "SECRET"}, json={"page": 2})
        assert (answer.status, answer.body, web.log[-1].body) == (400, b"no credit", b'{"page": 2}')
        for url, key in [
            (f"{A}/away", "SECRET"),
            (f"{A}/s?key=SECRET", "x"),
            (A, "SECRET\n"),
            (A, "SECRET”"),
        ]:
            with pytest.raises((Refused, cl.CorpusError)) as caught:
                fetcher.call(url, headers={"X-Key": key})
            assert "SECRET" not in str(caught.value)
    assert {asked.host for asked in web.log} == {"a.test"}
    assert "/robots.txt" not in [asked.path for asked in web.log]


def test_the_environments_proxy_and_a_dead_one(web, monkeypatch):
    web.pages[f"{A}/"] = "text"
    monkeypatch.setenv("http_proxy", web.address)
    assert fetch(web, f"{A}/", proxy=None).ok
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        lost = fetch(web, f"{A}/", proxy=f"http://me:SECRET@127.0.0.1:{unused.getsockname()[1]}", retries=0)
    assert (lost.reason, lost.retry) == ("proxy failed", True)
    assert "SECRET" not in lost.detail


@pytest.fixture
def names(monkeypatch):
    """A stand-in resolver. It knows a few names, all on loopback, and notes each look-up."""
    real, asked = socket.getaddrinfo, []

    def look_up(host, port, *arguments, **options):
        if host == "127.0.0.1":
            return real(host, port, *arguments, **options)
        asked.append(host)
        if host not in ("inside.test", "other.test"):
            raise socket.gaierror("no such name")
        return real("127.0.0.1", port, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    for name in ("http_proxy", "https_proxy", "all_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    return asked


def test_only_the_users_own_address_opens_a_private_network(web, names):
    inside, other = (f"http://{name}.test:{web.server_port}" for name in ("inside", "other"))
    web.pages = {f"{inside}/": redirect(f"{other}/"), f"{other}/": reply("text", connection="close")}
    assert fetch(web, f"{inside}/", proxy=None).reason == "private address"
    assert not web.log
    names.clear()
    with Fetcher(delay=0) as fetcher:
        fetcher.add(f"{inside}/", own=True)
        assert next(fetcher.results()).ok
        assert fetcher.get(f"{other}/").reason == "private address"  # the trust went with that one redirect
        fetcher.trust([inside])
        assert fetcher.get(f"{other}/").ok
        assert fetcher.guard.reach == {"public", "loopback"}
        assert names == ["inside.test", "other.test"]
        assert fetcher.get("http://unknown.test/").reason == "host not found"


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]"])
def test_behind_a_proxy_written_addresses_are_still_guarded(web, host):
    web.pages[f"{A}/"] = redirect(f"http://{host}:{web.server_port}/inner")
    assert fetch(web, f"{A}/").reason == "private address"
    assert {asked.host for asked in web.log} == {"a.test"}


def test_kinds_of_network():
    kinds = {
        "public": ["8.8.8.8", "2606:4700::1", "64:ff9b::808:808"],
        "loopback": ["127.9.9.9", "::1", "0.0.0.0"],
        "private": [
            "10.0.0.1",
            "172.16.0.1",
            "192.168.1.1",
            "100.64.0.1",
            "fd00::1",
            "64:ff9b::a00:1",
            "224.0.0.1",
        ],
        "link-local": ["169.254.1.1", "fe80::1"],
    }
    for kind, written in kinds.items():
        assert {addresses.network_of(ipaddress.ip_address(one)) for one in written} == {kind}


def test_https_checks_the_certificate(tmp_path, names, monkeypatch):
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    key, now = ec.generate_private_key(ec.SECP256R1()), dt.datetime.now(dt.UTC)
    name, day = x509.Name.from_rfc4514_string("CN=inside.test"), dt.timedelta(1)
    unsigned = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    signed = unsigned.add_extension(x509.SubjectAlternativeName([x509.DNSName("inside.test")]), False).sign(
        key, hashes.SHA256()
    )
    pem, file = serialization.Encoding.PEM, tmp_path / "certificate.pem"
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    file.write_bytes(signed.public_bytes(pem) + private)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(file)
    with Web(tls=context) as web:
        inside, other = (f"https://{name}.test:{web.server_port}" for name in ("inside", "other"))
        web.pages = {f"{inside}/": "text", f"{inside}/drip": endless()}
        options = {"proxy": None, "allow_private": True, "max_seconds": 0.5}
        assert fetch(web, f"{inside}/", **options).reason == "bad certificate"
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(file))
        outcomes = fetch(web, *web.pages, f"{other}/", **options)
        names.clear()
        with Web() as proxy:
            assert fetch(proxy, f"{inside}/").ok
        assert not names
    reasons = {url: outcome.reason for url, outcome in outcomes.items()}
    assert reasons == {f"{inside}/": None, f"{inside}/drip": "too slow", f"{other}/": "bad certificate"}


def test_hosts_are_asked_at_once_and_each_in_turn(web):
    inside, most = [], []

    def slow(request):
        inside.append(host := request.headers["Host"])
        most.append((len(inside), inside.count(host)))
        time.sleep(0.1)
        inside.remove(host)
        return "text"

    web.otherwise = slow
    fetch(web, *(f"http://h{host}.test/{number}" for host in range(6) for number in range(2)), connections=4)
    assert max(most) == (4, 1)
    assert {same_host for _, same_host in most} == {1}


def raw_deflate(data):
    return zlib.compress(data, wbits=-15)


PACKERS = [
    ("br", lambda data: pa.compress(data, "brotli", asbytes=True)),
    ("zstd", lambda data: pa.compress(data, "zstd", asbytes=True)),
    ("deflate", zlib.compress),
    ("Deflate", raw_deflate),
    ("gzip, zstd", lambda data: pa.compress(gzip.compress(data), "zstd", asbytes=True)),
]


@pytest.mark.parametrize(("coding", "packed"), PACKERS)
def test_a_body_is_stored_unpacked_whole_and_within_the_limit(web, coding, packed):
    text = random.Random(0).randbytes(50_000).hex().encode()
    bodies = {
        "fits": packed(text),
        "cut": packed(text)[:-9],
        "big": packed(bytes(3_000_000)),
        "plain": b"<p>",
    }
    web.pages = {f"{A}/{name}": reply(body, content_encoding=coding) for name, body in bodies.items()}
    fits, cut, big, plain = map(fetch(web, *web.pages, max_bytes=len(text), retries=0).get, web.pages)
    assert (fits.reply.body, cut.reason, big.reason, plain.reply.body) == (
        text,
        "cut short",
        "too large",
        b"<p>",
    )


@pytest.mark.parametrize("path", ["/città", "/новостях", "/?q=à"])
def test_a_location_in_raw_utf8_keeps_its_last_byte(web, path):
    target = A + quote(path, safe="/?=")
    web.pages = {f"{A}/old": redirect(path.encode().decode("latin-1") + " "), target: "text"}
    assert fetch(web, f"{A}/old").reply.url == target
