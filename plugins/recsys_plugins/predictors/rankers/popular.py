"""`popular`: the floor that any other ranker must beat."""

from dataclasses import dataclass

import numpy as np

from recsys_core import (
    DAY,
    Anonymiser,
    Array,
    Dataset,
    Histories,
    Part,
    Predictor,
    option,
    popularity,
)


@dataclass(frozen=True)
class State:
    """Each item's score, from 0 to 1."""

    popularity: Array


class Popular(Predictor):
    """The same list for everyone: each item's total interest, faded by age."""

    name = "popular"
    handles_unknown = thread_safe = True

    half_life: float | None = option(
        None, "days in which an event fades to half; auto follows the data's pace", gt=0
    )

    def fit(self, train: Dataset) -> State:
        seconds = self.half_life and self.half_life * DAY
        return State(popularity(train.histories(), train.n_items, seconds))

    def score_items(self, state: State, histories: Histories) -> Array:
        return np.repeat(state.popularity[None], len(histories), axis=0)

    def explain_score(self, state: State, history: Histories, item: int) -> list[Part]:
        return [Part("popularity", state.popularity[item])]

    def anonymous(self, state: State, anonymiser: Anonymiser) -> State:
        return State(anonymiser.items(state.popularity))
