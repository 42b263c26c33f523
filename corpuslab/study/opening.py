"""A study's corpus. It comes to be when a stage adds to it, and never by being looked at."""

import shutil
import tempfile
import weakref
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from corpuslab.corpus import Corpus
from corpuslab.errors import CorpusError
from corpuslab.language.codes import known_code, language_code
from corpuslab.practice.web import ToGeneratedText
from corpuslab.store import ledger
from corpuslab.store.folder import DATABASE, OWN_NAMES, Folder
from corpuslab.store.web import searches
from corpuslab.study.project import no_corpus

# The public calls that begin a corpus, and those that a collecting notebook may make before it has one.
BEGIN = ("ingest", "search", "download", "crawl", "refresh", "harvest", "bootcat", "rebuild")
NEED_NONE = ("search_plan", "harvest_gaps", "funnel", "suspects")
GENERATED = "generated"  # the setting that tells whether the practice web made up what was collected


class StudyCorpus(Corpus):
    """Until its folder exists it reads as an empty corpus, and refuses to be analysed."""

    def __init__(self, project: Path, path: Path, language: str | None) -> None:
        self._project, self._path, self._language = project, path, language
        self._is_made = (path / DATABASE).exists()
        super().__init__(path if self._is_made else self._scratch())
        self._take_language()

    def _scratch(self) -> str:
        scratch = tempfile.mkdtemp()
        weakref.finalize(self, shutil.rmtree, scratch, ignore_errors=True)
        return scratch

    def _open(self, path: Path | str) -> None:
        self.folder, self._is_made = Folder(path), path == self._path
        self._latest, self._selection = [], None
        self._take_language()

    def _take_language(self) -> None:
        """The study's language replaces another, if there are no documents or most are in this one."""
        if self._language is None:
            return
        if (wanted := language_code(self._language)) != self.language and self.folder.language_is_stated:
            if len(self) and self.commonest_language() != wanted:
                raise CorpusError(
                    f"The corpus in {self.path} has the language {self.language!r}, not {wanted!r}. Set "
                    f"`language` to {self.language!r} to use it, or give `study` a new name to begin another."
                )
            self.folder.set_language(known_code(wanted), stated=True)
        self.folder = Folder(self.folder.path, wanted)

    def commonest_language(self) -> str | None:
        """The language that most of the documents were found to be in."""
        found = self.table(["language"])["language"].drop_nulls().mode()
        return min(found, default=None)

    @property
    def path(self) -> Path:
        return self._path.resolve()

    @property
    def is_blank(self) -> bool:
        """Whether nothing was ever searched for, fetched or read."""
        if not self._exists():
            return True
        return not len(self) and ledger.is_empty(self.folder) and not searches.strategy_names(self.folder)

    def _exists(self) -> bool:
        if not self._is_made and (self._path / DATABASE).exists():  # another notebook has made it meanwhile
            self._open(self._path)
        return self._is_made

    def require_made(self) -> None:
        if not self._exists():
            raise no_corpus(self._project, self._path)

    def where(self, **wanted: Any) -> Self:
        self.require_made()
        return super().where(**wanted)

    @contextmanager
    def used_by(self, call: str, arguments: Mapping[str, Any]) -> Iterator[None]:
        needs_hits = call == "download" and arguments.get("urls") is None
        if not self._exists() and (needs_hits or call not in (*BEGIN, *NEED_NONE)):
            raise no_corpus(self._project, self._path)
        if call not in BEGIN:
            yield
            return
        generated = isinstance(arguments.get("proxy"), ToGeneratedText)
        self._require_kind(generated)
        if is_new := not self._exists():
            self._open(self._path)
        try:
            yield
        except CorpusError:
            if is_new:
                with suppress(CorpusError, OSError):
                    self._remove_if_blank()
            raise
        self.folder.remember(GENERATED, generated)

    def _remove_if_blank(self) -> None:
        with self.folder.writing():  # which fails if another notebook is filling it
            if not self.is_blank:
                return
        self.folder.close()
        self._open(self._scratch())
        for own in (self._path / name for name in OWN_NAMES):
            shutil.rmtree(own) if own.is_dir() else own.unlink(missing_ok=True)
        self._path.rmdir()

    def _require_kind(self, generated: bool) -> None:
        """Stops before real text would join the practice web's, or the other way round."""
        if self.is_blank:
            return
        # A corpus that was not collected through a study has no such setting, and is judged by its texts.
        seems = self.generated and not ledger.has_files(self.folder) if len(self) else generated
        if self.folder.recall(GENERATED, seems) != generated:
            held, new = ("real", "practice") if generated else ("practice", "real")
            advice = "Set `practice` to false, or give" if generated else "Give"
            raise CorpusError(
                f"The corpus in {self.path} is of {held} texts, and {new} ones are never mixed into it. "
                f"{advice} `study` a new name, such as 'my-{new}-texts'."
            )
