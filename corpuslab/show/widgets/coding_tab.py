"""The concordance tab's two ways into coding: the tool for a sample of its lines, and the codes' counts."""

from typing import Any

import ipywidgets as w

from corpuslab.errors import counted
from corpuslab.show.widgets.coding import Coding, code
from corpuslab.show.widgets.tab import Call, Tab, typed
from corpuslab.show.widgets.table import Column, figure
from corpuslab.store.codes import declared

LINES = 100  # are drawn where the sample is "all"


class CodingDesk(w.VBox):
    """It holds the tool, which stays as it is until the lines, the codes or the scheme change."""

    def __init__(self) -> None:
        super().__init__()
        self.codes = typed("Codes", "literal, metaphor, other")
        self.scheme = typed("Scheme", "the query", "260px")
        self.tool: Coding | None = None
        self._made_for = ""

    def show_tool(self, tab: Tab, query: str, sample: int | str, quoted: bool) -> None:
        panel, drawing = tab.panel, Call("concordance", query, sample=sample or LINES, quoted=quoted or None)
        names = [name.strip() for name in self.codes.value.split(",") if name.strip()]
        scheme, lines = self.scheme.value.strip() or None, panel.result(drawing)
        if lines.empty or not (names or (scheme or query) in declared(panel.corpus.folder)):
            tab.say(
                "Type the codes, with commas between them, and press Enter." if len(lines) else "No hits."
            )
            return
        if (
            wanted := repr((drawing.code(panel.view_code), panel.corpus.folder.revision, names, scheme))
        ) != self._made_for:
            coder = (self.tool and self.tool.person) or None
            # In a random order, so that what is coded so far is a random sample too.
            shuffled = lines.sample(frac=1, random_state=0)
            self.tool, self._made_for = (
                code(panel.view, shuffled, names or None, coder=coder, scheme=scheme),
                wanted,
            )
        self.children: tuple[Any, ...] = (self.tool,)
        drawn = f"{len(lines):,} of {counted(lines.attrs['hits'], 'hit')}, at random."
        tab.say(f"{drawn} Each code is stored at once; “codes” under Show counts them.")


def show_code_counts(tab: Tab, group: Any) -> None:
    tab.call = Call("code_counts", group=group)
    table = tab.panel.result(tab.call)

    def lines(row: Any) -> None:
        tab.panel.read(row["query"])

    columns = [
        Column("scheme", "dim"),
        *([Column(table.attrs["group"])] if group else []),
        Column("code", follow=lines),
        figure("frequency", "lines", follow=lines),
        figure("lines", "of"),
        *(figure(name, decimals=2) for name in ("share", "low", "high")),
    ]
    tab.show_table(table, columns)
    lost = f" Not counted, as their match is gone: {counted(table.attrs['lost'], 'code')}."
    advice = (
        "Click a code for its lines." if len(table) else "No line has a code yet: choose “coding” under Show."
    )
    tab.say(advice + lost * bool(table.attrs["lost"]))
