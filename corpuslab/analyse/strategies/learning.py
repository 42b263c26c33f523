"""Learning from people's labels: logistic regression on a document's words and its opening."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from scipy import optimize, sparse, special
from threadpoolctl import threadpool_limits

from corpuslab.arrays import sorted_pairs
from corpuslab.index.build import Index
from corpuslab.store.shards import Shard

FOLDS = 5
OPENING = 60  # words; what a document is, it mostly says at the top
RULES_WEIGHT = 0.5
PENALTY = 1 / 30  # on the squares of the weights
CUES_SHOWN = 4


class Features:
    """Tf-idf of the words that the labelled documents have: anywhere, and apart from that in the opening."""

    def __init__(self, index: Index, labelled: np.ndarray) -> None:
        self.index = index
        # Figures tell one document from another, not one class from another.
        self.counted = index.types.str.contains(r"^[^\d]*\pL[^\d]*$").to_numpy()
        known = sparse.vstack([self._counts(shard, rows) for shard, rows, _ in self.batches(labelled)], "csr")
        documents = np.bincount(known.indices, minlength=known.shape[1])
        self.columns = np.flatnonzero(documents)
        self.in_opening = self.columns >= len(index.types)
        self.idf = 1 + np.log((1 + len(labelled)) / (1 + documents[self.columns]))

    def batches(self, chosen: np.ndarray) -> Iterator[tuple[Shard, np.ndarray, np.ndarray]]:
        """For documents numbered in order: each shard, their rows in it, and their numbers."""
        first = 0
        for shard in self.index.shards:
            own = chosen[(chosen >= first) & (chosen < first + len(shard))]
            if len(own):
                yield shard, shard.rows[own - first], own
            first += len(shard)

    def _counts(self, shard: Shard, rows: np.ndarray) -> sparse.csr_array:
        tokens, width = self.index.tokens(shard), len(self.index.types)
        ids = self.index.lower.take(tokens.ids[tokens.places(rows)])
        kept = np.flatnonzero(self.counted.take(ids))
        ends = np.searchsorted(kept, np.cumsum(tokens.sizes(rows)))
        ids, sizes = ids[kept], np.diff(ends, prepend=0)
        opens = np.arange(len(ids)) - np.repeat(ends - sizes, sizes) < OPENING
        blocks = [sorted_pairs(ids, sizes), sorted_pairs(ids[opens], sizes.clip(max=OPENING))]
        tables = [
            sparse.csr_array(
                (counts, (documents.astype(np.int32), words.astype(np.int32))), (len(rows), width)
            )
            for words, documents, counts in blocks
        ]
        return sparse.hstack(tables, "csr", dtype=np.float64)

    def of(self, shard: Shard, rows: np.ndarray) -> sparse.csr_array:
        table = self._counts(shard, rows)[:, self.columns]
        table.data = (1 + np.log(table.data)) * self.idf[table.indices]
        # Each document's words, and its opening, are scaled to a length of one.
        parts = 2 * np.repeat(np.arange(len(rows)), np.diff(table.indptr)) + self.in_opening[table.indices]
        table.data /= np.sqrt(np.bincount(parts, table.data**2))[parts]
        return table

    def names(self) -> pl.Series:
        return self.index.types.gather(self.columns % len(self.index.types))


class Regression:
    """Logistic regression in which every class counts the same. `weights` has a column for each class."""

    def __init__(self, examples: sparse.csr_array, answers: np.ndarray) -> None:
        self.classes, numbers, sizes = np.unique(answers, return_inverse=True, return_counts=True)
        truth, shares = np.eye(len(sizes))[numbers], 1 / (len(sizes) * sizes[numbers, None])
        # Two classes need only one column of weights: what speaks for one speaks against the other.
        spread = np.array([[-0.5, 0.5]]) if len(sizes) == 2 else np.eye(len(sizes))
        penalty, transposed = PENALTY / len(answers), examples.T

        def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
            weights, bias = np.split(flat.reshape(-1, len(spread)), [-1])
            logs = special.log_softmax((examples @ weights + bias) @ spread, axis=1)
            errors = (shares * (np.exp(logs) - truth)) @ spread.T
            slopes = np.vstack([transposed @ errors + penalty * weights, errors.sum(axis=0)])
            return penalty * np.vdot(weights, weights) / 2 - (shares * truth * logs).sum(), slopes.ravel()

        start, stop = np.zeros((examples.shape[1] + 1) * len(spread)), {"gtol": 1e-4, "maxiter": 500}
        best = optimize.minimize(loss, start, method="L-BFGS-B", jac=True, options=stop).x
        self.weights, self.bias = np.split(best.reshape(-1, len(spread)) @ spread, [-1])

    def chances(self, examples: sparse.csr_array) -> np.ndarray:
        return special.softmax(examples @ self.weights + self.bias, axis=1)


def learned(index: Index, labels: pl.Series, hints: pl.Series | None) -> pl.DataFrame | None:
    """`label, confidence, evidence` for each document of the index. `labels` is null where nobody gave one.

    `hints` are the rules' labels. A labelled document is judged by a model that was trained without it.
    If the labelled documents have no words, there is no model.
    """
    known = np.flatnonzero(labels.is_not_null().to_numpy())
    features = Features(index, known)
    if not len(features.columns):
        return None
    hinted = np.empty((len(labels), 0)) if hints is None else hints.to_dummies().to_numpy() * RULES_WEIGHT

    def matrices(chosen: np.ndarray) -> Iterator[sparse.csr_array]:
        for shard, rows, numbers in features.batches(chosen):
            yield sparse.hstack([features.of(shard, rows), sparse.csr_array(hinted[numbers])], "csr")

    examples = sparse.vstack(list(matrices(known)), "csr")
    answers = labels.drop_nulls().to_numpy().astype(str)
    with threadpool_limits(1):  # quicker at this size, and the same sums on every machine
        model, unseen = Regression(examples, answers), _cross_validated(examples, answers)
    names = features.names()
    tables, first = [], 0
    for matrix in matrices(np.arange(len(labels))):
        chances = model.chances(matrix)
        own = (known >= first) & (known < first + len(chances))
        chances[known[own] - first] = unseen[own]
        best = chances.argmax(axis=1)
        verdicts = {"label": model.classes[best], "confidence": chances.max(axis=1).round(3)}
        tables.append(pl.DataFrame(verdicts).with_columns(_evidence(model, matrix, best, names)))
        first += len(chances)
    return pl.concat(tables)


def _cross_validated(examples: sparse.csr_array, answers: np.ndarray) -> np.ndarray:
    """Each class is dealt round the folds, so that even a class of two is in every training set."""
    folds = np.empty(len(answers), int)
    folds[np.argsort(answers, kind="stable")] = np.arange(len(answers)) % FOLDS
    classes = np.unique(answers)
    chances = np.zeros((len(answers), len(classes)))
    for fold in np.unique(folds):
        left_out = folds == fold
        model = Regression(examples[~left_out], answers[~left_out])
        chances[np.ix_(left_out, np.isin(classes, model.classes))] = model.chances(examples[left_out])
    return chances


def _evidence(model: Regression, matrix: sparse.csr_array, best: np.ndarray, names: pl.Series) -> pl.Series:
    """The words that speak most for each document's class."""
    cells = matrix[:, : len(names)].tocoo()
    pull = cells.data * model.weights[cells.col, best[cells.row]]
    cues = pl.DataFrame({"row": cells.row.astype(np.int64), "word": cells.col, "pull": pull.round(9)})
    ranked = cues.filter(pl.col("pull") > 0).sort("pull", descending=True, maintain_order=True)
    flat = ranked.group_by("row").head(CUES_SHOWN)
    words = (
        flat.with_columns(word=names.gather(flat["word"]))
        .group_by("row")
        .agg(pl.col("word").unique(maintain_order=True))
    )
    listed = words.select("row", evidence="words “" + pl.col("word").list.join("”, “") + "”")
    rows = pl.DataFrame({"row": np.arange(len(best))})
    return rows.join(listed, on="row", how="left", maintain_order="left")["evidence"].fill_null("")
