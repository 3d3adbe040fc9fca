"""An outcome's lists, marked against what was held out."""

from dataclasses import replace

import numpy as np

from recsys_core.data.arrays import Array, find, pair_keys, totals
from recsys_core.data.dataset import Dataset
from recsys_core.data.splits import Split, contains
from recsys_core.evaluation.bands import Band
from recsys_core.evaluation.outcomes import Outcome
from recsys_core.plugins.contracts import RankingEvaluator, TopLists
from recsys_core.runtime.feedback import log


def marked_lists(
    evaluator: RankingEvaluator, split: Split, outcome: Outcome, band: Band
) -> TopLists:
    """The lists of all test users, as this evaluator asks for them.

    Only what is in the band is relevant.
    """
    assert outcome.lists is not None
    train, test = split.train.per_pair, split.test
    liked = (_new_pairs if train.is_log else _high_ratings)(split, evaluator.relevant)
    liked = liked.select(band.rows(liked))
    users, items = np.flatnonzero(test.user_counts), outcome.lists[:, : evaluator.k]
    in_catalogue = train.item_counts > 0
    if evaluator.judges_catalogue and band.items is not None:
        items = np.where(band.items[items], items, -1)
        in_catalogue &= band.items[: train.n_items]
    listed = pair_keys(np.repeat(users, items.shape[1]), items.ravel())
    hits = find(np.sort(pair_keys(liked.user, liked.item)), listed) >= 0
    relevant = totals(liked.user, test.n_users)[users].astype(int)
    catalogue = int(np.count_nonzero(in_catalogue))
    return TopLists(items, hits.reshape(items.shape), relevant, catalogue, train)


def some_of(lists: TopLists, rows: Array) -> TopLists:
    """The lists of the users in a mask."""
    return replace(
        lists, items=lists.items[rows], hits=lists.hits[rows], relevant=lists.relevant[rows]
    )


def _high_ratings(split: Split, least: float | None) -> Dataset:
    scale = split.train.scale
    least = scale.low + 0.75 * (scale.high - scale.low) if least is None else least
    if not (liked := split.test.select(split.test.rating >= np.float32(least))):
        log.warning("no test rating on the scale %s is relevant; set relevant= lower", scale)
    return liked


def _new_pairs(split: Split, least: float | None) -> Dataset:
    """Each held-out pair once. One that training has is never listed, so it cannot be found."""
    train, test = split.train.per_pair, split.test.per_pair
    repeated = np.sort(train.select(contains(train, test.keys)).keys)
    wanted = find(repeated, test.keys) < 0
    if not wanted.any():
        log.warning("no held-out event is relevant: each repeats a pair of the training data")
    elif least is not None and not (wanted := wanted & (test.rating >= np.float32(least))).any():
        log.warning("no held-out pair weighs %g or more; set relevant= lower", least)
    return test.select(wanted)
