"""A corpus folder: its database, its format and its one writer."""

import errno
import json
import os
import secrets
import shutil
import sqlite3
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from filelock import FileLock, Timeout

from corpuslab.errors import OUT_OF_MEMORY, CorpusError, Damaged
from corpuslab.language.codes import known_code, language_code
from corpuslab.memory import is_lack_of_memory
from corpuslab.store import checksums
from corpuslab.store.files import written_whole

if TYPE_CHECKING:
    import pandas as pd

ANY = "IN (SELECT value FROM json_each(?))"  # in SQL, for a list that is given as JSON
DATABASE = "corpus.sqlite"
DEFAULT_LANGUAGE = "it"  # until the user or the documents say another
SUBFOLDERS = ("documents", "drafts", "raw", "corrections", "tokens", "derived")
OWN_NAMES = {*SUBFOLDERS, DATABASE, f"{DATABASE}-wal", f"{DATABASE}-shm", "writer.lock", "create.lock"}


def _explained(error: BaseException, path: Path) -> BaseException:
    """The machine's trouble as an error that says what to do; any other error as it is."""
    number, name = getattr(error, "errno", None), getattr(error, "sqlite_errorname", "")
    if number in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG) or name.startswith(
        ("SQLITE_FULL", "SQLITE_IOERR")
    ):
        return CorpusError(
            f"The disk that holds {path} is full or cannot be written ({error}). What was stored is safe: "
            "free some space and run this again."
        )
    if is_lack_of_memory(error) or str(error) == "can't start new thread":
        return CorpusError(OUT_OF_MEMORY)
    if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
        return _damaged(path, error)
    if name.startswith("SQLITE_BUSY"):
        return _busy(path)
    return _read_only(path) if name.startswith("SQLITE_READONLY") else error


def _damaged(path: Path, sign: object) -> CorpusError:
    return CorpusError(
        f"{path / DATABASE} is damaged ({sign}). Put the folder back from a copy, or save what it holds: "
        "cl.ingest can add its raw/*.warc.gz or documents/*.parquet files to a new corpus."
    )


def _busy(path: Path) -> CorpusError:
    return CorpusError(
        f"Another notebook or command is writing to {path}. Let it finish or stop it, then run this again."
    )


def _read_only(path: Path) -> CorpusError:
    return CorpusError(f"{path} is read-only. To change the corpus, copy it to a folder of your own.")


