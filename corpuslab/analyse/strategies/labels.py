"""People's labels: as tables, out to a spreadsheet and back, and how far labellers or coders agree."""

import math
import os
from collections.abc import Iterable, Mapping
from itertools import combinations
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
import polars as pl

from corpuslab.analyse.strategies import sampling
from corpuslab.errors import CorpusError
from corpuslab.formats.tables.columns import find_column
from corpuslab.formats.tables.matching import matching_rows
from corpuslab.formats.tables.read import read_table
from corpuslab.formats.tables.write import sheet_path, unguarded, write_table
from corpuslab.store import labels as store
from corpuslab.store.shards import stack
from corpuslab.store.views import StoredCorpus, document_ids
from corpuslab.validate import require_table

KEYS = ("id", "url", "name")
HEADINGS = (*KEYS, "document", "label", "labeller")
LINE = ["left", "match", "right", "scheme", "document", "start", "end"]
EXCERPT = 1500

Sheet: TypeAlias = str | os.PathLike[str] | pd.DataFrame


def labels(corpus: StoredCorpus) -> pd.DataFrame:
    """Lists the labels that people have given the documents of a corpus or view.

    The columns are `id, label, labeller, time`, oldest first.

    >>> cl.labels(corpus)
    """
    given = store.every_label(corpus.folder)
    return corpus.result(given.join(corpus.table(["id"]), on="id", how="semi", maintain_order="left"))


def _named(corpus: StoredCorpus, labeller: str | None) -> str:
    return store.labeller_named(labeller, store.labellers(corpus.folder))


def set_labels(
    corpus: StoredCorpus,
    labels: Mapping[str, str],
    labeller: str | None = None,
    *,
    classes: Iterable[str] | None = None,
) -> None:
    """Labels documents by their ids, all or none, in place of this labeller's earlier labels.

    >>> cl.set_labels(corpus, {cl.sample(corpus)["id"][0]: "correct"}, "Anna")  # doctest: +SKIP
    """
    if not isinstance(labels, Mapping | pd.Series):
        raise CorpusError("Give each id its label, as in {id: 'correct'}. For a table, use cl.import_labels.")
    name = _named(corpus, labeller)
    rows = [(str(id), label, name) for id, label in labels.items()]
    with corpus.folder.transaction():
        store.set_classes(corpus.folder, classes)
        store.save(corpus.folder, rows)


def remove_labels(
    corpus: StoredCorpus, ids: str | Iterable[str] | pd.DataFrame, labeller: str | None = None
) -> int:
    """Takes back one labeller's labels of these documents, and returns how many there were.

    >>> cl.remove_labels(corpus, cl.labels(corpus), "Anna")  # doctest: +SKIP
    """
    return store.remove(corpus.folder, document_ids(ids), _named(corpus, labeller))


def export_labels(
    corpus: StoredCorpus,
    path: str | os.PathLike[str],
    size: int = sampling.SIZE,
    *,
    seed: int = 0,
    labeller: str | None = None,
    classes: Iterable[str] | None = None,
) -> Path:
    """Writes the sample as a sheet, to be labelled in Excel and read back by `cl.import_labels`.

    The columns are `id, label, labeller, url, title, text`, with the text's opening. `path` ends in .xlsx,
    where `label` offers the classes in a menu, or in .csv.

    Like `cl.label`, it shows no strategy, no guess and no labels but this labeller's own. It will not write
    over a file whose labels have not been imported.

    >>> cl.export_labels(corpus, "sample.xlsx", 50, labeller="Anna")  # doctest: +SKIP
    """
    file, name = sheet_path(path), _named(corpus, labeller)
    known = store.classes_after(corpus.folder, classes)
    given = store.every_label(corpus.folder)
    if file.exists() and not set(_rows(corpus, file, known, None, name)) <= set(given.drop("time").rows()):
        raise CorpusError(
            f"{file} has labels that the corpus lacks. Run cl.import_labels, or choose another name."
        )
    ids = sampling.to_label(corpus, size, seed)
    excerpt = pl.col("text").str.head(EXCERPT).str.replace_all(r"\s*\n\s*", " ¶ ")
    batches = corpus.whole().where(id=ids).batches(["id", "url", "title", "text"])
    own = given.filter(labeller=name).select("id", "label")
    sheet = (
        pl.DataFrame({"id": ids})
        .join(own, on="id", how="left", maintain_order="left")
        .with_columns(labeller=pl.lit(name))
        .join(stack(batch.with_columns(excerpt) for batch in batches), on="id", maintain_order="left")
    )
    write_table(
        sheet, file, widths={"label": 16, "url": 30, "title": 40, "text": 120}, menus={"label": known}
    )
    store.set_classes(corpus.folder, None if classes is None else known)
    sampling.keep_draw(corpus, size, seed, begun=True)
    return file


def import_labels(
    corpus: StoredCorpus, table: Sheet, labeller: str | None = None, *, classes: Iterable[str] | None = None
) -> int:
    """Saves the labels of a CSV file, a workbook or a DataFrame, all or none, and returns their number.

    It needs a `label` column, and one of `id` (or `document`), `url` and `name`. A row with no label is
    passed over. The labeller is `labeller` if given, else the table's column of that name, else the
    user's login.

    >>> cl.import_labels(corpus, "sample.xlsx")  # doctest: +SKIP
    """
    with corpus.folder.transaction():
        store.set_classes(corpus.folder, classes)
        name = labeller and _named(corpus, labeller)
        rows = _rows(corpus, table, store.classes_of(corpus.folder), name)
        store.save(corpus.folder, rows)
    return len(rows)


