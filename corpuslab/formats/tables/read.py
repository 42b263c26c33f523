"""Tables and lists as people save them: any separator or encoding, empty rows, a title above the header."""

import csv
import datetime as dt
import io
import os
import re
import zipfile
from collections import Counter, deque
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, dropwhile, islice, zip_longest
from typing import IO, Any, NamedTuple

import polars as pl

from corpuslab.errors import CorpusError, Refused
from corpuslab.formats import detect
from corpuslab.formats.detect import encoding_of, telling_part
from corpuslab.formats.files import File, existing, file_at, require_harmless
from corpuslab.formats.tables.cells import Stored
from corpuslab.formats.tables.columns import find_column, likeliest_column
from corpuslab.formats.tables.encodings import in_utf8
from corpuslab.language.normalize import composed, fold_name

SEPARATORS = "\t;,|"
NO_SEPARATOR = "\x1f"
LOOK_AHEAD = 60  # rows, in which the header and the separator are looked for
TITLE_ROWS = 5  # more rows above a header, if they look like the table, are part of it
HEADING_LENGTH = 50  # characters, past which a cell is more likely a text
MAX_RECORD_CHARACTERS = 100_000_000
COMMENT = re.compile(r"\s*(?:#+ |```\w*\s*$)")
# The cells of a row that only sums up the others, or closes a block pasted from a chat.
NO_DATA = re.compile(
    r"(?:grand )?(?:totale?|sum|итого|всего|razem|suma):?(?:\x1f[\d\s.,]+)+|```", re.IGNORECASE
)

Row = tuple[int, list[str]]  # the line or row number, and the cells


def lines_of(stream: IO[str]) -> Iterator[str]:
    while line := stream.readline(MAX_RECORD_CHARACTERS):
        if len(line) == MAX_RECORD_CHARACTERS:
            raise Refused("too large", f"a line is longer than {MAX_RECORD_CHARACTERS:,} characters")
        yield line


@contextmanager
def open_text(source: File, language: str, encoding: str | None = None) -> Iterator[IO[str]]:
    with source.open() as stream:
        if not (likeliest := encoding or encoding_of(telling_part(stream), language)):
            raise Refused("unsupported file type", "neither text nor a known kind of table")
        stream.seek(0)
        if not encoding and (recoded := in_utf8(stream, likeliest, language)):
            stream, likeliest = recoded, "utf-8"
        yield io.TextIOWrapper(stream, "utf-8-sig" if likeliest == "utf-8" else likeliest, "replace")


def split_rows(
    lines: Iterable[str], separator: str, quote: str | None = '"', *, sparing: bool = False
) -> Iterator[Row]:
    """The rows that are not empty. A stray quotation mark is text, and never swallows the rows below.

    A `sparing` file quotes a cell only where it must, so marks around any other cell are text too.
    """
    csv.field_size_limit(MAX_RECORD_CHARACTERS)
    fresh = iter(lines)
    again: deque[str] = deque()
    used: list[str] = []

    def feed() -> Iterator[str]:
        while (line := again.popleft() if again else next(fresh, None)) is not None:
            used.append(line)
            yield line

    number, width = 1, 0
    quoting: Any = {"quotechar": quote} if quote else {"quoting": csv.QUOTE_NONE}
    while True:
        with suppress(csv.Error):
            for cells in csv.reader(
                feed(), delimiter=separator, strict=True, skipinitialspace=True, **quoting
            ):
                if len(used) > 1 and _are_rows(used, separator, width or len(cells)):
                    break
                if sparing and len(used) == 1 and '"' in used[0] and '""' not in used[0]:
                    bare = [cell.lstrip(" ") for cell in used[0].rstrip("\r\n").split(separator)]
                    cells = bare if len(bare) == len(cells) else cells
                if any(cell.strip() for cell in cells):
                    yield number, cells
                    width = len(cells)
                number += len(used)
                used.clear()
            else:
                return
        yield number, _split_loosely(used[0].rstrip("\r\n"), separator, quote or '"')
        again.extendleft(reversed(used[1:]))
        number += 1
        used.clear()


