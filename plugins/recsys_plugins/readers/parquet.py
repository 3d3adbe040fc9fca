"""Apache Parquet: one file, or a folder of parts as Spark and Hive write them."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

import recsys_core
from recsys_core import Reader, ReadOptions, RecsysError, Source, limits
from recsys_plugins.readers.folders import beside, starts_with

_MAGIC = b"PAR1\x15"
_PART = re.compile(r"[^=]+=.*|(part|data)([-._]?\d|\.).*|\d+([-_.].*)?|[0-9a-f-]{32,}.*")
_NULL = "__HIVE_DEFAULT_PARTITION__"


class Parquet(Reader):
    """A Parquet file, or a folder of part files, in which a folder key=value is a column."""

    name = "parquet"

    def find(self, path: Path) -> Source | None:
        if starts_with(path, _MAGIC):
            return beside([path], path.parent)
        if not is_table_folder(path):
            return None
        if (path / "_delta_log").exists():
            cause = "a Delta table, whose folder also keeps the rows that were replaced"
            raise RecsysError(f"{path}: {cause}. Export it as plain Parquet.")
        return beside(list(_parts(path)), path.parent)

    def table(self, source: Source, options: ReadOptions) -> recsys_core.Table:
        groups: list[_RowGroup] = []
        header: list[str] = []
        for path in source.ratings:
            groups += _row_groups(path, header)
        name = source.ratings[0]
        while source.ratings[1:] and not all(path.is_relative_to(name) for path in source.ratings):
            name = name.parent
        limits.check_size(name, rows := sum(group.size for group in groups))
        return recsys_core.Table(str(name), header, len(header), lambda: iter(groups), rows)


def is_table_folder(folder: Path) -> bool:
    """Whether the folder holds the parts of one table, and not several tables."""
    if not folder.is_dir() or not (entries := _visible(folder)):
        return False
    named = (folder / "_SUCCESS").exists() or all(_PART.fullmatch(own.name) for own in entries)
    return named and starts_with(next(_parts(folder), folder), _MAGIC)


@dataclass(frozen=True)
class _RowGroup:
    path: Path
    group: int
    first: int
    size: int
    header: list[str]
    constants: dict[str, str]
    worded: list[str]
    """The columns of text. Read as dictionaries, they need no hashing."""

    def columns(self, wanted: Sequence[int]) -> list[Any]:
        names, tools = [self.header[at] for at in wanted], recsys_core.columns
        stored = [name for name in names if name not in self.constants]
        with _opened(self.path, self.worded) as file:
            read = file.read_row_group(self.group, stored, use_threads=False)
        same = np.zeros(self.size * bool(self.constants), np.int32)
        return [
            tools.whole(read[name])
            if name in stored
            else tools.take(tools.texts([self.constants[name]]), same)
            for name in names
        ]

    def place(self, row: int) -> str:
        return f"{self.path}, row {self.first + row + 1}"


def _row_groups(path: Path, header: list[str]) -> list[_RowGroup]:
    """The first part fills in the `header`, and the others must have the same columns."""
    with _opened(path) as file:
        schema, sizes = (
            file.schema_arrow,
            list(map(file.metadata.row_group, range(file.num_row_groups))),
        )
    constants = _partition(path)
    names = [*(name for name in schema.names if name not in constants), *constants]
    header[:] = header or names
    if sorted(header) != sorted(names):
        raise RecsysError(f"{path}: its columns differ from those of the other parts. Move it.")
    limits.check_expansion(path, path.stat().st_size, sum(own.total_byte_size for own in sizes))
    worded = [own.name for own in schema if str(own.type) in ("string", "large_string")]
    firsts = accumulate((own.num_rows for own in sizes), initial=0)
    rows = enumerate(zip(firsts, sizes, strict=False))
    return [
        _RowGroup(path, at, first, own.num_rows, header, constants, worded)
        for at, (first, own) in rows
    ]


def _visible(folder: Path) -> list[Path]:
    """Without markers and checksums."""
    return sorted(path for path in folder.iterdir() if not path.name.startswith(("_", ".")))


def _parts(folder: Path) -> Iterator[Path]:
    for path in _visible(folder):
        yield from _parts(path) if path.is_dir() and "=" in path.name else [path] * path.is_file()


def _partition(path: Path) -> dict[str, str]:
    """The columns that were moved out of a part and into the names of its folders."""
    key, equals, value = path.parent.name.partition("=")
    own = {unquote(key): "" if value == _NULL else unquote(value)}
    return _partition(path.parent) | own if equals else {}


@contextmanager
def _opened(path: Path, worded: Sequence[str] = ()) -> Iterator[Any]:
    from pyarrow import ArrowException, parquet

    try:
        with parquet.ParquetFile(path, read_dictionary=worded or None) as file:
            yield file
    except (ArrowException, OSError) as error:
        cause = f"the Parquet file is damaged ({error})"
        raise RecsysError(f"{path}: {cause}. Save it again.") from error
