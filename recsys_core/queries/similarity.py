"""The items nearest to one item, by cosine."""

from typing import Any

import numpy as np

from recsys_core.data.arrays import Array, totals
from recsys_core.models.fitted import FittedModel
from recsys_core.plugins.abilities import HasItemVectors
from recsys_core.plugins.blame import calling
from recsys_core.runtime.errors import Option, RecsysError

COLUMNS = ["item", "title", "score"]


def check_length(n: int) -> None:
    """Refuse a list of no items."""
    if n < 1:
        raise RecsysError(f"{Option('n', n)} asks for nothing. Use 1 or more.")


def similar(model: FittedModel, item: int, n: int) -> list[dict[str, Any]]:
    """Rows with `COLUMNS` for the `n` rated items that are nearest to this one."""
    check_length(n)
    catalog, counts = model.catalog, model.item_counts
    if not counts[item]:
        raise RecsysError(
            f"{catalog.item_name(item)} has no ratings to compare. Try another title."
        )
    if isinstance(model.predictor, HasItemVectors):
        with calling(model.predictor):
            vectors = np.asarray(model.predictor.item_vectors(model.state), np.float64)
        dots, squares = vectors @ vectors[item], np.square(vectors).sum(axis=1)
    else:
        dots, squares = _column_products(model, item)
    scores = dots / np.sqrt(squares * squares[item]).clip(1e-30)
    others = np.flatnonzero((counts > 0) & (np.arange(len(counts)) != item))
    nearest = others[np.argsort(-scores[others], kind="stable")[:n]].tolist()
    return [
        {"item": catalog.items.labels[i], "title": catalog.title(i), "score": float(scores[i])}
        for i in nearest
    ]


def _column_products(model: FittedModel, item: int) -> tuple[Array, Array]:
    """Each whole rating column's product with this item's, and with itself."""
    history, size = model.history.rated, len(model.item_counts)
    entries = np.flatnonzero(history.index == item)
    column = np.zeros(len(history), np.float32)
    column[np.searchsorted(history.start, entries, side="right") - 1] = history.value[entries]
    dots = totals(history.index, size, np.repeat(column, history.counts) * history.value)
    return dots, totals(history.index, size, np.square(history.value))
