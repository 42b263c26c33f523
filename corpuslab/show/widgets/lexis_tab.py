"""The tab for what marks a corpus out: keywords, rises and falls, formulas and readability."""

from typing import Any

import pandas as pd

from corpuslab.errors import counted
from corpuslab.show.widgets.tab import Call, Panel, Tab, choice, document_names, flag, number, show_if
from corpuslab.show.widgets.table import Column, figure

FALSE_DISCOVERIES = 0.05
CLICK = " Click one for its lines."


class Lexis(Tab):
    title = "Lexis"

    def __init__(self, panel: Panel) -> None:
        kinds = {"keywords": "keywords", "rises and falls": "trending", "formulas": "bundles"}
        self.kind = choice("Show", kinds | {"readability": "readability"})
        self.by, self.unit = (
            choice("Period", panel.periods),
            choice("Count", {"words": "word", "lemmas": "lemma"}),
        )
        self.n, self.shortest = number("Words", 1, 1, 5), number("Words, at least", 4, 2, 8)
        self.least, self.stop_words = number("Documents, at least", 5, 1, 10**6), flag("Without stop words")
        self.uses: dict[str, list[Any]] = {
            "keywords": [self.least, self.stop_words],
            "trending": [self.by, self.unit, self.n, self.least, self.stop_words],
            "bundles": [self.unit, self.shortest, self.least],
            "readability": [],
        }
        self.controls = [self.by, self.unit, self.n, self.shortest, self.least, self.stop_words]
        super().__init__(panel, [self.kind, *self.controls])

    def fill(self) -> None:
        kind = self.kind.value
        for control in self.controls:
            show_if(control in self.uses[kind], control)
        lists = {"keywords": self._keywords, "trending": self._trending, "bundles": self._bundles}
        if kind in lists:
            lists[kind](Call(kind, min_documents=self.least.value))
        else:
            self._readability()

    def _list(self, table: pd.DataFrame, *more: Column) -> None:
        links = [Column("item", "wide", follow=self._lines), figure("frequency", follow=self._lines)]
        self.show_table(table, [*links, figure("documents"), *more])

    def _lines(self, row: pd.Series) -> None:
        self.panel.read(row["query"])

    def _keywords(self, call: Call) -> None:
        table = self.head(call.but(stop_words=self.stop_words.value))
        sure = figure("log_likelihood", "log-likelihood", 1)
        self._list(table, sure, figure("log_ratio", decimals=2))
        self.say(
            "Against the general language." + CLICK if len(table) else "No word is in so many documents."
        )

    def _trending(self, call: Call) -> None:
        options = {"unit": self.unit.value, "n": self.n.value, "stop_words": self.stop_words.value}
        self.call = call.but(by=self.by.value, **options)
        table = self.panel.result(self.call)
        found = table[table["p_adjusted"] <= FALSE_DISCOVERIES]
        shown = found.assign(
            change=found["change"].map("{:+.1%}".format), p_adjusted=found["p_adjusted"].map("{:.2g}".format)
        )
        change = figure("change", f"change per {table.attrs['by']}")
        self._list(shown, change, figure("p_adjusted", "adjusted p"))
        self.say(
            f"{len(found):,} of {counted(len(table), 'item')} rose or fell, at a false discovery rate of "
            f"{FALSE_DISCOVERIES:.0%}." + CLICK * bool(len(found))
        )

    def _bundles(self, call: Call) -> None:
        self.call = call.but(n=(self.shortest.value, 8), unit=self.unit.value)
        table = self.panel.result(self.call)
        self._list(table)
        self.say(f"{counted(len(table), 'formula')}." + CLICK * bool(len(table)))

    def _readability(self) -> None:
        self.call = Call("readability")
        table = self.panel.result(self.call)
        easier = table.attrs["higher_is_easier"]
        ranked = table.assign(document=table["id"].map(document_names(self.panel)))
        columns = [
            Column("document", "wide", follow=lambda row: self.panel.show_document(row["id"])),
            figure("words"),
            figure("sentences"),
            figure("score", decimals=1),
        ]
        self.show_table(ranked.sort_values("score", ascending=easier), columns)
        self.say(
            f"{table['formula'].iloc[0]}, the hardest first. The median is {table['score'].median():.1f}."
        )
