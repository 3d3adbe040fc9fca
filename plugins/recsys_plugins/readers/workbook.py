"""Excel workbooks. A sheet is read as the text that it shows, so titles above it are found too."""

import csv
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import recsys_core
from recsys_core import Reader, ReadOptions, RecsysError, Source, Text, limits, require_memory
from recsys_plugins.readers.folders import beside, starts_with

_BYTES_IN_A_CELL = 50


class Workbook(Reader):
    """An .xlsx workbook: its sheet of ratings, with the other sheets as side tables."""

    name = "xlsx"

    def find(self, path: Path) -> Source | None:
        found = starts_with(path, b"PK") and _is_workbook(path)
        return beside([path], path.parent) if found else None

    def table(self, source: Source, options: ReadOptions) -> list[recsys_core.Table]:
        from recsys_plugins.readers.delimited.blocks import block_table  # these load Arrow
        from recsys_plugins.readers.delimited.chunks import text_table

        with Text.of_file(path := source.ratings[0]).open() as stream:
            sheets = _sheets(stream, str(path))
        texts = [
            Text.of_bytes(own, path / title if len(sheets) > 1 else path)
            for title, own in sheets.items()
        ]
        as_saved = replace(options, separator=",")
        return [block_table([text], options) or text_table(text, as_saved) for text in texts]

    def text(self, stream: IO[bytes], name: str) -> bytes | None:
        """The only sheet that holds anything, as CSV."""
        if not _is_workbook(stream):
            return None
        if len(sheets := _sheets(stream, name)) > 1:
            raise RecsysError(f"{name}: it has several sheets ({', '.join(sheets)}). Keep one.")
        return next(iter(sheets.values()))


def _is_workbook(file: Path | IO[bytes]) -> bool:
    try:
        with zipfile.ZipFile(file) as archive:
            return "xl/workbook.xml" in archive.namelist()
    except zipfile.BadZipFile:
        return False


def _sheets(stream: IO[bytes], name: str) -> dict[str, bytes]:
    """The sheets that hold a table or, if none does, anything at all; each as CSV."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        _check_size(stream, name)
        stream.seek(0)
        book = CalamineWorkbook.from_filelike(stream)
        sheets = {
            title: book.get_sheet_by_name(title, load_merged_cells=True)
            for title in book.sheet_names
        }
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise RecsysError(f"{name}: cannot unpack it ({error}). Save it again.") from error
    filled = {title: sheet for title, sheet in sheets.items() if sheet.height}
    tables = {title: sheet for title, sheet in filled.items() if min(sheet.height, sheet.width) > 1}
    return {title: _as_csv(sheet) for title, sheet in (tables or filled).items()} or {"": b""}


def _check_size(stream: IO[bytes], name: str) -> None:
    """A sheet is held as a full grid, so one far cell can ask for any amount of memory."""
    with zipfile.ZipFile(stream) as archive:
        members = archive.infolist()
        limits.check_expansion(
            name, sum(m.compress_size for m in members), sum(m.file_size for m in members)
        )
        for member in (member for member in members if "worksheets/" in member.filename):
            xml = archive.read(member)
            far = set(re.findall(rb' r="([A-Z]{2,3})\d', xml)) or {b"Z"}
            width = max(
                sum((letter - 64) * 26**at for at, letter in enumerate(own[::-1])) for own in far
            )
            height = max(map(int, re.findall(rb' r="[A-Z]*(\d+)"', xml[-4096:])), default=0)
            require_memory(_BYTES_IN_A_CELL * width * height, f"reading a sheet of {name}")


def _as_csv(sheet: Any) -> bytes:
    rows = sheet.to_python(skip_empty_area=False)
    # A cell that is merged down some rows holds for each. One merged across is only a heading.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1] if top < len(rows) and left < len(rows[top]) else ():
            row[left] = rows[top][left]
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(map(_shown, rows))
    return text.getvalue().encode()


def _shown(row: list[Any]) -> Iterator[Any]:
    """A workbook holds every number as a float. Past 15 digits it has rounded them."""
    return (int(c) if type(c) is float and c.is_integer() and abs(c) < 1e15 else c for c in row)
