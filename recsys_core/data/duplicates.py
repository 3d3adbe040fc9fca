"""Pairs that were rated again, and keep their latest rating."""

from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from recsys_core.data.arrays import Array, find
from recsys_core.data.dataset import Dataset
from recsys_core.runtime.threads import thread_map

_SPAN = 1 << 17


def without_duplicates(data: Dataset, time: Array | None) -> Dataset:
    """Keep each pair's latest rating, or its last row on a tie, and count the rest.

    `time` is the data's own, but may have fractions of a second, with NaN for none.
    """
    spans = _closed_spans(data) if len(data) else []
    found = (thread_map if spans[1:] else map)(partial(_superseded, data, time), spans)
    superseded = np.concatenate([np.empty(0, int), *found])
    if not len(superseded):
        return data
    return replace(data.without(superseded), notes=replace(data.notes, duplicates=len(superseded)))


def _closed_spans(data: Dataset) -> list[slice]:
    """Ranges of rows that share no pair: many, if the file is in order of user or of item."""
    for column in (data.user, data.item):
        if all(np.all(rows[1:] >= rows[:-1]) for rows in (column[:_SPAN], column)):
            cuts = np.unique(np.searchsorted(column, column[::_SPAN])).tolist()
            return [slice(*ends) for ends in pairwise([*cuts, len(data)])]
    return [slice(0, len(data))]


def _superseded(data: Dataset, time: Array | None, span: slice) -> Array:
    kind: Any = np.uint32 if data.n_users * data.n_items < 2**32 else np.uint64  # quicker to sort
    keys = data.user[span].astype(kind) * kind(data.n_items) + data.item[span].view(np.uint32)
    ordered = np.sort(keys)
    repeated = np.unique(ordered[1:][ordered[1:] == ordered[:-1]])
    rows = np.flatnonzero(find(repeated, keys) >= 0) if len(repeated) else np.empty(0, int)
    when = np.zeros(len(rows)) if time is None else np.nan_to_num(time[span][rows], nan=-np.inf)
    rows = rows[np.lexsort((when, keys[rows]))]
    return np.asarray(span.start + rows[:-1][np.diff(keys[rows]) == 0])
