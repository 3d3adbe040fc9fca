"""The Gibbs sampler of `bayes`. `Sampler.sweep` is its list of steps."""

from functools import partial
from typing import Any

import numpy as np

from recsys_core import Array, Dataset, map_spans, side_by_side
from recsys_plugins.predictors.factors.instructions import aligned_zeros
from recsys_plugins.predictors.factors.layout import Side, density, sides
from recsys_plugins.predictors.factors.links import Link
from recsys_plugins.predictors.factors.posterior import Posterior
from recsys_plugins.predictors.factors.priors import HELD_SWEEPS, Features, Prior, draw_precision
from recsys_plugins.predictors.factors.probit import Probit
from recsys_plugins.predictors.factors.row_update import update_rows
from recsys_plugins.predictors.factors.times import Periods, periods
from recsys_plugins.predictors.factors.traits import Traits
from recsys_plugins.predictors.factors.uncertainty import Watched
from recsys_plugins.predictors.factors.vectors import Vectors

_CG_STEPS = 4
_OVERSHOOT = 0.7
_DENSE, _WAIT = 40, 4
"""Ratings in a row. They pin it down, so that the priors' weights, the thresholds and the items'
time effects, which cost more than all else, are drawn only once in this many sweeps."""


class Block:
    """The users' or the items' vectors, with their prior."""

    unknowns = "vectors", "_noise", "random"

    def __init__(
        self, side: Side, partners: Side, traits: Traits, rank: int, random: np.random.Generator
    ) -> None:
        self.side, self.traits, self.random = side, traits, random
        self.prior = Prior(Features(side, partners, traits), rank + 1, _CG_STEPS)
        self._vectors = aligned_zeros(len(side), rank + 1)
        self.means = self.vectors
        """The conditional means of the latest draw, which vary less than the draw itself."""
        self._noise = random.standard_normal(self.vectors.shape, np.float32)
        self.follow(np.zeros(len(side.rated)))

    @property
    def vectors(self) -> Array:
        """The latest draw. New values are copied in, so that its place stays aligned."""
        return self._vectors

    @vectors.setter
    def vectors(self, values: Array) -> None:
        self._vectors[:] = values

    def follow(self, newcomers: Array) -> None:
        """Have `moments` tell how newcomers differ. These are each index's share of them."""
        self._newcomers = newcomers[self.side.rated].astype(np.float32)
        self._their_traits = self.traits.mean_if_unrated(newcomers)

    def draw(self, others: Block, residual: Array, precision: float, overshoot: float) -> None:
        """New vectors given the other side's. `residual` follows, and `precision` is its own."""
        self.means = self._noise
        rows, prior = (self.side, self.vectors), (self.prior.mean, self.prior.precision)
        update_rows(*rows, others.vectors, residual, *prior, self.means, precision, overshoot)

    def draw_prior(self, weights: bool, settled: bool) -> None:
        """New weights if `weights`, and new precisions once the factors have `settled`."""
        if weights:
            self.prior.draw_weights(self.vectors, self.random, _OVERSHOOT)
        if weights and settled:
            self.prior.draw_scales(self.vectors, self.random)
        if settled:
            self.prior.draw_precisions(self.vectors, self.random)
        # The next draw's noise is made here, where it overlaps with other work.
        self._noise = self.random.standard_normal(self.vectors.shape, np.float32)

    def moments(self) -> tuple[Array, Array]:
        """For every index of the data, this sweep's estimates of the mean and the mean square.

        A further row has the mean by which newcomers exceed what their traits would have said.
        """
        unrated = self.prior.unrated_mean()
        shift = self._newcomers @ self.means - self._their_traits @ self.prior.trait_weights
        squares = np.square(self.vectors), np.square(unrated) + 1 / self.prior.precision
        spread_out = self.side.spread_out
        return spread_out(self.means, unrated, shift), spread_out(*squares, np.square(shift))


class Sampler:
    """One chain. `residual` is each rating's target less its score, in the users' order."""

    unknowns = "residual", "noise_precision", "kept_precisions", "sweeps", "random"

    def __init__(self, train: Dataset, link: Link, rank: int, seed: int) -> None:
        # Steps that run side by side have streams of their own, so threads cannot change a draw.
        self.random, *streams = np.random.default_rng(seed).spawn(3)
        level = link.level if link.noise == "ordered probit" else None
        users, items, order = sides(train, level)
        self.users = Block(users, items, Traits.of_users(train), rank, streams[0])
        self.items = Block(items, users, Traits.of_items(train), rank, streams[1])
        self.items.vectors[:, 1:] = 0.1 * self.random.standard_normal((len(items), rank))
        self.watched = Watched(users, items, self.random)
        self.periods = periods(train, order)
        self.times = [term for side in self.periods for term in side.terms]
        self.noise_precision, self.sweeps = 1.0, 0
        self.held_sweeps, self.calm_sweeps = HELD_SWEEPS, 0
        """How many of the first sweeps leave the precisions alone, and do not overshoot."""
        self._wait = _WAIT if density(train) >= _DENSE else 1
        # Thresholds could stretch to any noise, but those of narrow bins take long to do so.
        self._learns_noise = not train.scale.levels or level is None
        self.kept_precisions: list[float] = []
        self.probit: Probit | None = None
        if level is not None:
            self.probit = Probit(users, level[order], len(link.levels))
            self.offset, self.spread = self.probit.start, 1.0
            self.residual = np.full(len(train), -self.offset, np.float32)
        else:
            self.residual = link.targets(train.rating)[order]
            self.offset = float(self.residual.mean(dtype=float))
            self.residual -= np.float32(self.offset)
            self.spread = (_squares(self.residual) / len(train)) ** 0.5 or 1.0
            self.residual /= self.spread

    @property
    def parts(self) -> list[Any]:
        """All that a sweep changes is among the `unknowns` of these."""
        blocks = [self.users, self.items, self.users.prior, self.items.prior]
        return [self, self.watched, *blocks, *self.times, *filter(None, [self.probit])]

    def sweep(self) -> None:
        """Draw the ratings' noise, the users, the items, then the priors and time effects."""
        users, items, residual, random = self.users, self.items, self.residual, self.random
        settled, due = self.sweeps >= self.held_sweeps, self.sweeps % self._wait == 0
        if self.probit:
            self.probit.draw(
                residual, users.vectors, users.prior, random, self.noise_precision, thresholds=due
            )
            if settled and due:
                self.probit.draw_prior(random)
        if self._learns_noise:
            self.noise_precision = float(draw_precision(len(residual), _squares(residual), random))
        overshoot = _OVERSHOOT if self.sweeps >= self.calm_sweeps else 0
        users.draw(items, residual, self.noise_precision, overshoot)
        items.draw(users, residual, self.noise_precision, overshoot)
        priors = [partial(block.draw_prior, due, settled) for block in (users, items)]
        list(side_by_side(*priors, partial(self._draw_times, self.periods[: 2 if due else 1])))
        self.sweeps += 1

    def _draw_times(self, sides: list[Periods]) -> None:
        for side in sides:
            side.draw(self.residual, self.noise_precision, self.random)

    def keep(self, posterior: Posterior) -> None:
        """Count the latest sweep towards the stored model."""
        posterior.add(self.users.moments(), self.items.moments())
        self.kept_precisions.append(self.noise_precision)
        self.watched.add(Vectors(self.users.vectors, self.items.vectors))
        for term in self.times:
            term.keep()
        if self.probit:
            self.probit.keep()


def _squares(values: Array) -> float:
    return float(sum(map_spans(lambda span: np.square(values[span]).sum(dtype=float), len(values))))
