"""Ratings, or the events of a log, as compact typed columns."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from recsys_core.data import events
from recsys_core.data.arrays import NO_TIME, PRESENT, Array, calendar_years, find, pair_keys, totals
from recsys_core.data.catalog import Catalog
from recsys_core.data.histories import Histories, History
from recsys_core.data.interest import Interest
from recsys_core.data.notes import Layout, Notes
from recsys_core.data.rows import Rows, row_order
from recsys_core.data.scale import Scale

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Pairs:
    """What a predictor is asked about: int32 indices, and int64 times or `NO_TIME`."""

    user: Array
    item: Array
    time: Array

    @classmethod
    def of(cls, user: Array, item: Array, time: Array | None = None) -> Pairs:
        """From any integer arrays. Without times, every pair has `NO_TIME`."""
        time = np.broadcast_to(np.int64(NO_TIME), len(user)) if time is None else time
        return cls(np.asarray(user, np.int32), np.asarray(item, np.int32), time)

    def __len__(self) -> int:
        return len(self.user)

    def __getitem__(self, rows: Array | slice) -> Pairs:
        return Pairs(self.user[rows], self.item[rows], self.time[rows])

    def followed_by(self, other: Pairs) -> Pairs:
        """These pairs, and then the other's."""
        columns = zip(vars(self).values(), vars(other).values(), strict=True)
        return Pairs(*map(np.concatenate, columns))

    @property
    def year(self) -> Array:
        """The year of each time, or NaN."""
        return calendar_years(self.time)


