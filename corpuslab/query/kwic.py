"""From token offsets back to the text as it was written. Only the row groups that hold a hit are read."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from corpuslab.arrays import run_starts, spans
from corpuslab.language.normalize import INVISIBLE, JOINERS
from corpuslab.query.text import Spans, Text
from corpuslab.query.view_index import ViewIndex, lengths
from corpuslab.store.checksums import reading

# Read with the text, since a whole column of a large corpus takes longer than a page of lines.
STORED = ("id", "url", "source", "date", "title", "name")
IS_VISIBLE = np.ones(0x10000, bool)
IS_VISIBLE[[code for code in range(0x3001) if chr(code).isspace()]] = False  # the last space is U+3000
IS_VISIBLE[list(map(ord, INVISIBLE + JOINERS))] = False
KEPT_GROUPS = 256  # of a quarter of a megabyte each, or a whole one in an earlier format


@lru_cache(maxsize=2048)
def _layout(path: Path, written: int) -> tuple[pq.FileMetaData, np.ndarray]:
    with pa.OSFile(str(path)) as source:
        metadata = pq.read_metadata(source)
    sizes = [metadata.row_group(number).num_rows for number in range(metadata.num_row_groups)]
    return metadata, np.cumsum([0, *sizes])


@lru_cache(maxsize=KEPT_GROUPS)
def _group(path: Path, written: int, number: int, names: tuple[str, ...]) -> list[pa.ChunkedArray]:
    with pa.OSFile(str(path)) as source:
        file = pq.ParquetFile(source, metadata=_layout(path, written)[0], pre_buffer=False)
        return file.read_row_group(number, names, use_threads=False).columns


def stored_rows(view: ViewIndex, rows: np.ndarray, names: tuple[str, ...]) -> dict[str, list]:
    """Some columns of these rows, which are in order."""
    found: list[list] = [[] for _ in names]
    edges = np.searchsorted(rows, view.first_rows)
    for number in np.flatnonzero(np.diff(edges)).tolist():
        path, own = (
            view.index.shards[number].path,
            rows[edges[number] : edges[number + 1]] - view.first_rows[number],
        )
        with reading(path):
            written = path.stat().st_mtime_ns
            firsts = _layout(path, written)[1]
            groups = np.searchsorted(firsts, own, "right") - 1
            for group, row in zip(groups.tolist(), (own - firsts[groups]).tolist(), strict=True):
                for values, column in zip(found, _group(path, written, group, names), strict=True):
                    values.append(column[row].as_py())
    return dict(zip(names, found, strict=True))


def surroundings(text: Text, starts: np.ndarray, ends: np.ndarray, context: int | str) -> Spans:
    """Hits with so many tokens on each side, or with the rest of their sentences."""
    if isinstance(context, str):
        return text.around(starts, within_sentence=True)[0], text.around(ends - 1, within_sentence=True)[1]
    (firsts, pasts), context = text.around(starts, within_sentence=False), min(context, text.size)
    return np.maximum(starts - context, firsts), np.minimum(ends + context, pasts)


def passages(
    text: Text,
    starts: np.ndarray,
    ends: np.ndarray,
    around: Spans,
    names: Sequence[str],
    targets: Spans | None = None,
) -> dict[str, Sequence]:
    """For hits in order: `left, match, right`, the match's `start` and `end` in characters, and `names`."""
    rows = text.rows(starts)
    firsts = run_starts(rows)
    stored = stored_rows(text.view, rows[firsts], (*names, "text"))
    which = np.repeat(np.arange(len(firsts)), np.diff(firsts, append=len(rows)))
    opening, closing = text.around(starts[firsts], within_sentence=False)
    ids = text.types(spans(opening, sizes := closing - opening))

    # Tokens are the text without its spaces, so the characters before a token give its place.
    before = np.concatenate([[0], np.cumsum(lengths(text.tests.index.types, ids), dtype=np.int64)])
    limits = np.concatenate([[0], np.cumsum(sizes)])
    texts = stored.pop("text")
    whole, visible, offsets = _joined(texts)
    odd = np.flatnonzero(np.diff(np.searchsorted(visible, offsets)) != np.diff(before[limits]))
    if len(odd):  # imported tokens need not spell the text: they are then shown themselves
        for one in odd:
            texts[one] = " ".join(text.tests.index.types.gather(ids[limits[one] : limits[one + 1]]))
        whole, visible, offsets = _joined(texts)

    shift = (limits[:-1] - opening)[which]
    starts, ends, last = starts + shift, ends + shift, len(visible) - 1
    lefts, rights = around[0] + shift, around[1] + shift
    left, start = (visible[before[tokens].clip(max=last)] for tokens in (lefts, starts))
    end, right = (visible[(before[tokens] - 1).clip(min=0)] + 1 for tokens in (ends, rights))

    def cut(first: np.ndarray, past: np.ndarray) -> list[str]:
        return [" ".join(whole[a:b].split()) for a, b in zip(first.tolist(), past.tolist(), strict=True)]

    marked = {}
    if targets is not None:  # one that is absent has no tokens
        first, past = (np.where(targets[0] < targets[1], edge + shift, starts) for edge in targets)
        marked["target"] = cut(
            visible[before[first].clip(max=last)], visible[(before[past] - 1).clip(min=0)] + (first < past)
        )
    unplaced = np.isin(which, odd) if len(odd) else None
    return (
        marked
        | {
            "left": cut(left, start),
            "match": cut(start, end),
            "right": cut(end, right),
            "start": pa.array(start - offsets[which], mask=unplaced).to_pylist(),
            "end": pa.array(end - offsets[which], mask=unplaced).to_pylist(),
        }
        | {name: [values[one] for one in which.tolist()] for name, values in stored.items()}
    )


def token_spans(
    text: Text, rows: np.ndarray, starts: np.ndarray, ends: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The way back: the tokens that hold these characters of these rows, which are in order."""
    distinct, found = np.unique(rows), np.empty((2, len(rows)), np.int64)
    for row, written in zip(distinct, stored_rows(text.view, distinct, ("text",))["text"], strict=True):
        opening, closing = text.view.document_starts[row : row + 2].tolist()
        past = np.cumsum(
            lengths(text.tests.index.types, text.types(np.arange(opening, closing))), dtype=np.int64
        )
        visible, own = _joined([written])[1], rows == row
        last = np.searchsorted(visible, ends[own]) - 1
        tokens = np.searchsorted(past, [np.searchsorted(visible, starts[own]), last], "right")
        found[:, own] = opening + tokens.clip(max=len(past) - 1)
    return found[0], found[1] + 1


def _joined(texts: list[str]) -> tuple[str, np.ndarray, np.ndarray]:
    """The texts as one, the places of its characters that can be seen, and where each text begins."""
    whole = "".join(texts)
    codes = np.frombuffer(whole.encode("utf-32-le"), np.uint32)
    return whole, np.flatnonzero(IS_VISIBLE.take(codes, mode="clip")), np.cumsum([0, *map(len, texts)])
