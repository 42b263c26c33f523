"""Raw responses, kept in WARC files so that conversion can be rerun with no network."""

import hashlib
import io
import json
import time
import uuid
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, BinaryIO, NamedTuple, Self

from isal import isal_zlib

from corpuslab.errors import Refused
from corpuslab.store.ids import DIGEST_LENGTH
from corpuslab.store.ledger import SET_ASIDE

if TYPE_CHECKING:
    from corpuslab.store.folder import Folder

WARC_SIZE = 1_000_000_000
DAMAGED = "damaged WARC record"
# The first three describe the body as it travelled, not as it is stored; a cookie may be a login.
HEADERS_LEFT_OUT = {"content-encoding", "transfer-encoding", "content-length", "set-cookie", "set-cookie2"}


@dataclass
class Response:
    """A whole response: its address after redirects, its headers (names in lower case), its decoded body."""

    url: str
    headers: dict[str, str]
    body: bytes


class Capture(NamedTuple):
    """A web archive's copy of a page."""

    archive: str
    taken: str
    address: str

    def __str__(self) -> str:
        return f"{self.archive} capture of {self.taken}"


class Packed(NamedTuple):
    record: bytes
    digest: str
    fetched: str
    capture: Capture | None = None


class Location(NamedTuple):
    path: Path
    offset: int
    length: int


def pack(response: Response) -> Packed:
    """A response as one gzipped WARC record. Any thread may call this."""
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    kept = [(name, value) for name, value in response.headers.items() if name not in HEADERS_LEFT_OUT]
    http = _head("HTTP/1.1 200 OK", [*kept, ("content-length", len(response.body))])
    digest = hashlib.sha256(response.body).hexdigest()
    fields = {
        "WARC-Type": "response",
        "WARC-Record-ID": f"<urn:uuid:{uuid.uuid4()}>",
        "WARC-Date": now,
        "WARC-Target-URI": response.url,
        "WARC-Payload-Digest": f"sha256:{digest}",
        "Content-Type": "application/http;msgtype=response",
        "Content-Length": len(http) + len(response.body),
    }
    record = b"".join([_head("WARC/1.1", fields.items()), http, response.body, b"\r\n\r\n"])
    # ISA-L writes ordinary gzip, five times as fast as zlib.
    return Packed(isal_zlib.compress(record, 2, wbits=31), digest[:DIGEST_LENGTH], now)


def _head(first_line: str, fields: Iterable[tuple[str, object]]) -> bytes:
    lines = [f"{name}: {value}".replace("\r", " ").replace("\n", " ") for name, value in fields]
    return "\r\n".join([first_line, *lines, "", ""]).encode("latin-1", "replace")


class RawWriter:
    """Appends records to the newest WARC file. Use it inside `folder.writing()`, from one thread."""

    def __init__(self, folder: "Folder") -> None:
        self.folder = folder
        last = folder.rows("SELECT file, offset + length FROM responses ORDER BY number DESC LIMIT 1")
        self.name: str = last[0][0] if last else "00001.warc.gz"
        self.end: int = last[0][1] if last else 0
        self.file: BinaryIO | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        if self.file:
            self.file.close()

    def _open(self) -> BinaryIO:
        if self.file:
            self.file.close()
        path = self.folder.path / "raw" / self.name
        if self.end >= WARC_SIZE or self.end > (path.stat().st_size if path.exists() else 0):
            self.name, self.end = f"{int(self.name[:5]) + 1:05}.warc.gz", 0
            path = path.with_name(self.name)
        path.parent.mkdir(exist_ok=True)
        self.file = path.open("ab")
        self.file.truncate(self.end)  # what a killed run wrote but never listed
        return self.file

    def add(self, url: str, packed: Packed) -> int:
        """Stores a response to `url` and returns its number. The URL's ledger row then points to it."""
        file = self.file if self.file and self.end < WARC_SIZE else self._open()
        file.write(packed.record)
        file.flush()
        offset, self.end = self.end, self.end + len(packed.record)
        with self.folder.transaction() as database:
            number = database.execute(
                "INSERT INTO responses VALUES (NULL, ?, ?, ?, ?, ?, ?)",
                (url, self.name, offset, len(packed.record), packed.digest, packed.fetched),
            ).lastrowid
            database.execute("UPDATE ledger SET response = ?, source = NULL WHERE input = ?", (number, url))
            if packed.capture:
                database.execute("REPLACE INTO captures VALUES (?, ?, ?, ?)", (number, *packed.capture))
        assert number is not None
        return number


def locate(folder: "Folder", number: int) -> Location:
    [(file, *place)] = folder.rows("SELECT file, offset, length FROM responses WHERE number = ?", number)
    return Location(folder.path / "raw" / file, *place)


