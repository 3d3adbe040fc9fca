"""Adding rows to training data, so that adding them again changes nothing; and removing users."""

from dataclasses import replace
from itertools import compress

import numpy as np

from recsys_core.data.arrays import NO_TIME, Array, find, pair_keys
from recsys_core.data.catalog import Catalog
from recsys_core.data.dataset import NO_PAIRS, Dataset, Pairs
from recsys_core.data.events import originals
from recsys_core.data.features import described_items
from recsys_core.data.ids import Ids
from recsys_core.data.splits import contains, still_unrated


def fresh_rows(old: Dataset, new: Dataset) -> Dataset:
    """The rows of `new` that would change `old`. Both have the same indices."""
    if new.is_log:
        old, new = _as_events(old), _as_events(new)
    shared = old.select(np.flatnonzero(contains(old, new.keys)))
    if new.is_log:
        time = np.append(shared.pairs.time, new.pairs.time)
        first = originals(np.append(shared.keys, new.keys), time)
        return new.select(first[len(shared) :] >= len(shared))

    # A rating replaces that of its pair, unless it is dated before it.
    shared = shared.select(np.argsort(shared.keys))
    rivals = np.flatnonzero((at := find(shared.keys, new.keys)) >= 0)
    before, after = shared.select(at[rivals]), new.select(rivals)
    undated = after.pairs.time == NO_TIME
    later = after.pairs.time > before.pairs.time
    as_late = undated | (after.pairs.time == before.pairs.time)
    fresh = np.ones(len(new), bool)
    fresh[rivals] = later | (as_late & (after.rating != before.rating))

    keys, first = np.unique(_keys(new.unrated), return_index=True)
    seen = new.unrated[first[find(np.sort(_keys(old.unrated)), keys) < 0]]
    return replace(new.select(fresh), unrated=still_unrated(seen, old))


def merged(old: Dataset, fresh: Dataset) -> Dataset:
    """The old rows and the `fresh_rows`, with the catalogue of those, as a fit sees them."""
    kept = _as_events(old) if old.is_log else old.select(~contains(old, fresh.keys))
    dated = kept.time is not None or fresh.time is not None
    data = replace(
        kept,
        user=np.append(kept.user, fresh.user),
        item=np.append(kept.item, fresh.item),
        rating=np.append(kept.rating, fresh.rating),
        time=np.append(kept.pairs.time, fresh.pairs.time) if dated else None,
        catalog=fresh.catalog,
        parent_scale=None,
    )
    return replace(
        data, unrated=still_unrated(old.unrated.followed_by(fresh.unrated), data)
    ).per_pair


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
    named = described_items(catalog) | (rest.item_counts > 0)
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
