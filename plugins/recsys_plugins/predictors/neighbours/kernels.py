"""The loops of `knn` and `pairs`. They call each other, so numba's cache needs them in one file.

A *row* is what has neighbours (an item, or a user), and a *column* is the other side. One row's
similarities are accumulated through the columns, used, and thrown away.
"""

from typing import NamedTuple

import numpy as np

from recsys_core import Array, Sparse, fast_kernel, keep_best, kernel

KINDS = ("msd", "cosine", "pearson", "baseline", "residual", "overlap")
MSD, COSINE, PEARSON, BASELINE, RESIDUAL, OVERLAP = range(len(KINDS))


class Similarity(NamedTuple):
    """Values are compared less their row's and their column's shift."""

    kind: int
    min_support: int
    shrinkage: float
    row_shift: Array
    column_shift: Array
    norms: Array


class Vote(NamedTuple):
    """How neighbours' values become a prediction."""

    k: int
    min_k: int
    damping: float
    row_centre: Array
    column_centre: Array
    spread: Array


class Scratch(NamedTuple):
    """One thread's working arrays, with a place for every row."""

    sums: Array
    touched: Array
    weights: Array


@kernel
def _scratch(rows: int, kind: int) -> Scratch:
    width = 6 if kind in (COSINE, PEARSON, BASELINE) else 2
    return Scratch(np.zeros((rows, width)), np.empty(rows, np.int32), np.zeros(rows))


@kernel
def _accumulate(
    x: float, centre: float, others: Array, values: Array, how: Similarity, sums: Array
) -> None:
    """Add one column to the sums: the count, Σxy or Σ(x − y)², and perhaps Σx², Σy², Σx, Σy."""
    flat, shift = sums.reshape(-1), how.row_shift
    one = np.uint64(1)  # unsigned indices spare each access a check for negative ones
    if how.kind == MSD:
        for n in range(len(others)):
            at = np.uint64(others[n]) << one
            flat[at] += 1
            flat[at + one] += (x - values[n]) ** 2
    elif sums.shape[1] == 2:
        for n in range(len(others)):
            other = np.uint64(others[n])
            flat[other << one] += 1
            flat[(other << one) + one] += x * (values[n] - centre - shift[other])
    else:
        for n in range(len(others)):
            other = np.uint64(others[n])
            y = values[n] - centre - shift[other]
            for which, term in enumerate((1.0, x * y, x * x, y * y, x, y)):
                sums[other, which] += term


@kernel
def _compare(row: int, rows: Sparse, columns: Sparse, how: Similarity, scratch: Scratch) -> Array:
    """Put the row's similarities in `scratch.weights`, and return the rows that it overlaps."""
    (own_start, own_columns, own_values), (start, index, value) = rows, columns
    own, (sums, touched, weights), work = range(own_start[row], own_start[row + 1]), scratch, 0
    for entry in own:
        column = own_columns[entry]
        span, centre = slice(start[column], start[column + 1]), how.column_shift[column]
        x = own_values[entry] - centre - how.row_shift[row]
        _accumulate(x, centre, index[span], value[span], how, sums)
        work += start[column + 1] - start[column]

    # Find the overlapping rows by the shorter way: all rows, or the same columns again.
    count, sparse = 0, work < len(weights)
    for entry in own if sparse else range(1):
        column = own_columns[entry] if sparse else 0
        for at in range(start[column], start[column + 1]) if sparse else range(len(weights)):
            other = index[at] if sparse else at
            if sums[other, 0]:
                weights[other] = _similarity(sums, other, how, how.norms[row] * how.norms[other])
                touched[count], count = other, count + 1
                for term in range(sums.shape[1]):
                    sums[other, term] = 0
    return touched[:count]


@kernel
def _similarity(sums: Array, other: int, how: Similarity, norms: float) -> float:
    n, top = float(sums[other, 0]), float(sums[other, 1])
    if n < how.min_support:
        return 0.0
    if how.kind == OVERLAP:
        return n
    if how.kind == MSD:
        return 1 / (top / n + 1)
    if how.kind == RESIDUAL:
        bottom = norms**2
    elif how.kind == PEARSON:
        x, y = sums[other, 4], sums[other, 5]
        top, bottom = n * top - x * y, (n * sums[other, 2] - x**2) * (n * sums[other, 3] - y**2)
    else:
        bottom = sums[other, 2] * sums[other, 3]
    if bottom <= 0:
        return 0.0
    cosine = float(top / np.sqrt(bottom))
    if how.kind == BASELINE:
        return cosine * ((n - 1) / (n - 1 + how.shrinkage)) if n > 1 else 0.0
    return cosine


