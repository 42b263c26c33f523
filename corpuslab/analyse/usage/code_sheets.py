"""Giving lines their codes from a table: a concordance, or a sheet that went through a spreadsheet."""

import os
import re
import warnings
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import polars as pl

from corpuslab.analyse.strategies.labels import Sheet
from corpuslab.errors import CorpusError, counted
from corpuslab.formats.tables.columns import find_column
from corpuslab.formats.tables.read import read_table
from corpuslab.formats.tables.write import sheet_path, unguarded, write_table
from corpuslab.language.normalize import composed
from corpuslab.store import codes as store
from corpuslab.store import labels
from corpuslab.store.codes import PLACE, Line, Texts
from corpuslab.store.views import StoredCorpus

HEADINGS = ("left", "match", "right", "code", "coder", "scheme", *PLACE)
WIDTHS = {"left": 70, "match": 18, "right": 70, "code": 16}  # in characters


class Row(NamedTuple):
    line: Line
    code: str
    coder: str
    scheme: str


def _cell(value: Any) -> str:
    """A column of numbers with a blank among them has 2.0 for 2."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if pd.isna(value) else " ".join(unguarded(str(value)).split())


def _cells(corpus: StoredCorpus, lines: Sheet, *needed: str) -> list[dict[str, str]]:
    if isinstance(lines, str | os.PathLike):
        lines = read_table(lines, HEADINGS, corpus.language).to_pandas()
    if not isinstance(lines, pd.DataFrame):
        raise CorpusError(f"lines must be a concordance or its sheet, not a {type(lines).__name__}.")
    found = {name: find_column(lines.columns, [name]) for name in HEADINGS}
    if lacking := [name for name in (*PLACE, *needed) if found[name] is None]:
        raise CorpusError(
            f"The lines have no column {lacking[0]!r} among {list(lines.columns)}. Keep a concordance's "
            "document, start and end, which say where each line is; its codes go in a column code."
        )
    columns = [[""] * len(lines) if one is None else map(_cell, lines[one]) for one in found.values()]
    return [dict(zip(found, row, strict=True)) for row in zip(*columns, strict=True)]


def _spells(cell: str, text: str) -> bool:
    """A CSV file that is not saved as UTF-8 has ? for each letter that its encoding lacks."""
    return len(cell) == len(text) and all(a in (b, "?") for a, b in zip(cell, text, strict=True))


def _fit(cells: dict[str, str], text: str, start: int, end: int) -> int:
    """How well a row's left, match and right fit the text at this place. It is 0 if two are amiss.

    One may be: a spreadsheet makes 7 of the match 007, and a date of 1/2.
    """
    if not 0 <= start < end <= len(text) or text[start].isspace() or text[end - 1].isspace():
        return 0

    def bare(part: str) -> str:
        return "".join(composed(part).split())

    left, match, right = (bare(cells[name]) for name in ("left", "match", "right"))
    reach = 20 * max(len(left), len(right)) + 1000  # white space may be long
    before, after = bare(text[max(start - reach, 0) : start]), bare(text[end : end + reach])
    pairs = (
        (left, before[len(before) - len(left) :]),
        (match, bare(text[start:end])),
        (right, after[: len(right)]),
    )
    agree = [_spells(cell, part) for cell, part in pairs if cell]
    return 1 + sum(agree) if agree.count(False) <= any(agree) else 0


def _line(cells: dict[str, str], texts: Texts) -> Line:
    """The row's line in the text that it was taken from, which may have been edited since."""
    id, shown = cells["document"], f"“{cells['left'][-30:]} {cells['match']} {cells['right'][:30]}”"
    if id not in texts.of:
        raise CorpusError(f"The line {shown} names the document {id!r}, which this corpus does not have.")
    figures = [re.sub(r"[.,]0{1,2}$|[.,'’ ](?=\d{3})", "", cells[name]) for name in ("start", "end")]
    if not all(map(str.isdecimal, figures)):
        raise CorpusError(
            f"The line {shown} has no start and end to hang a code on. They were deleted, or its "
            "document was imported with tokens that do not spell its text."
        )
    start, end = map(int, figures)
    fits = {digest: _fit(cells, text, start, end) for digest, text in texts.of[id].items()}
    if not any(fits.values()):
        raise CorpusError(
            f"The line {shown} is not at characters {start} to {end} of {id}. Was it retyped, or were "
            "some columns sorted without the others? Mend or delete that row. Nothing was changed."
        )
    return texts.line(id, max(fits, key=fits.__getitem__), (start, end))


