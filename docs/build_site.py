"""What MkDocs adds to the pages of docs/: the README, the whole docstrings, and the executed notebooks."""

import inspect
import re
from pathlib import Path

import write_reference
from mkdocs.structure.files import File
from nbconvert import MarkdownExporter

ROOT = Path(__file__).parents[1]
PROJECT = ROOT / ".venv" / "gallery"  # where `make docs` has run the notebooks
FROM_ROOT = {"README.md": "index.md", "CHANGELOG.md": "CHANGELOG.md"}
AS_TEXT = ["LICENSE", "CITATION.cff", *(f"benchmarks/{one.name}" for one in ROOT.glob("benchmarks/*.py"))]


def task_page(task):
    return f"reference/{task.lower().replace(' ', '-')}.md"


def entry(name, call):
    """A call's docstring, with its examples as code that can be copied."""

    def example(found):
        code = re.sub(r"(?m)^(>>>|\.\.\.) |  # doctest:.*", "", found[0])
        return f"```python\n{code}\n```"

    text = re.sub(r"(?m)^>>> .*(\n(>>>|\.\.\.) .*)*", example, inspect.getdoc(call))
    heading = f"## {name} {{#{name}}}"
    return f"{heading}\n\n```python\n{write_reference.signature(name, call)}\n```\n\n{text}\n"


def reference():
    tasks = write_reference.by_task()
    pages = {name: task_page(task) for task, calls in tasks.items() for name in calls}
    yield "api.md", write_reference.api(lambda name, _: f"[`{name}`]({pages[name]}#{name})")
    for task, calls in tasks.items():
        yield task_page(task), "\n".join([f"# {task}\n", *(entry(*call) for call in calls.items())])


def notebooks():
    return sorted(PROJECT.glob("notebooks/*.ipynb"))


def gallery():
    cards = []
    for path in notebooks():
        text, parts = MarkdownExporter().from_filename(str(path), {"output_files_dir": path.stem})
        pictures = {Path(name).as_posix(): picture for name, picture in parts["outputs"].items()}
        yield f"gallery/notebooks/{path.stem}.md", text.replace(".ipynb)", ".md)")
        yield from ((f"gallery/notebooks/{name}", picture) for name, picture in pictures.items())
        title, page = re.search(r"^# (.*)", text, re.MULTILINE)[1], f"notebooks/{path.stem}.md"
        picture = "".join(f"\n\n    [![{title}](notebooks/{name})]({page})" for name in list(pictures)[:1])
        cards.append(f"-   [**{title}**]({page})<br>`{path.name}`{picture}\n")
    for folder in ("reports", "figures"):  # the notebooks link to their report, and that to its tables
        for file in filter(Path.is_file, (PROJECT / folder).rglob("*")):
            if file.suffix not in (".md", ".ipynb"):
                yield f"gallery/{file.relative_to(PROJECT).as_posix()}", file.read_bytes()
    opening = (
        "# The notebooks\n\nThese are the notebooks of a new project, run as they stand on the made-up texts of "
        "[the practice web](../practice-web.md). Their panels and tools work only in Jupyter.\n"
    )
    yield "gallery/index.md", "\n".join([opening, '<div class="grid cards" markdown>\n', *cards, "</div>"])


def from_root():
    for name, page in FROM_ROOT.items():
        yield page, (ROOT / name).read_text("utf-8").replace("](docs/", "](")
    yield from ((f"{name}.txt", (ROOT / name).read_bytes()) for name in AS_TEXT)


def on_config(config):
    sections = {title: pages for section in config.nav for title, pages in section.items()}
    sections["Notebooks"] += [f"gallery/notebooks/{path.stem}.md" for path in notebooks()]
    sections["Reference"][1:1] = map(task_page, write_reference.TASKS)


def on_files(files, config):
    files.remove(files.get_file_from_path("api.md"))
    for name, content in (*from_root(), *reference(), *gallery()):
        files.append(File.generated(config, name, content=content))


def on_page_markdown(markdown, page, **_):
    """The pages are written to be read in the repository too, where links and tables differ a little."""
    targets = FROM_ROOT | {name: f"{name}.txt" for name in AS_TEXT}

    def link(found):
        return f"]({targets[found[1]]}" if found[1] in targets else found[0]

    def row(found):
        return re.sub(r"`[^`]*`", lambda code: code[0].replace(r"\|", "|"), found[0])

    return re.sub(r"(?m)^\|.*", row, re.sub(r"\]\((?:\.\./)?([^)#]+)", link, markdown))
