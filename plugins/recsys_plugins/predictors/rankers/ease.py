"""`ease`: item-to-item weights from ridge regressions, for top-N lists."""

from dataclasses import dataclass

import numpy as np

from recsys_core import (
    Anonymiser,
    Array,
    Baseline,
    Dataset,
    Histories,
    Pairs,
    Predictor,
    RecsysError,
    Rows,
    option,
    totals,
)
from recsys_plugins.predictors.rankers import regressions
from recsys_plugins.predictors.rankers.products import dense_product, in_pieces, terms

_MOST_EVENTS = 0.8  # the share that the most popular items must hold to be worth an exact solution
_COMMON = 0.05  # the share of users from which an item's weights are discounted
_GROWTH_IF_EXACT, _GROWTH_IF_LOCAL = 0.8, 2.0


@dataclass(frozen=True)
class State:
    """The weights that rank items, and the effects that predict ratings."""

    weights: Rows
    """For each item of a history, what it adds to the score of others."""
    baseline: Baseline | None
    grading: tuple[float, float] | None = None
    """In files from before release 0.3: interest is the first plus the second times a rating."""


class Ease(Predictor):
    """Ranks by EASE (Steck, 2019). Its ratings are only the mean plus user and item effects.

    Each item's column of interest is a ridge regression on the other columns: on all of them among
    the most popular items of dense data, and otherwise on its nearest `neighbours`.
    """

    name = "ease"
    handles_unknown = thread_safe = True

    penalty: float | None = option(None, "the ridge penalty; auto follows histories' length", gt=0)
    growth: float | None = option(
        None, "further penalty, times an item's squared norm; auto is less where exact", ge=0
    )
    neighbours: int = option(150, "items in each regression that is not exact", ge=1, le=2000)
    keep: int = option(500, "how many of its largest weights each item keeps", ge=1)
    block: int = option(8000, "most items in the exact solution", ge=4)

    def memory(self, train: Dataset) -> float:
        products = regressions.PRODUCTS_FOR_A_NEIGHBOUR * self.neighbours
        sparse = 10 * int(np.count_nonzero(train.item_counts)) * products
        return float(36 * len(train) + 6 * len(self._exact_items(train)) ** 2 + sparse)

    def _exact_items(self, train: Dataset) -> Array:
        """The inverse is cubic in items, so their number follows the cube root of the data."""
        counts, most = train.item_counts, min(self.block, int(45 * len(train) ** (1 / 3)))
        items = np.argsort(-counts, kind="stable")[: min(most, np.count_nonzero(counts))]
        worthwhile = counts[items].sum() >= _MOST_EVENTS * len(train)
        return np.sort(items[: len(items) * worthwhile]).astype(np.int32)

    def fit(self, train: Dataset) -> State:
        head = self._exact_items(train)
        # The exact solution sees through much of what heavy users add by itself.
        by_user = _balanced(train.histories().likes(), 0.15 if len(head) else 0.25)
        norms = totals(by_user.index, train.n_items, np.square(by_user.value))
        # Longer histories leave more room to overfit.
        penalty = self.penalty or max(80, 2 * len(train) / np.count_nonzero(train.user_counts))
        try:
            weights = self._weights(train, head, by_user, norms, penalty)
        except np.linalg.LinAlgError:
            message = f"ease: the penalty {penalty:g} is too small for this data. Raise it."
            raise RecsysError(message) from None
        weights = weights.largest(self.keep, np.abs(weights.value))
        return State(weights, None if train.is_log else Baseline.fit(train))

    def _weights(
        self, train: Dataset, head: Array, by_user: Rows, norms: Array, penalty: float
    ) -> Rows:
        """Exact between two of the most popular items, and otherwise from neighbours."""
        size = train.n_items

        def diagonal(growth: float) -> Array:
            growth = growth if self.growth is None else self.growth
            return ((1 + growth) * norms + penalty).astype(np.float32)

        def local() -> Rows:
            weights = regressions.local(by_user, norms, diagonal(_GROWTH_IF_LOCAL), self.neighbours)
            # A few neighbours overrate an item that many people have.
            share = train.item_counts / np.count_nonzero(train.user_counts)
            weights.value[:] *= (np.maximum(share / _COMMON, 1) ** -0.2)[weights.index]
            return weights

        if not len(head):
            return local()
        exact = regressions.exact(by_user, diagonal(_GROWTH_IF_EXACT), head, self.keep)
        if len(head) == np.count_nonzero(train.item_counts):
            return exact
        rest = local()
        in_head = np.isin(np.arange(size), head)
        rest.value[in_head[rest.row] & in_head[rest.index]] = 0
        return Rows.of(exact.matrix(size) + rest.matrix(size))

    def score_items(self, state: State, histories: Histories) -> Array:
        """For each history, the sum of its items' weights, each times its interest."""
        return dense_product(_graded(state, histories), state.weights, len(state.weights))

    def contributions(self, state: State, history: Histories, items: Array) -> Array:
        return terms(_graded(state, history), state.weights, items)

    def anonymous(self, state: State, anonymiser: Anonymiser) -> State:
        baseline = state.baseline and state.baseline.anonymous(anonymiser)
        return State(anonymiser.item_pairs(state.weights), baseline, state.grading)

    def predict(self, state: State, pairs: Pairs) -> Array:
        assert state.baseline is not None
        return state.baseline.predict(pairs)


def _graded(state: State, histories: Histories) -> Rows:
    interest = histories.interest
    if state.grading:
        interest = (state.grading[0] + state.grading[1] * histories.value).astype(np.float32)
    return Rows(histories.start, histories.index, interest)


def _balanced(likes: Rows, power: float) -> Rows:
    """Each row over (its total + 10)^power, so that heavy users do not dominate; mean square 1."""
    total = totals(likes.row, len(likes), likes.value)
    value = likes.value * np.repeat(((total + 10) ** -power).astype(np.float32), likes.counts)
    value /= np.sqrt(np.square(value).mean(dtype=float)) if len(value) else 1
    return in_pieces(Rows(likes.start, likes.index, value))
