"""`cl.Corpus`: the stored corpus as users meet it, with pandas tables."""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import polars as pl

from corpuslab.errors import CorpusError
from corpuslab.store import corrections, ledger
from corpuslab.store.conditions import DUPLICATE, truth
from corpuslab.store.logins import keys_hidden
from corpuslab.store.shards import stack
from corpuslab.store.views import StoredCorpus, document_ids, in_one_state, one_id
from corpuslab.validate import as_list, require_choice, require_number

if TYPE_CHECKING:
    import pandas as pd
    from PIL.Image import Image

    from corpuslab.stages.update import Updated

Documents: TypeAlias = "str | Iterable[str] | pd.DataFrame | StoredCorpus"
Table = Any  # a DataFrame, or with `batch_size` an iterator of them


class Corpus(StoredCorpus):
    """Opens the corpus in a folder, or creates it.

    A language that is given is remembered. With none, the corpus takes that of most of its documents.

    >>> corpus = cl.Corpus("corpora/demo-news", language="ru")
    >>> corpus.where(year=2020).documents(columns=["date", "title"], limit=5)
    """

    def __dir__(self) -> list[str]:
        """Completion offers the names that the manual has."""
        return [
            *(name for name in vars(Corpus) if name[0] != "_"),
            "columns",
            "language",
            "path",
            "where",
            "whole",
        ]

    def __repr__(self) -> str:
        chosen = "".join(f".where({name}={value!r:.60})" for name, value in self.conditions)
        return f"Corpus({str(self.path)!r}, language={self.language!r}){chosen}: {len(self):,} documents"

    def _repr_html_(self) -> str:
        from corpuslab.show.summary import corpus_html

        return corpus_html(self)

    def used_by(self, call: str, arguments: Mapping[str, Any]) -> AbstractContextManager[None]:
        if call == "ingest" and not ledger.has_files(self.folder) and self.generated:
            warnings.warn(
                f"{self.path.name} is a practice corpus, and its made-up texts would be counted with yours. "
                "For a real study, ingest into a corpus of its own, such as cl.Corpus('corpora/my-files').",
                stacklevel=3,
            )
        return super().used_by(call, arguments)

    def _derived(self, place: int, name: str, value: Any) -> tuple[Iterable[str], bool]:
        if name == "duplicate":
            from corpuslab.analyse.quality.duplicates import duplicate_flags

            return duplicate_flags(self._with(self.conditions[:place])), truth(name, value)
        if name == "label":
            from corpuslab.analyse.strategies.classify import labelled_ids

            return labelled_ids(self, value), True
        if name == "query":
            from corpuslab.query.hits import Search

            # Only what the other conditions keep is searched, so only that needs annotation.
            later = (
                one for one in self.conditions[place:] if one[0] not in (name, "query_condition", *DUPLICATE)
            )
            rest = self._with((*self.conditions[:place], *later))
            return rest.table(["id"])["id"].filter(Search(rest, as_list(value)).by_document() > 0), True
        return super()._derived(place, name, value)

    def values_of(self, name: str) -> tuple[pl.Series, Callable[[Any], Any]]:
        from corpuslab.analyse.groups import Groups

        groups = Groups.of(self, name)
        return groups.names, groups.having

    def documents(
        self, columns: Sequence[str] | None = None, limit: int | None = None, *, batch_size: int | None = None
    ) -> Table:
        """The documents, a row each. With `batch_size`, one table of so many rows after another.

        The columns are `id, url, name, source, date, time, title, category, subcategory, tags, author, text,
        language, characters`, then your own.

        >>> corpus.documents(columns=["date", "title"], limit=5)
        """

        def frames(corpus: Corpus) -> Iterable[pl.DataFrame]:
            if columns is not None and "text" not in as_list(columns) and limit is None:
                return [corpus.table(as_list(columns))]
            return corpus.batches(columns, limit)

        return self._deliver(frames, limit, batch_size)

    def ledger(
        self, columns: Sequence[str] | None = None, limit: int | None = None, *, batch_size: int | None = None
    ) -> Table:
        """What became of each URL and file, and of each record that gave no document.

        The columns are `input, stage, status, reason, detail, document`. A view shows the rows of its
        documents, and all that was lost or left out, since no condition can tell where that would belong.

        >>> corpus.ledger(limit=5)
        """
        names = as_list(ledger.COLUMNS if columns is None else columns)
        for name in names:
            require_choice("column", name, ledger.COLUMNS)

        def frames(corpus: Corpus) -> Iterable[pl.DataFrame]:
            return (rows.select(names) for rows in corpus._ledger())

        return self._deliver(frames, limit, batch_size)

    def _ledger(self) -> Iterator[pl.DataFrame]:
        return ledger.batches(self.folder, document_ids(self) if self.conditions else None)

    def tokens(
        self, columns: Sequence[str] | None = None, limit: int | None = None, *, batch_size: int | None = None
    ) -> Table:
        """A token a row: `document, sentence, word` and, after `cl.annotate`, `lemma, upos, xpos, feats`.

        `head, deprel, entity` and an imported file's own attributes follow where there are any. `head` is a
        `position` in the sentence, from 1, and 0 for the root.

        >>> corpus.tokens(limit=20)
        """
        from corpuslab.index.token_table import token_batches

        return self._deliver(lambda corpus: token_batches(corpus, columns), limit, batch_size)

    def _deliver(
        self, frames: Callable[["Corpus"], Iterable[pl.DataFrame]], limit: int | None, batch_size: int | None
    ) -> Table:
        require_number("limit", limit, optional=True)
        require_number("batch_size", batch_size, least=1, optional=True)
        if batch_size is None:
            with self.folder.reading():
                return self.result(stack(_first_rows(frames(self), limit)))

        def batches() -> Iterator["pd.DataFrame"]:
            # Through a connection of their own, so that all are of one state whatever is changed meanwhile.
            corpus = Corpus(self.path)._with(self.conditions)
            with corpus.folder.reading():
                yield from map(corpus.result, _rebatched(_first_rows(frames(corpus), limit), batch_size))

        return batches()

    def exclude(self, ids: Documents, reason: str = "excluded") -> None:
        """Leaves documents out of every count and export. The ledger says why, and `restore` undoes it.

        `ids` are one id, a list, a view, or a table with `id` or `document`, such as a concordance.

        >>> corpus.exclude(cl.concordance(corpus, "codice fiscale"), "personal data")  # doctest: +SKIP
        """
        if not isinstance(reason, str) or not reason.strip():
            raise CorpusError("Give a reason in words, as in corpus.exclude(ids, 'not an act').")
        corrections.set_excluded(self.folder, document_ids(ids), reason)

    def restore(self, ids: "Documents | None" = None) -> None:
        """Takes back excluded documents: these, or all.

        >>> corpus.restore()  # doctest: +SKIP
        """
        chosen = corrections.exclusions(self.folder) if ids is None else document_ids(ids)
        corrections.set_excluded(self.folder, chosen, None)

    @in_one_state
    def versions(self, ids: "Documents | None" = None) -> "pd.DataFrame":
        """The earlier texts of documents that were replaced or set aside: `id, version, until, title, text`.

        With no `ids`, those of every document that is not excluded.

        >>> corpus.versions()
        """
        from corpuslab.store.history import earlier_versions

        return self.result(earlier_versions(self, None if ids is None else document_ids(ids)))

    def revert(self, ids: Documents, version: int | None = None) -> None:
        """Gives documents an earlier text again: the last that differs, or a `version` that `versions` lists.

        It holds until the document's source changes, or is read with `sync=True`.

        >>> corpus.revert(corpus.versions().tail(1))  # doctest: +SKIP
        """
        from corpuslab.store.history import revert

        require_number("version", version, least=1, optional=True)
        revert(self.folder, document_ids(ids), version)

    @in_one_state
    def update(
        self,
        table: "pd.DataFrame | str | os.PathLike[str]",
        *,
        columns: Mapping[str, str | int] | None = None,
        clear: bool = False,
        day_first: bool | None = None,
        decimal: str | None = None,
    ) -> "Updated":
        """Adds or corrects metadata from a sheet: a DataFrame, a CSV file or a workbook.

        A row names its document by `id`, `url` or file name, with or without ending and folder.
        `columns={"date": "first edition"}` says which column is which. An empty cell changes nothing,
        unless `clear` is true. Returns how many documents the sheet named; rows that match none are
        told in a warning, and listed in the result's `unmatched`.

        >>> corpus.update("metadata.csv")  # doctest: +SKIP
        """
        from corpuslab.stages.update import update

        return update(self, table, clear, day_first, columns, decimal=decimal)

    def repair(self) -> int:
        """Checks every file, gives up what is damaged, and returns how many documents that cost.

        Their ids, labels and corrections hold again once `cl.convert` or `cl.ingest` has remade them.
        A warning names any other damage, and the stage that mends it.
        """
        from corpuslab.store.repair import drop_damaged

        return drop_damaged(self.folder)

    @in_one_state
    def provenance(self, id: str) -> "pd.DataFrame":
        """Traces a document back to its file, or its response, URL and query: `step, value, detail`.

        >>> corpus.provenance(corpus.documents(["id"], limit=1))
        """
        from corpuslab.analyse.provenance import provenance

        return provenance(self, id)

    @in_one_state
    def original(self, id: str) -> bytes:
        """The bytes of the response or file that a document was made from."""
        from corpuslab.stages.originals import original

        return original(self, one_id(id))

    @in_one_state
    def tables(self, id: str, pages: Sequence[int] | None = None, **options: Any) -> "list[pd.DataFrame]":
        """The tables in a document that was a PDF. The options are `header` and pdfplumber's `settings`."""
        from corpuslab.formats import pdf
        from corpuslab.stages import originals

        return pdf.tables(originals.original_pdf(self, one_id(id)), pages, **options)

    @in_one_state
    def page_picture(self, id: str, page: int = 1, **options: Any) -> "Image":
        """A picture of one page of a document that was a PDF. The options are `dpi` and `outline_tables`."""
        from corpuslab.formats import pdf
        from corpuslab.stages import originals

        return pdf.page_picture(originals.original_pdf(self, one_id(id)), page, **options)

    @in_one_state
    def save_files(self, folder: str | os.PathLike[str]) -> "pd.DataFrame":
        """Saves the downloaded files under readable names, and returns `url, file, document`."""
        from corpuslab.stages.originals import save_files

        schema = dict.fromkeys(["url", "file", "document"], pl.String)
        return self.result(pl.DataFrame(save_files(self, folder), schema=schema, orient="row"))

    @in_one_state
    def save_ledger(self, folder: str | os.PathLike[str], format: str = "csv") -> list[Path]:
        """Saves the ledger as the thesis's three tables: the registry, the discarded URLs and the errors."""
        from corpuslab.formats.tables.write import write_table

        require_choice("format", format, ("csv", "xlsx"))
        rows = keys_hidden(stack(self._ledger()), "input", "detail")
        names = self.whole().table(["id", "name"]).rename({"id": "document"})
        lost, in_download = pl.col("status") != "done", pl.col("stage") == "download"
        tables = {
            "registry": rows.filter(~lost).join(names, on="document", how="left", maintain_order="left"),
            "discarded_urls": rows.filter(lost & in_download),
            "errors": rows.filter(lost & ~in_download),
        }
        for name, table in tables.items():
            write_table(table, Path(folder) / f"{name}.{format}")
        return [Path(folder) / f"{name}.{format}" for name in tables]


def _first_rows(frames: Iterable[pl.DataFrame], limit: int | None) -> Iterator[pl.DataFrame]:
    for frame in frames:
        yield frame if limit is None else frame.head(limit)
        if limit is not None and (limit := limit - frame.height) <= 0:
            return


def _rebatched(frames: Iterable[pl.DataFrame], size: int) -> Iterator[pl.DataFrame]:
    held = pl.DataFrame()
    for frame in frames:
        held = stack([held, frame])
        while held.height >= size:
            yield held.head(size)
            held = held.slice(size)
    if held.height:
        yield held
