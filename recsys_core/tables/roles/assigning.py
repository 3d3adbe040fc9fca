"""The order in which roles are settled: the option, then names, then what is left."""

from collections.abc import Sequence

from recsys_core.runtime.errors import Option, RecsysError, unknown
from recsys_core.tables import names
from recsys_core.tables.roles import ids, logs, positions, ratings, times, weights
from recsys_core.tables.roles.choice import PAIR, RATED, Choice
from recsys_core.tables.roles.evidence import Sample
from recsys_core.tables.roles.fields import Field, Roles
from recsys_core.tables.table import Table


def assign(table: Table, columns: str | None, needed: Sequence[str] = RATED) -> Roles:
    """The field of each role that the table has. Raises unless it has all those needed."""
    return _complete(_chosen(table, columns, needed), needed)


def assign_data(table: Table, columns: str | None) -> Roles:
    """The roles of a table of ratings or, if there is no `rating` among them, of a log."""
    if asks_for_log(columns):
        return assign_log(table, columns)
    choice = _chosen(table, columns, RATED)
    if "rating" in choice.found or not choice.found.keys() >= set(PAIR):
        return _complete(choice, RATED)
    logs.check_is_log(choice)
    weights.take_named(choice)
    return choice.found


def assign_log(table: Table, columns: str | None) -> Roles:
    """The roles of a table as a log, whatever ratings it has."""
    choice = _chosen(table, columns, PAIR)
    _complete(choice, PAIR)
    weights.take_named(choice)
    return {role: field for role, field in choice.found.items() if role != "rating"}


def assign_events(table: Table, columns: str | None) -> Roles:
    """The roles of a second file that goes with a log, under the log's `columns`."""
    return assign_log(table, carried_over(columns, table))


def asks_for_log(columns: str | None) -> bool:
    """Whether the option rules a rating out: by `rating=none`, a weight, or a list without one."""
    if not columns:
        return False
    if "=" not in columns:
        return "rating" not in map(names.role_of, columns.split(","))
    given = names.given(columns)
    return given.get("rating") == "none" or given.get("weight", "none") != "none"


def carried_over(columns: str | None, table: Table) -> str | None:
    """What the data's `columns` means for a second file, which may have only some of its roles."""
    parts, header = (columns or "").split(","), table.header or ()
    if "=" in parts[0]:
        own = {*map(names.plain, header), "none"}
        return ",".join(p for p in parts if names.plain(p.partition("=")[2]) in own) or None
    if not columns or set(map(names.role_of, header)) >= set(PAIR):
        return None
    optional = ["rating", "weight", "time", None]
    if len(parts) > table.width and "weight" in map(names.role_of, parts):
        sample = Sample(table)
        if not any(sample[at].is_dates for at in range(table.width)):
            optional.insert(0, "time")
    for role in optional:
        if len(parts) > table.width:
            parts = [part for part in parts if names.role_of(part) != role]
    return ",".join(parts)


def _chosen(table: Table, columns: str | None, needed: Sequence[str]) -> Choice:
    choice = Choice(table)
    if columns and "=" not in columns:
        positions.take_listed(choice, columns)
        choice.settled.add("weight")
    else:
        names_some = any(name != "none" for name in names.given(columns).values())
        if names_some and not table.header:
            order = Option(
                "columns", f"item,user,{'weight' if asks_for_log(columns) else 'rating'}"
            )
            raise RecsysError(f"{table.name}: it has no header. Give the order, as in {order}.")
        for part in columns.split(",") if columns else ():
            _take_given(choice, *part.partition("=")[::2])
        if names_some or table.has_names:
            _take_by_name(choice, needed)
        else:
            positions.take_by_position(choice, needed)
    if choice.found.keys() >= {"rating", "weight"}:
        cause = "names a rating and a weight, but only a log, which has no ratings, has weights"
        raise RecsysError(f"{Option('columns', columns)} {cause}. Drop one.")
    return choice


def _complete(choice: Choice, needed: Sequence[str]) -> Roles:
    if missing := [role for role in needed if role not in choice.found]:
        raise choice.lacking(missing)
    return choice.found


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
