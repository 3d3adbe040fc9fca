"""How far a pair's score may be from its mean."""

from dataclasses import dataclass, replace

import numpy as np

from recsys_core import Array, Pairs, fast_kernel
from recsys_plugins.predictors.factors.layout import Side
from recsys_plugins.predictors.factors.vectors import Vectors

_WATCHED, _CALIBRATION_BINS = 4000, 10


@dataclass(frozen=True)
class Uncertainty:
    """Of the score. Each row has its bias's variance, its factors', and its factors' size.

    For independent factors, Var(u·v) = Var(u)·E(v)² + Var(v)·E(u)² + Var(u)·Var(v). The last term
    is nearly all of it for a factor that the data does not need, whose mean is 0. With a factor's
    size taken as E² + Var/2, the whole is Var(u)·size(v) + Var(v)·size(u).
    """

    users: Array
    items: Array
    calibration: Array | None = None
    """Two rows: what that formula gives, and the variance that the samples then had."""

    def variance(self, pairs: Pairs) -> Array:
        """Of each pair's score, without time effects, in the units of the latent scale."""
        out = np.empty(len(pairs))
        _variances(pairs.user, pairs.item, self.users, self.items, out)
        return out if self.calibration is None else np.interp(out, *self.calibration)

    def calibrated(self, pairs: Pairs, drawn: Array) -> Uncertainty:
        """Held to the variance of these pairs' scores from sweep to sweep.

        The formula overstates it: users' vectors can move as the items' move back, with no
        change in any score. Past these pairs, as for a new user, that excess stays as it is.
        """
        stated = self.variance(pairs)
        bins = np.array_split(np.argsort(stated, kind="stable"), _CALIBRATION_BINS)
        knots = np.array([[own[rows].mean() for rows in bins] for own in (stated, drawn)])
        knots = np.maximum.accumulate(knots, axis=1)
        return replace(self, calibration=np.column_stack([[0, 0], knots, knots[:, -1] + 1e6]))


@fast_kernel
def _variances(user: Array, item: Array, users: Array, items: Array, out: Array) -> None:
    bias, factors, size = 0, 1, 2
    for n in range(len(out)):
        u, i = user[n], item[n]
        out[n] = users[u, bias] + items[i, bias]
        out[n] += users[u, factors] * items[i, size] + items[i, factors] * users[u, size]


class Watched:
    """The scores of some random pairs from sweep to sweep, to learn how much scores really vary."""

    unknowns = "sums", "sweeps"

    def __init__(self, users: Side, items: Side, random: np.random.Generator) -> None:
        """Half of the rows are picked as ratings pick them, and half evenly, to have rare ones."""

        def picked(side: Side) -> Array:
            chances = side.counts / side.start[-1] + 1 / len(side)
            return random.choice(len(side), _WATCHED, p=chances / chances.sum())

        self._rows = Pairs.of(picked(users), picked(items))
        user, item = np.flatnonzero(users.rated), np.flatnonzero(items.rated)
        self.pairs = Pairs.of(user[self._rows.user], item[self._rows.item])
        self.sums, self.sweeps = np.zeros((2, _WATCHED)), 0

    def add(self, drawn: Vectors) -> None:
        """Count one sweep's vectors, of the rows with ratings."""
        score = drawn.scores(self._rows)
        self.sums += score, np.square(score)
        self.sweeps += 1

    @property
    def variance(self) -> Array:
        """Of each pair's score."""
        mean, square = self.sums / self.sweeps
        return np.asarray(square - np.square(mean)).clip(0)
