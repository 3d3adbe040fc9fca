"""The rows of a table as id, rating and time columns, read a part at a time on all cores."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from recsys_core.data.arrays import NO_TIME, Array, spans
from recsys_core.data.ids import Ids, clean_id
from recsys_core.runtime.errors import BadValue, RecsysError
from recsys_core.runtime.feedback import progress
from recsys_core.runtime.threads import thread_map
from recsys_core.tables import columns, limits
from recsys_core.tables.columns import Coded
from recsys_core.tables.roles import ATTRIBUTES, PAIR
from recsys_core.tables.table import Table, TablePart
from recsys_core.tables.values import Clock


@dataclass
class Columns:
    """A whole table. `facts` maps a role such as `title` to each id's text."""

    users: Ids
    items: Ids
    user: Array
    item: Array
    rating: Array | None
    time: Array | None
    empty_ratings: int
    facts: dict[str, dict[str, str]]


@dataclass
class _Piece:
    """One part of a table, with codes of its own."""

    size: int
    rows: int = 0
    empty_ratings: int = 0
    columns: dict[str, Any] = field(default_factory=dict)
    facts: dict[str, dict[str, str]] = field(default_factory=dict)


def read_columns(table: Table, roles: dict[str, int], dates: str | None) -> Columns:
    """The columns that have these roles. Rows without a rating go, if that is one of them."""
    pieces, count = [], 0
    with progress(f"Reading {table.name}", table.size) as advance:
        for piece in thread_map(lambda part: _read_part(part, table, roles), table.parts()):
            if piece.rows or piece.empty_ratings:
                pieces.append(piece)
            if (count := count + piece.rows) > limits.RATINGS:
                raise RecsysError(f"{table.name}: over {limits.RATINGS:,} rows. Use a sample.")
            advance(piece.size)
    if not count:
        raise RecsysError(f"{table.name}: no row has a rating or a pair. Name a file that has.")
    return _assemble(pieces, table, roles, dates)


def _read_part(part: TablePart, table: Table, roles: dict[str, int]) -> _Piece:
    wanted, piece = sorted(set(roles.values())), _Piece(part.size)
    by_position = dict(zip(wanted, part.columns(wanted), strict=True))
    cells = {role: by_position[at] for role, at in roles.items()}
    if "rating" in cells:
        with _placed(table, roles["rating"]):
            rating = columns.ratings(cells.pop("rating"))
        keep = ~np.isnan(rating)
        piece.columns["rating"] = columns.pooled(rating if keep.all() else rating[keep])
        unrated = Coded.of(columns.take(cells["user"], np.flatnonzero(~keep)))
        piece.empty_ratings = int(np.count_nonzero(~unrated.blank()))
    else:
        keep = ~columns.blank_rows(part.columns(range(table.width)))
    if not keep.all():
        cells = {role: columns.kept(column, keep) for role, column in cells.items()}
    piece.rows = len(cells["user"])
    for role, column in cells.items():
        if role in PAIR:
            piece.columns[role] = columns.ids(column)
        elif role == "time":
            with _placed(table, roles[role]):
                piece.columns[role] = columns.times(column)
        else:
            piece.facts[role] = _facts(cells["user" if role in ATTRIBUTES else "item"], column)
    return piece


def _facts(owners: pa.Array, column: pa.Array) -> dict[str, str]:
    """A column that describes the id in its row, such as a title, once for each id."""
    ids = Coded.of(owners)
    rows = np.zeros(len(ids.distinct), np.int64)
    rows[ids.codes] = np.arange(len(ids.codes))
    texts = Coded.of(columns.take(column, rows)).texts(np.arange(len(rows)))
    return dict(zip(map(clean_id, ids.distinct.to_pylist()), texts, strict=True))


def _assemble(
    pieces: list[_Piece], table: Table, roles: dict[str, int], dates: str | None
) -> Columns:
    facts: dict[str, dict[str, str]] = {}
    for piece in pieces:
        for role, found in piece.facts.items():
            facts.setdefault(role, {}).update(found)

    def joined(role: str) -> Any:
        if role not in pieces[0].columns:
            return None
        # The pieces let go of their parts, so that memory is freed as they are joined.
        parts = [piece.columns.pop(role) for piece in pieces]
        if role in PAIR:
            return _ids(parts, role, table, roles[role])
        if role == "rating":
            return np.concatenate(parts)
        with _placed(table, roles[role]):
            return _times(parts, sum(piece.rows for piece in pieces), Clock(dates))

    (users, user), (items, item), time, rating = thread_map(joined, [*PAIR, "time", "rating"])
    pa.default_memory_pool().release_unused()
    empty = sum(piece.empty_ratings for piece in pieces)
    return Columns(users, items, user, item, rating, time, empty, facts)


def _ids(parts: list[Array | Coded], role: str, table: Table, column: int) -> tuple[Ids, Array]:
    """Clean ids in order of first appearance, and each row's index."""
    text_of, codes = columns.merged(parts)
    parts.clear()
    index, firsts = np.full(codes.max() + 1, -1, np.int32), []
    count = 0
    for span in spans(len(codes), 1 << 16):
        found = index.take(codes[span])
        if len(new := np.flatnonzero(found < 0)):
            distinct, at = np.unique(codes[span][new], return_index=True)
            firsts.append(distinct[np.argsort(at)])
            index[firsts[-1]] = np.arange(count, count := count + len(distinct))
            found[new] = index[codes[span][new]]
        codes[span] = found
    labels = list(map(text_of, np.concatenate(firsts).tolist()))
    if "".join(labels).isalnum() and all(labels):
        return Ids(labels), codes
    labels = list(map(clean_id, labels))
    _check_ids(labels, role, table, column)
    ids = Ids(list(dict.fromkeys(labels)))
    return ids, codes if ids.unknown == len(labels) else ids.locate(labels)[codes]


def _check_ids(labels: Sequence[str], role: str, table: Table, at: int) -> None:
    def empty(part: TablePart) -> Array:
        cells = part.columns(range(table.width))
        return np.asarray(Coded.of(cells[at]).blank() & ~columns.blank_rows(cells))

    if "" in labels:
        raise RecsysError(
            f"{table.place(empty)}: the {role} is empty. Fill it in or remove the row."
        )
    if any("\n" in label for label in labels):
        place = table.place(lambda part: Coded.of(*part.columns([at])).matches("\n"))
        raise RecsysError(f"{place}: the {role} runs over several lines. Close its quote.")


def _times(parts: list[Array | Coded], count: int, clock: Clock) -> Array | None:
    written = [part.distinct.to_pylist() for part in parts if isinstance(part, Coded)]
    seconds = clock.seconds([text for texts in written for text in texts])
    time, at = np.empty(count, np.int64), 0
    while parts:
        part = parts.pop(0)
        if isinstance(part, Coded):
            own, seconds = np.split(seconds, [len(part.distinct)])
            part = own.take(part.codes)
        time[at : at + len(part)] = part
        at += len(part)
    return time if time.max() != NO_TIME else None


@contextmanager
def _placed(table: Table, at: int) -> Iterator[None]:
    """Give a bad value its line."""
    try:
        yield
    except BadValue as error:
        pattern = rf"^\s*\Q{error.value.strip()}\E\s*$"
        place = table.place(lambda part: Coded.of(*part.columns([at])).matches(pattern))
        raise RecsysError(f"{place}: {error}") from error
