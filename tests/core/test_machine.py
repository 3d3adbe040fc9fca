"""Limits that a container or the environment sets."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from recsys_core import RecsysError
from recsys_core.runtime import machine


@pytest.fixture
def container(write, monkeypatch):
    """A machine of 16 cores, whose cgroup files are those given."""

    def make(membership, files):
        for name, content in files.items():
            write(f"cgroup/{name}", content)
        monkeypatch.setattr(machine, "_MEMBERSHIPS", write("memberships", membership))

    monkeypatch.setattr(machine, "_GROUPS", Path("cgroup"))
    monkeypatch.setattr(machine, "visible_cores", lambda: 16)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    return make


def quota(folder, microseconds):
    return {f"{folder}/cpu.cfs_quota_us": microseconds, f"{folder}/cpu.cfs_period_us": "100000"}


@pytest.mark.parametrize(
    ("membership", "files", "threads"),
    [
        ("0::/", {}, 16),
        ("0::/", {"cpu.max": "max 100000"}, 16),
        ("0::/", {"cpu.max": "250000 100000"}, 3),
        ("0::/a/b", {"a/cpu.max": "50000 100000", "a/b/cpu.max": "max 100000"}, 1),
        ("3:cpu,cpuacct:/docker/1f", quota("cpu", "400000"), 4),
        ("3:cpu,cpuacct:/job", quota("cpu", "-1") | quota("cpu/job", "200000"), 2),
    ],
)
def test_a_cpu_quota_sets_the_default_threads(container, membership, files, threads):
    container(membership, files)
    assert machine.default_threads() == threads


@pytest.mark.parametrize(("value", "threads"), [("3", 3), ("2,1", 2), ("99", 16), ("0", 16)])
def test_omp_num_threads_sets_the_default_threads(container, monkeypatch, value, threads):
    container("0::/", {})
    monkeypatch.setenv("OMP_NUM_THREADS", value)
    assert machine.default_threads() == threads


@pytest.mark.parametrize(
    "files",
    [
        {"job/memory.max": "900000000", "job/memory.stat": "anon 600000000\nfile 300000000"},
        {"memory/memory.limit_in_bytes": "900000000", "memory/memory.stat": "total_rss 600000000"},
    ],
    ids=["version 2", "version 1"],
)
def test_a_fit_must_fit_in_what_the_container_has_left(container, files):
    container("0::/job\n5:memory:/job", files)
    machine.require_memory(250e6, "this")
    with pytest.raises(RecsysError, match=r"0\.3 GB is free"):
        machine.require_memory(400e6, "this")


def test_a_read_only_install_without_a_home_still_runs(root, write):
    for package in (root / "recsys_core", root / "plugins" / "recsys_plugins"):
        shutil.copytree(package, f"site/{package.name}", ignore=lambda *_: ["__pycache__"])
    # A file in a folder's place stops even root from writing there.
    for marker in Path("site").rglob("__init__.py"):
        write(marker.with_name("__pycache__"), "")
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("XDG_", "NUMBA_CA", "RECSYS"))}
    environment = kept | {"HOME": str(write("home", "").resolve()), "PYTHONPATH": "site"}
    command = [sys.executable, "-m", "recsys_core", "recommend", "--user", "2046", "-p", "mean"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (done.returncode, len(done.stdout.splitlines())) == (0, 11), done.stderr
    assert "compiling kernels" in done.stderr
