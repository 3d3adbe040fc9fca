"""The items nearest to one item, by cosine."""

from typing import Any

import numpy as np

from recsys_core.data.arrays import Array
from recsys_core.data.features import described_items, item_features
from recsys_core.models import columns
from recsys_core.models.fitted import FittedModel
from recsys_core.plugins import defaults
from recsys_core.plugins.abilities import HasItemVectors
from recsys_core.plugins.blame import calling
from recsys_core.runtime.errors import Option, RecsysError

COLUMNS = ["item", "title", "score"]


def check_length(n: int) -> None:
    """Refuse a list of no items."""
    if not isinstance(n, int | np.integer):
        raise RecsysError(f"{Option('n', n)} is no count of items. Use a whole number.")
    if n < 1:
        raise RecsysError(f"{Option('n', n)} asks for nothing. Use 1 or more.")


def similar(model: FittedModel, item: int, n: int) -> list[dict[str, Any]]:
    """Rows with `COLUMNS` for the `n` items that are nearest to this one.

    An item that nobody has met is compared by its features.
    """
    check_length(n)
    catalog, counts, predictor = model.catalog, model.item_counts, model.predictor
    if not counts[item]:
        dots, squares = _products(item_features(catalog), item)
    elif isinstance(predictor, HasItemVectors):
        with calling(predictor):
            dots, squares = _products(predictor.item_vectors(model.state), item)
    else:
        dots, squares = columns.products(model, item)
        n = min(n, columns.NEAREST_KEPT) if model.nearest else n
    if not (counts[item] or squares[item]):
        cause = f"nobody has met {catalog.item_name(item)}, and it shares no feature with another"
        raise RecsysError(f"{cause}. Try another title.")
    scores = dots / np.sqrt(squares * squares[item]).clip(1e-30)
    listable = (counts > 0) | ((scores > 0) & (predictor.ranks_new_items or not counts[item]))
    others = np.flatnonzero(listable & (np.arange(len(counts)) != item))
    nearest = others[np.lexsort((-counts[others], -scores[others]))[:n]].tolist()
    return [
        {"item": catalog.items.labels[i], "title": catalog.title(i), "score": float(scores[i])}
        for i in nearest
    ]


def item_vectors(model: FittedModel) -> tuple[list[str], Any]:
    """The ids of the items that have a vector, and those as dense or sparse rows."""
    if not isinstance(predictor := model.predictor, HasItemVectors):
        able = Option("predictor", defaults.VECTORS)
        raise RecsysError(
            f"{predictor.name} has no item vectors. Use one that has, such as {able}."
        )
    with calling(predictor):
        vectors: Any = predictor.item_vectors(model.state)
    placed = model.item_counts > 0
    if predictor.ranks_new_items:
        placed |= described_items(model.catalog)
    items = np.flatnonzero(placed)
    rows = vectors.tocsr() if hasattr(vectors, "tocsr") else np.asarray(vectors)
    return model.catalog.items.take(items), rows[items]


def _products(vectors: Any, item: int) -> tuple[Array, Array]:
    """Each dense or sparse row's product with this item's, and with itself."""
    if hasattr(vectors, "tocsr"):
        vectors = vectors.tocsr().astype(np.float64)
        own, squares = vectors[[item]].toarray()[0], vectors.multiply(vectors).sum(axis=1)
        return vectors @ own, np.asarray(squares).ravel()
    vectors = np.asarray(vectors, np.float64)
    return vectors @ vectors[item], np.square(vectors).sum(axis=1)
