"""The first half of `ingest`: what the files hold now. It writes drafts, and leaves the corpus as it is."""

import hashlib
import json
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import polars as pl

from corpuslab.errors import CorpusError, Refused
from corpuslab.formats import detect, files, readers
from corpuslab.formats.content import Content
from corpuslab.formats.documents import content_rows
from corpuslab.formats.files import File
from corpuslab.formats.tables import batches as tables
from corpuslab.formats.tables import cells
from corpuslab.formats.tables.columns import recognise
from corpuslab.formats.tables.numbers import DecimalMarkUnknown
from corpuslab.formats.tables.records import Batch, Layout, field_cells, own_cells, to_documents
from corpuslab.parallel import Workers, map_jobs, progress, without_collecting
from corpuslab.stages.converter import CRASHED, TIME_LIMIT, Item, Settings, convert_all, converter_names
from corpuslab.stages.drafts import CHECKSUM, Draft, Drafts
from corpuslab.stages.suspects import FILE_BYTES, check_rows
from corpuslab.store import identity, shards, sources
from corpuslab.store.identity import RECORD, FileRecord, options_text, way_to
from corpuslab.store.ids import DIGEST_LENGTH, digest_of
from corpuslab.store.ledger import Entry
from corpuslab.store.shards import SCHEMA
from corpuslab.store.sources import Source

if TYPE_CHECKING:
    import pandas as pd

FRAME = "DataFrame"
TRUSTED_BYTES = 50_000_000  # a larger table whose size and times are the same is not hashed again
HANDED_FILES, HANDED_CHARACTERS = 200, 1_000_000  # texts that are tidied and identified together
Batches = Callable[[Layout], Iterable[Batch]]


@dataclass
class Options:
    """What the call says."""

    settings: Settings
    columns: dict[str, str] | None
    day_first: bool | None
    sync: bool
    workers: Workers
    encoding: str | None = None
    left_out: Collection[Path] = ()
    decimal: str | None = None


@dataclass(eq=False)
class Reading:
    """What one file or DataFrame holds now."""

    source: Source
    fate: tuple[str, str | None, str | None] = ("done", None, None)  # status, reason, detail
    records: pl.DataFrame | None = None  # of a table
    record: FileRecord | None = None  # of a file that is one document
    refused: list[tuple[str, Refused]] = field(default_factory=list)  # each with its place
    texts: list[str] = field(default_factory=list)  # the headings that a table's text was taken from
    doubts: list[str] = field(default_factory=list)  # what the user is to be warned of
    checked: dict[str, pl.DataFrame] = field(default_factory=dict)  # the suspects in each of its drafts
    is_unchanged: bool = False  # then it was not read: the stored records hold

    def fail(self, status: str, reason: str | None, detail: str | None) -> None:
        self.fate, self.records, self.record, self.refused = (status, reason, detail or None), None, None, []
        self.source, self.texts = self.source._replace(current=False, size=0), []

    def entries(self) -> list[Entry]:
        """Its rows in the ledger."""
        path, converter = self.source.path, json.loads(self.source.options).get("converter")
        own = Entry(path, "ingest", *self.fate, digest=self.source.digest, converter=converter)
        return [
            own,
            *(Entry(f"{path}:{at}", "ingest", "failed", why.reason, why.detail) for at, why in self.refused),
        ]


def leaves(found: Iterable[File], language: str) -> Iterator[tuple[File, str | Refused]]:
    """Each file with its kind, or with why it cannot be read. An archive comes after the files in it."""
    for file in found:
        try:
            if file.refusal:
                raise file.refusal
            if (kind := file.kind()) in detect.ARCHIVES:
                yield from leaves(files.members(file, language), language)
            yield file, kind
        except Refused as refusal:
            yield file, refusal


