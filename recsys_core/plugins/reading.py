"""Every table comes in through a reader: the choice of one, and the calls to it."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from recsys_core.data.dataset import Dataset
from recsys_core.plugins import defaults
from recsys_core.plugins.abilities import HoldsText
from recsys_core.plugins.blame import blamed
from recsys_core.plugins.registry import Registry
from recsys_core.runtime.errors import RecsysError
from recsys_core.runtime.feedback import log
from recsys_core.tables.options import ReadOptions, Source

if TYPE_CHECKING:
    from recsys_core.plugins.contracts import Reader
    from recsys_core.tables.table import Table


def find_source(
    path: Path, registry: Registry, among: Iterable[str] | None = None
) -> "tuple[Reader, Source] | None":
    """The first of these readers, or of all, that knows the path, and the files that it found."""
    readers, built_in = registry.readers, registry.readers.built_in
    # Other people's readers go first, and the one that takes any text goes last.
    in_turn = sorted(readers, key=lambda name: (name == defaults.READER, name in built_in))
    for spec in among or in_turn:
        try:
            reader = readers.make(spec)
            with blamed(f"reader {reader.name!r}"):
                if source := reader.find(path):
                    return reader, source
        except RecsysError as error:
            if among or spec in built_in:
                raise
            log.warning("%s", error)
    return None


def read_data(
    reader: "Reader", source: Source, options: ReadOptions, registry: Registry
) -> Dataset:
    """The ratings, with what their side files say."""
    if not _has_own(reader, "read"):
        return read_table(_table(reader, source, options), source, options, registry)
    with blamed(f"reader {reader.name!r}"):
        data = reader.read(source, options)
    if not isinstance(data, Dataset):
        raise RecsysError(f"reader {reader.name!r} returned no Dataset. Return load(frame).")
    return data


def read_table(table: Any, source: Source, options: ReadOptions, registry: Registry) -> Dataset:
    """The same from a table that is open, or from a frame."""
    from recsys_core.tables import ratings  # it loads Arrow, which a warm run does without
    from recsys_core.tables.table import Table

    table = table if isinstance(table, Table) else Table.of(table, "the DataFrame")
    side = partial(open_table, options=replace(options, columns=None, side=True), registry=registry)
    items, users = (side(path) if path else None for path in (source.items, source.users))
    return ratings.table_ratings(table, options, items, users)


def read_pairs(path: Path, options: ReadOptions, registry: Registry) -> Dataset:
    """A holdout's ratings, or its pairs if it has none."""
    from recsys_core.tables import ratings  # it loads Arrow

    reader, source = _claimed(path, registry)
    if _has_own(reader, "read") and not _has_own(reader, "table"):
        return read_data(reader, source, options, registry)
    return ratings.table_pairs(_table(reader, source, options), options)


def open_table(path: Path, options: ReadOptions, registry: Registry) -> "Table":
    """The table in any one file."""
    return _table(*_claimed(path, registry), options)


def unzipped_text(registry: Registry, stream: IO[bytes], name: str) -> bytes | None:
    """The lines of a probe or an expected file that was saved in a format such as a workbook."""
    for reader in map(registry.readers.make, registry.readers.built_in):
        if isinstance(reader, HoldsText) and (text := reader.text(stream, name)) is not None:
            return text
    return None


def _claimed(path: Path, registry: Registry) -> "tuple[Reader, Source]":
    found = find_source(path, registry)
    return found or (registry.readers.make(defaults.READER), Source([path]))


def _table(reader: "Reader", source: Source, options: ReadOptions) -> "Table":
    from recsys_core.tables.table import Table  # it loads Arrow

    with blamed(f"reader {reader.name!r}"):
        table = reader.table(source, options)
    if not isinstance(table, Table):
        raise RecsysError(
            f"reader {reader.name!r} returned no Table. Return Table.of(frame, path)."
        )
    return table


def _has_own(reader: "Reader", method: str) -> bool:
    """Whether the method is not just the contract's default, which is the last to be found."""
    return sum(method in vars(kind) for kind in type(reader).__mro__) > 1
