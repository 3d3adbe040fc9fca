import zipfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from recsys_core import (
    Array,
    CacheBuilder,
    Dataset,
    Model,
    Registry,
    Snapshot,
    model_arrays,
    model_from_arrays,
)


class Npz(CacheBuilder):
    """NumPy's zip of arrays, never with pickles: the format of caches and of model files."""

    name = "npz"

    def write_arrays(self, path: Path, arrays: Mapping[str, Array]) -> None:
        with path.open("wb") as file:
            np.savez(file, allow_pickle=False, **arrays)

    def open_arrays(self, path: Path) -> Mapping[str, Array]:
        return np.lib.npyio.NpzFile(path, allow_pickle=False)  # type: ignore[arg-type]

    def export(self, snapshot: Snapshot, folder: Path, registry: Registry) -> None:
        self.write_arrays(folder / "model.npz", model_arrays(snapshot.model))
        self.write_arrays(folder / "train.npz", _columns(snapshot.train))
        # Even if it is empty, so that no earlier export's test set stays behind.
        self.write_arrays(
            folder / "test.npz", _columns(snapshot.test or snapshot.train.select(slice(0)))
        )

    def load(self, path: Path, registry: Registry) -> tuple[Model, None] | None:
        path = path / "model.npz" if path.is_dir() else path
        try:
            arrays = self.open_arrays(path)
        except (FileNotFoundError, zipfile.BadZipFile):
            return None
        return model_from_arrays(arrays, registry, path), None


def _columns(ratings: Dataset) -> dict[str, Array]:
    """Arrays that need only NumPy: `user_ids[user]` gives each rating's id."""
    return {
        "user": ratings.user,
        "item": ratings.item,
        "rating": ratings.rating,
        "user_ids": np.array(ratings.catalog.users.labels, str),
        "item_ids": np.array(ratings.catalog.items.labels, str),
    } | ({} if ratings.time is None else {"time": ratings.time.view("datetime64[s]")})
