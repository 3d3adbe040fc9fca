"""`cascade`: other rankers propose candidates, and trees order them."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from pydantic import field_validator

from recsys_core import (
    Anonymiser,
    Array,
    Dataset,
    FittedModel,
    Histories,
    Part,
    Predictor,
    RecsysError,
    Rows,
    contributions,
    fit_model,
    option,
    spell,
)
from recsys_plugins.predictors.rankers.products import dense_product
from recsys_plugins.predictors.stacking import likeness
from recsys_plugins.predictors.stacking.candidates import DISLIKES, MIXTURE, Candidates, Proposers
from recsys_plugins.predictors.stacking.folds import random_folds
from recsys_plugins.predictors.stacking.practice import Practice, practise
from recsys_plugins.predictors.stacking.trees import Examples, Forest, grow_bagged, lightgbm

_MEMBERS = "ease+ials+next[backward=0]+next[backward=1]+next[window=1,backward=0]+content"
_FEWEST_TO_CHOOSE, _FEWEST_FOR_TREES = 20, 200  # users with a list to learn from
_BAGS, _ENOUGH_TO_CHECK = 4, 6000
_MISSES_KEPT = 0.18
_LISTS_FOR_LARGE_TREES = 5000
_TREES = {
    "objective": "lambdarank",
    "eval_at": 20,
    "num_iterations": 250,
    "learning_rate": 0.08,
    "feature_fraction": 0.6,
    "lambda_l2": 10,
}


@dataclass(frozen=True)
class State:
    """The members, fitted to all of the data, and what orders their candidates."""

    proposers: Proposers
    forest: Forest | None
    leader: int | None
    """Without trees: the member that answers alone, or None for the mixture."""

    @property
    def alone(self) -> FittedModel | None:
        """The member that did better than trees and the mixture, if one did."""
        return None if self.forest or self.leader is None else self.proposers.members[self.leader]

    def ordering(self, inputs: Array) -> Array:
        """The trees' score of each candidate, which is above 0."""
        assert self.forest is not None
        odds = self.forest.predict(inputs.reshape(-1, inputs.shape[-1])).reshape(inputs.shape[:-1])
        return np.asarray(1 / (1 + np.exp(-odds)))