NO_PAIRS = Pairs.of(np.empty(0), np.empty(0))


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Ratings in file order, at most one for a pair; or a log, with one row for each event.

    `user` and `item` are indices below `n_users` and `n_items`. Some indices have no rating:
    items known only from a titles file, ids that were held out, and the last, the unknown id.
    """

    user: Array
    item: Array
    rating: Array
    time: Array | None
    catalog: Catalog
    unrated: Pairs = NO_PAIRS
    """Pairs that came without a rating. They are never scored, nor recommended back."""
    notes: Notes = field(default_factory=Notes)
    codes: list[float] = field(default_factory=list)
    """The numbers that meant "not rated" in the file. They mean that in its holdouts too."""
    bounds: list[float] = field(default_factory=list)
    """The ends of the scale, if the user gave them."""
    parent_scale: Scale | None = None
    is_log: bool = False
    """Whether the rows are events. `rating` then holds their weights, and pairs may repeat."""
    has_weights: bool = False
    """Whether a log came with weights. Without them, each event has the weight 1."""
    earlier: Pairs = NO_PAIRS
    """In a log's `per_pair` form: the dated events before each pair's latest."""
    side_catalog: Catalog | None = None
    """If the rows themselves describe their ids: the catalogue that side tables alone give."""
    layout: Layout = field(default_factory=Layout)

    @classmethod
    def of_pairs(cls, pairs: Pairs, catalog: Catalog) -> Dataset:
        """Pairs alone, such as a probe's: all are `unrated`."""
        return cls(NO_PAIRS.user, NO_PAIRS.item, np.empty(0, np.float32), None, catalog, pairs)

    def __len__(self) -> int:
        return len(self.rating)

    def __repr__(self) -> str:
        users, items = np.count_nonzero(self.user_counts), np.count_nonzero(self.item_counts)
        return f"Dataset({len(self):,} {self.row_noun}s, {users:,} users, {items:,} items)"

    @property
    def row_noun(self) -> str:
        """What messages call a row: `rating` or `event`."""
        return "event" if self.is_log else "rating"

    @property
    def n_users(self) -> int:
        """The size for an array by user, with a place for the unknown one."""
        return self.catalog.users.unknown + 1

    @property
    def n_items(self) -> int:
        """The size for an array by item, with a place for the unknown one."""
        return self.catalog.items.unknown + 1

    @property
    def pairs(self) -> Pairs:
        """The rated pairs with their times, as a predictor is asked about them."""
        return Pairs.of(self.user, self.item, self.time)

    @property
    def keys(self) -> Array:
        """One int64 for each pair."""
        return pair_keys(self.item, self.user)

    @cached_property
    def scale(self) -> Scale:
        """Inferred from these ratings, unless they are a `subset` of others."""
        ends = np.array(self.bounds, np.float32)
        return self.parent_scale or Scale.of(
            np.append(self.rating, ends) if self.bounds else self.rating
        )

    @cached_property
    def mean(self) -> float:
        """Of all these ratings, summed in float64."""
        return float(self.rating.mean(dtype=np.float64))

    @cached_property
    def user_counts(self) -> Array:
        """How many ratings each user index has."""
        return totals(self.user, self.n_users).astype(np.int32)

    @cached_property
    def item_counts(self) -> Array:
        """How many ratings each item index has."""
        return totals(self.item, self.n_items).astype(np.int32)

    @cached_property
    def by_user(self) -> Rows:
        """Each user's items and ratings, in file order."""
        return Rows.in_order(self._user_order, self.item, self.rating, self.user_counts)

    @cached_property
    def _user_order(self) -> Array | None:
        return row_order(self.user)

    @cached_property
    def by_item(self) -> Rows:
        """Each item's users and ratings, in file order."""
        return Rows.group(self.item, self.user, self.rating, self.item_counts)

    @cached_property
    def has_times(self) -> bool:
        """Whether at least one rating has a time."""
        return self.time is not None and bool(self.time.max(initial=NO_TIME) != NO_TIME)

    @cached_property
    def is_dated(self) -> bool:
        """Whether most rows have a time. A few that were added to undated ones show no course."""
        return self.has_times and 2 * int(np.count_nonzero(self.pairs.time != NO_TIME)) >= len(self)

    @cached_property
    def present(self) -> int | None:
        """The time that the data has reached, stray dates aside; None if time never moves in it."""
        time = self.pairs.time[:: 1 + len(self) // 1_000_000]
        time = time[time != NO_TIME]
        if not (self.is_dated and len(time)) or time.min() == time.max():
            return None
        return int(np.quantile(time, PRESENT, method="higher"))

    @property
    def per_pair(self) -> Dataset:
        """As a fit sees it: a log has one row for a pair, with its total weight and latest time."""
        return (self.is_log and self._merged) or self

    @cached_property
    def _merged(self) -> Dataset | None:
        if not (merged := events.merge(self.keys, self.rating, self.pairs.time)):
            return None
        latest, earlier = self.select(merged.latest), self.pairs[merged.earlier]
        return replace(latest, rating=merged.weight, earlier=earlier)

    def history(self) -> History:
        """All that a model of these ratings must keep of them."""
        return self.per_pair._history

    @cached_property
    def _history(self) -> History:
        unrated = time = earlier = None
        if len(seen := self.unrated):
            counts, marks = totals(seen.user, self.n_users), np.ones(len(seen), np.float32)
            unrated = Rows.group(seen.user, seen.item, marks, counts)
        if self.has_times:
            time, order = self.pairs.time, self._user_order
            time = time if order is None else time[order]
        if len(before := self.earlier):
            counts = totals(before.user, self.n_users)
            earlier = Rows.group(before.user, before.item, before.time, counts)
        return History(self.by_user, unrated, time, earlier)

    @cached_property
    def interest(self) -> Interest:
        """What turns these ratings, or each pair's weight, into interest."""
        return Interest.of(self.per_pair.rating, self.per_pair.scale, is_log=self.is_log)

    def histories(self) -> Histories:
        """Each user's items and interest, in the form in which a ranker is asked about them."""
        return self.history().of_everyone(self.interest)

    def matrix(self) -> Any:
        """The ratings as a new users × items SciPy `csr_array`."""
        return self.per_pair.by_user.matrix(self.n_items).sorted_indices()

    def subset(self, rows: Array | slice) -> Dataset:
        """Some of the ratings, with the same indices and scale."""
        return replace(self.select(rows), parent_scale=self.scale)

    def select(self, rows: Array | slice) -> Dataset:
        """Some of the ratings, with the same indices and a scale inferred from them alone."""
        time = None if self.time is None else self.time[rows]
        user, item, rating = self.user[rows], self.item[rows], self.rating[rows]
        if len(earlier := self.earlier):  # a pair takes all of its events with it
            wanted = pair_keys(earlier.item, earlier.user)
            earlier = earlier[find(np.sort(pair_keys(item, user)), wanted) >= 0]
        return replace(
            self, user=user, item=item, rating=rating, time=time, earlier=earlier, parent_scale=None
        )

    def without(self, rows: Array) -> Dataset:
        """All but the rows at these positions."""
        if not len(rows):
            return self
        keep = np.ones(len(self), bool)
        keep[rows] = False
        return self.select(keep)

    def to_frame(self) -> "pd.DataFrame":
        """Columns `user`, `item`, `rating` and any `time`. A log has any `weight` instead."""
        import pandas as pd

        columns = {
            "user": pd.Index(self.catalog.users.labels).take(self.user),
            "item": pd.Index(self.catalog.items.labels).take(self.item),
        }
        if self.has_weights or not self.is_log:
            columns["weight" if self.is_log else "rating"] = self.rating
        if self.time is not None:
            columns["time"] = self.time.view("datetime64[s]")
        return pd.DataFrame(columns)
