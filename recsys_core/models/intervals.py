"""The range in which a rating falls with a given chance, by the predictor's own account."""

from numbers import Real

import numpy as np

from recsys_core.data.arrays import Array
from recsys_core.data.dataset import Pairs
from recsys_core.data.scale import Scale
from recsys_core.models.fitted import FittedModel, gives_chances, gives_probabilities, lacks
from recsys_core.plugins.contracts import Predictor
from recsys_core.runtime.errors import Option, RecsysError

_LEAST_TAIL = 1e-15  # a smaller one would round the upper chance to 1


def check_chance(chance: object) -> None:
    """Refuse anything but a number between 0 and 1."""
    if not (isinstance(chance, Real) and 0 < float(chance) < 1):
        shown = f"{chance:g}" if isinstance(chance, float) else repr(chance)
        raise RecsysError(
            f"the interval needs a chance above 0 and below 1, not {shown}. "
            f"For 90%, give {Option('interval', 0.9)}."
        )


def check_gives_intervals(predictor: Predictor, scale: Scale) -> None:
    """Refuse a predictor that does not say how sure it is on this scale."""
    if not gives_chances(predictor, scale):
        raise lacks(predictor, f"intervals on the scale {scale}")


def intervals(model: FittedModel, pairs: Pairs, chance: float) -> tuple[Array, Array]:
    """Each pair's low and high end, which both belong to the interval."""
    scale, levels = model.scale, np.array(model.scale.levels)
    check_gives_intervals(model.predictor, scale)
    if gives_probabilities(model.predictor, scale):
        first, last = shortest_runs(model.probabilities(pairs), chance)
        return levels[first], levels[last]
    tail = max((1 - chance) / 2, _LEAST_TAIL)
    low, high = np.sort(model.quantiles(pairs, np.array([tail, 1 - tail])), axis=1).T
    if not scale.levels:
        return low, high
    # Outwards, so that no chance is lost. An end that is a step but for rounding stays there.
    rounding = 1e-6 * (scale.high - scale.low)
    first = np.searchsorted(levels[1:], low + rounding, side="right")
    last = np.searchsorted(levels[:-1], high - rounding)
    return levels[first], levels[last]


def shortest_runs(probabilities: Array, chance: float) -> tuple[Array, Array]:
    """For each row, the first and last column of the shortest run that holds the chance.

    Of equally short runs, it is the likeliest.
    """
    rows, steps = probabilities.shape
    first, last = np.zeros(rows, int), np.full(rows, steps - 1)
    below = np.pad(probabilities.cumsum(axis=1), ((0, 0), (1, 0)))
    unsettled = np.arange(rows)
    for length in range(1, steps):
        held = below[:, length:] - below[:, :-length]
        enough = held.max(axis=1) >= chance
        start = held[enough].argmax(axis=1)
        first[unsettled[enough]], last[unsettled[enough]] = start, start + length - 1
        unsettled, below = unsettled[~enough], below[~enough]
    return first, last
