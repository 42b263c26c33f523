"""From converted files or parsed records to the rows of a shard."""

import datetime as dt
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from corpuslab.formats.content import Content
from corpuslab.language.identify import identify
from corpuslab.language.normalize import composed
from corpuslab.store.conditions import written
from corpuslab.store.shards import SCHEMA

# Control characters and byte-order marks carry no text, and XML and spreadsheets reject them.
UNWANTED = r"[\x00-\x08\x0b-\x1f\x7f\x{feff}\x{fffe}\x{ffff}]"
# A terminal's colours, cursor moves, titles and links.
TERMINAL_CODE = r"\x1b(?:\[[0-?]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\([0B])"
LINE_BREAK = r"\r\n?|[\x0b\x0c]"
ONE_LINE = ("title", "category", "subcategory", "author", "source")


def time_text(time: dt.time | None) -> str | None:
    return None if time is None else time.strftime("%H:%M:%S")


def with_written_dates(documents: pl.DataFrame) -> pl.DataFrame:
    """With each date as text that shows its precision: `1840`, `1900-05` or `2007-03-15`."""
    if "date_precision" not in documents.columns:
        return documents
    return documents.with_columns(written(documents)).drop("date_precision")


def text_column(name: str, values: Sequence[str | None]) -> pl.Series:
    """Strings with their accents composed, so that a word has one spelling."""
    return _strings(name, [value and composed(value) for value in values])


def _strings(name: str, texts: Sequence[str | None]) -> pl.Series:
    try:
        return pl.Series(name, texts, dtype=pl.String)
    except (UnicodeError, TypeError):  # half a surrogate pair, as in a text cut in the middle of an emoji
        whole = [
            value and value.encode("utf-16", "surrogatepass").decode("utf-16", "replace") for value in texts
        ]
        return pl.Series(name, whole, dtype=pl.String)


def tags_column(lists: Sequence[Sequence[str] | None]) -> pl.Series:
    # Polars makes a Series of each Python list, which is far slower than splitting strings.
    joined = text_column("tags", ["\x1f".join(tags) if tags else None for tags in lists])
    return joined.str.split("\x1f")


def document_rows(columns: Mapping[str, Sequence[Any] | pl.Series], language: str) -> pl.DataFrame:
    """Documents as they are stored: every column of SCHEMA, tidied, then the others."""
    texts = [text and composed(text) for text in columns["text"]]

    def series(name: str, values: Any) -> pl.Series:
        if isinstance(values, pl.Series):
            return values.alias(name)
        if name == "text":
            return _strings(name, texts)
        if name in ONE_LINE:
            return text_column(name, values)
        if name == "tags":
            return tags_column(values)
        return pl.Series(name, values, dtype=SCHEMA.get(name), strict=False)

    frame = pl.DataFrame([series(name, values) for name, values in columns.items()])
    frame = frame.with_columns(
        pl.lit(None, SCHEMA[name]).alias(name) for name in SCHEMA if name not in columns
    )
    text = pl.col("text").fill_null("")
    if _has_unwanted(frame["text"]):
        text = text.str.replace_all(LINE_BREAK, "\n").str.replace_all(f"{TERMINAL_CODE}|{UNWANTED}", "")
    one_line = pl.col(ONE_LINE).str.replace_all(TERMINAL_CODE, "")
    frame = frame.with_columns(
        pl.when(text.str.contains(r"\S")).then(text).otherwise(pl.lit("")).alias("text"),
        one_line.str.replace_all(rf"(?:{UNWANTED}|[\t\n])+", " ").str.strip_chars().replace("", None),
        pl.col("tags").fill_null([]),
    )
    # The texts as given, because to take them back from Polars is slow.
    given = zip(texts, frame["text"] != "", frame["title"], strict=True)
    samples = [text if has_text else title or "" for text, has_text, title in given]
    frame = frame.with_columns(
        pl.col("language").fill_null(pl.Series(identify(samples, language), dtype=pl.String)),
        characters=pl.col("text").str.len_chars().cast(pl.Int64),
    )
    return frame[[*SCHEMA, *(name for name in frame.columns if name not in SCHEMA)]]


def _has_unwanted(texts: pl.Series) -> bool:
    """Counting bytes is five times quicker than the pattern. In UTF-8, EF begins its last three."""
    data = np.frombuffer(texts.to_arrow(compat_level=pl.CompatLevel.oldest()).buffers()[2], np.uint8)
    below_space, breaks, tabs = map(np.count_nonzero, (data < 0x20, data == 0x0A, data == 0x09))
    may_have = below_space > breaks + tabs or (data == 0x7F).any() or (data == 0xEF).any()
    return bool(may_have and texts.str.contains(UNWANTED).any())


def content_rows(contents: Sequence[tuple[Content, dict[str, Any]]], language: str) -> pl.DataFrame:
    """The same for converted files, each with the columns that its converter cannot know."""
    rows = [one.extra | vars(one) | {"time": time_text(one.time)} | more for one, more in contents]
    names = dict.fromkeys(name for row in rows for name in row if name != "extra")
    return document_rows({name: [row.get(name) for row in rows] for name in names}, language)
