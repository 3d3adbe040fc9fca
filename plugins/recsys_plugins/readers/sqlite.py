"""SQLite databases, which are opened for reading only."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import recsys_core
from recsys_core import Reader, ReadOptions, RecsysError, Source, limits
from recsys_plugins.readers.folders import beside, starts_with

_BATCH_ROWS, _FIRST_ROWS = 1 << 19, 5000
# Views and virtual tables run code of the file's choosing, which need never end.
_TABLES = (
    "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage AND name NOT GLOB 'sqlite_*'"
)


class Sqlite(Reader):
    """A SQLite file: its table of ratings, with the other tables as side tables."""

    name = "sqlite"

    def find(self, path: Path) -> Source | None:
        known = starts_with(path, b"SQLite format 3\0")
        return beside(with_log(path), path.parent) if known else None

    def table(self, source: Source, options: ReadOptions) -> list[recsys_core.Table]:
        with _opened(path := source.ratings[0]) as database:
            names = [name for (name,) in database.execute(_TABLES)]
            return [_table(database, path, name) for name in names]


def with_log(path: Path) -> list[Path]:
    """A database with its write-ahead log, if it has one: the latest rows may be there alone."""
    log = path.with_name(f"{path.name}-wal")
    return [path, log] if log.is_file() and log.stat().st_size else [path]


def _table(database: Any, path: Path, name: str) -> recsys_core.Table:
    header = [row[0] for row in database.execute("SELECT name FROM pragma_table_info(?)", [name])]
    [(count,)] = database.execute(f"SELECT count(*) FROM {_quoted(name)}")
    limits.check_rows(path / name, count)
    batch = partial(_Batch, path, name, header)
    parts = [
        batch(rows.start, rows.stop - rows.start) for rows in recsys_core.spans(count, _BATCH_ROWS)
    ]
    head = partial(batch, 0, _FIRST_ROWS)
    return recsys_core.Table(
        str(path / name), header, len(header), lambda: iter(parts), count, head=head
    )


@dataclass(frozen=True)
class _Batch:
    path: Path
    table: str
    header: list[str]
    first: int
    size: int

    def columns(self, wanted: Sequence[int]) -> list[Any]:
        # Through an index, the rows would come in an order that depends on the columns.
        names = ", ".join(_quoted(self.header[at]) for at in wanted)
        query = f"SELECT {names} FROM {_quoted(self.table)} NOT INDEXED LIMIT ? OFFSET ?"
        with _opened(self.path) as database:
            rows = database.execute(query, [self.size, self.first]).fetchall()
        return [_column([row[at] for row in rows]) for at in range(len(wanted))]

    def place(self, row: int) -> str:
        return f"{self.path / self.table}, row {self.first + row + 1}"


def _column(cells: list[Any]) -> Any:
    import pyarrow as pa

    with suppress(pa.ArrowException):  # a column may hold values of several types
        return pa.array(cells)
    return recsys_core.columns.of_values(cells)


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    import sqlite3

    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
            yield database
    except sqlite3.Error as error:
        raise RecsysError(f"{path}: cannot read the database ({error}). Save it again.") from error
