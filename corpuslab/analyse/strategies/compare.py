"""Comparing query strategies: each one's share of wanted documents, its cost, and which really differ."""

import math
import warnings
from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from corpuslab.analyse.stats import chi_square, fisher, holm, size_to_tell, wilson
from corpuslab.analyse.strategies import sampling
from corpuslab.analyse.strategies.classify import no_classifier, verdicts
from corpuslab.errors import CorpusError, counted, listed
from corpuslab.store import labels as store
from corpuslab.store.views import StoredCorpus
from corpuslab.store.web import searches
from corpuslab.validate import as_list, require_choice, require_number, require_table

BASES = ("auto", "labels", "classifier", "corrected")
# Each measure's columns: its interval's ends, and the size of a plain sample that would be as exact.
MEASURES = {
    "precision": ("low", "high", "effective_n"),
    "acceptable": ("acceptable_low", "acceptable_high", "acceptable_effective_n"),
}

TEST_COLUMNS = ["measure", "first", "second", "difference", "p", "p_adjusted", "differ", "more_labels"]
TIES_NAMED = 4
DISPUTES_NAMED = 10
MOST_LABELS = 5000  # that anyone would read for one strategy
SOURCES = {
    "labels": "These shares rest on people's labels.",
    "classifier": "These shares are estimated by the classifier alone, and the intervals leave out its "
    "mistakes: label a sample to check them.",
    "corrected": "These shares are estimated by the classifier and corrected by the labels given so far.",
}


def compare_strategies(
    labels: StoredCorpus | pd.DataFrame,
    *,
    basis: str = "auto",
    classes: Iterable[str] | None = None,
    target: str | Iterable[str] | None = None,
    acceptable: str | Iterable[str] | None = None,
    confidence: float = 0.95,
) -> pd.DataFrame:
    """Tells which way of querying brings the highest share of wanted documents.

    The columns are `strategy, n, precision, low, high, acceptable, acceptable_low, acceptable_high, basis`,
    each class's `share_` and the `count_` of its labels, and more.

    `labels` is a corpus, or a table `strategy, label` with a `count` column if it holds totals. `precision`
    is the share of the `target` class (the first, `correct`), and `acceptable` that of all classes but the
    last; each has its Wilson interval. `attrs` holds `chi2`, `dof` and `p` for the whole table of classes.

    For a corpus, `basis` says where the shares come from: people's `labels` once the sample is complete; the
    `classifier` while there are none; in between, the classifier `corrected` by the labels so far. A corpus
    also gives the sample's size (`sampled`), how much of it is `unlabelled` or `disputed`, and each
    strategy's size, cost and relative recall. A document that labellers are tied on is not counted until
    someone settles it in `cl.label`. See `strategy_tests` and `strategy_verdict`.

    >>> cl.compare_strategies(corpus)
    """
    require_choice("basis", basis, BASES)
    require_number("confidence", confidence, least=0.5, whole=False)
    if confidence >= 1:
        raise CorpusError(f"confidence must be below 1, as in 0.95, not {confidence!r}.")
    if isinstance(labels, StoredCorpus):
        known = store.classes_of(labels.folder) if classes is None else store.checked_classes(classes)
        names = sampling.strategy_names(labels) or [sampling.WHOLE]
        found = _found(labels)
        evidence, basis = _corpus_evidence(labels, found, basis)
    elif basis in ("auto", "labels"):
        known = store.checked_classes(store.CLASSES if classes is None else classes)
        (names, evidence), basis = _table_evidence(labels), "labels"
    else:
        raise CorpusError(f"basis={basis!r} needs a corpus: a table has no texts to classify.")
    spelling = {label: store.class_named(label, known) for label in evidence["label"].unique().sort()}
    evidence = evidence.with_columns(pl.col("label").replace(spelling))
    best = [store.class_named(name, known) for name in as_list(known[0] if target is None else target)]
    passable = [
        store.class_named(name, known) for name in as_list(known[:-1] if acceptable is None else acceptable)
    ]
    wanted = {"precision": best, "acceptable": list(dict.fromkeys([*best, *passable]))}
    rows = [
        {"strategy": name}
        | _estimates(evidence.filter(pl.col("strategy") == name), wanted, known, basis, confidence)
        for name in names
    ]
    table, disputes = pd.DataFrame(rows), {}
    if isinstance(labels, StoredCorpus):
        table = _with_yield(_with_clicks(table, found, known), labels, evidence, best)
        disputes = _disputes(labels, found)
    else:
        table = _with_sums(table, evidence, {f"count_{name}": _seen_as("label", name) for name in known})
    for name, lack in _lacking(table).items():
        warnings.warn(f"The strategy {name!r} has {lack}, so it is not compared.", stacklevel=2)
    sizes = table[[columns[2] for columns in MEASURES.values()]].min(axis=1)
    counts = table[[f"share_{name}" for name in known]].fillna(0).mul(sizes, axis=0).to_numpy()
    generated = labels.generated if isinstance(labels, StoredCorpus) else labels.attrs.get("generated", False)
    table.attrs = dict(zip(["chi2", "dof", "p"], chi_square(counts), strict=True)) | {
        "generated": generated,
        "classes": known,
        "wanted": wanted,
        "confidence": confidence,
        **disputes,
    }
    return table


