"""A corpus folder: its database, its format and its one writer."""

import errno
import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from corpuslab.errors import CorpusError

FORMAT = 1
DATABASE = "corpus.sqlite"
SUBFOLDERS = ("documents", "raw", "corrections", "tokens", "derived")
OWN_NAMES = {*SUBFOLDERS, DATABASE, f"{DATABASE}-wal", f"{DATABASE}-shm", "writer.lock", "create.lock"}


def language_code(language: object) -> str:
    """`it` for `it`, `IT` or `it-IT`."""
    found = re.fullmatch(r"([a-z]{2,3})(?:[-_][a-z]{2,4})?", str(language).strip().lower())
    if not isinstance(language, str) or not found:
        raise CorpusError(f"language must be a code such as 'it', 'ru', 'pl' or 'en', not {language!r}.")
    return found[1]


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """A name to write to, which becomes `path` only once the block has ended well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


class Folder:
    """The open folder, shared by a corpus and its views."""

    def __init__(self, path: str | os.PathLike[str], language: str | None = None) -> None:
        self.path = Path(path).expanduser().resolve()
        wanted = None if language is None else language_code(language)
        try:
            self.database = self._open(wanted or "it")
        except (OSError, sqlite3.DatabaseError) as error:
            raise CorpusError(f"{self.path} cannot be opened as a corpus folder: {error}.") from error
        self.language: str = self.setting("language")
        if wanted not in (None, self.language):
            raise CorpusError(
                f"The corpus in {self.path} has the language {self.language!r}, not {wanted!r}. "
                "Leave the language out, or choose another folder."
            )
        self._writer = FileLock(self.path / "writer.lock")

    def __reduce__(self) -> tuple[type, tuple[Path]]:
        return Folder, (self.path,)

    def __del__(self) -> None:
        if hasattr(self, "database"):
            self.database.close()

    def _open(self, language: str) -> sqlite3.Connection:
        file = self.path / DATABASE
        if not file.exists():
            self._create(language)
        database = sqlite3.connect(file, timeout=60, isolation_level=None, check_same_thread=False)
        version = database.execute("PRAGMA user_version").fetchone()[0]
        if version != FORMAT:
            database.close()
            advice = "Upgrade corpuslab to open it." if version > FORMAT else f"{DATABASE} is damaged."
            raise CorpusError(f"{self.path} has format {version}; this corpuslab reads {FORMAT}. {advice}")
        database.execute("PRAGMA synchronous = NORMAL")
        database.execute("PRAGMA cache_size = -200000")
        return database

    def _create(self, language: str) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        with FileLock(self.path / "create.lock"):
            if (self.path / DATABASE).exists():
                return
            if taken := [name for name in SUBFOLDERS if (self.path / name).exists()]:
                raise CorpusError(
                    f"{self.path} has a folder named {taken[0]!r} but no {DATABASE}, so it is not a corpus. "
                    "Give the corpus a new folder, and add files to it with cl.ingest."
                )
            with written_whole(self.path / DATABASE) as partial:
                database = sqlite3.connect(partial, isolation_level=None)
                schema = Path(__file__).with_name("schema.sql").read_text(encoding="utf-8")
                database.executescript(f"BEGIN; {schema}; PRAGMA user_version = {FORMAT}; COMMIT;")
                database.execute("INSERT INTO settings VALUES ('language', ?), ('revision', 0)", [language])
                database.execute("PRAGMA journal_mode = WAL")  # so that readers work while a writer runs
                database.close()

    def rows(self, sql: str, *values: object) -> list[Any]:
        return self.database.execute(sql, values).fetchall()

    def value(self, sql: str, *values: object) -> Any:
        """The first cell of a query's answer, or None."""
        rows = self.rows(sql, *values)
        return rows[0][0] if rows else None

    def setting(self, key: str) -> Any:
        return self.value("SELECT value FROM settings WHERE key = ?", key)

    @property
    def revision(self) -> int:
        """A number that grows whenever the documents or their metadata change."""
        return self.setting("revision")

    def advance_revision(self) -> None:
        self.database.execute("UPDATE settings SET value = value + 1 WHERE key = 'revision'")

    @contextmanager
    def transaction(self, *, write: bool = True) -> Iterator[sqlite3.Connection]:
        """All of the block's changes, or none. An inner block joins the outer one."""
        if self.database.in_transaction:
            yield self.database
            return
        with self.database:
            self.database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield self.database

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Held by a stage for as long as it adds to the corpus. The system frees it if the process dies."""
        try:
            self._writer.acquire(timeout=2)
        except Timeout:
            raise CorpusError(
                f"Another notebook or command is writing to {self.path}. "
                "Let it finish or stop it, then run this again."
            ) from None
        try:
            yield
        except (OSError, sqlite3.OperationalError) as error:
            if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT) or "disk is full" in str(error):
                raise CorpusError(
                    f"The disk that holds {self.path} is full. What was stored is safe: "
                    "free some space and run this again."
                ) from error
            raise
        finally:
            self._writer.release()
