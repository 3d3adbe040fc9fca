"""The server under load from wrk, which must be on the PATH."""

import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import generated
import httpx
import psutil
from harness import Bench, header, reference_split, row

import recsys_core
from recsys_core import EventStore, Model
from recsys_core.data.event_store import Event

# The command itself, with one more route, which is matched first.
PROGRAM = """
from starlette.responses import Response
from recsys_core.cli import program
from recsys_core.server.routes import router
@router.get("/empty")
async def empty():
    return Response()
router.routes.insert(0, router.routes.pop())
program()
"""
SCRIPT = """
local ids, n = {{{ids}}}, 0
local json = {{["Content-Type"] = "application/json"}}
request = function()
  n = n + 1
  local user, item = ids[n % #ids + 1], {item}
  return {request}
end
done = function(summary, latency)
  local errors = summary.errors
  io.write(string.format("[%d, %d, %d, %d, %d]\\n", summary.requests, summary.duration,
    latency:percentile(50), latency:percentile(99), errors.status + errors.read + errors.timeout))
end
"""


def post(path: str, body: str) -> str:
    return f"""wrk.format("POST", "{path}", json, string.format('{body}', user, item))"""


EMPTY, LIST = 'wrk.format("GET", "/empty")', 'wrk.format("GET", "/recommend?user=" .. user)'
OTHERS = {
    "`POST /recommend`, a history, with reasons": post(
        "/recommend", '{"user": "new-%s", "history": ["%s"], "reasons": true}'
    ),
    "`POST /predict`, one pair": post("/predict", '[{"user": "%s", "item": "%s"}]'),
    "`GET /similar`": 'wrk.format("GET", "/similar?item=" .. item)',
    "`GET /search`": 'wrk.format("GET", "/search?q=the+st")',
    "`POST /events`, one event": post("/events", '[{"user": "%s", "item": "%s", "rating": 4}]'),
    "`GET /recommend`, users with events": LIST,
}


@dataclass(frozen=True)
class Load:
    requests: int
    rate: float
    cells: tuple[str, ...]


@dataclass(frozen=True)
class Server:
    bench: Bench
    model: Model
    url: str
    process: psutil.Process
    seconds_to_ready: float

    def load(self, request: str, seconds: int, connections: int = 8) -> Load:
        """Each request names the next of the model's users."""
        catalog, script = self.model.catalog, self.bench.work / "load.lua"
        ids = ", ".join(map(json.dumps, catalog.users.labels[:50_000]))
        item = json.dumps(catalog.items.labels[self.model.item_counts.argmax()])
        script.write_text(SCRIPT.format(ids=ids, item=item, request=request))
        wrk = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "-s", script, self.url]
        said = subprocess.run(wrk, capture_output=True, text=True, check=True).stdout
        count, micros, median, slowest, errors = json.loads(said.splitlines()[-1])
        assert not errors, said
        rate = 1e6 * count / micros
        return Load(count, rate, (f"{rate:,.0f}", f"{median / 1e3:.2f}", f"{slowest / 1e3:.2f}"))

    def first_list(self) -> str:
        with httpx.Client(base_url=self.url, trust_env=False) as client:
            client.get("/health")
            asked = {"user": self.model.catalog.users.labels[7]}
            took = client.get("/recommend", params=asked).raise_for_status().elapsed
        return f"{1000 * took.total_seconds():.1f} ms"

    def reload(self) -> str:
        def loaded() -> str:
            return httpx.get(f"{self.url}/health", trust_env=False).json()["loaded"]

        before = loaded()
        self.model.save(self.bench.work / "served.npz")
        start = time.perf_counter()
        while loaded() == before:
            time.sleep(0.05)
        return f"{time.perf_counter() - start:.1f} s"

    @property
    def memory(self) -> str:
        return f"{self.process.memory_info().rss / 1e6:,.1f} MB"


