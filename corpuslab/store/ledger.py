"""The ledger: what became of every URL, file and refused record."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

from corpuslab.store.folder import ANY, Folder

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl

COLUMNS = ("input", "stage", "status", "reason", "detail", "document")

# Why a record gives no document, though it could be read.
COPY = "same bytes as another file"
REPEAT = "repeats an earlier record"
CLASH = "same URL as an earlier record"
SET_ASIDE = "no longer among the inputs"
LOST = "its shard was damaged"
MERGED = "became the same as another"  # it has no row: that of the record which replaced it tells

NAMED = "{0}.path || coalesce(':' || {1}.place, '')"
# The rows of records follow from what their sources gave, so they cannot fall out of step with it.
OF_RECORDS = f"""
SELECT {NAMED.format("sources", "records")} AS input, 'ingest' AS stage, 'dropped' AS status, reason,
       (SELECT {NAMED.format("other", "first")} FROM records AS first
        JOIN sources AS other ON other.number = first.source
        WHERE first.document = records.document AND first.reason IS NULL) AS detail,
       document, source
FROM records INDEXED BY records_apart CROSS JOIN sources ON sources.number = source
WHERE (reason IS NOT NULL OR NOT present) AND (
    reason = '{SET_ASIDE}'
    OR place IS NOT NULL AND reason IN ('{REPEAT}', '{CLASH}', '{LOST}') AND present AND current
)"""
# A document that the user left out shows on the rows that led to it, or on a row of its own.
ALL_ROWS = f"""
SELECT input,
       iif(id IS NULL, stage, 'exclude') AS stage,
       iif(id IS NULL, status, 'dropped') AS status,
       coalesce(excluded.reason, ledger.reason) AS reason,
       detail, document, source
FROM ledger NOT INDEXED LEFT JOIN excluded ON id = document AND status = 'done'
UNION ALL {OF_RECORDS}
UNION ALL
SELECT id, 'exclude', 'dropped', reason, NULL, id, NULL FROM excluded CROSS JOIN documents USING (id)
WHERE NOT EXISTS (SELECT 1 FROM ledger WHERE document = id AND status = 'done')
"""


class Entry(NamedTuple):
    """One input's fate. `failed` is a fault of the input or the network; `dropped` is by a rule of ours."""

    input: str
    stage: str
    status: str
    reason: str | None = None
    detail: str | None = None
    document: str | None = None
    retry: bool = False
    digest: str | None = None
    converter: str | None = None


def enlist(folder: Folder, inputs: Iterable[str], stage: str) -> None:
    """Adds the inputs that are new as pending."""
    with folder.transaction() as database:
        database.executemany(
            "INSERT OR IGNORE INTO ledger (input, stage, status) VALUES (?, ?, 'pending')",
            ((name, stage) for name in inputs),
        )


def record(folder: Folder, entries: Iterable[Entry]) -> None:
    """Sets these inputs' fates. An input keeps its document and digest until an entry gives new ones."""
    with folder.transaction() as database:
        database.executemany(
            f"""INSERT INTO ledger ({", ".join(Entry._fields)}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)
            ON CONFLICT (input) DO UPDATE SET
                stage = excluded.stage, status = excluded.status, reason = excluded.reason,
                detail = excluded.detail, retry = excluded.retry,
                document = coalesce(excluded.document, document),
                digest = coalesce(excluded.digest, digest),
                converter = coalesce(excluded.converter, converter)""",
            entries,
        )


def rewrite(folder: Folder, entries: Mapping[int, Sequence[Entry]]) -> None:
    """Replaces the rows of some sources. A source's own comes first, and keeps its place in the ledger."""
    with folder.transaction() as database:
        theirs = f"FROM ledger WHERE source {ANY} AND stage = 'ingest'"
        chosen = json.dumps(list(entries))
        places = dict(folder.rows(f"SELECT source, min(number) {theirs} GROUP BY 1", chosen))
        database.execute(f"DELETE {theirs}", [chosen])
        rows = [
            (None if at else places.get(source), source, *entry)
            for source, own in entries.items()
            for at, entry in enumerate(own)
        ]
        database.executemany(
            f"REPLACE INTO ledger (number, source, {', '.join(Entry._fields)}) VALUES (?{', ?' * 10})",
            sorted(rows, key=lambda row: row[0] is None),
        )


def inputs(folder: Folder) -> list[tuple[str, str]]:
    """Each document's id, with every URL or path that led to it."""
    return folder.rows("SELECT document, input FROM ledger JOIN documents ON id = document")


