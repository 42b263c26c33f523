"""One HTTP exchange: no retries, no redirects, and limits on size and time."""

import http.client
import re
import socket
import ssl
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from http.cookiejar import CookieJar
from importlib.util import find_spec
from typing import Any
from urllib.parse import urljoin

import requests
import urllib3
from requests.adapters import HTTPAdapter
from requests.cookies import extract_cookies_to_jar, get_cookie_header
from requests.structures import CaseInsensitiveDict
from urllib3 import exceptions
from urllib3.connection import HTTPConnection, HTTPSConnection

from corpuslab.collect.http.addresses import PUBLIC, Resolver, networks_by_name
from corpuslab.collect.http.certificates import NO_ISSUER, certificate_of, issuers_of, tls_context
from corpuslab.errors import CorpusError, Refused
from corpuslab.formats.codings import unpacked
from corpuslab.store.ids import clean_url, host_of, origin_of
from corpuslab.store.web import reasons
from corpuslab.store.web.warc import Response

CONNECT_SECONDS = 10
OPEN_HOSTS = 100  # macOS allows a process 256 open files
ERROR_BYTES = 1_000_000
CERTIFICATE_BYTES, CERTIFICATE_HOPS = 100_000, 4
PROXY = re.compile(r"(?:(?:https?|socks[45][ah]?)://)?(?:\S*@)?[\w.:\[\]-]+/?")
ONE_ATTEMPT = dict.fromkeys(
    ["retries", "redirect", "assert_same_host", "preload_content", "decode_content"], False
)
FAULTS = (OSError, ValueError, exceptions.HTTPError, http.client.HTTPException)


class BadStatus(Refused):
    """The server answered, with something other than what was asked for."""

    def __init__(self, status: int, detail: str = "") -> None:
        super().__init__(f"HTTP {status}", detail)
        self.status = status


class Unreachable(Refused):
    """No connection could be made, so the site's other URLs would fare no better."""


@dataclass
class Reply(Response):
    """What a server answered, be it an error."""

    body: bytes = field(repr=False)
    status: int = 200


@dataclass(eq=False)
class Exchange:
    """A request on its way. Another thread may break it off."""

    url: str
    method: str = "GET"
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    body: bytes | None = field(default=None, repr=False)
    reach: frozenset[str] = PUBLIC  # the kinds of network that it may go to
    first_bytes: int | None = None  # read only so much, and take that as the body
    socket: Any = None
    answered: bool = False  # the headers have come
    broken_off: bool = False

    def break_off(self) -> None:
        self.broken_off = True
        with suppress(OSError, TypeError):  # not connected yet, or no longer
            socket.socket.shutdown(getattr(self.socket, "socket", self.socket), socket.SHUT_RDWR)


_current = threading.local()  # urllib3 has no way to hand a request's details down to its connection


class _Connection(HTTPConnection):
    """Connects to the addresses that were checked, and lets the exchange be broken off."""

    def _new_conn(self) -> socket.socket:
        host = self.host.strip("[]")
        addresses = [host] if self.proxy else _current.resolver.addresses(host)
        problem: OSError | None = None
        for address in list(addresses):
            try:
                _current.exchange.socket = urllib3.util.connection.create_connection(
                    (address, self.port), self.timeout, socket_options=self.socket_options
                )
                return _current.exchange.socket
            except OSError as error:
                problem = error
                addresses.append(addresses.pop(0))  # next time, begin with one that may work
        reason = reasons.TIMED_OUT if isinstance(problem, TimeoutError) else reasons.CONNECTION_FAILED
        raise Unreachable(reasons.PROXY_FAILED if self.proxy else reason, f"{host}:{self.port}: {problem}")

    def getresponse(self) -> Any:
        _current.exchange.socket = self.sock
        if _current.exchange.broken_off:
            raise TimeoutError
        return super().getresponse()


class _SecureConnection(_Connection, HTTPSConnection):
    pass


class _Pool(urllib3.HTTPConnectionPool):
    ConnectionCls = _Connection


class _SecurePool(urllib3.HTTPSConnectionPool):
    ConnectionCls = _SecureConnection


class _Adapter(HTTPAdapter):
    def init_poolmanager(self, *arguments: Any, **options: Any) -> None:
        super().init_poolmanager(*arguments, **options)
        self.poolmanager.pool_classes_by_scheme = {"http": _Pool, "https": _SecurePool}

    def proxy_manager_for(self, proxy: str, **options: Any) -> Any:
        if proxy.startswith("https"):
            options["proxy_ssl_context"] = tls_context()
        manager = super().proxy_manager_for(proxy, **options)
        if isinstance(manager, urllib3.ProxyManager):
            manager.pool_classes_by_scheme = self.poolmanager.pool_classes_by_scheme
        return manager