def _table_evidence(table: pd.DataFrame) -> tuple[list[str], pl.DataFrame]:
    if not isinstance(table, pd.DataFrame):
        raise CorpusError(f"Give a corpus or a pandas table `strategy, label`, not a {type(table).__name__}.")
    require_table(table, "strategy", "label")
    if table.empty or table["strategy"].isna().any():
        raise CorpusError("The table must have rows, and a strategy in every row.")
    if {"id", "labeller"} <= set(table) and table.duplicated(["strategy", "id"]).any():
        raise CorpusError(
            "The table has some documents twice, once for each labeller. Give the corpus instead."
        )
    counts = pd.to_numeric(table["count"], errors="coerce") if "count" in table else pd.Series(1, table.index)
    if not ((counts >= 0) & (counts % 1 == 0)).all():
        raise CorpusError("Every `count` must be a whole number, 0 or more.")
    columns = {name: table[name].astype("string").fillna("").tolist() for name in ("strategy", "label")}
    rows = pl.DataFrame(columns | {"weight": counts.to_numpy(float)})
    labelled = rows.filter(pl.col("label").str.strip_chars() != "")
    return rows["strategy"].unique(maintain_order=True).to_list(), labelled.with_columns(seen="weight")


def _found(corpus: StoredCorpus) -> pl.DataFrame:
    """`strategy, id` and what people made of each: it is `sampled`, `read`, `given` a label, or `disputed`.

    `seen` marks the labels that count. One from outside a strategy's sample was chosen for some other reason,
    and would bias its share.
    """
    given = store.settled(corpus.folder).rename({"label": "given"})
    found = sampling.with_sampled(corpus, sampling.members(corpus), given["id"])
    if found.is_empty():
        raise CorpusError(
            "No strategy has a document. Run cl.search, cl.download and cl.convert first, or widen the view."
        )
    read, has_label = pl.col("differ").is_not_null(), pl.col("given").is_not_null()
    found = found.join(given, on="id", how="left", maintain_order="left").with_columns(
        sampled=pl.col("sampled") | read.all().over("strategy"), read=read, strategies=pl.len().over("id")
    )
    return found.with_columns(
        seen=pl.col("sampled") & has_label, disputed=pl.col("sampled") & read & ~has_label
    )


