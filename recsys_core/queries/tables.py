"""A table of results as a file, in the format that its name says."""

import csv
import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path

from recsys_core.queries.spelling import Columns, csv_text, json_text, rows_of
from recsys_core.runtime.atomic import check_target, replacing
from recsys_core.runtime.errors import RecsysError

Types = Mapping[str, type]
_LIST_COLUMNS = ["user", "item", "title", "score"]
_LONGEST_HEADER = 1 << 20


def check_table(path: Path, inputs: Iterable[Path] = (), *, force: bool = False) -> None:
    """Before long work: can a table go here? Not even `force` replaces one of the `inputs`."""
    if path.suffix.lower() not in _WRITERS:
        endings = ", ".join(_WRITERS)
        raise RecsysError(f"{path}: the name gives no format. End it with one of {endings}.")
    if path.exists() and any(own.exists() and path.samefile(own) for own in inputs):
        raise RecsysError(f"{path}: it is also an input, which would be lost. Name another file.")
    check_target(path, "a table of predictions or recommendations", _is_result, force=force)


def write_table(
    path: Path, batches: Iterable[Columns], *, force: bool = False, types: Types | None = None
) -> None:
    """Write a batch at a time. The file appears whole or not at all.

    `types` maps names to `str`, `int`, `float`, `bool` or `list`, for what the rows may not show:
    the columns of a table without batches, and the type of one without values, or else text.
    """
    check_table(path, force=force)
    with replacing(path) as draft:
        _WRITERS[path.suffix.lower()](draft, _filled(batches, types or {}), types or {})


def _filled(batches: Iterable[Columns], types: Types) -> Iterator[Columns]:
    """The batches that have rows, or else one empty batch, for its header."""
    empty: Columns = {name: [] for name in types}
    found = False
    for columns in batches:
        if any(map(len, columns.values())):
            found = True
            yield columns
        else:
            empty = columns
    if not found:
        yield empty


def _write_text(draft: Path, texts: Iterable[str]) -> None:
    with draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        file.writelines(texts)


def _write_csv(draft: Path, batches: Iterator[Columns], _: Types) -> None:
    _write_text(draft, csv_text(filter(None, batches)))


def _write_jsonl(draft: Path, batches: Iterator[Columns], _: Types) -> None:
    _write_text(draft, (json_text(row) + "\n" for batch in batches for row in rows_of(batch)))


def _write_parquet(draft: Path, batches: Iterator[Columns], types: Types) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    first, fields = next(batches), []
    arrow = {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}
    arrow[list] = pa.list_(pa.string())
    for name, values in first.items():
        seen = next((type(value) for value in values if value is not None), str)
        fields.append((name, arrow[types.get(name, seen)]))
    with draft.open("wb") as file, pq.ParquetWriter(file, schema := pa.schema(fields)) as writer:
        for columns in chain([first], batches):
            writer.write_table(pa.table(dict(columns), schema))


_WRITERS: dict[str, Callable[[Path, Iterator[Columns], Types], None]] = {
    ".csv": _write_csv,
    ".jsonl": _write_jsonl,
    ".parquet": _write_parquet,
}


def _is_result(path: Path) -> bool:
    """Told by the columns, since someone's ratings are in the same formats."""
    try:
        names = _column_names(path)
    except ValueError, csv.Error:
        return False
    return "prediction" in names or names[: len(_LIST_COLUMNS)] == _LIST_COLUMNS


def _column_names(path: Path) -> list[str]:
    suffix = path.suffix.lower()
    with path.open("rb") as file:
        if suffix == ".parquet":
            import pyarrow.parquet as pq

            return list(pq.read_schema(file).names)
        line = file.readline(_LONGEST_HEADER).decode()
    if suffix == ".csv":
        return next(csv.reader([line]))
    return list(row) if isinstance(row := json.loads(line), dict) else []
