"""Archives as downloaded, unpacked into a folder that they cannot leave."""

import shutil
import tarfile
import zipfile
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import IO

from recsys_core.runtime.errors import RecsysError, quoted
from recsys_core.runtime.feedback import track
from recsys_core.tables import limits
from recsys_core.tables.unpacking import damage


def is_archive(path: Path) -> bool:
    """Whether the file is a zip or a tar. An office document is a zip too, but is one table."""
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                return "[Content_Types].xml" not in archive.namelist()
        with tarfile.open(path) as tar:
            return tar.next() is not None
    except damage():
        return False


def unpack(path: Path, folder: Path) -> Path:
    """Unpack plain files only. Returns the folder inside any wrapping folders."""
    _extract(path, folder)
    return _content(folder)


def _content(folder: Path) -> Path:
    entries = [entry for entry in folder.iterdir() if not entry.name.startswith((".", "__MACOSX"))]
    return _content(entries[0]) if len(entries) == 1 and entries[0].is_dir() else folder


def _extract(path: Path, folder: Path) -> None:
    packed, expanded = path.stat().st_size, 0
    try:
        for count, (name, size, stream) in enumerate(track(_members(path), "Unpacking"), 1):
            if count > limits.ARCHIVE_MEMBERS:
                raise RecsysError(f"{path}: over {limits.ARCHIVE_MEMBERS:,} files. Unpack it.")
            limits.check_expansion(path, packed, expanded := expanded + size)
            inside = PureWindowsPath(name)  # it knows both kinds of slash, and drives
            if inside.anchor or ".." in inside.parts or ":" in name:
                raise RecsysError(
                    f"{path}: {quoted(name)} points outside the archive. Get a clean copy."
                )
            if stream:
                target = folder.joinpath(*inside.parts)
                target.parent.mkdir(parents=True, exist_ok=True)
                with target.open("wb") as out:
                    shutil.copyfileobj(stream, out)
    except damage() as error:
        raise RecsysError(
            f"{path}: cannot unpack it ({error}). Fetch it again, or make room."
        ) from error


def _members(path: Path) -> Iterator[tuple[str, int, IO[bytes] | None]]:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            for entry in archive.infolist():
                yield (
                    entry.filename,
                    entry.file_size,
                    None if entry.is_dir() else archive.open(entry),
                )
    else:
        with tarfile.open(path) as tar:
            for member in tar:
                yield member.name, member.size, tar.extractfile(member) if member.isfile() else None
