"""A table as a reader returns it: named columns, read a part at a time."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np
import pyarrow as pa

from recsys_core.data.arrays import Array, spans
from recsys_core.data.ids import id_text
from recsys_core.runtime.errors import RecsysError
from recsys_core.tables import columns

_BATCH_ROWS = 1 << 19


class TablePart(Protocol):
    """Some rows of a table. Parts are read on several threads at once."""

    @property
    def size(self) -> int:
        """Its share of the table's `size`, for the progress bar."""

    def columns(self, wanted: Sequence[int]) -> list[pa.Array]:
        """These columns, of any Arrow type. Blank rows may remain."""

    def place(self, row: int) -> str:
        """Where a row stands, for a message: `ratings.csv, line 7`."""


@dataclass(frozen=True)
class Table:
    """Rows under a header, if they have one. `Table.of` makes one from data in memory."""

    name: str
    header: list[str] | None
    width: int
    parts: Callable[[], Iterator[TablePart]]
    """Starts at the first row, each time that it is called."""
    size: int
    lines_above: int = 0
    probe: bool = False
    """Whether it was made from a probe, which can be a holdout but never the data."""

    @classmethod
    def of(cls, data: Any, name: object) -> "Table":
        """From a DataFrame, or from a mapping of names to Arrow arrays or lists of text."""
        cut: Callable[[slice, int], Any]
        if hasattr(data, "iloc"):
            if any(data.index.names) and not set(data.index.names) & set(data.columns):
                data = data.reset_index()
            header, count, cut = list(map(str, data.columns)), len(data), partial(_of_frame, data)
        elif isinstance(data, Mapping):
            arrays = [columns.texts(c) if isinstance(c, list) else c for c in data.values()]
            header, count, cut = list(data), len(arrays[0]), lambda rows, at: arrays[at][rows]
        else:
            raise RecsysError(f"cannot read a {type(data).__name__}. Give a path or a DataFrame.")
        parts = [Batch(str(name), rows, partial(cut, rows)) for rows in spans(count, _BATCH_ROWS)]
        return cls(str(name), header, len(header), lambda: iter(parts), count)

    def place(self, test: Callable[[TablePart], Array]) -> str:
        """Where the first row stands that is in the mask which `test` gives for its part."""
        for part in self.parts():
            if len(rows := np.flatnonzero(test(part))):
                return part.place(int(rows[0]))
        return self.name

    def texts(self) -> Iterator[list[list[str]]]:
        """For each part, every column as text, without the blank rows."""
        for part in self.parts():
            cells = list(map(columns.Coded.of, part.columns(range(self.width))))
            rows = np.flatnonzero(~np.all([column.blank() for column in cells], axis=0))
            yield [column.texts(rows) for column in cells]


@dataclass(frozen=True)
class Batch:
    """A `TablePart` of a format without lines. `column` gives these `rows` of one column."""

    name: str
    rows: slice
    column: Callable[[int], Any]

    @property
    def size(self) -> int:
        """The number of rows."""
        return int(self.rows.stop - self.rows.start)

    def columns(self, wanted: Sequence[int]) -> list[pa.Array]:
        """Each in one piece."""
        arrays = map(self.column, wanted)
        return [a.combine_chunks() if isinstance(a, pa.ChunkedArray) else a for a in arrays]

    def place(self, row: int) -> str:
        """Rows count from 1."""
        return f"{self.name}, row {self.rows.start + row + 1}"


def _of_frame(frame: Any, rows: slice, at: int) -> Any:
    series = frame.iloc[rows, at]
    try:
        return pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # mixed types
        return pa.array(series.map(id_text, na_action="ignore"), pa.string(), from_pandas=True)
