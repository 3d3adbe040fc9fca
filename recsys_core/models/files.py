"""Model files, which belong to the user and open in every later release."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from recsys_core.data.arrays import Array
from recsys_core.data.dataset import Dataset
from recsys_core.data.rows import Rows
from recsys_core.models.model import Model
from recsys_core.models.packing import Unpacker, pack
from recsys_core.plugins.blame import blamed
from recsys_core.plugins.registry import Registry
from recsys_core.runtime.atomic import replacing
from recsys_core.runtime.errors import RecsysError


def model_arrays(model: Model) -> dict[str, Array]:
    return pack({"model": model} | ({"history": model.history} if model.has_history else {}))


def model_from_arrays(arrays: Mapping[str, Array], registry: Registry, name: object) -> Model:
    """The training ratings, which are most of a large file, are read only if they are needed."""
    with _reading(name):
        unpacker = Unpacker(arrays, registry)
        model: Model = unpacker.part("model", Model)

    def history() -> Rows:
        with _reading(name):
            rows: Rows = unpacker.part("history", Rows)
        return rows

    model.load_history = history if "history" in unpacker.manifest["parts"] else None
    return model


def save_model(model: Model, path: Path) -> None:
    arrays = model_arrays(model)
    with replacing(path) as draft:
        Registry().arrays.write_arrays(draft, arrays)


def open_model(path: Path, registry: Registry) -> tuple[Model, Dataset | None]:
    """A model in any cache builder's format, with the answers that the format holds."""
    if not path.exists():
        raise RecsysError(f"{path}: no such file or folder. Make one with 'recsys build --output'.")
    for name in registry.cache_builders:
        with blamed(f"cache builder {name!r}"):
            if loaded := registry.cache_builders.make(name).load(path, registry):
                return loaded
    raise RecsysError(
        f"{path}: not a model file or a folder of course pickles, or it is damaged. "
        "Make one with 'recsys build -p SPEC --output MODEL.npz'."
    )


@contextmanager
def _reading(name: object) -> Iterator[None]:
    try:
        yield
    except RecsysError as error:
        raise RecsysError(f"{name}: {error}") from error
    except MemoryError:
        raise
    except Exception as error:
        raise RecsysError(
            f"{name}: not a model file, or a damaged one ({type(error).__name__}: {error}). "
            "Restore it, or build it again."
        ) from error
