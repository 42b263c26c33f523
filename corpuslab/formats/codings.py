"""A response's body without its Content-Encoding. A few bytes can hold gigabytes, so there is a limit."""

import re
import zlib

from corpuslab.errors import Refused
from corpuslab.store.web import reasons

MAX_CODINGS = 5
PLAIN = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:<[!?a-zA-Z]|%PDF)")


def unpacked(body: bytes, content_encoding: str, limit: int) -> bytes:
    """Up to one byte past the limit. Servers also write "none" or "UTF-8" there, which means nothing."""
    codings = re.findall(r"gzip|deflate|\bbr\b|zstd", content_encoding.lower())
    if len(codings) > MAX_CODINGS:
        raise Refused(reasons.BAD_RESPONSE, f"compressed {len(codings)} times")
    for coding in reversed(codings):
        if not body or len(body) > limit:
            break
        try:
            body = UNPACKERS[coding](body, limit)
        except Refused:
            if not PLAIN.match(body):  # else a proxy or a crawler unpacked it, and kept the header
                raise
    return body


def inflated(data: bytes, limit: int) -> bytes:
    """Gzipped data unpacked, up to one byte past the limit. Other data is returned as it is."""
    parts, size, start = [], 0, 0
    while data.startswith(b"\x1f\x8b", start) and size <= limit:
        member, start = _zlib_stream(data, start, 31, limit - size)
        parts.append(member)
        size += len(member)
    return b"".join(parts) if parts else data


def _deflate(data: bytes, limit: int) -> bytes:
    has_header = data[0] & 15 == 8 and int.from_bytes(data[:2]) % 31 == 0  # many servers leave it out
    return _zlib_stream(data, 0, 15 if has_header else -15, limit)[0]


def _zlib_stream(data: bytes, start: int, wbits: int, limit: int) -> tuple[bytes, int]:
    """One stream's content, and where the stream ends."""
    stream, parts, size = zlib.decompressobj(wbits), [], 0
    while not stream.eof and size <= limit:
        if start >= len(data):
            raise Refused(reasons.CUT_SHORT, "the compressed body has no end")
        piece = data[start : start + 65536]
        try:
            parts.append(stream.decompress(piece, limit + 1 - size))
        except zlib.error as error:
            raise Refused(reasons.BAD_RESPONSE, str(error)) from None
        size += len(parts[-1])
        start += len(piece) - len(stream.unused_data)
    return b"".join(parts), start


def _by_arrow(codec: str, data: bytes, limit: int) -> bytes:
    import pyarrow as pa  # it has both codecs, for Parquet

    stream, parts, size = pa.CompressedInputStream(pa.BufferReader(data), codec), [], 0
    try:
        while part := stream.read(min(1 << 20, limit + 1 - size)):
            parts.append(part)
            size += len(part)
    except OSError as error:
        raise Refused(reasons.CUT_SHORT, f"the compressed body is not whole: {error}") from None
    return b"".join(parts)


UNPACKERS = {
    "gzip": inflated,
    "deflate": _deflate,
    "br": lambda data, limit: _by_arrow("brotli", data, limit),
    "zstd": lambda data, limit: _by_arrow("zstd", data, limit),
}
