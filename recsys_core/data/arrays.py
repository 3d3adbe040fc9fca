"""Array types, and the array operations that the data model rests on."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recsys_core.runtime.threads import thread_map

Array = NDArray[Any]

NO_TIME = np.iinfo(np.int64).min
"""The time of a rating that has none. Real times are Unix seconds."""
DAY = 86_400

PRESENT = 0.999
"""The quantile of its times that data has reached. A few later ones may be stray."""


def spans(count: int, size: int = 1 << 20) -> Iterator[slice]:
    """Cut a long column into pieces, so that temporary arrays stay small."""
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


def map_spans[R](work: Callable[[slice], R], count: int, size: int = 1 << 20) -> Iterator[R]:
    """The result for each of the `spans`, in order. Several are worked on at once."""
    return thread_map(work, spans(count, size)) if count > size else map(work, spans(count, size))


def totals(group: Array, size: int, values: Array | None = None) -> Array:
    """The float64 sum of `values` in each of `size` groups; without values, the count."""

    def within(span: slice) -> Array:
        return np.bincount(group[span], None if values is None else values[span], size)

    result = np.zeros(size)
    for sums in map_spans(within, len(group), max(1 << 20, size)):
        result += sums
    return result


def compacted(column: Array, keep: Array) -> Array:
    """`column[keep]`, written over the column's own start."""
    at = 0
    for span in spans(len(column), 1 << 16):
        kept = column[span][keep[span]]
        column[at : (at := at + len(kept))] = kept
    return column[:at]


def pair_keys(high: Array, low: Array) -> Array:
    """One int64 for two 32-bit numbers, which sorts by the first and then the second."""
    keys = high.astype(np.int64)
    keys <<= 32
    keys += low
    return keys


def stable_order(index: Array) -> Array:
    """A stable argsort of 32-bit numbers. Sorting packed values is several times quicker."""
    keys = pair_keys(index, np.arange(len(index), dtype=np.int32))
    keys.sort()
    return keys.astype(np.int32)


def find(keys: Array, wanted: Array) -> Array:
    """Where each wanted value stands in the sorted `keys`, or -1."""
    if not len(keys):
        return np.full(len(wanted), -1)
    at = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
    return np.where(keys[at] == wanted, at, -1)


def calendar_years(time: Array) -> Array:
    """The year of each time, or NaN."""
    if not (known := time != NO_TIME).any():
        return np.full(len(time), np.nan)
    if not known.all():
        return np.where(known, calendar_years(np.where(known, time, time.max())), np.nan)
    # Calendar arithmetic is slow, so it is done once for each day and not for each rating.
    day = time // DAY
    days = np.arange(day.min(), day.max() + 1)
    years = days.astype("datetime64[D]").astype("datetime64[Y]").astype(np.float64) + 1970
    return np.asarray(years.take(day - days[0]))
