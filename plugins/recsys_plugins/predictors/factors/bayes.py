"""`bayes`: its options, and what can be asked of it."""

import zlib
from collections.abc import Callable
from typing import Any

import numpy as np

from recsys_core import (
    Anonymiser,
    Array,
    Catalog,
    Checkpoint,
    Dataset,
    FittedModel,
    Pairs,
    Part,
    Predictor,
    checkpoint_of,
    map_spans,
    option,
)
from recsys_plugins.predictors.factors import chain
from recsys_plugins.predictors.factors.anonymity import anonymous_state
from recsys_plugins.predictors.factors.earlier import Earlier
from recsys_plugins.predictors.factors.growth import Growth, alike
from recsys_plugins.predictors.factors.layout import density
from recsys_plugins.predictors.factors.links import Link
from recsys_plugins.predictors.factors.normal import level_chances
from recsys_plugins.predictors.factors.probit import latent_means
from recsys_plugins.predictors.factors.state import Scores, State
from recsys_plugins.predictors.factors.trials import best_link

_BATCH = 1 << 14  # pairs
_SHORTEST, _LENGTH_FOR_GROWTH, _FEWEST_SWEEPS = 1 / 6, 1.8, 20
"""A chain that goes on from an earlier one takes a share of a fit's sweeps."""


