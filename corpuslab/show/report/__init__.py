"""A study's report: a list of blocks (headings, prose, figures, tables), written as HTML and as a PDF.

Beside it lie its tables, the lists behind its counts, and the texts of the documents that it names.
"""

import base64
import itertools
import json
import re
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2
import typst

from corpuslab.analyse.summary import Card
from corpuslab.show.paths import folders_of, local_folders, without_folders
from corpuslab.show.report import opening
from corpuslab.show.report.grid import WHOLE, grid, width
from corpuslab.show.report.results import Block, Result
from corpuslab.show.report.sections import facts, heading, manifest_blocks, notebook_blocks
from corpuslab.show.report.trail import LISTS, TEXTS, Redact, Trail
from corpuslab.store.views import StoredCorpus

HERE = Path(__file__).parent
PAGE, PDF, TABLES = "report.html", "report.pdf", "tables"
OTHER_SCRIPTS = re.compile("[\u0900-\u1cff\u2e80-\ud7ff]")  # of Asia, which Typst's own fonts lack
SINCE = "Since the last report"
HEADINGS = (opening.CORPUS, opening.RESULTS, opening.LEFT_OUT, opening.DOUBTS, SINCE)


@dataclass
class Part:
    """A corpus and the notebooks that were run on it. Only a sweep has several."""

    variant: str
    folder: str  # of its own tables, within those of the report
    corpus: StoredCorpus
    card: Card
    notebooks: list[
        tuple[Mapping[str, Any], str, Any]
    ]  # each one's entry in the manifest, its folder, itself


def write_report(
    folder: Path,
    project: Path,
    manifest: Mapping[str, Any],
    parts: Sequence[Part],
    changes: Sequence[str] = (),
    earlier: str = "",
    redact: Redact | None = None,
) -> Path:
    """Writes the pages and the PDF beside the notebooks' tables, and returns the report's path.

    `changes` are sentences about the `earlier` report, the first of which sums them up.
    With `redact`, the report is one to be shared, and has no lists and no texts.
    """
    given = folders_of(
        [one for step in manifest["notebooks"] for one in step["parameters"].values()], project
    )
    local = given.union(*(local_folders(part.corpus, project) for part in parts))
    trails = [Trail(part.corpus, f"-{number}" if number else "", redact) for number, part in enumerate(parts)]
    blocks: list[Block] = []
    found: list[opening.Finding] = []
    for number, (part, trail) in enumerate(zip(parts, trails, strict=True)):
        own = opening.corpus_tables(part.card, trail, folder / TABLES / part.folder, [given, local])
        body, results = _body(part, own, folder / TABLES)
        found += opening.findings(part.card, trail, body[0], own, results)
        for result in [*own.values(), *results]:
            file = result.path.relative_to(folder).as_posix()
            shown = grid(result, trail, result.block.pop("note", {}).get("shown"))
            result.block |= {
                "file": file,
                "href": quote(file),
                "grid": shown | {"part": number, "width": width(shown)},
            }
        for block in body:  # a table whose file a later one has replaced
            if shown := block.pop("note", {}).get("shown"):
                rows = [[{"text": text, "href": None} for text in row] for row in shown["cells"]]
                block["grid"] = {
                    **shown,
                    "rows": rows,
                    "part": number,
                    "width": width(shown | {"rows": rows}),
                }
        blocks += body
    if changes:
        blocks += [
            since := heading(SINCE),
            {"kind": "changes", "said": list(changes), "href": f"{quote(earlier)}/{PAGE}"},
        ]
        found.append((SINCE, changes[0], since, None))
    blocks += manifest_blocks(manifest)
    _number(blocks)
    documents = [trail.gathered() for trail in trails]
    report = {
        "title": manifest["title"],
        "made": manifest["made"],
        "version": manifest["versions"]["corpuslab"],
        "leads": not redact,
    }
    report = _cleaned(report | {"findings": _grouped(found), "blocks": blocks}, local)
    (folder / PDF).write_bytes(_pdf(report, documents))
    _write_pages(folder, report, trails, documents)
    return folder / PAGE


