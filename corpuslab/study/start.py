"""From a notebook to its study's report, with no terminal."""

import json
import subprocess
import sys
from collections.abc import Mapping
from html import escape
from pathlib import Path
from typing import Any
from urllib.parse import quote

import yaml
from IPython.display import display

from corpuslab.errors import CorpusError
from corpuslab.show.report.one_page import as_one_page
from corpuslab.study.params import is_called, read_params
from corpuslab.study.plan import STANDARD_REPORT
from corpuslab.study.project import joined_report
from corpuslab.validate import as_list


def report(project: Path, study: str, settings: Mapping[str, Any]) -> None:
    """Runs the study as the command does. Its params file is first given the notebook's `settings`."""
    file = project / "params" / f"{study}.yaml"
    _write_params(file, study, settings)
    command = [sys.executable, "-X", "utf8", "-m", "corpuslab", "run", str(file)]
    line, said = display({"text/plain": "Starting the report."}, raw=True, display_id=True), ""
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, encoding="utf-8"
    ) as run:
        for text in run.stderr or ():
            said = text if text.startswith("[") else said + text  # the latest step, and all said since
            line.update({"text/plain": said.strip()}, raw=True)
    if run.returncode:
        line.update({"text/plain": ""}, raw=True)
        raise CorpusError(f"The report was not made. {said.strip()}")
    folder = f"reports/{study}"
    page = joined_report(project, study)
    page.parent.mkdir(exist_ok=True)
    page.write_text(as_one_page(project / folder), encoding="utf-8")
    html = (  # the links start from notebooks/, where the page that shows them lies
        f'<p><b><a href="../corpora/{quote(page.name)}">Open the report</a></b>, or '
        f'<a href="../{quote(folder)}/report.pdf">its PDF</a>. The folder {escape(folder)} has it with its '
        f"tables, and <code>corpuslab run params/{escape(study)}.yaml</code> makes it again.</p>"
    )
    line.update({"text/html": html, "text/plain": f"The report is {folder}/report.html."}, raw=True)


def _write_params(file: Path, study: str, settings: Mapping[str, Any]) -> None:
    """A file that agrees with the notebook is left as it is, with its comments."""
    held = read_params(file) if file.exists() else {}
    plain = json.loads(json.dumps(settings, default=str))  # paths become text
    params = {"study": study, **held}
    for name, value in plain.items():
        if value not in (None, {}):
            params[name] = value
        elif name not in ("language", "corpus_dir", "group"):  # for these, None means "as it is"
            params.pop(name, None)
    ingest, *analyses = (f"{name}.ipynb" for name in STANDARD_REPORT)
    listed = as_list(params.pop("notebooks", analyses))

    def lacking(*notebooks: str) -> list[str]:
        return [one for one in notebooks if not any(is_called(Path(one), name) for name in listed)]

    if plain.get("group"):
        params["count_by"] = params["group"]
        listed = listed + lacking("20-counts-over-time.ipynb", "34-keywords.ipynb")
    params["notebooks"] = (lacking(ingest) if "inputs" in params else []) + listed
    if params != {"study": study, **held}:
        file.parent.mkdir(exist_ok=True)
        file.write_text(yaml.safe_dump(params, allow_unicode=True, sort_keys=False), encoding="utf-8")
