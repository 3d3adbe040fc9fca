"""Ratings and weights on one footing: how much each says that the person wants more like it."""

from dataclasses import dataclass

import numpy as np

from recsys_core.data.arrays import Array, spans
from recsys_core.data.scale import Scale

# From the lowest rating at 0 to the highest at 1. Two stars of five, or four of ten, still repel.
_POSITIONS, _INTEREST = np.array([(0, 0.35, 0.5, 0.75, 1), (-0.2, 0, 0.5, 0.85, 1.05)])
_LIKED = 0.75
_SAMPLE, _AT_ONCE = 100_000, 1 << 20


@dataclass(frozen=True)
class Interest:
    """Turns values into interest: about 1 for an item that was liked, below 0 for a dislike."""

    low: float
    high: float
    usual_amount: float | None = None
    """The median, if the values are amounts such as plays. More is then never a dislike."""

    @classmethod
    def of(cls, values: Array, scale: Scale, *, is_log: bool) -> Interest:
        """Ratings that crowd the foot of a long scale are taken to be amounts too."""
        if not is_log and (scale.levels or scale.low < 0):
            return cls(scale.low, scale.high)
        some = values[:: len(values) // _SAMPLE + 1]
        median = float(np.median(some[some > 0])) if some.max() > 0 else 1.0
        amounts = is_log or median - scale.low < 0.1 * (scale.high - scale.low)
        return cls(scale.low, scale.high, median if amounts else None)

    @property
    def _foot(self) -> float:
        """Data that has only 4s and 5s has lost its dislikes, so scales start at 1 or below."""
        return min(self.low, 1)

    @property
    def liked(self) -> float:
        """The value to give an item that someone took, when nothing more is known."""
        return self.usual_amount or max(self._foot + _LIKED * (self.high - self._foot), self.low)

    def position(self, ratings: Array) -> Array:
        """Where each rating stands on its scale, from 0 to 1."""
        return (ratings - self._foot) / (self.high - self._foot or 1)

    def __call__(self, values: Array) -> Array:
        """The interest that each value shows, as float32."""
        if len(values) <= _AT_ONCE:
            return self._of_some(values).astype(np.float32)
        interest = np.empty(len(values), np.float32)
        for span in spans(len(values), _AT_ONCE):
            interest[span] = self._of_some(values[span])
        return interest

    def _of_some(self, values: Array) -> Array:
        if self.usual_amount:
            return np.asarray(np.log1p(np.maximum(values, 0)) / np.log1p(self.usual_amount))
        if self.high > self.low:
            return np.asarray(np.interp(self.position(values), _POSITIONS, _INTEREST))
        return np.ones(len(values))
