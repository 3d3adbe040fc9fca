"""Starting, reloading, stopping, and several workers."""

import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import psutil
import pytest

import recsys_core

GATED = """
import time
from pathlib import Path
from recsys_core import hookimpl
from recsys_plugins.predictors.mean import Mean, State

def wait_for(name):
    Path(f"{name}.waits").touch()
    while not Path(name).exists():
        time.sleep(0.01)

class Gated(Mean):
    name = "gated"
    def fit(self, train) -> State:
        wait_for("fit")
        return super().fit(train)
    def predict(self, state, pairs):
        if len(pairs) == 3:
            wait_for("predict")
        if len(pairs) == 4:
            raise ZeroDivisionError
        return super().predict(state, pairs)

@hookimpl
def recsys_predictors():
    return [Gated]
"""
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs signals")


@posix
def test_it_says_when_it_is_ready_and_finishes_its_requests(serve, ratings, write, eventually):
    plugin = "--plugin", write("gated.py", GATED), "-p", "gated"
    server = serve("-d", ratings, *plugin, "--events", "events.sqlite", wait=False)
    assert [server.get(path).status_code for path in ("/health", "/metrics", "/")] == [
        503,
        200,
        200,
    ]
    assert server.get("/recommend", user="u1").status_code == 503
    Path("fit").touch()
    server.wait_until_ready()
    pair = {"user": "u1", "item": "i1"}
    broken = server.post("/predict", [pair] * 4)
    assert (broken.status_code, "'gated' failed" in broken.text) == (500, True)

    body = b'[{"user": "last", "item": "i1"}]'
    with ThreadPoolExecutor() as pool, server.start_post("/events", len(body)) as upload:
        at_work = pool.submit(server.post, "/predict", [pair] * 3)
        try:
            eventually(Path("predict.waits").exists)
            server.process.send_signal(signal.SIGTERM)
            own = psutil.Process(server.process.pid)
            eventually(lambda: all(c.status != psutil.CONN_LISTEN for c in own.net_connections()))
            upload.sendall(body)
            assert upload.recv(99).startswith(b"HTTP/1.1 200")
        finally:
            Path("predict").touch()
        assert len(at_work.result().json()) == 3
    assert server.process.wait(60) == 0
    assert [path.name for path in Path().glob("events*")] == ["events.sqlite"]


def test_the_model_is_replaced_under_load_and_a_damaged_one_is_not(serve, cli, frame, eventually):
    recsys_core.fit(frame, "ease").save("m.npz")
    server, done = serve("--model", "m.npz", "--events", "events.sqlite"), threading.Event()

    def ask():
        statuses = []
        while not done.wait(0.002):
            statuses.append(server.get("/recommend", user="u1").status_code)
            statuses.append(server.get("/similar", item="i1").status_code)
        return set(statuses)

    with ThreadPoolExecutor() as pool:
        askers = [pool.submit(ask) for _ in range(2)]
        try:
            server.post("/events", [{"user": "ann", "item": "fresh", "rating": 5}])
            assert cli("update", "--model", "m.npz", "-d", "events.sqlite", "-o", "m.npz").code == 0
            eventually(lambda: server.get("/search", q="fresh").json())

            listed, sound = server.items("u1"), Path("m.npz").read_bytes()
            for count, damage in enumerate(
                [lambda path: path.write_bytes(sound[:-99]), Path.unlink], 1
            ):
                damage(Path("m.npz"))
                eventually(lambda count=count: server.log.count("going on with the old") >= count)
                assert "m.npz" in server.get("/health").json()["problem"]
                assert server.items("u1") == listed

            server.take_up(recsys_core.fit(frame[:300], "als"))
            health = server.get("/health").json()
            assert (health["predictor"], health["problem"]) == ("als", None)
        finally:
            done.set()
        assert [asker.result() for asker in askers] == [{200}, {200}]


def test_no_kernel_is_loaded_once_it_is_ready(serve, frame):
    recsys_core.fit(frame, "bayes", sweeps=4).save("m.npz")
    telling = """
import sys
from numba.core.dispatcher import Dispatcher
compile = Dispatcher.compile
Dispatcher.compile = lambda *own: print("kernel", own[0], file=sys.stderr) or compile(*own)
"""
    server = serve("--model", "m.npz", "--events", "events.sqlite", setup=telling)
    pair = {"user": "u5", "item": "i2"}
    answers = [
        server.get("/recommend", user="u5"),
        server.post("/events", [pair | {"rating": 1}]),
        server.get("/recommend", user="u5"),
        server.get("/recommend", user="nobody", n=1),
        server.post("/recommend", {"history": ["i1"], "genre": "Drama", "reasons": True}),
        server.post("/recommend", {"user": "u2", "diversity": 1, "include_seen": True}),
        server.post("/predict", [pair]),
        server.post("/predict", [pair | {"time": "2003-01-01"}] * 50),
        server.get("/similar", item="i3"),
    ]
    assert {answer.status_code for answer in answers} == {200}
    before, after = server.log.split("ready: ")
    assert ("kernel" in before, "kernel" in after) == (True, False), after


@posix
def test_workers_share_one_store_and_end_with_their_parent(serve, served_model, eventually):
    served_model.save("m.npz")
    server = serve("--model", "m.npz", "--events", "events.sqlite", "--workers", 2)
    children = psutil.Process(server.process.pid).children()

    def holder(client):
        client.get("/health")
        stream = client.get("/health").extensions["network_stream"]
        ours = stream.get_extra_info("client_addr")
        return next(
            own.pid for own in children if any(c.raddr == ours for c in own.net_connections())
        )

    clients = {}

    def reaches_both():
        client = httpx.Client(base_url=server.url, trust_env=False, timeout=60)
        with ThreadPoolExecutor() as pool:  # a busy worker leaves the next caller to the other
            pool.submit(server.post, "/predict", [{"user": 1, "item": 1}] * 5000)
            if old := clients.pop(pid := holder(client), None):
                old.close()
        clients[pid] = client
        return len(clients) == 2 and all(own.get("/health") for own in clients.values())

    eventually(reaches_both)
    one, other = clients.values()
    event = [{"user": "ann", "item": "i1", "rating": 5, "id": "once"}]
    assert [own.post("/events", json=event).json()["stored"] for own in (one, other)] == [1, 0]
    assert "i1" not in [row["item"] for row in other.get("/recommend?user=ann&n=40").json()]
    for client in (one, other):
        text = client.get("/metrics").text
        assert 'recsys_request_seconds_count{route="/events",status="200"} 2.0' in text
        client.close()

    server.process.kill()
    eventually(lambda: all(not own.is_running() or own.status() == "zombie" for own in children))
