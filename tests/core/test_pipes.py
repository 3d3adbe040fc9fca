import gzip
import io
import os
import signal
import threading
from functools import partial

import pytest

from recsys_core.runtime.pipes import drained

TINY = "user,item,rating\n1,10,5\n2,10,3\n1,20,2\n"
BATCHES = """
import sys, time
from pathlib import Path

import numpy as np
from recsys_core import Predictor, hookimpl

class Batches(Predictor):
    name = "batches"

    def fit(self, train):
        while not Path("written").exists():
            time.sleep(0.01)
        return 3.0

    def predict(self, state, pairs):
        print("batch", len(pairs), file=sys.stderr)
        return np.full(len(pairs), state)

@hookimpl
def recsys_predictors():
    return [Batches]
"""


def in_background(work):
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    return thread


def answered(process):
    """The process, once it has answered two lines and waits for more."""
    process.stdin.write(b"1:\n2046\n")
    process.stdin.flush()
    assert process.stdout.readline() == b"1:\n"
    assert 1 <= float(process.stdout.readline()) <= 5
    return process


def test_what_is_written_during_the_fit_is_predicted_in_one_batch(spawn, write):
    options = "-d", write("r.csv", TINY), "--holdout", "none", "-p", "batches"
    process = spawn("run", *options, "--plugin", write("batches.py", BATCHES))
    writer = in_background(lambda: process.stdin.write(b"10:\n" + b"1\n" * 400_000))
    writer.join(60)
    assert not writer.is_alive()
    write("written", "")
    out, err = process.communicate(timeout=60)
    sizes = [int(line[6:]) for line in err.splitlines() if line.startswith(b"batch ")]
    assert sizes[0] > 300_000  # the rest may still have been in the pipe
    assert sum(sizes) == out.count(b"3.0\n") == 400_000


def test_a_slow_writer_gets_each_answer_before_it_writes_more(spawn):
    process = answered(spawn("run"))
    for _ in range(3):
        process.stdin.write(b"2046\n")
        process.stdin.flush()
        assert 1 <= float(process.stdout.readline()) <= 5


def test_a_bad_line_ends_the_run_while_the_pipe_is_open(spawn):
    process = answered(spawn("run"))
    process.stdin.write(b"7:8\n")
    process.stdin.flush()
    assert process.wait(60) == 2
    assert b"line 3" in process.stderr.read().splitlines()[-1]


def test_a_closed_stdout_ends_the_run_while_the_pipe_is_open(spawn):
    process = answered(spawn("run"))
    process.stdout.close()
    process.stdin.write(b"2046\n")
    process.stdin.flush()
    assert process.wait(60) == 0
    assert b"rror" not in process.stderr.read()


@pytest.mark.skipif(os.name == "nt", reason="needs signals")
def test_ctrl_c_ends_the_wait_for_input(spawn):
    listening = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    process = answered(spawn("run", preexec_fn=listening))
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 130
    assert b"rror" not in process.stderr.read()


def test_a_compressed_probe_comes_through_a_pipe(spawn, probe, expected):
    assert spawn("run").communicate(gzip.compress(probe.encode()), 60)[0].decode() == expected


def test_no_more_is_read_ahead_than_there_is_room_for():
    content, room = os.urandom(4 << 20), 1 << 17
    reading, writing = os.pipe()

    def send():
        with os.fdopen(writing, "wb") as pipe:
            pipe.write(content)

    with os.fdopen(reading, "rb") as pipe, drained(pipe, room) as stream:
        in_background(send).join(0.2)  # its chance to run ahead
        pieces = list(iter(partial(stream.read, len(content)), b""))
    assert b"".join(pieces) == content
    assert max(map(len, pieces)) < 2 * room


def test_a_file_and_a_stream_in_memory_are_read_as_they_are(write):
    with write("probe.txt", "1:\n").open("rb") as file:
        for stream in (file, io.BytesIO()):
            assert drained(stream, 100) is stream
