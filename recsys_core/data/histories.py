"""What users did: as a model keeps it, and as a ranker is asked about it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from recsys_core.data.arrays import Array
from recsys_core.data.interest import Interest
from recsys_core.data.rows import Rows


@dataclass(frozen=True, eq=False)
class Histories(Rows):
    """One row of items for each person, with a rating or a weight as each one's `value`."""

    interest: Array
    """Beside each value: about 1 for a like, and below 0 for a dislike."""
    time: Array | None = None
    barred: tuple[Rows, ...] = ()
    """For each person, the items that will not be listed, whatever their scores."""
    allowed: Array | None = None
    """A mask of the items that may be listed at all, or None for any."""
    include_seen: bool = False
    """Whether a history's own items may be listed."""

    @cached_property
    def steps_back(self) -> Array:
        """For each entry, how many later times its row has. Equal times have no order."""
        if self.time is None or not len(self.time):
            return np.zeros(len(self.index), np.int32)
        row = self.row
        order = np.lexsort((self.time, row))
        step = np.cumsum(np.append(True, self.time[order[1:]] != self.time[order[:-1]]))
        steps = np.empty(len(row), np.int32)
        steps[order] = step[self.start[row + 1] - 1] - step
        return steps

    def take(self, rows: Array) -> Histories:
        """A copy of these people's rows, in this order."""
        start, at = self.positions(rows)
        barred = tuple(own.take(rows) for own in self.barred)
        return replace(self._entries(start, at), barred=barred)

    def where(self, keep: Array) -> Histories:
        """The same people, with only the entries in this mask."""
        at = np.flatnonzero(keep)
        return self._entries(np.searchsorted(at, self.start), at)

    def _entries(self, start: Array, at: Array) -> Histories:
        time = None if self.time is None else self.time[at]
        columns = start, self.index[at], self.value[at], self.interest[at], time
        return Histories(*columns, self.barred, self.allowed, self.include_seen)

    def likes(self) -> Rows:
        """The entries of positive interest, with that as their value."""
        liked = self.interest > 0
        if liked.all():
            return Rows(self.start, self.index, self.interest)
        start = np.append(0, np.cumsum(liked))[self.start]
        return Rows(start, self.index[liked], self.interest[liked])

    def bar(self, scores: Array, score: float = -np.inf) -> None:
        """Give each person's barred items this score."""
        for rows in self.barred:
            if len(rows) == 1:  # one person's list is asked for often, and must be quick
                scores[0].put(rows.index, score)
            else:
                scores[rows.row, rows.index] = score


@dataclass(frozen=True, eq=False)
class History:
    """What each user did in the training data, as a model keeps it: one row for each user."""

    rated: Rows
    unrated: Rows | None = None
    """The items that each has seen without rating them, if there are any."""
    time: Array | None = None
    """Beside each entry of `rated`, if there are times."""
    earlier: Rows | None = None
    """In a log: the dated events before each pair's latest, with their times as the values."""
    lost_times: bool = False
    """Whether it is from a file of version 1 or 2, which kept no times."""

    def take(self, users: Array) -> History:
        """A copy of these users' rows."""
        unrated, earlier = (own and own.take(users) for own in (self.unrated, self.earlier))
        time = None if self.time is None else self.time[self.rated.positions(users)[1]]
        return History(self.rated.take(users), unrated, time, earlier)

    def of_users(self, users: Array, interest: Interest) -> Histories:
        """These users' rows, with all that they have met barred."""
        start, at = self.rated.positions(users)
        rated = Rows(start, self.rated.index.take(at), self.rated.value.take(at))
        barred = (rated, self.unrated.take(users)) if self.unrated else (rated,)
        time = None if self.time is None else self.time[at]
        return Histories(*rated.arrays, interest(rated.value), time, barred)

    def of_everyone(self, interest: Interest) -> Histories:
        """The same for every user, without a copy."""
        barred = (self.rated, self.unrated) if self.unrated else (self.rated,)
        return Histories(*self.rated.arrays, interest(self.rated.value), self.time, barred)
