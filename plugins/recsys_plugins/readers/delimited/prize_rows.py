"""A compiled reading of blocks that are spelt exactly as the Netflix Prize's are.

It is several times as quick as Arrow's, and declines any other text. Importing it loads numba.
"""

import numpy as np
import pyarrow as pa

from recsys_core import Array, columns, kernel

_ZERO, _COMMA, _COLON, _DASH, _LINE_FEED = b"0,:-\n"
_MOST_DIGITS = 9  # any such id fits in an int32
_AFTER_USER = len(",4,2005-09-18\n")
_FIRST_YEAR, _END_YEAR = 1900, 2200
_MONTH_STARTS = (
    np.arange(str(_FIRST_YEAR), f"{_END_YEAR}-02", dtype="datetime64[M]")
    .astype("datetime64[D]")
    .astype(np.int64)
)


def prize_columns(data: bytes, movie: str) -> list[pa.Array] | None:
    """User, item, rating and time, if every line is like `17:` or `2046,4,2005-09-18`.

    `movie` is that of the block which is open at the start, if one is.
    """
    is_plain = movie.isdecimal() and len(movie) <= _MOST_DIGITS and str(int(movie)) == movie
    if movie and not is_plain:
        return None
    most = len(data) // (1 + _AFTER_USER)
    read = [np.empty(most, kind) for kind in (np.int32, np.int32, np.float32, np.int32)]
    count = _read_rows(np.frombuffer(data, np.uint8), int(movie or -1), _MONTH_STARTS, *read)
    if count <= 0:
        return None
    user, item, rating, time = (columns.of_numbers(column[:count]) for column in read)
    return [user, item, rating, time.view(pa.date32())]


@kernel
def _read_rows(
    text: Array,
    movie: int,
    month_starts: Array,
    user: Array,
    item: Array,
    rating: Array,
    time: Array,
) -> int:
    """Fill the columns from whole lines. Returns the number of rows, or -1 at any other line."""
    at = count = 0
    while at < len(text):
        # Either kind of line starts with an id. One with a needless zero is text, not a number.
        start, number = at, 0
        while at < len(text) and 0 <= _digit(text, at) <= 9:
            number, at = 10 * number + _digit(text, at), at + 1
        if not 0 < at - start <= _MOST_DIGITS or (text[start] == _ZERO and at - start > 1):
            return -1

        if at + 2 <= len(text) and text[at] == _COLON and text[at + 1] == _LINE_FEED:
            movie, at = number, at + 2
            continue

        # The rest of a row has a fixed width.
        if movie < 0 or at + _AFTER_USER > len(text) or not _is_punctuated(text, at):
            return -1
        stars, year = _number(text, at + 1, 1), _number(text, at + 3, 4)
        month, day = _number(text, at + 8, 2), _number(text, at + 11, 2)
        if stars < 0 or not (_FIRST_YEAR <= year < _END_YEAR and 1 <= month <= 12 and day >= 1):
            return -1

        months = 12 * (year - _FIRST_YEAR) + month - 1
        days = month_starts[months] + day - 1
        if days >= month_starts[months + 1]:
            return -1
        user[count], item[count], rating[count], time[count] = number, movie, stars, days
        count, at = count + 1, at + _AFTER_USER
    return count


@kernel
def _is_punctuated(text: Array, at: int) -> bool:
    """Whether the marks from here to the line's end stand as in `,4,2005-09-18`."""
    commas = text[at] == _COMMA and text[at + 2] == _COMMA
    dashes = text[at + 7] == _DASH and text[at + 10] == _DASH
    return bool(commas and dashes and text[at + 13] == _LINE_FEED)


@kernel
def _number(text: Array, start: int, digits: int) -> int:
    """The number that so many bytes spell, or -1 if one is no digit."""
    number = 0
    for offset in range(digits):
        digit = _digit(text, start + offset)
        if not 0 <= digit <= 9:
            return -1
        number = 10 * number + digit
    return number


@kernel
def _digit(text: Array, at: int) -> int:
    # An unsigned index spares the test for one that counts from the end.
    return int(text[np.uint64(at)] - _ZERO)
