"""`next`: what tends to follow the latest items."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from recsys_core import (
    NO_TIME,
    Anonymiser,
    Array,
    Dataset,
    Histories,
    Predictor,
    RecsysError,
    Rows,
    option,
    starts,
    totals,
)
from recsys_plugins.predictors.rankers.products import dense_product, largest_products, terms

_LARGEST_BASKET = 100  # more items at one instant are an import, and no step of a sequence


@dataclass(frozen=True)
class State:
    """For each item, how strongly others follow it."""

    weights: Rows


class Next(Predictor):
    """What tends to follow the latest items. It needs times.

    Item j counts for item i each time it comes s steps later, by `decay`^(s − 1), and by `backward`
    times that when it comes before. The count is divided by i's total^¾ and j's total^¼.
    A history's items count by `recency`^(steps from its end). Items at one time are one step.
    """

    name = "next"
    handles_unknown = thread_safe = True

    window: int = option(8, "how many steps ahead are counted", ge=1, le=100)
    decay: float = option(0.75, "the weight of each further step ahead", gt=0, le=1)
    backward: float = option(0.3, "the weight of what came before an item", ge=0, le=1)
    recency: float = option(0.7, "the weight of each older step of a history", gt=0, le=1)
    keep: int = option(200, "how many followers each item keeps", ge=1)

    def check(self, train: Dataset) -> None:
        if not train.has_times:
            raise RecsysError("next needs times, and this data has none. Use ease or cascade.")

    def memory(self, train: Dataset) -> float:
        return (len(train) + len(train.earlier)) * (
            80 + 16 * self.window
        ) + 16 * self.keep * train.n_items

    def fit(self, train: Dataset) -> State:
        baskets, user = _baskets(train)
        steps = range(1, min(self.window, len(user) - 1) + 1)
        same_user = [(user[s:] == user[:-s]) * np.float32(self.decay ** (s - 1)) for s in steps]
        ahead = sparse.csr_array((len(user), len(user)), dtype=np.float32)
        if same_user:
            ahead = sparse.diags_array(same_user, offsets=list(steps), format="csr")
        total = totals(baskets.indices, train.n_items, baskets.data) + 1
        by_item = Rows.of(baskets.tocsc())
        around = Rows.of((ahead + np.float32(self.backward) * ahead.T) @ baskets)
        counts = largest_products(by_item, around, total**-0.25, self.keep)
        value = counts.value * total[counts.row] ** -0.75 * total[counts.index] ** -0.25
        return State(Rows(counts.start, counts.index, value.astype(np.float32)))

    def score_items(self, state: State, histories: Histories) -> Array:
        return dense_product(self._faded(histories), state.weights, len(state.weights))

    def contributions(self, state: State, history: Histories, items: Array) -> Array:
        return terms(self._faded(history), state.weights, items)

    def anonymous(self, state: State, anonymiser: Anonymiser) -> State:
        return State(anonymiser.item_pairs(state.weights))

    def _faded(self, histories: Histories) -> Rows:
        fading = np.float32(self.recency) ** np.minimum(histories.steps_back, 50).astype(np.float32)
        return Rows(histories.start, histories.index, histories.interest * fading)


def _baskets(train: Dataset) -> tuple[Any, Array]:
    """A row for each user's liked items at one time, in order of time; and each row's user."""
    liked = train.select(train.interest(train.rating) > 0)
    user, item, time = (
        np.append(getattr(liked.pairs, name), getattr(liked.earlier, name))
        for name in ("user", "item", "time")
    )
    order = np.lexsort((item, time, user))
    order = order[time[order] != NO_TIME]
    user, item, time = user[order], item[order], time[order]
    opens = np.ones(len(user), bool)
    opens[1:] = (user[1:] != user[:-1]) | (time[1:] != time[:-1])
    size = np.diff(np.flatnonzero(opens), append=len(user))
    item, size = item[np.repeat(size <= _LARGEST_BASKET, size)], size * (size <= _LARGEST_BASKET)
    share = np.repeat(np.maximum(size, 1) ** -0.5, size).astype(np.float32)
    return Rows(starts(size), item, share).matrix(train.n_items), user[opens]
