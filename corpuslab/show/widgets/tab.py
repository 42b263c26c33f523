"""What the panel's tabs are made of: controls, a table or figure, a line of Python, a place for errors.

All text from a corpus passes through `escape`.
"""

import io
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from html import escape
from itertools import count
from keyword import iskeyword
from pathlib import Path
from typing import Any, Protocol

import ipywidgets as w
import matplotlib as mpl
import numpy as np
import pandas as pd
import polars as pl
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

import corpuslab as cl
from corpuslab.corpus import Corpus
from corpuslab.errors import CorpusError, counted
from corpuslab.formats.tables.write import with_written_dates
from corpuslab.show.style import STYLE
from corpuslab.show.tables import NO_MATHS
from corpuslab.show.widgets.table import Column, Table

ROWS = 20


class Call:
    """A call of a public function, or with a dot of a method. It can be run, and written out as Python."""

    def __init__(self, name: str, /, *arguments: Any, **options: Any) -> None:
        """An option that is None or empty is left to its default."""
        self.name, self.arguments = name, arguments
        self.options = {name: value for name, value in options.items() if value is not None and str(value)}

    def but(self, **options: Any) -> "Call":
        changed = Call(self.name, *self.arguments)
        changed.options = self.options | options
        return changed

    def run(self, corpus: Any) -> Any:
        if self.name.startswith("."):
            return getattr(corpus, self.name[1:])(*self.arguments, **self.options)
        return getattr(cl, self.name)(corpus, *self.arguments, **self.options)

    def code(self, corpus: str) -> str:
        given = [*map(repr, self.arguments), *(keyword(*option) for option in self.options.items())]
        if self.name.startswith("."):
            return f"{corpus}{self.name}({', '.join(given)})"
        return f"cl.{self.name}({', '.join([corpus, *given])})"


def keyword(name: str, value: Any) -> str:
    """An argument as it is written in a call. A column may have any name."""

    def plain(one: Any) -> Any:
        one = one.tolist() if hasattr(one, "tolist") else one
        if isinstance(one, list | tuple | set | range):
            return (tuple if isinstance(one, tuple) else list)(map(plain, one))
        return one if isinstance(one, str | int | float | dict | None) else str(one)

    is_name = name.isidentifier() and not iskeyword(name)
    return f"{name}={plain(value)!r}" if is_name else f"**{{{name!r}: {plain(value)!r}}}"


def html(*classes: str) -> w.HTML:
    widget = w.HTML()
    for name in (*NO_MATHS.split(), *classes):
        widget.add_class(name)
    return widget


def bar(*children: w.Widget) -> w.HBox:
    return w.HBox(children).add_class("cl-bar")


def sized(width: str, **others: str) -> w.Layout:
    return w.Layout(width=width, **others)


def choice(name: str, options: Any, **others: Any) -> w.Dropdown:
    """The value of "all" or "nothing" is the empty text: a menu whose value is None shows blank."""
    pairs = list(options.items()) if isinstance(options, dict) else options
    return w.Dropdown(description=name, options=pairs, layout=sized("auto", max_width="300px"), **others)


def flag(name: str) -> w.Checkbox:
    return w.Checkbox(description=name, indent=False, layout=sized("auto"))


def number(name: str, value: int, least: int, most: int) -> w.BoundedIntText:
    return w.BoundedIntText(value=value, min=least, max=most, description=name, layout=sized("auto"))


def typed(name: str, hint: str, width: str | None = None) -> w.Text:
    """It takes effect on Enter, or when the cursor leaves it."""
    layout = sized(width) if width else sized("auto", flex="1 1 260px")
    return w.Text(description=name, placeholder=hint, continuous_update=False, layout=layout)


def button(name: str, action: Callable[[], object]) -> w.Button:
    widget = w.Button(description=name, layout=sized("auto"))
    widget.on_click(lambda _: action())
    return widget


def show_if(shown: object, *widgets: w.Widget) -> None:
    for widget in widgets:
        widget.layout.display = None if shown else "none"


def png(picture: Any) -> bytes:
    buffer = io.BytesIO()
    picture.save(buffer, "PNG", compress_level=1)
    return buffer.getvalue()


