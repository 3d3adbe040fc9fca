"""Why a ranker scores an item as it does, by index."""

from dataclasses import replace

import numpy as np

from recsys_core.data.arrays import Array
from recsys_core.data.histories import Histories
from recsys_core.models.fitted import FittedModel
from recsys_core.models.remainder import with_remainder
from recsys_core.plugins.abilities import ExplainsScore, GivesReasons, Part
from recsys_core.plugins.blame import calling

_TRIED_ALONE = 100
_PARTS_SHOWN, _REASONS = 10, 3
_SLIGHT = 0.1  # of the strongest reason


def contributions(ranker: FittedModel, history: Histories, items: Array) -> Array:
    """What each entry of one history (row) adds to the score of each of these items (column).

    If the ranker cannot say, each of the latest entries is scored as a history of its own.
    """
    predictor, shape = ranker.predictor, (len(history.index), len(items))
    if not all(shape):
        return np.zeros(shape)
    if isinstance(predictor, GivesReasons):
        with calling(predictor):
            return ranker.checked(predictor.contributions(ranker.state, history, items), *shape)
    tried = np.zeros(shape[0], bool)
    tried[np.lexsort((-history.interest, history.steps_back))[:_TRIED_ALONE]] = True
    # The last row is empty, and gives what the items score without any history.
    start = np.minimum(np.arange(np.count_nonzero(tried) + 2), np.count_nonzero(tried))
    scores = ranker.score_items(replace(history.where(tried), start=start, barred=()))[:, items]
    added = np.zeros(shape)
    added[tried] = scores[:-1] - scores[-1]
    return added


def strongest(ranker: FittedModel, histories: Histories, items: Array) -> Array:
    """For each row's items: the liked entries of its history that did most, padded with −1."""
    found = np.full((*items.shape, _REASONS), -1, np.int32)
    for row, own in enumerate(items):
        history, own = histories.take(np.array([row])), own[own >= 0]
        added = contributions(ranker, history, own)
        added = added * ((history.interest[:, None] > 0) & (history.index[:, None] != own))
        order = np.argsort(-added, axis=0, kind="stable")[:_REASONS]
        amounts = np.take_along_axis(added, order, axis=0)
        telling = amounts > np.maximum(_SLIGHT * amounts[:1], 0)
        found[row, : len(own), : len(order)] = np.where(telling, history.index[order], -1).T
    return found


def score_parts(ranker: FittedModel, history: Histories, item: int) -> list[Part]:
    """Terms that add up to one item's score for one history."""
    if any(item in rows.index for rows in history.barred):
        history = replace(history, barred=(), include_seen=True)
    scores, predictor = ranker.score_items(history), ranker.predictor
    if not (score := float(scores[0, item])):
        history.bar(scores)
        filled = ranker.fill_order.filled(scores, np.array([[item]]))
        return [Part("popularity, as nothing in the history speaks for it", filled[0, 0])]
    parts = []
    if isinstance(predictor, ExplainsScore):
        with calling(predictor):
            parts = predictor.explain_score(ranker.state, history, item)
    parts = parts or _by_entry(ranker, history, item)
    return with_remainder(parts, score, 1e-5 * sum(abs(part.value) for part in parts))


def _by_entry(ranker: FittedModel, history: Histories, item: int) -> list[Part]:
    added = contributions(ranker, history, np.array([item]))[:, 0]
    largest = np.argsort(-np.abs(added), kind="stable")[: np.count_nonzero(added)]
    name, rest = ranker.catalog.item_name, largest[_PARTS_SHOWN:]
    parts = [
        Part(name(history.index[at]), added[at], history.interest[at])
        for at in largest[:_PARTS_SHOWN]
    ]
    return parts + [Part(f"{len(rest):,} more of the history", added[rest].sum())] * bool(len(rest))
