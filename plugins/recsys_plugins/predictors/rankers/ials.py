"""`ials`: matrix factorisation of who took what."""

from dataclasses import dataclass, replace

import numpy as np

from recsys_core import (
    Anonymiser,
    Array,
    Dataset,
    FittedModel,
    Histories,
    Predictor,
    Rows,
    option,
    serial_blas,
    track,
)
from recsys_plugins.predictors.factors.growth import MUCH_CHANGED, Growth, extended, has_islands
from recsys_plugins.predictors.rankers.least_squares import improve, turn
from recsys_plugins.predictors.rankers.weighting import Problem, penalties_of

_STEPS_IN_A_SWEEP, _STEPS_FROM_NOTHING = 2, 6
_THOROUGH_STEPS, _RARE = 3, 100  # in `resume`, and the events below which an item gets them
_SWEEPS_FOR_GROWTH = 1.5  # of a fit's, for each share of new events


@dataclass(frozen=True)
class State:
    """The items' vectors. A person's is solved from their history when it is needed."""

    items: Array
    """Turned so that `items.T @ items` is diagonal."""
    spectrum: Array
    """That diagonal."""
    confidence: Array
    """For each item, what one unit of interest in it weighs."""
    penalty: float
    """On a person's vector, for each unit of the root of their count."""
    users: Array | None = None
    """float16, and only for `resume`. Anonymous states and older files have none."""

    @classmethod
    def of(cls, problem: Problem, users: Array, items: Array, spectrum: Array) -> State:
        """From vectors that are turned for the items."""
        return cls(items, spectrum, problem.confidence, problem.penalty, users.astype(np.float16))

    def people(self, histories: Histories) -> Array:
        """The vector that best fits each history."""
        vectors = np.zeros((len(histories), len(self.spectrum)), np.float32)
        weight = histories.interest * self.confidence[histories.index]
        rows = Rows(histories.start, histories.index, weight)
        improve(rows, vectors, self.items, self.spectrum, self.penalties(rows), _STEPS_FROM_NOTHING)
        return vectors

    def penalties(self, people: Rows) -> Array:
        """Of each person's vector."""
        return penalties_of(people, self.penalty)


class Ials(Predictor):
    """Weighted alternating least squares for implicit feedback (Hu, Koren and Volinsky, 2008).

    It minimises Σ score² over all pairs, plus Σ `alpha` · interest · (1 − score)² over those that
    occur, plus ridge penalties, where score = user factors · item factors.
    """

    name = "ials"
    handles_unknown = thread_safe = True

    rank: int = option(256, "number of factors", ge=1, le=2048)
    sweeps: int = option(4, "passes over users and items", ge=1)
    alpha: float | None = option(None, "the weight of an event; auto follows the sparsity", gt=0)
    penalty: float | None = option(None, "the ridge penalty; auto follows the counts", gt=0)
    seed: int = option(0, "of the starting factors", ge=0)

    def memory(self, train: Dataset) -> float:
        return 36 * len(train) + self.rank * (10 * train.n_users + 8 * train.n_items)

    def fit(self, train: Dataset) -> State:
        problem = self._problem(train)
        shape, random = (train.n_items, problem.rank), np.random.default_rng(self.seed)
        items = random.standard_normal(shape, np.float32) / 10
        items[problem.by_item.counts == 0] = 0
        users = np.zeros((train.n_users, problem.rank), np.float32)
        turns: list[tuple[Rows, Array, Array, Array]] = [
            (problem.by_user, users, items, problem.user_penalties),
            (problem.by_item, items, users, problem.item_penalties),
        ]
        with serial_blas():
            for rows, own, others, penalties in track(turns * self.sweeps, "Alternating"):
                improve(rows, own, others, turn(others, own), penalties, _STEPS_IN_A_SWEEP)
            return State.of(problem, users, items, turn(items, users))

    def resume(self, before: FittedModel, train: Dataset) -> State:
        """A sweep from the old vectors, or a few if the data grew by much."""
        old: State = before.state
        problem, growth = self._problem(train), Growth.of(before, train)
        if old.users is None or problem.rank != len(old.spectrum) or not growth.is_modest:
            return self.fit(train)
        by_user, by_item, spectrum = problem.by_user, problem.by_item, old.spectrum
        users, items = extended(old.users, train.n_users), extended(old.items, train.n_items)
        items[by_item.counts == 0] = 0
        # Lists depend on how well the items are solved, and for rare ones that costs little.
        user_steps = np.where(growth.users > MUCH_CHANGED, _THOROUGH_STEPS, 1)
        thorough = (growth.items > MUCH_CHANGED) | (by_item.counts < _RARE)
        item_steps = np.where(thorough, _THOROUGH_STEPS, 1)
        sweeps = max(round(_SWEEPS_FOR_GROWTH * self.sweeps * growth.overall), 1)
        with serial_blas():
            for _ in track(range(sweeps), "Alternating"):
                improve(by_user, users, items, spectrum, problem.user_penalties, user_steps)
                if has_islands(users, by_user.counts):
                    return self.fit(train)
                improve(
                    by_item, items, users, turn(users, items), problem.item_penalties, item_steps
                )
                spectrum = turn(items, users)
        return State.of(problem, users, items, spectrum)

    def _problem(self, train: Dataset) -> Problem:
        return Problem.of(train, self.rank, self.alpha, self.penalty)

    def score_items(self, state: State, histories: Histories) -> Array:
        with serial_blas():
            scores = state.people(histories) @ state.items.T
        # What is merely unlike someone's dislikes is no recommendation.
        if (histories.interest <= 0).any():
            unpleased = histories.likes().counts == 0
            scores[unpleased] = np.minimum(scores[unpleased], 0)
        return np.asarray(scores)

    def contributions(self, state: State, history: Histories, items: Array) -> Array:
        """A person's vector is A⁻¹ Σ weight · item vector, so each entry has a term of its own."""
        met = state.items[history.index].astype(np.float64)
        weight = history.interest * state.confidence[history.index]
        system = np.diag(state.spectrum + state.penalties(history)) + met.T * np.abs(weight) @ met
        return np.asarray(weight[:, None] * (met @ np.linalg.solve(system, state.items[items].T)))

    def anonymous(self, state: State, anonymiser: Anonymiser) -> State:
        items, confidence = map(anonymiser.items, (state.items, state.confidence))
        return replace(state, items=items, confidence=confidence, users=None)

    def item_vectors(self, state: State) -> Array:
        return state.items
