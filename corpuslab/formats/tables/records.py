"""Records with the user's own column names, turned into documents. Worker processes run this."""

import io
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import orjson
import polars as pl

from corpuslab.errors import Refused
from corpuslab.formats.documents import document_rows
from corpuslab.formats.tables import cells
from corpuslab.formats.tables.columns import HEADINGS, date_parts, own_name, recognise, usual_names
from corpuslab.index import imported
from corpuslab.language.normalize import fold_name
from corpuslab.store.identity import web_address
from corpuslab.store.ids import digest_of, document_id, host_of
from corpuslab.store.shards import SCHEMA

NO_TEXT = "no text or title"
OUR_ID = re.compile(r"d[0-9a-f]{16}")


@dataclass
class Batch:
    """Some records of a file, each with its line or row number. JSON Lines travel as unparsed bytes."""

    lines: list[int] = field(default_factory=list)
    records: list[dict[str, Any]] = field(default_factory=list)
    refused: list[tuple[int, Refused]] = field(default_factory=list)
    json_lines: bytes = b""
    first_line: int = 1
    count: int = 0  # about how many records it has,
    size: int = 0  # and how many bytes they will take
    sheet: str = ""
    separator: str = ""  # of a CSV file
    # What was settled once for the whole table, or sheet:
    columns: Mapping[str, str] = field(default_factory=dict)  # the user's choices, and the text's column
    text_heading: str | None = None  # that column, or the titles' in a table of headlines
    decimal_marks: Mapping[str, str] = field(default_factory=dict)  # how to read 1.234 in each column

    def add(self, line: int, record: Any) -> None:
        if isinstance(record, Refused):
            self.refused.append((line, record))
        elif isinstance(record, dict):
            self.lines.append(line)
            self.records.append(record)
        else:
            self.refused.append((line, Refused("not a record", "each must be a JSON object")))

    def parsed(self) -> "Batch":
        for number, line in enumerate(io.BytesIO(self.json_lines), self.first_line):
            if (line := line.strip()) and not line.startswith((b"#", b"//", b"```")):
                self.add(number, parse_json_line(line))
        self.json_lines = b""
        self.records = list(map(_flattened, self.records))
        return self

    def sample(self, count: int) -> list[dict[str, Any]]:
        """About so many of its records, from all over it."""
        lines = self.json_lines.split(b"\n")
        few = b"\n".join(lines[:: len(lines) // count + 1])
        records = self.records[:: len(self.records) // count + 1]
        return Batch(records=list(map(dict, records)), json_lines=few).parsed().records


@dataclass
class Layout:
    """How one file's records are to be read."""

    name: str
    language: str
    columns: Mapping[str, str]
    day_first: bool | None
    encoding: str | None = None
    decimal: str | None = None


def parse_json_line(line: bytes) -> Any:
    try:
        return orjson.loads(line)
    except orjson.JSONDecodeError as error:
        try:  # Python itself writes NaN and half surrogate pairs, which strict JSON forbids
            return json.loads(line.rstrip(b","), strict=False)
        except (ValueError, RecursionError):
            return Refused("broken JSON", f"{error.msg}, in: {line[:60].decode('utf-8', 'replace')}")


def _flattened(record: dict[str, Any]) -> dict[str, Any]:
    for key in ("metadata", "Metadata", "METADATA", "meta"):
        if isinstance(record.get(key), dict):
            return record.pop(key) | record
    if len(record) <= 2:  # Reddit and Twitter wrap each record
        for key in ("data", "tweet"):
            if isinstance(record.get(key), dict) and "text" not in record:
                return record.pop(key) | record
    return record


def field_cells(records: list[dict[str, Any]], names: list[str]) -> list[Any]:
    column = [record.get(names[0]) for record in records] if names else [None] * len(records)
    for name in names[1:]:
        column = [
            record.get(name) if cell is None else cell for cell, record in zip(column, records, strict=True)
        ]
    return column


def own_cells(batch: Batch) -> dict[str, list[Any]]:
    """A batch's columns that are none of our fields."""
    records = batch.parsed().records
    names = {name: None for record in records for name in record}
    fields = {name for spellings in recognise(names, batch.columns).values() for name in spellings}
    return {name: field_cells(records, [name]) for name in names if name not in fields}


def _prose(cell: Any) -> str | None:
    """A text may come as a list of paragraphs."""
    return (
        "\n".join(filter(None, map(cells.as_text, cell))) if isinstance(cell, list) else cells.as_text(cell)
    )


def to_documents(layout: Layout, batch: Batch) -> tuple[pl.DataFrame | None, Batch]:
    """A batch's documents, and the batch with only its refusals left in it."""
    batch = batch.parsed()
    records, lines = batch.records, batch.lines
    batch.records, batch.lines = [], []
    if not records:
        return None, batch
    annotations = list(map(imported.taken_from, records))
    names = list({name: None for record in records for name in record})
    chosen = batch.columns or layout.columns
    fields = recognise(names, chosen)
    parts = date_parts(names)
    if fields.get("date") == [parts.get("day")] and cells.are_days(field_cells(records, fields["date"])):
        del fields["date"]
    if cells.are_precisions(field_cells(records, ["date_precision"])):
        fields["date_precision"] = ["date_precision"]
    columns = _fields(records, fields | {part: [name] for part, name in parts.items()}, layout)
    text = chosen.get("text")
    if "title" not in fields and text and usual_names().get(fold_name(text)) == "title":
        columns["title"] = columns["text"]
    if not text and "text" not in fields:  # a list of headlines: they are what there is to study
        columns["text"] = columns["title"]
    ids = [
        cell if isinstance(cell, str) and OUR_ID.fullmatch(cell) else None
        for cell in field_cells(records, ["id"])
    ]
    used = {name for spellings in fields.values() for name in spellings} | ({"id"} if all(ids) else set())
    for name in names:
        if name not in used:
            mark = batch.decimal_marks.get(name, "") if batch.decimal_marks else layout.decimal
            columns[own_name(name, columns)] = cells.typed(field_cells(records, [name]), mark)
    frame = _identified(document_rows(columns, layout.language), ids, layout)
    frame = frame.with_columns(_line=pl.Series(lines, dtype=pl.Int64))
    if any(one is not None for one in annotations):
        frame = frame.with_columns(pl.Series(imported.COLUMN, annotations, pl.String))
    usable = (frame["characters"] > 0) | frame["title"].is_not_null()
    if "text" in fields or "title" in fields:  # an item with no text is kept for its metadata
        usable |= frame["url"].is_not_null() | frame["date"].is_not_null()
    detail = f"it has {', '.join(names[:12]) or 'nothing'}"
    batch.refused += [(line, Refused(NO_TEXT, detail)) for line in frame["_line"].filter(~usable)]
    return frame.filter(usable), batch


def _fields(records: list[dict[str, Any]], fields: dict[str, list[str]], layout: Layout) -> dict[str, Any]:
    def column(name: str) -> list[Any]:
        return field_cells(records, fields.get(name, []))

    columns: dict[str, Any] = {name: list(map(_prose, column(name))) for name in ("text", "title")}
    for name in ("name", "source", "category", "subcategory", "author"):
        columns[name] = cells.short_texts(column(name))
    columns["tags"] = cells.tag_lists(column("tags"))
    columns["url"], dates, times, languages = (
        cells.short_texts(column(name), cells.NO_FIGURE) for name in ("url", "date", "time", "language")
    )
    if "date" not in fields:  # a column headed "time" often holds both, but 1430 there is no year
        dates = [cell if cell and len(cell) > 4 and re.search(r"\d{4}|/", cell) else None for cell in times]
    columns["language"] = list(map(cells.language_code, languages))
    spoken = [code or layout.language for code in columns["language"]]  # whose month names are meant
    moments = cells.moments(dates, column("date_precision"), spoken, layout.day_first)
    columns["time"] = [
        (cell and cells.clock_time(cell)) or moment.time for cell, moment in zip(times, moments, strict=True)
    ]
    columns["date"] = [moment.date for moment in moments]
    for name, written in (("date", dates), ("time", times), ("language", languages)):
        unread = [None if value else cell for cell, value in zip(written, columns[name], strict=True)]
        if any(unread):
            columns[f"{name}_as_written"] = unread
    if "year" in fields:
        parts = {part: column(part) for part in HEADINGS["date_parts"]}
        from_parts = cells.moments_from_parts(parts, spoken)
        moments = [one if one.date else other for one, other in zip(moments, from_parts, strict=True)]
        columns["date"] = [moment.date for moment in moments]
    if any(precisions := [moment.precision for moment in moments]):
        columns["date_precision"] = pl.Series(precisions, dtype=pl.String)
    return columns


def _identified(frame: pl.DataFrame, given: list[str | None], layout: Layout) -> pl.DataFrame:
    """Adds the name, the source, and the id that a new document would get from its URL or its content."""
    content = [name for name in sorted(frame.columns, key=fold_name) if name not in SCHEMA]
    labelled = [pl.lit(f"{fold_name(name)}=") + frame[name].cast(pl.String) for name in content]
    parts = [pl.col(name).cast(pl.String).fill_null("") for name in ("date", "time", "title", "text")]
    about = [
        pl.col("url", "name", "source", "category", "subcategory", "author"),
        pl.col("tags").list.join("\x1e"),
    ]
    addresses = list(map(web_address, frame["url"]))
    said = frame.select(pl.concat_str(parts, separator="\x1f").cast(pl.Binary)).to_series()
    digests = list(map(digest_of, said.to_list()))
    rest = [""] * frame.height
    if not all(addresses):
        others = pl.concat_str(*about, *labelled, separator="\x1f", ignore_nulls=True)
        rest = frame.select(others).to_series().to_list()
    ids = [
        known or document_id(address or digest + more)
        for known, address, digest, more in zip(given, addresses, digests, rest, strict=True)
    ]
    hosts = pl.Series([address and host_of(address) for address in addresses], dtype=pl.String)
    return frame.with_columns(
        id=pl.Series(ids, dtype=pl.String),
        name=pl.col("name").fill_null(layout.name),
        source=pl.col("source").fill_null(hosts).fill_null(layout.name),
        _address=pl.Series(addresses, dtype=pl.String),
        _names_document=pl.Series(given, dtype=pl.String).is_not_null(),
        _checksum=pl.Series([int(digest[:15], 16) for digest in digests], dtype=pl.Int64),
    )
