"""Sparse rows whose entries keep their training order."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from recsys_core.data.arrays import Array, stable_order

Sparse = tuple[Array, Array, Array]
"""`Rows` as a kernel takes them: `start`, `index` and `value`."""


@dataclass(frozen=True, eq=False)
class Rows:
    """Row `r` has columns `index[start[r]:start[r + 1]]`, with `value` alongside."""

    start: Array
    index: Array
    value: Array

    @classmethod
    def group(cls, row: Array, column: Array, value: Array, counts: Array) -> Rows:
        """Sort entries into rows, of which row `r` has `counts[r]`."""
        return cls.in_order(row_order(row), column, value, counts)

    @classmethod
    def in_order(cls, order: Array | None, column: Array, value: Array, counts: Array) -> Rows:
        """The same, given the entries' `row_order`."""
        if order is not None:
            column, value = column[order], value[order]
        return cls(starts(counts), column, value)

    @classmethod
    def of(cls, matrix: Any) -> Rows:
        """The rows of a SciPy CSR matrix, or the columns of a CSC one, as float32."""
        index, value = np.asarray(matrix.indices, np.int32), np.asarray(matrix.data, np.float32)
        return cls(matrix.indptr.astype(np.int64), index, value)

    @classmethod
    def stacked(cls, parts: Sequence[Rows]) -> Rows:
        """The rows of each part in turn."""
        columns = ((part.counts, part.index, part.value) for part in parts)
        counts, index, value = map(np.concatenate, zip(*columns, strict=True))
        return cls(starts(counts), index, value)

    def __len__(self) -> int:
        return len(self.start) - 1

    @property
    def counts(self) -> Array:
        """How many entries each row has."""
        return np.asarray(self.start[1:] - self.start[:-1])

    @property
    def row(self) -> Array:
        """The row of each entry."""
        return np.arange(len(self), dtype=np.int32).repeat(self.counts)

    @property
    def arrays(self) -> Sparse:
        """The form that a kernel takes."""
        return self.start, self.index, self.value

    def entries(self, row: int) -> tuple[Array, Array]:
        """One row's columns and values, as views."""
        span = slice(self.start[row], self.start[row + 1])
        return self.index[span], self.value[span]

    def take(self, rows: Array) -> Rows:
        """A copy of these rows, in this order."""
        start, at = self.positions(rows)
        return Rows(start, self.index[at], self.value[at])

    def positions(self, rows: Array) -> tuple[Array, Array]:
        """The `start` that these rows would have alone, and where their entries stand here."""
        if len(rows) == 1:  # one person's list is asked for often, and must be quick
            first, stop = self.start.item(row := rows.item()), self.start.item(row + 1)
            return np.array([0, stop - first]), np.arange(first, stop)
        counts = self.start[rows + 1] - self.start[rows]
        start = starts(counts)
        return start, np.arange(start[-1]) + np.repeat(self.start[rows] - start[:-1], counts)

    def largest(self, keep: int, size: Array) -> Rows:
        """Each row's `keep` entries of the largest `size`."""
        kept, counts = np.ones(len(self.index), bool), self.counts
        for row in np.flatnonzero(counts > keep).tolist():
            first, stop = self.start[row : row + 2]
            kept[first + np.argpartition(-size[first:stop], keep)[keep:]] = False
        return Rows(starts(np.minimum(counts, keep)), self.index[kept], self.value[kept])

    def transposed(self, columns: int) -> Rows:
        """One row for each column, with its entries in order of row."""
        return Rows.of(self.matrix(columns).tocsc())

    def matrix(self, columns: int) -> Any:
        """A SciPy `csr_array` on the same memory. Copy it before you change or sort it."""
        from scipy.sparse import csr_array

        start = self.start.astype(np.int32 if len(self.index) < 2**31 else np.int64)
        return csr_array((self.value, self.index, start), shape=(len(self), columns))


def row_order(row: Array) -> Array | None:
    """The stable order that sorts entries into rows, or None if they stand in it already."""
    return stable_order(row) if np.any(row[1:] < row[:-1]) else None


def starts(counts: Array) -> Array:
    """Where each row starts, and where the last ends."""
    return np.concatenate([[0], np.cumsum(counts)]).astype(np.int64)