def record_bytes(location: Location) -> bytes:
    """Raises `Refused` if the record is no longer whole."""
    try:
        with location.path.open("rb") as file:
            file.seek(location.offset)
            return isal_zlib.decompress(file.read(location.length), wbits=31)
    except (OSError, isal_zlib.error) as error:  # type: ignore[misc]
        raise Refused(DAMAGED, f"{location.path.name}: {error}") from error


def read_response(location: Location) -> Response:
    from warcio.recordloader import ArcWarcRecordLoader

    data = record_bytes(location)
    record = ArcWarcRecordLoader(verify_http=False).parse_record_stream(io.BytesIO(data), known_format="warc")
    headers = {name.lower(): value for name, value in record.http_headers.headers}
    return Response(record.rec_headers["WARC-Target-URI"], headers, record.raw_stream.read())


def stored_response(folder: "Folder", url: str, *, since: str = "") -> Response | None:
    """The latest response to a URL, if one is stored and whole, and was fetched on or after a day."""
    number = folder.value("SELECT max(number) FROM responses WHERE url = ? AND fetched >= ?", url, since)
    try:
        return None if number is None else read_response(locate(folder, number))
    except Refused:
        return None


def response_with(folder: "Folder", url: str, digest: str) -> int | None:
    """The latest response to a URL whose digest begins so, if it has ever given one."""
    return folder.value(
        "SELECT max(number) FROM responses WHERE url = ? AND digest LIKE ?", url, f"{digest}%"
    )


def latest(folder: "Folder") -> list[tuple[str, int, str | None]]:
    """Each URL that has a response and is not set aside: the response's number, and any document's id."""
    sql = "SELECT input, response, document FROM ledger WHERE response IS NOT NULL AND reason IS NOT ?"
    return folder.rows(sql, SET_ASIDE)


def responses_to(folder: "Folder", url: str) -> list[tuple[str, int, str, str]]:
    """`(file, offset, digest, fetched)`, the present one, then the others from the latest."""
    sql = """SELECT file, offset, digest, fetched FROM responses WHERE url = ?1
        ORDER BY number IS NOT (SELECT response FROM ledger WHERE input = ?1), number DESC"""
    return folder.rows(sql, url)


def totals(folder: "Folder") -> tuple[int, str, str]:
    """How many URLs have a response, and when the first and the last were fetched."""
    return folder.rows("SELECT count(DISTINCT url), min(fetched), max(fetched) FROM responses")[0]


class Revisit(NamedTuple):
    """A stored page, as `refresh` knows it."""

    url: str
    digest: str
    pace: float  # its interval, as a multiple of the usual one
    changes: int
    conditions: str | None  # JSON: the headers that ask whether it has changed


def due(
    folder: "Folder", seconds: float, urls: Sequence[str] | None, ids: Sequence[str] | None, limit: int | None
) -> list[Revisit]:
    """The pages whose interval has passed, the most overdue first. An excluded document's page never is."""
    rows = folder.rows(
        """SELECT input, digest, pace, changes, conditions FROM (
            SELECT input, responses.digest, conditions, ledger.number,
                coalesce(pace, 1) AS pace, coalesce(changes, 0) AS changes,
                max(?1 - coalesce(checked, strftime('%s', fetched)), 1) / coalesce(pace, 1) AS urgency
            FROM ledger JOIN responses ON responses.number = response
            LEFT JOIN revisits ON revisits.url = input
            WHERE (stage = 'convert' OR stage = 'download' AND status = 'done')
                AND (?2 IS NULL OR input IN (SELECT value FROM json_each(?2)))
                AND (?3 IS NULL OR document IN (SELECT value FROM json_each(?3)))
                AND NOT EXISTS (SELECT 1 FROM excluded WHERE id = document)
        ) WHERE urgency >= ?4 ORDER BY urgency DESC, number LIMIT ?5""",
        time.time(),
        *(None if chosen is None else json.dumps(chosen) for chosen in (urls, ids)),
        float(seconds),
        -1 if limit is None else int(limit),
    )
    return list(map(Revisit._make, rows))


def keep_revisit(folder: "Folder", page: Revisit) -> None:
    row = page.url, time.time(), page.pace, page.changes, page.conditions
    folder.rows("REPLACE INTO revisits VALUES (?, ?, ?, ?, ?)", *row)


def mark_refresh(folder: "Folder") -> None:
    folder.rows("REPLACE INTO settings VALUES ('refreshed', ?)", time.time())


def last_refresh(folder: "Folder") -> float:
    return folder.setting("refreshed") or 0
