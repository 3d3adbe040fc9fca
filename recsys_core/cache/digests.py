"""Digests of values and of files, from which cache keys are made."""

import hashlib
import marshal
import os
import time
from collections.abc import Sequence
from pathlib import Path

from recsys_core.cache.store import Cache, digest_of
from recsys_core.models.packing import Packer
from recsys_core.runtime.errors import RecsysError
from recsys_core.runtime.threads import thread_map
from recsys_core.tables.text import open_file

_SETTLED_SECONDS = 2  # a file's times are coarse: a later edit within this might not show
_SMALL_BYTES = 4 << 20


def value_digest(value: object) -> str:
    """A digest of anything that can be cached, such as a `Dataset`."""
    packer = Packer({"value": value})
    digest = hashlib.sha256(digest_of(packer.trees).encode())
    for array in packer.arrays.values():
        digest.update(str((array.dtype, array.shape)).encode())
        digest.update(array.ravel().data)
    return digest.hexdigest()


def file_digest(paths: Sequence[Path], cache: Cache) -> str:
    """A digest of these files' content. It is remembered while their metadata stands."""
    try:
        stats = [os.stat(path) for path in paths]  # noqa: PTH116 - twice as quick
    except OSError as error:
        raise RecsysError(f"{error.filename}: {error.strerror}. Check the path.") from error
    marks = [(s.st_dev, s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in stats]
    changed = max((s.st_ctime for s in stats), default=0)
    lasting = os.name != "nt" and time.time() - changed > _SETTLED_SECONDS
    large = sum(s.st_size for s in stats) > _SMALL_BYTES
    key = hashlib.sha256(marshal.dumps(marks, 2)).hexdigest() if lasting and large else None
    return cache.fetch("digest", key, str, lambda: digest_of(*thread_map(_hashed, paths)))


def _hashed(path: Path) -> str:
    with open_file(path) as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
