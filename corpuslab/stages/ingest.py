"""The `ingest` stage: the user's own files, folders and tables to documents."""

import codecs
import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from corpuslab.errors import CorpusError, Refused
from corpuslab.formats import files
from corpuslab.formats.tables.columns import column_choices
from corpuslab.formats.tables.numbers import require_mark
from corpuslab.parallel import Workers, worker_count
from corpuslab.stages import tidy
from corpuslab.stages.convert import convert
from corpuslab.stages.converter import TIME_LIMIT, Settings
from corpuslab.stages.drafts import Drafts
from corpuslab.stages.matching import Gone
from corpuslab.stages.reading import Options, Reader, Reading, leaves, sample_texts
from corpuslab.stages.reconcile import Reconciliation
from corpuslab.stages.suspects import with_suspects
from corpuslab.stages.warc import take_responses
from corpuslab.store import ledger, sources, versions
from corpuslab.store.views import StoredCorpus
from corpuslab.store.web import conversions
from corpuslab.validate import require_flags, require_number

if TYPE_CHECKING:
    import pandas as pd

FilePath = str | os.PathLike[str]


def ingest(
    corpus: StoredCorpus,
    path: "FilePath | Iterable[FilePath] | pd.DataFrame",
    workers: Workers = None,
    *,
    sync: bool = False,
    columns: Mapping[str, str | int] | None = None,
    day_first: bool | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    ocr: bool = True,
    time_limit: float = TIME_LIMIT,
    skip: "FilePath | Iterable[FilePath]" = (),
) -> "pd.DataFrame":
    """Brings your own texts into the corpus: a file, a folder, a list of them or a DataFrame.

    Call it again whenever the files have changed or moved. It adds and updates, and a document keeps its id.
    With `sync=True` it also sets aside every ingested document that these files no longer give.
    A table's text is found by its cells, and other columns by their usual names. Otherwise give
    `columns={"text": "Body"}`, or a number: `{"text": 1}` is the second column. Where the file does not,
    `day_first` settles dates like 01/02/2024, and `decimal=","` numbers like 1.234.
    `skip` names files to pass over.

    `status, reason, inputs` say what became of the files; a table is one input. The first row also counts
    the `new_documents`, `changed_documents`, `same_documents`, and `missing_documents`: those that are no
    longer in their file. Its `text_column` names the columns that tables' texts were taken from.
    `suspect_documents` look wrong; `cl.suspects` lists them.

    >>> cl.ingest(corpus, "news.jsonl.gz")  # doctest: +SKIP
    """
    worker_count(workers)
    require_flags(sync=sync, ocr=ocr, **({} if day_first is None else {"day_first": day_first}))
    require_number("time_limit", time_limit, least=0.1, whole=False)
    require_mark(decimal)
    try:
        codecs.lookup(encoding or "utf-8")
    except LookupError:
        raise CorpusError(f"There is no encoding {encoding!r}. Try 'utf-8', 'cp1252' or 'cp1251'.") from None
    frame = path if hasattr(path, "columns") else None
    paths, chosen = (
        _paths(() if frame is not None else path),
        None if columns is None else column_choices(columns),
    )
    corpus, folder = corpus.whole(), corpus.folder
    with folder.writing():
        settings = Settings(corpus.language, ocr, time_limit)
        options = Options(settings, chosen, day_first, sync, workers, encoding, set(_paths(skip)), decimal)
        if tidy.language_is_open(corpus):
            blind = replace(options, settings=Settings(tidy.ANY_LANGUAGE, False, time_limit))
            settings.language = tidy.language_of(sample_texts(paths, frame, blind, tidy.SAMPLED_FILES))
        numbers, counts, readings = _ingest(corpus, paths, frame, options)
        if tidy.follow_language(corpus) != settings.language and len(corpus):
            settings.language = corpus.language  # which decides how encodings, dates and scans are read
            for reading in readings:
                reading.checked = {}
            readings += _ingest(corpus, paths, frame, options)[2]
        fates = ledger.summary(folder, sources=numbers)
        counts["missing"] = sources.count_missing(folder, numbers)
    totals: dict[str, list[Any]] = {
        f"{name}_documents": [count, *[0] * (len(fates) - 1)][: len(fates)] for name, count in counts.items()
    }
    for doubt in dict.fromkeys(f"{one.source.name}: {doubt}." for one in readings for doubt in one.doubts):
        warnings.warn(doubt, stacklevel=4)
    if texts := ", ".join(dict.fromkeys(name for one in readings for name in one.texts)):
        totals["text_column"] = [texts, *[""] * (len(fates) - 1)]
    checked = {key: table for one in readings for key, table in one.checked.items()}
    return with_suspects(fates.assign(**totals), corpus, workers, sources=numbers, checked=checked)