def _rows(
    corpus: StoredCorpus, lines: Sheet, scheme: str | None, only_coded: bool = False
) -> tuple[list[Row], Texts]:
    """The table's rows. If they name just one coder or scheme, it holds for the blank ones too."""
    every = _cells(corpus, lines, *["code"] * only_coded)
    table = [cells for cells in every if (cells["code"] if only_coded else any(cells.values()))]
    texts = Texts(corpus, (cells["document"] for cells in table))
    found = [_line(cells, texts) for cells in table]
    only = {}
    for column in ("coder", "scheme"):
        names = {cells[column] for cells in every} - {""}
        if len(names) > 1 and only_coded and not all(cells[column] for cells in table):
            raise CorpusError(f"The table has several {column}s, and a coded row with none. Fill it in.")
        only[column] = names.pop() if len(names) == 1 else ""
    default = only["scheme"] or (_scheme(corpus, lines, found) if scheme is None else "")
    known = [*store.declared(corpus.folder), *store.schemes(corpus.folder)]

    def named(cell: str) -> str:
        return cell if cell in known else next((one for one in known if _spells(cell, one)), cell)

    name = None if scheme is None else labels.labeller_named(scheme, (), "scheme")
    return [
        Row(line, cells["code"], cells["coder"] or only["coder"], name or named(cells["scheme"] or default))
        for line, cells in zip(found, table, strict=True)
    ], texts


def _scheme(corpus: StoredCorpus, lines: Sheet, found: list[Line]) -> str:
    """For lines that name none: their query, or the scheme that has them already, or their usual match."""
    if isinstance(lines, pd.DataFrame) and isinstance(query := lines.attrs.get("query"), str):
        return " ".join(query.split())
    places = {line.place for line in found}
    rows = store.every_code(corpus.whole()).select("scheme", *PLACE).rows()
    holding = sorted({row[0] for row in rows if row[1:] in places})
    if len(holding) > 1:
        raise CorpusError(f"These lines are in the schemes {holding}. Say which is meant, with scheme=.")
    usual = Counter(line.match.lower() for line in found).most_common(1)
    return holding[0] if holding else usual[0][0] if usual else ""


def to_code(
    corpus: StoredCorpus, lines: Sheet, codes: Any, scheme: str | None
) -> tuple[list[Line], str, list[str]]:
    """The lines that are in the view, each once and as it is now; their scheme; and its codes, if any."""
    chosen = None if codes is None else store.checked_codes(codes)
    rows, texts = _rows(corpus, lines, scheme)
    inside = set(corpus.table(["id"])["id"])
    present = [texts.now(row.line) for row in rows if row.line.document in inside]
    if not any(present):
        raise CorpusError("There is no line to code: the table has none that is in this corpus or view.")
    if gone := present.count(None):
        warnings.warn(f"Left out, as no longer in the text: {counted(gone, 'line')}.", stacklevel=5)
    if len(names := sorted({row.scheme for row in rows})) > 1:
        raise CorpusError(f"These lines are in the schemes {names}. Say which is meant, with scheme=.")
    if chosen:
        store.require_kept(corpus.folder, names[0], chosen)
    chosen = chosen or store.declared(corpus.folder).get(names[0], [])
    return list(dict.fromkeys(filter(None, present))), names[0], chosen


def own_codes(corpus: StoredCorpus, scheme: str, coder: str) -> dict[Line, str]:
    given = store.every_code(corpus.whole(), scheme).filter(coder=coder)
    return {Line(*row): code for code, *row in given.select("code", *Line._fields).iter_rows()}


def export_codes(
    corpus: StoredCorpus,
    lines: Sheet,
    path: str | os.PathLike[str],
    codes: Iterable[str] | None = None,
    *,
    coder: str | None = None,
    scheme: str | None = None,
) -> Path:
    """Writes concordance lines as a sheet, to be coded in Excel and read back by `cl.set_codes`.

    The columns are `left, match, right, code, coder, scheme, document, start, end`. `path` ends in .xlsx,
    where `code` offers the `codes` in a menu, or in .csv. The sheet shows no codes but this `coder`'s own.
    It is never written over a file whose codes the corpus lacks.

    >>> lines = cl.concordance(corpus, "servizio", sample=100)
    >>> cl.export_codes(corpus, lines, "anna.xlsx", ["office", "task"], coder="Anna")  # doctest: +SKIP
    """
    file = sheet_path(path)
    name = None if coder is None else store.coder_named(corpus.folder, coder)
    found, scheme, chosen = to_code(corpus, lines, codes, scheme)
    if file.exists():
        _require_imported(corpus, file)
    own = own_codes(corpus, scheme, name) if name else {}
    rows = [(one.left, one.match, one.right, own.get(one), name, scheme, *one.place) for one in found]
    sheet = pl.DataFrame(rows, schema={name: store.SCHEMA[name] for name in HEADINGS}, orient="row")
    write_table(sheet, file, widths=WIDTHS, menus={"code": chosen} if chosen else {})
    if chosen:
        store.declare(corpus.folder, scheme, chosen)
    return file


def _require_imported(corpus: StoredCorpus, file: Path) -> None:
    try:
        rows, texts = _rows(corpus, file, None, only_coded=True)
    except CorpusError as error:
        raise CorpusError(f"{file} exists, and is not written over. Choose another name. ({error})") from None
    given = store.every_code(corpus.whole()).select("scheme", "code", "coder", *PLACE).rows()
    stored = {(one[0], one[1].casefold(), who, one[3:]) for one in given for who in ("", one[2].casefold())}
    for line, code, coder, scheme in rows:
        if (scheme, code.casefold(), coder.casefold(), (texts.now(line) or line).place) not in stored:
            raise CorpusError(
                f"{file} has codes that the corpus lacks. Run cl.set_codes, or choose another name."
            )


