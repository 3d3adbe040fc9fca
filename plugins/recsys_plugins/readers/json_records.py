"""JSON records as columns. A nested object's fields become columns too, named `outer.inner`."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import json as arrow_json

from recsys_core import Block, RecsysError, Table, Text, columns, limits, names, require_memory

_STRING = re.compile(rb'"[^"\\\n]*+(?:\\.[^"\\\n]*+)*+"')
_TYPES = {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}
_BYTES_FOR_A_BYTE = 12  # of JSON, once it is Python's objects

Key = tuple[str, ...]


def json_table(text: Text) -> Table:
    """Lines are read a block at a time. Any other document is read whole."""
    start = next(text.pieces(1 << 20), b"").lstrip()
    first, _, rest = start.partition(b"\n")
    if first.startswith(b"{") and first.rstrip().endswith(b"}") and rest.lstrip().startswith(b"{"):
        return _lines(text)
    pieces, size = [], 0
    for piece in text.pieces():
        pieces.append(piece)
        require_memory(
            _BYTES_FOR_A_BYTE * (size := size + len(piece)), f"reading {text.name} whole"
        )
    _check_depth(data := b"".join(pieces), text.name)
    return replace(_document(_parsed(data, text.name, 1), text.name), encoding=lambda: text.found)


def _document(value: Any, name: str) -> Table:
    if isinstance(value, dict):
        arrays = [own for own in value.values() if isinstance(own, list) and own]
        nested = [own for own in arrays if isinstance(own[0], dict | list)]
        if len(nested) > 1:
            raise RecsysError(f"{name}: it holds several arrays of records. Save the right one.")
        if nested and isinstance(nested[0][0], list) and isinstance(value.get("columns"), list):
            value = [dict(zip(value["columns"], row, strict=False)) for row in nested[0]]
        elif nested and isinstance(nested[0][0], dict):
            value = nested[0]
        elif value and all(isinstance(own, dict | list) for own in value.values()):
            value = _of_nested(value, name)
        else:
            value = [value]
    records = [dict(enumerate(row)) if isinstance(row, list) else row for row in value]
    if not records or not all(isinstance(record, dict) for record in records):
        raise RecsysError(f"{name}: it is no array of records. Give one object for each rating.")
    keys = list(_fields(records, name))
    limits.check_size(name, len(records) * len(keys) // 4)
    return Table.of({_named(key): [_at(record, key) for record in records] for key in keys}, name)


def _of_nested(value: dict[str, Any], name: str) -> list[dict[Any, Any]]:
    """The records of columns by name, of records by index, or of a sheet by its rows' ids."""
    cells = {k: own if isinstance(own, dict) else dict(enumerate(own)) for k, own in value.items()}
    inner = dict.fromkeys(key for own in cells.values() for key in own)
    limits.check_size(name, len(inner) * len(cells))
    if any(map(names.is_label, cells)) or not all(isinstance(key, str) for key in inner):
        return [{key: own.get(row) for key, own in cells.items()} for row in inner]
    return [{"": key} | own for key, own in cells.items()]


def _lines(text: Text) -> Table:
    head = text.head(1 << 18)
    fields = _fields(list(_records(head)), text.name)
    return Table(
        text.name,
        list(map(_named, fields)),
        len(fields),
        lambda: (_Lines(block, fields) for block in text.blocks()),
        text.size(),
        encoding=lambda: text.found,
        head=lambda: _Lines(head, fields),
    )


