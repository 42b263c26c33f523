"""The laws of a corpus: Zipf's on frequencies, Heaps' on the vocabulary, Luhn's on telling words."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from scipy.special import zeta

from corpuslab.analyse.groups import Grouping, Groups, ranking
from corpuslab.analyse.lexis import fits, resampling
from corpuslab.analyse.lexis.frequencies import frequency_table
from corpuslab.analyse.lexis.units import TooLittleText, Unit, index_with_words
from corpuslab.errors import CorpusError, counted
from corpuslab.store.views import StoredCorpus
from corpuslab.validate import require_choice, require_flags, require_number

LEAST_WORDS = 20
LEAST_TYPES = 5
# A frequent word whose residual IDF is below this many bits is spread as if by chance, and marks no subject.
STOP_WORD_BITS = 0.35
# Enough for a smooth curve, and few enough for a small SVG.
POINTS = 1000


@dataclass(frozen=True, repr=False)
class Fit:
    """A law's figures and the table behind its plot. A figure is read as `fit.alpha` or `fit["alpha"]`."""

    figures: pd.DataFrame  # `figure, estimate, meaning`, and `low, high` where there are intervals
    table: pd.DataFrame
    values: dict[str, Any]
    note: str = ""
    spectrum: pd.DataFrame | None = None  # of `zipf` alone
    between: pd.DataFrame | None = None  # of `luhn` alone

    def __getitem__(self, name: str) -> Any:
        require_choice("figure", name, self.values)
        return self.values[name]

    def __getattr__(self, name: str) -> Any:
        if name not in self.__dict__.get("values", {}):
            raise AttributeError(name)
        return self.values[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.values]

    @property
    def points(self) -> pd.DataFrame:
        """The rows of `table` that are drawn: the first ones, then ever fewer."""
        rows = fits.log_spaced(1, len(self.table), POINTS) - 1
        return self.table.iloc[rows] if "rank" in self.table else self.table

    def interval(self, name: str) -> tuple[float, float] | None:
        """A figure's 95% interval, if it has one."""
        return self.values.get(f"{name}_interval")

    def __repr__(self) -> str:
        return f"{self.figures.to_string(index=False)}\n{self.note}".strip()

    def _repr_html_(self) -> str:
        return f"{self.figures.to_html(index=False)}<p>{escape(self.note)}</p>"


def _make_fit(
    corpus: StoredCorpus,
    figures: dict[str, tuple[float, str]],
    table: pd.DataFrame,
    intervals: dict[str, tuple[float, float]] | None = None,
    **more: Any,
) -> Fit:
    """`figures` gives each estimate with its meaning. `intervals` is None for a law that has none."""
    bounds = intervals or {}
    rows = [
        [name, _rounded(value), *map(_rounded, bounds.get(name, (None, None))), meaning]
        for name, (value, meaning) in figures.items()
    ]
    shown = pd.DataFrame(rows, columns=["figure", "estimate", "low", "high", "meaning"], dtype=object)
    shown = shown if bounds else shown.drop(columns=["low", "high"])
    shown.attrs = {"generated": corpus.generated}
    values: dict[str, Any] = {name: value for name, (value, _) in figures.items()}
    values |= {f"{name}_interval": bound for name, bound in bounds.items()}
    note = "" if intervals is None else "The 95% intervals come from resampling documents."
    if intervals == {}:
        note = f"There are no intervals: they need resamples of {resampling.LEAST_BLOCKS} documents or more."
    return Fit(shown, table, values, note, **more)


def _rounded(value: float | None) -> float | str:
    return "" if value is None else round(value) if abs(value) >= 1000 else round(value, 4)


def _around(value: float, margin: float) -> tuple[float, float]:
    return float(value - margin), float(value + margin)


def _ranked(corpus: StoredCorpus, unit: str, law: str) -> tuple[Unit, pl.DataFrame]:
    items = Unit(index_with_words(corpus), unit)
    table = frequency_table(items).with_row_index("rank", 1).cast({"rank": pl.Int64})
    _require_enough(int(table["frequency"].sum()), table.height, law)
    return items, table.select("rank", "item", "frequency", "documents")


