"""Making a corpus again from its recipe, and telling which of its texts are still the same."""

import datetime as dt
import time
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import orjson
import polars as pl

from corpuslab.collect.archives import GONE_REASONS, WebArchive, web_archive
from corpuslab.collect.download import fetch_all
from corpuslab.collect.http.fetcher import Fetcher
from corpuslab.collect.http.outcomes import Outcome, keep
from corpuslab.errors import CorpusError, Refused, counted, listed
from corpuslab.formats.content import Content
from corpuslab.formats.documents import content_rows
from corpuslab.formats.files import existing
from corpuslab.formats.site_rules import Listing
from corpuslab.parallel import Workers, progress, worker_count
from corpuslab.stages import tidy
from corpuslab.stages.convert import named_with
from corpuslab.stages.converter import Item, Settings, convert_all, converter_names
from corpuslab.stages.fingerprints import similarity
from corpuslab.stages.ingest import FilePath, ingest
from corpuslab.stages.recipe import READING_OPTIONS, Line, Recipe, cells_of, context_of, read_recipe
from corpuslab.stages.suspects import FILE_BYTES
from corpuslab.store import codes, corrections, labels, ledger, recipes, shards, sources, versions
from corpuslab.store.ids import clean_url, digest_of, host_of
from corpuslab.store.ledger import COPY, Entry
from corpuslab.store.recipes import Rebuilt
from corpuslab.store.views import StoredCorpus
from corpuslab.store.web import captures, conversions, downloads, harvests, reasons, warc
from corpuslab.validate import as_list, require_flags

if TYPE_CHECKING:
    import pandas as pd

NOT_IN_RECIPE = "not in the recipe"
BEGUN = "rebuilding"  # the setting that marks a corpus as made from a recipe
NOTICE = "a notice in place of the page"
UNLIKE = 0.4  # a text that shares less with the recipe's may be another text altogether
NOTICE_CHARACTERS = 300
MAX_COMPARED = 200_000  # pairs of a missing record and a spare one
RESULT = {
    **dict.fromkeys(["url", "result"], pl.String),
    "similarity": pl.Float64,
    **dict.fromkeys(["origin", "detail", "name", "id"], pl.String),
}


def rebuild(
    corpus: StoredCorpus,
    recipe: FilePath,
    archive: str | None = None,
    delay: float = 1.0,
    *,
    files: "FilePath | Iterable[FilePath] | None" = None,
    recover_changed: bool = False,
    retry_all: bool = False,
    archive_endpoint: str | None = None,
    workers: Workers = None,
    **fetching: Any,
) -> "pd.DataFrame":
    """Makes someone's corpus again from its recipe, and says of each text whether it is still the same.

    The columns are `url, result, similarity, origin, detail, name, id`. `result` is `same`, `changed` or
    `lost`; `similarity` is about how much of a changed text is as it was. `origin` is `web`, `file` or the
    web archive's name. The documents get their ids, metadata, labels and codes back.

    With `archive="wayback"` or `"commoncrawl"`, a page that is gone is taken from the capture nearest the day
    on which the author fetched it; with `recover_changed`, so is a changed page, if that capture is the same.
    `files` are your copies of the author's own files or folders. A rerun goes on where the last one stopped.
    `fetching` takes the options of `Fetcher`, such as `proxy`.

    >>> cl.rebuild(cl.Corpus("corpora/theirs"), "theirs.recipe", archive="wayback")  # doctest: +SKIP
    """
    require_flags(recover_changed=recover_changed, retry_all=retry_all)
    worker_count(workers)
    if recover_changed and archive is None:
        raise CorpusError("recover_changed needs an archive to ask: archive='wayback' or 'commoncrawl'.")
    paths = [existing(one) for one in as_list(() if files is None else files)]
    given, corpus, folder = read_recipe(existing(recipe)), corpus.whole(), corpus.folder
    if (language := given.head["language"]) != corpus.language and not tidy.language_is_open(corpus):
        raise CorpusError(
            f"The recipe's corpus has the language {language!r}, and this one {corpus.language!r}. "
            "Rebuild it in a new folder."
        )
    with (
        folder.writing(),
        Fetcher(folder, delay, **fetching) as fetcher,
        web_archive(folder, archive, archive_endpoint, delay, fetching) as past,
    ):
        folder.set_language(language, stated=True)
        folder.remember(BEGUN, True)
        if paths:
            options = {name: given.head["reading"].get(name) for name in READING_OPTIONS}
            ingest(corpus, paths, workers, ocr=given.head["ocr"], skip=recipe, **options)
        run = _Rebuilding(corpus, given, workers)
        run.adopt(paths)
        run.fetch(fetcher, past, recover_changed=recover_changed, retry_all=retry_all)
        table = run.finish()
    if (
        lacking := table.filter(pl.col("url").is_null(), result="lost")["name"]
        .unique(maintain_order=True)
        .to_list()
    ):
        warnings.warn(
            f"{counted(len(lacking), 'file')} of the author's cannot be fetched, such as {lacking[0]}. "
            "Ask the author for them, and give their folder as `files` or --files.",
            stacklevel=4,
        )
    if (table["detail"] == _PRIVATE).any():
        warnings.warn(f"Some addresses were not asked for: {_PRIVATE}.", stacklevel=4)
    return corpus.result(table)


