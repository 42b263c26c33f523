"""The tab that shows one document: its text, the page that it was made from, and how that was found."""

import io
import re
from html import escape
from pathlib import Path
from typing import Any

import ipywidgets as w
import pandas as pd

from corpuslab.analyse.groups import date_columns
from corpuslab.errors import CorpusError, Refused
from corpuslab.formats.detect import encoding_of, telling_part
from corpuslab.formats.pdf import page_count
from corpuslab.formats.pdf.locate import page_of
from corpuslab.formats.read import opened
from corpuslab.show.tables import cell_text
from corpuslab.show.widgets.tab import (
    Call,
    Panel,
    Tab,
    button,
    choice,
    html,
    nearby,
    number,
    png,
    show_if,
    unused,
)
from corpuslab.stages import originals
from corpuslab.stages.originals import has_original
from corpuslab.store.conditions import PRECISION, WRITTEN_LENGTH
from corpuslab.store.shards import SCHEMA

LEAD = 400  # characters shown before a match; what comes earlier is folded away
SHOWN = 60_000
STEPS = 200
DESCRIBED = ("source", "date", "time", "category", "author")


class Document(Tab):
    title = "Document"

    def __init__(self, panel: Panel) -> None:
        self.id: str | None = None
        self.match: tuple[int, int] | None = None
        self.kind, self.sheet = choice("Show", ["text", "raw page"]), number("Page", 1, 1, 100_000)
        self.match_page: int | None = None  # once it has been looked for
        self.back, self.keep = button("Back", panel.go_back), button("Save the original", self.save_original)
        self.heading, self.body, self.chain = html(), html(), html()
        self.picture = w.Image().add_class("cl-figure").add_class("cl-page")
        super().__init__(
            panel,
            [self.back, self.kind, self.sheet, self.keep],
            extra=[self.heading, self.body, self.picture, self.chain],
        )
        self.saver.description = "Save where it came from"

    def set_to(self, id: str, match: tuple[int, int] | None) -> None:
        self.id, self.match, self.match_page, self.kind.value, self.sheet.value = id, match, None, "text", 1
        self.changed()

    def fill(self) -> None:
        self.heading.value = self.body.value = self.chain.value = ""
        show_if(False, self.picture, self.sheet)
        show_if(self.id, self.back, self.kind, self.keep)
        if self.id is None:
            self.say("Click a match in the concordance to read its document here.")
            return
        own = [name for name in self.panel.columns if name not in SCHEMA]
        names = ["title", "name", "text", *DESCRIBED, *date_columns(self.panel.corpus), *own]
        document = self.panel.corpus.document(self.id, names)
        document["date"] = cell_text(document["date"])[: WRITTEN_LENGTH.get(document.get(PRECISION, ""))]
        self.call = Call(".provenance", self.id)
        told = [cell_text(document[name]) for name in DESCRIBED if document[name]]
        told += [f"{name}: {cell_text(document[name], False)}" for name in own if document[name]]
        facts = " · ".join(told)
        title = cell_text(document["title"] or document["name"] or self.id)
        self.heading.value = (
            f'<div class="cl-title">{escape(title)}</div><div class="cl-note">{escape(facts)}</div>'
        )
        self.chain.value = chain_html(self.whole_table())
        show_if(has_original(self.panel.corpus, self.id), self.kind, self.keep)
        self.say("")
        if self.kind.value == "text":
            self.body.value = text_html(document["text"] or "", self.match)
        else:
            self._raw_page(self.id, document)

    def python(self) -> str:
        assert self.call
        return self.call.code(self.panel.name)

    def whole_table(self) -> pd.DataFrame:
        assert self.call
        return self.call.run(self.panel.corpus)

    def _raw_page(self, id: str, document: dict[str, Any]) -> None:
        language = self.panel.corpus.language
        try:
            kind, data = opened(self.panel.corpus.original(id))
        except Refused as refusal:
            raise CorpusError(f"The original cannot be opened ({refusal}).") from None
        if kind == "PDF":
            pages = page_count(data)
            with self.panel.quietly():
                if self.match and not self.match_page:
                    is_scanned = bool(document.get("ocr_pages"))
                    self.match_page = page_of(data, document["text"], self.match[0], language, is_scanned)
                    self.sheet.value = self.match_page
                self.sheet.value = min(self.sheet.value, pages)
            self.picture.value = png(self.panel.corpus.page_picture(id, self.sheet.value))
            show_if(True, self.sheet, self.picture)
            found = f" The match is on page {self.match_page}." * bool(self.match_page)
            self.say(f"Page {self.sheet.value} of {pages}.{found}")
        elif kind not in ("DOCX", "ODT") and (
            encoding := encoding_of(telling_part(io.BytesIO(data)), language)
        ):
            source = data[: 4 * SHOWN].decode(encoding, "replace")
            cut = _cut_note(len(data) - 4 * SHOWN, "bytes")
            self.body.value = f'<pre class="cl-text">{escape(source)}{cut}</pre>'
        else:
            self.say(f"The original is a {kind} file. Save it to open it in its own program.")

    def save_original(self) -> None:
        with self.guarded():
            assert self.id
            data = self.panel.corpus.original(self.id)
            name = Path(self.panel.corpus.document(self.id, ["name"])["name"] or "")
            stem = unused(self.panel.folder, originals.safe_name(name.stem, tag=self.id))
            path = Path(f"{stem}{originals.file_suffix(data, name)}")
            path.write_bytes(data)
            self.saved.value = escape(f"Saved {nearby(path)}")


def _cut_note(count: int, unit: str = "characters") -> str:
    return f'<span class="cl-note"> [{count:,} more {unit}] </span>' if count > 0 else ""


def text_html(text: str, match: tuple[int, int] | None) -> str:
    """The text, opening shortly before the match so that this is in sight."""
    start, end = match or (0, 0)
    end, lead = min(end, start + SHOWN), 0
    if start > LEAD:  # from the start of a word, and no more than a few lines back
        breaks = [found.end() for found in re.finditer(r"\n+", text[start - LEAD : start])]
        lead = start - LEAD + (breaks[-3:][0] if breaks else text[start - LEAD : start].find(" ") + 1)
    earlier = _cut_note(lead - SHOWN) + escape(text[max(0, lead - SHOWN) : lead])
    folded = f"<details><summary>The {lead:,} characters before</summary>{earlier}</details>" if lead else ""
    marked = f"<mark>{escape(text[start:end])}</mark>" if match else ""
    rest = escape(text[end : end + SHOWN]) + _cut_note(len(text) - end - SHOWN)
    shown = folded + escape(text[lead:start]) + marked + rest
    return f'<div class="cl-text">{shown or "This document has no text."}</div>'


def chain_html(steps: pd.DataFrame) -> str:
    def row(step: str, value: str, detail: str) -> str:
        shown, note = escape(cell_text(value)), escape(cell_text(detail))
        if step in ("url", "link") and re.match(r"https?://", value, re.IGNORECASE):
            shown = f'<a href="{escape(value)}" target="_blank" rel="noopener noreferrer">{shown}</a>'
        return f'<tr><th>{step}</th><td>{shown}</td><td class="cl-note">{note}</td></tr>'

    rows = "".join(row(*step) for step in steps.head(STEPS).itertuples(index=False))
    return f'<div class="cl-chain"><table>{rows}</table>{_cut_note(len(steps) - STEPS, "steps")}</div>'
