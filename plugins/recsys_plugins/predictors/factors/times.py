"""Time effects: one for each user or item and period, with a variance for each length of period."""

from dataclasses import dataclass

import numpy as np

from recsys_core import DAY, NO_TIME, Array, Dataset, Pairs, fast_kernel, find, plural, spans
from recsys_plugins.predictors.factors.priors import HELD_PRECISION, draw_precision

PERIODS = (
    *(("user", seconds) for seconds in (1, 60, 600, DAY, 30 * DAY)),
    *(("item", seconds) for seconds in (30 * DAY, 365 * DAY)),
)
_UNITS = (DAY, "day"), (60, "minute"), (1, "second")


def _keys(pairs: Pairs, side: str, seconds: int) -> Array:
    keys = (getattr(pairs, side).astype(np.int64) << 34) + pairs.time // seconds
    return np.where(pairs.time == NO_TIME, NO_TIME, keys)


@dataclass(frozen=True)
class TimeEffect:
    """The fitted effects of one length of period."""

    side: str
    seconds: int
    keys: Array
    mean: Array
    """With a last entry for a period that training never saw: 0."""
    variance: Array

    @property
    def label(self) -> str:
        size, unit = next(unit for unit in _UNITS if self.seconds % unit[0] == 0)
        return f"{self.side} × {plural(self.seconds // size, unit)}"

    def locate(self, pairs: Pairs) -> Array:
        return find(self.keys, _keys(pairs, self.side, self.seconds))


class TimeTerm:
    """One length of period while sampling."""

    def __init__(self, train: Dataset, order: Array, side: str, seconds: int) -> None:
        self.side, self.seconds = side, seconds
        pieces = list(spans(len(train), 1 << 22))
        keys = np.concatenate(
            [np.unique(_keys(train.pairs[s], side, seconds), return_counts=True)[0] for s in pieces]
        )
        self.keys = np.unique(keys[keys != NO_TIME], return_counts=True)[0]
        self.group = np.empty(len(train), np.int32)  # -1 for a rating without a time
        for span in pieces:
            self.group[span] = find(self.keys, _keys(train.pairs[order[span]], side, seconds))
        self.counts = _group_sums(self.group, np.ones(len(train), np.float32), len(self.keys))
        self.effect: Array = np.zeros(len(self.keys), np.float32)
        self.precision = 2 * HELD_PRECISION
        self.mean = self.effect
        self._total, self._total_precision, self._kept = (
            np.zeros(len(self.keys), np.float32),
            0.0,
            0,
        )

    def draw(self, residual: Array, noise_precision: float, random: np.random.Generator) -> None:
        sums = _group_sums(self.group, residual, len(self.keys)) + self.counts * self.effect
        precision = noise_precision * self.counts + self.precision
        self.mean = noise_precision * sums / precision
        effect = self.mean + random.standard_normal(len(sums), np.float32) / np.sqrt(precision)
        _subtract(residual, self.group, np.append(effect - self.effect, np.float32(0)))
        self.effect = effect
        self.precision = float(draw_precision(len(effect), np.sum(np.square(effect)), random))

    def keep(self) -> None:
        self._total += self.mean
        self._total_precision += self.precision
        self._kept += 1

    def fitted(self, noise_precision: float) -> TimeEffect:
        counts, mean = np.append(self.counts, 0), np.append(self._total / self._kept, 0)
        variance = 1 / (noise_precision * counts + self._total_precision / self._kept)
        return TimeEffect(
            self.side, self.seconds, self.keys, mean.astype(np.float32), variance.astype(np.float32)
        )


def time_terms(train: Dataset, order: Array) -> list[TimeTerm]:
    """The terms that the times can tell apart: dates say nothing of minutes."""
    if not train.has_times:
        return []
    times = train.pairs.time[:: 1 + len(train) // 100_000]
    times = times[times != NO_TIME]
    step = int(np.gcd.reduce(times - times[:1], initial=0)) or DAY
    return [
        TimeTerm(train, order, side, length) for side, length in PERIODS if length >= min(step, DAY)
    ]


@fast_kernel
def _group_sums(group: Array, values: Array, size: int) -> Array:
    sums = np.zeros(size + 1, np.float32)
    for n in range(len(group)):
        sums[group[n]] += values[n]
    return sums[:size]


@fast_kernel
def _subtract(values: Array, group: Array, change: Array) -> None:
    for n in range(len(group)):
        values[n] -= change[group[n]]
