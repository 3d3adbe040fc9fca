"""What is held out: by rule, by a file of ratings, or by a list of pairs."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from recsys_core.caching.store import Store
from recsys_core.data.arrays import Array
from recsys_core.data.dataset import Dataset
from recsys_core.data.ids import Ids
from recsys_core.data.splits import Rule, Split
from recsys_core.origin import OnDisk, content_key
from recsys_core.reading import formats, roles
from recsys_core.reading.options import ReadOptions, Source
from recsys_core.reading.probes import Probe, read_probe
from recsys_core.reading.text import file_blocks


@dataclass(frozen=True)
class Listed:
    """Pairs without ratings: the data supplies their answers."""

    users: Ids
    items: Ids
    user: Array
    item: Array

    @classmethod
    def of_probe(cls, probes: Iterable[Probe]) -> "Listed":
        customers: list[str] = []
        movies: list[str] = []
        blocks = [np.empty(0, np.int64)]
        for probe in probes:
            blocks.append(probe.block + len(movies))
            customers += probe.customers
            movies += probe.movies
        return cls(Ids(customers), Ids(movies), np.arange(len(customers)), np.concatenate(blocks))


Held = Rule | Dataset | Listed | None


@dataclass(frozen=True)
class Holdout:
    name: str
    key: Any
    load: Callable[[], Held]
    """Called only if the cache cannot answer."""
    rule: Rule | None = None

    @classmethod
    def none(cls) -> "Holdout":
        return cls("none", "none", lambda: None)

    @classmethod
    def by_rule(cls, rule: Rule) -> "Holdout":
        return cls(f"{rule}, seed {rule.seed}", vars(rule), lambda: rule, rule)

    @classmethod
    def in_memory(cls, name: str, held: Dataset | Listed) -> "Holdout":
        return cls(name, content_key(held), lambda: held)

    @classmethod
    def in_file(cls, path: Path, options: ReadOptions, store: Store) -> "Holdout":
        return cls(
            str(path), [store.digest([path]), vars(options)], lambda: read_held(path, options)
        )

    @classmethod
    def beside(cls, origin: OnDisk) -> "Holdout":
        """The data's own `probe.txt`, which the data's key covers."""

        def load() -> Held:
            return read_held(origin.probe, origin.options) if origin.probe else None

        return cls(f"probe.txt of {origin.name}", "probe.txt", load)


def read_held(path: Path, options: ReadOptions) -> Dataset | Listed:
    if formats.is_probe(path):
        return Listed.of_probe(read_probe(file_blocks(path), options.dates))
    from recsys_core.reading.pairs import read_columns
    from recsys_core.reading.ratings import table_ratings
    from recsys_core.reading.tables import open_table

    table = open_table([path], options.columns)
    options = replace(
        options, columns=roles.carried_over(options.columns, table.header, table.width)
    )
    if not table.blocks:
        found = roles.assign(table.name, table.header, table.width, options.columns, roles.PAIR)
        if "rating" not in found:
            pairs = read_columns(table, {role: found[role] for role in roles.PAIR}, None)
            return Listed(pairs.users, pairs.items, pairs.user, pairs.item)
    return table_ratings(table, options, Source([path]))


def divide(data: Dataset, held: Held, fold: int) -> Split:
    if isinstance(held, Rule):
        return Split.by_mask(data, held.held_out(data, fold))
    if isinstance(held, Dataset):
        return Split.by_ratings(data, held)
    if isinstance(held, Listed):
        user = data.catalog.users.locate(held.users.labels)[held.user]
        return Split.by_pairs(data, user, data.catalog.items.locate(held.items.labels)[held.item])
    return Split(data, data.select(slice(0)))
