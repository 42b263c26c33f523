"""The panel: filters above, tabs below, and the ways from one tab to another."""

import os
import sys
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from html import escape
from pathlib import Path
from typing import Any

import ipywidgets as w
import pandas as pd

from corpuslab.analyse.groups import CALENDAR, Grouping, Groups
from corpuslab.corpus import Corpus
from corpuslab.errors import counted
from corpuslab.query.view_index import view_index
from corpuslab.show.widgets.document_tab import Document
from corpuslab.show.widgets.filters import Filters, filled_columns
from corpuslab.show.widgets.lexis_tab import Lexis
from corpuslab.show.widgets.list_tabs import Duplicates, Frequencies, Ledger, Overview, Quoted
from corpuslab.show.widgets.query_tabs import Collocations, Concordance, Trends
from corpuslab.show.widgets.sketch_tab import Sketch
from corpuslab.show.widgets.tab import Call, Tab, keyword, show_if
from corpuslab.store.conditions import PRECISION

REMEMBERED = 32
KEPT_VIEWS = 4
NOT_GROUPS = ("id", "url", "text", "title", "time", "date", PRECISION, "characters", "practice_text")


def explore(
    corpus: Corpus,
    query: str = "",
    *,
    periods: Grouping | None = None,
    folder: str | os.PathLike[str] = "figures/explore",
) -> "Explorer":
    """Opens a panel for reading a corpus or a view in JupyterLab.

    A word leads to its lines, a line to its document, and a document to its raw page, URL and query. Each tab
    shows the line of Python that makes it, and its Save button writes into `folder`. Your own `periods`, as
    `cl.counts_over_time` takes them, join the menus.

    >>> cl.explore(news, "дорожн* карт*", periods=[2021])
    """
    if periods is not None:
        Groups.of(corpus, periods)  # wrong ones are refused here
    view_index(corpus).alphabet  # noqa: B018  built here, where a progress bar shows, and not at the first click
    return Explorer(corpus, str(query), Path(folder).expanduser().resolve(), periods)