class Reader:
    def __init__(self, drafts: Drafts, options: Options, known: list[Source]) -> None:
        self.drafts, self.folder, self.options, self.settings = (
            drafts,
            drafts.folder,
            options,
            options.settings,
        )
        self.fates = sources.fates(self.folder)
        self.at_path = {one.path: one for one in known if one.way}
        # Whose options a table keeps, if it has moved. A name counts only if its file is gone.
        held = [one for one in known if one.kind == "table"]
        self.moved = {one.name: one for one in held if not files.is_on_disk(one.path)}
        self.moved |= {one.digest: one for one in held if one.digest} | {
            one.way: one for one in known if one.way
        }
        self.converted = set(drafts.left_over)
        self.failed: dict[int, tuple[str, str | None, str | None]] = {}
        self.has_converted = False

    def read(self, paths: Iterable[Path], again: Collection[str] | None = None) -> list[Reading]:
        """A reading of each file, in order. With `again`, of just those files, and with all of their rows."""
        readings: dict[str, Reading] = {}
        found = []
        for path in paths:
            if not (inside := list(files.walk(path))) and not self.options.sync:
                raise CorpusError(f"The folder {path} has no files in it.")
            found += [(one, not path.is_dir()) for one in inside if one.path not in self.options.left_out]

        def items() -> Iterator[Item]:
            for outer, is_named in found:
                for file, kind in leaves([outer], self.settings.language):
                    if file.input not in readings and (again is None or file.input in again):
                        way = way_to(file.input, self.folder.path)
                        readings[file.input] = reading = Reading(
                            Source(0, file.input, way, file.name, file.holder)
                        )
                        yield from self._take(
                            reading, file, kind, is_named and file is outer, again is not None
                        )

        self._convert(items(), len(found))
        return list(readings.values())

    def _take(
        self, reading: Reading, file: File, kind: str | Refused, is_named: bool, whole: bool
    ) -> list[Item]:
        try:
            if isinstance(kind, Refused):
                raise kind
            layout = self._layout(file, reading.source, is_named)
            kind = readers.closer_kind(file, kind, layout)
            if kind in detect.ARCHIVES:
                reading.fate = "done", None, "archive"
            elif kind == "WARC":
                self._is_unchanged(reading, "pages", file, [options_text()])
            elif kind in readers.READERS:
                self._take_table(reading, file, partial(readers.READERS[kind], file), is_named, whole)
            else:
                return self._take_document(reading, file, layout.encoding, whole)
        except Refused as refusal:
            if is_named and refusal.reason in tables.MENDABLE:
                raise CorpusError(f"{file.name} cannot be read ({refusal})") from None
            reading.fail(
                "dropped" if refusal.reason in files.PASSED_OVER else "failed", refusal.reason, refusal.detail
            )
        return []

    def _layout(self, file: File, source: Source, is_named: bool) -> Layout:
        """The call's options and, for those that it leaves out, the ones that the file was last read with."""
        given, earlier = self.options, {}
        candidates = (self.moved.get(mark) for mark in (source.way, source.digest, source.name) if mark)
        if not given.sync and (
            known := self.at_path.get(source.path) or next(filter(None, candidates), None)
        ):
            earlier = json.loads(known.options)
        # Whoever names a file can be asked about its dates, which is safer than to assume.
        day_first = earlier.get("day_first") if given.day_first is None and not is_named else given.day_first
        columns = earlier.get("columns", {}) if given.columns is None else given.columns
        encoding, decimal = given.encoding or earlier.get("encoding"), given.decimal or earlier.get("decimal")
        return Layout(file.name, self.settings.language, columns, day_first, encoding, decimal)

    def _is_unchanged(self, reading: Reading, kind: str, file: File, options: list[str]) -> bool:
        """Also completes the reading's source. `options` are this call's, then any that do as well."""
        known, now = self.at_path.get(file.input), reading.source
        if not now.digest:
            is_trusted = known and known.stamp == file.stamp and file.size > TRUSTED_BYTES
            now = now._replace(digest=known.digest if known and is_trusted else _digest(file))
        reading.source = now = now._replace(kind=kind, stamp=file.stamp, options=options[0], current=True)
        if (
            not known
            or not known.stamp
            or known.options not in options
            or not (fate := self.fates.get(known.number))
        ):
            return False
        is_retried = fate.reason == CRASHED and self.settings.time_limit > TIME_LIMIT
        stands = known.current or (kind == "document" and fate.status == "failed" and not is_retried)
        if stands and (known.kind, known.digest, known.name, known.holder) == (
            kind,
            now.digest,
            now.name,
            now.holder,
        ):
            reading.source, reading.is_unchanged = known._replace(way=now.way, stamp=now.stamp), True
        return reading.is_unchanged

    # Files that are one document

    def _take_document(self, reading: Reading, file: File, encoding: str | None, whole: bool) -> list[Item]:
        detect.require_size(file.size)
        with detect.unpacking(), file.opener() as stream:
            data = detect.read_whole(stream)
        reading.source = reading.source._replace(digest=(digest := digest_of(data)), size=1)
        names = converter_names(self.settings.ocr)[: 1 if self.options.sync else None]
        options = [
            options_text(converter=name, encoding=encoding, language=self.settings.language) for name in names
        ]
        if self._is_unchanged(reading, "document", file, options) and not whole:
            return []
        for one in [] if whole else options:
            reading.record = record = identity.file_record(digest, file.name, one)
            if sources.is_converted(self.folder, record.key, record.checksum):
                reading.source = reading.source._replace(options=one)
                return []
        reading.record = record = identity.file_record(digest, file.name, reading.source.options)
        held = (
            None if record.checksum in self.converted else file.path or data
        )  # a worker reads a file on disk
        self.converted.add(record.checksum)
        return [Item((reading, record), len(data), held, file.name, encoding=encoding)]

    def _convert(self, items: Iterable[Item], total: int) -> None:
        contents: list[tuple[Content, dict[str, Any]]] = []
        for (reading, record), converted in convert_all(items, self.settings, self.options.workers, total):
            if isinstance(converted.outcome, Content):
                about = {"id": record.document, "name": converted.name, "source": reading.source.holder}
                hidden = {"_checksum": record.said, CHECKSUM: record.checksum, FILE_BYTES: converted.size}
                contents.append((converted.outcome, about | hidden))
                self.has_converted = True
            elif converted.outcome:
                self.failed[record.checksum] = converted.fate
            if record.checksum in self.failed:
                reading.fail(*self.failed[record.checksum])
            if len(contents) >= HANDED_FILES or sum(len(one.text) for one, _ in contents) > HANDED_CHARACTERS:
                self.drafts.add(content_rows(contents, self.settings.language))
                contents = []
        if contents:
            self.drafts.add(content_rows(contents, self.settings.language))

    # Tables

    def read_frame(self, frame: "pd.DataFrame") -> Reading:
        given = self.options
        layout = Layout(
            FRAME, self.settings.language, given.columns or {}, given.day_first, None, given.decimal
        )
        reading = Reading(Source(0, FRAME, None, FRAME, FRAME, "frame", current=True))
        try:
            self._take_records(
                reading, lambda one: tables.with_columns(tables.read_frame(frame), one), layout, ()
            )
        except Refused as refusal:
            raise CorpusError(f"The DataFrame cannot be read ({refusal}).") from None
        return reading

    def _take_table(
        self, reading: Reading, file: File, batches: Batches, is_named: bool, whole: bool
    ) -> None:
        def options(layout: Layout) -> str:
            given = {**vars(layout), "name": None}
            return options_text(converter=str(readers.VERSION), texts=reading.texts or None, **given)

        known = self.at_path.get(file.input)
        reading.texts = json.loads(known.options).get("texts", []) if known else []
        as_before = options(self._layout(file, reading.source, is_named))
        if self._is_unchanged(reading, "table", file, [as_before]) and not whole:
            return
        layout = self._layout(file, reading.source, is_named)
        stored = sources.stored_checksums(self.folder, known.number) if known and not whole else []
        try:
            self._take_records(reading, batches, layout, stored)
        except Refused as refusal:
            if refusal.reason != tables.MISSING_COLUMN or self.options.columns is not None:
                raise
            # The columns that were named before are no longer there.
            self._take_records(reading, batches, layout := replace(layout, columns={}), stored)
        reading.source = reading.source._replace(options=options(layout))

    def _take_records(
        self, reading: Reading, batches: Batches, layout: Layout, stored: Collection[int]
    ) -> None:
        """Raises `Refused` for a fault of the whole file. Rows whose checksum is `stored` need no draft."""
        texts: dict[str | None, None] = {}
        marks: dict[str, dict[str, str]] = {}

        def settled() -> Iterator[Batch]:
            for batch in batches(layout):
                texts[batch.text_heading] = None
                batch.decimal_marks = marks.get(batch.sheet, {})
                yield batch

        while True:  # a batch that cannot tell how to read its dates or numbers has the whole file asked
            try:
                parts = self._draft(reading, settled(), layout, stored)
                break
            except cells.DayOrderUnknown:
                try:
                    layout = replace(layout, day_first=cells.day_order(_date_cells(batches(layout), layout)))
                except CorpusError as error:
                    raise Refused(tables.AMBIGUOUS_DATES, str(error)) from None
            except DecimalMarkUnknown:
                if marks:  # the file changed meanwhile
                    raise
                marks, reading.doubts = _decimal_marks(batches(layout))
        source, reading.records = reading.source, pl.DataFrame(schema=RECORD)
        if parts:
            table = pl.concat(parts)
            digest = source.digest or digest_of(table["fingerprint"].to_numpy().tobytes())
            reading.records = identity.keyed(table, digest, source.path)
            source = source._replace(digest=digest)
        reading.source = source._replace(size=reading.records.height)
        counts = f"{reading.records.height:,} records, {len(reading.refused):,} refused"
        reading.texts = list(filter(None, texts))
        taken = [f"the text is the column {name!r}" for name in reading.texts]
        reading.fate = "done", None, "; ".join([counts, *taken, *reading.doubts])

    def _draft(
        self, reading: Reading, batches: Iterable[Batch], layout: Layout, stored: Collection[int]
    ) -> list[pl.DataFrame]:
        damage: list[Refused] = []

        def until_damaged() -> Iterator[Batch]:
            try:
                yield from batches
            except Refused as refusal:
                damage.append(refusal)

        parts: list[pl.DataFrame] = []
        columns: dict[str, None] = {}
        reading.refused, known = [], pl.Series(stored, dtype=pl.Int64).sort()
        with progress(f"Reading {layout.name}", None, "records") as bar:
            # Of a table that was read before, most rows need no draft, and only this process knows which.
            work = partial(_read_lot, layout, None if len(known) else self.drafts.path)
            for lot in map_jobs(work, _lots(until_damaged()), workers=self.options.workers, ahead=2):
                bar.update(sum(map(len, lot.records)))
                parts += lot.records
                reading.refused += lot.refused
                reading.checked |= lot.checked
                columns |= dict.fromkeys(
                    name for name in lot.columns if name not in SCHEMA and name[0] != "_"
                )
                for rows in lot.rows:
                    is_all_new = isinstance(rows, Draft) or not len(known)
                    self.drafts.add(rows if is_all_new else rows.filter(~_is_among(rows[CHECKSUM], known)))
        if not parts and (not reading.refused or any(one.reason in tables.MENDABLE for one in damage)):
            raise damage[0] if damage else Refused("no records")
        reading.source = reading.source._replace(columns=json.dumps(list(columns)) if columns else None)
        reading.refused += [("rest", refusal) for refusal in damage]
        return parts


