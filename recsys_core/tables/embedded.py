"""Columns of the ratings table itself that describe its items or its users."""

from collections.abc import Iterator, Sequence

import numpy as np

from recsys_core.data.notes import ColumnUse
from recsys_core.runtime.errors import Option, RecsysError, quoted
from recsys_core.tables import names
from recsys_core.tables.descriptions import ITEM_ROLES, Description
from recsys_core.tables.gathering import Gathered
from recsys_core.tables.roles.evidence import fixed_within
from recsys_core.tables.roles.fields import Roles
from recsys_core.tables.table import Table
from recsys_core.tables.values import is_missing

_RESPELT = 0.02  # the share of an item's rows that may spell its title another way


def candidates(table: Table, roles: Roles, features: Sequence[str]) -> dict[int, str]:
    """The columns that are worth reading in full, each with the role that it may have."""
    known, header = (*ITEM_ROLES, *names.ATTRIBUTES), table.header or []
    found = {field.columns[0]: role for role, field in roles.items() if role in known}
    taken = {at for field in roles.values() for at in field.columns}
    item = header[roles["item"].columns[0]] if header else ""
    for at, name in enumerate(header):
        role = next((role for role in known if names.strength(name, role)), None)
        # Beside a beer's id, the brewery's name is no title.
        of_another = role == "title" and names.strength(name, role) < names.LIKELY
        if at not in taken and names.plain(name) in features:
            found[at] = "feature"
        elif role and role not in roles and (at not in taken or (role == "title" and name == item)):
            found |= {} if of_another and names.noun(name) != names.noun(item) else {at: role}
    return found


def describe(
    read: Gathered, wanted: dict[int, str], roles: Roles, uses: Sequence[ColumnUse]
) -> Iterator[Description]:
    """Those that have one value for each id. Any other may be the rating in disguise."""
    sides = {"item": (read.items, read.item), "user": (read.users, read.user)}
    for at, role in wanted.items():
        use, coded, side = uses[at], read.texts[at], "user" if role in names.ATTRIBUTES else "item"
        texts = [text.strip() for text in coded.distinct.to_pylist()]
        first: dict[str, int] = {}
        same = [
            -1 if is_missing(text) else first.setdefault(text, n) for n, text in enumerate(texts)
        ]
        value = np.array(same, np.int32)[coded.codes]
        fixed = fixed_within(value, sides[side][1], _RESPELT * (role == "title"))
        if role == "feature" and not fixed and fixed_within(value, read.user) is not False:
            side, fixed = (
                ("user", True)
                if fixed is False or fixed_within(value, read.user)
                else (side, fixed)
            )
        stated = (
            role in roles
            or role == "feature"
            or names.strength(use.column, role) >= names.PLAIN - (role == "year")
        )
        if fixed is False and role == "feature":
            cause = "varies within users and within items, so it may be the rating in disguise"
            raise RecsysError(
                f"{use.file}: {quoted(use.column)} {cause}. Take it out of {Option('features')}."
            )
        if fixed is False or not (fixed or stated or use.role):
            use.role = None if use.role == role else use.role
            use.reason = f"not shown to have one value for each {side}, so it may describe the row"
            continue
        ids, index = sides[side]
        own = np.full(ids.unknown, -1)
        own[index[value >= 0][::-1]] = value[value >= 0][::-1]
        described = {
            label: texts[n] for label, n in zip(ids.labels, own.tolist(), strict=True) if n >= 0
        }
        known = role if role in roles or role not in ITEM_ROLES else None
        yield Description(
            side,
            ColumnUse(use.file, use.column) if use.role in ("item", "user") else use,
            described,
            known,
        )