def set_codes(
    corpus: StoredCorpus,
    lines: Sheet,
    coder: str | None = None,
    *,
    scheme: str | None = None,
    codes: Iterable[str] | None = None,
) -> int:
    """Stores the column `code` of a concordance or its sheet, all or none, and returns how many it had.

    `lines` is a DataFrame, a workbook or a CSV file, with `document, start, end` and `code`. Its rows may be
    sorted or deleted, and one with no code is passed over. A code takes the place of the same coder's earlier
    one. `coder` and `scheme` are by default the table's columns of those names, or else the user's login and
    the concordance's query. A table that names no coder replaces no code. Once a scheme has been given
    `codes`, any other is refused as a slip.

    >>> lines = cl.concordance(corpus, "servizio", sample=2)
    >>> cl.set_codes(corpus, lines.assign(code=["office", "task"]), "Anna")  # doctest: +SKIP
    """
    folder, chosen = corpus.folder, None if codes is None else store.checked_codes(codes)
    with folder.transaction():
        rows, texts = _rows(corpus, lines, scheme, only_coded=True)
        people, replaced = store.coders(folder), 0
        is_unsigned = coder is None and not any(row.coder for row in rows)
        for number, row in enumerate(rows):
            people.append(
                labels.labeller_named(row.coder or None if coder is None else coder, people, "coder")
            )
            rows[number], people = row._replace(coder=people[-1]), list(dict.fromkeys(people))
        for name in dict.fromkeys(row.scheme for row in rows):
            replaced += _save(corpus, name, [row for row in rows if row.scheme == name], chosen, texts)
        if replaced and is_unsigned:  # perhaps a second person's sheet, read under the same login
            raise CorpusError(
                f"The table names no coder, and would replace {counted(replaced, 'earlier code')} by "
                f"{rows[0].coder}. Say whose codes these are, in its column 'coder' or with coder=. "
                f"The name {rows[0].coder!r} replaces the earlier ones. No code was saved."
            )
    if replaced and coder is None:
        who = " and ".join(sorted({row.coder for row in rows}))
        warnings.warn(f"This replaced {counted(replaced, 'earlier code')} by {who}.", stacklevel=4)
    if gone := sum(texts.now(row.line) is None for row in rows):
        warnings.warn(lost_note(gone), stacklevel=4)
    return len(rows)


def _save(corpus: StoredCorpus, scheme: str, rows: list[Row], chosen: list[str] | None, texts: Texts) -> int:
    """One scheme's rows. Returns how many earlier codes they changed."""
    allowed, used = chosen or store.declared(corpus.folder).get(scheme), store.in_use(corpus.folder, scheme)
    spellings, given = dict.fromkeys(used), dict[tuple[Line, str], tuple[Line, str, str]]()
    for line, typed, coder, _ in rows:
        shown = f"“{line.left[-30:]} {line.match} {line.right[:30]}”"
        try:
            code = (
                labels.class_named(typed, allowed, "code") if allowed else labels.spelt_as(typed, spellings)
            )
        except CorpusError as error:
            advice = (
                f"To add a code to {scheme!r}, list them all in codes=; for another scheme, give scheme=."
            )
            raise CorpusError(f"{shown}: {error} {advice} No code was saved.") from None
        spellings[code] = None
        if given.setdefault((texts.now(line) or line, coder), (line, code, coder))[1] != code:
            raise CorpusError(f"The table gives {shown} two different codes by {coder}. No code was saved.")
    replaced, new = store.save(corpus, scheme, list(given.values())), {one[1] for one in given.values()}
    if replaced and not allowed and len(new) > 1 and new.isdisjoint(used):
        raise CorpusError(
            f"These lines are coded {used} in the scheme {scheme!r}. To ask something else of them, "
            "name a new scheme, as in scheme='tone'. To replace those codes, list the new ones in codes=. "
            "No code was saved."
        )
    if chosen:
        store.declare(corpus.folder, scheme, chosen)
    return len(replaced)


def lost_note(count: int) -> str:
    return (
        f"Not counted, because the match is no longer in the text: {counted(count, 'code')}. "
        "cl.codes(corpus, lost=True) lists them."
    )


def remove_codes(
    corpus: StoredCorpus, lines: Sheet, coder: str | None = None, *, scheme: str | None = None
) -> int:
    """Takes back the codes of some lines, and returns how many there were.

    `lines` are rows of `cl.codes`, or a concordance. `coder` and `scheme` are as in `cl.set_codes`.

    >>> cl.remove_codes(corpus, cl.codes(corpus, lost=True))  # doctest: +SKIP
    """
    with corpus.folder.transaction():
        rows = _rows(corpus, lines, scheme)[0]
        by_scheme: dict[str, list[tuple[Line, None, str]]] = {}
        for line, _, who, name in rows:
            who = store.coder_named(corpus.folder, who or None if coder is None else coder)
            by_scheme.setdefault(name, []).append((line, None, who))
        return sum(len(store.save(corpus, name, given)) for name, given in by_scheme.items())
