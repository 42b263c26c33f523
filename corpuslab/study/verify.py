"""Checks a report: makes its corpus again if need be, reruns its analyses, and says what differs and why."""

import json
import os
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from corpuslab.analyse.summary import fingerprint
from corpuslab.corpus import Corpus
from corpuslab.errors import CorpusError, counted, listed
from corpuslab.formats.private import Scrubber
from corpuslab.formats.tables.write import write_batches
from corpuslab.index.annotate import annotate
from corpuslab.practice.web import practice_web
from corpuslab.store import corrections
from corpuslab.store.folder import DATABASE
from corpuslab.study import params as reader
from corpuslab.study.differences import differences, document_marks, other_documents, read_saved
from corpuslab.study.notebook import file_hash
from corpuslab.study.plan import Plan, Step, make_plan
from corpuslab.study.project import project_of
from corpuslab.study.rebuild import BEGUN, rebuild
from corpuslab.study.run import (
    MANIFEST,
    corpus_folders,
    input_checksums,
    marks_file,
    run_steps,
    software_versions,
    table_hashes,
)
from corpuslab.validate import as_list

Manifest = dict[str, Any]
RECIPES = "recipes"  # the folder of a shared study's
READ_BY_ANALYSES = ("reference", "outside_corpus")  # other corpora, which a shared study lacks
NAMED_DOCUMENTS = 20
# The columns of a provenance, a funnel and a ledger. They tell how a corpus was collected, not what it holds.
OF_COLLECTING = ({"step", "value", "detail"}, {"step", "reason", "count"}, {"input", "stage", "status"})


@dataclass
class Verdict:
    tables: int = 0
    is_rebuilt: bool = False
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        equal = f"The corpus is unchanged, and all {self.tables} tables come out the same."
        return "\n".join([*self.notes, *(self.problems or [equal])])


def _manifest_path(target: Path) -> Path:
    if target.suffix.lower() == ".zip":
        raise CorpusError(f"Unpack {target.name} first, and give the folder that it makes.")
    if target.suffix.lower() in (".yaml", ".yml"):
        study = reader.read_params(target).get("study") or target.stem
        path = project_of(target.resolve().parent) / "reports" / str(study) / MANIFEST
    else:
        path = (target if target.is_dir() else target.parent) / MANIFEST
        inside = list(target.glob(f"reports/*/{MANIFEST}"))
        path = inside[0] if len(inside) == 1 else path
    if not target.exists() or not path.is_file():
        raise CorpusError(
            f"There is no report at {target}. Give the params file or report folder of a finished run."
        )
    return path.resolve()


def read_report(target: Path) -> tuple[Path, Manifest, Plan]:
    """A report's folder, its manifest, and the plan that made it."""
    path = _manifest_path(target if target.exists() else reader.find_params(target))
    try:
        manifest = json.loads(path.read_bytes())
        project = next(folder.parent for folder in path.parents[1:] if folder.name == "reports")
        plan = make_plan(project, manifest["params"], inputs_needed=False)
        reported = {(one["notebook"], one["variant"]): dict(one["tables"]) for one in manifest["notebooks"]}
        plan.steps = [step for step in plan.steps if (step.notebook.name, step.variant) in reported]
        if "shared" in manifest:
            _require_inside(plan, [name for tables in reported.values() for name in tables])
        if not all(isinstance(manifest["corpora"][one]["fingerprint"], str) for one in corpus_folders(plan)):
            raise TypeError
    except (ValueError, KeyError, TypeError, AttributeError, StopIteration):
        raise CorpusError(
            f"{path} is not the manifest of a report in its project's reports folder."
        ) from None
    return path.parent, manifest, plan


def _require_inside(plan: Plan, tables: list[str]) -> None:
    """Someone else's study must not have us read or write elsewhere."""
    named = [*map(plan.corpus, plan.steps), *_given(plan, "inputs", "metadata", "practice_files")]
    for path in [*named, *(plan.project / name for name in tables)]:
        if not Path(os.path.normpath(path)).is_relative_to(plan.project):
            raise CorpusError(f"A shared study must keep to its own folder, and this one names {path}.")


def _given(plan: Plan, *names: str, steps: Sequence[Step] = ()) -> list[Path]:
    values = (
        one for step in steps or plan.steps for name in names for one in as_list(step.parameters.get(name))
    )
    return list(dict.fromkeys(plan.project / Path(str(one)).expanduser() for one in values if one))


