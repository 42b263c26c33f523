"""Chains of certificates, made here and served on loopback."""

import datetime as dt
import ssl
from typing import Any, NamedTuple

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import pkcs7
from loopback import Web, empty_web, endless, redirect, reply

import corpuslab as cl
from corpuslab.collect.http import certificates
from corpuslab.collect.http.fetcher import Fetcher

DER, PEM = serialization.Encoding.DER, serialization.Encoding.PEM
CA = "http://ca.test"
web = pytest.fixture(empty_web, name="web")


class Holder(NamedTuple):
    certificate: x509.Certificate
    key: Any

    def file(self, encoding=DER):
        return self.certificate.public_bytes(encoding)


def issue(name, by=None, issuer_at=None, *, authority=True, issuer_name=None, days=1):
    key, now = ec.generate_private_key(ec.SECP256R1()), dt.datetime.now(dt.UTC)
    subject = x509.Name.from_rfc4514_string(f"CN={name}")
    issuer = by.certificate.subject if by else x509.Name.from_rfc4514_string(f"CN={issuer_name or name}")
    dates = now - dt.timedelta(9), now + dt.timedelta(days)
    made = x509.CertificateBuilder(issuer, subject, key.public_key(), x509.random_serial_number(), *dates)
    made = made.add_extension(x509.BasicConstraints(authority, None), True)
    if not authority:
        names = [x509.DNSName(name), x509.DNSName("localhost")]
        made = made.add_extension(x509.SubjectAlternativeName(names), False)
    if issuer_at:
        place = x509.AccessDescription(x509.OID_CA_ISSUERS, x509.UniformResourceIdentifier(issuer_at))
        made = made.add_extension(x509.AuthorityInformationAccess([place]), False)
    return Holder(made.sign(by.key if by else key, hashes.SHA256()), key)


def serving(own, folder):
    key = own.key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (folder / "own.pem").write_bytes(own.file(PEM) + key)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "own.pem")
    return context


ROOT = issue("Root")
MIDDLE = issue("Middle", ROOT)


@pytest.fixture
def visit(web, tmp_path, monkeypatch):
    """Fetches a page from a server that shows only its own certificate. `web` is the proxy to all."""
    for name in certificates.BUNDLES + certificates.READ_BY_OPENSSL:
        monkeypatch.delenv(name, raising=False)
    (tmp_path / "root.pem").write_bytes(ROOT.file(PEM))
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "root.pem"))

    def visit(by, issuer_at=f"{CA}/issuer", host="town.test", options=None, **about):
        own = issue("town.test", by, issuer_at, authority=False, **about)
        context = serving(own, tmp_path)
        with (
            Web(tls=context) as site,
            Fetcher(delay=0, **{"proxy": web.address} | (options or {})) as fetcher,
        ):
            site.otherwise = reply("text", connection="close")
            outcome = fetcher.get(f"https://{host}:{site.server_port}/")
        assert bool(site.log) == outcome.ok  # nothing is sent to a server that is not verified
        return outcome.reason

    return visit


@pytest.mark.parametrize(
    "file",
    [
        MIDDLE.file(),
        MIDDLE.file(PEM),
        pkcs7.serialize_certificates([ROOT.certificate, MIDDLE.certificate], DER),
        redirect("/moved"),
    ],
    ids=["DER", "PEM", "PKCS7", "moved"],
)
def test_an_omitted_intermediate_is_fetched_once(web, visit, file):
    web.pages = {f"{CA}/issuer": file, f"{CA}/moved": MIDDLE.file()}
    assert visit(MIDDLE) is None
    assert web.asked().count(f"{CA}/issuer") == 1


def test_two_omitted_intermediates(web, visit):
    lower = issue("Lower", MIDDLE, f"{CA}/middle")
    web.pages = {f"{CA}/issuer": lower.file(), f"{CA}/middle": MIDDLE.file()}
    assert visit(lower) is None


def test_without_a_proxy(web, visit, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    web.pages[f"{web.address}/issuer"] = MIDDLE.file()
    options = {"proxy": None, "allow_private": True}
    assert visit(MIDDLE, f"{web.address}/issuer", "localhost", options) is None


def test_through_a_proxy_that_speaks_https(visit, tmp_path):
    with Web(
        {f"{CA}/issuer": MIDDLE.file()}, tls=serving(issue("proxy", ROOT, authority=False), tmp_path)
    ) as proxy:
        options = {"proxy": f"https://localhost:{proxy.server_port}"}
        assert visit(MIDDLE, options=options) is None
    with Web(tls=serving(issue("proxy", authority=False), tmp_path)) as proxy:
        options = {"proxy": f"https://localhost:{proxy.server_port}"}
        assert visit(ROOT, options=options) == "proxy failed"


def test_what_is_fetched_is_never_trusted_for_itself(web, visit):
    stranger = issue("Stranger")
    below = issue("Below", stranger, f"{CA}/stranger")
    web.pages[f"{CA}/stranger"] = stranger.file()
    respelled = issue("Some  Root", issuer_name="SOME ROOT")
    no_authority = issue("Site", ROOT, authority=False)
    for by in (stranger, below, respelled, no_authority, issue("Expired", ROOT, days=-1)):
        web.pages[f"{CA}/issuer"] = by.file()
        assert visit(by) == "bad certificate"


def test_the_name_and_the_dates_are_still_checked(web, visit):
    web.pages[f"{CA}/issuer"] = MIDDLE.file()
    assert visit(MIDDLE, host="other.test") == visit(MIDDLE, days=-1) == "bad certificate"


@pytest.mark.parametrize(
    "file",
    [b"", b"<html>", MIDDLE.file()[:90], reply(status=404), redirect("/issuer")],
    ids=["empty", "a page", "cut short", "gone", "a loop"],
)
def test_a_useless_file_leaves_the_certificate_bad(web, visit, file):
    web.pages[f"{CA}/issuer"] = file
    assert visit(MIDDLE) == "bad certificate"


def test_the_issuers_address_obeys_the_guard_and_the_clock(web, visit):
    inside = f"{web.address}/issuer"
    web.pages = {inside: MIDDLE.file(), f"{CA}/issuer": redirect(inside), f"{CA}/drip": endless()}
    assert visit(MIDDLE, inside) == visit(MIDDLE) == "bad certificate"
    assert inside not in web.asked()
    assert visit(MIDDLE, f"{CA}/drip", options={"max_seconds": 0.5}) == "too slow"


def test_the_environment_names_authorities(visit, monkeypatch, tmp_path):
    assert visit(ROOT, None) is None
    monkeypatch.delenv("SSL_CERT_FILE")
    assert visit(ROOT, None) == "bad certificate"
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "lost.pem"))
    with pytest.raises(cl.CorpusError, match="REQUESTS_CA_BUNDLE"):
        visit(ROOT, None)
