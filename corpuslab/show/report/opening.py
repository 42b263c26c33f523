"""What a report opens with: its findings, and the corpus with all that it lost."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from corpuslab.analyse.summary import Card
from corpuslab.errors import counted, listed, shortened
from corpuslab.formats.tables.write import write_csv
from corpuslab.index.build import open_index
from corpuslab.show.paths import without_folders
from corpuslab.show.report.findings import percent, said_of, some
from corpuslab.show.report.results import Block, Result, Row
from corpuslab.show.report.trail import Trail
from corpuslab.store import ledger
from corpuslab.validate import as_list

CORPUS, RESULTS, LEFT_OUT, DOUBTS = "The corpus", "Results", "What was left out", "What the audit doubts"
CHECKS_DETAILED = 4

Finding = tuple[str, str, Block, str | None]  # its heading, the sentence, where it is shown, and its list


def corpus_tables(card: Card, trail: Trail, folder: Path, local: Sequence[set[str]]) -> dict[str, Result]:
    """Saves the tables of the report's own, by source and on the losses. Paths lose each set of folders."""
    named = ledger.lost(trail.corpus.folder)
    for folders in local:
        for name in ("input", "detail"):
            named[name] = named[name].map(
                lambda cell, known=folders: without_folders(cell, known), na_action="ignore"
            )
    if trail.redact:
        named = trail.redact(pl.from_pandas(named).cast(pl.String)).to_pandas()
    steps = card.funnel.assign(step=card.funnel["step"].where(card.funnel["reason"].isna()))
    tables = {
        "corpus_sources": (card.sources.to_pandas(), "Documents by source, with the first and last date."),
        "corpus_funnel": (steps.rename(columns={"reason": "lost_because"}), "The funnel, with every loss."),
        "corpus_losses": (named, "The files, records and URLs that gave no document."),
    }
    results = {}
    for name, (table, caption) in tables.items():
        if len(table):
            write_csv(table, path := folder / f"{name}.csv")
            results[name] = Result(name, path, {"kind": "table", "caption": caption, "total": len(table)})
    return results


def findings(
    card: Card, trail: Trail, section: Block, own: Mapping[str, Result], results: Sequence[Result]
) -> Iterator[Finding]:
    """Those of one corpus. `section` is the heading under which its `own` tables stand."""

    def found(heading: str, said: str, result: Result, row: Row | None = None) -> Finding:
        link = next(iter(trail.links(result, row).values()), None) if row else None
        return heading, said, result.block, link

    yield CORPUS, _size(card, trail), section, None
    if (sources := own.get("corpus_sources")) and len(sources.table) > 1:
        top = sources.rows(1)[0]
        share = percent(top["documents"] / len(trail.corpus))
        yield found(
            CORPUS,
            f"The largest source, {top['source']}, gave {counted(top['documents'])} ({share}).",
            sources,
            top,
        )
    losses = own.get("corpus_losses")
    yield LEFT_OUT, _losses(card, losses), (losses or own["corpus_funnel"]).block, None
    seen = set()
    for result in results:
        yield from (found(RESULTS, said, result, row) for said, row in said_of(result))
        for said in _not_counted(trail, result.parameters) if "where" in result.parameters else []:
            if said not in seen:
                seen.add(said)
                yield LEFT_OUT, said, result.block, None
        columns = set(result.read(0).columns)
        if result.name == "harvest_gaps" and {"site", "periods"} <= columns and len(gaps := result.table):
            sites = some(gaps["site"].unique(maintain_order=True).to_list())
            pages = counted(int(gaps["periods"].sum()), "day or month", "days or months")
            yield found(LEFT_OUT, f"The harvest has gaps, for {pages} of {sites}.", result)
        elif result.name == "suspects" and {"id", "reason"} <= columns and len(suspects := result.table):
            said = f"{counted(suspects['id'].n_unique(), 'document looks', 'documents look')} misread"
            yield found(
                DOUBTS,
                f"{said}, but stayed in the corpus: {_by_reason(suspects['reason'].value_counts().rows())}.",
                result,
            )
        elif result.name == "audit" and {"check", "source", "detail", "documents"} <= columns:
            checked = len(trail.view(result.parameters))
            yield from (found(DOUBTS, said, result, row) for said, row in _doubts(result.table, checked))


