"""What is kept of the samples: a low-rank sketch of the mean score, and each row's uncertainty.

Factors slowly rotate, so the mean of a long run of vectors would shrink. Instead, vectors are
averaged over short blocks, and the blocks' score matrices are summed and cut to a fixed rank.
"""

import numpy as np

from recsys_core import Array, spans
from recsys_plugins.predictors.factors.uncertainty import Uncertainty
from recsys_plugins.predictors.factors.vectors import Vectors

_BLOCK = 10  # sweeps


class Moments:
    """One side's running sums. `share` is each row's share of the ratings."""

    unknowns = "block", "squares", "variance", "size", "bias", "sketch"

    def __init__(self, counts: Array, width: int) -> None:
        self.share = (counts / counts.sum()).astype(np.float32)
        self.block = np.zeros((len(counts), width), np.float32)
        self.squares = np.zeros_like(self.block)
        self.variance = np.zeros_like(self.block)
        self.size = np.zeros_like(self.block)
        self.bias = np.zeros(len(counts), np.float32)
        self.sketch = np.zeros((len(counts), 0), np.float32)

    def add(self, mean: Array, square: Array) -> None:
        """Count one sweep towards the open block."""
        self.block += mean
        self.squares += square

    def close_block(self, sweeps: int, weight: float) -> None:
        """Move the block's averages into the totals, where its share is `weight`."""
        mean = self.block / sweeps
        variance = self.squares / sweeps - np.square(mean)
        self.bias += weight * mean[:, 0]
        self.variance += weight * variance
        self.size += weight * (np.square(mean) + variance / 2)  # see `Uncertainty`
        self.sketch = np.hstack([self.sketch, np.float32(weight**0.5) * mean[:, 1:]])
        self.block[:] = self.squares[:] = 0

    def uncertainty(self, other: Moments) -> Array:
        """This side's rows of `Uncertainty`, with factors weighed by a typical partner's."""
        typical = other.share @ other.size[:, 1:]
        size = self.size[:, 1:].sum(axis=1)
        columns = (
            self.variance[:, 0],
            self.variance[:, 1:] @ typical,
            size / (self.share @ size + 1e-12),
        )
        return np.column_stack(columns).clip(0)


class Posterior:
    """Sums up `kept` sweeps as they come, in memory that does not grow with their number."""

    unknowns = "_in_block", "_left"

    def __init__(self, user_counts: Array, item_counts: Array, rank: int, kept: int) -> None:
        self.users, self.items = Moments(user_counts, rank + 1), Moments(item_counts, rank + 1)
        self.rank, self.kept = 2 * rank, kept
        self._in_block, self._left = 0, kept

    def add(self, users: tuple[Array, Array], items: tuple[Array, Array]) -> None:
        """One sweep's means and mean squares of each side."""
        self.users.add(*users)
        self.items.add(*items)
        self._in_block, self._left = self._in_block + 1, self._left - 1
        if not self._left or (self._in_block >= _BLOCK and self._left >= _BLOCK / 2):
            for side in (self.users, self.items):
                side.close_block(self._in_block, self._in_block / self.kept)
            self._in_block = 0
            sides = self.users, self.items
            sketches, shares = [side.sketch for side in sides], [side.share for side in sides]
            self.users.sketch, self.items.sketch = compressed(sketches, shares, self.rank)

    def fitted(self) -> tuple[Vectors, Uncertainty]:
        """The mean score, at up to twice the sampler's rank, and its variance."""
        users, items = self.users, self.items
        vectors = (np.column_stack([side.bias, side.sketch]) for side in (users, items))
        return Vectors(*vectors), Uncertainty(users.uncertainty(items), items.uncertainty(users))


def compressed(sketches: list[Array], shares: list[Array], rank: int) -> list[Array]:
    """A truncated SVD of the two sketches' product, from their small Gram matrices."""
    roots, inverses = [], []
    for sketch, share in zip(sketches, shares, strict=True):
        values, vectors = np.linalg.eigh(_gram(sketch, share))
        lengths = np.sqrt(values.clip(1e-10 * values.max() + 1e-30))
        roots.append(vectors * lengths)
        inverses.append(vectors / lengths)
    left, strengths, right = np.linalg.svd(roots[0].T @ roots[1])
    return [
        sketch @ (inverse @ (turn * np.sqrt(strengths))[:, :rank]).astype(np.float32)
        for sketch, inverse, turn in zip(sketches, inverses, (left, right.T), strict=True)
    ]


def _gram(sketch: Array, share: Array) -> Array:
    """Rows count by their share of the ratings, and each a little besides."""
    gram = np.zeros((sketch.shape[1],) * 2)
    for span in spans(len(sketch), 1 << 15):
        rows = sketch[span].astype(np.float64)
        gram += rows.T @ (rows * (share[span, None] + 1 / len(sketch)))
    return gram
