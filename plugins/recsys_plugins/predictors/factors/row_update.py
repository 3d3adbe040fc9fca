"""The row update that `bayes` and `als` share.

A vector is a bias followed by factors, and a score is both biases plus the factors' product.
Each coordinate in turn moves to the mean of its Gaussian conditional, plus noise, and the
residuals follow. That takes O(ratings × rank).
"""

import numpy as np

from recsys_core import Array, fast_kernel, over_rows
from recsys_plugins.predictors.factors.layout import Side

_CACHED_ROWS = 30_000
"""More vectors than this do not fit in the processor's cache."""


def update_rows(
    side: Side,
    vectors: Array,
    others: Array,
    residual: Array,
    prior_mean: Array,
    prior_precision: Array,
    noise: Array,
    precision: float = 1.0,
) -> None:
    """Update `vectors` and `residual` in place.

    `prior_precision` is a row's weight times a coordinate's. `noise` holds standard normal draws
    or zeros, and is left holding each coordinate's conditional mean. `precision` is the ratings'.
    """
    cost = side.start + 20 * np.arange(len(side.start))
    layout, prior = (side.start, side.other, side.place), (prior_mean, prior_precision)
    over_rows(_update, cost, *layout, vectors, others, residual, *prior, noise, precision)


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
) -> None:
    width, longest = vectors.shape[1], 0
    for row in range(first, stop):
        longest = max(longest, start[row + 1] - start[row])
    room = longest + 48  # for the padding below
    buffer, errors = np.empty(width * room, np.float32), np.empty(room, np.float32)
    for row in range(first, stop):
        begin, count = start[row], start[row + 1] - start[row]
        # Gather the partners' vectors transposed and padded with zeros, so that loops vectorise.
        padded = (count + 31) // 32 * 32
        stride = padded + 16  # an odd number of cache lines, so that coordinates do not collide
        _gather(others, other[begin : begin + count], buffer, stride)
        for k in range(width):
            for n in range(count, padded):
                buffer[k * stride + n] = 0
        # An item's residuals are scattered. A user's are in one run, and have no places.
        scattered, in_run = place[begin : begin + count], 0 if len(place) else count
        for n in range(len(scattered)):
            errors[n] = residual[np.uint32(scattered[n])]
        for n in range(in_run):
            errors[n] = residual[begin + n]
        errors[count:padded] = 0

        # With x the partners' coordinate k and e the residuals, the conditional has precision
        # prior + precision·Σx², and mean (prior·its mean + precision·Σx(e + old·x)) over that.
        for k in range(width):
            x, e = buffer[k * stride : k * stride + padded], errors[:padded]
            squares = product = np.float32(0)
            for n in range(len(x)):
                squares += x[n] * x[n]
                product += x[n] * e[n]
            old, prior = vectors[row, k], prior_precision[row % len(prior_precision), k]
            total = prior + precision * squares
            mean = (precision * (product + squares * old) + prior * prior_mean[row, k]) / total
            vectors[row, k] = mean + noise[row, k] / np.sqrt(total)
            noise[row, k] = mean
            step = vectors[row, k] - old
            for n in range(len(x)):
                e[n] -= step * x[n]

        for n in range(len(scattered)):
            residual[np.uint32(scattered[n])] = errors[n]
        for n in range(in_run):
            residual[begin + n] = errors[n]


@fast_kernel
def _gather(vectors: Array, rows: Array, buffer: Array, stride: int) -> None:
    """Coordinate k of row n goes to `buffer[k * stride + n]`. A bias is multiplied by 1."""
    # Unsigned indices spare numba its check for negative ones.
    one, two, three, four = np.uint64(1), np.uint64(2), np.uint64(3), np.uint64(4)
    step, count, batch = np.uint64(stride), np.uint64(len(rows)), np.uint64(64)
    whole, touched = count - count % four, np.float32(0)
    for n in range(np.uint64(0), whole, four):  # four rows at a time make one wide store
        if len(vectors) > _CACHED_ROWS and n % batch == 0:
            # Numba has no prefetch. Reading from the next rows in a tight loop does as well,
            # as their trips to memory overlap.
            for row in rows[n : n + batch]:
                ahead = vectors[np.uint32(row)]
                touched += ahead[0] + ahead[len(ahead) // 2] + ahead[-1]
        a, b = vectors[np.uint32(rows[n])], vectors[np.uint32(rows[n + one])]
        c, d = vectors[np.uint32(rows[n + two])], vectors[np.uint32(rows[n + three])]
        for k in range(one, np.uint64(len(a))):
            at, column = k * step + np.uint64(n), (a[k], b[k], c[k], d[k])
            buffer[at], buffer[at + one], buffer[at + two], buffer[at + three] = column
    for n in range(whole, count):
        for k in range(one, np.uint64(vectors.shape[1])):
            buffer[k * step + n] = vectors[rows[n], k]
    for n in range(count):
        buffer[n] = 1
    buffer[count] = touched  # never used, but the compiler would drop reads that go nowhere
