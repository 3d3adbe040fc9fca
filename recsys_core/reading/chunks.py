"""Blocks of delimited text as Arrow tables of strings, with a way back to each row's line."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
from pyarrow import csv

from recsys_core.reading.layout import BLOCK_HEAD, UNIT, Layout, checked_records, filled, sniff
from recsys_core.reading.text import BLOCK_BYTES, Block, file_blocks
from recsys_core.runtime.errors import RecsysError, quoted

_SPACED_QUOTE = re.compile(rb'(?m)(^|[,;|\t]) +"')


@dataclass(frozen=True)
class Chunk:
    """Rows to parse in one go: part of a large file, or several small files."""

    blocks: list[Block]
    layout: Layout

    @property
    def size(self) -> int:
        return sum(len(block.data) for block in self.blocks)

    def table(self, columns: Sequence[int]) -> list[pa.Array]:
        """These columns as strings. Blank rows may remain, as rows of blank cells."""
        data = b"".join(block.data for block in self.blocks)
        with suppress(pa.ArrowInvalid):
            table = _parse(self._cleaned(data), self.layout, columns)
            if b'"' not in data or len(table[0]) == data.count(b"\n"):
                return table
        # A row is ragged, or a quote may have joined lines. Only now pay for a careful reading.
        rows = [cells for _, cells in self.rows()]
        return [pa.array([cells[at] for cells in rows], pa.string()) for at in columns]

    def _cleaned(self, data: bytes) -> bytes:
        separator, width = self.layout.separator, self.layout.width
        if separator == " ":
            data = re.sub(rb"(?m)^ +| +$| +(?= )", b"", data)
        if self.layout.blocks:
            # A `movie:` line gets the cells that it lacks. One byte is far quicker to search for.
            end = b"\n" if self.layout.colons_in_cells or b":\n" not in data else b""
            data = data.replace(b":" + end, b":" + separator.encode() * (width - 1) + end)
        if b'"' in data and b' "' in data:
            data = _SPACED_QUOTE.sub(rb'\1"', data)
        return data

    def rows(self) -> Iterator[tuple[str, list[str]]]:
        """Each row's place and cells. This is slow, and raises on a row of the wrong length."""
        width = self.layout.width
        for block in self.blocks:
            for offset, cells in checked_records(block, self.layout.separator):
                if self.layout.blocks and BLOCK_HEAD.fullmatch(cells[0]) and filled(cells) == 1:
                    cells = [cells[0], *[""] * (width - 1)]
                elif len(cells) < width or filled(cells[width:]):
                    raise RecsysError(
                        f"{block.place(offset)}: {quoted(self.layout.separator.join(cells))} has "
                        f"{len(cells)} of the table's {width} fields. Correct or remove the line."
                    )
                yield block.place(offset), cells

    def place(self, test: Callable[[list[str]], bool]) -> str | None:
        """Where the first row that passes the test stands."""
        return next((place for place, cells in self.rows() if test(cells)), None)


def _parse(data: bytes, layout: Layout, columns: Sequence[int]) -> list[pa.Array]:
    separator, width, stride = layout.separator, layout.width, 1
    if separator == "::":
        # Splitting on one colon spares a pass over the text, unless the cells hold colons.
        if layout.colons_in_cells:
            data, separator = data.replace(b"::", UNIT.encode()), UNIT
        else:
            separator, width, stride = ":", 2 * width - 1, 2
    names = [str(at * stride) for at in columns]
    quotes = layout.separator != "::" and b'"' in data
    table = csv.read_csv(
        pa.BufferReader(data),
        csv.ReadOptions(
            column_names=list(map(str, range(width))), use_threads=False, block_size=len(data) + 1
        ),
        csv.ParseOptions(delimiter=separator, quote_char=quotes and '"', newlines_in_values=quotes),
        csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()), include_columns=names, check_utf8=False
        ),
    )
    return [
        column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in table
    ]


def file_chunks(paths: Sequence[Path], layout: Layout) -> Iterator[Chunk]:
    """The rows of files that share the layout of the first."""
    blocks: list[Block] = []
    size = 0
    for path in paths:
        for at, block in enumerate(_whole_records(file_blocks(path))):
            if at == 0 and not (layout.blocks and block.data[:20].split(b":\n")[0].isdigit()):
                block = block.after(layout.skip if path == paths[0] else _lines_above(block))
            blocks.append(block)
            size += len(block.data)
            if size >= BLOCK_BYTES // 2:
                yield Chunk(blocks, layout)
                blocks, size = [], 0
    if size:
        yield Chunk(blocks, layout)


def _lines_above(block: Block) -> int:
    layout = sniff(block)
    if not layout.blocks:
        raise RecsysError(f"{block.place(0)}: a 'movie:' line must come first. Add it.")
    return layout.skip


def _whole_records(blocks: Iterable[Block]) -> Iterator[Block]:
    """Move each cut between blocks out of any quoted cell that spans lines."""
    held = None
    for block in blocks:
        block = held.joined(block) if held else block
        held, data = None, block.data
        opening = data.rfind(b'"')
        if opening >= 0 and data.count(b'"') % 2:
            cut, odd = len(data), 1
            while odd and cut > max(0, len(data) - (1 << 20)):
                start = data.rfind(b"\n", 0, cut - 1) + 1
                cut, odd = start, (odd + data.count(b'"', start, cut)) % 2
            if not odd and cut:
                held = Block(data[cut:], block.name, block.line + data.count(b"\n", 0, cut))
                block = Block(data[:cut], block.name, block.line)
        yield block
    if held:
        yield held
