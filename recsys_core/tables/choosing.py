"""Of several tables, in a folder, a workbook or a database: the one with the ratings."""

from collections.abc import Callable, Sequence
from pathlib import Path

from recsys_core.runtime.errors import RecsysError
from recsys_core.tables.roles.assigning import assign
from recsys_core.tables.roles.choice import UnclearColumns
from recsys_core.tables.table import Table


def ratings_table(
    tables: Sequence[Table], columns: str | None, name: object, reshaped: Callable[[Table], Table]
) -> Table:
    """The one named `ratings`; else the one with ratings, with pairs, or with another shape."""
    tables = [
        own for own in tables if _name(own).partition(".")[0].casefold() == "ratings"
    ] or tables
    if len(tables) == 1:
        return tables[0]
    missing = [["user"] if table.probe else _missing(table, columns) for table in tables]
    rated = [table for table, lacks in zip(tables, missing, strict=True) if not lacks]
    logs = [
        own
        for own, lacks in zip(tables, missing, strict=True)
        if lacks == ["rating"] and own.has_names
    ]
    # A log is refused when it is read, whichever it is.
    fits = rated or logs[:1] or [table for table in tables if _can_be_reshaped(table, reshaped)]
    if len(fits) == 1:
        return fits[0]
    if fits:
        raise RecsysError(
            f"{name}: several tables could be the ratings: {_listed(fits)}. "
            "Name one, or call the right one 'ratings'."
        )
    raise RecsysError(
        f"{name}: none of its tables has a user, an item and a rating: {_listed(tables)}. "
        "Name the right one, to learn what it lacks."
    )


def _missing(table: Table, columns: str | None) -> Sequence[str]:
    """The roles that the table lacks. One whose roles have rivals lacks none."""
    try:
        roles = assign(table, columns)
    except UnclearColumns as error:
        return list(error.missing)
    except RecsysError:  # such as an option that names another table's columns
        return ["user"]
    # A catalogue with an average rating has some column that could pass for the user.
    return ["user"] if roles["user"].guessed and not roles["user"].combine else []


def _can_be_reshaped(table: Table, reshaped: Callable[[Table], Table]) -> bool:
    try:
        return reshaped(table) is not table
    except RecsysError:  # it has the shape, and a doubt that reading it will report
        return True


def _name(table: Table) -> str:
    return Path(table.name).name.strip()


def _listed(tables: Sequence[Table]) -> str:
    return ", ".join(map(_name, tables[:20]))
