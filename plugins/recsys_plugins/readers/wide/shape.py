"""Whether a table is a wide sheet, which columns hold its ratings, and which way it runs."""

import re
from dataclasses import dataclass

import numpy as np

from recsys_core import (
    Array,
    Option,
    RecsysError,
    Table,
    is_missing,
    names,
    rating_number,
    with_flag,
)

TOTAL = r"(?i)\s*(total|sum|avg|average|mean|median|count)( (rating|score)s?)?\s*"
_LOOKS = {
    "users": re.compile(r"(?i)\S+@\S+|(user|person|customer|member|u)[-_ ]?\d+"),
    "items": re.compile(r"(?i).+ \((18|19|20)\d\d\)|(item|movie|film|book|joke|i|m)[-_ ]?\d+"),
}
_FIRST_ROWS, _LEADING = 200, 4  # ids and attributes stand in the leading columns
_WORDS = np.inf  # in a grid of numbers, where NaN is a blank


@dataclass(frozen=True)
class Sheet:
    """The parts of a wide table, by position."""

    header: list[str] | None
    skip: int
    """1 if the header is the table's first row: ids that are numbers look like data."""
    label: int | None
    """The column of the rows' ids. Without one, rows count from 1."""
    cells: list[int]
    row_ids: list[str]
    """Of the first rows."""
    zero_is_blank: bool
    """Whether no cell is blank, and 0 is commoner than each of several levels above it."""

    @property
    def column_ids(self) -> list[str]:
        """Without a header, columns count from 1."""
        return [self.header[at] if self.header else str(n) for n, at in enumerate(self.cells, 1)]


def is_blank(text: str) -> bool:
    """Whether a cell holds nothing, or a dash for nothing."""
    return is_missing(text) or text.strip() == "-"


def find_sheet(table: Table, *, forced: bool, amounts: bool) -> Sheet | None:
    """The shape, if all but a few columns hold numbers on one scale, or if the user says so.

    `amounts` may be of any size.
    """
    texts = np.array([own.texts(slice(_FIRST_ROWS)) for own in table.first_rows()], object).T
    if not texts.size:
        return None
    by_text = {text: _number(text) for text in set(texts.flat)}
    grid = np.array(list(map(by_text.get, texts.flat)), float).reshape(texts.shape)
    header, skip = _header(table, texts, grid)
    texts, grid = texts[skip:], grid[skip:]
    label = _label(header, grid)
    cells = [at for at in range(table.width) if at != label and not _is_aside(at, header, grid)]
    if len(cells) > 2 and _counts_ratings(grid[:, cells[0]], grid[:, cells[1:]]):
        cells = cells[1:]
    levels, counts = np.unique(grid[:, cells], return_counts=True)
    zeros = len(levels) > 3 and levels[0] == counts.argmax() == 0 and np.isfinite(levels[-1])
    row_ids = [] if label is None else texts[:, label].tolist()
    sheet = Sheet(header, skip, label, cells, row_ids, bool(zeros))
    fits = len(cells) >= 2 and (forced or _is_plausible(sheet, grid, np.inf if amounts else 100))
    return sheet if fits else None


def rows_are(sheet: Sheet, name: str) -> str:
    """`users` or `items`, by the corner or else by the ids. A bare grid has users as rows."""

    def look(ids: list[str], side: str) -> bool:
        return 2 * sum(bool(_LOOKS[side].fullmatch(label)) for label in ids) > len(ids)

    if sheet.header and sheet.label is not None and (said := _side(sheet.header[sheet.label])):
        return said
    users = look(sheet.row_ids, "users") or look(sheet.column_ids, "items")
    items = look(sheet.row_ids, "items") or look(sheet.column_ids, "users")
    if users != items or sheet.label is None or not sheet.header:
        return "items" if items and not users else "users"
    cause = "a wide sheet, but nothing says whether its rows are users and its columns items"
    readings = f"{Option('rows', 'users')} or {Option('rows', 'items')}"
    raise RecsysError(with_flag(f"{name}: {cause}. Give {readings}.", "rows"))


def _number(text: str) -> float:
    return np.nan if is_blank(text) else float(np.nan_to_num(rating_number(text), nan=_WORDS))


