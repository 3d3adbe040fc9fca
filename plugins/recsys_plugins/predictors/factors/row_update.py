"""The row update that `bayes` and `als` share.

A vector is a bias followed by factors, and a score is both biases plus the factors' product.
Each coordinate in turn moves to the mean of its Gaussian conditional, plus noise, and the
residuals follow. That takes O(ratings × rank).
"""

import numpy as np

from recsys_core import Array, fast_kernel, over_rows
from recsys_plugins.predictors.factors.instructions import LANES, LINE, prefetch, transpose_block
from recsys_plugins.predictors.factors.layout import Side

_UNROLLED = 32  # values in one step of a vectorised loop
_AHEAD = 24  # ratings between asking memory for something and using it


def update_rows(
    side: Side,
    vectors: Array,
    others: Array,
    residual: Array,
    prior_mean: Array,
    prior_precision: Array,
    noise: Array,
    precision: float = 1.0,
    overshoot: float = 0.0,
) -> None:
    """Update `vectors` and `residual` in place.

    `prior_precision` is a row's weight times a coordinate's. `noise` holds standard normal draws
    or zeros, and is left holding each coordinate's conditional mean. `precision` is the ratings'.
    A coordinate goes past its mean by `overshoot` times the way that it came, with less noise to
    match. That leaves the posterior as it is, and explores it sooner (Adler, 1981).
    """
    cost = side.start + 20 * np.arange(len(side.start))
    layout, prior = (side.start, side.other, side.place), (prior_mean, prior_precision)
    draw = noise, np.float32(precision), np.float32(overshoot)
    over_rows(_update, cost, *layout, vectors, others, residual, *prior, *draw)


@fast_kernel
def _update(
    first: int,
    stop: int,
    start: Array,
    other: Array,
    place: Array,
    vectors: Array,
    others: Array,
    residual: Array,
    prior_mean: Array,
    prior_precision: Array,
    noise: Array,
    precision: float,
    overshoot: float,
) -> None:
    width, longest, zero = vectors.shape[1], 0, np.float32(0)
    for row in range(first, stop):
        longest = max(longest, start[row + 1] - start[row])
    room = longest + _UNROLLED + LINE + _AHEAD
    columns, errors = np.empty(width * room, np.float32), np.empty(room, np.float32)
    positions, damping = np.empty(room, np.int64), np.sqrt(np.float32(1) - overshoot * overshoot)
    for row in range(first, stop):
        begin, count = start[row], start[row + 1] - start[row]
        # Gather the partners' vectors as columns, padded with zeros so that loops vectorise.
        padded = (count + _UNROLLED - 1) // _UNROLLED * _UNROLLED
        stride = padded + LINE  # an odd number of cache lines, so that columns do not collide
        _gather(others, other[begin : begin + count], positions, columns, stride, padded)
        # An item's residuals are scattered. A user's are in one run, and have no places.
        scattered, e = place[begin : begin + count], errors[:padded]
        in_run = residual[begin : begin + (0 if len(place) else count)]
        for n in range(len(scattered)):
            prefetch(residual, np.int64(scattered[min(n + _AHEAD, count - 1)]))
            e[n] = residual[np.uint32(scattered[n])]
        for n in range(len(in_run)):
            e[n] = in_run[n]
        e[count:] = 0

        # With x the partners' coordinate k and e the residuals, the conditional has precision
        # prior + precision·Σx², and mean (prior·its mean + precision·Σx(e + old·x)) over that.
        # One pass both takes the previous coordinate's step off e, and finds those two sums.
        priors, previous, step = prior_precision[row % len(prior_precision)], columns[:padded], zero
        for k in range(width):
            x, squares, product = columns[k * stride : k * stride + padded], zero, zero
            for n in range(len(e)):
                e[n] -= step * previous[n]
                squares += x[n] * x[n]
                product += x[n] * e[n]
            old, total = vectors[row, k], priors[k] + precision * squares
            mean = (precision * (product + squares * old) + priors[k] * prior_mean[row, k]) / total
            new = mean + overshoot * (mean - old) + damping * noise[row, k] / np.sqrt(total)
            vectors[row, k], noise[row, k], previous, step = new, mean, x, new - old

        for n in range(len(scattered)):
            residual[np.uint32(scattered[n])] = e[n] - step * previous[n]
        for n in range(len(in_run)):
            in_run[n] = e[n] - step * previous[n]


@fast_kernel
def _gather(
    vectors: Array, rows: Array, positions: Array, columns: Array, stride: int, padded: int
) -> None:
    """Coordinate k of row n goes to `columns[k * stride + n]`. A bias is multiplied by 1."""
    width, count = vectors.shape[1], len(rows)
    for n in range(count):
        positions[n] = rows[n] * width
    positions[count : count + LANES + _AHEAD] = 0
    whole = width - width % LANES
    for n in range(0, count, LANES):
        for ahead in range(n + _AHEAD, n + _AHEAD + LANES):
            for k in range(0, width, LINE):
                prefetch(vectors, positions[np.uint64(ahead)] + k)
        for k in range(0, whole, LANES):
            transpose_block(vectors, positions, n, k, columns, k * stride + n, stride)
        for k in range(whole, width):
            for at in range(n, min(n + LANES, count)):
                columns[np.uint64(k * stride + at)] = vectors[np.uint32(rows[at]), k]
    for k in range(width):
        column = columns[k * stride : k * stride + padded]
        for n in range(np.uint64(count), np.uint64(padded)):
            column[n] = 0
    for n in range(count):
        columns[n] = 1
