"""Checks a report against the corpus."""

import json
import tempfile
from pathlib import Path
from typing import Any

from corpuslab.errors import CorpusError
from corpuslab.store.folder import DATABASE
from corpuslab.study import params as reader
from corpuslab.study.plan import Plan, make_plan
from corpuslab.study.project import project_of
from corpuslab.study.run import MANIFEST, corpus_folders, input_checksums, run_steps, table_hashes


def _changed_since(manifest: dict[str, Any], plan: Plan) -> list[str]:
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


def _manifest_path(target: Path) -> Path:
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


def verify(target: Path) -> tuple[int, list[str]]:
    """Reruns a report's analyses on the stored corpus. Returns the number of tables, and what differs."""
    from corpuslab.analyse.summary import fingerprint
    from corpuslab.corpus import Corpus
    from corpuslab.study.notebook import file_hash

    path = _manifest_path(target if target.exists() else reader.find_params(target))
    try:
        manifest = json.loads(path.read_bytes())
        reported = {(one["notebook"], one["variant"]): one["tables"] for one in manifest["notebooks"]}
        project = next(folder.parent for folder in path.parents[1:] if folder.name == "reports")
    except (ValueError, KeyError, TypeError, StopIteration):
        raise CorpusError(
            f"{path} is not the manifest of a report in its project's reports folder."
        ) from None
    plan = make_plan(project, manifest["params"], inputs_needed=False)
    problems = _changed_since(manifest, plan)
    for variant, folder in corpus_folders(plan).items():
        if not (folder / DATABASE).exists():
            raise CorpusError(f"The report's corpus is no longer in {folder}.")
        if fingerprint(Corpus(folder)) != manifest["corpora"][variant]["fingerprint"]:
            problems.append(f"The corpus in {folder} has changed since the report.")
    steps = [
        step for step in plan.steps if step.is_analysis and (step.notebook.name, step.variant) in reported
    ]
    with tempfile.TemporaryDirectory() as scratch:
        notebooks = run_steps(plan, steps, Path(scratch))
    checked = 0
    for step, notebook in zip(steps, notebooks, strict=True):
        before, now = reported[step.notebook.name, step.variant], table_hashes(step, notebook)
        for name in before | now:
            checked += 1
            saved = project / "figures" / plan.study / name
            if before.get(name) != now.get(name):
                problems.append(f"{name} differs when {step.notebook.name} is run again.")
            elif saved.exists() and file_hash(saved) != before[name]:
                problems.append(f"{saved} is not the table of the report: it was changed or made again.")
    return checked, problems
