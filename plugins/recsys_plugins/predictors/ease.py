"""`ease`: item-to-item weights from one ridge inverse, for top-N lists."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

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
    serial_blas,
    spans,
    thread_map,
    track,
)
from recsys_plugins.predictors.tiled import invert, multiply

Entries = tuple[Array, Array, Array]


@dataclass(frozen=True)
class State:
    """The weights that rank items, and the effects that predict ratings."""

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
        with serial_blas():
            entries = self._entries(train, grading, penalty)
            source, target, value = map(np.concatenate, zip(*entries, strict=True))
        weights = Rows.group(source, target, value, np.bincount(source, minlength=train.n_items))
        return State(weights, grading, Baseline.fit(train))

    def _entries(
        self, train: Dataset, grading: tuple[float, float], penalty: float
    ) -> Iterator[Entries]:
        popular = np.argsort(-train.item_counts, kind="stable").astype(np.int32)
        head, tail = np.split(popular[: np.count_nonzero(train.item_counts)], [self.block])
        inverse = _inverse(_gram(train, grading, head, head), penalty)
        diagonal = inverse.diagonal().copy()
        yield from self._largest(inverse, diagonal, head, head)
        # Rare items that share their least active rater stay in one group.
        tail = tail[np.argsort(_rarest_rater(train)[tail], kind="stable")]
        for span in track(list(spans(len(tail), self.block // 4)), "Solving rare items"):
            group = tail[span]
            both = np.concatenate([head, group])
            across, within = np.split(_gram(train, grading, group, both), [len(head)], axis=1)
            through = multiply(across, inverse)
            own = _inverse(within - multiply(through, across.T), penalty)  # the Schur complement
            to_head, own_diagonal = -multiply(own, through), own.diagonal()
            rows = np.hstack([to_head, own])  # the group's rows of the joint P
            yield from self._largest(rows, np.append(diagonal, own_diagonal), group, both)
            # P is symmetric, so the same rows give the weights from the head to the group.
            for target, source, value in self._largest(to_head, own_diagonal[:, None], group, head):
                yield source, target, value

    def _largest(
        self, inverse: Array, diagonal: Array, rows: Array, columns: Array
    ) -> Iterator[Entries]:
        """Each row's `keep` largest weights −Pᵢⱼ/Pⱼⱼ, given a part of P and the items it spans."""
        keep, divisor = min(self.keep, len(columns)), np.broadcast_to(-diagonal, inverse.shape)

        def of_tile(span: slice) -> Entries:
            weights = inverse[span] / divisor[span]
            weights[rows[span, None] == columns] = 0
            at = np.sort(np.argpartition(-np.abs(weights), keep - 1, axis=1)[:, :keep], axis=1)
            value = np.take_along_axis(weights, at, axis=1).ravel()
            kept = value != 0
            return np.repeat(rows[span], keep)[kept], columns[at].ravel()[kept], value[kept]

        return thread_map(of_tile, spans(len(rows), 128))

    def score_items(self, state: State, rated: Rows) -> Array:
        """For each history, the sum of its items' weights, each times its grade."""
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
    for span in spans(len(train)):  # in pieces, as `at` holds the GIL
        np.minimum.at(rarest, train.item[span], rank[train.user[span]])
    return rarest


def _inverse(gram: Array, penalty: float) -> Array:
    """Of the symmetric matrix plus the penalty, in its own memory."""
    gram[np.diag_indices(len(gram))] += penalty
    try:
        invert(gram)
    except np.linalg.LinAlgError:
        message = f"ease: the penalty {penalty:g} is too small for this data. Raise it."
        raise RecsysError(message) from None
    return gram


def _gram(train: Dataset, grading: tuple[float, float], rows: Array, columns: Array) -> Array:
    """These items' rows and columns of XᵀX."""
    gram = np.empty((len(rows), len(columns)), np.float32)
    cost = 20 * np.append(0, np.cumsum(train.item_counts[rows] + len(columns) // 100))
    matrices = train.by_item.arrays, train.by_user.arrays
    over_rows(_products, cost, rows, columns, *matrices, grading, gram, label="Comparing items")
    return gram


@fast_kernel
def _products(
    first: int,
    stop: int,
    rows: Array,
    columns: Array,
    by_item: Sparse,
    by_user: Sparse,
    grading: tuple[float, float],
    gram: Array,
) -> None:
    base, slope = grading
    item_start, raters, item_ratings = by_item
    user_start, rated, user_ratings = by_user
    # Every item has a sum, as adding to one that is never read is cheaper than testing for it.
    sums = np.zeros(len(item_start) - 1)
    for row in range(first, stop):
        item = rows[row]
        for entry in range(item_start[item], item_start[item + 1]):
            user, grade = raters[entry], base + slope * item_ratings[entry]
            # Unsigned indices spare numba its check for negative ones.
            for at in range(np.uint64(user_start[user]), np.uint64(user_start[user + 1])):
                sums[np.uint32(rated[at])] += grade * (base + slope * user_ratings[at])
        for column, other in enumerate(columns):
            gram[row, column], sums[other] = sums[other], 0


@fast_kernel
def _score(
    first: int,
    stop: int,
    rated: Sparse,
    grading: tuple[float, float],
    weights: Sparse,
    scores: Array,
) -> None:
    base, slope = grading
    user_start, items, ratings = rated
    item_start, targets, weight = weights
    for user in range(first, stop):
        score = scores[user]
        for entry in range(user_start[user], user_start[user + 1]):
            item, grade = items[entry], np.float32(base + slope * ratings[entry])
            for at in range(np.uint64(item_start[item]), np.uint64(item_start[item + 1])):
                score[np.uint32(targets[at])] += grade * weight[at]
