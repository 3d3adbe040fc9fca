"""The rows of a table as ids, ratings, weights and times, read a part at a time on all cores."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from recsys_core.data.arrays import NO_TIME, Array, spans
from recsys_core.data.ids import Ids
from recsys_core.runtime.errors import BadValue, RecsysError
from recsys_core.runtime.feedback import progress
from recsys_core.runtime.threads import thread_map
from recsys_core.tables import amounts, columns, limits, names, values
from recsys_core.tables.collecting import Collected, concatenated
from recsys_core.tables.columns import Coded
from recsys_core.tables.roles.choice import OF_ROWS, PAIR
from recsys_core.tables.roles.fields import Field, Roles
from recsys_core.tables.table import Table, TablePart

_MARGIN = 1.25  # on the guess at a table's rows
_LONG_RUN = 4  # rows


@dataclass
class Gathered:
    """A whole table. Its ids are in order of first appearance."""

    users: Ids
    items: Ids
    user: Array
    item: Array
    rating: Array | None
    """NaN where it is empty, as is `weight`."""
    weight: Array | None
    time: Array | None
    """Unix seconds: int64 with `NO_TIME`, or float64 with NaN if some have fractions."""
    texts: dict[int, Coded]
    """The further columns that were asked for, by position."""
    skipped: int
    """Rows with neither a rating nor a whole pair; of a log, those without a user."""

    @property
    def seconds(self) -> Array | None:
        """The times as a `Dataset` has them."""
        return None if self.time is None else _whole_seconds(self.time)

    def take(self, rows: Array) -> Gathered:
        """These rows without their `texts`, and with the ids numbered afresh."""
        user, users = by_first_appearance(self.user[rows])
        item, items = by_first_appearance(self.item[rows])
        rating, weight, time = (
            None if own is None else own[rows] for own in (self.rating, self.weight, self.time)
        )
        ids = Ids(self.users.take(users)), Ids(self.items.take(items))
        return Gathered(*ids, user, item, rating, weight, time, {}, self.skipped)


def gather(
    table: Table, roles: Roles, dates: str | None, more: Sequence[int] = (), *, of_log: bool = False
) -> Gathered:
    """The columns that have these roles, and `more` as text, without the blank rows.

    A log also loses its rows without a user, such as a shop's guests', which are in no history.
    """
    roles = {role: field for role, field in roles.items() if role in OF_ROWS}
    collected: dict[str | int, Collected] = {}
    unrated_times: list[Array | Coded] = []
    count, skipped, clock = 0, 0, values.Clock(dates)
    with progress(f"Reading {Path(table.name).name}", table.size) as advance:
        pieces = thread_map(lambda part: _read(part, table, roles, more, of_log), table.parts())
        for piece in pieces:
            advance(size := piece.pop("size"))
            skipped += piece.pop("skipped")
            unrated_times += piece.pop("unrated_times", [])
            limits.check_rows(table.name, count := count + (rows := piece.pop("rows")))
            if rows and not collected:
                collected = {key: Collected(_room(table, rows, size)) for key in piece}
            for key in piece if rows else ():
                collected[key].add(piece[key])
    if not count and of_log and skipped:
        raise RecsysError(f"{table.name}: the user is empty in every row. Fill it in.")
    if not count:
        raise RecsysError(f"{table.name}: no row has a rating or a pair. Name a file that has.")

    def joined(key: str | int) -> Any:
        if key not in collected:
            return None
        parts: list[Any] = collected[key].release()
        if key in PAIR:
            return _ids(parts, str(key), table, roles[str(key)])
        if key == "time":
            with _placed(table, roles["time"]):
                time = _times(parts, count, clock)
            return None if time[0] == NO_TIME and time.max() == NO_TIME else time
        if key == "weight":
            return _weights(parts, table, roles["weight"])
        return concatenated(parts) if key == "rating" else Coded.joined(parts)

    keys: list[str | int] = [*PAIR, "time", "rating", "weight", *more]
    (users, user), (items, item), time, rating, weight, *texts = thread_map(joined, keys)
    if unrated_times and time is not None:
        _date_unrated(time, np.flatnonzero(np.isnan(rating)), unrated_times, clock)
    pa.default_memory_pool().release_unused()
    by_position = dict(zip(more, texts, strict=True))
    return Gathered(users, items, user, item, rating, weight, time, by_position, skipped)


def place_of(table: Table, field: Field, test: Callable[[pa.Array], Array]) -> str:
    """Where the first row stands whose value in this field is in the mask that `test` gives."""
    return table.place(lambda part: test(field.of(part)))


def by_first_appearance(codes: Array) -> tuple[Array, Array]:
    """The int32 codes, renumbered in place from 0 in order of appearance, and the old numbers."""
    index = np.full(int(codes.max(initial=0)) + 1, -1, np.int32)
    firsts, count = [np.empty(0, np.intp)], 0
    for rows in map(codes.__getitem__, spans(len(codes), 1 << 17)):
        # In a sorted file most rows repeat the one above, so only the start of a run is looked up.
        changes = rows[1:] != rows[:-1]
        in_runs = _LONG_RUN * np.count_nonzero(changes) < len(rows)
        starts = np.append(0, np.flatnonzero(changes) + 1) if in_runs else None
        old = (rows if starts is None else rows[starts]).astype(np.intp)
        if (new := index.take(old, mode="clip")).min() < 0:
            unseen = old[missed := np.flatnonzero(new < 0)]
            firsts.append(unseen[np.sort(np.unique(unseen, return_index=True)[1])])
            index[firsts[-1]] = np.arange(count, count := count + len(firsts[-1]))
            new[missed] = index[unseen]
        rows[:] = new if starts is None else new.repeat(np.diff(starts, append=len(rows)))
    return codes, np.concatenate(firsts)


def _room(table: Table, rows: int, size: int) -> int:
    """A generous guess at the table's rows, from those in a part of this size."""
    parts = table.size / size if size else 1
    return max(rows, min(int(_MARGIN * rows * parts), limits.RATINGS))


