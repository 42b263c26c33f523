"""A corpus described: a few figures for a cell or the panel, and the card that a report gives it.

The card adds a fingerprint, and a methods paragraph written from what the corpus folder records.
"""

import hashlib
import json
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from corpuslab import __version__
from corpuslab.analyse.funnel import funnel
from corpuslab.analyse.groups import UNKNOWN, date_columns, date_ends, first_and_last, written
from corpuslab.errors import counted, listed
from corpuslab.index.annotation import Annotation
from corpuslab.index.build import Index
from corpuslab.language import tokenize
from corpuslab.store import ledger, recipes
from corpuslab.store.cache import Cache
from corpuslab.store.migrations import FORMAT
from corpuslab.store.shards import Shard
from corpuslab.store.views import StoredCorpus
from corpuslab.store.web import captures, harvests, searches, warc

if TYPE_CHECKING:
    import pandas as pd


@dataclass
class Summary:
    facts: dict[str, str]
    sources: pl.DataFrame  # source, documents, first, last: the largest first


@dataclass
class Card(Summary):
    funnel: "pd.DataFrame"
    methods: str
    identity: dict[str, Any]  # for the manifest


def _text_hashes(shard: Shard) -> pl.DataFrame:
    texts = shard.read(["text"], np.arange(shard.size))["text"].cast(pl.Binary).to_list()
    digests = b"".join(hashlib.sha256(text).digest()[:8] for text in texts)
    return pl.DataFrame(
        {"row": np.arange(shard.size, dtype=np.uint32), "hash": np.frombuffer(digests, "<u8")}
    )


def text_hashes(corpus: StoredCorpus) -> np.ndarray:
    tables = Cache(corpus, "hashes", 1).per_shard(_text_hashes, corpus.shards())
    return np.concatenate([np.empty(0, "<u8"), *(table["hash"] for table in tables.of_view())])


def _unlike_recipe(corpus: StoredCorpus) -> tuple[list[str], list[str]]:
    """The documents of a rebuilt corpus whose text is not the recipe's, and those that it lacks."""
    if not (wanted := recipes.rebuilt(corpus.folder)):
        return [], []
    digits = text_hashes(corpus).tobytes().hex()
    here = {id: digits[16 * at : 16 * at + 16] for at, id in enumerate(corpus.table(["id"])["id"])}
    changed = [id for id, digest in here.items() if id in wanted and not wanted[id].digest.startswith(digest)]
    return changed, [id for id in wanted if id not in here]


def fingerprint(corpus: StoredCorpus) -> str:
    """A hash of every document's text and metadata, whatever the order or the shards they lie in."""
    hashes = text_hashes(corpus)
    order = corpus.table(["id"])["id"].arg_sort()
    total = hashlib.sha256(hashes[order.to_numpy()].tobytes())
    for name in sorted(set(corpus.columns) - {"text"}):
        column = corpus.table([name]).to_series()
        column = column.list.join("\x1e") if isinstance(column.dtype, pl.List) else column.cast(pl.String)
        if column.count():
            total.update(json.dumps(name).encode())
            for part in column.gather(order).fill_null("").to_frame().iter_slices(100_000):
                total.update(part.to_series().str.join("\x1f").cast(pl.Binary).item() + b"\x1f")
    return total.hexdigest()[:32]


def summary(corpus: StoredCorpus) -> Summary:
    """It is quick: no text is read, and no index is built."""
    table = corpus.table(["source", "language", "characters", *date_columns(corpus)])
    empty, undated = (table["characters"] == 0).sum(), table["date"].null_count()
    span = " to ".join(dict.fromkeys(date or "none" for date in first_and_last(table)))
    languages = table["language"].fill_null("too short to tell").value_counts()
    commonest = languages.sort("count", "language", descending=[True, False]).head(6)
    facts = {
        "Documents": f"{table.height:,}" + (f", of which {empty:,} have no text" if empty else ""),
        "Characters": f"{table['characters'].sum():,}",
        "Dates": span + (f"; {undated:,} undated" if 0 < undated < table.height else ""),
        "Language": corpus.language,
        "Languages found": ", ".join(f"{name} {count:,}" for name, count in commonest.rows()) or "none",
    }
    index = Index(corpus)
    if index.shards and all(map(index.has, index.shards)):
        words = index.document_words().sum()
        annotation = Annotation(index)
        has = "lemmas" if annotation.lacks_tags() else "lemmas and tags"
        facts["Words"] = f"{words:,}, {'without' if annotation.missing() else 'with'} {has}"
    if corpus.generated:
        facts["Note"] = "This is generated practice text, not real data."
    sources = table.group_by(pl.col("source").fill_null(UNKNOWN)).agg(
        documents=pl.len(), **date_ends(table.columns)
    )
    sources = sources.select("source", "documents", written(sources, "first"), written(sources, "last"))
    return Summary(facts, sources.sort("documents", "source", descending=[True, False]))


