"""A recipe: all that is needed to make a corpus again, and none of its text."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import orjson
import polars as pl

from corpuslab import __version__
from corpuslab.errors import CorpusError, Refused
from corpuslab.formats import files
from corpuslab.formats.outputs import Batches, open_output
from corpuslab.formats.private import Scrubber, without_login
from corpuslab.formats.site_rules import SiteRule, parse_rule
from corpuslab.language.codes import known_code
from corpuslab.stages.fingerprints import sketch_of
from corpuslab.store import codes, labels, ledger, recipes, sources
from corpuslab.store.conditions import period_bounds
from corpuslab.store.ids import clean_url, digest_of
from corpuslab.store.shards import SCHEMA
from corpuslab.store.views import StoredCorpus
from corpuslab.store.web import harvests

FORMAT = 1
MAX_LINE, MAX_BYTES = 20_000_000, 3_000_000_000
MAX_CELL = 300  # characters. A longer cell of metadata may be a text in its own right, such as an abstract.
QUOTED_WORDS = 5  # so many words in a row that a cell shares with its text are given by their place
ECHOED_WORDS = 8
CODED_WORDS, CODED_CONTEXT = 5, 30
TYPES: dict[str, Any] = {
    "text": pl.String,
    "whole number": pl.Int64,
    "number": pl.Float64,
    "flag": pl.Boolean,
    "date": pl.Date,
    "list": pl.List(pl.String),
}
NO_METADATA = ("id", "text", "characters")
READING_OPTIONS = ("columns", "day_first", "decimal", "encoding")

# What each kind of line must look like. A tuple gives choices, a pattern a text, and {str: …} any keys.
Line = dict[str, Any]
TEXT, DIGEST, NUMBER = (str, None), re.compile("[0-9a-f]{32}"), (int, float)
HEAD = {
    "corpuslab": str,
    "language": str,
    "documents": int,
    "columns": {str: tuple(map(re.compile, TYPES))},
    "ocr": bool,
    "reading": {
        "columns": ({str: (str, int)}, None),
        "day_first": (bool, None),
        "decimal": TEXT,
        "encoding": TEXT,
    },
    "sites": [str],
    "label_classes": ([str], None),
    "label_samples": ({str: int}, None),
    "code_schemes": ({str: [str]}, None),
    "populations": ({str: (*NUMBER, None)}, None),
}
SEARCH = {
    **dict.fromkeys(["query", "engine", "options"], str),
    "requests": int,
    "strategies": [{"name": str, "depth": int, "place": TEXT, "term": TEXT}],
    "hits": [{"rank": int, "url": str}],
}
PAGE = {"url": str, "seen": TEXT, "bytes": TEXT, "site": TEXT, "days": [str], "copies": [str]}
CODE = {
    **dict.fromkeys(["scheme", "code", "coder", "time", "digest", "match"], str),
    **dict.fromkeys(["order", "start", "end"], int),
    "context": TEXT,
}
DOCUMENT = {
    "id": re.compile("d[0-9a-f]{16}"),
    "metadata": {str: (str, *NUMBER, bool, [str])},
    "left_out": ({str: {"digest": str, "pieces": [(str, {"start": int, "end": int})]}}, None),
    "fingerprint": {
        "digest": DIGEST,
        "characters": int,
        "sketch": re.compile("(?:[A-Za-z0-9+/]{4}){0,99}(?:[A-Za-z0-9+/]{2}[A-Za-z0-9+/=]=)?"),
    },
    "page": (PAGE, None),
    "labels": ([{"label": str, "labeller": str, "time": str, "order": int}], None),
    "codes": ([CODE], None),
}


@dataclass
class Recipe:
    head: Line
    rules: dict[str, SiteRule]
    searches: list[Line]
    documents: dict[str, Line]  # by id, in the corpus's order

    def metadata(self, cells: list[Line]) -> pl.DataFrame:
        """Some documents' metadata, in the columns and types that their corpus had."""
        kinds = {name: TYPES[kind] for name, kind in self.head["columns"].items()} | {
            name: kind for name, kind in SCHEMA.items() if name not in NO_METADATA and name[0] != "_"
        }
        columns = (
            pl.Series(name, [row.get(name) for row in cells], pl.String if kind == pl.Date else kind)
            for name, kind in kinds.items()
        )
        dates = (pl.col(name).str.to_date("%Y-%m-%d") for name, kind in kinds.items() if kind == pl.Date)
        return pl.DataFrame(list(columns)).with_columns(*dates, pl.col("tags").fill_null([]))