def _cells(part: TablePart, wanted: Sequence[int]) -> dict[int, pa.Array]:
    positions = sorted(set(wanted))
    return dict(zip(positions, part.columns(positions), strict=True))


def _read(
    part: TablePart, table: Table, roles: Roles, more: Sequence[int], of_log: bool
) -> dict[Any, Any]:
    """One part's columns, with codes of its own, and its counts."""
    cells = _cells(part, [*more, *(at for field in roles.values() for at in field.columns)])
    read: dict[Any, pa.Array] = {role: field.read(cells) for role, field in roles.items()}
    read |= {at: cells[at] for at in more}
    piece: dict[Any, Any] = {"size": part.size, "skipped": 0}
    if "rating" in read:
        with _placed(table, roles["rating"]):
            rating = columns.ratings(read.pop("rating"))
        keep, empty = np.ones(len(rating), bool), np.flatnonzero(np.isnan(rating))
        if len(empty):
            blank = np.array([Coded.of(columns.take(read[role], empty)).blank() for role in PAIR])
            keep[empty], piece["skipped"] = ~blank.any(0), int(np.sum(blank[0] ^ blank[1]))
            if "time" in read and len(unrated := empty[keep[empty]]):
                piece["unrated_times"] = [_any_times(columns.take(read["time"], unrated))]
            if "time" in read and len(empty) < len(rating):  # theirs need not be readable
                rows = np.arange(len(rating))
                rows[empty] = np.argmin(np.isnan(rating))
                read["time"] = columns.take(read["time"], rows)
        piece["rating"] = rating[keep] if len(empty) else rating
    elif not (keep := ~Coded.of(read["user"]).blank()).all():
        filled = ~columns.blank_rows(part.columns(range(table.width)))
        if of_log:
            piece["skipped"] = int(np.count_nonzero(filled & ~keep))
        else:
            keep = filled
    if not keep.all():
        read = {key: columns.kept(column, keep) for key, column in read.items()}
    for key, column in read.items():
        if key == "time":
            with _placed(table, roles[key]):
                piece[key] = columns.times(column)
        elif key == "weight":
            piece[key] = columns.weights(column)
        else:
            piece[key] = columns.ids(column) if key in PAIR else Coded.of(column)
    return piece | {"rows": len(read["user"])}


