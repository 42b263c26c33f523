"""The `convert` stage: raw responses to documents."""

import re
import time
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import unquote, urlsplit

import polars as pl

from corpuslab.errors import CorpusError
from corpuslab.formats.content import Content
from corpuslab.formats.documents import content_rows
from corpuslab.formats.site_rules import Listing, SiteRule, present_rules
from corpuslab.parallel import Workers
from corpuslab.stages import overlay, tidy
from corpuslab.stages.converter import (
    CRASHED,
    TIME_LIMIT,
    Converted,
    Item,
    Settings,
    convert_all,
    converter_names,
)
from corpuslab.stages.matching import ALIKE, ALIKE_IN_PLACE, ENDS, likeness
from corpuslab.stages.suspects import FILE_BYTES, with_suspects
from corpuslab.store import ledger, recipes, shards, sources, versions
from corpuslab.store.ids import document_id, host_of
from corpuslab.store.ledger import COPY, Entry
from corpuslab.store.views import StoredCorpus
from corpuslab.store.web import conversions, harvests
from corpuslab.store.web.conversions import Waiting
from corpuslab.store.web.reasons import BROWSER_CHECK, CONSENT_WALL, LOGIN_PAGE, NO_TEXT
from corpuslab.validate import require_flags, require_number

if TYPE_CHECKING:
    import pandas as pd

KEPT = "kept its earlier text"
NOTICE = "the site now gives one text at several URLs"
NOTHING_THERE = (NO_TEXT, LOGIN_PAGE, CONSENT_WALL, BROWSER_CHECK)
RECENT_REWRITES = 100


def convert(
    corpus: StoredCorpus, workers: Workers = None, *, ocr: bool = True, time_limit: float = TIME_LIMIT
) -> "pd.DataFrame":
    """Turns the downloaded responses into documents. `status, reason, inputs` say what became of them.

    The first row counts the `suspect_documents`, which look wrong; `cl.suspects` lists them.
    It needs no network, and does only what is new, changed, or was made by an older converter.
    A harvested page is read by its site's rule, and read again if that has been mended.
    `ocr=False` leaves scans out. A file, or a page of a PDF, gets `time_limit` seconds.

    >>> cl.convert(corpus)
    """
    require_flags(ocr=ocr)
    require_number("time_limit", time_limit, least=0.1, whole=False)
    corpus, folder, names = corpus.whole(), corpus.folder, converter_names(ocr)
    if ledger.is_empty(folder):
        raise CorpusError(
            f"Nothing has been downloaded into {corpus.path}. Run cl.download, cl.crawl or cl.harvest first; "
            "for files of your own, use cl.ingest."
        )
    with folder.writing():
        rules = present_rules(folder)
        current = [(site, named_with(name, rules.get(site))) for name in names for site in ["", *rules]]
        retried = CRASHED if time_limit > TIME_LIMIT else None
        run = _Conversion(corpus, Settings(corpus.language, ocr, time_limit), rules, workers)
        tried: set[str] = set()
        # A page that changed can send its former copies back to be converted, hence the loop.
        while pages := [one for one in conversions.waiting(folder, current, retried) if one.url not in tried]:
            tried.update(one.url for one in pages)
            run.convert(pages)
        if tried:
            tidy.follow_language(corpus)
            tidy.tidy(corpus)
        return with_suspects(ledger.summary(folder, stage="convert"), corpus, workers, stage="convert")


def named_with(converter: str, rule: SiteRule | None) -> str:
    """With the version of a site's rule in its converter's name, a mended rule redoes a page."""
    return f"{converter} with rule {rule.reading_version}" if rule else converter


class _Rewrite(NamedTuple):
    """A page whose new text is nothing like its old one."""

    url: str
    id: str
    old: str
    new: str
    old_digest: str
    was_taken: bool