def _body(part: Part, own: Mapping[str, Result], tables: Path) -> tuple[list[Block], list[Result]]:
    """The corpus's section and each notebook's, and the notebooks' saved results."""
    blocks = [
        heading("The corpus", variant=part.variant),
        facts({name: said for name, said in part.card.facts.items() if name != "Fingerprint"}),
        *(result.block for result in own.values()),
        heading("Methods", 2),
        {"kind": "said", "text": part.card.methods},
    ]
    for block in blocks:
        block["variant"] = part.variant
    results: list[Result] = []
    last = {name: sha for step, _, _ in part.notebooks for name, sha in step["tables"].items()}
    for step, folder, notebook in part.notebooks:
        shown, saved = list(notebook_blocks(notebook, step["variant"])), dict[str, Result]()
        if shown and shown[0].get("level") != 1:
            shown.insert(0, heading(Path(step["notebook"]).stem, variant=step["variant"]))
        for block in shown:
            note = block.get("note", {})
            file = f"{folder}/{note.get('name')}.csv".lstrip("/")
            if note and note["sha256"] == last[file] and (path := tables / file).exists():
                results.append(
                    Result(note["name"], path, block, note.get("about", {}), step["parameters"], saved)
                )
                saved[note["name"]] = results[-1]
            block["variant"] = step["variant"]
        blocks += shown
    return blocks, results


def _number(blocks: list[Block]) -> None:
    """Gives each section, figure and table its `number`, and the number of the `section` that it is in."""
    numbers = {kind: itertools.count(1) for kind in ("figure", "table", "heading")}
    section = 0
    for block in blocks:
        if block.get("caption") or "total" in block or block.get("level") == 1:
            block["number"] = next(numbers[block["kind"]])
            section = block["number"] if block["kind"] == "heading" else section
            block["section"] = section


def _grouped(found: Sequence[opening.Finding]) -> list[dict[str, Any]]:
    def item(said: str, block: Block, link: str | None) -> dict[str, Any]:
        said = f"With {block['variant']}: {said}" if block.get("variant") else said
        return {"text": said, "list": link} | {name: block[name] for name in ("kind", "number", "section")}

    groups = (
        {"heading": name, "said": [item(*one[1:]) for one in found if one[0] == name]} for name in HEADINGS
    )
    return [group for group in groups if group["said"]]


def _cleaned(value: Any, folders: set[str]) -> Any:
    """With no folder of this machine in any of its text."""
    if isinstance(value, dict):
        return {
            name: one if name in ("png", "href") else _cleaned(one, folders) for name, one in value.items()
        }
    if isinstance(value, list):
        return [_cleaned(one, folders) for one in value]
    return without_folders(value, folders) if isinstance(value, str) else value


def _write_pages(
    folder: Path, report: Mapping[str, Any], trails: Sequence[Trail], documents: Sequence[Any]
) -> None:
    templates = jinja2.Environment(loader=jinja2.FileSystemLoader(HERE), autoescape=True, trim_blocks=True)
    lists = [trail.listings.values() for trail in trails]
    for name in [PAGE] if trails[0].redact else [LISTS, TEXTS, PAGE]:
        page = templates.get_template(name).render(report, documents=documents, lists=lists, whole=WHOLE)
        (folder / name).write_text(page, encoding="utf-8")


def _pdf(report: Mapping[str, Any], documents: Sequence[Mapping[str, Any]]) -> bytes:
    # The template reads the report as data, so no text is ever taken for Typst markup.
    with tempfile.TemporaryDirectory() as name:
        scratch, blocks = Path(name), []
        for number, block in enumerate(report["blocks"]):
            if "png" in block:
                (scratch / f"{number}.png").write_bytes(base64.b64decode(block["png"]))
                block = block | {"png": f"{number}.png"}
            blocks.append(block)
        named = [
            {id: [one["title"], one["url"], one["is_link"]] for id, one in part.items()} for part in documents
        ]
        data = json.dumps({**report, "blocks": blocks, "documents": named}, ensure_ascii=False)
        (scratch / "report.json").write_text(data, encoding="utf-8", errors="replace")
        (scratch / "report.typ").write_bytes((HERE / "report.typ").read_bytes())
        return typst.compile(str(scratch / "report.typ"), ignore_system_fonts=not OTHER_SCRIPTS.search(data))