def _ids(parts: list[Array | Coded], role: str, table: Table, field: Field) -> tuple[Ids, Array]:
    """Clean ids in order of first appearance, and each row's index."""
    text_of, shared = columns.merged(parts)
    parts.clear()
    codes, firsts = by_first_appearance(concatenated(shared))
    written = list(map(text_of, firsts.tolist()))
    if text_of is str or values.are_clean_ids(written):
        return Ids(written), codes
    with _placed(table, field):
        labels = values.parse_ids(written, role)
    if "" in labels:

        def empty(part: TablePart) -> Array:
            cells = _cells(part, range(table.width))
            filled = ~columns.blank_rows(list(cells.values()))
            return np.asarray(Coded.of(field.read(cells)).blank() & filled)

        raise RecsysError(
            f"{table.place(empty)}: the {role} is empty. Fill it in or remove the row."
        )
    ids = Ids(list(dict.fromkeys(labels)))
    return ids, codes if ids.unknown == len(labels) else ids.locate(labels)[codes]


def _weights(parts: list[Array | Coded], table: Table, field: Field) -> Array:
    if not (written := [part for part in parts if isinstance(part, Coded)]):
        return concatenated(parts)  # type: ignore[arg-type]
    whole = Coded.joined(written)
    counts = bool(table.header and names.is_count(table.header[field.columns[0]]))
    with _placed(table, field):
        parsed = amounts.parse_weights(whole.distinct.to_pylist(), counts=counts)[whole.codes]
    pieces = iter(np.split(parsed, np.cumsum([len(part.codes) for part in written])))
    return np.concatenate([next(pieces) if isinstance(part, Coded) else part for part in parts])


def _times(parts: list[Array | Coded], count: int, clock: values.Clock) -> Array:
    if len(parts) == 1 and isinstance(parts[0], np.ndarray):
        return parts[0]
    written = [t for part in parts if isinstance(part, Coded) for t in part.distinct.to_pylist()]
    seconds = values.with_fractions(clock.seconds(written), written)
    exact = any(getattr(part, "dtype", None) == np.float64 for part in [seconds, *parts])
    time, at = np.empty(count, np.float64 if exact else np.int64), 0
    while parts:
        part = parts.pop(0)
        if isinstance(part, Coded):
            own, seconds = np.split(seconds, [len(part.distinct)])
            part = own.take(part.codes)
        time[at : (at := at + len(part))] = (
            np.where(part == NO_TIME, np.nan, part) if exact else part
        )
    return time


def _any_times(column: pa.Array) -> Array | Coded:
    """The times, or none at all if one is out of range."""
    try:
        return columns.times(column)
    except BadValue:
        return np.full(len(column), NO_TIME)


def _date_unrated(
    time: Array, rows: Array, parts: list[Array | Coded], clock: values.Clock
) -> None:
    """Give the rows with an empty rating their own times, or none if one cannot be read."""
    try:
        own = _whole_seconds(_times(parts, len(rows), clock))
    except BadValue:
        own = np.full(len(rows), NO_TIME)
    time[rows] = own if time.dtype == np.int64 else np.where(own == NO_TIME, np.nan, own)


def _whole_seconds(time: Array) -> Array:
    if time.dtype == np.int64:
        return time
    return np.where(np.isnan(time), NO_TIME, np.floor(np.nan_to_num(time)).astype(int))


@contextmanager
def _placed(table: Table, field: Field) -> Iterator[None]:
    """Give a bad value its line."""
    try:
        yield
    except BadValue as error:
        value = error.value.strip()

        def holds(column: pa.Array) -> Array:
            coded = Coded.of(column)
            return np.array([t.strip() == value for t in coded.distinct.to_pylist()], bool)[
                coded.codes
            ]

        raise RecsysError(f"{place_of(table, field, holds)}: {error}") from error
