"""What to expect of the future, beyond what the vectors say: newcomers, and drifts."""

from dataclasses import dataclass, field

import numpy as np

from recsys_core import DAY, NO_TIME, Array, Pairs, fast_kernel
from recsys_plugins.predictors.factors.times import PERIODS
from recsys_plugins.predictors.factors.vectors import Vectors

_PERIOD = PERIODS["user"][-1]
_LOST_TASTE = 0.1  # the share of the factors' product that does not hold in the future
_LASTING, _FADING = 0.8, 15.0 * DAY  # a share of the drift stays, and a further whole one fades
_HANDOVER = 90.0 * DAY  # an item's drift sets in as its own time effects run out


@dataclass(frozen=True)
class Strangers:
    """What new users, or new items, are like once the training data has ended."""

    is_new: Array
    """A mask of this side's indices."""
    by_partner: Array
    """What one adds to the score, with each index of the other side."""
    variance: float
    """What one adds to the score's variance."""

    @property
    def arrays(self) -> tuple[Array, Array, float]:
        """As a kernel takes them."""
        return self.is_new, self.by_partner, self.variance


@dataclass(frozen=True)
class Outlook:
    """Before `end`, an id without ratings is a rare one. From then on, it has only just arrived."""

    end: int
    """The time that the training data had reached."""
    users: Strangers
    items: Strangers
    both_new: float
    """What a new user and a new item add together, beyond what each adds alone."""
    cuts: Array
    """A new user's thresholds, if the model has any."""
    drift: Array
    """The mean of each user's latest time effects."""
    last: Array
    """The time of each user's last rating."""
    youth: Array = field(default_factory=lambda: np.empty(0, np.float32))
    """The share of a new item's addition that each known item still gets. Older files have none."""
    item_drift: Array = field(default_factory=lambda: np.empty(0, np.float32))
    """The mean of each item's latest time effects. Older files have none."""

    def add_to(
        self, vectors: Vectors, pairs: Pairs, score: Array, variance: Array, cuts: Array
    ) -> None:
        """Change each pair's score by these vectors, its variance and its thresholds in place."""
        asked = pairs.user, pairs.item, pairs.time, vectors.users, vectors.items
        newcomers = self.users.arrays, self.items.arrays, self.both_new, self.cuts, self.youth
        drifts = self.drift, self.last, self.item_drift
        _add(*asked, self.end, *newcomers, *drifts, score, variance, cuts)


@fast_kernel
def _add(
    users: Array,
    items: Array,
    times: Array,
    user_vectors: Array,
    item_vectors: Array,
    end: int,
    new_users: tuple[Array, Array, float],
    new_items: tuple[Array, Array, float],
    both_new: float,
    new_cuts: Array,
    youth: Array,
    drift: Array,
    last: Array,
    item_drift: Array,
    score: Array,
    variance: Array,
    cuts: Array,
) -> None:
    user_is_new, from_new_user, user_variance = new_users
    item_is_new, from_new_item, item_variance = new_items
    for n in range(len(score)):
        user, item, time = users[n], items[n], times[n]
        if time >= end and time > last[user] and not user_is_new[user]:
            taste = score[n] - user_vectors[user, 0] - item_vectors[item, 0]
            score[n] -= 0 if item_is_new[item] else _LOST_TASTE * taste
            score[n] += np.exp((last[user] - time) / _FADING) * drift[user]
            if item < len(youth):
                score[n] += youth[item] * from_new_item[user]
        if time // _PERIOD > last[user] // _PERIOD:  # beyond all of the user's own effects
            score[n] += _LASTING * drift[user]
        if time > end and item < len(item_drift):
            score[n] += (1 - np.exp((end - time) / _HANDOVER)) * item_drift[item]
        if time != NO_TIME and time < end:  # without a time, an unknown id counts as a newcomer
            continue
        if user_is_new[user]:
            score[n] += from_new_user[item]
            variance[n] += user_variance
            for j in range(len(new_cuts)):
                cuts[n, j] = new_cuts[j]
        if item_is_new[item]:
            score[n] += from_new_item[user] + both_new * user_is_new[user]
            variance[n] += item_variance
