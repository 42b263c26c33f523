"""CSV files and workbooks that open right in a spreadsheet, where no cell turns into a formula."""

import datetime as dt
import io
import math
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from corpuslab.errors import CorpusError
from corpuslab.formats.outputs import open_output
from corpuslab.store.conditions import WRITTEN_LENGTH

if TYPE_CHECKING:
    import pandas as pd

# A cell that already begins with apostrophes gets one more, so that reading can always take one off.
FORMULA = r"'*\s*[=+\-@\t\r]"
MAX_ROWS, MAX_COLUMNS, MAX_CELL, MAX_DIGITS = 1_048_575, 16_384, 32_767, 15  # Excel's
WRAPPED = 100  # a column that is given this width holds running text


def guarded(cells: pl.Expr) -> pl.Expr:
    return cells.str.replace(f"^({FORMULA})", "'$1")


def unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and re.match(FORMULA, cell) else cell


def write_batches(batches: Iterable[pl.DataFrame], path: str | os.PathLike[str]) -> None:
    """One CSV file of batches with the same columns. The byte-order mark tells Excel that it is UTF-8."""
    with open_output(Path(path)) as file:
        for number, batch in enumerate(batches):
            safe = batch.with_columns(guarded(pl.col(pl.String)))
            headings = pl.Series(batch.columns, dtype=pl.String)
            safe.columns = pl.select(guarded(pl.lit(headings))).to_series().to_list()
            first = number == 0
            padded = any(column.str.starts_with(" ").any() for column in safe.select(pl.col(pl.String)))
            quoting: Any = "non_numeric" if padded else "necessary"  # readers trim a bare cell
            text = safe.write_csv(include_header=first, line_terminator="\r\n", quote_style=quoting)
            file.write(text.encode("utf-8-sig" if first else "utf-8"))


