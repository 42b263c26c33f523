"""The filters above the panel's tabs, and the conditions of `where` that they stand for."""

from collections.abc import Callable
from typing import Any

import ipywidgets as w
import numpy as np

from corpuslab.analyse.groups import UNKNOWN, Groups
from corpuslab.corpus import Corpus
from corpuslab.show.widgets.tab import choice, flag, html, show_if, typed
from corpuslab.store import labels
from corpuslab.store.conditions import CONDITIONS, IDENTIFIERS, PRECISION

LISTED = 300  # values in a menu; of more, the commonest are suggested and any can be typed
OTHERWISE = ("date", PRECISION, "source", "practice_text")  # not offered under "Filter by"


class ValueFilter(w.HBox):
    """Keeps the documents that have one value in a column."""

    def __init__(self, corpus: Corpus, column: str, title: str, changed: Callable[[], object]) -> None:
        self.key = f"{column}_column" if column in CONDITIONS else column
        groups = Groups.of(corpus, f"{column}_column")
        commonest = np.sort(np.argsort(-groups.sizes(), kind="stable")[:LISTED])
        self.names = groups.names.gather(commonest).to_list()
        self.control = (
            choice(title, [("all", ""), *((name, name) for name in self.names)])
            if len(groups) <= LISTED
            else w.Combobox(description=title, options=self.names, placeholder="all", continuous_update=False)
        )
        self.control.observe(lambda _: changed(), "value")
        super().__init__([self.control])

    def choose(self, name: str) -> None:
        if name not in self.names:  # the corpus has grown, or the value is a rare one
            self.names.append(name)
            self.control.options = (
                *self.control.options,
                (name, name) if self.control.has_trait("index") else name,
            )
        self.control.value = name

    def condition(self) -> dict[str, Any]:
        if not (name := self.control.value):
            return {}
        return {self.key: [None, UNKNOWN] if name == UNKNOWN else name}


class Filters(w.HBox):
    def __init__(self, corpus: Corpus, changed: Callable[[], object]) -> None:
        self.corpus, self.changed = corpus, changed
        self.by_column = {"source": ValueFilter(corpus, "source", "Source", changed)}
        self.start, self.end = typed("From", "yyyy-mm-dd", "132px"), typed("To", "yyyy-mm-dd", "118px")
        classes = labels.classes_of(corpus.folder)
        self.label = choice("Label", [("any", ""), *((name, name) for name in classes)])
        self.distinct, self.size = flag("Without duplicates"), html("cl-note")
        offered = [name for name in filled_columns(corpus) if name not in OTHERWISE]
        self.more = choice("Filter by", [("a column…", ""), *((name, name) for name in offered)])
        self.more.observe(lambda change: change.new and self.add(change.new), "value")
        for widget in (self.start, self.end, self.label, self.distinct):
            widget.observe(lambda _: changed(), "value")
        show_if(classes, self.label)
        show_if(self.by_column["source"].names != [UNKNOWN], self.by_column["source"])
        super().__init__()
        self.add_class("cl-bar")
        self._lay_out()

    def add(self, column: str) -> ValueFilter:
        """Gives a column a filter. One that was added and left at "all" makes room for it."""
        used = {name: one for name, one in self.by_column.items() if name == "source" or one.condition()}
        self.by_column = used | {
            column: used.get(column) or ValueFilter(self.corpus, column, column, self.changed)
        }
        self.more.value = ""
        self._lay_out()
        return self.by_column[column]

    def _lay_out(self) -> None:
        source, *others = self.by_column.values()
        self.children = [
            source,
            self.start,
            self.end,
            self.label,
            self.distinct,
            self.more,
            *others,
            self.size,
        ]

    def conditions(self) -> dict[str, Any]:
        chosen = {key: value for one in self.by_column.values() for key, value in one.condition().items()}
        given = {"start": self.start.value.strip(), "end": self.end.value.strip(), "label": self.label.value}
        for name, value in given.items():
            if value:
                chosen[f"{name}_condition" if name in self.corpus.columns else name] = value
        return chosen | ({"duplicate": False} if self.distinct.value else {})


def filled_columns(corpus: Corpus) -> list[str]:
    """The columns of metadata, less the empty ones. Titles and URLs are slow to read, and always stay."""
    table = corpus.table([name for name in corpus.columns if name not in ("text", *IDENTIFIERS)])
    empty = [
        one.name for one in table if not (one.list.len().sum() if one.dtype.is_nested() else one.count())
    ]
    return [name for name in corpus.columns if name not in ("text", *empty)]
