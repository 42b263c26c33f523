"""People's labels of documents, and the rules that codes of lines share with them.

Both hang on documents' ids, and are saved at once, without the writer's lock.
"""

import datetime as dt
import getpass
import json
from collections.abc import Iterable, Sequence
from typing import Any

import polars as pl

from corpuslab.errors import CorpusError, unknown
from corpuslab.store.folder import Folder
from corpuslab.validate import as_list

CLASSES = ("correct", "other", "wrong")
MAX_CLASSES = 30
COLUMNS = ("id", "label", "labeller", "time")
RULING = " (ruling)"  # after a labeller's name, it marks a label that was given to settle a dispute


def classes_of(folder: Folder) -> list[str]:
    """The labels that this corpus knows, from the most wanted to the least."""
    return folder.recall("label_classes", list(CLASSES))


def checked_classes(classes: Any, parameter: str = "classes") -> list[str]:
    names = as_list(classes)
    if odd := [name for name in names if not isinstance(name, str) or not name.strip()]:
        raise CorpusError(f"A class must be a word, not {odd[0]!r}. In a params file, put each in quotes.")
    names = [" ".join(name.split()) for name in names]
    if not 2 <= len(names) <= MAX_CLASSES or len({name.casefold() for name in names}) < len(names):
        raise CorpusError(f"{parameter} must be 2 to {MAX_CLASSES} different names, not {names!r:.200}.")
    return names


def classes_after(folder: Folder, classes: Any) -> list[str]:
    """What the corpus's classes would be, given these or None. No class that is in use may be dropped."""
    if classes is None:
        return classes_of(folder)
    names = checked_classes(classes)
    if dropped := sorted(set(every_label(folder)["label"]) - set(names)):
        raise CorpusError(
            f"Some documents are labelled {dropped[0]!r}, which is not among {names}. "
            "Keep that class, or take its labels back with cl.remove_labels."
        )
    return names


def set_classes(folder: Folder, classes: Any) -> None:
    if classes is not None:
        folder.remember("label_classes", classes_after(folder, classes))


def class_named(label: object, classes: Sequence[str], kind: str = "label") -> str:
    """The class that someone typed, whatever its case."""
    if (name := spelt_as(label, classes)) not in classes:
        raise unknown(kind, label, classes)
    return name


def spelt_as(typed: object, known: Iterable[str]) -> str:
    """The known name that differs from this in case or spacing alone, or else this."""
    name = " ".join(str(typed).split())
    alike = [one for one in known if one.casefold() == name.casefold()]
    return alike[0] if alike and name not in alike else name


def labellers(folder: Folder) -> list[str]:
    names = folder.column("SELECT DISTINCT labeller FROM labels")
    return sorted({name.removesuffix(RULING) for name in names})


def labeller_named(name: object, known: Iterable[str], parameter: str = "labeller") -> str:
    """`anna` is the `Anna` who is `known` from yesterday. With no name, it is the user's login."""
    if name is None:
        try:
            return getpass.getuser()
        except (KeyError, OSError):
            raise CorpusError(f"Say who you are, as in {parameter}='Anna'.") from None
    if not isinstance(name, str) or not name.strip():
        raise CorpusError(f"{parameter} must be a name, not {name!r}.")
    return spelt_as(name, known)


def now() -> str:
    return dt.datetime.now(dt.UTC).isoformat(timespec="seconds")


def save(folder: Folder, labels: Sequence[tuple[str, str, str]]) -> None:
    """Stores each `(id, label, labeller)`, all or none, in place of that labeller's earlier label."""
    with folder.transaction() as database:
        sql = "SELECT value FROM json_each(?) WHERE value NOT IN (SELECT id FROM documents)"
        if missing := folder.column(sql, json.dumps([id for id, _, _ in labels])):
            raise CorpusError(f"There is no document with the id {missing[0]!r}. No label was saved.")
        classes, time = classes_of(folder), now()
        database.executemany(
            """REPLACE INTO labels (document, label, labeller, time) SELECT ?1, ?2, ?3, ?4
            WHERE NOT EXISTS (SELECT 1 FROM labels WHERE document = ?1 AND labeller = ?3 AND label = ?2)""",
            [(id, class_named(label, classes), labeller, time) for id, label, labeller in labels],
        )


def remove(folder: Folder, ids: Iterable[str], labeller: str) -> int:
    with folder.transaction() as database:
        sql = "DELETE FROM labels WHERE document = ? AND labeller = ?"
        return database.executemany(sql, [(id, labeller) for id in ids]).rowcount


def every_label(folder: Folder) -> pl.DataFrame:
    """`id, label, labeller, time`, oldest first."""
    rows = folder.rows("SELECT document, label, labeller, time FROM labels ORDER BY number")
    return pl.DataFrame(rows, schema=dict.fromkeys(COLUMNS, pl.String), orient="row")


def by_majority(given: pl.DataFrame, item: Sequence[str], answer: str) -> pl.DataFrame:
    """Of answers, oldest first, a row for each item: with the answer that most gave, or null in a tie."""
    counted = given.with_row_index("_order").with_columns(_votes=pl.len().over(*item, answer))
    leading = counted.filter(pl.col("_votes") == pl.col("_votes").max().over(item))
    clear = leading.with_columns(pl.when(pl.col(answer).n_unique().over(item) == 1).then(answer))
    return clear.unique(item, keep="last").sort("_order").drop("_order", "_votes")


def settled(folder: Folder) -> pl.DataFrame:
    """`id, label, differ` for each labelled document. `differ` says that it was given different labels.

    The label is that of the latest ruling, or else that of most labellers. A tie is a dispute, and has none.
    """
    given = every_label(folder).with_columns(differ=pl.col("label").n_unique().over("id") > 1)
    rulings = given.filter(pl.col("labeller").str.ends_with(RULING))
    ranked = pl.concat([by_majority(given, ["id"], "label"), rulings])
    return ranked.unique("id", keep="last").select("id", "label", "differ").sort("id")
