"""The mean plus shrunk item and user effects: the fallback, and a centre for other predictors."""

from dataclasses import dataclass

import numpy as np

from recsys_core.data.anonymiser import Anonymiser
from recsys_core.data.arrays import Array, spans
from recsys_core.data.dataset import Dataset, Pairs
from recsys_core.plugins.abilities import Part

ITEM_SHRINK, USER_SHRINK = 10, 15


@dataclass(frozen=True)
class Baseline:
    """rating ≈ mean + user effect + item effect. An id without ratings has the effect 0."""

    mean: float
    user: Array
    item: Array

    @classmethod
    def fit(cls, train: Dataset, rounds: int = 2) -> Baseline:
        """Alternate item effects and user effects."""
        user, item = np.zeros(train.n_users), np.zeros(train.n_items)
        for _ in range(rounds):
            item = _effects(train, train.item, train.item_counts + ITEM_SHRINK, train.user, user)
            user = _effects(train, train.user, train.user_counts + USER_SHRINK, train.item, item)
        return cls(train.mean, user, item)

    def predict(self, pairs: Pairs) -> Array:
        """Not clipped to the scale."""
        predictions: Array = self.mean + self.user.take(pairs.user) + self.item.take(pairs.item)
        return predictions

    def explain(self, pair: Pairs) -> list[Part]:
        """The three terms of one pair's prediction."""
        return [
            Part("mean", self.mean),
            Part("user effect", self.user[pair.user[0]]),
            Part("item effect", self.item[pair.item[0]]),
        ]

    def anonymous(self, anonymiser: Anonymiser) -> Baseline:
        """Without its users."""
        return Baseline(self.mean, anonymiser.users(self.user), anonymiser.items(self.item))

    def new_user(self, items: Array, ratings: Array) -> float:
        """The effect of a person with these ratings."""
        return float(np.sum(ratings - self.mean - self.item[items]) / (len(items) + USER_SHRINK))


def _effects(train: Dataset, group: Array, divisor: Array, other: Array, effect: Array) -> Array:
    """Each group's sum of what the mean and the other side's effect leave, over its divisor."""
    sums, expected = np.zeros(size := len(divisor)), train.mean + effect
    for span in spans(len(train), max(1 << 17, size)):
        sums += np.bincount(group[span], train.rating[span] - expected.take(other[span]), size)
    return np.asarray(sums / divisor)