def _request(url: str) -> requests.PreparedRequest:
    request = requests.PreparedRequest()
    request.url, request.headers = url, CaseInsensitiveDict()
    return request


class Transport:
    """The connections, cookies and DNS answers of one run. Any thread may send."""

    def __init__(self, proxy: str | None, user_agent: str, timeout: float, max_bytes: int, size: int) -> None:
        if proxy is not None and not (isinstance(proxy, str) and PROXY.fullmatch(proxy)):
            raise CorpusError("proxy must be an address such as 'http://proxy.example.org:3128'.")
        self.proxy = proxy
        self.patience = min(timeout, CONNECT_SECONDS)
        self.timeout = urllib3.Timeout(connect=self.patience, read=timeout)
        self.max_bytes = max_bytes
        self.headers = {"User-Agent": user_agent, "Accept": "*/*", "Accept-Encoding": "gzip"}
        self.resolver = Resolver()
        self.adapter = _Adapter(pool_connections=OPEN_HOSTS, pool_maxsize=size)
        self._proxies: dict[str, dict[str, str]] = {}
        self._jars: dict[str, CookieJar] = {}
        self._intermediates: dict[str, tuple[bytes, ...]] = {}  # for each site that leaves them out
        self._certificate_files: dict[str, bytes] = {}
        self._route = lru_cache(OPEN_HOSTS)(self._new_route)
        if proxy and proxy.startswith("socks") and not find_spec("socks"):
            raise CorpusError("A SOCKS proxy needs PySocks. Install it, or give an http:// proxy.")

    def close(self) -> None:
        self._route.cache_clear()
        self.adapter.close()

    def proxies(self, url: str) -> dict[str, str]:
        origin = origin_of(url)
        if origin not in self._proxies:
            utils = requests.utils
            proxy = self.proxy or utils.select_proxy(origin, utils.get_environ_proxies(origin))
            self._proxies[origin] = {"all": proxy} if proxy else {}
        return self._proxies[origin]

    def networks(self, url: str) -> frozenset[str]:
        """The kinds of network that a URL's host is on. Behind a proxy, names are the proxy's to resolve."""
        host = host_of(url)
        return networks_by_name(host) if self.proxies(url) else self.resolver.networks(host)

    def send(self, exchange: Exchange) -> Reply:
        """The whole answer, whatever its status. Raises `Refused` if there is none."""
        self._guard(exchange)
        _current.exchange, _current.resolver = exchange, self.resolver
        started = time.monotonic()
        try:
            reply = self._ask_with_whole_chain(exchange)
            if not exchange.broken_off:
                return reply
        except requests.exceptions.InvalidSchema as error:
            raise CorpusError(f"The proxy cannot be used ({error}). Give an http:// proxy.") from None
        except (*FAULTS, Refused) as error:
            if not exchange.broken_off:
                raise _refusal(error, exchange) from None
        raise Refused(reasons.TOO_SLOW, f"no whole answer after {time.monotonic() - started:.0f} s")

    def _guard(self, exchange: Exchange) -> None:
        if barred := self.networks(exchange.url) - exchange.reach:
            raise Refused(reasons.PRIVATE, f"{host_of(exchange.url)} is a {min(barred)} address")

    def _ask_with_whole_chain(self, exchange: Exchange) -> Reply:
        """Many a server leaves out its intermediate certificate, and browsers fetch it."""
        try:
            return self._ask(exchange)
        except exceptions.SSLError as error:
            origin = origin_of(exchange.url)
            if getattr(error.args[0], "verify_code", None) not in NO_ISSUER or self._intermediates.get(
                origin
            ):
                raise
            pool = self._route(origin)[0]
            shown = certificate_of(pool, self.patience)
            if not (found := issuers_of(shown, lambda url: self._certificate_file(url, exchange))):
                raise
        self._intermediates[origin], pool.conn_kw["ssl_context"] = found, tls_context(found)
        return self._ask(exchange)

    def _certificate_file(self, url: str, exchange: Exchange) -> bytes:
        """Empty if it cannot be had. It is asked for within the exchange's own reach and time."""
        with suppress(Refused, *FAULTS):
            for _ in range(CERTIFICATE_HOPS):
                hop = Exchange(clean_url(url), reach=exchange.reach, first_bytes=CERTIFICATE_BYTES)
                self._guard(hop)
                if hop.url in self._certificate_files or exchange.broken_off:
                    return self._certificate_files.get(hop.url, b"")
                reply = self._ask(hop)
                if reply.status == 200:
                    return self._certificate_files.setdefault(hop.url, reply.body)
                if "location" not in reply.headers:
                    break
                url = urljoin(hop.url, reply.headers["location"])
        return b""

    def _new_route(self, origin: str) -> tuple[Any, bool]:
        """A site's connections, and whether they lead to a proxy that wants whole URLs."""
        request, proxies = _request(origin + "/"), self.proxies(origin)
        pool: Any = self.adapter.get_connection_with_tls_context(request, True, proxies)
        if origin.startswith("https"):
            pool.conn_kw["ssl_context"] = tls_context(self._intermediates.get(origin, ()))
        return pool, self.adapter.request_url(request, proxies) != "/"

    def _ask(self, exchange: Exchange) -> Reply:
        # requests sets up each site's TLS and proxy, once. Doing so for every request would double its cost.
        url, origin = exchange.url, origin_of(exchange.url)
        pool, proxied = self._route(origin)
        sent = self.headers | exchange.headers
        # A jar for each domain, since a jar is searched from end to end for every request.
        domain = ".".join(host_of(url).split(".")[-2:])
        if domain in self._jars and (cookies := get_cookie_header(self._jars[domain], _request(url))):
            sent["Cookie"] = cookies
        target = url if proxied else url[len(origin) :]
        raw = pool.urlopen(exchange.method, target, exchange.body, sent, timeout=self.timeout, **ONE_ATTEMPT)
        exchange.answered = True
        try:
            headers = {name.lower(): value for name, value in raw.headers.itermerged()}
            if "set-cookie" in headers:
                extract_cookies_to_jar(self._jars.setdefault(domain, CookieJar()), _request(url), raw)
            return Reply(url, headers, self._body(raw, exchange.first_bytes), raw.status)
        finally:
            _current.exchange.socket = None
            raw.close()
            raw.release_conn()

    def _body(self, raw: Any, first_bytes: int | None) -> bytes:
        coding = raw.headers.get("content-encoding", "")  # urllib3 would take half a stream for a whole one
        if raw.status >= 300:  # the status is the answer, even if the page that explains it is broken
            with suppress(Refused, *FAULTS):
                return unpacked(raw.read(ERROR_BYTES), coding, ERROR_BYTES)
            return b""
        limit = first_bytes or self.max_bytes
        announced = raw.length_remaining
        if not first_bytes and (announced or 0) > limit:
            raise Refused(reasons.TOO_LARGE, f"{announced:,} bytes; the limit is {limit:,}")
        body = raw.read() if announced is not None and announced <= limit else _read_up_to(raw, limit)
        body = unpacked(body, coding, limit) if coding else body
        if len(body) > limit and not first_bytes:
            raise Refused(reasons.TOO_LARGE, f"more than {limit:,} bytes")
        if announced is None and not raw.chunked and body.startswith(b"%PDF") and b"%%EOF" not in body:
            raise Refused(reasons.CUT_SHORT, "the server gave no length, and the PDF has no end")
        return body


