"""What the tools for labelling and coding share: one item at a time, and a key for each answer."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from html import escape
from pathlib import Path
from typing import Any

import anywidget
import ipywidgets as widgets
import traitlets

from corpuslab.errors import CorpusError
from corpuslab.show.tables import NO_MATHS
from corpuslab.store.labels import labeller_named

KEYS = "1234567890abcdefghijklmnopqrst"  # one for each class that there may be
LOOK = """
.cl-judging { outline: none; padding: 4px; border-left: 3px solid transparent; }
.cl-judging:focus-within { border-left-color: var(--jp-brand-color1, #0072B2); }
.cl-judging.cl-waiting .cl-step { pointer-events: none; opacity: 0.75; }
.cl-judging.cl-nameless :is(.cl-keys-on, .cl-keys-off),
.cl-judging:not(.cl-silent) .cl-no-answer { display: none; }
.cl-no-answer { border-left: 3px solid var(--jp-warn-color1, #D55E00); padding: 2px 8px; }
.cl-judging .widget-html-content { line-height: 1.5; }
.cl-keys-on, .cl-keys-off { color: var(--jp-ui-font-color2, #666); font-size: 12px; margin: 2px; }
.cl-judging:focus-within .cl-keys-off, .cl-judging:not(:focus-within) .cl-keys-on { display: none; }
"""


class Keys(anywidget.AnyWidget):
    _esm, _css = Path(__file__).with_name("keys.js").read_text(encoding="utf-8"), LOOK
    key_names = traitlets.List(traitlets.Unicode()).tag(sync=True)
    legend = traitlets.Unicode().tag(sync=True)
    no_answer = traitlets.Unicode().tag(sync=True)  # shown by the browser when the kernel stays silent
    answers = traitlets.Int().tag(sync=True)  # the browser takes no press until the last one is answered


class Judging(widgets.VBox):
    """`place` is the number of the item shown, or the number of `items` once the last is passed.

    A subclass says how its answers are read (`given`) and stored (`store`), and shows an item (`present`).
    Nothing is shown until the tool knows the `person`: from `begin`, or from the box that asks for a name.
    """

    children: tuple[widgets.Widget, ...]
    item, doing, verb, answer = "document", "labelling", "labelled", "label"

    def __init__(self, items: Sequence[Any], classes: Sequence[str], people: Sequence[str]) -> None:
        self.items, self.people, self.person, self.place = items, people, "", 0
        self.done: list[tuple[int, str | None]] = []  # each answer's place, and the answer that it replaced
        self.choices = {name: self.button(name, partial(self.choose, name)) for name in classes}
        self.back = self.button("Back", lambda: self.show(self.place - 1))
        self.skip, self.undo = self.button("Skip", self.pass_over), self.button("Undo", self.take_back)
        self.bar = widgets.IntProgress(max=len(items), layout={"width": "160px"})
        self.status, self.problem, self.text = (widgets.HTML() for _ in range(3))
        self.text.layout = {"flex": "1 1 0", "min_width": "0"}
        self.by_key = dict(zip(KEYS, self.choices.values(), strict=False))
        legend = [f"{key} {button.description}" for key, button in self.by_key.items()]
        self.by_key |= {"ArrowLeft": self.back, "ArrowRight": self.skip, "Backspace": self.undo}
        legend += ["← back", "→ skip", "Backspace undo"]
        self.keyboard = Keys(key_names=list(self.by_key), legend="Keys: " + "  ·  ".join(legend))
        self.keyboard.no_answer = (
            f"The kernel has not answered: it is busy, or was restarted. Earlier {self.answer}s are safe. "
            "After a restart, run the notebook again to go on."
        )
        self.keyboard.on_msg(lambda _, message, buffers: self.press(message["key"]))
        buttons = [
            *self.choices.values(),
            widgets.Box(layout={"width": "24px"}),
            self.back,
            self.skip,
            self.undo,
        ]
        self.buttons = widgets.HBox(buttons, layout={"flex_flow": "row wrap"})
        self.controls = widgets.VBox([widgets.HBox([self.bar, self.status]), self.buttons])
        self.controls.layout.display = "none"
        self.name = widgets.Text(description=f"Who is {self.doing}?", placeholder="your name, then Enter")
        self.name.continuous_update, self.name.style.description_width = False, "initial"
        self.name.observe(lambda change: self.attempt(lambda: self.begin(change.new)), "value")
        so_far = f"{self.verb.capitalize()} so far by: {escape(', '.join(people))}." if people else ""
        self.asking = widgets.HBox([self.name, widgets.HTML(so_far)])
        safe = widgets.HTML(
            f"<small>Each {self.answer} is saved in the corpus at once, and is safe after a restart: "
            "the tool opens again where you stopped.</small>"
        )
        super().__init__([self.asking, safe, self.controls, self.keyboard, self.problem])
        for name in ("cl-judging", "cl-nameless", *NO_MATHS.split()):
            self.add_class(name)

    def begin(self, person: str) -> None:
        self.person = labeller_named(person, self.people, "Your name")
        self.show(self.next_open(0))
        self.controls.layout.display, self.asking.layout.display = None, "none"
        self.remove_class("cl-nameless")

    def given(self) -> Mapping[Any, str]:
        """This person's answers, as they are stored now."""
        raise NotImplementedError

    def store(self, item: Any, answer: str | None) -> None:
        """None takes the answer back."""
        raise NotImplementedError

    def present(self, item: Any | None) -> None:
        raise NotImplementedError

    def button(self, name: str, action: Callable[[], object]) -> widgets.Button:
        button = widgets.Button(description=name, layout={"width": "auto", "min_width": "110px"})
        button.on_click(lambda _: self.attempt(action))
        return button.add_class("cl-step")

    def attempt(self, action: Callable[[], object]) -> None:
        # Jupyter hides an exception in a callback, and the user would think that the answer was saved.
        try:
            self.problem.value = ""
            action()
        except Exception as error:
            self.problem.value = f'<b style="color:#D55E00">That did not work: {escape(str(error))}</b>'
        finally:
            self.keyboard.answers += 1

    def press(self, key: str) -> None:
        if self.by_key[key].disabled:
            self.keyboard.answers += 1
        else:
            self.by_key[key].click()

    def next_open(self, start: int) -> int:
        given, total = self.given(), len(self.items)
        return next((at for at in range(start, total) if self.items[at] not in given), total)

    def choose(self, name: str) -> None:
        if not self.person:
            raise CorpusError(f"Say first who is {self.doing}.")
        if self.place < len(self.items):
            earlier = self.given().get(self.items[self.place])
            self.store(self.items[self.place], name)
            self.done.append((self.place, earlier))
            self.show(self.next_open(self.place + 1))

    def take_back(self) -> None:
        if self.done:
            place, earlier = self.done[-1]
            self.store(self.items[place], earlier)
            self.done.pop()
            self.show(place)

    def pass_over(self) -> None:
        """On to the next item; from the end, back to the first that was skipped."""
        self.show(self.place + 1 if self.place < len(self.items) else self.next_open(0))

    def show(self, place: int) -> None:
        self.place, given, total = max(place, 0), self.given(), len(self.items)
        item = self.items[self.place] if self.place < total else None
        self.bar.max = total
        self.bar.value = done = sum(one in given for one in self.items)
        position = f"{self.item.capitalize()} {self.place + 1:,} of {total:,}. " if item else ""
        self.status.value = f"{position}{done:,} of {total:,} {self.verb} by {escape(self.person)}."
        for name, button in self.choices.items():
            button.disabled = item is None
            button.button_style = "primary" if item and given.get(item) == name else ""
        self.back.disabled, self.undo.disabled = self.place == 0, not self.done
        self.skip.description = "Skip" if item else "Go to the skipped"
        self.skip.disabled = item is None and done == total
        skipped = f"Skipped, and still without a {self.answer}: {total - done:,}."
        last = f"<b>That was the last {self.item}.</b> {skipped if done < total else f'All are {self.verb}.'}"
        with self.text.hold_sync():  # if the item cannot be read, the last one's text must not stay
            self.text.value = "" if item else last
            self.present(item)
