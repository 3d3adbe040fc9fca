"""The file of models and caches: an npz of plain arrays, one of which is a JSON manifest."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np

from recsys_core.data.arrays import Array
from recsys_core.models.migrations import VERSION, upgraded
from recsys_core.runtime.errors import RecsysError

_MANIFEST = "manifest"


def write_container(
    path: Path, parts: Mapping[str, Any], arrays: Mapping[str, Array], **notes: str
) -> None:
    """Write trees and the arrays that they refer to. `notes` go into the manifest as they are."""
    manifest = json.dumps({"format": "recsys", "version": VERSION, **notes, "parts": parts})
    with path.open("wb") as file:
        members = {_MANIFEST: np.frombuffer(manifest.encode(), np.uint8), **arrays}
        np.savez(file, allow_pickle=False, **members)


def open_container(file: IO[bytes]) -> tuple[dict[str, Any], Callable[[str], Array]]:
    """The manifest, migrated to today's version, and the way to read and check each array."""
    arrays = np.lib.npyio.NpzFile(file, allow_pickle=False)
    manifest = json.loads(arrays[_MANIFEST].tobytes())
    if manifest["version"] > VERSION:
        raise RecsysError(
            f"it has format version {manifest['version']}, and this release reads up to "
            f"{VERSION}. Upgrade recsys."
        )
    return upgraded(manifest), arrays.__getitem__


def is_container(path: Path) -> bool:
    """Whether the file is ours, though perhaps damaged: a zip that starts with the manifest."""
    with path.open("rb") as file:
        head = file.read(64)
    return head.startswith(b"PK") and head[30:].startswith(f"{_MANIFEST}.npy".encode())
