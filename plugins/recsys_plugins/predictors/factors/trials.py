"""Choosing the link for a scale without steps, by short runs on part of the training data."""

from collections import defaultdict
from dataclasses import replace
from typing import get_args

import numpy as np

from recsys_core import Checkpoint, Dataset, track
from recsys_plugins.predictors.factors import chain
from recsys_plugins.predictors.factors.links import Link, Noise

_FEWEST_RATINGS, _MOST_RATINGS, _ENOUGH_TO_SCORE = 200, 200_000, 10_000
_FOLDS, _SWEEPS = 5, 40
_SWEEPS_FOR_A_FOLD = 100  # of the fit itself, so that the trials take about as long as it does


def best_link(train: Dataset, rank: int, sweeps: int, seed: int) -> Link:
    """The one with the least squared error on ratings that its run did not see."""
    random = np.random.default_rng(seed)
    users = random.permutation(train.n_users)
    before = np.cumsum(train.user_counts[users]) - train.user_counts[users]
    some = train.select(np.isin(train.user, users[before < _MOST_RATINGS]))
    if len(some) < _FEWEST_RATINGS:
        return Link("Gaussian")
    fold = random.permutation(len(some)) % _FOLDS
    errors: dict[tuple[Noise, bool], float] = defaultdict(float)
    wanted, affordable = -(-_ENOUGH_TO_SCORE * _FOLDS // len(some)), sweeps // _SWEEPS_FOR_A_FOLD
    for number in track(range(max(min(_FOLDS, wanted, affordable), 1)), "Choosing the noise"):
        rest, test = some.select(fold != number), some.select(fold == number)
        for noise in get_args(Noise):
            link = Link.of_values(rest.rating, noise)
            state = chain.run(rest, link, rank, min(sweeps, _SWEEPS), seed, Checkpoint())
            scores = state.score(test.pairs)
            for fenced, own in enumerate((link, link.without_outliers(rest.rating))):
                predictions = train.scale.clip(replace(state, levels=own.levels).rating(scores))
                errors[noise, bool(fenced)] += np.sum(np.square(predictions - test.rating))
    noise, without_outliers = min(errors, key=errors.__getitem__)
    link = Link.of_values(train.rating, noise)
    return link.without_outliers(train.rating) if without_outliers else link
