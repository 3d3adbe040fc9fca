"""Fitted user and item vectors, each a bias followed by factors."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from recsys_core import Anonymiser, Array, Pairs, fast_kernel, over_rows


@dataclass(frozen=True)
class Vectors:
    """A row for every index of the data. Column 0 is the bias."""

    users: Array
    items: Array

    def scores(self, pairs: Pairs) -> Array:
        """User bias + item bias + user factors · item factors, for each pair."""
        out = np.empty(len(pairs))
        user, item = np.ascontiguousarray(pairs.user), np.ascontiguousarray(pairs.item)
        over_rows(_scores, len(pairs), user, item, self.users, self.items, out)
        return out

    def parts(self, pair: Pairs) -> dict[str, float]:
        """The three terms of one pair's score, under their names in an explanation."""
        user, item = self.users[pair.user[0]], self.items[pair.item[0]]
        return {
            "user effect": user[0],
            "item effect": item[0],
            "taste (factors)": user[1:] @ item[1:],
        }

    def anonymous(self, anonymiser: Anonymiser) -> Vectors:
        """Without its users."""
        return Vectors(anonymiser.users(self.users), anonymiser.items(self.items))

    def new_user(self, items: Array, targets: Array, mean: Array, covariance: Array) -> Array:
        """Every item's score for a person with this Gaussian prior, given scores with noise 1."""
        design = self._design
        rated, surprise = design[items], targets - self.items[items, 0] - design[items] @ mean
        system = covariance @ rated.T @ rated + np.eye(len(mean))
        person = mean + np.linalg.solve(system, covariance @ rated.T @ surprise)
        return np.asarray(design @ person + self.items[:, 0])

    @cached_property
    def _design(self) -> Array:
        """What a person's vector is multiplied by, for each item."""
        design = self.items.astype(np.float64)
        design[:, 0] = 1
        return design


@fast_kernel
def _scores(
    first: int, stop: int, user: Array, item: Array, users: Array, items: Array, out: Array
) -> None:
    for n in range(first, stop):
        user_vector, item_vector = users[user[n]], items[item[n]]
        total = user_vector[0] + item_vector[0]
        for k in range(np.uint64(1), np.uint64(len(user_vector))):
            total += user_vector[k] * item_vector[k]
        out[n] = total
