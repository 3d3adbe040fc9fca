"""Any file or stream as blocks of whole UTF-8 lines, each of which knows its place."""

import codecs
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from io import BufferedReader, BytesIO
from pathlib import Path
from typing import IO

import numpy as np

from recsys_core.runtime.errors import RecsysError
from recsys_core.tables import limits
from recsys_core.tables.unpacking import Unzip, pieces

BLOCK_BYTES = 8 << 20


@dataclass(frozen=True)
class Block:
    """Whole lines, each ending in a line feed. The first is line `line` of `name`."""

    data: bytes
    name: str
    line: int

    def place(self, offset: int) -> str:
        """Where a line stands, for a message."""
        return f"{self.name}, line {self.line + offset}"

    def after(self, lines: int) -> "Block":
        """Without the first lines."""
        rest = self.data.split(b"\n", lines)[-1] if lines else self.data
        return Block(rest, self.name, self.line + lines)

    def joined(self, following: "Block") -> "Block":
        """With the next block added."""
        return Block(self.data + following.data, self.name, self.line)


def open_file(path: Path) -> BufferedReader:
    """Open a regular file, or say why not."""
    if path.exists() and not (path.is_file() or path.is_dir()):
        raise RecsysError(
            f"{path}: a pipe or a device, which cannot be read twice. Save it as a file."
        )
    try:
        return path.open("rb")
    except OSError as error:
        raise RecsysError(f"{path}: cannot read it ({error.strerror}). Check the path.") from error


@dataclass(frozen=True)
class Text:
    """A file, compressed or not, or some bytes, to be read as lines from the start at any time."""

    name: str
    open: Callable[[], IO[bytes]]
    size: Callable[[], int]
    """In bytes, as it is stored."""
    unzip: Unzip | None = None

    @classmethod
    def of_file(cls, path: Path, unzip: Unzip | None = None) -> "Text":
        """Nothing is read yet."""
        return cls(str(path), partial(open_file, path), lambda: path.stat().st_size, unzip)

    @classmethod
    def of_bytes(cls, data: bytes, name: object) -> "Text":
        """For text that a reader has made, such as that of a sheet."""
        return cls(str(name), partial(BytesIO, data), lambda: len(data))

    def blocks(self, size: int | None = None) -> Iterator[Block]:
        """All of the lines, about `size` bytes at a time."""
        with self.open() as stream:
            yield from stream_blocks(stream, self.name, size or BLOCK_BYTES, self.unzip)

    def head(self) -> Block:
        """Enough of the lines to tell their format."""
        return next(self.blocks(1 << 16), Block(b"", self.name, 1))

    def whole(self) -> Block:
        """All of the lines as one block."""
        return Block(b"".join(block.data for block in self.blocks()), self.name, 1)


def stream_blocks(stream: IO[bytes], name: str, size: int, unzip: Unzip | None) -> Iterator[Block]:
    """Yield the lines that have arrived, without waiting for more."""
    line, rest, after_return = 1, b"", False
    try:
        for piece in _utf8(pieces(stream, name, size, unzip)):
            if after_return:
                piece = piece.removeprefix(b"\n")
            after_return = piece.endswith(b"\r")
            if b"\r" in piece:
                piece = piece.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            cut = piece.rfind(b"\n") + 1
            whole = b"".join([rest, memoryview(piece)[:cut]]) if cut else b""
            rest = piece[cut:] if cut else rest + piece
            block = _checked(Block(whole, name, line))
            line += int(np.count_nonzero(np.frombuffer(whole, np.uint8) == 10))
            _checked(Block(rest, name, line))
            if whole:
                yield block
    except UnicodeDecodeError as error:
        line += error.object.count(b"\n", 0, error.start)
        raise RecsysError(
            f"{name}, line {line}: this is not {error.encoding} text, as the lines above are. "
            "Save the whole file as UTF-8."
        ) from error
    if rest:
        yield Block(rest + b"\n", name, line)


def _checked(block: Block) -> Block:
    data, start = block.data, 0
    while len(data) - start > limits.LINE_BYTES:
        end = data.rfind(b"\n", start, start + limits.LINE_BYTES + 1)
        if end < 0:
            place = block.place(data.count(b"\n", 0, start))
            raise RecsysError(f"{place}: it is over the limit of 1 MB. Put one row on each line.")
        start = end + 1
    if (start := data.find(b"\0")) >= 0:
        place = block.place(data.count(b"\n", 0, start))
        raise RecsysError(f"{place}: this is not text. Save it as UTF-8 CSV, .xlsx or Parquet.")
    return block


def _utf8(source: Iterator[bytes]) -> Iterator[bytes]:
    """ASCII passes untouched. The first lines that are not ASCII settle the encoding."""
    for head in source:
        if head.isascii():
            yield head
            continue
        while (
            not (lines := head[: max(head.rfind(b"\n"), head.rfind(b"\r")) + 1]) or lines.isascii()
        ):
            if len(head) > 2 * BLOCK_BYTES or not (more := next(source, b"")):
                lines = head
                break
            head += more
        decoder = codecs.getincrementaldecoder(_encoding(lines))()
        yield decoder.decode(head).removeprefix("\ufeff").encode()
        yield from (text.encode() for piece in source if (text := decoder.decode(piece)))
        yield decoder.decode(b"", final=True).encode()


def _encoding(lines: bytes) -> str:
    from bs4.dammit import UnicodeDammit

    even = lines + b"\0" * (len(lines) % 2)  # UTF-16's line feed has a second byte
    found = UnicodeDammit(even, user_encodings=["utf-8", "windows-1252"]).original_encoding
    return found or "utf-8"
