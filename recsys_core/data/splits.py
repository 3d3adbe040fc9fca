"""Which ratings are held out. Held-out ratings are removed before anything is learnt."""

import math
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from recsys_core.data.arrays import NO_TIME, Array, find, pair_keys, spans, totals
from recsys_core.data.catalog import Catalog
from recsys_core.data.dataset import Dataset
from recsys_core.data.rows import starts
from recsys_core.runtime.errors import RecsysError, quoted, unknown

_EXAMPLES = {"random": "random:0.1", "kfold": "kfold:5", "time": "time:0.1", "last": "last:5"}


@dataclass(frozen=True)
class Rule:
    """A split such as `random:0.1`, `kfold:5`, `time:0.1` or `last:5`."""

    kind: str
    size: float
    seed: int = 0

    @classmethod
    def parse(cls, text: str, seed: int = 0) -> "Rule":
        kind, _, size = (part.strip() for part in text.lower().partition(":"))
        if kind not in _EXAMPLES:
            raise unknown("split", text, _EXAMPLES.values())
        if not 0 <= seed < 2**32:
            raise RecsysError(f"the seed {seed} is out of range. Use 0 to {2**32 - 1}.")
        try:
            number = float(size)
        except ValueError:
            number = math.nan
        least = {"kfold": 2, "last": 1}.get(kind)
        if not (number.is_integer() and number >= least if least else 0 < number < 1):
            needs = f"a whole number of {least} or more" if least else "a share between 0 and 1"
            raise RecsysError(f"split {quoted(text)} needs {needs}, as in {_EXAMPLES[kind]}.")
        return cls(kind, number, seed)

    def __str__(self) -> str:
        return f"{self.kind}:{self.size:g}"

    @property
    def folds(self) -> int:
        return int(self.size) if self.kind == "kfold" else 1

    def held_out(self, data: Dataset, fold: int = 0) -> Array:
        """A mask of the ratings to test on."""
        share = math.ceil(len(data) * Fraction(str(self.size)))
        if self.folds > len(data):
            raise RecsysError(f"{self} needs at least {self.folds} ratings. Use fewer folds.")
        if self.kind in ("random", "kfold"):
            order: Array = np.arange(len(data), dtype=np.int32)
            np.random.RandomState(self.seed).shuffle(order)
            rows = np.array_split(order, self.folds)[fold] if self.folds > 1 else order[:share]
        elif self.kind == "time":
            rows = np.argsort(self._times(data), kind="stable")[len(data) - share :]
        else:
            rows = latest_of_each_user(data, self._times(data), self.size, self.seed)
        mask = np.zeros(len(data), bool)
        mask[rows] = True
        return mask

    def _times(self, data: Dataset) -> Array:
        missing = np.count_nonzero(data.pairs.time == NO_TIME)
        if missing:
            cause = f"{missing:,} ratings have none" if data.has_times else "this data has none"
            raise RecsysError(f"split {self} needs times, and {cause}. Use random:0.1 or kfold:5.")
        return data.pairs.time


def latest_of_each_user(data: Dataset, time: Array, count: Array | float, seed: int) -> Array:
    """The rows of each user's `count` latest ratings, but never of their first.

    Equal times are ordered at random, as file order often follows the item's id.
    """
    order = np.lexsort((np.random.RandomState(seed).random(len(data)), time, data.user))
    start = starts(data.user_counts)
    first_held = np.maximum(start[1:] - count, start[:-1] + 1)
    return np.asarray(order[np.arange(len(data)) >= first_held[data.user[order]]])


@dataclass(frozen=True, eq=False)
class Split:
    """`test` shares the indices of `train`; its catalogue may go on with further ids."""

    train: Dataset
    test: Dataset

    @classmethod
    def by_mask(cls, data: Dataset, held_out: Array) -> "Split":
        return cls(data.select(~held_out), data.select(held_out))

    @classmethod
    def by_pairs(cls, data: Dataset, user: Array, item: Array) -> "Split":
        """Hold out these pairs, in the order given, with the answers that the data has."""
        wanted = pair_keys(item, user)
        mask = contains(data, wanted)
        test = data.select(mask)
        keys, first = np.unique(wanted, return_index=True)
        return cls(data.select(~mask), test.select(np.argsort(first[find(keys, test.keys)])))

    @classmethod
    def by_ratings(cls, data: Dataset, answers: Dataset) -> "Split":
        """Hold out the pairs of another set of ratings, which supplies the answers."""
        test = reindexed(answers, data.catalog)
        return cls(data.select(~contains(data, test.keys)), test)

    def keeping_known(self) -> "Split":
        """Move test ratings of users or items that training lacks back into training."""
        train, test = replace(self.train, catalog=self.test.catalog), self.test
        known = (train.user_counts[test.user] > 0) & (train.item_counts[test.item] > 0)
        back = test.select(~known)
        joined = replace(
            train,
            user=np.concatenate([train.user, back.user]),
            item=np.concatenate([train.item, back.item]),
            rating=np.concatenate([train.rating, back.rating]),
            time=None if train.time is None else np.concatenate([train.time, back.pairs.time]),
        )
        return Split(joined, test.select(known))


def reindexed(ratings: Dataset, onto: Catalog) -> Dataset:
    """The ratings in the indices of another catalogue, which is extended to hold them."""
    catalog = onto.extended(ratings.catalog)
    return replace(
        ratings,
        user=catalog.users.locate(ratings.catalog.users.labels)[ratings.user],
        item=catalog.items.locate(ratings.catalog.items.labels)[ratings.item],
        catalog=catalog,
    )


def contains(data: Dataset, keys: Array) -> Array:
    """A mask of the ratings whose pair is among `keys`."""
    keys = np.sort(keys)
    # A hashed filter rules out most ratings, and spares them the binary search.
    size = 16 * len(keys) + 7
    possible = np.zeros(size, bool)
    possible[keys % size] = True
    mask = np.zeros(len(data), bool)
    for span in spans(len(data)):
        own = pair_keys(data.item[span], data.user[span])
        rows = np.flatnonzero(possible[own % size])
        mask[span.start + rows] = find(keys, own[rows]) >= 0
    return mask


def without_rare(data: Dataset, min_item_ratings: int, min_user_ratings: int) -> Dataset:
    """Drop rare items, then rare users."""
    if max(min_item_ratings, min_user_ratings) <= 1:
        return data
    keep = (data.item_counts >= min_item_ratings)[data.item]
    keep &= (totals(data.user, data.n_users, keep) >= min_user_ratings)[data.user]
    if not keep.any():
        raise RecsysError("no rating is left. Lower --min-item-ratings or --min-user-ratings.")
    return data.select(keep)
