import itertools
import json
import sqlite3
import stat
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import httpx
import numpy as np
import pytest

import recsys_core
from recsys_core import EventStore
from recsys_core.data.event_store import Event
from recsys_core.queries.people import Person
from recsys_core.testing import generated_log, generated_ratings


def stored_ids(path="events.sqlite"):
    with closing(sqlite3.connect(path)) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        return {name for (name,) in database.execute("SELECT id FROM events")}


def test_the_next_list_reflects_an_event(server, served_model):
    events = [{"user": "ann", "item": item, "rating": 5} for item in ("i1", "i2", "unheard of")]
    assert server.post("/events", events).json() == {"stored": 3, "repeated": 0}
    assert server.items("ann") == served_model.recommend(ratings={"i1": 5, "i2": 5}).item.tolist()

    server.post("/events", [{"user": "ann", "item": "i2", "rating": 1}])
    expected = served_model.recommend(ratings={"i1": 5, "i2": 1}).item.tolist()
    assert server.items("ann") == expected

    # The model's code for "not rated" says, as no rating does, that the item was only seen.
    seen = [{"item": expected[0], "rating": 99}, {"item": expected[1]}]
    server.post("/events", [{"user": "ann", **event} for event in seen]).raise_for_status()
    assert server.items("ann", 8) == expected[2:]


def test_a_repeat_is_stored_once(server):
    def stored(*changes):
        events = [{"user": "bob", "item": "i1", **own} for own in changes]
        return server.post("/events", events).json()["stored"]

    assert stored({"id": "b1"}, {"id": "b1"}, {"id": "b1", "item": "i2"}) == 1
    times = 1134988200, 1134988200000, "2005-12-19T10:30:00Z", "2005-12-19T11:30:00+01:00"
    assert stored(*({"time": time} for time in times)) == 1
    assert stored({"time": 1134988200.5}, {"time": 1134988200, "item": "i2"}) == 2
    assert stored(*({"time": time} for time in (20200101, "20200101", "2020-01-01"))) == 1
    assert stored({}, {}, {}) == 3
    assert stored() == 0


@pytest.mark.parametrize(
    ("fault", "field"),
    [
        ({"rating": 6}, "rating"),
        ({"rating": True}, "rating"),
        ({"weight": float("inf")}, "weight"),
        ({"time": "yesterday"}, "time"),
        ({"time": 1e30}, "time"),
        ({"time": -1e12}, "time"),
        ({"time": "1e999"}, "time"),
        ({"user": float("inf")}, "user"),
        ({"time": "01/02/2005"}, "time"),
        ({"user": " "}, "user"),
        ({"item": None}, "item"),
        ({"item": "1.23457E+15"}, "item"),
        ({"item": "\ud800"}, "item"),
        ({"id": "x" * 1001}, "id"),
        ({"ratng": 4}, "ratng"),
    ],
)
def test_a_bad_batch_stores_nothing_and_names_the_field(server, fault, field):
    good = {"user": "careless", "item": "i1", "rating": 4, "time": 10**9}
    body, headers = json.dumps([good, good | fault]), {"Content-Type": "application/json"}
    answer = server.client.post("/events", content=body, headers=headers)
    assert (answer.status_code, answer.json()["detail"][0]["loc"]) == (422, ["body", 1, field])
    assert not EventStore(server.folder / "events.sqlite").has("careless")


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("data", [generated_ratings, generated_log])
def test_a_person_is_the_same_before_an_update_and_after_it(seed, data):
    random, frame = np.random.default_rng(seed), data(40)
    model, store = recsys_core.fit(frame, "popular"), EventStore(Path("e.sqlite"), create=True)
    times = [None, *frame.time[frame.user == "u1"].tolist(), 10**9 + 0.25, 10**9 + 0.5]
    choices = [f"i{n}" for n in range(12)], [None, 1, 4], [None, 2], times
    picks = ([own[random.integers(len(own))] for own in choices] for _ in range(60))
    store.add([Event("u1", *pick) for pick in picks])

    def person(of):
        someone = Person.of_user(of, "u1", store.of_user("u1"))
        known = set(range(model.catalog.items.unknown))
        own = known & someone.values.keys()
        return {item: (someone.values[item], someone.times[item]) for item in own}, known & set(
            someone.seen
        )

    after = model.update(store.path)
    assert person(model) == person(after)
    assert (
        Person.of_user(after, "u1").values
        == Person.of_user(after, "u1", store.of_user("u1")).values
    )


def test_every_acknowledged_event_outlasts_a_kill(serve, cli, served_model, eventually):
    served_model.save("m.npz")
    arguments = "--model", "m.npz", "--events", "events.sqlite"
    server, acknowledged = serve(*arguments), []

    def write(writer):
        with suppress(httpx.TransportError), httpx.Client(trust_env=False, timeout=60) as client:
            for batch in itertools.count():
                user = f"{writer}-{batch}"
                events = [
                    {"user": user, "item": f"i{n}", "rating": 4, "id": f"{user} {n}"}
                    for n in range(5)
                ]
                client.post(f"{server.url}/events", json=events).raise_for_status()
                acknowledged.append(user)

    with ThreadPoolExecutor(3) as pool:
        writers = pool.map(write, "abc")
        try:
            eventually(lambda: len(acknowledged) > 60)
        finally:
            server.kill()
        list(writers)

    assert cli("update", "--model", "m.npz", "-d", "events.sqlite", "-o", "n.npz").code == 0
    assert set(acknowledged) <= set(recsys_core.load_model("n.npz").catalog.users.labels)
    assert not {"i0", "i4"} & set(serve(*arguments).items(acknowledged[-1], 40))
    found = stored_ids()
    assert found >= {f"{user} {n}" for user in acknowledged for n in range(5)}
    assert len(found) % 5 == 0


@pytest.mark.skipif(sys.platform == "win32", reason="needs limits on the size of files")
def test_a_full_disk_is_a_5xx_and_no_false_receipt(serve, served_model):
    served_model.save("m.npz")
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))"
    server = serve("--model", "m.npz", "--events", "events.sqlite", setup=full)
    answers = {
        str(n): server.post("/events", [{"user": "a", "item": "i1", "id": n}]).status_code
        for n in range(60)
    }
    assert set(answers.values()) == {200, 503}
    assert "i1" not in server.items("a", 40)
    assert stat.S_IMODE(Path("events.sqlite").stat().st_mode) == 0o600
    server.kill()
    assert stored_ids() == {name for name, status in answers.items() if status == 200}


@pytest.mark.skipif(sys.platform == "win32", reason="an open file cannot be removed")
def test_a_store_that_was_removed_gives_no_receipt(serve):
    server = serve("--events", "events.sqlite")  # on the bundled sample
    event = [{"user": "a", "item": 1}]
    assert server.post("/events", event).status_code == 200
    Path("events.sqlite").unlink()
    assert server.post("/events", event).status_code == 503
