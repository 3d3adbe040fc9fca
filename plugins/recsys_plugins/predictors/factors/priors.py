"""Who rated what. A row's vector has the prior mean x·Y, for weights Y that are sampled too.

x marks the row's partners, scaled by 1/√count, and holds its traits: a constant, how many ratings
it has, and its attributes, genres, words or release year.
"""

import numpy as np

from recsys_core import Array, fast_kernel, over_rows
from recsys_plugins.predictors.factors.layout import Side
from recsys_plugins.predictors.factors.traits import Traits

HELD_PRECISION, HELD_SWEEPS = 10.0, 10
"""Precisions stay put at first, while the factors are still noise."""
_CONSTANT_PRECISION = 1.0
_PARTNERS, _CONSTANT = 0, 1  # the first groups of weights
_ROW_SQUARES, _WEIGHT_SQUARES = 0.1, 0.005
"""The Gamma priors, as the square of one imagined value. A useless group's weights may vanish."""
_CACHEFUL = 4096  # rows


class Features:
    """The matrix X, as products with it and with its transpose."""

    def __init__(self, side: Side, partners: Side, traits: Traits) -> None:
        self.side, self.partners, self.split = side, partners, len(partners)
        self.scale = (side.counts**-0.5).astype(np.float32)[:, None]
        self.by_row, self.unrated = traits.matrix[side.rated], traits.matrix[~side.rated]
        self.gaps = traits.gaps(side.rated)
        self.by_trait = self.by_row.T.tocsr()
        self.group = np.concatenate([np.zeros(self.split, int), 1 + traits.group])
        marks = _sums(partners, np.square(self.scale))
        self.squares = np.vstack([marks, self.by_trait.power(2).sum(axis=1)[:, None]])
        self.used = [
            np.flatnonzero((self.group == group) & (self.squares[:, 0] > 0))
            for group in range(self.group.max() + 1)
        ]
        """Each group's features that some row has."""
        self.by_group = {
            1 + group: self.by_row[:, traits.group == group] for group in np.unique(traits.group)
        }

    def times(self, weights: Array) -> Array:
        """X·weights: a vector for each row."""
        result = _sums(self.side, weights[: self.split])
        result *= self.scale
        result += self.by_row @ weights[self.split :]
        return result

    def transposed_times(self, rows: Array) -> Array:
        """Xᵀ·rows: a vector for each partner, then for each trait."""
        return np.vstack([_sums(self.partners, rows * self.scale), self.by_trait @ rows])


