"""People's codes of concordance lines.

A code is stored with the text that was read and the match's place in it, and is never rewritten. Where
that place is now is worked out on reading, so a code whose match is gone comes back if the match does.
A scheme is one question put to some lines. Each coder gives a line one code in each scheme.
"""

import functools
import json
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import polars as pl

from corpuslab.errors import CorpusError, unknown
from corpuslab.store import corrections, labels, versions
from corpuslab.store.edits import Edit, Span
from corpuslab.store.folder import ANY, Folder
from corpuslab.store.history import earlier_versions
from corpuslab.store.ids import digest_of
from corpuslab.store.views import StoredCorpus
from corpuslab.validate import as_list

CONTEXT = 80  # characters on each side
PLACE = ["document", "start", "end"]
SCHEMA = {
    "number": pl.Int64,
    **dict.fromkeys(["scheme", "code", "coder", "time", "document", "digest"], pl.String),
    **dict.fromkeys(["start", "end"], pl.Int64),
    **dict.fromkeys(["left", "match", "right"], pl.String),
}


class Line(NamedTuple):
    """A match in one text of a document."""

    document: str
    digest: str
    start: int
    end: int
    left: str
    match: str
    right: str

    @property
    def place(self) -> tuple[str, int, int]:
        return self.document, self.start, self.end


def line_in(text: str, id: str, digest: str, span: Span) -> Line:
    start, end = span
    before, after = text[max(start - CONTEXT, 0) : start], text[end : end + CONTEXT]
    left = before.split()[start > CONTEXT and len(before.split()) > 1 :]  # no half of a word
    right = after.split()[: -1 if end + CONTEXT < len(text) and len(after.split()) > 1 else None]
    return Line(id, digest, start, end, *map(" ".join, (left, text[start:end].split(), right)))


class Texts:
    """The texts that some documents have, or had. Excluded ones are among them."""

    def __init__(self, corpus: StoredCorpus, ids: Iterable[str]) -> None:
        whole, wanted = corpus.whole(), sorted(set(ids))
        batches = whole.where(id=wanted).batches(["id", "text"]) if wanted else ()
        present = {id: text for batch in batches for id, text in batch.iter_rows()}
        for id in set(versions.places(corpus.folder, wanted)["id"]) - present.keys():
            present[id] = whole.document(id, ["text"])["text"]
        earlier = earlier_versions(whole, wanted).select("id", "text").reverse().rows()
        self.of: dict[str, dict[str, str]] = {}  # by id and digest, the latest first
        for id, text in [*present.items(), *earlier]:
            self.of.setdefault(id, {}).setdefault(digest_of((text or "").encode()), text or "")
        self.present = {id: next(iter(self.of[id])) for id in present}
        self._edit = functools.cache(Edit)

    def line(self, id: str, digest: str, span: Span) -> Line:
        return line_in(self.of[id][digest], id, digest, span)

    def now(self, line: Line) -> Line | None:
        """The line in its document's present text, if it is still there."""
        id, digest = line.document, self.present.get(line.document)
        if digest == line.digest:
            return line
        if digest is None or line.digest not in self.of[id]:
            return None
        span = self._edit(self.of[id][line.digest], self.of[id][digest]).follow((line.start, line.end))
        return self.line(id, digest, span) if span else None


def schemes(folder: Folder) -> list[str]:
    """Those that have a code in a document that is not excluded, the oldest first."""
    sql = "SELECT scheme FROM codes WHERE document NOT IN (SELECT id FROM excluded) GROUP BY 1"
    return folder.column(f"{sql} ORDER BY min(number)")


def declared(folder: Folder) -> dict[str, list[str]]:
    """The codes of each scheme that was given a list of them."""
    return folder.recall("code_schemes", {})


def require_scheme(folder: Folder, scheme: object) -> None:
    known = list(dict.fromkeys([*schemes(folder), *declared(folder)]))
    if not known:
        raise CorpusError("No line has a code yet. cl.code asks for them, and cl.set_codes reads a sheet.")
    if scheme not in known:
        raise unknown("scheme", scheme, known)


def in_use(folder: Folder, scheme: str) -> list[str]:
    return folder.column("SELECT DISTINCT code FROM codes WHERE scheme = ? ORDER BY code", scheme)