def _are_rows(lines: list[str], separator: str, width: int) -> bool:
    """Whether the lines between two quotation marks are rows of the table, and not the lines of one cell."""
    if width < 2 or min(lines[0].count(separator), lines[-1].count(separator)) < width - 1:
        return False
    first, *others = (line.partition(separator) for line in lines if line.strip())
    if separator == "\t":  # a tab within a text indents a paragraph
        alike = [bool(mark) and bool(start) >= bool(first[0]) for start, mark, _ in others]
        return alike[-1] and 2 * sum(alike) > len(alike)
    # Texts are full of commas, so each line must also begin with a number, date or code, as the first does.
    if any(rest[:1] == " " for _, _, rest in others):
        return False
    shape = _shape(first[0])
    return "9" in shape and all(_shape(start) == shape for start, _, _ in others)


def _shape(cell: str) -> str:
    """ "a9" for P12, and "9-9-9" for a date."""
    return re.sub(r"[^\W\d]+", "a", re.sub(r"\d+", "9", cell.strip()))


def _split_loosely(line: str, separator: str, quote: str) -> list[str]:
    mark = re.escape(separator)
    cells = re.findall(rf"{mark}(?: *{_quoted(quote)} *(?={mark}|$)|([^{mark}]*))", separator + line)
    return [quoted.replace(2 * quote, quote) or bare for quoted, bare in cells]


def _quoted(quote: str) -> str:
    return f"{quote}((?:[^{quote}]++|{quote}{quote})*+){quote}"


def _quote(lines: list[str], separator: str) -> str | None:
    """The mark that a file quotes its cells with. None if its quotation marks are all text."""
    text, mark = "".join(lines), re.escape(separator)
    if not (f"{separator}'" in text or "\n'" in text or separator in ("\t", NO_SEPARATOR)):
        return '"'
    single, double = (re.findall(rf"(?m)(?:^|{mark}){_quoted(one)}(?={mark}|$)", text) for one in "'\"")
    single = [cell for cell in single if "\n" not in cell or "\t" not in cell]
    # Speech may stand in single marks too. A program uses them for every row, or where it must.
    needed = [cell for cell in single if separator in cell or "''" in cell]
    if len(single) > len(double) and (needed or len(single) >= len(lines) - 1 > 1):
        return "'" if _regularity(lines, separator, "'") >= _regularity(lines, separator, '"') else '"'
    if separator in ("\t", NO_SEPARATOR) and not any('""' in cell for cell in double):
        cells = [cell for cell in re.split(rf"[\n{mark}]", text) if '"' in cell]
        is_even = len({line.count(separator) for line in lines if line.strip()}) == 1
        # In one column, a mark at just one end of a line may open or close a cell of several lines.
        bare = [one for one in cells if '"' in one[1:-1] or (separator == "\t" and one.count('"') == 1)]
        if (
            is_even
            and 2 * len(bare) > len(cells)
            and not any(separator in one and "\n" not in one for one in double)
        ):
            return None
    return '"'


def _quotes_freely(lines: list[str]) -> bool:
    """Whether a TSV file's program quotes cells that need it not: the headings, most of a column,
    or, like Excel, each cell with a comma."""
    rows = [line.rstrip("\r\n").split("\t") for line in lines if line.strip()]
    with_comma = [cell for row in rows for cell in row if "," in cell]
    if with_comma and all('"' in (cell[0], cell[-1]) for cell in with_comma):
        return True
    for cells in [*rows[:1], *zip_longest(*rows[1:], fillvalue="")]:
        filled = [cell.strip() for cell in cells if cell not in ("", "NA")]
        if 2 * sum(cell.startswith('"') and cell[1:2] != '"' for cell in filled) > len(filled):
            return True
    return False


def _regularity(lines: list[str], separator: str, quote: str) -> float:
    widths = Counter(len(cells) for _, cells in split_rows(lines, separator, quote))
    return max(widths.values(), default=0) / max(widths.total(), 1)


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _is_no_data(cells: list[str]) -> bool:
    return len(cells[0]) < 20 and bool(NO_DATA.fullmatch("\x1f".join(filter(None, cells))))


