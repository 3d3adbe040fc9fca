"""What `ials` minimises: the weight of each event, and the penalty on each vector."""

from dataclasses import dataclass

import numpy as np

from recsys_core import Array, Dataset, Rows, totals

_FEW = 3  # added to each count


@dataclass(frozen=True)
class Problem:
    """The weighted events both ways, with the penalties and the rank that suit them."""

    by_user: Rows
    by_item: Rows
    confidence: Array
    """For each item, what one unit of interest in it weighs."""
    penalty: float
    """On a person's vector, for each unit of the root of their count."""
    item_penalties: Array
    rank: int

    @classmethod
    def of(cls, train: Dataset, rank: int, alpha: float | None, penalty: float | None) -> Problem:
        """With these options. Those that are None follow the data."""
        histories = train.histories()
        # Someone with one item relates it to no other, and would only add noise to its vector.
        if (histories.counts == 1).any():
            histories = histories.where(np.repeat(histories.counts > 1, histories.counts))
        likes = histories.likes()
        counts, events = totals(likes.index, train.n_items), max(len(likes.index), 1)
        users, items = (max(int(np.count_nonzero(own)), 1) for own in (likes.counts, counts))
        alpha = alpha or 2 * (users * items / events) ** (1 / 3)
        # Pure noise has singular values up to this. A penalty well above it would erase the signal.
        noise = alpha * (np.sqrt(events / users) + np.sqrt(events / items))
        penalty = penalty or float(noise / 3)
        # An event on a popular item says less, and a vector with more events bears more penalty.
        confidence = (counts + _FEW) ** -0.15
        confidence *= alpha * events / (np.sum(confidence.take(likes.index) * likes.value) or 1)
        confidence = confidence.astype(np.float32)
        by_user = Rows(likes.start, likes.index, likes.value * confidence.take(likes.index))
        return cls(
            by_user,
            by_user.transposed(train.n_items),
            confidence,
            penalty / float(np.sqrt(events / users + _FEW)),
            penalty * np.sqrt((counts + _FEW) / (events / items + _FEW)),
            min(rank, users, items),
        )

    @property
    def user_penalties(self) -> Array:
        """Of each user's vector."""
        return penalties_of(self.by_user, self.penalty)


def penalties_of(people: Rows, penalty: float) -> Array:
    """Of each person's vector, given that for a unit of the root of their count."""
    return np.asarray(penalty * np.sqrt(people.counts + _FEW))
