"""Runs a study to its report."""

import datetime as dt
import json
import platform
import re
import sys
import time
from dataclasses import replace
from importlib import metadata
from pathlib import Path
from typing import Any

import yaml

from corpuslab import __version__
from corpuslab.errors import CorpusError
from corpuslab.store import conditions, ledger
from corpuslab.store.folder import DATABASE, Folder
from corpuslab.store.identity import way_to
from corpuslab.store.ids import digest_of
from corpuslab.study import params as reader
from corpuslab.study.kernel import notebook_runner
from corpuslab.study.plan import AUDIT, MANIFEST, STANDARD_REPORT, Plan, Step, make_plan
from corpuslab.study.project import SHIPPED, init, joined_report, no_corpus
from corpuslab.validate import as_list


def _say(text: str, end: str = "\n") -> None:
    print(text, end=end, file=sys.stderr, flush=True)


def run_steps(plan: Plan, steps: list[Step], scratch: Path | None = None) -> list[Any]:
    """The executed notebooks. With `scratch`, everything is written there and there is no network."""
    notebooks = []
    with notebook_runner(plan.project, offline=scratch is not None) as run_notebook:
        for number, step in enumerate(steps, 1):
            _require_matches(plan, step)
            if step.notebook.name == AUDIT and not scratch:
                Folder(plan.corpus(step)).close()  # a report has a corpus, if only a preview's empty one
            started = time.monotonic()
            _say(f"[{number}/{len(steps)}] {step.notebook.stem} {step.variant}".strip())
            executed = (scratch or plan.report_folder) / "notebooks" / step.folder / step.notebook.name
            notebooks.append(
                run_notebook(step, executed, scratch / step.folder if scratch else plan.figures(step))
            )
            if sys.stderr.isatty():
                _say(f"\r\x1b[K  done in {time.monotonic() - started:.0f} s")
    return notebooks


def table_hashes(step: Step, notebook: Any) -> dict[str, str]:
    notes = (
        out.get("metadata", {}).get("corpuslab", {})
        for cell in notebook.cells
        for out in cell.get("outputs", [])
    )
    return {
        f"{step.folder}/{note['name']}.csv".lstrip("/"): note["sha256"] for note in notes if "sha256" in note
    }


def corpus_folders(plan: Plan) -> dict[str, Path]:
    """Each corpus that the study has, by the variant of a sweep that it belongs to."""
    folders: dict[Path, str] = {}
    for step in plan.steps:
        folders.setdefault(plan.corpus(step), step.variant)
    return {variant if len(folders) > 1 else "": folder for folder, variant in folders.items()}


def input_checksums(plan: Plan) -> dict[str, str]:
    """For each of the study's `inputs` and its `metadata` that is at hand: one checksum of all its files."""
    from corpuslab.formats.files import walk
    from corpuslab.study.notebook import file_hash

    named = (
        one for step in plan.steps for key in ("inputs", "metadata") for one in as_list(step.given.get(key))
    )
    paths = {str(one): plan.project / Path(str(one)).expanduser() for one in named if one}

    def checksum(path: Path) -> str:
        hashes = [
            (way_to(one.input, path), file_hash(one.path))
            for one in walk(path)
            if one.path and not one.refusal
        ]
        return digest_of(repr(hashes).encode())

    return {name: checksum(path) for name, path in paths.items() if path.exists()}


def software_versions() -> dict[str, str]:
    needed = {
        re.split(r"[^\w.-]", line)[0] for line in metadata.requires("corpuslab") or [] if "extra" not in line
    }
    found = {name: one.version for name in sorted(needed) for one in metadata.distributions(name=name)}
    return {"corpuslab": __version__, "python": platform.python_version(), **found}


def _require_corpus(plan: Plan) -> None:
    """A run of analyses alone is stopped before it replaces anything, if it has no corpus."""
    for step in plan.steps:  # a notebook of the user's own may do anything
        if "where" not in step.parameters or not (SHIPPED / "notebooks" / step.notebook.name).exists():
            return
    for folder in corpus_folders(plan).values():
        if not (folder / DATABASE).exists():
            raise no_corpus(plan.project, folder)


def _require_matches(plan: Plan, step: Step) -> None:
    """Stops before an analysis whose `where` no document meets. A sweep's value may well have none."""
    from corpuslab.corpus import Corpus

    where = step.parameters.get("where")
    folder = plan.corpus(step)
    swept = step.variant and ("where" in plan.params["sweep"] or len(corpus_folders(plan)) > 1)
    if where and not swept and (folder / DATABASE).exists():
        corpus = Corpus(folder)
        # An empty corpus may yet be filled by a notebook of the user's own.
        if (len(corpus) or step is plan.steps[-1]) and not len(corpus.where(**where)):
            found = conditions.what_there_is(corpus.snapshot(), where)
            raise CorpusError(f"None of the {len(corpus):,} documents meets `where: {where}`.{found}")


