"""Time effects: one for each user or item and period, with a variance for each length of period."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from recsys_core import (
    DAY,
    NO_TIME,
    Array,
    Dataset,
    Pairs,
    fast_kernel,
    find,
    map_spans,
    over_rows,
    plural,
    spans,
    totals,
    track,
)
from recsys_plugins.predictors.factors.priors import HELD_PRECISION, draw_precision

PERIODS = {"user": (1, 60, 600, DAY, 30 * DAY), "item": (30 * DAY, 360 * DAY)}
"""Each length is a multiple of the one before, so that the periods nest."""
_UNITS = (DAY, "day"), (60, "minute"), (1, "second")
_BITS = 35  # of a key, for the period
_DRIFT_HALF_LIFE, _DRIFT_SHRINK = 40, 8  # numbers of ratings


def _keys(pairs: Pairs, side: str, seconds: int) -> Array:
    keys = (getattr(pairs, side).astype(np.int64) << _BITS) + pairs.time // seconds
    return np.where(pairs.time == NO_TIME, NO_TIME, keys)


def _owners(keys: Array) -> Array:
    return np.asarray((keys + (1 << _BITS - 1)) >> _BITS)


def _period_starts(keys: Array, seconds: int) -> Pairs:
    owner = _owners(keys)
    return Pairs(owner, owner, (keys - (owner << _BITS)) * seconds)


def _distinct(keys: Array) -> Array:
    keys = np.sort(keys)
    return np.asarray(keys[np.append(True, keys[1:] != keys[:-1]) & (keys != NO_TIME)])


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
        """The name in explanations, such as "user × 10 minutes"."""
        size, unit = next(unit for unit in _UNITS if self.seconds % unit[0] == 0)
        return f"{self.side} × {plural(self.seconds // size, unit)}"

    def add_to(self, pairs: Pairs, score: Array, variance: Array) -> None:
        """Add the effect of each pair's period, and its variance, in place."""
        fitted = self.seconds, self._start, self.keys, self.mean, self.variance
        _add_effects(getattr(pairs, self.side), pairs.time, *fitted, score, variance)

    @property
    def owners(self) -> Array:
        """The user or the item of each period."""
        return _owners(self.keys)

    def at(self, keys: Array) -> Array:
        """Where each of these periods has its mean and variance. An unseen one has -1."""
        return find(self.keys, keys)

    def without_periods(self) -> TimeEffect:
        """As if training had seen none: all that stays is how much an effect varies."""
        unseen = {"mean": self.mean[-1:].copy(), "variance": self.variance[-1:].copy()}
        return TimeEffect(self.side, self.seconds, np.empty(0, np.int64), **unseen)

    @cached_property
    def _start(self) -> Array:
        """Where each owner's keys start. The last owner stands for all that have none after it."""
        owners = np.arange(int(_owners(self.keys[-1:]).max(initial=0)) + 3)
        return np.asarray(np.searchsorted(self.keys, (owners << _BITS) - (1 << _BITS - 1)))


class Term:
    """One length of period while sampling. It sees cells, the shortest periods, not ratings."""

    unknowns = "effect", "mean", "precision", "_total", "_total_precision", "_kept"

    def __init__(self, side: str, seconds: int, cell_keys: Array, cell_counts: Array) -> None:
        self.side, self.seconds, self.keys = side, seconds, _distinct(cell_keys)
        self.group = np.searchsorted(self.keys, cell_keys).astype(np.int32)
        self._cell_counts = cell_counts
        self.counts = _group_sums(self.group, cell_counts, len(self.keys))
        self.effect, self.mean, self._total = np.zeros((3, len(self.keys)), np.float32)
        self.precision, self._total_precision, self._kept = 2 * HELD_PRECISION, 0.0, 0

    def draw(
        self, cell_sums: Array, change: Array, noise_precision: float, random: np.random.Generator
    ) -> None:
        """New effects. Each cell's sum of residuals follows, and its `change` is added to."""
        cells = self.group, self._cell_counts, cell_sums, change
        sums = _group_sums(self.group, cell_sums, len(self.keys))
        noise = random.standard_normal(len(sums), np.float32)
        periods = sums, self.counts, noise, self.mean, self.effect
        squares = _draw_effects(*periods, np.float32(noise_precision), np.float32(self.precision))
        _move_cells(*cells, sums)
        self.precision = float(draw_precision(len(sums), squares, random))

    def keep(self) -> None:
        """Count the latest conditional means and precision towards their averages."""
        self._total += self.mean
        self._total_precision += self.precision
        self._kept += 1

    @property
    def average(self) -> Array:
        """Each effect's mean over the kept sweeps."""
        return self._total / self._kept

    def fitted(self, noise_precision: float) -> TimeEffect:
        """The kept sweeps' mean effects, with the variance of an effect given all else."""
        counts, mean = np.pad(self.counts, (0, 1)), np.pad(self.average, (0, 1))
        variance = 1 / (noise_precision * counts + self._total_precision / self._kept)
        return TimeEffect(self.side, self.seconds, self.keys, mean, variance)


