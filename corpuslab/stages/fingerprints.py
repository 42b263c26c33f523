"""A sketch of a text, which tells about how much of it has changed and cannot give it back.

It is a count sketch (Charikar, Chen and Farach-Colton 2002) of the text's pairs of neighbouring words: each
pair adds 1 or -1 to one of a few counters. There is a counter for every two words at most, so a sketch keeps
about a bit for each word, which is far less than it takes to name one.
"""

import base64
from zlib import crc32

import numpy as np

COUNTERS = 256
LONGEST_WORD = 30  # bytes, on average. A text with longer ones is written without spaces.


def _pairs(text: str, digest: str) -> np.ndarray:
    """A hash of each distinct pair. They differ for each `digest`, so sketches cannot be laid together."""
    data = text.encode()
    words = data.split()
    if len(data) > LONGEST_WORD * len(words):
        words = [letter.encode() for letter in text]
    each = np.fromiter(map(crc32, [b"", *words]), np.uint64)
    mixed = np.unique(each[:-1] << np.uint64(32) | each[1:]) ^ np.uint64(int(digest[:16], 16))
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):  # SplitMix64
        mixed = (mixed ^ mixed >> np.uint64(shift)) * np.uint64(factor)
    return mixed >> np.uint64(32)


def _counters(pairs: np.ndarray, size: int) -> np.ndarray:
    numbers = pairs.astype(np.int64)
    return np.bincount((numbers >> 1) % size, 2 * (numbers & 1) - 1, size).clip(-127, 127)


def sketch_of(text: str, digest: str) -> str:
    pairs = _pairs(text, digest)
    size = min(len(pairs) // 2, COUNTERS)
    return base64.b64encode(_counters(pairs, size).astype(np.int8).tobytes()).decode() if size else ""


def similarity(text: str, sketch: str, digest: str) -> float:
    """About what share of their pairs a text and a sketched one have in common. It is never said to be 1."""
    if not len(theirs := np.frombuffer(base64.b64decode(sketch), np.int8).astype(float)):
        return 0.0
    ours = _counters(_pairs(text, digest), len(theirs))
    share = 2 * (ours @ theirs) / max(ours @ ours + theirs @ theirs, 1)
    return round(float(np.clip(share, 0, 0.99)), 2)
