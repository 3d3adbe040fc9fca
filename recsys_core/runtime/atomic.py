"""A file appears whole, or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from recsys_core.runtime.errors import RecsysError
from recsys_core.runtime.scratch import temporary


@contextmanager
def replacing(path: Path, *, durable: bool = True) -> Iterator[Path]:
    """Yield a draft to write, which then takes the path's place.

    A durable file is on disk before that. A cache need not be, as its checksums reveal damage.
    """
    try:
        with temporary(path.with_name(f"{path.name}.{secrets.token_hex(4)}.draft")) as draft:
            yield draft
            if durable:
                with draft.open("rb+") as written:
                    os.fsync(written.fileno())
            draft.replace(path)
    except OSError as error:
        cause = error.strerror or error
        raise RecsysError(
            f"{path}: cannot write it ({cause}). Make room, or name another place."
        ) from error


def check_target(path: Path, suffixes: tuple[str, ...]) -> None:
    """Before long work: can the result go here, without replacing a file of another kind?"""
    if not path.parent.is_dir() or path.is_dir():
        raise RecsysError(f"{path}: cannot write there. Name a file in a folder that exists.")
    if path.exists() and path.suffix.lower() not in suffixes:
        raise RecsysError(f"{path}: it exists, and is not a {suffixes[0]} file. Name another.")
