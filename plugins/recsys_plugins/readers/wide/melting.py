"""A wide sheet's filled cells as rows of user, item and rating."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa

from recsys_core import Array, Table, TablePart, columns, limits, quoted
from recsys_plugins.readers.wide.shape import TOTAL, Sheet, is_blank


def melted(table: Table, sheet: Sheet, rows: str, cells: str) -> Table:
    """`rows` is `users` or `items`. `cells` names the third column."""
    used = {sheet.label, *sheet.cells}
    left = [quoted(name) for at, name in enumerate(sheet.header or ()) if name and at not in used]
    remark = f"read as a wide sheet whose rows are {rows}" + f", without {', '.join(left)}" * bool(
        left
    )
    header = ["user", "item", cells] if rows == "users" else ["item", "user", cells]
    long = replace(table, header=header, width=3, parts=partial(_parts, table, sheet), head=None)
    return replace(
        long, unrated_are_seen=False, remarks=[remark], codes=[0.0] * sheet.zero_is_blank
    )


@dataclass(frozen=True)
class _Cells:
    """The filled cells of one part, row by row. `row` is each one's row in that part."""

    part: TablePart
    arrays: list[pa.Array]
    row: Array

    @property
    def size(self) -> int:
        return self.part.size

    def columns(self, wanted: Sequence[int]) -> list[pa.Array]:
        return [self.arrays[at] for at in wanted]

    def place(self, row: int) -> str:
        return self.part.place(int(self.row[row]))


def _parts(table: Table, sheet: Sheet) -> Iterator[_Cells]:
    column_ids, rows_before, count = columns.texts(sheet.column_ids), 0, 0
    for at, part in enumerate(table.parts()):
        *read, labels = map(columns.Coded.of, _read(part, sheet))
        cells = columns.Coded.joined(read)
        codes = cells.codes.reshape(len(read), -1).T
        filled = ~np.array(list(map(is_blank, cells.distinct.to_pylist())), bool)[codes]
        filled[: sheet.skip * (at == 0)] = False
        if sheet.label is None:
            numbers = rows_before + np.cumsum(filled.any(axis=1))
            labels, rows_before = (
                columns.Coded.of(pa.array(numbers)),
                int(numbers.max(initial=rows_before)),
            )
        filled[labels.matches(f"^{TOTAL}$")] = False
        limits.check_size(table.name, count := count + int(filled.sum()))
        row, column = np.nonzero(filled)
        long = (
            (labels.distinct, labels.codes[row]),
            (column_ids, column),
            (cells.distinct, codes[row, column]),
        )
        yield _Cells(part, [columns.Coded(*own).arrow() for own in long], row)


def _read(part: TablePart, sheet: Sheet) -> list[pa.Array]:
    """The columns of cells and then that of the ids, for which any will do if there is none."""
    read = part.columns(sheet.cells if sheet.label is None else [*sheet.cells, sheet.label])
    return read + read[:1] * (sheet.label is None)
