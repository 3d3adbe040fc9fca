"""Each user's ratings in order of time, and what those near a pair's time say of it."""

from dataclasses import dataclass

import numpy as np

from recsys_core import DAY, NO_TIME, Array, Dataset, Pairs, fast_kernel, over_rows, starts

SCALES = (1.0, 30.0, 300.0, float(DAY))
WITHIN, AFTER, UNTIMED, NEW_USER = REGIMES = range(4)
"""Where a pair stands in its user's history. Nearby ratings help to fill gaps, not to foresee.
A new user arrives after all of the training ratings."""
_NEAREST = 30
_PER_SCALE, _PER_SIDE = 5, 4
_ABSENT = -1e9


@dataclass(frozen=True)
class Timeline:
    """Sparse rows of each user's dated ratings and errors, and when each item was first rated."""

    start: Array
    time: Array
    rating: Array
    error: Array
    item_first: Array
    end: int | None = None
    """The time that the data has reached. State version 1 lacks it, and so knows no new users."""

    @classmethod
    def of(cls, train: Dataset, error: Array) -> Timeline:
        """`error` is each training rating less its baseline."""
        time = train.pairs.time
        timed = np.flatnonzero(time != NO_TIME)
        order = timed[np.lexsort((time[timed], train.user[timed]))]
        first = np.full(train.n_items, np.iinfo(np.int64).max)
        np.minimum.at(first, train.item[timed], time[timed])
        start = starts(np.bincount(train.user[timed], minlength=train.n_users))
        history = time[order], train.rating[order], error[order].astype(np.float32)
        return cls(start, *history, first, train.present)

    def regime(self, pairs: Pairs, new: Array) -> Array:
        """For each pair, one of `REGIMES`. `new` is a mask of those whose user has no ratings."""
        if not len(self.time):
            return np.full(len(pairs), UNTIMED)
        first, stop = self.start[pairs.user], self.start[pairs.user + 1]
        last, untimed = np.where(stop > first, self.time[stop - 1], NO_TIME), pairs.time == NO_TIME
        regime = np.where(untimed, UNTIMED, np.where(pairs.time > last, AFTER, WITHIN))
        if self.end is not None:
            regime[new & (untimed | (pairs.time >= self.end))] = NEW_USER
        return regime

    def features(self, pairs: Pairs, expected: Array) -> Array:
        """`expected` is the members' prediction, which nearby ratings are set against."""
        if not len(self.time):
            return np.empty((len(pairs), 0), np.float32)
        out = np.full(
            (len(pairs), len(SCALES) * _PER_SCALE + 2 * _PER_SIDE + 1), _ABSENT, np.float32
        )
        history = self.start, self.time, self.rating, self.error
        asked = np.ascontiguousarray(pairs.user), np.ascontiguousarray(pairs.time), expected
        over_rows(_nearby, np.arange(len(pairs) + 1) * 20, history, asked, out)
        age = pairs.time.astype(float) - self.item_first[pairs.item]
        out[:, -1] = np.where(pairs.time == NO_TIME, _ABSENT, (age / DAY).clip(-1))
        return out


@fast_kernel
def _first_from(time: Array, begin: int, end: int, now: int) -> int:
    """`np.searchsorted` within a range. That takes several times as long to compile."""
    while begin < end:
        middle = (begin + end) // 2
        begin, end = (middle + 1, end) if time[middle] < now else (begin, middle)
    return begin


@fast_kernel
def _nearby(
    first: int,
    stop: int,
    history: tuple[Array, Array, Array, Array],
    asked: tuple[Array, Array, Array],
    out: Array,
) -> None:
    start, time, rating, error = history
    for n in range(first, stop):
        begin, end, now = start[asked[0][n]], start[asked[0][n] + 1], asked[1][n]
        if now == NO_TIME:
            continue
        before, after = _first_from(time, begin, end, now), _first_from(time, begin, end, now + 1)

        # At each scale: the weight of nearby ratings, their mean and spread, and their mean error.
        for s in range(len(SCALES)):
            weight = total = squares = errors = 0.0
            for at in range(max(begin, before - _NEAREST), min(end, after + _NEAREST)):
                distance = abs(time[at] - now) / SCALES[s]
                if distance < 10:
                    w, departure = np.exp(-distance), rating[at] - asked[2][n]
                    weight, errors = weight + w, errors + w * error[at]
                    total, squares = total + w * departure, squares + w * departure**2
            own = out[n, s * _PER_SCALE :]
            own[0], own[1], own[2] = weight, total / (weight + 0.5), errors / (weight + 0.5)
            if weight > 0:
                # Trees would split on rounding error, which differs from one machine to the next.
                spread = squares / weight - (total / weight) ** 2
                own[3], own[4] = total / weight, spread if spread > 1e-9 * squares / weight else 0.0

        # On each side: how many ratings there are, and the nearest one.
        for side, (count, at) in enumerate(((before - begin, before - 1), (end - after, after))):
            own = out[n, len(SCALES) * _PER_SCALE + side * _PER_SIDE :]
            own[0] = count
            if count:
                own[1], own[2], own[3] = abs(time[at] - now), rating[at] - asked[2][n], error[at]