@dataclass(frozen=True)
class _Lines:
    block: Block
    fields: dict[Key, type]

    @property
    def size(self) -> int:
        return len(self.block.data)

    def columns(self, wanted: Sequence[int]) -> list[pa.Array]:
        keys = [list(self.fields)[at] for at in wanted]
        _check_depth(self.block.data, self.block.name)
        kinds = [_TYPES.get(self.fields[key]) for key in keys]
        # Whole numbers may turn out to have fractions further down, as stars do.
        for attempt in (
            (kinds, [pa.float64() if k == pa.int64() else k for k in kinds]) if all(kinds) else ()
        ):
            with suppress(pa.ArrowInvalid):
                return self._typed(keys, attempt)
        records = list(_records(self.block))
        return [columns.of_values([_at(record, key) for record in records]) for key in keys]

    def _typed(self, keys: list[Key], kinds: list[Any]) -> list[pa.Array]:
        table = arrow_json.read_json(
            pa.BufferReader(self.block.data),
            arrow_json.ReadOptions(use_threads=False, block_size=self.size + 1),
            arrow_json.ParseOptions(pa.schema(_struct(keys, kinds)), None, "ignore"),
        )
        while any(map(pa.types.is_struct, table.schema.types)):
            table = table.flatten()
        read = [columns.whole(table[_named(key)]) for key in keys]
        if any(
            own.type == pa.float64() and (pa.compute.max(own).as_py() or 0) > 2**53 for own in read
        ):
            raise pa.ArrowInvalid("a long id would lose digits")
        return read

    def place(self, row: int) -> str:
        lines = [at for at, line in enumerate(self.block.data.split(b"\n")) if line.strip()]
        return self.block.place(lines[min(row, len(lines) - 1)])


def _struct(keys: list[Key], kinds: list[Any]) -> list[Any]:
    fields = []
    for outer in dict.fromkeys(key[0] for key in keys):
        inner, own = zip(
            *((k[1:], t) for k, t in zip(keys, kinds, strict=True) if k[0] == outer), strict=True
        )
        fields.append((outer, pa.struct(_struct(list(inner), list(own))) if all(inner) else own[0]))
    return fields


def _records(block: Block) -> Iterator[dict[str, Any]]:
    _check_depth(block.data, block.name)
    for at, line in enumerate(block.data.split(b"\n")):
        if line.strip():
            if not isinstance(record := _parsed(line, block.name, block.line + at), dict):
                raise RecsysError(
                    f"{block.place(at)}: this is no JSON object. Put one on each line."
                )
            yield record


def _parsed(data: bytes, name: str, line: int) -> Any:
    try:
        return json.loads(data)
    except ValueError as error:
        line, cause = line + getattr(error, "lineno", 1) - 1, getattr(error, "msg", error)
        raise RecsysError(
            f"{name}, line {line}: this is not JSON ({cause}). Correct it."
        ) from error


def _fields(records: list[dict[Any, Any]], name: str, outer: Key = ()) -> dict[Key, type]:
    """Every field that these records have, with its type, or `object` if that differs."""
    fields: dict[Key, type] = {}
    keys = dict.fromkeys(key for record in records for key in record)
    limits.check_width(name, len(keys))
    for key in keys:
        cells = [record[key] for record in records if record.get(key) is not None]
        if (kinds := set(map(type, cells))) == {dict} and len(outer) < 2:
            fields |= _fields(cells, name, (*outer, key))
        else:
            fields[*outer, key] = (
                float if kinds == {int, float} else kinds.pop() if len(kinds) == 1 else object
            )
    return fields


def _named(key: Key) -> str:
    return ".".join(map(str, key))


def _at(record: Any, key: Key) -> Any:
    for step in key:
        record = record.get(step) if isinstance(record, dict) else None
    return record


def _check_depth(data: bytes, name: str) -> None:
    """Brackets in strings do not count, but only text that seems deep pays for leaving them out."""
    for attempt in range(2):
        folded = (
            np.frombuffer(_STRING.sub(b"", data) if attempt else data, np.uint8) | 0x20
        )  # [ is { now
        steps = folded[(folded == ord("{")) | (folded == ord("}"))].view(np.int8)
        if np.cumsum(ord("|") - steps, dtype=np.int32).max(initial=0) <= limits.JSON_DEPTH:
            return
    raise RecsysError(f"{name}: a value is nested over {limits.JSON_DEPTH} deep. Flatten it.")
