"""Tables, JSON, Parquet and DataFrames, read as batches of records."""

import io
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, groupby, pairwise
from typing import IO, TYPE_CHECKING, Any

import numpy as np

from corpuslab.errors import Refused
from corpuslab.formats import detect
from corpuslab.formats.detect import encoding_of, telling_part
from corpuslab.formats.files import File
from corpuslab.formats.tables import read
from corpuslab.formats.tables.columns import by_name, find_column, recognise, usual_names
from corpuslab.formats.tables.encodings import in_utf8
from corpuslab.formats.tables.records import Batch, Layout, parse_json_line
from corpuslab.formats.tables.text_column import NO_TEXT_COLUMN, SAMPLED_RECORDS, find_text, listed
from corpuslab.formats.tables.write import unguarded
from corpuslab.language.normalize import fold_name

if TYPE_CHECKING:
    import pandas as pd

MISSING_COLUMN, AMBIGUOUS_DATES = "missing column", "ambiguous dates"
# For a table given alone, these are mistakes in the call, and stop it. In a folder they cost that file.
MENDABLE = (MISSING_COLUMN, NO_TEXT_COLUMN, AMBIGUOUS_DATES)
BATCH_BYTES = 4_000_000
BATCH_RECORDS = 10_000


def batched(records: Iterable[tuple[int, Any]], sheet: str = "", separator: str = "") -> Iterator[Batch]:
    batch, size = Batch(sheet=sheet, separator=separator), 0
    try:
        with detect.unpacking():
            for line, record in records:
                batch.add(line, record)
                if isinstance(record, dict):
                    size += sum(len(cell) for cell in record.values() if isinstance(cell, str))
                if 2 * size > BATCH_BYTES or len(batch.lines) + len(batch.refused) >= BATCH_RECORDS:
                    # A letter takes one byte or two.
                    batch.count, batch.size = len(batch.lines), 3 * size // 2
                    yield batch
                    batch, size = Batch(sheet=sheet, separator=separator), 0
    except Refused:
        yield batch  # what came before the damage is good
        raise
    yield batch


def with_columns(batches: Iterable[Batch], layout: Layout, *, ragged: bool = False) -> Iterator[Batch]:
    """Tells every batch which column is which, as the first records of its sheet show.

    Records that are `ragged`, as JSON's are, may lack any of the chosen columns but the text's.
    """
    unusable: list[tuple[str, Refused]] = []
    is_used = False
    for sheet, group in groupby(batches, lambda batch: batch.sheet):
        found = None
        for batch in group:
            if not found and (sample := batch.sample(SAMPLED_RECORDS)):
                try:
                    found, is_used = _columns(batch, sample, layout, ragged), True
                except Refused as refusal:
                    unusable.append((sheet, refusal))
                    break
            batch.columns, batch.text_heading = found or ({}, None)
            yield batch
    if unusable and not is_used:
        raise unusable[0][1]
    yield from (Batch(refused=[(1, refusal)], sheet=sheet) for sheet, refusal in unusable)


def _columns(
    batch: Batch, sample: list[dict[str, Any]], layout: Layout, ragged: bool
) -> tuple[dict[str, str], str]:
    names = list({name: None for record in sample for name in record})
    chosen = by_name(layout.columns, names)
    needed = [name for field, name in chosen.items() if field == "text" or not ragged]
    if any(find_column(names, [name]) is None for name in needed):  # it may be a rare key
        names = list({name: None for record in batch.parsed().records for name in record})
    if missing := [name for name in needed if find_column(names, [name]) is None]:
        counting = ", numbered from 0" if missing[0].lstrip("-").isdigit() else ""
        detail = f"there is no column {missing[0]!r}; the columns are {listed(names)}{counting}"
        raise Refused(MISSING_COLUMN, detail)
    if "text" not in chosen and (text := find_text(sample, chosen)):
        chosen["text"] = text
    fields = recognise(names, chosen)
    if not (heading := fields.get("text") or fields.get("title")):
        raise Refused(MISSING_COLUMN, f"{chosen['text']!r} is given for two fields")
    return chosen, heading[0]


def read_rows(file: File, layout: Layout) -> Iterator[Batch]:
    def batches() -> Iterator[Batch]:
        names = _names(layout)
        sheets = read.sheets(file, names, layout.language, layout.encoding)
        if (sheet := next(sheets, None)) is None:
            raise Refused("empty file")
        tables = [
            (one, read.header_place(one.first, names)) for one in [sheet, *(sheets if sheet.name else ())]
        ]
        notes = _sheets_of_notes(tables, names)
        for sheet, place in tables:
            if sheet.name in notes:
                refusal = Refused(NO_TEXT_COLUMN, "it seems to hold notes on another sheet")
                yield Batch(refused=[(1, refusal)], sheet=sheet.name)
            else:
                yield from batched(_row_records(sheet, place), sheet.name, sheet.separator)

    return with_columns(batches(), layout)