def coders(folder: Folder) -> list[str]:
    return folder.column("SELECT DISTINCT coder FROM codes ORDER BY coder")


def coder_named(folder: Folder, name: object) -> str:
    return labels.labeller_named(name, coders(folder), "coder")


def checked_codes(codes: Any) -> list[str]:
    """They may be numbers, as in a rating."""
    named = [str(one) if type(one) is int else one for one in as_list(codes)]
    return labels.checked_classes(named, "codes")


def require_kept(folder: Folder, scheme: str, codes: Sequence[str]) -> None:
    if dropped := [code for code in in_use(folder, scheme) if code not in codes]:
        raise CorpusError(
            f"Some lines are coded {dropped[0]!r} in the scheme {scheme!r}, which is not among {codes}. "
            "To ask something else of these lines, name a new scheme, as in scheme='tone'. "
            "Otherwise keep that code, or take it back with cl.remove_codes."
        )


def declare(folder: Folder, scheme: str, codes: Sequence[str]) -> None:
    """No code that is in use may be dropped."""
    require_kept(folder, scheme, codes)
    if declared(folder).get(scheme) != list(codes):
        with folder.transaction():
            folder.remember("code_schemes", declared(folder) | {scheme: list(codes)})


def _placed(
    corpus: StoredCorpus, scheme: str | None, ids: list[str] | None, texts: Texts | None = None
) -> pl.DataFrame:
    """Stored codes, oldest first, each with its line as it is now or, if it is `lost`, as it was."""
    sql = f"SELECT * FROM codes WHERE (?1 IS NULL OR scheme = ?1) AND (?2 OR document {ANY}) ORDER BY number"
    stored = corpus.folder.rows(sql, scheme, ids is None, json.dumps(ids or []))
    lines = [Line(*row[-len(Line._fields) :]) for row in stored]
    texts = texts or Texts(corpus, (line.document for line in lines))
    rows = [
        (*row[: -len(line)], *(present or line), present is None)
        for row, line, present in zip(stored, lines, map(texts.now, lines), strict=True)
    ]
    return pl.DataFrame(rows, schema=SCHEMA | {"lost": pl.Boolean}, orient="row")


def every_code(corpus: StoredCorpus, scheme: str | None = None) -> pl.DataFrame:
    """The codes in a view, oldest first. The whole corpus has those of documents that left it too."""
    table = _placed(corpus, scheme, None)
    if corpus.conditions:
        table = table.filter(pl.col("document").is_in(corpus.table(["id"])["id"].implode()))
    table = table.filter(~pl.col("document").is_in(list(corrections.exclusions(corpus.folder))))
    return table.unique(["scheme", "coder", "digest", *PLACE], keep="last", maintain_order=True)


def settled(given: pl.DataFrame) -> pl.DataFrame:
    """A row for each line and scheme, with the code that most coders gave, or null in a tie."""
    return labels.by_majority(given.filter(~pl.col("lost")), ["scheme", *PLACE], "code")


def save(corpus: StoredCorpus, scheme: str, given: Sequence[tuple[Line, str | None, str]]) -> list[str]:
    """Stores each `(line, code, coder)`, all or none, in place of that coder's earlier code.

    None takes a code back. Returns the codes that were changed or taken back.
    """
    ids, folder, replaced = sorted({line.document for line, _, _ in given}), corpus.folder, []
    with folder.transaction() as database:
        texts, time = Texts(corpus, ids), labels.now()
        earlier: dict[tuple[str, Line], list[tuple[int, str]]] = {}
        for row in _placed(corpus, scheme, ids, texts).iter_rows(named=True):
            line = Line(*(row[name] for name in Line._fields))
            earlier.setdefault((row["coder"], line), []).append((row["number"], row["code"]))
        for line, code, coder in given:
            rows = earlier.pop((coder, texts.now(line) or line), [])
            if rows and rows[-1][1] == code:
                continue
            replaced += [old for _, old in rows[-1:]]
            database.executemany("DELETE FROM codes WHERE number = ?", [row[:1] for row in rows])
            if code is not None:
                values = (scheme, code, coder, time, *line)
                database.execute(f"INSERT INTO codes VALUES (NULL{', ?' * len(values)})", values)
    return replaced
