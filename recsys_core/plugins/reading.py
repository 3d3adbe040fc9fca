"""Every table comes in through a reader: the choice of one, and the calls to it."""

from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from recsys_core.data.dataset import Dataset
from recsys_core.plugins.abilities import Reshapes
from recsys_core.plugins.blame import blamed
from recsys_core.plugins.finding import find_source, find_table, has_own, reads_whole
from recsys_core.plugins.registry import Registry
from recsys_core.runtime.errors import RecsysError
from recsys_core.tables import events, names, ratings
from recsys_core.tables.choosing import ratings_table
from recsys_core.tables.options import ReadOptions, Source
from recsys_core.tables.roles.precedent import columns_like
from recsys_core.tables.sides import SideTable
from recsys_core.tables.table import Table

if TYPE_CHECKING:
    from recsys_core.plugins.contracts import Reader


class Reading:
    """The registry's readers, at work under one set of options."""

    def __init__(self, registry: Registry, options: ReadOptions) -> None:
        self._registry, self._options = registry, options
        self._as_side = replace(options, columns=None, side=True)

    def data(self, reader: "Reader", source: Source, frames: Mapping[str, Table]) -> Dataset:
        """The ratings, with what their side tables say. `frames` are side tables by side."""
        if not has_own(reader, "read"):
            return self.through_table(reader, source, frames)
        if frames:
            raise RecsysError(f"reader {reader.name!r} takes side tables as files only. Save them.")
        with blamed(f"reader {reader.name!r}"):
            data = reader.read(source, self._options)
        if not isinstance(data, Dataset):
            raise RecsysError(f"reader {reader.name!r} returned no Dataset. Return load(frame).")
        # The reader may keep its arrays, and a split may overwrite those that it is given.
        columns = ("user", "item", "rating", "time")
        return replace(data, **{name: copy(getattr(data, name)) for name in columns})

    def through_table(
        self, reader: "Reader", source: Source, frames: Mapping[str, Table]
    ) -> Dataset:
        """The ratings by way of `Reader.table`. In a folder, their table is looked for."""
        if source.ratings:
            files = {source.ratings[0]: _tables(reader, source, self._options)}
        else:
            files = dict(self._readable(source.others, self._options))
        place = source.ratings[0] if source.ratings else source.others[0].parent
        table = self._chosen([own for tables in files.values() for own in tables], place)
        home = next(path for path, tables in files.items() if any(own is table for own in tables))
        tried = [own for own in files[home] if own is not table]
        for _, tables in self._readable([p for p in source.others if p != home], self._as_side):
            tried += tables
        return self.with_sides(table, source, frames, tried)

    def with_sides(
        self, table: Table, source: Source, frames: Mapping[str, Table], tried: Sequence[Table] = ()
    ) -> Dataset:
        """The ratings in an open table, joined to the frames, the side files and those `tried`."""
        options = self._options
        if options.precedent and not options.columns:
            options = replace(options, columns=columns_like(options.precedent.layout, table))
        beside = [SideTable(frame, side) for side, frame in frames.items()]
        for side, path in (("item", source.items), ("user", source.users)):
            if path and side not in frames:
                tables = self._open(path, self._as_side)
                beside += [SideTable(own, None if tables[1:] else side) for own in tables]
        beside += map(SideTable, tried)
        # An export's ids are another site's, so a catalogue that lies beside it is not its own.
        table = Reading(self._registry, options).reshaped(table)
        own_titles = "title" in table.roles
        return ratings.table_ratings(table, options, [] if own_titles else beside)

    def holdout(self, held: Path | Table, *, of_log: bool = False) -> Dataset:
        """A holdout's ratings, or its pairs if it has none. That of a log has events."""
        if isinstance(held, Path):
            if (found := find_source(held, self._registry)) and reads_whole(found.reader):
                return self.data(found.reader, Source(found.source.ratings), {})
            held = self.table(held)
        read = events.table_events if of_log else ratings.table_pairs
        return read(self.reshaped(held), self._options)

    def table(self, path: Path) -> Table:
        """The table of ratings or pairs in any one file."""
        return self._chosen(self._open(path, self._options), path)

    def side_table(self, path: Path) -> Table:
        """The first table in a file that is not one of ratings."""
        return self._chosen(self._open(path, self._as_side)[:1], path)

    def reshaped(self, table: Table) -> Table:
        """With one row for each rating, if a reader knows it for another shape."""
        named = set(map(names.role_of, filter(names.is_label, (table.header or [])[:100])))
        if named >= {"user", "item"} and not self._options.rows:
            return table
        for reader in map(self._registry.readers.make, self._registry.readers.in_turn):
            with blamed(f"reader {reader.name!r}"):
                if isinstance(reader, Reshapes) and (long := reader.reshape(table, self._options)):
                    return long
        return table

    def _chosen(self, tables: list[Table], place: Path) -> Table:
        if not tables:
            raise RecsysError(
                f"{place}: it holds no table of ratings or events. Name a file that has one."
            )
        return ratings_table(tables, self._options.columns, place, self.reshaped)

    def _open(self, path: Path, options: ReadOptions) -> list[Table]:
        return _tables(*find_table(path, self._registry), options)

    def _readable(
        self, paths: Sequence[Path], options: ReadOptions
    ) -> Iterator[tuple[Path, list[Table]]]:
        """Skipping what is no table, such as notes. The only candidate's fault is reported."""
        for path in paths:
            try:
                yield path, self._open(path, options)
            except RecsysError:
                if len(paths) == 1 and not options.side:
                    raise


def _tables(reader: "Reader", source: Source, options: ReadOptions) -> list[Table]:
    with blamed(f"reader {reader.name!r}"):
        found: Any = reader.table(source, options)
    tables = found if isinstance(found, list) else [found]
    if not all(isinstance(table, Table) for table in tables):
        raise RecsysError(f"reader {reader.name!r} returned no Table. Use Table.of(frame, path).")
    return tables
