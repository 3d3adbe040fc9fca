"""Moving a distribution over steps to another mean, with the least change."""

import numpy as np

from recsys_core import Array

_NEWTON_STEPS, _LONGEST_STEP = 20, 4.0
_MARGIN = 1e-3  # of the scale: a mean at its very end would leave the other steps no chance


def tilted(chances: Array, levels: Array, means: Array) -> Array:
    """Each row of chances times exp(θ · level), for the θ that gives it this mean."""
    if len(levels) == 1:
        return chances
    position, wanted = ((own - levels[0]) / np.ptp(levels) for own in (levels, means))
    wanted, chances = wanted.clip(_MARGIN, 1 - _MARGIN), chances.clip(1e-12)
    for _ in range(_NEWTON_STEPS):
        mean = chances @ position
        variance = chances @ np.square(position) - np.square(mean)
        step = ((wanted - mean) / (variance + 1e-12)).clip(-_LONGEST_STEP, _LONGEST_STEP)
        chances *= np.exp(step[:, None] * position)
        chances /= chances.sum(axis=1, keepdims=True)
        if np.abs(step).max() < 1e-5:
            break
    return chances
