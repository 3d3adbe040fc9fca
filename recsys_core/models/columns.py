"""Comparing items by their whole columns of ratings or, in a log, of interest."""

import numpy as np

from recsys_core.data.arrays import Array, map_spans, totals
from recsys_core.data.rows import Rows
from recsys_core.models.fitted import FittedModel

NEAREST_KEPT = 100
_PRODUCTS_AT_ONCE = 1 << 24


def products(model: FittedModel, item: int) -> tuple[Array, Array]:
    """Each column's product with this item's, and with itself."""
    size = len(model.item_counts)
    if model.nearest:  # it is anonymous, and has only these cosines of unit columns
        others, cosines = model.nearest.entries(item)
        return totals(others, size, cosines), np.ones(size)
    rows = _by_user(model)
    entries = np.flatnonzero(rows.index == item)
    column = np.zeros(len(rows), np.float32)
    column[np.searchsorted(rows.start, entries, side="right") - 1] = rows.value[entries]
    dots = totals(rows.index, size, np.repeat(column, rows.counts) * rows.value)
    return dots, totals(rows.index, size, np.square(rows.value))


def nearest(model: FittedModel) -> Rows:
    """Each item's largest cosines, its own among them."""
    rows, size = _by_user(model), len(model.item_counts)
    lengths = np.sqrt(totals(rows.index, size, np.square(rows.value))).clip(1e-15)
    unit = Rows(rows.start, rows.index, (rows.value / lengths[rows.index]).astype(np.float32))
    by_user, by_item = unit.matrix(size), unit.transposed(size).matrix(len(unit))

    def of_items(span: slice) -> Rows:
        cosines = Rows.of(by_item[span] @ by_user)
        return cosines.largest(NEAREST_KEPT + 1, cosines.value)

    return Rows.stacked(list(map_spans(of_items, size, _PRODUCTS_AT_ONCE // size + 1)))


def _by_user(model: FittedModel) -> Rows:
    rated = model.history.rated
    return Rows(rated.start, rated.index, model.interest(rated.value)) if model.is_log else rated
