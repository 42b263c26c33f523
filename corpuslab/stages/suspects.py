"""The last guard of `ingest` and `convert`: documents that were read without an error, but look wrong."""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from corpuslab.formats.words import has_word_list, is_word
from corpuslab.language import garbled
from corpuslab.language.resources import word_list
from corpuslab.language.segmenters import UNSPACED
from corpuslab.parallel import Workers
from corpuslab.store import ledger
from corpuslab.store.cache import Cache
from corpuslab.store.shards import Shard
from corpuslab.store.views import StoredCorpus

if TYPE_CHECKING:
    import pandas as pd

# Raise it when a check changes.
VERSION = 3
FILE_BYTES = "_file_bytes"  # a hidden column: the size of what a document was converted from
EMPTY, UNREAD, DOUBTFUL, SHORT, GARBLED, ENCODED, UNKNOWN_WORDS = (
    "empty",
    "unread pages",
    "doubtful pages",
    "far shorter than its file",
    "garbled encoding",
    "encoded data",
    "few known words",
)

# A text is short if it has fewer characters than this for a file of so many bytes, or for each page of a PDF.
SHORT_TEXT, LARGE_FILE, SHORT_PAGE = 150, 20_000, 100
BASE64 = r"(?:[A-Za-z0-9+/]{60}\s?){3}|(?:[A-Za-z0-9+/]{64,76}\s+){2}"
GLIMPSE, SAMPLES, SAMPLE_LENGTH = 200, 4, 250  # in characters
LEAST_WORDS, LEAST_KNOWN = 8, 0.35
_COUNTS = ["pages", "unread_pages", "doubtful_pages"]
_COLUMNS = ["id", "text", "characters", "language", *_COUNTS, FILE_BYTES]
_PUNCTUATION = "\"'()[]*.,:;!?«»‹›„“”‘’…¿¡।،؟"
_FIGURE = re.compile(r"[(€$+-]?\d[\d.,:;/%)€-]*|(\W|_)\1+")  # or a rule of dots or dashes


def suspects(corpus: StoredCorpus, *, workers: Workers = None) -> "pd.DataFrame":
    """Lists the documents that look misread, so that you can mend their files or exclude them.

    Columns: `id, reason, detail, name, url, title`. The reason is `empty`, `unread pages`,
    `doubtful pages`, `far shorter than its file`, `garbled encoding`, `encoded data` or `few known words`.
    `corpus.where(id=table)` is a view of them, and `corpus.exclude(table, "misread")` leaves them out.

    >>> cl.suspects(corpus)
    """
    found = _found(corpus, workers)
    about = corpus.table(["name", "url", "title"])[found["document"]]
    return corpus.result(found.select("id", "reason", "detail").hstack(about))


def with_suspects(
    fates: "pd.DataFrame",
    corpus: StoredCorpus,
    workers: Workers,
    *,
    sources: Sequence[int] = (),
    stage: str | None = None,
    checked: Mapping[str, pl.DataFrame] | None = None,
) -> "pd.DataFrame":
    """A stage's result, whose first row counts the suspects from some sources or that stage.

    `checked` has what `check_rows` gave for some shards as they were written, by their keys.
    """
    with corpus.folder.reading():
        ids = _found(corpus, workers, checked)["id"].to_list()
        count = ledger.count_among(corpus.folder, ids, sources, stage)
    is_first = np.arange(len(fates)) == 0
    fates = fates.assign(suspect_documents=is_first * count)
    return fates.assign(see=np.where(is_first, "cl.suspects(corpus)", "")) if count else fates


def _found(
    corpus: StoredCorpus, workers: Workers, checked: Mapping[str, pl.DataFrame] | None = None
) -> pl.DataFrame:
    cache, check = Cache(corpus, "suspects", VERSION, garbled.VERSION), partial(_check, corpus.language)
    nothing = pl.DataFrame(
        schema=dict.fromkeys(["reason", "detail", "id"], pl.String) | {"document": pl.UInt32}
    )
    return pl.concat([nothing, *cache.per_shard(check, corpus.shards(), workers, made=checked).of_view()])


def _check(language: str, shard: Shard) -> pl.DataFrame:
    return check_rows(language, shard.read(_COLUMNS, np.arange(shard.size)))


