"""The order of popularity, which settles equal scores and fills up every list."""

from dataclasses import dataclass

import numpy as np

from recsys_core.data.arrays import Array
from recsys_core.data.ids import Ids
from recsys_core.data.popularity import by_popularity


@dataclass(frozen=True)
class FillOrder:
    """The items that can be listed, from the least popular up."""

    popularity: Array
    items: Array
    """The item of each rank, and then −1."""
    rank: Array
    """The rank of each item, or −1 for one that cannot be listed."""

    @classmethod
    def of(cls, popularity: Array, listable: Array, ids: Ids) -> FillOrder:
        """`listable` is a mask of items."""
        items = by_popularity(popularity, ids)
        rank = np.where(listable, np.argsort(items), -1).astype(np.int32)
        return cls(popularity, np.append(items, np.int32(-1)), rank)

    def best(self, scores: Array, n: int, allowed: Array | None) -> tuple[Array, Array]:
        """Each row's `n` best allowed items and their scores, padded with −1 and −∞."""
        from recsys_core.data.selection import best_columns  # it loads numba

        rank = self.rank if allowed is None else np.where(allowed, self.rank, np.int32(-1))
        ranks, values = best_columns(scores, n, rank)
        return self.items[ranks], values

    def filled(self, scores: Array, items: Array) -> Array:
        """What each row's `items` score as fill: their popularity, kept below its real `scores`."""
        least = np.where(scores > 0, scores, np.inf).min(axis=1, keepdims=True)
        return np.asarray(np.where(np.isinf(least), 1, least / 2) * self.popularity[items])
