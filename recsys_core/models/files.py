"""Model files, which belong to the user and open in every later release."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from recsys_core.data.dataset import Dataset
from recsys_core.data.histories import History
from recsys_core.models.container import is_container
from recsys_core.models.fitted import FittedModel
from recsys_core.models.packing import Packer, Unpacker
from recsys_core.plugins.blame import blamed
from recsys_core.plugins.registry import Registry
from recsys_core.runtime.atomic import check_target, replacing
from recsys_core.runtime.errors import RecsysError

_READ_AT_ONCE = 16 << 20  # bytes


def check_model_target(path: Path, *, force: bool) -> None:
    """Refuse a place where a model cannot go, or where it would replace something else."""
    check_target(path, "a model file", is_container, force=force)


def save_model(model: FittedModel, path: Path, *, force: bool = False) -> None:
    """Write the model and its history as one container, atomically."""
    check_model_target(path, force=force)
    parts: dict[str, Any] = {"model": model}
    if model.load_history:
        parts["history"] = model.history
    if model.is_anonymous and model.ranker:  # it has no history to fit one to
        parts["ranker"] = model.ranker
    packer = Packer(parts)
    with replacing(path) as draft:
        packer.write(draft)


def read_model(path: Path, registry: Registry) -> FittedModel:
    """The model in a container. The file may be replaced or removed once this returns."""
    with _naming_faults(path):
        unpacker = Unpacker(_detached(path), registry.predictors)
        model: FittedModel = unpacker.part("model", FittedModel)
        if "ranker" in unpacker.manifest["parts"]:
            model.ranker = unpacker.part("ranker", FittedModel)

    def history() -> History:
        with _naming_faults(path):
            found: History = unpacker.part("history", History)
        return found

    model.load_history = history if "history" in unpacker.manifest["parts"] else None
    return model


def open_model(path: Path, registry: Registry) -> tuple[FittedModel, Dataset | None]:
    """A model in any cache builder's format, with the answers that the format holds."""
    for name in registry.cache_builders if path.exists() else ():
        with blamed(f"cache builder {name!r}"):
            if loaded := registry.cache_builders.make(name).load(path, registry):
                return loaded
    other = "not a model file or a folder of course pickles, or it is damaged"
    cause = other if path.exists() else "no such file or folder"
    raise RecsysError(f"{path}: {cause}. Make one with 'recsys build', or with model.save.")


def _detached(path: Path) -> IO[bytes]:
    """Windows, which has no `pread`, cannot replace an open file. Elsewhere a large one waits."""
    if hasattr(os, "pread") and path.stat().st_size > _READ_AT_ONCE:
        return _OwnOffset(path)
    return io.BytesIO(path.read_bytes())


class _OwnOffset(io.FileIO):
    """A file that keeps its offset to itself: the system's is shared with forked children."""

    _offset = 0

    def tell(self) -> int:
        return self._offset

    def seek(self, offset: int, whence: int = 0, /) -> int:
        self._offset = offset + (0, self._offset, os.fstat(self.fileno()).st_size)[whence]
        return self._offset

    def read(self, size: Any = -1, /) -> bytes:
        size = os.fstat(self.fileno()).st_size - self._offset if size < 0 else size
        data = os.pread(self.fileno(), size, self._offset)
        self._offset += len(data)
        return data

    def __del__(self) -> None:
        self.close()


@contextmanager
def _naming_faults(path: Path) -> Iterator[None]:
    try:
        yield
    except RecsysError as error:
        raise RecsysError(f"{path}: {error}") from error
    except MemoryError:
        raise
    except Exception as error:
        raise RecsysError(
            f"{path}: not a model file, or a damaged one ({type(error).__name__}: {error}). "
            "Restore it, or build it again."
        ) from error
