"""Users and items as rows and columns, whichever way round a predictor takes them."""

from typing import Literal

import numpy as np

from recsys_core import Array, Catalog, Pairs, Rows

Side = Literal["item", "user"]


def oriented[T](by: Side, user: T, item: T) -> tuple[T, T]:
    """What belongs to the rows, then what belongs to the columns."""
    return (user, item) if by == "user" else (item, user)


def questions(by: Side, pairs: Pairs, rows: int) -> Rows:
    """The pairs grouped by row. Each entry's value is its place among the pairs."""
    row, column = oriented(by, pairs.user, pairs.item)
    places = np.arange(len(pairs), dtype=np.int32)
    return Rows.group(row, np.ascontiguousarray(column), places, np.bincount(row, minlength=rows))


def comparison_cost(rows: Rows, columns: Rows) -> Array:
    """The work of finding each row's similarities, roughly."""
    mean_column = np.square(columns.counts, dtype=float).sum() / max(len(columns.index), 1)
    return np.asarray(rows.counts * mean_column)


def row_name(by: Side, row: int, catalog: Catalog) -> str:
    """A neighbour as an explanation shows it: a title, or a user's id."""
    return catalog.item_name(row) if by == "item" else f"user {catalog.users.labels[row]}"
