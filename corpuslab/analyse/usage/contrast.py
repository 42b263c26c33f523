"""Two tables of collocates, side by side."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from scipy import special

from corpuslab.analyse.stats import benjamini_hochberg
from corpuslab.analyse.usage.collocations import association
from corpuslab.errors import CorpusError, counted
from corpuslab.validate import require_table

SIDES = ("first", "second")
SHOWN = ("frequency", "log_dice", "query")


def contrast(first: pd.DataFrame, second: pd.DataFrame | None = None) -> pd.DataFrame:
    """Tells which collocates set two words apart, or one word in two periods or parties.

    Give two tables of `cl.collocations` or of `cl.word_sketch`, or one that has two groups. The columns are
    `relation` (of sketches), `item, frequency_first, frequency_second, log_dice_first, log_dice_second,
    log_ratio, log_likelihood, p, p_adjusted, query_first, query_second`. The surest differences come first.
    `log_ratio` is above 0 where the item is likelier with the first. A count that a table does not give is
    empty: make both with `min_frequency=1` and no `limit` to have them all.

    >>> cl.contrast(cl.word_sketch(corpus, "bilancio"), cl.word_sketch(corpus, "spesa"))
    """
    one, other = (_Side.of(table) for table in (_halves(first) if second is None else (first, second)))
    if one.keys != other.keys:
        raise CorpusError("Contrast two sketches or two tables of collocations, not one of each.")
    for option in ("unit", "stop_words"):
        if one.table.attrs.get(option) != other.table.attrs.get(option):
            raise CorpusError(f"The two tables were made with different {option}. Make them alike.")
    rows = one.rows(SIDES[0]).join(
        other.rows(SIDES[1]), one.keys, "full", coalesce=True, maintain_order="left_right"
    )
    table = rows.to_pandas()
    (a, most_a), (b, most_b) = (
        side.counts(table, name) for side, name in zip((one, other), SIDES, strict=True)
    )
    table["frequency_first"], table["frequency_second"] = (
        pd.array(n, "Float64").astype("Int64") for n in (a, b)
    )
    # A count that is only known to be small is taken to be as like the other side's as it can be.
    a = np.where(np.isnan(a), np.minimum(most_a, b * one.size / other.size), a)
    b = np.where(np.isnan(b), np.minimum(most_b, a * other.size / one.size), b)
    table["log_ratio"] = np.log2(np.where(a == 0, 0.5, a) / one.size * other.size / np.where(b == 0, 0.5, b))
    with np.errstate(divide="ignore", invalid="ignore"):  # in the measures that are not asked for
        scores = association(a, one.size, a + b, one.size + other.size, one.size)["log_likelihood"]
    tested = ~np.isnan(a + b)
    table["log_likelihood"] = np.where(tested, scores, np.nan)
    table["p"], table["p_adjusted"] = special.erfc(np.sqrt(table["log_likelihood"] / 2)), np.nan  # χ²'s tail
    table.loc[tested, "p_adjusted"] = benjamini_hochberg(table["p"].to_numpy()[tested])
    frequency, dice, query = ([f"{name}_{side}" for side in SIDES] for name in SHOWN)
    table = table[[*one.keys, *frequency, *dice, "log_ratio", "log_likelihood", "p", "p_adjusted", *query]]
    table = table.sort_values("log_likelihood", ascending=False, kind="stable", ignore_index=True)
    names = [one.name, other.name] if one.name != other.name else [f"{one.name} ({side})" for side in SIDES]
    generated = any(side.table.attrs.get("generated") for side in (one, other))
    table.attrs = {"generated": generated, "names": names, "hits": [one.notes["hits"], other.notes["hits"]]}
    if len(groups := [*_groups(one.table), *_groups(other.table)]) == len(set(groups)) == 2:
        table.attrs |= {"groups": groups, "ranking": one.table.attrs.get("ranking", [])}
    return table


def _groups(table: pd.DataFrame) -> list[str]:
    require_table(table, "item", *SHOWN, made_by="collocations or cl.word_sketch")
    if "min_frequency" not in table.attrs:
        raise CorpusError(
            "This table has lost the sizes that the test needs, as a saved one does. Make it again."
        )
    if (column := table.attrs.get("group")) is None:
        return []
    require_table(table, column)
    return list(table[column].unique())


def _halves(table: pd.DataFrame) -> list[pd.DataFrame]:
    if len(names := _groups(table)) != 2:
        raise CorpusError(
            f"A contrast is of two tables or two groups, not of {counted(len(names), 'group')}."
        )
    return [table[table[table.attrs["group"]] == name] for name in names]


@dataclass
class _Side:
    table: pd.DataFrame
    name: str
    notes: dict[str, Any]

    @classmethod
    def of(cls, table: pd.DataFrame) -> "_Side":
        groups, name, notes = _groups(table), table.attrs["query"], table.attrs
        if column := table.attrs.get("group"):
            if len(groups) != 1:
                example = f"table[table[{column!r}] == {next(iter(notes['groups']), '...')!r}]"
                raise CorpusError(f"Each side is one group, as in {example}. This has {len(groups)}.")
            name, notes = f"{name}, {groups[0]}", notes["groups"][groups[0]]
        if not notes["hits"]:
            raise CorpusError(f"There is nothing to contrast: {name!r} has no hits.")
        return cls(table, name, notes)

    @property
    def keys(self) -> list[str]:
        return ["item"] if "slots" in self.notes else ["relation", "item"]

    @property
    def size(self) -> int:
        """How many chances a collocate had: the tokens in the windows, or the uses of a sketched word."""
        return max(self.notes.get("slots", self.notes["hits"]), 1)

    def rows(self, side: str) -> pl.DataFrame:
        table = pl.from_pandas(self.table[[*self.keys, *SHOWN]])
        return table.rename({name: f"{name}_{side}" for name in SHOWN})

    def counts(self, merged: pd.DataFrame, side: str) -> tuple[np.ndarray, np.ndarray]:
        """The counts, and the most that a missing one can be. That is NaN if rows were cut off."""
        listed, most = self.notes["listed"], max(self.table.attrs["min_frequency"] - 1, 0)
        if "relation" in self.keys:
            rows = self.table["relation"].value_counts()
            cut = merged["relation"].isin([name for name, n in listed.items() if rows.get(name, 0) < n])
        else:
            cut = np.full(len(merged), len(self.table) < listed)
        bound, counts = np.where(cut, np.nan, most), merged[f"frequency_{side}"].to_numpy(float)
        return np.where(np.isnan(counts) & (bound == 0), 0, counts), bound
