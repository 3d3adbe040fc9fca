"""A reader for one format. It serves as data, side files, a holdout and pairs."""

from pathlib import Path

from recsys_core import Reader, ReadOptions, Source, Table, hookimpl


class JsonLines(Reader):
    """One JSON object a line, each with the same keys."""

    name = "jsonl"

    def find(self, path: Path) -> Source | None:
        return Source([path]) if path.suffix == ".jsonl" else None

    def table(self, source: Source, options: ReadOptions) -> Table:
        import pandas as pd  # here, so that other commands start quickly

        [path] = source.ratings
        return Table.of(pd.read_json(path, lines=True, dtype=False), path)


@hookimpl
def recsys_readers() -> list[type[Reader]]:
    return [JsonLines]
