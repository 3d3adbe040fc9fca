"""Arrays without their users, and with their items in an order that tells nothing."""

from dataclasses import dataclass

import numpy as np

from recsys_core.data.arrays import Array
from recsys_core.data.catalog import Catalog
from recsys_core.data.ids import Ids
from recsys_core.data.rows import Rows


@dataclass(frozen=True)
class Anonymiser:
    """Leaves only the unknown user, and sorts the items by id.

    Items are numbered as the data first names them, which would spell out its first user's history.
    """

    catalog: Catalog
    """The anonymous one."""
    order: Array
    """The old index of each item, and of the unknown one."""

    @classmethod
    def of(cls, catalog: Catalog) -> "Anonymiser":
        """For the models of this catalogue."""
        items = Ids(sorted(catalog.items.labels))
        order = np.append(catalog.items.locate(items.labels), catalog.items.unknown)
        return cls(catalog.about(Ids([]), items), order)

    def users(self, array: Array) -> Array:
        """An array by user, cut down to the unknown user's row."""
        return array[-1:].copy()

    def items(self, array: Array) -> Array:
        """An array by item, in the new order."""
        return np.asarray(array[self.order])

    def item_pairs(self, rows: Rows) -> Rows:
        """A sparse matrix of items by items, in the new order both ways."""
        rows = rows.take(self.order)
        renamed = Rows(rows.start, np.argsort(self.order).astype(np.int32)[rows.index], rows.value)
        return Rows.of(renamed.matrix(len(rows)).sorted_indices())
