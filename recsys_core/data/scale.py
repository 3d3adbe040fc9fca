"""The rating scale, as the training data shows it."""

from dataclasses import dataclass

import numpy as np

from recsys_core.data.arrays import Array, spans

MOST_LEVELS = 21


@dataclass(frozen=True)
class Scale:
    """The lowest and highest rating, and the steps between. `levels` is empty if continuous."""

    low: float
    high: float
    levels: list[float]

    @classmethod
    def of(cls, ratings: Array) -> Scale:
        """Up to 21 distinct values are levels, if they are evenly spaced or each is common."""
        low, high = as_written(np.array([ratings.min(), ratings.max()]))
        seen = ratings[:0]
        for piece in map(ratings.__getitem__, spans(len(ratings), 1 << 16)):
            seen = np.union1d(seen, piece[~np.isin(piece, seen)])  # which spares most a sort
            if len(seen) > MOST_LEVELS:
                return cls(low, high, [])
        values = np.array(as_written(seen))
        # An even grid gets its unused steps too: ratings 1, 2 and 5 are on a scale of five.
        if (steps := even_steps(values)) is not None:
            values = steps
        elif len(ratings) < 10 * len(values):
            values = values[:0]
        return cls(low, high, values.tolist())

    def clip(self, ratings: Array) -> Array:
        """Ratings beyond either end are moved to it."""
        # `np.clip` is slow to start, which shows for one rating.
        clipped: Array = np.minimum(np.maximum(ratings, self.low), self.high)
        return clipped

    @property
    def reach(self) -> tuple[float, float]:
        """The ends for a later rating. Few ratings find the very ends of a continuous scale."""
        margin = 0 if self.levels else (self.high - self.low) / 10
        rounding = 1e-6 * max(abs(self.low), abs(self.high))  # the ends were kept as float32
        return self.low - margin - rounding, self.high + margin + rounding

    def level(self, ratings: Array) -> Array:
        """The index in `levels` of the nearest step. Halfway goes up."""
        levels = np.array(self.levels)
        return np.searchsorted((levels[1:] + levels[:-1]) / 2, ratings, side="right")

    def __str__(self) -> str:
        steps = f"{len(self.levels)} levels" if self.levels else "continuous"
        return f"{self.low:g} to {self.high:g} ({steps})"


def even_steps(values: Array) -> Array | None:
    """The even grid of at most 21 steps that these sorted, distinct values lie on, if any."""
    low, high = values[0], values[-1]
    steps = (values - low) / np.diff(values).min(initial=high - low or 1)
    if steps[-1] < MOST_LEVELS and np.allclose(steps, steps.round(), atol=1e-4):
        return np.linspace(low, high, round(steps[-1]) + 1).round(7)
    return None


def as_written(ratings: Array) -> list[float]:
    """Stored ratings as the numbers in the file: float32's 3.7 is 3.7 again."""
    return [float(str(rating)) for rating in ratings]
