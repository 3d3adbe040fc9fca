"""Products of sparse rows, which both compare items and score them."""

from functools import partial

import numpy as np

from recsys_core import (
    Array,
    Rows,
    Sparse,
    fast_kernel,
    over_rows,
    partition,
    spans,
    spread,
    starts,
    track,
)

ROWS_IN_A_TASK = 4096
_LONGEST = 2500


def in_pieces(histories: Rows) -> Rows:
    """With each long row cut into several, since a history's products grow with its square."""
    start, long = histories.start, np.flatnonzero(histories.counts > _LONGEST)
    cuts = [np.arange(start[row], start[row + 1], _LONGEST)[1:] for row in long]
    return Rows(np.sort(np.concatenate([start, *cuts])), histories.index, histories.value)


def dense_product(left: Rows, right: Rows, columns: int, label: str = "") -> Array:
    """`left @ right`, except that a negative entry on the left never adds to a sum.

    So a dislike pushes an item's neighbours down, without lifting its opposites.
    """
    sums = np.empty((len(left), columns), np.float32)
    cost = 1 if len(sums) == 1 else left.start * (1 + len(right.index) // max(len(right), 1))
    over_rows(_dense, cost, left.arrays, right.arrays, sums, label=label)
    return sums


def terms(left: Rows, right: Rows, columns: Array) -> Array:
    """What each entry of one row on the left adds to these columns of `dense_product`."""
    own, order = right.take(left.index), np.argsort(columns)
    at = order[np.searchsorted(columns, own.index, sorter=order).clip(max=len(columns) - 1)]
    wanted = columns[at] == own.index
    weights = np.zeros((len(own), len(columns)), np.float32)
    weights[own.row[wanted], at[wanted]] = own.value[wanted]
    strength = left.value[:, None]
    return np.asarray(strength * np.where(strength < 0, weights.clip(0), weights))


def largest_products(left: Rows, right: Rows, scale: Array, keep: int, leading: int = 1) -> Rows:
    """The entries of `left @ right` that are largest when each column is multiplied by `scale`.

    All values must be positive. The diagonal is left out. Each row keeps `keep` entries, not
    scaled, and its `leading` largest come first.
    """
    work = partial(_largest_of_span, left, right, scale.astype(np.float32), keep, leading)
    tasks = list(spans(len(left), ROWS_IN_A_TASK))
    # Joining the parts at the end would double the memory. Room that stays unused costs none.
    size = len(left) * min(keep, len(scale))
    index, value = np.empty(size, np.int32), np.empty(size, np.float32)
    counts, used = [], 0
    for part in track(spread(work, tasks), "Finding neighbours", len(tasks)):
        room = slice(used, used := used + len(part.index))
        index[room], value[room] = part.index, part.value
        counts.append(part.counts)
    return Rows(starts(np.concatenate(counts)), index[:used], value[:used])


def _largest_of_span(
    left: Rows, right: Rows, scale: Array, keep: int, leading: int, span: slice
) -> Rows:
    own = left.take(np.arange(span.start, span.stop))
    index = np.full((len(own), min(keep, len(scale))), -1, np.int32)
    value = np.empty(index.shape, np.float32)
    cost = starts(right.start[own.index + 1] - right.start[own.index])[own.start]
    matrices = own.arrays, right.arrays
    over_rows(_largest, cost, *matrices, span.start, scale, leading, index, value)
    found = index >= 0
    return Rows(starts(found.sum(axis=1)), index[found], value[found])


@fast_kernel
def _dense(first: int, stop: int, left: Sparse, right: Sparse, sums: Array) -> None:
    left_start, middles, strengths = left
    right_start, columns, weights = right
    for row in range(first, stop):
        own = sums[row]
        own[:] = 0
        for entry in range(left_start[row], left_start[row + 1]):
            middle, strength = middles[entry], strengths[entry]
            least = np.float32(0 if strength < 0 else -np.inf)
            # Unsigned indices spare numba its check for negative ones.
            for at in range(np.uint64(right_start[middle]), np.uint64(right_start[middle + 1])):
                own[np.uint32(columns[at])] += strength * max(weights[at], least)


@fast_kernel
def _largest(
    first: int,
    stop: int,
    left: Sparse,
    right: Sparse,
    offset: int,
    scale: Array,
    leading: int,
    index: Array,
    value: Array,
) -> None:
    left_start, middles, strengths = left
    right_start, columns, weights = right
    sums, keys = np.empty(len(scale), np.float32), np.empty(len(scale) + 1, np.int64)
    touched = np.empty(len(scale) + 1, np.uint32)
    sums[:] = 0  # this compiles quicker than np.zeros
    for row in range(first, stop):
        # Add up the row. A sum of 0 means untouched, so the diagonal starts at 1 to stay out.
        sums[offset + row], count = 1, np.int64(0)
        for entry in range(left_start[row], left_start[row + 1]):
            middle, strength = middles[entry], strengths[entry]
            for at in range(np.uint64(right_start[middle]), np.uint64(right_start[middle + 1])):
                column = np.uint32(columns[at])
                touched[np.uint64(count)] = column
                count += sums[column] == 0
                sums[column] += max(strength * weights[at], np.float32(1e-20))
        # A positive float's bits sort as it does, so one integer holds a column and its worth.
        for at in range(count):
            worth = np.float32(sums[touched[at]] * scale[touched[at]])
            keys[at] = np.int64(np.float32(worth).view(np.int32)) << 32 | np.int64(touched[at])
        kept = min(count, index.shape[1])
        partition(keys, count, kept)
        partition(keys, kept, min(leading, kept))
        for at in range(kept):
            index[row, at], value[row, at] = keys[at] & 0xFFFFFFFF, sums[keys[at] & 0xFFFFFFFF]
        for at in range(count):
            sums[touched[at]] = 0
        sums[offset + row] = 0
