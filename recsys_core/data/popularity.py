"""How much each item is wanted now."""

import zlib

import numpy as np

from recsys_core.data.arrays import NO_TIME, PRESENT, Array, spans, totals
from recsys_core.data.histories import Histories
from recsys_core.data.ids import Ids

_LATEST = 0.1  # the share of events whose time span is the half-life
_LASTING = 0.01  # the part of an event that never fades, so that old items stay in order
_SAMPLE = 1_000_000


def popularity(histories: Histories, items: int, half_life: float | None = None) -> Array:
    """Each item's total interest, halved for every `half_life` seconds of age, from 0 to 1.

    By default, the half-life is the time in which the latest tenth of the events came.
    Events without a time, such as those before a model's first dated update, count as the earliest.
    """
    time = histories.time
    if time is not None:
        some = time[:: len(time) // _SAMPLE + 1]
        earliest = some[some != NO_TIME].min(initial=time.max())
        some = np.maximum(some, earliest)
        now = np.quantile(some, PRESENT, method="higher")
        half_life = (
            half_life or float(now - np.quantile(some, 1 - _LATEST)) or _step(some[some <= now])
        )
    wanted = np.zeros(items)
    for span in spans(len(histories.index), max(1 << 20, items)):
        # One person's thousand plays count for less than a thousand people's one.
        weight = np.minimum(histories.interest[span], 1.5)
        if time is not None and half_life:
            age = float(now) - np.where(time[span] == NO_TIME, earliest, time[span]).astype(float)
            weight = weight * (_LASTING + np.exp2(-(age / half_life).clip(0, 60)))
        wanted += totals(histories.index[span], items, weight)
    met = totals(histories.index, items) > 0
    wanted = np.maximum(wanted / (wanted.max() if wanted.max() > 0 else 1), 1e-5 * met)
    return np.asarray(wanted, np.float32)


def _step(time: Array) -> float:
    """From the latest time to the one before it, or 0 if all are equal."""
    return float(time.max() - np.unique(time)[-2:][0])


def by_popularity(wanted: Array, ids: Ids) -> Array:
    """The items from the least wanted to the most. A hash of the id, not the file, orders ties."""
    hashes = [zlib.crc32(label.encode(errors="replace")) for label in ids.labels]
    return np.lexsort((np.array([*hashes, 0]), wanted)).astype(np.int32)
