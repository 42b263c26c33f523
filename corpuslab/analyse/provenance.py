"""How a document came into the corpus."""

import json
from collections.abc import Iterator
from itertools import islice

import pandas as pd
import polars as pl

from corpuslab.store import corrections, ledger, recipes, sources, versions
from corpuslab.store.folder import Folder
from corpuslab.store.ids import digest_of
from corpuslab.store.views import StoredCorpus, one_id
from corpuslab.store.web import captures, conversions, crawls, harvests, searches, warc

Step = tuple[str, str, str]
MAX_LINKS = 200


def provenance(corpus: StoredCorpus, id: str) -> pd.DataFrame:
    """`step, value, detail`, from a document back to where it came from.

    The steps are `document`, any `recipe`, `correction`, `earlier version` or `excluded`, then each `file`,
    or each `response`, with any web archive's `capture` that it is, and its `url` with the `query`, `archive`
    or `link` that led there. The first is the one that the text is from.
    """
    folder, id = corpus.folder, one_id(id)
    document = corpus.document(id, ["title", "name", "url"])
    urls, origins = ledger.leading_to(folder, id), sources.origins(folder, [id])
    converters = [
        *(one for _, one in urls),
        *(json.loads(one.options).get("converter") for *_, one in origins),
    ]
    made_by = next((f"converter version {one}" for one in converters if one), None)
    steps = [("document", id, _joined(document["title"] or document["name"], made_by)), *_changes(corpus, id)]
    files = [("file", one.path, f"record {place}" if place else "") for _, place, one in origins]
    pages = [step for url, _ in urls for step in _way_in(folder, url)]
    steps += [*pages, *files] if conversions.downloaded(folder, [id]) else [*files, *pages]
    if document["url"] and not any(step == "url" and value == document["url"] for step, value, _ in steps):
        steps.append(("url", document["url"], "as the document gives it"))
    schema = dict.fromkeys(["step", "value", "detail"], pl.String)
    return corpus.result(pl.DataFrame(steps, schema=schema, orient="row"))


def _joined(*parts: str | None) -> str:
    return "; ".join(filter(None, parts))


def _changes(corpus: StoredCorpus, id: str) -> Iterator[Step]:
    if note := recipes.rebuilt(corpus.folder, id).get(id):
        is_same = digest_of(corpus.document(id, ["text"])["text"].encode()) == note.digest
        said = (
            "the text is the recipe's" if is_same else "the text is not the one that the recipe's author had"
        )
        yield "recipe", "same" if is_same else "changed", _joined(said, note.detail)
    snapshot = corpus.snapshot()
    for name in snapshot.correction_files:
        for value in snapshot.corrections(name).filter(id=id)["value"].to_list():
            yield "correction", name, "cleared" if value is None else f"set to {value}"
    for until in versions.earlier(corpus.folder, [id])["until"].reverse():
        yield "earlier version", f"until {until or 'it was replaced'}", "corpus.versions shows it"
    if reason := corrections.exclusions(corpus.folder).get(id):
        yield "excluded", reason, "corpus.restore takes it back"


def _way_in(folder: Folder, input: str) -> Iterator[Step]:
    site, day = harvests.filed_under(folder, input)
    responses, archived = warc.responses_to(folder, input), captures.of_url(folder, input)
    for number, (file, offset, digest, fetched) in enumerate(responses):
        detail = f"{'earlier, ' if number else ''}fetched {fetched}; at byte {offset:,}; digest {digest}"
        yield "response", f"raw/{file}", detail
        if capture := archived.get((file, offset)):
            yield "capture", capture.address, str(capture)
    yield "url", input, ""
    for query, strategy, rank, engine in searches.queries_that_found(folder, input):
        yield "query", query, f"strategy {strategy}; rank {rank}; {engine}"
    if site:
        yield "archive", site, f"listed under {day}" if day else ""
    for crawl, page, is_seed in islice(crawls.way_back(folder, input), MAX_LINKS):
        yield "link", page, f"crawl {crawl}" + ("; its seed" if is_seed else "")
