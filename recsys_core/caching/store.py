"""The cache. It only saves time: whatever goes wrong here, the result is computed instead."""

import hashlib
import json
import marshal
import os
import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from recsys_core.models.packing import Unpacker, pack, read_manifest
from recsys_core.plugins.registry import Registry
from recsys_core.reading.text import open_file
from recsys_core.runtime.atomic import replacing
from recsys_core.runtime.errors import RecsysError
from recsys_core.runtime.feedback import log
from recsys_core.runtime.threads import thread_map

T = TypeVar("T")

_OURS = re.compile(r"([a-z]+)-[0-9a-f]{32}\.(npz|ml-[\w-]+\.zip)(\.[0-9a-f]{8}\.draft)?")
_LOCK = re.compile(r"[a-z]+-[0-9a-f]{2}\.lock")
_DEFAULT_GB, _MOST_FILES = 10, 2000
_STALE_SECONDS = 3600
_SETTLED_SECONDS = 2  # a file's times are coarse: a later edit within this might not show
_SMALL_BYTES = 4 << 20


def digest_of(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, default=str, sort_keys=True).encode()).hexdigest()[:32]


def cache_folder(given: str | Path | None) -> Path:
    """The folder given, or else `RECSYS_CACHE_DIR`, `./caches` or the user's cache folder."""
    given = given or os.environ.get("RECSYS_CACHE_DIR")
    if not given and not Path("caches").is_dir():
        import platformdirs

        given = platformdirs.user_cache_path()
    # Unlike Path's, this does not raise for a user without a home.
    return Path(os.path.expanduser(given or "caches"), "recsys")  # noqa: PTH111


class Store:
    """Cache files in one folder. Without a folder, nothing is kept."""

    def __init__(self, folder: Path | None, registry: Registry) -> None:
        self.folder, self.registry = folder, registry
        self._complained = False

    def fetch(
        self, kind: str, key: Any, result: type[T], build: Callable[[], T], about: str = ""
    ) -> T:
        """The cached result, or else `build()`, which only one process runs. No key, no cache."""
        if (found := self.get(kind, key, result)) is not None:
            return found
        with self._locked(kind, key):
            if (found := self.get(kind, key, result)) is None:
                self.put(kind, key, found := build(), about)
        return found

    def get(self, kind: str, key: Any, result: type[T]) -> T | None:
        if not (path := self._path(kind, key)):
            return None
        try:
            unpacker = Unpacker(self.registry.arrays.open_arrays(path), self.registry)
            value: T = unpacker.part("value", result)
            if unpacker.manifest["file"] != path.name:
                return None
        except Exception:  # missing or damaged, in any way
            return None
        with suppress(OSError):
            os.utime(path)  # the least recently used go first
        return value

    def put(self, kind: str, key: Any, value: object, about: str = "") -> None:
        if path := self._path(kind, key):
            with self.writing(), replacing(path, durable=False) as draft:
                arrays = pack({"value": value}, file=path.name, about=about)
                self.registry.arrays.write_arrays(draft, arrays)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Around a write into the folder: a failure is only noted, and the folder is pruned."""
        try:
            yield
        except (OSError, RecsysError) as error:
            if not self._complained:
                log.warning("going on without saving to the cache: %s", error)
            self._complained = True
        self._prune()

    def digest(self, paths: Sequence[Path]) -> str:
        """A digest of these files' content. It is remembered while their metadata stands."""

        def hashed(path: Path) -> str:
            with open_file(path) as stream:
                return hashlib.file_digest(stream, "sha256").hexdigest()

        try:
            stats = [os.stat(path) for path in paths]  # noqa: PTH116 - twice as quick
        except OSError as error:
            raise RecsysError(f"{error.filename}: {error.strerror}. Check the path.") from error
        marks = [(s.st_dev, s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in stats]
        changed = max((s.st_ctime for s in stats), default=0)
        lasting = os.name != "nt" and time.time() - changed > _SETTLED_SECONDS
        large = sum(s.st_size for s in stats) > _SMALL_BYTES
        key = hashlib.sha256(marshal.dumps(marks, 2)).hexdigest() if lasting and large else None
        return self.fetch("digest", key, str, lambda: digest_of(*thread_map(hashed, paths)))

    def entries(self) -> list[dict[str, Any]]:
        rows = []
        for path, stat in reversed(self._files()):
            about = ""
            with suppress(Exception):
                about = read_manifest(self.registry.arrays.open_arrays(path))["about"]
            used = time.strftime("%Y-%m-%d %H:%M", time.localtime(stat.st_mtime))
            rows.append({"file": path.name, "about": about, "bytes": stat.st_size, "used": used})
        return rows

    def clear(self) -> int:
        """Remove the files that the product wrote, and nothing else. Returns their size."""
        files = self._files()
        for path, _ in [*files, *self._files(_LOCK)]:
            path.unlink(missing_ok=True)
        return sum(stat.st_size for _, stat in files)

    def _path(self, kind: str, key: Any) -> Path | None:
        if self.folder is None or key is None:
            return None
        with suppress(OSError):
            self.folder.mkdir(parents=True, exist_ok=True)
        return self.folder / f"{kind}-{digest_of(self.registry.fingerprint, key)}.npz"

    @contextmanager
    def _locked(self, kind: str, key: Any) -> Iterator[None]:
        """Each kind has 256 locks. Kinds nest in one order only, so none can deadlock."""
        with ExitStack() as stack:
            if path := self._path(kind, key):
                from filelock import FileLock

                with suppress(OSError, NotImplementedError):
                    stack.enter_context(
                        FileLock(path.with_name(f"{path.name[: len(kind) + 3]}.lock"))
                    )
            yield

    def _files(self, pattern: re.Pattern[str] = _OURS) -> list[tuple[Path, os.stat_result]]:
        """Least recently used first."""
        files = []
        with suppress(OSError):
            for entry in list(os.scandir(self.folder)) if self.folder else ():
                with suppress(OSError):  # another process may be pruning too
                    if pattern.fullmatch(entry.name) and entry.is_file(follow_symlinks=False):
                        files.append((Path(entry.path), entry.stat()))
        return sorted(files, key=lambda file: file[1].st_mtime_ns)

    def _prune(self) -> None:
        files = self._files()
        size, count = sum(stat.st_size for _, stat in files), len(files)
        for path, stat in files[:-1]:
            full = size > _limit() or count > _MOST_FILES
            if stat.st_mtime < time.time() - _STALE_SECONDS if path.suffix == ".draft" else full:
                with suppress(OSError):
                    path.unlink()
                size, count = size - stat.st_size, count - 1


def _limit() -> float:
    text = os.environ.get("RECSYS_CACHE_GB", _DEFAULT_GB)
    try:
        return float(text) * 1e9
    except ValueError as error:
        raise RecsysError(f"RECSYS_CACHE_GB is {text!r}. Set it to a number.") from error
