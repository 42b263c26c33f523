"""The tool for coding concordance lines."""

import re
from collections.abc import Iterable
from html import escape

import ipywidgets as widgets

from corpuslab.analyse.strategies.labels import Sheet
from corpuslab.analyse.usage.code_sheets import own_codes, to_code
from corpuslab.errors import CorpusError
from corpuslab.show.widgets.judging import Judging
from corpuslab.store import codes as store
from corpuslab.store.codes import Line, Texts
from corpuslab.store.views import StoredCorpus

AROUND = 400  # characters shown on each side of the match


def code(
    corpus: StoredCorpus,
    lines: Sheet,
    codes: Iterable[str] | None = None,
    *,
    coder: str | None = None,
    scheme: str | None = None,
) -> "Coding":
    """Opens a tool for giving each concordance line one of your `codes`, with a key or a click.

    It asks who is coding, unless `coder` says so, and hides other people's codes and the documents' metadata.
    Each code is stored with the corpus at once, and the tool reopens at the first line without one. `scheme`
    names the question that the codes answer; by default it is the lines' query. It remembers its `codes`.

    >>> lines = cl.concordance(corpus, "servizio", sample=100)
    >>> cl.code(corpus, lines, ["office", "task", "other"], coder="Anna")  # doctest: +SKIP
    """
    name = None if coder is None else store.coder_named(corpus.folder, coder)
    found, scheme, chosen = to_code(corpus, lines, codes, scheme)
    if not (chosen := chosen or store.in_use(corpus.folder, scheme)):
        raise CorpusError("Give the codes to choose from, as in codes=['literal', 'metaphor'].")
    return Coding(corpus.whole(), found, store.checked_codes(chosen), scheme, name)


class Coding(Judging):
    item, doing, verb, answer = "line", "coding", "coded", "code"

    def __init__(
        self, corpus: StoredCorpus, lines: list[Line], codes: list[str], scheme: str, coder: str | None
    ) -> None:
        self.corpus, self.scheme = corpus, scheme
        self.texts = Texts(corpus, (line.document for line in lines))
        # The codes, after the state of the corpus in which they were read.
        self._given: tuple[object, dict[Line, str]] = None, {}
        super().__init__(lines, codes, store.coders(corpus.folder))
        self.children += (widgets.HBox([self.text]),)
        if coder is not None:
            self.begin(coder)

    def __repr__(self) -> str:
        return f"<Coding tool for {len(self.items):,} lines; it needs a running notebook>"

    def given(self) -> dict[Line, str]:
        if self._given[0] != (state := self.corpus.folder.writes):
            own = own_codes(self.corpus, self.scheme, self.person)
            texts = Texts(self.corpus, self.texts.of)  # a document may have been edited since the tool opened
            self._given = (
                state,
                {one: own[now] for one in self.items if (now := texts.now(one) or one) in own},
            )
        return self._given[1]

    def store(self, item: Line, answer: str | None) -> None:
        given, folder = self.given(), self.corpus.folder
        with folder.transaction():
            store.save(self.corpus, self.scheme, [(item, answer, self.person)])
            if not set(self.choices) <= set(store.declared(folder).get(self.scheme, [])):
                store.declare(folder, self.scheme, list(self.choices))
        self._given = folder.writes, {line: code for line, code in (given | {item: answer}).items() if code}

    def present(self, item: Line | None) -> None:
        if item:
            self.text.value = _passage(self.texts.of[item.document][item.digest], item.start, item.end)


def _passage(text: str, start: int, end: int) -> str:
    first, last = max(start - AROUND, 0), end + AROUND
    before, match, after = (
        re.sub(r"\s*\n\s*", " ¶ ", escape(part))
        for part in (
            "…" * (first > 0) + text[first:start],
            text[start:end],
            text[end:last] + "…" * (last < len(text)),
        )
    )
    box = "max-width:820px;min-height:9em;padding:10px;border:1px solid #ccc;font-size:15px;line-height:1.55"
    mark = '<mark style="background:#ffe08a;color:#000;font-weight:bold">'
    return f'<div dir="auto" style="{box};overflow-wrap:anywhere">{before}{mark}{match}</mark>{after}</div>'
