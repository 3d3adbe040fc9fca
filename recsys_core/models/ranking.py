"""The best unseen items for users, by index, with any predictor."""

import numpy as np

from recsys_core.data.arrays import Array, spans, totals
from recsys_core.data.dataset import Pairs
from recsys_core.data.rows import Rows, Sparse
from recsys_core.data.selection import keep_best
from recsys_core.models.fitted import FittedModel
from recsys_core.plugins import defaults
from recsys_core.plugins.abilities import FoldsIn, Ranks
from recsys_core.plugins.blame import calling
from recsys_core.runtime.errors import Option, RecsysError
from recsys_core.runtime.kernels import kernel, over_rows

SUPPORT = 10
"""An item with this many ratings keeps half of its predicted lead over the lowest rating."""
_SCORES_AT_ONCE = 1 << 22


def top_for_users(model: FittedModel, users: Array, n: int, allowed: Array) -> tuple[Array, Array]:
    """Each user's best `allowed` items and their scores, padded with item -1."""
    users = np.minimum(users, model.catalog.users.unknown)
    known = model.user_counts[users] > 0
    stock = None if known.all() else _popular(model)
    lists = []
    for span in spans(len(users), max(1, _SCORES_AT_ONCE // len(allowed))):
        rated = model.history.rated.take(users[span])
        scores = _scores(model, users[span], rated, allowed)
        if stock is not None:
            scores[~known[span]] = stock
        if model.history.unrated:
            seen = model.history.unrated.take(users[span])
            scores[seen.row, seen.index] = -np.inf
        lists.append(_top(scores, rated, allowed, n))
    items, best = map(np.concatenate, zip(*lists, strict=True))
    return items, best


def top_for_person(model: FittedModel, rated: Rows, n: int, allowed: Array) -> tuple[Array, Array]:
    """The same for one row of ratings by someone who is not in the data."""
    predictor = model.predictor
    if isinstance(predictor, Ranks):
        scores = _scores(model, np.zeros(1), rated, allowed)
    elif isinstance(predictor, FoldsIn):
        with calling(model.predictor):
            ratings = predictor.fold_in(model.state, rated.index, rated.value)
            scores = _supported(model, model.checked(ratings, len(allowed))[None])
    else:
        able = Option("predictor", defaults.PREDICTOR["recommend"])
        raise RecsysError(f"{predictor.name} cannot score a new person. Use one that can: {able}.")
    return _top(scores, rated, allowed, n)


def _scores(model: FittedModel, users: Array, rated: Rows, allowed: Array) -> Array:
    if isinstance(model.predictor, Ranks):
        with calling(model.predictor):
            scores = model.predictor.score_items(model.state, rated)
            checked = model.checked(scores, len(users), len(allowed), kind=np.float32)
        return np.require(checked, requirements=["C", "W", "O"])  # `_select` writes to them
    items = np.flatnonzero(allowed)
    ratings = np.zeros((len(users), len(allowed)))
    pairs = Pairs.of(np.repeat(users, len(items)), np.tile(items, len(users)))
    ratings[:, items] = model.predict_pairs(pairs).reshape(len(users), len(items))
    return _supported(model, ratings)


def _supported(model: FittedModel, ratings: Array) -> Array:
    """Predicted ratings, discounted where few people have rated the item."""
    scale, counts = model.scale, model.item_counts
    scores: Array = scale.low + (scale.clip(ratings) - scale.low) * (counts / (counts + SUPPORT))
    return scores.astype(np.float32)


def _popular(model: FittedModel) -> Array:
    """Mean ratings, discounted so that only much-rated items can lead."""
    low, counts = model.scale.low, model.item_counts
    sums = totals(model.history.rated.index, len(counts), model.history.rated.value)
    scores: Array = low + (sums - low * counts) / (counts + 2 * counts[counts > 0].mean())
    return scores


def _top(scores: Array, rated: Rows, allowed: Array, n: int) -> tuple[Array, Array]:
    shape = len(scores), min(n, len(allowed))
    items, best = np.full(shape, -1, np.int32), np.full(shape, -np.inf, np.float32)
    cost = np.arange(len(scores) + 1) * (len(allowed) // 16 + 1)
    over_rows(_select, cost, scores, rated.arrays, allowed, items, best)
    return items, best


@kernel
def _select(
    first: int, stop: int, scores: Array, seen: Sparse, allowed: Array, items: Array, best: Array
) -> None:
    """Insert each good enough item into its row's sorted list. Ties keep the data's order."""
    start, index, _ = seen
    for row in range(first, stop):
        own, top, chosen, bar, held = scores[row], best[row], items[row], best[row, -1], 0
        for at in range(start[row], start[row + 1]):
            own[index[at]] = -np.inf
        for item in range(len(own)):
            if own[item] > bar and allowed[item]:
                held = keep_best(own[item], item, top, chosen, held)
                bar = top[-1]
