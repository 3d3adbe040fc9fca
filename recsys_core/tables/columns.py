"""Arrow columns as index, rating and time arrays.

Text is cleaned once for each distinct value, so an untidy file is as quick as a clean one.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recsys_core.data.arrays import NO_TIME, Array
from recsys_core.data.ids import cell_text
from recsys_core.tables import values

_SMALL_ID = 1 << 23


@dataclass(frozen=True)
class Coded:
    """Text as its distinct values, and the code of each row."""

    distinct: pa.Array
    codes: Array

    @classmethod
    def of(cls, column: pa.Array) -> "Coded":
        """Any column as text. A missing value is empty."""
        if pa.types.is_dictionary(column.type) and column.null_count:
            column = column.dictionary_decode()
        encoded = pc.dictionary_encode(column, null_encoding="encode")
        distinct = encoded.dictionary
        castable = pa.types.is_integer(distinct.type) or distinct.type == pa.large_string()
        if castable and not distinct.null_count:
            distinct = distinct.cast(pa.string())
        elif distinct.type != pa.string() or distinct.null_count:
            distinct = texts([cell_text(value) for value in distinct.to_pylist()])
        return cls(distinct, _numbers(encoded.indices.cast(pa.int32()), np.int32))

    def arrow(self) -> pa.Array:
        """As a dictionary array, which `of` takes back at no cost."""
        return pa.DictionaryArray.from_arrays(_arrow(self.codes), self.distinct, safe=False)

    def texts(self, rows: Array) -> list[str]:
        """The text of these rows, without the spaces around it."""
        trimmed = pc.utf8_trim_whitespace(take(self.distinct, self.codes[rows]))
        found: list[str] = trimmed.to_pylist()
        return found

    def blank(self) -> Array:
        """A mask of the rows that hold nothing but spaces."""
        return self.matches(r"^\s*$")

    def matches(self, pattern: str) -> Array:
        """A mask of the rows whose text matches."""
        return np.asarray(mask(pc.match_substring_regex(self.distinct, pattern))[self.codes])


def mask(flags: pa.Array) -> Array:
    """A column of booleans, without nulls, as NumPy's."""
    return _numbers(flags.cast(pa.uint8()), np.bool_)


def texts(strings: Sequence[str]) -> pa.Array:
    """A column of strings. Arrow's own `array` would import pandas."""
    encoded = [string.encode() for string in strings]
    ends = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    buffers = [None, pa.py_buffer(ends), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(strings), buffers)


def take(column: pa.Array, rows: Array) -> pa.Array:
    """The values at these positions."""
    return column.take(_arrow(rows))


def kept(column: pa.Array, keep: Array) -> pa.Array:
    """The values where the mask holds."""
    bits = pa.py_buffer(np.packbits(keep, bitorder="little"))
    return column.filter(pa.Array.from_buffers(pa.bool_(), len(keep), [None, bits]))


def pooled(values: Array) -> Array:
    """A copy in Arrow's memory, which goes back to the system when freed; malloc's may not."""
    copy: Array = np.frombuffer(pa.allocate_buffer(values.nbytes), values.dtype)
    copy[:] = values
    return copy


def blank_rows(cells: Sequence[pa.Array]) -> Array:
    """A mask of the rows in which every one of these columns is blank."""
    return np.asarray(np.all([Coded.of(column).blank() for column in cells], axis=0))


def ids(column: pa.Array) -> Array | Coded:
    """Small whole numbers, plainly spelt, serve as their own codes, which spares hashing."""
    if len(column) and not column.null_count and _plainly_spelt(column):
        with suppress(pa.ArrowInvalid):
            numbers = _numbers(column.cast(pa.int32()), np.int32)
            if numbers.min() >= 0 and numbers.max() < _SMALL_ID:
                return numbers
    return Coded.of(column)


def _plainly_spelt(column: pa.Array) -> bool:
    """Whether no text starts with a sign or a needless zero, which a number would lose."""
    if column.type != pa.string():
        return bool(pa.types.is_integer(column.type))
    _, offsets, text = column.buffers()
    start = np.frombuffer(offsets, np.int32, column.offset + len(column) + 1)[column.offset :]
    if not text or not text.size:
        return False
    odd = np.flatnonzero(np.frombuffer(text, np.uint8).take(start[:-1], mode="clip") < ord("1"))
    return bool(np.all(start[odd + 1] - start[odd] == 1))


def merged(parts: Sequence[Array | Coded]) -> tuple[Callable[[int], str], Array]:
    """Each row's code in all the parts together, and the way from a code to its text."""
    if not any(isinstance(part, Coded) for part in parts):
        return str, np.concatenate(parts)  # type: ignore[arg-type]
    coded = [part if isinstance(part, Coded) else Coded.of(_arrow(part)) for part in parts]
    whole = pc.dictionary_encode(pa.concat_arrays([part.distinct for part in coded]))
    sizes = [len(part.distinct) for part in coded]
    tables = np.split(_numbers(whole.indices, np.int32), np.cumsum(sizes)[:-1])
    codes, at = np.empty(sum(len(part.codes) for part in coded), np.int32), 0
    for part, table in zip(coded, tables, strict=True):
        table.take(part.codes, out=codes[at : at + len(part.codes)], mode="clip")
        at += len(part.codes)
    return whole.dictionary.to_pylist().__getitem__, codes


def ratings(column: pa.Array) -> Array:
    """float32, with NaN for an empty rating."""
    if len(pc.unique(column[:2000])) > 200:  # continuous: too many values to read one by one
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            numbers = _numbers(column.cast(pa.float32()), np.float32)
            if not column.null_count and np.abs(numbers).max() <= values.LARGEST_RATING:
                return numbers
    coded = Coded.of(column.cast(pa.int8()) if column.type == pa.bool_() else column)
    return values.parse_ratings(coded.distinct.to_pylist()).take(coded.codes)


def times(column: pa.Array) -> Array | Coded:
    """Unix seconds, or the text if only the whole file can settle what it means."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if pa.types.is_temporal(column.type):
        zone = getattr(column.type, "tz", None)
        stamps = column.cast(pa.timestamp("s", zone), safe=False).cast(pa.int64())
        return values.checked(
            _numbers(stamps.fill_null(NO_TIME) if stamps.null_count else stamps, np.int64)
        )
    first = str(column[len(column) // 2].as_py()) if len(column) else ""
    if not column.null_count:
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            if first.isdigit():
                numbers = _numbers(column.cast(pa.int64()), np.int64)
                if numbers.min() >= values.CLEARLY_EPOCH:
                    return values.seconds_of_numbers(numbers)
            if first[4:5] == "-":
                return times(column.cast(pa.timestamp("s") if ":" in first else pa.date32()))
    return Coded.of(column)


def _numbers(column: pa.Array, kind: type) -> Array:
    """A view of a numeric column. Arrow's own `to_numpy` would import pandas."""
    if not len(column):
        return np.empty(0, kind)
    view: Array = np.frombuffer(column.buffers()[1], kind, column.offset + len(column))
    return view[column.offset :]


def _arrow(index: Array) -> pa.Array:
    buffers = [None, pa.py_buffer(np.ascontiguousarray(index))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(index.dtype), len(index), buffers)
