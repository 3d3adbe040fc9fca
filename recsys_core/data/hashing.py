"""A hash table in NumPy, to find an array of ids without a Python object for each."""

from dataclasses import dataclass

import numpy as np

from recsys_core.data.arrays import Array

LONGEST_TEXT = 64
"""The characters that a hash takes in. In an array, every text is as wide as the longest."""
_MULTIPLIERS = np.cumprod(np.full(LONGEST_TEXT, 2_654_435_761), dtype=np.uint32)
_SLOTS_FOR_A_KEY = 16


@dataclass(frozen=True, eq=False)
class HashTable:
    """From int64 or fixed-width text to indices. It may miss a key, and never mistakes one.

    A slot holds one key, so about 3% of keys are lost to another, unless they are dense numbers.
    """

    keys: Array
    indices: Array
    slots: Array
    """The position in `keys` of the key that has each slot, or of any key if none has."""

    @classmethod
    def of(cls, keys: Array, indices: Array) -> HashTable:
        """A table in which each key has the index beside it."""
        slots = np.zeros(_SLOTS_FOR_A_KEY * len(keys) + 1, np.int32)
        slots[_hashes(keys) % len(slots)] = np.arange(len(keys))
        return cls(keys, indices.astype(np.int32), slots)

    def get(self, wanted: Array) -> Array:
        """The index of each key, or -1."""
        if not len(self.keys):
            return np.full(len(wanted), -1, np.int32)
        at = self.slots.take(_hashes(wanted) % len(self.slots))
        return np.where(self.keys.take(at) == wanted, self.indices.take(at), -1)


def _hashes(keys: Array) -> Array:
    if keys.dtype.kind != "U":
        return keys
    # Text is padded with zeros, so its hash does not depend on the width of its array.
    characters = keys.view(np.uint32).reshape(len(keys), keys.itemsize // 4)[:, :LONGEST_TEXT]
    hashes: Array = characters @ _MULTIPLIERS[: characters.shape[1]]
    return hashes
