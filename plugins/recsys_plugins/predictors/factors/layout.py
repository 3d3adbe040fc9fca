"""The ratings in the two orders that the row update walks."""

from dataclasses import dataclass

import numpy as np

from recsys_core import Array, Dataset, stable_order, starts


@dataclass(frozen=True)
class Side:
    """The users, or the items, that have ratings: row `r` is the `r`th of those in `rated`.

    Its partners are the other side's rows `other[start[r]:start[r + 1]]`. `place` gives each
    entry's position in arrays of ratings. Those are in the users' order, so for users it is empty.
    """

    rated: Array
    start: Array
    other: Array
    place: Array

    def __len__(self) -> int:
        return len(self.start) - 1

    @property
    def counts(self) -> Array:
        """Each row's number of ratings, which is never 0."""
        return np.diff(self.start)

    def spread_out(self, rows: Array, unrated: Array | float) -> Array:
        """One row for every index of the data, with `unrated` for those that have no rating."""
        full = np.empty((len(self.rated), rows.shape[1]), np.float32)
        full[self.rated], full[~self.rated] = rows, unrated
        return full


def sides(train: Dataset) -> tuple[Side, Side, Array]:
    """The users, the items, and the order that sorts the ratings by user."""
    order = stable_order(train.user)
    rated_users, rated_items = train.user_counts > 0, train.item_counts > 0
    user_counts = train.user_counts[rated_users]
    item = (np.cumsum(rated_items, dtype=np.int32) - 1)[train.item[order]]
    place = stable_order(item)
    user = np.repeat(np.arange(len(user_counts), dtype=np.int32), user_counts)[place]
    users = Side(rated_users, starts(user_counts), item, np.empty(0, np.int32))
    return users, Side(rated_items, starts(train.item_counts[rated_items]), user, place), order
