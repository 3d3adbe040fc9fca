"""What the benchmarks share: the splits, the peers' environment, and measured processes."""

import argparse
import hashlib
import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import recsys_core
from recsys_core import Dataset

HERE = Path(__file__).parent
# A child's peak memory starts at its parent's, so a small process stands in between.
_STOPWATCH = """
import json, resource, subprocess, sys, time
start = time.perf_counter()
code = subprocess.call(sys.argv[2:])
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
peak *= 1 if sys.platform == "darwin" else 1024
json.dump([time.perf_counter() - start, peak], open(sys.argv[1], "w"))
sys.exit(code)
"""


@dataclass(frozen=True)
class Measured:
    seconds: float
    peak_bytes: float
    result: Any = None

    def __str__(self) -> str:
        return (
            f"{self.seconds:,.{2 if self.seconds < 10 else 0}f} s, {self.peak_bytes / 1e6:,.0f} MB"
        )


class Bench:
    def __init__(self, description: str | None, *, real: bool, **more: dict[str, Any]) -> None:
        parser = argparse.ArgumentParser(description=description)
        parser.add_argument("--work", type=Path, default=HERE / "work", help="for large files")
        parser.add_argument("--only", nargs="+", default=[""], help="rows whose name has this")
        if real:
            parser.add_argument("data", type=Path, help="the folder of real data sets")
            parser.add_argument("--peers", type=Path, help="a Python that has the peers")
        for name, settings in more.items():
            parser.add_argument(f"--{name}", **settings)
        self.options = parser.parse_args()
        self.work = self.options.work.resolve()
        (self.work / "peers").mkdir(parents=True, exist_ok=True)

    def wants(self, name: str) -> bool:
        return any(word in name for word in self.options.only)

    def process(self, *command: object, stdin: Path | None = None, piped: bool = False) -> Measured:
        """Run a whole process. Its result is the last line that it printed."""
        if piped:
            command = ("sh", "-c", 'cat | "$@"', "sh", *command)
        figures, out, err = (self.work / name for name in ("figures.json", "stdout", "stderr"))
        with (
            Path(stdin or os.devnull).open("rb") as source,
            out.open("wb") as sink,
            err.open("wb") as log,
        ):
            watched = [sys.executable, "-S", "-c", _STOPWATCH, figures, *map(str, command)]
            if subprocess.call(watched, stdin=source, stdout=sink, stderr=log):
                sys.exit(f"{command} failed:\n{err.read_text()[-2000:]}")
        with out.open("rb") as printed:
            printed.seek(max(0, out.stat().st_size - 300))
            last = printed.read().decode(errors="replace").strip().rpartition("\n")[2]
        return Measured(*json.loads(figures.read_text()), last)

    def recsys(
        self, *arguments: object, stdin: Path | None = None, piped: bool = False
    ) -> Measured:
        program = Path(sys.executable).with_name("recsys")
        os.environ["RECSYS_CACHE_DIR"] = str(self.work / "cache")
        return self.process(program, *arguments, stdin=stdin, piped=piped)

    def job(self, python: object, script: str, name: str, source: Path, out: Path) -> Measured:
        peak = self.process(python, "-W", "ignore", HERE / script, name, source, out).peak_bytes
        with np.load(out) as saved:
            return Measured(float(saved["seconds"]), peak, saved["result"])

    def ours(self, name: str, source: Path) -> Measured:
        return self.job(sys.executable, "product.py", name, source, self.work / "ours.npz")

    def peer(self, name: str, source: Path, *, reuse: bool = False) -> Measured:
        """With `reuse`, an earlier run on the same split supplies the result."""
        out = self.work / "peers" / f"{source.stem}-{name}.npz"
        if reuse and out.exists():
            with np.load(out) as saved:
                return Measured(float(saved["seconds"]), np.nan, saved["result"])
        return self.job(self._peers_python(), "peers.py", name, source, out)

    def _peers_python(self) -> Path:
        if self.options.peers:
            return self.options.peers
        python, done = self.work / "venv" / "bin" / "python", self.work / "venv" / "installed"
        if not done.exists():
            subprocess.run([sys.executable, "-m", "venv", done.parent], check=True)
            wanted = HERE / "peer-requirements.txt"
            subprocess.run([python, "-m", "pip", "install", "--quiet", "-r", wanted], check=True)
            done.touch()
        return python

    def export(self, train: Dataset, test: Dataset) -> Path:
        """A split for the peers, named by its content. Its indices have no gaps."""
        arrays = {}
        for side in ("user", "item"):
            codes = pd.factorize(np.append(getattr(train, side), getattr(test, side)))[0]
            arrays[f"train_{side}"], arrays[f"test_{side}"] = np.split(
                codes.astype(np.int32), [len(train)]
            )
        for name, part in (("train", train), ("test", test)):
            arrays[f"{name}_rating"] = part.rating
            if train.has_times:
                arrays[f"{name}_time"] = part.time
        digest = hashlib.sha256(b"".join(arrays[name].tobytes() for name in sorted(arrays)))
        np.savez(path := self.work / "peers" / f"{digest.hexdigest()[:16]}.npz", **arrays)
        return path


def reference_split(folder: Path) -> tuple[Dataset, Dataset]:
    """The published split where there is one, and otherwise the default for the data."""
    if (folder / "test.csv").exists():
        return recsys_core.split(folder / "train.csv", holdout=folder / "test.csv")
    if (folder / "u1.test").exists():
        return recsys_core.split(folder, holdout=folder / "u1.test")
    return recsys_core.split(folder)


def rmse(predictions: np.ndarray, train: Dataset, test: Dataset) -> float:
    return float(np.sqrt(np.mean(np.square(train.scale.clip(predictions) - test.rating))))


def relevant(train: Dataset, test: Dataset) -> np.ndarray:
    """The test rows that a list should find: every event, or ratings in the top quarter."""
    least = train.scale.low + 0.75 * (train.scale.high - train.scale.low)
    return (test.rating >= least) | test.is_log


def ndcg(lists: np.ndarray, user: np.ndarray, item: np.ndarray) -> float:
    """Of `lists`, which has a row for each user, given the pairs to find."""
    discount = 1 / np.log2(np.arange(lists.shape[1]) + 2)
    gains, counts = np.bincount(user, (lists[user] == item[:, None]) @ discount), np.bincount(user)
    ideal = np.cumsum(discount)[counts[counts > 0].clip(max=len(discount)) - 1]
    return float(np.mean(gains[counts > 0] / ideal))


def peer_ndcg(lists: np.ndarray, exported: Path, wanted: np.ndarray, k: int = 10) -> float:
    """The same in an exported split's indices, for the test rows in a mask."""
    with np.load(exported) as split:
        return ndcg(lists[:, :k], split["test_user"][wanted], split["test_item"][wanted])


def list_length(folder: Path) -> int:
    return 20 if folder.name == "gowalla" else 10


def row(*cells: object) -> None:
    print(
        "| " + " | ".join(f"{c:.4f}" if isinstance(c, float) else str(c) for c in cells) + " |",
        flush=True,
    )


def header(*names: str) -> None:
    print()
    row(*names)
    print("|---" * len(names) + "|")
