"""Which numbers differ between two saved copies of a table, and which documents between two corpora."""

import re
from collections.abc import Callable
from pathlib import Path
from zlib import crc32

import polars as pl

from corpuslab.analyse.summary import text_hashes
from corpuslab.errors import CorpusError, counted, listed
from corpuslab.store.ids import digest_of
from corpuslab.store.views import StoredCorpus

EXAMPLES = 3
TOLERANCE = 1e-9  # sums and fits differ so much between machines
MARK = r"^\[text [0-9a-f]{16}\]$"
Rows = dict[tuple[object, ...], tuple[str, ...]]


def left_out(cell: str) -> str:
    """What stands in a shared table for a piece of text. It still tells whether the piece is the same."""
    return f"[text {digest_of(b'cell ' + cell.encode())[:16]}]"


def all_left_out(column: pl.Series) -> pl.Series:
    """One mark for a whole column, since that of a single word or of overlapping lines could be guessed."""
    return pl.Series(column.name, [left_out("\x1f".join(column))] * len(column), pl.String)


def read_saved(path: Path) -> pl.DataFrame:
    """A table that a study saved, with each cell as it is written."""
    try:
        return pl.read_csv(path.read_bytes(), infer_schema=False, raise_if_empty=False).fill_null("")
    except pl.exceptions.PolarsError:
        raise CorpusError(f"{path} can no longer be read as the table that was saved.") from None


def differences(
    before: Path, after: Path, clean: Callable[[str], str] | None = None, *, new_columns: bool = True
) -> list[str]:
    """What changed from one CSV file to the other, as phrases with a few examples each. Empty if nothing did.

    A row is known by its first column and its other columns of words, so one new row moves no other.
    `clean` takes out of a cell what may differ, such as a path's folders.
    """
    old, new = read_saved(before), read_saved(after)
    names = [name for name in old.columns if name in new.columns]
    said = [f"the column {name} is gone" for name in old.columns if name not in names]
    said += [f"the column {name} is new" for name in new.columns if name not in names and new_columns]
    for name in [one for one in names if old[one].n_unique() == 1 and re.match(MARK, old[one][0])]:
        names.remove(name)
        is_same = any(
            old[name].equals(one) for one in (all_left_out(new[name]), _hidden_as(new[name], old[name]))
        )
        said += [] if is_same else [f"the column {name} has other text"]
    if not names:
        return said
    old, new = old[names], pl.DataFrame([_hidden_as(new[name], old[name]) for name in names])
    if clean:
        old, new = (pl.DataFrame([cleaned(column, clean) for column in table]) for table in (old, new))
    if old.equals(new):
        return said
    keys = _key_columns(old, new)
    was, now = _by_key(old, keys), _by_key(new, keys)
    cells = [
        f"{name} of {_named(key)} was {_short(one)} and is {_short(other)}"
        for key, row in was.items()
        if now.get(key, row) != row
        for name, one, other in zip(names, row, now[key], strict=True)
        if not _is_equal(one, other)
    ]
    gone = [_named(key) for key in was if key not in now]
    added = [_named(key) for key in now if key not in was]
    for found, noun, verb in ((cells, "value", "changed"), (gone, "row", "went"), (added, "row", "came")):
        if found:
            more = "; …" if len(found) > EXAMPLES else ""
            said.append(f"{counted(len(found), noun)} {verb} ({'; '.join(found[:EXAMPLES])}{more})")
    return said or (["the rows are in another order"] if list(was) != list(now) else [])


def cleaned(column: pl.Series, clean: Callable[[str], str]) -> pl.Series:
    return column.replace(
        {cell: new for cell in column.drop_nulls().unique() if (new := clean(cell)) != cell}
    )


def _hidden_as(column: pl.Series, shared: pl.Series) -> pl.Series:
    """With those pieces of text left out that a shared copy leaves out."""
    if not (marks := set(shared.filter(shared.str.contains(MARK)))):
        return column
    return pl.Series(
        column.name, [mark if (mark := left_out(cell)) in marks else cell for cell in column], pl.String
    )


