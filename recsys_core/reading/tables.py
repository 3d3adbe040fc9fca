"""A table of ratings or pairs, whether in text files, a Parquet file or a DataFrame."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import pyarrow as pa

from recsys_core.data.ids import cell_text, id_text
from recsys_core.reading.chunks import file_chunks
from recsys_core.reading.formats import is_parquet
from recsys_core.reading.layout import sniff
from recsys_core.reading.text import first_block
from recsys_core.runtime.errors import RecsysError

_BATCH_ROWS = 1 << 19


class Part(Protocol):
    """Some rows of a table."""

    @property
    def size(self) -> int: ...

    def table(self, columns: Sequence[int]) -> list[pa.Array]: ...

    def place(self, test: Callable[[list[str]], bool]) -> str | None: ...


@dataclass(frozen=True)
class Table:
    name: str
    header: list[str] | None
    width: int
    parts: Callable[[], Iterator[Part]]
    size: int
    """The sum of the parts' sizes, roughly."""
    blocks: bool = False
    above: int = 0

    def block_roles(self) -> dict[str, int]:
        """The columns below a `movie:` line."""
        return dict(zip(("user", "rating", "time"), range(self.width), strict=False))

    def place(self, test: Callable[[list[str]], bool]) -> str:
        """Where the first row that passes the test stands. This reads the table again."""
        return next(filter(None, (part.place(test) for part in self.parts())), self.name)


@dataclass(frozen=True)
class _Batch:
    """Rows that are already typed."""

    columns: Callable[[int], Any]
    name: str
    first: int
    size: int
    width: int

    def table(self, columns: Sequence[int]) -> list[pa.Array]:
        arrays = [self.columns(at) for at in columns]
        arrays = [a.combine_chunks() if isinstance(a, pa.ChunkedArray) else a for a in arrays]
        return [a.dictionary_decode() if pa.types.is_dictionary(a.type) else a for a in arrays]

    def place(self, test: Callable[[list[str]], bool]) -> str | None:
        columns = [column.to_pylist() for column in self.table(range(self.width))]
        for at, row in enumerate(zip(*columns, strict=True)):
            if test(list(map(cell_text, row))):
                return f"{self.name}, row {self.first + at + 1}"
        return None


def open_table(paths: Sequence[Path], columns: str | None = None) -> Table:
    """One table from files that share the layout of the first."""
    if is_parquet(paths[0]):
        return _parquet(paths[0])
    layout = sniff(first_block(paths[0]), columns)
    return Table(
        str(paths[0] if len(paths) == 1 else paths[0].parent),
        layout.header,
        layout.width,
        lambda: file_chunks(paths, layout),
        sum(path.stat().st_size for path in paths),
        layout.blocks,
        layout.above,
    )


def frame_table(frame: Any) -> Table:
    if any(frame.index.names) and not set(frame.index.names) & set(frame.columns):
        frame = frame.reset_index()
    name, width = "the DataFrame", frame.shape[1]

    def part(first: int) -> Part:
        rows = frame.iloc[first : first + _BATCH_ROWS]
        return _Batch(lambda at: _arrow(rows.iloc[:, at]), name, first, len(rows), width)

    header = [str(label) for label in frame.columns]
    return Table(
        name, header, width, lambda: map(part, range(0, len(frame), _BATCH_ROWS)), len(frame)
    )


def _arrow(series: Any) -> Any:
    try:
        return pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # mixed types
        return pa.array(series.map(id_text, na_action="ignore"), pa.string(), from_pandas=True)


def _parquet(path: Path) -> Table:
    from pyarrow import parquet

    def damaged(error: Exception) -> RecsysError:
        return RecsysError(f"{path}: the Parquet file is damaged ({error}). Save it again.")

    def parts() -> Iterator[Part]:
        first = 0
        try:
            with parquet.ParquetFile(path) as file:
                for batch in file.iter_batches(_BATCH_ROWS):
                    yield _Batch(batch.column, str(path), first, len(batch), len(names))
                    first += len(batch)
        except (pa.ArrowException, OSError) as error:
            raise damaged(error) from error

    try:
        names, rows = parquet.read_schema(path).names, parquet.read_metadata(path).num_rows
    except (pa.ArrowException, OSError) as error:
        raise damaged(error) from error
    return Table(str(path), names, len(names), parts, rows)
