"""Metrics on an outcome, and how far they would move with other test users."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from recsys_core.data.arrays import Array
from recsys_core.data.scale import Scale
from recsys_core.data.splits import Split
from recsys_core.evaluation.bands import ALL, Band
from recsys_core.evaluation.lists import marked_lists, some_of
from recsys_core.evaluation.outcomes import QUANTILE_CHANCES, Needs, Outcome
from recsys_core.models.fitted import gives_chances, gives_probabilities
from recsys_core.plugins.blame import blamed
from recsys_core.plugins.contracts import (
    ChanceEvaluator,
    Evaluator,
    Predictor,
    RankingEvaluator,
    Score,
    known_mean,
)
from recsys_core.plugins.registry import Registry
from recsys_core.runtime.errors import RecsysError

GROUPS = 20


@dataclass(frozen=True)
class Metric:
    """An evaluator, under the name that the user typed."""

    label: str
    evaluator: Evaluator

    @classmethod
    def of(cls, spec: str | Evaluator, registry: Registry) -> Metric:
        """`ndcg@20` is short for `ndcg:k=20`."""
        if not isinstance(spec, str):
            return cls(spec.spec, spec)
        label = spec.strip().lower()
        spelt = re.sub(r"^([\w-]+)@(\d+):?", r"\1:k=\2,", label)
        return cls(label, registry.evaluators.make(spelt))

    @property
    def of_lists(self) -> bool:
        """Whether it judges lists. If not, it needs predicted ratings."""
        return isinstance(self.evaluator, RankingEvaluator)

    def check(self, scale: Scale) -> None:
        """Refuse a scale on which the metric has no meaning."""
        evaluator = self.evaluator
        evaluator.check(scale)
        if isinstance(evaluator, ChanceEvaluator) and not (
            scale.levels or evaluator.takes_quantiles()
        ):
            raise RecsysError(
                f"{self.label} needs a scale with steps, not {scale}. Use another metric."
            )

    def can_judge(self, predictor: Predictor, scale: Scale) -> bool:
        """Whether the predictor states any chances that the metric needs."""
        if not isinstance(self.evaluator, ChanceEvaluator):
            return True
        gives = gives_chances if self.evaluator.takes_quantiles() else gives_probabilities
        return gives(predictor, scale)

    def scores(self, split: Split, outcome: Outcome, band: Band = ALL) -> dict[str, float]:
        """The metric's columns."""
        with blamed(f"evaluator {self.evaluator.name!r}"):
            return self._columns(self._scorer(split, outcome, band)(self._users(split, band)))

    def headline(self, split: Split, outcome: Outcome) -> float:
        """The first of the metric's columns, which is the one to choose by."""
        return next(iter(self.scores(split, outcome).values()))

    def without_each_group(self, split: Split, outcome: Outcome, band: Band = ALL) -> Array:
        """The headline with each of up to 20 groups of test users left out in turn."""
        users = self._users(split, band)
        group = np.cumsum(users) % GROUPS
        present = np.unique(group[users])
        if len(present) < 2:
            return np.empty(0)
        with blamed(f"evaluator {self.evaluator.name!r}"):
            score = self._scorer(split, outcome, band)
            columns = (self._columns(score(users & (group != left_out))) for left_out in present)
            return np.array([next(iter(own.values()), np.nan) for own in columns])

    def _users(self, split: Split, band: Band) -> Array:
        """A mask of the users who count: as a rule, those with a test row in the band."""
        evaluator, test = self.evaluator, split.test
        of_catalogue = isinstance(evaluator, RankingEvaluator) and evaluator.judges_catalogue
        rows = (ALL if of_catalogue and band.items is not None else band).rows(test)
        return np.bincount(test.user[rows], minlength=test.n_users) > 0

    def _scorer(self, split: Split, outcome: Outcome, band: Band) -> Callable[[Array], Score]:
        """The score as a function of a mask of users. What all masks share is done once, here."""
        evaluator, test = self.evaluator, split.test
        if isinstance(evaluator, RankingEvaluator):
            lists, tested = marked_lists(evaluator, split, outcome, band), test.user_counts > 0
            if not evaluator.is_mean():
                return lambda users: evaluator.score_lists(some_of(lists, users[tested]))
            each = np.asarray(evaluator.score_each(lists), np.float64)
            return lambda users: known_mean(each[users[tested]])
        rows = np.flatnonzero(band.rows(test))
        user = test.user[rows]
        return lambda users: self._score_rows(split, outcome, rows[users[user]])

    def _score_rows(self, split: Split, outcome: Outcome, rows: Array) -> Score:
        evaluator, scale = self.evaluator, split.train.scale
        actual = split.test.rating[rows].astype(np.float64)
        if not isinstance(evaluator, ChanceEvaluator):
            assert outcome.predictions is not None
            return evaluator.score(actual, outcome.predictions[rows], scale)
        if outcome.probabilities is not None:
            return evaluator.score_probabilities(actual, outcome.probabilities[rows], scale)
        # Each fold has a scale of its own, which may lack the steps that the first one had.
        self.check(scale)
        assert outcome.quantiles is not None
        return evaluator.score_quantiles(actual, outcome.quantiles[rows], QUANTILE_CHANCES.copy())

    def _columns(self, score: Score) -> dict[str, float]:
        if isinstance(score, Mapping):
            return {self.label + (key and f"[{key}]"): float(v) for key, v in score.items()}
        return {self.label: float(score)}

    def best(self, values: Sequence[float]) -> int:
        """The position of the best value, the first on a tie."""
        signed = np.array(values) * (-1 if self.evaluator.higher_is_better else 1)
        if np.isnan(signed).all():
            raise RecsysError(f"{self.label} is undefined on this test data. Use another metric.")
        return int(np.nanargmin(signed))


def metrics_of(specs: Sequence[str | Evaluator], registry: Registry) -> list[Metric]:
    """The metrics in the order given, each once."""
    return list({m.label: m for m in (Metric.of(spec, registry) for spec in specs)}.values())


def needs_of(metrics: Sequence[Metric]) -> Needs:
    """The longest list that any of the metrics needs, and whether one needs chances."""
    evaluators = [metric.evaluator for metric in metrics]
    top = max((own.k for own in evaluators if isinstance(own, RankingEvaluator)), default=0)
    return Needs(top, any(isinstance(own, ChanceEvaluator) for own in evaluators))


def paired_margin(differences: Sequence[Array]) -> float | None:
    """Half of the 95% interval of a mean difference over folds, by a jackknife over users.

    `differences` has, for each fold, the difference with each group of users left out.
    """
    from scipy.special import stdtrit

    groups = min(map(len, differences))
    if groups < 2:
        return None
    variance = sum((len(fold) - 1) * np.var(fold) for fold in differences) / len(differences) ** 2
    if len(differences) > 1 and all(len(fold) == groups for fold in differences):
        # The folds share their users, so their errors need not cancel.
        variance = max(variance, (groups - 1) * np.var(np.mean(differences, axis=0)))
    return None if np.isnan(variance) else float(stdtrit(groups - 1, 0.975) * np.sqrt(variance))