class _Conversion:
    def __init__(
        self, corpus: StoredCorpus, settings: Settings, rules: dict[str, SiteRule], workers: Workers
    ) -> None:
        self.corpus, self.folder, self.settings, self.rules, self.workers = (
            corpus,
            corpus.folder,
            settings,
            rules,
            workers,
        )
        self.name = converter_names(settings.ocr)[0]
        self.rewrites = [_Rewrite(*one) for one in self.folder.recall("rewritten pages", [])]
        self._start_over()

    def _start_over(self) -> None:
        self.contents: list[tuple[Content, dict[str, Any]]] = []
        self.frames: list[pl.DataFrame] = []
        self.entries: list[Entry] = []
        self.replaced: list[str] = []  # documents whose bytes have changed
        self.retired: dict[str, str] = {}  # by URL
        self.kept: dict[str, str] = {}  # by URL: the digest of the response that stays
        self.size, self.started = 0, time.monotonic()

    def convert(self, pages: Sequence[Waiting]) -> None:
        if tidy.language_is_open(self.corpus):
            sample = [self._item(one) for one in pages[:: len(pages) // tidy.SAMPLED_FILES + 1]]
            blind = Settings(tidy.ANY_LANGUAGE, False, self.settings.time_limit)
            outcomes = (converted.outcome for _, converted in convert_all(sample, blind, self.workers))
            self.settings.language = tidy.language_of(
                [one.text for one in outcomes if isinstance(one, Content)]
            )
        self.ids = recipes.ids_at(self.folder) | sources.ids_at(self.folder, (one.url for one in pages))
        self.changing = {one.url for one in pages if self._has_changed(one)}
        self.first_with: dict[str, Entry | None] = {}  # by digest: the fate of the first URL with those bytes
        for page, converted in convert_all(self._items(pages), self.settings, self.workers, len(pages)):
            self._settle(page, converted)
            if len(self.contents) >= 200:  # while the workers go on
                self._make_rows()
            if shards.is_due(len(self.entries), self.size, self.started):
                self._save()
        self._save()

    @staticmethod
    def _has_changed(page: Waiting) -> bool:
        return bool(page.document) and page.earlier_digest not in (None, page.digest)

    def _item(self, page: Waiting) -> Item:
        item = Item(page, page.location.length, page.location)
        if page.site in self.rules:
            days = [page.day, *harvests.other_days(self.folder, page.url)]
            item.listing = Listing(self.rules[page.site], [day for day in days if day])
        return item

    def _items(self, pages: Sequence[Waiting]) -> Iterator[Item]:
        """Byte-identical responses are one document, so only the first is converted."""
        for page in pages:
            item, is_met = self._item(page), page.digest in self.first_with
            if not is_met:
                twin = conversions.twin(self.folder, page.url, page.digest)
                is_met = bool(twin)
                self.first_with[page.digest] = twin and Entry(twin[0], "convert", "done", document=twin[1])
            if is_met and not self._has_changed(page):
                item.data = None
            yield item

    def _settle(self, page: Waiting, converted: Converted) -> None:
        id, outcome = self.ids.get(page.url) or document_id(page.url), converted.outcome
        converter = named_with(self.name, self.rules.get(page.site or ""))
        entry = Entry(page.url, "convert", *converted.fate, digest=page.digest, converter=converter)
        first = self.first_with[page.digest]
        if (
            self._has_changed(page)
            and entry.status != "pending"
            and (why := self._why_kept(page, converted, first))
        ):
            self._keep(page.url, page.document == id, page.earlier_digest or "", why)
            return
        if first and first.document:
            entry = entry._replace(status="dropped", reason=COPY, detail=first.input, document=first.document)
            if page.document == id != first.document:
                self.retired[page.url] = id
        elif isinstance(outcome, Content):
            entry = entry._replace(document=id)
            about = {"id": id, "url": page.url, "name": converted.name, "source": host_of(page.url)}
            hidden = {"_checksum": int(page.digest[:15], 16), FILE_BYTES: converted.size}
            self.contents.append((outcome, about | hidden))
            self.size += len(outcome.text.encode("utf-8", "replace"))
        elif outcome is None and first:
            entry = first._replace(input=page.url, converter=converter)
        elif page.site in self.rules and entry.reason in NOTHING_THERE:  # whatever an earlier rule found
            self.retired[page.url] = id
        if self._has_changed(page) and page.document == id and entry.document:
            self.replaced.append(id)
        self.first_with[page.digest] = first if first and first.document else entry
        self.entries.append(entry)

    # A page that changed must not cost its article

    def _why_kept(self, page: Waiting, converted: Converted, twin: Entry | None) -> str | None:
        """Why a page's document stays as it is, if its new response is a failure or a notice."""
        assert page.document and page.earlier_digest
        if (place := versions.places(self.folder, [page.document])).is_empty():
            return None
        if not isinstance(converted.outcome, Content):
            return converted.fate[1]
        old = _excerpt(self.corpus.document(page.document, ["text"])["text"], page.url)
        new = _excerpt(converted.outcome.text, page.url)
        if likeness([old], [new])[0] >= ALIKE_IN_PLACE:
            return None
        rewrite = _Rewrite(page.url, place["id"][0], old, new, page.earlier_digest, False)
        self.rewrites = [one for one in self.rewrites[-RECENT_REWRITES:] if one.url != page.url]
        others = [one for one in self.rewrites if _is_one_notice(one, rewrite)]
        for other in (one for one in others if one.was_taken):
            self._undo(other)
        is_notice = bool(others or (twin and twin.document and twin.input not in self.changing))
        self.rewrites.append(rewrite._replace(was_taken=not is_notice))
        return NOTICE if is_notice else None

    def _keep(self, url: str, is_own: bool, digest: str, why: str) -> None:
        self.entries.append(
            Entry(url, "convert", *(("done", KEPT) if is_own else ("dropped", COPY)), why, digest=digest)
        )
        self.kept[url] = digest

    def _undo(self, rewrite: _Rewrite) -> None:
        """The first URL to give a notice could not be told from a page that was written anew."""
        self._save()
        self.rewrites[self.rewrites.index(rewrite)] = rewrite._replace(was_taken=False)
        self.first_with = {
            digest: None if one and one.input == rewrite.url else one
            for digest, one in self.first_with.items()
        }
        with self.folder.transaction():
            versions.put(self.folder, versions.earlier(self.folder, [rewrite.id]).tail(1))
            self._keep(rewrite.url, True, rewrite.old_digest, NOTICE)
            self._save()

    # Storing

    def _make_rows(self) -> None:
        if self.contents:
            self.frames.append(content_rows(self.contents, self.settings.language))
            self.contents = []

    def _save(self) -> None:
        self._make_rows()
        folder, shard = self.folder, None
        if self.frames:
            rows = self._under_users_columns(
                shards.stack(self.frames).unique("id", keep="last", maintain_order=True)
            )
            shard = shards.write_shard(rows, folder.path / "documents")
        with folder.transaction():
            # A document that a table gives too is not the page's to take away.
            given = {id for id, _, _ in sources.origins(folder, self.retired.values())}
            versions.retire(folder, set(self.retired.values()) - given)
            conversions.forget_documents(folder, self.retired)
            if shard:
                checksums = rows.select("id").join(
                    versions.places(folder, rows["id"]), on="id", how="left", maintain_order="left"
                )
                places = checksums.with_columns(
                    pl.col("checksum").fill_null(0),
                    shard=shards.enlist(folder, shard),
                    row=pl.int_range(pl.len()),
                )
                versions.put(folder, places)
            conversions.release_copies(folder, self.replaced)
            sources.read_again(folder, self.replaced)
            ledger.record(folder, self.entries)
            for url, digest in self.kept.items():
                conversions.go_back(folder, url, digest)
            folder.remember("rewritten pages", self.rewrites)
        self._start_over()

    def _under_users_columns(self, rows: pl.DataFrame) -> pl.DataFrame:
        origins = reversed(sources.origins(self.folder, rows["id"]) if self.ids else [])
        names = {id: source.name for id, place, source in origins if place}
        if (places := versions.places(self.folder, names)).is_empty():
            return rows
        present = shards.gather(shards.every_shard(self.folder), places)
        pages = places.select("id").join(rows, on="id", maintain_order="left")
        merged = overlay.with_page(present, pages, places["id"].replace_strict(names))
        together = shards.stack([rows.join(places, on="id", how="anti"), merged])
        return rows.select("id").join(together, on="id", maintain_order="left")


def _excerpt(text: str, url: str) -> str:
    """The ends of a text, without its own address, which a notice may name."""
    text = text if len(text) <= 2 * ENDS else text[:ENDS] + text[-ENDS:]
    path = urlsplit(url).path
    return re.sub(
        "|".join(map(re.escape, [url, unquote(url), *[path, unquote(path)] * (len(path) > 1)])), "", text
    )


def _is_one_notice(first: _Rewrite, second: _Rewrite) -> bool:
    """Whether two pages that differed now say the same, but perhaps for a time or a number."""
    if first.old == second.old:
        return False
    were, are = likeness([first.old, first.new], [second.old, second.new])
    return first.new == second.new or (are >= 0.9 and (were < ALIKE or 2 * len(second.new) < len(second.old)))
