"""The ratings in the two orders that the row update walks."""

from dataclasses import dataclass

import numpy as np

from recsys_core import Array, Dataset, fast_kernel, stable_order, starts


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
    rated_users, rated_items = train.user_counts > 0, train.item_counts > 0
    user_start = starts(train.user_counts[rated_users])
    item_start = starts(train.item_counts[rated_items])
    if level is None:
        order = np.empty(len(train), np.int32)
        _by_user(np.ascontiguousarray(train.user), starts(train.user_counts), order)
    else:
        order = stable_order(train.user * np.int32(int(level.max()) + 1) + level)
    item, item_row = in_order(train.item, order), np.cumsum(rated_items, dtype=np.int32) - 1
    place, user = np.empty_like(item), np.empty_like(item)
    _by_item(user_start, item, item_row, item_start.copy(), place, user)
    users = Side(rated_users, user_start, item, None)
    return users, Side(rated_items, item_start, user, place), order


def in_order(values: Array, order: Array) -> Array:
    """`values[order]` of 32-bit values, for which NumPy would first widen the order to 64 bits."""
    ordered = np.empty(len(order), values.dtype)
    _take(np.ascontiguousarray(values).view(np.int32), order, ordered.view(np.int32))
    return ordered


@fast_kernel
def _take(values: Array, order: Array, ordered: Array) -> None:
    for n in range(len(order)):
        ordered[n] = values[np.uint32(order[n])]


@fast_kernel
def _by_user(user: Array, free: Array, order: Array) -> None:
    """A counting sort. `free` is each user's next position."""
    for n in range(len(user)):
        own = np.uint32(user[n])
        order[np.uint64(free[own])] = n
        free[own] += 1


@fast_kernel
def _by_item(
    start: Array, item: Array, item_row: Array, free: Array, place: Array, user: Array
) -> None:
    """Turn each rating's `item` into its row, and give the rating that row's next position."""
    for row in range(len(start) - 1):
        for n in range(np.uint64(start[row]), np.uint64(start[row + 1])):
            own = np.uint32(item_row[np.uint32(item[n])])
            item[n], place[n], user[np.uint64(free[own])] = own, free[own], row
            free[own] += 1