def _corpus_evidence(corpus: StoredCorpus, found: pl.DataFrame, basis: str) -> tuple[pl.DataFrame, str]:
    """Rows of `strategy, id, label` that stand for `weight` documents each; `seen` marks a person's."""
    if basis == "auto" and found["seen"].any() and found.filter("sampled")["read"].all():
        basis = "labels"
    if basis != "labels":
        found = found.join(verdicts(corpus).select("id", "guess"), on="id", maintain_order="left")
        if found["guess"].null_count() and (basis != "auto" or not found["seen"].any()):
            raise no_classifier(corpus)
        if found["guess"].null_count():
            basis = "labels"
        elif basis == "auto":
            basis = "corrected" if found["seen"].any() else "classifier"
    if basis == "classifier":
        return found.with_columns(label="guess", weight=1.0, seen=0), basis
    if not found["seen"].any():
        lack = "that the labellers agree on" if found["disputed"].any() else "yet"
        raise CorpusError(f"No document of the samples has a label {lack}. cl.label(corpus) asks for them.")
    return _weighted(found if basis == "corrected" else found.with_columns(guess=pl.lit(""))), basis


def _weighted(found: pl.DataFrame) -> pl.DataFrame:
    """Post-stratification: the labelled documents stand for all that the classifier put in the same class.

    Where none of a class is labelled, the classifier's word is all there is.
    """
    stratum = ["strategy", "guess"]
    sized = found.with_columns(size=pl.len().over(stratum), labelled=pl.col("seen").sum().over(stratum))
    only_guessed = (pl.col("labelled") == 0) & (pl.col("guess") != "")
    return sized.filter(pl.col("seen") | only_guessed).with_columns(
        label=pl.when("seen").then("given").otherwise("guess"),
        weight=pl.when("seen").then(pl.col("size") / pl.col("labelled")).otherwise(1.0),
        seen=pl.col("seen").cast(pl.Int64),
    )


def _estimates(
    rows: pl.DataFrame, wanted: dict[str, list[str]], classes: Sequence[str], basis: str, confidence: float
) -> dict[str, Any]:
    total = rows["weight"].sum()

    def share(labels: Sequence[str]) -> float:
        weight = rows.filter(pl.col("label").is_in(labels))["weight"].sum()
        return round(float(weight) / float(total), 14) if total else np.nan

    n = rows.height if basis == "classifier" else int(rows["seen"].sum())
    estimates: dict[str, Any] = {"n": n}
    sizes = {}
    for measure, (low, high, size) in MEASURES.items():
        sizes[size] = _effective_size(rows, wanted[measure]) if basis == "corrected" and total else n
        estimates[measure] = share(wanted[measure])
        estimates[low], estimates[high] = wilson(estimates[measure], sizes[size], confidence)
    return estimates | {"basis": basis} | {f"share_{name}": share([name]) for name in classes} | sizes


def _effective_size(rows: pl.DataFrame, wanted: Sequence[str]) -> float:
    """The size of a plain random sample that would be as exact as the corrected estimate.

    Each stratum's share has Jeffreys's posterior, so that a few labels that all agree claim no certainty.
    The variance between strata is added because, as with Wilson's interval, the question is what the strategy
    brings in general, not what it brought this once.
    """
    hits = (pl.col("label").is_in(wanted) * pl.col("seen")).sum()
    strata = rows.group_by("guess").agg(pl.col("weight", "seen").sum(), hits=hits).sort("guess")
    size, seen, hit = (strata[name].to_numpy() for name in ("weight", "seen", "hits"))
    weights, shares = size / size.sum(), (hit + 0.5) / (seen + 1)
    estimate = rows.filter(pl.col("label").is_in(wanted))["weight"].sum() / size.sum()
    mean = (estimate * seen.sum() + 0.5) / (seen.sum() + 1)
    within = weights**2 @ (shares * (1 - shares) / (seen + 1))
    between = weights @ (shares - weights @ shares) ** 2 / size.sum()
    return round(float(np.clip(mean * (1 - mean) / (within + between) - 1, 0, size.sum())), 1)


def _seen_as(column: str, label: str) -> pl.Expr:
    return pl.when(pl.col(column) == label).then("seen")


