"""Blocks of delimited text as Arrow tables of strings, with a way back to each row's line."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from recsys_core import Block, ReadOptions, RecsysError, Table, Text, columns, quoted
from recsys_plugins.readers.delimited.layout import Layout, sniff
from recsys_plugins.readers.delimited.records import filled, records, spaces_outside_quotes

_CHUNK_BYTES = 4 << 20
_UNIT = "\x1f"  # stands in for `::`, as Arrow takes one character
_AS_TEXT = {b'="': (r'^="(.*)"$', r"\1"), b"'": (r"^'('*\s*[-+=@])", r"\1")}
"""A spreadsheet's two ways to keep a cell as text: the sign of each, and how to take it off."""


def text_table(text: Text, options: ReadOptions, layout: Layout | None = None) -> Table:
    """The table in a delimited text, with the layout given or else the one that it shows."""
    found = layout or sniff(text.head(), options)

    def rows(size: int | None = None) -> Iterator[Block]:
        blocks = enumerate(whole_records(text.blocks(size)))
        return (block if at else block.after(found.skip) for at, block in blocks)

    return Table(
        text.name,
        found.header,
        found.width,
        lambda: (Chunk(group, found, options.side) for group in grouped(rows())),
        text.size(),
        found.above,
        encoding=lambda: text.found,
        head=lambda: _Head(list(islice(rows(1 << 18), 1)), found, True),
    )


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
        if not (read := self._quickly(data, wanted)):
            rows = [cells for _, cells in self._rows()]
            read = [columns.texts([cells[at] for cells in rows]) for at in wanted]
        for sign, (pattern, bare) in _AS_TEXT.items():
            if sign[:1] in data and re.search(
                re.escape(sign) + (rb"'*\s*[-+=@]" if sign == b"'" else b""), data
            ):
                read = [
                    pc.replace_substring_regex(own, pattern, bare, max_replacements=1)
                    for own in read
                ]
        return read

    def _quickly(self, data: bytes, wanted: Sequence[int]) -> list[pa.Array] | None:
        """By Arrow, unless a row is ragged, or a quote may be escaped, be text or join lines."""
        quote, edge = self.layout.quote.encode(), re.escape(self.layout.separator.encode())
        quotes = quote in data and self.layout.separator != "::"
        if quotes and b"\\" + quote in data:
            return None
        if (
            quotes
            and (self.loose or edge == b"\\\t")
            and re.search(rb'(?<![^%s\n])"[^"\n]+"[^%s"\n]' % (edge, edge), data)
        ):
            return None
        with suppress(pa.ArrowInvalid):
            read = _parse(self.cleaned(data), self.layout, wanted)
            if not quotes or len(read[0]) == data.count(b"\n"):
                return read
        return None

    def place(self, row: int) -> str:
        """Found by reading carefully up to that row."""
        return next(islice(self._rows(), row, None))[0]

    def cleaned(self, data: bytes) -> bytes:
        """The text without the spaces that Arrow would take for cells or for text."""
        if self.layout.separator == " ":
            data = re.sub(rb"(?m)^ +| +$| +(?= )", b"", data)
        elif b'"' in data and (b' "' in data or b'" ' in data) and self._double_quotes:
            data = re.sub(spaces_outside_quotes(self.layout.separator).encode(), rb"\1", data)
        return data

    @property
    def _double_quotes(self) -> bool:
        return self.layout.quote == '"' and self.layout.separator != "::"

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
            for offset, cells in records(block, separator, self.layout.quote):
                if len(cells := self.fitted(cells)) != width:
                    raise RecsysError(
                        f"{block.place(offset)}: {quoted(separator.join(cells))} has "
                        f"{len(cells)} of the table's {width} fields. Correct or remove the line."
                    )
                yield block.place(offset), cells


class _Head(Chunk):
    """The first rows, as evidence. One of the wrong length is left for the reading to refuse."""

    def fitted(self, cells: list[str]) -> list[str]:
        return [*cells, *[""] * self.layout.width][: self.layout.width]


def _parse(data: bytes, layout: Layout, wanted: Sequence[int]) -> list[pa.Array]:
    separator, width, stride = layout.separator, layout.width, 1
    if separator == "::":
        # Splitting on one colon spares a pass over the text, unless the cells hold colons.
        if layout.colons_in_cells:
            data, separator = data.replace(b"::", _UNIT.encode()), _UNIT
        else:
            separator, width, stride = ":", 2 * width - 1, 2
    names = [str(at * stride) for at in wanted]
    quotes = layout.separator != "::" and layout.quote.encode() in data
    table = csv.read_csv(
        pa.BufferReader(data),
        csv.ReadOptions(
            column_names=list(map(str, range(width))), use_threads=False, block_size=len(data) + 1
        ),
        csv.ParseOptions(
            delimiter=separator, quote_char=quotes and layout.quote, newlines_in_values=quotes
        ),
        csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()), include_columns=names, check_utf8=False
        ),
    )
    return list(map(columns.whole, table))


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
