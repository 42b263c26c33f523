"""A study packed for a co-author: a project folder in a ZIP, with a recipe in place of the texts."""

import base64
import json
import os
import re
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import nbformat
import polars as pl
import yaml

from corpuslab.analyse.summary import corpus_card, fingerprint
from corpuslab.collect.harvest.harvester import strings_in
from corpuslab.corpus import Corpus
from corpuslab.errors import CorpusError, counted
from corpuslab.formats.tables.write import write_batches
from corpuslab.index.annotation import Annotation
from corpuslab.index.build import Index
from corpuslab.show.report import TABLES, write_report
from corpuslab.show.report.results import as_numbers
from corpuslab.show.tables import preview
from corpuslab.stages.export import export
from corpuslab.stages.recipe import Recipe, read_recipe, scrubber_for
from corpuslab.store.files import written_whole
from corpuslab.store.folder import DATABASE
from corpuslab.study.differences import MARK, document_marks, read_saved
from corpuslab.study.notebook import file_hash
from corpuslab.study.params import read_params
from corpuslab.study.plan import Plan
from corpuslab.study.redaction import Redaction, is_of_tokens
from corpuslab.study.run import MANIFEST, corpus_folders, marks_file, report_parts
from corpuslab.study.verify import Manifest, changed_since, read_report, recipe_file

# The parameters whose files go with the study. Any other file may hold texts.
PACKED = ("places", "terms", "tuples", "seeds", "sites", "phrases", "rare_phrases", "reference")
# Those that are the author's own affair, or whose content the recipe has.
UNSET = ("contact", "export_to", "code_sheet", "codes_file", "labels_file", "labeller", "coder")
LEFT_OUT = "[This output is left out, since it quotes a text.]"
README = """# {title}

A corpuslab study of {documents}. The report is `{report}/report.html`.

The texts are not here: `recipes/` has each document's address, metadata, labels and codes. A cell such as
`[text 0123456789abcdef]` stands for a piece of text, and still tells whether yours is the same.

To check the study, run these in this folder. They run its notebooks, so you must trust the sender.

    pip install -r requirements.txt
    corpuslab verify {params}

That fetches the texts, reruns the analyses, and says which numbers differ and which documents explain it.
{needed}
To cite the study, see `CITATION.cff`.
"""


def share(target: Path, out: Path | None = None, authors: Sequence[str] = ()) -> tuple[Path, list[str]]:
    """Packs a study's latest report. Returns the ZIP's path, and the files that a co-author needs too."""
    report, manifest, plan = read_report(target)
    out = (out or Path(f"{plan.study}.zip")).expanduser()
    if out.suffix.lower() != ".zip" or out.is_dir():
        raise CorpusError(f"The study is packed into one ZIP file. Name it as in --out {plan.study}.zip")
    with tempfile.TemporaryDirectory() as scratch:
        packing = _Packing(report, manifest, plan, Path(scratch).resolve())
        packing.pack(authors)
        with written_whole(out) as partial, zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED) as packed:
            for file in sorted(one for one in packing.into.rglob("*") if one.is_file()):
                packed.write(file, file.relative_to(packing.into))
    return out, packing.needed