class Bayes(Predictor):
    """Bayesian matrix factorisation by Gibbs sampling, with nothing to tune.

    score = user bias + item bias + user factors · item factors + time effects, and a rating is
    the score plus noise, cut at the user's own thresholds. The prediction is the expected rating.
    """

    name = "bayes"
    handles_unknown = thread_safe = True
    state_version = 2

    rank: int | None = option(
        None, "number of factors; auto follows the data's density", ge=1, le=1024
    )
    sweeps: int | None = option(None, "passes of the sampler; auto follows the data's size", ge=1)
    seed: int = option(0, "of the sampler", ge=0)

    def _size(self, train: Dataset) -> tuple[int, int]:
        """More ratings in a row support more factors. Small data mixes slowly, and is cheap."""
        per_row = density(train)
        rank = 15 if per_row < 40 else 31 if per_row < 250 else 63  # with the bias, a power of two
        work = len(train) * (1 + 10 / per_row)
        return self.rank or rank, self.sweeps or min(max(int(1.5e8 / work), 200), 500)

    def quicker(self) -> Bayes:
        """At most 80 sweeps, for the extra fits of `blend`."""
        return self.model_copy(update={"sweeps": min(self.sweeps or 80, 80)})

    def memory(self, train: Dataset) -> float:
        rows, rank = train.n_users + train.n_items, self._size(train)[0]
        return len(train) * (38 if train.has_times else 28) + rows * (rank + 1) * 80

    def fit(self, train: Dataset) -> State:
        settings = *self._size(train), self.seed
        link = Link.of_steps(train) if train.scale.levels else best_link(train, *settings)
        return chain.run(train, link, *settings, checkpoint_of(self, train))

    def resume(self, before: FittedModel, train: Dataset) -> State:
        """A short chain from the old one's last draw, averaged with the old fit."""
        rank, sweeps = self._size(train)
        link, growth = _same_link(before, train), Growth.of(before, train)
        if link is None or rank != before.state.rank or not growth.is_modest:
            return self.fit(train)
        share = max(_SHORTEST, _LENGTH_FOR_GROWTH * growth.overall)
        sweeps = max(int(share * sweeps), min(sweeps, _FEWEST_SWEEPS))
        # With the same noise in each update, their errors would add up and not average out.
        seed = self.seed + zlib.crc32(before.state.restart.items.vectors.tobytes())
        earlier = Earlier.of(before, train, growth)
        return chain.run(train, link, rank, sweeps, seed, Checkpoint(), earlier)

    def migrate(self, fields: dict[str, Any], version: int) -> dict[str, Any]:
        """Version 1 had plain Gaussian noise on every scale without steps, and no outlook."""
        noise = "Gaussian" if fields["thresholds"] is None else "ordered probit"
        return fields | {"noise": noise, "within": None, "outlook": None}

    def predict(self, state: State, pairs: Pairs) -> Array:
        return _in_batches(state, pairs, state.rating)

    def probabilities(self, state: State, pairs: Pairs) -> Array:
        return _in_batches(state, pairs, lambda scores: level_chances(*scores))

    def quantiles(self, state: State, pairs: Pairs, chances: Array) -> Array:
        return _in_batches(state, pairs, lambda scores: state.quantiles(scores, chances))

    def explain(self, state: State, pair: Pairs, catalog: Catalog) -> list[Part]:
        """Each part is how far the expected rating moves when its term joins those above it."""
        terms = {"mean, on this user's scale": 0.0} | state.vectors.parts(pair)
        for effect in state.times:
            effect.add_to(pair, value := np.zeros(1), np.zeros(1))
            terms |= {effect.label: value[0]} if value[0] else {}
        _, variance, cuts = state.score(pair)
        if state.outlook:
            before = state.vectors.scores(pair)
            state.outlook.add_to(state.vectors, pair, after := before.copy(), np.zeros(1), cuts)
            new = state.outlook.users.is_new[pair.user] | state.outlook.items.is_new[pair.item]
            label = "like earlier newcomers" if new[0] else "recent trends"
            terms |= {label: (after - before)[0]} if after != before else {}
        means = state.offset + state.spread * np.cumsum(list(terms.values()))
        ratings = state.rating(
            Scores(means, variance.repeat(len(means)), cuts.repeat(len(means), 0))
        )
        return list(map(Part, terms, np.diff(ratings, prepend=0), strict=True))

    def fold_in(self, state: State, items: Array, ratings: Array) -> Array:
        """The person is drawn from the fitted users, and has the unknown user's thresholds."""
        if state.thresholds is not None:
            level = np.abs(ratings[:, None] - state.levels).argmin(axis=1)
            ratings = latent_means(state.thresholds[-1], state.offset, state.spread)[level]
        covariance = state.population.covariance * state.noise_precision
        targets = (ratings - state.offset) / state.spread
        score = state.vectors.new_user(items, targets, state.population.mean, covariance)
        return state.rating(
            state.of_unknown_user._replace(mean=state.offset + state.spread * score)
        )

    def anonymous(self, state: State, anonymiser: Anonymiser) -> State:
        return anonymous_state(state, anonymiser)

    def item_vectors(self, state: State) -> Array:
        return state.vectors.items[:, 1:]

    def summary(self, state: State) -> dict[str, float | str]:
        times = ", ".join(effect.label for effect in state.times) or "none"
        return {
            "rank": state.rank,
            "sweeps": state.sweeps,
            "noise": state.noise,
            "time effects": times,
        }


def _same_link(before: FittedModel, train: Dataset) -> Link | None:
    """The model's kind of link for the grown data, or None if its chain cannot go on with that."""
    state: State = before.state
    if state.restart is None or before.scale.levels != train.scale.levels:
        return None
    link = Link.of_steps(train) if train.scale.levels else Link.of_values(train.rating, state.noise)
    if link.noise != state.noise:
        return None
    if link.noise == "ordered probit" and len(link.levels) != len(state.levels):
        return None
    if link.noise == "Gaussian":
        spread = float(train.rating.std(dtype=float)) or 1.0
        return link if alike(spread, state.restart.spread) else None
    return link.without_outliers(train.rating) if state.restart.fenced else link


def _in_batches(state: State, pairs: Pairs, answer: Callable[[Scores], Array]) -> Array:
    if len(pairs) <= _BATCH:
        return answer(state.score(pairs))
    batches = map_spans(lambda span: answer(state.score(pairs[span])), len(pairs), _BATCH)
    return np.concatenate(list(batches))
