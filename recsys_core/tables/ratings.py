"""Ratings and the files beside them, as a Dataset."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from recsys_core.data.arrays import Array
from recsys_core.data.catalog import Catalog
from recsys_core.data.dataset import Dataset, Pairs
from recsys_core.data.duplicates import without_duplicates
from recsys_core.data.ids import Ids
from recsys_core.data.notes import Notes
from recsys_core.data.scale import MOST_LEVELS
from recsys_core.runtime.errors import Option, RecsysError
from recsys_core.tables import roles as column_roles
from recsys_core.tables import sides
from recsys_core.tables.gathering import Columns, read_columns
from recsys_core.tables.options import ReadOptions
from recsys_core.tables.table import Table
from recsys_core.tables.values import number

_NEEDED = ("user", "item", "rating")


def table_pairs(table: Table, options: ReadOptions) -> Dataset:
    """A second table, such as a holdout: its ratings, or its pairs if it has none."""
    given = column_roles.carried_over(options.columns, table.header, table.width)
    roles = column_roles.assign(table.name, table.header, table.width, given, column_roles.PAIR)
    if "rating" in roles:
        return table_ratings(table, replace(options, columns=given), None, None)
    found = read_columns(table, {role: roles[role] for role in column_roles.PAIR}, None)
    return Dataset.of_pairs(Pairs.of(found.user, found.item), Catalog.of(found.users, found.items))


def table_ratings(
    table: Table, options: ReadOptions, item_table: Table | None, user_table: Table | None
) -> Dataset:
    """The ratings, with titles and attributes from their own columns and from side tables."""
    if table.probe:
        raise RecsysError(f"{table.name}: a probe, with no ratings. Name the training data.")
    roles = column_roles.assign(table.name, table.header, table.width, options.columns, _NEEDED)
    by_position = not (options.columns or column_roles.by_header(table.header or ()))
    try:
        found = read_columns(table, roles, options.dates)
    except RecsysError as error:
        if not by_position or str(Option("dates")) in str(error):
            raise
        hint = f"If the columns are not user, item, rating, time, say so with {Option('columns')}."
        raise RecsysError(f"{error} {hint}") from error
    assert found.rating is not None
    if by_position and (doubt := _doubt(found, found.rating, table.width)):
        raise RecsysError(
            f"{table.name}: no header names the columns, and {doubt}. "
            f"Give their order, as in {Option('columns', 'user,item,rating')} (- skips one)."
        )
    items = sides.describe_items(found.facts) | (sides.read_items(item_table) if item_table else {})
    attributes = sides.read_users(user_table) if user_table else sides.describe_users(found.facts)
    catalog = Catalog.of(found.users, found.items, items, attributes)
    notes = [*column_roles.guesses(table.header, roles, options.columns), *_strays(found.rating)]
    if item_table and items.keys().isdisjoint(found.items.labels):
        notes.append(f"{item_table.name} gives no title, year or genre for any rated item")
    data = Dataset(found.user, found.item, found.rating, found.time, catalog)
    return without_duplicates(
        replace(data, notes=Notes(0, found.empty_ratings, table.lines_above, notes))
    )


def _doubt(found: Columns, rating: Array, width: int) -> str | None:
    """Why the columns might not be user, item, rating, time."""
    if width > 6:
        return f"there are {width} of them, where a table has one row for each rating"
    sample = rating[:: max(1, len(rating) // 100_000)]
    levels, whole = len(np.unique(sample)), np.array_equal(sample, sample.round())
    if np.abs(sample).max() > (100 if whole else 10_000):
        return "the third does not fit a rating scale"
    if whole and levels > 11 and any(_like_ratings(ids) for ids in (found.users, found.items)):
        return "an earlier one looks more like the ratings than the third"
    counting = len(rating) >= 5 and found.users.labels[:5] in (list("01234"), list("12345"))
    few_times = found.time is not None and found.time.max() <= 100
    if counting and few_times and found.users.unknown == len(rating):
        return "the first may only number the rows"
    if levels > MOST_LEVELS and few_times:
        return "the fourth looks more like the ratings than the third"
    return None


def _strays(rating: Array) -> Iterator[str]:
    """Notes on a rating far off the steps that all others are on, such as 45 for 4.5."""
    sample = np.sort(rating[:: max(1, len(rating) // 100_000)])
    usual = sample[len(sample) // 200 : len(sample) - len(sample) // 200]
    if 1 < len(np.unique(usual)) <= MOST_LEVELS:
        low, high = float(usual[0]), float(usual[-1])
        for extreme in (rating.min(), rating.max()):
            if not 2 * low - high <= extreme <= 2 * high - low:
                scale = f"{low:g} to {high:g}"
                yield f"a rating of {extreme:g} stretches the scale of {scale}; is it a typo?"


def _like_ratings(ids: Ids) -> bool:
    return ids.unknown <= 11 and all(abs(number(label)) <= 10 for label in ids.labels)
