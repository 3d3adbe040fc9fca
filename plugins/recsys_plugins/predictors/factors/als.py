"""`als`: a point estimate of the factors, by the row update without its noise."""

from dataclasses import dataclass, replace

import numpy as np

from recsys_core import Anonymiser, Array, Catalog, Dataset, Pairs, Part, Predictor, option, track
from recsys_plugins.predictors.factors.layout import sides
from recsys_plugins.predictors.factors.row_update import update_rows
from recsys_plugins.predictors.factors.vectors import Vectors

_BIAS_PENALTY = 5


@dataclass(frozen=True)
class State:
    """A rating is `mean` plus `spread` times the vectors' score."""

    mean: float
    spread: float
    vectors: Vectors


class Als(Predictor):
    """Biased matrix factorisation by alternating least squares.

    (rating − μ)/σ ≈ user bias + item bias + user factors · item factors. A row's factors have
    the penalty `penalty` + `growth` · its number of ratings.
    """

    name = "als"
    handles_unknown = thread_safe = True

    rank: int = option(32, "number of factors", ge=1, le=4096)
    sweeps: int = option(10, "passes over users and items", ge=1)
    penalty: float = option(10.0, "ridge penalty on every row's factors", gt=0)
    growth: float = option(0.02, "further penalty for each of a row's ratings", ge=0)
    seed: int = option(0, "of the starting factors", ge=0)

    def memory(self, train: Dataset) -> float:
        rows = train.n_users + train.n_items + int(train.item_counts.max())
        return 28 * len(train) + 16 * rows * (self.rank + 1)

    def fit(self, train: Dataset) -> State:
        users, items, order = sides(train)
        residual = train.rating[order] - np.float32(train.mean)
        spread = float(np.sqrt(np.mean(np.square(residual), dtype=float))) or 1.0
        residual /= spread
        user_vectors = np.zeros((len(users), self.rank + 1), np.float32)
        item_vectors = np.zeros((len(items), self.rank + 1), np.float32)
        random = np.random.default_rng(self.seed)
        item_vectors[:, 1:] = 0.1 * random.standard_normal((len(items), self.rank))
        turns = [(users, user_vectors, item_vectors), (items, item_vectors, user_vectors)]
        for _ in track(range(self.sweeps), "Alternating"):
            for side, own, others in turns:
                mean, noise = np.zeros((2, *own.shape), np.float32)
                update_rows(side, own, others, residual, mean, self._penalties(side.counts), noise)
        vectors = Vectors(users.spread_out(user_vectors, 0), items.spread_out(item_vectors, 0))
        return State(train.mean, spread, vectors)

    def _penalties(self, counts: Array) -> Array:
        penalties = np.full((len(counts), self.rank + 1), _BIAS_PENALTY, np.float32)
        penalties[:, 1:] = (self.penalty + self.growth * counts)[:, None]
        return penalties

    def predict(self, state: State, pairs: Pairs) -> Array:
        return state.mean + state.spread * state.vectors.scores(pairs)

    def explain(self, state: State, pair: Pairs, catalog: Catalog) -> list[Part]:
        parts = [
            Part(name, state.spread * value) for name, value in state.vectors.parts(pair).items()
        ]
        return [Part("mean", state.mean), *parts]

    def fold_in(self, state: State, items: Array, ratings: Array) -> Array:
        covariance = np.diag(1 / self._penalties(np.array([len(items)]))[0])
        targets = (ratings - state.mean) / state.spread
        scores = state.vectors.new_user(items, targets, np.zeros(self.rank + 1), covariance)
        return state.mean + state.spread * scores

    def anonymous(self, state: State, anonymiser: Anonymiser) -> State:
        return replace(state, vectors=state.vectors.anonymous(anonymiser))

    def item_vectors(self, state: State) -> Array:
        return state.vectors.items[:, 1:]
