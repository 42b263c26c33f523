"""From a number in the report to its documents: the lists behind the counts, and the texts that they name."""

import random
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from corpuslab.analyse.groups import UNITS, Groups
from corpuslab.analyse.lexis.items import item_queries
from corpuslab.analyse.usage.concordance import concordance
from corpuslab.errors import CorpusError
from corpuslab.formats.tables.write import with_written_dates
from corpuslab.show.report.results import Result, Row
from corpuslab.show.tables import cell_text
from corpuslab.store.views import StoredCorpus

LISTS, TEXTS = "lists.html", "texts.html"
WEB_ADDRESS = re.compile(r"https?://[^\s/]\S*", re.IGNORECASE)
LINES = 20
# Lists are cut to the greatest of these lengths at which they name few enough documents.
LENGTHS, MOST_DOCUMENTS = (500, 100, 50, 20, 10, 5, 3, 1), 1500
TEXT_CHARACTERS = 5_000_000  # of all texts together
AROUND_MATCH = 400
NOT_GROUPS = ("id", "url", "name", "title", "text", "date", "time")
Redact = Callable[[pl.DataFrame], pl.DataFrame]


@dataclass
class Listing:
    """What one number counts: documents, or the lines of a query."""

    anchor: str
    title: str
    total: int
    rows: list[Row]  # each has `document`; a line also has `left, match, right, start, end`
    is_lines: bool


