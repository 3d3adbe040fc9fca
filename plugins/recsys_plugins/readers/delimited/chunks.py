"""Blocks of delimited text as Arrow tables of strings, with a way back to each row's line."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import pyarrow as pa
from pyarrow import csv

from recsys_core import Block, ReadOptions, RecsysError, Table, Text, columns, quoted
from recsys_plugins.readers.delimited.layout import UNIT, Layout, checked_records, filled, sniff

_CHUNK_BYTES = 4 << 20
_SPACED_QUOTE = re.compile(rb'(?m)(^|[,;|\t]) +"')


def text_table(text: Text, options: ReadOptions, layout: Layout | None = None) -> Table:
    """The table in a delimited text, with the layout given or else the one that it shows."""
    found = layout or sniff(text.head(), options.columns)

    def parts() -> Iterator[Chunk]:
        blocks = enumerate(whole_records(text.blocks()))
        rows = (block if at else block.after(found.skip) for at, block in blocks)
        return (Chunk(group, found, options.side) for group in grouped(rows))

    return Table(text.name, found.header, found.width, parts, text.size(), found.above)


@dataclass(frozen=True)
class Chunk:
    """A `TablePart` of rows to parse in one go: part of a large file, or several small files."""

    blocks: list[Block]
    layout: Layout
    loose: bool
    """Whether a row may lack its last cells, or have separators in its last one."""

    @property
    def size(self) -> int:
        """In bytes."""
        return sum(len(block.data) for block in self.blocks)

    def columns(self, wanted: Sequence[int]) -> list[pa.Array]:
        """These columns as strings. Blank rows remain, unless their lines are empty."""
        data = b"".join(block.data for block in self.blocks)
        with suppress(pa.ArrowInvalid):
            table = _parse(self.cleaned(data), self.layout, wanted)
            if b'"' not in data or len(table[0]) == data.count(b"\n"):
                return table
        # A row is ragged, or a quote may have joined lines. Only now pay for a careful reading.
        rows = [cells for _, cells in self._rows()]
        return [columns.texts([cells[at] for cells in rows]) for at in wanted]

    def place(self, row: int) -> str:
        """Found by reading carefully up to that row."""
        return next(islice(self._rows(), row, None))[0]

    def cleaned(self, data: bytes) -> bytes:
        """The text without the spaces that Arrow would take for cells or for text."""
        if self.layout.separator == " ":
            data = re.sub(rb"(?m)^ +| +$| +(?= )", b"", data)
        if b'"' in data and b' "' in data:
            data = _SPACED_QUOTE.sub(rb'\1"', data)
        return data

    def fitted(self, cells: list[str]) -> list[str]:
        """A row with the table's number of cells, if it can be mended."""
        last = self.layout.width - 1
        while len(cells) > last + 1 and not cells[-1].strip():
            cells = cells[:-1]
        if self.loose and len(cells) > last:
            return [*cells[:last], self.layout.separator.join(cells[last:])]
        short = (self.loose and len(cells) > 1) or not filled(cells)
        return cells + [""] * (last + 1 - len(cells)) if short else cells

    def _rows(self) -> Iterator[tuple[str, list[str]]]:
        separator, width = self.layout.separator, self.layout.width
        for block in self.blocks:
            for offset, cells in checked_records(block, separator, keep_spaces=self.loose):
                if len(cells := self.fitted(cells)) != width:
                    raise RecsysError(
                        f"{block.place(offset)}: {quoted(separator.join(cells))} has "
                        f"{len(cells)} of the table's {width} fields. Correct or remove the line."
                    )
                yield block.place(offset), cells


def _parse(data: bytes, layout: Layout, wanted: Sequence[int]) -> list[pa.Array]:
    separator, width, stride = layout.separator, layout.width, 1
    if separator == "::":
        # Splitting on one colon spares a pass over the text, unless the cells hold colons.
        if layout.colons_in_cells:
            data, separator = data.replace(b"::", UNIT.encode()), UNIT
        else:
            separator, width, stride = ":", 2 * width - 1, 2
    names = [str(at * stride) for at in wanted]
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


def grouped(blocks: Iterable[Block]) -> Iterator[list[Block]]:
    """Blocks in groups that are worth a task: small files go together."""
    group, size = [], 0
    for block in blocks:
        group.append(block)
        if (size := size + len(block.data)) >= _CHUNK_BYTES:
            yield group
            group, size = [], 0
    if size:
        yield group


def whole_records(blocks: Iterable[Block]) -> Iterator[Block]:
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