def sample_texts(
    paths: Iterable[Path], frame: "pd.DataFrame | None", options: Options, count: int
) -> list[str]:
    """A few texts from all over these files, read without regard to any language."""
    found = [
        one
        for path in paths
        for one in files.walk(path)
        if not one.refusal and one.path not in options.left_out
    ]
    settings, items = options.settings, []
    texts: list[str] = []
    layout = Layout("", settings.language, options.columns or {}, True, options.encoding, ".")

    def take(batches: Iterable[Batch]) -> None:
        with suppress(Refused):
            for rows, _ in (to_documents(layout, batch) for batch in islice(batches, 1)):
                texts.extend([] if rows is None else rows["text"])

    take([] if frame is None else tables.with_columns(tables.read_frame(frame), layout))
    for file, kind in islice(leaves(found[:: len(found) // count + 1], settings.language), 2 * count):
        with suppress(Refused), detect.unpacking():
            if isinstance(kind, Refused):
                continue
            if (kind := readers.closer_kind(file, kind, layout)) in readers.READERS:
                take(readers.READERS[kind](file, layout))
            elif kind not in (*detect.ARCHIVES, "WARC"):
                with file.opener() as stream:
                    items.append(
                        Item(
                            None,
                            file.size,
                            file.path or detect.read_whole(stream),
                            file.name,
                            encoding=options.encoding,
                        )
                    )
    outcomes = (converted.outcome for _, converted in convert_all(items, settings, options.workers))
    return texts + [one.text for one in outcomes if isinstance(one, Content)]


def _digest(file: File) -> str:
    with detect.unpacking(), file.opener() as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()[:DIGEST_LENGTH]  # type: ignore[call-overload]


def _is_among(values: pl.Series, ordered: pl.Series) -> pl.Series:
    return ordered.gather(ordered.search_sorted(values).clip(0, len(ordered) - 1)) == values


def _lots(batches: Iterable[Batch]) -> Iterator[list[Batch]]:
    """A shard's worth of batches at a time."""
    lot: list[Batch] = []
    count = size = 0
    for batch in batches:
        lot.append(batch)
        count, size = count + batch.count, size + batch.size
        if count >= shards.SHARD_ROWS or size >= shards.SHARD_BYTES:
            yield lot
            lot, count, size = [], 0, 0
    if lot:
        yield lot


class Lot(NamedTuple):
    """What some batches of a table gave."""

    rows: list[Any]  # each batch's, or else one `Draft` of them all
    records: list[pl.DataFrame]
    refused: list[tuple[str, Refused]]
    columns: list[str]
    checked: dict[str, pl.DataFrame]


@without_collecting()
def _read_lot(layout: Layout, drafts: Path | None, batches: list[Batch]) -> Lot:
    """Worker processes run this. Rows that fill a shard are written and checked here, while at hand."""
    lot = Lot([], [], [], [], {})
    for rows, records, refused in map(partial(_rows_and_records, layout), batches):
        lot.refused.extend(refused)
        if rows is not None and records is not None:
            lot.rows.append(rows)
            lot.records.append(records)
            lot.columns.extend(rows.columns)
    if not drafts or shards.is_small(sum(map(len, lot.rows)), sum(one.estimated_size() for one in lot.rows)):
        return lot
    shard = shards.write_shard(rows := shards.stack(lot.rows), drafts)
    draft = Draft(shard, rows.select("id", CHECKSUM))
    return lot._replace(rows=[draft], checked={shard.key: check_rows(layout.language, rows)})


def _rows_and_records(
    layout: Layout, batch: Batch
) -> tuple[pl.DataFrame | None, pl.DataFrame | None, list[tuple[str, Refused]]]:
    rows, batch = to_documents(layout, batch)
    sheet = batch.sheet and f"{batch.sheet}:"
    refused = [(f"{sheet}{line}", why) for line, why in batch.refused]
    if rows is None or not rows.height:
        return None, None, refused
    more = rows.select(place=sheet + pl.col("_line").cast(pl.String), names_document="_names_document")
    addresses, rows = rows["_address"].to_list(), rows.drop("_line", "_address", "_names_document")
    records = identity.described(rows, addresses, layout.name).hstack(more)
    return rows.with_columns(records["checksum"].alias(CHECKSUM)), records, refused


def _date_cells(batches: Iterable[Batch], layout: Layout) -> Iterator[str | None]:
    for batch in batches:
        records = batch.parsed().records
        fields = recognise(
            {name: None for record in records for name in record}, batch.columns or layout.columns
        )
        yield from map(cells.as_text, field_cells(records, fields.get("date") or fields.get("time", [])))


def _decimal_marks(batches: Iterable[Batch]) -> tuple[dict[str, dict[str, str]], list[str]]:
    """For each sheet, the decimal mark of each column; and warnings of those that were in doubt."""

    def readable() -> Iterator[Batch]:
        with suppress(Refused):  # damage is reported when the records are read
            yield from batches

    marks, doubts = {}, []
    for (sheet, separator), group in groupby(readable(), lambda batch: (batch.sheet, batch.separator)):
        marks[sheet], warnings = cells.decimal_marks(map(own_cells, group), separator)
        doubts += warnings
    return marks, doubts
