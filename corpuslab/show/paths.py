"""Keeps the folders of the author's machine out of saved tables and reports."""
# ruff: noqa: PTH100, PTH110, PTH111, PTH120  # pathlib would raise on odd text, or respell it

import os
import re
from collections.abc import Iterable, Set
from pathlib import Path
from typing import TYPE_CHECKING

from corpuslab.store import sources
from corpuslab.store.views import StoredCorpus
from corpuslab.validate import as_list

if TYPE_CHECKING:
    import pandas as pd

START = r"(?:/|~[\\/]|\.\.[\\/]|[A-Za-z]:[\\/]|\\\\)"
PATH = re.compile(rf"(?<![\w/\\.:]){START}")
LONGEST_PATH = 1024
OF_DOCUMENTS = ("text", "title", "left", "match", "right", "item")  # a path in these is the text's own


def local_folders(corpus: StoredCorpus, project: Path) -> set[str]:
    """The folders that a study's results may name: those of its files, its corpus and its project."""
    held = {os.path.dirname(source.path) for source in sources.every(corpus.folder)}
    return held | {str(project), str(corpus.path.parent), os.path.expanduser("~")}


def folders_of(parameters: Iterable[object], project: Path) -> set[str]:
    """The folders of the files that these values name: as they were typed, and in full."""
    typed = {one.rstrip("/\\") for value in parameters for one in as_list(value) if isinstance(one, str)}
    paths = {one: project / os.path.expanduser(one) for one in typed if one}
    return {
        os.path.dirname(spelling)
        for one, path in paths.items()
        if os.path.exists(path)
        for spelling in (one, os.path.abspath(path), os.path.realpath(path))
    }


def without_folders(text: str, folders: Set[str]) -> str:
    """Each path in the text loses the longest of these folders that it begins with."""
    for found in reversed(list(PATH.finditer(text))):
        start = found.start()
        ends = (start + mark.start() for mark in re.finditer(r"[\\/]", text[start : start + LONGEST_PATH]))
        if known := [end for end in ends if end > start and text[start:end] in folders]:
            text = text[:start] + text[known[-1] + 1 :]
    return text


def portable(table: "pd.DataFrame", corpus: StoredCorpus, project: Path) -> "pd.DataFrame":
    """The table as it would be on any machine: a file has its name, and no folder."""
    table, folders = table.copy(deep=False), None
    for place, (name, column) in enumerate(table.items()):
        if column.dtype.kind == "O" and name not in OF_DOCUMENTS:
            is_path = column.astype("string").str.match(START).fillna(False).to_numpy(bool)
            if is_path.any():
                folders = folders or local_folders(corpus, project)
                cells = column.to_numpy(object, copy=True)
                cells[is_path] = [without_folders(str(cell), folders) for cell in cells[is_path]]
                table.isetitem(place, cells)
    return table
