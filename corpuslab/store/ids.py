"""What makes two URLs the same, and the ids that follow from it."""

import hashlib
import re
from urllib.parse import quote, unquote, urlsplit

from corpuslab.errors import Refused

MAX_URL_LENGTH = 8192
DIGEST_LENGTH = 32
TRACKING = re.compile(
    r"(?:utm_\w+|pk_(?:campaign|kwd|source|medium)|mtm_\w+|fbclid|gclid|gclsrc|dclid|gbraid|wbraid|msclkid"
    r"|yclid|ysclid|twclid|ttclid|igshid|srsltid|gad_source|mc_cid|mc_eid|mkt_tok|_ga|_gl|_hsenc|_hsmi"
    r"|_openstat)(?:=|$)",
    re.IGNORECASE,
)
ALREADY_CLEAN = re.compile(  # most links are, and a crawl meets millions
    r"https?://[a-z0-9-]+(?:\.[a-z0-9-]+)*(?::(?!80/|443/)[1-5]?[1-9]\d{0,3})?(?:/(?!\.)[\w~.,-]*)+"
    r"(?:\?([\w.,=-]+(?:&[\w.,=-]+)*))?",
    re.ASCII,
)
HOST = re.compile(r"[\w-]+(?:\.[\w-]+)*|[0-9a-f:.]*:[0-9a-f:.]*", re.ASCII)
# An address with no scheme; but `1.5` is a number and `delibera.pdf` a file's name.
BARE = re.compile(
    r"(?://)?(?:(?:[\w-]+\.)+(?!(?:pdf|p7m|docx?|odt|html?|txt|csv|tsv|xlsx?|ods)\b(?!-))[^\W\d_][\w-]+"
    r"|\d+(?:\.\d+){3}|localhost)(?::\d+)?(?:[/?#]|$)",
    re.IGNORECASE,
)
ESCAPE = re.compile(r"%([0-9a-fA-F]{2})?")
# An escape is undone unless the bare character would mean something else in that part of the URL.
PLAIN_IN_PATH = "-._~!$&'()*,=:@"
PLAIN_IN_QUERY = "-._~!$'()*,:@/?"


def clean_url(url: str) -> str:
    """The one spelling of a web address. Raises `Refused` for what is not one.

    The fragment, tracking parameters, a default port, the host's case and needless escapes are dropped.
    Other parameters stay, in their order. A bare `example.org/page` is read as `http://`.
    """
    if len(url) > MAX_URL_LENGTH:
        raise Refused("not a web address", f"longer than {MAX_URL_LENGTH} characters")
    if (clean := ALREADY_CLEAN.fullmatch(url)) and not (clean[1] and TRACKING.search(clean[1])):
        return url
    url = url.strip().strip('\ufeff\u200b<>"')
    if BARE.match(url):
        url = "http://" + url.removeprefix("//")
    try:
        parts = urlsplit(url)
        host = _in_ascii(unquote(parts.hostname or "").rstrip("."))
        port = parts.port
    except ValueError as error:
        raise Refused("not a web address", "its host or port cannot be read") from error
    if parts.scheme not in ("http", "https") or not HOST.fullmatch(host):
        raise Refused("not a web address", "it must begin with http:// or https:// and name a host")
    if ":" in host and "[" not in parts.netloc:
        raise Refused("not a web address", "its host holds a colon")
    host = f"[{host}]" if ":" in host else host
    if port not in (None, 80 if parts.scheme == "http" else 443):
        host += f":{port}"
    path = _without_dots(_escaped(parts.path, PLAIN_IN_PATH, "/;+"))
    fields = _escaped(parts.query, PLAIN_IN_QUERY, "&=;+").split("&")
    query = "&".join(field for field in fields if field and not TRACKING.match(field))
    url = f"{parts.scheme}://{host}{path}" + (f"?{query}" if query else "")
    return clean_url(url) if len(url) > MAX_URL_LENGTH else url  # escaping may have made it too long


def _in_ascii(host: str) -> str:
    if host.isascii():
        return host.lower()
    import idna  # Python's own codec follows the old standard, which takes straße.de for strasse.de

    return idna.encode(host, uts46=True).decode()


def _escaped(part: str, plain: str, syntax: str) -> str:
    def respell(escape: re.Match[str]) -> str:
        if not escape[1]:
            return "%25"
        character = chr(int(escape[1], 16))
        needless = character.isascii() and (character.isalnum() or character in plain)
        return character if needless else escape[0].upper()

    return quote(ESCAPE.sub(respell, part), safe=f"%{plain}{syntax}", errors="replace")


def _without_dots(path: str) -> str:
    steps = path.split("/")[1:]
    kept: list[str] = []
    for step in steps:
        if step == "..":
            del kept[-1:]
        elif step != ".":
            kept.append(step)
    if steps and steps[-1] in (".", ".."):
        kept.append("")
    return "/" + "/".join(kept)


def host_of(url: str) -> str:
    """The host of a clean URL, without its port."""
    host = url.split("/", 3)[2]
    return host[1 : host.index("]")] if host.startswith("[") else host.partition(":")[0]


def netloc_of(url: str) -> str:
    """The host of a clean URL, with its port if it has one."""
    return url.split("/", 3)[2]


def origin_of(url: str) -> str:
    """A clean URL up to its path: `https://example.org:8443`."""
    return "/".join(url.split("/", 3)[:3])


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:DIGEST_LENGTH]


def document_id(key: str) -> str:
    """The id for a clean URL or a content digest. The letter stops spreadsheets reading it as a number."""
    return "d" + digest_of(key.encode())[:16]
