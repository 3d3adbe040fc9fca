"""`blend`: stacking, by a weighted mean and by trees."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import nnls

from recsys_core import (
    Array,
    Catalog,
    Dataset,
    FittedModel,
    Pairs,
    Part,
    Predictor,
    RecsysError,
    fit_model,
    option,
    saved_as,
    spans,
)
from recsys_plugins.predictors.stacking.ensemble import Ensemble, Votes
from recsys_plugins.predictors.stacking.out_of_fold import OutOfFold, predict_out_of_fold
from recsys_plugins.predictors.stacking.tilting import tilted
from recsys_plugins.predictors.stacking.timeline import AFTER, REGIMES, UNTIMED, WITHIN
from recsys_plugins.predictors.stacking.trees import Examples, Forest, grow_bagged, lightgbm

_FEWEST_TO_MIX, _FEWEST_FOR_TREES = 20, 2000
_BAGS = 4
# New users are left to the best member: a gain on them is one period's mood, which the next lacks.
_LEARNT = [WITHIN, AFTER, UNTIMED]
_TREES = {
    "objective": "l2",
    "num_iterations": 1000,
    "early_stopping_round": 30,
    "learning_rate": 0.05,
    "min_data_in_leaf": 100,
    "feature_fraction": 0.5,
    "lambda_l2": 50,
}


@dataclass(frozen=True)
class State:
    """The members, fitted to all of the data, and how their predictions are combined."""

    weights: Array
    """For each regime, the members' weights."""
    forest: Forest | None
    trust: Array
    """For each regime, how much of the trees' correction to apply."""
    ensemble: Ensemble = saved_as("panel")

    def mixed(self, votes: Votes) -> Array:
        """The weighted mean of the members' predictions."""
        return np.asarray((votes.predictions * self.weights[votes.regime]).sum(axis=1))

    def correction(self, votes: Votes) -> Array:
        """What the trees add to that mean."""
        trees = self.forest.predict(votes.inputs) if self.forest else 0
        return np.asarray(self.trust[votes.regime] * trees)


