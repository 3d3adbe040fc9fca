"""A pair rated twice keeps its latest rating."""

from dataclasses import replace

import numpy as np

from recsys_core.data.arrays import Array, find, spans
from recsys_core.data.dataset import Dataset


def without_duplicates(data: Dataset) -> Dataset:
    """Keep each pair's latest rating, or its last row on a tie, and count the rest."""
    keys = _narrow_keys(data, slice(None))
    keys.sort()
    repeated = np.unique(keys[1:][keys[1:] == keys[:-1]])
    del keys
    if not len(repeated):
        return data
    rows = np.concatenate(
        [
            span.start + np.flatnonzero(find(repeated, _narrow_keys(data, span)) >= 0)
            for span in spans(len(data))
        ]
    )
    keys = _narrow_keys(data, rows)
    order = np.lexsort((data.pairs.time[rows], keys))
    superseded = rows[order[:-1][np.diff(keys[order]) == 0]]
    keep = np.ones(len(data), bool)
    keep[superseded] = False
    return replace(data.select(keep), tally={**data.tally, "duplicates": len(superseded)})


def _narrow_keys(data: Dataset, rows: Array | slice) -> Array:
    """One number for each pair, in 32 bits if that is enough: those sort twice as fast."""
    keys: Array = data.user[rows].astype(np.uint32 if data.n_users * data.n_items < 2**32 else int)
    keys *= data.n_items
    return np.add(keys, data.item[rows], out=keys, dtype=keys.dtype, casting="unsafe")
