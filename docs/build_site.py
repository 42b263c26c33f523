"""Builds the manual as a site, strictly: the pages of docs/, the whole docstrings, and a project's notebooks.

python docs/build_site.py PROJECT SITE     PROJECT is a new one, whose notebooks are run for the gallery
"""

import base64
import inspect
import re
import shutil
import sys
import tempfile
from pathlib import Path

import nbformat
import write_reference
from nbclient import NotebookClient
from sphinx.cmd.build import main as sphinx

from corpuslab.study.kernel import running_kernel

ROOT = Path(__file__).parents[1]
CONTENTS = {
    "Start": "install tutorial-own-texts tutorial-acts tutorial-news other-tools gallery practice-web",
    "Bring your files": "files tables sources formats pdf html",
    "Collect from the web": "search fetching crawl harvest bootcat check",
    "The corpus": "corpus tokens language syntax groups audit",
    "Study it": "explore laws concordance coding sketches change formulas news strategies",
    "Publish": "studies reports sharing ethics",
    "Look up": "api parameters limits performance scale architecture ../CHANGELOG",
}
SETTINGS = {
    "project": "corpuslab",
    "html_title": "corpuslab",
    "root_doc": "index",
    "extensions": ["myst_nb"],
    "nb_execution_mode": "off",
    "nb_merge_streams": True,
    "myst_heading_anchors": 3,
    "myst_enable_extensions": ["attrs_block"],
    "html_theme": "furo",
    "html_show_copyright": False,
    "html_copy_source": False,
    "html_static_path": ["docs/site.css"],
    "html_css_files": ["site.css"],
}


def contents(pages, caption=""):
    """Lists pages in the side bar."""
    return "\n".join(
        ["\n```{toctree}", ":hidden:", *[f":caption: {caption}"] * bool(caption), *pages, "```\n"]
    )


def entry(name, call):
    """A call's docstring, with its examples as code that can be copied."""

    def example(found):
        code = re.sub(r"(?m)^(>>>|\.\.\.) |  # doctest:.*", "", found[0])
        return f"```python\n{code}\n```"

    text = re.sub(r"(?m)^>>> .*(\n(>>>|\.\.\.) .*)*", example, inspect.getdoc(call))
    return f"(cl-{name})=\n## {name}\n\n```python\n{write_reference.signature(name, call)}\n```\n\n{text}\n"


def reference():
    pages = {
        f"calls-{task.lower().replace(' ', '-')}.md": "\n".join(
            [f"# {task}\n", *map(entry, calls, calls.values())]
        )
        for task, calls in write_reference.by_task().items()
    }
    return pages | {
        "api.md": write_reference.api(lambda name, _: f"[`{name}`](#cl-{name})") + contents(pages)
    }


def executed(paths):
    """Runs notebooks in turn. They share a kernel, so that the libraries load once."""
    with running_kernel(paths[0].parent) as manager:
        for path in paths:
            client = NotebookClient(nbformat.read(path, 4), km=manager)
            yield client.execute()
            client.kc.stop_channels()


def gallery(project, source):
    """Runs the notebooks, and returns the page that shows each one's first figure or sentence."""
    cards, paths = [], sorted(project.glob("notebooks/*.ipynb"))
    (source / "notebooks").mkdir()
    for path, notebook in zip(paths, executed(paths), strict=True):
        copy = source / "notebooks" / path.name
        shown = [one.data for cell in notebook.cells for one in cell.get("outputs", []) if "data" in one]
        notebook.metadata.pop("widgets", None)  # they need a kernel, and scripts from the internet
        for data in shown:
            data.pop("application/vnd.jupyter.widget-view+json", None)
        nbformat.write(notebook, copy)
        title, sample = re.match(r"# (.*)\s+([^.?]*.)", notebook.cells[0].source).groups()
        if figures := [data["image/png"] for data in shown if "image/png" in data]:
            copy.with_suffix(".png").write_bytes(base64.b64decode(figures[0]))
            sample = f"![](../notebooks/{path.stem}.png)"
        cards.append(f"- [**{title}** {path.stem}](../notebooks/{path.name}) {' '.join(sample.split())}")
    opening = (
        "# The notebooks\n\nThese are the notebooks of a new project, run as they stand on the made-up "
        "texts of [the practice web](practice-web.md). Their panels and tools work only in Jupyter.\n"
    )
    return "\n".join([opening, "{.gallery}", *cards, contents(f"../notebooks/{path.name}" for path in paths)])


def build(project, site, source):
    """The sources are laid out as in the repository, so that a link holds in both."""
    for folder in ("docs", "benchmarks"):
        shutil.copytree(ROOT / folder, source / folder)
    for name in ("CHANGELOG.md", "LICENSE", "CITATION.cff"):
        shutil.copy(ROOT / name, source)
    for name, text in (reference() | {"gallery.md": gallery(project, source)}).items():
        (source / "docs" / name).write_text(text, "utf-8")
    parts = [contents([f"docs/{page}" for page in pages.split()], part) for part, pages in CONTENTS.items()]
    (source / "index.md").write_text("".join([(ROOT / "README.md").read_text("utf-8"), *parts]), "utf-8")
    (source / "conf.py").write_text(f"globals().update({SETTINGS!r})", "utf-8")
    built = source.with_name("built")  # myst-nb leaves a folder of its own beside this one
    for folder in ("reports", "figures"):  # the notebooks link to their report, and that to its tables
        shutil.copytree(project / folder, built / folder)
    failed = sphinx(["-q", "-W", "--keep-going", "-d", str(source / ".doctrees"), str(source), str(built)])
    shutil.copytree(built, site, dirs_exist_ok=True)
    return failed


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        failed = build(*map(Path, sys.argv[1:]), Path(scratch, "source"))
    sys.exit(failed or print(f"The manual is in {Path(sys.argv[2], 'index.html')}."))
