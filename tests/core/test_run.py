import io
import math
import os
import queue
import signal
import subprocess
import sys
import threading
from functools import partial

import numpy as np
import pytest

TINY = "user,item,rating\n1,10,5\n2,10,3\n3,10,4\n1,20,2\n2,20,1\n3,20,3\n"


def test_the_sample_prints_exactly_the_expected_file_cold_and_warm(cli, probe, expected):
    cold, warm = cli("run", stdin=probe), cli("run", stdin=probe)
    assert cold == warm
    assert cold.out == expected
    assert "bundled sample" in cold.err
    assert "holdout: probe.txt" in cold.err


def test_the_footer_scores_the_predictions_as_printed(cli, frame, ratings):
    probe = cli("split", "-d", ratings, "--split", "random:0.2").out
    *lines, footer = cli("run", "-d", ratings, "--decimals", 0, stdin=probe).out.splitlines()
    answers, errors = frame.set_index(["item", "user"]).rating, []
    for asked, line in zip(probe.splitlines(), lines, strict=True):
        if asked.endswith(":"):
            movie = asked[:-1]
            assert line == asked
        else:
            errors.append(float(line) - answers[movie, asked])
    assert footer == f"RMSE: {math.sqrt(np.mean(np.square(errors))):.2f}"


def test_a_probe_that_is_in_the_data_is_held_out(cli, write):
    result = cli("run", "-d", write("r.csv", TINY), "-p", "mean", "--decimals", 2, stdin="10:\n1\n")
    assert result.out == "10:\n2.60\nRMSE: 2.400\n"


def test_blocks_and_order_are_kept_whatever_the_spacing(cli, write):
    data = write("r.csv", TINY)
    untidy = "\r\n20:\r\n1\r\n\r\n30:\r\n10:\r\n 2 \r\n20:\r\n1"
    result = cli("run", "-d", data, "-p", "mean", stdin=untidy)
    assert result.out == "20:\n3.2\n30:\n10:\n3.2\n20:\n3.2\nRMSE: 0.99\n"


def test_pairs_without_an_answer_are_counted_and_not_scored(cli, write):
    data = write("r.csv", TINY)
    some = cli("run", "-d", data, stdin="10:\n1\n99\n")
    assert "RMSE" in some.out
    assert "no held-out answer for 1 of 2 pairs" in some.err
    assert "1 pair with an unknown user or item" in some.err
    none = cli("run", "-d", data, "--holdout", "none", stdin="10:\n1\n")
    assert "RMSE" not in none.out
    assert "--holdout stdin" in none.err


def test_a_time_on_the_line_overrides_the_held_out_one(cli, write):
    rows = [
        f"{user},1,{1 if year == 2001 else 5},{year}-06-01\n"
        for user, year in enumerate([2001, 2005] * 3)
    ]
    data = write("r.csv", "user,item,rating,date\n" + "".join(rows))
    probe = "1:\n0\n0,2005-01-01\n0,2005-01-01T10:00:00\n0,1104573600\n0,31/01/2005\n"
    result = cli("run", "-d", data, "-p", "effects:terms=year,shrink=0", stdin=probe)
    assert result.out.split()[1:6] == ["1.0", "5.0", "5.0", "5.0", "5.0"]


@pytest.mark.parametrize(
    ("probe", "words"),
    [
        ("", ["stdin", "empty"]),
        ("7\n1:\n", ["line 1", "before any movie"]),
        ("1:\n7\n\n8,yesterday\n", ["line 4", "'yesterday'", "2005-12-19"]),
        ("1:\n7,2005-13-45\n", ["line 2", "not a time"]),
        ("1:\n7,3,2005-01-01\n", ["line 2", "looks like a rating"]),
        ("1:\n7\n:\n", ["line 3", "not a probe line"]),
        ("1:\n7:8\n", ["line 2", "not a probe line"]),
        ("1:\n,2005-01-01\n", ["line 2", "not a probe line"]),
        ("1:\n7,01/02/2005\n", ["line 2", "--dates"]),
        ("1:\n7" + " " * 500_000 + '"', ["line 2", "not a probe line"]),
        ("1:\n" + "7" * 2_000_000, ["line 2", "1 MB"]),
    ],
    ids=range(11),
)
def test_a_bad_probe_gets_one_message(cli, probe, words):
    assert cli("run", stdin=probe).refused(*words)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["-p", "ofsets"], ["unknown predictor", "Did you mean 'offsets'"]),
        (["-p", "effects:shrnk=1"], ["unknown effects option", "shrink"]),
        (["-p", "effects:shrink=-1"], ["shrink=-1", "greater than or equal to 0"]),
        (["-p", "effects:shrink=1+2+3"], ["one for each"]),
        (["-p", "effects:terms=genres"], ["needs genres", "--items"]),
        (["-p", "blend:members=knn[k=1"], ["brackets"]),
        (["-p", "blend:members=knn+nope"], ["unknown predictor 'nope'"]),
        (["-d", "absent.csv"], ["absent.csv", "no such file"]),
        (["--split", "random:2"], ["between 0 and 1"]),
        (["--split", "random:0.1", "--holdout", "x"], ["Give one"]),
        (["--holdout", "absent.txt"], ["absent.txt"]),
        (["--model", "m.npz", "-p", "mean"], ["--predictor cannot apply"]),
        (["--threads", "0"], ["--threads"]),
    ],
)
def test_bad_usage_gets_one_message(cli, probe, arguments, words):
    assert cli("run", *arguments, stdin=probe).refused(*words)


