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
_FORMULA = re.compile(r"\s*[=@]|\s*[-+](?![\d.,]+(e[-+]?\d+)?$)|[\t\r]")
_SUSPECT = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]|\n\s*[-+=@]")


def print_rows(rows: Sequence[Row], *, as_json: bool) -> None:
    if as_json:
        print_json([rows])
    else:
        print_table(rows)


def print_table(rows: Sequence[Row]) -> None:
    """Aligned columns, without those that are empty. Nothing is cut short or read as markup."""
    from rich.cells import cell_len

    columns = []
    for name in rows[0] if rows else ():
        cells = [cell(row[name]) for row in rows]
        if any(cells):
            numeric = any(isinstance(row[name], int | float) for row in rows)
            width = max(map(cell_len, [name, *cells]))
            pads = ((text, " " * (width - cell_len(text))) for text in [name, *cells])
            columns.append([pad + text if numeric else text + pad for text, pad in pads])
    for line in zip(*columns, strict=True):
        print("  ".join(line).rstrip())


def cell(value: Any) -> str:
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
