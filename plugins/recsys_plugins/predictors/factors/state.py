"""What stands in for the samples of `bayes`, and how it becomes ratings, chances and quantiles."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from recsys_core import NO_TIME, Array, Pairs
from recsys_plugins.predictors.factors.links import Noise
from recsys_plugins.predictors.factors.normal import level_chances
from recsys_plugins.predictors.factors.outlook import Outlook
from recsys_plugins.predictors.factors.restart import Restart
from recsys_plugins.predictors.factors.times import TimeEffect
from recsys_plugins.predictors.factors.uncertainty import Uncertainty
from recsys_plugins.predictors.factors.vectors import Vectors


class Scores(NamedTuple):
    """A normal distribution for each pair's score, and the thresholds that will cut it."""

    mean: Array
    variance: Array
    cuts: Array


@dataclass(frozen=True)
class Population:
    """The mean and the covariance of the users' vectors."""

    mean: Array
    covariance: Array


@dataclass(frozen=True)
class State:
    """The score's mean and variance, and the way from it to a rating."""

    vectors: Vectors
    uncertainty: Uncertainty
    times: list[TimeEffect]
    offset: float
    spread: float
    """The score is the offset plus this times the rest. Without thresholds, it is the rating."""
    noise_precision: float
    thresholds: Array | None
    """A row for each user, or one for all. The noise that they cut has the variance 1."""
    levels: list[float]
    """What each is worth."""
    rank: int
    sweeps: int
    noise: Noise
    within: Array | None
    """If the levels are ranges of values: evenly spaced quantiles of each."""
    outlook: Outlook | None
    """If the ratings had times."""
    former_users: Population | None = None
    """In an anonymous state, all that is left of them."""
    restart: Restart | None = None
    """For `resume`. Anonymous states and older files have none."""

    def score(self, pairs: Pairs) -> Scores:
        """With the time effects and the outlook."""
        mean, variance = self.vectors.scores(pairs), self.uncertainty.variance(pairs)
        cuts = self._thresholds.take(pairs.user, axis=0, mode="clip")
        if self.outlook:
            self.outlook.add_to(self.vectors, pairs, mean, variance, cuts)
        if self.times and np.count_nonzero(pairs.time != NO_TIME):
            for effect in self.times:
                effect.add_to(pairs, mean, variance)
        else:
            variance += self._variance_of_times
        if self.spread != 1:
            mean *= self.spread
            variance *= self.spread**2
        return Scores(mean + self.offset, variance, cuts)

    @cached_property
    def population(self) -> Population:
        """What a new person's vector is drawn from."""
        users = self.vectors.users
        return self.former_users or Population(users.mean(axis=0), np.cov(users.T, bias=True))

    @cached_property
    def of_unknown_user(self) -> Scores:
        """With every item, at no time and without the outlook."""
        items = np.arange(len(self.vectors.items))
        pairs = Pairs.of(np.full(len(items), len(self.vectors.users) - 1), items)
        return replace(self, outlook=None).score(pairs)

    @cached_property
    def _thresholds(self) -> Array:
        return np.empty((1, 0), np.float32) if self.thresholds is None else self.thresholds

    @cached_property
    def _variance_of_times(self) -> float:
        return sum(float(effect.variance[-1]) for effect in self.times)

    @cached_property
    def _worth(self) -> Array:
        return np.array(self.levels)

    def rating(self, scores: Scores) -> Array:
        """The expected rating."""
        if self.thresholds is None:
            return scores.mean
        return np.asarray(np.einsum("nj,j->n", level_chances(*scores), self._worth))

    def quantiles(self, scores: Scores, chances: Array) -> Array:
        """The value that each rating (row) stays within with each chance (column)."""
        if self.thresholds is None:
            deviation = np.sqrt(scores.variance + self.spread**2 / self.noise_precision)
            return np.asarray(scores.mean[:, None] + deviation[:, None] * ndtri(chances))
        of_level = level_chances(*scores)
        up_to = np.cumsum(of_level, axis=1)
        level = (up_to[:, :-1, None] < chances).sum(axis=1)
        if self.within is None:
            return np.asarray(self._worth[level])
        own, end = (np.take_along_axis(table, level, axis=1) for table in (of_level, up_to))
        share, knots = (1 - (end - chances) / (own + 1e-12)).clip(0, 1), self.within.shape[1]
        values = self.within.ravel()
        return np.asarray(
            np.interp(level * knots + share * (knots - 1), range(len(values)), values)
        )
