"""The Gibbs sampler of `bayes`. `Sampler.sweep` is its list of steps."""

from functools import partial

import numpy as np

from recsys_core import Array, Dataset, side_by_side, spans
from recsys_plugins.predictors.factors.layout import Side, sides
from recsys_plugins.predictors.factors.posterior import Posterior
from recsys_plugins.predictors.factors.priors import HELD_SWEEPS, Features, Prior, draw_precision
from recsys_plugins.predictors.factors.probit import Probit
from recsys_plugins.predictors.factors.row_update import update_rows
from recsys_plugins.predictors.factors.times import periods
from recsys_plugins.predictors.factors.traits import Traits

_CG_STEPS = 4
_LARGE = 20_000_000
"""Past this many ratings, the priors' weights take half of a sweep's time, so they wait a turn."""


class Block:
    """The users' or the items' vectors, with their prior."""

    def __init__(
        self, side: Side, partners: Side, traits: Traits, rank: int, random: np.random.Generator
    ) -> None:
        self.side, self.random = side, random
        self.prior = Prior(Features(side, partners, traits), rank + 1, _CG_STEPS)
        self.vectors = np.zeros((len(side), rank + 1), np.float32)
        self.means = self.vectors
        """The conditional means of the latest draw, which vary less than the draw itself."""
        self._noise = random.standard_normal(self.vectors.shape, np.float32)

    def draw(self, others: "Block", residual: Array, precision: float) -> None:
        """New vectors given the other side's. `residual` follows, and `precision` is its own."""
        self.means = self._noise
        prior = self.prior.mean, self.prior.precision
        update_rows(
            self.side, self.vectors, others.vectors, residual, *prior, self.means, precision
        )

    def draw_prior(self, weights: bool, settled: bool) -> None:
        """New weights if `weights`, and new precisions once the factors have `settled`."""
        if weights:
            self.prior.draw_weights(self.vectors, self.random)
        if settled:
            self.prior.draw_precisions(self.vectors, self.random)
        # The next draw's noise is made here, where it overlaps with other work.
        self._noise = self.random.standard_normal(self.vectors.shape, np.float32)

    def moments(self) -> tuple[Array, Array]:
        """For every index of the data, this sweep's estimates of the mean and the mean square."""
        unrated = self.prior.unrated_mean()
        squares = np.square(self.vectors), np.square(unrated) + 1 / self.prior.precision
        return self.side.spread_out(self.means, unrated), self.side.spread_out(*squares)


class Sampler:
    """One chain. `residual` is each rating's target less its score, in the users' order."""

    def __init__(self, train: Dataset, rank: int, seed: int) -> None:
        # Steps that run side by side have streams of their own, so threads cannot change a draw.
        self.random, *streams = np.random.default_rng(seed).spawn(3)
        users, items, order = sides(train)
        self.users = Block(users, items, Traits.of_users(train), rank, streams[0])
        self.items = Block(items, users, Traits.of_items(train), rank, streams[1])
        self.items.vectors[:, 1:] = 0.1 * self.random.standard_normal((len(items), rank))
        self.periods = periods(train, order)
        self.times = [term for side in self.periods for term in side.terms]
        self.noise_precision, self.sweeps = 1.0, 0
        self.probit: Probit | None = None
        self.residual = train.rating[order]
        if len(train.scale.levels) > 1:
            level = [
                train.scale.level(self.residual[span]).astype(np.uint8)
                for span in spans(len(train))
            ]
            self.probit = Probit(users, np.concatenate(level), len(train.scale.levels))
            self.offset, self.spread = self.probit.start, 1.0
            self.residual[:] = -self.offset
        else:
            self.residual -= np.float32(train.mean)
            self.offset, self.spread = train.mean, _mean_square(self.residual) ** 0.5 or 1.0
            self.residual /= self.spread

    def sweep(self) -> None:
        """Draw the ratings' noise, the users, the items, then the priors and time effects."""
        users, items, residual, random = self.users, self.items, self.residual, self.random
        settled = self.sweeps >= HELD_SWEEPS
        weights = len(residual) < _LARGE or self.sweeps % 2 == 0
        if self.probit:
            self.probit.draw(residual, users.vectors, users.prior, random)
            if settled:
                self.probit.draw_prior(random)
        else:
            squares = len(residual) * _mean_square(residual)
            self.noise_precision = float(draw_precision(len(residual), squares, random))
        users.draw(items, residual, self.noise_precision)
        items.draw(users, residual, self.noise_precision)
        steps = (
            partial(users.draw_prior, weights, settled),
            self._draw_times,
            partial(items.draw_prior, weights, settled),
        )
        list(side_by_side(*steps))
        self.sweeps += 1

    def _draw_times(self) -> None:
        for side in self.periods:
            side.draw(self.residual, self.noise_precision, self.random)

    def keep(self, posterior: Posterior) -> None:
        """Count the latest sweep towards the stored model."""
        posterior.add(self.users.moments(), self.items.moments())
        for term in self.times:
            term.keep()
        if self.probit:
            self.probit.keep()


def _mean_square(values: Array) -> float:
    return float(np.mean(np.square(values), dtype=np.float64))
