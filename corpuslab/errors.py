"""The two ways in which things go wrong (the user must act, or one input is lost), and words for messages."""

import difflib
from collections.abc import Iterable

OUT_OF_MEMORY = (
    "Memory ran out. What was stored is safe: close other programs or give fewer workers, and run this again."
)


class CorpusError(Exception):
    """Something the user can mend. The message says how."""

    def _render_traceback_(self) -> list[str]:
        """What Jupyter shows in place of a traceback."""
        return [f"\x1b[1m{type(self).__name__}\x1b[0m: {self}"]


class NoWordList(CorpusError):
    """The general language's frequencies are not known for this language."""


class Damaged(CorpusError):
    """A file of the corpus is not as it was written. Its arguments are the file and the sign of damage."""

    def __str__(self) -> str:
        return (
            f"{self.args[0]} is damaged or missing ({self.args[1]}). Put it back from a copy, or call "
            "corpus.repair() and then run convert or ingest again."
        )


class Refused(Exception):
    """One URL, file or record cannot be used. The run goes on, and the ledger keeps the reason.

    `reason` is a short, stable phrase that losses are counted by; `detail` is about this input alone.
    """

    def __init__(self, reason: str, detail: str = "") -> None:
        super().__init__(reason, detail)
        self.reason = reason
        self.detail = detail

    def __str__(self) -> str:
        return f"{self.reason}: {self.detail}" if self.detail else self.reason


def unknown(kind: str, name: object, known: Iterable[str]) -> CorpusError:
    """The error for a name that does not exist, with the nearest one that does."""
    names = {option.lower(): option for option in known}
    nearest = difflib.get_close_matches(str(name).lower(), names, n=1)
    hint = f"Did you mean {names[nearest[0]]!r}?" if nearest else f"Choose from: {', '.join(names.values())}."
    return CorpusError(f"There is no {kind} {name!r}. {hint}")


def counted(number: float, one: str = "document", many: str | None = None) -> str:
    """A number with its noun, for a message or a caption: "1 document", "1,200 documents"."""
    return f"1 {one}" if number == 1 else f"{number:,.0f} {many or one + 's'}"


def listed(items: list[str]) -> str:
    """`a, b and c`."""
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def shortened(name: object, length: int = 28) -> str:
    """On one line, and cut to this length."""
    text = " ".join(str(name).split())
    return text if len(text) <= length else f"{text[: length - 1]}…"
