import io
import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from recsys_core.cli import main
from recsys_core.testing import generated_ratings

ROOT = Path(__file__).parents[1]


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def rows(self):
        assert self.code == 0, self.err
        return json.loads(self.out)

    def refused(self, *words):
        """Exit 2, with one error message that has all of these words, and no footer."""
        errors = [line for line in self.err.splitlines() if line.startswith("recsys: error:")]
        assert (self.code, len(errors)) == (2, 1), self.err
        assert "RMSE" not in self.out
        for word in words:
            assert word in errors[0]
        return True


@pytest.fixture(autouse=True)
def cache_dir(tmp_path, monkeypatch):
    """Each test works in a folder of its own, with a cache of its own."""
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setenv("RECSYS_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache" / "recsys"


@pytest.fixture
def cli(capsys, monkeypatch):
    """Run a command in this process. `stdin` is text, bytes or a binary stream."""

    def run(*arguments, stdin=""):
        stream = stdin.encode() if isinstance(stdin, str) else stdin
        stream = io.BytesIO(stream) if isinstance(stream, bytes) else stream
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(stream))
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main(list(map(str, arguments)))
        return Result(stop.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture
def spawn():
    """Start a command as a process, with pipes. It is killed when the test ends."""
    started = []

    def start(*arguments, module="recsys_core", **options):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        command = [sys.executable, "-m", module, *map(str, arguments)]
        started.append(subprocess.Popen(command, **pipes | options))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture
def write():
    def write_file(name, content):
        path = Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_file


@pytest.fixture
def frame():
    return generated_ratings()


@pytest.fixture
def ratings(frame, write):
    return write("ratings.csv", frame.to_csv(index=False))


@pytest.fixture
def continuous(frame):
    """The same ratings, as whole numbers from 0 to 100."""
    jitter = np.random.RandomState(0).randint(-12, 13, len(frame))
    return frame.assign(rating=(25 * (frame.rating - 1) + jitter).clip(0, 100))


@pytest.fixture(scope="session")
def bell():
    """The file of a plugin that gives quantiles, and no probabilities."""
    return ROOT / "examples" / "bell_predictor.py"


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def probe():
    return (ROOT / "RunNetflix.in").read_text()


@pytest.fixture(scope="session")
def expected():
    return (ROOT / "RunNetflix.out").read_text()


@pytest.fixture(scope="session")
def real():
    """The real data sets, which cannot be redistributed: in RECSYS_DATA, or near the checkout."""
    given = os.environ.get("RECSYS_DATA")
    for folder in [Path(given)] if given else sorted(ROOT.parent.glob("*/data")):
        if (folder / "ml-1m-undated").is_dir():
            return folder.resolve()
    pytest.skip("needs the real data sets of docs/accuracy.md: set RECSYS_DATA to their folder")