class Prior:
    """A row's vector is normal around its row of `mean` = X·`weights`, with `precision`."""

    unknowns = "weights", "mean", "precision", "weight_precision"

    def __init__(self, features: Features, width: int, steps: int) -> None:
        self.features, self.steps = features, steps
        self.weights = np.zeros((len(features.group), width), np.float32)
        self.mean = np.zeros((len(features.side), width), np.float32)
        self.precision = np.full((1, width), HELD_PRECISION, np.float32)
        groups = features.group.max() + 1
        self.weight_precision = np.full((groups, width), HELD_PRECISION, np.float32)
        self.weight_precision[_CONSTANT] = _CONSTANT_PRECISION
        self._learnt = [g for g in range(groups) if g != _CONSTANT and len(features.used[g])]

    def draw_weights(
        self, vectors: Array, random: np.random.Generator, overshoot: float = 0
    ) -> None:
        """Perturb the ridge system, and take a few conjugate-gradient steps on all factors.

        `overshoot` is as in the row update.
        """
        reach, damping = np.float32(1 + overshoot), np.float32(1 - overshoot**2)
        features, precision = self.features, self.precision
        penalty = self.weight_precision[features.group]
        rows = (vectors - self.mean) * (reach * precision)
        rows += np.sqrt(damping * precision) * random.standard_normal(rows.shape, np.float32)
        residual = features.transposed_times(rows) - reach * penalty * self.weights
        residual += np.sqrt(damping * penalty) * random.standard_normal(penalty.shape, np.float32)
        inverse_diagonal = 1 / (features.squares * precision + penalty)
        direction = residual * inverse_diagonal
        progress = _dot(residual, direction)
        for step in range(self.steps, 0, -1):
            moved = features.times(direction)
            pull = penalty * direction
            length = progress / (precision[0] * _dot(moved, moved) + _dot(pull, direction) + 1e-30)
            self.weights += length * direction
            self.mean += length * moved
            if step > 1:
                residual -= length * (precision * features.transposed_times(moved) + pull)
                steepest = residual * inverse_diagonal
                progress, before = _dot(residual, steepest), progress
                direction = steepest + progress / (before + 1e-30) * direction

    @property
    def trait_weights(self) -> Array:
        """The weights that are not the partners'."""
        return self.weights[self.features.split :]

    def unrated_mean(self) -> Array:
        """Rows without ratings have their traits and nothing else."""
        (lacking, average), weights = self.features.gaps, self.trait_weights
        return np.asarray(self.features.unrated @ weights + lacking @ (average @ weights))

    def draw_precisions(self, vectors: Array, random: np.random.Generator) -> None:
        """For each factor: one for the rows, and one for each group of weights."""
        features = self.features
        apart = vectors - self.mean
        self.precision[0] = draw_precision(len(apart), _dot(apart, apart), random)
        for group in self._learnt:
            used = self.weights[features.used[group]]
            squares = _dot(used, used)
            self.weight_precision[group] = draw_precision(
                len(used), squares, random, _WEIGHT_SQUARES
            )

    def draw_scales(self, vectors: Array, random: np.random.Generator) -> None:
        """Stretch each group's weights together with their spread (Yu and Meng, 2011).

        Thousands of weights hold their precision in place, and it them, so that in turn they
        hardly move. The vectors' likelihood proposes a stretch, and the Gamma prior judges it.
        """
        features = self.features
        for group in self._learnt:
            own, precision = features.group == group, self.weight_precision[group]
            if group == _PARTNERS:
                part = self.mean - features.by_row @ self.trait_weights
            else:
                part = features.by_group[group] @ self.weights[own]
            size = _dot(part, part).astype(float) + 1e-20
            stretch = 1 + _dot(part, vectors - self.mean) / size
            stretch += random.standard_normal(len(size)) / np.sqrt(size * self.precision[0])
            gain = _WEIGHT_SQUARES / 2 * precision * (1 - stretch**-2) - np.log(stretch**2)
            stretch = np.where(np.log(random.random(len(size))) < gain, stretch, 1).astype(
                np.float32
            )
            self.weights[own] *= stretch
            self.mean += (stretch - 1) * part
            precision /= stretch**2


def draw_precision(
    count: int, squares: Array | float, random: np.random.Generator, prior: float = _ROW_SQUARES
) -> Array:
    """A Gaussian's precision under a weak Gamma prior, given a sum of squares."""
    return np.asarray(random.gamma((1 + count) / 2, 2 / (prior + np.asarray(squares, float))))


def _dot(a: Array, b: Array) -> Array:
    return np.asarray(np.einsum("nk,nk->k", a, b))


def _sums(side: Side, values: Array) -> Array:
    """For each row, the sum of its partners' values."""
    out = np.zeros((len(side), values.shape[1]), np.float32)
    over_rows(_add_rows, side.start // 4, side.start, side.other, values, side.start.copy(), out)
    return out


@fast_kernel
def _add_rows(
    first: int, stop: int, start: Array, other: Array, values: Array, done: Array, out: Array
) -> None:
    """Take many values a cacheful at a time, which is easy as an item's users are in order."""
    block = _CACHEFUL if len(values) > 8 * _CACHEFUL else len(values)
    for limit in range(block, len(values) + block, block):
        for row in range(first, stop):
            total, rows = out[row], other[done[row] : start[row + 1]]
            # The last block takes all that is left. The others take whole eights, and may overrun.
            count = len(rows) if limit >= len(values) else 0
            while count + 8 <= len(rows) and rows[count] < limit:
                count += 8
            whole = count - count % 8
            done[row] += count
            for n in range(0, whole, 8):  # eight at a time, to spread the cost of starting the loop
                a, b = values[np.uint32(rows[n])], values[np.uint32(rows[n + 1])]
                c, d = values[np.uint32(rows[n + 2])], values[np.uint32(rows[n + 3])]
                e, f = values[np.uint32(rows[n + 4])], values[np.uint32(rows[n + 5])]
                g, h = values[np.uint32(rows[n + 6])], values[np.uint32(rows[n + 7])]
                for k in range(len(total)):
                    total[k] += a[k] + b[k] + c[k] + d[k] + e[k] + f[k] + g[k] + h[k]
            for n in range(whole, count):
                a = values[np.uint32(rows[n])]
                for k in range(len(total)):
                    total[k] += a[k]
