"""The files and DataFrames that were ingested, and the records that each one gave."""

import json
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import polars as pl

from corpuslab.store.folder import ANY, Folder
from corpuslab.store.identity import RECORD, number_of
from corpuslab.store.ledger import SET_ASIDE, Entry

STORED = pl.Schema(
    {"number": pl.Int64(), "source": pl.Int64(), **RECORD, "present": pl.Boolean(), "reason": pl.String()}
)
MANY_RECORDS = 10_000
REVERTED = "reverted"
APART = "(records.reason IS NOT NULL OR NOT present)"  # the few records that are not simply their document


class Source(NamedTuple):
    """A row of the table `sources`, which schema.sql explains. Its number is 0 until it has one."""

    number: int
    path: str
    way: str | None
    name: str
    holder: str
    kind: str = "other"
    digest: str | None = None
    stamp: str | None = None
    options: str = "{}"
    size: int = 0
    columns: str | None = None
    current: bool = False


def every(folder: Folder) -> list[Source]:
    """Of several that have had one path, the one that has it now comes last."""
    return [Source(*row) for row in folder.rows("SELECT * FROM sources ORDER BY current, number")]


def own_columns(folder: Folder) -> list[str]:
    """The names of the present tables' own columns, even of those that are empty."""
    listed = folder.column("SELECT DISTINCT columns FROM sources WHERE columns IS NOT NULL AND current")
    return [name for names in listed for name in json.loads(names)]


def fates(folder: Folder) -> dict[int, Entry]:
    """The ledger's own row for each source."""
    sql = "SELECT source, input, stage, status, reason FROM ledger JOIN sources ON sources.number = source"
    return {source: Entry(*rest) for source, *rest in folder.rows(f"{sql} AND input = path")}


def records(folder: Folder, column: str, values: Iterable[Any]) -> pl.DataFrame:
    """The stored records with one of these values of `source`, `document` or `key`."""
    rows = folder.rows(f"SELECT * FROM records WHERE {column} {ANY}", json.dumps(list(values)))
    return pl.DataFrame(rows, schema=STORED, orient="row")


def unsettled(folder: Folder) -> list[str]:
    """The documents that were reverted, or have a record which is repeated or no longer in its source."""
    return folder.column(f"SELECT DISTINCT document FROM records WHERE {APART}") + folder.recall(REVERTED, [])


def saying(folder: Folder, numbers: Sequence[int], said: Sequence[int]) -> list[int]:
    """Those of these sources that gave any of these texts, first the one that gave most."""
    sql = f"SELECT source FROM records WHERE source {ANY} AND said {ANY} GROUP BY 1 ORDER BY count(*) DESC, 1"
    return folder.column(sql, json.dumps(numbers), json.dumps(said))


def stored_checksums(folder: Folder, source: int) -> list[int]:
    """Those of a source's records that the corpus holds just as they were read."""
    sql = """SELECT records.checksum FROM records JOIN documents
        ON id = document AND documents.checksum = records.checksum WHERE source = ?"""
    return folder.column(sql, source)


def is_converted(folder: Folder, key: int, checksum: int) -> bool:
    """Whether the corpus has the text of a file with these bytes, read in this way."""
    sql = "SELECT 1 FROM records JOIN {} AS rows ON id = document WHERE key = ?1 AND rows.checksum = ?2"
    return bool(folder.value(f"{sql.format('documents')} UNION {sql.format('versions')}", key, checksum))


def ids_at(folder: Folder, urls: Iterable[str]) -> dict[str, str]:
    """For those of these clean URLs that a table has given: the id of the document."""
    if not folder.value("SELECT 1 FROM records LIMIT 1"):
        return {}
    keys = {number_of(url): url for url in urls}
    found = records(folder, "key", keys).sort("present")
    return {keys[key]: id for key, id in found.select("key", "document").iter_rows()}


def origins(folder: Folder, ids: Iterable[str]) -> list[tuple[str, str | None, Source]]:
    """`(id, place, source)` for each record of these documents; first those that they come from."""
    sql = f"""SELECT document, place, sources.* FROM records JOIN sources ON sources.number = source
        WHERE document {ANY} AND (present OR reason IS NULL) ORDER BY reason IS NOT NULL, records.number"""
    return [(id, place, Source(*rest)) for id, place, *rest in folder.rows(sql, json.dumps(list(ids)))]


def order(folder: Folder) -> pl.DataFrame:
    """`source, ordinal, shard, row` of each document that a source gives."""
    sql = (
        "SELECT source, ordinal, shard, row FROM records JOIN documents ON id = document WHERE reason IS NULL"
    )
    schema = dict.fromkeys(["source", "ordinal", "shard", "row"], pl.Int64)
    return pl.DataFrame(folder.rows(sql), schema=schema, orient="row")


def count_missing(folder: Folder, numbers: Iterable[int]) -> int:
    """How many documents these sources gave, and no longer hold."""
    sql = f"""SELECT document, reason FROM records WHERE source {ANY} AND {APART} AND NOT present
        UNION SELECT document, reason FROM records
        WHERE source IN (SELECT number FROM sources WHERE number {ANY} AND NOT current)"""
    chosen = json.dumps(list(numbers))
    return folder.value(
        f"SELECT count(*) FROM ({sql}) WHERE coalesce(reason, ?) = ?", chosen, chosen, *[SET_ASIDE] * 2
    )


def save(folder: Folder, sources: Iterable[Source]) -> None:
    with folder.transaction() as database:
        before = own_columns(folder)
        database.executemany(f"REPLACE INTO sources VALUES ({', '.join('?' * len(Source._fields))})", sources)
        if own_columns(folder) != before:
            folder.advance_revision()


def save_records(folder: Folder, removed: Iterable[int], rows: pl.DataFrame) -> None:
    """Removes some records by their numbers, and stores others: those with no number are new."""
    with folder.transaction() as database:
        database.execute(f"DELETE FROM records WHERE number {ANY}", [json.dumps(list(removed))])
        sql = f"REPLACE INTO records VALUES ({', '.join('?' * len(STORED))})"
        rows = rows.select(STORED.names()).sort("number", nulls_last=True, maintain_order=True)
        # To sort an index anew is many times quicker than to put as many rows into it one by one.
        is_most = rows.height > max(MANY_RECORDS, folder.value("SELECT max(number) FROM records") or 0)
        of_records = "SELECT name, sql FROM sqlite_master WHERE type = 'index' AND tbl_name = 'records'"
        indexes = dict(folder.rows(of_records)) if is_most else {}
        for name in indexes:
            database.execute(f"DROP INDEX {name}")
        database.executemany(sql, rows.cast({pl.Boolean: pl.Int8}).iter_rows())  # numbers are bound faster
        for definition in indexes.values():
            database.execute(definition)


def read_again(folder: Folder, ids: Iterable[str], reason: str | None = None) -> None:
    """Makes the next `ingest` read these documents' sources again. `reason` says why they are lost."""
    chosen = json.dumps(list(ids))
    with folder.transaction() as database:
        giving = f"SELECT source FROM records WHERE document {ANY}"
        database.execute(f"UPDATE sources SET stamp = NULL WHERE number IN ({giving})", [chosen])
        database.execute(
            f"UPDATE records SET reason = ? WHERE document {ANY} AND reason IS NULL", [reason, chosen]
        )