def summary(
    folder: Folder, inputs: Iterable[str] = (), *, sources: Iterable[int] = (), stage: str | None = None
) -> "pd.DataFrame":
    """`status, reason, inputs`: the fates of some inputs, of some sources or of a stage. Stages return it."""
    among = "IN (SELECT value FROM json_each(?{}))".format
    return folder.frame(
        f"""SELECT status, coalesce(reason, '') AS reason, count(*) AS inputs FROM (
            SELECT status, reason FROM ledger WHERE input {among(1)} OR source {among(2)}
            UNION ALL SELECT status, reason FROM ledger WHERE ?3 IS NOT NULL AND stage = ?3
            UNION ALL SELECT status, reason FROM ({OF_RECORDS}) WHERE source {among(2)}
        ) GROUP BY 1, 2 ORDER BY status != 'done', reason != '', 3 DESC, 2""",
        json.dumps(list(inputs)),
        json.dumps(list(sources)),
        stage,
    )


def count_among(folder: Folder, ids: Sequence[str], sources: Sequence[int], stage: str | None) -> int:
    """How many of these documents came from some sources, or from a stage."""
    sql = f"""SELECT document FROM records WHERE document {ANY} AND +source {ANY}
        UNION SELECT document FROM ledger WHERE document {ANY} AND (+source {ANY} OR stage = ?)"""
    return folder.value(f"SELECT count(*) FROM ({sql})", *[json.dumps(ids), json.dumps(sources)] * 2, stage)


def losses(folder: Folder) -> list[tuple[str, str, int]]:
    """`(stage, reason, count)` for all that gave no document, the commonest first."""
    return folder.rows(
        f"""SELECT stage, coalesce(reason, 'not yet done'), count(*) FROM ({ALL_ROWS})
        WHERE status != 'done' GROUP BY 1, 2 ORDER BY 3 DESC, 2"""
    )


def lost(folder: Folder) -> "pd.DataFrame":
    """`input, reason, detail` of what gave no document, failures first. An excluded one is not named."""
    return folder.frame(
        f"""SELECT input, coalesce(reason, 'not yet done') AS reason, detail FROM ({ALL_ROWS})
        WHERE status != 'done' AND stage NOT IN ('search', 'exclude') ORDER BY status != 'failed', 2, 1"""
    )


def first_loss(folder: Folder) -> tuple[str, str, str | None] | None:
    """`(input, reason, detail)` of a failure or, if there is none, of something that was dropped."""
    sql = "SELECT input, reason, detail FROM ledger WHERE reason IS NOT NULL"
    return next(iter(folder.rows(f"{sql} ORDER BY status = 'dropped' LIMIT 1")), None)


def leading_to(folder: Folder, id: str) -> list[tuple[str, str | None]]:
    """The URLs that led to a document, each with its converter; first the one that it was made from."""
    sql = "SELECT input, converter FROM ledger WHERE document = ? AND stage != 'ingest' AND input != document"
    return folder.rows(f"{sql} ORDER BY status != 'done', number", id)


def converters(folder: Folder) -> list[str]:
    """The versions that made the stored text."""
    names = folder.column("SELECT DISTINCT converter FROM ledger WHERE status = 'done' AND converter != ''")
    return sorted({name.partition(" with rule")[0] for name in names})


def is_empty(folder: Folder) -> bool:
    return not folder.value("SELECT 1 FROM ledger LIMIT 1")


def files_read(folder: Folder) -> int:
    return folder.value("SELECT count(*) FROM ledger WHERE stage = 'ingest' AND digest IS NOT NULL")


def has_files(folder: Folder) -> bool:
    return bool(folder.value("SELECT 1 FROM sources LIMIT 1"))


def excluded_count(folder: Folder) -> int:
    return folder.value("SELECT count(*) FROM excluded JOIN documents USING (id)")


def batches(folder: Folder, ids: Sequence[str] | None = None) -> Iterator["pl.DataFrame"]:
    """The ledger in order, in at least one batch. With `ids`, without the rows of all other documents."""
    import polars as pl

    tables = f"SELECT source FROM records WHERE document {ANY}"
    kept = "SELECT 1 FROM documents WHERE id = document AND id NOT IN (SELECT id FROM excluded)"
    theirs = f"document {ANY} OR iif(status = 'done', source IN ({tables}), NOT EXISTS ({kept}))"
    chosen = "" if ids is None else f"WHERE {theirs}"
    with folder.explaining():
        values = [] if ids is None else [json.dumps(ids)] * 2
        cursor = folder.database.execute(f"SELECT {', '.join(COLUMNS)} FROM ({ALL_ROWS}) {chosen}", values)
        for rows in chain([cursor.fetchmany(100_000)], iter(lambda: cursor.fetchmany(100_000), [])):
            yield pl.DataFrame(rows, schema=dict.fromkeys(COLUMNS, pl.String), orient="row")