def _read_up_to(raw: Any, limit: int) -> bytes:
    parts, size = [], 0
    while size <= limit and (part := raw.read(1 << 20)):
        parts.append(part)
        size += len(part)
    return b"".join(parts)


def _refusal(error: BaseException, exchange: Exchange) -> Refused:
    causes = [error]
    while (cause := causes[-1].__cause__ or causes[-1].__context__) and cause not in causes:
        causes.append(cause)

    def among(*kinds: type) -> bool:
        return any(isinstance(cause, kinds) for cause in causes)

    if isinstance(error, Refused):
        return error
    # Only the innermost cause is quoted: the outer ones repeat the URL, which may hold a key.
    detail = str(causes[-1])[:200]
    if among(ssl.SSLCertVerificationError, urllib3.util.ssl_match_hostname.CertificateError):
        return Unreachable(reasons.BAD_CERTIFICATE, detail)
    if among(TimeoutError, exceptions.ReadTimeoutError):
        return Refused(reasons.TIMED_OUT, "the server stopped answering")
    if cause := next((cause for cause in causes if isinstance(cause, Unreachable)), None):
        return cause
    if among(exceptions.ProxyError) and not among(ConnectionError):
        return Refused(reasons.PROXY_FAILED, detail)
    if isinstance(error, exceptions.ProtocolError) and exchange.answered:
        return Refused(reasons.CUT_SHORT, detail)
    if among(ConnectionError, ssl.SSLError):
        return Refused(reasons.CONNECTION_FAILED, detail)
    return Refused(reasons.BAD_RESPONSE, detail)
