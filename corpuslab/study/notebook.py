"""What a notebook needs of its study: the corpus, and a place for figures and tables."""

import base64
import hashlib
import io
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from corpuslab.corpus import Corpus
from corpuslab.errors import CorpusError, Damaged, counted
from corpuslab.formats.tables.write import write_csv
from corpuslab.parallel import Workers
from corpuslab.show import tables
from corpuslab.show.paths import portable
from corpuslab.store import corrections, ledger
from corpuslab.store.views import public
from corpuslab.study.opening import StudyCorpus
from corpuslab.study.project import corpus_folder, no_corpus, project_of, studies, study_name
from corpuslab.validate import as_list
from corpuslab.watching import FIGURES_VARIABLE, is_read_live

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class Study:
    """Opens a study's corpus, in `corpora/<study>` unless `corpus_dir` says otherwise.

    The corpus is made by the first stage that adds to it. The project folder becomes the working folder, so
    that a path means the same in JupyterLab as in `corpuslab run`.
    """

    def __init__(
        self, study: str, language: str | None = None, corpus_dir: str | os.PathLike[str] | None = None
    ) -> None:
        self.name = study_name(study)
        self.project = project_of(Path.cwd())
        os.chdir(self.project)
        self.figures = Path(os.environ.get(FIGURES_VARIABLE) or self.project / "figures" / self.name)
        self.corpus = StudyCorpus(self.project, corpus_folder(self.project, study, corpus_dir), language)
        # What `report` writes into the params file.
        self._settings: dict[str, Any] = {"language": language, "corpus_dir": corpus_dir}

    def start(self, inputs: Any = None, metadata: str | None = None, **options: Any) -> None:
        """Gets a first corpus: of `inputs`, or for the study "demo" of the practice web's acts."""
        import corpuslab as cl

        if inputs and self.name in ("demo", "demo-news"):
            raise CorpusError(
                f"{self.name!r} is a practice study. For your own files, give `study` a new name."
            )
        if inputs:
            fates = self.ingest(inputs, metadata, **options)
            lost = fates[fates["status"] != "done"].itertuples()
            if reasons := "; ".join(f"{fate.reason} ({fate.inputs:,})" for fate in lost):
                print(f"Left out: {reasons}. corpus.ledger() names each.")
        elif self.name == "demo":
            queries = cl.queries(places=cl.practice_towns())
            with self.web(practice=True) as web:
                cl.search(self.corpus, queries, endpoint="http://search.example", filetype="pdf", **web)
                cl.download(self.corpus, **web)
            cl.convert(self.corpus)

    def report(self, group: str | None = None) -> None:
        """Runs `params/<study>.yaml`, which is written if there is none, and shows links to the report.

        With `group`, a column, the report also has each group's documents over time and its keywords.
        """
        from corpuslab.study.start import report

        self.corpus.require_made()
        if FIGURES_VARIABLE not in os.environ:  # or else a report is being made already
            report(self.project, self.name, self._settings | {"group": group})

    def view(self, where: Mapping[str, Any] | None = None, keep_duplicates: bool = True) -> Corpus:
        """The documents to analyse: those that meet `where`. It says how many duplicates it leaves out."""
        if self.corpus.is_blank:
            raise no_corpus(self.project, self.corpus.path)
        chosen = self.corpus.where(**where or {})
        if is_read_live():
            others = [repr(name) for name in studies(self.project) if name != self.name]
            kind = " of generated practice text" * self.corpus.generated
            more = f" `study` may also be {' or '.join(others)}." if others else ""
            print(f"The study {self.name!r} has {counted(len(self.corpus))}{kind}.{more}")
        if not len(chosen):
            print("None meets `where`." if len(self.corpus) else "04-convert has made no document yet.")
        if keep_duplicates or "duplicate" in (where or {}):
            return chosen
        distinct = chosen.where(duplicate=False)
        if copies := len(chosen) - len(distinct):
            print(f"Left out as duplicates: {copies:,} of {counted(len(chosen))}.")
        return distinct

    @contextmanager
    def web(
        self, practice: bool, files: str | None = None, delay: float | None = None
    ) -> Iterator[dict[str, Any]]:
        """Gives the `proxy` and `delay` for a stage that fetches: the practice web's, or the real web's."""
        from corpuslab.practice.web import practice_web

        with practice_web(practice, files) as proxy:
            yield {"proxy": proxy, "delay": (0 if practice else 1) if delay is None else delay}

    @contextmanager
    def optional(self, lack: type[CorpusError] = CorpusError) -> Iterator[None]:
        """A step that not every corpus allows. If this one does not, it says why and the notebook goes on."""
        try:
            yield
        except Damaged:
            raise
        except lack as reason:
            print(reason)

    def common_word(self, corpus: Corpus) -> str:
        """A query to try when none is given: the most frequent content word, or else any word."""
        from corpuslab.analyse.lexis.frequencies import common_words

        return next(iter(common_words(corpus, 1)), "*")

    def figure(
        self, name: str, drawing: "Axes | Figure", table: "pd.DataFrame | pd.Series", caption: str = ""
    ) -> None:
        """Shows a figure, and saves it as `name.png` and `name.svg` with its table as `name.csv`.

        One that has nothing to draw shows as the sentence that says why.
        """
        import matplotlib.pyplot as plt
        from IPython.display import display
        from PIL import Image

        from corpuslab.show.style import save

        note = self._saved(name, table, caption)
        save(drawing, self.figures / f"{name}.png")
        plt.close(figure := drawing.get_figure(root=True))
        if figure and (reason := _why_blank(figure)):
            display({"text/plain": ""}, raw=True, metadata={"corpuslab": note})  # for the manifest
            print(f"{caption} {reason}".strip())
            return
        with Image.open(self.figures / f"{name}.png") as picture:
            half, buffer = picture.convert("RGB").reduce(2), io.BytesIO()
        half.save(buffer, "PNG")
        shown = {"image/png": base64.b64encode(buffer.getvalue()).decode(), "text/plain": f"Figure: {name}"}
        display(shown, raw=True, metadata={"corpuslab": note, "image/png": {"width": half.width * 2 // 3}})
        said = {"text/html": tables.caption_html(caption), "text/plain": caption}
        display(said, raw=True, metadata={"corpuslab": {"repeats": name}})

    def table(
        self,
        name: str,
        table: "pd.DataFrame | pd.Series",
        caption: str = "",
        rows: int = 10,
        *,
        if_empty: str | None = None,
    ) -> None:
        """Shows a table's first rows, and saves the whole as `name.csv`. With no rows, it says `if_empty`."""
        from IPython.display import display

        if if_empty is not None and not len(table):
            (self.figures / f"{study_name(name)}.csv").unlink(missing_ok=True)  # that of an earlier run
            print(if_empty, end="\n" if if_empty else "")
            return
        note = self._saved(name, table, caption) | {"shown": tables.preview(_as_frame(table), rows)}
        seen = note["shown"]
        if is_read_live():  # a report names the documents by itself
            head = _with_titles(_as_frame(table).head(rows), self.corpus)
            seen = tables.preview(head, rows) | {"total": len(table)}
        shown = {
            "text/html": tables.table_html(seen, caption),
            "text/plain": tables.plain(note["shown"]),
        }
        display(shown, raw=True, metadata={"corpuslab": note})

    def ingest(
        self, inputs: Any, metadata: str | None = None, workers: Workers = None, **options: Any
    ) -> "pd.DataFrame":
        """Makes the ingested documents just those of `inputs`, with what the sheet `metadata` says of them.

        The options are those of `cl.ingest`, and so is the result.
        """
        from corpuslab.stages.ingest import ingest
        from corpuslab.stages.update import update

        found = [self._found(path) for path in as_list(inputs)]
        inputs = found[0] if len(found) == 1 else found
        metadata = self._found(metadata) if metadata else None
        fates = public(ingest)(self.corpus, inputs, workers, sync=True, skip=metadata or (), **options)
        self.require_documents()
        with corrections.replacing_sheet(self.corpus.folder):
            if metadata:
                day_first, decimal = options.get("day_first"), options.get("decimal")
                update(self.corpus, metadata, False, day_first, decimal=decimal, of_study=True)
        if "text_column" in fates:
            print(f"The text was taken from the column: {fates['text_column'][0]}.")
        if name := _unused_dates(self.corpus):
            choice = json.dumps({**(options.get("columns") or {}), "date": name}, ensure_ascii=False)
            remedy = f"set columns = {choice}" if "text_column" in fates else 'head it "date"'
            print(f"No document has a date, but the column {name!r} holds dates. To use them, {remedy}.")
        new, changed, same = (fates[f"{kind}_documents"].sum() for kind in ("new", "changed", "same"))
        if is_read_live() and (changed or same):
            print(f"Documents since the last reading: {new:,} new, {changed:,} changed, {same:,} the same.")
        if (most := self.corpus.commonest_language()) not in (None, self.corpus.language):
            counted_as = f"but are counted as {self.corpus.language!r}"
            print(f"Most documents seem to be in {most!r}, {counted_as}. To change that, set `language`.")
        self._settings |= {"inputs": inputs, "metadata": metadata, **options}
        return fates

    def _found(self, path: str | os.PathLike[str]) -> str:
        """From the project folder, or else from `notebooks/`, where JupyterLab puts an uploaded file."""
        for place in (Path(path), Path("notebooks", path)):
            if place.expanduser().exists():
                return place.as_posix()
        raise CorpusError(f"There is no file or folder {str(path)!r}. Paths start from {self.project}.")

    def require_documents(self) -> None:
        """Stops a study whose inputs gave no document."""
        if not len(self.corpus):
            input, reason, detail = ledger.first_loss(self.corpus.folder) or (None, None, None)
            cause = f" {input}: {reason}{f' ({detail})' if detail else ''}." if input else ""
            raise CorpusError(f"No document could be read.{cause}")

    def export(
        self,
        corpus: Corpus,
        formats: str | list[str],
        folder: str | None = None,
        *,
        mask: bool = False,
        save_files: bool = False,
    ) -> "pd.DataFrame":
        """Writes a corpus in each format, and its ledger, into one folder. Returns `what, path`."""
        import pandas as pd

        from corpuslab.stages.export import export, usual_suffix

        into = Path(folder or Path("reports", self.name, "export"))
        written = {
            format: export(corpus, into / f"{self.name}{usual_suffix(format)}", format, mask=mask)
            for format in as_list(formats)
        }
        ledgers = corpus.save_ledger(into, "xlsx" if "xlsx" in written else "csv")
        written |= {path.stem.replace("_", " "): path for path in ledgers}
        if save_files:
            written["downloaded files"] = into / "files"
            write_csv(corpus.save_files(into / "files"), into / "files.csv")
        return pd.DataFrame({"what": list(written), "path": [path.as_posix() for path in written.values()]})

    def _saved(self, name: str, table: "pd.DataFrame | pd.Series", caption: str) -> dict[str, Any]:
        path = self.figures / f"{study_name(name)}.csv"
        write_csv(portable(_as_frame(table), self.corpus, self.project), path)
        note = {"name": name, "caption": caption, "sha256": file_hash(path), "rows": len(table)}
        return note | {"about": {key: value for key, value in table.attrs.items() if _is_brief(value)}}


def _unused_dates(corpus: Corpus) -> str | None:
    """In a corpus with no dates, a column of the user's that holds some. They may be dates of anything."""
    from corpuslab.language.dates import parse_date
    from corpuslab.store.shards import SCHEMA

    own = [name for name in corpus.columns if name not in SCHEMA]
    if not own or corpus.table(["date"])["date"].count():
        return None
    for column in corpus.table(own):
        cells = [str(cell) for cell in column.drop_nulls().head(50)]
        dates = [cell for cell in cells if len(cell) <= 40 and parse_date(cell, corpus.language)[0]]
        if not column.dtype.is_numeric() and 2 * len(dates) > len(cells):
            return column.name
    return None


def _with_titles(table: "pd.DataFrame", corpus: StudyCorpus) -> "pd.DataFrame":
    """With each document's title beside its id, which tells a reader nothing."""
    key = next((name for name in ("document", "id") if name in table), None)
    if key is None or "title" in table or corpus.is_blank:
        return table
    named = corpus.where(id=[str(id) for id in table[key]]).table(["id", "title"]).drop_nulls()
    return table.assign(title=table[key].map(dict(named.rows()))) if named.height else table


def _is_brief(note: object) -> bool:
    """Whether one of a table's `attrs`, such as its query, can go into the notebook, for the report."""
    try:
        return len(json.dumps(note, allow_nan=False)) < 2000
    except (TypeError, ValueError):
        return False


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _why_blank(figure: "Figure") -> str | None:
    """The sentence that a plot wrote in place of its drawing."""
    if (
        len(figure.axes) == 1
        and not (ax := figure.axes[0]).axison
        and not ax.has_data()
        and len(ax.texts) == 1
    ):
        return ax.texts[0].get_text()
    return None


def _as_frame(table: "pd.DataFrame | pd.Series") -> "pd.DataFrame":
    if table.ndim == 1:
        table = table.rename_axis(table.index.name or "measure").to_frame(table.name or "value")
    return table.reset_index() if any(table.index.names) else table