def _rows(
    corpus: StoredCorpus, sheet: Sheet, classes: list[str], labeller: str | None, fallback: str | None = None
) -> list[tuple[str, str, str]]:
    """`(id, label, labeller)` for each labelled row."""
    if not isinstance(sheet, pd.DataFrame):
        sheet = read_table(sheet, HEADINGS, corpus.language).to_pandas()
    table = _with_id(sheet.rename(columns={find_column(sheet.columns, [name]): name for name in HEADINGS}))
    key = next((name for name in KEYS if name in table), None)
    if key is None or "label" not in table:
        lacking = "'label'" if key else "'id', 'url' or 'name'"
        raise CorpusError(f"The table of labels has no column {lacking} among {list(table.columns)}.")
    cells = (
        table.reindex(columns=[key, "label", "labeller"])
        .astype("string")
        .fillna("")
        .map(lambda cell: unguarded(cell.strip()))
    )
    cells = cells[cells["label"] != ""].to_numpy().tolist()
    if nameless := [label for name, label, _ in cells if not name]:
        raise CorpusError(f"A row labelled {nameless[0]!r} has no {key}. No label was saved.")
    given: dict[tuple[str, str], str] = {}
    people = set(store.labellers(corpus.folder))
    for row, id in matching_rows(corpus, key, [name for name, _, _ in cells]).select("row", "id").rows():
        name, typed, who = cells[row]
        try:
            label = store.class_named(typed, classes)
        except CorpusError as error:
            raise CorpusError(f"{name}: {error} No label was saved.") from None
        who = labeller or store.labeller_named(who or fallback, people)
        people.add(who)
        if given.setdefault((id, who), label) != label:
            raise CorpusError(
                f"The table gives {name} two different labels by one labeller. No label was saved."
            )
    return [(id, label, who) for (id, who), label in given.items()]


def _with_id(table: pd.DataFrame) -> pd.DataFrame:
    """A concordance has its ids under `document`."""
    return table if "id" in table else table.rename(columns={"document": "id"})


def agreement(labels: StoredCorpus | pd.DataFrame) -> pd.DataFrame:
    """Tells how far each two labellers or coders agree, by Cohen's κ on what both of them judged.

    The columns are `first, second, n, agreement, kappa, low, high`. `labels` is a corpus, for the labels of
    its documents, or a table `id, labeller, label`; or the table of `cl.codes`, which gets a row for each
    `scheme` too. `agreement` is the plain share of equal answers. κ is missing where both gave one and the
    same answer to all.

    >>> cl.agreement(corpus)
    >>> cl.agreement(cl.codes(corpus))
    """
    wide, rows = _by_person(labels), []
    wide = wide.drop(columns=[name for name in wide if str(name).endswith(store.RULING)])  # not given blind
    keys = ["scheme"] if "scheme" in wide.index.names else []
    for scheme, part in wide.groupby(level="scheme") if keys else [(None, wide)]:
        for first, second in combinations(part.columns, 2):
            both = part[[first, second]].dropna().reset_index(drop=True)
            if len(both):
                names = sorted({*both[first], *both[second]})
                counts = pd.crosstab(both[first], both[second]).reindex(names, columns=names, fill_value=0)
                rows.append((*[scheme] * len(keys), first, second, len(both), *_kappa(counts.to_numpy())))
    return pd.DataFrame(rows, columns=[*keys, "first", "second", "n", "agreement", "kappa", "low", "high"])


def disagreements(labels: StoredCorpus | pd.DataFrame) -> pd.DataFrame:
    """Lists the documents that labellers differ on, or the lines that coders do, to be read again.

    The columns are `id` and one for each labeller; `cl.label` lets someone settle them. Given the table of
    `cl.codes`, they are `left, match, right, scheme, document, start, end` and one for each coder, and
    `cl.code` takes the result.

    >>> cl.disagreements(corpus)
    >>> cl.disagreements(cl.codes(corpus))
    """
    wide = _by_person(labels)
    differing = wide[wide.nunique(axis=1) > 1].rename_axis(columns=None)
    return differing.reset_index(allow_duplicates=True)


def _by_person(source: StoredCorpus | pd.DataFrame) -> pd.DataFrame:
    """A row for each document or line, and a column for each person's answers."""
    table = source if isinstance(source, pd.DataFrame) else labels(source)
    if "coder" in table and "labeller" not in table:
        item, person, answer = LINE, "coder", "code"
    else:
        table, item, person, answer = _with_id(table), ["id"], "labeller", "label"
    require_table(table, *item, person, answer)
    latest = table.dropna(subset=answer).drop_duplicates([*item, person], keep="last")
    return latest.pivot(index=item, columns=person, values=answer)


def _kappa(counts: np.ndarray) -> tuple[float, float, float, float]:
    """The observed agreement, κ and its 95% interval, by the variance of Fleiss, Cohen and Everitt."""
    shares = counts / counts.sum()
    rows, columns = shares.sum(axis=1), shares.sum(axis=0)
    observed, chance = float(np.trace(counts) / counts.sum()), float(rows @ columns)
    if math.isclose(chance, 1):
        return observed, math.nan, math.nan, math.nan
    kappa = (observed - chance) / (1 - chance)
    terms = np.eye(len(rows)) - (columns[:, None] + rows[None, :]) * (1 - kappa)
    variance = (shares * terms**2).sum() - (kappa - chance * (1 - kappa)) ** 2
    if variance < 1e-12:  # with no disagreement the formula gives no width, which would claim certainty
        return observed, kappa, math.nan, math.nan
    margin = 1.959964 * math.sqrt(variance / counts.sum()) / (1 - chance)
    return observed, kappa, max(kappa - margin, -1), min(kappa + margin, 1)
