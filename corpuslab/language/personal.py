"""Personal data in running text: tax codes, IBANs and e-mail addresses. Check digits rule out look-alikes."""

import html
import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from urllib.parse import unquote

import polars as pl
from stdnum import iban, numdb
from stdnum.it import codicefiscale
from stdnum.pl import nip, pesel
from stdnum.ru import inn

TAX_CODE, IBAN, EMAIL = "tax code", "IBAN", "e-mail address"
MASKS = {TAX_CODE: "[tax code]", IBAN: "[IBAN]", EMAIL: "[e-mail]"}

# Codes are often printed in groups, and a line may break between two of them.
_GAP = r"[ \t\n\xa0.-]{0,2}"
_DIGIT = "[0-9LMNPQRSTUV]"  # letters replace digits where two people's codes would be equal
_FISCAL_CODE = _GAP.join(
    [
        "[A-Z]{3}",
        "[A-Z]{3}",
        f"{_DIGIT}{{2}}",
        "[ABCDEHLMPRST]",
        "[0-7LMNPQRST]" + _DIGIT,
        "[A-Z]",
        f"{_DIGIT}{{3}}",
        "[A-Z]",
    ]
)
_AFTER_LABEL = r"[\s:№#.=_/\"–—-]{0,6}(?:(?:nr|n)[\s.:]{1,3})?"
_FISCAL_LABEL = rf"(?i:(?:c\.? ?f\.?|cod(?:ice|\.) ?fisc(?:ale|\.)){_AFTER_LABEL})"
# Characters that are not seen, and those that a URL or a page's source spells out.
_DISGUISED = (
    r"\xad\n?|[\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff]|%(?:25)?[2-7][0-9A-Fa-f]"
    r"|&#[0-9]{2,3};|&#x[0-9A-Fa-f]{2};|&commat;|[＠\u2010\u2011]| ?[\[(](?i:at|chiocciola)[\])] ?"
)
_SAME = {"＠": "@", "\u2010": "-", "\u2011": "-"}
MAX_MAILBOX = 64  # characters before the @


@dataclass(frozen=True)
class Pattern:
    """`label` stands before the `code` and stays. Polars and `re` must read both alike."""

    kind: str
    code: str
    # How many of the match's letters and digits make a valid code; 0 if none do.
    valid: Callable[[str], int] | None = None
    label: str = ""


def _whole(is_valid: Callable[[str], bool]) -> Callable[[str], int]:
    return lambda code: len(code) * is_valid(code)


def _is_pesel(code: str) -> bool:
    return pesel.is_valid(code.zfill(11))  # a spreadsheet drops the zeros of those born in 2000 to 2009


def _fiscal_code_length(code: str) -> int:
    """Letters may stand for all of a code's digits, but then so may those of any long word."""
    return len(code) * (sum(map(str.isdigit, code)) >= 2)


def _iban_length(code: str) -> int:
    """The match may run on into the next words, so the country says where the account number ends."""
    layout = numdb.get("iban").info(code[:2])[0][1].get("bban", "")
    length = 4 + sum(map(int, re.findall(r"\d+", layout)))
    return length * (len(code) >= length and iban.is_valid(code[:length], check_country=False))


# A bare run of digits passes a check one time in ten, so the numeric codes need their label.
PATTERNS = [
    Pattern(EMAIL, r"[\w.%+-]++@[\w-]{1,63}(?:\.[\w-]{1,63}){0,6}\.[^\W\d_]{2,24}"),
    Pattern(IBAN, rf"(?i:[A-Z]{{2}}{_GAP}[0-9]{{2}}(?:{_GAP}[A-Z0-9]){{11,30}})", _iban_length),
    Pattern(
        TAX_CODE,
        f"(?i:{_FISCAL_CODE})",
        lambda code: _fiscal_code_length(code) * codicefiscale.is_valid(code),
    ),
    Pattern(TAX_CODE, _FISCAL_CODE.replace(_GAP, ""), _whole(codicefiscale.is_valid), _FISCAL_LABEL),
    Pattern(TAX_CODE, "[0-9]{9,11}", _whole(_is_pesel), f"(?i:PESEL{_AFTER_LABEL})"),
    Pattern(TAX_CODE, "[0-9](?:[ -]?[0-9]){9}", _whole(nip.is_valid), f"(?i:NIP{_AFTER_LABEL}(?:PL ?)?)"),
    Pattern(TAX_CODE, "[0-9]{12}", _whole(inn.is_valid), f"(?i:ИНН{_AFTER_LABEL})"),  # a firm's has 10 digits
]
# With one wrong character, a code that is called a tax code still gives away a name and a date of birth.
MISTYPED = Pattern(TAX_CODE, f"(?i:{_FISCAL_CODE})", _fiscal_code_length, _FISCAL_LABEL)
# In a column of its own, a number's label is the heading.
_CODE_HEADING = re.compile(r"pesel|инн|(?<![a-z])(?:nip|inn)(?![a-z])", re.IGNORECASE)
_IMAGE = re.compile(r"\.(?:png|jpe?g|gif|svg|webp)$", re.IGNORECASE)  # logo@2x.png


@cache
def _compiled(pattern: Pattern) -> re.Pattern[str]:
    # The look-ahead lets matches overlap: a look-alike must not swallow the start of a real code.
    if pattern.valid is None:
        return re.compile(rf"(?<![\w.%+-])({pattern.code})")
    return re.compile(f"(?={pattern.label}({pattern.code}))")


