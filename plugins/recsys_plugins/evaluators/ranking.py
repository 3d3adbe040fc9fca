"""Metrics of recommended lists. Means are over the users with a relevant held-out rating."""

import math

import numpy as np

from recsys_core import Array, RankingEvaluator, TopLists


def _mean(values: Array, lists: TopLists) -> float:
    return float(values[lists.relevant > 0].mean()) if lists.relevant.any() else math.nan


class Ndcg(RankingEvaluator):
    """Normalised discounted cumulative gain of the top k."""

    name = "ndcg"

    def score_lists(self, lists: TopLists) -> float:
        discount = 1 / np.log2(np.arange(self.k) + 2)
        ideal = np.cumsum(discount)[lists.relevant.clip(1, self.k) - 1]
        return _mean(lists.hits @ discount[: lists.hits.shape[1]] / ideal, lists)


class Precision(RankingEvaluator):
    """The share of the top k that is relevant."""

    name = "precision"

    def score_lists(self, lists: TopLists) -> float:
        return _mean(lists.hits.sum(axis=1) / self.k, lists)


class Recall(RankingEvaluator):
    """The share of a user's relevant items that is in the top k."""

    name = "recall"

    def score_lists(self, lists: TopLists) -> float:
        return _mean(lists.hits.sum(axis=1) / lists.relevant.clip(1), lists)


class Coverage(RankingEvaluator):
    """The share of the rated items that is in anyone's top k."""

    name = "coverage"

    def score_lists(self, lists: TopLists) -> float:
        return len(np.unique(lists.items[lists.items >= 0])) / lists.catalogue
