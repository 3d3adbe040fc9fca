"""Metrics of how well lists find what was held out, for the users who have something to find."""

import numpy as np

from recsys_core import Array, RankingEvaluator, TopLists


def _judged(values: Array, lists: TopLists) -> Array:
    """A user without a relevant item is left out of the mean."""
    return np.where(lists.relevant > 0, values, np.nan)


def _ranks(lists: TopLists) -> Array:
    return np.arange(lists.hits.shape[1]) + 1


class Ndcg(RankingEvaluator):
    """Normalised discounted cumulative gain of the top k."""

    name = "ndcg"

    def score_each(self, lists: TopLists) -> Array:
        discount = 1 / np.log2(np.arange(self.k) + 2)
        ideal = np.cumsum(discount)[lists.relevant.clip(1, self.k) - 1]
        return _judged(lists.hits @ discount[: lists.hits.shape[1]] / ideal, lists)


class Precision(RankingEvaluator):
    """The share of the top k that is relevant."""

    name = "precision"

    def score_each(self, lists: TopLists) -> Array:
        return _judged(lists.hits.sum(axis=1) / self.k, lists)


class Recall(RankingEvaluator):
    """The share of a user's relevant items that is in the top k."""

    name = "recall"

    def score_each(self, lists: TopLists) -> Array:
        return _judged(lists.hits.sum(axis=1) / lists.relevant.clip(1), lists)


class Hit(RankingEvaluator):
    """The share of users with a relevant item in their top k."""

    name = "hit"

    def score_each(self, lists: TopLists) -> Array:
        return _judged(lists.hits.sum(axis=1) > 0, lists)


class Mrr(RankingEvaluator):
    """Mean reciprocal rank: one over the place of the first relevant item in the top k, or 0."""

    name = "mrr"

    def score_each(self, lists: TopLists) -> Array:
        return _judged((lists.hits / _ranks(lists)).max(axis=1, initial=0), lists)


class Map(RankingEvaluator):
    """Mean average precision: the precision at each relevant item, or 0 if it is beyond k."""

    name = "map"

    def score_each(self, lists: TopLists) -> Array:
        precision = lists.hits.cumsum(axis=1) / _ranks(lists)
        return _judged((precision * lists.hits).sum(axis=1) / lists.relevant.clip(1), lists)
