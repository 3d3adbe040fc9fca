"""`als`: a point estimate of the factors, by the row update without its noise."""

from dataclasses import dataclass, replace

import numpy as np

from recsys_core import (
    Anonymiser,
    Array,
    Catalog,
    Dataset,
    FittedModel,
    Pairs,
    Part,
    Predictor,
    option,
    track,
)
from recsys_plugins.predictors.factors.growth import (
    MUCH_CHANGED,
    Growth,
    alike,
    extended,
    has_islands,
)
from recsys_plugins.predictors.factors.layout import Side, in_order, sides
from recsys_plugins.predictors.factors.row_update import subtract_scores, update_rows
from recsys_plugins.predictors.factors.vectors import Vectors

_BIAS_PENALTY = 5
_OVERSHOOT = 0.3  # so that one sweep does more of the work of two
_THOROUGH_PASSES = 2  # over a much changed row, in each sweep of `resume`
_SMALL = 100_000  # ratings, below which new ones move the factors more, and sweeps are cheap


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
        residual, spread = _standardised(train, order)
        user_vectors = np.zeros((len(users), self.rank + 1), np.float32)
        item_vectors = np.zeros((len(items), self.rank + 1), np.float32)
        random = np.random.default_rng(self.seed)
        item_vectors[:, 1:] = 0.1 * random.standard_normal((len(items), self.rank))
        for _ in track(range(self.sweeps), "Alternating"):
            self._update(users, user_vectors, item_vectors, residual)
            self._update(items, item_vectors, user_vectors, residual)
        vectors = Vectors(users.spread_out(user_vectors, 0), items.spread_out(item_vectors, 0))
        return State(train.mean, spread, vectors)

    def resume(self, before: FittedModel, train: Dataset) -> State:
        """From the old vectors: a sweep or a few, which dwell on the rows that changed most."""
        old: State = before.state
        users, items, order = sides(train)
        residual, spread = _standardised(train, order)
        growth = Growth.of(before, train, order)
        if not growth.is_modest or not alike(spread, old.spread):
            return self.fit(train)
        user_vectors = extended(old.vectors.users, train.n_users)[users.rated]
        item_vectors = extended(old.vectors.items, train.n_items)[items.rated]
        subtract_scores(users, user_vectors, item_vectors, residual)
        user_passes = np.where(growth.users[users.rated] > MUCH_CHANGED, _THOROUGH_PASSES, 1)
        item_passes = np.where(growth.items[items.rated] > MUCH_CHANGED, _THOROUGH_PASSES, 1)
        sweeps = max(round(self.sweeps * growth.overall), 1 if len(train) > _SMALL else 2)
        for _ in track(range(sweeps), "Alternating"):
            self._update(users, user_vectors, item_vectors, residual, _OVERSHOOT, user_passes)
            self._update(items, item_vectors, user_vectors, residual, _OVERSHOOT, item_passes)
            if has_islands(item_vectors[:, 1:], items.counts):
                return self.fit(train)
        vectors = Vectors(users.spread_out(user_vectors, 0), items.spread_out(item_vectors, 0))
        return State(train.mean, spread, vectors)

    def _update(
        self,
        side: Side,
        own: Array,
        others: Array,
        residual: Array,
        overshoot: float = 0.0,
        passes: Array | int = 1,
    ) -> None:
        mean, noise = np.zeros((2, *own.shape), np.float32)
        prior = mean, self._penalties(side.counts)
        update_rows(side, own, others, residual, *prior, noise, overshoot=overshoot, passes=passes)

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


def _standardised(train: Dataset, order: Array) -> tuple[Array, float]:
    """The ratings in this order, less their mean and over their spread; and that spread."""
    residual = in_order(train.rating.astype(np.float32, copy=False), order)
    residual -= np.float32(train.mean)
    spread = float(np.sqrt(np.mean(np.square(residual), dtype=float))) or 1.0
    residual /= spread
    return residual, spread