def changed_since(manifest: Manifest, plan: Plan) -> list[str]:
    """What in the params file or the inputs is no longer as the report had it."""
    then, now = manifest.get("inputs", {}), input_checksums(plan)
    problems = [
        f"{name} has changed since the report." for name in then if now.get(name, then[name]) != then[name]
    ]
    if (file := manifest.get("params_file")) and (path := plan.project / file["path"]).is_file():
        values = reader.read_params(path)
        if keys := [key for key in values | file["values"] if values.get(key) != file["values"].get(key)]:
            problems.append(f"{path.name} has changed since the report: {', '.join(keys)}.")
    return problems


def recipe_file(project: Path, corpus: Path) -> Path:
    return project / RECIPES / f"{corpus.name}.recipe"


def verify(target: Path, **rebuilding: Any) -> Verdict:
    """`rebuilding` are options of `rebuild`, for a study that comes with a recipe."""
    report, manifest, plan = read_report(target)
    verdict = Verdict(problems=changed_since(manifest, plan))
    explaining: list[str] = []
    for variant, folder in corpus_folders(plan).items():
        steps = [step for step in plan.steps if plan.corpus(step) == folder]
        recipe, results = recipe_file(plan.project, folder), None
        has_documents = manifest["corpora"][variant].get("documents", 1) > 0
        exists = (folder / DATABASE).exists() and (
            not has_documents or bool(Corpus(folder).snapshot().present)
        )
        if recipe.is_file() and (not exists or Corpus(folder).folder.recall(BEGUN, False)):
            with warnings.catch_warnings(record=True) as told:
                warnings.simplefilter("always", UserWarning)
                results = _from_recipe(plan, steps, recipe, rebuilding)
            verdict.is_rebuilt = True
            verdict.notes += [
                _counts(results),
                *(str(one.message) for one in told if one.category is UserWarning),
            ]
            if len(corpus := Corpus(folder)) and (asked := manifest.get("shared", {}).get(variant)):
                annotate(corpus, model=asked.get("model"))
        elif not exists:
            _from_inputs(plan, steps)
            verdict.notes.append("The corpus was built from the study's inputs.")
        if not len(corpus := Corpus(folder)) and has_documents:
            why = [] if results is None else [f"{results['name'][0]}: {results['detail'][0]}."]
            raise CorpusError(
                " ".join(["No document could be had, so nothing was checked.", *verdict.notes, *why])
            )
        marks, said = marks_file(report, folder), []
        if fingerprint(corpus) != manifest["corpora"][variant]["fingerprint"]:
            said = [f"The corpus in {folder} has changed since the report."]
            with suppress(OSError, pl.exceptions.PolarsError):  # the first release kept no marks
                others = other_documents(pl.read_parquet(marks.read_bytes()), document_marks(corpus))
                # A recipe leaves out keys and paths, which are part of the fingerprint.
                said = said * (results is None or len(others) > 0)
                explaining += _explained(corpus, others, results, report / f"{folder.name}.differing.csv")
        verdict.problems += said
    before = len(verdict.problems)
    try:
        _compare_tables(report, manifest, plan, verdict)
    except CorpusError as error:  # the documents that differ may be why
        verdict.problems.append(f"The tables could not be checked. {error}")
    if len(verdict.problems) == before and verdict.problems:
        verdict.problems.append(f"All {verdict.tables} tables still come out the same.")
    elif len(verdict.problems) > before and not explaining:
        then, now = manifest.get("versions", {}), software_versions()
        if moved := [
            f"{name} {now[name]} for {then[name]}" for name in now if then.get(name, now[name]) != now[name]
        ]:
            explaining.append(f"The software is not the report's: this has {listed(moved)}.")
    verdict.problems += explaining
    return verdict


def _from_recipe(plan: Plan, steps: list[Step], recipe: Path, options: dict[str, Any]) -> pl.DataFrame:
    files = [*options.get("files", []), *(one for one in _given(plan, "inputs", steps=steps) if one.exists())]
    collecting = [step for step in steps if "delay" in step.parameters and step.parameters.get("practice")]
    with recipe.open("rb") as file:  # a study of analyses alone does not say where its corpus is from
        is_practice = bool(collecting) or b'"practice_text"' in file.readline(100_000)
    served = next(iter(_given(plan, "practice_files", steps=collecting)), None) if collecting else None
    with practice_web(is_practice and "proxy" not in options, served) as proxy:
        usual = {"archive": "wayback", "proxy": proxy, "delay": 0 if is_practice else 1.0}
        asked = next((step.parameters["archive"] for step in steps if step.parameters.get("archive")), None)
        options = usual | ({"archive": asked} if asked else {}) | options | {"files": files}
        return pl.from_pandas(rebuild(Corpus(plan.corpus(steps[0])), recipe, **options))