def _paths(given: Any) -> list[Path]:
    many = isinstance(given, Iterable) and not isinstance(given, str | bytes)
    return [files.existing(one) for one in (given if many else [given])]


def _ingest(
    corpus: StoredCorpus, paths: list[Path], frame: Any, options: Options
) -> tuple[list[int], dict[str, int], list[Reading]]:
    """Returns the numbers of the sources that the call was about, its counts, and what it read."""
    folder, known = corpus.folder, sources.every(corpus.folder)
    drafts = Drafts(folder)
    reader = Reader(drafts, options, known)
    try:
        readings = reader.read(paths) if frame is None else [reader.read_frame(frame)]
        outcome = Reconciliation(drafts, readings, known, Gone(paths, options.sync))
        if unread := outcome.unread:
            reader.read(paths, again=set(unread))
        new, changed, earlier = outcome.commit(corpus)
    except CorpusError:
        if not reader.has_converted and not drafts.left_over:
            drafts.clear()
        raise
    drafts.clear()
    same = sum(one.source.size for one in readings if one.source.current) - new - changed
    order = [one.source.number for one in readings]
    if not options.sync:
        tidy.tidy(corpus, partial(tidy.as_before, folder, earlier) if earlier.height else None)
    elif folder.recall("synced", None) != [order, folder.revision]:
        tidy.tidy(corpus, partial(tidy.as_in_sources, folder, order))
        folder.remember("synced", [order, folder.revision])
    has_lost_pages = options.sync and any(one.kind == "pages" for one in outcome.missed)
    if has_lost_pages or any(one.source.kind == "pages" for one in readings):
        # Format 1 noted neither that a file was a WARC nor which pages it gave.
        migrated = {one.number for one in known if one.kind == "other" and one.current}
        new += _take_pages(corpus, paths, readings, options, migrated)
    counts = {"new": new, "changed": changed, "same": max(same, 0)}
    return [*order, *(one.number for one in outcome.missed)], counts, readings


def _take_pages(
    corpus: StoredCorpus, paths: list[Path], readings: Sequence[Reading], options: Options, migrated: set[int]
) -> int:
    """Stores and converts the pages of WARC files, and returns how many documents that added."""
    folder, settings, before = corpus.folder, options.settings, len(corpus)
    wanted = {
        one.source.path: one
        for one in readings
        if one.source.kind == "pages" and (options.sync or not one.is_unchanged)
    }
    found = (file for path in paths for file in files.walk(path))
    urls: set[str] = set()
    digests: dict[str, str] = {}
    for file, _ in leaves(found, settings.language) if wanted else ():
        if reading := wanted.pop(file.input, None):
            number = reading.source.number
            try:
                with file.open() as stream:
                    pages, damage = take_responses(folder, stream, number, claim_all=number in migrated)
                reading.fate, reading.refused = (
                    ("done", None, f"{len(pages):,} responses"),
                    [("rest", one) for one in damage],
                )
            except Refused as refusal:
                pages = {}
                reading.fail("failed", refusal.reason, refusal.detail)
            with folder.transaction():
                ledger.rewrite(folder, {number: reading.entries()})
                sources.save(folder, [reading.source._replace(stamp=file.stamp)])
            urls.update(pages)
            digests |= {url: digest for url, digest in pages.items() if digest}
    if options.sync:
        conversions.follow_files(folder, digests)
    convert(corpus, options.workers, ocr=settings.ocr, time_limit=settings.time_limit)
    added = max(len(corpus) - before, 0)
    if options.sync:
        with folder.transaction():
            ids = conversions.set_aside(folder, urls)
            versions.retire(folder, ids)
            conversions.release_copies(folder, ids)
        convert(corpus, options.workers, ocr=settings.ocr, time_limit=settings.time_limit)
    return added
