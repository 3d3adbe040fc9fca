"""The row update that `bayes` and `als` share.

A vector is a bias followed by factors, and a score is both biases plus the factors' product.
Each coordinate in turn moves to the mean of its Gaussian conditional, plus noise, and the
residuals follow. That takes O(ratings × rank).
"""

import numpy as np

from recsys_core import Array, fast_kernel, over_rows
from recsys_plugins.predictors.factors.layout import Side

_CACHED_ROWS = 30_000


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
    prior = prior_mean, prior_precision
    over_rows(
        _update,
        cost,
        side.start,
        side.other,
        side.place,
        vectors,
        others,
        residual,
        *prior,
        noise,
        precision,
    )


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
    buffer, errors = (
        np.empty(width * (longest + 48), np.float32),
        np.empty(longest + 48, np.float32),
    )
    for row in range(first, stop):
        begin, count = start[row], start[row + 1] - start[row]
        # Gather the partners' vectors transposed and padded with zeros, so that loops vectorise.
        padded = (count + 31) // 32 * 32
        stride = padded + 16  # an odd number of cache lines, so that coordinates do not collide
        _gather(others, other[begin : begin + count], buffer, stride)
        for k in range(width):
            for n in range(count, padded):
                buffer[k * stride + n] = 0
        own = place[begin : begin + count]
        for n in range(len(own)):
            errors[n] = residual[np.uint32(own[n])]
        for n in range(0 if len(own) else count):
            errors[n] = residual[begin + n]
        errors[count:padded] = 0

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

        for n in range(len(own)):
            residual[np.uint32(own[n])] = errors[n]
        for n in range(0 if len(own) else count):
            residual[begin + n] = errors[n]


@fast_kernel
def _gather(vectors: Array, rows: Array, buffer: Array, stride: int) -> None:
    """Coordinate k of row n goes to `buffer[k * stride + n]`. A bias is multiplied by 1."""
    one, step, count = np.uint64(1), np.uint64(stride), np.uint64(len(rows))
    whole, touched = count - count % np.uint64(4), np.float32(0)
    for n in range(np.uint64(0), whole, np.uint64(4)):
        if len(vectors) > _CACHED_ROWS and n % np.uint64(64) == 0:
            # Touching the next rows in a tight loop lets their trips to memory overlap.
            for row in rows[n : n + np.uint64(64)]:
                ahead = vectors[np.uint32(row)]
                touched += ahead[0] + ahead[len(ahead) // 2] + ahead[-1]
        two, three = one + one, one + one + one
        a, b = vectors[np.uint32(rows[n])], vectors[np.uint32(rows[n + one])]
        c, d = vectors[np.uint32(rows[n + two])], vectors[np.uint32(rows[n + three])]
        for k in range(one, np.uint64(len(a))):
            at = k * step + np.uint64(n)
            buffer[at], buffer[at + one], buffer[at + two], buffer[at + three] = (
                a[k],
                b[k],
                c[k],
                d[k],
            )
    for n in range(whole, count):
        for k in range(one, np.uint64(vectors.shape[1])):
            buffer[k * step + n] = vectors[rows[n], k]
    for n in range(count):
        buffer[n] = 1
    buffer[count] = touched  # padding, but the compiler must now keep the touches