class Trickle(io.RawIOBase):
    def __init__(self, data, random):
        self.data, self.random = io.BytesIO(data), random

    def readable(self):
        return True

    def readinto(self, buffer):
        return self.data.readinto(memoryview(buffer)[: self.random.randint(1, 40)])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("seed", range(3))
def test_any_chunking_of_stdin_gives_the_same_output(cli, probe, encoding, seed):
    lines = probe.splitlines()[:60]
    text = "\r\n".join([*lines, "7,01/02/2005", "café:", "Zoë", "1:", "8,13/02/2005", *lines])
    whole = cli("run", stdin=text)
    stream = io.BufferedReader(Trickle(text.encode(encoding), np.random.RandomState(seed)))
    assert cli("run", stdin=stream) == whole
    assert "café:" in whole.out


def test_a_piped_probe_is_answered_before_its_input_ends(spawn):
    process, lines = spawn("run"), queue.Queue()
    threading.Thread(target=lambda: [*map(lines.put, process.stdout)], daemon=True).start()
    for movie in (b"1:\n", b"2:\n"):
        process.stdin.write(movie + b"2046\n")
        process.stdin.flush()
        assert lines.get(timeout=60) == movie
        assert 1 <= float(lines.get(timeout=60)) <= 5
    process.stdin.close()
    assert lines.get(timeout=60).startswith(b"RMSE")


def test_a_closed_pipe_ends_the_run_quietly(spawn, probe, write):
    with write("long.in", probe * 200).open("rb") as long:
        process = spawn("run", stdin=long)
        process.stdout.readline()
        process.stdout.close()
        assert process.wait(60) == 0
    assert b"rror" not in process.stderr.read()


def test_help_and_a_warm_run_load_nothing_heavy(cli, probe):
    def imported(*arguments):
        command = [sys.executable, "-X", "importtime", "-m", "recsys_core", *arguments]
        log = subprocess.run(
            command, input=probe, capture_output=True, text=True, check=True
        ).stderr
        return {line.rpartition("|")[2].strip() for line in log.splitlines()}

    cli("run", stdin=probe)
    assert not imported("--help") & {"numpy", "pydantic", "recsys_plugins"}
    warm = imported("run")
    assert "numpy" in warm
    assert not warm & {"pandas", "scipy", "numba", "pyarrow"}


def test_a_terminal_shows_progress_and_ctrl_c_leaves_no_model(spawn, cache_dir):
    pty = pytest.importorskip("pty", reason="needs a pseudo-terminal")
    screen, terminal = pty.openpty()
    environment = os.environ | {"TERM": "xterm"}
    # A test run in the background inherits an ignored SIGINT, and would pass that on.
    listening = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    options = {"stderr": terminal, "env": environment, "preexec_fn": listening}
    process = spawn("build", "-p", "bayes:sweeps=1000000", **options)
    os.close(terminal)
    shown = b""
    while not (b"Sampling" in shown and b"left" in shown):
        shown += os.read(screen, 4096)
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 130
    assert not [*cache_dir.glob("model-*.npz"), *cache_dir.glob("*.draft")]


def test_a_pipe_shows_no_progress(cli, monkeypatch):
    monkeypatch.setattr("recsys_core.runtime.feedback._PATIENCE", 0)
    result = cli("build", "-p", "als")
    assert all(line.startswith("recsys: ") for line in result.err.splitlines())
