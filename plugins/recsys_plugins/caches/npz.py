"""The `npz` format: a model file, and its split as arrays that need only NumPy."""

import zipfile
from pathlib import Path

import numpy as np

from recsys_core import Array, CacheBuilder, Dataset, FittedModel, Registry, Snapshot, read_model


class Npz(CacheBuilder):
    """NumPy's zip of arrays, never with pickles: the format of caches and of model files."""

    name = "npz"

    def export(self, snapshot: Snapshot, folder: Path, registry: Registry) -> None:
        snapshot.model.save(folder / "model.npz")
        # The test set even if it is empty, so that no earlier export's stays behind.
        test = snapshot.test or snapshot.train.select(slice(0))
        for name, ratings in (("train", snapshot.train), ("test", test)):
            np.savez(folder / f"{name}.npz", allow_pickle=False, **_columns(ratings))

    def load(self, path: Path, registry: Registry) -> tuple[FittedModel, None] | None:
        path = path / "model.npz" if path.is_dir() else path
        return (read_model(path, registry), None) if zipfile.is_zipfile(path) else None


def _columns(ratings: Dataset) -> dict[str, Array]:
    """Arrays that need only NumPy: `user_ids[user]` gives each row's id."""
    columns = {
        "user": ratings.user,
        "item": ratings.item,
        "user_ids": np.array(ratings.catalog.users.labels, str),
        "item_ids": np.array(ratings.catalog.items.labels, str),
    }
    if ratings.has_weights or not ratings.is_log:
        columns["weight" if ratings.is_log else "rating"] = ratings.rating
    if ratings.time is not None:
        columns["time"] = ratings.time.view("datetime64[s]")
    return columns
