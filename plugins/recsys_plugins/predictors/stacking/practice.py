"""Lists for `cascade` to practise on: candidates for users, some of whose items were hidden."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from recsys_core import (
    NO_TIME,
    Array,
    Dataset,
    Histories,
    Predictor,
    Rows,
    described_items,
    find,
    latest_of_each_user,
    pair_keys,
    people_spans,
    thread_map,
    track,
)
from recsys_plugins.predictors.stacking.candidates import Proposers
from recsys_plugins.predictors.stacking.folds import Fold, fit_out_of_fold, random_folds

_PARTS, _MOST_FOLDS, _MOST_LISTS = 10, 5, 50_000
_LONG = 30  # items in a history
_MOST_NEW = 0.05  # of the items, to be hidden whole


@dataclass(frozen=True)
class Practice:
    """A row for each list that holds at least one of its user's hidden items."""

    labels: list[str]
    """What each input is about."""
    user: Array
    listed: Array
    """A mask of the places that have a candidate."""
    inputs: Array
    hits: Array
    hidden: Array
    """How many items each list could have found."""

    @property
    def _columns(self) -> tuple[Array, ...]:
        return self.user, self.listed, self.inputs, self.hits, self.hidden

    @classmethod
    def joined(cls, parts: Sequence[Practice]) -> Practice:
        """The lists of each part in turn."""
        columns = zip(*(part._columns for part in parts), strict=True)
        return cls(parts[0].labels, *map(np.concatenate, columns))

    def of(self, rows: Array) -> Practice:
        """Some of the lists."""
        return Practice(self.labels, *(column[rows] for column in self._columns))

    def gains(self, scores: Array) -> Array:
        """Each list's nDCG@10 when its candidates are ordered by these scores."""
        order = np.argsort(np.where(self.listed, -scores, np.inf), axis=1, kind="stable")[:, :10]
        discount = 1 / np.log2(np.arange(2, 12))
        found = np.take_along_axis(self.hits, order, axis=1) @ discount[: order.shape[1]]
        return np.asarray(found / np.cumsum(discount)[self.hidden.clip(max=10) - 1])


def practise(
    members: Sequence[Predictor],
    train: Dataset,
    described: Mapping[str, Rows],
    count: int,
    seed: int,
) -> Practice | None:
    """Fit the members without each fold in turn, and have them propose to its users."""
    parts: list[Practice] = []
    random = np.random.default_rng(seed)
    folds = _folds(train, random, new_items=any(member.ranks_new_items for member in members))
    liked = train.interest(train.rating) > 0
    liked &= bool(train.interest.usual_amount) | (train.rating >= np.float32(train.interest.liked))
    for asked, rest, models in fit_out_of_fold(members, train, folds):
        hidden, proposers = (
            train.select(asked & liked),
            Proposers.of(models, rest, described, train),
        )
        users = random.permutation(np.flatnonzero(hidden.user_counts * (rest.user_counts > 0)))
        users = np.sort(users[: _MOST_LISTS // len(folds)])
        batches = [users[span] for span in people_spans(len(users), train.n_items)]
        work = partial(_lists, proposers, rest.histories(), hidden, np.sort(hidden.keys), count)
        parts += track(thread_map(work, batches), "Proposing candidates", len(batches))
        del rest, models, proposers, work  # or they would stay in memory beside the next fold's
    return Practice.joined(parts) if parts else None


def _lists(
    proposers: Proposers,
    histories: Histories,
    hidden: Dataset,
    keys: Array,
    count: int,
    users: Array,
) -> Practice:
    candidates = proposers.propose(histories.take(users), count)
    items = candidates.items
    hits = (
        find(keys, pair_keys(items.ravel(), users.repeat(items.shape[1]))).reshape(items.shape) >= 0
    )
    lists = Practice(
        candidates.labels, users, items >= 0, candidates.inputs, hits, hidden.user_counts[users]
    )
    return lists.of(np.flatnonzero(hits.any(axis=1)))


def _folds(train: Dataset, random: np.random.Generator, *, new_items: bool) -> list[Fold]:
    """Tenths at random and, where there are times, each user's latest items.

    Trees that only practise on the very next item lose sight of lasting tastes. In a log, that item
    is what counts, and only long histories add a tenth at random. A rating's time says less.
    """
    counts, time = train.user_counts, train.pairs.time
    lists = np.sum(1 - (1 - 1 / _PARTS) ** counts)  # users who have an item in a fold
    folds = random_folds(len(train), _PARTS, len(train), random)
    folds = folds[: min(math.ceil(_MOST_LISTS / lists), _MOST_FOLDS)]

    def latest(count: Array | int) -> Array:
        mask = np.zeros(len(train), bool)
        mask[latest_of_each_user(train, time, count, 0)] = True
        return np.asarray(mask & (time != NO_TIME))

    if train.is_dated and train.is_log:
        last, two = latest(1), latest(2)
        lasting = folds[0].asked & (counts >= _LONG)[train.user]
        folds = [Fold(last, last), Fold(two & ~last, two)]
        folds += [Fold(lasting, lasting)] * bool(lasting.sum() > last.sum() / 2)
    elif train.is_dated:
        future = latest(np.maximum(counts // 5, 1))
        folds = [*folds[: _MOST_FOLDS - 1], Fold(future, future)]
    if not new_items:
        return folds
    # Whole items are hidden too, at the catalogue's rate of new ones, to learn where those belong.
    described = described_items(train.catalog)
    rate = min(np.mean(train.item_counts[described] == 0), _MOST_NEW) if described.any() else 0
    whole = ((random.random(train.n_items) < rate) & described for _ in folds)
    return [
        Fold(own.asked, own.hidden | new[train.item]) for own, new in zip(folds, whole, strict=True)
    ]
