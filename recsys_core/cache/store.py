"""The cache. It only saves time: whatever goes wrong here, the result is computed instead."""

import hashlib
import json
import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from recsys_core.models.packing import Packer, Unpacker
from recsys_core.runtime.atomic import replacing
from recsys_core.runtime.errors import RecsysError
from recsys_core.runtime.feedback import log

_OURS = re.compile(r"([a-z]+)-[0-9a-f]{32}\.(npz|ml-[\w-]+\.zip)(\.[0-9a-f]{8}\.draft)?")
_LOCK = re.compile(r"[a-z]+-[0-9a-f]{2}\.lock")
_DEFAULT_GB, _MOST_FILES = 10, 2000
_STALE_SECONDS = 3600


def digest_of(*parts: Any) -> str:
    """32 hex digits for any JSON values."""
    return hashlib.sha256(json.dumps(parts, default=str, sort_keys=True).encode()).hexdigest()[:32]


def cache_folder(given: str | Path | None) -> Path:
    """The folder given, or else `RECSYS_CACHE_DIR`, `./caches` or the user's cache folder."""
    given = given or os.environ.get("RECSYS_CACHE_DIR")
    if not given and not Path("caches").is_dir():
        import platformdirs

        given = platformdirs.user_cache_path()
    # Unlike Path's, this does not raise for a user without a home.
    return Path(os.path.expanduser(given or "caches"), "recsys")  # noqa: PTH111


class Cache:
    """Cache files in one folder. Without a folder, nothing is kept.

    `salt` goes into every key, and `unpack` opens a file's values.
    """

    def __init__(
        self, folder: Path | None, salt: str, unpack: Callable[[IO[bytes]], Unpacker]
    ) -> None:
        self.folder, self._salt, self._unpack = folder, salt, unpack
        self._complained = False

    def fetch[T](
        self, kind: str, key: Any, result: type[T], build: Callable[[], T], about: str = ""
    ) -> T:
        """The cached result, or else `build()`, which only one process runs. No key, no cache."""
        if (found := self.get(kind, key, result)) is not None:
            return found
        with self._locked(kind, key):
            if (found := self.get(kind, key, result)) is None:
                self.put(kind, key, found := build(), about)
        return found

    def has(self, kind: str, key: Any) -> bool:
        """Whether there is a file for this key, which may yet prove damaged."""
        return bool((path := self._path(kind, key)) and os.path.exists(path))  # noqa: PTH110

    def get[T](self, kind: str, key: Any, result: type[T]) -> T | None:
        """The cached value, or None if it is missing or damaged."""
        if not (path := self._path(kind, key)):
            return None
        try:
            with path.open("rb") as file:
                value: T = (unpacker := self._unpack(file)).part("value", result)
            if unpacker.manifest["file"] != path.name:
                return None
        except Exception:  # missing or damaged, in any way
            return None
        with suppress(OSError):
            os.utime(path)  # the least recently used go first
        return value

    def put(self, kind: str, key: Any, value: object, about: str = "") -> None:
        """Keep a value, if there is a key and room for it."""
        if path := self._path(kind, key):
            with self.writing(), replacing(path, durable=False) as draft:
                Packer({"value": value}).write(draft, file=path.name, about=about)

    def remove(self, kind: str, key: Any) -> None:
        """Drop a value, if it is there."""
        if path := self._path(kind, key):
            with suppress(OSError):
                path.unlink()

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

    def entries(self) -> list[dict[str, Any]]:
        """One row for each cache file, the latest used first."""
        rows = []
        for path, stat in reversed(self._files()):
            about = ""
            with suppress(Exception), path.open("rb") as file:
                about = self._unpack(file).manifest["about"]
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
        return self.folder / f"{kind}-{digest_of(self._salt, key)}.npz"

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