class Explorer(w.VBox):
    def __init__(self, corpus: Corpus, query: str, folder: Path, periods: Grouping | None) -> None:
        self.corpus, self.view, self.folder = corpus, corpus, folder
        self.name = self.view_code = _name_in_notebook(corpus)
        self.periods: dict[str, Any] = {"automatic": "auto"} | {unit: unit for unit in CALENDAR}
        self.periods |= {} if periods is None else {"my periods": periods}
        self.columns = [
            "source",
            *(one for one in filled_columns(corpus) if one not in ("source", *NOT_GROUPS)),
        ]
        self._memory: OrderedDict[str, Any] = OrderedDict()
        self._views: OrderedDict[str, Corpus] = OrderedDict()
        self._stored: object = None
        self._held, self._came_from = True, 0

        self.filters = Filters(corpus, self._filtered)
        self.has_one_source = len(self.filters.by_column["source"].names) == 1
        self.overview, self.frequencies = Overview(self), Frequencies(self)
        self.concordance, self.collocations = Concordance(self), Collocations(self)
        self.trends, self.quoted = Trends(self), Quoted(self)
        self.duplicates, self.ledger, self.document = Duplicates(self), Ledger(self), Document(self)
        pages = [self.overview, self.frequencies, self.concordance, self.collocations, self.trends]
        self.sketch, self.lexis = Sketch(self), Lexis(self)
        pages += [self.sketch, self.lexis, self.quoted, self.duplicates, self.ledger, self.document]
        self.tabs = w.Tab(pages)
        for number, page in enumerate(pages):
            self.tabs.set_title(number, page.title)
        style = w.HTML(f"<style>{Path(__file__).with_name('style.css').read_text(encoding='utf-8')}</style>")
        show_if(False, style)
        super().__init__([style, self.filters, self.tabs])
        self.add_class("cl-explorer")

        self.tabs.observe(lambda _: self.refresh(), "selected_index")
        self._held = False
        self.read(query) if query else self.refresh()

    def __repr__(self) -> str:
        return f"A panel for exploring {self.corpus.path.name}. It shows in JupyterLab."

    @property
    def current(self) -> Tab:
        return self.tabs.children[self.tabs.selected_index or 0]

    @contextmanager
    def quietly(self) -> Iterator[None]:
        """Changes to controls that ask for no answer yet."""
        held, self._held = self._held, True
        try:
            yield
        finally:
            self._held = held

    @contextmanager
    def _at_once(self) -> Iterator[None]:
        with self.quietly():
            yield
        self.refresh()

    def refresh(self) -> None:
        """Brings the tab in sight up to date with its controls, the filters and the corpus."""
        if self._held:
            return
        tab, folder = self.current, self.corpus.folder
        stored = folder.revision, folder.writes
        if stored != self._stored:  # another cell, or another notebook, has written to the corpus
            self._stored = stored
            self._memory.clear()
        state = stored, self.filters.conditions()
        if tab.shown_for != state or tab is self.overview:  # which also tells of lemmas added meanwhile
            tab.refresh()
            tab.shown_for = None if tab.error.value else state

    def apply_filters(self, keep_duplicates: bool) -> None:
        """Sets `view`, which may have the duplicates that the filters leave out."""
        self.filters.size.value, chosen = "", self.filters.conditions()
        self._set_view(chosen)
        size = f"{len(self.view):,} of " * bool(chosen) + counted(len(self.corpus), "document")
        self.filters.size.value = escape(size)
        if keep_duplicates and chosen.pop("duplicate", None) is not None:
            self._set_view(chosen)

    def _set_view(self, chosen: dict[str, Any]) -> None:
        """The latest views are kept, since each holds what has been counted in it."""
        code = Call(".where", **chosen).code(self.name) if chosen else self.name
        if (view := self._views.pop(code, None)) is None:
            view = self.corpus.where(**chosen) if chosen else self.corpus
        self.view, self.view_code, self._views[code] = view, code, view
        if len(self._views) > KEPT_VIEWS:
            self._views.popitem(last=False)

    def _filtered(self) -> None:
        for tab in self.tabs.children:
            tab.page = 0
        self.refresh()

    def remembered(self, key: str, make: Callable[[], Any]) -> Any:
        self._memory[key] = self._memory.pop(key) if key in self._memory else make()
        if len(self._memory) > REMEMBERED:
            self._memory.popitem(last=False)
        return self._memory[key]

    def result(self, call: Call) -> pd.DataFrame:
        return self.remembered(call.code(self.view_code), lambda: call.run(self.view))

    def _go_to(self, tab: Tab) -> None:
        self.tabs.selected_index = self.tabs.children.index(tab)

    def ask(self, query: str) -> None:
        """Makes this the query of the concordance, the collocations and the trends."""
        if not self._held:
            with self.quietly():
                self._set_query(query)

    def _set_query(self, query: str) -> None:
        for tab in (self.concordance, self.collocations, self.trends):
            tab.query.value = query

    def read(self, query: str, everywhere: bool = True, **options: bool) -> None:
        """Shows all of a query's lines. The options are `quoted` and `collocate`, as in `cl.concordance`."""
        with self._at_once():
            if everywhere:
                self._set_query(query)
            self.concordance.set_to(query, **options)
            self._go_to(self.concordance)

    def show_document(self, id: str, match: tuple[int, int] | None = None) -> None:
        """Shows a document, with the characters of a match marked."""
        with self._at_once():
            self._came_from = self.tabs.selected_index
            self.document.set_to(id, match)
            self._go_to(self.document)

    def go_back(self) -> None:
        self.tabs.selected_index = self._came_from

    def choose_source(self, source: str) -> None:
        with self._at_once():
            self.filters.by_column["source"].choose(source)


def _name_in_notebook(corpus: Corpus) -> str:
    """What the user calls this corpus, so that the lines of Python run as they stand."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    variables = {name: value for name, value in (shell.user_ns if shell else {}).items() if name[0] != "_"}
    if names := [name for name, value in variables.items() if value is corpus]:
        return "corpus" if "corpus" in names else names[0]
    wholes = [
        name
        for name, value in variables.items()
        if isinstance(value, Corpus) and value.path == corpus.path and not value.conditions
    ]
    whole = wholes[0] if wholes else f"cl.Corpus({str(corpus.path)!r})"
    return whole + "".join(f".where({keyword(name, value)})" for name, value in corpus.conditions)