class Folder:
    """The open folder, shared by a corpus and its views."""

    def __init__(self, path: str | os.PathLike[str], language: str | None = None) -> None:
        self.path = Path(path).expanduser().resolve()
        self._file = self.path / DATABASE  # or, for a read-only corpus of an earlier format, an upgraded copy
        self._writer = FileLock(self.path / "writer.lock")
        self._is_reading = self._is_writing = False
        wanted = None if language is None else language_code(language)
        try:
            with self.explaining():
                if not self._file.exists():
                    self._create(wanted and known_code(wanted))
                self._open()
        except (OSError, sqlite3.DatabaseError) as error:
            raise CorpusError(f"{self.path} cannot be opened as a corpus folder: {error}.") from error
        if wanted and not self.language_is_stated and (wanted != self.language or self._is_writable):
            self.set_language(wanted if wanted == self.language else known_code(wanted), stated=True)
        if wanted not in (None, self.language):
            raise CorpusError(
                f"The corpus in {self.path} has the language {self.language!r}, not {wanted!r}. "
                "Leave the language out, or choose another folder."
            )

    def __reduce__(self) -> tuple[type, tuple[Path]]:
        return Folder, (self.path,)

    def __del__(self) -> None:
        if hasattr(self, "database"):
            self.close()

    def close(self) -> None:
        self.database.close()
        # So every copy of the folder has a log, which replaces a killed run's when it is put back.
        with suppress(OSError):
            if self._is_writable and self._file.exists():
                self._log.touch()

    @property
    def _log(self) -> Path:
        return self._file.with_name(f"{DATABASE}-wal")

    @property
    def _is_writable(self) -> bool:
        return os.access(self.path, os.W_OK)

    def _connect(self) -> sqlite3.Connection:
        address = f"file:{quote(os.fsencode(self._file))}"
        # Reading needs a log beside the database. Where none can be made, nobody is writing either.
        if not self._is_writable and not (self._log.exists() and self._log.stat().st_size):
            address += "?immutable=1"
        return sqlite3.connect(address, timeout=60, isolation_level=None, check_same_thread=False, uri=True)

    def _open(self) -> None:
        # Not at the top: it loads Polars, and the workers that convert files start faster without it.
        from corpuslab.store.migrations import FORMAT, is_behind

        self._file, self._seen, self._opened = self.path / DATABASE, self._status(), secrets.randbits(62)
        self.database = self._connect()
        version = self.value("PRAGMA user_version")
        if not version:
            raise _damaged(self.path, "it names no format")
        if version > FORMAT:
            raise CorpusError(
                f"{self.path} has format {version}; this corpuslab reads {FORMAT}. "
                "Upgrade corpuslab to open it."
            )
        if is_behind(self.database):
            self._upgrade()
        self.database.execute("PRAGMA synchronous = NORMAL")
        self.database.execute("PRAGMA cache_size = -200000")

    def _upgrade(self) -> None:
        from corpuslab.store.migrations import upgrade

        if self._is_writable:
            with FileLock(self.path / "create.lock"):
                upgrade(self.database, self.path)
            self._checkpoint()
            return
        scratch = Path(tempfile.mkdtemp())
        weakref.finalize(self, shutil.rmtree, scratch, ignore_errors=True)
        with closing(self.database) as original, closing(sqlite3.connect(scratch / DATABASE)) as copy:
            original.backup(copy)
            upgrade(copy, self.path)
        self._file = scratch / DATABASE
        self.database = self._connect()

    def _create(self, language: str | None) -> None:
        from corpuslab.store.migrations import upgrade

        self.path.mkdir(parents=True, exist_ok=True)
        with FileLock(self.path / "create.lock"):
            if self._file.exists():
                return
            if taken := [name for name in SUBFOLDERS if (self.path / name).exists()]:
                raise CorpusError(
                    f"{self.path} has a folder named {taken[0]!r} but no {DATABASE}, so it is not a corpus, "
                    "or not a whole one. Give the corpus a new folder, and add files to it with cl.ingest."
                )
            with written_whole(self._file) as partial, closing(sqlite3.connect(partial)) as database:
                upgrade(database, self.path)
                settings = {"language": language or DEFAULT_LANGUAGE, "language stated": bool(language)}
                with database:
                    database.executemany("INSERT INTO settings VALUES (?, ?)", settings.items())
                database.execute("PRAGMA journal_mode = WAL")  # so that readers work while a writer runs

    def _status(self) -> tuple[int, ...] | None:
        try:
            return checksums.state(self.path / DATABASE)
        except Damaged:
            return None

    def _follow(self) -> None:
        """Opens the database anew if its file has changed: a backup may have been copied over it."""
        busy = self._is_writing or self.database.in_transaction
        if not busy and self._status() not in (None, self._seen):
            self.database.close()
            with self.explaining():
                self._open()

    def _checkpoint(self) -> bool:
        """Empties the log into the database. It fails only while somebody still reads an earlier state."""
        self.rows("PRAGMA busy_timeout = 0")
        is_busy = self.value("PRAGMA wal_checkpoint(TRUNCATE)")
        self.rows("PRAGMA busy_timeout = 60000")
        self._seen = self._status()
        return not is_busy

    @property
    def language(self) -> str:
        return self.setting("language")

    @property
    def language_is_stated(self) -> bool:
        """If not, the corpus takes the language of its documents."""
        return bool(self.setting("language stated"))

    def set_language(self, language: str, *, stated: bool) -> None:
        with self.transaction() as database:
            if language != self.language:
                shutil.rmtree(self.path / "tokens", ignore_errors=True)  # they were cut by another's rules
                self.advance_revision()
            settings = {"language": language, "language stated": stated}
            database.executemany("REPLACE INTO settings VALUES (?, ?)", settings.items())

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """Turns a full disk, a lack of memory and a damaged database into a `CorpusError`."""
        try:
            yield
        except BaseException as error:  # a panic of Polars is no Exception
            if (explained := _explained(error, self.path)) is error:
                raise
            raise explained from error

    def check(self) -> None:
        """Reads the whole database, and stops if it is damaged."""
        if (finding := self.value("PRAGMA integrity_check(1)")) != "ok":
            raise _damaged(self.path, " ".join(finding.split()))

    def rows(self, sql: str, *values: object) -> list[Any]:
        try:
            return self.database.execute(sql, values).fetchall()
        except sqlite3.DatabaseError:
            with self.explaining():
                raise

    def frame(self, sql: str, *values: object) -> "pd.DataFrame":
        import pandas as pd

        with self.explaining():
            cursor = self.database.execute(sql, values)
            return pd.DataFrame(cursor.fetchall(), columns=[column[0] for column in cursor.description])

    def column(self, sql: str, *values: object) -> list[Any]:
        """The first cell of each row of a query's answer."""
        return [row[0] for row in self.rows(sql, *values)]

    def value(self, sql: str, *values: object) -> Any:
        """The first cell of a query's answer, or None."""
        rows = self.rows(sql, *values)
        return rows[0][0] if rows else None

    def setting(self, key: str) -> Any:
        return self.value("SELECT value FROM settings WHERE key = ?", key)

    def recall(self, key: str, default: Any) -> Any:
        """A choice that `remember` has kept with the corpus."""
        kept = self.setting(key)
        return default if kept is None else json.loads(kept)

    def remember(self, key: str, value: Any) -> None:
        if self.setting(key) != json.dumps(value):
            with self.transaction() as database:
                database.execute("REPLACE INTO settings VALUES (?, ?)", (key, json.dumps(value)))

    @property
    def writes(self) -> tuple[int, ...]:
        """A mark that changes with any write, by this process or another."""
        self._follow()
        return self._opened, self.value("PRAGMA data_version"), self.database.total_changes

    @property
    def revision(self) -> int:
        """A mark that changes whenever the documents or their metadata do. No two states share one."""
        self._follow()
        return self.setting("revision")

    def advance_revision(self) -> None:
        self.database.execute("REPLACE INTO settings VALUES ('revision', random())")

    @contextmanager
    def reading(self) -> Iterator[None]:
        """All that the block reads is of one state of the corpus, whatever other processes write."""
        self._follow()
        if self._is_writing or self.database.in_transaction:
            yield
            return
        self.rows("BEGIN")
        self._is_reading = True
        try:
            yield
        finally:
            self._is_reading = False
            with self.explaining():
                self.database.commit()

    @contextmanager
    def _changing(self) -> Iterator[None]:
        """A write starts from the latest state, and leaves all that it did in the database's own file."""
        if self._is_writing:
            yield
            return
        if self._status() is None:
            raise CorpusError(f"{self.path} was deleted after it was opened. Open it again with cl.Corpus.")
        if not self._is_writable:
            raise _read_only(self.path)
        self.database.commit()
        self._follow()
        self._is_writing = True
        try:
            yield
        finally:
            self._is_writing = False
            with suppress(CorpusError, sqlite3.Error):  # the log keeps it safe too
                self._checkpoint()
            if self._is_reading:
                self.rows("BEGIN")

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """All of the block's changes, or none. An inner block joins the outer one."""
        if self._is_writing and self.database.in_transaction:
            yield self.database
            return
        with self._changing(), self.explaining(), self.database:
            self.database.execute("BEGIN IMMEDIATE")
            yield self.database

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Held by a stage for as long as it adds to the corpus. The system frees it if the process dies."""
        with self._changing(), self.explaining():
            try:
                held = self._writer.acquire(timeout=2)
            except Timeout:
                raise _busy(self.path) from None
            except PermissionError:
                raise _read_only(self.path) from None
            with held:
                yield

    def sweep(self) -> bool:
        """Deletes unlisted shards and corrections, unless a reader may need them. Use it in `writing()`."""

        def unlisted() -> set[Path]:
            listed = set(self.column("SELECT file FROM shards UNION SELECT file FROM corrections"))
            found = (
                file for name in ("documents", "corrections") for file in self.path.glob(f"{name}/*.parquet")
            )
            return {file for file in found if file.name not in listed}

        if not (old := unlisted()) or not self._checkpoint():
            return False
        with self.transaction():  # which holds up whoever is adding corrections
            for file in old & unlisted():
                with suppress(OSError):
                    file.unlink()
        return True
