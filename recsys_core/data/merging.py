"""Adding rows to training data, so that adding them again changes nothing; and removing users."""

from dataclasses import replace
from itertools import compress

import numpy as np

from recsys_core.data.arrays import NO_TIME, Array, find, pair_keys
from recsys_core.data.catalog import Catalog
from recsys_core.data.dataset import NO_PAIRS, Dataset, Pairs
from recsys_core.data.events import originals
from recsys_core.data.features import listed_apart
from recsys_core.data.ids import Ids
from recsys_core.data.matching import shared_rows
from recsys_core.data.splits import still_unrated


def merge(old: Dataset, new: Dataset, *, stored: bool) -> tuple[Dataset, Dataset]:
    """Both as a fit sees them, with the catalogue of `new`; and those of its rows that were fresh.

    `old` is from a history, and the two have the same indices.
    Events that are `stored` come again with every update, so they
    do not win a tie in time, or they would undo a correction.
    """
    kept, fresh = _of_logs(old, new) if new.is_log else _of_ratings(old, new, not stored)
    dated = kept.time is not None or fresh.time is not None
    data = replace(
        kept,
        user=np.append(kept.user, fresh.user),
        item=np.append(kept.item, fresh.item),
        rating=np.append(kept.rating, fresh.rating),
        time=np.append(kept.pairs.time, fresh.pairs.time) if dated else None,
        catalog=new.catalog,
        parent_scale=None,
    )
    unrated = still_unrated(old.unrated.followed_by(fresh.unrated), data)
    return replace(data, unrated=unrated).per_pair, fresh


def _of_logs(old: Dataset, new: Dataset) -> tuple[Dataset, Dataset]:
    """All old events stay. A new one is fresh unless it repeats a pair and a time."""
    old, new = _as_events(old), _as_events(new)
    shared = old.select(shared_rows(old, new))
    time = np.append(shared.pairs.time, new.pairs.time)
    first = originals(np.append(shared.keys, new.keys), time)
    return old, new.select(first[len(shared) :] >= len(shared))


def _of_ratings(old: Dataset, new: Dataset, wins_ties: bool) -> tuple[Dataset, Dataset]:
    """A new rating replaces that of its pair, unless it is dated before it. If undated, it ties."""
    rows = shared_rows(old, new)
    rows = rows[np.argsort(old.select(rows).keys)]
    rivals = np.flatnonzero((at := find(old.select(rows).keys, new.keys)) >= 0)
    before, after = old.select(rows := rows[at[rivals]]), new.select(rivals)
    time = np.where(after.pairs.time == NO_TIME, before.pairs.time, after.pairs.time)
    corrects = wins_ties & (time == before.pairs.time) & (after.rating != before.rating)
    replaces = (time > before.pairs.time) | corrects
    if before.has_times:
        (times := new.pairs.time.copy())[rivals] = time
        new = replace(new, time=times)

    keys, first = np.unique(_keys(new.unrated), return_index=True)
    seen = new.unrated[first[find(np.sort(_keys(old.unrated)), keys) < 0]]
    fresh = replace(new.without(rivals[~replaces]), unrated=still_unrated(seen, old))
    return old.without(rows[replaces]), fresh


def in_catalog(data: Dataset, catalog: Catalog) -> Dataset:
    """The same rows in the indices of another catalogue, which has all of their ids."""
    user = catalog.users.locate(data.catalog.users.labels)
    item = catalog.items.locate(data.catalog.items.labels)
    unrated, earlier = (
        Pairs(user[own.user], item[own.item], own.time) for own in (data.unrated, data.earlier)
    )
    return replace(
        data,
        user=user[data.user],
        item=item[data.item],
        catalog=catalog,
        unrated=unrated,
        earlier=earlier,
        side_catalog=None,
    )


def without_users(data: Dataset, users: Array) -> Dataset:
    """With no trace of these users: nor of the items that only their rows named."""
    gone = np.zeros(data.n_users, bool)
    gone[users] = True
    rest = replace(data.select(~gone[data.user]), unrated=data.unrated[~gone[data.unrated.user]])
    catalog = data.catalog
    theirs = np.zeros(data.n_items, bool)
    for own in (data.pairs, data.unrated):
        theirs[own.item[gone[own.user]]] = True
    named = ~theirs | (rest.item_counts > 0) | listed_apart(catalog, data.layout)
    named[rest.unrated.item] = True
    kept = (
        Ids(list(compress(ids.labels, mask)))
        for ids, mask in ((catalog.users, ~gone), (catalog.items, named))
    )
    return in_catalog(rest, catalog.about(*kept))


def _keys(pairs: Pairs) -> Array:
    return pair_keys(pairs.item, pairs.user)


def _as_events(log: Dataset) -> Dataset:
    """A log in `per_pair` form with its earlier events as rows again. They add no weight."""
    if not len(log.earlier):
        return log
    events = log.earlier.followed_by(log.pairs)
    weight = np.pad(log.rating, (len(log.earlier), 0))
    return replace(log, **vars(events), rating=weight, earlier=NO_PAIRS)
