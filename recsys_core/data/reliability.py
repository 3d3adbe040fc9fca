"""Stated chances that a rating is at most some value, beside how often it was."""

from dataclasses import dataclass

import numpy as np

from recsys_core.data.arrays import Array
from recsys_core.data.scale import Scale

_BINS = 10


@dataclass(frozen=True)
class Reliability:
    """For each group of statements: their mean chance, the share that came true, their number."""

    stated: Array
    observed: Array
    counts: Array

    @classmethod
    def of_probabilities(cls, actual: Array, probabilities: Array, scale: Scale) -> Reliability:
        """The chances of "at most this step", for all steps but the top one, in ten equal bins."""
        counts, stated, observed = np.zeros((3, _BINS))
        level, at_most = scale.level(actual), np.zeros(len(actual))
        for step in range(len(scale.levels) - 1):
            at_most += probabilities[:, step]
            group = (at_most * _BINS).astype(int).clip(0, _BINS - 1)
            counts += np.bincount(group, minlength=_BINS)
            stated += np.bincount(group, at_most, _BINS)
            observed += np.bincount(group, level <= step, _BINS)
        used = counts > 0
        return cls(stated[used] / counts[used], observed[used] / counts[used], counts[used])

    @classmethod
    def of_quantiles(cls, actual: Array, quantiles: Array, chances: Array) -> Reliability:
        """Each chance, beside the share of ratings that stayed within their quantile.

        Ratings that equal their quantile, as at the ends of a scale, agree with any chance
        between the shares without and with them.
        """
        # In the precision that ratings are stored in, or a rating of 0.1 would not equal 0.1.
        ratings, bounds = actual.astype(np.float32)[:, None], quantiles.astype(np.float32)
        below, within = (ratings < bounds).mean(axis=0), (ratings <= bounds).mean(axis=0)
        return cls(chances, np.clip(chances, below, within), np.full(len(chances), len(actual)))

    @property
    def error(self) -> float:
        """The mean gap between stated and observed, over all statements."""
        return float(np.abs(self.stated - self.observed) @ self.counts / max(self.counts.sum(), 1))
