"""Rows as a table, CSV or JSON. Users' text stays text in a terminal and in a spreadsheet."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from recsys_core.runtime.errors import RecsysError
from recsys_core.runtime.feedback import log, printable

Row = Mapping[str, Any]


def print_rows(rows: Sequence[Row], *, as_json: bool) -> None:
    """As a JSON list, or as a table."""
    if as_json:
        print_json([rows])
    else:
        print_table(rows)


def print_facts(facts: Row, *, as_json: bool) -> None:
    """What was fitted: as JSON's one row, or a line for each fact."""
    if as_json:
        print_json([[facts]])
        return
    texts = {k: f"{v:.6g}" if isinstance(v, float) else cell(v) for k, v in facts.items()}
    print_table([{"fitted": name, "value": text} for name, text in texts.items()])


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
    if isinstance(value, list):
        from recsys_core.queries.spelling import joined

        value = joined(value)
    if isinstance(value, int):
        return f"{value:,}"
    return "" if value is None else printable(str(value)).replace("\n", " ")


def print_json(batches: Iterable[Sequence[Row]]) -> None:
    """One list, written a batch at a time."""
    from recsys_core.queries.spelling import json_text

    opening = "["
    for rows in filter(None, batches):
        sys.stdout.write(opening + json_text(rows)[1:-1])
        opening = ",\n"
    print("[]" if opening == "[" else "]")


@dataclass(frozen=True)
class Results:
    """Where a command's batches of columns go: to a file, or to stdout as JSON or CSV."""

    file: Path | None
    as_json: bool
    force: bool

    def check(self, inputs: Iterable[Path]) -> None:
        """Before the work: can they go there?"""
        from recsys_core.queries.tables import check_table

        if self.file and self.as_json:
            raise RecsysError(
                "--json prints, and --output writes a file. Give one; .jsonl is JSON."
            )
        if self.file:
            check_table(self.file, inputs, force=self.force)

    def write(
        self, batches: Iterable[Mapping[str, Sequence[Any]]], types: Mapping[str, type]
    ) -> None:
        """A batch at a time."""
        from recsys_core.queries.spelling import csv_text, rows_of
        from recsys_core.queries.tables import write_table

        if self.file:
            write_table(self.file, batches, force=self.force, types=types)
            log.info("wrote %s", self.file)
        elif self.as_json:
            print_json(map(rows_of, batches))
        else:
            sys.stdout.writelines(csv_text(batches))
