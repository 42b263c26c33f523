"""What keywords are measured against: another corpus, a frequency list, or the general language."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import polars as pl

from corpuslab.analyse.lexis.frequencies import frequencies
from corpuslab.errors import CorpusError, NoWordList
from corpuslab.formats.tables.columns import find_column
from corpuslab.formats.tables.read import read_table
from corpuslab.index.build import open_index
from corpuslab.index.counts import word_counts
from corpuslab.language.normalize import accents_restored, fold_case, wordfreq_spelling
from corpuslab.language.resources import word_list
from corpuslab.language.segmenters import SEGMENTERS
from corpuslab.language.tokenize import tokenize_texts
from corpuslab.store.folder import DATABASE
from corpuslab.store.views import StoredCorpus, require_corpus
from corpuslab.validate import require_number

Source: TypeAlias = (
    StoredCorpus | pd.DataFrame | pd.Series | Mapping[str, float] | str | os.PathLike[str] | None
)

ITEMS = ("item", "word", "lemma", "token", "term", "type", "form", "parola", "forma", "слово")
COUNTS = ("frequency", "freq", "count", "frequenza", "occorrenze", "частота")
FOLDED_UNITS = ("word", "lemma", "term", "stem")
WORDFREQ_NAMES = {"no": "nb", "tl": "fil", "bs": "sh", "hr": "sh", "sr": "sh"}
GENERAL_SIZE = 1_000_000_000  # wordfreq gives shares, not counts; they stand for a corpus this large


@dataclass
class Reference:
    name: str
    size: float
    counts: (
        pl.DataFrame
    )  # `item, reference_frequency`; and unless general, `reference_documents, is_countable`
    is_general: bool = False


def reference_for(
    corpus: StoredCorpus, source: Source, unit: str = "word", n: int = 1, size: float | None = None
) -> Reference:
    """The reference's counts, of this corpus's items at least."""
    if source is None or (isinstance(source, str) and source == "wordfreq"):
        if unit != "word" or n != 1:
            raise CorpusError(
                "wordfreq lists single words only. For lemmas or phrases, give a reference corpus."
            )
        return Reference("wordfreq", GENERAL_SIZE, _general_counts(corpus), is_general=True)
    if isinstance(source, str | os.PathLike) and Path(source).expanduser().is_dir():
        source = opened(source)
    if isinstance(source, StoredCorpus):
        if source.language != corpus.language:
            raise CorpusError(f"The reference has the language {source.language!r}, not {corpus.language!r}.")
        if not len(source):
            raise CorpusError("The reference corpus has no documents.")
        listed = frequencies(source, unit, n)
        counts = pl.from_pandas(listed).select(
            "item", reference_frequency="frequency", reference_documents="documents", is_countable=True
        )
        size = listed.attrs["total"] if size is None else size
        require_number("reference_size", size, least=listed["frequency"].sum(), whole=False)
        return Reference("the reference", float(size), counts)
    return _listed(source, corpus.language, unit, n, size)


def opened(corpus: StoredCorpus | str | os.PathLike[str]) -> StoredCorpus:
    """A corpus, or the one in a folder. A mistyped folder does not become a new, empty corpus."""
    if not isinstance(corpus, str | os.PathLike):
        require_corpus(corpus)
        return corpus
    if not (Path(corpus).expanduser() / DATABASE).is_file():
        raise CorpusError(f"There is no corpus in {corpus}. cl.ingest makes one from files.")
    return StoredCorpus(corpus)


def _listed(source: Any, language: str, unit: str, n: int, size: float | None) -> Reference:
    name = Path(source).name if isinstance(source, str | os.PathLike) else "the reference"
    table = _table(source, language)
    if (table.attrs.get("unit", unit), table.attrs.get("n", n)) != (unit, n):
        raise CorpusError(
            f"The reference counts unit={table.attrs['unit']!r}, n={table.attrs['n']}. Ask for the same."
        )
    item, count = find_column(table.columns, ITEMS), find_column(table.columns, COUNTS)
    if item is None or count is None:
        raise CorpusError(
            f"A frequency list needs the columns 'item' and 'frequency', not {list(table.columns)}."
        )
    table = table.dropna(subset=item)
    numbers = _numbers(table[count])
    if len(odd := table[count][~np.isfinite(numbers) | (numbers < 0)]) or not numbers.sum():
        raise CorpusError(
            f"The reference's frequencies must be counts{f', not {odd.iloc[0]!r}' if len(odd) else ''}."
        )
    if size is None:
        size = table.attrs.get("total") or _stated_size(table, numbers) or numbers.sum()
    require_number("reference_size", size, least=round(numbers.sum()), whole=False)
    words = pl.Series(table[item].astype("string"))
    counts = pl.DataFrame(
        {
            "item": fold_case(words, language) if unit in FOLDED_UNITS else words,
            "reference_frequency": numbers,
        }
    )
    documents = _numbers(table["documents"]) if "documents" in table else np.full(len(table), np.nan)
    counts = counts.with_columns(reference_documents=pl.Series(documents, nan_to_null=True))
    counts = counts.group_by("item").agg(pl.sum("reference_frequency"), pl.max("reference_documents"))
    is_countable = _is_countable(counts["item"], language, unit, n)
    return Reference(name, float(size), counts.with_columns(is_countable=is_countable))


def _is_countable(items: pl.Series, language: str, unit: str, n: int) -> pl.Series:
    """Whether our own lists could have each item. Another tool's `dell'anno` or `,` has not vanished."""
    fits = items.str.count_matches(" ") == n - 1
    if unit not in FOLDED_UNITS:
        return fits & (items != "")
    odd = (~items.str.contains(r"^[\pL ]+$") | (language in SEGMENTERS)).arg_true()
    sizes = np.diff(tokenize_texts(items.gather(odd), language).document_starts)
    return fits & items.str.contains(r"[\pL\pN]") & fits.clone().scatter(odd, pl.Series(sizes == n))


def _table(source: Any, language: str) -> pd.DataFrame:
    if isinstance(source, Mapping | pd.Series):
        return pd.DataFrame(source.items(), columns=["item", "frequency"])
    if isinstance(source, str | os.PathLike):
        table = read_table(source, [*ITEMS, *COUNTS], language).to_pandas()
        if table.shape[1] == 2 and (is_count := table.columns.str.isdigit()).sum() == 1:  # it has no header
            table = pd.concat([table.columns.to_frame().T, table]).set_axis(
                np.where(is_count, "frequency", "item"), axis=1
            )
        return table
    if not isinstance(source, pd.DataFrame):
        raise CorpusError(
            f"The reference must be a corpus, a frequency list or None, not a {type(source).__name__}."
        )
    return source


def _numbers(column: pd.Series) -> np.ndarray:
    if column.dtype.kind not in "iuf":
        cells = column.astype("string").str.strip()
        if cells.str.fullmatch(r"[1-9]\d{0,2}(?:[.,' \xa0]\d{3})+|\d+").all():  # thousands are marked
            cells = cells.str.replace(r"\D", "", regex=True)
        column = pd.to_numeric(cells, errors="coerce")
    return column.to_numpy(float, na_value=np.nan)


def _stated_size(table: pd.DataFrame, numbers: np.ndarray) -> int | None:
    """A list of our own that was cut short still shows the size of its corpus."""
    if "per_million" in table and (rate := _numbers(table["per_million"])[numbers.argmax()]) > 0:
        return max(round(numbers.max() * 1e6 / rate), round(numbers.sum()))
    return None


@cache
def _general(language: str) -> tuple[pl.DataFrame, float]:
    """wordfreq's `share` of each `key` when its list is tokenised as our corpora are, and its least share."""
    import wordfreq

    name = WORDFREQ_NAMES.get(language, language)
    if name not in wordfreq.available_languages():
        raise NoWordList(
            f"wordfreq has no list for {language!r}. Give a reference corpus or a frequency list."
        )
    bands = wordfreq.get_frequency_list(name)
    words = pl.Series([word for band in bands for word in band])
    shares = np.repeat(10 ** (-np.arange(len(bands)) / 100), [len(band) for band in bands])
    elided = words.str.contains("'", literal=True)  # it keeps "dell'anno" whole
    tokens = tokenize_texts(words.filter(elided), language)
    parts = pl.concat([words.filter(~elided), tokens.types.gather(tokens.ids)])
    flags = elided.to_numpy()
    weights = np.append(shares[~flags], np.repeat(shares[flags], np.diff(tokens.document_starts)))
    return pl.DataFrame({"key": _keys(fold_case(parts, language), language), "share": weights}).group_by(
        "key"
    ).sum(), float(shares.min())


def _keys(words: pl.Series, language: str) -> pl.Series:
    keys = wordfreq_spelling(words, language)
    return (
        keys.str.replace_all("ё", "е") if language == "ru" else keys
    )  # the dots are a matter of house style


def _as_compound(word: str, listed: set[str]) -> str:
    """With hyphens between the longest listed words that it is made of: 很-好."""
    parts = []
    while word and not word.isascii():
        size = next((size for size in range(min(len(word), 20), 0, -1) if word[:size] in listed), len(word))
        parts.append(word[:size])
        word = word[size:]
    return "-".join(filter(None, [*parts, word]))


def _general_counts(corpus: StoredCorpus) -> pl.DataFrame:
    """wordfreq's count of each word of the corpus, but for numbers and addresses, which it does not list.

    wordfreq cuts at hyphens and `&`, and drops the marks of `г.`, `l'`, `US$` and `km²`. So its count of `то`
    is divided as the corpus divides its own between `то`, `то.` and `что-то`. For a compound (its rarest
    part), a word with such a mark and a word that it lacks (its rarest), it gives only an upper limit: those
    that the corpus uses less are left out.
    """
    listed, least = _general(corpus.language)
    index = open_index(corpus)
    frequency = word_counts(index)[0]
    table = pl.DataFrame({"item": index.types, "own": frequency})
    table = table.filter(pl.col("own") > 0)
    has_habit = word_list(corpus.language, "words", "apostrophe_accents")
    spelt = accents_restored(table["item"]) if has_habit else table["item"]
    cut = spelt.str.replace_all(r"[/&#²³\p{Sc}]+", "-")
    table = table.with_columns(key=_keys(cut, corpus.language), is_marked=cut.str.contains(r"^['.-]|['.-]$"))
    if corpus.language in SEGMENTERS:  # wordfreq was cut by another segmenter
        keys = set(listed["key"])
        table = table.with_columns(
            key=pl.Series([_as_compound(key, keys) for key in table["key"]], dtype=pl.String)
        )
    parts = table.with_columns(key=pl.col("key").str.split("-"))
    parts = parts.with_columns(is_compound=pl.col("key").list.len() > 1).explode("key")
    own, share = pl.col("own"), pl.col("share")
    parts = parts.join(listed, on="key", how="left").with_columns(
        is_limit=pl.col("is_compound") | pl.col("is_marked") | share.is_null(),
        share=share.fill_null(least) * pl.when("is_compound").then(1).otherwise(own / own.sum().over("key")),
    )
    counts = parts.group_by("item").agg(own.first(), share.min(), pl.col("is_limit").any())
    known = counts.filter(
        ~pl.col("is_limit") | (own / int(frequency.sum()) > share),
        ~pl.col("item").str.contains(r"[\d@]|://|^www\.|\.(?:com|org|net)$"),
    )
    return known.select("item", reference_frequency=(pl.col("share") * GENERAL_SIZE).round(3))
