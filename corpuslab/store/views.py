"""Reading a stored corpus, or a view of it. Every stage and analysis takes this."""

import copy
import functools
import inspect
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar, cast

import numpy as np
import polars as pl

from corpuslab.errors import CorpusError, unknown
from corpuslab.memory import require_memory
from corpuslab.store import checksums, conditions, corrections, sources, versions
from corpuslab.store.folder import Folder
from corpuslab.store.shards import SCHEMA, Shard, narrowed, present_shards, read_parquet, without_excluded
from corpuslab.store.web import searches
from corpuslab.validate import as_list

if TYPE_CHECKING:
    import pandas as pd

Call = TypeVar("Call", bound=Callable[..., Any])
NO_FIGURE = ["na", "none", "nan", "nat", "n.a.", "n.d.", "s.d.", "unknown", "?", "–", "—"]  # among numbers
PLAIN_NUMBER = r"^-?(?:0|[1-9][0-9]{0,14})(?:\.(?:0|[0-9]*[1-9]))?$"


class Snapshot:
    """The folder at one revision, with the metadata columns that have been read so far."""

    def __init__(self, folder: Folder) -> None:
        self.path = folder.path
        with folder.reading():
            self.revision = folder.revision
            self.present = present_shards(folder)
            self.shards = without_excluded(folder, self.present)
            self.correction_files = corrections.files(folder)
            declared = sources.own_columns(folder)
        stored = [name for shard in self.shards for name in shard.columns]
        self.names = list(dict.fromkeys([*SCHEMA, *stored, *declared, *self.correction_files]))
        starts = np.cumsum([0, *(shard.size for shard in self.shards)])
        self.starts = {shard.number: start for shard, start in zip(self.shards, starts, strict=False)}
        self.columns: dict[str, pl.Series] = {}
        self._spellings: dict[str, str] = {}

    def corrections(self, name: str) -> pl.DataFrame:
        """`id` and `value`, for a column that has corrections."""
        layers = [read_parquet(self.path / "corrections" / file) for file in self.correction_files[name]]
        return (
            layers[0]
            if len(layers) == 1
            else pl.concat(layers, how="vertical_relaxed").unique("id", keep="last")
        )

    def corrected(self, ids: pl.Series, column: pl.Series) -> pl.Series:
        fixes = self.corrections(column.name).with_columns(fixed=True)
        rows = pl.DataFrame({"id": ids, "stored": column}).join(
            fixes, on="id", how="left", maintain_order="left"
        )
        return rows.select(pl.when("fixed").then("value").otherwise("stored").alias(column.name)).to_series()

    def stored(self, name: str) -> pl.Series:
        """A column for every row of the shards, without corrections. Earlier versions are null."""
        empty = pl.LazyFrame(schema={name: SCHEMA.get(name, pl.Null)})
        scans = [empty, *(shard.scan([name]) for shard in self.shards)]
        try:
            for shard in self.shards:
                checksums.check(shard.path)
            column = pl.concat(scans, how="vertical_relaxed").collect().to_series().rechunk()
        except (OSError, pl.exceptions.ComputeError, pl.exceptions.PanicException):
            for shard in self.shards:  # to name the file
                shard.read([name])
            raise
        if all(shard.keep is None for shard in self.present):
            return column
        flags = [np.ones(one.size, bool) if one.keep is None else one.keep for one in self.present]
        return pl.select(pl.when(pl.Series(np.concatenate(flags))).then(column).alias(name)).to_series()

    def column(self, name: str) -> pl.Series:
        """The same, corrected."""
        if name not in self.columns:
            column = self.stored(name)
            if name in self.correction_files:
                column = self.corrected(self.column("id"), column)
            if name == "source":
                self._spellings = conditions.source_spellings(column)
                column = column.replace(self._spellings) if self._spellings else column
            self.columns[name] = column if name in SCHEMA else _narrowest(column)
        return self.columns[name]

    def respelled(self, rows: pl.DataFrame) -> pl.DataFrame:
        """With each source written as it is in `column`."""
        if "source" in rows.columns and self.column("source").len() and self._spellings:
            return rows.with_columns(pl.col("source").replace(self._spellings))
        return rows


