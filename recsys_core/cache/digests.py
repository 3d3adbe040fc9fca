"""Digests of values and of files, from which cache keys are made."""

import hashlib
import marshal
import os
import time
from collections.abc import Callable, Sequence
from itertools import chain
from pathlib import Path

from recsys_core.cache.store import Cache, digest_of
from recsys_core.data.arrays import map_spans
from recsys_core.models.packing import Packer
from recsys_core.runtime.errors import RecsysError
from recsys_core.tables.text import open_file

_SETTLED_SECONDS = 2  # a file's times are coarse: a later edit within this might not show
_SMALL_BYTES, _TINY_BYTES = 4 << 20, 1 << 16


def value_digest(value: object) -> str:
    """A digest of anything that can be cached, such as a `Dataset`."""
    packer = Packer({"value": value})
    digest = hashlib.sha256(digest_of(packer.trees).encode())
    for array in packer.arrays.values():
        digest.update(str((array.dtype, array.shape)).encode())
        digest.update(array.ravel().data)
    return digest.hexdigest()


class FileDigest:
    """The digest of some files' content, which can tell later whether it still describes them."""

    def __init__(self, paths: Sequence[Path], cache: Cache) -> None:
        self._paths, self._marks = paths, file_marks(paths)
        changed = max((mark[-1] for mark in self._marks), default=0) / 1e9
        self._settled = os.name != "nt" and time.time() - changed > _SETTLED_SECONDS
        # That of large files is remembered while their metadata stands.
        kept = self._settled and sum(mark[0] for mark in self._marks) > _SMALL_BYTES
        key = hashlib.sha256(marshal.dumps(self._marks, 2)).hexdigest() if kept else None
        self.digest = cache.fetch("digest", key, str, self._computed)

    def stands(self) -> bool:
        """Whether the files are as they were, and have been so in between."""
        if (marks := file_marks(self._paths)) == self._marks and self._settled:
            return True
        # Merely opening a file can move its ctime, as SQLite does when it sets the owner.
        same = [mark[:-1] for mark in marks] == [mark[:-1] for mark in self._marks]
        return same and self._computed() == self.digest

    def checked[T](self, read: Callable[[], T], name: object) -> T:
        """What `read` makes of the files, provided that it saw the bytes which were digested."""
        value = read()
        if not self.stands():
            raise RecsysError(f"{name}: it changed while it was in use. Run this again.")
        return value

    def _computed(self) -> str:
        paths = self._paths
        mean_bytes = sum(mark[0] for mark in self._marks) // max(len(paths), 1)
        if mean_bytes < _TINY_BYTES:  # threads would lose more to the GIL than they gain
            return digest_of(*map(_hashed, paths))
        in_a_task = max(_SMALL_BYTES // mean_bytes, 1)
        groups = map_spans(lambda span: list(map(_hashed, paths[span])), len(paths), in_a_task)
        return digest_of(*chain.from_iterable(groups))


def files_in(path: Path) -> list[Path]:
    """The file, or those in a folder that holds one table in parts."""
    return sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]


def file_marks(paths: Sequence[Path]) -> list[tuple[int, ...]]:
    """Each file's size, identity and times, which change when it does."""
    try:
        stats = map(os.stat, paths)
        return [(s.st_size, s.st_dev, s.st_ino, s.st_mtime_ns, s.st_ctime_ns) for s in stats]
    except OSError as error:
        raise RecsysError(f"{error.filename}: {error.strerror}. Check the path.") from error


def _hashed(path: Path) -> str:
    with open_file(path) as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