def _key_columns(old: pl.DataFrame, new: pl.DataFrame) -> list[int]:
    """As few columns as tell the rows apart: those of words, or else the first, such as a year."""
    both = pl.concat([old, new])
    worded = [
        at
        for at, column in enumerate(both)
        if (column.cast(pl.Float64, strict=False).is_null() & (column != "")).any()
    ]
    starts = [worded[: count + 1] for count in range(len(worded))]
    for keys in [*starts, *([0, *keys] for keys in [[], *starts] if 0 not in worded and both.width > 1)]:
        if not any(table[:, keys].is_duplicated().any() for table in (old, new)):
            return keys
    return worded


def _by_key(table: pl.DataFrame, keys: list[int]) -> Rows:
    """A key ends in how many rows have had it, this one included."""
    rows: Rows = {}
    met: dict[tuple[str, ...], int] = {}
    for row in table.iter_rows():
        key = tuple(row[at] for at in keys)
        met[key] = met.get(key, 0) + 1
        rows[*key, met[key]] = row
    return rows


def _named(key: tuple[object, ...]) -> str:
    return listed([_short(str(cell)) for cell in key[:-1][:2] if cell]) or f"row {key[-1]}"


def _short(cell: str) -> str:
    cell = re.sub(r"\s+", " ", cell) or "empty"
    if re.fullmatch(r"-?\d+\.\d{7,}", cell):
        return f"{float(cell):.7g}"
    return cell if len(cell) <= 60 else f"{cell[:60]}…"


def _is_equal(one: str, other: str) -> bool:
    try:
        return one == other or abs(float(one) - float(other)) <= TOLERANCE * abs(float(one))
    except ValueError:
        return False


def document_marks(corpus: StoredCorpus, clean: Callable[[str], str] | None = None) -> pl.DataFrame:
    """`id, name`, and a hash of `text` and of `metadata`. A report keeps them, to tell later which differ."""
    cells = []
    for name in sorted(set(corpus.columns) - {"id", "url", "text", "characters"}):
        column = corpus.table([name]).to_series()
        column = column.list.join("\x1e") if isinstance(column.dtype, pl.List) else column.cast(pl.String)
        column = cleaned(column, clean) if clean else column
        cells.append(pl.when(column != "").then(pl.lit(f"{name}=") + column))
    said = pl.select(pl.concat_str(cells, separator="\x1f", ignore_nulls=True)).to_series().cast(pl.Binary)
    hashes = pl.Series(map(crc32, said.to_list()), dtype=pl.UInt32)
    named = corpus.table(["id", "url", "name"]).select("id", name=pl.coalesce("url", "name"))
    named = named.with_columns(cleaned(named["name"], clean)) if clean else named
    return named.with_columns(text=pl.Series(text_hashes(corpus)), metadata=hashes)


def other_documents(before: pl.DataFrame, after: pl.DataFrame) -> pl.DataFrame:
    """`id, name, difference` for those whose marks are not the same."""
    # In a corpus that was built anew, an edited file has another id.
    gone, come = (
        one.join(other, on="id", how="anti").unique("name", keep="none")
        for one, other in ((before, after), (after, before))
    )
    pairs = gone.join(come, on="name").filter(pl.col("text") != pl.col("text_right"))
    before = before.with_columns(pl.col("id").replace(pairs["id"], pairs["id_right"]))
    both = before.join(after, on="id", how="full", coalesce=True, maintain_order="left_right")
    difference = (
        pl.when(pl.col("text").is_null())
        .then(pl.lit("new"))
        .when(pl.col("text_right").is_null())
        .then(pl.lit("missing"))
        .when(pl.col("text") != pl.col("text_right"))
        .then(pl.lit("changed"))
        .when(pl.col("metadata") != pl.col("metadata_right"))
        .then(pl.lit("other metadata"))
    )
    return both.select("id", name=pl.coalesce("name", "name_right"), difference=difference).drop_nulls(
        "difference"
    )
