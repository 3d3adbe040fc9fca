"""Metrics on an outcome, and how far they would move with other test users."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from recsys_core.data.arrays import Array, find, pair_keys, totals
from recsys_core.data.splits import Split
from recsys_core.evaluation.outcomes import Outcome
from recsys_core.plugins.blame import blamed
from recsys_core.plugins.contracts import Evaluator, RankingEvaluator, Score, TopLists
from recsys_core.plugins.registry import Registry
from recsys_core.runtime.errors import RecsysError
from recsys_core.runtime.feedback import log

GROUPS = 20


@dataclass(frozen=True)
class Metric:
    """An evaluator, under the name that the user typed."""

    label: str
    evaluator: Evaluator

    @classmethod
    def of(cls, spec: str | Evaluator, registry: Registry) -> "Metric":
        """`ndcg@20` is short for `ndcg:k=20`."""
        if not isinstance(spec, str):
            return cls(spec.spec, spec)
        label = spec.strip().lower()
        spelt = re.sub(r"^([\w-]+)@(\d+):?", r"\1:k=\2,", label)
        return cls(label, registry.evaluators.make(spelt))

    def scores(
        self, split: Split, outcome: Outcome, users: Array | None = None
    ) -> dict[str, float]:
        """The metric's columns, for the test users in a mask or for all."""
        test, scale = split.test, split.train.scale
        with blamed(f"evaluator {self.evaluator.name!r}"):
            if isinstance(self.evaluator, RankingEvaluator):
                score: Score = self.evaluator.score_lists(
                    _lists(self.evaluator, split, outcome, users)
                )
            else:
                rows = slice(None) if users is None else users[test.user]
                actual = test.rating[rows].astype(np.float64)
                score = self.evaluator.score(actual, outcome.predictions[rows], scale)
            if isinstance(score, Mapping):
                return {self.label + (key and f"[{key}]"): float(v) for key, v in score.items()}
            return {self.label: float(score)}

    def headline(self, split: Split, outcome: Outcome, users: Array | None = None) -> float:
        """The first of the metric's columns, which is the one to choose by."""
        return next(iter(self.scores(split, outcome, users).values()))

    def without_each_group(self, split: Split, outcome: Outcome) -> Array:
        """The headline with each of up to 20 groups of test users left out in turn."""
        group = np.cumsum(split.test.user_counts > 0) % GROUPS
        present = np.unique(group[split.test.user_counts > 0])
        if len(present) < 2:
            return np.empty(0)
        return np.array([self.headline(split, outcome, group != g) for g in present])

    def best(self, values: Sequence[float]) -> int:
        """The position of the best value, the first on a tie."""
        signed = np.array(values) * (-1 if self.evaluator.higher_is_better else 1)
        if np.isnan(signed).all():
            raise RecsysError(f"{self.label} is undefined on this test data. Use another metric.")
        return int(np.nanargmin(signed))


def metrics_of(specs: Sequence[str | Evaluator], registry: Registry) -> list[Metric]:
    """The metrics in the order given, each once."""
    return list({m.label: m for m in (Metric.of(spec, registry) for spec in specs)}.values())


def list_length(metrics: Sequence[Metric]) -> int:
    """The longest list that any of the metrics needs, or 0."""
    return max(
        (m.evaluator.k for m in metrics if isinstance(m.evaluator, RankingEvaluator)), default=0
    )


def _lists(
    evaluator: RankingEvaluator, split: Split, outcome: Outcome, mask: Array | None
) -> TopLists:
    assert outcome.lists is not None
    test, scale = split.test, split.train.scale
    least = evaluator.relevant
    liked = test.rating >= np.float32(
        scale.low + 0.75 * (scale.high - scale.low) if least is None else least
    )
    if mask is None and not liked.any():
        log.warning("no test rating on the scale %s is relevant; set relevant= lower", scale)
    users, items = np.flatnonzero(test.user_counts), outcome.lists[:, : evaluator.k]
    if mask is not None:
        users, items = users[mask[users]], items[mask[users]]
    listed = pair_keys(np.repeat(users, items.shape[1]), items.ravel())
    hits = find(np.sort(pair_keys(test.user[liked], test.item[liked])), listed) >= 0
    relevant = totals(test.user[liked], test.n_users)[users].astype(int)
    catalogue = int(np.count_nonzero(split.train.item_counts))
    return TopLists(items, hits.reshape(items.shape), relevant, catalogue)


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
    return float(stdtrit(groups - 1, 0.975) * np.sqrt(variance))
