"""From a params file to the notebooks that will run, each with its own parameters."""

import itertools
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from corpuslab.errors import CorpusError, unknown
from corpuslab.study import params as reader
from corpuslab.study.project import corpus_folder, project_of, study_name

AUDIT = "29-audit.ipynb"
MANIFEST = "manifest.json"
MAX_SWEEP = 200
STANDARD_REPORT = [
    "05-ingest",
    "10-profile",
    "11-word-lists",
    "12-zipf",
    "20-counts-over-time",
    "21-title-similarity",
    "22-duplicates",
]


@dataclass
class Step:
    notebook: Path
    parameters: dict[str, Any]  # all that it declares, defaults included
    given: dict[str, Any]  # those that the study sets
    variant: str = ""  # such as "threshold = 0.7", in a sweep

    @property
    def folder(self) -> str:
        """The subfolder of its figures and of its executed copy."""
        return _folder_name(self.variant)

    @property
    def is_analysis(self) -> bool:
        """An analysis only reads the corpus, and says so by taking `where`."""
        return "where" in self.parameters and "export_to" not in self.parameters


@dataclass
class Plan:
    project: Path
    study: str
    title: str
    params: dict[str, Any]
    steps: list[Step]
    report_folder: Path
    file: Path | None = None  # the params file

    def figures(self, step: Step) -> Path:
        return self.project / "figures" / self.study / step.folder

    def corpus(self, step: Step) -> Path:
        return corpus_folder(self.project, self.study, step.parameters.get("corpus_dir"))


def _folder_name(variant: str) -> str:
    return re.sub(r"[^\w.]+", "-", variant).strip("-.")[:80]


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def read_plan(
    path: Path,
    overrides: Mapping[str, str] | None = None,
    only: Sequence[str] = (),
    sweep: Mapping[str, Sequence[str]] | None = None,
) -> Plan:
    """`overrides` and `sweep` hold values as they were typed on the command line."""
    path = reader.find_params(path)
    params = reader.read_params(path)
    project = project_of(path.resolve().parent)
    if not (project / "notebooks").is_dir() and (Path.cwd() / "notebooks").is_dir():
        project = Path.cwd()
    params.setdefault("study", path.stem)
    typed = dict(overrides or {})
    if "notebooks" in typed:
        params["notebooks"] = reader.parse(typed.pop("notebooks"), "-p notebooks")
    defaults = _defaults(_notebooks(project, params))
    params |= {name: _typed(text, name, defaults) for name, text in typed.items()}
    if sweep:
        params["sweep"] = {
            name: [_typed(text, name, defaults) for text in texts] for name, texts in sweep.items()
        }
    return replace(make_plan(project, params, only), file=path.resolve())


def _typed(text: str, name: str, defaults: Mapping[str, Any]) -> Any:
    if isinstance(defaults.get(name), str) or name == "title":
        return text
    try:
        value = reader.parse(text, name)
    except CorpusError:
        return text
    return text if name == "language" or isinstance(value, str) else value


def _notebooks(project: Path, params: Mapping[str, Any]) -> dict[Path, dict[str, Any]]:
    if not (names := _listed(params.get("notebooks"))):
        raise CorpusError("The params file must list what to run, as in `notebooks: [05-ingest.ipynb]`.")
    reader.require_brackets("notebooks", params["notebooks"])
    paths = [reader.find_notebook(project, name) for name in [*names, AUDIT]]  # every report has the audit
    return {path: reader.declared(path) for path in paths}


def _defaults(notebooks: Mapping[Path, Mapping[str, Any]]) -> dict[str, Any]:
    return {
        name: value for declared in reversed(list(notebooks.values())) for name, value in declared.items()
    }


def make_plan(
    project: Path, params: Mapping[str, Any], only: Sequence[str] = (), inputs_needed: bool = True
) -> Plan:
    root = project if inputs_needed else None
    notebooks = _notebooks(project, params)
    defaults = _defaults(notebooks)
    given = {
        name: reader.checked(name, value, defaults, root)
        for name, value in params.items()
        if name not in reader.OWN_KEYS
    }
    study = study_name(given["study"])
    steps = [
        Step(path, declared | (own := {name: given[name] for name in declared if name in given}), own)
        for path, declared in notebooks.items()
    ]
    if only:
        chosen = {_chosen(name, [step.notebook for step in steps]) for name in only}
        steps = [step for step in steps if step.notebook in chosen or step.notebook.name == AUDIT]
    if not isinstance(sweep := params.get("sweep") or {}, dict):
        raise CorpusError("sweep must give a parameter its values, as in `sweep: {threshold: [0.7, 0.9]}`.")
    values = {
        name: [reader.checked(name, one, defaults, root) for one in _listed(many)]
        for name, many in sweep.items()
    }
    folder = project / "reports" / study / ("part" if only else "")
    title = str(params.get("title") or study)
    reader.require_no_secret("title", title)
    return Plan(project, study, title, {**params, **given}, _swept(steps, values, study), folder)


def _chosen(name: str, notebooks: list[Path]) -> Path:
    for path in notebooks:
        if reader.is_called(path, name):
            return path
    raise unknown("notebook in this study called", name, [path.stem for path in notebooks])


def _label(value: Any, among: list[Any]) -> str:
    """A swept value, as the report and its folders name it. A path keeps just enough to tell it apart."""
    paths = {Path(one).parts for one in among if isinstance(one, str) and Path(one).is_absolute()}
    if not isinstance(value, str) or (parts := Path(value).parts) not in paths or not os.path.exists(value):  # noqa: PTH110
        return str(value)
    kept = next(n for n in itertools.count(1) if sum(one[-n:] == parts[-n:] for one in paths) == 1)
    return "/".join(parts[-kept:])


def _swept(steps: list[Step], values: Mapping[str, list[Any]], study: str) -> list[Step]:
    """Each step that takes a swept parameter, once for each value."""
    variants = list(itertools.islice(itertools.product(*values.values()), MAX_SWEEP + 1))
    if not 0 < len(variants) <= MAX_SWEEP:
        raise CorpusError(f"A sweep needs from 1 to {MAX_SWEEP} values.")

    def varied(step: Step, variant: tuple[Any, ...], own_corpus: bool) -> Step:
        chosen = dict(zip(values, variant, strict=True))
        label = ", ".join(f"{name} = {_label(value, values[name])}" for name, value in chosen.items())
        if own_corpus and "corpus_dir" not in chosen:
            corpus = step.parameters.get("corpus_dir") or f"corpora/{study}"
            chosen["corpus_dir"] = f"{corpus}-{_folder_name(label)}"
        chosen = {name: value for name, value in chosen.items() if name in step.parameters}
        return Step(step.notebook, step.parameters | chosen, step.given | chosen, label)

    touched = [step for step in steps if values.keys() & step.parameters.keys()]
    if all(step.is_analysis for step in touched):
        return [
            one
            for step in steps
            for one in ([varied(step, v, False) for v in variants] if step in touched else [step])
        ]
    # A parameter of the collection changes the corpus, so each value gets a corpus of its own.
    return [varied(step, variant, True) for variant in variants for step in steps]
