"""Parts of the test data, by how much the training data has of the user or of the item."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from recsys_core.data.arrays import Array
from recsys_core.data.dataset import Dataset
from recsys_core.data.splits import Split
from recsys_core.runtime.errors import unknown

_SIDES = {"history": "user", "popularity": "item"}
_EDGES = (1, 5, 20, 50, 200, 1000, 5000)


@dataclass(frozen=True, eq=False)
class Band:
    """Some users or some items, as a mask of the test data's indices. By default, everything."""

    name: str = "all"
    least: int = -1
    """The fewest training rows of a member, which puts bands in order."""
    users: Array | None = None
    items: Array | None = None

    def rows(self, test: Dataset) -> Array:
        """A mask of the test rows that belong to it."""
        rows: Array = np.ones(len(test), bool)
        if self.users is not None:
            rows &= self.users[test.user]
        if self.items is not None:
            rows &= self.items[test.item]
        return rows


ALL = Band()


def check_breakdown(by: str | None) -> None:
    """Refuse an unknown way to form bands."""
    if by is not None and str(by) not in _SIDES:
        raise unknown("breakdown", str(by), _SIDES)


def bands(split: Split, by: str) -> list[Band]:
    """The bands of `history` or of `popularity` that have test rows, from the newcomers up."""
    side, train, test = _SIDES[by], split.train.per_pair, split.test
    known, size, tested = {
        "user": (train.user_counts, test.n_users, test.user),
        "item": (train.item_counts, test.n_items, test.item),
    }[side]
    counts = known.take(np.arange(size), mode="clip")  # the test data may have further ids
    place = np.searchsorted(_EDGES, counts, side="right")
    ranges = [f"{least:,} to {stop - 1:,}" for least, stop in pairwise(_EDGES)]
    names, least = [f"new {side}s", *ranges, f"{_EDGES[-1]:,} or more"], [0, *_EDGES]
    return [
        Band(names[at], least[at], **{f"{side}s": place == at}) for at in np.unique(place[tested])
    ]
