"""Real servers, each a process on a free loopback port."""

import os
import re
import socket
import subprocess
import sys
import time
from contextlib import suppress

import httpx
import psutil
import pytest

import recsys_core
from recsys_core.testing import generated_ratings

TRAP = "<img src=x onerror=\"document.title='ran'\"></script> Trap"


def eventually(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never came to pass"
        time.sleep(0.03)
    return found


class Server:
    """`setup` is Python that runs in the process first."""

    def __init__(self, folder, *arguments, setup="", wait=True, **environment):
        self.folder, self._log = folder, folder / f"server-{time.monotonic_ns()}.log"
        program = f"{setup}\nfrom recsys_core.cli import program\nprogram()"
        command = [sys.executable, "-c", program, "serve", "--port", "0", *map(str, arguments)]
        own = {"RECSYS_TOKEN": "", "RECSYS_CACHE_DIR": str(folder / "cache"), **environment}
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(command, cwd=folder, env=os.environ | own, stderr=log)
        self.port = int(eventually(lambda: self._said(r"listening on \S+:(\d+)"))[1])
        self.url = f"http://127.0.0.1:{self.port}"
        self.client = httpx.Client(base_url=self.url, timeout=60, trust_env=False)
        if wait:
            self.wait_until_ready(int(arguments[-1]) if "--workers" in arguments else 1)

    @property
    def log(self):
        return self._log.read_text()

    def _said(self, pattern):
        ended = self.process.poll() is not None
        found = re.search(pattern, self.log, re.DOTALL)
        assert found or not ended, self.log
        return found

    def wait_until_ready(self, workers=1):
        eventually(lambda: self._said(f"(ready: .*){{{workers}}}"))

    def get(self, path, **query):
        return self.client.get(path, params=query)

    def post(self, path, body):
        return self.client.post(path, json=body)

    def items(self, user, n=10):
        return [
            row["item"] for row in self.get("/recommend", user=user, n=n).raise_for_status().json()
        ]

    def start_post(self, path, length):
        """A connection on which the headers have been sent, and none of the body."""
        connection = socket.create_connection(("127.0.0.1", self.port), 60)
        head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
        connection.sendall(f"{head}Content-Length: {length}\r\n\r\n".encode())
        return connection

    def take_up(self, model, name="m.npz"):
        before = self.log.count("took up")
        model.save(self.folder / name)
        eventually(lambda: self.log.count("took up") > before)

    def kill(self):
        with suppress(psutil.NoSuchProcess):
            for child in psutil.Process(self.process.pid).children(recursive=True):
                child.kill()
        self.process.kill()
        self.process.wait()
        self.client.close()


@pytest.fixture(name="eventually")
def eventually_fixture():
    return eventually


@pytest.fixture
def trap():
    return TRAP


@pytest.fixture
def serve(tmp_path):
    """Start a server in the test's own folder."""
    started = []

    def start(*arguments, **options):
        started.append(Server(tmp_path / "work", *arguments, **options))
        return started[-1]

    yield start
    for server in started:
        server.kill()


@pytest.fixture(scope="session")
def served_model():
    frame = generated_ratings()
    frame.loc[frame["item"] == "i7", "title"] = TRAP
    frame.loc[len(frame)] = ["shy", "i1", 99, 10**9, "Film 1 (1961)", "Drama"]
    return recsys_core.fit(recsys_core.load(frame, missing=99), "ease")


@pytest.fixture(scope="session")
def server(tmp_path_factory, served_model):
    """One that tests share, with a store. Each test keeps to users of its own."""
    served_model.save((folder := tmp_path_factory.mktemp("server")) / "m.npz")
    impatient = "import recsys_core.server.guard as guard; guard.BODY_SECONDS = 2"
    shared = Server(folder, "--model", "m.npz", "--events", "events.sqlite", setup=impatient)
    yield shared
    shared.kill()
    assert "Traceback" not in shared.log
