"""Each item regressed on the others: exactly, or on its nearest alone.

In both results, row i has what item i adds to the score of each other item.
"""

from functools import partial

import numpy as np

from recsys_core import (
    Array,
    Rows,
    Sparse,
    fast_kernel,
    over_rows,
    serial_blas,
    spans,
    spread,
    starts,
    thread_map,
    track,
)
from recsys_plugins.predictors.rankers.products import (
    ROWS_IN_A_TASK,
    dense_product,
    largest_products,
)
from recsys_plugins.predictors.rankers.tiled import invert

PRODUCTS_FOR_A_NEIGHBOUR = 5
"""An item keeps this many times as many products as neighbours, for other items' systems."""
_FEW = 5  # added to a squared norm, so that one chance meeting does not make a neighbour
_PASSES = 8


def exact(by_user: Rows, diagonal: Array, items: Array, keep: int) -> Rows:
    """EASE among these sorted items: −Pᵢⱼ/Pⱼⱼ, where P is the inverse of XᵀX with this diagonal."""
    among = Rows.of(by_user.matrix(len(diagonal))[:, items])
    inverse = dense_product(among.transposed(len(items)), among, len(items), "Comparing items")
    inverse[np.diag_indices(len(items))] = diagonal[items]
    with serial_blas():
        invert(inverse)
    divisor, keep = -inverse.diagonal(), min(keep, len(items))

    def largest(span: slice) -> Rows:
        weights = inverse[span] / divisor
        np.fill_diagonal(weights[:, span], 0)
        at = np.sort(np.argpartition(-np.abs(weights), keep - 1, axis=1)[:, :keep], axis=1)
        value = np.take_along_axis(weights, at, axis=1)
        return Rows(np.arange(len(at) + 1) * keep, items[at].ravel(), value.ravel())

    weights = Rows.stacked(list(thread_map(largest, spans(len(items), 128))))
    counts = np.zeros(len(diagonal), np.int64)
    counts[items] = keep
    return Rows(starts(counts), weights.index, weights.value)


def local(by_user: Rows, norms: Array, diagonal: Array, neighbours: int) -> Rows:
    """The same ridge regression for each item, on its nearest by cosine. It is linear in items."""
    scale, keep = (norms + _FEW) ** -0.5, PRODUCTS_FOR_A_NEIGHBOUR * neighbours
    gram = largest_products(by_user.transposed(len(norms)), by_user, scale, keep, neighbours)
    ends = np.empty(len(norms), np.int64)
    _drop_mirrored(gram.arrays, scale, keep, neighbours, np.zeros(len(norms)), ends)
    tasks = list(spans(len(norms), ROWS_IN_A_TASK))
    solved = spread(partial(_solve_span, gram, ends, diagonal, neighbours), tasks)
    by_target = Rows.stacked(list(track(solved, "Solving items", len(tasks))))
    return by_target.transposed(len(norms))


def _solve_span(gram: Rows, ends: Array, diagonal: Array, neighbours: int, span: slice) -> Rows:
    first, counts = gram.start[span], np.minimum(gram.counts[span], neighbours)
    start = starts(counts)
    weights = np.zeros(start[-1], np.float32)
    system = gram.arrays, ends, diagonal, neighbours
    over_rows(_solve, start * PRODUCTS_FOR_A_NEIGHBOUR * neighbours, *system, first, start, weights)
    at = np.arange(start[-1]) + np.repeat(first - start[:-1], counts)
    return Rows(start, gram.index[at], weights)


@fast_kernel
def _drop_mirrored(
    gram: Sparse, scale: Array, keep: int, neighbours: int, bars: Array, ends: Array
) -> None:
    """Shorten each row to `ends`, by the products that a rarer item's row has as well.

    A common item is in many systems, and each reads its whole row. Its neighbours stay in place.
    """
    start, others, products = gram
    # A row has every product that passes its bar. One that is not full has them all.
    for row in range(len(ends)):
        if start[row + 1] - start[row] == keep:
            least = np.inf
            for at in range(start[row], start[row + 1]):
                least = min(least, products[at] * scale[others[at]])
            bars[row] = least * 1.001  # the two rows may have rounded their sums differently
    for row in range(len(ends)):
        end = min(start[row] + neighbours, start[row + 1])
        for at in range(end, start[row + 1]):
            other, product = others[at], products[at]
            others[end], products[end] = other, product
            rarer = (scale[other] > scale[row]) | ((scale[other] == scale[row]) & (other > row))
            end += not (rarer & (product * scale[row] > bars[other]))
        ends[row] = end


@fast_kernel
def _solve(
    first: int,
    stop: int,
    gram: Sparse,
    ends: Array,
    diagonal: Array,
    neighbours: int,
    in_gram: Array,
    start: Array,
    weights: Array,
) -> None:
    gram_start, others, products = gram
    # An item that is no neighbour has the place of a spare column, which is cheaper than a test.
    place = np.full(len(diagonal), neighbours, np.uint16)
    system = np.empty((neighbours, neighbours + 1), np.float32)
    for row in range(first, stop):
        own, size = weights[start[row] : start[row + 1]], start[row + 1] - start[row]
        near, target = others[in_gram[row] :], products[in_gram[row] :]
        # Cut the neighbours' products out of the sparse Gram matrix. Either row may have one.
        for a in range(size):
            place[near[a]] = a
        for a in range(size):
            line = system[a]
            line[:] = 0
            for at in range(np.uint64(gram_start[near[a]]), np.uint64(ends[near[a]])):
                line[place[np.uint32(others[at])]] = products[at]
        for a in range(size):
            place[near[a]] = neighbours
            for b in range(a):
                system[a, b] = system[b, a] = max(system[a, b], system[b, a])
        # Gauss-Seidel. The system has 0 on its diagonal, which stands apart with its penalty.
        for _ in range(_PASSES):
            for a in range(size):
                line, left = system[a], target[a]
                for b in range(len(own)):
                    left -= line[b] * own[b]
                # Missing products can make a system indefinite. Real weights are far within this.
                own[a] = min(max(left / diagonal[near[a]], -2), 2)
