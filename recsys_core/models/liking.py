"""Lists from a predictor of ratings: the chance of taking an item, times that of liking it.

A rating says nothing of whether the person would ever pick the item up. By ratings alone,
everyone gets the same few acclaimed items.
"""

import numpy as np

from recsys_core.data.arrays import Array
from recsys_core.data.dataset import Pairs
from recsys_core.data.histories import Histories
from recsys_core.models.fitted import FittedModel
from recsys_core.plugins.abilities import FoldsIn
from recsys_core.plugins.blame import calling
from recsys_core.runtime.feedback import log

# As shares of the scale: where liking starts, and how far ratings scatter around a prediction.
_LIKED_FROM, _SCATTER = 0.625, 0.125


def weighed(
    model: FittedModel, histories: Histories, users: Array | None, items: Array, taking: Array
) -> Array:
    """A ranker's scores of each row's `items`, weighed by the chance that the person likes them."""
    listed = np.maximum(items, 0)
    folds_in = users is None and model.item_counts[histories.index].any()
    if folds_in and not isinstance(model.predictor, FoldsIn):
        name = model.predictor.name
        log.warning("%s takes a new person for anyone, so their history only proposes items", name)
    if folds_in and isinstance(model.predictor, FoldsIn):
        people = zip(map(histories.entries, range(len(items))), listed, strict=True)
        ratings = np.array([_folded_in(model, *entries)[own] for entries, own in people])
    else:
        users = np.full(len(items), model.catalog.users.unknown) if users is None else users
        pairs = Pairs.of(np.repeat(users, items.shape[1]), listed.ravel())
        ratings = model.predict_pairs(pairs).reshape(items.shape)
    liking = 1 / (1 + np.exp((_LIKED_FROM - model.interest.position(ratings)) / _SCATTER))
    return np.asarray(taking * np.where(taking < 0, 1 - liking, liking), np.float32)


def _folded_in(model: FittedModel, items: Array, ratings: Array) -> Array:
    predictor, rated = model.predictor, model.item_counts[items] > 0
    assert isinstance(predictor, FoldsIn)
    with calling(predictor):
        predictions = predictor.fold_in(model.state, items[rated], ratings[rated])
        return model.scale.clip(model.checked(predictions, len(model.item_counts)))
