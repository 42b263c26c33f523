"""How notices and results look in a notebook's cells, where stderr's pink ground means trouble."""

import inspect
import warnings
from typing import Any


def set_up() -> None:
    """From now on, our own warnings are printed as notes, and our tables are formatted."""
    from IPython import get_ipython

    if not (shell := get_ipython()) or not hasattr(shell, "kernel"):
        return
    show_warning = warnings.showwarning

    def show(message: Any, category: type[Warning], *place: Any, **more: Any) -> None:
        # Two frames up is whoever called `warn`; the place that it names is the user's cell.
        caller = inspect.stack(0)[2].frame.f_globals.get("__name__", "")
        if category is UserWarning and caller.startswith("corpuslab."):
            print(f"Note: {message}")
        else:
            show_warning(message, category, *place, **more)

    warnings.showwarning = show
    html = shell.display_formatter.formatters["text/html"]  # type: ignore[union-attr]

    def table_html(table: Any) -> str | None:
        # Only what a call of ours gave has this note. A concordance displays by itself.
        if "generated" in table.attrs and type(table).__name__ == "DataFrame":
            from corpuslab.show.tables import result_html

            return result_html(table)
        return table._repr_html_()

    for module in ("pandas", "pandas.core.frame"):  # its name in pandas 3, and in pandas 2
        html.for_type_by_name(module, "DataFrame", table_html)