def _with_sums(table: pd.DataFrame, rows: pl.DataFrame, columns: dict[str, pl.Expr]) -> pd.DataFrame:
    sums = rows.group_by("strategy").agg(**{name: column.sum() for name, column in columns.items()})
    return _with_counts(table, sums.to_pandas())


def _with_counts(table: pd.DataFrame, counts: pd.DataFrame) -> pd.DataFrame:
    counts = counts.set_index("strategy").reindex(table["strategy"], fill_value=0)
    return table.join(counts.astype("int64"), on="strategy")


def _with_clicks(table: pd.DataFrame, found: pl.DataFrame, classes: Sequence[str]) -> pd.DataFrame:
    """Adds what became of each strategy's sample. The parts add up to `sampled`."""
    parts = {f"count_{name}": _seen_as("given", name) for name in classes}
    parts |= {"disputed": pl.col("disputed"), "unlabelled": pl.col("sampled") & ~pl.col("read")}
    return _with_sums(table, found, {"sampled": pl.col("sampled")} | parts)


def _disputes(corpus: StoredCorpus, found: pl.DataFrame) -> dict[str, Any]:
    """`disputes` names the documents that labellers are tied on; `decided` counts those no longer so."""
    tied = corpus.table(["id", "title", "name", "url"]).join(found.filter("disputed"), on="id", how="semi")
    names = tied.sort("id").select(pl.coalesce(pl.col("title", "name", "url", "id").replace("", None)))
    decided = found.filter("seen", "differ")["id"].n_unique()
    return {"disputes": names.to_series().to_list(), "decided": decided}


def _with_yield(
    table: pd.DataFrame, corpus: StoredCorpus, evidence: pl.DataFrame, best: list[str]
) -> pd.DataFrame:
    """Adds each strategy's size, cost and relative recall."""
    found = sampling.members(corpus).join(corpus.table(["id", "characters"]), on="id")
    sizes = (
        found.with_columns(alone=pl.len().over("id") == 1)
        .group_by("strategy")
        .agg(documents=pl.len(), characters=pl.col("characters").sum(), only_here=pl.col("alone").sum())
    )
    for part in (sizes.to_pandas(), searches.costs(corpus.folder)):
        table = _with_counts(table, part)
    correct = (table["precision"] * table["documents"]).where(table["documents"] > 0, 0).round(9)
    # A document that several strategies found is shared out between them, so that it counts once.
    hits = evidence.filter(pl.col("label").is_in(best))
    union = max(float((hits["weight"] / hits["strategies"]).sum()), correct.max())
    return table.assign(
        correct_documents=correct,
        correct_per_query=correct / table["queries"].where(table["queries"] > 0),
        correct_per_request=correct / table["requests"].where(table["requests"] > 0),
        relative_recall=(correct / union).round(12) if union else np.nan,
    )


def _lacking(table: pd.DataFrame) -> dict[str, str]:
    """The strategies that have no share, and what each lacks."""
    rows = table[table["precision"].isna()].to_dict("records")
    return {
        row["strategy"]: "no labelled documents" if row.get("documents", 1) else "no documents"
        for row in rows
    }


def _comparison_of(source: StoredCorpus | pd.DataFrame) -> pd.DataFrame:
    """What `compare_strategies` gave, or gives for this corpus or table of labels."""
    if isinstance(source, pd.DataFrame) and "label" not in source:
        figures = [*MEASURES, *(column for columns in MEASURES.values() for column in columns)]
        require_table(source, "strategy", "n", "basis", *figures, made_by="compare_strategies")
        return source
    return compare_strategies(source)