def corpus_card(corpus: StoredCorpus) -> Card:
    """The summary with all else that a report says of its corpus."""
    identity = {
        "fingerprint": fingerprint(corpus),
        "documents": len(corpus),
        "language": corpus.language,
        "format": FORMAT,
        "models": _models(corpus),
    }
    seen = summary(corpus)
    facts = seen.facts | {"Fingerprint": str(identity["fingerprint"])}
    return Card(facts, seen.sources, funnel(corpus), _methods(corpus), identity)


def _scanned(corpus: StoredCorpus) -> int:
    if "ocr_pages" not in corpus.columns:
        return 0
    return int((corpus.table(["ocr_pages"]).to_series().cast(int, strict=False) > 0).sum())


def _models(corpus: StoredCorpus) -> dict[str, str]:
    """What made the text, the tokens and the tags."""
    converters = ledger.converters(corpus.folder)
    found = {"converter": f"version {listed(converters)}", "tokeniser": f"version {tokenize.VERSION}"}
    if _scanned(corpus):
        found["OCR"] = "Tesseract"
    folders = (corpus.path / "tokens").glob("*/annotation/*")
    if taggers := sorted({folder.name for folder in folders if any(folder.iterdir())}):
        found["tagger"] = listed(taggers)
    return found


def _collection(corpus: StoredCorpus) -> list[str]:
    folder = corpus.folder
    sentences = []
    if (asked := searches.totals(folder)).queries:
        sentences.append(
            f"We put {counted(asked.queries, 'query', 'queries')} "
            f"of {counted(asked.strategies, 'strategy', 'strategies')} "
            f"to {listed(asked.engines)}, keeping up to {asked.depth:,} results of each; "
            f"they gave {counted(asked.urls, 'distinct URL')}."
        )
    if harvested := harvests.spans(folder):
        sites = [f"{site} ({first} to {last})" if first else site for site, first, last in harvested]
        sentences.append(f"Articles were harvested from the archives of {listed(sites)}.")
    stored, first, last = warc.totals(folder)
    if stored:
        days = f"on {first[:10]}" if first[:10] == last[:10] else f"between {first[:10]} and {last[:10]}"
        sentences.append(f"The responses from {counted(stored, 'URL')} were stored {days} as WARC records.")
    if archived := [f"{count:,} from {name}" for name, count in captures.totals(folder)]:
        sentences.append(f"Pages that were gone were taken from a web archive: {listed(archived)}.")
    if wanted := len(recipes.rebuilt(folder)):
        changed, absent = map(len, _unlike_recipe(corpus.whole()))
        sentences.append(
            f"The corpus was rebuilt from a recipe of {counted(wanted)}: {wanted - changed - absent:,} have "
            f"the same text, {changed:,} have changed, and {absent:,} are missing."
        )
    if files := ledger.files_read(folder):
        sentences.append(f"We read {counted(files, 'local file')}.")
    return sentences


def _methods(corpus: StoredCorpus) -> str:
    """How the corpus was built, in sentences that can go into a paper."""
    table = corpus.table(["source", *date_columns(corpus)])
    dates = table["date"].drop_nulls()
    sentences = [f"The corpus was built with corpuslab {__version__}.", *_collection(corpus)]
    if "pages" in corpus.columns:
        sentences.append(
            "Text was extracted from PDF files with PDFium; lines were joined into paragraphs, "
            "and running headers, footers and signature notices were removed."
        )
    if scanned := _scanned(corpus):
        sentences.append(
            f"Pages with no usable text layer, in {counted(scanned, 'document')}, were read by OCR."
        )
    if excluded := ledger.excluded_count(corpus.folder):
        sentences.append(f"We excluded {counted(excluded, 'document')}, for reasons given in the funnel.")
    first, last = first_and_last(table)
    dated = ", dated" if dates.len() == table.height else f"; the {dates.len():,} with a date run"
    span = f"{dated} from {first} to {last}" if dates.len() else ""
    sentences.append(
        f"The result is {counted(table.height, 'document')} "
        f"from {counted(table['source'].n_unique(), 'source')}{span}."
    )
    sentences.append("Texts were split into tokens and sentences by corpuslab's rule-based tokeniser.")
    if tagger := _models(corpus).get("tagger"):
        what = "Lemmas" if Annotation(Index(corpus)).lacks_tags() else "Lemmas and parts of speech"
        sentences.append(f"{what} were assigned with {tagger}.")
    return " ".join(sentences)
