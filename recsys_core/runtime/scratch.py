"""Temporary files and folders, which go even if the process is terminated."""

import shutil
import signal
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from recsys_core.runtime.forking import after_fork

_paths: set[Path] = set()
after_fork(_paths.clear)  # they are the parent's, and a pool terminates its children


@contextmanager
def temporary(path: Path) -> Iterator[Path]:
    """Remove the file or folder afterwards, or on SIGTERM unless the program handles that."""
    _paths.add(path)
    with suppress(ValueError):  # only the main thread may set a handler
        if signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
            signal.signal(signal.SIGTERM, _terminate)
    try:
        yield path
    finally:
        if path in _paths:
            _remove(path)
        with suppress(ValueError):
            if not _paths and signal.getsignal(signal.SIGTERM) == _terminate:
                signal.signal(signal.SIGTERM, signal.SIG_DFL)


@contextmanager
def scratch_folder(inside: Path | None = None) -> Iterator[Path]:
    """A new, private folder: by default, among the system's temporary files."""
    with temporary(Path(tempfile.mkdtemp(prefix=".recsys-", dir=inside))) as folder:
        yield folder


def _remove(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        path.unlink()
    _paths.discard(path)


def _terminate(number: int, _frame: object) -> None:
    for path in list(_paths):
        _remove(path)
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
