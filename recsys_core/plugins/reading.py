"""Every file is read through a reader: the choice of one, and the calls to it."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from recsys_core.data.catalog import Catalog
from recsys_core.data.dataset import Dataset, Pairs
from recsys_core.plugins.blame import blamed
from recsys_core.plugins.contracts import Reader
from recsys_core.plugins.registry import Registry
from recsys_core.reading import formats, roles
from recsys_core.reading.options import ReadOptions, Source
from recsys_core.reading.probes import probe_pairs, read_probe
from recsys_core.reading.text import file_blocks
from recsys_core.runtime.errors import RecsysError
from recsys_core.runtime.feedback import log


def find_source(path: Path, registry: Registry, format: str | None) -> tuple[Reader, Source] | None:
    """The first reader that knows the path, and the files that it found."""
    readers, built_in = registry.readers, registry.readers.built_in
    # Other people's readers go first, since the built-in ones end with any table at all.
    for spec in [format] if format else sorted(readers, key=built_in.__contains__):
        try:
            reader = readers.make(spec)
            with blamed(f"reader {reader.name!r}"):
                if source := reader.find(path):
                    return reader, source
        except RecsysError as error:
            if format or spec in built_in:
                raise
            log.warning("%s", error)
    return None


def read_data(reader: Reader, source: Source, options: ReadOptions) -> Dataset:
    """The ratings, with what their side files say."""
    with blamed(f"reader {reader.name!r}"):
        data = reader.read(source, options)
    if not isinstance(data, Dataset):
        raise RecsysError(f"reader {reader.name!r} returned no Dataset. Return load(frame).")
    return data


def read_frame(frame: Any, source: Source, options: ReadOptions, registry: Registry) -> Dataset:
    """The same for ratings in memory."""
    from recsys_core.reading.ratings import table_ratings
    from recsys_core.reading.tables import frame_table

    if not hasattr(frame, "iloc"):
        raise RecsysError(f"cannot read a {type(frame).__name__}. Give a path or a DataFrame.")
    return table_ratings(frame_table(frame), options, source)


def read_pairs(path: Path, options: ReadOptions, registry: Registry) -> Dataset:
    """A holdout's ratings, or its pairs if it has none."""
    if formats.is_probe(path):
        return probe_pairs(list(read_probe(file_blocks(path), options.dates)))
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
            read = read_columns(table, {role: found[role] for role in roles.PAIR}, None)
            return Dataset.of_pairs(
                Pairs.of(read.user, read.item), Catalog.of(read.users, read.items)
            )
    return table_ratings(table, options, Source([path]))
