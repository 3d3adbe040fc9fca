from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from recsys_core import Array, Baseline, Dataset, Pairs, Predictor, hookimpl


@dataclass
class State:
    centre: Baseline
    spread: float


class Bell(Predictor):
    """User and item effects, with normal errors of one size."""

    name = "bell"

    def fit(self, train: Dataset) -> State:
        centre = Baseline.fit(train)
        return State(centre, float(np.std(train.rating - centre.predict(train.pairs))))

    def predict(self, state: State, pairs: Pairs) -> Array:
        return state.centre.predict(pairs)

    def quantiles(self, state: State, pairs: Pairs, chances: Array) -> Array:
        errors = state.spread * np.array([NormalDist().inv_cdf(chance) for chance in chances])
        return self.predict(state, pairs)[:, None] + errors


@hookimpl
def recsys_predictors() -> list[type[Predictor]]:
    return [Bell]
