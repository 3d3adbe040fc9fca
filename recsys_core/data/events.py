"""A log's events: which were logged twice, and the one row for each pair that a fit sees."""

from dataclasses import dataclass

import numpy as np

from recsys_core.data.arrays import NO_TIME, Array


@dataclass(frozen=True)
class Merged:
    """Positions among the events, in file order."""

    latest: Array
    """Each pair's latest event."""
    weight: Array
    """Each pair's total, beside `latest`."""
    earlier: Array
    """The other dated events that count."""


def merge(keys: Array, weight: Array, time: Array) -> Merged | None:
    """Add up each pair's events, or return None if no pair has two.

    An event that repeats a pair and a time exactly was logged twice, and counts once.
    """
    ordered = np.sort(keys)
    if not np.any(ordered[1:] == ordered[:-1]):
        return None
    order = np.lexsort((weight, time, keys))  # of exact repeats, the heaviest comes last
    ends_pair = np.append(ordered[1:] != ordered[:-1], True)
    when = time[order]
    counts = np.append(~_repeats(ordered, when), True)
    pair = np.cumsum(ends_pair) - ends_pair
    total = np.bincount(pair, weight[order] * counts).astype(np.float32)
    in_file_order = np.argsort(latest := order[ends_pair])
    earlier = np.sort(order[counts & ~ends_pair & (when != NO_TIME)])
    return Merged(latest[in_file_order], total[in_file_order], earlier)


def originals(keys: Array, time: Array) -> Array:
    """For each event, the first row with its pair and its time."""
    order = np.lexsort((time, keys))
    is_first = np.ones(len(order), bool)
    is_first[1:] = ~_repeats(keys[order], time[order])
    first = np.empty_like(order)
    first[order] = order[is_first][np.cumsum(is_first) - 1]
    return first


def _repeats(keys: Array, time: Array) -> Array:
    """Whether each sorted event but the first repeats the one before. No undated one does."""
    return np.asarray((keys[1:] == keys[:-1]) & (time[1:] == time[:-1]) & (time[1:] != NO_TIME))
