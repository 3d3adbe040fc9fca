"""The training and the test part. Held-out ratings are removed before anything is learnt."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from recsys_core.data.arrays import NO_TIME, Array, compacted, find, map_spans, pair_keys, totals
from recsys_core.data.catalog import Catalog
from recsys_core.data.dataset import NO_PAIRS, Dataset, Pairs
from recsys_core.data.events import originals
from recsys_core.runtime.errors import Option, RecsysError
from recsys_core.runtime.feedback import log, plural
from recsys_core.runtime.threads import thread_map


@dataclass(frozen=True, eq=False)
class Split:
    """`test` shares the indices of `train`; its catalogue may go on with further ids.

    A split `in_place` builds `train` in the data's own arrays, which spoils the data.
    """

    train: Dataset
    test: Dataset

    @classmethod
    def by_pairs(cls, data: Dataset, given: Dataset, *, in_place: bool = False) -> Split:
        """Hold out the other's unrated pairs, in its order, with the answers that the data has."""
        user = data.catalog.users.locate(given.catalog.users.labels)[given.unrated.user]
        item = data.catalog.items.locate(given.catalog.items.labels)[given.unrated.item]
        wanted = pair_keys(item, user)
        mask = contains(data, wanted)
        test = data.select(np.flatnonzero(mask))
        keys, first = np.unique(wanted, return_index=True)
        test = test.select(np.argsort(first[find(keys, test.keys)]))
        return cls(_without(data, mask, in_place), test)

    @classmethod
    def by_ratings(cls, data: Dataset, answers: Dataset, *, in_place: bool = False) -> Split:
        """Hold out the pairs of another set of ratings, which supplies the answers."""
        test = reindexed(answers, data.catalog, data.codes)
        train = _without(data, contains(data, test.keys), in_place)
        return cls(replace(train, unrated=still_unrated(train.unrated, test)), test)

    @classmethod
    def by_events(cls, log: Dataset, events: Dataset, *, in_place: bool = False) -> Split:
        """Hold out the events of another log, and remove this one's that may be the same."""
        test = reindexed(events, log.catalog, [])
        return cls(_without(log, _may_be_among(log, test), in_place), test)

    def without_test_descriptions(self) -> Split:
        """Leave an id without a training row only what side tables say of it.

        A title that stands on held-out rows alone would tell a fit that someone takes the item.
        """
        train = self.train
        if train.side_catalog is None or not len(self.test):
            return self
        users, items = train.user_counts > 0, train.item_counts > 0
        users[train.unrated.user] = items[train.unrated.item] = True
        catalog = train.catalog.mixed(train.side_catalog.extended(train.catalog), users, items)
        return Split(replace(train, catalog=catalog), self.test)

    def keeping_known(self) -> Split:
        """Move test rows of users or items that training lacks back into training."""
        train, test = replace(self.train, catalog=self.test.catalog), self.test
        known = (train.user_counts[test.user] > 0) & (train.item_counts[test.item] > 0)
        back = test.select(~known)
        if train.is_log and not train.has_weights:
            back = replace(back, rating=np.ones_like(back.rating))
        joined = replace(
            train,
            user=np.concatenate([train.user, back.user]),
            item=np.concatenate([train.item, back.item]),
            rating=np.concatenate([train.rating, back.rating]),
            time=None if train.time is None else np.concatenate([train.time, back.pairs.time]),
        )
        return Split(joined, test.select(known))


def reindexed(ratings: Dataset, onto: Catalog, codes: list[float]) -> Dataset:
    """The ratings in the indices of other data, less those that are its codes for "not rated".

    Its catalogue is extended to hold them.
    """
    if count := np.count_nonzero(coded := np.isin(ratings.rating, np.array(codes, np.float32))):
        log.warning(
            'the holdout has %s that the data\'s codes mark "not rated"', plural(int(count), "row")
        )
        ratings = ratings.select(~coded)
    catalog = onto.extended(ratings.catalog)
    return replace(
        ratings,
        user=catalog.users.locate(ratings.catalog.users.labels)[ratings.user],
        item=catalog.items.locate(ratings.catalog.items.labels)[ratings.item],
        catalog=catalog,
        unrated=NO_PAIRS,
        side_catalog=None,
    )


def still_unrated(pairs: Pairs, data: Dataset) -> Pairs:
    """The pairs that the data has no rating for. A list may hold one that is tested."""
    if not len(pairs):
        return pairs
    keys = pair_keys(pairs.item, pairs.user)
    return pairs[find(np.sort(data.select(contains(data, keys)).keys), keys) < 0]


def contains(data: Dataset, keys: Array) -> Array:
    """A mask of the ratings whose pair is among `keys`."""
    keys = np.sort(keys)
    # A hashed filter rules out most ratings, and spares them the binary search.
    possible = np.zeros(1 << min((16 * len(keys)).bit_length(), 32), bool)
    possible[_slots(keys >> 32, keys, len(possible))] = True
    mask = np.zeros(len(data), bool)

    def found(span: slice) -> Array:
        item, user = data.item[span], data.user[span]
        rows = np.flatnonzero(possible.take(_slots(item, user, len(possible))))
        return np.asarray(span.start + rows[find(keys, pair_keys(item[rows], user[rows])) >= 0])

    for rows in map_spans(found, len(data), 1 << 18):
        mask[rows] = True
    return mask


def _without(data: Dataset, held_out: Array, in_place: bool) -> Dataset:
    keep = ~held_out
    if not in_place or len(data.earlier):
        return data.select(keep)
    # The widest column goes first, so that the threads end together.
    names = ["time"] * (data.time is not None) + ["user", "item", "rating"]
    kept: Any = thread_map(lambda name: compacted(getattr(data, name), keep), names)
    return replace(data, parent_scale=None, **dict(zip(names, kept, strict=True)))


def _slots(item: Array, user: Array, size: int) -> Array:
    """A hash below `size`, a power of two. An item's users lie together, as CPU caches like."""
    scattered = item.astype(np.uint32) * np.uint32(0x9E3779B1)
    return np.asarray((scattered + user.astype(np.uint32)) & np.uint32(size - 1))


def _may_be_among(log: Dataset, events: Dataset) -> Array:
    """A mask of the log's events with the pair of one of these, unless their times differ."""
    mask = contains(log, events.keys)
    shared = log.select(rows := np.flatnonzero(mask))
    time, their_time = shared.pairs.time, events.pairs.time
    first = originals(np.append(events.keys, shared.keys), np.append(their_time, time))
    undated = (time == NO_TIME) | contains(shared, events.keys[their_time == NO_TIME])
    mask[rows] = undated | (first[len(events) :] < len(events))
    return mask


def without_rare(data: Dataset, min_item_ratings: int, min_user_ratings: int) -> Dataset:
    """Drop rare items, then rare users."""
    if max(min_item_ratings, min_user_ratings) <= 1:
        return data
    keep = (data.item_counts >= min_item_ratings)[data.item]
    keep &= (totals(data.user, data.n_users, keep) >= min_user_ratings)[data.user]
    if not keep.any():
        least = f"{Option('min_item_ratings')} or {Option('min_user_ratings')}"
        raise RecsysError(f"no {data.row_noun} is left. Lower {least}.")
    return data.select(keep)
