"""`content`: items that are described alike."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from recsys_core import (
    Anonymiser,
    Array,
    Dataset,
    Histories,
    Predictor,
    RecsysError,
    Rows,
    described_items,
    item_features,
)
from recsys_plugins.predictors.rankers.products import dense_product


@dataclass(frozen=True)
class State:
    """Each item's unit row of TF-IDF weights."""

    features: Rows
    width: int

    @cached_property
    def by_feature(self) -> Rows:
        """The items that have each feature."""
        return self.features.transposed(self.width)

    def profiles(self, histories: Histories) -> Rows:
        """For each history, the sum of its items' rows, each times its interest."""
        interest = Rows(histories.start, histories.index, histories.interest)
        return Rows.of(interest.matrix(len(self.features)) @ self._matrix)

    @cached_property
    def _matrix(self) -> object:
        return self.features.matrix(self.width)


class Content(Predictor):
    """Items whose features, genres and title words are like those of a history.

    The score is the sum over the history of interest times cosine. It needs no event of an item,
    so it ranks items that nobody has met.
    """

    name = "content"
    handles_unknown = thread_safe = ranks_new_items = True

    def check(self, train: Dataset) -> None:
        if not described_items(train.catalog).any():
            raise RecsysError(
                "content needs titles, genres or features, and no item has any. Add a table of "
                "items, or use ease."
            )

    def fit(self, train: Dataset) -> State:
        features = item_features(train.catalog)
        return State(Rows.of(features), max(features.shape[1], 1))

    def score_items(self, state: State, histories: Histories) -> Array:
        return dense_product(state.profiles(histories), state.by_feature, len(state.features))

    def contributions(self, state: State, history: Histories, items: Array) -> Array:
        met, asked = (
            state.features.take(own).matrix(state.width) for own in (history.index, items)
        )
        return np.asarray(history.interest[:, None] * (met @ asked.T).toarray())

    def item_vectors(self, state: State) -> object:
        return state.features.matrix(state.width)

    def anonymous(self, state: State, anonymiser: Anonymiser) -> State:
        return State(state.features.take(anonymiser.order), state.width)