def _find_header(rows: list[Row], names: Collection[str]) -> tuple[int, int, float]:
    """The header's place among the first rows, how many known names it has, and how table-like they are."""
    if not rows:
        return 0, 0, 0
    width, regular = Counter(len(cells) for _, cells in reversed(rows)).most_common(1)[0]
    known = [sum(len(cell) < 80 and fold_name(cell) in names for cell in cells) for _, cells in rows]
    if max(known):
        place = max(range(len(rows)), key=lambda at: (known[at], len(rows[at][1]) == width, -at))
        below = [len(cells) == len(rows[place][1]) > 1 for _, cells in rows[place:]]
        # One known word in a sentence, among rows like its own or in no table at all, is a word of a text.
        alike = sum(len(cells) == _filled(cells) == len(rows[place][1]) for _, cells in rows[:place])
        is_table = 2 * sum(below) > len(below) or (len(rows[place][1]) == 1 and place < TITLE_ROWS)
        is_first = not place and max(map(len, rows[0][1])) < HEADING_LENGTH
        if known[place] > 1 or is_first or (is_table and alike < TITLE_ROWS):
            return place, known[place], sum(below) / len(below)
    fullest = max(_filled(cells) for _, cells in rows if len(cells) == width)
    place = next(at for at, (_, cells) in enumerate(rows) if _filled(cells) > fullest / 2)
    return place, 0, regular / len(rows) if width > 1 else 0


