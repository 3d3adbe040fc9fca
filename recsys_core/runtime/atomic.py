"""A file appears whole or not at all, and replaces only one of its own kind."""

import os
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from recsys_core.runtime.errors import Option, RecsysError
from recsys_core.runtime.scratch import temporary


@contextmanager
def replacing(path: Path, *, durable: bool = True) -> Iterator[Path]:
    """Yield a draft to write, which then takes the path's place, with its permissions.

    A durable file is on disk before that. A cache need not be, as its checksums reveal damage.
    """
    try:
        target = path.resolve()  # a link keeps pointing at the new content
        with temporary(target.with_name(f"{target.name}.{secrets.token_hex(4)}.draft")) as draft:
            draft.touch(0o600 if target.exists() else 0o666)  # a private file is never exposed
            yield draft
            if durable:
                with draft.open("rb+") as written:
                    os.fsync(written.fileno())
            move(draft, target)
    except OSError as error:
        cause = error.strerror or error
        raise RecsysError(
            f"{path}: cannot write it ({cause}). Make room, or name another place."
        ) from error


def move(draft: Path, target: Path) -> Path:
    """Put the draft in the target's place, with the owner and permissions that that has."""
    with suppress(FileNotFoundError):
        with suppress(PermissionError, AttributeError):  # not ours to give away, or Windows
            os.chown(draft, target.stat().st_uid, target.stat().st_gid)
        shutil.copymode(target, draft)
    return draft.replace(target)


def check_target(path: Path, kind: str, is_kind: Callable[[Path], bool], *, force: bool) -> None:
    """Before long work: can the result go here, without replacing a file of another kind?"""
    if not path.parent.is_dir() or (path.exists() and not path.is_file()):
        raise RecsysError(f"{path}: cannot write there. Name a file in a folder that exists.")
    if path.exists() and path.stat().st_size and not force and not is_kind(path):
        remedy = f"Name another file, or replace it with {Option('force', True)}."
        raise RecsysError(f"{path}: it exists, and is not {kind}. {remedy}")
