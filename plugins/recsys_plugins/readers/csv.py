"""The reader of last resort: any table in a file, or the tables in a folder."""

from dataclasses import replace
from pathlib import Path

import recsys_core
from recsys_core import Reader, ReadOptions, Source, Text
from recsys_plugins.readers.folders import beside, files_named, other_tables
from recsys_plugins.readers.netflix import Netflix
from recsys_plugins.readers.parquet import Parquet, is_table_folder
from recsys_plugins.readers.workbook import Workbook


class Csv(Reader):
    """Any table of users, items and ratings: delimited text, .xlsx or Parquet."""

    name = "csv"

    def find(self, path: Path) -> Source | None:
        if path.is_file():
            return beside([path], path.parent)
        canonical = files_named(path, r"ratings\.(csv|dat)")
        source = beside(canonical if len(canonical) == 1 else [], path)
        folders = (
            [own for own in sorted(path.iterdir()) if is_table_folder(own)] if path.is_dir() else []
        )
        source = replace(source, others=[*other_tables(path, source), *folders])
        return source if source.ratings or source.others or any(path.glob("*")) else None

    def table(
        self, source: Source, options: ReadOptions
    ) -> recsys_core.Table | list[recsys_core.Table]:
        from recsys_plugins.readers.delimited.chunks import text_table  # it loads Arrow

        for reader in (Parquet(), Workbook(), Netflix()):
            if reader.find(source.ratings[0]):
                return reader.table(source, options)
        return text_table(Text.of_file(source.ratings[0], options.encoding), options)
