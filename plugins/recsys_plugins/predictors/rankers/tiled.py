"""Dense linear algebra whose every bit ignores the thread count. Call it under `serial_blas`.

Threaded BLAS cuts its sums by the number of threads, and SciPy's LAPACK holds the GIL. Here the
matrices' shapes alone fix the tiles, and each tile is one NumPy product, which releases the GIL.
"""

from collections.abc import Callable, Iterable

import numpy as np

from recsys_core import Array, spans, thread_map, track


def invert(matrix: Array) -> None:
    """Invert a symmetric matrix in place, or raise `LinAlgError` if it is not positive definite.

    This is Gauss-Jordan elimination on the lower triangle. It takes n³ operations, as does an
    inverse by Cholesky.
    """
    # Pivots cost in proportion to size/n, and passes over the matrix to 1/size: so size ∝ √n.
    size = 64 * max(round(len(matrix) ** 0.5 / 19), 1)
    tiles = list(spans(len(matrix), size))
    for pivot in track(tiles, "Inverting"):
        _sweep(matrix, pivot, [tile for tile in tiles if tile != pivot])

    def mirror(rows: slice) -> None:
        matrix[rows, : rows.stop] *= -1  # the sweeps leave the lower triangle of −A⁻¹
        matrix[: rows.start, rows] = matrix[rows, : rows.start].T

    _each(mirror, zip(tiles))


def _sweep(matrix: Array, pivot: slice, others: list[slice]) -> None:
    """With pivot k: Aᵢⱼ ← Aᵢⱼ − Aᵢₖ Aₖₖ⁻¹ Aₖⱼ, Aᵢₖ ← Aᵢₖ Aₖₖ⁻¹ and Aₖₖ ← −Aₖₖ⁻¹."""
    # Going through a root of Aₖₖ⁻¹ loses fewer digits than going through Aₖₖ⁻¹ itself.
    root = np.linalg.inv(np.linalg.cholesky(matrix[pivot, pivot]))
    matrix[pivot, pivot] = -root.T @ root
    whitened = np.empty((len(matrix), len(root)), matrix.dtype)

    def divide(rows: slice) -> None:
        column = matrix[rows, pivot] if rows.start > pivot.start else matrix[pivot, rows].T
        whitened[rows] = column @ root.T
        column[:] = whitened[rows] @ root

    def eliminate(rows: slice) -> None:
        for columns in slice(0, min(pivot.start, rows.stop)), slice(pivot.stop, rows.stop):
            matrix[rows, columns] -= whitened[rows] @ whitened[columns].T

    _each(divide, zip(others))
    _each(eliminate, zip(reversed(others)))  # the longest rows first, so that threads end together


def _each(work: Callable[..., None], tasks: Iterable[tuple[slice, ...]]) -> None:
    list(thread_map(lambda task: work(*task), tasks))
