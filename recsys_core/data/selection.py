"""Keeping the best few of many values, for kernels to call.

numba's cache misses an edit to a callee in another file: after one here, delete the `*.nbi` files.
"""

from recsys_core.data.arrays import Array
from recsys_core.runtime.kernels import kernel


@kernel
def keep_best(value: float, which: int, best: Array, chosen: Array, held: int) -> int:
    """Insert into a list sorted best first, after its equals. Returns the list's new length."""
    at = min(held, len(best) - 1)
    while at > 0 and best[at - 1] < value:
        best[at], chosen[at] = best[at - 1], chosen[at - 1]
        at -= 1
    best[at], chosen[at] = value, which
    return min(held + 1, len(best))
