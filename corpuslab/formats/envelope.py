"""Signed envelopes (CMS, `.p7m`): the file inside. Signatures are not verified."""

import binascii
import re
from typing import Any

from corpuslab.errors import Refused

MAX_DEPTH = 20

# An envelope opens with a sequence and the identifier of its kind: PKCS #7, or time-stamped data (`.tsd`).
_BINARY = re.compile(
    rb"\x30(?:[\x00-\x80]|[\x81-\x84].{1,4})\x06.\x2a\x86\x48\x86\xf7\x0d\x01(?:\x07|\x09\x10\x01\x1f)",
    re.DOTALL,
)
_BASE64 = re.compile(
    rb"(?:\xef\xbb\xbf)?\s{0,64}(?:-----BEGIN [^\r\n-]{1,40}-----\s{0,64})?(M[A-Za-z0-9+/]{27})"
)


def unwrap(data: bytes) -> bytes | None:
    """The innermost file of a signed envelope (DER, BER, PEM or bare base64); None if `data` is not one."""
    payload = None
    for _ in range(MAX_DEPTH + 1):
        envelope = _binary(data)
        if envelope is None:
            return payload
        data = payload = _payload(envelope)
    raise Refused("corrupt envelope", f"more than {MAX_DEPTH} envelopes, one inside another")


def _binary(data: bytes) -> bytes | None:
    if _BINARY.match(data):
        return data
    start = _BASE64.match(data)
    if not start or not _BINARY.match(binascii.a2b_base64(start[1])):
        return None
    try:
        return binascii.a2b_base64(data[start.start(1) :].partition(b"-----END")[0] + b"==")
    except binascii.Error as error:
        raise Refused("corrupt envelope", "its base64 is cut short") from error


def _payload(envelope: bytes) -> bytes:
    from asn1crypto import cms, core, tsp  # noqa: F401  (importing tsp teaches cms about time stamps)

    try:
        outer = cms.ContentInfo.load(envelope)
        kind, content = outer["content_type"].native, outer["content"]
        if kind == "signed_data":
            content = content["encap_content_info"]["content"]
        elif kind == "timestamped_data":
            content = content["content"]
        elif kind != "data":
            raise Refused("encrypted envelope", "only its recipient can open it")
        if isinstance(content, core.Void):
            raise Refused("detached signature", "it holds a signature but not the file that was signed")
        return _octets(content.parsed if isinstance(content, core.Any) else content)
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise Refused("corrupt envelope", str(error).partition("\n")[0]) from error


def _octets(string: Any) -> bytes:
    """BER splits a string into pieces, which asn1crypto would join in quadratic time."""
    from asn1crypto import core

    if not string.method:
        return string.contents
    return b"".join(map(_octets, core.SequenceOf(spec=core.OctetString, contents=string.contents)))
