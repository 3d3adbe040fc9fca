"""Finding a few pairs among many that stand in runs of one user, as those of a history do."""

import numpy as np

from recsys_core.data.arrays import Array, pair_keys
from recsys_core.data.dataset import Dataset
from recsys_core.runtime.kernels import kernel


def shared_rows(history: Dataset, new: Dataset) -> Array:
    """The rows of the history whose pairs the new rows have too."""
    keys, shared = np.sort(pair_keys(new.user, new.item)), np.zeros(len(history), bool)
    _mark(history.user, history.item, keys, np.zeros(new.n_items, np.int32), shared)
    return np.flatnonzero(shared)


@kernel
def _mark(user: Array, item: Array, keys: Array, wanted_by: Array, shared: Array) -> None:
    at, current = 0, -1
    for row in range(len(user)):
        if user[row] != current:
            # Lay this user's new items out by index. A lower user starts the search afresh.
            at, current = at if user[row] > current else 0, user[row]
            while at < len(keys) and keys[at] >> 32 <= current:
                if keys[at] >> 32 == current:
                    wanted_by[keys[at] & 0xFFFFFFFF] = current + 1
                at += 1
        shared[row] = wanted_by[np.uint32(item[row])] == current + 1
