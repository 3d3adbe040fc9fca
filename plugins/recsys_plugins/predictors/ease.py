from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from recsys_core import (
    Array,
    Baseline,
    Catalog,
    Dataset,
    Pairs,
    Part,
    Predictor,
    RecsysError,
    Rows,
    Sparse,
    fast_kernel,
    option,
    over_rows,
    spans,
    track,
)

Entries = tuple[Array, Array, Array]


@dataclass(frozen=True)
class State:
    weights: Rows
    """For each rated item, what it adds to the score of others."""
    grading: tuple[float, float]
    """A rating's grade is the first plus the second times the rating."""
    baseline: Baseline


class Ease(Predictor):
    """Ranks by EASE (Steck, 2019). Its ratings are only the mean plus user and item effects.

    With P = (XᵀX + penalty·I)⁻¹, item i adds −Pᵢⱼ/Pⱼⱼ times its grade to the score of item j.
    A grade is (rating − lowest)/range + 0.1. The `block` most-rated items are solved together.
    The rest are solved a group at a time, each group together with that block.
    """

    name = "ease"
    handles_unknown = thread_safe = True

    penalty: float | None = option(
        None, "the ridge penalty; auto follows the ratings per user", gt=0
    )
    keep: int = option(500, "how many of its largest weights each item keeps", ge=1)
    block: int = option(8000, "most items in one exact solution", ge=4)

    def memory(self, train: Dataset) -> float:
        items = int(np.count_nonzero(train.item_counts))
        return float(
            24 * len(train) + 12 * min(items, self.block) ** 2 + 60 * items * min(items, self.keep)
        )

    def fit(self, train: Dataset) -> State:
        slope = 1 / (train.scale.high - train.scale.low or 1)
        grading = 0.1 - train.scale.low * slope, slope
        penalty = self.penalty or _penalty(train)
        source, target, value = map(
            np.concatenate, zip(*self._entries(train, grading, penalty), strict=True)
        )
        weights = Rows.group(source, target, value, np.bincount(source, minlength=train.n_items))
        return State(weights, grading, Baseline.fit(train))

    def _entries(
        self, train: Dataset, grading: tuple[float, float], penalty: float
    ) -> Iterator[Entries]:
        popular = np.argsort(-train.item_counts, kind="stable").astype(np.int32)
        head, tail = np.split(popular[: np.count_nonzero(train.item_counts)], [self.block])
        inverse = _inverse(_gram(train, grading, head, head), penalty)
        diagonal = inverse.diagonal().copy()
        for span in spans(len(head), 1024):
            yield self._largest(-inverse[span] / diagonal, head[span], head)
        # Rare items that share their least active rater stay in one group.
        tail = tail[np.argsort(_rarest_rater(train)[tail], kind="stable")]
        for span in track(list(spans(len(tail), self.block // 4)), "Solving rare items"):
            group = tail[span]
            both = np.concatenate([head, group])
            across, within = np.split(_gram(train, grading, group, both), [len(head)], axis=1)
            through = across @ inverse
            own = _inverse(within - through @ across.T, penalty)  # the Schur complement
            rows = np.hstack([-(own @ through), own])
            yield self._largest(-rows / np.append(diagonal, own.diagonal()), group, both)
            target, source, value = self._largest(
                -rows[:, : len(head)] / own.diagonal()[:, None], group, head
            )
            yield source, target, value

    def _largest(self, weights: Array, rows: Array, columns: Array) -> Entries:
        weights[rows[:, None] == columns] = 0
        keep = min(self.keep, len(columns))
        at = np.sort(np.argpartition(-np.abs(weights), keep - 1, axis=1)[:, :keep], axis=1)
        value = np.take_along_axis(weights, at, axis=1).ravel()
        kept = value != 0
        return np.repeat(rows, keep)[kept], columns[at].ravel()[kept], value[kept]

    def score_items(self, state: State, rated: Rows) -> Array:
        scores = np.zeros((len(rated), len(state.weights)), np.float32)
        over_rows(
            _score, 20 * rated.start, rated.arrays, state.grading, state.weights.arrays, scores
        )
        return scores

    def predict(self, state: State, pairs: Pairs) -> Array:
        return state.baseline.predict(pairs)

    def explain(self, state: State, pair: Pairs, catalog: Catalog) -> list[Part]:
        return state.baseline.explain(pair)


def _penalty(train: Dataset) -> float:
    """Longer histories leave more room to overfit."""
    return 35 * float(np.sqrt(len(train) / np.count_nonzero(train.user_counts)))


def _rarest_rater(train: Dataset) -> Array:
    rank = np.argsort(np.argsort(train.user_counts, kind="stable")).astype(np.int32)
    rarest = np.full(train.n_items, train.n_users, np.int32)
    np.minimum.at(rarest, train.item, rank[train.user])
    return rarest


def _inverse(gram: Array, penalty: float) -> Array:
    """Of the symmetric matrix plus the penalty, in its own memory."""
    gram[np.diag_indices(len(gram))] += penalty
    factor, failed = lapack.spotrf(gram.T, overwrite_a=True)
    if failed:
        raise RecsysError(f"ease: the penalty {penalty:g} is too small for this data. Raise it.")
    inverse: Array = lapack.spotri(factor, overwrite_c=True)[0].T
    for span in spans(len(inverse), 256):
        inverse[span, span.start :] += np.triu(inverse[span.start :, span].T, 1)
    return inverse


def _gram(train: Dataset, grading: tuple[float, float], rows: Array, columns: Array) -> Array:
    slot = np.full(train.n_items, len(columns), np.uint32)  # a last column takes all other items
    slot[columns] = np.arange(len(columns))
    gram = np.empty((len(rows), len(columns)), np.float32)
    cost = 20 * np.append(0, np.cumsum(train.item_counts[rows] + len(columns) // 100))
    matrices = train.by_item.arrays, train.by_user.arrays
    over_rows(_products, cost, rows, slot, *matrices, grading, gram, label="Comparing items")
    return gram


@fast_kernel
def _products(
    first: int,
    stop: int,
    items: Array,
    slot: Array,
    by_item: Sparse,
    by_user: Sparse,
    grading: tuple[float, float],
    gram: Array,
) -> None:
    (base, slope), (start, index, value) = grading, by_user
    sums = np.empty(gram.shape[1] + 1)
    for row in range(first, stop):
        sums[:] = 0
        for entry in range(by_item[0][items[row]], by_item[0][items[row] + 1]):
            user, grade = by_item[1][entry], base + slope * by_item[2][entry]
            for at in range(np.uint64(start[user]), np.uint64(start[user + 1])):
                sums[slot[np.uint32(index[at])]] += grade * (base + slope * value[at])
        for column in range(gram.shape[1]):
            gram[row, column] = sums[column]


@fast_kernel
def _score(
    first: int,
    stop: int,
    rated: Sparse,
    grading: tuple[float, float],
    weights: Sparse,
    scores: Array,
) -> None:
    start, index, value = weights
    for row in range(first, stop):
        own = scores[row]
        for entry in range(rated[0][row], rated[0][row + 1]):
            item, grade = rated[1][entry], np.float32(grading[0] + grading[1] * rated[2][entry])
            for at in range(np.uint64(start[item]), np.uint64(start[item + 1])):
                own[np.uint32(index[at])] += grade * value[at]