@contextmanager
def serving(bench: Bench, model: Model, events: int = 0) -> Iterator[Server]:
    """One worker, whose store starts with this many events of the model's users."""
    for old in bench.work.glob("events.sqlite*"):
        old.unlink()
    users, items = model.catalog.users.labels, model.catalog.items.labels
    earlier = [Event(users[n % len(users)], items[n % 997], 4) for n in range(events)]
    EventStore(store := bench.work / "events.sqlite", create=True).add(earlier)
    model.save(path := bench.work / "served.npz")
    command = [sys.executable, "-c", PROGRAM, "serve", "--model", path, "--events", store]
    own = os.environ | {"RECSYS_CACHE_DIR": str(bench.work / "cache"), "RECSYS_TOKEN": ""}
    start = time.perf_counter()
    with psutil.Popen(
        [*command, "--port", "0"], stderr=subprocess.PIPE, text=True, env=own
    ) as process:
        try:
            url = re.search(r"http\S+", process.stderr.readline())[0]
            next(line for line in process.stderr if "ready" in line)
            yield Server(bench, model, url, process, time.perf_counter() - start)
        finally:
            process.terminate()


def against_an_empty_route(bench: Bench, models: dict[str, Model]) -> None:
    latency = "Median, ms", "99th percentile, ms"
    header(
        "`GET /recommend`", "Requests a second", *latency, "An empty route", "Share", "Alone, ms"
    )
    for spec, model in models.items():
        with serving(bench, model) as server:
            # In turns, so that both meet the same noise. The round of the median share is shown.
            rounds = [(server.load(LIST, 3), server.load(EMPTY, 3).rate) for _ in range(3)]
            own, empty = sorted(rounds, key=lambda both: both[0].rate / both[1])[1]
            alone = " / ".join(server.load(LIST, 3, connections=1).cells[1:])
            row(f"`{spec}`", *own.cells, f"{empty:,.0f}", f"{own.rate / empty:.1%}", alone)


def other_routes(bench: Bench, models: dict[str, Model]) -> None:
    header("Requests a second / median / 99th percentile", *models)
    columns = []
    for model in models.values():
        with serving(bench, model) as server:
            requests = [LIST, *OTHERS.values()]
            columns.append([" / ".join(server.load(own, 3).cells) for own in requests])
    for cells in zip(["`GET /recommend`", *OTHERS], *columns, strict=True):
        row(*cells)


def starting(bench: Bench, cases: list[tuple[str, Model, int]]) -> None:
    header(
        "Model", "Stored events", "Until ready", "The first list", "Taking up a new file", "Memory"
    )
    for name, model, events in cases:
        with serving(bench, model, events) as server:
            ready, first, memory = server.seconds_to_ready, server.first_list(), server.memory
            row(name, f"{events:,}", f"{ready:.1f} s", first, server.reload(), memory)


def a_million_requests(bench: Bench, model: Model) -> None:
    """Two in every hundred store an event, so that ever more users have some; others are new."""
    event = post("/events", '[{"user": "live-%s", "item": "%s", "rating": 4}]')
    stranger = 'wrk.format("GET", "/recommend?user=" .. os.time() .. "-" .. n)'
    live = 'wrk.format("GET", "/recommend?user=live-" .. user)'
    mixed = (
        f"n % 50 == 0 and {event} or n % 50 == 1 and {live} or n % 2 == 0 and {stranger} or {LIST}"
    )
    header("Requests", "Memory")
    with serving(bench, model) as server:
        count = 0
        while count < 10**6:
            count += server.load(mixed, 45).requests
            row(f"{count:,}", server.memory)


def main() -> None:
    bench = Bench(__doc__, real=True)
    train = reference_split(bench.options.data / "ml-1m-undated")[0]
    ease = recsys_core.fit(train, "ease")
    if bench.wants("empty"):
        against_an_empty_route(bench, {"ease": ease, "cascade": recsys_core.fit(train, "cascade")})
    if bench.wants("others") or bench.wants("start"):
        bayes = recsys_core.fit(train, "bayes")
        folder: Path = generated.text_ids(bench.work, generated.Shape(10**6, 10_000, 50_000, 1))
        wide = recsys_core.fit(folder, "ease")
    if bench.wants("others"):
        other_routes(bench, {"`ease`": ease, "`bayes`": bayes, "`ease`, 50,000 items": wide})
    if bench.wants("start"):
        cases = [("`ease`", ease, 0), ("`ease`", ease, 10**6), ("`bayes`", bayes, 0)]
        starting(bench, [*cases, ("`ease`, 50,000 items", wide, 0)])
    if bench.wants("memory"):
        a_million_requests(bench, ease)


if __name__ == "__main__":
    main()