def words_in(trail: Trail) -> int:
    return int(open_index(trail.corpus).document_words().sum()) if len(trail.corpus) else 0


def _size(card: Card, trail: Trail) -> str:
    dates = card.facts["Dates"].partition(";")[0]
    undated = trail.corpus.table(["date"])["date"].null_count()
    when = f", dated {dates}" + (f" ({undated:,} undated)" if undated else "")
    made_up = " It is generated practice text, not real data." * trail.corpus.generated
    return (
        f"The corpus has {counted(words_in(trail), 'word')} in {counted(len(trail.corpus))} from "
        f"{counted(len(card.sources), 'source')}{when * (undated < len(trail.corpus))}.{made_up}"
    )


def _by_reason(counts: Sequence[tuple[str, int]]) -> str:
    ranked = sorted(counts, key=lambda one: (-one[1], one[0]))
    if len(ranked) > 5:
        ranked = [*ranked[:4], ("other reasons", sum(count for _, count in ranked[4:]))]
    return listed([f"{reason} ({count:,})" for reason, count in ranked])


def _losses(card: Card, named: Result | None) -> str:
    # Hits that repeat a URL are no loss.
    lost = card.funnel[card.funnel["reason"].notna() & (card.funnel["step"] != "distinct URLs")]
    if not (total := int(lost["count"].sum())):
        return "No file, record or URL was lost on its way into the corpus."
    reasons = _by_reason(list(lost.groupby("reason")["count"].sum().items()))  # type: ignore[arg-type]
    names = [shortened(row["input"], 90) for row in named.rows(2)] if named else []
    among = f" Among them {'is' if len(names) == 1 else 'are'} {listed(names)}." if names else ""
    inputs = counted(total + card.identity["documents"], "file, record or URL", "files, records and URLs")
    return f"Of {inputs}, {total:,} gave no document: {reasons}.{among}"


def _not_counted(trail: Trail, parameters: Mapping[str, Any]) -> Iterator[str]:
    chosen, counts = trail.view({"where": parameters["where"]}), trail.view(parameters)
    if where := parameters["where"]:
        values = (" or ".join(map(str, as_list(value))) for value in where.values())
        asked = listed(
            [f"{name} = {shortened(value, 60)}" for name, value in zip(where, values, strict=True)]
        )
        others = len(trail.corpus) - len(chosen)
        yield f"The analyses keep to the {counted(len(chosen))} with {asked}, and leave out {others:,}."
    if copies := len(chosen) - len(counts):
        rest = counted(len(counts))
        yield f"Counts of words and phrases leave out {counted(copies, 'duplicate')}, and rest on {rest}."


def _doubts(audit: pl.DataFrame, checked: int) -> Iterator[tuple[str, Row]]:
    if audit.is_empty():
        yield f"The audit found nothing to doubt in {counted(checked)}.", {}
        return
    checks = audit.partition_by("check", maintain_order=True)
    for rows in checks[: CHECKS_DETAILED + (len(checks) == CHECKS_DETAILED + 1)]:
        top = rows.sort("documents", descending=True, maintain_order=True).row(0, named=True)
        which = f"{len(rows):,} findings, such as this in" if len(rows) > 1 else "in"
        check = top["check"][0].upper() + top["check"][1:]
        yield f"{check}, {which} {top['source']}: {shortened(top['detail'], 240)}", top
    if len(rest := checks[CHECKS_DETAILED:]) > 1:
        each = [f"{rows['check'][0]} ({counted(len(rows), 'finding')})" for rows in rest]
        yield f"It also notes {listed(each)}.", {}
