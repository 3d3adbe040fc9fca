"""A table as a reader returns it: named columns, read a part at a time."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Protocol

import numpy as np
import pyarrow as pa

from recsys_core.data.arrays import Array, spans
from recsys_core.data.ids import id_text
from recsys_core.runtime.errors import RecsysError
from recsys_core.tables import columns, limits, names

_BATCH_ROWS, _FIRST_ROWS = 1 << 19, 20_000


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
    roles: Mapping[str, int] = field(default_factory=dict)
    """The columns whose roles the format fixes."""
    codes: Sequence[float] = ()
    """The numbers that mean "not rated" in the format."""
    unrated_are_seen: bool = True
    """False where every pair has a cell, so that one without a rating says nothing."""
    remarks: Sequence[str] = ()
    encoding: Callable[[], str | None] = lambda: None
    """Once the rows are read: that of their text, unless it is UTF-8."""
    head: Callable[[], TablePart] | None = None
    """The first rows, if they can be had for less than the first part."""
    sparse: bool = False
    """Whether it has the stored entries of a sparse matrix."""

    @classmethod
    def of(cls, data: Any, name: object) -> Table:
        """From a DataFrame, an Arrow stream, a sparse matrix, or columns by name."""
        cut: Callable[[slice, int], Any]
        if hasattr(data, "tocoo"):
            data = data.tocsr().tocoo()  # which adds up repeated entries, as SciPy means them
            cells = pa.table({"user": data.row, "item": data.col, "value": data.data})
            return replace(cls.of(cells, name), sparse=True)
        if hasattr(data, "iloc"):
            data = with_index(data)
            header, count, cut = list(map(str, data.columns)), len(data), partial(_of_frame, data)
        elif isinstance(data, Mapping) or hasattr(data, "__arrow_c_stream__"):
            header, arrays = _arrays(data)
            count, cut = len(arrays[0]) if arrays else 0, lambda rows, at: arrays[at][rows]
        else:
            kinds = "a path, a DataFrame, an Arrow table or a sparse matrix"
            raise RecsysError(f"cannot read a {type(data).__name__}. Give {kinds}.")
        limits.check_width(name, len(header))
        parts = [_Batch(str(name), rows, partial(cut, rows)) for rows in spans(count, _BATCH_ROWS)]
        head = _Batch(str(name), first := slice(0, min(count, _FIRST_ROWS)), partial(cut, first))
        return cls(str(name), header, len(header), lambda: iter(parts), count, head=lambda: head)

    @property
    def has_cells(self) -> bool:
        """Whether its third column holds a sheet's or a matrix's cells, where 0 is no event."""
        return self.width >= 3 and (self.sparse or not self.unrated_are_seen)

    @property
    def has_names(self) -> bool:
        """Whether it has a header that says more than `V1, V2` or `0, 1`."""
        return not all(map(names.is_nameless, self.header or ()))

    def first_rows(self) -> list[columns.Coded]:
        """Every column of up to 20,000 rows, as evidence of what it holds."""
        part = self.head() if self.head else next(self.parts(), None)
        cells = part.columns(range(self.width)) if part else [columns.texts([])] * self.width
        coded = [columns.Coded.of(column[:_FIRST_ROWS]) for column in cells]
        filled = ~np.all([column.blank() for column in coded], axis=0)
        return [columns.Coded(column.distinct, column.codes[filled]) for column in coded]

    def place(self, test: Callable[[TablePart], Array]) -> str:
        """Where the first row stands that is in the mask which `test` gives for its part."""
        for part in self.parts():
            if len(rows := np.flatnonzero(test(part))):
                return part.place(int(rows[0]))
        return self.name

    def coded(self) -> Iterator[list[columns.Coded]]:
        """For each part, every column."""
        for part in self.parts():
            yield list(map(columns.Coded.of, part.columns(range(self.width))))

    def texts(self) -> Iterator[list[list[str]]]:
        """For each part, every column as text, without the blank rows."""
        for cells in self.coded():
            rows = np.flatnonzero(~np.all([column.blank() for column in cells], axis=0))
            yield [column.texts(rows) for column in cells]


@dataclass(frozen=True)
class _Batch:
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
        return [columns.whole(self.column(at)) for at in wanted]

    def place(self, row: int) -> str:
        """Rows count from 1."""
        return f"{self.name}, row {self.rows.start + row + 1}"


def with_index(frame: Any) -> Any:
    """The DataFrame with its index as columns too, if that has names or holds words."""
    if any(frame.index.names):
        return frame if set(frame.index.names) & set(frame.columns) else frame.reset_index()
    worded = frame.index.nlevels == 1 and frame.index.inferred_type == "string"
    return frame.reset_index(names="") if worded and "" not in frame.columns else frame


def _arrays(data: Any) -> tuple[list[str], list[Any]]:
    if isinstance(data, Mapping):
        return list(map(str, data)), [columns.of_values(cells) for cells in data.values()]
    try:
        table = pa.table(data)  # a stream can be read only once
    except pa.ArrowException as error:
        raise RecsysError(f"cannot read it as a table ({error}). Give named columns.") from error
    views = pa.string_view()  # which few of Arrow's functions take
    return table.column_names, [c.cast(pa.large_string()) if c.type == views else c for c in table]


def _of_frame(frame: Any, rows: slice, at: int) -> Any:
    series = frame.iloc[rows, at]
    try:
        return pa.array(series, from_pandas=True)
    except pa.ArrowException, OverflowError:  # mixed types
        return pa.array(series.map(id_text, na_action="ignore"), pa.string(), from_pandas=True)
