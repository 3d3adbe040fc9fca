"""The sampler's last draw, in a small form from which a chain on more data can go on."""

from dataclasses import dataclass

import numpy as np

from recsys_core import Array
from recsys_plugins.predictors.factors.growth import extended
from recsys_plugins.predictors.factors.priors import HELD_PRECISION
from recsys_plugins.predictors.factors.probit import Probit
from recsys_plugins.predictors.factors.row_update import subtract_scores
from recsys_plugins.predictors.factors.sampler import Block, Sampler
from recsys_plugins.predictors.factors.times import TimeEffect

_COMMON_GROUPS = 3  # of weights, which any data has: partners, the constant and activity
_WEIGHT_DRAWS = 3
_LOOSENING = 0.75  # of the way to the precision that a fit starts with
_SETTLING = 2  # sweeps


@dataclass(frozen=True)
class LastVectors:
    """One side's draw. The prior's weights are left out, as the vectors give them back."""

    vectors: Array
    """float16, for every index of the data. Those without ratings have their prior mean."""
    precision: Array
    weight_precision: Array

    @classmethod
    def of(cls, block: Block) -> LastVectors:
        """As the block stands."""
        prior = block.prior
        vectors = block.side.spread_out(block.vectors, prior.unrated_mean())
        return cls(vectors.astype(np.float16), prior.precision, prior.weight_precision)

    def put_into(self, block: Block) -> None:
        """Start a block of the grown data here."""
        prior, rated = block.prior, block.side.rated
        block.vectors = extended(self.vectors, len(rated))[rated]
        # A high precision keeps rows at their prior mean, and they keep it high. Left as it is,
        # one that suited less data would outlast many short chains.
        loosened = self.precision ** (1 - _LOOSENING) * HELD_PRECISION**_LOOSENING
        prior.precision[:] = np.minimum(self.precision, loosened)
        same_groups = len(prior.weight_precision) == len(self.weight_precision)
        groups = slice(None if same_groups else _COMMON_GROUPS)
        prior.weight_precision[groups] = self.weight_precision[groups]
        for _ in range(_WEIGHT_DRAWS):
            prior.draw_weights(block.vectors, block.random)


@dataclass(frozen=True)
class LastThresholds:
    """The users' thresholds, with their prior."""

    log_gaps: Array
    """float16, in which the thresholds themselves could coincide."""
    gap_mean: Array
    gap_precision: Array

    @classmethod
    def of(cls, probit: Probit) -> LastThresholds:
        """As they stand. A user without ratings has the prior's mean."""
        gaps = probit.users.spread_out(np.log(np.diff(probit.thresholds)), probit.gap_mean)
        return cls(gaps.astype(np.float16), probit.gap_mean, probit.gap_precision)

    def put_into(self, probit: Probit) -> None:
        """Start the thresholds of the grown data here."""
        rated = probit.users.rated
        gaps = np.exp(extended(self.log_gaps, len(rated))[rated], dtype=float)
        cuts = np.pad(np.cumsum(gaps, axis=1), ((0, 0), (1, 0)))
        probit.thresholds = cuts - (cuts @ probit.prior.centring)[:, None]
        probit.gap_mean, probit.gap_precision = self.gap_mean.copy(), self.gap_precision.copy()


@dataclass(frozen=True)
class Restart:
    """In the sampler's own units, which `offset` and `spread` give."""

    users: LastVectors
    items: LastVectors
    thresholds: LastThresholds | None
    offset: float
    spread: float
    fenced: bool
    """That of the link."""

    @classmethod
    def of(cls, sampler: Sampler, fenced: bool) -> Restart:
        """After the sampler's last sweep."""
        users, items = LastVectors.of(sampler.users), LastVectors.of(sampler.items)
        thresholds = LastThresholds.of(sampler.probit) if sampler.probit else None
        return cls(users, items, thresholds, sampler.offset, sampler.spread, fenced)

    def put_into(self, sampler: Sampler, times: list[TimeEffect], noise_precision: float) -> None:
        """Start a new sampler here, with time effects drawn around the fitted ones."""
        users, items, residual = sampler.users, sampler.items, sampler.residual
        self.users.put_into(users)
        self.items.put_into(items)
        if sampler.probit and self.thresholds:
            self.thresholds.put_into(sampler.probit)
        residual *= sampler.spread / self.spread
        residual += (sampler.offset - self.offset) / self.spread
        subtract_scores(users.side, users.vectors, items.vectors, residual)
        for side in sampler.periods:
            side.start_from(times, residual, sampler.random)
        sampler.offset, sampler.spread = self.offset, self.spread
        sampler.noise_precision = noise_precision
        sampler.held_sweeps = sampler.calm_sweeps = _SETTLING