class _Packing:
    def __init__(self, report: Path, manifest: Manifest, plan: Plan, into: Path) -> None:
        self.report, self.manifest, self.plan, self.into = report, manifest, plan, into
        self.shared_report = into / "reports" / plan.study
        self.needed: list[str] = []
        self.outside: dict[Path, int] = {}  # each with how many others had its name before
        self.corpora = self._corpora()
        self.scrub = scrubber_for(*self.corpora.values(), near=[plan.project])
        self.tables = {name: read_saved(path) for name, path in self._saved_tables()}
        self.executed = [
            nbformat.read(self._required(report / "notebooks" / step.folder / step.notebook.name), 4)
            for step in plan.steps
        ]
        cells = (cell for table in self.tables.values() for column in table for cell in column.unique())
        said = (
            text for notebook in self.executed for output in _outputs(notebook) for text in strings_in(output)
        )
        self.redaction = Redaction(list(self.corpora.values()), [*cells, *said], self.scrub)
        self.shared = {name: self.redaction.table(table) for name, table in self.tables.items()}
        self.recipes: list[Recipe] = []

    def _stale(self, why: str) -> CorpusError:
        return CorpusError(f"{why} Run the study again, so that what you share gives the report's numbers.")

    def _required(self, path: Path) -> Path:
        if not path.exists():
            raise self._stale(f"{path} is gone.")
        return path

    def _corpora(self) -> dict[str, Corpus]:
        for problem in changed_since(self.manifest, self.plan):
            raise self._stale(problem)
        folders = corpus_folders(self.plan)
        corpora = {variant: Corpus(self._required(one / DATABASE).parent) for variant, one in folders.items()}
        for variant, corpus in corpora.items():
            if fingerprint(corpus) != self.manifest["corpora"][variant]["fingerprint"]:
                raise self._stale(f"The corpus in {corpus.path} has changed since the report.")
        return corpora

    def _saved_tables(self) -> Iterator[tuple[str, Path]]:
        figures = self.plan.project / "figures" / self.plan.study
        for name, sha in {
            name: sha for one in self.manifest["notebooks"] for name, sha in one["tables"].items()
        }.items():
            copies = (one for one in (self.report / TABLES / name, figures / name) if one.is_file())
            if not (true := next((one for one in copies if file_hash(one) == sha), None)):
                raise self._stale(f"{figures / name} is no longer the table of the report.")
            yield name, true

    def _write(self, name: str | Path, content: str | bytes) -> Path:
        (path := self.into / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def pack(self, authors: Sequence[str]) -> None:
        for corpus in self.corpora.values():
            self._pack_corpus(corpus)
        params = self._params()
        own = self.manifest.get("params_file") or {"path": f"{self.plan.study}.yaml"}
        file = f"params/{Path(own['path']).name}"
        self._write(file, yaml.safe_dump(params, allow_unicode=True, sort_keys=False))
        for notebook in {step.notebook for step in self.plan.steps}:
            self._pack_notebook(notebook)
        manifest = self._pack_report(params, file)
        versions = dict(manifest["versions"])
        python = f"# Made with Python {versions.pop('python')}\n"
        self._write(
            "requirements.txt", python + "".join(f"{name}=={one}\n" for name, one in versions.items())
        )
        self._write(
            "CITATION.cff", yaml.safe_dump(_citation(manifest, authors), allow_unicode=True, sort_keys=False)
        )
        needed = "".join(f"\n- `{name}`" for name in self.needed)
        readme = README.format(
            title=manifest["title"],
            documents=counted(sum(map(len, self.corpora.values()))),
            report=f"reports/{self.plan.study}",
            params=f'"{file}"' if " " in file else file,
            needed=needed
            and f"\nAsk the author for these files, and put them in this folder first:\n{needed}\n",
        )
        self._write("README.md", readme)

    def _folder_of(self, corpus: Corpus) -> Path:
        """As the parameters name it, which may be through a link."""
        return next(one for one in corpus_folders(self.plan).values() if one.resolve() == corpus.path)

    def _pack_corpus(self, corpus: Corpus) -> None:
        path = export(corpus, recipe_file(self.into, self._folder_of(corpus)), "recipe")
        self.recipes.append(recipe := read_recipe(path))
        self.shared_report.mkdir(parents=True, exist_ok=True)
        document_marks(corpus, scrubber_for(corpus)).write_parquet(
            marks_file(self.shared_report, self._folder_of(corpus))
        )
        for kind in ("labels", "codes"):  # for people to read: `rebuild` takes them from the recipe
            rows = [
                {"document": id} | one for id, line in recipe.documents.items() for one in line.get(kind, [])
            ]
            if rows:
                table = pl.DataFrame(rows, infer_schema_length=None).sort("order")
                write_batches(
                    [table.drop("order", "digest", "context", strict=False)], path.with_suffix(f".{kind}.csv")
                )

    # Parameters

    def _params(self) -> dict[str, Any]:
        params = dict(self.plan.params)
        for step in self.plan.steps:  # the user may have written these into a notebook
            params |= {
                name: one
                for name, one in step.parameters.items()
                if name in ("inputs", "metadata") and one and name not in params
            }
        sweep = params.pop("sweep", None) or {}
        if any(self._shared(name, values) != values for name, values in sweep.items()):
            raise CorpusError("A sweep over files outside the project cannot be shared. Move them into it.")
        shared = {name: self._shared(name, value) for name, value in params.items() if name not in UNSET}
        shared["notebooks"] = list(dict.fromkeys(step.notebook.name for step in self.plan.steps))
        return shared | ({"sweep": sweep} if sweep else {})

    def _shared(self, name: str, value: Any) -> Any:
        """A parameter's value as the co-author gets it. A file that it names is packed, or noted."""
        if isinstance(value, dict):
            return {key: self._shared(name, one) for key, one in value.items()}
        if isinstance(value, list):
            return [self._shared(name, one) for one in value if not self.redaction.names_excluded(str(one))]
        if not isinstance(value, str):
            return value
        is_file = name in (
            *PACKED,
            "urls",
            "seed_urls",
            "topic",
            "model",
            "inputs",
            "metadata",
            "outside_corpus",
        )
        path = self.plan.project / Path(value[:1000] if value[:1] != "~" else str(Path(value).expanduser()))
        if not (
            name.endswith(("_file", "_files", "_dir")) or name == "inputs" or (is_file and _exists(path))
        ):
            return self.scrub(value)
        place = self._place(name, path.resolve() if ".." in path.parts else path)
        if name == "urls":  # the list may name what was excluded
            urls = (
                one["page"]["url"]
                for recipe in self.recipes
                for one in recipe.documents.values()
                if one.get("page")
            )
            place = place.with_suffix(".txt")
            self._write(place, "".join(f"{url}\n" for url in dict.fromkeys(urls)))
        elif name in PACKED and path.is_file():
            is_rule = path.suffix.lower() in (".yaml", ".yml")
            self._write(
                place,
                self.scrub(path.read_bytes().decode("latin-1")).encode("latin-1", "ignore")
                if is_rule
                else path.read_bytes(),
            )
        elif (
            name not in ("corpus_dir", "metadata", "seed_urls", "topic")
            and place.as_posix() not in self.needed
        ):
            self.needed.append(place.as_posix())
        return place.as_posix()

    def _place(self, name: str, path: Path) -> Path:
        """Where in the shared project a file of the author's belongs."""
        if path.is_relative_to(self.plan.project):
            return path.relative_to(self.plan.project)
        if name == "corpus_dir":
            return Path("corpora", path.name)
        number = self.outside.setdefault(path, sum(one.name == path.name for one in self.outside))
        return Path(f"data{f'-{number + 1}' if number else ''}", path.name)

    # Notebooks and the report

    def _source(self, source: str) -> str:
        source = self.scrub.code(source.replace(f"{self.plan.project.as_posix()}/", ""))
        for login, alias in self.redaction.alias.items():
            source = re.sub(rf"""(?<=["']){re.escape(login)}(?=["'])""", alias.replace("'", "’"), source)
        return self.redaction.naming.sub("excluded", source)

    def _pack_notebook(self, path: Path) -> None:
        """With no outputs, attachments or saved widgets, which may all hold text."""
        notebook = nbformat.read(path, 4)
        notebook.metadata = {
            "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"}
        }
        for cell in notebook.cells:
            cell.pop("attachments", None)
            cell.source = self._source(cell.source)
            cell.metadata = {"tags": cell.metadata["tags"]} if "tags" in cell.metadata else {}
            if cell.cell_type == "code":
                cell.outputs, cell.execution_count = [], None
                for module in re.findall(r"(?m)^(?:from|import) (\w+)", cell.source):
                    if (own := self.plan.project / f"{module}.py").is_file():
                        self._write(own.name, self._source(own.read_text("utf-8")))
        self._write(Path("notebooks", path.name), nbformat.writes(nbformat.from_dict(notebook)))

    def _pack_report(self, params: dict[str, Any], file: str) -> Manifest:
        hashes, plan = {}, self.plan
        for name, table in self.shared.items():
            cells = table.select(pl.all().replace("", None))
            data = cells.write_csv(line_terminator="\r\n").encode("utf-8-sig")
            self._write(Path("figures", plan.study, name), data)
            hashes[name] = file_hash(self._write(self.shared_report / TABLES / name, data))
        steps = []
        for step, entry, notebook in zip(plan.steps, self.manifest["notebooks"], self.executed, strict=True):
            self._redact(notebook, step.folder, hashes)
            own = {
                name: None if name in UNSET else self._shared(name, one)
                for name, one in entry["parameters"].items()
            }
            steps.append(
                entry | {"parameters": own, "tables": {name: hashes[name] for name in entry["tables"]}}
            )
        manifest = self.manifest | {
            "title": self.scrub(self.manifest["title"]),
            "params": params,
            "params_file": {"path": file, "values": read_params(self.into / file)},
            "inputs": {},  # the recipe tells more exactly which documents differ
            "corpora": json.loads(self.scrub(json.dumps(self.manifest["corpora"]))),
            "notebooks": steps,
            "shared": {variant: self._annotation(corpus) for variant, corpus in self.corpora.items()},
        }
        self._write(self.shared_report / MANIFEST, json.dumps(manifest, ensure_ascii=False, indent=1) + "\n")
        cards = {variant: corpus_card(corpus) for variant, corpus in self.corpora.items()}
        parts = report_parts(plan, manifest, self.executed, cards)
        write_report(self.shared_report, plan.project, manifest, parts, redact=self.redaction.table)
        return manifest

    def _annotation(self, corpus: Corpus) -> dict[str, Any] | None:
        """What `verify` must ask of `annotate`, if the corpus was annotated."""
        record = Annotation(Index(corpus)).record
        return {"model": self._shared("model", record.get("asked"))} if record else None

    def _redact(self, notebook: Any, folder: str, hashes: dict[str, str]) -> None:
        """Leaves of an executed notebook's outputs what the shared report may show."""
        for cell in notebook.cells:
            cell.source = self._source(cell.source)
            kept = []
            for output in cell.get("outputs", []):
                note = output.get("metadata", {}).get("corpuslab", {})
                if (name := f"{folder}/{note.get('name')}.csv".lstrip("/")) in hashes:
                    note |= self._scrubbed(note) | {"sha256": hashes[name]}
                    if "shown" in note and not self.shared[name].equals(self.tables[name]):
                        note["shown"] = _preview(self.shared[name], len(note["shown"]["cells"]))
                    note["rows"] = len(self.shared[name])
                    if is_of_tokens(self.tables[name]):
                        output.data = {}  # a tree shows its sentence
                    elif picture := output.data.get("image/png"):
                        self._write(
                            Path("figures", self.plan.study, name).with_suffix(".png"),
                            base64.b64decode(picture),
                        )
                    kept.append(output)
                elif not note and (text := output.get("text") or output.get("data", {}).get("text/plain")):
                    # Any other picture may be of a page.
                    said = LEFT_OUT if self.redaction.hides(text) else self.scrub(text)
                    is_stream = output.output_type == "stream"
                    output.update(
                        {"text": said.rstrip("\n") + "\n"} if is_stream else {"data": {"text/plain": said}}
                    )
                    kept.append(output)
            cell["outputs"] = kept

    def _scrubbed(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._scrubbed(one) for key, one in value.items()}
        if isinstance(value, list):
            return list(map(self._scrubbed, value))
        if isinstance(value, str):
            return (
                "…" if self.redaction.hides(value) else self.redaction.alias.get(value) or self.scrub(value)
            )
        return value