def _narrowest(column: pl.Series) -> pl.Series:
    """A column's type follows from its present cells, not from those that once shared a shard with them."""
    if column.dtype == pl.String and not column.head(100).str.contains(r"\pL{8}").any():
        is_number = column.str.contains(PLAIN_NUMBER)
        if is_number.any() and (is_number | column.str.to_lowercase().is_in(NO_FIGURE)).all():
            column = pl.select(
                pl.when(is_number).then(column).cast(pl.Float64).alias(column.name)
            ).to_series()
    is_whole = column.dtype == pl.Float64 and ((column % 1 == 0) & (column.abs() < 1e15)).all()
    return column.cast(pl.Int64) if is_whole else column


def public(call: Call) -> Call:
    """What `cl` makes of a call that takes a corpus: it checks that argument, and sees one state of it."""
    held, signature = in_one_state(call), inspect.signature(call)
    kinds = {name: str(one.annotation) for name, one in signature.parameters.items()}
    or_tables = [name for name, kind in kinds.items() if re.fullmatch(r"\S*Corpus \| \S*DataFrame", kind)]

    @functools.wraps(call)
    def checked(*arguments: Any, **options: Any) -> Any:
        given = dict(zip(kinds, arguments, strict=False)) | options
        for name, value in given.items():
            if name == "corpus" or (name in or_tables and not hasattr(value, "columns")):
                require_corpus(value)
        require_memory()
        with ExitStack() as stack:
            for one in given.values():
                if isinstance(one, StoredCorpus):
                    stack.enter_context(one.folder.explaining())
                    stack.enter_context(one.used_by(call.__name__, given))
            return held(*arguments, **options)

    return cast(Call, checked)


def require_corpus(corpus: object) -> None:
    if not isinstance(corpus, StoredCorpus):
        is_path = isinstance(corpus, str | os.PathLike)
        given = f"the path or text {str(corpus)!r:.80}" if is_path else f"a {type(corpus).__name__}"
        raise CorpusError(
            f"This needs a corpus, not {given}. Open one with cl.Corpus(path); cl.ingest adds files to it."
        )


def in_one_state(call: Call) -> Call:
    """Each corpus among the call's arguments stays as it is for the call, whatever other processes write."""

    @functools.wraps(call)
    def held(*arguments: Any, **options: Any) -> Any:
        with ExitStack() as stack:
            for one in (*arguments, *options.values()):
                if isinstance(one, StoredCorpus):
                    stack.enter_context(one.folder.reading())
            return call(*arguments, **options)

    return cast(Call, held)


def document_ids(documents: Any) -> list[str]:
    """The ids in a view, in a table with `id` or `document`, or in a list; or one id. Each comes once."""
    if isinstance(documents, StoredCorpus):
        return documents.table(["id"])["id"].to_list()
    if hasattr(documents, "columns"):
        if not (names := [name for name in ("id", "document") if name in documents.columns]):
            raise CorpusError("The table has no column id or document to say which documents are meant.")
        documents = documents[names[0]].dropna()
    elif (
        hasattr(documents, "to_frame")
        and hasattr(documents, "index")
        and {"id", "document"} & set(documents.index)
    ):
        return document_ids(documents.to_frame().T)  # one row of a table
    return list(dict.fromkeys(as_list(documents)))


def one_id(document: Any) -> str:
    """The same for exactly one document."""
    if len(ids := document_ids(document)) != 1 or not isinstance(ids[0], str):
        raise CorpusError(
            f"Give one document's id, as in lines['document'][0], or one row; not {len(ids):,}."
        )
    return ids[0]


