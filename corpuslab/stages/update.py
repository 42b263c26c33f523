"""What a user's sheet of metadata changes in the documents."""

import datetime as dt
import os
import re
import warnings
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import polars as pl

from corpuslab.errors import CorpusError, unknown
from corpuslab.formats.documents import tags_column, text_column
from corpuslab.formats.tables import batches, cells
from corpuslab.formats.tables.columns import (
    HEADINGS,
    by_name,
    column_choices,
    date_parts,
    find_column,
    is_file_heading,
    own_name,
    recognise,
    usual_names,
)
from corpuslab.formats.tables.matching import Match, Sheet, match_sheet
from corpuslab.formats.tables.numbers import require_mark
from corpuslab.formats.tables.read import table_cells
from corpuslab.formats.tables.write import unguarded
from corpuslab.language.normalize import fold_name
from corpuslab.store.corrections import correct
from corpuslab.store.shards import SCHEMA
from corpuslab.store.views import StoredCorpus
from corpuslab.validate import require_flags

if TYPE_CHECKING:
    import pandas as pd

# These are corrected together, or a later change to the file would part them.
DATE = ("date", "date_precision")


class Updated(int):
    """How many documents a table named. `unmatched` lists what its other rows named."""

    unmatched: list[str]


def update(
    corpus: StoredCorpus,
    table: "pd.DataFrame | str | os.PathLike[str]",
    clear: bool,
    day_first: bool | None,
    columns: Mapping[str, str | int] | None = None,
    *,
    decimal: str | None = None,
    of_study: bool = False,
) -> Updated:
    require_flags(clear=clear)
    require_mark(decimal)
    sheet, separator = _sheet(table, corpus.language)
    if not any(sheet.values()):
        raise CorpusError("The table has no rows, so nothing was changed.")
    chosen = by_name(column_choices(columns), list(sheet))
    if missing := [name for name in chosen.values() if find_column(sheet, [name]) is None]:
        raise unknown("column", missing[0], sheet)
    match = pairs, unmatched, _ = match_sheet(corpus, sheet, chosen)
    sheet = _renamed(corpus, sheet, chosen, match)
    own = {name: column for name, column in sheet.items() if name not in SCHEMA}
    marks, doubts = (dict.fromkeys(own, decimal), []) if decimal else cells.decimal_marks([own], separator)
    changes = _changes(corpus, sheet, pairs, clear, day_first, marks)
    if changes:
        correct(corpus.folder, changes, sheet=of_study)
    for doubt in doubts:
        warnings.warn(f"{doubt}.", stacklevel=4)
    if unmatched:
        shown = ", ".join(unmatched[:5]) + ", …" * (len(unmatched) > 5)
        rows = "1 row matches" if len(unmatched) == 1 else f"{len(unmatched):,} rows match"
        warnings.warn(f"{rows} no document, and changed nothing: {shown}", stacklevel=4)
    result = Updated(pairs["id"].n_unique())
    result.unmatched = unmatched
    return result


def _sheet(table: Any, language: str) -> tuple[Sheet, str]:
    """The cells, and the separator of a file."""
    if isinstance(table, str | os.PathLike):
        columns, separator = table_cells(table, ["id", *usual_names(), *HEADINGS["files"]], language)
        sheet = {unguarded(name): [cell and unguarded(cell) for cell in columns[name]] for name in columns}
        return sheet, separator
    if not hasattr(table, "itertuples"):
        raise CorpusError("update takes a DataFrame, or the path of a CSV or Excel file.")
    records = [record for batch in batches.read_frame(table) for record in batch.records]
    return {name: [record[name] for record in records] for name in (records[0] if records else [])}, ""


