"""The bytes inside a file: plain, compressed, zipped, or in a workbook."""

import io
import zlib
from collections.abc import Iterable, Iterator
from importlib import import_module
from itertools import chain
from typing import IO, Any

from recsys_core.runtime import limits
from recsys_core.runtime.errors import RecsysError

_COMPRESSIONS = {b"\x1f\x8b": "gzip", b"BZh91AY": "bz2", b"\xfd7zXZ\0": "lzma"}
_COMPRESSIONS |= {b"BZh%d1AY" % level: "bz2" for level in range(1, 9)}
_ZIP = b"PK\x03\x04"
WORKBOOK_MEMBER = "xl/workbook.xml"


def pieces(stream: IO[bytes], name: str, size: int) -> Iterator[bytes]:
    """The content in pieces of up to `size`, each as soon as it has arrived."""
    read = getattr(stream, "read1", stream.read)
    head = read(size)
    while any(magic.startswith(head) for magic in [_ZIP, *_COMPRESSIONS]) and (more := read(size)):
        head += more
    raw = chain([head], iter(lambda: read(size), b""))
    if head.startswith(_ZIP):
        return _guarded(_unzipped(stream if stream.seekable() else _joined(raw), name, size), name)
    for magic, module in _COMPRESSIONS.items():
        if head.startswith(magic):
            return _guarded(_decompressed(module, _Replay(raw), name, size), name)
    return raw


class _Replay(io.RawIOBase):
    """Pieces as a stream again, which counts what was taken from it."""

    def __init__(self, source: Iterator[bytes]) -> None:
        self.source, self.rest, self.taken = source, memoryview(b""), 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self.rest = self.rest or memoryview(next(self.source, b""))
        count = min(len(buffer), len(self.rest))
        buffer[:count], self.rest = self.rest[:count], self.rest[count:]
        self.taken += count
        return count


def _joined(raw: Iterable[bytes]) -> IO[bytes]:
    return io.BytesIO(b"".join(raw))


def _decompressed(module: str, packed: _Replay, name: str, size: int) -> Iterator[bytes]:
    expanded = 0
    with import_module(module).open(io.BufferedReader(packed)) as stream:
        while piece := stream.read(size):
            expanded += len(piece)
            limits.check_expansion(name, packed.taken, expanded)
            yield piece


def _unzipped(stream: IO[bytes], name: str, size: int) -> Iterator[bytes]:
    import zipfile

    with zipfile.ZipFile(stream) as archive:
        members = [m for m in archive.infolist() if not m.is_dir() and "__MACOSX" not in m.filename]
        packed = sum(member.compress_size for member in members)
        limits.check_expansion(name, packed, sum(member.file_size for member in members))
        if WORKBOOK_MEMBER in archive.namelist():
            sheet = io.BytesIO(_sheet(stream, name))
            yield from iter(lambda: sheet.read(size), b"")
        elif len(members) == 1:
            with archive.open(members[0]) as member:
                yield from iter(lambda: member.read(size), b"")
        else:
            raise RecsysError(f"{name}: it holds {len(members)} files. Unpack it and name one.")


def _sheet(stream: IO[bytes], name: str) -> bytes:
    """A workbook's table, as CSV."""
    import pandas as pd
    from python_calamine import CalamineError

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
    text: str = tables[chosen[0]].to_csv(header=False, index=False) if chosen else ""
    return text.encode()


def damage() -> tuple[type[Exception], ...]:
    """What the standard library raises for a broken, encrypted or unsupported archive."""
    import lzma
    import tarfile
    import zipfile

    archives = zipfile.BadZipFile, tarfile.TarError, NotImplementedError, RuntimeError
    return OSError, EOFError, zlib.error, lzma.LZMAError, *archives


def _guarded(content: Iterator[bytes], name: str) -> Iterator[bytes]:
    try:
        yield from content
    except damage() as error:
        raise RecsysError(f"{name}: cannot unpack it ({error}). Save or fetch it again.") from error