def strategy_tests(comparison: StoredCorpus | pd.DataFrame) -> pd.DataFrame:
    """Tells which strategies really differ, by Fisher's test of each pair.

    The columns are `measure, first, second, difference, p, p_adjusted, differ, more_labels`.

    `first` has the higher share. `p_adjusted` is corrected for the number of pairs by Holm's method. For a
    pair that does not `differ`, `more_labels` is how many more labels each of the two needs for a test to
    find a gap of the size seen four times in five; it is missing where the shares are equal.

    >>> cl.strategy_tests(cl.compare_strategies(corpus))
    """
    table = _comparison_of(comparison)
    alpha = 1 - table.attrs.get("confidence", 0.95)
    rows = [row for measure in MEASURES for row in _tests(table, measure, alpha)]
    tests = pd.DataFrame(rows, columns=TEST_COLUMNS).astype({"more_labels": "Int64", "differ": bool})
    tests.attrs["generated"] = table.attrs.get("generated", False)
    return tests


def _ranked(table: pd.DataFrame, measure: str) -> list[dict[Any, Any]]:
    return (
        table.dropna(subset=measure).sort_values(measure, ascending=False, kind="stable").to_dict("records")
    )


def _tests(table: pd.DataFrame, measure: str, alpha: float) -> list[tuple[Any, ...]]:
    size = MEASURES[measure][2]
    pairs = list(combinations(_ranked(table, measure), 2))
    p = np.array([fisher(a[measure], a[size], b[measure], b[size]) for a, b in pairs])
    adjusted = holm(p)
    undecided = int((adjusted >= alpha).sum())
    rows = []
    for (a, b), plain, corrected in zip(pairs, p, adjusted, strict=True):
        needed = size_to_tell(a[measure], b[measure], alpha / undecided) if corrected >= alpha else math.inf
        more = max(math.ceil(needed - min(a[size], b[size])), 1) if needed < math.inf else None
        names, difference = (a["strategy"], b["strategy"]), a[measure] - b[measure]
        rows.append((measure, *names, difference, plain, corrected, corrected < alpha, more))
    return rows


def strategy_verdict(comparison: StoredCorpus | pd.DataFrame) -> str:
    """Says in a few paragraphs which strategy is best, and where the data cannot tell.

    >>> print(cl.strategy_verdict(corpus))
    """
    table = _comparison_of(comparison)
    tests = strategy_tests(table)
    wanted = table.attrs.get("wanted", {"precision": ["correct"], "acceptable": ["correct", "other"]})
    paragraphs = []
    for measure, classes in wanted.items():
        if _ranked(table, measure) and (measure == "precision" or classes != wanted["precision"]):
            pairs = tests[tests["measure"] == measure]
            sentences = [_leader(table, pairs, measure, " or ".join(classes)), *_ties(table, pairs, measure)]
            paragraphs.append(" ".join(sentences))
    closing = [
        *_yield(table, " or ".join(wanted["precision"])),
        *_left_out(table),
        SOURCES[table["basis"].iloc[0]],
    ]
    clicks = " ".join([*_clicks(table, wanted["precision"]), *_disputed(table, wanted["precision"])])
    return "\n\n".join(filter(None, [*paragraphs, " ".join(closing), clicks]))


def _tally(table: pd.DataFrame, classes: Sequence[str]) -> tuple[pd.Series, pd.Series]:
    """Each strategy's labels of these classes, and all its labels."""
    counts = table.filter(regex="^count_")
    return counts.filter([f"count_{name}" for name in classes]).sum(axis=1), counts.sum(axis=1)


def _clicks(table: pd.DataFrame, classes: Sequence[str]) -> list[str]:
    hits, labelled = _tally(table, classes)
    rows = zip(table["strategy"], hits, labelled, strict=True)
    if not (parts := [f"{hit:,} of {n:,} ({hit / n:.0%}) for “{name}”" for name, hit, n in rows if n]):
        return []
    sentences = [f"People labelled as {' or '.join(classes)} {listed(parts)}."]
    if "unlabelled" in table and table["unlabelled"].any():
        rows = table[table["unlabelled"] > 0].to_dict("records")
        left = [f"{row['unlabelled']:,} of {row['sampled']:,} for “{row['strategy']}”" for row in rows]
        sentences.append(f"Still to be labelled in the sample are {listed(left)}.")
    return sentences


