"""The labelling tool."""

import io
from collections.abc import Iterable
from html import escape
from typing import Any

import ipywidgets as widgets
import polars as pl

from corpuslab.analyse.strategies import sampling
from corpuslab.errors import CorpusError, Refused, counted
from corpuslab.formats import pdf
from corpuslab.show.tables import NO_MATHS
from corpuslab.show.widgets.judging import Judging
from corpuslab.stages import originals
from corpuslab.store import labels as store
from corpuslab.store.views import StoredCorpus

SHOWN_CHARACTERS = 30_000
HEIGHT = "max(260px, 100vh - 400px)"  # the buttons stay in sight above it
MEANINGS = {
    "correct": "a delibera or determina of a comune",
    "other": "any other administrative document of a comune",
    "wrong": "all else, acts of other bodies included",
}


def label(
    corpus: StoredCorpus,
    size: int = sampling.SIZE,
    *,
    seed: int = 0,
    labeller: str | None = None,
    classes: Iterable[str] | None = None,
) -> "Labelling":
    """Opens a tool for labelling `size` random documents of each strategy, a key or a click each.

    It asks who is labelling, unless `labeller` says so, and hides the strategy, the classifier's guess and
    other people's labels. Each label is saved at once, and the tool reopens at the first document without
    one. Where labellers differ, it lets someone settle the disputes. `classes` are your own, from the most
    wanted to the least; the corpus remembers them.

    >>> cl.label(corpus, 20, labeller="Anna")  # doctest: +SKIP
    """
    name = None if labeller is None else store.labeller_named(labeller, store.labellers(corpus.folder))
    ids = sampling.to_label(corpus, size, seed)
    store.set_classes(corpus.folder, classes)
    sampling.keep_draw(corpus, size, seed)
    return Labelling(corpus, ids, size, seed, name)


