"""The reader of last resort: any table in a file."""

from pathlib import Path
from typing import TYPE_CHECKING

from recsys_core import Reader, ReadOptions, RecsysError, Source, Text
from recsys_plugins.readers.folders import ITEM_FILES, files_named, with_side_files
from recsys_plugins.readers.netflix import Netflix, is_probe
from recsys_plugins.readers.parquet import Parquet
from recsys_plugins.readers.workbook import Workbook

if TYPE_CHECKING:
    from recsys_core import Table

_TABLES = r"[^.~].*\.(csv|tsv|txt|dat|data|base|xlsx|parquet)"
_NOT_RATINGS = "|".join([*ITEM_FILES, "users", "probe", "qualifying", "readme", "licen[cs]e"])


class Csv(Reader):
    """Any table of users, items and ratings: delimited text, .xlsx or Parquet."""

    name = "csv"

    def find(self, path: Path) -> Source | None:
        ratings = path if path.is_file() else _only_table(path)
        return with_side_files(ratings) if ratings else None

    def table(self, source: Source, options: ReadOptions) -> "Table":
        from recsys_plugins.readers.delimited.chunks import text_table  # it loads Arrow

        for reader in (Parquet(), Workbook(), Netflix()):
            if reader.find(source.ratings[0]):
                return reader.table(source, options)
        return text_table(Text.of_file(source.ratings[0]), options)


def _only_table(folder: Path) -> Path | None:
    others = files_named(folder, _NOT_RATINGS)
    tables = files_named(folder, r"ratings\.(csv|dat)") or [
        path for path in files_named(folder, _TABLES) if path not in others and not is_probe(path)
    ]
    if len(tables) > 1:
        names = ", ".join(path.name for path in tables[:20])
        raise RecsysError(f"{folder}: several files could be the ratings: {names}. Name one.")
    return tables[0] if tables else None
