"""Arrow columns as index, rating and time arrays.

Text is cleaned once for each distinct value, so an untidy file is as quick as a clean one.
"""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recsys_core.data.arrays import NO_TIME, Array
from recsys_core.data.ids import cell_text
from recsys_core.tables import amounts, values

_SMALL_ID = 1 << 23
_NUMERIC_TYPES = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean


@dataclass(frozen=True)
class Coded:
    """Text as its distinct values, and the code of each row."""

    distinct: pa.Array
    codes: Array

    @classmethod
    def of(cls, column: pa.Array) -> Coded:
        """Any column as text. A missing value is empty."""
        if pa.types.is_dictionary(column.type) and column.null_count:
            column = column.dictionary_decode()
        if isinstance(column.type, pa.BaseExtensionType) or pa.types.is_nested(column.type):
            column = texts(list(map(_typed_text, column.to_pylist())))
        elif column.type in (pa.string_view(), pa.binary_view(), pa.null()):
            column = column.cast(pa.binary() if column.type == pa.binary_view() else pa.string())
        encoded = pc.dictionary_encode(column, null_encoding="encode")
        distinct, kinds = encoded.dictionary, (pa.string(), pa.large_string())
        if not distinct.null_count and (
            pa.types.is_integer(distinct.type) or distinct.type in kinds
        ):
            distinct = distinct.cast(pa.string())
        else:
            distinct = texts(list(map(_typed_text, distinct.to_pylist())))
        return cls(distinct, _numbers(encoded.indices.cast(pa.int32()), np.int32))

    @classmethod
    def joined(cls, parts: Sequence[Coded]) -> Coded:
        """The rows of all the parts, with one set of codes."""
        whole = pc.dictionary_encode(pa.concat_arrays([part.distinct for part in parts]))
        sizes = [len(part.distinct) for part in parts]
        tables = np.split(_numbers(whole.indices, np.int32), np.cumsum(sizes)[:-1])
        codes, at = np.empty(sum(len(part.codes) for part in parts), np.int32), 0
        for part, table in zip(parts, tables, strict=True):
            table.take(part.codes, out=codes[at : (at := at + len(part.codes))], mode="clip")
        return cls(whole.dictionary, codes)

    def arrow(self) -> pa.Array:
        """As a dictionary array, which `of` takes back at no cost."""
        return pa.DictionaryArray.from_arrays(of_numbers(self.codes), self.distinct, safe=False)

    def texts(self, rows: Array | slice = slice(None)) -> list[str]:
        """The text of these rows or of all, without the spaces around it."""
        trimmed = pc.utf8_trim_whitespace(take(self.distinct, self.codes[rows]))
        found: list[str] = trimmed.to_pylist()
        return found

    def blank(self) -> Array:
        """A mask of the rows that hold nothing but spaces."""
        return self.matches(r"^\s*$")

    def matches(self, pattern: str) -> Array:
        """A mask of the rows whose text matches."""
        return np.asarray(mask(pc.match_substring_regex(self.distinct, pattern))[self.codes])


def _typed_text(value: object) -> str:
    if isinstance(value, bytes):  # text that was not marked as such, or else a raw key
        text = value.decode(errors="replace")
        return text if text.isprintable() and "\ufffd" not in text else value.hex()
    if isinstance(value, Decimal):
        return f"{value:f}".rstrip("0").rstrip(".") if "." in f"{value:f}" else f"{value:f}"
    return "|".join(map(_typed_text, value)) if isinstance(value, list) else cell_text(value)


def as_text(column: pa.Array) -> pa.Array:
    """Any column as plain strings, which are empty for missing values."""
    coded = Coded.of(column)
    return take(coded.distinct, coded.codes)


def mask(flags: pa.Array) -> Array:
    """A column of booleans, without nulls, as NumPy's."""
    return _numbers(flags.cast(pa.uint8()), np.bool_)


def texts(strings: Sequence[str]) -> pa.Array:
    """A column of strings. Arrow's own `array` would import pandas."""
    encoded = [string.encode() for string in strings]
    ends = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    buffers = [None, pa.py_buffer(ends), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(strings), buffers)


def of_values(cells: Any) -> pa.Array:
    """A column of any Python values, as text. An Arrow array stays as it is."""
    if isinstance(cells, pa.Array | pa.ChunkedArray):
        return cells
    return texts([cell if isinstance(cell, str) else _typed_text(cell) for cell in cells])


def of_numbers(numbers: Array) -> pa.Array:
    """A column that shares the array's memory."""
    buffers = [None, pa.py_buffer(np.ascontiguousarray(numbers))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(numbers.dtype), len(numbers), buffers)