def _spans(text: str, pattern: Pattern) -> Iterator[tuple[int, int]]:
    for match in _compiled(pattern).finditer(text):
        if pattern.valid is None:
            if not _IMAGE.search(match[1]):
                yield max(match.start(), text.index("@", match.start()) - MAX_MAILBOX), match.end()
            continue
        places = [place for place, character in enumerate(match[1]) if character.isalnum()]
        if length := pattern.valid("".join(filter(str.isalnum, match[1])).upper()):
            start, end = match.start(1), match.start(1) + places[length - 1] + 1
            if not text[end : end + 1].isdigit() and _written_as_code(text, start, end):
                yield start, end


def _written_as_code(text: str, start: int, end: int) -> bool:
    """In prose such as "al 31 dicembre 2020 per un", one stretch in 97 passes an IBAN's check."""
    code = text[start:end]
    if code.isalnum():
        return not (code.isalpha() and text[end : end + 1].isalpha())
    cuts_a_word = text[start - 1 : start].islower() and code[0].islower()
    return not cuts_a_word and not re.search("[a-z]{4}", code)


def _sieve(pattern: Pattern) -> str:
    """What Polars seeks first, so that Python reads only the texts that may have a match."""
    if pattern.kind == EMAIL:
        return "@"
    if pattern.kind == IBAN:
        return rf"(?i:[A-Z]{{2}}{_GAP}[0-9]{{2}}(?:{_GAP}[A-Z0-9]){{0,8}}(?:{_GAP}[0-9]){{6}})"
    return pattern.label + pattern.code


def _undisguised(text: str) -> tuple[str, list[tuple[int, int]]]:
    """The text as it is read, and each place in it after which the written one is so much further on."""
    shifts = [(-1, 0)]

    def plain(found: re.Match[str]) -> str:
        written = found[0]
        read = html.unescape(unquote(unquote(written))) if written[0] in "%&" else _SAME.get(written, "")
        read = "@" if written[0] in " [(" else read
        further = shifts[-1][1]
        shifts.append((found.start() - further, further + len(written) - len(read)))
        return read

    return re.sub(_DISGUISED, plain, text), shifts


def _as_written(place: int, shifts: list[tuple[int, int]]) -> int:
    return place + shifts[bisect_left(shifts, (place, 0)) - 1][1]


def find(texts: pl.Series, patterns: list[Pattern] = PATTERNS) -> pl.DataFrame:
    """`row, kind, start, end` for each piece of personal data, in order."""
    # One pass for all the patterns rules out most texts.
    places = texts.str.contains("|".join([_DISGUISED, *map(_sieve, patterns)])).arg_true()
    texts = texts.gather(places)
    found = _found(texts, patterns)
    rows = texts.str.contains(_DISGUISED).arg_true().to_list()
    read = [_undisguised(texts[row]) for row in rows]
    plain = pl.Series([text for text, _ in read], dtype=pl.String)
    found += [
        (rows[at], kind, _as_written(start, read[at][1]), _as_written(end, read[at][1]))
        for at, kind, start, end in _found(plain, patterns)
    ]
    schema = {"row": pl.UInt32, "kind": pl.String, "start": pl.Int64, "end": pl.Int64}
    pieces = pl.DataFrame(found, schema, orient="row").sort(
        "row", "start", -pl.col("end"), maintain_order=True
    )
    pieces = pieces.with_columns(row=places.gather(pieces["row"]))
    return pieces.filter(pl.col("end") > pl.col("end").cum_max().shift(fill_value=0).over("row"))


def _found(texts: pl.Series, patterns: list[Pattern]) -> list[tuple[int, str, int, int]]:
    return [
        (row, pattern.kind, *span)
        for pattern in patterns
        for row in texts.str.contains(_sieve(pattern)).arg_true()
        for span in _spans(texts[row], pattern)
    ]


def holds_codes(column: pl.Series) -> bool:
    """Whether a whole column is one of PESEL, NIP or INN numbers, by its heading or by its check digits."""
    if not (column.dtype.is_numeric() or column.dtype == pl.String):
        return False
    cells = column.drop_nulls().unique(maintain_order=True).head(200).cast(pl.String)
    numbers = cells.str.replace_all(r"\.0$|[ -]", "").str.extract("^([0-9]{8,12})$").drop_nulls().to_list()
    if _CODE_HEADING.search(column.name):
        return bool(numbers)
    checks = (_is_pesel, nip.is_valid, lambda code: len(code) == 12 and inn.is_valid(code))
    passed = max(sum(map(check, numbers)) for check in checks)
    # One number in ten passes by chance, so a single one counts only with all its digits.
    return passed > len(cells) / 2 and (passed > 1 or len(numbers[0]) > 10)


def mask(texts: pl.Series) -> pl.Series:
    """The texts with "[tax code]", "[IBAN]" or "[e-mail]" in place of each piece of personal data."""
    if texts.dtype != pl.String:
        return texts
    rows, masked = [], []
    for (row,), found in find(texts, [*PATTERNS, MISTYPED]).group_by("row", maintain_order=True):
        text, pieces, done = texts[row], [], 0
        for _, kind, start, end in found.iter_rows():
            if start >= done:
                pieces += [text[done:start], MASKS[kind]]
            done = max(done, end)
        rows.append(row)
        masked.append("".join([*pieces, text[done:]]))
    return texts.clone().scatter(rows, masked) if rows else texts
