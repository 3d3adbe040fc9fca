"""Moving a distribution over steps to another mean, with the least change."""

import numpy as np

from recsys_core import Array

_NEWTON_STEPS, _LONGEST_STEP = 100, 8.0
_MARGIN = 1e-3  # of the scale: a mean at its very end would leave the other steps no chance


def tilted(chances: Array, levels: Array, means: Array) -> Array:
    """Each row of chances times exp(θ · level), for the θ that gives it this mean."""
    if len(levels) == 1:
        return chances
    position, wanted = ((own - levels[0]) / np.ptp(levels) for own in (levels, means))
    wanted, chances = wanted.clip(_MARGIN, 1 - _MARGIN), chances.clip(1e-12)
    tilt, low, high = (np.full(len(chances), start) for start in (0.0, -np.inf, np.inf))
    for _ in range(_NEWTON_STEPS):
        mean = chances @ position
        variance = chances @ np.square(position) - np.square(mean)
        if np.abs(wanted - mean).max() < 1e-9:
            break
        # Newton's step, but at most halfway to a θ that is known to go too far.
        low, high = np.where(mean < wanted, tilt, low), np.where(mean > wanted, tilt, high)
        step = ((wanted - mean) / (variance + 1e-12)).clip(-_LONGEST_STEP, _LONGEST_STEP)
        step = step.clip((low - tilt) / 2, (high - tilt) / 2)
        tilt += step
        chances *= np.exp(step[:, None] * position)
        chances /= chances.sum(axis=1, keepdims=True)
    return chances