def whole(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """In one piece, and without a copy if it is so already."""
    if not isinstance(column, pa.ChunkedArray):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def take(column: pa.Array, rows: Array) -> pa.Array:
    """The values at these positions."""
    return column.take(of_numbers(rows))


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
            kind = np.int64 if column.type == pa.int64() else np.int32
            numbers = _numbers(column.cast(pa.from_numpy_dtype(kind)), kind)
            # One pass tests both ends, as the limit is a power of two.
            if 0 <= np.bitwise_or.reduce(numbers) < _SMALL_ID:
                return numbers.astype(np.int32, copy=False)
    return Coded.of(column)


def _plainly_spelt(column: pa.Array) -> bool:
    """Whether no text starts with a sign or a needless zero, which a number would lose."""
    if column.type != pa.string():
        return bool(pa.types.is_integer(column.type))
    start, text = _bytes(column)
    if not len(text):
        return False
    first = text.take(start[:-1], mode="clip")
    odd = np.flatnonzero(first < ord("1"))
    # A cast that fails is slow, so words are ruled out here.
    digits = first.max() <= ord("9") and str(column[0]).isdigit()
    return bool(digits and np.all(start[odd + 1] - start[odd] == 1))


def merged(parts: Sequence[Array | Coded]) -> tuple[Callable[[int], str], list[Array]]:
    """The way from a code to its text, and the rows with codes that all the parts share."""
    if not any(isinstance(part, Coded) for part in parts):
        return str, list(parts)  # type: ignore[arg-type]
    whole = Coded.joined([p if isinstance(p, Coded) else Coded.of(of_numbers(p)) for p in parts])
    return whole.distinct.to_pylist().__getitem__, [whole.codes]


def ratings(column: pa.Array) -> Array:
    """float32, with NaN for an empty rating."""
    if (digits := _single_digits(column)) is not None:
        return digits.astype(np.float32)
    typed = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
    # A continuous scale has too many values to read one by one.
    if len(column) and (typed or len(Coded.of(column[:2000]).distinct) > 200):
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            numbers = _numbers(column.cast(pa.float32(), safe=False), np.float32)
            if (
                not column.null_count
                and max(numbers.max(), -numbers.min()) <= values.LARGEST_RATING
            ):
                return numbers
    coded = Coded.of(column)
    return values.parse_ratings(coded.distinct.to_pylist()).take(coded.codes)


def weights(column: pa.Array) -> Array | Coded:
    """float32, with NaN for an empty weight; or text for the whole file to settle."""
    typed = any(test(column.type) for test in _NUMERIC_TYPES)
    if typed and len(column):
        cast = column.cast(pa.float32(), safe=False)
        numbers = _numbers(cast.fill_null(np.nan) if cast.null_count else cast, np.float32)
        if not (np.abs(numbers) > amounts.LARGEST).any():
            return numbers
    return Coded.of(column)


def _single_digits(column: pa.Array) -> Array | None:
    """Whole stars are one byte each, so the text itself is their array."""
    if column.type != pa.string() or column.null_count or not len(column):
        return None
    start, text = _bytes(column)
    digits = text[start[0] : start[-1]] - np.uint8(ord("0"))
    return digits if (np.diff(start) == 1).all() and digits.max() <= 9 else None


def _bytes(column: pa.Array) -> tuple[Array, Array]:
    """Where each string starts, and the bytes of them all."""
    _, offsets, text = column.buffers()
    start = np.frombuffer(offsets, np.int32, column.offset + len(column) + 1)[column.offset :]
    return start, np.frombuffer(text or b"", np.uint8)


def times(column: pa.Array) -> Array | Coded:
    """Unix seconds, as floats if any has a fraction; or text for the whole file to settle."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if pa.types.is_date(column.type):
        column = column.cast(pa.timestamp("s"), safe=False)
    if pa.types.is_timestamp(column.type):
        ticks = column.view(pa.int64())
        ticks = _numbers(ticks.fill_null(NO_TIME) if ticks.null_count else ticks, np.int64)
        return _seconds(ticks, 1000 ** ["s", "ms", "us", "ns"].index(column.type.unit))
    first = str(column[len(column) // 2].as_py()) if len(column) else ""
    if not column.null_count:
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            if first.isdigit():
                numbers = _numbers(column.cast(pa.int64()), np.int64)
                per_second = 1000 ** max((len(first) - 9) // 3, 0)
                if (
                    numbers.min() >= values.CLEARLY_EPOCH * per_second
                    and numbers.max() < values.LATEST * per_second
                ):
                    return numbers if per_second == 1 else _seconds(numbers, per_second)
            if first[4:5] == "-":
                zone = "UTC" if re.search(r":\d\d.*[-+Z]", first) else None
                kind = pa.timestamp("ns" if "." in first else "s", zone)
                return times(column.cast(kind if ":" in first else pa.date32()))
    return Coded.of(column)


def _seconds(ticks: Array, per_second: int) -> Array:
    if per_second == 1 or not len(ticks):
        return values.checked(ticks)
    seconds = ticks // per_second
    rest = ticks - seconds * per_second
    if ticks.min() == NO_TIME:
        seconds[ticks == NO_TIME], rest[ticks == NO_TIME] = NO_TIME, 0
    values.checked(seconds)
    return (
        np.where(seconds == NO_TIME, np.nan, seconds + rest / per_second) if rest.any() else seconds
    )


def _numbers(column: pa.Array, kind: type) -> Array:
    """A view of a numeric column. Arrow's own `to_numpy` would import pandas."""
    if not len(column):
        return np.empty(0, kind)
    view: Array = np.frombuffer(column.buffers()[1], kind, column.offset + len(column))
    return view[column.offset :]