def _counts(results: pl.DataFrame) -> str:
    same, changed, lost = ((results["result"] == one).sum() for one in ("same", "changed", "lost"))
    archived = results["origin"].cast(pl.String).is_in(["wayback", "commoncrawl"]).sum()
    return (
        f"Rebuilt {counted(len(results))} from the recipe: {same:,} same, {changed:,} changed, {lost:,} lost."
        + (f" A web archive gave {archived:,} of them." if archived else "")
    )


def _from_inputs(plan: Plan, steps: list[Step]) -> None:
    folder, needed = plan.corpus(steps[0]), _given(plan, "inputs", "metadata", steps=steps)
    if not needed or any("delay" in step.parameters for step in steps):
        raise CorpusError(
            f"The report's corpus is no longer in {folder}, and there is no recipe to make it from. "
            "`corpuslab share` packs one."
        )
    if lacking := [one for one in needed if not one.exists()]:
        raise CorpusError(
            f"The report's corpus is no longer in {folder}, and its input {lacking[0]} is not here."
        )
    with tempfile.TemporaryDirectory() as scratch:
        run_steps(plan, [step for step in steps if step.parameters.get("inputs")], Path(scratch))
    for step in steps:
        if "model" in step.parameters and not step.is_analysis:
            annotate(Corpus(folder), model=step.parameters["model"])


def _explained(
    corpus: Corpus, others: pl.DataFrame, results: pl.DataFrame | None, file: Path
) -> Iterator[str]:
    """Names the documents that are not as the report had them, and saves the whole list."""
    if others.is_empty():
        return
    rebuilt = (
        {}
        if results is None
        else {row["id"]: row for row in results.join(others, on="id", how="semi").to_dicts()}
    )
    excluded, rows = corrections.exclusions(corpus.folder), []
    for id, name, difference in others.iter_rows():
        row = rebuilt.get(id, {})
        alike = f"about {row['similarity']:.0%} is as it was" if row.get("result") == "changed" else None
        detail = "; ".join(filter(None, [alike, row.get("detail"), excluded.get(id)]))
        difference = "lost" if row.get("result") == "lost" else "excluded" if id in excluded else difference
        rows.append((difference, name or id, detail, id))
    table = pl.DataFrame(rows, ["difference", "document", "detail", "id"], orient="row")
    kinds = [
        f"{count:,} {kind}" for kind, count in table["difference"].value_counts().sort("difference").rows()
    ]
    yield f"The documents that are not as the report had them: {listed(kinds)}."
    for difference, name, detail, _ in rows[:NAMED_DOCUMENTS]:
        yield f"  {difference}: {name}" + (f" ({detail})" if detail else "")
    with suppress(OSError):
        write_batches([table], file)
        yield f"The whole list is in {file}"


def _is_of_collecting(table: Path) -> bool:
    return any(map(set(read_saved(table).columns).issuperset, OF_COLLECTING))


def _compare_tables(report: Path, manifest: Manifest, plan: Plan, verdict: Verdict) -> None:
    reported = {(one["notebook"], one["variant"]): one["tables"] for one in manifest["notebooks"]}
    steps = []
    for step in (one for one in plan.steps if one.is_analysis):
        if lacking := [one for one in _given(plan, *READ_BY_ANALYSES, steps=[step]) if not one.exists()]:
            verdict.problems.append(f"{step.notebook.name} was not checked: it needs {lacking[0]}.")
        else:
            steps.append(step)
    with tempfile.TemporaryDirectory() as scratch:
        for step, notebook in zip(steps, run_steps(plan, steps, Path(scratch)), strict=True):
            before, now = reported[step.notebook.name, step.variant], table_hashes(step, notebook)
            for name in before | now:
                if verdict.is_rebuilt and name in now and _is_of_collecting(Path(scratch, name)):
                    verdict.notes.append(f"{name} tells how the author collected, and was not compared.")
                    continue
                if name not in before:  # like a new column, it contradicts nothing in the report
                    verdict.notes.append(f"{name} is made now, and was not in the report.")
                    continue
                verdict.tables += 1
                copies = [report / "tables" / name, saved := plan.project / "figures" / plan.study / name]
                true = next(
                    (one for one in copies if one.is_file() and file_hash(one) == before.get(name)), None
                )
                found = []
                if name not in now:
                    found = ["it is no longer made"]
                elif before[name] != now[name]:
                    clean = Scrubber([plan.project])
                    found = (
                        differences(true, Path(scratch, name), clean, new_columns=False)
                        if true
                        else ["its saved copy is gone"]
                    )
                if found:
                    said = "".join(f"\n  {one}" for one in found)
                    verdict.problems.append(f"{name} differs when {step.notebook.name} is run again:{said}")
                elif saved.exists() and file_hash(saved) != before[name]:
                    verdict.problems.append(
                        f"{saved} is not the table of the report: it was changed or made again."
                    )
