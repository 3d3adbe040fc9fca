"""The best items for people, by index, with any predictor."""

from dataclasses import dataclass, replace

import numpy as np

from recsys_core.data.arrays import Array, spans
from recsys_core.data.histories import Histories
from recsys_core.models import liking, variety
from recsys_core.models.fitted import FittedModel
from recsys_core.models.fitting import ranker_of
from recsys_core.runtime.threads import thread_map

_SCORES_AT_ONCE, _FEWEST_AT_ONCE, _MOST_AT_ONCE = 1 << 22, 16, 512
_POOL, _POOL_FOR_EACH = 100, 3


@dataclass(frozen=True)
class ListRules:
    """What a list may hold, and how long it is."""

    n: int
    allowed: Array | None = None
    """A mask of items, beside those that the model can list at all."""
    include_seen: bool = False
    diversity: float = 0.0

    @classmethod
    def of(cls, n: int, masks: list[Array], include_seen: bool, diversity: float) -> ListRules:
        """Allowing the items that are in all of these masks."""
        allowed = np.logical_and.reduce(masks) if masks else None
        return cls(n, allowed, bool(include_seen), float(diversity))


def top_for_users(model: FittedModel, users: Array, rules: ListRules) -> tuple[Array, Array]:
    """Each user's best items and their scores, padded with item -1."""
    users = np.minimum(users, model.catalog.users.unknown)
    history = model.history

    def of_batch(some: Array) -> tuple[Array, Array]:
        return top_items(model, history.of_users(some, model.interest), some, rules)

    if len(users) <= _FEWEST_AT_ONCE:
        return of_batch(users)
    prepare(model, rules)
    batches = people_spans(len(users), len(model.item_counts))
    lists = thread_map(of_batch, map(users.__getitem__, batches))
    items, scores = map(np.concatenate, zip(*lists, strict=True))
    return items, scores


def prepare(model: FittedModel, rules: ListRules) -> None:
    """Make what lists need and the model does not store, before the work is spread."""
    _ = ranker_of(model).fill_order
    if rules.diversity:
        variety.sketches(model)


def people_spans(people: int, items: int) -> list[slice]:
    """Batches whose scores of all items stay in the processor's cache."""
    return list(spans(people, min(max(_SCORES_AT_ONCE // items, _FEWEST_AT_ONCE), _MOST_AT_ONCE)))


def top_items(
    model: FittedModel, histories: Histories, users: Array | None, rules: ListRules
) -> tuple[Array, Array]:
    """The same for a batch of histories: those of these `users`, or else of new people."""
    ranker, pool = ranker_of(model), max(_POOL, _POOL_FOR_EACH * rules.n)
    histories = _as_asked(histories, rules)
    reordered = rules.diversity or ranker is not model
    items, scores = _ranked(ranker, histories, pool if reordered else rules.n)
    if ranker is not model:
        scores = liking.weighed(model, histories, users, items, scores)
        items, scores = _in_order(items, scores, np.argsort(-scores, axis=1, kind="stable"))
    if rules.diversity:
        order = variety.varied_order(model, items, scores, rules.n, rules.diversity)
        items, scores = _in_order(items, scores, order)
    return items[:, : rules.n], scores[:, : rules.n]


def _as_asked(histories: Histories, rules: ListRules) -> Histories:
    """The histories, telling the ranker what the rules leave it to choose from."""
    if rules.allowed is None and not rules.include_seen:
        return histories
    barred = () if rules.include_seen else histories.barred
    return replace(histories, allowed=rules.allowed, barred=barred, include_seen=rules.include_seen)


def _in_order(items: Array, scores: Array, order: Array) -> tuple[Array, Array]:
    return np.take_along_axis(items, order, axis=1), np.take_along_axis(scores, order, axis=1)


def _ranked(ranker: FittedModel, histories: Histories, n: int) -> tuple[Array, Array]:
    """Equal scores go by popularity, which so fills up every list."""
    histories.bar(scores := ranker.score_items(histories))
    if histories.include_seen:  # a repeat of a dislike comes last
        disliked = histories.where(histories.interest < 0)
        scores[disliked.row, disliked.index] = scores.min(axis=1)[disliked.row] + disliked.interest
    items, best = ranker.fill_order.best(scores, n, histories.allowed)
    if np.count_nonzero(best) < best.size:
        best = np.where(best == 0, ranker.fill_order.filled(best, items), best)
    return items, best
