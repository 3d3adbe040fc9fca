"""Excel workbooks. A sheet is read as the text that it shows, so titles above it are found too."""

import zipfile
from pathlib import Path
from typing import IO, TYPE_CHECKING

from recsys_core import Reader, ReadOptions, RecsysError, Source, Text
from recsys_plugins.readers.folders import starts_with, with_side_files

if TYPE_CHECKING:
    from recsys_core import Table


class Workbook(Reader):
    """An .xlsx workbook: its only sheet with a table, or the one named ratings."""

    name = "xlsx"

    def find(self, path: Path) -> Source | None:
        return with_side_files(path) if starts_with(path, b"PK") and _is_workbook(path) else None

    def table(self, source: Source, options: ReadOptions) -> "Table":
        from recsys_plugins.readers.delimited.blocks import block_table  # these load Arrow
        from recsys_plugins.readers.delimited.chunks import text_table

        text = Text.of_bytes(
            Text.of_file(source.ratings[0], self.text).whole().data, source.ratings[0]
        )
        return block_table([text], options) or text_table(text, options)

    def text(self, stream: IO[bytes], name: str) -> bytes | None:
        """The sheet with the table, as CSV."""
        import pandas as pd
        from python_calamine import CalamineError

        if not _is_workbook(stream):
            return None
        stream.seek(0)
        try:
            book = pd.read_excel(
                stream, None, header=None, dtype=str, na_filter=False, engine="calamine"
            )
        except CalamineError as error:
            raise OSError(error) from error
        filled = {title: sheet for title, sheet in book.items() if sheet.size}
        tables = {title: sheet for title, sheet in filled.items() if min(sheet.shape) > 1} or filled
        chosen = [title for title in tables if title.strip().lower() == "ratings"] or list(tables)
        if len(chosen) > 1:
            raise RecsysError(
                f"{name}: several sheets hold a table ({', '.join(chosen)}). "
                "Name the right one 'ratings', or save it as a file of its own."
            )
        return tables[chosen[0]].to_csv(header=False, index=False).encode() if chosen else b""


def _is_workbook(file: Path | IO[bytes]) -> bool:
    if not zipfile.is_zipfile(file):
        return False
    with zipfile.ZipFile(file) as archive:
        return "xl/workbook.xml" in archive.namelist()