# Writing


def write_recipe(corpus: StoredCorpus, batches: Batches, path: Path) -> None:
    folder, given = corpus.folder, sources.every(corpus.folder)
    scrub = scrubber_for(corpus)
    ids = set(corpus.table(["id"])["id"])
    pages = {id: page for id, page in recipes.pages(folder).items() if id in ids}
    own = {url: url for page in pages.values() for url in (page["url"], *page["copies"])}
    searches = recipes.searches(folder, own)
    # What a search engine gives to everybody is no secret, though it may look like one.
    public = {hit["url"] for one in searches for hit in one["hits"]}

    def bare(text: str) -> str:
        return text if text in public else scrub(text)

    kinds = {name: _type_of(corpus.table([name])[name]) for name in corpus.columns if name not in NO_METADATA}
    tables = (json.loads(one.options) for one in given if one.kind == "table" and one.current)
    reading: Line = next(tables, {})
    sites = {page["site"] for page in pages.values()}
    head = {
        "recipe": FORMAT,
        "corpuslab": __version__,
        "language": corpus.language,
        "documents": len(ids),
        "columns": kinds,
        "ocr": not any("without OCR" in name for name in ledger.converters(folder)),
        "reading": {name: reading[name] for name in READING_OPTIONS if name in reading},
        "sites": [scrub(written) for name, _, written in harvests.rules(folder) if name in sites],
        **{name: folder.recall(name, None) for name in recipes.CHOICES},
    }
    given_labels, given_codes = _judgements(corpus)
    with open_output(path) as file:
        for line in [head, *(one | {"options": _without_login(one["options"])} for one in searches)]:
            file.write(orjson.dumps(line) + b"\n")
        for batch in batches(None):
            as_text = (
                pl.col(name).cast(pl.String) for name, kind in kinds.items() if kind in ("text", "date")
            )
            for row in batch.with_columns(as_text).iter_rows(named=True):
                id, text = row["id"], row["text"] or ""
                cells = {name: bare(cell) if isinstance(cell := row[name], str) else cell for name in kinds}
                if page := pages.get(id):
                    page |= {"url": bare(page["url"]), "copies": list(map(bare, page["copies"]))}
                coded = [_code(one, text) for one in given_codes.get(id, [])]
                more = {"page": page, "labels": given_labels.get(id), "codes": coded}
                line = _document(id, text, cells) | {name: one for name, one in more.items() if one}
                file.write(orjson.dumps(line) + b"\n")


def scrubber_for(*corpora: StoredCorpus, near: Iterable[Path] = ()) -> Scrubber:
    given = (Path(one.path) for corpus in corpora for one in sources.every(corpus.folder))
    return Scrubber([*near, *(corpus.path for corpus in corpora), *given])


def _type_of(column: pl.Series) -> str:
    return next((name for name, kind in TYPES.items() if column.dtype == kind), "text")


def _without_login(options: str) -> str:
    """A search's settings. Whatever follows `?` in its endpoint may be a key."""
    return Scrubber()(re.sub(r'("endpoint": "[^"?]*)[^"]*', r"\1", options))


