"""Text in blocks, where a `movie:` line gives the item of the rows below it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recsys_core import Array, Block, ReadOptions, RecsysError, Table, Text, columns, probe_table
from recsys_plugins.readers.delimited.chunks import Chunk, grouped, whole_records
from recsys_plugins.readers.delimited.layout import BLOCK_HEAD, block_layout
from recsys_plugins.readers.delimited.records import filled

_WORTH_COMPILING = 400 << 20  # bytes of text; for less, numba costs about as much as it saves


def block_table(texts: Sequence[Text], options: ReadOptions) -> Table | None:
    """One table from texts that share the layout of the first, if that is in blocks."""
    if not (layout := block_layout(texts[0].head())):
        return None
    name = texts[0].name if len(texts) == 1 else str(Path(texts[0].name).parent)
    if layout.header == ["user"] and len(texts) == 1:
        return probe_table(texts[0], options)

    size = sum(text.size() for text in texts)
    is_like_prize = (layout.separator, layout.width) == (",", 3)

    def parts(kind: type[_BlockChunk]) -> Iterator[_BlockChunk]:
        movie = ""
        for blocks in grouped(chain.from_iterable(map(_from_first_movie, texts))):
            yield kind(blocks, layout, False, movie)
            movie = _last_movie(blocks) or movie

    header = ["user", "item", "rating", "time"][: layout.width + 1]
    return Table(
        name,
        header,
        len(header),
        partial(parts, _PrizeChunk if is_like_prize and size >= _WORTH_COMPILING else _BlockChunk),
        size,
        layout.above,
        probe=layout.header == ["user"],
        encoding=lambda: texts[0].found,
        head=lambda: next(parts(_BlockChunk)),
    )


@dataclass(frozen=True)
class _BlockChunk(Chunk):
    movie: str
    """The block that is still open at its start."""

    def columns(self, wanted: Sequence[int]) -> list[pa.Array]:
        own = sorted({0, *(at - 1 for at in wanted if at > 1)})
        cells = dict(zip(own, super().columns(own), strict=True))
        heads, count = _heads(cells[0]), len(cells[0])
        names = [text.strip()[:-1] for text in columns.take(cells[0], heads).to_pylist()]
        lengths = np.diff(heads - np.arange(len(heads)), prepend=0, append=count - len(heads))
        codes = np.arange(len(lengths), dtype=np.int32).repeat(lengths)
        items = columns.Coded(columns.texts([self.movie, *names]), codes).arrow()
        rows = np.ones(count, bool)
        rows[heads] = False
        return [items if at == 1 else columns.kept(cells[max(at - 1, 0)], rows) for at in wanted]

    def place(self, row: int) -> str:
        [users] = super().columns([0])
        return super().place(int(np.delete(np.arange(len(users)), _heads(users))[row]))

    def cleaned(self, data: bytes) -> bytes:
        """A `movie:` line gets the cells that it lacks. One byte is far quicker to search for."""
        end = b"\n" if self.layout.colons_in_cells or b":\n" not in data else b""
        padding = self.layout.separator.encode() * (self.layout.width - 1)
        return super().cleaned(data).replace(b":" + end, b":" + padding + end)

    def fitted(self, cells: list[str]) -> list[str]:
        if BLOCK_HEAD.fullmatch(cells[0]) and filled(cells) == 1:
            return [cells[0].strip(), *[""] * (self.layout.width - 1)]
        return super().fitted(cells)


class _PrizeChunk(_BlockChunk):
    """Read by a kernel, unless it has a line that the Prize's files would not have."""

    def columns(self, wanted: Sequence[int]) -> list[pa.Array]:
        from recsys_plugins.readers.delimited.prize_rows import prize_columns  # it loads numba

        read = prize_columns(b"".join(block.data for block in self.blocks), self.movie)
        return [read[at] for at in wanted] if read else super().columns(wanted)


def _heads(users: pa.Array) -> Array:
    return np.flatnonzero(columns.mask(pc.ends_with(users, ":")))


def _from_first_movie(text: Text) -> Iterator[Block]:
    for at, block in enumerate(whole_records(text.blocks())):
        if at == 0 and not block.data[:20].split(b":\n")[0].isdigit():
            if not (layout := block_layout(block)):
                raise RecsysError(f"{block.place(0)}: a 'movie:' line must come first. Add it.")
            block = block.after(layout.skip)
        yield block


def _last_movie(blocks: Iterable[Block]) -> str:
    for data in reversed([block.data for block in blocks]):
        start = len(data)
        while (colon := data.rfind(b":", 0, start)) >= 0:
            start = data.rfind(b"\n", 0, colon) + 1
            if head := BLOCK_HEAD.fullmatch(data[start : data.index(b"\n", colon)].decode()):
                return head[1] or head[2]
    return ""