def _renamed(corpus: StoredCorpus, sheet: Sheet, chosen: dict[str, str], match: Match) -> Sheet:
    """The columns that say something of the documents, under the names that the corpus has for them."""
    # The user's own ids, and a column that was found by its cells, such as the year of 1937.txt, are kept.
    naming = [
        heading
        for heading, key in match.keys.items()
        if key == "id" or usual_names().get(fold_name(heading)) == key or is_file_heading(heading)
    ]
    if len(naming) == len(sheet):
        raise CorpusError(f"The table has no column to add or correct besides {naming[0]!r}.")
    given = {one: column for one, column in sheet.items() if one not in naming or match.keys[one] == "url"}
    own = [name for name in corpus.columns if name not in (*SCHEMA, "date_precision")]
    free = [one for one in given if find_column([one], chosen.values()) or not find_column(own, [one])]
    fields = {spellings[0]: field for field, spellings in recognise(free, chosen).items()}
    renamed: Sheet = {}
    for heading, column in given.items():
        field = fields.get(heading)
        is_length = heading == "characters" and cells.typed(column).dtype.is_numeric()
        is_text = field == "text" and heading not in match.keys
        if is_length or (is_text and _is_the_text(corpus, heading, column, match.pairs)):
            continue
        if heading == "date_precision" and cells.are_precisions(column):
            renamed[heading] = column
        elif field and _holds(field, heading, sheet, match):
            renamed[field] = column
        else:
            name = "id" if fold_name(heading) == "id" else heading
            renamed[find_column(own, [heading]) or own_name(name, renamed)] = column
    return renamed


def _holds(field: str, heading: str, sheet: Sheet, match: Match) -> bool:
    """Whether a column with a field's usual heading holds that field, and not something of the user's own."""
    written = " ".join(filter(None, cells.short_texts(sheet[heading], cells.NO_FIGURE)))
    if field == "name":  # beside the files' names, it is a speaker's
        return "name" not in match.keys.values()
    if heading == date_parts(sheet).get("day"):
        return not cells.are_days(sheet[heading])
    if written and field in ("date", "time"):  # "published" may be yes or no, and "time" 12 min
        return heading == "date" or bool(
            re.search(r"\d" if field == "date" else r"(?i)\d[:.,h]\d|\d ?[ap]\.?m", written)
        )
    return field != "text"


def _is_the_text(corpus: StoredCorpus, heading: str, column: list[Any], pairs: pl.DataFrame) -> bool:
    """Whether a column repeats the documents' texts. One headed "content" may as well be a summary."""
    texts = text_column("", list(map(cells.as_text, column))).gather(pairs["row"])
    given = pl.DataFrame({"id": pairs["id"], "given": texts}).drop_nulls()
    same = pl.col("text").str.strip_chars() == pl.col("given").str.strip_chars()
    batches = corpus.whole().where(id=pairs["id"].to_list()).batches(["id", "text"])
    compared = pl.concat(batch.join(given, on="id").select("id", same=same) for batch in batches)
    if heading != "text" and not compared["same"].any():
        return False
    if (changed := compared.filter(~pl.col("same"))).height:
        raise CorpusError(
            f"update changes metadata, not text, but the table has another text for {changed['id'][0]}. "
            "Leave the text column out, or mend the file and ingest it again."
        )
    return True


def _changes(
    corpus: StoredCorpus,
    sheet: Sheet,
    pairs: pl.DataFrame,
    clear: bool,
    day_first: bool | None,
    marks: Mapping[str, str],
) -> dict[str, pl.DataFrame]:
    """For each column, the `id` and `value` of the documents in which it is to be another than now."""
    given: dict[str, pl.DataFrame] = {}
    for name, values in _values(corpus, sheet, marks):
        values, is_text = values.gather(pairs["row"]), name not in SCHEMA and values.dtype == pl.String
        if is_text and (own := cells.typed(values.to_list(), marks.get(name) or ".")).dtype.is_numeric():
            values = own  # the rows of other files had made it text
        rows = pl.DataFrame({"id": pairs["id"], "value": values})
        given[name] = rows if clear else rows.drop_nulls("value")
    if "date" in sheet or date_parts(sheet):
        dates = _dates(corpus, sheet, pairs, clear, day_first)
        given["date"] = dates.select("id", value="date")
        if "date_precision" in corpus.columns or dates["precision"].count():
            given["date_precision"] = dates.select("id", value="precision")
    changes = {}
    for name, rows in given.items():
        rows = rows.unique(maintain_order=True)
        if (twice := rows["id"].filter(rows["id"].is_duplicated())).len():
            raise CorpusError(
                f"The table gives {corpus.document(twice[0], ['name'])['name']} ({twice[0]}) two values of "
                f"{name!r}. Keep one or, if files have equal names, write their folders too."
            )
        if name not in corpus.columns:
            if name in sheet or rows["value"].count():
                changes[name] = rows
            continue
        now = _present(corpus, name, rows["id"])
        if name == "url":  # a document is known by its URL, so only one that has none is given one
            rows, now = rows.filter(now.is_null()), now.filter(now.is_null())
        both = pl.concat([now.to_frame("value"), rows.select("value")], how="vertical_relaxed")["value"]
        if (rows := rows.filter(both.head(len(now)).ne_missing(both.tail(len(now))))).height:
            changes[name] = rows
    if "date_precision" in given and (changed := [changes[name] for name in DATE if name in changes]):
        ids = pl.concat(rows.select("id") for rows in changed)
        changes |= {
            name: given[name].unique(maintain_order=True).join(ids, on="id", how="semi") for name in DATE
        }
    return changes


