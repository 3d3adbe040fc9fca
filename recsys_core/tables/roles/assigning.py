"""The order in which roles are settled: the option, then names, then what is left."""

from collections.abc import Sequence

from recsys_core.runtime.errors import Option, RecsysError, unknown
from recsys_core.tables import names
from recsys_core.tables.roles import ids, positions, ratings, times
from recsys_core.tables.roles.choice import PAIR, RATED, Choice
from recsys_core.tables.roles.fields import Field, Roles
from recsys_core.tables.table import Table


def assign(table: Table, columns: str | None, needed: Sequence[str] = RATED) -> Roles:
    """The field of each role that the table has. Raises unless it has all those needed."""
    choice = Choice(table)
    if columns and "=" not in columns:
        positions.take_listed(choice, columns)
    elif columns and not table.header:
        order = Option("columns", "item,user,rating")
        raise RecsysError(f"{table.name}: it has no header. Give the order, as in {order}.")
    elif columns or table.has_names:
        for part in columns.split(",") if columns else ():
            _take_given(choice, *part.partition("=")[::2])
        _take_by_name(choice, needed)
    else:
        positions.take_by_position(choice, needed)
    if missing := [role for role in needed if role not in choice.found]:
        raise choice.lacking(missing)
    return choice.found


def carried_over(columns: str | None, table: Table) -> str | None:
    """What the data's `columns` means for a second file, which may lack its rating or time."""
    parts, header = (columns or "").split(","), table.header or ()
    if "=" in parts[0]:
        own = {*map(names.plain, header), "none"} if header else set()
        return ",".join(p for p in parts if names.plain(p.partition("=")[2]) in own) or None
    if not columns or set(map(names.role_of, header)) >= set(PAIR):
        return None
    for role in ("rating", "time"):
        if len(parts) > table.width:
            parts = [part for part in parts if names.role_of(part) != role]
    return ",".join(parts)


def _take_given(choice: Choice, word: str, name: str) -> None:
    if not (role := names.role_of(word)):
        raise unknown("role", word, names.ROLES)
    exactly = [at for at, own in enumerate(choice.header) if own == name.strip()]
    loosely = [at for at, own in enumerate(choice.header) if names.plain(own) == names.plain(name)]
    if not loosely and names.plain(name) != "none":
        raise unknown("column", name, choice.header)
    if any(field.columns[0] in (exactly or loosely) for field in choice.found.values()):
        raise RecsysError(f"{Option('columns')} must give each role a column of its own.")
    choice.take(role, choice.only(role, exactly or loosely, "the option names it"))
    choice.settled.add(role)


def _take_by_name(choice: Choice, needed: Sequence[str]) -> None:
    for role, at in choice.table.roles.items():
        if at in choice.free():
            choice.take(role, Field((at,), "its format says so"))
    ids.take_named(choice)
    times.take_named(choice)
    if "rating" in needed:  # in a table of pairs, ratings are only carried along
        ratings.take_plain(choice)
    ids.take_unnamed(choice)
    times.take_unnamed(choice)
    if "rating" in needed and choice.settled >= set(PAIR):
        ratings.take_scale(choice)
