"""Every reader of a format that can hold any table keeps the contract."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import recsys_core
from recsys_core.testing import ReaderContract


def saved(stem, suffix, write, **options):
    write(path := stem.with_suffix(suffix), **options)
    return path


class TestCsv(ReaderContract):
    reader = "csv"

    def write(self, frame, stem):
        return saved(stem, ".csv", frame.to_csv, index=False)


class TestParquet(ReaderContract):
    reader = "parquet"

    def write(self, frame, stem):
        return saved(stem, ".parquet", frame.to_parquet, row_group_size=500)


class TestWorkbook(ReaderContract):
    reader = "xlsx"

    def write(self, frame, stem):
        return saved(stem, ".xlsx", frame.to_excel, index=False)


class TestJsonLines(ReaderContract):
    reader = "json"

    def write(self, frame, stem):
        return saved(stem, ".jsonl", frame.to_json, orient="records", lines=True)


class TestJsonArray(ReaderContract):
    reader = "json"

    def write(self, frame, stem):
        return saved(stem, ".json", frame.to_json, orient="records")


class TestSqlite(ReaderContract):
    reader = "sqlite"

    def write(self, frame, stem):
        with closing(sqlite3.connect(path := stem.with_suffix(".db"))) as database:
            frame.to_sql(stem.name, database, index=False)
        return path


class TestTheExample(ReaderContract):
    reader, plugins = "jsonl", (Path(__file__).parents[2] / "examples" / "jsonl_reader.py",)

    def write(self, frame, stem):
        return saved(stem, ".jsonl", frame.to_json, orient="records", lines=True)


OTHER_FORM = """
import pandas as pd
from recsys_core import Reader, Source, hookimpl, load

class Mine(Reader):
    name = "mine"
    def find(self, path):
        return Source([path], path.with_name("names.csv")) if path.suffix == ".mine" else None
    {read}

@hookimpl
def recsys_readers():
    return [Mine]
"""


@pytest.mark.parametrize(
    "read",
    [
        "",
        "def read(self, source, options): return super().read(source, options)",
        "def read(self, s, options): return load(pd.read_csv(s.ratings[0]), items=s.items)",
    ],
    ids=["find alone", "the default read", "a read of its own"],
)
def test_a_reader_without_a_table_method_serves_as_data_and_holdout(write, frame, read):
    plugins = [write("mine.py", OTHER_FORM.format(read=read))]
    write("names.csv", "item,title\ni1,Named\n")
    data = write("data.mine", frame.iloc[:, :3].to_csv(index=False))
    held = write("held.mine", frame.iloc[:9, :3].to_csv(index=False))
    train, test = recsys_core.split(data, holdout=held, plugins=plugins)
    assert (len(train), len(test), "Named" in train.catalog.titles) == (len(frame) - 9, 9, True)


def test_the_csv_format_reads_workbooks_and_parquet_too(frame):
    frame.to_excel("a.xlsx"), frame.to_parquet("a.parquet")
    for name in ("a.xlsx", "a.parquet"):
        assert len(recsys_core.load(name, format="csv")) == len(frame)


def test_a_probe_may_be_saved_as_a_workbook(cli, frame, ratings):
    frame.iloc[:3, :1].set_axis(["i1:"], axis=1).to_excel("probe.xlsx", index=False)
    plain = cli("run", "-d", ratings, stdin="i1:\n" + "\n".join(frame.user[:3])).out
    assert cli("run", "-d", ratings, stdin=Path("probe.xlsx").read_bytes()).out == plain
    assert len(cli("predict", "probe.xlsx", "-d", ratings, "-p", "mean", "--json").rows) == 3


def test_a_reader_with_read_alone_leaves_pairs_to_those_that_give_tables(cli, write, ratings):
    read = "def read(self, s, options): return load(pd.read_json(s.ratings[0], lines=True))"
    plugin = write("mine.py", OTHER_FORM.format(read=read))
    pairs = write("pairs.mine", '{"user": "u1", "item": "i1"}\n' * 2)
    printed = cli("predict", pairs, "-d", ratings, "-p", "mean", "--plugin", plugin, "--json")
    assert [row["user"] for row in printed.rows] == ["u1"] * 2