def write_workbook(
    table: pl.DataFrame,
    path: Path,
    widths: Mapping[str, int] | None = None,
    menus: Mapping[str, Sequence[str]] | None = None,
) -> None:
    """One sheet, where what is text stays text. A column in `menus` offers those values."""
    import xlsxwriter

    require_fit(table)
    packed = io.BytesIO()
    with xlsxwriter.Workbook(packed, {"in_memory": True}) as book:
        book.set_properties({"created": dt.datetime(2000, 1, 1)})  # so that equal tables are equal files
        sheet = book.add_worksheet()
        if menus:  # on a sheet of their own, where they may be of any length
            lists = book.add_worksheet("choices")
            lists.hide()
        for number, column in enumerate(table):
            is_text = not (column.dtype.is_numeric() or column.dtype == pl.Boolean)
            look: dict[str, Any] = {
                "num_format": "@" if is_text else "0" if column.dtype.is_integer() else "General"
            }
            look |= {"align": "right"} if column.name == "left" else {}  # as in a concordance
            look |= {"valign": "top", "text_wrap": (widths or {}).get(column.name, 0) >= WRAPPED}
            cells, heading = book.add_format(look), book.add_format(look | {"bold": True})
            column = column.cast(pl.String) if is_text else column
            longest = max(
                map(len, [column.name, *column.head(200).drop_nulls()] if is_text else [column.name])
            )
            width = (widths or {}).get(column.name, min(max(longest + 4, 12), 60))
            sheet.set_column(number, number, width, cells)
            for row, text in enumerate(column if look["text_wrap"] else [], 1):  # only Excel fits rows itself
                sheet.set_row(row, min(15 * (len(text or "") // width + 2), 400))
            _write_column(sheet, 0, number, [column.name], heading)
            _write_column(sheet, 1, number, column.to_list(), cells)
            if values := (menus or {}).get(column.name):
                _write_column(lists, 0, number, values, cells)
                source = xlsxwriter.utility.xl_range_abs(0, number, len(values) - 1, number)
                menu = {"validate": "list", "source": f"=choices!{source}"}
                sheet.data_validation(1, number, table.height, number, menu)
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, table.height, max(table.width - 1, 0))
    with open_output(path) as file:
        file.write(packed.getbuffer())


def _write_column(sheet: Any, first: int, number: int, values: Iterable[Any], look: Any) -> None:
    """XlsxWriter's own `write` takes "{=A1}" for a formula, whatever its options."""
    for row, value in enumerate(values, first):
        if value is None or value == "" or value != value:
            sheet.write_blank(row, number, None, look)
        elif isinstance(value, bool):
            sheet.write_boolean(row, number, value, look)
        elif (isinstance(value, float) and math.isfinite(value)) or (
            not isinstance(value, str) and abs(value) < 10**MAX_DIGITS
        ):
            sheet.write_number(row, number, value, look)
        elif str(value).startswith("<r>"):  # in one piece, it would be copied in as the workbook's own XML
            sheet.write_rich_string(row, number, "<", "r", value[2:], look)
        else:
            sheet.write_string(row, number, str(value), look)


def require_fit(table: pl.DataFrame, rows: int = 0) -> None:
    """A workbook would silently lose what is past its limits. `rows` counts those that are yet to come."""
    if max(rows, table.height) > MAX_ROWS or table.width > MAX_COLUMNS:
        raise CorpusError(
            f"A workbook holds {MAX_ROWS:,} rows and {MAX_COLUMNS:,} columns. Write a .csv file."
        )
    for column in table.select(pl.col(pl.String)):
        long = column.filter(column.str.len_chars() > MAX_CELL // 2)
        if any(len(cell.encode("utf-16-le")) > 2 * MAX_CELL for cell in long):
            raise CorpusError(
                f"A workbook's cell holds {MAX_CELL:,} characters, and the column {column.name!r} has a "
                "longer one. Write a .csv file, which has no such limit."
            )


def write_table(table: pl.DataFrame, path: str | os.PathLike[str], **look: Any) -> None:
    """A workbook with this `look` if the name ends in .xlsx, and otherwise a CSV file."""
    if Path(path).suffix.lower() == ".xlsx":
        write_workbook(table, Path(path), **look)
    else:
        write_batches([table], path)


def sheet_path(path: str | os.PathLike[str]) -> Path:
    """Where a sheet for people to fill in is to go."""
    file = Path(path).expanduser()
    if file.suffix.lower() not in (".xlsx", ".csv"):
        raise CorpusError(
            f"The sheet is a workbook or a CSV file: name it {file.stem}.xlsx or {file.stem}.csv."
        )
    return file


def write_csv(table: "pd.DataFrame", path: str | os.PathLike[str]) -> None:
    """Saves any table for a spreadsheet: as a workbook if the name ends in .xlsx, and otherwise as CSV.

    A workbook opens right in any country; Excel shows a CSV file in one column where lists are written with
    semicolons. A named index becomes the first columns. A date that is known only to the year or the month
    is written so: `1840`, `1900-05`.

    >>> cl.write_csv(cl.frequencies(corpus), "words.xlsx")
    """
    table = with_written_dates(table.reset_index() if any(table.index.names) else table)
    columns = [
        pl.Series(str(name), column if column.dtype.kind in "iufb" else _as_text(column), nan_to_null=True)
        for name, column in table.items()
    ]
    # The last digits of a sum differ between machines, and a table's hash must not.
    write_table(pl.DataFrame(columns).with_columns(pl.col(pl.Float64).round_sig_figs(12)), path)


def _as_text(column: "pd.Series") -> "pd.Series":
    if column.dtype == object:
        column = column.map(lambda cell: "; ".join(map(str, cell)) if isinstance(cell, list) else cell)
    return column.astype("string")


def with_written_dates(table: "pd.DataFrame") -> "pd.DataFrame":
    """Where `date` has a `date_precision` beside it, the two become one column of "1840" or "1900-05"."""
    for name in table.select_dtypes("datetime").columns:
        if (precision := f"{name}_precision") in table.columns:
            dates = table[name].dt.date.astype("string")
            for kind, length in WRITTEN_LENGTH.items():
                dates = dates.mask(table[precision].isin([kind]), dates.str[:length])
            table = table.assign(**{name: dates}).drop(columns=precision)
    return table
