"""Whom we trust, and the intermediate certificates that a server ought to have sent."""

import os
import ssl
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import requests
import urllib3

from corpuslab.errors import CorpusError

BUNDLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
READ_BY_OPENSSL = ("SSL_CERT_FILE", "SSL_CERT_DIR")
NO_ISSUER = (2, 20, 21)  # OpenSSL's codes for a chain with a link missing
MAX_ADDRESSES = 6  # asked for one site's chain
MAX_INTERMEDIATES = 20


def tls_context(intermediates: tuple[bytes, ...] = ()) -> ssl.SSLContext:
    """Trusts Mozilla's authorities, the system's, and those that the environment names."""
    return _context(intermediates, *map(os.environ.get, BUNDLES + READ_BY_OPENSSL))


@lru_cache(maxsize=32)  # reading the authorities' certificates costs more than a page does
def _context(intermediates: tuple[bytes, ...], *paths: str | None) -> ssl.SSLContext:
    context = urllib3.util.create_urllib3_context()
    # Python 3.13 lets a chain end at any loaded certificate. Ours must end at a root, or a site could
    # vouch for itself with the intermediate that it names.
    context.verify_flags = ssl.VERIFY_X509_TRUSTED_FIRST
    context.load_default_certs()
    context.load_verify_locations(requests.utils.DEFAULT_CA_BUNDLE_PATH)
    for path, name in dict(zip(paths, BUNDLES, strict=False)).items():
        try:
            if path:
                context.load_verify_locations(**{"capath" if Path(path).is_dir() else "cafile": path})
        except OSError:
            raise CorpusError(f"{name} names {path}, which is not a file of certificates.") from None
    for certificate in intermediates:
        context.load_verify_locations(cadata=certificate)
    return context


class _Unchecked(ssl.SSLContext):
    """Stays unchecked when urllib3 sets the connection's mode, which must still hold for a proxy."""

    verify_mode = property(lambda _: ssl.CERT_NONE, lambda *_: None)  # type: ignore[assignment]

    def __init__(self, _: int) -> None:
        self.check_hostname = False
        ssl.SSLContext.verify_mode.__set__(self, ssl.CERT_NONE)  # type: ignore[attr-defined]


def certificate_of(pool: Any, timeout: float) -> bytes:
    """The certificate that a site shows, unchecked. No request is sent over this connection."""
    connection = pool._new_conn()
    connection.timeout, connection.ssl_context = timeout, _Unchecked(ssl.PROTOCOL_TLS_CLIENT)
    try:
        if pool.proxy:
            connection.set_tunnel(pool.host, pool.port, pool.proxy_headers, pool.proxy.scheme)
        connection.connect()
        return connection.sock.getpeercert(binary_form=True)
    finally:
        connection.close()


def issuers_of(certificate: bytes, fetch: Callable[[str], bytes]) -> tuple[bytes, ...]:
    """The intermediates above a certificate, from the addresses in its Authority Information Access."""
    found: list[bytes] = []
    addresses = _addresses(certificate)
    for number, address in enumerate(addresses):  # the list grows as the chain is climbed
        if number == MAX_ADDRESSES:
            break
        for issuer in _intermediates(fetch(address)):
            found.append(issuer)
            addresses += [one for one in _addresses(issuer) if one not in addresses]
    return tuple(found[:MAX_INTERMEDIATES])


def _addresses(certificate: bytes) -> list[str]:
    from asn1crypto import x509

    with suppress(ValueError, TypeError, KeyError):
        access = x509.Certificate.load(certificate).authority_information_access_value or []
        places = [
            one["access_location"].native for one in access if one["access_method"].native == "ca_issuers"
        ]
        return [place for place in places if str(place).lower().startswith(("http://", "https://"))]
    return []


def _intermediates(data: bytes) -> list[bytes]:
    """The authorities in a file (DER, PEM or PKCS #7), but no root: loading one would trust it."""
    from asn1crypto import cms, pem

    found = []
    with suppress(ValueError, TypeError, KeyError, OSError):
        blocks = [block for *_, block in pem.unarmor(data, multiple=True)] if pem.detect(data) else [data]
        with suppress(ValueError, TypeError, KeyError):
            blocks = [one.dump() for one in cms.ContentInfo.load(blocks[0])["content"]["certificates"]]
        for block in blocks[:MAX_INTERMEDIATES]:
            # It is OpenSSL's reading of the names that makes a root, so we ask OpenSSL for them.
            reader = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            reader.load_verify_locations(cadata=block)
            for about, encoded in zip(reader.get_ca_certs(), reader.get_ca_certs(True), strict=True):
                if _folded(about["subject"]) != _folded(about["issuer"]):
                    found.append(encoded)
    return found


def _folded(name: Any) -> list[str]:
    """Equal wherever OpenSSL takes two names for the same."""
    return sorted("".join(value.casefold().split()) for part in name for _, value in part)