def _header_votes(rows: list[Row], place: int, known: int) -> int:
    """How a row differs from those below: less than 0 if it is one of them. `known` names count too."""
    cells = [cell.strip() for cell in rows[place][1]]
    numbers = [cell for cell in cells if cell]
    if len(numbers) > 1 and numbers == list(map(str, range(len(numbers)))):  # as pandas heads them
        return 1
    if len(cells) == 1 and not known and len(cells[0].split()) > 3:
        return 0 if cells[0].endswith("?") else -1  # a survey's question, or the first of the texts
    below = [row for _, row in rows[place + 1 :] if row != rows[place][1]]
    is_first = not any(len(row) == _filled(row) == len(cells) for _, row in rows[:place])
    votes = known * (3 if is_first else 1)
    for at, cell in enumerate(cells):
        if not cell or not (
            column := [row[at].strip() for row in below if at < len(row) and row[at].strip()]
        ):
            continue
        shapes = [_shape(one) for one in column if len(one) < 40]
        length = sorted(map(len, column))[len(column) // 2]
        if cell in column or cell.startswith(("http://", "https://")):
            votes -= 3
        elif 2 * sum("9" in shape for shape in shapes) > len(column) and length < 30:
            shape = _shape(cell)
            votes += -2 if "9" in shape and shape in shapes else 0 if shape.count("9") > 1 else 2
        elif len(cell) > HEADING_LENGTH or (" " in cell and cell[-1] == ".") or cell[-1] in "!。！":
            is_question = re.search(r"[?:？]|^\w{0,2}\d+[.)_]", cell) and len(cell) < 5 * HEADING_LENGTH
            votes -= 0 if is_question else 2 if len(cell) > 2 * HEADING_LENGTH else 1
        elif 2 * len(cell) < length:
            votes += 1
        elif cell.count(" ") > 2 and cell[-1] not in "?:":
            votes -= 1
    return votes


def header_place(rows: list[Row], names: Collection[str]) -> int | None:
    """Where the header is among a table's first rows. None if it has none."""
    for place, known, _ in (_find_header(rows, names), _find_header(rows, ())):
        is_sparser = place + 2 < len(rows) and _filled(rows[place][1]) < _filled(rows[place + 1][1])
        if not known and is_sparser and _header_votes(rows, place + 1, 0) > 2:
            return place + 1  # the row above only groups the columns
        if known > 2 or _header_votes(rows, place, known) >= 0:
            return place
    return None


def _separator(lines: list[str], names: Collection[str], is_list: bool) -> str:
    """In a file that is not named as a table, a comma belongs to the item unless a header says otherwise."""
    marks = NO_SEPARATOR + "".join(mark for mark in SEPARATORS if any(mark in line for line in lines))
    readings = {mark: list(islice(split_rows(lines, mark), LOOK_AHEAD)) for mark in marks}
    headers = {mark: _find_header(rows, names) for mark, rows in readings.items()}

    def is_in_a_cell(line: int) -> bool:
        return any(
            regular > 0.9
            and rows[0][0] < line
            and (line < rows[-1][0] or len(rows) < LOOK_AHEAD)
            and line not in dict(rows)
            for rows, (_, _, regular) in zip(readings.values(), headers.values(), strict=True)
        )

    def score(mark: str) -> tuple[int, float]:
        place, known, regular = headers[mark]
        if known and not is_in_a_cell(readings[mark][place][0]):
            return known, regular
        if mark == "\t" or is_list:
            return 0, regular if mark == "\t" and regular > 0.5 else 0
        # Between words and before a space, it is a sentence's own punctuation.
        starts = [lines[line - 1].partition(mark) for line, cells in readings[mark] if len(cells) > 1]
        in_prose = [" " in before and after[:1] == " " for before, _, after in starts]
        is_headed = (
            len(readings[mark][0][1]) > 1 and max(map(len, readings[mark][0][1])) < 15 if starts else False
        )
        return 0, regular if regular > 0.5 and (is_headed or 2 * sum(in_prose) <= len(starts)) else 0

    return max(marks, key=score)


def _with_row_names(rows: list[Row]) -> None:
    """R's `write.table` puts no heading above the rows' names, so its header is one cell short."""
    header, *below = (cells for _, cells in rows)
    are_longer = below and all(len(cells) == len(header) + 1 and cells[0].isdigit() for cells in below)
    if are_longer and any(cells[-1] for cells in below) and not header[0].isdigit():
        header.insert(0, "")


def _cell_text(cell: Any) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    if isinstance(cell, float):
        return Stored(cell)
    if isinstance(cell, dt.datetime) and cell.time() == dt.time():
        return str(cell.date())
    return "" if cell is None else str(cell)


def _workbook_sheets(stream: IO[bytes]) -> Iterator[tuple[str, Iterator[Row]]]:
    from python_calamine import CalamineError, CalamineWorkbook

    data = io.BytesIO(detect.read_whole(stream))
    if zipfile.is_zipfile(data):
        require_harmless([one.file_size for one in zipfile.ZipFile(data).infolist()], len(data.getbuffer()))
    data.seek(0)
    try:
        book = CalamineWorkbook.from_filelike(data)
        for name in book.sheet_names:
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
            first = sheet.start[0] + 1 if sheet.start else 1
            rows = enumerate((list(map(_cell_text, cells)) for cells in sheet.to_python()), first)
            yield name, (row for row in rows if _filled(row[1]))
    except CalamineError as error:
        raise Refused("truncated or damaged file", str(error)) from error


class Sheet(NamedTuple):
    name: str  # a text file is one sheet with no name
    first: list[Row]
    rest: Iterator[Row]
    separator: str


def sheets(
    source: File, names: Collection[str], language: str = "it", encoding: str | None = None
) -> Iterator[Sheet]:
    """Each sheet that has rows. `names`, folded by `fold_name`, help to find the separator."""

    def begun(name: str, rows: Iterator[Row], separator: str = "") -> Iterator[Sheet]:
        rows = (row for row in rows if not _is_no_data(row[1]))
        if first := list(islice(rows, LOOK_AHEAD)):
            yield Sheet(name, first, rows, separator)

    kind = source.kind()
    if kind == "workbook":
        with source.open() as stream:
            for name, rows in _workbook_sheets(stream):
                yield from begun(name, rows)
    elif kind in ("CSV", "text", "empty"):
        with open_text(source, language, encoding) as text:
            lines = lines_of(text)
            first = list(islice(lines, 20 * LOOK_AHEAD))
            for at, line in enumerate(first):  # comments and Excel's "sep=" line, above the table
                if not (COMMENT.match(line) or re.fullmatch(r'"?sep=.\W*|\s*', line)):
                    break
                first[at] = "\n"
            separator = _separator(first, names, detect.suffix_of(source.name) == ".txt")
            quote = _quote(first, separator)
            sparing = separator == "\t" and quote == '"' and not _quotes_freely(first)
            rows = split_rows(chain(first, lines), separator, quote, sparing=sparing)
            for sheet in begun("", rows, separator):
                if first[sheet.first[0][0] - 1].startswith('"'):
                    _with_row_names(sheet.first)
                yield sheet
    else:
        raise Refused("not a table or a list", f"it is of the kind {kind!r}")


def column_names(header: list[str]) -> list[str]:
    """Distinct names for a header's cells."""
    names: list[str] = []
    for number, cell in enumerate(header, 1):
        name = " ".join(cell.split()) or f"column {number}"
        names.append(f"{name} {number}" if name in names else name)
    return names


def _first_sheet(
    source: str | os.PathLike[str] | bytes, names: Collection[str], language: str
) -> tuple[list[list[str]], int, str]:
    """Of the sheet most like the table wanted: its rows, trimmed, its header's place and its separator."""
    if isinstance(source, bytes):
        file = File("the table", "", "", lambda: io.BytesIO(source))
    else:
        file = file_at(existing(source))
    found = []
    try:
        if file.refusal:
            raise file.refusal
        for _, first, rest, separator in sheets(file, names, language):
            rows = [[type(cell)(composed(cell).strip()) for cell in cells] for _, cells in chain(first, rest)]
            place, known, _ = _find_header(first, names)
            found.append((known, len(rows), rows, place, separator))
    except Refused as refusal:
        raise CorpusError(f"{file.input} cannot be read as a table or a list ({refusal}).") from None
    if not found:
        raise CorpusError(f"{file.input} is empty.")
    return max(found, key=lambda sheet: sheet[:2])[2:]


def read_table(
    source: str | os.PathLike[str] | bytes, names: Iterable[str] = (), language: str = "it"
) -> pl.DataFrame:
    """A small table with a header, from a path or its bytes. Every column is text; an empty cell is null.

    `names` are column names that it is likely to have: they help to find the header.
    """
    columns = table_cells(source, names, language)[0]
    return pl.DataFrame([pl.Series(name, cells, pl.String) for name, cells in columns.items()])


def table_cells(
    source: str | os.PathLike[str] | bytes, names: Iterable[str], language: str
) -> tuple[dict[str, list[str | None]], str]:
    """The same as the cells under each heading, and the separator, which a workbook has none of."""
    rows, place, separator = _first_sheet(source, set(map(fold_name, names)), language)
    width = max(map(len, rows[place:]))
    header, *body = [[*cells, *[""] * (width - len(cells))] for cells in rows[place:]]
    body = [row for row in body if row != header]
    columns = {name: [row[at] or None for row in body] for at, name in enumerate(column_names(header))}
    pairs = zip(columns.items(), header, strict=True)
    return {name: cells for (name, cells), heading in pairs if heading or any(cells)}, separator


def read_column(
    source: str | os.PathLike[str] | bytes,
    names: Iterable[str] = (),
    looks_like: str | re.Pattern[str] | None = None,
    language: str = "it",
) -> list[str]:
    """A list: a file with an item a line, or one column of a table.

    The column is the one headed by the first of `names`, else the one most of whose cells match
    `looks_like`, else the only one. Empty cells and lines that begin with "# " are passed over.
    """
    wanted = list(map(fold_name, names))
    rows, place, _ = _first_sheet(source, wanted, language)
    header = rows[place]
    rows = [cells for at, cells in enumerate(rows) if at == place or not COMMENT.match(cells[0])]

    def column(at: int) -> list[str]:
        return [cells[at] for cells in rows if at < len(cells) and cells[at]]

    if heading := find_column(header, wanted):
        items = column(header.index(heading))
        below = items.index(heading) + 1
        return [item for item in items[below:] if fold_name(item) != fold_name(heading)]
    columns = [items for items in map(column, range(max(map(len, rows)))) if items]
    if looks_like and (best := likeliest_column(columns, looks_like)) is not None:
        # What stands above the first match is a title or a header.
        return list(dropwhile(lambda item: not re.match(looks_like, item), columns[best]))
    if len(columns) > 1:
        where = "The table" if isinstance(source, bytes) else str(source)
        raise CorpusError(f"{where} has several columns. Head the right one {next(iter(names), 'list')!r}.")
    return columns[0]
