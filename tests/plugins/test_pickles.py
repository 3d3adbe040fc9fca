import os
import pickle
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest

import recsys_core
from recsys_core.sources.loading import SAMPLE

SAMPLE_RATINGS = SAMPLE / "combined_data_1.txt"


def load(name):
    return pickle.loads(Path("out", name).read_bytes())


def test_the_five_dictionaries_leave_the_holdout_out(cli, write):
    write(
        "d/combined_data_1.txt",
        "1:\n7,3,2005-09-06\n008,5,2004-01-02\n2:\n7,4,2003-01-01\n008,1,2003-01-01\n",
    )
    write("d/movie_titles.txt", "1,2000,A\n2,NULL,B\n")
    write("d/probe.txt", "1:\n7\n")
    assert cli("cache", "export", "-d", "d", "--format", "pickle", "out").code == 0
    assert load("movYear.p") == {1: 2000}
    assert load("tAvgMovie.p") == {1: 5, 2: 2.5}
    assert load("tAvgCust.p") == {7: 4, "008": 3}
    assert load("tAnswers.p") == {1: {7: 3}}
    assert load("tYearsSinceRelease.p") == {1: {7: 5}}


def test_exported_pickles_give_what_the_data_gave(cli, probe):
    cli("cache", "export", "--format", "pickle", "out")
    asked = probe + "1:\n999999\n2046,2001-01-01\n"
    direct = cli("run", "--decimals", 6, stdin=asked).out
    assert cli("run", "--model", "out", "--decimals", 6, stdin=asked).out == direct


def test_export_needs_a_holdout_and_overwrites_only_by_force(cli, ratings, write):
    export = "cache", "export", "-d", ratings, "--format", "pickle", "out"
    assert cli(*export).refused("need a holdout")
    mine = write("out/tAnswers.p", "mine")
    assert cli(*export, "--split", "random:0.1").refused("--force")
    assert list(Path("out").iterdir()) == [mine]
    assert cli(*export, "--split", "random:0.1", "--force").code == 0
    assert load("tAnswers.p")


def test_an_npz_export_holds_the_model_and_plain_arrays(cli, probe, expected):
    assert cli("cache", "export", "--format", "npz", "out").code == 0
    with np.load("out/train.npz") as train, np.load("out/test.npz") as test:
        assert len(train["rating"]) + len(test["user_ids"][test["user"]]) == 40_000
    assert cli("run", "--model", "out", "--holdout", SAMPLE_RATINGS, stdin=probe).out == expected


@pytest.fixture
def theirs(write):
    def save(protocol=2):
        answers = defaultdict(dict, {np.int64(1): {"7": np.float32(4)}})
        dictionaries = {
            "movYear": {1: "NULL"},
            "tAvgMovie": defaultdict(float, {1: np.float64(3.5)}),
        }
        for name, value in (dictionaries | {"tAnswers": answers, "tYearsSinceRelease": {}}).items():
            write(f"theirs/{name}.p", pickle.dumps(value, protocol))
        write("theirs/tAvgCust.p", b"(dp0\nI7\nF4.0\nsS'8'\np1\nF3.0\ns.")  # as Python 2 wrote it
        return "theirs"

    return save


@pytest.mark.parametrize("protocol", [0, 2, 5])
def test_someone_elses_pickles_work_with_plain_weights(cli, theirs, protocol):
    result = cli("run", "--model", theirs(protocol), stdin="1:\n7\n8\n")
    assert result.out == "1:\n4.0\n3.0\nRMSE: 0.00\n"
    assert "may include the probe" in result.err


class Trap:
    def __reduce__(self):
        return os.mkdir, ("sprung",)


@pytest.mark.parametrize(
    "content", [pickle.dumps({1: Trap()}), pickle.dumps([1]), b"\x80\x02}q"], ids=range(3)
)
def test_a_pickle_that_would_run_code_or_is_wrong_is_refused(cli, theirs, write, content):
    write(f"{theirs()}/tAvgMovie.p", content)
    assert cli("run", "--model", "theirs", stdin="1:\n7\n").refused("tAvgMovie.p")
    assert not Path("sprung").exists()


def test_pickles_cannot_recommend(theirs):
    with pytest.raises(recsys_core.RecsysError, match="holds no ratings"):
        recsys_core.load_model(theirs()).recommend(7)
