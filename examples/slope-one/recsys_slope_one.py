from dataclasses import dataclass

import numpy as np

from recsys_core import Array, Dataset, Pairs, Predictor, Rows, hookimpl, option


@dataclass
class State:
    deviation: Array  # items × items: the mean of (rating of i − rating of j)
    usable: Array  # items × items: whether enough people rated both
    rated: Rows


class SlopeOne(Predictor):
    """The user's mean, plus the item's mean deviation from the items that they rated."""

    name = "slope-one"

    min_support: int = option(1, "fewest people who rated both items", ge=1)

    def fit(self, train: Dataset) -> State:
        ratings, marks = train.matrix(), train.matrix()
        marks.data[:] = 1
        sums, common = (ratings.T @ marks).toarray(), (marks.T @ marks).toarray()
        return State((sums - sums.T) / common.clip(1), common >= self.min_support, train.by_user)

    def predict(self, state: State, pairs: Pairs) -> Array:
        predictions = np.empty(len(pairs))
        for user in np.unique(pairs.user):
            asked = pairs.user == user
            items, ratings = state.rated.entries(user)
            cells = np.ix_(pairs.item[asked], items)
            usable = state.usable[cells]
            shift = (state.deviation[cells] * usable).sum(axis=1) / usable.sum(axis=1).clip(1)
            predictions[asked] = ratings.mean() + shift
        return predictions

    def memory(self, train: Dataset) -> float:
        return 24 * train.n_items**2


@hookimpl
def recsys_predictors() -> list[type[Predictor]]:
    return [SlopeOne]
