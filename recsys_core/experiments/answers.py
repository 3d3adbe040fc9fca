"""Held-out ratings, ready to be looked up by pair."""

from dataclasses import dataclass

import numpy as np

from recsys_core.data.arrays import Array, find, pair_keys
from recsys_core.data.catalog import Catalog
from recsys_core.data.dataset import Dataset, Pairs
from recsys_core.data.splits import reindexed
from recsys_core.models.fitted import FittedModel
from recsys_core.runtime.feedback import log, plural


@dataclass(frozen=True)
class Answers:
    """Indices are the model's. Ids that only the answers have follow on from them."""

    keys: Array
    rating: Array
    time: Array
    more_users: list[str]
    more_items: list[str]

    @classmethod
    def of(cls, test: Dataset, catalog: Catalog) -> Answers:
        """From test ratings whose catalogue starts with the model's `catalog`."""
        keys = test.keys
        order = np.argsort(keys)
        users = test.catalog.users.labels[catalog.users.unknown :]
        items = test.catalog.items.labels[catalog.items.unknown :]
        return cls(keys[order], test.rating[order], test.pairs.time[order], users, items)

    @classmethod
    def for_model(cls, ratings: Dataset | None, model: FittedModel) -> Answers:
        """Answers from elsewhere, without the pairs that the model was trained on."""
        if not ratings:
            return cls(np.empty(0, np.int64), np.empty(0), np.empty(0, np.int64), [], [])
        test = reindexed(ratings, model.catalog, list(model.codes))
        if model.load_history:
            trained = model.trained_on(test.pairs)
            if count := int(trained.sum()):
                log.warning("the model was trained on %s of the holdout", plural(count, "pair"))
            test = test.select(~trained)
        return cls.of(test, model.catalog)

    def locate(self, pairs: Pairs) -> Array:
        """Where each pair's answer stands, or -1."""
        return find(self.keys, pair_keys(pairs.item, pairs.user))
