"""The kernel for the Prize's rows reads what Arrow reads, or leaves the text to it."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import recsys_core
from recsys_core import RecsysError
from recsys_core.sources.loading import SAMPLE
from recsys_plugins.readers.delimited import blocks, chunks
from recsys_plugins.readers.delimited.prize_rows import prize_columns

PLAIN = "".join(
    f"{movie}:\n" + "".join(f"{user},{1 + user % 5},2005-09-{1 + user:02}\n" for user in range(25))
    for movie in range(1, 11)
)
ODD_LINES = [
    *["007,4,2005-09-18", "-7,4,2005-09-18", "x7,4,2005-09-18", " 77,4,2005-09-18"],
    *["12345678901,4,2005-09-18", ",4,2005-09-18", "77,,2005-09-18", "77,4.5,2005-09-18"],
    *["77,x,2005-09-18", "77,4,", "77,4", "77", "", "77,4,2005-09-18,1", "77,4,2005/09/18"],
    *["77,4,2005-02-29", "77,4,2005-13-01", "77,4,2005-00-01", "77,4,2005-09-00"],
    *["77,4,1899-12-31", "77,4,2200-01-01", "77,4,2005-09-1x", "77,4,2005-09-18 10:30"],
    *["012:", "abc:", "12: ", "12345678901:", "١٢:"],
]
PLAIN_LINES = ["999999999,4,2004-02-29", "77,9,2005-09-18", "77,0,1900-01-01", "0:", "12:\n13:"]


def outcome(path):
    try:
        data = recsys_core.load(path)
    except RecsysError as error:
        return str(error)
    ids = data.catalog.users.labels, data.catalog.items.labels
    return data.to_frame().to_csv(), ids, data.notes, data.unrated.user.tolist()


def assert_same_both_ways(path, monkeypatch):
    by_arrow = outcome(path)
    monkeypatch.setattr(blocks, "_WORTH_COMPILING", 0)
    assert outcome(path) == by_arrow


def test_the_sample_is_the_same_both_ways(monkeypatch):
    assert_same_both_ways(SAMPLE, monkeypatch)


@pytest.mark.parametrize("line", ODD_LINES + PLAIN_LINES)
def test_any_line_among_plain_ones_is_read_or_refused_alike(line, write, monkeypatch):
    monkeypatch.setattr(chunks, "_CHUNK_BYTES", 1000)
    monkeypatch.setattr("recsys_core.tables.text.BLOCK_BYTES", 1000)
    below = "".join(f"{user},3,2001-01-01\n" for user in range(100, 300))
    assert_same_both_ways(write("blocks.txt", f"{PLAIN}{line}\n{below}"), monkeypatch)
    declined = prize_columns(f"{PLAIN}{line}\n".encode(), "") is None
    assert declined == (line in ODD_LINES)


def test_every_day_within_the_limits_is_read():
    days = pd.date_range("1900-01-01", "2199-12-31").to_numpy("datetime64[D]")
    _, item, _, time = prize_columns("".join(f"7,4,{day}\n" for day in days).encode(), "12")
    assert np.array_equal(time.to_numpy(zero_copy_only=False), days)
    assert item.unique().to_pylist() == [12]


def test_predict_prints_the_rows_as_they_were_written(cli, write, monkeypatch):
    command = "predict", write("blocks.txt", PLAIN), "-d", "blocks.txt", "-p", "mean"
    by_arrow = cli(*command).out
    monkeypatch.setattr(blocks, "_WORTH_COMPILING", 0)
    assert ",2005-09-01," in by_arrow
    assert cli(*command).out == by_arrow


def test_rows_before_any_movie_are_declined():
    assert prize_columns(b"7,4,2005-09-18\n", "") is None


def test_a_first_run_on_small_data_does_not_load_numba(probe):
    command = [sys.executable, "-X", "importtime", "-m", "recsys_core", "run"]
    log = subprocess.run(command, input=probe, capture_output=True, text=True, check=True).stderr
    assert "pyarrow" in log
    assert "numba" not in log
