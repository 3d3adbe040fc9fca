"""Wide sheets: a row for each user and a column for each item, or the other way round."""

from pathlib import Path

import recsys_core
from recsys_core import Reader, ReadOptions, Source, names


class Wide(Reader):
    """A sheet of users by items, in any format. Its corner or its ids say which way it runs."""

    name = "wide"

    def find(self, path: Path) -> Source | None:
        return None

    def reshape(self, table: recsys_core.Table, options: ReadOptions) -> recsys_core.Table | None:
        """One row for each cell that holds something."""
        from recsys_plugins.readers.wide import melting, shape  # these load Arrow

        cells = _name_of_cells(table, options.columns)
        if not cells or table.width < (3 if table.header or options.rows else 5):
            return None
        amounts = cells != "rating"
        if not (sheet := shape.find_sheet(table, forced=bool(options.rows), amounts=amounts)):
            return None
        rows = options.rows or shape.rows_are(sheet, table.name)
        return melting.melted(table, sheet, rows, cells)


def _name_of_cells(table: recsys_core.Table, columns: str | None) -> str | None:
    """What the option calls the cells, or None if it speaks of a long table's columns."""
    given = names.given(columns)
    weight = given.pop("weight", "none")
    if (columns and "=" not in columns) or set(given.values()) - {"none"}:
        return None
    if weight == "none":
        return "rating"
    return None if weight in map(names.plain, table.header or ()) else weight
