"""A project folder: `notebooks/` and `params/`, beside `corpora/`, `figures/` and `reports/`."""

import os
import re
import shutil
from pathlib import Path

from corpuslab.errors import CorpusError, listed
from corpuslab.store.folder import DATABASE

PACKAGE = Path(__file__).resolve().parents[1]
# In a wheel the notebooks and params lie inside the package; in a checkout, beside it.
SHIPPED = PACKAGE / "project" if (PACKAGE / "project").is_dir() else PACKAGE.parent


def init(folder: str | os.PathLike[str], params: bool = True) -> Path:
    """Makes a project folder. A file that is already there is never overwritten."""
    project = Path(folder).expanduser().resolve()
    for name, pattern in (("notebooks", "*.ipynb"), ("params", "*.yaml")):
        (project / name).mkdir(parents=True, exist_ok=True)
        for file in (SHIPPED / name).glob(pattern):
            if (params or name != "params") and not (project / name / file.name).exists():
                shutil.copyfile(file, project / name / file.name)
    (project / "figures").mkdir(exist_ok=True)
    return project


def project_of(folder: Path) -> Path:
    """The project that a folder belongs to: the parent of `notebooks/` or `params/`, else itself."""
    inside = [one for one in (folder, folder.parent) if one.name in ("notebooks", "params")]
    return inside[0].parent if inside and not (folder / "notebooks").is_dir() else folder


def study_name(name: object) -> str:
    if not re.fullmatch(r"\w(?:[\w .-]{0,80}\w)?", str(name)) or name is None:
        raise CorpusError(
            f"study must be a short name that can be a folder's, such as 'my-study', not {name!r}."
        )
    return str(name)


def corpus_folder(project: Path, study: object, corpus_dir: str | os.PathLike[str] | None) -> Path:
    return project / (Path(corpus_dir).expanduser() if corpus_dir else Path("corpora", study_name(study)))


def studies(project: Path) -> list[str]:
    """The names of the project's corpora."""
    return sorted(file.parent.name for file in project.glob(f"corpora/*/{DATABASE}"))


def no_corpus(project: Path, folder: Path) -> CorpusError:
    """The error for a study that is mistyped, or not collected yet."""
    others = [repr(name) for name in studies(project) if project / "corpora" / name != folder]
    known = (
        f"Set `study` to a study that has a corpus: {listed(others)}."
        if others
        else "No study here has one yet."
    )
    params = Path("params", f"{folder.name}.yaml")
    ways = [f"`corpuslab run {params.as_posix()}`"] * (project / params).is_file()
    ways.append("a notebook that collects: 00-start, 01-search, 05-ingest, 06-crawl or 07-harvest")
    return CorpusError(
        f"There is no corpus in {folder}. {known} Nothing has been downloaded or read for this one: "
        f"to make it, run {', or '.join(ways)}."
    )


def joined_report(project: Path, study: str) -> Path:
    """The report as one page, for JupyterLab. It holds whole texts, so it lies with the corpora."""
    return project / "corpora" / f"{study}-report.html"
