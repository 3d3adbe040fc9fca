"""Each item's nearest by cosine, and how near candidates are to a history.

A ranker gives one sum for a candidate. Whether that comes from one close item or from many distant
ones is worth knowing too.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from recsys_core import Array, Catalog, Rows, Sparse, Tags, fast_kernel, item_features, totals
from recsys_plugins.predictors.rankers.products import in_pieces, largest_products

_NEAREST = 200
_MOST_ITEMS = 2000  # a feature that more items share is a poor sign of likeness, and a slow one


def by_users(likes: Rows, items: int) -> Rows:
    """Items are near if the same people liked them."""
    return _nearest(in_pieces(Rows(likes.start, likes.index, np.ones_like(likes.value))), items, 2)


def by_description(catalog: Catalog) -> dict[str, Rows]:
    """Items are near if all that is said of them agrees, or else their features alone."""
    kinds = {"description": catalog}
    if catalog.features:
        blank, none = [""] * len(catalog.titles), Tags.of(catalog.items, {})
        kinds["features"] = replace(
            catalog, titles=blank, genres=none, years=catalog.years * np.nan
        )
    matrices = {name: item_features(own) for name, own in kinds.items()}
    return {name: _of_features(matrix) for name, matrix in matrices.items() if matrix.nnz}


def _of_features(matrix: Any) -> Rows:
    by_feature = Rows.of(matrix.tocsc())
    rare = by_feature.take(np.flatnonzero(by_feature.counts <= _MOST_ITEMS))
    return _nearest(rare, matrix.shape[0], 0.1)


def _nearest(sharing: Rows, items: int, shrink: float) -> Rows:
    """`sharing` has a row of items for each thing that they can have in common."""
    scale = (totals(sharing.index, items, np.square(sharing.value)) + shrink) ** -0.5
    near = largest_products(sharing.transposed(items), sharing, scale, _NEAREST)
    near.value[:] *= scale[near.row] * scale[near.index]
    return near


def nearness(histories: Rows, nearest: Rows, candidates: Array) -> Array:
    """The sum, the largest and the count of value × cosine, for each row's candidates."""
    found = np.zeros((len(candidates), candidates.shape[1] + 1, 3), np.float32)
    _nearness(histories.arrays, nearest.arrays, candidates, found)
    return found[:, :-1].transpose(2, 0, 1)


@fast_kernel
def _nearness(histories: Sparse, nearest: Sparse, candidates: Array, found: Array) -> None:
    start, met, values = histories
    near_start, near, cosines = nearest
    # An item that is no candidate has a spare place. The last entry takes the padding of −1.
    spare = candidates.shape[1]
    place = np.empty(len(near_start), np.uint16)
    place[:] = spare
    for row in range(len(candidates)):
        own = found[row]
        for at in range(spare):
            place[candidates[row, at]] = at
        for entry in range(start[row], start[row + 1]):
            for at in range(
                np.uint64(near_start[met[entry]]), np.uint64(near_start[met[entry] + 1])
            ):
                slot, term = place[np.uint32(near[at])], values[entry] * cosines[at]
                own[slot, 0] += term
                own[slot, 1] = max(own[slot, 1], term)
                own[slot, 2] += 1
        for at in range(spare):
            place[candidates[row, at]] = spare
