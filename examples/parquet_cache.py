from pathlib import Path

from recsys_core import CacheBuilder, Registry, Snapshot, hookimpl


class Parquet(CacheBuilder):
    """The training ratings, and the held-out ones with their predictions, as Parquet."""

    name = "parquet"

    def export(self, snapshot: Snapshot, folder: Path, registry: Registry) -> None:
        snapshot.train.to_frame().to_parquet(folder / "train.parquet")
        if snapshot.test:
            snapshot.model.predict(snapshot.test.to_frame()).to_parquet(folder / "test.parquet")


@hookimpl
def recsys_cache_builders() -> list[type[CacheBuilder]]:
    return [Parquet]
