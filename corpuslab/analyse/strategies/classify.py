"""A label for every document: a person's if there is one, else that of the rules or of a model."""

import warnings
from collections.abc import Iterable

import pandas as pd
import polars as pl

from corpuslab.analyse.stats import wilson
from corpuslab.analyse.strategies import rules
from corpuslab.errors import CorpusError
from corpuslab.index.build import open_index
from corpuslab.language import tokenize
from corpuslab.parallel import Workers
from corpuslab.store import labels as store
from corpuslab.store.cache import Cache
from corpuslab.store.views import StoredCorpus
from corpuslab.validate import as_list, require_flags

MODEL_VERSION = 1
FEWEST_LABELS = 10
COLUMNS = ["id", "label", "confidence", "by", "guess", "kind", "evidence"]
NO_GUESS = {"label": pl.String, "confidence": pl.Float64, "kind": pl.String, "evidence": pl.String}


def classify(corpus: StoredCorpus, *, learn: bool = True, workers: Workers = None) -> pd.DataFrame:
    """Tells what each document is from its text alone, so that a study can keep those it wants.

    The columns are `id, label, confidence, by, guess, kind, evidence`.

    With no training, rules tell a comune's delibera or determina (`correct`) from its `other` documents and
    from `wrong` ones. Given ten labels or more, in any classes, a model learns from them, and takes over if
    it beats the rules in cross-validation. A person's label always wins, and `guess` is then what the
    classifier said without seeing it. A document that labellers are tied on has no person's label until the
    dispute is settled. `learn=False` gives the rules' verdicts, whatever people said.

    >>> cl.classify(corpus)["label"].value_counts()
    """
    require_flags(learn=learn)
    table = verdicts(corpus, learn, workers)
    if table["guess"].null_count():
        raise no_classifier(corpus)
    return corpus.result(table.select(COLUMNS))


def no_classifier(corpus: StoredCorpus) -> CorpusError:
    own = store.classes_of(corpus.folder) != list(store.CLASSES)
    reason = "your own classes" if own else f"the language {corpus.language!r}"
    return CorpusError(
        f"The classifier has no rules for {reason}, so it must learn from you. With cl.label, label at least "
        f"{FEWEST_LABELS} documents, with two or more in each of two classes."
    )


def verdicts(corpus: StoredCorpus, learn: bool = True, workers: Workers = None) -> pl.DataFrame:
    """COLUMNS and `given`, a person's label, for the view. Where there is no classifier, `guess` is null."""
    documents, guesses = _guesses(corpus.whole(), learn, workers)
    by = _best(documents["given"], guesses)
    guessed = guesses[by] if by else pl.DataFrame(schema=NO_GUESS).clear(documents.height)
    is_given = pl.col("given").is_not_null()
    table = documents.hstack(guessed.rename({"label": "guess"})).with_columns(
        label=pl.coalesce("given", "guess"),
        confidence=pl.when(is_given).then(1.0).otherwise("confidence"),
        by=pl.when(is_given).then(pl.lit("person")).otherwise(pl.lit(by, pl.String)),
    )
    return corpus.table(["id"]).join(table, on="id", maintain_order="left")


def labelled_ids(corpus: StoredCorpus, labels: str | Iterable[str]) -> list[str]:
    """The ids with one of these labels in the whole corpus, of which this may be a view."""
    wanted = [store.class_named(label, store.classes_of(corpus.folder)) for label in as_list(labels)]
    table = verdicts(corpus.whole())
    if table["label"].null_count():
        if not table["label"].count():
            raise no_classifier(corpus)
        warnings.warn(
            f"Only documents that a person labelled are kept. {no_classifier(corpus)}", stacklevel=2
        )
    return table.filter(pl.col("label").is_in(wanted))["id"].to_list()


def classifier_score(corpus: StoredCorpus) -> pd.DataFrame:
    """Tells how far `cl.classify` can be trusted, by scoring each classifier against people's labels.

    The columns are `method, labels, accuracy, low, high, precision, recall, used`.

    The model's score is cross-validated. `precision` and `recall` are for the first class. With no labels,
    the table is empty.

    >>> cl.classifier_score(corpus)
    """
    documents, guesses = _guesses(corpus.whole(), True, None)
    used, target = _best(documents["given"], guesses), store.classes_of(corpus.folder)[0]
    counted = documents["given"].is_not_null() & documents["id"].is_in(corpus.table(["id"])["id"].implode())
    given = documents["given"].filter(counted).to_pandas()
    rows = []
    for method, table in guesses.items() if len(given) else []:
        guess = table["label"].filter(counted).to_pandas()
        right = given == guess
        if method == used == "model" and right.sum() <= (counts := given.value_counts()).max():
            warnings.warn(
                f"The model is right for {right.sum():,} of {len(given):,} labels, which is no better than "
                f"calling every document {counts.idxmax()!r}. Label more before you rely on it.",
                stacklevel=4,
            )
        scores = right[guess == target].mean(), right[given == target].mean()
        rows.append(
            (method, len(given), right.mean(), *wilson(right.mean(), len(given)), *scores, method == used)
        )
    columns = ["method", "labels", "accuracy", "low", "high", "precision", "recall", "used"]
    return pd.DataFrame(rows, columns=columns)


def _guesses(
    whole: StoredCorpus, learn: bool, workers: Workers
) -> tuple[pl.DataFrame, dict[str, pl.DataFrame]]:
    """Each document's `id` and `given` label, and the verdicts of each classifier that can be had."""
    given = store.settled(whole.folder).select("id", given="label")
    documents = whole.table(["id"]).join(
        given if learn else given.clear(), on="id", how="left", maintain_order="left"
    )
    guesses = {}
    if rules.has_rules(whole.language) and set(store.classes_of(whole.folder)) == set(store.CLASSES):
        guesses["rules"] = rules.ruled(whole, workers)
    counts = documents["given"].drop_nulls().unique_counts()
    if counts.sum() >= FEWEST_LABELS and (counts >= 2).sum() >= 2:
        model = _model(whole, documents, guesses.get("rules"), workers)
        guesses |= {"model": model} if model.height else {}
    return documents, guesses


def _best(given: pl.Series, guesses: dict[str, pl.DataFrame]) -> str | None:
    """The classifier that agrees with most labels; in a tie, the rules."""
    return max(guesses, key=lambda method: (guesses[method]["label"] == given).sum(), default=None)


def _model(
    whole: StoredCorpus, documents: pl.DataFrame, ruled: pl.DataFrame | None, workers: Workers
) -> pl.DataFrame:
    """The model's verdicts, kept for as long as the documents and their labels stay as they are."""
    versions = MODEL_VERSION, tokenize.VERSION, None if ruled is None else rules.version(whole.language)

    def train() -> pl.DataFrame:
        from corpuslab.analyse.strategies.learning import learned

        found = learned(
            open_index(whole, workers), documents["given"], None if ruled is None else ruled["label"]
        )
        if found is None:
            return pl.DataFrame(schema=NO_GUESS)
        return found.with_columns(kind=pl.lit(None, pl.String)).select(list(NO_GUESS))

    return Cache(whole, "learned-classes", *versions).of_view(
        whole.shards(), documents["given"].to_list(), train
    )
