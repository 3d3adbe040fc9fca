"""`bayes`: its options, and how its stored summary of the samples becomes a prediction."""

from dataclasses import dataclass

import numpy as np

from recsys_core import (
    Array,
    Catalog,
    Dataset,
    Pairs,
    Part,
    Predictor,
    option,
    serial_blas,
    spans,
    track,
)
from recsys_plugins.predictors.factors.posterior import Posterior, Uncertainty
from recsys_plugins.predictors.factors.probit import latent_means, level_chances
from recsys_plugins.predictors.factors.sampler import Sampler
from recsys_plugins.predictors.factors.times import TimeEffect
from recsys_plugins.predictors.factors.vectors import Vectors

_BURN_IN = 20


@dataclass(frozen=True)
class State:
    """What stands in for the samples: the score's mean and variance, and the thresholds."""

    vectors: Vectors
    uncertainty: Uncertainty
    times: list[TimeEffect]
    offset: float
    spread: float
    """The score is the offset plus this times the rest. Without thresholds, it is the rating."""
    noise_precision: float
    thresholds: Array | None
    levels: list[float]
    rank: int
    sweeps: int

    def score(self, pairs: Pairs) -> tuple[Array, Array]:
        """The mean and the variance of each pair's score."""
        score, variance = self.vectors.scores(pairs), self.uncertainty.variance(pairs)
        for effect in self.times:
            at = effect.locate(pairs)
            score += effect.mean[at]
            variance += effect.variance[at]
        return self.offset + self.spread * score, variance

    def rating(self, user: Array, score: Array, variance: Array) -> Array:
        """The expected rating, for a normal score and this user's thresholds."""
        if self.thresholds is None:
            return score
        chances = level_chances(score, variance, self.thresholds[user])
        return np.asarray((chances * self.levels).sum(axis=1))


class Bayes(Predictor):
    """Bayesian matrix factorisation by Gibbs sampling, with nothing to tune.

    score = user bias + item bias + user factors · item factors + time effects, and a rating is
    the score plus noise, cut at the user's own thresholds. The prediction is the expected rating.
    """

    name = "bayes"
    handles_unknown = thread_safe = True

    rank: int | None = option(
        None, "number of factors; auto follows the data's density", ge=1, le=1024
    )
    sweeps: int | None = option(None, "passes of the sampler; auto follows the data's size", ge=1)
    seed: int = option(0, "of the sampler", ge=0)

    def _size(self, train: Dataset) -> tuple[int, int]:
        """More ratings in a row support more factors. Small data mixes slowly, and is cheap."""
        rows = int(np.count_nonzero(train.user_counts) + np.count_nonzero(train.item_counts))
        density, work = len(train) / rows, len(train) + 10 * rows
        rank = 15 if density < 40 else 31 if density < 250 else 63  # with the bias, a power of two
        return self.rank or rank, self.sweeps or min(max(10**8 // work, 250), 500)

    def quicker(self) -> "Bayes":
        """At most 100 sweeps, for the extra fits of `blend`."""
        return self.model_copy(update={"sweeps": min(self.sweeps or 100, 100)})

    def memory(self, train: Dataset) -> float:
        rows, rank = train.n_users + train.n_items, self._size(train)[0]
        return len(train) * (38 if train.has_times else 28) + rows * (rank + 1) * 80

    def fit(self, train: Dataset) -> State:
        rank, sweeps = self._size(train)
        burn_in = min(_BURN_IN, sweeps // 2)
        with serial_blas():
            sampler = Sampler(train, rank, self.seed)
            posterior = Posterior(train.user_counts, train.item_counts, rank, sweeps - burn_in)
            for sweep in track(range(sweeps), "Sampling"):
                sampler.sweep()
                if sweep >= burn_in:
                    sampler.keep(posterior)
            return State(
                *posterior.fitted(),
                times=[term.fitted(sampler.noise_precision) for term in sampler.times],
                offset=sampler.offset,
                spread=sampler.spread,
                noise_precision=sampler.noise_precision,
                thresholds=sampler.probit.fitted() if sampler.probit else None,
                levels=train.scale.levels,
                rank=rank,
                sweeps=sweeps,
            )

    def predict(self, state: State, pairs: Pairs) -> Array:
        batches = (pairs[span] for span in spans(len(pairs), 1 << 16))
        return np.concatenate([state.rating(batch.user, *state.score(batch)) for batch in batches])

    def probabilities(self, state: State, pairs: Pairs) -> Array:
        if state.thresholds is None:  # a scale with one level
            return np.ones((len(pairs), 1))
        return level_chances(*state.score(pairs), state.thresholds[pairs.user])

    def explain(self, state: State, pair: Pairs, catalog: Catalog) -> list[Part]:
        """Each part is how far the expected rating moves when its term joins those above it."""
        terms = {"mean, on this user's scale": 0.0} | state.vectors.parts(pair)
        terms |= {t.label: value for t in state.times if (value := t.mean[t.locate(pair)[0]])}
        scores = state.offset + state.spread * np.cumsum(list(terms.values()))
        user, variance = (np.repeat(x, len(scores)) for x in (pair.user, state.score(pair)[1]))
        return list(map(Part, terms, np.diff(state.rating(user, scores, variance), prepend=0)))

    def fold_in(self, state: State, items: Array, ratings: Array) -> Array:
        """The person is drawn from the fitted users, and has the unknown user's thresholds."""
        users, everything = state.vectors.users, np.arange(len(state.vectors.items))
        if state.thresholds is not None:
            level = np.abs(ratings[:, None] - state.levels).argmin(axis=1)
            ratings = latent_means(state.thresholds[-1], state.offset)[level]
        covariance = np.cov(users.T, bias=True) * state.noise_precision
        targets = (ratings - state.offset) / state.spread
        score = state.vectors.new_user(items, targets, users.mean(axis=0), covariance)
        pairs = Pairs.of(np.full(len(everything), len(users) - 1), everything)
        return state.rating(pairs.user, state.offset + state.spread * score, state.score(pairs)[1])

    def item_vectors(self, state: State) -> Array:
        return state.vectors.items[:, 1:]

    def summary(self, state: State) -> dict[str, float | str]:
        noise = "Gaussian" if state.thresholds is None else "ordered probit"
        times = ", ".join(effect.label for effect in state.times) or "none"
        return {"rank": state.rank, "sweeps": state.sweeps, "noise": noise, "time effects": times}
