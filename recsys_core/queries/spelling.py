"""Results as the text of CSV and JSON. Users' text stays text in a spreadsheet."""

import csv
import io
import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from recsys_core.runtime.feedback import printable

Row = Mapping[str, Any]
Columns = Mapping[str, Sequence[Any]]
"""A batch of rows, as a list of plain values for each column."""
_FORMULA = re.compile(r"(?!-[\w.-]*\Z|[-+][\d.,]+(e[-+]?\d+)?\Z)('*\s*[-+=@]|[\t\r])")
"""An id of letters, digits, `_`, `.` and `-` can call nothing, and nor can a number. Text that
already looks guarded is guarded again, so that our readers give it back as it was."""
_SUSPECT = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]|\n'*\s*[-+=@]")


def rows_of(columns: Columns) -> list[Row]:
    """The same batch, a row at a time."""
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def joined(texts: Sequence[str]) -> str:
    """A list in one cell."""
    return "; ".join(texts)


def json_text(value: Row | Sequence[Row]) -> str:
    """A row or a list of them. JSON has no NaN or infinity, so those are null."""
    try:
        return json.dumps(value, allow_nan=False)
    except ValueError:
        return json.dumps(_finite(value) if isinstance(value, Mapping) else [*map(_finite, value)])


def _finite(row: Row) -> Row:
    return {
        key: None if isinstance(value, float) and not math.isfinite(value) else value
        for key, value in row.items()
    }


def csv_text(batches: Iterable[Columns]) -> Iterator[str]:
    """The lines of each batch, with a header before the first."""
    for at, columns in enumerate(batches):
        writer = csv.writer(text := io.StringIO(), lineterminator="\n")
        if not at:
            writer.writerow(_inert(list(columns)))
        writer.writerows(zip(*map(_inert, columns.values()), strict=True))
        yield text.getvalue()


def _inert(column: Sequence[Any]) -> Sequence[Any]:
    """An apostrophe goes before any cell that a spreadsheet would run as a formula."""
    if column and isinstance(column[0], list):
        column = list(map(joined, column))
    if not column or not isinstance(column[0], str):
        return column
    distinct = set(column)
    if not _SUSPECT.search("\n" + "\n".join(distinct)):
        return column
    safe = {text: "'" * bool(_FORMULA.match(text)) + printable(text) for text in distinct}
    return list(map(safe.__getitem__, column))
