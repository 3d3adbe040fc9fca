from pathlib import Path

from recsys_core import Dataset, Reader, ReadOptions, Source, hookimpl, load


class JsonLines(Reader):
    """One JSON object a line, with a user, an item and a rating."""

    name = "jsonl"

    def find(self, path: Path) -> Source | None:
        return Source([path]) if path.suffix == ".jsonl" else None

    def read(self, source: Source, options: ReadOptions) -> Dataset:
        import pandas as pd  # here, so that other commands start quickly

        frame = pd.read_json(source.ratings[0], lines=True, dtype=False)
        return load(frame, columns=options.columns, dates=options.dates, items=source.items)


@hookimpl
def recsys_readers() -> list[type[Reader]]:
    return [JsonLines]
