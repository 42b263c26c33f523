"""The tab for one word: its sketch, its contrast with another, and the words that are used like it."""

from functools import partial
from typing import Any

import pandas as pd

import corpuslab as cl
from corpuslab.errors import counted
from corpuslab.query.attribute_names import UPOS
from corpuslab.show.widgets.tab import Call, Panel, Tab, choice, number, show_if, typed
from corpuslab.show.widgets.table import Column, figure

SIMILAR = 100  # words are shown


class Contrast(Call):
    """Its arguments are the two calls whose tables it compares."""

    def run(self, corpus: Any) -> Any:
        return cl.contrast(*(call.run(corpus) for call in self.arguments))

    def code(self, corpus: str) -> str:
        return f"cl.contrast({', '.join(call.code(corpus) for call in self.arguments)})"


class Sketch(Tab):
    title = "Sketch"

    def __init__(self, panel: Panel) -> None:
        self.word, self.other = typed("Word", "a lemma", "190px"), typed("Against", "another lemma", "190px")
        self.kind = choice("Show", ["sketch", "similar words"])
        self.upos = choice("As", {"any part of speech": ""} | {tag: tag for tag in UPOS.split()})
        self.limit, self.least = number("Of each relation", 5, 1, 1000), number("At least", 5, 1, 10**6)
        super().__init__(panel, [self.word, self.kind, self.upos, self.other, self.limit, self.least])

    def fill(self) -> None:
        word, other, is_sketch = (
            self.word.value.strip(),
            self.other.value.strip(),
            self.kind.value == "sketch",
        )
        show_if(is_sketch, self.upos, self.other)
        show_if(is_sketch and not other, self.limit)
        show_if(not is_sketch, self.least)
        if not word:
            self.say("Type a word and press Enter.")
        elif not is_sketch:
            self._similar(word)
        elif other:
            self._contrast(word, other)
        else:
            self._sketch(word)

    def _table(self, call: Call, **limit: int) -> pd.DataFrame:
        """The limit is for the screen: Save gives every row."""
        self.call = call
        return self.panel.result(call.but(**limit) if limit else call)

    def _lines(self, row: pd.Series, column: str = "query") -> None:
        self.panel.read(row[column], everywhere=False, collocate=self.kind.value == "sketch")

    def _sketch(self, word: str) -> None:
        table = self._table(Call("word_sketch", word, upos=self.upos.value), limit=self.limit.value)
        columns = [
            Column("relation", "dim whole"),
            Column("item", "wide", "collocate", self._lines),
            figure("frequency", follow=self._lines),
            figure("log_dice", "logDice", 2),
        ]
        self.show_table(table, columns)
        self.say(
            f"{counted(table.attrs['hits'], 'use')}." + " Click a collocate for its lines." * bool(len(table))
        )

    def _contrast(self, word: str, other: str) -> None:
        calls = (Call("word_sketch", one, upos=self.upos.value) for one in (word, other))
        table = self._table(Contrast("contrast", *calls))
        columns = [
            Column("relation", "dim whole"),
            Column("item", "wide", "collocate"),
            *(
                figure(f"frequency_{side}", title, follow=partial(self._lines, column=query), needs=query)
                for side, title, query in (("first", word, "query_first"), ("second", other, "query_second"))
            ),
            figure("log_ratio", decimals=1),
            figure("p_adjusted", "adjusted p", 3),
        ]
        self.show_table(table, columns)
        self.say("{:,} and {:,} uses. Click a count for its lines.".format(*table.attrs["hits"]))

    def _similar(self, word: str) -> None:
        table = self._table(Call("similar_words", word, min_frequency=self.least.value), limit=SIMILAR)
        columns = [
            Column("item", "whole", "word", self._lines),
            figure("similarity", decimals=3),
            figure("frequency", follow=self._lines),
            Column("contexts", "dim wide", "shared contexts"),
        ]
        self.show_table(table, columns)
        advice = "Click a word for its lines." if len(table) else "No word shares enough contexts with it."
        self.say(f"{counted(table.attrs['hits'], 'use')}. {advice}")
