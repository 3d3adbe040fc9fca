"""Which column of a side table holds the ids, and which tables are about the data at all."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from recsys_core.data.arrays import pair_keys
from recsys_core.data.ids import Ids
from recsys_core.tables import names, values
from recsys_core.tables.columns import Coded
from recsys_core.tables.gathering import Gathered
from recsys_core.tables.roles.choice import PAIR
from recsys_core.tables.roles.evidence import Sample
from recsys_core.tables.table import Table

_SAME_NAME = 100


@dataclass(frozen=True)
class Key:
    """A column that a table could be joined on."""

    side: str
    at: int
    labels: list[str]
    share: float
    """Of the side's ids, that it covers."""
    certain: bool
    """Whether a name, or ids that are words, show that this is more than numbers which overlap."""


def possible_sides(table: Table) -> list[str]:
    """What a table that nobody named could describe, by its header and its first rows."""
    header = table.header if table.has_names and table.header else []
    named = [side for side in PAIR if any(names.strength(n, side) >= names.LIKELY for n in header)]
    sample = Sample(table)
    unique = (
        own.distinct >= 0.9 * len(own.codes) > 0
        for own in map(sample.__getitem__, range(len(sample)))
    )
    if len(named) == 2 or not any(unique):
        return []  # it may hold held-out ratings
    described = set(map(names.role_of, header))
    if named or described & set(names.ATTRIBUTES):
        return named or ["user"]
    titled = not header or any(names.strength(name, "title") >= names.PLAIN for name in header)
    return ["item"] if titled or "genres" in described else list(PAIR)


def best_key(
    table: Table, cells: Sequence[Coded], side: str, ids: Ids, id_name: str, *, named: bool
) -> Key | None:
    """The column that covers the most ids. Unless the table was `named`, it must fit well."""
    header, wanted = table.header if table.has_names and table.header else [""], set(ids.labels)
    by_name = [_strength(name, side, id_name) for name in header]
    about = named or names.is_about(Path(table.name).name, side, id_name)
    keys: list[Key] = []
    for at in sorted(range(len(header)), key=lambda at: -by_name[at]):
        if any(key.share == 1 for key in keys):
            break
        labels = _labels(cells[at])
        unique = len(set(labels)) >= 0.9 * sum(map(bool, labels))
        numbers = all(label.isdigit() for label in labels[:100] if label)
        # Small numbers overlap by chance, so a count or another thing's id is never the key.
        other_id = names.is_id(header[at]) and unique and (named or any(by_name))
        first = named and not keys and not names.is_nameless(header[at]) and not any(by_name)
        if numbers and table.has_names and not (by_name[at] or other_id or first):
            continue
        # Nor do row numbers outweigh a column that is named as the ratings' own, and mostly fits.
        beaten = keys and by_name[keys[0].at] >= _SAME_NAME and keys[0].share >= 0.5
        if (unique or named) and not (beaten and _are_row_numbers(labels)):
            share = len(wanted.intersection(labels)) / len(wanted)
            keys.append(
                Key(side, at, labels, share, about or by_name[at] >= names.LIKELY or not numbers)
            )
    # Nearly as many is a tie, as a catalogue often lacks a few items. The best name is first.
    most = max((key.share for key in keys), default=0)
    if not (best := next((key for key in keys if key.share >= 0.9 * most), None)) or named:
        return best
    sure = by_name[best.at] >= names.LIKELY or not best.labels[0].isdigit()
    return best if best.share >= 0.8 or (sure and best.share) else None


def holds_pairs(table: Table, cells: Sequence[Coded], key: Key, read: Gathered) -> bool:
    """Whether another column makes its rows the ratings' own pairs, as an `author_id` may."""
    other, ids = ("user", read.users) if key.side == "item" else ("item", read.items)
    for name, column in zip(table.header or (), cells, strict=False):
        if names.strength(name, other) or (names.is_id(name) and column is not cells[key.at]):
            theirs = ids.locate(_labels(column))
            if np.mean(theirs < ids.unknown) > 0.9:
                own = (read.items if key.side == "item" else read.users).locate(key.labels)
                pairs = pair_keys(theirs, own) if key.side == "item" else pair_keys(own, theirs)
                rated = np.isin(pairs, pair_keys(read.user, read.item))
                density = len(read.user) / read.users.unknown / read.items.unknown
                if rated.mean() > 0.9 and len(pairs) * -np.log(min(density, 1)) > 10:
                    return True
    return False


def _labels(column: Coded) -> list[str]:
    labels = column.texts()
    return labels if values.are_clean_ids(labels) else list(map(values.id_in_table, labels))


def _strength(name: str, side: str, id_name: str) -> int:
    same, bare = names.plain(name) == names.plain(id_name) != "", names.words(name) == ("id",)
    return _SAME_NAME * same + names.strength(name, side) + 5 * bare


def _are_row_numbers(labels: list[str]) -> bool:
    return any(labels == list(map(str, range(first, first + len(labels)))) for first in (0, 1))