@dataclass
class Trail:
    """What the report links to in one corpus. A number gets a link only if as many are found again."""

    corpus: StoredCorpus
    suffix: str = ""  # tells the anchors of a sweep's corpora apart
    redact: Redact | None = None  # a report that is shared leads to no text, and its tables pass through this
    listings: dict[Any, Listing] = field(default_factory=dict)
    named: set[str] = field(default_factory=set)
    _known: dict[Any, Any] = field(default_factory=dict)

    def view(self, parameters: Mapping[str, Any]) -> StoredCorpus:
        """The documents that a notebook with these parameters studied."""
        where = dict(parameters.get("where") or {})
        if parameters.get("keep_duplicates") is False:
            where.setdefault("duplicate", False)
        if (key := repr(where)) not in self._known:
            self._known[key] = self.corpus.where(**where)
        return self._known[key]

    def documents_among(self, cells: list[Any]) -> set[str]:
        """The cells that are ids of documents. Their texts will lie beside the report."""
        if self.redact:
            return set()
        ids = [cell for cell in cells if isinstance(cell, str) and re.fullmatch("d[0-9a-f]{16}", cell)]
        found = set(self.corpus.table(["id"]).filter(pl.col("id").is_in(ids))["id"]) if ids else set()
        self.named |= found
        return found

    def links(self, result: Result, row: Row) -> dict[str, str]:
        """For the counts in a row, by column, the address of the list of what they count."""
        if self.redact:
            return {}
        try:
            return {column: f"{LISTS}#{one.anchor}" for column, one in self._behind(result, row) if one}
        except CorpusError:  # in a table of the user's own, `query` or `period` may mean anything
            return {}

    def _behind(self, result: Result, row: Row) -> Iterator[tuple[str, Listing | None]]:
        if result.name == "audit" and "audit_documents" in result.others:
            keys = {name: row.get(name) for name in ("check", "source", "period")}
            found = result.others["audit_documents"].table
            ids = found.filter(pl.col(name).eq_missing(value) for name, value in keys.items())["id"]
            yield "documents", self._documents(_joined(*keys.values()), ids, row.get("documents") or 0)
            return
        asked = [(name, str(one), how) for name, one, how in _questions(result, row) if row.get(name) and one]
        if not asked and (not row.get("documents") or "item" in row):
            return
        view = self.view(result.parameters)
        part, places = self._part(view, result, row)
        for column, query, options in asked:
            is_narrowed = not part or "<doc" in query
            if (key := (id(view), "" if is_narrowed else part, query, repr(options))) not in self._known:
                within = view if is_narrowed else view.where(id=self._ids(view).gather(places))
                self._known[key] = concordance(within, query, sample=LINES, columns=(), **options)
            if self._known[key].attrs["documents" if column == "documents" else "hits"] == row[column]:
                name = _joined(row.get("relation"), row.get("item") or row.get("phrase") or query)
                quoted = {True: "in quotation marks", False: "not quoted"}.get(options.get("quoted", ""))
                yield column, self.listings.get(key) or self._lines(key, _joined(name, quoted, part))
        if not asked and part and len(places) == row["documents"]:
            yield (
                "documents",
                self._documents(part, self._ids(view).gather(places[: LENGTHS[0]]), len(places)),
            )

    def _ids(self, view: StoredCorpus) -> pl.Series:
        if id(view) not in self._known:
            self._known[id(view)] = view.table(["id"])["id"]
        return self._known[id(view)]

    def _part(self, view: StoredCorpus, result: Result, row: Row) -> tuple[str, np.ndarray]:
        """The source, period or other group that a row is about, if any, and its documents' places."""
        names, chosen = [], np.ones(len(view), bool)
        for column, name in row.items():
            grouping = _grouping(result, column, view.columns) if name is not None else None
            if column == "strategy" and name and column not in view.columns:
                chosen &= (
                    self._ids(view).is_in(view.where(strategy=name).table(["id"])["id"].implode()).to_numpy()
                )
            elif grouping:
                if (key := (id(view), repr(grouping))) not in self._known:
                    self._known[key] = Groups.of(view, grouping)
                groups = self._known[key]
                flags = groups.having((groups.names == str(name)).to_numpy())
                chosen &= np.pad(flags, (0, len(chosen) - len(flags)))
            else:
                continue
            names.append(str(name))
        return _joined(*names), np.flatnonzero(chosen)

    def _documents(self, title: str, ids: pl.Series, total: int) -> Listing | None:
        rows = [{"document": id} for id in ids[: LENGTHS[0]]]
        return self._listed((title, total, repr(rows)), title, total, rows, False) if rows and total else None

    def _lines(self, key: Any, title: str) -> Listing:
        rows = _records(self._known[key])
        random.Random(0).shuffle(rows)  # so that the first few are a random sample too
        return self._listed(key, title, self._known[key].attrs["hits"], rows, True)

    def _listed(self, key: Any, *about: Any) -> Listing:
        return self.listings.setdefault(key, Listing(f"list-{len(self.listings) + 1}{self.suffix}", *about))

    def gathered(self) -> dict[str, Row]:
        """Cuts the lists to length, and reads each document that the report or a list names."""
        lists = list(self.listings.values())
        for length in LENGTHS:
            ids = self.named | {row["document"] for one in lists for row in one.rows[:length]}
            if len(ids) <= MOST_DOCUMENTS:
                break
        matches: dict[str, set[tuple[int, int]]] = {id: set() for id in ids}
        for one in lists:
            one.rows = one.rows[:length]
            for line in one.rows:
                if line.get("start") is not None:
                    matches[line["document"]].add((int(line["start"]), int(line["end"])))
        view, documents = self.corpus.where(id=sorted(ids)), {}
        names = self.corpus.table(["name"])["name"]
        tables = set(names.filter(names.is_duplicated()).unique())
        for batch in view.batches() if ids else []:
            for row in _records(with_written_dates(view.result(batch.drop("characters")))):
                id = row["id"]
                documents[id] = self._document(row, matches[id], len(ids), row["name"] in tables)
        return documents

    def _document(self, row: Any, matches: set[tuple[int, int]], among: int, is_record: bool) -> Row:
        id, text, url = row.pop("id"), row.pop("text") or "", row.pop("url")
        title = row.pop("title") or row["name"] or url or "Untitled"
        if is_record and title == row["name"]:  # the file's name would not tell it from the other rows
            title = f"{title}: {' '.join(text[:200].split()[:6])}…"
        return {
            "anchor": id + self.suffix,
            "title": cell_text(title),
            "url": url or (None if title.startswith(row["name"] or "") else row["name"]),
            "is_link": bool(WEB_ADDRESS.fullmatch(url or "")),
            "about": _joined(row["source"], cell_text(row["date"])),
            "facts": {
                name: said for name, one in (row | {"id": id}).items() if (said := cell_text(one, False))
            },
            "pieces": list(_pieces(text, sorted(matches), TEXT_CHARACTERS // among)),
        }


def _records(table: pd.DataFrame) -> list[Row]:
    return [dict(zip(table.columns, row, strict=True)) for row in table.to_numpy(object, na_value=None)]


def _joined(*parts: Any) -> str:
    return ", ".join(str(part) for part in parts if part)


def _grouping(result: Result, column: str, columns: list[str]) -> Any:
    """The `group=` or `by=` that made this column of a table, if one did."""
    if column in ("period", "group"):
        if (by := result.notes.get("by", "period")) != "period" and column == "period":
            return by
        given = (one for name, one in result.parameters.items() if name.endswith(("period", "group")))
        return next((one for one in given if isinstance(one, dict | list)), None)
    return column if column in (*columns, *UNITS) and column not in NOT_GROUPS else None


def _questions(result: Result, row: Row) -> Iterator[tuple[str, str | None, dict[str, Any]]]:
    """Columns that may count hits, each with the query and options that should find as many."""
    notes = {**result.parameters, **result.notes}
    count = next((name for name in ("frequency", "hits") if name in row), "documents")
    if phrase := row.get("phrase") or result.notes.get("phrase"):
        inflected = bool(notes.get("inflected", notes.get("lemmatize")))
        for column, quoted in ((count, True), ("quoted", True), ("unquoted", False)):
            if column != "documents" or "quoted" not in row:
                yield (
                    column,
                    None if "side" in row else str(phrase),
                    {"inflected": inflected, "quoted": quoted},
                )
    elif "query_first" in row:
        yield from ((f"frequency_{side}", row.get(f"query_{side}"), {}) for side in ("first", "second"))
    elif "query" in row:
        yield count, row["query"], {}
    elif "query" in result.notes:
        yield count, None if "item" in row else result.notes["query"], {}
    elif item := row.get("item"):
        yield count, item_queries(pl.Series([item]), notes.get("unit", "word"), " " in item).item(), {}


def _pieces(text: str, matches: list[tuple[int, int]], room: int) -> Iterator[tuple[str, Any]]:
    """A text as `(kind, value)`: plain, a match's `place` and its `mark`, and a `gap` in a long stretch."""
    done = 0
    for start, end in [*matches, (len(text), len(text))]:
        kept = max(done + AROUND_MATCH, room)
        if (gap := start - AROUND_MATCH - kept) > AROUND_MATCH:
            yield from (("plain", text[done:kept]), ("gap", gap))
            done = kept + gap
        yield "plain", text[done:start]
        if end > start:
            yield from (("place", f"{start}-{end}"), ("mark", text[max(start, done) : end]))
        done = max(done, end)