class Labelling(Judging):
    """Its `items` are the sample's `ids`, or, while it is `settling`, those that labellers differ on."""

    def __init__(
        self, view: StoredCorpus, ids: list[str], size: int, seed: int, labeller: str | None
    ) -> None:
        self.view, self.corpus, self.ids, self.draw = view, view.whole(), ids, (size, seed)
        self.page, self.settling = 1, False
        classes = store.classes_of(view.folder)
        super().__init__(ids, classes, store.labellers(view.folder))
        self.settle = self.button("", self.switch)
        self.buttons.children += (self.settle,)
        self.earlier = self.button("Previous page", lambda: self.turn(self.page - 1))
        self.later = self.button("Next page", lambda: self.turn(self.page + 1))
        self.address, self.note = widgets.HTML(), widgets.HTML()
        self.picture = widgets.Image(format="jpeg", layout={"width": "100%", "margin": "0"})
        self.pane = widgets.Layout(
            height=HEIGHT, overflow="auto", border="1px solid #ccc", display="block", margin="2px"
        )
        self.scan = widgets.VBox(
            [widgets.Box(), widgets.HBox([self.earlier, self.later, self.note])],
            layout={"flex": "1 1 0", "min_width": "0", "display": "none"},
        )
        key = "; ".join(f"<b>{name}</b>: {meaning}" for name, meaning in MEANINGS.items())
        if classes == list(store.CLASSES) and view.language == "it":
            self.children += (widgets.HTML(key),)
        self.children += (self.address, widgets.HBox([self.text, self.scan]))
        if labeller is not None:
            self.begin(labeller)

    def __repr__(self) -> str:
        return f"<Labelling tool for {len(self.ids):,} documents; it needs a running notebook>"

    @property
    def signature(self) -> str:
        return self.person + store.RULING * self.settling

    def given(self) -> dict[str, str]:
        labels = store.every_label(self.corpus.folder)
        if self.settling:  # a dispute that anyone has settled is not asked about again
            return dict(labels.filter(pl.col("labeller").str.ends_with(store.RULING))["id", "label"].rows())
        return dict(labels.filter(labeller=self.person)["id", "label"].rows())

    def store(self, item: str, answer: str | None) -> None:
        with self.corpus.folder.transaction():
            if answer is None:
                store.remove(self.corpus.folder, [item], self.signature)
            else:
                store.save(self.corpus.folder, [(item, answer, self.signature)])
            if not self.settling:
                sampling.keep_draw(self.corpus, *self.draw, begun=True)

    def disputes(self) -> pl.DataFrame:
        """`id, label` for the view's documents that labellers differ on. Ties come first, with no label."""
        differing = store.settled(self.corpus.folder).filter("differ")
        return differing.join(self.view.table(["id"]), on="id", how="semi").sort("label", "id")

    def switch(self) -> None:
        """From the sample to the disputes, or back."""
        disputes = [] if self.settling else self.disputes()["id"].to_list()
        self.settling, self.items, self.done = bool(disputes), disputes or self.ids, []
        self.item, self.verb = ("dispute", "settled") if disputes else (Judging.item, Judging.verb)
        self.show(self.next_open(0))

    def offer_settling(self) -> None:
        # Before the end of the sample, a rising number would tell a labeller what the others had said.
        disputes, begun = self.disputes(), 0 < self.bar.value < len(self.ids) or bool(self.done)
        offered = self.settling or (disputes.height and (self.place >= len(self.ids) or not begun))
        tied = disputes["label"].null_count()
        wish = f"Settle {counted(tied, 'dispute')}" if tied else "Review the disagreements"
        self.settle.description = "Back to the sample" if self.settling else wish
        self.settle.button_style = "warning" if tied and not self.settling else ""
        self.settle.layout.display = None if offered else "none"

    def present(self, item: str | None) -> None:
        self.address.value, self.picture.value = "", b""  # never the last document's page beside this text
        self.offer_settling()
        if item:
            document = self.corpus.document(item, ["title", "date", "url", "name", "text"])
            said = store.every_label(self.corpus.folder).filter(id=item)["labeller", "label"].rows()
            self.address.value = _heading(document, said if self.settling else [])
            self.text.value = _text(document["text"] or "(This document has no text.)")
        self.scan.layout.display = None if item and self.turn(1) else "none"

    def turn(self, page: int) -> bool:
        """Shows a page of the original. What was no PDF, or can no longer be opened, has its text alone."""
        try:
            picture = pdf.page_picture(originals.original_pdf(self.corpus, self.items[self.place]), page)
        except (CorpusError, Refused, OSError) as error:
            self.later.disabled, self.note.value = True, escape(str(error))
            return False
        buffer = io.BytesIO()
        picture.convert("RGB").save(buffer, "JPEG", quality=80)
        self.page, self.picture.value, self.note.value = page, buffer.getvalue(), f"Page {page}"
        self.earlier.disabled, self.later.disabled = page == 1, False
        old, controls = self.scan.children  # only a new box begins at the top of the page
        self.scan.children = [widgets.Box([self.picture], layout=self.pane), controls]
        old.close()
        return True


def _heading(document: dict[str, Any], said: list[tuple[str, str]]) -> str:
    title, date = escape((document["title"] or "")[:300]), escape(str(document["date"] or ""))
    lines = [
        " · ".join(
            filter(None, [title and f"<b>{title}</b>", date, _address(document["url"], document["name"])])
        ),
        "; ".join(f"{escape(person)} said <b>{escape(answer)}</b>" for person, answer in said),
    ]
    return f'<div style="overflow-wrap:anywhere">{"<br>".join(filter(None, lines))}</div>'


def _address(url: str | None, name: str | None) -> str:
    shown = escape((url or name or "")[:200])
    if url and url.startswith(("http://", "https://")):
        style = "color:var(--jp-content-link-color, #0072B2)"
        return (
            f'<a href="{escape(url)}" target="_blank" rel="noopener noreferrer" style="{style}">{shown}</a>'
        )
    return shown


def _text(text: str) -> str:
    rest = len(text) - SHOWN_CHARACTERS
    lines = text[:SHOWN_CHARACTERS].splitlines() + [f"… and {rest:,} more characters."] * (rest > 0)
    paragraphs = "".join(f'<p style="margin:0 0 .5em">{escape(line)}</p>' for line in lines)
    box = f"height:{HEIGHT};box-sizing:border-box;overflow:auto;padding:8px;border:1px solid #ccc"
    return f'<div class="{NO_MATHS}" style="{box};line-height:1.35;overflow-wrap:anywhere">{paragraphs}</div>'
