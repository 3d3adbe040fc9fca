"""The weighted least squares of `ials`: each row's system, by a few conjugate-gradient steps."""

import numpy as np

from recsys_core import Array, Rows, Sparse, fast_kernel, over_rows, spans, thread_map


def turn(vectors: Array, *more: Array) -> Array:
    """Rotate them all in place so that the first have a diagonal Gram matrix, and return that.

    Scores stay as they are, and each row's system no longer needs a product with that matrix.
    """
    tiles = [vectors[span] for span in spans(len(vectors), 4096)]
    spectrum, rotation = np.linalg.eigh(sum(thread_map(lambda tile: tile.T @ tile, tiles)))
    tiles += [own[span] for own in more for span in spans(len(own), 4096)]
    list(thread_map(lambda tile: np.copyto(tile, tile @ rotation), tiles))
    return np.asarray(spectrum.clip(0), np.float32)


def improve(
    rows: Rows, own: Array, others: Array, spectrum: Array, penalties: Array, steps: int | Array
) -> None:
    """Move `own` towards its best values in place, by these `steps`: for all rows, or for each.

    `spectrum` is that of the turned `others`.
    """
    system = rows.arrays, others, spectrum, penalties.astype(np.float32)
    over_rows(_conjugate_gradients, rows.start * 20, *system, np.full(len(own), steps), own)


@fast_kernel
def _conjugate_gradients(
    first: int,
    stop: int,
    rows: Sparse,
    others: Array,
    spectrum: Array,
    penalties: Array,
    steps: Array,
    vectors: Array,
) -> None:
    """Move each x towards the solution of (D + Σ |c| y yᵀ) x = Σ c y, preconditioned by D."""
    start, partners, weights = rows
    rank, zero = len(spectrum), np.float32(0)
    work = np.empty((4, rank), np.float32)
    diagonal, residual, direction, image = work[0], work[1], work[2], work[3]
    for row in range(first, stop):
        vector, before = vectors[row], np.float32(np.inf)
        for k in range(rank):
            diagonal[k], direction[k], residual[k] = spectrum[k] + penalties[row], vector[k], 0
        # Step 0 only finds the residual of the vector as it stands.
        for step in range(steps[row] + 1):
            for k in range(rank):
                image[k] = diagonal[k] * direction[k]
            for at in range(start[row], start[row + 1]):
                partner, score = others[partners[at]], zero
                for k in range(rank):
                    score += partner[k] * direction[k]
                pull = abs(weights[at]) * score - (zero if step else weights[at])
                for k in range(rank):
                    image[k] += pull * partner[k]
            length = np.float32(1)
            if step:
                curvature = zero
                for k in range(rank):
                    curvature += direction[k] * image[k]
                length = before / curvature
                for k in range(rank):
                    vector[k] += length * direction[k]
            left = zero
            for k in range(rank):
                residual[k] -= length * image[k]
                left += residual[k] * residual[k] / diagonal[k]
            if left < 1e-12:
                break
            carried, before = left / before if step else zero, left
            for k in range(rank):
                direction[k] = residual[k] / diagonal[k] + carried * direction[k]
