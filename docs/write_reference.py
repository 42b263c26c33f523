"""Writes api.md from the docstrings, and parameters.md from the notebooks."""

import ast
import inspect
import json
import re
from pathlib import Path

import corpuslab as cl

DOCS = Path(__file__).parent
NOTE = "<!-- Written by docs/write_reference.py. -->\n\n"
FIRST = """Corpus ingest corpus.update corpus.where corpus.documents corpus.ledger audit annotate profile
    frequencies keywords concordance collocations word_sketch trend trending explore corpus.provenance
    save export"""
# A call belongs to the task that names the longest beginning of its module's name.
TASKS = {
    "Keep a corpus": "corpus store",
    "Bring files in and out": "stages formats",
    "Collect from the web": "collect practice bootcat stages.convert analyse.funnel",
    "Cut and annotate the text": "language index",
    "Check a corpus": "analyse.quality stages.suspects",
    "Count words": "analyse.lexis analyse.usage.trending",
    "Study words in use": "analyse.usage show.kwic show.widgets",
    "Code concordance lines": "analyse.usage.code show.widgets.coding",
    "Study news": "analyse.news",
    "Label documents and compare searches": "analyse.strategies show.widgets.labelling",
    "Run and share a study": "study",
    "Draw figures": "show",
}
COMMON = ("study", "language", "corpus_dir", "where")


def cell(text):
    return " ".join(text.split()).replace("|", "\\|")


def calls():
    """Every public function, class and method, under the name by which a user calls it."""
    methods = ["where", *(name for name in vars(cl.Corpus) if name[0] != "_")]
    public = {name: getattr(cl, name) for name in cl.__all__}
    return (
        {"Corpus": cl.Corpus, "Study": cl.Study}
        | {f"corpus.{name}": getattr(cl.Corpus, name) for name in methods}
        | {name: one for name, one in public.items() if inspect.isfunction(one)}
        | {f"plot.{name}": getattr(cl.plot, name) for name in cl.plot.__all__}
    )


def by_task():
    beginnings = {f"corpuslab.{one}": task for task, modules in TASKS.items() for one in modules.split()}
    grouped = {task: {} for task in TASKS}
    for name, call in sorted(calls().items(), key=lambda item: item[0].lower()):
        grouped[beginnings[max(filter(call.__module__.startswith, beginnings), key=len)]][name] = call
    return grouped


def signature(name, call):
    given = inspect.signature(call).parameters.values()
    plain = [one.replace(annotation=one.empty) for one in given if one.name != "self"]
    return f"{name}{inspect.Signature(plain)}"


def api(shown=lambda name, call: f"`{signature(name, call)}`"):
    """A table for each task. The site gives another `shown`, which links to the whole docstring."""
    every = calls()
    parts = [
        f"""{NOTE}# All calls

After `import corpuslab as cl`, a call is written with `cl.` before it, as in `cl.zipf(corpus)`.
Tables are pandas DataFrames, and a mistake that you can mend is a `cl.CorpusError`.
In a notebook, `cl.zipf?` shows a call's columns and an example.
"""
    ]
    first = {"The twenty that most studies need": {name: every[name] for name in FIRST.split()}}
    for task, chosen in (first | by_task()).items():
        parts += [f"## {task}\n", "| Call | What it is for |", "| --- | --- |"]
        for name, call in chosen.items():
            summary = inspect.getdoc(call).split("\n\n")[0]
            parts.append(f"| {cell(shown(name, call))} | {cell(summary)} |")
        parts.append("")
    return "\n".join(parts)


def notebook_rows(source):
    lines = source.splitlines()
    for statement in ast.parse(source).body:
        name = statement.targets[0].id
        above = lines[statement.lineno - 2] if statement.lineno > 1 else ""
        own = "\n".join(lines[statement.lineno - 1 : statement.end_lineno])
        comments = re.findall(r"^# (.*)", above) + re.findall(r"  # (.*)", own)
        if name not in COMMON:
            yield f"| `{name}` | `{cell(ast.unparse(statement.value))}` | {cell(' '.join(comments))} |"


def parameters():
    parts = [
        f"""{NOTE}# Notebooks and their parameters

A key of a [params file](studies.md) goes to every listed notebook that has it. In YAML, `None` is `null`.

| In all notebooks | Meaning |
| --- | --- |
| `study` | Names the folders under `corpora/`, `figures/` and `reports/` |
| `language` | A code such as `it`, `ru`, `pl` or `en`. Without it, that of the corpus's documents. |
| `corpus_dir` | Another place for the corpus, so that studies can share one |
| `where` | In analyses: the [conditions](corpus.md#views) that documents must meet |
"""
    ]
    for path in sorted((DOCS.parent / "notebooks").glob("*.ipynb")):
        cells = json.loads(path.read_bytes())["cells"]
        tagged = next(one for one in cells if "parameters" in one["metadata"].get("tags", []))
        rows = list(notebook_rows("".join(tagged["source"])))
        parts.append(f"## {path.stem}: {cells[0]['source'][0].strip('# ').strip()}\n")
        if rows:
            parts.append("\n".join(["| Parameter | Default | Meaning |", "| --- | --- | --- |", *rows, ""]))
    return "\n".join(parts)


PAGES = {"api.md": api, "parameters.md": parameters}

if __name__ == "__main__":
    for name, page in PAGES.items():
        (DOCS / name).write_text(page(), encoding="utf-8", newline="\n")
