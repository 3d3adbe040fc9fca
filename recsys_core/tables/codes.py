"""Numbers among the ratings that are none: codes for "not rated", and stray typos."""

from collections.abc import Iterable
from itertools import product

import numpy as np

from recsys_core.data.arrays import Array, map_spans
from recsys_core.data.scale import MOST_LEVELS, as_written, even_steps
from recsys_core.runtime.errors import BadValue, Option
from recsys_core.tables.options import ReadOptions

_SAMPLE = 200_000
_DWARFS = 4


def count_levels(rating: Array) -> dict[float, int]:
    """How often each number occurs, in rising order. Of many ratings, only the ends are exact."""
    if not len(rating):
        return {}
    stride = len(rating) // _SAMPLE + 1
    sample = np.sort((own := rating[::stride])[~np.isnan(own)])
    # The sample stands for the usual values. Those beyond them, or all of a few, are counted.
    edge = len(sample) // 200
    low, high = sample[[edge, -1 - edge]] if stride > 1 and len(sample) else (np.inf, np.inf)
    usual = sample[(sample >= low) & (sample <= high)]

    def unusual(span: slice) -> Array:
        piece = rating[span]
        return np.asarray(piece[(piece < low) | (piece > high)])

    beyond = np.concatenate(list(map_spans(unusual, len(rating))))
    levels, which = np.unique(np.append(usual, beyond), return_inverse=True)
    counts = np.bincount(which, np.repeat([stride, 1], [len(usual), len(beyond)]))
    # On a continuous scale, the values between the ends matter only by their number.
    kept = np.flatnonzero(np.minimum(np.arange(len(levels)), np.arange(len(levels))[::-1]) < 60)
    return dict(zip(as_written(levels[kept]), counts[kept].astype(int).tolist(), strict=True))


def find_codes(counts: dict[float, int]) -> list[float]:
    """A repeated value cut off from the scale, or a 0 that dwarfs the ratings just above it."""
    apart = _cut_off(counts)
    rest = {level: count for level, count in counts.items() if level not in apart}
    if len(rest) < 3:
        return []
    # A few ratings can leave wide gaps in a real scale, but seldom beside these numbers.
    usual = [level for level in apart if level <= 0 or set(f"{level:g}") <= {"9", "."}]
    low, high = min(rest), max(rest)
    unusual = [x for x in apart if x - high > 2 * (high - low) and sum(rest.values()) >= 30]
    codes = [level for level in {*usual, *unusual} if counts[level] > 1]
    return sorted(codes + [0.0] * _zero_dwarfs(rest))


def check_strays(counts: dict[float, int], bounds: list[float], *, repeated: bool) -> None:
    """Refuse a rating outside the bounds or, without any, far off the steps of all the others.

    One that occurs several times is refused only if `repeated`.
    """
    if bounds:
        outside = [level for level in counts if not bounds[0] <= level <= bounds[1]]
        strays, scale = outside, bounds
    else:
        strays = [level for level in _strays(counts) if repeated or counts[level] == 1]
        scale = [level for level in counts if level not in strays]
    for stray in strays:
        raise _off_scale(stray, "the others'", scale[0], scale[-1])


def by_precedent(levels: Iterable[float], options: ReadOptions) -> list[float]:
    """The codes among a model's new ratings: its own, and any given. A stray rating is refused."""
    assert options.precedent is not None
    scale, codes = options.precedent.scale, {*options.precedent.codes, *(options.codes or ())}
    low, high = options.bounds or scale.reach
    for level in levels:
        if not (low <= level <= high or level in codes):
            raise _off_scale(level, "the model's", *(options.bounds or (scale.low, scale.high)))
    return sorted(codes)


def _off_scale(stray: float, whose: str, low: float, high: float) -> BadValue:
    wider = f"{min(low, stray):g}:{max(high, stray):g}"
    return BadValue(
        f"the rating {stray:g} is off {whose} scale of {low:g} to {high:g}. "
        f'Correct it, or give {Option("missing", f"{stray:g}")} if it means "not rated", '
        f"or admit it with {Option('scale', wider)}.",
        repr(stray),
    )


def _cut_off(counts: dict[float, int]) -> list[float]:
    """Up to three values at each end that stand far from the rest, or below it in sign."""
    levels = list(counts)
    for below, above in sorted(product(range(4), repeat=2), key=sum, reverse=True):
        if len(rest := levels[below : max(len(levels) - above, 0)]) < 2:
            continue
        low, high, span = levels[:below], levels[len(levels) - above :], rest[-1] - rest[0]
        far_above = not high or high[0] - rest[-1] > span * (3 if high[1:] else 1)
        far_below = not low or (low[-1] <= 0 and rest[0] - low[-1] > span)
        negative = (
            len(low) == 1 and low[0] < 0 and (rest[0] > 0 or (rest[0] == 0 and rest[-1] >= 5))
        )
        if (far_above or (high == [9] and rest[-1] <= 5)) and (far_below or negative):
            return low + high
    return []


def _zero_dwarfs(counts: dict[float, int]) -> bool:
    levels = list(counts)
    steps = even_steps(np.array(levels))
    if levels[0] != 0 or len(levels) < 4 or steps is None or len(steps) > 11:
        return False
    zeros, first, second = (counts.get(step, 0) for step in steps[:3].tolist())
    # Where the counts fall from 0 on at one rate, 0 is just the commonest answer.
    falls_alike = zeros / (first + 1) < 3 * first / (second + 1)
    return zeros >= max(_DWARFS * (first + second) / 2, 5) and not falls_alike


def _strays(counts: dict[float, int]) -> list[float]:
    levels = list(counts)
    repeated = [level for level in levels if counts[level] > 2]
    above = [level for level in levels if repeated and level > repeated[-1]]
    for apart in filter(
        None, (_cut_off(counts), above, levels[-1:], levels[:1] * (levels[0] <= 0))
    ):
        rest = [level for level in levels if level not in apart]
        if len(rest) < 2 or (steps := even_steps(np.array(rest))) is None:
            continue
        step, total, found = steps[1] - steps[0], sum(map(counts.__getitem__, rest)), []
        for level in apart:
            end = rest[-1] if level > rest[-1] else rest[0]
            gap = abs(level - end) / step
            # The nearer it is, the more ratings it takes to show that the scale ends before it.
            far = gap > len(steps) - 1 or level < 0 < end
            near = len(rest) > 2 and counts[end] >= (20 if gap > 1.5 else 1000)
            shown = total >= 20 if far else near
            rare = counts[level] == 1 or (far and total >= 100 * counts[level])
            if len(steps) + gap > 2 * MOST_LEVELS or (rare and shown):
                found.append(level)
        if found:
            return found
    # One that lies between the steps, as 4.7 does among whole stars, would make the scale uneven.
    once = [level for level in levels if counts[level] == 1]
    if len(once) == 1 and sum(counts.values()) >= 100 and even_steps(np.array(levels)) is None:
        rest = [level for level in levels if level not in once]
        return once if len(rest) > 2 and even_steps(np.array(rest)) is not None else []
    return []
