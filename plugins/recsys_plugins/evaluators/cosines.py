"""The cosines within lists, without a matrix of items by items or a table of pairs.

Only pairs that share a list are compared, each once, at the cost of the rarer item's users.
So neither an item that everyone has nor a user who has everything makes the work grow.
"""

import numpy as np

from recsys_core import Array, Dataset, Rows, Sparse, kernel, over_rows, starts


def summed_cosines(items: Array, train: Dataset) -> Array:
    """For each row of items, padded with -1, the sum over its pairs of their binary cosine."""
    row, place = np.nonzero(items >= 0)
    listed = items[row, place]
    appearances = Rows.group(listed, row, place, np.bincount(listed, minlength=train.n_items))
    cost = starts(appearances.counts * items.shape[1] + train.item_counts)
    sums = np.zeros(items.shape)
    over_rows(_cosines, cost, items, appearances.arrays, train.by_item.arrays, train.n_users, sums)
    totals: Array = sums.sum(axis=1)
    return totals


@kernel
def _cosines(
    first: int,
    stop: int,
    items: Array,
    appearances: Sparse,
    by_item: Sparse,
    n_users: int,
    sums: Array,
) -> None:
    """Wherever an item is listed, sum its cosines with the rarer items of that list."""
    listed_start, rows, places = appearances
    start, users, _ = by_item
    has_item = np.zeros(n_users, np.uint8)
    cosine, compared_with = np.zeros(len(start)), np.full(len(start), -1)
    for item in range(first, stop):
        own = users[start[item] : start[item + 1]]
        has_item[own] = 1
        for entry in range(listed_start[item], listed_start[item + 1]):
            for other in items[rows[entry]]:
                count = start[other + 1] - start[other] if other >= 0 else 0
                # A pair belongs to its commoner item, or on a tie to the later one.
                if count == 0 or (count, other) >= (len(own), item):
                    continue
                if compared_with[other] != item:
                    shared = 0
                    for at in range(start[other], start[other + 1]):
                        shared += has_item[users[at]]
                    cosine[other], compared_with[other] = shared / np.sqrt(count * len(own)), item
                sums[rows[entry], places[entry]] += cosine[other]
        has_item[own] = 0
