"""The bytes inside a file: plain, compressed or zipped."""

import io
import sys
import zlib
from collections.abc import Callable, Iterator
from importlib import import_module
from itertools import chain
from typing import IO, Any

from recsys_core.runtime.errors import RecsysError
from recsys_core.tables import limits

_ZSTD = "compression.zstd"
_COMPRESSIONS = {b"\x1f\x8b": "gzip", b"\xfd7zXZ\0": "lzma", b"\x28\xb5\x2f\xfd": _ZSTD}
_COMPRESSIONS |= {b"BZh%d1AY" % level: "bz2" for level in range(1, 10)}
_COMPRESSIONS |= {b"P*M\x18": _ZSTD}  # a skippable frame, with which pzstd starts
_ZIP = b"PK\x03\x04"
Unzip = Callable[[IO[bytes], str], bytes | None]
"""Gives the text in a zip of several files, such as a workbook, or None if it cannot."""


def pieces(stream: IO[bytes], name: str, size: int, unzip: Unzip | None) -> Iterator[bytes]:
    """The content in pieces of up to `size`, each as soon as it has arrived."""
    read = getattr(stream, "read1", stream.read)
    head = read(size)
    while any(magic.startswith(head) for magic in [_ZIP, *_COMPRESSIONS]) and (more := read(size)):
        head += more
    raw = chain([head], iter(lambda: read(size), b""))
    if head.startswith(_ZIP):
        whole = stream if stream.seekable() else io.BytesIO(b"".join(raw))
        return _guarded(_unzipped(whole, name, size, unzip), name)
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


def _decompressed(module: str, packed: _Replay, name: str, size: int) -> Iterator[bytes]:
    expanded = 0
    with import_module(module).open(io.BufferedReader(packed)) as stream:
        while piece := stream.read(size):
            expanded += len(piece)
            limits.check_expansion(name, packed.taken, expanded)
            yield piece


def _unzipped(stream: IO[bytes], name: str, size: int, unzip: Unzip | None) -> Iterator[bytes]:
    import zipfile

    with zipfile.ZipFile(stream) as archive:
        members = [m for m in archive.infolist() if not m.is_dir() and "__MACOSX" not in m.filename]
        packed = sum(member.compress_size for member in members)
        limits.check_expansion(name, packed, sum(member.file_size for member in members))
        if len(members) == 1:
            content: IO[bytes] = archive.open(members[0])
        elif unzip and (text := unzip(stream, name)) is not None:
            content = io.BytesIO(text)
        else:
            raise RecsysError(f"{name}: it holds {len(members)} files. Unpack it and name one.")
        yield from iter(lambda: content.read(size), b"")


def damage() -> tuple[type[Exception], ...]:
    """What the standard library raises for a broken, encrypted or unsupported archive."""
    import lzma
    import tarfile
    import zipfile

    archives = zipfile.BadZipFile, tarfile.TarError, NotImplementedError, RuntimeError
    # Some builds of Python lack Zstandard, so it is not imported for its error alone.
    zstd_error = getattr(sys.modules.get(_ZSTD), "ZstdError", ModuleNotFoundError)
    return OSError, EOFError, zlib.error, lzma.LZMAError, zstd_error, *archives


def _guarded(content: Iterator[bytes], name: str) -> Iterator[bytes]:
    try:
        yield from content
    except damage() as error:
        raise RecsysError(f"{name}: cannot unpack it ({error}). Save or fetch it again.") from error
