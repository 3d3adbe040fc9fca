"""Trading score for variety, by maximal marginal relevance (Carbonell and Goldstein, 1998)."""

from weakref import WeakKeyDictionary

import numpy as np

from recsys_core.data.arrays import Array
from recsys_core.data.features import item_features
from recsys_core.models.fitted import FittedModel
from recsys_core.runtime.threads import serial_blas

_DIMENSIONS = 64
_made: WeakKeyDictionary[FittedModel, Array] = WeakKeyDictionary()


def varied_order(model: FittedModel, items: Array, scores: Array, n: int, weight: float) -> Array:
    """For each row of items, best first: the positions of `n` that are good and unlike each other.

    Each pick has the most of (1 − weight) · score − weight · likeness to the nearest earlier pick,
    with the row's scores scaled from 0 to 1.
    """
    listed, rows = items >= 0, np.arange(len(items))
    scores = np.where(listed, scores, np.nan)
    low, high = (own.reduce(scores, axis=1, keepdims=True) for own in (np.fmin, np.fmax))
    worth = np.where(listed, (1 - weight) * (scores - low) / np.fmax(high - low, 1e-30), -9)
    vectors, nearest = sketches(model)[items], np.zeros(items.shape)
    order = np.empty((len(items), min(n, items.shape[1])), np.int64)
    for place in range(order.shape[1]):
        order[:, place] = pick = np.argmax(worth - weight * nearest, axis=1)
        worth[rows, pick] = -np.inf
        nearest = np.maximum(nearest, np.einsum("rid,rd->ri", vectors, vectors[rows, pick]))
    return order


def sketches(model: FittedModel) -> Array:
    """Short unit vectors whose products tell how far items share their users and their features."""
    if model.sketches is not None:
        return model.sketches
    if model not in _made:
        _made[model] = _sketched(model)
    return _made[model]


def _sketched(model: FittedModel) -> Array:
    """A random projection, multiplied by the items' cosines so that what they share stands out."""
    users, features = (
        model.history.rated.matrix(len(model.item_counts)),
        item_features(model.catalog),
    )
    users.data = np.ones(users.nnz, np.float32)
    scale = np.maximum(model.item_counts, 1).astype(np.float32)[:, None] ** -0.5
    vectors = np.random.default_rng(0).standard_normal((len(scale), _DIMENSIONS), np.float32)

    def by_cosines(vectors: Array) -> Array:
        return np.asarray(scale * (users.T @ (users @ (scale * vectors))))

    with serial_blas():
        # Orthogonal columns keep the one direction of sheer popularity from hiding all others.
        shared = np.linalg.qr(by_cosines(by_cosines(vectors)))[0]
    return _unit(np.hstack([_unit(shared), _unit(features @ (features.T @ vectors)) / 2]))


def _unit(vectors: Array) -> Array:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-30))