@kernel
def vote(
    first: int,
    stop: int,
    asked: Sparse,
    rows: Sparse,
    columns: Sparse,
    voters: Sparse,
    how: Similarity,
    rule: Vote,
    out: Array,
    shown: Array,
) -> None:
    """For each row's asked columns, write the neighbours' departure from the centre to `out`.

    `asked` holds each question's column and its place in `out`. If `shown` has room, it gets
    the last question's neighbours: the row, its similarity, its value and its share of `out`.
    """
    scratch = _scratch(len(how.row_shift), how.kind)
    weights, (start, index, value) = scratch.weights, voters
    best, chosen = np.empty(rule.k), np.empty(rule.k, np.int64)
    for row in range(first, stop):
        if asked[0][row] == asked[0][row + 1]:
            continue
        overlapping = _compare(row, rows, columns, how, scratch)
        weights[row] = 1
        for question in range(asked[0][row], asked[0][row + 1]):
            column, held, bar = asked[1][question], np.int64(0), 0.0
            for at in range(start[column], start[column + 1]):
                if weights[index[at]] > bar:
                    held = keep_best(weights[index[at]], at, best, chosen, held)
                    bar = best[-1] if held == rule.k else 0.0
            held *= held >= rule.min_k
            total, shift = 0.0, 0.0
            for n in range(held):
                total += best[n]
            total += rule.damping
            for n in range(held):
                other, rating = index[chosen[n]], value[chosen[n]]
                departure = rating - rule.row_centre[other] - rule.column_centre[column]
                share = best[n] / total * departure / rule.spread[other] * rule.spread[row]
                shift += share
                if n < len(shown):
                    shown[n, 0], shown[n, 1] = other, best[n]
                    shown[n, 2], shown[n, 3] = rating, share
            out[asked[2][question]] = shift
        weights[row] = 0
        for other in overlapping:
            weights[other] = 0


@kernel
def choose_partners(
    first: int,
    stop: int,
    rows: Sparse,
    columns: Sparse,
    how: Similarity,
    partners: Array,
    strengths: Array,
) -> None:
    """Each row's most similar others, by size of similarity whatever its sign."""
    scratch = _scratch(len(how.row_shift), how.kind)
    for row in range(first, stop):
        best, held = strengths[row], np.int64(0)
        for other in _compare(row, rows, columns, how, scratch):
            strength = abs(scratch.weights[other])
            if other != row and strength > best[-1]:
                held = keep_best(strength, other, best, partners[row], held)


@fast_kernel
def fill_design(
    row: int, rows: Sparse, columns: Sparse, slot: Array, first: int, design: Array
) -> int:
    """Fill `design` with partners' values for the row's columns from `first` on, and its own.

    `slot` gives each partner's place, the row's own after them, and the last for all others.
    """
    start, index, value = columns
    count = min(len(design), rows[0][row + 1] - rows[0][row] - first)
    design[:count] = 0
    for n in range(count):
        column, line = rows[1][rows[0][row] + first + n], design[n]
        for at in range(np.uint64(start[column]), np.uint64(start[column + 1])):
            line[slot[np.uint32(index[at])]] = value[at]
    return int(count)


@kernel
def correct(
    first: int,
    stop: int,
    asked: Sparse,
    columns: Sparse,
    partners: Array,
    weights: Array,
    out: Array,
) -> None:
    """For each row's asked columns, write Σ weight · the column's value at each partner."""
    start, index, value = columns
    weight_of = np.zeros(len(partners) + 1)  # partner -1, which is none, lands in the last
    for row in range(first, stop):
        if asked[0][row] == asked[0][row + 1]:
            continue
        for n in range(partners.shape[1]):
            weight_of[partners[row, n]] = weights[row, n]
        for question in range(asked[0][row], asked[0][row + 1]):
            column, total = asked[1][question], 0.0
            for at in range(np.uint64(start[column]), np.uint64(start[column + 1])):
                total += weight_of[np.uint32(index[at])] * value[at]
            out[asked[2][question]] = total
        for partner in partners[row]:
            weight_of[partner] = 0
