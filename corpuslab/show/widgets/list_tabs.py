"""The tabs that list what a corpus holds."""

import os
from pathlib import Path

import pandas as pd

from corpuslab.analyse.groups import UNKNOWN
from corpuslab.analyse.quality.duplicates import THRESHOLD
from corpuslab.analyse.summary import summary
from corpuslab.errors import counted
from corpuslab.query.parse import exactly, is_cql
from corpuslab.show.summary import facts_html
from corpuslab.show.widgets.tab import Call, Panel, Tab, choice, document_names, flag, html, number, typed
from corpuslab.show.widgets.table import Column, figure

STATUSES = ("failed", "pending", "dropped", "done")


class Overview(Tab):
    title = "Overview"

    def __init__(self, panel: Panel) -> None:
        self.by = choice("Period", panel.periods | {"weekday": "weekday", "hour": "hour"})
        self.group, self.facts = choice("Group by", panel.columns), html("cl-facts")
        super().__init__(panel, [self.by, self.group], extra=[self.facts])
        self.add_class("cl-overview")

    def fill(self) -> None:
        self.facts.value = ""
        seen = summary(self.panel.view)
        self.facts.value = facts_html(seen.facts)
        call = Call("counts_over_time", self.by.value)
        if self.group.value != "source":
            call = call.but(group=self.group.value)
        elif seen.sources.height > 7 or seen.sources["source"].to_list() == [UNKNOWN]:
            call = call.but(group=None)
        self.show_figure(call, 2.4)
        columns = [
            Column("source", follow=lambda row: self.panel.choose_source(row["source"])),
            figure("documents"),
            figure("first"),
            figure("last"),
        ]
        self.show_table(seen.sources.to_pandas(), columns, rows=5)
        has_twist = seen.sources.height > 1 and ("duplicate", False) in self.panel.view.conditions
        self.say("A source chosen alone also keeps what it shares with the others." * has_twist)


class Frequencies(Tab):
    title = "Frequencies"

    def __init__(self, panel: Panel) -> None:
        self.unit = choice("Count", {"words": "word", "lemmas": "lemma", "parts of speech": "upos"})
        self.stop_words = flag("Without stop words")
        super().__init__(panel, [self.unit, self.stop_words])

    def fill(self) -> None:
        unit = self.unit.value
        table = self.head(Call("frequencies", unit, stop_words=self.stop_words.value or None))

        def lines(row: pd.Series) -> None:
            self.panel.read(exactly([row["item"]], unit))

        columns = [
            Column("rank", "number dim"),
            Column("item", "wide", follow=lines),
            figure("frequency", follow=lines),
            figure("per_million", decimals=1),
            figure("documents"),
        ]
        self.show_table(table.assign(rank=range(1, len(table) + 1)), columns)
        total = counted(table.attrs["total"], "token" if unit == "upos" else "word")
        self.say(f"Among {total}. Click an item for its lines.")


class Quoted(Tab):
    title = "Quoted"

    def __init__(self, panel: Panel) -> None:
        self.n, self.lemmatize = number("Words", 2, 1, 5), flag("Join inflected forms")
        super().__init__(panel, [self.n, self.lemmatize])

    def fill(self) -> None:
        self.call = Call("quoted_ngrams", self.n.value, lemmatize=self.lemmatize.value or None)
        table = self.panel.result(self.call)
        columns = [
            Column("phrase", "wide", follow=self._lines),
            figure("frequency", follow=self._lines),
            figure("documents"),
            figure("sources"),
            *[Column("forms", "dim")] * self.lemmatize.value,
        ]
        self.show_table(table, columns)
        advice = " Click one for its lines." * bool(len(table))
        self.say(f"{counted(len(table), 'phrase')} found alone in quotation marks.{advice}")

    def _lines(self, row: pd.Series) -> None:
        query = " | ".join(row.get("forms", row["phrase"]).split(", "))
        self.panel.read(exactly(row["phrase"].split()) if is_cql(query) else query, quoted=True)


class Duplicates(Tab):
    title, keeps_duplicates = "Duplicates", True

    def __init__(self, panel: Panel) -> None:
        self.threshold = choice(
            "At least", {f"{n}% alike": n / 100 for n in (50, 60, 70, 80, 90, 100)}, value=THRESHOLD
        )
        super().__init__(panel, [self.threshold])

    def fill(self) -> None:
        self.call = Call("duplicates", self.threshold.value)
        table = self.panel.result(self.call)
        names = document_names(self.panel)
        named = table.assign(document=table["id"].map(names), original=table["duplicate_of"].map(names))
        columns = [
            Column("document", follow=lambda row: self.panel.show_document(row["id"])),
            Column("source", "whole dim"),
            Column("date", "whole dim"),
            figure("similarity", decimals=2),
            Column(
                "original", title="repeats", follow=lambda row: self.panel.show_document(row["duplicate_of"])
            ),
            Column("original_source", "whole dim", "from"),
        ]
        self.show_table(named, columns)
        same = " “Without duplicates” leaves out just these." * (
            self.threshold.value == THRESHOLD and len(table) > 0
        )
        self.say(f"{counted(len(table), 'repeat')} among {counted(len(self.panel.view), 'document')}.{same}")


class Ledger(Tab):
    title = "Ledger"

    def __init__(self, panel: Panel) -> None:
        self.status = choice("Status", {"any": ""} | {name: name for name in STATUSES})
        self.part = typed("Input has", "part of a URL or a file's name")
        super().__init__(panel, [self.status, self.part])

    def _conditions(self) -> str:
        status, part = self.status.value, self.part.value.strip()
        code = f".loc[lambda rows: rows['status'] == {status!r}]" * bool(status)
        return code + f".loc[lambda rows: rows['input'].str.contains({part!r}, regex=False)]" * bool(part)

    def python(self) -> str:
        return super().python() + self._conditions()

    def whole_table(self) -> pd.DataFrame:
        table = self.panel.result(Call(".ledger"))
        if self.status.value:
            table = table[table["status"] == self.status.value]
        part = self.part.value.strip()
        return table[table["input"].str.contains(part, regex=False)] if part else table

    def fill(self) -> None:
        self.call, table = Call(".ledger"), self.whole_table()
        columns = [
            Column("input", follow=lambda row: self.panel.show_document(row["document"]), needs="document"),
            Column("stage", "whole"),
            Column("status", "whole"),
            Column("reason"),
            Column("detail", "dim"),
        ]
        lost_first = table.iloc[table["status"].map(STATUSES.index).argsort(kind="stable")]
        self.show_table(_without_folder(lost_first), columns)
        fates = ", ".join(f"{count:,} {status}" for status, count in table["status"].value_counts().items())
        has_lost = self.panel.view.conditions and (table["status"] != "done").any()
        note = " What gave no document is listed under every filter." * bool(has_lost)
        self.say(f"URLs, files and refused records: {fates or 'none'}.{note}")


def _without_folder(rows: pd.DataFrame) -> pd.DataFrame:
    """Files go by their names within the folder that holds them all."""
    paths = rows["input"][~rows["input"].str.contains("://", regex=False)]
    folders = paths.str.extract(r"^(.*[/\\])", expand=False).dropna().unique()
    parents = (f"{parent}{os.sep}" for first in folders[:1] for parent in Path(first, "file").parents)
    folder = next((one for one in parents if all(other.startswith(one) for other in folders)), "")
    return rows.assign(**{name: rows[name].str.removeprefix(folder) for name in ("input", "detail")})
