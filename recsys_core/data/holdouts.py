"""What is held out: nothing, the rows that a rule picks, or given pairs."""

import math
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from functools import cached_property, partial
from typing import Any

import numpy as np

from recsys_core.data.arrays import NO_TIME, Array
from recsys_core.data.dataset import Dataset
from recsys_core.data.events import originals
from recsys_core.data.rows import starts
from recsys_core.data.splits import Split
from recsys_core.runtime.errors import RecsysError, quoted, unknown

_EXAMPLES = {"random": "random:0.1", "kfold": "kfold:5", "time": "time:0.1", "last": "last:5"}


class Holdout:
    """A way to cut data into a `Split`. This one holds nothing out."""

    name = "none"
    key: Any = None
    """JSON values that tell it from every other holdout, for the cache."""
    folds = 1

    def split(self, data: Dataset, fold: int = 0) -> Split:
        """The training and the test ratings of one fold."""
        return Split(data, data.select(slice(0)))

    def split_consuming(self, data: Dataset, fold: int = 0) -> Split:
        """The same, of data that nobody else holds, and which may be overwritten to save memory."""
        return self.split(data, fold)

    def loaded(self, data: Dataset) -> Holdout:
        """The same holdout of this data, free of files, so that it can go to another machine."""
        return self


class ByPairs(Holdout):
    """The pairs of a file or a probe. Those that come without ratings have the data's."""

    def __init__(
        self,
        name: str,
        key: Any,
        load: Callable[[], Dataset],
        load_events: Callable[[], Dataset] | None = None,
    ) -> None:
        """`load` is called only if the cache cannot answer; for a log, any `load_events` is."""
        self.name, self.key, self._load, self._load_events = name, key, load, load_events or load

    @cached_property
    def pairs(self) -> Dataset:
        """The held-out ratings or, if there are none, the pairs as `unrated`."""
        given = self._load()
        if given.is_log:
            return replace(Dataset.of_pairs(given.pairs, given.catalog), notes=given.notes)
        return given

    @cached_property
    def _events(self) -> Dataset:
        given = self._load_events()
        if given.is_log:
            return given
        return replace(given, rating=np.ones_like(given.rating), is_log=True, codes=[], bounds=[])

    def given(self, data: Dataset) -> Dataset:
        """What is held out of this data: `pairs`, or events if it is a log."""
        return self._events if data.is_log else self.pairs

    def split(self, data: Dataset, fold: int = 0) -> Split:
        """There is one fold."""
        return self._split(data, in_place=False)

    def split_consuming(self, data: Dataset, fold: int = 0) -> Split:
        """The training part takes the data's place."""
        return self._split(data, in_place=True)

    def _split(self, data: Dataset, *, in_place: bool) -> Split:
        if not len(given := self.given(data)):
            return Split.by_pairs(data, given, in_place=in_place)
        by_rows = Split.by_events if data.is_log else Split.by_ratings
        return by_rows(data, given, in_place=in_place)

    def loaded(self, data: Dataset) -> Holdout:
        """With the pairs read now."""
        return ByPairs(self.name, self.key, partial(replace, self.given(data)))


class ByRule(Holdout):
    """A rule such as `random:0.1`, `kfold:5`, `time:0.1` or `last:5`."""

    def __init__(self, text: str, seed: int = 0) -> None:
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
        self.kind, self.size, self.seed, self.rule = kind, number, seed, f"{kind}:{number:g}"
        self.name, self.key = f"{self.rule}, seed {seed}", [kind, number, seed]
        self.folds = int(number) if kind == "kfold" else 1

    def split(self, data: Dataset, fold: int = 0) -> Split:
        """An event that was logged twice is picked as one, and its rows stay together."""
        if data.is_log and data.has_times:
            first = originals(data.keys, data.pairs.time)
            distinct, which = np.unique(first, return_inverse=True)
            held_out = self._picked(data.select(distinct), fold)[which]
        else:
            held_out = self._picked(data, fold)
        train, test = data.select(~held_out), data.select(held_out)
        if self.kind == "time":  # an unrated row may be the future too, unless it is dated before
            seen, cut = train.unrated, test.pairs.time.min()
            train = replace(train, unrated=seen[(seen.time != NO_TIME) & (seen.time < cut)])
        return Split(train, test)

    def _picked(self, data: Dataset, fold: int) -> Array:
        """A mask. A share is rounded up, and `time` takes the later rows on a tie."""
        share = math.ceil(len(data) * Fraction(str(self.size)))
        if self.folds > len(data):
            needs = f"at least {self.folds} {data.row_noun}s"
            raise RecsysError(f"{self.rule} needs {needs}. Use fewer folds.")
        if self.kind in ("random", "kfold"):
            order: Array = np.arange(len(data), dtype=np.int32)
            np.random.RandomState(self.seed).shuffle(order)
            rows = np.array_split(order, self.folds)[fold] if self.folds > 1 else order[:share]
        elif self.kind == "time":
            rows = np.argsort(self._times(data), kind="stable")[len(data) - share :]
        else:
            rows = latest_of_each_user(data, self._times(data), self.size, self.seed)
        held_out = np.zeros(len(data), bool)
        held_out[rows] = True
        return held_out

    def _times(self, data: Dataset) -> Array:
        if missing := np.count_nonzero(data.pairs.time == NO_TIME):
            some = f"{missing:,} {data.row_noun}s have none"
            cause = some if data.has_times else "this data has none"
            raise RecsysError(f"{self.rule} needs times, and {cause}. Use random:0.1 or kfold:5.")
        return data.pairs.time


def latest_of_each_user(data: Dataset, time: Array, count: Array | float, seed: int) -> Array:
    """The rows of each user's `count` latest ratings, but never of their first.

    Equal times are ordered at random, as file order often follows the item's id.
    """
    order = np.lexsort((np.random.RandomState(seed).random(len(data)), time, data.user))
    start = starts(data.user_counts)
    first_held = np.maximum(start[1:] - count, start[:-1] + 1)
    return np.asarray(order[np.arange(len(data)) >= first_held[data.user[order]]])