class Blend(Predictor):
    """A weighted mean of other predictors, corrected by trees that learn from its errors.

    Both learn from ratings that the members did not see. Pairs within a user's history, after it
    and without a time each have their own weights, and take the trees' correction only as far as
    it held for users that the trees did not see. A new user gets the best member's answer.
    """

    name = "blend"
    handles_unknown = thread_safe = True
    state_version = 2

    members: list[Predictor] = option(
        "bayes+knn+pairs+als", "the predictors to stack", min_length=1
    )
    seed: int = option(0, "of the folds and the trees", ge=0, lt=2**31 - _BAGS)

    def check(self, train: Dataset) -> None:
        lightgbm(self.name, instead="bayes")
        for member in self.members:
            member.check(train)

    def memory(self, train: Dataset) -> float:
        needs = [member.memory(train) for member in self.members]
        return max(needs) + sum(needs) / 2 + 80 * len(train)

    def fit(self, train: Dataset) -> State:
        weights, trust = np.zeros((len(REGIMES), len(self.members))), np.zeros(len(REGIMES))
        weights[:, 0], forest = 1, None
        if len(train) >= _FEWEST_TO_MIX:
            folds = predict_out_of_fold(self.members, train, self.seed)
            weights[:] = leader = _leader(folds)
            weights[_LEARNT] = [_mixture(folds, regime, leader) for regime in _LEARNT]
            if len(train) >= _FEWEST_FOR_TREES:
                forest, trust = self._correct(folds, weights)
        models = [fit_model(member, train) for member in self.members]
        return State(weights, forest, trust, Ensemble.of(models, train))

    def _correct(self, folds: OutOfFold, weights: Array) -> tuple[Forest | None, Array]:
        votes = folds.votes
        errors = folds.rating - (votes.predictions * weights[votes.regime]).sum(axis=1)
        user, trust = np.unique(folds.user, return_inverse=True)[1], np.zeros(len(REGIMES))
        if user.max() < _BAGS:
            return None, trust
        unit = errors.std() or 1
        bags, unseen = [user % _BAGS == n for n in range(_BAGS)], np.zeros(len(errors))
        forests = grow_bagged(
            lambda rows: Examples(votes.inputs[rows], errors[rows] / unit), bags, _TREES, self.seed
        )
        for forest, bag in zip(forests, bags, strict=True):
            unseen[bag] = unit * forest.predict(votes.inputs[bag])
        masks = [votes.regime == regime for regime in _LEARNT]
        trust[_LEARNT] = [_trust(unseen[mask], errors[mask], user[mask]) for mask in masks]
        return Forest.joined(forests, unit / _BAGS), trust

    def predict(self, state: State, pairs: Pairs) -> Array:
        batches = (state.ensemble.vote(pairs[span]) for span in spans(len(pairs)))
        return np.concatenate([state.mixed(batch) + state.correction(batch) for batch in batches])

    def probabilities(self, state: State, pairs: Pairs) -> Array:
        """A member's chances, tilted so that the expected rating is the blend's."""
        member = _first_with(state, "probabilities")
        levels = np.array(member.scale.levels)
        return tilted(member.probabilities(pairs), levels, self.predict(state, pairs))

    def quantiles(self, state: State, pairs: Pairs, chances: Array) -> Array:
        """A member's own. Moving them would part them from values that many ratings share."""
        return _first_with(state, "quantiles").quantiles(pairs, chances)

    def migrate(self, fields: dict[str, Any], version: int) -> dict[str, Any]:
        """Version 1 has no weights for new users, and its timeline never asks for them."""
        return fields

    def explain(self, state: State, pair: Pairs, catalog: Catalog) -> list[Part]:
        votes = state.ensemble.vote(pair)
        said = zip(self.members, votes.predictions[0], state.weights[votes.regime[0]], strict=True)
        parts = [Part(f"{member.spec} says {vote:.2f}", w * vote, w) for member, vote, w in said]
        return [*parts, Part("correction by trees", state.correction(votes)[0])]

    def summary(self, state: State) -> dict[str, float]:
        trees = len(state.forest.roots) if state.forest else 0
        weights = zip(self.members, state.weights[0].tolist(), strict=True)
        return {f"weight of {member.spec}": weight for member, weight in weights} | {"trees": trees}


def _first_with(state: State, ability: str) -> FittedModel:
    for member in state.ensemble.members:
        if hasattr(member.predictor, ability):
            return member
    raise RecsysError(f"no member of this blend gives {ability}. Add bayes to its members.")


def _leader(folds: OutOfFold) -> Array:
    """Weights that give everything to the member that is best overall."""
    squares = np.square(folds.votes.predictions - folds.rating[:, None]).sum(axis=0)
    return np.asarray(np.eye(len(squares))[squares.argmin()])


def _mixture(folds: OutOfFold, regime: int, leader: Array) -> Array:
    """Weights that are not negative and add up to 1. A rare regime borrows the others' rows.

    They leave the leader only as far as the users agree.
    """
    rows = folds.votes.regime == regime
    rows |= np.count_nonzero(rows) < _FEWEST_FOR_TREES
    errors = folds.votes.predictions[rows] - folds.rating[rows, None]
    errors /= np.sqrt(np.square(errors).sum(axis=0).min()) + 1e-12
    # Least squares on the simplex is this problem, rescaled.
    weights = nnls(
        np.vstack([errors, np.ones(errors.shape[1])]), np.append(np.zeros(len(errors)), 1)
    )[0]
    step = weights / weights.sum() - leader
    return np.asarray(leader + step * _trust(errors @ step, -errors @ leader, folds.user[rows]))


def _trust(correction: Array, errors: Array, user: Array) -> float:
    """The best multiple of the correction, shrunk by its uncertainty from user to user."""
    size = float(np.sum(np.square(correction)))
    best = float(np.sum(correction * errors)) / (size or 1)
    if best <= 0:
        return 0.0
    doubt = np.square(np.bincount(user, correction * (errors - best * correction))).sum() / size**2
    return float(np.clip(best - 2 * doubt / best, 0, 1))
