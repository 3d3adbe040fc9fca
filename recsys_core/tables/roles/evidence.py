"""What the values in a column say of it. A sign that the rows cannot show counts for nothing."""

import re
from contextlib import suppress
from functools import cached_property

import numpy as np

from recsys_core.data.arrays import NO_TIME, Array
from recsys_core.data.scale import MOST_LEVELS, even_steps
from recsys_core.runtime.errors import BadValue
from recsys_core.tables import values
from recsys_core.tables.columns import Coded
from recsys_core.tables.table import Table

FEWEST_ROWS = 5
"""With fewer, the values show next to nothing."""
_DATE = r"(?i)(?=.{6,90}$).*(\d[-/.] ?\d\d?[-/.] ?\d|\d,? \d{4}|\d[- ][a-z]{3,9}[- ,]+\d\d).*"
_SHOWN = 7.0  # the log of the odds against chance at which a sign counts
_EPOCHS = 6e8, 2.3e9  # the years 1989 to 2042


def fixed_within(value: Array, owner: Array, slack: float = 0.0) -> bool | None:
    """Whether each owner has one value, or None if so few repeat that chance could agree.

    Both are codes, and a value of -1 is blank. `slack` is the share of owners that may differ.
    """
    if len(value) and value.min() < 0:
        value, owner = value[value >= 0], owner[value >= 0]
    if not len(value):
        return None
    one = np.full(owner.max() + 1, -1, value.dtype)
    one[owner] = value
    repeats = len(owner) - np.count_nonzero(one >= 0)
    if len(differing := owner[one[owner] != value]):
        repeating = np.count_nonzero(np.bincount(owner) > 1)
        if np.count_nonzero(np.bincount(differing)) > slack * repeating:
            return False
    chance = np.square(np.bincount(one[one >= 0]) / (len(owner) - repeats)).sum()
    return True if repeats * -np.log(chance) >= _SHOWN else None


class Values:
    """One column of a table's first rows."""

    def __init__(self, coded: Coded) -> None:
        self.texts = [text.strip() for text in coded.distinct.to_pylist()]
        blank = np.array(list(map(values.is_missing, self.texts)), bool)
        self.codes = np.where(blank[coded.codes], -1, coded.codes)
        self.counts = np.bincount(self.codes[self.codes >= 0], minlength=len(self.texts))
        self.filled, self.distinct = int(self.counts.sum()), int(np.count_nonzero(self.counts))

    @cached_property
    def some(self) -> list[str]:
        """Up to 200 of the distinct values, from all through the rows."""
        used = np.flatnonzero(self.counts)
        return [self.texts[at] for at in used[:: len(used) // 200 + 1].tolist()]

    @cached_property
    def numbers(self) -> Array:
        """The cells that hold a number, in order."""
        found = np.array([*map(values.rating_number, self.texts), np.nan])[self.codes]
        return np.asarray(found[~np.isnan(found)])

    def share(self, pattern: str) -> float:
        """How many of the distinct values match, from 0 to 1."""
        return sum(bool(re.fullmatch(pattern, text)) for text in self.some) / max(len(self.some), 1)

    def fixed_for(self, owner: Values) -> bool | None:
        """Whether each of the other's values always goes with the same one of these."""
        return fixed_within(self.codes[owner.codes >= 0], owner.codes[owner.codes >= 0])

    @property
    def is_numeric(self) -> bool:
        """Whether at least half of the cells are numbers. The reading will place the others."""
        return 2 * len(self.numbers) >= self.filled > 0

    @property
    def repeats(self) -> bool:
        """Whether any value occurs twice."""
        return self.distinct < self.filled

    @property
    def falls_like_a_count(self) -> bool:
        """Whether 1 is by far its commonest number and the next ever rarer, as in a count."""
        counts = [np.count_nonzero(self.numbers == count) for count in (1, 2, 3)]
        ones = self.is_numeric and self.levels[0] == 1 and counts[0] >= max(0.4 * self.filled, 10)
        return bool(
            ones
            and counts[0] > counts[1] >= counts[2] > 0
            and np.mean(self.numbers == self.levels[-1]) <= counts[2] / self.filled
        )

    @property
    def is_full(self) -> bool:
        """Whether hardly a cell is blank."""
        return self.filled >= 0.9 * len(self.codes)

    @property
    def is_counter(self) -> bool:
        """Whether it numbers the rows."""
        counts_up = len(self.numbers) == len(self.codes) and (np.diff(self.numbers) == 1).all()
        return bool(counts_up and len(self.codes) >= FEWEST_ROWS)

    @cached_property
    def levels(self) -> Array:
        """The distinct numbers, less an extreme that may be a code or a typo."""
        levels = np.unique(self.numbers)
        return levels[:-1] if len(levels) > 3 and levels[-1] > 3 * abs(levels[-2]) else levels

    @property
    def has_steps(self) -> bool:
        """Whether its numbers are on a few even steps, as stars are."""
        whole = self.is_scale and self._whole and len(self.levels) <= MOST_LEVELS
        return whole or (self.is_scale and even_steps(self.levels) is not None)

    @property
    def is_scale(self) -> bool:
        """Whether its numbers could be ratings: bounded, and without an amount's long tail."""
        if not self.is_numeric or np.abs(self.levels).max() > (100 if self._whole else 10_000):
            return False
        low, high = self.levels[0], self.levels[-1]
        usual = np.median(self.numbers[self.numbers > low]) if high > low else high
        return not (low >= 0 and high > 10 and len(self.numbers) >= 20 and usual < high / 6)

    @property
    def _whole(self) -> bool:
        return bool((self.levels % 1 == 0).all())

    @property
    def is_prose(self) -> bool:
        """Whether its values are sentences."""
        return self.share(r"(?s)(\S+\s+){4,}.*") > 0.5

    @cached_property
    def times(self) -> Array:
        """The first rows as Unix seconds, with 0 for a blank, or for all if they are not dates."""
        texts = [self.texts[code] if code >= 0 else "" for code in self.codes[:200].tolist()]
        large = self.is_numeric and self.numbers[self.numbers != 0].min(initial=0x7FFFFFFF) > 19e6
        for order in ("dmy", "mdy") if large or self.share(_DATE) > 0.9 else ():
            with suppress(BadValue):
                seconds = values.Clock(order).seconds(texts)
                plausible = (seconds > _EPOCHS[0]) & (seconds < _EPOCHS[1])
                if not large or (plausible | (seconds <= 0)).all():
                    return np.where(seconds == NO_TIME, 0, seconds)
        return np.zeros(len(texts), np.int64)

    @property
    def is_dates(self) -> bool:
        """Whether it holds dates, or numbers that are plausible as such."""
        return bool(self.times.any())


class Sample:
    """The columns of a table's first rows. Nothing is read until a header leaves a doubt."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._columns: dict[int, Values] = {}

    def __len__(self) -> int:
        return self._table.width

    def __getitem__(self, at: int) -> Values:
        if at not in self._columns:
            self._columns[at] = Values(self._coded[at])
        return self._columns[at]

    @cached_property
    def _coded(self) -> list[Coded]:
        return self._table.first_rows()
