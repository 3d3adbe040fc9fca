import errno
import io
import os
from pathlib import Path

import numpy as np
import pytest

from recsys_core.cache import digests
from recsys_core.cache.store import Cache

CONSTANT = """
import numpy as np
from recsys_core import Predictor, hookimpl

class Constant(Predictor):
    name = "constant"
    def fit(self, train) -> float:
        with open("fits", "a") as log:
            log.write("x")
        return {value}
    def predict(self, state, pairs):
        return np.full(len(pairs), state)

@hookimpl
def recsys_predictors():
    return [Constant]
"""
KILLED_IN_MID_WRITE = """
import os, numpy
from recsys_core import hookimpl

def savez(file, **arrays):
    file.write(b"PK half a file")
    file.flush()
    os._exit(9)

numpy.savez = savez
"""


@pytest.mark.parametrize("damage", ["truncated", "a flipped bit", "emptied", "swapped"])
def test_a_damaged_cache_is_rebuilt(cli, probe, expected, cache_dir, damage):
    cli("run", "-p", "mean", stdin=probe)
    other = next(cache_dir.glob("model-*.npz")).read_bytes()
    cli("run", stdin=probe)
    for path in cache_dir.glob("*.npz"):
        content = bytearray(path.read_bytes())
        content[len(content) // 2] ^= 64
        choices = {"truncated": content[:-40], "emptied": b"", "swapped": other}
        path.write_bytes(choices.get(damage, content))
    assert cli("run", stdin=probe).out == expected


def test_a_kill_in_mid_write_leaves_nothing_that_is_read(
    cli, spawn, write, probe, expected, cache_dir
):
    assert spawn("build", "--plugin", write("kill.py", KILLED_IN_MID_WRITE)).wait(60) == 9
    [draft] = cache_dir.glob("*.draft")
    assert not list(cache_dir.glob("*.npz"))
    os.utime(draft, (0, 0))
    assert cli("run", stdin=probe).out == expected
    assert not draft.exists()


def test_four_runs_at_once_agree_and_fit_once(spawn, write, root):
    plugin = write("constant.py", CONSTANT.format(value=3.0))
    arguments = "run", "--plugin", plugin, "-p", "constant"
    runs = [spawn(*arguments, stdin=(root / "RunNetflix.in").open("rb")) for _ in range(4)]
    outputs = {run.communicate(timeout=120)[0] for run in runs}
    assert len(outputs) == 1
    assert b"RMSE" in outputs.pop()
    assert Path("fits").read_text() == "x"


def test_a_full_disk_costs_only_time_and_loses_no_model(
    cli, monkeypatch, probe, expected, cache_dir
):
    def full(file, **_):
        file.write(b"PK")
        raise OSError(errno.ENOSPC, "No space left on device")

    cli("build", "-p", "mean", "--output", "model.npz", "--cache-dir", "elsewhere")
    earlier = Path("model.npz").read_bytes()
    monkeypatch.setattr(np, "savez", full)
    result = cli("run", stdin=probe)
    assert (result.out, result.err.count("No space left")) == (expected, 1)
    assert not [*cache_dir.glob("*.npz"), *cache_dir.glob("*.draft")]
    assert cli("build", "-p", "mean", "--output", "model.npz").refused("model.npz", "No space")
    assert Path("model.npz").read_bytes() == earlier


def test_a_cache_folder_that_cannot_be_written_costs_only_time(cli, write, probe, expected):
    read_only = Path("read-only/recsys")
    read_only.mkdir(parents=True, mode=0o500)  # which binds all but root
    for folder in (read_only.parent, write("a-file", "") / "below"):
        assert cli("run", "--cache-dir", folder, stdin=probe).out == expected


@pytest.mark.parametrize("remembered", [False, True])
def test_an_edit_that_keeps_size_and_mtime_is_noticed(cli, write, monkeypatch, remembered):
    if remembered:
        monkeypatch.setattr(digests, "_SMALL_BYTES", 0)
        monkeypatch.setattr(digests, "_SETTLED_SECONDS", -1)
    for rating in (3, 4):
        os.utime(write("r.csv", f"1,1,{rating}\n"), (1e9, 1e9))
        assert cli("build", "-d", "r.csv", "--json").rows[0]["mean"] == rating


def test_an_edited_titles_file_is_noticed(cli, write):
    write("ratings.dat", "1::1::3\n1::2::3\n")
    for title in ("Old", "New"):
        write("movies.dat", f"1::A (1990)::Drama\n2::{title} (1990)::Drama\n")
        assert cli("similar", "1", "-d", ".", "--json").rows[0]["title"] == f"{title} (1990)"


def test_an_edited_plugin_is_fitted_again(cli, write):
    for value in (2.0, 4.0, 4.0):
        os.utime(plugin := write("constant.py", CONSTANT.format(value=value)), (1e9, 1e9))
        result = cli("run", "--plugin", plugin, "-p", "constant", stdin="1:\n2046\n")
        assert result.out.split()[1] == str(value)
    assert Path("fits").read_text() == "xx"


def test_an_edit_to_a_module_that_a_plugin_imports_is_noticed(spawn, write):
    plugin = write("constant.py", "import settings" + CONSTANT.format(value="settings.VALUE"))
    for value in ("2.0", "4.50"):
        write("settings.py", f"VALUE = {value}")
        run = spawn("run", "--plugin", plugin, "-p", "constant")
        assert run.communicate(b"1:\n2046\n", timeout=60)[0].split()[1] == value[:3].encode()


def test_a_finished_fit_is_never_repeated(cli, write, ratings):
    common = (
        "-d",
        ratings,
        "--plugin",
        write("constant.py", CONSTANT.format(value=3.0)),
        "-p",
        "constant",
    )
    cli("evaluate", *common, "--split", "kfold:3")
    cli("evaluate", *common, "--split", "kfold:3", "-p", "mean", "-m", "ndcg")
    cli("run", *common, "--split", "kfold:3", stdin="i1:\nu1\n")
    assert Path("fits").read_text() == "xxx"


def test_the_cache_is_bounded(cli, monkeypatch, cache_dir, probe, expected):
    monkeypatch.setenv("RECSYS_CACHE_GB", "0.001")
    for seed in range(8):
        cli("build", "--split", "random:0.5", "--seed", seed)
        assert sum(path.stat().st_size for path in cache_dir.iterdir()) <= 1e6
    assert cli("run", stdin=probe).out == expected


def test_clear_removes_only_what_the_product_wrote(cli, write, monkeypatch):
    monkeypatch.delenv("RECSYS_CACHE_DIR")
    mine = {write(name, "mine") for name in ("caches/tAvgCust.p", "caches/recsys/model-mine.npz")}
    cli("build")
    assert any("offsets" in row["about"] for row in cli("cache", "list", "--json").rows)
    assert cli("cache", "clear").code == 0
    assert {path for path in Path("caches").rglob("*") if path.is_file()} == mine


def test_a_wrapped_predictor_and_the_same_one_alone_share_a_fit(cli, write, ratings):
    common = "-d", ratings, "--plugin", write("constant.py", CONSTANT.format(value=3.0))
    specs = "-p", "pairs:base=constant", "-p", "constant", "-p", "pairs:base=constant,top=1"
    assert cli("evaluate", *common, *specs).code == 0
    assert Path("fits").read_text() == "x"


def test_data_edited_while_run_waits_for_its_probe_is_read_afresh(cli, write):
    def table(rating):
        return f"user,item,rating\n1,1,3\n2,1,{rating}\n"

    class EditingMeanwhile(io.BytesIO):
        def read1(self, size):
            write("r.csv", table(5))
            return super().read1(size)

    run = "run", "-d", write("r.csv", table(1)), "-p", "mean"
    assert cli(*run, stdin=EditingMeanwhile(b"1:\n1\n")).out.split()[1] == "5.0"
    write("r.csv", table(1))
    assert cli(*run, stdin="1:\n1\n").out.split()[1] == "1.0"


@pytest.mark.parametrize("edited", ["r.csv", "held.csv"])
def test_a_file_that_changes_after_its_digest_is_never_cached(cli, write, monkeypatch, edited):
    files = {"r.csv": "user,item,rating\n1,1,3\n2,1,1\n", "held.csv": "user,item,rating\n1,1,1\n"}
    for name, content in files.items():
        write(name, content)
    with monkeypatch.context() as patch:

        def edit_once_the_key_is_made(_cache, kind, *_):
            if kind == "notes":
                write(edited, files[edited].replace(",1\n", ",5\n"))

        patch.setattr(Cache, "get", edit_once_the_key_is_made)
        run = "evaluate", "-d", "r.csv", "--holdout", "held.csv", "-p", "mean", "--json"
        assert cli(*run).refused(edited, "changed")
    write(edited, files[edited])
    assert cli(*run).rows[0]["rmse"] == 0
