"""The events that a server was told of, in a SQLite file that outlasts a crash."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from recsys_core.runtime.errors import RecsysError

VERSION = 1
"""Of the schema. A change needs a step that migrates every earlier store."""

_APPLICATION_ID = b"RcSy"
_PATIENCE = 10  # seconds to wait for another process's write
_PATIENCE_WITH_READERS = 60
_SCHEMA = f"""
BEGIN IMMEDIATE;
PRAGMA application_id = {int.from_bytes(_APPLICATION_ID)};
PRAGMA user_version = {VERSION};
CREATE TABLE IF NOT EXISTS events (
    user TEXT NOT NULL,
    item TEXT NOT NULL,
    rating REAL,
    weight REAL,
    time REAL NOT NULL,       -- Unix seconds
    id TEXT,
    stamped INTEGER NOT NULL  -- 1 if the event came without a time
);
CREATE UNIQUE INDEX IF NOT EXISTS by_pair ON events (user, item, stamped, time);
CREATE UNIQUE INDEX IF NOT EXISTS by_id ON events (id) WHERE id IS NOT NULL;
COMMIT;
"""
# A fit counts a pair once in each second, so each stamp of a pair has a second of its own.
_INSERT = """
INSERT INTO events VALUES (
    :user, :item, :rating, :weight,
    coalesce(:time, max(:now, coalesce(
        (SELECT max(time) + 1 FROM events WHERE user = :user AND item = :item AND stamped = 1), 0
    ))),
    :id, :time IS NULL
) ON CONFLICT DO NOTHING
"""
_SELECT = "SELECT user, item, rating, weight, time, id FROM events"
_ROWS_AT_ONCE = 1 << 16


class Event(NamedTuple):
    """What one user did with one item."""

    user: str
    item: str
    rating: float | None = None
    weight: float | None = None
    time: float | None = None
    id: str | None = None


class StoreFault(RecsysError):
    """The store cannot be read or written, as on a full disk."""


def is_event_store(path: Path) -> bool:
    """Told by the header of the file."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        header = file.read(72)
    return header.startswith(b"SQLite format 3\0") and header[68:] == _APPLICATION_ID


class EventStore:
    """One file, which threads and processes may share.

    A process that closes any handle on a file loses its locks on it. So connections stay open
    between calls only if `lasting`, and nothing else in that process may then open the file.
    """

    def __init__(self, path: Path, *, create: bool = False, lasting: bool = False) -> None:
        """If there is no store and it may `create` one, that is private to its owner."""
        self.path, self._lasting, self._writing = path, False, threading.Lock()
        self._idle: dict[str, list[sqlite3.Connection]] = {"ro": [], "rw": []}
        if create and not path.exists():
            path.touch(0o600)
        if not path.is_file():
            raise RecsysError(f"{path}: no such file. Name a store of events.")
        self._identity = path.stat()
        if create and not self._identity.st_size:
            with self._connected("rw") as database:
                database.executescript(_SCHEMA)
        if not is_event_store(path):
            raise RecsysError(
                f"{path}: it exists, and is not a store of events. Name another file."
            )
        with self._connected("rw" if create else "ro") as database:
            [(version,)] = database.execute("PRAGMA user_version")
            if version > VERSION:
                cause = f"it has format version {version}, and this release reads up to {VERSION}"
                raise RecsysError(f"{path}: {cause}. Upgrade recsys.")
            if create:  # only now, so that the header is in the file itself
                database.execute("PRAGMA journal_mode = WAL")
        self._lasting = lasting

    def add(self, events: Sequence[Event]) -> int:
        """Store all of them or none, and return how many were no repeats, once they are on disk."""
        with self._writing, self._connected("rw") as database:
            now = time.time()
            with database:
                database.execute("BEGIN IMMEDIATE")
                rows = (event._asdict() | {"now": now} for event in events)
                stored = database.executemany(_INSERT, rows).rowcount
            # SQLite would go on writing to a file that nobody can find again.
            if not (self.path.exists() and os.path.samestat(self.path.stat(), self._identity)):
                raise StoreFault(f"{self.path}: it was moved or replaced. Start the server again.")
        return max(stored, 0)

    def has(self, user: str) -> bool:
        """Whether the user has any event."""
        with self._connected("ro") as database:
            query = "SELECT 1 FROM events WHERE user = ? LIMIT 1"
            return bool(database.execute(query, [user]).fetchall())

    def of_user(self, user: str) -> list[Event]:
        """Oldest first."""
        with self._connected("ro") as database:
            query = f"{_SELECT} WHERE user = ? ORDER BY time, rowid"
            return list(map(Event._make, database.execute(query, [user])))

    def batches(self) -> Iterator[dict[str, tuple[Any, ...]]]:
        """All events of one moment, in order of arrival, as columns by the names of `Event`."""
        with self._connected("ro") as database:
            cursor = database.execute(f"{_SELECT} ORDER BY rowid")
            while rows := cursor.fetchmany(_ROWS_AT_ONCE):
                yield dict(zip(Event._fields, zip(*rows, strict=True), strict=True))

    def forget(self, users: Sequence[str]) -> int:
        """Delete these users' events, from the free space and the log too. Returns their number."""
        with self._writing, self._connected("rw") as database:
            query = "DELETE FROM events WHERE user = ?"
            deleted = database.executemany(query, ([user] for user in users)).rowcount
            database.execute("VACUUM")
            # Writers wait while a checkpoint waits for readers, so each try is short.
            database.execute("PRAGMA busy_timeout = 200")
            deadline = time.monotonic() + _PATIENCE_WITH_READERS
            while database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                if time.monotonic() > deadline:
                    raise StoreFault(
                        f"{self.path}: the events are deleted, but a reader keeps their bytes in "
                        "the file. End it, and run PRAGMA wal_checkpoint(TRUNCATE) in sqlite3."
                    )
                time.sleep(0.5)
        return deleted

    def close(self) -> None:
        """The last writer to close moves the write-ahead log into the file, so writers go last."""
        for mode in ("ro", "rw"):
            while self._idle[mode]:
                self._idle[mode].pop().close()

    def _connected(self, mode: str) -> _Borrowed:
        return _Borrowed(self.path, mode, self._idle[mode] if self._lasting else None)


class _Borrowed:
    """Around the use of one connection, which is taken from the `idle` ones and goes back there.

    It is a class because a generator would cost as much as a short query does.
    """

    def __init__(self, path: Path, mode: str, idle: list[sqlite3.Connection] | None) -> None:
        self._path, self._mode, self._idle = path, mode, idle

    def __enter__(self) -> sqlite3.Connection:
        try:
            self._database = (self._idle or []).pop()
        except IndexError:
            self._database = self._connect()
        return self._database

    def __exit__(self, _: object, error: BaseException | None, trace: object) -> None:
        if error is None and self._idle is not None:
            self._idle.append(self._database)
            return
        self._database.close()
        if isinstance(error, sqlite3.Error):
            raise self._fault(error) from error

    def _fault(self, error: sqlite3.Error) -> StoreFault:
        return StoreFault(f"{self._path}: {error}. Check the file and the free space.")

    def _connect(self) -> sqlite3.Connection:
        address = f"{self._path.resolve().as_uri()}?mode={self._mode}"
        try:
            database = sqlite3.connect(
                address, timeout=_PATIENCE, isolation_level=None, check_same_thread=False, uri=True
            )
            database.execute("PRAGMA synchronous = FULL")
        except sqlite3.Error as error:
            raise self._fault(error) from error
        return database
