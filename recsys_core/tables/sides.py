"""Side tables, and what each of their columns says of the users or the items."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from recsys_core.data.notes import ColumnUse
from recsys_core.runtime.errors import RecsysError
from recsys_core.tables import joining, names
from recsys_core.tables.columns import Coded
from recsys_core.tables.descriptions import MAY_LEAK, OTHER, Description
from recsys_core.tables.gathering import Gathered
from recsys_core.tables.roles.choice import PAIR
from recsys_core.tables.roles.fields import uses
from recsys_core.tables.table import Table


@dataclass
class SideTable:
    """A table that describes the `item` or the `user` side or, with None, is only to be tried."""

    table: Table
    side: str | None = None
    uses: list[ColumnUse] = field(default_factory=list)
    """Once it is joined: what becomes of each column."""
    described: list[Description] = field(default_factory=list)


def join(
    tables: Sequence[SideTable],
    read: Gathered,
    id_names: Mapping[str, str],
    features: Sequence[str],
) -> None:
    """Fill in each table's `uses` and `described`.

    `id_names` has the names of the ratings' own id columns, and `features` those asked for.
    """
    keyed = [(given, *found) for given in tables if (found := _keyed(given, read, id_names))]
    for side in PAIR:
        rivals = [own for own in keyed if own[1].side == side]
        # Any table with numbered rows covers numbered ids. One such is used only as a last resort.
        certain = [own for own in rivals if own[1].certain]
        titled = [own for own in rivals if "title" in map(names.plain, own[0].table.header or ())]
        likeliest = sorted(titled or rivals, key=lambda own: -own[1].share)[:1]
        for given, key, cells in certain or likeliest:
            given.uses = uses(given.table, {})
            given.uses[key.at].role = side
            given.uses[key.at].reason = f"its values cover the most {side}s"
            given.described = list(_described(given, key, cells, id_names[side], features))


def _keyed(
    given: SideTable, read: Gathered, id_names: Mapping[str, str]
) -> tuple[joining.Key, list[Coded]] | None:
    """A table that nobody named never stops the ratings from being read."""
    table, ids = given.table, {"user": read.users, "item": read.items}
    why = "its table describes neither the users nor the items"
    try:
        sides = [given.side] if given.side else joining.possible_sides(table)
        cells = _columns(table) if sides else []
    except RecsysError as error:
        if given.side:
            raise
        sides = []
        why = f"its table cannot be read: {str(error).removeprefix(table.name).lstrip(':, ')}"
    given.uses = [ColumnUse(use.file, use.column, None, why) for use in uses(table, {})]
    keys = [
        joining.best_key(table, cells, s, ids[s], id_names[s], named=bool(given.side))
        for s in sides
    ]
    key = max(filter(None, keys), key=lambda own: (own.certain, own.share), default=None)
    if not key or (not given.side and joining.holds_pairs(table, cells, key, read)):
        return None
    return key, cells


def _columns(table: Table) -> list[Coded]:
    cells = [Coded.joined(column) for column in zip(*table.coded(), strict=True)]
    if all(column.blank().all() for column in cells):
        raise RecsysError(f"{table.name}: the file has no rows. Fill it or remove it.")
    return cells


def _described(
    given: SideTable, key: joining.Key, cells: list[Coded], id_name: str, features: Sequence[str]
) -> Iterator[Description]:
    header = given.table.header if given.table.has_names else None
    for at, (use, column) in enumerate(zip(given.uses, cells, strict=True)):
        worded, role = bool(column.matches(r"\pL").any()), None
        worded_item = worded and key.side == "item"
        if at == key.at:
            use, wanted = ColumnUse(use.file, use.column), bool(names.strength(use.column, "title"))
        elif not header:  # the item's title and genres follow its id
            role = {1: "title", 2: "genres"}.get(at) if worded_item else None
            wanted = bool(role)
        elif names.plain(use.column) in features:
            role, wanted = "feature", True
        elif worded_item and names.words(use.column) == (names.noun(header[key.at]),):
            role, wanted = "title", True  # as `Movie` beside `MovieID`
        else:
            wanted = not names.is_nameless(header[at])
            role = None if key.side == "user" or _of_items(use.column, column, id_name) else OTHER
            use.reason = use.reason if worded else MAY_LEAK
        if wanted:
            yield Description(
                key.side, use, dict(zip(key.labels, column.texts(), strict=True)), role
            )


def _of_items(name: str, column: Coded, id_name: str) -> bool:
    """Whether it is named as a title, a year or genres, or has as few values as 0 and 1 have."""
    named = names.is_title_of(name, id_name) or names.role_of(name) in ("year", "genres")
    return named or (len(column.distinct) <= 5 and not names.strength(name, "title"))
