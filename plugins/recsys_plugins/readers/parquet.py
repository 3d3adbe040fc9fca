"""Apache Parquet."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import recsys_core
from recsys_core import Reader, ReadOptions, RecsysError, Source
from recsys_plugins.readers.folders import starts_with, with_side_files


class Parquet(Reader):
    """A Parquet file."""

    name = "parquet"

    def find(self, path: Path) -> Source | None:
        return with_side_files(path) if starts_with(path, b"PAR1\x15") else None

    def table(self, source: Source, options: ReadOptions) -> "recsys_core.Table":
        with _opened(path := source.ratings[0]) as file:
            names, groups = file.schema_arrow.names, range(file.num_row_groups)
            ends = [0, *accumulate(file.metadata.row_group(at).num_rows for at in groups)]
        parts = [
            recsys_core.Batch(str(path), slice(*rows), partial(_column, path, group, names))
            for group, rows in enumerate(pairwise(ends))
        ]
        return recsys_core.Table(str(path), names, len(names), lambda: iter(parts), ends[-1])


def _column(path: Path, group: int, names: list[str], at: int) -> Any:
    with _opened(path) as file:
        return file.read_row_group(group, [names[at]], use_threads=False)[0]


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    from pyarrow import ArrowException, parquet

    try:
        with parquet.ParquetFile(path) as file:
            yield file
    except (ArrowException, OSError) as error:
        cause = f"the Parquet file is damaged ({error})"
        raise RecsysError(f"{path}: {cause}. Save it again.") from error