def _judgements(corpus: StoredCorpus) -> list[dict[str, list[Line]]]:
    """The labels and the codes of each document."""
    given = labels.every_label(corpus.folder), codes.every_code(corpus)
    alias = without_login([*given[0]["labeller"], *given[1]["coder"]])
    found: list[dict[str, list[Line]]] = [defaultdict(list), defaultdict(list)]
    for by_id, table, id, person in zip(found, given, ["id", "document"], ["labeller", "coder"], strict=True):
        for row in table.with_columns(pl.col(person).replace(alias)).with_row_index("order").to_dicts():
            by_id[row.pop(id)].append(row)
    return found


def _code(given: Line, text: str) -> Line:
    """A coded line by its place. Of its words it keeps only a short match."""
    is_short = len(given["match"].split()) <= CODED_WORDS and given["match"] != " ".join(text.split())
    return {name: given.get(name) for name in CODE} | {
        "match": given["match"] if is_short else "",
        "context": None if given["lost"] else context_of(text, given["start"], given["end"]),
    }


def context_of(text: str, start: int, end: int) -> str:
    """A digest by which a coded match is found again in a text that has changed elsewhere."""
    return digest_of(text[max(start - CODED_CONTEXT, 0) : end + CODED_CONTEXT].encode())[:12]


def _document(id: str, text: str, cells: Line) -> Line:
    digest, flat = digest_of(text.encode()), text.replace("\n", " ")
    kept, left_out = {}, {}
    for name, cell in cells.items():
        may_quote = isinstance(cell, str) and name not in ("url", "name", "source")
        if may_quote and (pieces := _pieces(cell, flat)) != [cell]:
            left_out[name] = {"digest": digest_of(cell.encode())[:12], "pieces": pieces}
        elif cell not in (None, []) and cell == cell:  # JSON has no NaN
            kept[name] = cell
    fingerprint = {"digest": digest, "characters": len(text), "sketch": sketch_of(text, digest)}
    return {"id": id, "metadata": kept, "fingerprint": fingerprint} | (
        {"left_out": left_out} if left_out else {}
    )


def _pieces(cell: str, text: str) -> list[Any]:
    """A cell as its own words, and the places in the text of those that it quotes. Nothing if it is long."""
    pieces: list[Any] = []
    flat, done = cell.replace("\n", " "), 0
    if len(text) > 1 and len(text) <= len(cell) and (at := flat.find(text)) >= 0:
        pieces, done = [cell[:at], {"start": 0, "end": len(text)}], at + len(text)
    elif flat.count(" ") >= QUOTED_WORDS - 1:
        words = [word.span() for word in re.finditer(r"\S+", flat[: 10 * MAX_CELL])]
        for (start, _), (_, end) in zip(words, words[QUOTED_WORDS - 1 :], strict=False):
            if start >= done and (at := text.find(flat[start:end])) >= 0:
                while end < len(flat) and text[at + end - start : at + end - start + 1] == flat[end]:
                    end += 1
                pieces += [cell[done:start], {"start": at, "end": at + end - start}]
                done = end
    pieces = [one for one in [*pieces, cell[done:]] if one] or [cell]
    own = " ".join(one for one in pieces if isinstance(one, str))
    return [] if len(own) > MAX_CELL or _echoes(own, text) else pieces


def _echoes(cell: str, text: str) -> bool:
    """Whether a cell has a long run of the text's words in another case or with other punctuation."""
    words = re.findall(r"\w+", cell.lower())
    lower = text.lower() if len(words) >= ECHOED_WORDS else ""
    runs = (words[at : at + ECHOED_WORDS] for at in range(len(words) - ECHOED_WORDS + 1))
    return any(all(word in lower for word in run) and re.search(r"\W+".join(run), lower) for run in runs)


