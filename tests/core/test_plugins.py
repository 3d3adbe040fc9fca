import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import recsys_core
from recsys_core import Registry

PLUGIN = """
import numpy as np
from recsys_core import Predictor, hookimpl

class Mine(Predictor):
    name = "{name}"
    def fit(self, train):
        return None
    def predict(self, state, pairs):
        return {result}
    def memory(self, train):
        return {memory}

@hookimpl
def {hook}():
    return [Mine]
"""


def plugin(name="mine", result="np.full(len(pairs), 99)", hook="recsys_predictors", memory=0):
    return PLUGIN.format(name=name, result=result, hook=hook, memory=memory)


def test_the_core_clips_and_falls_back_for_any_predictor(write, frame):
    model = recsys_core.fit(frame, "mine", plugins=[write("mine.py", plugin())])
    known, stranger = model.predict(["u1", "nobody"], ["i1", "nothing"])
    assert (known, stranger) == (5, pytest.approx(frame.rating.mean()))


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("import no_such_module", ["line 1", "no_such_module"]),
        ("def (", ["SyntaxError"]),
        ("raise SystemExit(3)", ["SystemExit"]),
        (plugin(hook="recsys_predictor"), ["unknown hook 'recsys_predictor'"]),
        (plugin().replace("@hookimpl", ""), ["offers nothing", "@hookimpl"]),
        (plugin().replace("[Mine]", "[print]"), ["subclasses of Predictor"]),
    ],
    ids=range(6),
)
def test_a_faulty_plugin_is_named_and_the_others_keep_working(cli, write, source, words):
    files = "--plugin", write("faulty.py", source), "--plugin", write("good.py", plugin("good"))
    result = cli("run", *files, "-p", "good", stdin="1:\n2046\n")
    assert result.out.startswith("1:\n5.0\n")
    assert all(word in result.err for word in ["faulty.py", *words])


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (plugin(result="np.full(len(pairs), np.nan)"), ["'mine'", "NaN"]),
        (plugin(result="np.ones(len(pairs) + 1)"), ["'mine'", "wrong length"]),
        (plugin(result="1 / 0"), ["'mine'", "mine.py, line 10", "ZeroDivisionError"]),
        (plugin(memory=1e15), ["mine needs about 1,000,000.0 GB", "lighter predictor"]),
    ],
    ids=range(4),
)
def test_a_predictor_that_goes_wrong_is_named(cli, write, source, words):
    result = cli("run", "--plugin", write("mine.py", source), "-p", "mine", stdin="1:\n2046\n")
    assert result.refused(*words)


TYPED = """
from dataclasses import dataclass
from typing import TYPE_CHECKING
import numpy as np
from recsys_core import Predictor, hookimpl
if TYPE_CHECKING:
    from recsys_core import Array, Dataset

@dataclass
class State:
    means: {kind}

class Mine(Predictor):
    name = "mine"
    def fit(self, train: Dataset) -> State:
        return State({means})
    def predict(self, state, pairs):
        return np.resize(state.means, len(pairs))

@hookimpl
def recsys_predictors():
    return [Mine]
"""


@pytest.mark.parametrize("top", ["", "from __future__ import annotations"])
def test_a_plugin_may_import_types_for_checking_alone(write, frame, top):
    files = [write("mine.py", top + TYPED.format(kind="Array", means="np.array([2.5])"))]
    recsys_core.fit(frame, "mine", plugins=files).save("m.npz")
    assert recsys_core.load_model("m.npz", plugins=files).predict("u1", "i1") == 2.5


def test_a_state_that_could_not_be_unpacked_is_not_saved(write, frame):
    files = [write("mine.py", TYPED.format(kind="list[Dataset]", means="[2.5]"))]
    model = recsys_core.fit(frame, "mine", plugins=files)
    with pytest.raises(recsys_core.RecsysError, match=r"'mine'.*State\.means.*TYPE_CHECKING"):
        model.save("m.npz")


def test_a_contested_name_is_never_guessed(cli, write):
    files = "--plugin", write("a.py", plugin()), "--plugin", write("b.py", plugin())
    assert cli("build", *files, "-p", "mine").refused("a.py", "b.py", "Rename")


