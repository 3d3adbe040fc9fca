"""The ratings in the two orders that the row update walks."""

from dataclasses import dataclass

import numpy as np

from recsys_core import Array, Dataset, stable_order, starts


@dataclass(frozen=True)
class Side:
    """The users, or the items, that have ratings: row `r` is the `r`th of those in `rated`.

    Its partners are the other side's rows `other[start[r]:start[r + 1]]`. Arrays of ratings are
    in the users' order. For items, `place` gives the position here of each of those.
    """

    rated: Array
    start: Array
    other: Array
    place: Array | None

    def __len__(self) -> int:
        return len(self.start) - 1

    @property
    def counts(self) -> Array:
        """Each row's number of ratings, which is never 0."""
        return np.diff(self.start)

    def spread_out(self, rows: Array, unrated: Array | float, *more: Array) -> Array:
        """A row for every index of the data, with `unrated` where it has no rating; then `more`."""
        full = np.empty((len(self.rated) + len(more), rows.shape[1]), np.float32)
        own = full[: len(self.rated)]
        own[self.rated], own[~self.rated] = rows, unrated
        for at, row in enumerate(more, len(own)):
            full[at] = row
        return full


def density(train: Dataset) -> float:
    """The number of ratings for each user and item that has any."""
    return len(train) / int(
        np.count_nonzero(train.user_counts) + np.count_nonzero(train.item_counts)
    )


def sides(train: Dataset, level: Array | None = None) -> tuple[Side, Side, Array]:
    """The users, the items, and the order that sorts the ratings by user, then by any `level`."""
    if level is None:
        order = stable_order(train.user)
    else:
        order = stable_order(train.user * np.int32(int(level.max()) + 1) + level)
    rated_users, rated_items = train.user_counts > 0, train.item_counts > 0
    user_counts = train.user_counts[rated_users]
    item = (np.cumsum(rated_items, dtype=np.int32) - 1)[train.item[order]]
    place, user = np.empty_like(item), np.empty_like(item)
    place[stable_order(item)] = np.arange(len(item), dtype=np.int32)
    user[place] = np.repeat(np.arange(len(user_counts), dtype=np.int32), user_counts)
    users = Side(rated_users, starts(user_counts), item, None)
    return users, Side(rated_items, starts(train.item_counts[rated_items]), user, place), order