class StoredCorpus:
    """A corpus folder seen through some conditions. It always shows the folder as it is now."""

    def __init__(self, path: str | os.PathLike[str], language: str | None = None) -> None:
        self.folder = Folder(path, language)
        self.conditions: tuple[tuple[str, Any], ...] = ()
        self._latest: list[Snapshot] = []  # a list, so that views share it
        self._selection: tuple[object, list[Shard]] | None = None

    @property
    def path(self) -> Path:
        return self.folder.path

    @property
    def language(self) -> str:
        return self.folder.language

    def __len__(self) -> int:
        return sum(len(shard) for shard in self.shards())

    def used_by(self, call: str, arguments: Mapping[str, Any]) -> AbstractContextManager[None]:
        """Entered for each public call. A study's corpus decides here whether to come into being."""
        return nullcontext()

    def snapshot(self) -> Snapshot:
        if not self._latest or self._latest[0].revision != self.folder.revision:
            self._latest[:] = [Snapshot(self.folder)]
        return self._latest[0]

    @property
    def columns(self) -> list[str]:
        """The names of the documents' columns."""
        return [name for name in self.snapshot().names if not name.startswith("_")]

    @in_one_state
    def where(self, **wanted: Any) -> Self:
        """A view of the documents that meet every condition. Nothing is copied.

        Any column takes one value or a list: `where(source="lenta.ru", category=["Спорт", "Мир"])`.
        `year=2007`, `start="2007-03"` and `end="2008"` go by the date, with both ends included.
        `empty=False` and `duplicate=False` leave out documents with no text, and repeats of earlier ones.
        A repeat is judged within the view: among the documents that this call and earlier ones keep.
        `strategy=` keeps those that a strategy found, and `label=` those with that label.
        `query=` keeps those with a hit for a phrase or CQL, or for any of a list of them.
        If a column of yours has one of these names, `start_column=` or `start_condition=` says which.
        """
        given = [
            (
                name,
                document_ids(value)
                if name == "id" and hasattr(value, "columns")
                else list(value)
                if isinstance(value, Iterator)
                else copy.copy(value),
            )
            for name, value in wanted.items()
            if not (name in ("start", "end") and value is None)
        ]
        given.sort(key=lambda one: one[0] in conditions.DUPLICATE)  # it is judged among what the rest keep
        view = self._with((*self.conditions, *given))
        view.shards()  # a wrong condition is refused here, not at some later use
        for name, value in given:
            conditions.require_spelling(self.snapshot(), name, value)
        return view

    def whole(self) -> Self:
        """The corpus that this is a view of."""
        return self._with(())

    def _with(self, chosen: tuple[tuple[str, Any], ...]) -> Self:
        view = copy.copy(self)
        view.conditions, view._selection = chosen, None
        return view

    @in_one_state
    def shards(self) -> list[Shard]:
        """The shards that hold documents of this view, in order, with the rows to keep."""
        return self._selected(self.snapshot())

    def _selected(self, snapshot: Snapshot) -> list[Shard]:
        # Hits and labels change views without changing documents, so any write counts here.
        state = (snapshot.revision, self.folder.writes if self.conditions else None)
        if self._selection is None or self._selection[0] != state:
            shards = snapshot.shards
            if self.conditions:
                meets = np.logical_and.reduce(
                    [
                        conditions.meets(snapshot, *one, functools.partial(self._derived, place))
                        for place, one in enumerate(self.conditions)
                    ]
                )
                shards = [
                    narrowed(shard, meets[snapshot.starts[shard.number] :][: shard.size]) for shard in shards
                ]
            self._selection = state, [shard for shard in shards if len(shard)]
        return self._selection[1]

    def _derived(self, place: int, name: str, value: Any) -> tuple[Iterable[str], bool]:
        """For the condition at a place, which is no column: ids, and whether to keep those or the others."""
        if name != "strategy":
            raise unknown("column", name, self.columns)
        known, chosen = searches.strategy_names(self.folder), as_list(value)
        if missing := [one for one in chosen if one not in known]:
            raise unknown("strategy", missing[0], known)
        return [id for one in chosen for id in searches.documents_found(self.folder, one)], True

    def values_of(self, name: str) -> tuple[pl.Series, Callable[[np.ndarray], np.ndarray]]:
        """A column's or period's groups, and what turns flags for them into flags for documents."""
        raise NotImplementedError  # grouping lies above the store: see `Corpus`

    def _checked(self, columns: Sequence[str] | None, snapshot: Snapshot) -> list[str]:
        names = self.columns if columns is None else list(dict.fromkeys(as_list(columns)))
        if missing := [name for name in names if name not in snapshot.names]:
            raise unknown("column", missing[0], self.columns)
        return names

    def table(self, columns: Sequence[str]) -> pl.DataFrame:
        """Metadata of every document, corrected, in the order of `shards()`. For text, use `batches`."""
        snapshot = self.snapshot()
        assert "text" not in columns
        frame = pl.DataFrame([snapshot.column(name) for name in self._checked(columns, snapshot)])
        rows = [snapshot.starts[shard.number] + shard.rows for shard in self._selected(snapshot)]
        return frame if sum(map(len, rows)) == frame.height else frame[np.concatenate([np.arange(0), *rows])]

    def read(self, shard: Shard, columns: Sequence[str] | None = None, rows: Any = None) -> pl.DataFrame:
        """One shard's kept rows, or the given ones, corrected."""
        snapshot = self.snapshot()
        names = self._checked(columns, snapshot)
        if not (corrected := [name for name in names if name in snapshot.correction_files]) and names:
            return snapshot.respelled(shard.read(names, rows))
        frame = shard.read(list(dict.fromkeys(["id", *names])), rows)
        fixed = [snapshot.corrected(frame["id"], frame[name]) for name in corrected]
        return snapshot.respelled(frame.with_columns(fixed).select(pl.selectors.by_name(names)))

    def batches(
        self, columns: Sequence[str] | None = None, limit: int | None = None
    ) -> Iterator[pl.DataFrame]:
        """The documents, a shard at a time. There is always one batch, if only an empty one."""
        names = self._checked(columns, self.snapshot())
        left = len(self) if limit is None else min(limit, len(self))
        if not left:
            yield pl.DataFrame(schema={name: SCHEMA.get(name, pl.String) for name in names})
        # Shards may differ in the types of the user's own columns, and batches must not.
        snapshot = self.snapshot()
        own_columns = {name: snapshot.column(name) for name in names if name not in SCHEMA and name[0] != "_"}
        for shard in self.shards():
            if left <= 0:
                return
            rows = self.read(shard, names, shard.rows[:left])
            yield rows.with_columns(
                own_columns[name].gather(snapshot.starts[shard.number] + shard.rows[:left])
                for name in own_columns
            )
            left -= len(shard)

    @property
    def generated(self) -> bool:
        """Whether the corpus has text that the practice web made up. Its figures then say so."""
        return "practice_text" in self.snapshot().names

    def result(self, frame: pl.DataFrame, **notes: Any) -> "pd.DataFrame":
        """A table as users get it: in pandas, with `notes` and `generated` in its `attrs`."""
        lists = [name for name, dtype in frame.schema.items() if isinstance(dtype, pl.List)]
        table = frame.to_pandas()
        for name in lists:
            table[name] = [cell or [] for cell in frame[name].to_list()]
        table.attrs = {"generated": self.generated, **notes}
        return table

    @in_one_state
    def document(self, id: str, columns: Sequence[str] | None = None) -> dict[str, Any]:
        """One document's columns, even if it is excluded or outside this view."""
        if (place := versions.places(self.folder, [id])).is_empty():
            raise CorpusError(f"There is no document with the id {id!r}. corpus.documents() lists the ids.")
        shard = next(shard for shard in self.snapshot().shards if shard.number == place["shard"][0])
        return self.read(shard, columns, place["row"]).row(0, named=True)
