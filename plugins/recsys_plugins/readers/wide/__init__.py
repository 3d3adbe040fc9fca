"""Wide sheets: a row for each user and a column for each item, or the other way round."""

from pathlib import Path

import recsys_core
from recsys_core import Reader, ReadOptions, Source


class Wide(Reader):
    """A sheet of users by items, in any format. Its corner or its ids say which way it runs."""

    name = "wide"

    def find(self, path: Path) -> Source | None:
        return None

    def reshape(
        self, table: "recsys_core.Table", options: ReadOptions
    ) -> "recsys_core.Table | None":
        """One row for each cell that holds something."""
        from recsys_plugins.readers.wide import melting, shape  # these load Arrow

        if options.columns or table.width < (3 if table.header or options.rows else 5):
            return None
        if not (sheet := shape.find_sheet(table, forced=bool(options.rows))):
            return None
        return melting.melted(table, sheet, options.rows or shape.rows_are(sheet, table.name))
