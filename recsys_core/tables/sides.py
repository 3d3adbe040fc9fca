"""Side tables, each joined to the users or the items on the column that covers the most ids."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from recsys_core.data.ids import Ids
from recsys_core.data.notes import ColumnUse
from recsys_core.runtime.errors import RecsysError
from recsys_core.tables import names, values
from recsys_core.tables.columns import Coded
from recsys_core.tables.descriptions import MAY_LEAK, Description
from recsys_core.tables.roles.choice import PAIR
from recsys_core.tables.roles.evidence import Sample
from recsys_core.tables.roles.fields import uses
from recsys_core.tables.table import Table


@dataclass(frozen=True)
class SideTable:
    """A table that describes the `item` or the `user` side or, with None, is only to be tried."""

    table: Table
    side: str | None = None


def join(
    given: SideTable, ids: Mapping[str, Ids], id_names: Mapping[str, str], features: Sequence[str]
) -> tuple[list[ColumnUse], list[Description]]:
    """What becomes of each column, and those that describe ids.

    `id_names` has the names of the ratings' own id columns, and `features` those asked for.
    """
    table, listed = given.table, uses(given.table, {})
    header = table.header if table.has_names and table.header else None
    sides = [given.side] if given.side else _possible_sides(table, header)
    cells = _columns(table) if sides else []
    if given.side and not cells:
        raise RecsysError(f"{table.name}: the file has no rows. Fill it or remove it.")
    keys = [
        _best_key(cells, header, side, ids[side], id_names[side], bool(given.side))
        for side in sides
        if cells
    ]
    if not (found := [key for key in keys if key]):
        for use in listed:
            use.reason = "its table describes neither the users nor the items"
        return listed, []
    _, side, key, labels = max(found)
    listed[key].role, listed[key].reason = side, f"its values cover the most {side}s"
    # Without a header, the item's title and genres follow its id, if they are words.
    places = (
        dict(zip((key + 1, key + 2), ("title", "genres"), strict=True)) if side == "item" else {}
    )
    described = []
    for at, (use, column) in enumerate(zip(listed, cells, strict=True)):
        role = "feature" if names.plain(use.column) in features else None
        if not header:
            role = places.get(at) if _has_words(column) else None
        if at == key and names.strength(use.column, "title"):
            use = ColumnUse(use.file, use.column)
        elif at == key or (not role and (not header or names.is_nameless(header[at]))):
            continue
        if role or side == "user" or _may_describe_items(use.column, column, id_names[side]):
            described.append(
                Description(side, use, dict(zip(labels, column.texts(), strict=True)), role)
            )
        elif not _has_words(column):
            use.reason = MAY_LEAK
    return listed, described


def _possible_sides(table: Table, header: list[str] | None) -> list[str]:
    """What a table that nobody named could describe, by its header and its first rows."""
    named = [s for s in PAIR if any(names.strength(n, s) >= names.LIKELY for n in header or ())]
    if len(named) == 2:
        return []  # it may hold held-out ratings
    sample = Sample(table)
    if not any(sample[at].distinct >= 0.9 * len(sample[at].codes) > 0 for at in range(len(sample))):
        return []
    described = set(map(names.role_of, header or ()))
    personal = described & set(names.ATTRIBUTES)
    titled = not header or any(names.strength(name, "title") >= names.PLAIN for name in header)
    return named or (
        ["user"] if personal else ["item"] if titled or "genres" in described else list(PAIR)
    )


def _columns(table: Table) -> list[Coded]:
    parts = [list(map(Coded.of, part.columns(range(table.width)))) for part in table.parts()]
    cells = [Coded.joined(column) for column in zip(*parts, strict=True)]
    return cells if not all(column.blank().all() for column in cells) else []


class _Key(NamedTuple):
    """A column that a table could be joined on. The greatest is the best."""

    share: float
    """Of the side's ids, that it covers."""
    side: str
    at: int
    labels: list[str]


def _best_key(
    cells: list[Coded], header: list[str] | None, side: str, ids: Ids, id_name: str, named: bool
) -> _Key | None:
    """The column that covers the most ids. Unless the table was `named`, it must fit well."""
    wanted, own = set(ids.labels), header or [""]
    by_name = [_key_strength(name, side, id_name) for name in own]
    keys: list[_Key] = []
    for at in sorted(range(len(own)), key=lambda at: -by_name[at]):
        if any(key.share == 1 for key in keys):
            break
        if not values.are_clean_ids(labels := cells[at].texts()):
            labels = list(map(values.id_in_table, labels))
        unique = len(set(labels)) >= 0.9 * sum(map(bool, labels))
        # Small numbers overlap by chance, so a count or another thing's id is never the key.
        numbers = (
            header and not by_name[at] and all(label.isdigit() for label in labels[:100] if label)
        )
        other_id = names.is_id(own[at]) and unique and (named or any(by_name))
        first = named and not keys and not names.is_nameless(own[at]) and not any(by_name)
        if (unique or named) and (not numbers or other_id or first):
            keys.append(_Key(len(wanted.intersection(labels)) / len(wanted), side, at, labels))
    # Nearly as many is a tie, as a catalogue often lacks a few items. The best name is first.
    most = max((key.share for key in keys), default=0)
    if not (best := next((key for key in keys if key.share >= 0.9 * most), None)) or named:
        return best
    sure = by_name[best.at] >= names.LIKELY or best.share >= 0.5 or not best.labels[0].isdigit()
    return best if sure and best.share else None


def _key_strength(name: str, side: str, id_name: str) -> int:
    same, bare = names.plain(name) == names.plain(id_name) != "", names.words(name) == ("id",)
    return 100 * same + names.strength(name, side) + 5 * bare


def _has_words(column: Coded) -> bool:
    return bool(column.matches(r"\pL").any())


def _may_describe_items(name: str, column: Coded, id_name: str) -> bool:
    """Whether it is named as a title, a year or genres, or has as few values as 0 and 1 have."""
    named = names.is_title_of(name, id_name) or names.role_of(name) in ("year", "genres")
    return named or (len(column.distinct) <= 5 and not names.strength(name, "title"))
