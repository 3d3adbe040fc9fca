"""The row update that `bayes` and `als` share.

A vector is a bias followed by factors, and a score is both biases plus the factors' product.
Each coordinate in turn moves to the mean of its Gaussian conditional, plus noise, and the
residuals follow. That takes O(ratings × rank).
"""

import numpy as np

from recsys_core import Array, fast_kernel, over_rows, starts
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
    passes: Array | int = 1,
) -> None:
    """Update `vectors` and `residual` in place, by these `passes`: for all rows, or for each.

    `prior_precision` is a row's weight times a coordinate's. `noise` holds standard normal draws
    or zeros for the first pass, and is left holding each coordinate's conditional mean. `precision`
    is the ratings'.
    A coordinate goes past its mean by `overshoot` times the way that it came, with less noise to
    match. That leaves the posterior as it is, and explores it sooner (Adler, 1981).
    """
    passes = np.full(len(side), passes, np.int32)
    cost = starts((side.counts + 20) * passes)
    layout, prior = (passes, side.start, side.other), (prior_mean, prior_precision)
    draw = np.float32(precision), np.float32(overshoot)

    def update(first: int, stop: int) -> None:
        room = int(np.diff(side.start[first : stop + 1]).max()) + _UNROLLED + LINE + _AHEAD
        columns, errors = (np.empty(n * room, np.float32) for n in (vectors.shape[1], 1))
        scratch = columns, errors, np.empty(room, np.int64)
        _update(first, stop, *layout, vectors, others, own, *prior, noise, *draw, scratch)

    # Reordering all residuals at once follows one run for each item, and so stays in the cache.
    own = residual if side.place is None else np.empty_like(residual)
    if side.place is not None:
        over_rows(_reorder, len(own), side.place, residual, own, True)
    over_rows(update, cost)
    if side.place is not None:
        over_rows(_reorder, len(own), side.place, residual, own, False)


@fast_kernel
def _reorder(
    first: int, stop: int, place: Array, values: Array, placed: Array, there: bool
) -> None:
    for n in range(np.uint64(first), np.uint64(stop)):
        if there:
            placed[np.uint32(place[n])] = values[n]
        else:
            values[n] = placed[np.uint32(place[n])]


@fast_kernel
def _update(
    first: int,
    stop: int,
    passes: Array,
    start: Array,
    other: Array,
    vectors: Array,
    others: Array,
    residual: Array,
    prior_mean: Array,
    prior_precision: Array,
    noise: Array,
    precision: np.float32,
    overshoot: np.float32,
    scratch: tuple[Array, Array, Array],
) -> None:
    columns, errors, positions = scratch
    width, zero = vectors.shape[1], np.float32(0)
    damping = np.sqrt(np.float32(1) - overshoot * overshoot)
    for row in range(first, stop):
        begin, count = start[row], start[row + 1] - start[row]
        # Gather the partners' vectors as columns, padded with zeros so that loops vectorise.
        padded = (count + _UNROLLED - 1) // _UNROLLED * _UNROLLED
        stride = padded + LINE  # an odd number of cache lines, so that columns do not collide
        _gather(others, other[begin : begin + count], positions, columns, stride, padded)
        own, e = residual[begin : begin + count], errors[:padded]
        for n in range(len(own)):
            e[n] = own[n]
        e[count:] = 0

        # With x the partners' coordinate k and e the residuals, the conditional has precision
        # prior + precision·Σx², and mean (prior·its mean + precision·Σx(e + old·x)) over that.
        # One pass both takes the previous coordinate's step off e, and finds those two sums.
        priors, previous, step = prior_precision[row % len(prior_precision)], columns[:padded], zero
        for turn in range(passes[row]):
            loudness = zero if turn else damping
            for k in range(width):
                x, squares, product = columns[k * stride : k * stride + padded], zero, zero
                for n in range(len(e)):
                    e[n] -= step * previous[n]
                    squares += x[n] * x[n]
                    product += x[n] * e[n]
                old, total = vectors[row, k], priors[k] + precision * squares
                pull = precision * (product + squares * old) + priors[k] * prior_mean[row, k]
                mean = pull / total
                new = mean + overshoot * (mean - old) + loudness * noise[row, k] / np.sqrt(total)
                vectors[row, k], noise[row, k], previous, step = new, mean, x, new - old

        for n in range(len(own)):
            own[n] = e[n] - step * previous[n]


@fast_kernel
def _gather(
    vectors: Array, rows: Array, positions: Array, columns: Array, stride: int, padded: int
) -> None:
    """Coordinate k of row n goes to `columns[k * stride + n]`. A bias is multiplied by 1."""
    width, count = vectors.shape[1], len(rows)
    for n in range(count):
        positions[n] = rows[n] * width
    positions[count : count + LANES + _AHEAD] = 0
    blocked = width if width >= LANES else 0
    for n in range(0, count, LANES):
        for ahead in range(n + _AHEAD, n + _AHEAD + LANES):
            for k in range(0, width, LINE):
                prefetch(vectors, positions[np.uint64(ahead)] + k)
        for block in range(0, blocked, LANES):
            k = min(block, width - LANES)  # the last block may overlap the one before
            transpose_block(vectors, positions, n, k, columns, k * stride + n, stride)
        for k in range(blocked, width):
            for at in range(n, min(n + LANES, count)):
                columns[np.uint64(k * stride + at)] = vectors[np.uint32(rows[at]), k]
    for k in range(width):
        column = columns[k * stride : k * stride + padded]
        for n in range(np.uint64(count), np.uint64(padded)):
            column[n] = 0
    for n in range(count):
        columns[n] = 1


def subtract_scores(users: Side, vectors: Array, others: Array, residual: Array) -> None:
    """Take each rating's score off `residual`, to start from vectors that are not 0."""
    over_rows(_subtract_scores, users.start, users.start, users.other, vectors, others, residual)


@fast_kernel
def _subtract_scores(
    first: int,
    stop: int,
    start: Array,
    other: Array,
    vectors: Array,
    others: Array,
    residual: Array,
) -> None:
    design = np.empty(vectors.shape[1], np.float32)
    for row in range(first, stop):
        design[:] = vectors[row]
        design[0] = 1  # for the partner's bias
        for n in range(np.uint64(start[row]), np.uint64(start[row + 1])):
            partner, score = np.uint32(other[n]), vectors[row, 0]
            for k in range(len(design)):
                score += design[k] * others[partner, k]
            residual[n] -= score
