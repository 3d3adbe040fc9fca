"""The roles of a model's new rows, which are too few to show what its training data did."""

from recsys_core.data.notes import Layout
from recsys_core.runtime.errors import Option, RecsysError
from recsys_core.tables import names
from recsys_core.tables.options import Precedent, ReadOptions
from recsys_core.tables.roles.assigning import asks_for_log, assign, assign_log, carried_over
from recsys_core.tables.roles.choice import OF_ROWS, PAIR
from recsys_core.tables.roles.fields import Roles
from recsys_core.tables.table import Table


def columns_like(layout: Layout, table: Table) -> str | None:
    """The option `columns` that reads this table as the training data was read, if one does."""
    if "user" in table.roles:  # its format fixes them
        return None
    given = layout.columns or ""
    roles = [
        own if own in OF_ROWS and layout.roles.count(own) == 1 else "-" for own in layout.roles
    ]
    if table.has_names:
        header = set(map(names.plain, table.header or ()))
        found = {
            role: name for role, name in zip(roles, layout.names, strict=False) if name in header
        }
        if not all(map(found.get, PAIR)):
            return carried_over(given, table)
        found |= {role: name for role, name in names.given(given).items() if name == "none"}
        return ",".join(f"{role}={name}" for role, name in found.items() if role != "-" and name)
    if given and "=" not in given:
        extra = table.first_rows()[len(roles) :] if 0 < len(roles) < table.width else []
        if not all(column.blank().all() for column in extra):
            cause = f"it has no header and {table.width} columns, and the model's data had fewer"
            raise RecsysError(f"{table.name}: {cause}. Give all of them, with {Option('columns')}.")
        return carried_over(given, table)
    if not set(roles) >= set(PAIR):
        return None
    if layout.names and roles.index("item") < roles.index("user"):
        if len(roles) == table.width:
            usual = [{"user": "item", "item": "user"}.get(role, role) for role in roles]
            readings = " or ".join(str(Option("columns", ",".join(own))) for own in (roles, usual))
        else:
            readings = f"all of its {table.width} columns, with {Option('columns')}"
        cause = "it has no header, and the model's data had the item before the user"
        raise RecsysError(f"{table.name}: {cause}. Give {readings}.")
    return ",".join(roles) if len(roles) == table.width else None


def assign_additions(table: Table, options: ReadOptions, precedent: Precedent) -> Roles:
    """Those of ratings or of a log, as the model needs. A guess that could spoil it is refused."""
    if not (table.unrated_are_seen or precedent.layout.is_sheet or options.rows):
        raise RecsysError(
            f"{table.name}: it reads as a sheet of users by items, which the model's data was not. "
            f"If it is one, give {Option('rows')}; if not, give {Option('columns')}."
        )
    if not (precedent.is_log or asks_for_log(options.columns)):
        return assign(table, options.columns)
    roles = assign_log(table, options.columns)
    if not (table.has_names or options.columns) and len(roles) < table.width:
        order = Option("columns", "user,item,weight,time")
        raise RecsysError(f"{table.name}: no header names its columns. Give them, as in {order}.")
    return roles


def unused_before(layout: Layout, table: Table) -> set[int]:
    """The columns that the training data had too, and that said nothing there."""
    unused = {name for name, role in zip(layout.names, layout.roles, strict=False) if not role}
    return {at for at, name in enumerate(table.header or ()) if names.plain(name) in unused}
