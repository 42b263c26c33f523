"""Numbers with decimal commas or thousands separators: 1.234,5 and 1,234.5 and 1 234,5."""

from collections.abc import Mapping

import polars as pl

from corpuslab.errors import CorpusError

_GAP = r"[ \u00a0\u202f\u2009'’]"
# By the decimal mark. India groups in twos above the thousands. "001" is a code, not a number.
WRITTEN = {
    mark: rf"^[-−]?(?:0|[1-9][0-9]{{0,14}}|[1-9][0-9]{{0,2}}(?:{groups}|(?:{_GAP}[0-9]{{3}}){{1,4}}))"
    rf"(?:[{mark}][0-9]+)?(?:[eE][-+][0-9]{{2,3}}|e-[0-9])?$"
    for mark, groups in {".": r"(?:,[0-9]{2,3}){0,3},[0-9]{3}", ",": r"(?:\.[0-9]{3}){1,4}"}.items()
}


class DecimalMarkUnknown(CorpusError):
    """A column has numbers like 1.234, and none that shows what the mark means."""


def require_mark(decimal: object) -> None:
    if decimal not in (None, *WRITTEN):
        raise CorpusError(f"decimal must be '.' or ',', not {decimal!r}.")


def possible_marks(figures: pl.Series) -> list[str]:
    """The decimal marks with which every cell is a number."""
    return [mark for mark, written in WRITTEN.items() if figures.str.contains(written).all()]


def _is_in_doubt(figures: pl.Series) -> bool:
    return len(possible_marks(figures)) == 2 and figures.str.contains("[.,]").any()


def as_numbers(figures: pl.Series, mark: str | None) -> pl.Series | None:
    """None if the cells are not all numbers. `mark` settles 1.234 where the cells do not; "" leaves it."""
    if not (marks := possible_marks(figures)):
        return None
    if not _is_in_doubt(figures):
        mark = marks[0]
    elif mark is None:
        raise DecimalMarkUnknown
    if not mark or _are_codes(figures, mark):
        return None
    plain = figures.str.replace("−", "-").str.replace_all(rf"[^-+eE0-9{mark}]", "").str.replace(",", ".")
    return plain.cast(pl.Float64 if plain.str.contains("[.eE]").any() else pl.Int64)


def _are_codes(figures: pl.Series, mark: str) -> bool:
    """Telephone numbers, and sections such as 1.9 and 1.10. Prices have the same number of decimals."""
    if figures.str.contains(r"^[0-9]{3}(?: [0-9]{3}){2}$").all():
        return True
    decimals = figures.str.extract(r"^[0-9]+\.([0-9]+)$").drop_nulls()
    return mark == "." and decimals.str.len_bytes().n_unique() > 1 and decimals.str.contains(".0$").any()


def settle_marks(columns: Mapping[str, pl.Series], separator: str) -> tuple[dict[str, str], list[str]]:
    """The decimal mark of each column of a whole table, and a warning for each that nothing settles.

    A column's own numbers count first, then the other columns, then the separator.
    """
    possible = {name: possible_marks(figures) for name, figures in columns.items()}
    marks = {name: found[0] if len(found) == 1 else "" for name, found in possible.items()}
    shown = set(marks.values()) - {""}
    warnings = []
    for name, figures in columns.items():
        if not _is_in_doubt(figures):
            continue
        if len(shown) == 1:
            marks[name] = next(iter(shown))
            continue
        marked = figures.filter(figures.str.contains("[.,]"))
        has_point, has_whole = "." in marked[0], len(marked) < figures.count()
        # Semicolons part the cells where the comma is decimal, but programs write points among them too.
        if separator == ";" and (has_whole or not has_point):
            marks[name] = ","
        elif separator == "," or has_point:
            marks[name] = "."
        is_settled = marks[name] + separator in (".,", ",;") and not (has_point and has_whole)
        if not is_settled:
            read = as_numbers(marked.head(1), marks[name])
            warnings.append(
                f"{marked[0]} in the column {name!r} is ambiguous, and was "
                f"{'kept as text' if read is None else f'read as {read[0]}'}: give decimal='.' or decimal=','"
            )
    return marks, warnings