def check_rows(language: str, rows: pl.DataFrame) -> pl.DataFrame:
    """`row, reason, detail, id` for the suspects among some rows, each with the first reason that it has."""
    rows = rows.select(name if name in rows.columns else pl.lit(None).alias(name) for name in _COLUMNS)
    rows = rows.with_row_index("row")
    text, length, size = pl.col("text"), pl.col("characters"), pl.col(FILE_BYTES).cast(pl.Int64)
    pages, unread, doubtful = (  # a PDF's, not a table's own columns
        pl.when(size.is_not_null()).then(pl.col(name).cast(pl.Int64, strict=False)) for name in _COUNTS
    )
    is_short = ((length < SHORT_TEXT) & (size > LARGE_FILE)) | ((pages > 1) & (length < SHORT_PAGE * pages))
    # A table's records come too fast to be searched whole.
    rows = rows.with_columns(
        searched=pl.when(size.is_null()).then(_stretches(2, SAMPLE_LENGTH)).otherwise(text)
    )
    text = pl.col("searched")
    encoded = rows.filter(text.str.contains(BASE64)).select("row", detail=text.str.extract(f"({BASE64})"))
    # A line of dashes or a gene is long too, but is not of capitals, small letters and digits together.
    encoded = encoded.filter(*(pl.col("detail").str.contains(kind) for kind in ("[a-z]", "[A-Z]", "[0-9]")))
    found = {
        EMPTY: rows.filter(length == 0).select("row", detail=pl.lit("it has no text")),
        UNREAD: rows.filter(unread > 0).select(
            "row", detail=pl.format("{} of {}, which need ocr=True", unread, pages)
        ),
        DOUBTFUL: rows.filter(doubtful > 0).select(
            "row", detail=pl.format("{} of {}, whose words are in no word list", doubtful, pages)
        ),
        SHORT: rows.filter(is_short).select(
            "row", detail=pl.format("{} characters from {} bytes", length, size)
        ),
        GARBLED: garbled.find(rows["searched"]).rename({"example": "detail"}),
        ENCODED: encoded.with_columns(pl.col("detail").str.head(40) + "…"),
        UNKNOWN_WORDS: _with_few_known_words(rows, language),
    }
    table = pl.concat(
        one.select("row", pl.lit(reason).alias("reason"), "detail") for reason, one in found.items()
    )
    table = table.unique("row", keep="first", maintain_order=True).sort("row")
    return table.with_columns(rows["id"].gather(table["row"]))


def _stretches(count: int, size: int) -> pl.Expr:
    """So many evenly spread stretches of each text, or all of a short one."""
    text, length = pl.col("text"), pl.col("characters")
    spread = pl.concat_str([text.str.slice(length * at // count, size) for at in range(count)], separator=" ")
    return pl.when(length > count * size).then(spread).otherwise(text)


def _with_few_known_words(rows: pl.DataFrame, language: str) -> pl.DataFrame:
    """`row, detail`. A word is known in the corpus's language, or in the one that its document seems in."""
    text, length = pl.col("text"), pl.col("characters")
    # Looking words up is slow, so a text passes if a glimpse of its middle has some of the commonest.
    common = pl.Series(
        [word for word in word_list(language, "words", "stop_words") if len(word) > 1], dtype=pl.String
    )
    glimpse = text.str.slice(((length - GLIMPSE) // 2).clip(0), GLIMPSE).str.split(" ")
    seen = glimpse.list.eval(pl.element().filter(pl.element().is_in(common.implode()))).list.n_unique()
    is_own = pl.col("language").eq_missing(language)
    rows = rows.filter(length > 8 * LEAST_WORDS).filter(seen < pl.when(is_own).then(1).otherwise(3))
    sample = _stretches(SAMPLES, SAMPLE_LENGTH)
    # Addresses, figures and scripts without spaces say nothing either way.
    sample = sample.str.replace_all(rf"(?:https?://|www\.|[@#]\pL)\S+|{UNSPACED}|\p{{Hangul}}", " ")
    found = []
    for row, own, words in rows.select("row", "language", sample.alias("sample")).iter_rows():
        chunks = [chunk for chunk in words.split() if len(chunk) > 2 and not _FIGURE.fullmatch(chunk)]
        if len(chunks) < LEAST_WORDS or not has_word_list(language):
            continue
        best = 0
        for code in dict.fromkeys([language, own or language]):
            best = max(best, _known(chunks, code))
            if best >= LEAST_KNOWN * len(chunks):
                break
        else:
            found.append((row, f"{best} of {len(chunks)}, as in {' '.join(chunks[:6])[:60]}"))
    return pl.DataFrame(found, {"row": pl.UInt32, "detail": pl.String}, orient="row")


def _known(chunks: list[str], language: str) -> int:
    """How many are words, until there are enough. Of `l'anno` and `ex-wife` the longer part counts."""
    count = 0
    for chunk in chunks:
        count += is_word(max(re.split("['’-]", chunk.strip(_PUNCTUATION)), key=len) or chunk, language)
        if count >= LEAST_KNOWN * len(chunks):
            break
    return count
