"""Averaging a short chain with the fit that it went on from.

A short chain's mean is noisy, and the earlier mean is out of date. So a pair's score becomes
new + a·b·(old − new), where the user's a and the item's b fall as more of their ratings are new.
"""

from dataclasses import dataclass, replace

import numpy as np

from recsys_core import Array, Dataset, FittedModel
from recsys_plugins.predictors.factors.growth import Growth, extended
from recsys_plugins.predictors.factors.posterior import Posterior, compressed
from recsys_plugins.predictors.factors.restart import Restart
from recsys_plugins.predictors.factors.state import State
from recsys_plugins.predictors.factors.times import TimeEffect
from recsys_plugins.predictors.factors.vectors import Vectors

_MOST_WEIGHT = 0.7  # a·b, where nothing is new
_AGEING = 3.0  # how much sooner a row's weight falls than its share of old ratings


@dataclass(frozen=True)
class Earlier:
    """An earlier fit, with its weight for each index of the grown data."""

    state: State
    restart: Restart
    weights: dict[str, Array]
    """For each side: a, or b."""
    typical: dict[str, float]
    """Their mean over the ratings."""

    @classmethod
    def of(cls, before: FittedModel, train: Dataset, growth: Growth) -> Earlier:
        """For a model that has a restart point."""
        weights, typical = {}, {}
        for side, fresh in (("user", growth.users), ("item", growth.items)):
            weight = _MOST_WEIGHT**0.5 * (1 - fresh) / (1 + _AGEING * fresh)
            weight[len(getattr(before, f"{side}_counts")) - 1 : -1] = 0  # new ids, even unrated
            weights[side] = weight.astype(np.float32)
            typical[side] = float(np.average(weight, weights=getattr(train, f"{side}_counts")))
        return cls(before.state, before.state.restart, weights, typical)

    def _alone(self, side: str) -> Array:
        """The weight for what belongs to one row: that with a typical partner."""
        return self.weights[side] * self.typical["item" if side == "user" else "user"]

    def vectors(self, new: Vectors, posterior: Posterior) -> Vectors:
        """The average, at the posterior's rank. The last rows, of the newcomers, stay new."""
        a, b = (np.pad(self.weights[side], (0, 1))[:, None] for side in ("user", "item"))
        old = self.state.vectors
        users, items = extended(old.users, len(a)), extended(old.items, len(b))
        # With a typical partner, a bias's change is a bias. The rest of it needs a factor.
        user_change = a * (users[:, :1] - new.users[:, :1])
        item_change = b * (items[:, :1] - new.items[:, :1])
        usual_a, usual_b = self.typical["user"], self.typical["item"]
        user_terms = new.users[:, 1:], -a * new.users[:, 1:], a * users[:, 1:]
        item_terms = new.items[:, 1:], b * new.items[:, 1:], b * items[:, 1:]
        unusual_a, unusual_b = a - usual_a, b - usual_b
        unusual_a[-1] = unusual_b[-1] = 0  # a shift is a difference, with no constant
        sketches = [
            np.hstack([*user_terms, user_change, unusual_a]),
            np.hstack([*item_terms, unusual_b, item_change]),
        ]
        shares = [posterior.users.share, posterior.items.share]
        user_factors, item_factors = compressed(sketches, shares, posterior.rank)
        return Vectors(
            np.hstack([new.users[:, :1] + usual_b * user_change, user_factors]),
            np.hstack([new.items[:, :1] + usual_a * item_change, item_factors]),
        )

    def thresholds(self, new: Array) -> Array:
        """The average of each user's, in the sampler's units."""
        assert self.state.thresholds is not None
        old = extended(self.state.thresholds, len(new)) * (self.restart.spread / self.state.spread)
        return np.asarray(new + self._alone("user")[:, None] * (old - new))

    def effect(self, new: TimeEffect) -> TimeEffect:
        """The average in each period, by the share of its precision that it had already."""
        for old in self.state.times:
            if (old.side, old.seconds) == (new.side, new.seconds):
                at = old.at(new.keys)
                weight = self._alone(new.side)[new.owners] * (at >= 0)
                weight *= (new.variance[:-1] / old.variance[at]).clip(max=1) ** 2
                change = weight * (old.mean[at] - new.mean[:-1])
                return replace(new, mean=new.mean + np.pad(change, (0, 1)))
        return new
