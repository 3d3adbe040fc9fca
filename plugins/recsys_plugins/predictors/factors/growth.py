"""How the data has changed since an earlier fit, row by row."""

from dataclasses import dataclass

import numpy as np

from recsys_core import Array, Dataset, FittedModel, Sparse, fast_kernel, starts

MUCH_CHANGED = 0.3
"""The share of new ratings beyond which a row's old vector is far from its new one."""
_MOST_FRESH, _MOST_ON_ISLANDS = 0.5, 0.01  # shares of all ratings
_MOST_STRETCH = 1.25


@dataclass(frozen=True)
class Growth:
    """For each index, the share of its ratings that are new or replaced. Without any, it is 0."""

    users: Array
    items: Array
    overall: float
    """That share of all ratings."""

    @classmethod
    def of(cls, before: FittedModel, train: Dataset, order: Array | None = None) -> Growth:
        """From the model's history to `train`. An `order` that sorts that by user saves time."""
        if order is None:
            new, order = train.by_user.arrays, np.arange(len(train), dtype=np.int32)
        else:
            new = starts(train.user_counts), train.item, train.rating
        users, items = np.zeros(train.n_users), np.zeros(train.n_items)
        _count_fresh(before.history.rated.arrays, new, order, users, items)
        overall = float(users.sum()) / len(train)
        return cls(users / train.user_counts.clip(1), items / train.item_counts.clip(1), overall)

    @property
    def is_modest(self) -> bool:
        """Whether the earlier fit is a good start. Replacing ratings can change all of them."""
        return self.overall <= _MOST_FRESH


def alike(spread: float, earlier: float) -> bool:
    """Whether vectors in units of the earlier spread of the ratings serve for this one."""
    return 1 / _MOST_STRETCH < spread / earlier < _MOST_STRETCH


def has_islands(factors: Array, counts: Array) -> bool:
    """Whether many ratings are of rows whose factors are still 0 after an update.

    New users who met only new items, and those items, would hold each other there.
    """
    maybe = np.flatnonzero(factors[:, -1] == 0)
    stuck = maybe[~factors[maybe].any(axis=1)]
    return bool(counts[stuck].sum() > _MOST_ON_ISLANDS * counts.sum())


def extended(old: Array, size: int) -> Array:
    """An array by index, as float32, for a grown catalogue. New ids are like the unknown one."""
    grown = np.empty((size, *old.shape[1:]), np.float32)
    grown[: len(old)], grown[len(old) :] = old, old[-1]
    return grown


@fast_kernel
def _count_fresh(old: Sparse, new: Sparse, order: Array, users: Array, items: Array) -> None:
    old_start, old_item, old_value = old
    start, item, value = new
    last_user, last_value = np.full(len(items), -1, np.int32), np.zeros(len(items), value.dtype)
    for user in range(len(users)):
        # Lay the user's old ratings out by item, and look the present ones up in that.
        if user < len(old_start) - 1:
            for n in range(np.uint64(old_start[user]), np.uint64(old_start[user + 1])):
                own = np.uint32(old_item[n])
                last_user[own], last_value[own] = user, old_value[n]
        for n in range(np.uint64(start[user]), np.uint64(start[user + 1])):
            at = np.uint32(order[n])
            own = np.uint32(item[at])
            if last_user[own] != user or last_value[own] != value[at]:
                users[user] += 1
                items[own] += 1
