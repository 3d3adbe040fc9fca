"""Any file or stream as blocks of whole UTF-8 lines, each of which knows its place."""

import codecs
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from io import BufferedReader, BytesIO
from itertools import islice
from pathlib import Path
from typing import IO

import numpy as np

from recsys_core.runtime.errors import Option, RecsysError
from recsys_core.tables import limits
from recsys_core.tables.unpacking import Unzip, pieces

BLOCK_BYTES = 8 << 20
_ENCODINGS = ("utf-8", "utf-16", "cp1252", "cp1251", "cp1253", "cp932", "gb18030", "cp949")
_LEAST_CONFIDENCE = 0.03  # below it, a lone accent is as often taken for Russian or Greek


@dataclass(frozen=True)
class Block:
    """Whole lines, each ending in a line feed. The first is line `line` of `name`."""

    data: bytes
    name: str
    line: int

    def place(self, offset: int) -> str:
        """Where a line stands, for a message."""
        return f"{self.name}, line {self.line + offset}"

    def after(self, lines: int) -> Block:
        """Without the first lines."""
        rest = self.data.split(b"\n", lines)[-1] if lines else self.data
        return Block(rest, self.name, self.line + lines)

    def joined(self, following: Block) -> Block:
        """With the next block added."""
        return Block(self.data + following.data, self.name, self.line)


def open_file(path: Path) -> BufferedReader:
    """Open a regular file, or say why not."""
    if not path.is_file() and path.exists() and not path.is_dir():
        raise RecsysError(
            f"{path}: a pipe or a device, which cannot be read twice. Save it as a file."
        )
    try:
        return path.open("rb")
    except OSError as error:
        raise RecsysError(f"{path}: cannot read it ({error.strerror}). Check the path.") from error


@dataclass
class Text:
    """A file, compressed or not, or a stream, to be read as lines from its start."""

    name: str
    open: Callable[[], IO[bytes]]
    size: Callable[[], int] = lambda: 0
    """In bytes, as it is stored."""
    encoding: str | None = None
    """Of text that is not UTF-8. Without it, the first such lines tell."""
    unzip: Unzip | None = None
    found: str | None = None
    """The encoding in which it was last read, unless that was UTF-8."""

    @classmethod
    def of_file(cls, path: Path, encoding: str | None = None, unzip: Unzip | None = None) -> Text:
        """Nothing is read yet."""
        return cls(
            str(path), partial(open_file, path), lambda: path.stat().st_size, encoding, unzip
        )

    @classmethod
    def of_bytes(cls, data: bytes, name: object, encoding: str | None = None) -> Text:
        """For text that a reader has made or unpacked, such as that of a sheet."""
        return cls(str(name), partial(BytesIO, data), lambda: len(data), encoding)

    def blocks(self, size: int | None = None) -> Iterator[Block]:
        """The lines that have arrived, up to about `size` bytes at a time, without waiting."""
        return _lines(self._utf8(size or BLOCK_BYTES), self.name)

    def head(self, size: int = 1 << 16) -> Block:
        """Enough of the lines to tell their format."""
        return next(self.blocks(size), Block(b"", self.name, 1))

    def whole(self) -> Block:
        """All of the lines as one block."""
        return Block(b"".join(block.data for block in self.blocks()), self.name, 1)

    def pieces(self, size: int = BLOCK_BYTES) -> Iterator[bytes]:
        """As UTF-8, for a format that need not have lines."""
        try:
            yield from self._utf8(size)
        except UnicodeDecodeError as error:
            raise RecsysError(f"{self.name}: {_undecodable(error)}") from error

    def _utf8(self, size: int) -> Iterator[bytes]:
        """ASCII passes untouched. The first lines that are not ASCII settle the encoding."""
        with self.open() as stream:
            source = pieces(stream, self.name, size, self.unzip)
            for head in source:
                if head.isascii():
                    yield head
                    continue
                while not (lines := _whole_lines(head)) or lines.isascii():
                    if len(head) > 2 * BLOCK_BYTES or not (more := next(source, b"")):
                        lines = head
                        break
                    head += more
                encoding = _encoding(lines, self.encoding)
                self.found = None if encoding == "utf-8" else encoding
                decoder = codecs.getincrementaldecoder(encoding)()
                yield decoder.decode(head).removeprefix("\ufeff").encode()
                yield from (text.encode() for piece in source if (text := decoder.decode(piece)))
                yield decoder.decode(b"", final=True).encode()


def _lines(source: Iterator[bytes], name: str) -> Iterator[Block]:
    line, rest, after_return = 1, b"", False
    try:
        for piece in source:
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
        raise RecsysError(f"{name}, line {line}: {_undecodable(error)}") from error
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


def _whole_lines(data: bytes) -> bytes:
    return data[: max(data.rfind(b"\n"), data.rfind(b"\r")) + 1]


def _encoding(lines: bytes, given: str | None) -> str:
    import chardet

    if not lines.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        # Ids and numbers would drown the few cells that tell.
        cells = re.finditer(rb"[^\s,;\x80-\xff]{0,20}[\x80-\xff][^,;\t\r\n]*", _telling(lines))
        lines = b"\n".join(cell[0] for cell in islice(cells, 2000))
    guess = chardet.detect(lines, include_encodings=_ENCODINGS)
    found = codecs.lookup(guess["encoding"] or "cp1252").name.removesuffix("-sig")
    if found.startswith("utf"):
        return found
    return given or (found if guess["confidence"] >= _LEAST_CONFIDENCE else "cp1252")


def _telling(lines: bytes) -> bytes:
    return b"\n".join(islice((line for line in BytesIO(lines) if not line.isascii()), 2000))


def _undecodable(error: UnicodeDecodeError) -> str:
    remedy = f"Save the whole file as UTF-8, or give {Option('encoding')}."
    return f"this is not text in the encoding that the rest seems to have. {remedy}"
