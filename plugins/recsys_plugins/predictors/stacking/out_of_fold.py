"""The members' votes on ratings that they did not see, in each situation that they will meet."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from recsys_core import (
    NO_TIME,
    Array,
    Dataset,
    Pairs,
    Predictor,
    latest_of_each_user,
)
from recsys_plugins.predictors.stacking.ensemble import Ensemble, Votes
from recsys_plugins.predictors.stacking.folds import Fold, fit_out_of_fold, random_folds

_ENOUGH = 250_000  # ratings at random, for the stacker to learn from
_FOLDS = 6


@dataclass(frozen=True)
class OutOfFold:
    """What the weights and the trees learn from: votes, beside the true ratings."""

    votes: Votes
    rating: Array
    user: Array


def predict_out_of_fold(members: Sequence[Predictor], train: Dataset, seed: int) -> OutOfFold:
    """Fit the members without each fold in turn, and have them vote on it."""
    random, parts = np.random.default_rng(seed), []
    for held, rest, models in fit_out_of_fold(members, train, _folds(train, random)):
        ensemble = Ensemble.of(models, rest)
        rows = random.permutation(np.flatnonzero(held))[:_ENOUGH]
        asked = [(rows, train.pairs[rows])]
        if train.has_times:
            rows = rows[: len(rows) // 3]
            asked.append((rows, Pairs.of(train.user[rows], train.item[rows])))
        for rows, pairs in asked:
            votes = ensemble.vote(pairs)
            parts.append([*vars(votes).values(), train.rating[rows], pairs.user])
    *columns, rating, user = map(np.concatenate, zip(*parts, strict=True))
    return OutOfFold(Votes(*columns), rating, user)


def _folds(train: Dataset, random: np.random.Generator) -> list[Fold]:
    """Folds at random until there are enough ratings; then the future, if there are times."""
    folds = random_folds(len(train), max(_FOLDS, len(train) // _ENOUGH), _ENOUGH, random)
    if train.has_times:
        time = train.pairs.time
        future = time > np.quantile(time[time != NO_TIME], 0.9)
        future[latest_of_each_user(train, time, np.minimum(train.user_counts // 4, 5), 0)] = True
        folds.append(Fold(future, future))
        for fold in folds:  # members that were left no time at all would give other inputs
            fold.hidden[np.argmax(time != NO_TIME)] = False
    return folds
