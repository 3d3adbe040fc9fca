import sqlite3
from pathlib import Path

import pytest

from recsys_core import EventStore, RecsysError
from recsys_core.data.event_store import VERSION, Event

TESTS = Path(__file__).parents[1]


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_a_released_store_opens_whole_and_takes_more(write, version):
    path = write("e.sqlite", (TESTS / "stores" / f"events-{version}.sqlite").read_bytes())
    store = EventStore(path, create=True)
    assert store.of_user("ann") == [
        Event("ann", "i1", 4.5, None, 1134988200.25, "first"),
        Event("ann", "i2", None, 3.0, 1134988300.0, None),
    ]
    assert store.add([Event("bob", "i3", id="first"), Event("bob", "i3")]) == 1


def test_a_store_of_a_later_release_is_refused():
    store = EventStore(Path("events.sqlite"), create=True)
    database = sqlite3.connect(store.path)
    database.execute("PRAGMA user_version = 99")
    database.close()
    with pytest.raises(RecsysError, match=r"version 99.*Upgrade"):
        EventStore(store.path, create=True)
