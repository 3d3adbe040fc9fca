"""The step from a table without ratings to a log."""

from dataclasses import replace

import numpy as np

from recsys_core.data.arrays import Array
from recsys_core.data.catalog import Catalog
from recsys_core.data.dataset import Dataset
from recsys_core.runtime.errors import RecsysError
from recsys_core.tables import codes, summary
from recsys_core.tables.gathering import Gathered, gather
from recsys_core.tables.options import ReadOptions
from recsys_core.tables.roles.assigning import assign_events
from recsys_core.tables.roles.fields import Field, Roles
from recsys_core.tables.table import Table


def table_events(table: Table, options: ReadOptions) -> Dataset:
    """A second table, such as the holdout of a log, as events. Any ratings in it are ignored."""
    roles = assign_events(table, options.columns)
    return log_of(table, roles, gather_events(table, roles, options, []))


def gather_events(table: Table, roles: Roles, options: ReadOptions, more: list[int]) -> Gathered:
    """Every row with a user; of a sheet or a matrix, the cells that say something happened."""
    if not table.has_cells:
        return gather(table, roles, options.dates, more, of_log=True)
    cells = {} if "weight" in roles else {"rating": Field((2,), "the cells")}
    read = gather(table, roles | cells, options.dates)
    values = read.weight if read.rating is None else read.rating
    assert values is not None
    nothing = np.isnan(values) | np.isin(values, _codes_for_nothing(read.rating, options))
    if nothing.all():
        raise RecsysError(f"{table.name}: no cell holds an event. Name a file that has some.")
    return replace(read.take(np.flatnonzero(~nothing)), rating=None)


def log_of(table: Table, roles: Roles, read: Gathered) -> Dataset:
    """One event for each row. One without a weight has the weight 1."""
    weight = np.ones(len(read.user), np.float32)
    if read.weight is not None:
        np.copyto(weight, read.weight, where=~np.isnan(read.weight))
    data = Dataset(
        read.user,
        read.item,
        weight,
        read.seconds,
        Catalog.of(read.users, read.items),
        is_log=True,
        has_weights=read.weight is not None,
    )
    empty = 0 if read.weight is None else int(np.isnan(read.weight).sum())
    return replace(data, notes=summary.of_events(table, roles, data, empty, read.skipped))


def _codes_for_nothing(ratings: Array | None, options: ReadOptions) -> Array:
    if options.codes is not None:
        return np.array(options.codes, np.float32)
    found = [] if ratings is None else codes.find_codes(codes.count_levels(ratings))
    return np.array([0, *found], np.float32)