def _sheets_of_notes(tables: list[tuple[read.Sheet, int | None]], names: set[str]) -> set[str]:
    """A workbook's sheets that have no known heading, and other columns than its main sheet."""
    headers = {
        sheet.name: [""] * len(sheet.first[0][1])
        if place is None
        else list(map(fold_name, sheet.first[place][1]))
        for sheet, place in tables
    }

    def weight(sheet: read.Sheet) -> tuple[bool, bool, int]:
        header = headers[sheet.name]
        size = sum(len(cell) for _, cells in sheet.first for cell in cells)
        return not names.isdisjoint(header), sum(map(bool, header)) > 1, size

    main = headers[max((sheet for sheet, _ in tables), key=weight).name]
    return {name for name, header in headers.items() if names.isdisjoint(header) and header != main}


def _names(layout: Layout) -> set[str]:
    """The headings by which a header is known."""
    return {*usual_names(), *(fold_name(name) for name in layout.columns.values() if not name.isdigit())}


def is_table(file: File, layout: Layout) -> bool:
    """Whether a text file is a table, as Excel's "Unicode Text" and Leipzig's numbered sentences are."""
    with file.open() as stream:
        head = stream.read(2000).replace(b"\0", b"")
    if not any(re.search(rb"[\t;,|]", line) and len(line) < 300 for line in head.splitlines()[:5]) and not (
        re.match(rb"\W*\w+\t", head)
    ):
        return False
    names = _names(layout)
    for sheet in read.sheets(file, names, layout.language, layout.encoding):
        if sheet.separator == read.NO_SEPARATOR:
            return False
        place = read.header_place(sheet.first, names)
        rows = [cells for _, cells in sheet.first[place or 0 :]]
        even = sum(len(row) == len(rows[0]) for row in rows)
        if place is None:  # the lines of a transcript have a speaker and a tab too
            numbers = [int(row[0]) for row in rows if re.fullmatch("[0-9]{1,15}", row[0])]
            is_numbered = len(numbers) == even == len(rows) > 2 and all(a < b for a, b in pairwise(numbers))
            is_likely = is_numbered or layout.columns.get("text", "").isdigit()
        else:
            fields = recognise(rows[0], layout.columns)
            if 2 * even > len(rows) + 1 and len(fields) > 1 and {"text", "title"} & set(fields):
                return max(map(len, rows[0])) < read.HEADING_LENGTH
            is_wide = len(rows[0]) > 2 and len(rows) > 2 and all(len(row) >= len(rows[0]) for row in rows)
            is_likely = not place and (is_wide or (bool(fields) and even == len(rows) > 2))
        if is_likely and sheet.separator == "\t":
            records = _row_records(sheet._replace(rest=iter(())), place)
            with suppress(Refused):
                return any(batch.records for batch in with_columns(batched(records), layout))
    return False


def _row_records(sheet: read.Sheet, place: int | None) -> Iterator[tuple[int, Any]]:
    if place is None:
        width = Counter(len(cells) for _, cells in sheet.first).most_common(1)[0][0]
        header, names = [], [f"column_{number}" for number in range(width)]
    else:
        header = sheet.first[place][1]
        names = read.column_names(list(map(unguarded, header)))
    unnamed = {name for name, cell in zip(names, header, strict=False) if not cell.strip()}
    rows, is_csv = chain(sheet.first[0 if place is None else place + 1 :], sheet.rest), not sheet.name
    for line, row in rows:
        if any(cell.strip() for cell in row[len(names) :]):
            detail = f"{len(row)} under {len(names)} columns: a cell with the separator needs quotation marks"
            yield line, Refused("too many cells", detail)
        elif row != header and not (len(row) == 1 < len(names) and read.COMMENT.match(row[0])):
            pairs = zip(names, map(unguarded, row) if is_csv else row, strict=False)
            yield line, {name: cell for name, cell in pairs if cell or name not in unnamed}


def read_json(file: File, layout: Layout) -> Iterator[Batch]:
    return with_columns(_json_batches(file, layout), layout, ragged=True)


def _json_batches(file: File, layout: Layout) -> Iterator[Batch]:
    with file.open() as stream:
        # One record's worth, so that a damaged byte in another cannot pass for an encoding.
        sample = telling_part(stream, one_line=True)
        encoding = layout.encoding or encoding_of(sample, layout.language) or "utf-8"
        stream.seek(0)
        # A line that is not UTF-8 among those that are is refused by itself, as broken JSON.
        is_old = not layout.encoding and not encoding.startswith("utf")
        recoded = in_utf8(stream, encoding, layout.language) if is_old else None
        blocks = _utf8_blocks(recoded, "utf-8") if recoded else _utf8_blocks(stream, encoding)
        head = next(blocks, b"").removeprefix(b"\xef\xbb\xbf")
        lines = [line for line in head.split(b"\n", 200)[:200] if line.strip()]
        whole_lines = [line for line in lines if line[:1] == b"{" and isinstance(parse_json_line(line), dict)]
        if not head.lstrip().startswith(b"[") and whole_lines and len(lines) > 1 and lines[0].strip() != b"{":
            yield from _json_lines(chain([head], blocks))
        else:
            data = bytearray()
            for block in chain([head], blocks):
                data += block
                detect.require_size(len(data))
            yield from batched(enumerate(_json_records(data.decode("utf-8", "replace")), 1))