def _require_enough(words: int, types: int, law: str) -> None:
    if words < LEAST_WORDS or types < LEAST_TYPES:
        raise TooLittleText(
            f"There is too little text for {law}: it needs {LEAST_WORDS} words or more, {LEAST_TYPES} of "
            f"them different, and this has {words:,} ({types:,} different). Add documents."
        )


def zipf(
    corpus: StoredCorpus, unit: str = "word", *, xmin: int | None = None, resamples: int = 100, seed: int = 0
) -> Fit:
    """Fits Zipf's law, in both its forms, to show how frequency falls from the commonest words to the rarest.

    `slope` and `shift` are of the Zipf–Mandelbrot curve of frequency against rank; the slope is near 1.
    `alpha` is the exponent of the frequency spectrum from the frequency `xmin` on, and is near 2. `.table`
    has `rank, item, frequency, documents, fitted`; `.spectrum` has each `frequency` with the number of
    `types` that have it, the `share` of types that have it or more, and that share as `fitted`.

    >>> cl.zipf(corpus).slope
    """
    require_number("resamples", resamples)
    require_number("seed", seed)
    require_number("xmin", xmin, least=1, optional=True)
    items, table = _ranked(corpus, unit, "Zipf's law")
    ranked = table["frequency"].to_numpy()
    if ranked[0] == ranked[-1] or (xmin or 1) >= ranked[0]:
        raise TooLittleText(
            f"Zipf's law needs words of different frequencies, and none here occurs more than {ranked[0]:,} "
            f"time(s). {'Lower xmin' if xmin else 'Add documents'}."
        )
    curve, law = fits.fit_mandelbrot(ranked), fits.fit_power_law(ranked, xmin)
    figures = {
        "slope": (curve.slope, "how fast frequency falls with rank (Zipf–Mandelbrot)"),
        "shift": (curve.shift, "what is added to the rank, which flattens the top of the curve"),
        "scale": (curve.scale, "frequency = scale / (rank + shift) ^ slope"),
        "ranks": (curve.ranks, "the ranks that the curve was fitted to"),
        "alpha": (law.alpha, "the exponent of the frequency spectrum, by maximum likelihood"),
        "xmin": (law.xmin, "the frequency from which the spectrum follows a power law"),
        "tail": (law.tail, "the types with that frequency or more"),
        "distance": (law.distance, "the spectrum's largest gap from the law (Kolmogorov–Smirnov)"),
    }
    blocks = resampling.read_blocks(items) if resamples else []
    halves = (
        resampling.total_counts(half, items.id_limit) for half in resampling.halves(blocks, resamples, seed)
    )
    margin = resampling.margin([_refit(half, curve, law) for half in halves])
    names = ("slope", "shift", "alpha")
    intervals = (
        {} if margin is None else {n: _around(figures[n][0], m) for n, m in zip(names, margin, strict=True)}
    )
    table = table.with_columns(fitted=curve.at(pl.col("rank")))
    spectrum = corpus.result(_spectrum(ranked, law))
    return _make_fit(corpus, figures, corpus.result(table, unit=unit), intervals, spectrum=spectrum)


