"""`mean`: the floor that any other predictor must beat."""

from dataclasses import dataclass

import numpy as np

from recsys_core import Anonymiser, Array, Dataset, Pairs, Predictor


@dataclass(frozen=True)
class State:
    """The one number that is learnt."""

    mean: float


class Mean(Predictor):
    """The training mean, for everyone."""

    name = "mean"
    handles_unknown = thread_safe = True

    def fit(self, train: Dataset) -> State:
        return State(train.mean)

    def predict(self, state: State, pairs: Pairs) -> Array:
        return np.full(len(pairs), state.mean)

    def anonymous(self, state: State, anonymiser: Anonymiser) -> State:
        return state

    def summary(self, state: State) -> dict[str, float]:
        return {"mean": state.mean}