def _utf8_blocks(stream: IO[bytes], encoding: str) -> Iterator[bytes]:
    """Blocks of whole lines. If the file is damaged, the lines before the damage come first."""
    reader: Any = stream if encoding.lower().startswith("utf-8") else _Recoded(stream, encoding)
    parts: list[bytes] = []
    size = 0
    try:
        with detect.unpacking():
            while part := reader.read1(1 << 18):
                part = part if b"\n" in part else part.replace(b"\r", b"\n")
                parts.append(part)
                size += len(part)
                detect.require_size(size)
                if size >= BATCH_BYTES and b"\n" in part:
                    last, end, rest = part.rpartition(b"\n")
                    yield b"".join([*parts[:-1], last, end])
                    parts, size = [rest], len(rest)
    except Refused as refusal:
        if refusal.reason != "too large":
            yield b"".join(parts).rpartition(b"\n")[0]
        raise
    yield b"".join(parts)


class _Recoded(io.TextIOWrapper):
    def __init__(self, stream: IO[bytes], encoding: str) -> None:
        super().__init__(stream, encoding, "replace")

    def read1(self, size: int) -> bytes:
        return self.read(size).encode()


def _json_lines(blocks: Iterable[bytes]) -> Iterator[Batch]:
    line = 1
    for block in blocks:
        count = int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))  # quicker than `count`
        # An escape such as \u0436 will take two bytes.
        size = len(block) - 4 * block.count(b"\\u", 0, len(block) // 100) * 100
        yield Batch(json_lines=block, first_line=line, count=count, size=size)
        line += count


def _json_records(text: str) -> Iterator[Any]:
    """The records of a list, of an object that wraps a list, or of objects printed one after another."""
    decoder, space = json.JSONDecoder(strict=False), re.compile(r"[\s,]*")
    position = 0
    while (gap := space.match(text, position)) and gap.end() < len(text):
        try:
            value, position = decoder.raw_decode(text, gap.end())
        except (ValueError, RecursionError) as error:
            raise Refused("broken JSON", str(error)) from error
        if isinstance(value, dict) and not isinstance(value.get("text"), str):
            value = _unwrapped(value)
        yield from value if isinstance(value, list) else [value]


def _unwrapped(value: dict[str, Any]) -> Any:
    """The records that an object holds, or the object itself if it is one."""
    parts = list(value.values())
    if parts and all(isinstance(part, dict) and part and part.keys() == parts[0].keys() for part in parts):
        if all(key.isdigit() for key in parts[0]):  # pandas writes a column at a time
            return [{name: cells[row] for name, cells in value.items()} for row in parts[0]]
        if len(parts) > 1:  # each under its id
            return [{"id": key} | part for key, part in value.items()]
    parts += value["data"].values() if isinstance(value.get("data"), dict) else []  # Reddit's listing
    lists = [one for one in parts if one and isinstance(one, list) and isinstance(one[0], dict)]
    if not lists:
        return value
    wrapped = [one for one in lists if {"text", "title"} & set(recognise(one[0], {}))]
    if not wrapped and not _text_heading([value]):
        wrapped = [one for one in lists if _text_heading(one)]
    return max(wrapped or ([] if recognise(value, {}) else lists), key=len, default=value)


def _text_heading(records: list[Any]) -> str | None:
    batch = Batch(records=[one for one in records if isinstance(one, dict)])
    with suppress(Refused):
        return find_text(batch.sample(SAMPLED_RECORDS), {})
    return None


def read_parquet(file: File, layout: Layout) -> Iterator[Batch]:
    import pyarrow
    from pyarrow.parquet import ParquetFile

    with file.open() as stream:
        try:
            table = ParquetFile(stream)
            rows = (row for batch in table.iter_batches(1000) for row in batch.to_pylist())
            yield from with_columns(batched(enumerate(rows, 1)), layout)
        except pyarrow.ArrowException as error:
            raise Refused("truncated or damaged file", str(error)) from error


def read_frame(frame: "pd.DataFrame") -> Iterator[Batch]:
    frame = frame.reset_index() if any(frame.index.names) else frame
    names = read.column_names(list(map(str, frame.columns)))

    def records() -> Iterator[dict[str, Any]]:
        for start in range(0, len(frame), BATCH_RECORDS):
            part = frame.iloc[start : start + BATCH_RECORDS].astype(object)
            for row in part.where(part.notna(), None).itertuples(index=False, name=None):
                plain = (cell.tolist() if hasattr(cell, "tolist") else cell for cell in row)
                yield dict(zip(names, plain, strict=True))

    return batched(enumerate(records(), 1))
