import json
import socket
import sys
import time
from pathlib import Path

import pytest

from recsys_core.experiments import remote
from recsys_core.queries import recommending
from recsys_core.testing import generated_log
from recsys_plugins.predictors.rankers import regressions

# The first worker to be given the third fit is killed, after Dask has had time to tidy its memory.
FATAL = """
import os, signal, sys, time
import numpy as np
from recsys_core import Predictor, hookimpl

class Fatal(Predictor):
    name = "fatal"
    step: int = 0
    def fit(self, train) -> float:
        if self.step == 2 and "worker" in sys.argv and not os.path.exists({marker!r}):
            open({marker!r}, "w").close()
            time.sleep(2.5)
            os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
        return train.mean + self.step / 10
    def predict(self, state, pairs):
        return np.full(len(pairs), state)

@hookimpl
def recsys_predictors():
    return [Fatal]
"""


def timeless(rows):
    return [{key: value for key, value in row.items() if "seconds" not in key} for row in rows]


@pytest.fixture
def workers(spawn, tmp_path):
    """A real scheduler and two workers on loopback, each in a folder of its own."""
    from distributed import Client

    def start(*arguments):
        (folder := tmp_path / f"node-{len(list(tmp_path.iterdir()))}").mkdir()
        log = (folder / "log").open("w")
        local = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
        return spawn(*arguments, *local, module="dask", cwd=folder, stdout=log, stderr=log)

    card = tmp_path / "scheduler.json"
    start("scheduler", "--port", 0, "--scheduler-file", card)
    processes = [
        start("worker", "--scheduler-file", card, "--nthreads", 1, "--no-nanny") for _ in range(2)
    ]
    deadline = time.monotonic() + 60
    while not (card.exists() and card.read_text().endswith("}")) and time.monotonic() < deadline:
        time.sleep(0.05)
    address = json.loads(card.read_text())["address"]
    with Client(address) as client:
        client.wait_for_workers(2, timeout=60)
    return address, processes


def test_every_ranker_lists_over_a_cluster_and_ease_is_solved_there(
    cli, workers, write, monkeypatch
):
    monkeypatch.setattr(regressions, "ROWS_IN_A_TASK", 30)
    monkeypatch.setattr(recommending, "_USERS_IN_A_TASK", 120)
    common = "recommend", "-d", write("plays.csv", generated_log().to_csv(index=False)), "--all"
    specs = ["ease:block=4", "popular", "ials", "next", "content", "cascade:members=ease+next"]
    local = [cli(*common, "-p", spec, "--cache-dir", "local").out for spec in specs]
    monkeypatch.setattr(regressions, "_solve", None)  # only the workers can still solve
    for spec, expected in zip(specs, local, strict=True):
        result = cli(*common, "-p", spec, "--cluster", workers[0])
        assert (result.code, result.out) == (0, expected), result.err


def test_a_cluster_gives_the_local_results_even_if_a_worker_dies(cli, workers, ratings, write):
    address, processes = workers
    marker = Path("killed").resolve()
    common = (
        "-d",
        ratings,
        "--plugin",
        write("fatal.py", FATAL.format(marker=str(marker))),
        "--json",
    )
    jobs = [
        (
            "evaluate",
            "-p",
            "effects",
            "-p",
            "fatal",
            "--split",
            "kfold:3",
            "-m",
            "rmse",
            "-m",
            "ndcg",
        ),
        ("recommend", "--all", "-p", "fatal"),
        ("tune", "-p", "fatal", "--grid", "step=0:9"),
        ("recommend", "--all"),
    ]
    for job in jobs:
        here = cli(*job, *common, "--cache-dir", "local").rows
        assert timeless(cli(*job, *common, "--cluster", address).rows) == timeless(here)
    assert marker.exists()
    assert sorted(process.poll() is None for process in processes) == [False, True]


def test_a_cluster_without_workers_gets_a_clear_error(cli, workers, monkeypatch):
    monkeypatch.setattr(remote, "_WORKER_SECONDS", 0.3)
    address, processes = workers
    for process in processes:
        process.kill()
        process.wait()
    assert cli("evaluate", "-p", "mean", "--cluster", address).refused("dask worker")


def test_an_unreachable_scheduler_gets_a_clear_error(cli, monkeypatch):
    monkeypatch.setattr(remote, "_CONNECT_SECONDS", 0.3)
    with socket.socket() as silent:  # our own port, on which nothing listens
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        assert cli("evaluate", "-p", "mean", "--cluster", address).refused(
            address, "dask scheduler"
        )


def test_a_missing_extra_gets_a_clear_error(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.delitem(sys.modules, remote.__name__)
    assert cli("recommend", "--all", "--cluster", "unused").refused("[cluster]")


@pytest.mark.parametrize("step", ["__init__", "register_plugin"])
def test_another_version_of_dask_gets_a_clear_error(cli, request, monkeypatch, step):
    def mismatch(*_, **__):
        raise TypeError("Scheduler.add_client() got an unexpected keyword argument")

    address = "unused" if step == "__init__" else request.getfixturevalue("workers")[0]
    monkeypatch.setattr(remote.Client, step, mismatch)
    result = cli("evaluate", "-p", "mean", "--cluster", address)
    assert result.refused("unexpected keyword", f"Dask {remote.distributed.__version__}")


def test_chances_are_scored_over_a_cluster(cli, workers, ratings, bell):
    job = "evaluate", "-d", ratings, "--plugin", bell, "-p", "bell", "-p", "bayes:sweeps=30"
    job += "-m", "calibration", "--split", "kfold:2", "--json"
    here = cli(*job, "--cache-dir", "local").rows
    assert timeless(cli(*job, "--cluster", workers[0]).rows) == timeless(here)
