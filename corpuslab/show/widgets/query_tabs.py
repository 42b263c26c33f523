"""The tabs that answer a query."""

from typing import Any

import pandas as pd

from corpuslab.analyse.usage.concordance import MAX_LINES
from corpuslab.errors import counted
from corpuslab.query.parse import token_for
from corpuslab.show.kwic import headline
from corpuslab.show.plot.usage import MEASURES
from corpuslab.show.widgets.coding_tab import CodingDesk, show_code_counts
from corpuslab.show.widgets.tab import (
    ROWS,
    Call,
    Panel,
    Tab,
    button,
    choice,
    flag,
    number,
    show_if,
    typed,
)
from corpuslab.show.widgets.table import Column, figure

EACH_GROUP = 10  # collocates
POSITIONS = {name: name for name in ("L3", "L2", "L1", "R1", "R2", "R3")}
COUNTED = {"words": "word", "lemmas": "lemma", "parts of speech": "upos", "relations": "deprel"}
HINT = 'a word, a phrase with * or |, or CQL such as [upos="ADJ"] [lemma="..."]'


class QueryTab(Tab):
    """A query typed in one of these tabs becomes that of the others."""

    def __init__(self, panel: Panel, *controls: Any, more: Any = (), extra: Any = ()) -> None:
        self.query = typed("Query", HINT)
        self.query.observe(lambda change: panel.ask(change.new), "value")
        super().__init__(panel, [self.query, button("Search", self.changed), *more], controls, extra=extra)

    def fill(self) -> None:
        if query := self.query.value.strip():
            self.answer(query)
        else:
            self.say("Type a query and press Enter, or click a word under Frequencies.")

    def answer(self, query: str) -> None:
        raise NotImplementedError

    def read(self, row: pd.Series) -> None:
        """Shows the lines that a row has counted."""
        self.panel.read(row["query"], everywhere=False)


def _groups(panel: Panel) -> dict[str, Any]:
    periods = {name: by for name, by in panel.periods.items() if by != "auto"}
    return {"nothing": ""} | {name: name for name in panel.columns} | periods


def _column_of(group: Any) -> str:
    return group if isinstance(group, str) else "period"


def _contexts(lines: pd.DataFrame, side: str) -> list[tuple[str, str, str]]:
    """Each line's context on one side, as the text before its collocate, the collocate and the text after."""
    parts = []
    for line in lines.to_dict("records"):
        text, word, at = line[side], line.get("collocate"), line.get("collocate_at")
        if pd.isna(word) or (at < 0) != (side == "left"):
            parts.append((text, "", "") if side == "left" else ("", "", text))
        else:
            parts.append((text[: int(at)], word, text[int(at) :][len(word) :]))
    return parts


class Concordance(QueryTab):
    title = "Concordance"

    def __init__(self, panel: Panel) -> None:
        self.kind = choice("Show", ["lines", "counts", "coding", "codes"])
        sorts = {name: name for name in ("left", "match", "right", "target")} | POSITIONS
        self.quoted, self.paired = flag("Only quoted"), ""  # the query whose lines have a collocate
        self.sort = choice("Sort by", {"corpus order": ""} | sorts)
        self.then = choice("Then", {"nothing": ""} | sorts)
        self.sentences, self.counted = flag("Whole sentences"), choice("Count", COUNTED)
        self.group = choice("Group by", _groups(panel))
        self.sample = choice("Sample", {"all": "", "20": 20, "100": 100, "1,000": 1000})
        self.desk = desk = CodingDesk()
        controls = (self.kind, self.sort, self.then, self.counted, self.group, self.sample, self.sentences)
        super().__init__(panel, *controls, desk.codes, desk.scheme, more=[self.quoted], extra=[desk])
        self.query.observe(lambda _: setattr(self.quoted, "value", False), "value")

    def set_to(self, query: str, quoted: bool = False, collocate: bool = False) -> None:
        """Sets the controls so that each of the query's lines shows once."""
        self.query.value, self.kind.value, self.paired = query, "lines", query * collocate
        self.quoted.value, self.sample.value, self.group.value = quoted, "", ""
        for menu in (self.sort, self.then):
            menu.value = "" if menu.value == "target" else menu.value
        self.changed()

    def fill(self) -> None:
        kind = self.kind.value
        show_if(kind == "lines", self.sort, self.sentences)
        show_if(kind == "lines" and self.sort.value, self.then)
        show_if(kind == "counts" and not self.group.value, self.counted)
        show_if(kind != "coding", self.group)
        show_if(kind in ("lines", "coding"), self.sample, self.quoted)
        show_if(kind == "coding", self.desk.codes, self.desk.scheme)
        self.desk.children = ()
        show_code_counts(self, self.group.value) if kind == "codes" else super().fill()

    def answer(self, query: str) -> None:
        if self.kind.value == "coding":
            self.desk.show_tool(self, query, self.sample.value, self.quoted.value)
            return
        if self.kind.value == "counts":
            self._counts(query)
            return
        group, sample = self.group.value, self.sample.value
        sort = [self.sort.value, self.then.value] if self.sort.value and self.then.value else self.sort.value
        context = "sentence" if self.sentences.value else 12
        paired = query == self.paired
        flags = {"quoted": self.quoted.value or None, "collocate": paired or None}
        call = Call("concordance", query, sort=sort, group=group, sample=sample, context=context, **flags)
        lines = self.panel.result(
            call.but(limit=ROWS, page=self.page + 1, columns=["source", "date", "name"])
        )
        total = lines.attrs["lines"]
        self.call = call if total <= MAX_LINES else call.but(limit=MAX_LINES)
        # The context gets the room that a source would take which is the same for all.
        whence = _column_of(group) if group else "source"
        if not group and (self.panel.has_one_source or lines["source"].isna().all()):
            whence = "date" if lines["date"].notna().any() else "name"
        columns = [
            Column("left", "before" + " wrapped" * self.sentences.value),
            Column(
                "match", "match" + " long" * any(len(one) > 60 for one in lines["match"]), follow=self._open
            ),
            Column("right", "after" + " wrapped" * self.sentences.value),
            *[Column("target")] * ("target" in lines.columns),
            *[Column(whence, "dim whence")] * (whence != "date"),
            Column("date", "dim whole"),
        ]
        shown = lines.assign(left=_contexts(lines, "left"), right=_contexts(lines, "right"))
        self.show_page(shown, columns, total > (self.page + 1) * ROWS)
        self.say(headline(lines, len(lines)) + " Click a match for its document." * bool(total))

    def _open(self, line: pd.Series) -> None:
        self.panel.show_document(
            line["document"], None if pd.isna(line["start"]) else (int(line["start"]), int(line["end"]))
        )

    def _counts(self, query: str) -> None:
        table = self.head(Call("match_counts", query, self.group.value or self.counted.value))
        figures = [figure("hits", follow=self.read), figure("per_million", decimals=1)]
        if self.group.value:
            name = Column(_column_of(self.group.value), "wide", follow=self.read)
            columns = [name, *figures, figure("words"), figure("documents_with_hits")]
        else:
            columns = [Column("item", "wide", "match", self.read), *figures, figure("share", decimals=3)]
        self.show_table(table, columns)
        self.say(f"{counted(table.attrs['hits'], 'hit')}.")