def _preview(table: pl.DataFrame, rows: int) -> Any:
    cells = table.head(rows).select(pl.all().str.replace(MARK, "[left out]").replace("", None))
    return preview(pl.DataFrame([as_numbers(column) for column in cells]).to_pandas(), rows) | {
        "total": len(table)
    }


def _exists(path: Path) -> bool:
    return os.path.exists(path)  # noqa: PTH110 (Path.exists raises on a name that is too long)


def _outputs(notebook: Any) -> Iterator[Any]:
    for output in (one for cell in notebook.cells for one in cell.get("outputs", [])):
        yield [output.get("text"), output.get("data", {}).get("text/plain"), output.get("metadata")]


def _citation(manifest: Manifest, authors: Sequence[str]) -> dict[str, Any]:
    """In the Citation File Format 1.2, which Zenodo, Zotero and GitHub read."""
    corpora = manifest["corpora"].values()
    software = {"type": "software", "title": "corpuslab", "version": manifest["versions"]["corpuslab"]}
    return {
        "cff-version": "1.2.0",
        "message": "If you use this study or its corpus, please cite it as below.",
        "type": "dataset",
        "title": manifest["title"],
        "authors": [{"name": name} for name in authors or ["anonymous"]],
        "date-released": manifest["made"][:10],
        "identifiers": [
            {"type": "other", "value": one["fingerprint"], "description": "The fingerprint of the corpus"}
            for one in corpora
        ],
        "references": [software | {"authors": [{"name": "The corpuslab developers"}]}],
    }
