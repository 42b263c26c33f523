"""The second half of `ingest`: which documents follow from what was read, and storing them at one stroke.

Records with one key are one document. It takes the id that those records had before, and its row from the
first of them. Only the documents that the call can have touched are looked at.
"""

import json
import re
from collections.abc import Iterable, Iterator, Sequence

import polars as pl

from corpuslab.index.merge import carry_over
from corpuslab.stages import overlay
from corpuslab.stages.drafts import Drafts
from corpuslab.stages.matching import Gone, Matcher, is_owner, one_to_one
from corpuslab.stages.reading import Reading
from corpuslab.store import corrections, ledger, shards, sources, versions
from corpuslab.store.identity import RECORD
from corpuslab.store.ids import document_id
from corpuslab.store.ledger import CLASH, COPY, MERGED, REPEAT, SET_ASIDE
from corpuslab.store.logins import has_hidden_key, keys_hidden
from corpuslab.store.shards import Shard
from corpuslab.store.sources import Source
from corpuslab.store.views import StoredCorpus
from corpuslab.store.web import conversions

col = pl.col
IS_FILE = col("place").is_null()
EARLIER = ("key", "said", "fingerprint", "checksum")


class Reconciliation:
    """Works out the changes. If `unread` then names files, their rows must be drafted before `commit`."""

    def __init__(
        self, drafts: Drafts, readings: Sequence[Reading], known: Sequence[Source], gone: Gone
    ) -> None:
        self.drafts, self.folder, self.readings, self.sync = drafts, drafts.folder, readings, gone.sync
        self.matcher = Matcher(drafts, known)
        self.matcher.match(readings, gone)
        self.before = self.matcher.known
        self.read = [one for one in readings if not one.is_unchanged]
        self.recut = self._recut()
        free = self.matcher.free.values()
        self.missed = [one for one in free if gone.is_sought(one) or one.number in self.recut]
        self.sources = self.before | {one.number: one._replace(current=False) for one in self.missed}
        self.sources |= {one.source.number: self._remembered(one.source) for one in readings}
        self.ranks = {one.source.number: rank for rank, one in enumerate(readings)}

        self.records = self._with_ids(self._gathered())
        self.stored = self.drafts.stored(self.ids)
        self.now = versions.places(self.folder, self.ids).select(document="id", stored="checksum")
        self.records = self._with_reasons(_with_remnants(self._with_owners(self.records)))
        is_retired = ~col("is_given") & (col("is_merged") | self.sync)
        self.retired = self.records.filter(is_retired)["document"].unique()
        self.changes = self._changes()

    def _remembered(self, source: Source) -> Source:
        """A file that cannot be read today keeps its records, and a table its options, for when it can."""
        old = self.before.get(source.number)
        if source.current or not old or source.kind == "document":
            return source
        return source._replace(kind=old.kind, options=old.options, size=old.size)

    def _recut(self) -> dict[int, int]:
        """The sources that a newer reader has cut into other documents, each with its successor.

        What they gave before has not left its file, and must not count beside the new documents.
        """
        giving = [one.source for one in self.read if one.source.current and one.source.size]
        olds = {one: self.before[one.number] for one in giving if one.number in self.before}
        recut = {
            now.number: now.number
            for now, old in olds.items()
            if old.digest == now.digest and _reader(old) != _reader(now)
        }
        # The chapters of a book, which was once read as an archive.
        books = {old.path: now.number for now, old in olds.items() if now.kind == "document"}
        for old in self.matcher.free.values() if books else ():
            for path in books.keys() & (old.path[: cut.start()] for cut in re.finditer("/", old.path)):
                recut[old.number] = books[path]
        return recut

    # The records: those just read, then all others of the same documents

    def _gathered(self) -> pl.DataFrame:
        """With `was`, the document that each belonged to, and `earlier_…`, what its source then said."""
        giving = [one for one in self.read if one.source.current]
        self.old = sources.records(self.folder, "source", [one.source.number for one in giving])
        new = self._continuing([one for one in giving if one.record or one.records is not None])
        absent = self.old.join(new, left_on="number", right_on="continues", how="anti").with_columns(
            present=False, was_there="present"
        )

        lapsed = [
            n
            for n, one in self.sources.items()
            if not one.current and n in self.before and (self.sync or self.before[n].current)
        ]
        ids = [self.old["document"], sources.records(self.folder, "source", lapsed)["document"]]
        ids.append(pl.Series(sources.unsettled(self.folder) if self.sync else [], dtype=pl.String))
        if not ledger.is_empty(self.folder):
            unknown = new.filter((col("key") != col("earlier_key")).fill_null(True))
            ids += [
                sources.records(self.folder, "key", unknown["key"].drop_nulls())["document"],
                unknown["document"],
            ]
        digests = {one.source.digest: one.source.number for one in giving if one.record and one.source.digest}
        self.twins = {
            digests[digest]: id for digest, id in conversions.with_bytes(self.folder, digests).items()
        }
        self.ids = pl.concat([*ids, pl.Series(list(self.twins.values()), dtype=pl.String)]).unique().to_list()
        self.pages = pl.Series(conversions.downloaded(self.folder, self.ids), dtype=pl.String).implode()

        others = sources.records(self.folder, "document", self.ids).join(self.old, on="number", how="anti")
        kept = pl.concat([absent, others.with_columns(was_there="present")]).with_columns(
            was="document",
            was_owner=is_owner(),
            earlier_reason="reason",
            **{f"earlier_{name}": name for name in EARLIER},
        )
        current = [number for number, one in self.sources.items() if one.current]
        is_there = col("present") & col("source").is_in(current)
        rank = col("source").replace_strict(self.ranks, default=None, return_dtype=pl.Int64)
        # A table outside the call cannot be asked for its rows. A whole file's row is in the corpus.
        return (
            pl.concat([new.drop("continues"), kept], how="diagonal_relaxed")
            .with_columns(rank=rank, is_there=is_there, is_active=is_there & (rank.is_not_null() | IS_FILE))
            .sort("rank", "source", "ordinal", nulls_last=True)
        )

    def _continuing(self, readings: list[Reading]) -> pl.DataFrame:
        """The records just read, each with what is known of the one that it `continues`."""
        whole = [(one.source.number, *one.record) for one in readings if one.record]
        own = self.old.filter(IS_FILE).sort(~is_owner(), ~col("present")).unique("source", keep="first")
        parts = [
            pl.DataFrame(whole, schema={"source": pl.Int64, **RECORD}, orient="row").join(
                own.select("source", continues="number"), on="source", how="left"
            )
        ]
        by_source = self.old.filter(~IS_FILE).partition_by("source", as_dict=True)
        for reading in readings:
            if (records := reading.records) is not None:
                if (old := by_source.get((reading.source.number,))) is not None:
                    pairs = self.matcher.paired(reading, old).select(ordinal="new", continues="old")
                    records = records.join(pairs, on="ordinal", how="left")
                parts.append(records.with_columns(source=pl.lit(reading.source.number, pl.Int64)))
        earlier = self.old.select(
            continues="number",
            was="document",
            was_owner=is_owner(),
            **{f"earlier_{name}": name for name in EARLIER},
        )
        new = pl.concat(parts, how="diagonal").join(earlier, on="continues", how="left")
        return new.with_columns(
            col("was_owner").fill_null(False), number=pl.lit(None, pl.Int64), present=True, is_new=True
        )

    # Their documents

    def _with_ids(self, records: pl.DataFrame) -> pl.DataFrame:
        """Sets the `document` of the active records."""
        is_keyed = col("is_active") & col("key").is_not_null()
        active = records.filter(is_keyed)
        is_same = col("key") == col("earlier_key")
        strength = (
            pl.when(col("is_active") & col("was_owner"))
            .then(pl.when(is_same).then(0).otherwise(1))
            .when(~col("is_active") & col("is_there"))
            .then(2)
            .otherwise(pl.when("is_active").then(3).otherwise(4))
        )
        claims = records.filter(
            col("key").is_in(active["key"].implode()), ~(IS_FILE & col("was").is_in(self.pages))
        )
        pages = pl.DataFrame(list(self.twins.items()), {"source": pl.Int64, "was": pl.String}, orient="row")
        twins = active.select("source", "key").join(pages, on="source").drop("source")
        ranked = pl.concat(
            [twins, claims.drop_nulls("was").sort(strength, maintain_order=True).select("key", "was")]
        )
        chosen = one_to_one(ranked, "key", "was").select("key", id="was")

        fresh = active.join(chosen, on="key", how="anti", maintain_order="left").unique(
            "key", keep="first", maintain_order=True
        )
        taken = pl.concat([records.filter(col("key").is_not_null())["was"].drop_nulls(), chosen["id"]])
        chosen = pl.concat([chosen, self._unused(fresh.select("key", id="document"), taken)])
        records = records.join(chosen, on="key", how="left", maintain_order="left")
        records = records.with_columns(origin=pl.coalesce("was", pl.when(IS_FILE).then("document")))
        return records.with_columns(document=pl.when(is_keyed).then("id").otherwise("document")).drop("id")

    def _unused(self, wishes: pl.DataFrame, taken: pl.Series) -> pl.DataFrame:
        """Each key's id as wished or, where another document has that, one made from the key."""
        while (is_taken := wishes["id"].is_in(taken.implode()) | ~wishes["id"].is_first_distinct()).any():
            others = pl.Series(document_id(f"{id} {key}") for key, id in wishes.filter(is_taken).iter_rows())
            wishes = wishes.with_columns(wishes["id"].clone().scatter(is_taken.arg_true(), others))
            taken = pl.concat([taken, sources.records(self.folder, "document", others)["document"]])
        return wishes

    def _with_owners(self, records: pl.DataFrame) -> pl.DataFrame:
        """Adds whether each record `holds` its document so far, and whether it `owns` it from now on."""
        records = records.with_row_index("at").join(
            self.now, on="document", how="left", maintain_order="left"
        )
        is_fresh = col("checksum").ne_missing(col("earlier_checksum")) | (col("was") != col("document"))
        holds = col("was_owner") & (col("was") == col("document"))
        is_outdated = col("source").is_in(list(self.recut)) & col("was_there") & holds & ~col("is_there")
        records = records.with_columns(
            is_fresh=is_fresh, holds=holds.fill_null(False), is_merged=is_outdated.fill_null(False)
        )
        # Without sync, a file that is out of reach keeps its document until another brings news of it.
        candidates = records.filter("is_active", ~(IS_FILE & col("document").is_in(self.pages)))
        first = candidates.sort(~col("has_text"), maintain_order=True).unique(
            "document", keep="first", maintain_order=True
        )
        holders = (
            records.filter("holds", ~col("is_merged"), col("stored").is_not_null())
            .sort(~col("is_there"))
            .unique("document", keep="first")
        )
        owners = first["at"]
        if not self.sync and holders.height:
            both = holders.join(first, on="document", how="left", suffix="_first")
            is_other = col("fingerprint") != col("fingerprint_first")
            is_news = col("is_fresh_first") & is_other & (col("has_text_first") >= col("has_text"))
            yields = (is_news | (~is_other & ~col("is_there"))).fill_null(False)
            staying = both.filter(~yields)
            owners = pl.concat([first.join(staying, on="document", how="anti")["at"], staying["at"]])
        return records.with_columns(owns=col("at").is_in(owners.implode()))

    def _with_reasons(self, records: pl.DataFrame) -> pl.DataFrame:
        """Adds whether anything gives each record's document, and the `reason` why the record does not."""
        owner = records.filter("owns").select("document", owners_said="said")
        records = records.join(owner, on="document", how="left", maintain_order="left")
        is_given = col("owners_said").is_not_null() | col("document").is_in(self.pages)
        lapses = col("holds") & ~is_given
        reason = (
            pl.when("owns")
            .then(None)
            .when(col("is_merged") | (lapses & col("earlier_reason").eq_missing(MERGED)))
            .then(pl.lit(MERGED))
            .when(lapses)
            .then(pl.lit(SET_ASIDE) if self.sync else col("earlier_reason"))
            .when(IS_FILE)
            .then(pl.lit(COPY))
            .when(col("has_url") & (col("said") != col("owners_said")))
            .then(pl.lit(CLASH))
            .otherwise(pl.lit(REPEAT))
        )
        return records.with_columns(reason=reason, is_given=is_given)

    def _changes(self) -> pl.DataFrame:
        """The documents whose rows may have to be written."""
        giving = self.records.filter("owns", "is_active")
        is_stale = col("checksum").ne_missing(col("stored"))
        is_due = col("stored").is_null() | (is_stale & (self.sync | col("is_fresh") | ~col("holds")))
        # A whole file's row also changes with the file's name and folder.
        giving = giving.with_columns(is_due=is_due).filter(col("is_due") | (IS_FILE & ~is_stale))
        return giving.select(
            "source",
            "rank",
            "ordinal",
            "checksum",
            "is_due",
            "said",
            "earlier_said",
            id="document",
            is_file=IS_FILE,
            is_added=col("stored").is_null(),
            is_changed=col("is_due")
            & col("stored").is_not_null()
            & col("fingerprint").ne_missing(col("earlier_fingerprint"))
            & is_stale,
        )

    @property
    def unread(self) -> list[str]:
        """The files that were passed over as unchanged, but now give a document that another gave before."""
        lacking = self.drafts.find(self.changes, self.stored).filter(
            col("shard").is_null(), col("rank").is_not_null()
        )
        return [self.sources[number].path for number in lacking["source"].unique()]

    # Storing

    def commit(self, corpus: StoredCorpus) -> tuple[int, int, pl.DataFrame]:
        """Returns how many documents are new, how many changed, and where the rows that it replaced lie."""
        changes = self._relabelled(self.drafts.find(self.changes, self.stored).drop_nulls("shard"))
        is_intact = col("has_id") & ~col("is_renamed") & ~col("id").is_in(self.pages)
        changes = changes.with_columns(is_intact=is_intact).filter(col("is_due") | col("is_renamed"))
        returning = changes.filter("is_intact", col("shard") > 0)
        written = list(self._write(corpus, changes.filter(~col("is_intact") | (col("shard") < 0))))
        records, folder = self.records, self.folder
        earlier = versions.places(folder, changes.filter(~col("is_added"))["id"])
        with folder.transaction():
            versions.retire(folder, self.retired)
            listed = [
                rows.with_columns(shard=pl.lit(shards.enlist(folder, shard), pl.Int64))
                for shard, rows in written
            ]
            versions.put(
                folder, pl.concat(one.select(versions.PLACE.names()) for one in [returning, *listed])
            )
            conversions.release_copies(
                folder, [*self.retired, *changes.filter("is_changed", "is_file")["id"]]
            )
            self._keep_exclusions()
            # A table outside the call whose record has lost its document must be read when it is next met.
            adrift = records.filter("is_there", ~col("is_active")).join(
                changes.filter("is_changed"), left_on="document", right_on="id"
            )
            for number in adrift["source"].unique():
                self.sources[number] = self.sources[number]._replace(stamp=None)
            sources.save(
                folder, (one for number, one in self.sources.items() if one != self.before.get(number))
            )
            is_other = col("reason").ne_missing(col("earlier_reason")) | (col("document") != col("was"))
            altered = records.filter(
                col("is_new") | is_other | col("number").is_in(self.old["number"].implode())
            )
            sources.save_records(
                folder,
                self.old["number"],
                altered.with_columns(number=pl.when(~col("is_new")).then("number")),
            )
            self._update_ledger()
        return int(changes["is_added"].sum()), int(changes["is_changed"].sum()), earlier

    def _relabelled(self, changes: pl.DataFrame) -> pl.DataFrame:
        """Adds the `name` and `holder` of whole files, and whether the row at hand has others."""
        numbers = changes.filter("is_file")["source"].unique()
        labels = [(number, self.sources[number].name, self.sources[number].holder) for number in numbers]
        schema = {"source": pl.Int64, "name": pl.String, "holder": pl.String}
        changes = changes.join(
            pl.DataFrame(labels, schema, orient="row"), on="source", how="left", maintain_order="left"
        )
        renamed = pl.Series(dtype=pl.String)
        if (whole := changes.filter("is_file")).height:
            rows = shards.gather(self.drafts.shards, whole, ["name", "source"])
            renamed = whole["id"].filter(
                (rows["name"] != whole["name"]) | (rows["source"] != whole["holder"])
            )
        return changes.with_columns(is_renamed=col("id").is_in(renamed.implode()))

    def _write(self, corpus: StoredCorpus, changes: pl.DataFrame) -> Iterator[tuple[Shard, pl.DataFrame]]:
        """The new shards, each with its `id, row, checksum`. A draft serves if it is just right."""
        pool, present = self.drafts.shards, self.stored.unique("id", keep="first")
        broken = set(changes.filter(~col("is_intact"))["shard"])
        if present.height:
            broken |= {
                n for n, one in pool.items() if n < 0 and has_hidden_key(one.read(["url"])["url"]).any()
            }
        whole = {number: one.size for number, one in pool.items() if number < 0 and number not in broken}
        for number, stretch in shards.stretches(changes, whole):
            pieces: Iterable[tuple[pl.DataFrame, pl.DataFrame | None]] = (
                [(stretch, None)] if number else shards.in_pieces(pool, stretch)
            )
            for piece, rows in pieces:
                if rows is None:
                    shard = self.drafts.adopt(piece["shard"][0])
                else:
                    shard = shards.write_shard(
                        self._finished(piece, rows, present), self.folder.path / "documents"
                    )
                self._keep_tokens(corpus, piece, present, shard)
                yield shard, piece.with_columns(row=pl.int_range(pl.len()))

    def _finished(self, piece: pl.DataFrame, rows: pl.DataFrame, present: pl.DataFrame) -> pl.DataFrame:
        rows = rows.with_columns(
            id=piece["id"],
            name=pl.coalesce(piece["name"], "name"),
            source=pl.coalesce(piece["holder"], "source"),
        )
        # An export that comes back does not cost its documents the keys in their addresses.
        returned = rows.filter(has_hidden_key(rows["url"])).select("id").join(present, on="id")
        if returned.height:
            full = shards.gather(self.drafts.shards, returned, ["url"]).drop_nulls()
            urls = dict(zip(keys_hidden(full, "url")["url"], full["url"], strict=True))
            rows = rows.with_columns(col("url").replace(urls))
        over_pages = (
            piece.select("id", "source")
            .filter(col("id").is_in(self.pages))
            .join(present, on="id", maintain_order="left")
        )
        if not over_pages.height:
            return rows
        names = pl.Series(self.sources[number].name for number in over_pages["source"])
        merged = overlay.with_record(
            shards.gather(self.drafts.shards, over_pages),
            rows.join(over_pages, on="id", how="semi", maintain_order="left"),
            names,
        )
        together = shards.stack([rows.join(over_pages, on="id", how="anti"), merged])
        return piece.select("id").join(together, on="id", maintain_order="left")

    def _keep_tokens(
        self, corpus: StoredCorpus, piece: pl.DataFrame, present: pl.DataFrame, shard: Shard
    ) -> None:
        """Where only metadata has changed, the annotation need not be made again."""
        before = piece.select("id").join(present, on="id", maintain_order="left")
        if before.height == piece.height:
            columns = ["text", "_annotation"]
            if shards.gather(self.drafts.shards, before, columns).equals(shard.read(columns)):
                carry_over(corpus, shards.parts_of(self.drafts.shards, before), shard)

    def _keep_exclusions(self) -> None:
        """What splits off from an excluded document, as an edited copy does, is excluded too."""
        reasons = corrections.exclusions(self.folder)
        split = self.records.filter("owns", col("stored").is_null(), col("origin") != col("document"))
        for id, origin in (
            split.filter(col("origin").is_in(list(reasons))).select("document", "origin").iter_rows()
        ):
            corrections.set_excluded(self.folder, [id], reasons[origin])
        outdated = self.records.filter(
            "is_merged", col("source").is_in(list(self.recut)), col("document").is_in(list(reasons))
        )
        for number, id in outdated.select("source", "document").iter_rows():
            heirs = self.records.filter("owns", col("stored").is_null(), source=self.recut[number])
            corrections.set_excluded(self.folder, heirs["document"], reasons[id])

    def _update_ledger(self) -> None:
        entries = {one.source.number: one.entries() for one in self.read}
        entries |= {one.number: [] for one in self.missed if self.sync or one.number in self.recut}
        whole = self.records.filter(IS_FILE, "is_there")
        owners = dict(whole.filter("owns").select("document", "source").iter_rows())
        for number, id, owns in whole.select("source", "document", "owns").iter_rows():
            entry = Reading(self.sources[number]).entries()[0]._replace(document=id)
            if not owns:
                first = (
                    self.sources[owners[id]].path
                    if id in owners
                    else next(iter(ledger.leading_to(self.folder, id)), [None])[0]
                )
                entry = entry._replace(status="dropped", reason=COPY, detail=first)
            entries[number] = [entry]
        # A file that is gone and whose document another now gives has nothing left to account for.
        entries |= {
            number: []
            for number in self.records.filter(IS_FILE, ~col("is_there"), ~col("owns"))["source"]
            if number not in entries
        }
        ledger.rewrite(self.folder, entries)


def _reader(source: Source) -> tuple[str, str | None]:
    return source.kind, json.loads(source.options).get("converter") if source.kind == "table" else None


def _with_remnants(records: pl.DataFrame) -> pl.DataFrame:
    """Adds a record for each document that nothing gives any more, since its own became that of another."""
    left = records.filter("was_owner", col("was") != col("document"))
    left = left.join(records.filter("is_there"), left_on="was", right_on="document", how="anti").unique("was")
    remnants = left.with_columns(
        document="was",
        number=None,
        present=False,
        is_there=False,
        is_active=False,
        owns=False,
        holds=True,
        is_new=True,
        is_merged=True,
        **{name: f"earlier_{name}" for name in EARLIER},
    )
    return pl.concat([records, remnants], how="diagonal_relaxed").with_columns(
        col("is_merged", "is_new").fill_null(False)
    )