class Panel(Protocol):
    """What a tab may ask of the panel that holds it."""

    corpus: Corpus
    view: Corpus  # under the panel's filters
    name: str  # of the corpus, in a line of Python
    view_code: str
    folder: Path
    periods: dict[str, Any]  # the ways to divide by time, by their names in a menu
    has_one_source: bool
    columns: list[str]  # those that documents can be grouped by

    def refresh(self) -> None: ...
    def quietly(self) -> AbstractContextManager[None]: ...
    def apply_filters(self, keep_duplicates: bool) -> None: ...
    def remembered(self, key: str, make: Callable[[], Any]) -> Any: ...
    def result(self, call: Call) -> pd.DataFrame: ...
    def ask(self, query: str) -> None: ...
    def read(self, query: str, everywhere: bool = True, **options: bool) -> None: ...
    def show_document(self, id: str, match: tuple[int, int] | None = None) -> None: ...
    def go_back(self) -> None: ...
    def choose_source(self, source: str) -> None: ...


class Tab(w.VBox):
    """It is worked out only while in sight. A subclass gives `fill`, which calls the `show_` methods."""

    title = ""
    keeps_duplicates = False  # whatever the filter says

    def __init__(self, panel: Panel, *bars: Sequence[w.Widget], extra: Sequence[w.Widget] = ()) -> None:
        self.panel, self.page = panel, 0
        self.call: Call | None = None  # the one that the tab saves, and shows a page of
        self.plot: str | None = None
        self.shown_for: object = None  # the panel's state when this was last filled
        self.note, self.error, self.code, self.saved = html("cl-note"), html(), html(), html("cl-note")
        self.rows, self.figure = Table(self.turn), w.Image().add_class("cl-figure").add_class("cl-themed")
        self.previous = button("Previous", lambda: self.turn(-1))
        self.next = button("Next", lambda: self.turn(1))
        self.saver = button("Save", self.save)
        self.place = html("cl-note", "cl-place")
        # Paging stands above the table, where a small window still shows it.
        head = bar(self.note, self.place, self.previous, self.next, self.saver).add_class("cl-head")
        controls = [bar(*widgets) for widgets in bars]
        super().__init__([*controls, self.error, head, self.saved, *extra, self.rows, self.figure, self.code])
        for widget in (widget for widgets in bars for widget in widgets if widget.has_trait("value")):
            widget.observe(self.changed, "value")
        self._clear()

    def fill(self) -> None:
        raise NotImplementedError

    def changed(self, change: Any = None) -> None:
        self.page, self.shown_for = 0, None
        self.panel.refresh()

    def turn(self, step: int) -> None:
        if not (self.next if step > 0 else self.previous).disabled:
            self.page, self.shown_for = self.page + step, None
            self.panel.refresh()

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """An exception in a widget's callback is otherwise seen by nobody."""
        self.error.value = self.saved.value = ""
        self.add_class("cl-working")
        try:
            yield
        except (CorpusError, OSError) as error:
            self.error.value = error_html(str(error))
        except KeyboardInterrupt:
            self.error.value = error_html("Stopped.")
        except Exception as error:
            trace = (
                f"<details><summary>Details</summary><pre>{escape(traceback.format_exc())}</pre></details>"
            )
            self.error.value = error_html(f"This failed unexpectedly: {error!r}") + trace
        finally:
            self.remove_class("cl-working")

    def refresh(self) -> None:
        self.call = self.plot = None
        self._used: set[w.Widget] = set()
        with self.guarded():
            self.panel.apply_filters(self.keeps_duplicates)
            self.fill()
        if self.error.value or self.call is None:
            self._clear()
            return
        for widget in (self.figure, self.rows, self.place, self.previous, self.next):
            show_if(widget in self._used, widget)
        show_if(True, self.saver)
        self.code.value = f'<pre class="cl-code">{escape(self.python())}</pre>'

    def _clear(self) -> None:
        """Nothing of an earlier answer may pass for the present one."""
        self.call, self.code.value = None, ""
        self.note.value = "" if self.error.value else self.note.value
        self.rows.show(pd.DataFrame(), [])
        show_if(False, self.figure, self.place, self.previous, self.next, self.saver)

    def python(self) -> str:
        assert self.call
        code = self.call.code(self.panel.view_code)
        return f"cl.plot.{self.plot}({code})" if self.plot else code

    def say(self, text: str) -> None:
        self.note.value = escape(text)

    def show_page(self, page: pd.DataFrame, columns: Sequence[Column], more: bool, place: str = "") -> None:
        self.place.value = place
        self.rows.show(with_written_dates(page), columns)
        self.previous.disabled, self.next.disabled = not self.page, not more
        self._used |= {self.rows, self.place, self.previous, self.next} if more or self.page else {self.rows}

    def show_table(self, table: pd.DataFrame, columns: Sequence[Column], rows: int = ROWS) -> None:
        self.page = min(self.page, max(len(table) - 1, 0) // rows)  # the corpus may have shrunk
        page = table.iloc[(first := self.page * rows) : first + rows]
        total = "" if table.attrs.get("is_head") else f" of {len(table):,}"
        self.show_page(
            page, columns, len(table) > first + rows, f"{first + 1:,}–{first + len(page):,}{total}"
        )

    def head(self, call: Call) -> pd.DataFrame:
        """Enough rows of a call's table to show this page and the next few."""
        self.call, limit = call, 1000 * ((self.page + 1) * ROWS // 1000 + 1)
        table = self.panel.result(call.but(limit=limit))
        table.attrs["is_head"] = len(table) == limit
        return table

    def show_figure(self, call: Call, height: float) -> None:
        self.call, self.plot, self._height = call, call.name, height
        table = self.panel.result(call)
        self.figure.value = self.panel.remembered(self.python(), lambda: _picture(self._drawn(table)))
        self._used.add(self.figure)

    def _drawn(self, table: pd.DataFrame) -> Figure:
        with mpl.rc_context(STYLE):  # a figure that pyplot does not know of, and so never shows by itself
            figure = Figure(figsize=(7.6, self._height))
            getattr(cl.plot, str(self.plot))(table, figure.subplots())
        return figure

    def whole_table(self) -> pd.DataFrame:
        assert self.call
        return self.call.run(self.panel.view)

    def save(self) -> None:
        with self.guarded():
            if self.call is None:
                return
            table, stem = self.whole_table(), unused(self.panel.folder, self.call.name.strip("."))
            if self.plot:
                cl.save(self._drawn(table), stem, table)
            else:
                cl.write_csv(table, f"{stem}.csv")
            kinds = ".csv"
            with suppress(CorpusError):  # a table that is too large for a workbook
                cl.write_csv(table, f"{stem}.xlsx")
                kinds = ".csv and .xlsx"
            total = table.attrs.get("lines", 0)  # of a concordance, which has a limit
            rows = f"{len(table):,} of {total:,} rows" if total > len(table) else counted(len(table), "row")
            name = nearby(stem)
            self.saved.value = escape(
                f"Saved {name}.png, .svg, {kinds}" if self.plot else f"Saved {rows} as {name}{kinds}"
            )


def document_names(panel: Panel) -> pd.Series:
    """By id, what a reader knows each document of the view by."""

    def names() -> pd.Series:
        table = panel.view.table(known_by := ["title", "name", "url", "id"])
        return table.select("id", name=pl.coalesce(known_by)).to_pandas().set_index("id")["name"]

    return panel.remembered(f"names in {panel.view_code}", names)


def error_html(message: str) -> str:
    return f'<pre class="cl-error" role="alert">{escape(message)}</pre>'


def nearby(path: Path) -> Path:
    """As the file browser shows it, if it lies under the notebook's folder."""
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def unused(folder: Path, name: str) -> Path:
    """A name, without suffix, that no file in the folder has."""
    folder.mkdir(parents=True, exist_ok=True)
    taken = {path.name.partition(".")[0] for path in folder.iterdir()}
    return folder / next(stem for n in count(1) if (stem := f"{name}-{n}") not in taken)


def _picture(figure: Figure) -> bytes:
    canvas = FigureCanvasAgg(figure)
    with mpl.rc_context(STYLE):
        canvas.draw()
    return png(Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB"))
