"""The standard normal distribution from tables, several times quicker than its formulas."""

import numpy as np
from scipy.special import ndtr, ndtri

from recsys_core import Array, fast_kernel

_EDGE, _STEPS = 7.0, 256
_CDF = ndtr(np.arange(-_EDGE * _STEPS, _EDGE * _STEPS + 2) / _STEPS)
_QUANTILES = ndtri(np.linspace(0, 1, 4097).clip(1e-4, 1 - 1e-4))


@fast_kernel
def _interpolate(table: Array, position: float) -> float:
    at = np.uint32(position)
    return float(table[at] + (position - at) * (table[at + np.uint32(1)] - table[at]))


@fast_kernel
def cdf(x: float) -> float:
    """Φ(x), to within 10⁻⁶."""
    return _interpolate(_CDF, (min(max(x, -_EDGE), _EDGE) + _EDGE) * _STEPS)


@fast_kernel
def quantile(p: float) -> float:
    """The inverse of `cdf`."""
    if 0.01 < p < 0.99:
        return _interpolate(_QUANTILES, p * 4096)
    below, above = 0, len(_CDF) - 1  # in the tails, search the other table
    while above - below > 1:
        middle = (below + above) // 2
        below, above = (middle, above) if _CDF[middle] < p else (below, middle)
    return float(
        (above - (_CDF[above] - p) / (_CDF[above] - _CDF[below] + 1e-300)) / _STEPS - _EDGE
    )


def level_chances(score: Array, variance: Array, cuts: Array) -> Array:
    """P(level j) = Φ((cutⱼ₊₁ − score)/σ) − Φ((cutⱼ − score)/σ), where σ² = 1 + variance."""
    chances = np.empty((len(score), cuts.shape[1] + 1))
    _level_chances(score, variance, cuts, chances)
    return chances


@fast_kernel
def _level_chances(score: Array, variance: Array, cuts: Array, chances: Array) -> None:
    for n in range(len(score)):
        below, scale = 0.0, 1 / np.sqrt(1 + variance[n])
        for j in range(cuts.shape[1]):
            up_to = max(cdf((cuts[n, j] - score[n]) * scale), below)
            chances[n, j], below = up_to - below, up_to
        chances[n, cuts.shape[1]] = 1 - below