def test_a_plugin_file_replaces_a_built_in_of_its_name_and_says_so(cli, write):
    file = write("mine.py", plugin("mean"))
    result = cli("run", "--plugin", file, "-p", "mean", stdin="1:\n2046\n")
    assert result.out.startswith("1:\n5.0\n")
    assert "mine.py replaces the built-in predictor 'mean'" in result.err


def test_plugins_lists_every_kind_with_its_options(cli):
    rows = {row["name"]: row for row in cli("plugins", "--json").rows}
    assert {row["kind"] for row in rows.values()} == {
        "reader",
        "predictor",
        "evaluator",
        "cache builder",
    }
    assert all(row["summary"] for row in rows.values())
    assert "shrink=5" in cli("plugins").out


def test_a_spec_survives_being_printed_and_read():
    make = Registry().predictors.make
    blend = make("Blend: members = pairs[base=effects[terms=item+year,shrink=1e+1+2],top=3] + knn")
    assert blend.members[0].base.shrink == [10, 2]
    assert make(blend.spec) == make(blend.resolved()) == blend


def test_new_and_example_packages_install_and_pass_their_tests(cli, root):
    assert cli("plugins", "new", "my-idea").code == 0
    assert cli("plugins", "new", "my-idea").refused("exists")
    assert cli("plugins", "new", "../up").refused("cannot be a name")
    packages = [Path("my-idea").resolve(), root / "examples" / "slope-one"]
    install = (
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-index",
        "--no-build-isolation",
        "--target",
        "site",
    )
    subprocess.run([sys.executable, *install, *packages], check=True, capture_output=True)
    tested = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *packages],
        env=os.environ | {"PYTHONPATH": "site"},
        capture_output=True,
        text=True,
    )
    assert tested.returncode == 0, tested.stdout
    assert "20 passed" in tested.stdout


def test_the_example_reader_evaluator_and_cache_builder_work_together(cli, root, frame):
    frame.to_json("r.jsonl", orient="records", lines=True)
    files = [part for path in (root / "examples").glob("*.py") for part in ("--plugin", path)]
    common = *files, "-d", "r.jsonl", "--split", "random:0.2", "-p", "effects"
    [row] = cli("evaluate", *common, "-m", "within:stars=0.5", "--json").rows
    assert cli("cache", "export", *common, "--format", "parquet", "out").code == 0
    test = pd.read_parquet("out/test.parquet")
    assert row["within:stars=0.5"] == ((test.prediction - test.rating).abs() <= 0.5).mean()


def test_a_model_of_such_a_replacement_is_never_opened_by_the_built_in(cli, write):
    cli("build", "--plugin", write("mine.py", plugin("mean")), "-p", "mean", "-o", "m.npz")
    assert cli("run", "--model", "m.npz", stdin="1:\n2046\n").refused("'mean'", "--plugin")
    assert cli("run", "--model", "m.npz", "--plugin", "mine.py", stdin="1:\n2046\n").code == 0


WRAPPER = """
from dataclasses import dataclass
from recsys_core import Model, Predictor, fit_model, hookimpl, option

@dataclass
class State:
    base: Model

class Wrapper(Predictor):
    name = "wrapper"
    base: Predictor = option("effects", "what to wrap")
    def fit(self, train) -> State:
        return State(fit_model(self.base, train))
    def predict(self, state, pairs):
        ids = state.base.catalog
        return state.base.predict(ids.users.take(pairs.user), ids.items.take(pairs.item))

@hookimpl
def recsys_predictors():
    return [Wrapper]
"""


def test_a_wrapped_model_takes_ids_before_and_after_saving(write, frame):
    plugins, wanted = (
        [write("w.py", WRAPPER)],
        recsys_core.fit(frame, "effects").predict("u1", "i1"),
    )
    (model := recsys_core.fit(frame, "wrapper", plugins=plugins)).save("m.npz")
    assert model.predict("u1", "i1") == wanted
    assert recsys_core.load_model("m.npz", plugins=plugins).predict("u1", "i1") == wanted


@pytest.mark.parametrize("module", ["columns", "limits", "names"])
def test_a_public_module_may_be_the_first_name_asked_for(module):
    subprocess.run([sys.executable, "-c", f"from recsys_core import {module}"], check=True)
