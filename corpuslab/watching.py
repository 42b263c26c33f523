"""Who is watching a run, and so where its progress is shown."""

import os
import sys
from typing import Any

FIGURES_VARIABLE = "CORPUSLAB_FIGURES"  # set by `corpuslab run` and `verify` to the folder for this run


def is_read_live() -> bool:
    """Whether this is a notebook that somebody has open, and not one that is run for a report."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return hasattr(shell, "kernel") and FIGURES_VARIABLE not in os.environ


def bar_place() -> dict[str, Any]:
    """tqdm's options for where a bar goes. On stderr, a notebook would show it as it shows an error."""
    # A text bar, unlike a widget, shows in every front end and can be passed on by `corpuslab run`.
    return {"file": _LineInCell(), "ncols": 100} if is_read_live() else {}


class _LineInCell:
    """The file that a progress bar writes to: one line of a cell's output, rewritten in place."""

    encoding = "utf-8"

    def __init__(self) -> None:
        self.line: Any = None

    def write(self, text: str) -> None:
        from IPython.display import display

        if not (bar := text.strip()):
            return
        if self.line is None:
            self.line = display({"text/plain": bar}, raw=True, display_id=True)
        else:
            self.line.update({"text/plain": bar}, raw=True)

    def flush(self) -> None:
        pass