class Periods:
    """One side's terms, which share a single pass over the ratings."""

    def __init__(self, train: Dataset, order: Array, side: str, lengths: list[int]) -> None:
        shortest, pieces = lengths[0], (len(train), 1 << 20)

        def distinct(span: slice) -> Array:
            return _distinct(_keys(train.pairs[span], side, shortest))

        def locate(span: slice) -> None:
            self.cell[span] = find(keys, _keys(train.pairs[order[span]], side, shortest))

        keys = _distinct(np.concatenate(list(map_spans(distinct, *pieces))))
        self.cell = np.empty(len(train), np.int32)  # -1 for a rating without a time
        list(track(map_spans(locate, *pieces), f"Grouping by {side} and time", len(train) >> 20))
        self.counts = _group_sums(self.cell, np.ones(len(train), np.float32), len(keys))
        starts = _period_starts(keys, shortest)
        self.terms = [Term(side, n, _keys(starts, side, n), self.counts) for n in lengths]

    def draw(self, residual: Array, noise_precision: float, random: np.random.Generator) -> None:
        """Draw each term in turn, and take their joint change off `residual`."""
        sums = _group_sums(self.cell, residual, len(self.counts))
        change = np.zeros(len(sums) + 1, np.float32)
        for term in self.terms:
            term.draw(sums, change, noise_precision, random)
        over_rows(_subtract, len(residual), residual, self.cell, change)

    def start_from(
        self, fitted: list[TimeEffect], residual: Array, random: np.random.Generator
    ) -> None:
        """Draw the periods that an earlier fit saw around its effects, and take them off."""
        earlier = {(effect.side, effect.seconds): effect for effect in fitted}
        change = np.zeros(len(self.counts) + 1, np.float32)
        for term in self.terms:
            if old := earlier.get((term.side, term.seconds)):
                at = old.at(term.keys)
                noise = random.standard_normal(len(at), np.float32) * (at >= 0)
                term.effect[:] = old.mean[at] + np.sqrt(old.variance[at]) * noise
                term.precision = 1 / float(old.variance[-1])
                change[:-1] += term.effect.take(term.group)
        over_rows(_subtract, len(residual), residual, self.cell, change)

    def drift(self, size: int) -> tuple[Array, Array]:
        """Each row's shrunk mean of the effects on its latest ratings, and the last one's time.

        Without dated ratings, both are 0.
        """
        shortest = self.terms[0]
        ends = np.cumsum(totals(_owners(shortest.keys), size, self.counts))
        averages = [term.average for term in self.terms]
        last, (sums, weights) = np.zeros(size, np.int64), np.zeros((2, size))
        before = 0.0  # the ratings in earlier spans
        for span in spans(len(self.counts)):
            cells, own = _period_starts(shortest.keys[span], shortest.seconds), self.counts[span]
            last[cells.user] = cells.time  # each row's cells are in order of time
            up_to = before + np.cumsum(own, dtype=float)
            later, before = (ends[cells.user] - up_to).astype(np.float32), up_to[-1]
            weight = 0.5 ** (later / _DRIFT_HALF_LIFE) - 0.5 ** ((later + own) / _DRIFT_HALF_LIFE)
            weight *= np.float32(_DRIFT_HALF_LIFE / np.log(2))  # the sum over a cell's ratings
            terms = zip(self.terms, averages, strict=True)
            effect = sum(average.take(term.group[span]) for term, average in terms)
            sums += totals(cells.user, size, weight * effect)
            weights += totals(cells.user, size, weight)
        return (sums / (weights + _DRIFT_SHRINK)).astype(np.float32), last


def periods(train: Dataset, order: Array) -> list[Periods]:
    """With the lengths that the times can tell apart: dates say nothing of minutes."""
    if not train.has_times:
        return []
    times = train.pairs.time[:: 1 + len(train) // 100_000]
    times = times[times != NO_TIME]
    step = min(int(np.gcd.reduce(times - times[:1], initial=0)) or DAY, DAY)
    return [
        Periods(train, order, side, [n for n in lengths if n >= step])
        for side, lengths in PERIODS.items()
    ]


@fast_kernel
def _add_effects(
    owners: Array,
    times: Array,
    seconds: int,
    start: Array,
    keys: Array,
    means: Array,
    variances: Array,
    score: Array,
    variance: Array,
) -> None:
    for n in range(len(owners)):
        owner, at = min(owners[n], len(start) - 2), len(keys)
        if times[n] != NO_TIME:
            # Halve the owner's keys, without a branch that depends on them.
            key = (np.int64(owners[n]) << _BITS) + times[n] // seconds
            first, count = start[owner], start[owner + 1] - start[owner]
            while count > 1:
                first += count // 2 * (keys[np.uint64(first + count // 2)] <= key)
                count -= count // 2
            at = first if count and keys[first] == key else at
        score[n] += means[at]
        variance[n] += variances[at]


@fast_kernel
def _draw_effects(
    sums: Array,
    counts: Array,
    noise: Array,
    mean: Array,
    effect: Array,
    noise_precision: np.float32,
    prior_precision: np.float32,
) -> float:
    """From each period's Gaussian conditional. `sums` is left holding how far each effect moved.

    Returns the new effects' sum of squares.
    """
    squares = 0.0
    for n in range(len(sums)):
        precision = noise_precision * counts[n] + prior_precision
        mean[n] = noise_precision * (sums[n] + counts[n] * effect[n]) / precision
        drawn = mean[n] + noise[n] / np.sqrt(precision)
        sums[n], effect[n] = drawn - effect[n], drawn
        squares += drawn * drawn
    return squares


@fast_kernel
def _move_cells(group: Array, counts: Array, sums: Array, change: Array, moved: Array) -> None:
    for n in range(len(group)):
        step = moved[np.uint32(group[n])]
        sums[n] -= counts[n] * step
        change[n] += step


def _group_sums(group: Array, values: Array, size: int) -> Array:
    sums = np.zeros(size + 1, np.float32)  # the last takes group −1: ratings without a time
    _add_to_groups(group, values, sums)
    return sums[:size]


@fast_kernel
def _add_to_groups(group: Array, values: Array, sums: Array) -> None:
    for n in range(len(group)):
        sums[group[n]] += values[n]


@fast_kernel
def _subtract(first: int, stop: int, values: Array, group: Array, change: Array) -> None:
    for n in range(np.uint64(first), np.uint64(stop)):
        values[n] -= change[group[n]]
