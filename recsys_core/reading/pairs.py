"""The rows of a table as id, rating and time columns, read a part at a time on all cores."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from recsys_core.compute.threads import thread_map
from recsys_core.data.arrays import NO_TIME, Array, spans
from recsys_core.data.ids import Ids
from recsys_core.errors import BadValue, RecsysError
from recsys_core.feedback import progress
from recsys_core.reading import columns, limits
from recsys_core.reading.columns import Coded
from recsys_core.reading.roles import ATTRIBUTES
from recsys_core.reading.tables import Part, Table
from recsys_core.reading.values import Clock, clean_id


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
    """One part of a table, with codes of its own. In blocks, item 0 is the one still open."""

    user: Coded
    item: Coded
    size: int
    rating: Array | None = None
    time: Array | Coded | None = None
    empty_ratings: int = 0
    last_block: str | None = None
    facts: dict[str, dict[str, str]] = field(default_factory=dict)


def read_columns(table: Table, roles: dict[str, int], dates: str | None) -> Columns:
    pieces, count, block = [], 0, ""
    with progress(f"Reading {table.name}", table.size) as advance:
        for piece in thread_map(lambda part: _read_part(part, table, roles), table.parts()):
            if table.blocks:
                names = pa.concat_arrays([columns.texts([block]), piece.item.distinct])
                piece.item, block = Coded(names, piece.item.codes), piece.last_block or block
            pieces.append(piece)
            if (count := count + len(piece.user.codes)) > limits.RATINGS:
                raise RecsysError(f"{table.name}: over {limits.RATINGS:,} rows. Use a sample.")
            advance(piece.size)
    if not count:
        raise RecsysError(f"{table.name}: no row has a rating or a pair. Name a file that has.")
    return _assemble(pieces, table, roles, dates)


def _read_part(part: Part, table: Table, roles: dict[str, int]) -> _Piece:
    wanted = sorted(set(roles.values()))
    by_position = dict(zip(wanted, part.table(wanted), strict=True))
    cells = {role: by_position[at] for role, at in roles.items()}
    user = Coded.of(cells["user"])
    rating = None
    if "rating" in cells:
        with _placed(part, roles["rating"]):
            rating = columns.ratings(cells["rating"])
    empty = np.zeros(len(user.codes), bool) if rating is None else np.isnan(rating)

    if table.blocks:
        opens = columns.opens_block(cells["user"], np.flatnonzero(empty))
        names = [clean_id(name[:-1]) for name in user.texts(opens)]
        lengths = np.diff(opens, prepend=0, append=len(empty))
        item = Coded(
            columns.texts(names), np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
        )
        piece = _Piece(user, item, part.size, last_block=names[-1] if names else None)
    else:
        piece = _Piece(user, Coded.of(cells["item"]), part.size)

    drop = empty
    if rating is None:
        drop = user.blank() & piece.item.blank()
    elif empty.any():
        piece.empty_ratings = int(np.count_nonzero(~user[empty].matches(r"^\s*$|:\s*$")))
    piece.rating = rating
    if "time" in cells:
        with _placed(part, roles["time"]):
            piece.time = columns.times(cells["time"])
    for role in cells.keys() - {"user", "item", "rating", "time"}:
        piece.facts[role] = _facts(piece.user if role in ATTRIBUTES else piece.item, cells[role])
    if drop.any():
        for name in ("user", "item", "rating", "time"):
            if (column := getattr(piece, name)) is not None:
                setattr(piece, name, column[~drop])
    return piece


def _facts(ids: Coded, column: pa.Array) -> dict[str, str]:
    """A column that describes the id in its row, such as a title, once for each id."""
    rows = np.zeros(len(ids.distinct), np.int64)
    rows[ids.codes] = np.arange(len(ids.codes))
    texts = Coded.of(column).texts(rows)
    return dict(zip(map(clean_id, ids.distinct.to_pylist()), texts, strict=True))


def _assemble(
    pieces: list[_Piece], table: Table, roles: dict[str, int], dates: str | None
) -> Columns:
    facts: dict[str, dict[str, str]] = {}
    for piece in pieces:
        for role, found in piece.facts.items():
            facts.setdefault(role, {}).update(found)
    empty = sum(piece.empty_ratings for piece in pieces)
    users, items = _taken(pieces, "user"), _taken(pieces, "item")
    (user_ids, user), (item_ids, item) = thread_map(
        lambda task: _ids(*task, table, roles), [(users, "user"), (items, "item")]
    )
    rating = np.concatenate(_taken(pieces, "rating")) if "rating" in roles else None
    time = None
    if "time" in roles:
        with _placed(table, roles["time"]):
            time = _times(_taken(pieces, "time"), len(user), Clock(dates))
    pa.default_memory_pool().release_unused()
    return Columns(user_ids, item_ids, user, item, rating, time, empty, facts)


def _taken(pieces: list[_Piece], name: str) -> list[Any]:
    """A column's parts. The pieces let go of them, so that memory is freed as they are joined."""
    return [vars(piece).pop(name) for piece in pieces]


def _ids(parts: list[Coded], role: str, table: Table, roles: dict[str, int]) -> tuple[Ids, Array]:
    """Clean ids in order of first appearance, without those whose rows were all dropped."""
    texts, codes = columns.merged(parts)
    parts.clear()
    first = np.full(len(texts), len(codes))
    for span in spans(len(codes)):
        new = np.flatnonzero((first == len(codes))[codes[span]])[::-1]
        first[codes[span][new]] = span.start + new
    used = np.argsort(first)[: np.count_nonzero(first < len(codes))]
    labels = [texts[code] for code in used.tolist()]
    if not "".join(labels).isalnum() or "" in labels:
        labels = list(map(clean_id, labels))
        _check_ids(labels, role, table, roles)
    ids = Ids(list(dict.fromkeys(labels)))
    index = np.zeros(len(texts), np.int32)
    index[used] = ids.locate(labels) if ids.unknown < len(labels) else np.arange(len(used))
    if not np.array_equal(index[used], used):
        for span in spans(len(codes)):
            codes[span] = index[codes[span]]
    return ids, codes


def _check_ids(labels: Sequence[str], role: str, table: Table, roles: dict[str, int]) -> None:
    at = roles.get(role, 0)
    if "" in labels:
        place = table.place(lambda cells: not cells[at].strip() and any(map(str.strip, cells)))
        raise RecsysError(f"{place}: the {role} is empty. Fill it in or remove the row.")
    if any("\n" in label for label in labels):
        place = table.place(lambda cells: "\n" in cells[at])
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
def _placed(rows: Part | Table, column: int) -> Iterator[None]:
    """Give a bad value its line."""
    try:
        yield
    except BadValue as error:
        value = error.value.strip()
        place = rows.place(lambda cells: cells[column].strip() == value)
        raise RecsysError(f"{place or 'the table'}: {error}") from error
