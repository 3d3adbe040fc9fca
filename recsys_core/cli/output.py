"""Rows as a table, CSV or JSON. Users' text stays text in a terminal and in a spreadsheet."""

import csv
import io
import json
import math
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from recsys_core.runtime.feedback import printable

Row = Mapping[str, Any]
_FORMULA = re.compile(r"(?!-[\w.-]*\Z|[-+][\d.,]+(e[-+]?\d+)?\Z)('*\s*[-+=@]|[\t\r])")
"""An id of letters, digits, `_`, `.` and `-` can call nothing, and nor can a number. Text that
already looks guarded is guarded again, so that our readers give it back as it was."""
_SUSPECT = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]|\n'*\s*[-+=@]")


def print_rows(rows: Sequence[Row], *, as_json: bool) -> None:
    """As a JSON list, or as a table."""
    if as_json:
        print_json([rows])
    else:
        print_table(rows)


def print_table(rows: Sequence[Row]) -> None:
    """Aligned columns, without those that are empty. Nothing is cut short or read as markup."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False)
    names = [name for name in (rows[0] if rows else ()) if any(cell(row[name]) for row in rows)]
    for name in names:
        numeric = any(isinstance(row[name], int | float) for row in rows)
        table.add_column(Text(name), justify="right" if numeric else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(cell(row[name])) for name in names))
    # A terminal folds long cells. A pipe has no width, so that a row stays on one line.
    console = Console(width=None if sys.stdout.isatty() else 10**6)
    for line in console.render_lines(table, pad=False) if names else ():
        print("".join(segment.text for segment in line).rstrip())


def cell(value: Any) -> str:
    """A value as one line of a table shows it."""
    if isinstance(value, float):
        return f"{value:.4f}"
    if isinstance(value, int):
        return f"{value:,}"
    return "" if value is None else printable(str(value)).replace("\n", " ")


def print_json(batches: Iterable[Sequence[Row]]) -> None:
    """One list, written a batch at a time."""
    opening = "["
    for rows in filter(None, batches):
        try:
            text = json.dumps(rows, allow_nan=False)
        except ValueError:
            text = json.dumps([{key: _finite(value) for key, value in row.items()} for row in rows])
        sys.stdout.write(opening + text[1:-1])
        opening = ",\n"
    print("[]" if opening == "[" else "]")


def _finite(value: Any) -> Any:
    return None if isinstance(value, float) and not math.isfinite(value) else value


def print_csv(batches: Iterable[Mapping[str, Sequence[Any]]]) -> None:
    """One table from batches of columns."""
    for at, columns in enumerate(batches):
        writer = csv.writer(text := io.StringIO(), lineterminator="\n")
        if not at:
            writer.writerow(_inert(list(columns)))
        writer.writerows(zip(*map(_inert, columns.values()), strict=True))
        sys.stdout.write(text.getvalue())


def _inert(column: Sequence[Any]) -> Sequence[Any]:
    """An apostrophe goes before any cell that a spreadsheet would run as a formula."""
    if not column or not isinstance(column[0], str):
        return column
    distinct = set(column)
    if not _SUSPECT.search("\n" + "\n".join(distinct)):
        return column
    safe = {text: "'" * bool(_FORMULA.match(text)) + printable(text) for text in distinct}
    return list(map(safe.__getitem__, column))
