"""A page's bytes as text. What a page or its server declares is believed unless the bytes belie it."""

import codecs
import re
from itertools import islice

from w3lib.encoding import html_to_unicode

# A guess overrules the declaration if it is this many times as likely, on at least this many odd bytes.
LIKELIER, MIN_EVIDENCE = 2.5, 8
# How many stretches of text a quick guess and a careful one rest on.
GLANCE, STRETCHES = 12, 60

_WEB_ENCODINGS = (  # noqa: SIM905
    "cp1250 cp1251 cp1252 cp1253 cp1254 cp1255 cp1256 cp1257 cp1258 cp874 iso8859-2 iso8859-5 "
    "koi8-r koi8-u gb18030 big5hkscs cp932 euc_jis_2004 cp949"
).split()
_ASCII = bytes(range(128))
_STRETCH = re.compile(rb"[\x80-\xff][^<>]{0,200}")
_IMPOSSIBLE = re.compile("[\x80-\x9f\ufffd]")


def decoded(data: bytes, content_type: str | None) -> str:
    return in_utf8(data, content_type)[1].decode()


def in_utf8(data: bytes, content_type: str | None) -> tuple[str, bytes]:
    """The page's encoding, and the page in UTF-8, which is what the parser reads."""
    encoding, markup = html_to_unicode(content_type, data)
    if encoding == "utf-8" and "\ufffd" not in markup:
        return encoding, data.removeprefix(codecs.BOM_UTF8)
    is_wide = encoding.startswith("utf-16")
    if is_wide and b"\0" not in data:  # in UTF-16, each character of a tag has a zero byte
        return in_utf8(data.lstrip(b"\xff\xfe"), "text/html; charset=utf-8")
    if is_wide or data.isascii():
        return encoding, markup.encode()
    # Text in another encoding is hardly ever valid UTF-8, so a few stray bytes do not count.
    lenient = data.decode("utf-8-sig", "replace")
    broken = lenient.count("\ufffd") - data.count("\ufffd".encode())
    if 2 * broken <= len(lenient) - len(lenient.encode("ascii", "ignore")):
        return "utf-8", data.decode("utf-8-sig", "western").encode()
    # The quick guess that a browser makes can confirm an encoding. It is too often wrong to overrule one.
    is_confirmed = encoding != "utf-8" and html_to_unicode(None, _sample(data, GLANCE))[0] == encoding
    better = None if is_confirmed else _likelier_encoding(_sample(data, STRETCHES), encoding)
    return better or encoding, (data.decode(better, "replace") if better else markup).encode()


def _sample(data: bytes, count: int) -> bytes:
    """The first stretches of text that are not plain ASCII, each from the start of its word."""
    return b" ".join(
        re.split(rb"[<>\s]", data[max(0, found.start() - 20) : found.start()])[-1] + found[0]
        for found in islice(_STRETCH.finditer(data), count)
    )


def _likelier_encoding(sample: bytes, declared: str) -> str | None:
    import chardet

    guesses = chardet.detect_all(sample, ignore_threshold=True, include_encodings=_WEB_ENCODINGS)
    odds = {guess["encoding"]: guess["confidence"] for guess in guesses if guess["encoding"]}
    reading = sample.decode(declared, "replace")
    evidence = len(sample.translate(None, _ASCII))
    is_impossible = declared == "utf-8" or len(_IMPOSSIBLE.findall(reading)) > evidence / 30
    best = next(iter(odds), None)
    if best is None or is_impossible:
        return best
    own = max((odds[name] for name in odds if sample.decode(name, "replace") == reading), default=None)
    is_likelier = own is not None and odds[best] > LIKELIER * own
    return best if is_likelier and evidence >= MIN_EVIDENCE else None


def _as_western(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


# A stray byte in UTF-8 mostly comes from a template or a database in Windows' western encoding.
codecs.register_error("western", _as_western)