def _disputed(table: pd.DataFrame, classes: Sequence[str]) -> list[str]:
    sentences = []
    if decided := table.attrs.get("decided"):
        sentences.append(f"A majority or a ruling decided {counted(decided)} that labellers differed on.")
    if disputes := table.attrs.get("disputes"):
        names = [f"“{name[:100]}{'…' * (len(name) > 100)}”" for name in disputes[:DISPUTES_NAMED]]
        names += [f"{len(disputes) - len(names):,} more"] * (len(disputes) > len(names))
        rows = zip(table["strategy"], *_tally(table, classes), table["disputed"], strict=True)
        spans = [
            f"“{name}” between {hit / (n + tied):.0%} and {(hit + tied) / (n + tied):.0%}"
            for name, hit, n, tied in rows
            if tied
        ]
        sentences += [
            f"The counts leave out {counted(len(disputes))} that labellers are tied on: {listed(names)}.",
            f"Settling the disputes in the labelling tool will put {listed(spans)}.",
        ]
    return sentences


def _leader(table: pd.DataFrame, pairs: pd.DataFrame, measure: str, kind: str) -> str:
    first, *others = _ranked(table, measure)
    low, high, _ = MEASURES[measure]
    level = table.attrs.get("confidence", 0.95)
    figure = f"{first[measure]:.0%} ({100 * level:g}% interval {first[low]:.0%} to {first[high]:.0%})"
    name = f"“{first['strategy']}”"
    if not others:
        return (
            f"Of the documents of {name}, {figure} are {kind}. There is no other strategy to compare it with."
        )
    beaten = set(pairs[(pairs["first"] == first["strategy"]) & pairs["differ"]]["second"])
    behind = [f"“{one['strategy']}” ({one[measure]:.0%})" for one in others if one["strategy"] in beaten]
    if len(behind) == len(others):
        return f"For {kind} documents, {name} is the best strategy: {figure}, clearly above {listed(behind)}."
    ahead = f", clearly above {listed(behind)}" if behind else ""
    return f"For {kind} documents, no strategy is clearly the best. {name} has {figure}{ahead}."


def _ties(table: pd.DataFrame, pairs: pd.DataFrame, measure: str) -> list[str]:
    rows = {row["strategy"]: row for row in table.to_dict("records")}
    ties = pairs[~pairs["differ"]].to_dict("records")
    sentences = []
    for tie in ties[:TIES_NAMED]:
        both = [rows[tie["first"]], rows[tie["second"]]]
        first, second = (f"“{one['strategy']}” ({one[measure]:.0%})" for one in both)
        sentences.append(f"The data cannot tell {first} from {second}{_remedy(both, tie['more_labels'])}.")
    if len(ties) > TIES_NAMED:
        sentences.append(f"The table of tests has the pairs that are left undecided, {len(ties)} in all.")
    return sentences


def _remedy(both: list[dict[Any, Any]], more: Any) -> str:
    if pd.isna(more):
        return ""
    if more > MOST_LABELS:
        return "; the gap is too small for any practical sample to settle"
    if any(more > one.get("documents", math.inf) - one["n"] for one in both):
        return f"; that would take about {more:,} more documents of each, so search for more"
    return f"; if that gap is real, about {more:,} more labels for each would settle it"


def _yield(table: pd.DataFrame, kind: str) -> list[str]:
    if "correct_per_query" not in table or len(table) < 2 or not table["correct_per_query"].max() > 0:
        return []
    top = table[np.isclose(table["correct_per_query"], table["correct_per_query"].max())]
    names = listed([f"“{name}”" for name in top["strategy"]])
    rate = top["correct_per_query"].iloc[0]
    return [f"A query brought most {kind} documents, {rate:,.2f} on average, with {names}."]


def _left_out(table: pd.DataFrame) -> list[str]:
    return [f"“{name}” has {lack}, and is not compared." for name, lack in _lacking(table).items()]