def marks_file(report: Path, corpus: Path) -> Path:
    """Where a report keeps a hash of each document, by which `verify` tells those that have changed."""
    return report / f"{corpus.name}.documents.parquet"


def report_parts(plan: Plan, manifest: Any, notebooks: list[Any], cards: dict[str, Any]) -> list[Any]:
    """Each corpus with its card and its executed notebooks, as `write_report` takes them."""
    from corpuslab.corpus import Corpus
    from corpuslab.show.report import Part

    parts, folders = [], corpus_folders(plan)
    for variant, folder in folders.items():
        own = [
            (entry, step.folder, notebook)
            for step, entry, notebook in zip(plan.steps, manifest["notebooks"], notebooks, strict=True)
            if variant == (step.variant if step.variant in folders else next(iter(folders)))
        ]
        parts.append(Part(variant, own[0][1] if variant else "", Corpus(folder), cards[variant], own))
    return parts


def run(plan: Plan) -> Path:
    """Runs the notebooks, writes the report and its manifest, and returns the HTML file's path."""
    from corpuslab.analyse.summary import corpus_card
    from corpuslab.corpus import Corpus
    from corpuslab.show.report import write_report
    from corpuslab.study import reruns
    from corpuslab.study.differences import document_marks

    _require_corpus(plan)
    figures = plan.project / "figures" / plan.study
    joined_report(plan.project, plan.study).unlink(missing_ok=True)  # it would show the old numbers
    reruns.keep_earlier(plan.report_folder, figures)
    notebooks = run_steps(plan, plan.steps)
    corpora = {variant: Corpus(folder) for variant, folder in corpus_folders(plan).items()}
    cards = {variant: corpus_card(corpus) for variant, corpus in corpora.items()}
    manifest = {
        "study": plan.study,
        "title": plan.title,
        "made": dt.datetime.now(dt.UTC).strftime("%Y-%m-%d %H:%M UTC"),
        "params": plan.params,
        "params_file": plan.file
        and {"path": way_to(str(plan.file), plan.project), "values": reader.read_params(plan.file)},
        "inputs": input_checksums(plan),
        "corpora": {variant: card.identity for variant, card in cards.items()},
        "notebooks": [
            {
                "notebook": step.notebook.name,
                "variant": step.variant,
                "parameters": step.parameters,
                "tables": table_hashes(step, notebook),
            }
            for step, notebook in zip(plan.steps, notebooks, strict=True)
        ],
        "versions": software_versions(),
    }
    text = json.dumps(manifest, ensure_ascii=False, indent=1, default=str)
    (plan.report_folder / MANIFEST).write_text(text + "\n", encoding="utf-8")
    saved = json.loads(text)
    reruns.copy_tables(saved, figures, plan.report_folder)
    for variant, folder in corpus_folders(plan).items():
        document_marks(corpora[variant]).write_parquet(marks_file(plan.report_folder, folder))
    parts = report_parts(plan, saved, notebooks, cards)
    # The rows that went may be those of a document that is now excluded.
    examples = not any(ledger.excluded_count(corpus.folder) for corpus in corpora.values())
    since = reruns.changes(plan.report_folder, saved, examples)
    return write_report(plan.report_folder, plan.project, saved, parts, *since)


def standard_report(path: Path, language: str | None, out: Path | None, **options: Any) -> Path:
    """The standard report on a file or folder. `out` becomes a project, to change and rerun."""
    from corpuslab.formats.files import existing

    source = existing(path)
    study = re.sub(r"\W+", "-", source.name.partition(".")[0])[:60].strip("-") or "report"
    project = (out or Path(f"{study}-report")).expanduser().resolve()
    if source.is_dir() and project.is_relative_to(source):
        raise CorpusError(
            f"The report would be written inside {source} and be read as part of it. Give --out DIR."
        )
    params = {
        "study": study,
        "title": source.name,
        "inputs": str(source),
        **{name: value for name, value in {"language": language, **options}.items() if value is not None},
        "notebooks": [f"{name}.ipynb" for name in STANDARD_REPORT],
    }
    make_plan(project, params)  # before anything is written
    file = init(project, params=False) / "params" / f"{study}.yaml"
    if file.exists() and reader.read_params(file).get("inputs") != str(source):
        raise CorpusError(f"{project} already has a study {study!r}, of other files. Give another --out DIR.")
    file.write_text(yaml.safe_dump(params, allow_unicode=True, sort_keys=False), encoding="utf-8")
    return run(replace(make_plan(project, params), file=file))