def _refit(ranked: np.ndarray, curve: fits.Mandelbrot, law: fits.PowerLaw) -> tuple[float, float, float]:
    """Slope, shift and alpha in half of the corpus, for the same stretch of the word list."""
    slope, shift, *_ = fits.fit_mandelbrot(ranked, min(curve.ranks, len(ranked)))
    return slope, shift, fits.fit_power_law(ranked, (law.xmin + 1) // 2).alpha


def _spectrum(ranked: np.ndarray, law: fits.PowerLaw) -> pl.DataFrame:
    values, types = np.unique(ranked, return_counts=True)
    fitted = zeta(law.alpha, values) / zeta(law.alpha, law.xmin) * law.tail / len(ranked)
    share = types[::-1].cumsum()[::-1] / len(ranked)
    return pl.DataFrame({"frequency": values, "types": types, "share": share, "fitted": fitted})


def heaps(
    corpus: StoredCorpus,
    unit: str = "word",
    *,
    forecast: int | None = None,
    shuffle: bool = True,
    resamples: int = 100,
    seed: int = 0,
) -> Fit:
    """Fits Heaps' law, `types = k * words ** beta`, and forecasts the vocabulary of a larger corpus.

    `.table` has `words, types, fitted`. The curve is the mean over all orders of the documents. With
    `shuffle=False`, or fewer than eight documents, it follows the corpus from its first word. `forecast` is a
    size in words, ten times the present one unless given.

    >>> cl.heaps(corpus, forecast=10_000_000).forecast
    """
    require_number("resamples", resamples)
    require_number("seed", seed)
    require_flags(shuffle=shuffle)
    items = Unit(index_with_words(corpus), unit)
    blocks = resampling.read_blocks(items)
    words = sum(block.size for block in blocks)
    if shuffle and len(blocks) >= resampling.LEAST_BLOCKS:
        sizes, types = resampling.expected_growth(blocks, items.id_limit)
    else:
        sizes = fits.log_spaced(1, words, 200)
        types = resampling.growth(blocks, sizes, items.id_limit)
    _require_enough(words, round(types[-1]), "Heaps' law")
    target = 10 * words if forecast is None else forecast
    require_number("forecast", target, least=words, whole=False)
    beta, k = fits.fit_heaps(sizes, types)
    expected = fits.forecast_vocabulary(sizes, types, target / words)
    figures = {
        "beta": (beta, "the exponent of growth: types = k × words ^ beta"),
        "k": (k, "the factor of that curve"),
        "words": (words, "the present size"),
        "types": (round(types[-1]), "the present vocabulary"),
        "forecast_words": (int(target), "a larger size"),
        "forecast": (round(expected), "the vocabulary to expect at that size"),
    }
    halves = resampling.halves(blocks, resamples, seed)
    margin = resampling.margin([_regrow(half, items.id_limit, target / words) for half in halves])
    intervals = {}
    if margin is not None:
        low, high = np.exp(_around(np.log(expected), margin[1]))
        intervals = {"beta": _around(beta, margin[0]), "forecast": (max(low, types[-1]), high)}
    table = pl.DataFrame({"words": sizes, "types": types, "fitted": k * sizes**beta})
    return _make_fit(corpus, figures, corpus.result(table, unit=unit), intervals)


def _regrow(blocks: list[resampling.Block], id_limit: int, times: float) -> tuple[float, float]:
    """Beta in half of the corpus, and the logarithm of its forecast."""
    sizes, types = resampling.expected_growth(blocks, id_limit)
    return fits.fit_heaps(sizes, types)[0], np.log(fits.forecast_vocabulary(sizes, types, times))


def luhn(
    corpus: StoredCorpus, unit: str = "word", *, upper: int | None = None, lower: int | None = None
) -> Fit:
    """Finds the words that carry the content: those between Luhn's two cut-offs of frequency.

    `.table` has `rank, item, frequency, documents, zone` (common, significant, rare) and `resolving_power`:
    how much better than chance a word tells documents apart, in bits (Church and Gale's residual IDF).
    `.between` has the significant words alone, with a frequency from `lower` to `upper`. `upper` is by
    default the h-point, where a word's frequency falls to its rank; `lower` is 3.

    >>> cl.luhn(corpus).between
    """
    items, table = _ranked(corpus, unit, "Luhn's cut-offs")
    frequency = pl.col("frequency")
    if upper is None:
        upper = max(int((table["frequency"] >= table["rank"]).sum()), lower or 1)
    require_number("upper", upper, least=1)
    lower = min(3, upper) if lower is None else lower
    require_number("lower", lower, least=1)
    if lower > upper:
        raise CorpusError(f"lower ({lower}) must not be above upper ({upper}): both are frequencies.")
    zone = pl.when(frequency > upper).then(pl.lit("common")).when(frequency < lower).then(pl.lit("rare"))
    table = table.with_columns(
        zone=zone.otherwise(pl.lit("significant")), resolving_power=_residual_idf(table, items)
    )
    types = {name: int((table["zone"] == name).sum()) for name in ("common", "significant", "rare")}
    between = table.filter(zone="significant")
    share = between["frequency"].to_numpy().sum() / table["frequency"].to_numpy().sum()
    figures = {
        "upper": (upper, "the upper cut-off: a more frequent word is common"),
        "lower": (lower, "the lower cut-off: a less frequent word is rare"),
        "common": (types["common"], "types above the upper cut-off"),
        "significant": (types["significant"], "types between the cut-offs"),
        "rare": (types["rare"], "types below the lower cut-off"),
        "significant_share": (float(share), "the share of the running text that lies between them"),
    }
    shown = corpus.result(table, unit=unit, curve=_power_by_rank(table))
    return _make_fit(corpus, figures, shown, between=corpus.result(between.drop("zone")))


def _residual_idf(table: pl.DataFrame, unit: Unit) -> np.ndarray:
    """log2 of the documents that a word would reach by chance, given their sizes, over those that it does."""
    sizes = np.concatenate([unit.document_sizes(shard) for shard in unit.index.shards])
    lengths, documents = np.unique(sizes, return_counts=True)
    values, places = np.unique(table["frequency"].to_numpy(), return_inverse=True)
    missed = 1 - lengths / sizes.sum()
    by_chance = np.array([documents @ (1 - missed**value) for value in values])
    return np.log2(by_chance[places] / table["documents"].to_numpy()).round(9)


def _power_by_rank(table: pl.DataFrame) -> dict[str, list[float]]:
    """The mean resolving power in bands of ranks, for the plot."""
    edges = fits.log_spaced(1, table.height + 1, 25)
    means = np.add.reduceat(table["resolving_power"].to_numpy(), edges[:-1] - 1) / np.diff(edges)
    return {"rank": np.sqrt(edges[:-1] * (edges[1:] - 1.0)).tolist(), "resolving_power": means.tolist()}


def stop_words(corpus: StoredCorpus, *, limit: int = 100) -> list[str]:
    """Finds the corpus's own stop words, `limit` at most and the most frequent first.

    They lie above Luhn's upper cut-off, and are spread over the documents as if by chance.

    >>> cl.frequencies(corpus, stop_words=cl.stop_words(corpus))
    """
    require_number("limit", limit)
    table = luhn(corpus).table
    is_even = table["resolving_power"] < STOP_WORD_BITS
    return table["item"][(table["zone"] == "common") & is_even].head(limit).tolist()


class Fits(dict[Any, Fit]):
    """A law fitted to several groups, by name. The plots draw them together."""

    by = ""  # what the groups are of
    ranking: Sequence[str] = ()  # the corpus's largest groups, for their colours
    note = ""  # which groups have no fit, and why

    @property
    def figures(self) -> pd.DataFrame:
        """A row for each group, and a column for each figure."""
        rows = [
            {"view": name} | dict(fit.figures[["figure", "estimate"]].to_numpy())
            for name, fit in self.items()
        ]
        return pd.DataFrame(rows)

    def __repr__(self) -> str:
        return f"{self.figures.to_string(index=False) if self else ''}\n{self.note}".strip()

    def _repr_html_(self) -> str:
        return f"{self.figures.to_html(index=False)}<p>{escape(self.note)}</p>"


def fit_by(
    law: Callable[..., Fit], corpus: StoredCorpus, group: Grouping, *, limit: int = 6, **options: Any
) -> Fits:
    """Fits a law to each group of documents, to compare sources or periods.

    It gives a dict of fits by group, whose `.figures` has a row for each. `group` is a column, a unit of time
    or your own periods. Of a column's values or a unit's periods, the `limit` with the most documents are
    fitted. `.note` says what was left out, for that or for having too little text.

    >>> cl.plot.heaps(cl.fit_by(cl.heaps, news, "source"))
    """
    require_number("limit", limit, least=1)
    groups = Groups.of(corpus, group)
    sizes, found, thin = groups.sizes(), Fits(), []
    largest = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    chosen = largest[:limit] if isinstance(group, str) else largest
    for number in sorted(chosen.tolist()):
        name = groups.names[number]
        key = int(name) if name.isdecimal() and str(int(name)) == name else name  # as in `fits[2020]`
        try:
            found[key] = law(groups.view(corpus, number), **options)
        except TooLittleText:
            thin.append(name)
    left_out = [f"{', '.join(thin)} (too little text)"] if thin else []
    if spare := len(largest) - len(chosen):
        left_out.append(f"{counted(spare, 'smaller group')} (limit={limit})")
    found.by, found.ranking = groups.column, ranking(corpus, group, groups)
    found.note = f"Not fitted: {'; '.join(left_out)}." if left_out else ""
    return found
