"""Arrays without their users, and with their items in an order that tells nothing."""

from dataclasses import dataclass
from itertools import compress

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
    """The old index of each item that stays, and of the unknown one."""

    @classmethod
    def of(cls, catalog: Catalog, kept: Array) -> Anonymiser:
        """For the models of this catalogue, which keep only the items in a mask."""
        items = Ids(sorted(compress(catalog.items.labels, kept)))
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
        return Rows.of(rows.matrix(len(rows))[self.order][:, self.order].sorted_indices())