_PRIVATE = "a private address; if you trust the recipe, give allow_private=True or --allow-private"


class _Held(NamedTuple):
    """A document that the corpus has."""

    id: str
    digest: str
    url: str | None
    name: str | None
    shard: int
    row: int


def _url_of(document: Line) -> str | None:
    with suppress(Refused):
        return clean_url(str((document.get("page") or document["metadata"]).get("url") or ""))
    return None


def _digest(document: Line) -> str:
    return document["fingerprint"]["digest"]


def _said(document: Line) -> str:
    return digest_of(orjson.dumps([document["metadata"], document.get("left_out")]))


def _similarity(document: Line, text: str) -> float:
    if digest_of(text.encode()) == _digest(document):
        return 1.0
    return similarity(text, document["fingerprint"]["sketch"], _digest(document))


def _seen(document: Line) -> dt.date:
    """When the author had the page."""
    with suppress(ValueError):
        seen = (document.get("page") or {}).get("seen") or document["metadata"].get("date")
        return dt.datetime.fromisoformat(str(seen)).replace(tzinfo=None)
    return dt.date.today()


class _Rebuilding:
    def __init__(self, corpus: StoredCorpus, recipe: Recipe, workers: Workers) -> None:
        self.corpus, self.folder, self.recipe, self.workers = corpus, corpus.folder, recipe, workers
        self.documents = recipe.documents
        self.known = recipes.rebuilt(self.folder)
        self.urls = {id: url for id, one in self.documents.items() if (url := _url_of(one))}
        self.settings = Settings(corpus.language, recipe.head["ocr"])

    def _held(self) -> Iterator[tuple[_Held, str]]:
        """Each document with its text, even those that are excluded."""
        for shard in shards.present_shards(self.folder):
            for row, (id, url, name, text) in zip(
                shard.rows, shard.read(["id", "url", "name", "text"]).rows(), strict=True
            ):
                yield _Held(id, digest_of(text.encode()), url, name, shard.number, int(row)), text

    def _is_here(self, id: str) -> bool:
        return id in self.known and self.known[id].found is not None

    # What the corpus has already: from the user's files, or from an earlier run

    def adopt(self, paths: Sequence[Path]) -> None:
        held, folder = [one for one, _ in self._held()], self.folder
        matched = self._matched(held)
        self.known = {id: one for id, one in self.known.items() if id in matched}
        due = {
            id: one
            for id, one in matched.items()
            if (id, _digest(self.documents[id]), one.digest, _said(self.documents[id]))
            != self.known.get(one.id, Rebuilt("", ""))[:4]
        }
        from_files = {id for id, _, _ in sources.origins(folder, (one.id for one in due.values()))}
        renamed = {one.id: id for id, one in due.items() if one.id != id}
        checksums = versions.places(folder, (one.id for one in due.values())).select("id", "checksum")
        places = pl.DataFrame(list(due.values()), _Held._fields, orient="row", infer_schema_length=None)
        with folder.transaction():
            if due:
                places = places.with_columns(as_id=pl.Series(list(due))).join(
                    checksums, on="id", maintain_order="left"
                )
                for piece, rows in shards.in_pieces(shards.every_shard(folder), places):
                    origins = [
                        "file" if id in from_files else self.known[id].origin if id in self.known else "web"
                        for id in piece["id"]
                    ]
                    self._store(rows.with_columns(id=piece["as_id"]), origins, piece["checksum"])
            versions.retire(folder, renamed.keys() - matched.keys())
            recipes.rename(folder, renamed)
            self._set_aside_others(paths, matched.keys())

    def _matched(self, held: list[_Held]) -> dict[str, _Held]:
        """The document here that each of the recipe's is: by its text or, failing that, where it is from."""
        free, matched = {one.id: one for one in held}, {}
        names = Counter(one["metadata"].get("name") for one in self.documents.values())
        for fields in ("id digest", "digest url name", "digest url", "id", "digest", "url", "name"):
            having = defaultdict(list)
            for one in reversed(free.values()):
                having[tuple(getattr(one, field) for field in fields.split())].append(one)
            for id, document in self.documents.items() if free else ():
                own = document["metadata"] | {"id": id, "digest": _digest(document)}
                key = tuple(own.get(field) for field in fields.split())
                if id in matched or not any(key) or not (alike := having.get(key)):
                    continue
                # Two pages may have one text, or one name, and still be two.
                is_page = alike[-1].url and own.get("url") and fields in ("digest", "name")
                if not is_page and (fields != "name" or names[key[0]] == len(alike) == 1):
                    matched[id] = free.pop(alike.pop().id)
        return matched | self._edited_records(free, matched)

    def _edited_records(self, free: dict[str, _Held], matched: dict[str, _Held]) -> dict[str, _Held]:
        """An edited record with no address is the spare one of its table that is most like it."""
        missing = [id for id in self.documents if id not in matched and id not in self.urls]
        if not 0 < len(missing) * len(free) <= MAX_COMPARED:
            return {}
        pairs = [
            (score, id, one.id)
            for one, text in self._held()
            if one.id in free
            for id in missing
            if self.documents[id]["metadata"].get("name") == one.name
            if (score := _similarity(self.documents[id], text)) >= 0.7
        ]
        found: dict[str, _Held] = {}
        for _, id, other in sorted(pairs, reverse=True):
            if id not in found and other in free:
                found[id] = free.pop(other)
        return found

    def _set_aside_others(self, paths: Sequence[Path], matched: Iterable[str]) -> None:
        """The files may give documents that the author excluded, or never had."""
        folder, reasons = self.folder, corrections.exclusions(self.folder)
        read = [one.number for one in sources.every(folder) if any(map(Path(one.path).is_relative_to, paths))]
        others = (
            set(sources.records(folder, "source", read)["document"]) - self.documents.keys() - reasons.keys()
        )
        if others := set(versions.places(folder, others)["id"]):
            corrections.set_excluded(folder, others, NOT_IN_RECIPE)
        if back := [id for id in matched if reasons.get(id) == NOT_IN_RECIPE]:
            corrections.set_excluded(folder, back, None)

    # Pages

    def fetch(
        self, fetcher: Fetcher, past: WebArchive | None, *, recover_changed: bool, retry_all: bool
    ) -> None:
        folder, wanted = self.folder, {id: url for id, url in self.urls.items() if not self._is_here(id)}
        self._enlist(wanted)
        fetcher.trust_again("endpoint", "own")  # but no address of the recipe's: anybody may write one
        fetch_all(fetcher, downloads.missing(folder, wanted.values(), retry_all=retry_all), sees_through=True)
        doubtful = self._convert(wanted, least=UNLIKE)
        repeated = Counter(digest for digest, _ in doubtful.values())
        notices = {id for id, (digest, _) in doubtful.items() if digest is None or repeated[digest] > 1}
        self._convert(doubtful.keys() - notices, least=0)
        ledger.record(folder, (self._entry(id, "failed", NOTICE) for id in notices if doubtful[id][0]))
        if not past:
            return
        lost = {url for url, _, _ in captures.gone(folder, wanted.values(), GONE_REASONS)}
        gone = notices | {id for id, url in wanted.items() if url in lost}
        self._ask(past, gone, again=retry_all)
        self._convert(gone - notices, least=0)
        self._convert(notices, least=UNLIKE)
        changed = {id for id, one in self.known.items() if one.found != one.digest and one.origin == "web"}
        if not recover_changed:  # a few words with nothing of the text may be a notice too
            changed &= {id for id, (_, size) in doubtful.items() if size < NOTICE_CHARACTERS}
        before = recipes.responses(folder, (self.urls[id] for id in changed & self.urls.keys()))
        changed = {id for id in changed if self.urls.get(id) in before}
        self._ask(past, changed, again=retry_all)
        for id in self._convert(changed, least=1):
            conversions.go_back(folder, self.urls[id], before[self.urls[id]][1])

    def _enlist(self, wanted: dict[str, str]) -> None:
        folder, own = self.folder, {name for name, _, _ in harvests.rules(self.folder)}
        with folder.transaction():
            ledger.enlist(folder, wanted.values(), "download")
            for name in self.recipe.rules.keys() - own:
                harvests.keep_rule(folder, name, "", self.recipe.rules[name].written)
            for id, url in wanted.items():
                if listing := self._listing(id):
                    site = harvests.Archive(folder, listing.rule.name)
                    for day in listing.periods:
                        site.file([url], day)
                    site.claim(url)

    def _listing(self, id: str) -> Listing | None:
        page = self.documents[id].get("page") or {}
        rule = self.recipe.rules.get(page.get("site", ""))
        return Listing(rule, page["days"]) if rule else None

    def _ask(self, past: WebArchive, ids: Iterable[str], *, again: bool) -> None:
        wanted = {self.urls[id]: _seen(self.documents[id]) for id in sorted(ids)}
        fates = recipes.fates(self.folder, wanted)
        gone = {url: retry for url, _, retry in captures.gone(self.folder, wanted, GONE_REASONS)}
        title = f"Asking {past.title}" if wanted else None
        with warc.RawWriter(self.folder) as raw, progress(title, len(wanted), "URLs") as bar:
            for url, date in wanted.items():
                if again or all(
                    one.archive != past.name for one in captures.of_url(self.folder, url).values()
                ):
                    outcome = past.recovered(
                        Outcome(url, reason=fates[url][0], retry=gone.get(url, False)), date, again=again
                    )
                    if url in gone:
                        keep(outcome, raw)
                    elif outcome.packed:
                        raw.add(url, outcome.packed)
                bar.update()

    def _entry(self, id: str, *fate: Any, digest: str | None = None) -> Entry:
        listing = self._listing(id)
        converter = named_with(converter_names(self.settings.ocr)[0], listing and listing.rule)
        return Entry(self.urls[id], "convert", *fate)._replace(digest=digest, converter=converter)

    def _convert(self, ids: Iterable[str], least: float) -> dict[str, tuple[str | None, int]]:
        """Stores the pages that are at `least` so like the recipe's texts.

        Returns the digest and the length of each other's text; the digest is None if it has no text.
        """
        chosen, others = set(ids), dict[str, tuple[str | None, int]]()
        stored = recipes.responses(self.folder, (self.urls[id] for id in chosen))
        places = {
            id: warc.locate(self.folder, stored[url][0])
            for id, url in self.urls.items()
            if id in chosen and url in stored
        }
        items = (Item(id, place.length, place, listing=self._listing(id)) for id, place in places.items())
        batch: list[tuple[Content, Line]] = []

        def save() -> None:
            rows, taken = content_rows(batch, self.corpus.language), []
            for id, text in rows.select("id", "text").iter_rows():
                taken.append(_similarity(self.documents[id], text) >= least)
                if not taken[-1]:
                    others[id] = digest_of(text.replace(self.urls[id], "").encode()), len(text)
            self._store_pages(rows.filter(taken), stored)
            batch.clear()

        size, started = 0, time.monotonic()
        for id, converted in convert_all(items, self.settings, self.workers, len(places)) if places else ():
            url = self.urls[id]
            if not isinstance(converted.outcome, Content):
                others[id] = None, 0
                if not self._is_here(id):
                    ledger.record(self.folder, [self._entry(id, *converted.fate, digest=stored[url][1])])
                continue
            about = {"id": id, "url": url, "name": converted.name, "source": host_of(url)}
            batch.append(
                (
                    converted.outcome,
                    about | {"_checksum": int(stored[url][1][:15], 16), FILE_BYTES: converted.size},
                )
            )
            if shards.is_due(len(batch), size := size + len(converted.outcome.text), started):
                save()
                size, started = 0, time.monotonic()
        if batch:
            save()
        return others

    def _store_pages(self, rows: pl.DataFrame, stored: dict[str, tuple[int, str, str | None]]) -> None:
        entries = []
        for id, url in rows.select("id", "url").iter_rows():
            entries.append(self._entry(id, "done", None, None, id, digest=stored[url][1]))
            for copy in (self.documents[id].get("page") or {}).get("copies", []):
                with suppress(Refused):
                    entries.insert(0, Entry(clean_url(copy), "convert", "dropped", COPY, url, id))
        with self.folder.transaction():
            if rows.height:
                self._store(rows, [stored[url][2] or "web" for url in rows["url"]], 0)
            ledger.record(self.folder, entries)

    # Storing

    def _store(self, rows: pl.DataFrame, origins: Sequence[str | None], checksums: pl.Series | int) -> None:
        """Makes these rows the recipe's documents of those ids, with its metadata."""
        cells, notes = [], []
        for row, origin in zip(rows.iter_rows(named=True), origins, strict=True):
            document, found = self.documents[row["id"]], digest_of(row["text"].encode())
            own, others = cells_of(document, row["text"], row)
            detail = f"its {listed(others)} could not be restored" if others else None
            page = (document.get("page") or {}).get("bytes") or ""
            if found != _digest(document) and page[:15] == f"{row['_checksum']:015x}":
                detail = (
                    f"the page is the same, but corpuslab {self.recipe.head['corpuslab']} read it otherwise"
                )
            cells.append(own)
            notes.append(Rebuilt(row["id"], _digest(document), found, _said(document), origin, detail))
        metadata = self.recipe.metadata(cells)
        is_new = [self.known.get(one.id, Rebuilt("", "")).said != one.said for one in notes]
        self._correct(rows.filter(is_new), metadata.filter(is_new))
        kept = [name for name in rows.columns if name in ("id", "text", "characters") or name[0] == "_"]
        whole = rows.select(kept).hstack(metadata)
        order = [*shards.SCHEMA, *(name for name in whole.columns if name not in shards.SCHEMA)]
        shard = shards.write_shard(whole[order], self.folder.path / "documents")
        number = shards.enlist(self.folder, shard)
        versions.put(
            self.folder, rows.select("id", shard=number, row=pl.int_range(pl.len()), checksum=checksums)
        )
        recipes.keep(self.folder, notes)
        self.known |= {one.id: one for one in notes}

    def _correct(self, found: pl.DataFrame, metadata: pl.DataFrame) -> None:
        """Where the recipe overrules the source, that becomes a correction, which outlasts a rereading."""
        snapshot, changes = self.corpus.snapshot(), {}
        for column in metadata:
            own = found[column.name] if column.name in found.columns else column.clear(len(column))
            differs = (
                own.ne_missing(column)
                if own.dtype == column.dtype
                else own.is_not_null() | column.is_not_null()
            )
            if column.name in snapshot.correction_files:
                differs |= found["id"].is_in(snapshot.corrections(column.name)["id"].implode())
            if differs.any():
                changes[column.name] = pl.DataFrame({"id": found["id"], "value": column}).filter(differs)
        if changes:
            corrections.correct(self.folder, changes)

    def finish(self) -> pl.DataFrame:
        """Adds the labels, codes and searches, puts the documents in order, and tells what became of each."""
        folder, scores, coded = self.folder, {}, []
        wanted = {
            id for id, one in self.known.items() if one.found != one.digest or self.documents[id].get("codes")
        }
        for one, text in self._held() if wanted else ():
            if one.id in wanted:
                scores[one.id] = _similarity(self.documents[one.id], text)
                coded += [_placed(code, one, text) for code in self.documents[one.id].get("codes") or []]
        lost = [id for id in self.documents if not self._is_here(id)]
        coded += [
            _placed(code, _Held(id, "", None, None, 0, 0), "")
            for id in lost
            for code in self.documents[id].get("codes") or []
        ]
        fates = recipes.fates(folder, (self.urls[id] for id in lost if id in self.urls))
        self.known |= {
            id: Rebuilt(id, _digest(self.documents[id]), detail=self._why_lost(id, fates)) for id in lost
        }
        with folder.transaction():
            recipes.keep(folder, (self.known[id] for id in lost))
            self._add_judgements([row for _, row in sorted(coded, key=lambda one: one[0])])
            recipes.add_searches(folder, self.recipe.searches)
        tidy.tidy(self.corpus, self._in_order)
        rows = []
        for id, document in self.documents.items():
            _, digest, found, _, origin, detail = self.known[id]
            result = "lost" if found is None else "same" if found == digest else "changed"
            url, name = (document["metadata"].get(one) for one in ("url", "name"))
            rows.append(
                (url or self.urls.get(id), result, found and scores.get(id, 1.0), origin, detail, name, id)
            )
        return pl.DataFrame(rows, RESULT, orient="row")

    def _why_lost(self, id: str, fates: dict[str, tuple[str | None, str | None]]) -> str:
        if id not in self.urls:
            return f"no file here gives it: the author's was {self.documents[id]['metadata'].get('name')}"
        reason, detail = fates[self.urls[id]]
        return _PRIVATE if reason == reasons.PRIVATE else "; ".join(filter(None, [reason, detail]))

    def _add_judgements(self, coded: list[Line]) -> None:
        folder, head = self.folder, self.recipe.head
        given = [
            (one["order"], id, one) for id, line in self.documents.items() for one in line.get("labels") or []
        ]
        rows = [
            {"document": id} | {name: one[name] for name in labels.COLUMNS[1:]}
            for _, id, one in sorted(given, key=lambda one: one[0])
        ]
        recipes.put_judgements(folder, "labels", self.documents, rows)
        recipes.put_judgements(folder, "codes", self.documents, coded)
        for name in recipes.CHOICES:
            if (theirs := head.get(name)) is not None:
                own = folder.recall(name, type(theirs)())
                folder.remember(
                    name, theirs | own if isinstance(theirs, dict) else list(dict.fromkeys(theirs + own))
                )

    def _in_order(self, places: pl.DataFrame) -> pl.DataFrame:
        ranks = pl.DataFrame({"id": list(self.documents)}, {"id": pl.String}).with_row_index("rank")
        ranked = versions.places(self.folder, self.documents).join(ranks, on="id")
        places = places.join(ranked, on=["shard", "row"], how="left", maintain_order="left")
        return places.sort("rank", nulls_last=True, maintain_order=True).select("shard", "row")


def _placed(code: Line, document: _Held, text: str) -> tuple[int, Line]:
    """A code's order, and its row. A changed text must have its context just once, or it is lost."""
    start, size = code["start"], code["end"] - code["start"]
    line = codes.Line(document.id, code["digest"], start, code["end"], "", code["match"], "")
    tried = [start] if code["digest"] == document.digest else range(len(text)) if code.get("context") else []
    starts = [at for at in tried if context_of(text, at, at + size) == code.get("context")]
    if len(starts) == 1:
        line = codes.line_in(text, document.id, document.digest, (starts[0], starts[0] + size))
    return code["order"], {name: code[name] for name in ("scheme", "code", "coder", "time")} | line._asdict()
