"""The link from a score to a rating. A scale without steps has three to choose from."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.special import ndtr, ndtri

from recsys_core import Array, Dataset, map_spans, totals

Noise = Literal["ordered probit", "Gaussian, on ranks", "Gaussian"]
_CUTS: dict[Noise, Array] = {
    "ordered probit": np.arange(1, 20) / 20,
    "Gaussian, on ranks": ndtr(np.linspace(-3.2, 3.2, 63)),
}
"""The shares of the ratings at which each kind of noise cuts them into levels."""
_WITHIN = np.linspace(0, 1, 33)
_SAMPLE = 1_000_000
_FENCE = 3  # in widths of the middle 80% of the ratings


@dataclass(frozen=True, eq=False)
class Link:
    """How the ratings stand to the score. Only plain Gaussian noise has no levels."""

    noise: Noise
    level: Array | None = None
    """Of each training rating."""
    worth: Array | None = None
    """What each level adds to an expected rating."""
    within: Array | None = None
    """Evenly spaced quantiles of the ratings in each level, unless the levels are steps."""
    fenced: bool = False
    """Whether `worth` is `without_outliers`."""

    @classmethod
    def of_steps(cls, train: Dataset) -> Link:
        """For a scale with steps."""
        levels = np.array(train.scale.levels)
        if len(levels) == 1:
            return cls("Gaussian")
        return cls("ordered probit", _levels(train.rating, train.scale.level), levels)

    @classmethod
    def of_values(cls, ratings: Array, noise: Noise) -> Link:
        """For any other scale. A value that is common enough gets a level of its own."""
        if noise == "Gaussian":
            return cls(noise)
        values = np.sort(ratings[:: 1 + len(ratings) // _SAMPLE])
        at_cuts = values[(_CUTS[noise] * len(values)).astype(int)]
        common = at_cuts[1:][at_cuts[1:] == at_cuts[:-1]]
        firsts = [np.searchsorted(values, at_cuts), np.searchsorted(values, common, "right")]
        start = np.unique(np.concatenate([[0, len(values)], *firsts]))
        if len(start) < 3:
            return cls("Gaussian")
        level = _levels(ratings, lambda own: np.searchsorted(values[start[1:-1]], own, "right"))
        within = values[start[:-1, None] + (_WITHIN * (np.diff(start)[:, None] - 1)).astype(int)]
        return cls(noise, level, _means(level, ratings), within)

    def without_outliers(self, ratings: Array) -> Link:
        """The same, if far values come at random: their excess is then shared among all levels."""
        if self.level is None:
            return self
        low, high = np.quantile(ratings, [0.1, 0.9])
        fenced = ratings.clip(low - _FENCE * (high - low), high + _FENCE * (high - low))
        excess = ratings.mean(dtype=float) - fenced.mean(dtype=float)
        return replace(self, worth=_means(self.level, fenced) + excess, fenced=True)

    @property
    def levels(self) -> list[float]:
        """Each level's worth, as a model keeps it."""
        return [] if self.worth is None else self.worth.tolist()

    @property
    def shares(self) -> Array:
        """The share of the ratings below each level, and then 1."""
        assert self.level is not None and self.worth is not None
        counts = totals(self.level, len(self.worth))
        return np.append(0, np.cumsum(counts) / len(self.level))

    def targets(self, ratings: Array) -> Array:
        """What Gaussian noise is added to: the ratings, or the normal score of each one's rank."""
        if self.level is None:
            return ratings
        shares = self.shares
        return np.asarray(ndtri((shares[1:] + shares[:-1]) / 2).astype(np.float32)[self.level])


def _levels(ratings: Array, level_of: Callable[[Array], Array]) -> Array:
    parts = map_spans(lambda span: level_of(ratings[span]).astype(np.uint8), len(ratings))
    return np.concatenate(list(parts))


def _means(level: Array, values: Array) -> Array:
    size = int(level.max()) + 1
    return totals(level, size, values) / totals(level, size)