def _present(corpus: StoredCorpus, name: str, ids: pl.Series) -> pl.Series:
    """What these documents have in a column now, whether or not they are excluded."""
    snapshot = corpus.snapshot()
    stored = pl.DataFrame({"id": snapshot.column("id"), "value": snapshot.column(name)}).unique(
        "id", keep="last"
    )
    return ids.to_frame("id").join(stored, on="id", how="left", maintain_order="left")["value"]


def _values(corpus: StoredCorpus, sheet: Sheet, marks: Mapping[str, str]) -> Iterator[tuple[str, pl.Series]]:
    """Each column but the date, in the type that it is stored in."""
    for name, column in sheet.items():
        if name == "tags":
            yield name, tags_column(cells.tag_lists(column))
        elif name == "time":
            written = cells.short_texts(column, cells.NO_FIGURE)
            times = [cell and cells.clock_time(cell) for cell in written]
            _require_read(name, written, times)
            yield name, pl.Series(times, dtype=pl.String)
        elif name == "language":
            written = cells.short_texts(column, cells.NO_FIGURE)
            codes = list(map(cells.language_code, written))
            yield name, pl.Series(codes, dtype=pl.String)
            if any(unread := [None if code else cell for cell, code in zip(written, codes, strict=True)]):
                yield "language_as_written", text_column(name, unread)
        elif name in SCHEMA and name != "date":
            blanks = {"url": cells.NO_FIGURE, "title": cells.NOTHING}.get(name, cells.NO_VALUE)
            yield name, text_column(name, cells.short_texts(column, blanks)).str.strip_chars()
        elif name not in SCHEMA and name != "date_precision":
            is_numeric = name in corpus.columns and corpus.snapshot().column(name).dtype.is_numeric()
            figures = cells.short_texts(column, cells.NO_FIGURE) if is_numeric else column
            yield name, cells.typed(figures, marks.get(name) or ".")


def _require_read(name: str, written: list[str | None], values: list[Any]) -> None:
    for cell, value in zip(written, values, strict=True):
        if cell and value is None:
            forms = "2007-03-15, 2007-03 or 2007" if name == "date" else "14:30"
            raise CorpusError(f"{cell!r} is not a {name}, so nothing was changed. Write it as {forms}.")


def _dates(
    corpus: StoredCorpus, sheet: Sheet, pairs: pl.DataFrame, clear: bool, day_first: bool | None
) -> pl.DataFrame:
    """`id, date, precision`: from the date column, else from the year, month and day."""
    given = sheet.get("date") or [None] * max(map(len, sheet.values()))
    written, languages = cells.short_texts(given, cells.NO_FIGURE), [corpus.language] * len(given)
    try:
        dates = cells.moments(written, sheet.get("date_precision"), languages, day_first)
    except cells.DayOrderUnknown:
        dates = cells.moments(written, sheet.get("date_precision"), languages, cells.day_order(written))
    rows = pairs["row"].to_list()
    _require_read("date", [written[row] for row in rows], [dates[row].date for row in rows])
    parts = {part: sheet[heading] for part, heading in date_parts(sheet).items()}
    from_parts = cells.moments_from_parts(parts, languages) if parts else dates
    found: list[tuple[str, dt.date | None, str | None]] = []
    now = (_present(corpus, name, pairs["id"]) for name in DATE)
    for row, id, present, exactness in zip(rows, pairs["id"], *now, strict=True):
        date, _, precision = dates[row] if dates[row].date else from_parts[row]
        if dates[row].date:
            # Without date_precision, corpus.documents() shows the year 1840 as its first day.
            is_known = isinstance(given[row], dt.date) and "date_precision" not in sheet and date == present
        else:  # a year says nothing new of a document that is dated within it
            is_finer = exactness != "year" and precision and present
            is_known = bool(is_finer) and cells.first_day(present, precision) == date
        if not is_known and (date or (clear and "date" in sheet)):
            found.append((id, date, precision))
    return pl.DataFrame(found, {"id": pl.String, "date": pl.Date, "precision": pl.String}, orient="row")
