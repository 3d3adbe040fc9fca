"""Columns of the ratings table itself that describe its items or its users."""

from collections.abc import Iterator, Sequence

import numpy as np

from recsys_core.data.arrays import Array
from recsys_core.data.notes import ColumnUse
from recsys_core.runtime.errors import Option, RecsysError, quoted
from recsys_core.tables import feature_names, names
from recsys_core.tables.columns import Coded
from recsys_core.tables.descriptions import ITEM_ROLES, OTHER, Description
from recsys_core.tables.features import ruled_out
from recsys_core.tables.gathering import Gathered
from recsys_core.tables.roles.evidence import Sample, fixed_within
from recsys_core.tables.roles.fields import Field, Roles
from recsys_core.tables.table import Table
from recsys_core.tables.values import is_missing

_RESPELT = 0.25  # the share of items whose title may have several spellings


def candidates(table: Table, roles: Roles, features: Sequence[str]) -> dict[int, str]:
    """The columns that are worth reading in full, each with the role that it may have."""
    known, header = (*ITEM_ROLES, *names.ATTRIBUTES), table.header or []
    found = {field.columns[0]: role for role, field in roles.items() if role in known}
    taken = {at for field in roles.values() for at in field.columns}
    item = header[roles["item"].columns[0]] if header else ""
    sample = Sample(table)
    for at, name in enumerate(header):
        role = next((role for role in known if names.strength(name, role)), None)
        if at not in taken and names.plain(name) in features:
            found[at] = "feature"
        elif role == "title" and role not in roles and (at not in taken or name == item):
            found |= {at: role} if names.is_title_of(name, item) else {}
        elif role and role not in roles and at not in taken:
            found[at] = role
        elif not role and at not in taken and _may_describe_items(name, at, sample, roles["item"]):
            found[at] = OTHER
    return found


def _may_describe_items(name: str, at: int, sample: Sample, item: Field) -> bool:
    """By its name and the first rows, which spares reading most such columns in full."""
    if names.is_nameless(name) or ruled_out(name):
        return False
    if sample[at].is_numeric and not feature_names.is_known_code(name):
        return False
    return bool(item.combine) or sample[at].fixed_for(sample[item.columns[0]]) is not False


def describe(
    read: Gathered, wanted: dict[int, str], roles: Roles, uses: Sequence[ColumnUse]
) -> Iterator[Description]:
    """Those that have one value for each id. Any other may be the rating in disguise."""
    for at, role in wanted.items():
        use, (texts, value) = uses[at], _distinct(read.texts[at])
        vague = role == OTHER or feature_names.is_vague(use.column)
        stated = role == "feature" or bool(use.role) or not vague
        if side := _side(read, value, role, stated=stated):
            ids, index = (read.items, read.item) if side == "item" else (read.users, read.user)
            first = np.full(ids.unknown, -1)
            first[index[value >= 0][::-1]] = value[value >= 0][::-1]
            own = {
                label: texts[n]
                for label, n in zip(ids.labels, first.tolist(), strict=True)
                if n >= 0
            }
            use = ColumnUse(use.file, use.column) if use.role == "item" else use
            yield Description(
                side, use, own, None if role in ITEM_ROLES and role not in roles else role
            )
        elif role == "feature":
            cause = f"{quoted(use.column)} describes the row, so it may be the rating in disguise"
            raise RecsysError(f"{use.file}: {cause}. Take it out of {Option('features')}.")
        else:
            use.role, use.reason = None, "not shown to have one value for each id"


def _distinct(column: Coded) -> tuple[list[str], Array]:
    """The texts, and each row's position among them, which is -1 for a blank."""
    texts = [" ".join(text.split()) for text in column.distinct.to_pylist()]
    first: dict[str, int] = {}
    same = [-1 if is_missing(text) else first.setdefault(text, n) for n, text in enumerate(texts)]
    return texts, np.array(same, np.int32)[column.codes]


def _side(read: Gathered, value: Array, role: str, *, stated: bool) -> str | None:
    """Whose the column is. Where too few ids repeat to show that, it must have been `stated`."""
    # A feature that is blank in some of an id's rows varies too.
    value = value if role == "title" else value + 1
    owners = {"item": read.item, "user": read.user}
    own_side = "user" if role in names.ATTRIBUTES else "item"
    sides = list(owners) if role == "feature" else [own_side]
    fixed = {
        side: fixed_within(value, owners[side], _RESPELT * (role == "title")) for side in sides
    }
    if shown := [side for side in sides if fixed[side]]:
        return shown[0]
    unshown = [side for side in sides if fixed[side] is None]
    if not (unshown and stated) or (role != "title" and _follows_the_rating(read, value)):
        return None
    return unshown[0]


def _follows_the_rating(read: Gathered, value: Array) -> bool:
    if read.rating is None:
        return False
    return bool(fixed_within(value, np.unique(read.rating, return_inverse=True)[1]))