def cells_of(document: Line, text: str, found: Line) -> tuple[Line, list[str]]:
    """A document's metadata, given its text and what was `found` with it; and the cells that are lost."""
    cells, others = dict(document["metadata"]), []
    for name, given in (document.get("left_out") or {}).items():
        pieces = given["pieces"][:MAX_CELL]
        quoted = "".join(one if isinstance(one, str) else text[one["start"] : one["end"]] for one in pieces)
        cell = found.get(name) if isinstance(found.get(name), str) else None
        choices = (one for one in (cell, quoted.replace("\n", " "), quoted) if one)
        right = next((one for one in choices if digest_of(one.encode())[:12] == given["digest"]), None)
        cells[name] = right or cell
        others += [] if right else [name]
    return cells, others


# Reading


def read_recipe(path: Path) -> Recipe:
    """It may come from anybody, so all of it is checked before any is used."""
    lines = _lines(path)
    try:
        head: Any = next(lines, (0, None))[1]
        if not _fits(head, {"recipe": int}):
            raise Refused("its first line is not that of a recipe")
        if head["recipe"] > FORMAT:
            raise Refused("a later corpuslab wrote it, so upgrade yours")
        if not _fits(head, HEAD) or any(name in NO_METADATA or name[:1] in "_" for name in head["columns"]):
            raise Refused("its first line is damaged")
        known_code(head["language"])
        recipe = Recipe(head, {rule.name: rule for rule in map(parse_rule, head["sites"])}, [], {})
        for number, line in lines:
            if _fits(line, DOCUMENT) and line["id"] not in recipe.documents:
                recipe.documents[line["id"]] = line
            elif _fits(line, SEARCH):
                recipe.searches.append(
                    line | {"hits": [hit | {"url": clean_url(hit["url"])} for hit in line["hits"]]}
                )
            else:
                raise Refused(f"line {number} is damaged")
        if len(recipe.documents) != head["documents"]:
            raise Refused(f"it has {len(recipe.documents):,} of its {head['documents']:,} documents")
        _check_values(recipe)
    except (
        CorpusError,
        Refused,
        OSError,
        EOFError,
        TypeError,
        ValueError,
        OverflowError,
        pl.exceptions.PolarsError,
    ) as error:
        cause = str(error).partition("\n")[0][:200].rstrip(".")
        raise CorpusError(
            f"{path} cannot be read as a recipe: {cause}. cl.export writes one with format='recipe'."
        ) from None
    return recipe


def _lines(path: Path) -> Iterator[tuple[int, Any]]:
    size = 0
    with files.file_at(path).open() as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_LINE + 1), b""), start=1):
            if len(line) > MAX_LINE or (size := size + len(line)) > MAX_BYTES:
                raise Refused(f"a line may have {MAX_LINE:,} bytes, and the file {MAX_BYTES:,}")
            if line.strip():
                try:
                    yield number, orjson.loads(line.removeprefix(b"\xef\xbb\xbf"))
                except orjson.JSONDecodeError:
                    yield number, None


def _fits(value: Any, shape: Any) -> bool:
    if isinstance(shape, type):
        return type(value) is shape and not (isinstance(value, int) and abs(value) >= 2**63)
    if isinstance(shape, tuple):
        return any(_fits(value, one) for one in shape)
    if isinstance(shape, list):
        return isinstance(value, list) and all(_fits(one, shape[0]) for one in value)
    if isinstance(shape, dict):
        if not isinstance(value, dict):
            return False
        if str in shape:
            return all(_fits(one, shape[str]) for one in value.values())
        return all(_fits(value.get(key), one) for key, one in shape.items())
    return value is None if shape is None else isinstance(value, str) and bool(shape.fullmatch(value))


def _check_values(recipe: Recipe) -> None:
    documents = recipe.documents.values()
    recipe.metadata([one["metadata"] for one in documents])
    recipe.metadata([dict.fromkeys(one["left_out"], "") for one in documents if one.get("left_out")])
    for day in {day for one in documents for day in (one.get("page") or {}).get("days", [])}:
        period_bounds("A recipe's day", day)
    list(map(int, recipe.head.get("label_samples") or {}))
