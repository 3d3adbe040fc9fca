"""What a read understood, in one line, and the remarks that go with it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from recsys_core.data.arrays import NO_TIME
from recsys_core.data.dataset import Dataset
from recsys_core.data.ids import Ids
from recsys_core.data.notes import ColumnUse, Notes
from recsys_core.data.scale import even_steps
from recsys_core.runtime.errors import quoted
from recsys_core.runtime.feedback import plural
from recsys_core.tables.roles.choice import OF_ROWS
from recsys_core.tables.roles.fields import Field, Roles
from recsys_core.tables.sides import SideTable
from recsys_core.tables.table import Table

_DESCRIBING = ("title", "year", "genres", "feature")


def of_ratings(table: Table, roles: Roles, data: Dataset, levels: list[float], coded: int) -> Notes:
    """The data's notes, with the counts, the scale, the dates, the columns and the encoding."""
    if not len(data):
        return replace(data.notes, summary="no ratings")
    steps = even_steps(np.array(levels)) if levels[1:] else None
    scale = f"from {levels[0]:g} to {levels[-1]:g}"
    scale += "" if steps is None else f" by {steps[1] - steps[0]:g}"
    notes = _notes(table, roles, [_size(data), scale, *_dates(data)], data.notes)
    if coded:
        listed = " and ".join(f"{code:g}" for code in data.codes)
        notes.remarks.append(f'took {listed} to mean "not rated", in {plural(coded, "row")}')
    return notes


def of_events(table: Table, roles: Roles, data: Dataset, empty_weights: int, skipped: int) -> Notes:
    """The same for a log."""
    notes = _notes(table, roles, [_size(data), *_dates(data)], Notes(lines_above=table.lines_above))
    if skipped:
        notes.remarks.append(f"skipped {plural(skipped, 'row')} with an empty user")
    if empty_weights:
        notes.remarks.append(f"took an empty weight as 1, in {plural(empty_weights, 'row')}")
    return notes


def of_pairs(table: Table, roles: Roles, count: int) -> Notes:
    """The same for a table that is read for its pairs alone."""
    return _notes(table, roles, [plural(count, "pair")], Notes(lines_above=table.lines_above))


def with_sides(
    notes: Notes, own: Sequence[ColumnUse], tables: Sequence[SideTable], items: Ids
) -> Notes:
    """The notes, with what described the ids, or that a table named for that gave nothing."""
    clauses, remarks = [notes.summary], list(notes.remarks)
    clauses += [f"{use.role} from {quoted(use.column)}" for use in own if use.role in _DESCRIBING]
    for given in tables:
        name, used = Path(given.table.name).name, [c for c in given.described if c.use.role]
        if given.side == "item" and all(c.texts.keys().isdisjoint(items.labels) for c in used):
            remarks.append(
                f"{name} gives no title, year, genre or feature for any item in the data"
            )
        elif gave := [role for role in _DESCRIBING if any(c.use.role == role for c in used)]:
            encoding = f" ({found})" if (found := given.table.encoding()) else ""
            clauses.append(f"{', '.join(gave)} from {name}{encoding}")
    return replace(notes, summary="; ".join(clauses), remarks=remarks)


def _size(data: Dataset) -> str:
    users, items = int(data.user.max()) + 1, int(data.item.max()) + 1
    rows = plural(len(data), data.row_noun)
    return f"{rows} by {plural(users, 'user')} of {plural(items, 'item')}"


def _dates(data: Dataset) -> list[str]:
    if data.time is None:
        return []
    if (first := data.time.min()) == NO_TIME:
        first = data.time[data.time != NO_TIME].min()
    days = np.array([first, data.time.max()], "datetime64[s]").astype("datetime64[D]")
    return ["dated {} to {}".format(*days)]


def _notes(table: Table, roles: Roles, facts: list[str], notes: Notes) -> Notes:
    def label(field: Field) -> str:
        if table.has_names and table.header:
            return " + ".join(quoted(table.header[at]) for at in field.columns)
        return str(field.columns[0] + 1)

    labels = {role: label(roles[role]) for role in OF_ROWS if role in roles}
    clauses = [", ".join(facts), "columns " + ", ".join(f"{r} {own}" for r, own in labels.items())]
    clauses += [f"encoding {encoding}"] if (encoding := table.encoding()) else []
    guessed = [f"took the column {labels[r]} as the {r}" for r in labels if roles[r].guessed]
    return replace(notes, summary="; ".join(clauses), remarks=[*table.remarks, *guessed])