class Cascade(Predictor):
    """Other rankers propose candidates, and trees order them: the best lists.

    The trees learn to find items that were hidden from the members. If they do not beat the best
    member on users that they did not see, that member answers alone.
    """

    name = "cascade"
    handles_unknown = thread_safe = ranks_new_items = True

    members: list[Predictor] = option(
        _MEMBERS,
        "the rankers that propose; of the default ones, those that suit the data",
        min_length=1,
    )
    candidates: int = option(150, "how many items the trees order for a person", ge=1, le=5000)
    seed: int = option(0, "of the folds and the trees", ge=0, lt=2**31 - _BAGS)

    @field_validator("members")
    @classmethod
    def _all_rank(cls, members: list[Predictor]) -> list[Predictor]:
        if others := [member.name for member in members if not member.is_ranker()]:
            raise ValueError(f"{others[0]} is not a ranker")
        return members

    def _suited(self, train: Dataset) -> list[Predictor]:
        """A member that the user named may refuse the data. A default one is only left out."""
        named, suited = spell(self.members) != _MEMBERS, []
        for member in self.members:
            with suppress(*([] if named else [RecsysError])):
                member.check(train)
                suited.append(member)
        return suited

    def check(self, train: Dataset) -> None:
        lightgbm(self.name, instead="ease")
        self._suited(train)

    def memory(self, train: Dataset) -> float:
        needs = max(member.memory(train) for member in self._suited(train))
        return (
            needs
            + 80 * len(train)
            + 8000 * train.n_items
            + 400 * self.candidates * min(train.n_users, 40_000)
        )

    def fit(self, train: Dataset) -> State:
        members, described = self._suited(train), likeness.by_description(train.catalog)
        practice = practise(members, train, described, self.candidates, self.seed)
        forest, leader = self._learn(practice, len(members)) if practice else (None, None)
        del practice
        models = [fit_model(member, train) for member in members]
        return State(Proposers.of(models, train, described, train), forest, leader)

    def _learn(self, practice: Practice, members: int) -> tuple[Forest | None, int | None]:
        users, user = np.unique(practice.user, return_inverse=True)
        if len(users) < _FEWEST_TO_CHOOSE:
            return None, None
        plain = [practice.gains(practice.inputs[..., at]) for at in range(1 + members)]
        best = int(np.argmax(np.mean(plain, axis=1)))
        leader = best - 1 if best else None
        if len(users) < _FEWEST_FOR_TREES:
            return None, leader

        random = np.random.default_rng(self.seed)
        bags = [
            fold.asked[user] for fold in random_folds(len(users), _BAGS, _ENOUGH_TO_CHECK, random)
        ]
        # A sample of the misses teaches as much as all of them, in a fraction of the time.
        kept = practice.hits | (
            practice.listed & (random.random(practice.hits.shape) < _MISSES_KEPT)
        )

        def examples(lists: Array) -> Examples:
            rows = kept & lists[:, None]
            return Examples(practice.inputs[rows], practice.hits[rows], kept[lists].sum(axis=1))

        plenty = len(practice.user) >= _LISTS_FOR_LARGE_TREES
        settings = _TREES | {
            "num_leaves": 31 if plenty else 12,
            "early_stopping_round": 30 if plenty else 15,
            "min_data_in_leaf": int(np.clip(kept.sum() // 500, 20, 500)),
            "monotone_constraints": [-(label == DISLIKES) for label in practice.labels],
        }
        forests, lead = grow_bagged(examples, bags, settings, self.seed), 0.0
        for forest, bag in zip(forests, bags, strict=True):
            unseen = practice.of(bag)
            scores = forest.predict(unseen.inputs.reshape(-1, len(practice.labels)))
            lead += np.sum(unseen.gains(scores.reshape(unseen.hits.shape)) - plain[best][bag])
        return Forest.joined(forests, 1 / len(forests)) if lead > 0 else None, leader

    def score_items(self, state: State, histories: Histories) -> Array:
        if state.alone:
            return state.alone.score_items(histories)
        return self._scores(state, histories, state.proposers.propose(histories, self.candidates))

    def _scores(self, state: State, histories: Histories, found: Candidates) -> Array:
        """The candidates by the trees, and below them all other items by the mixture."""
        scores, listed = found.mixture, found.items >= 0
        by_trees = _by_trees(state, histories)
        if by_trees:
            ordered = state.ordering(found.inputs) * found.welcome
            least, most = ordered.min(axis=1), found.inputs[:, 0, 0].clip(1e-20)
            scores *= np.minimum(least / most / 2, 1).astype(np.float32)[:, None]
            scores[np.nonzero(listed)[0], found.items[listed]] = ordered[listed]
        # Without trees or without likes, nothing else keeps the neighbours of a dislike down.
        rows = np.flatnonzero(~listed[:, 0]) if by_trees else np.arange(len(scores))
        if len(rows) and (own := histories.take(rows)).interest.min(initial=0) < 0:
            dislikes = Rows(own.start, own.index, own.interest.clip(max=0))
            scores[rows] += dense_product(
                dislikes, state.proposers.nearest["users"], scores.shape[1]
            )
        return scores

    def contributions(self, state: State, history: Histories, items: Array) -> Array:
        """Each score, shared out as the members share out theirs."""
        added = np.zeros((len(history.index), len(items)))
        for member in [state.alone] if state.alone else state.proposers.members:
            history.bar(scores := member.score_items(history), 0)
            added += contributions(member, history, items) / max(scores.max(), 1e-20)
        total = added.sum(axis=0)
        score = self.score_items(state, history)[0, items].clip(0)
        return np.asarray(added * score / np.where(total > 0, total, np.inf))

    def explain_score(self, state: State, history: Histories, item: int) -> list[Part]:
        """A part is how far the score moves as its inputs change from a middling candidate's."""
        found = state.proposers.propose(history, self.candidates)
        if not _by_trees(state, history) or item not in found.items:
            return []
        inputs, groups = found.inputs[0, found.items[0] >= 0], list(dict.fromkeys(found.labels))
        groups = [*groups[1:], groups[0]]  # the mixture would take the credit of its members
        order = np.array([groups.index(label) for label in found.labels])
        changed = order < np.arange(len(groups) + 1)[:, None]
        at = found.items[0].tolist().index(item)
        scores = state.ordering(np.where(changed, inputs[at], np.median(inputs, axis=0)))
        scores = np.append(scores, scores[-1] * found.welcome[0, at])
        parts = map(
            Part,
            ["a middling candidate", *groups, "being nearest to a dislike"],
            np.diff(scores, prepend=0),
            strict=True,
        )
        return [part for part in parts if part.value]

    def anonymous(self, state: State, anonymiser: Anonymiser) -> State:
        return replace(state, proposers=state.proposers.anonymous(anonymiser))

    def summary(self, state: State) -> dict[str, float | str]:
        members = spell([member.predictor for member in state.proposers.members])
        order = "trees" if state.forest else state.alone.predictor.spec if state.alone else MIXTURE
        trees = len(state.forest.roots) if state.forest else 0
        return {"members": members, "ordered by": order, "trees": trees}


def _by_trees(state: State, histories: Histories) -> bool:
    """The trees have only learnt to find new items, so the mixture orders a list with repeats."""
    return state.forest is not None and not histories.include_seen
