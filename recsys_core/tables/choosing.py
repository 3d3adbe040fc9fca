"""Of several tables, in a folder, a workbook or a database: the one with the ratings or the log."""

from collections.abc import Callable, Sequence
from pathlib import Path

from recsys_core.runtime.errors import RecsysError
from recsys_core.tables import names
from recsys_core.tables.roles.assigning import asks_for_log, assign, assign_data
from recsys_core.tables.roles.choice import UnclearColumns
from recsys_core.tables.roles.evidence import Sample
from recsys_core.tables.roles.fields import Field
from recsys_core.tables.table import Table


def ratings_table(
    tables: Sequence[Table], columns: str | None, name: object, reshaped: Callable[[Table], Table]
) -> Table:
    """The one named `ratings`; else the one with ratings, with events, or with another shape."""
    tables = [
        own for own in tables if _name(own).partition(".")[0].casefold() == "ratings"
    ] or tables
    if len(tables) == 1:
        return tables[0]
    data = [table for table in tables if not table.probe]
    fits = rated = [table for table in data if _has_ratings(table, columns)]
    if not rated:
        logs = [table for table in data if _may_be_log(table, columns)]
        others = [table for table in data if all(table is not own for own in logs)]
        fits = logs + [table for table in others if _has_shape(table, reshaped, rival=bool(logs))]
    if len(fits) == 1:
        return fits[0]
    if fits:
        raise RecsysError(
            f"{name}: several tables could be the {'ratings' if rated else 'data'}: "
            f"{_listed(fits)}. Name one, or call the right one 'ratings'."
        )
    raise RecsysError(
        f"{name}: none of its tables has a user and an item: {_listed(tables)}. "
        "Name the right one, to learn what it lacks."
    )


def _has_ratings(table: Table, columns: str | None) -> bool:
    """`rating=none` says how to read the table, and not which. Rival ratings are ratings too."""
    if columns and names.given(columns).get("rating") == "none":
        parts = columns.split(",")
        columns = ",".join(part for part in parts if "rating" not in names.given(part))
    if asks_for_log(columns):
        return False
    try:
        # A catalogue with an average rating has some column that could pass for the user.
        return not _is_guess(assign(table, columns)["user"])
    except UnclearColumns as error:
        return not error.missing
    except RecsysError:  # such as an option that names another table's columns
        return False


def _may_be_log(table: Table, columns: str | None) -> bool:
    """Also if a column leaves a doubt, which reading it will report."""
    try:
        roles = assign_data(table, columns)
    except UnclearColumns as error:
        return set(error.missing) <= {"rating"} and _has_both_ids(table)
    except RecsysError:
        return False
    named = table.has_names and not _is_guess(roles["user"]) and not _is_guess(roles["item"])
    return named or all(Sample(table)[roles[own].columns[0]].repeats for own in ("user", "item"))


def _has_both_ids(table: Table) -> bool:
    """By its names, or else since its first two columns repeat, as a catalogue's do not."""
    header, sample = table.header or (), Sample(table)
    sides = ("user", "item")
    named = all(any(names.strength(n, side) >= names.LESSER for n in header) for side in sides)
    return named or (sample[0].repeats and sample[1].repeats)


def _is_guess(field: Field) -> bool:
    return field.guessed and not field.combine


def _has_shape(table: Table, reshaped: Callable[[Table], Table], *, rival: bool) -> bool:
    """Beside a log, its `rival`, a sheet of 0 and 1 is taken for a table of genres."""
    try:
        if reshaped(table) is table:
            return False
    except RecsysError:  # it has the shape, and a doubt that reading it will report
        pass
    sample = Sample(table)
    columns = map(sample.__getitem__, range(1, table.width))
    return not rival or any(own.has_steps and own.levels[-1] > 1 for own in columns)


def _name(table: Table) -> str:
    return Path(table.name).name.strip()


def _listed(tables: Sequence[Table]) -> str:
    return ", ".join(map(_name, tables[:20]))
