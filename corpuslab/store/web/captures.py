"""Which responses came from a web archive, and which pages an archive lacks."""

import json
from collections.abc import Iterable

from corpuslab.store.folder import ANY, Folder
from corpuslab.store.web.warc import Capture


def of_url(folder: Folder, url: str) -> dict[tuple[str, int], Capture]:
    """By the file and offset of each response that is one."""
    rows = folder.rows(
        "SELECT file, offset, archive, taken, address FROM responses JOIN captures ON response = number "
        "WHERE url = ?",
        url,
    )
    return {(file, offset): Capture(*rest) for file, offset, *rest in rows}


def totals(folder: Folder) -> list[tuple[str, int]]:
    """Each archive, with how many URLs have their present response from it."""
    return folder.rows("SELECT archive, count(*) FROM captures JOIN ledger USING (response) GROUP BY 1")


def gone(folder: Folder, urls: Iterable[str], reasons: Iterable[str]) -> list[tuple[str, str, bool]]:
    """`(url, reason, whether it may pass)` for those that failed for such a reason, and have no response."""
    sql = (
        f"SELECT input, reason, retry > 0 FROM ledger WHERE response IS NULL AND input {ANY} AND reason {ANY}"
    )
    return folder.rows(f"{sql} ORDER BY number", json.dumps(list(urls)), json.dumps(list(reasons)))


def is_lacking(folder: Folder, url: str, archive: str) -> bool:
    return bool(folder.value("SELECT 1 FROM uncaptured WHERE url = ? AND archive = ?", url, archive))


def mark_lacking(folder: Folder, url: str, archive: str) -> None:
    folder.rows("REPLACE INTO uncaptured VALUES (?, ?)", url, archive)