class Collocations(QueryTab):
    title = "Collocations"

    def __init__(self, panel: Panel) -> None:
        self.left, self.right = number("Left", 5, 0, 50), number("Right", 5, 0, 50)
        self.unit = choice("Count", {"words": "word", "lemmas": "lemma"})
        self.sort = choice("Sort by", {title: name for name, title in MEASURES.items()})
        self.least, self.stop_words = number("At least", 3, 1, 10**6), flag("Without stop words")
        self.pattern = typed("Pattern", '[upos="ADJ"] _', "200px")
        self.group = choice("Group by", _groups(panel))
        controls = (self.left, self.right, self.unit, self.sort, self.least, self.group)
        super().__init__(panel, *controls, more=[self.pattern, self.stop_words])

    def answer(self, query: str) -> None:
        window, pattern = (self.left.value, self.right.value), self.pattern.value.strip() or None
        options = {
            "pattern": pattern,
            "unit": self.unit.value,
            "sort": self.sort.value,
            "min_frequency": self.least.value,
        }
        call = Call("collocations", query, window, **options, stop_words=self.stop_words.value or None)
        if self.group.value:
            self.call = call.but(group=self.group.value)
            table = self.panel.result(self.call.but(limit=EACH_GROUP))
        else:
            table = self.head(call)
        columns = [
            *[Column(_column_of(self.group.value), "dim")] * bool(self.group.value),
            Column("item", "wide", "collocate", self._together),
            figure("frequency", "together", follow=self._together),
            figure("corpus_frequency", "in all", follow=self._in_all),
            figure("log_dice", "logDice", 2),
            figure("mi", "MI", 2),
            figure("t_score", "t-score", 2),
            figure("log_likelihood", "log-likelihood", 1),
        ]
        self.show_table(table, columns)
        advice = "Click a collocate for its lines." if len(table) else "No collocate is so frequent."
        advice = f"The best {EACH_GROUP} of each group. " * bool(self.group.value and len(table)) + advice
        self.say(f"{counted(table.attrs['hits'], 'hit')}. {advice}" if table.attrs["hits"] else "No hits.")

    def _together(self, row: pd.Series) -> None:
        self.panel.read(row["query"], everywhere=False, collocate=True)

    def _in_all(self, row: pd.Series) -> None:
        _, within, group = row["query"].rpartition(" within <doc ") if self.group.value else ("", "", "")
        self.panel.read(token_for(row["item"], self.unit.value) + within + group, everywhere=False)


class Trends(QueryTab):
    title = "Trends"

    def __init__(self, panel: Panel) -> None:
        kinds = {"per million words": "trend", "dispersion": "dispersion", "quoted or not": "chronology"}
        self.kind, self.by = choice("Show", kinds), choice("Period", panel.periods)
        self.group = choice("Group by", _groups(panel))
        self.other = typed("Beside", "another query", "230px")
        super().__init__(panel, self.kind, self.by, self.group, more=[self.other])

    def answer(self, query: str) -> None:
        kind, other = self.kind.value, self.other.value.strip()
        show_if(kind != "dispersion", self.by, self.group)
        show_if(kind != "chronology", self.other)
        queries = [query, other] if other and kind != "chronology" else query
        if kind == "dispersion":
            self.show_figure(Call(kind, queries), 2.3 if other else 1.8)
        else:
            self.show_figure(Call(kind, queries, self.by.value, group=self.group.value), 3.3)
        self.say("")
