"""`--output`: a table of results as CSV, JSON Lines or Parquet."""

import json
from pathlib import Path

import pandas as pd
import pytest

from recsys_core import RecsysError
from recsys_core.queries.tables import write_table

NAMES = ["out.csv", "out.JSONL", "out.Parquet"]
TYPES = {"user": str, "item": str, "title": str, "score": float}


@pytest.fixture
def predict(cli, ratings, write):
    write("pairs.csv", "user,item,note\nu1,i1,=1+1\n007,i2,é\n")
    return lambda *words: cli("predict", "pairs.csv", "-d", ratings, "-p", "mean", *words)


def rows(name):
    if name.endswith("JSONL"):
        return list(map(json.loads, Path(name).read_text().splitlines()))
    return (pd.read_csv if name.endswith("csv") else pd.read_parquet)(name).to_dict("records")


@pytest.mark.parametrize("name", NAMES)
def test_the_file_holds_what_would_be_printed(predict, name):
    for _ in range(2):  # it replaces its own kind
        result = predict("--output", name)
        assert (result.code, result.out) == (0, "")
    if name.endswith("csv"):
        assert Path(name).read_bytes().decode() == predict().out
        assert "'=1+1" in predict().out
    else:
        assert rows(name) == predict("--json").rows
        assert rows(name)[1]["user"] == "007"


@pytest.mark.parametrize("name", ["out.xlsx", "out", "out.csv.gz", "nowhere/out.csv"])
def test_a_bad_name_is_refused_before_any_work(cli, name):
    assert cli("predict", "absent.csv", "-d", "absent", "--output", name).refused(name)


def test_it_prints_json_or_writes_a_file(predict):
    assert predict("--output", "out.csv", "--json").refused("--json", "--output")


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("content", [b"user,item,score\n1,2,3\n", b'{"a": 1}\n', b"\xff\0", b"\n"])
def test_another_kind_of_file_is_replaced_only_if_forced(predict, write, name, content):
    mine = write(name, content)
    assert predict("--output", name).refused(name, "--force")
    assert mine.read_bytes() == content
    assert predict("--output", name, "--force").code == 0


def test_an_input_is_never_replaced(predict, cli, write, frame):
    write("held.csv", frame[:9].to_csv(index=False))
    Path("link.csv").hardlink_to("ratings.csv")
    for name in ("pairs.csv", "ratings.csv", "held.csv", "link.csv"):
        assert predict("--holdout", "held.csv", "--output", name, "--force").refused("an input")
    write("data/ratings.csv", frame[["user", "item", "rating"]].to_csv(index=False))
    write("data/movies.csv", "item,title\ni1,One\n")
    for name in ("data/ratings.csv", "data/movies.csv"):
        result = cli("predict", "pairs.csv", "-d", "data", "--output", name, "--force")
        assert result.refused("an input")


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("batches", [[], [{name: [] for name in TYPES}]])
def test_a_table_may_have_no_rows(name, batches):
    for _ in range(2):
        write_table(Path(name), batches, types=TYPES)
    assert rows(name) == []
    if name.endswith("Parquet"):
        assert pd.read_parquet(name).score.dtype == float
    write_table(bare := Path(f"bare-{name}"), batches)
    assert bare.stat().st_size == 0 or rows(bare.name) == []


@pytest.mark.parametrize("name", NAMES)
def test_batches_are_joined_and_a_failure_leaves_the_old_file(name):
    batch = {"user": ["a"], "item": ["x"], "title": ["T"], "score": [0.5]}
    write_table(Path(name), [{key: [] for key in batch}, batch, batch | {"score": [float("nan")]}])
    assert [pd.isna(row["score"]) for row in rows(name)] == [False, True]
    before = Path(name).read_bytes()

    def failing():
        yield batch
        raise RecsysError("halfway")

    with pytest.raises(RecsysError, match="halfway"):
        write_table(Path(name), failing())
    assert [path.read_bytes() for path in Path().iterdir()] == [before]