def _header(table: Table, texts: Array, grid: Array) -> tuple[list[str] | None, int]:
    if table.header:
        counting = (
            [f"{mark}{n}" for n in range(first, first + table.width)]
            for mark, first in (("", 0), ("V", 1))
        )
        return None if table.header in counting else table.header, 0
    top, left = texts[0, 1:].tolist(), texts[1:, 0].tolist()
    are_ids = all(all(ids) and len(set(ids)) == len(ids) for ids in (top, left))
    worded = (grid[0] == _WORDS).sum() > (grid[1:2] == _WORDS).sum()
    is_header = left and are_ids and (worded or not texts[0, 0] or names.is_label(texts[0, 0]))
    return (texts[0].tolist(), 1) if is_header else (None, 0)


def _label(header: list[str] | None, grid: Array) -> int | None:
    leading = range(min(_LEADING, grid.shape[1]))
    named = [at for at in leading if header and _side(header[at])]
    worded = [
        at
        for at in leading
        if _is_worded(grid[:, at]) and not (header and names.role_of(header[at]) == "time")
    ]
    first, cells = grid[:, 0], grid[:, 1:][np.isfinite(grid[:, 1:])]
    whole = np.isfinite(first).all() and not (first % 1).any()
    rising = whole and len(first) >= 5 and (np.diff(first) > 0).all()
    beyond = len(cells) and first.max() > cells.max() and len(set(first)) == len(first)
    unnamed = header and (not header[0] or names.is_id(header[0]) or "unnamed" in header[0].lower())
    return next(iter(named or worded), 0 if whole and (rising or beyond or unnamed) else None)


def _is_worded(column: Array) -> bool:
    return bool(2 * np.count_nonzero(column == _WORDS) > np.count_nonzero(~np.isnan(column)))


def _is_aside(at: int, header: list[str] | None, grid: Array) -> bool:
    """Whether the column is an index, an attribute or a total, and no item's."""
    if not header:
        return at < _LEADING and _is_worded(grid[:, at])
    if not header[at] or re.fullmatch(TOTAL, header[at]) or "unnamed" in header[at].lower():
        return True
    attribute = names.is_label(header[at]) and names.role_of(header[at]) != "rating"
    return (at < _LEADING and attribute) or _is_worded(grid[:, at])


def _counts_ratings(first: Array, rest: Array) -> bool:
    """Whether the first column is how many of each row's cells are neither blank nor a code."""
    levels, counts = np.unique(rest[np.isfinite(rest)], return_counts=True)
    codes = [np.nan, levels[counts.argmax()], levels[-1]] if len(levels) else []
    rated = ((np.isfinite(rest) & (rest != code)).sum(axis=1) for code in codes)
    return len(set(first)) > 2 and any((own == first).all() for own in rated)


def _is_plausible(sheet: Sheet, grid: Array, largest: float) -> bool:
    """Whether each row has an id of its own, and every column could be on the others' scale."""
    cells, labels = grid[:, sheet.cells], list(filter(None, sheet.row_ids))
    known, few = np.isfinite(cells), len(sheet.cells) <= 6
    levels = np.unique(cells[known])
    if len(set(labels)) < 0.95 * len(labels) or 2 * len(sheet.cells) < grid.shape[1]:
        return False
    if not len(levels) or (cells == _WORDS).sum() > 0.05 * known.sum():
        return False
    if np.abs(levels[1:-1]).max(initial=0) > largest or (
        few and any(map(_is_field, sheet.column_ids))
    ):
        return False
    if not sheet.header and np.count_nonzero(known.any(axis=0)) <= 4:
        return False  # doubled separators
    if sheet.header and sheet.label is None and few and known.all():
        return False
    # The first two columns of a long table are ids: whole, never blank, and of many values.
    pair = cells[:, :2]
    like_ids = known[:, :2].all() and not (pair % 1).any()
    return not like_ids or len(np.unique(pair)) <= 12 or (sheet.label is not None and not few)


def _is_field(name: str) -> bool:
    return names.is_id(name) or names.is_measure(name) or names.role_of(name) == "rating"


def _side(corner: str) -> str | None:
    """`users` or `items`, by the corner's first word of either kind, as in `user / movie`."""
    for part in re.split(r"[\\/]| x | by | vs ", corner) if not re.search(r"\d", corner) else ():
        if names.strength(part, "user") >= names.NEARLY_PLAIN or "email" in names.words(part):
            return "users"
        if names.role_of(part) == "item" or names.strength(part, "title") >= names.PLAIN:
            return "items"
    return None
