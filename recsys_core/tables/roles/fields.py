"""Where a role's values stand: in one column, in part of one, or spread over several."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from recsys_core.data.notes import ColumnUse
from recsys_core.tables import columns, names
from recsys_core.tables.roles.evidence import Sample
from recsys_core.tables.table import Table, TablePart

_TIME_PARTS = ("year", "month", "day", "hour", "minute", "second")
_PAIR = r"([A-Za-z]*)(\d+)[_:|/-]([A-Za-z]*)(\d+)"


@dataclass(frozen=True)
class Field:
    """The columns that hold one role, and why they were taken for it."""

    columns: tuple[int, ...]
    reason: str
    combine: Callable[..., pa.Array] | None = None
    guessed: bool = False
    """Whether nothing in its name says so."""

    def read(self, cells: Mapping[int, pa.Array]) -> pa.Array:
        """The role's values, from some of a part's columns by position."""
        own = [cells[at] for at in self.columns]
        return self.combine(*map(columns.as_text, own)) if self.combine else own[0]

    def of(self, part: TablePart) -> pa.Array:
        """The same, read from the part itself."""
        return self.read(dict(zip(self.columns, part.columns(self.columns), strict=True)))


Roles = dict[str, Field]


def uses(table: Table, roles: Roles) -> list[ColumnUse]:
    """One entry for each of the table's columns, with its role if it has one."""
    header, file = table.header or [""] * table.width, Path(table.name).name
    listed = [ColumnUse(file, name or f"column {at + 1}") for at, name in enumerate(header)]
    for role, field in roles.items():
        for use in map(listed.__getitem__, field.columns):
            use.role, use.reason = f"{use.role} and {role}" if use.role else role, field.reason
    return listed


def time_in_parts(header: Sequence[str]) -> Field | None:
    """A time whose year, month, day and so on have a column each."""
    found = []
    for part in _TIME_PARTS:
        fits = [
            at
            for at, name in enumerate(header)
            if set(names.words(name)) & {*_TIME_PARTS, "week"} == {part}
            and not names.is_other_date(name)
        ]
        if not fits:
            break
        found.append(fits[0])
    return Field(tuple(found), "a part of the time", _from_parts) if len(found) >= 3 else None


def _from_parts(*parts: pa.Array) -> pa.Array:
    year, month, day, *clock = (pc.utf8_lpad(part, 2, "0") for part in map(_whole, parts))
    date = pc.binary_join_element_wise(year, month, day, "-")
    if clock:
        time = pc.binary_join_element_wise(*clock, *["00"] * (3 - len(clock)), ":")
        date = pc.binary_join_element_wise(date, time, " ")
    return pc.replace_substring_regex(date, "^00-00-00.*", "")


def _whole(part: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(part, r"^\s+|(\.0)?\s*$", "")


def with_time_of_day(date: Field, clock: int) -> Field:
    """A date, with the time of day from another column."""

    def joined(dates: pa.Array, times: pa.Array) -> pa.Array:
        days = pc.replace_substring_regex(dates, r"[ T]00:00:00$", "")
        both = pc.binary_join_element_wise(days, times, " ")
        return pc.replace_substring_regex(both, r"^ .*| $", "")

    return Field((*date.columns, clock), "the date and the time of day", joined)


def with_gaps_filled(time: Field, other: int) -> Field:
    """A time whose blanks are taken from another column."""

    def filled(first: pa.Array, second: pa.Array) -> pa.Array:
        return pc.if_else(pc.match_substring_regex(first, r"\d"), first, second)

    return Field((*time.columns, other), "its name; the later column fills its gaps", filled)


def pair_in_one_cell(header: Sequence[str], sample: Sample) -> dict[str, Field]:
    """The user and the item from a column of cells such as `r44_c1`, if there is just one."""
    # `2019-4` is a month, so without letters in its cells, the column must be named as an id.
    ids = [names.is_id(n) or any(names.strength(w, "user") for w in names.words(n)) for n in header]
    fits = [
        at
        for at, own in enumerate(ids)
        if sample[at].share(("" if own else "(?=[A-Za-z])") + _PAIR) == 1
    ]
    if len(fits) != 1 or not (match := re.fullmatch(_PAIR, sample[fits[0]].some[0])):
        return {}
    first = match[1].lower() or (*names.words(header[fits[0]]), "")[0]
    item_first = first in ("c", "m", "p") or names.strength(first, "item") > 0
    groups = {"user": r"\2", "item": r"\4"} if not item_first else {"user": r"\4", "item": r"\2"}
    return {
        role: Field((fits[0],), "each cell holds both ids", partial(_group, group), True)
        for role, group in groups.items()
    }


def _group(group: str, cells: pa.Array) -> pa.Array:
    """A cell of another form gives an empty id, which the reading then refuses with its line."""
    return pc.replace_substring_regex(
        cells, rf"^\s*{_PAIR}\s*$|(?s:^.*$)", group, max_replacements=1
    )
