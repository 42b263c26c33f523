"""What a recipe takes from a corpus's database, and what `rebuild` puts into another."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from corpuslab.store.folder import ANY, Folder

CHOICES = ("label_classes", "label_samples", "code_schemes", "populations")  # that analyses depend on


class Rebuilt(NamedTuple):
    """A row of the table `rebuilt`, which schema.sql explains."""

    id: str
    digest: str
    found: str | None = None
    said: str | None = None
    origin: str | None = None
    detail: str | None = None


def pages(folder: Folder) -> dict[str, dict[str, Any]]:
    """For each downloaded document: its page, how it was found, and the other URLs that gave it."""
    rows = folder.rows(
        """SELECT document, input, coalesce(taken, fetched), ledger.digest, site, day,
            (SELECT json_group_array(day) FROM relisted WHERE url = input)
        FROM ledger LEFT JOIN responses ON responses.number = response LEFT JOIN captures USING (response)
        WHERE stage != 'ingest' AND document IS NOT NULL ORDER BY status != 'done', ledger.number"""
    )
    found: dict[str, dict[str, Any]] = {}
    for id, url, seen, digest, site, day, others in rows:
        if id in found:
            found[id]["copies"].append(url)
        else:
            days = [day, *json.loads(others)] if day else []
            found[id] = {"url": url, "seen": seen, "bytes": digest, "site": site, "days": days, "copies": []}
    return found


def searches(folder: Folder, urls: Mapping[str, str]) -> list[dict[str, Any]]:
    """Those of the strategies, each with just its hits among `urls`, which also says how to write them."""
    hits, strategies = defaultdict(list), defaultdict(list)
    for search, rank, url in folder.rows("SELECT search, rank, url FROM results WHERE stray IS NULL"):
        if url in urls:
            hits[search].append({"rank": rank, "url": urls[url]})
    for search, *row in folder.rows("SELECT search, strategy, depth, place, term FROM strategies"):
        strategies[search].append(dict(zip(["name", "depth", "place", "term"], row, strict=True)))
    sql = "SELECT number, query, engine, options, requests FROM searches ORDER BY number"
    return [
        dict(zip(["query", "engine", "options", "requests"], row, strict=True))
        | {"strategies": strategies[number], "hits": hits[number]}
        for number, *row in folder.rows(sql)
        if number in strategies
    ]


def add_searches(folder: Folder, given: Iterable[Mapping[str, Any]]) -> None:
    """They count as finished. One that the corpus has made itself stays as it is."""
    with folder.transaction() as database:
        for one in given:
            added = database.execute(
                """INSERT OR IGNORE INTO searches (engine, query, options, requests, finished)
                VALUES (:engine, :query, :options, :requests, 1)""",
                one,
            )
            if added.rowcount:
                number = added.lastrowid
                database.executemany(
                    f"REPLACE INTO results VALUES ({number}, :rank, :url, :url, NULL)", one["hits"]
                )
                database.executemany(
                    f"REPLACE INTO strategies VALUES (:name, {number}, :depth, :place, :term)",
                    one["strategies"],
                )


def put_judgements(folder: Folder, table: str, ids: Iterable[str], rows: Sequence[Mapping[str, Any]]) -> None:
    """Replaces the `labels` or `codes` that a recipe gave these documents.

    Their numbers are negative, so whatever people say here is later, and outranks them.
    """
    with folder.transaction() as database:
        database.execute(f"DELETE FROM {table} WHERE number < 0 AND document {ANY}", [json.dumps(list(ids))])
        first = min(folder.value(f"SELECT min(number) FROM {table}") or 0, 0) - len(rows) - 1
        for number, row in enumerate(rows, first):
            names = ", ".join(f'"{name}"' for name in row)
            sql = f"INSERT OR IGNORE INTO {table} (number, {names}) VALUES (?{', ?' * len(row)})"
            database.execute(sql, [number, *row.values()])


def rename(folder: Folder, ids: Mapping[str, str]) -> None:
    """What hung on each of these documents now hangs on the id given for it."""
    with folder.transaction() as database:
        database.execute("CREATE TEMP TABLE renamed (old TEXT PRIMARY KEY, new TEXT)")
        database.executemany("INSERT INTO renamed VALUES (?, ?)", ids.items())
        named = dict.fromkeys(["records", "ledger", "labels", "codes"], "document") | {"excluded": "id"}
        for table, column in named.items():
            database.execute(
                f"UPDATE OR REPLACE {table} SET {column} = new FROM renamed WHERE {column} = old"
            )
        database.execute("DROP TABLE renamed")


def rebuilt(folder: Folder, id: str | None = None) -> dict[str, Rebuilt]:
    rows = (
        folder.rows("SELECT * FROM rebuilt WHERE id = ?", id) if id else folder.rows("SELECT * FROM rebuilt")
    )
    return {row[0]: Rebuilt(*row) for row in rows}


def keep(folder: Folder, rows: Iterable[Rebuilt]) -> None:
    with folder.transaction() as database:
        database.executemany("REPLACE INTO rebuilt VALUES (?, ?, ?, ?, ?, ?)", rows)


def fates(folder: Folder, urls: Iterable[str]) -> dict[str, tuple[str | None, str | None]]:
    """The ledger's reason and detail for each."""
    sql = f"SELECT input, reason, detail FROM ledger WHERE input {ANY}"
    return {url: (reason, detail) for url, reason, detail in folder.rows(sql, json.dumps(list(urls)))}


def responses(folder: Folder, urls: Iterable[str]) -> dict[str, tuple[int, str, str | None]]:
    """For those that have one: the present response's number and digest, and any archive that gave it."""
    sql = f"""SELECT input, response, responses.digest, archive FROM ledger
        JOIN responses ON responses.number = response LEFT JOIN captures USING (response) WHERE input {ANY}"""
    return {url: (number, digest, by) for url, number, digest, by in folder.rows(sql, json.dumps(list(urls)))}


def ids_at(folder: Folder) -> dict[str, str]:
    """The id of each rebuilt page, which need not be the one that its URL would give."""
    sql = """SELECT input, id FROM rebuilt CROSS JOIN ledger ON document = id
        WHERE stage != 'ingest' AND status != 'dropped'"""
    return dict(folder.rows(sql))
