"""Keeping the best few of many values, for kernels to call.

numba's cache misses an edit to a callee in another file: after one here, delete the `*.nbi` files.
"""

import numpy as np

from recsys_core.data.arrays import Array
from recsys_core.runtime.kernels import kernel


@kernel
def keep_best(
    value: float, which: int, best: Array, chosen: Array, held: int | np.int64
) -> np.int64:
    """Insert into a list sorted best first, after its equals. Returns the list's new length."""
    at = min(held, len(best) - 1)
    while at > 0 and best[at - 1] < value:
        best[at], chosen[at] = best[at - 1], chosen[at - 1]
        at -= 1
    best[at], chosen[at] = value, which
    return np.int64(min(held + 1, len(best)))


@kernel
def partition(keys: Array, count: int | np.int64, best: int | np.int64) -> None:
    """Move the `best` largest of the first `count` keys to the front, their least last."""
    low, high, wanted = 0, count - 1, best - 1
    while low < high:
        # Without a branch on the comparison, which would be mispredicted half of the time.
        middle = (low + high) // 2
        pivot, keys[middle], cut = keys[middle], keys[high], low
        for at in range(low, high):
            key = keys[at]
            keys[at], keys[cut] = keys[cut], key
            cut += key > pivot
        keys[high], keys[cut] = keys[cut], pivot
        if cut == wanted:
            return
        low, high = (cut + 1, high) if cut < wanted else (low, cut - 1)


def best_columns(scores: Array, n: int, rank: Array) -> tuple[Array, Array]:
    """The `rank` and the value of each row's `n` highest float32 scores, best first.

    Of equal scores, the higher rank wins. A column with the rank −1 is never chosen, nor is a score
    of −∞, and a row that runs out is padded with both.
    """
    keys = np.empty((len(scores), min(n, len(rank))), np.int64)
    _select(scores.view(np.int32), rank, keys)
    keys.sort()
    ranks, bits = np.empty(keys.shape, np.int32), np.empty(keys.shape, np.int32)
    _unpack(keys, ranks, bits)
    return ranks, bits.view(np.float32)


# A key is a score's bits, made to sort as an integer, above a rank. This is −∞ above −1.
_NOTHING = np.int64((-0x7F800001 << 32) | 0xFFFFFFFF)
_BLOCK = 64


@kernel
def _select(bits: Array, rank: Array, best: Array) -> None:
    n = best.shape[1]
    keys = np.empty(2 * n + 2 * _BLOCK, np.int64)
    for row in range(len(bits)):
        own, bar, held = bits[row], _NOTHING, np.int64(0)
        for first in range(0, len(own), _BLOCK):
            block, ranks = own[first : first + _BLOCK], rank[first : first + _BLOCK]
            # Most blocks have nothing that reaches the bar, and this loop sees that in a few steps.
            highest = np.int32(-0x80000000)
            for at in range(len(block)):
                highest = max(highest, np.int32(block[at] ^ ((block[at] >> 31) & 0x7FFFFFFF)))
            if highest < bar >> 32:
                continue
            for at in range(len(block)):
                key = (np.int64(block[at] ^ ((block[at] >> 31) & 0x7FFFFFFF)) << 32) | ranks[at]
                keys[held] = key
                held += (key > bar) & (ranks[at] >= 0)
            if held >= 2 * n:
                partition(keys, held, n)
                held, bar = n, keys[n - 1]
        if held > n:
            partition(keys, held, n)
        for at in range(n):
            best[row, at] = keys[at] if at < held else _NOTHING


@kernel
def _unpack(keys: Array, ranks: Array, bits: Array) -> None:
    """Each row's keys, last first, as their ranks and their scores' bits."""
    for row in range(len(keys)):
        for at in range(keys.shape[1]):
            key = keys[row, -1 - at]
            ranks[row, at] = key & 0xFFFFFFFF
            bits[row, at] = (key >> 32) ^ ((key >> 63) & 0x7FFFFFFF)
