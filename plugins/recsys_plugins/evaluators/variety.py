"""Metrics of what the lists hold, whether or not it is relevant. Every test user counts."""

import numpy as np

from recsys_core import Array, Dataset, RankingEvaluator, RecsysError, TopLists


def _training_data(lists: TopLists, metric: str) -> Dataset:
    if lists.train is None:
        raise RecsysError(f"{metric} needs the training data. Give the lists a `train`.")
    return lists.train


class Coverage(RankingEvaluator):
    """The share of the training items that is in anyone's top k."""

    name = "coverage"
    judges_catalogue = True

    def score_lists(self, lists: TopLists) -> float:
        listed = np.unique(lists.items[lists.items >= 0])
        if lists.train is not None:
            listed = listed[lists.train.item_counts[listed] > 0]
        return min(len(listed) / lists.catalogue, 1.0) if lists.catalogue else np.nan


class Novelty(RankingEvaluator):
    """How rare the top k are: the mean of −log2(share of training users who have the item).

    An item that nobody has counts as if one user had it.
    """

    name = "novelty"

    def score_each(self, lists: TopLists) -> Array:
        train, listed = _training_data(lists, self.name), lists.items >= 0
        bits = np.log2(np.count_nonzero(train.user_counts) / train.item_counts.clip(1))
        means: Array = (bits[lists.items] * listed).sum(axis=1) / listed.sum(axis=1).clip(1)
        return means


class Diversity(RankingEvaluator):
    """How unlike the top k are: one minus the mean cosine of their pairs, by who has them.

    The cosine of two items is (users who have both) / √(users of one · users of the other).
    A list without a pair scores 0.
    """

    name = "diversity"

    def score_each(self, lists: TopLists) -> Array:
        from recsys_plugins.evaluators.cosines import summed_cosines  # it loads numba

        lengths = (lists.items >= 0).sum(axis=1)
        pairs = lengths * (lengths - 1) / 2
        cosines = summed_cosines(lists.items, _training_data(lists, self.name))
        return np.where(pairs > 0, 1 - cosines / pairs.clip(1), 0.0)
