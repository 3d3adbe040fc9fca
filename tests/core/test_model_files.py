import io
import json
import os
import pickle
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest

import recsys_core
from recsys_core import Predictor, RecsysError, Registry, saved_as
from recsys_core.models import files
from recsys_core.models.migrations import VERSION
from recsys_core.models.packing import Packer, Unpacker

MODELS = Path(__file__).parents[1] / "models"
BUILT_IN = [name for name, by in Registry().predictors.providers.items() if by == "builtin"]


@pytest.mark.parametrize("path", sorted(MODELS.glob("*.npz")), ids=lambda path: path.stem)
def test_a_released_model_file_opens_whole_and_predicts_the_same(path):
    model, saved = recsys_core.load_model(path), json.loads(path.with_suffix(".json").read_text())
    if saved["predictions"]:
        np.testing.assert_allclose(model.predict(*saved["pairs"]), saved["predictions"], atol=1e-5)
    listed = model.recommend(user := saved["pairs"][0][0], 3)
    if not model.predictor.is_ranker():
        # Older lists were saved as ratings discounted by counts, which the file must still give.
        items = [model.catalog.items.labels[model.titles.find(own)] for own in saved["titles"]]
        counts, low = model.item_counts[model.catalog.items.index(items)], model.scale.low
        scores = low + (model.predict([user] * len(items), items) - low) * counts / (counts + 10)
        np.testing.assert_allclose(scores, saved["scores"], atol=1e-4)
        assert len(listed) == 3
        return
    assert listed.title.tolist() == saved["titles"]
    np.testing.assert_allclose(listed.score, saved["scores"], atol=1e-4)


@pytest.mark.parametrize("name", BUILT_IN)
def test_each_state_version_has_a_committed_model_file(name):
    assert (
        MODELS / f"{name}-{Registry().predictors[name].state_version}-in-{VERSION}.npz"
    ).exists()


@pytest.fixture
def model(cli, ratings):
    assert (
        cli("build", "-d", ratings, "-p", "effects", "--split", "random:0.2", "-o", "m.npz").code
        == 0
    )
    return Path("m.npz")


def test_a_model_file_scores_only_pairs_that_it_never_saw(cli, model, ratings, frame):
    probe = cli("split", "-d", ratings, "--split", "random:0.2").out
    direct = cli("run", "-d", ratings, "-p", "effects", stdin=probe).out
    assert cli("run", "--model", model, "--holdout", ratings, stdin=probe).out == direct
    assert cli("run", "--model", model, stdin=probe).out == direct[: direct.index("RMSE")]
    seen = recsys_core.split(frame, "random:0.2")[0].to_frame().iloc[0]
    result = cli(
        "run", "--model", model, "--holdout", ratings, stdin=f"{seen['item']}:\n{seen.user}\n"
    )
    assert (result.code, "RMSE" in result.out) == (0, False)
    assert "trained on" in result.err


def test_build_trains_a_model_file_on_everything_and_needs_a_predictor(cli, write):
    assert cli("build", "-p", "mean", "-o", "m.npz", "--json").rows[0]["ratings"] == 40_000
    assert cli("build", "-o", "m.npz").refused("-p")
    assert cli("build", "-p", "mean", "-o", write("ratings.csv", "precious")).refused("ratings.csv")


def edit_manifest(path, change):
    with np.load(path) as file:
        arrays = dict(file)
    manifest = json.loads(arrays["manifest"].tobytes())
    change(manifest, manifest["parts"]["model"]["model"])
    np.savez(path, **arrays | {"manifest": np.frombuffer(json.dumps(manifest).encode(), np.uint8)})


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda whole, _: whole.update(version=99), ["version 99", "Upgrade"]),
        (lambda _, own: own.update(state_version=99), ["version 99 of 'effects'"]),
        (lambda _, own: own.update(name="mine"), ["'mine'", "--plugin"]),
        (lambda _, own: own.pop("state"), ["damaged"]),
    ],
)
def test_a_model_that_cannot_be_read_is_refused_by_name(cli, model, change, words):
    edit_manifest(model, change)
    assert cli("run", "--model", model, stdin="i1:\nu1\n").refused("m.npz", *words)


def test_other_files_are_refused(cli, model, ratings):
    model.write_bytes(model.read_bytes()[:500])
    np.savez("objects.npz", manifest=np.array([Path("x")], object))
    for path in (model, ratings, "objects.npz", "absent.npz"):
        assert cli("run", "--model", path, stdin="i1:\nu1\n").refused(str(path))


VERSIONED = """
from dataclasses import dataclass
import numpy as np
from recsys_core import Predictor, hookimpl

@dataclass
class State:
    {field}: float

class Mine(Predictor):
    name, state_version = "mine", {version}
    def fit(self, train) -> State:
        return State(2.5)
    def predict(self, state, pairs):
        return np.full(len(pairs), state.{field})
    def migrate(self, fields, version):
        return {{"new": fields["old"]}}

@hookimpl
def recsys_predictors():
    return [Mine]
"""


def test_an_older_state_is_migrated(write, frame):
    plugin = write("mine.py", VERSIONED.format(field="old", version=1))
    recsys_core.fit(frame, "mine", plugins=[plugin]).save("m.npz")
    write("mine.py", VERSIONED.format(field="new", version=2))
    assert recsys_core.load_model("m.npz", plugins=[plugin]).predict("u1", "i1") == 2.5


@dataclass
class Unsavable:
    objects: np.ndarray


class Hoarder(Predictor):
    name = "hoarder"

    def fit(self, train) -> Unsavable:
        return Unsavable(np.array([{}]))


def test_a_state_that_needs_pickle_is_refused(frame):
    with pytest.raises(RecsysError, match=r"'hoarder'.*cannot be saved"):
        recsys_core.fit(frame, Hoarder).save("m.npz")
    assert not list(Path().iterdir())


def test_ids_are_the_same_as_numbers_and_as_text(caplog):
    model = recsys_core.fit(
        pd.DataFrame({"user": [1, 2], "item": [7.0, 7.0], "rating": [1, 5]}), "offsets"
    )
    assert model.predict([1, 1.0, "1", "1.0"], "7").tolist() == pytest.approx([1] * 4)
    assert not caplog.text
    model.predict(7, 1)
    assert "1 pair with an unknown user or item" in caplog.text
    with pytest.raises(RecsysError, match="length"):
        model.predict([1, 2], [7, 7, 7])


def test_predict_keeps_the_tables_columns_and_rows(cli, model, write):
    table = "Note;Item;User\n\nfirst;i1;u1\n;;\n=1+1;i2;nobody\nagain;i1;u1\n"
    result = cli("predict", write("pairs.csv", table), "--model", model)
    printed = pd.read_csv(io.StringIO(result.out))
    assert printed.Note.tolist() == ["first", "'=1+1", "again"]
    loaded = recsys_core.load_model(model)
    np.testing.assert_allclose(
        printed.prediction, loaded.predict(printed.User, printed.Item), atol=1e-6
    )
    np.testing.assert_allclose(
        loaded.predict(printed[["User", "Item"]]).prediction, printed.prediction, atol=1e-6
    )
    assert "1 pair with an unknown" in result.err


def test_predict_loses_no_cell_of_its_input(cli, model, write):
    [row] = cli(
        "predict", write("p.csv", "user,item,prediction\nu1,i1,9\n"), "--model", model, "--json"
    ).rows
    assert (row["prediction_before"], row["prediction"] <= 5) == ("9", True)
    stray = write("p.csv", "user,item,note\nu1,i1,a\n,,important\n")
    assert cli("predict", stray, "--model", model).refused("line 3", "empty")


def test_predict_reads_probes_and_bare_pairs(cli, model, write):
    from_probe = cli("predict", write("p.txt", "i1:\nu1\nu2\n"), "--model", model, "--json").rows
    assert (
        from_probe
        == cli("predict", write("p.csv", "u1,i1\nu2,i1\n"), "--model", model, "--json").rows
    )
    assert [row["user"] for row in from_probe] == ["u1", "u2"]
    assert cli("predict", "p.csv", "--model", model, "--probabilities").refused("-p bayes")


@pytest.mark.parametrize("spec", ["ease", "pairs", "bayes:sweeps=4"])
def test_a_loaded_model_can_be_pickled_whole(frame, spec):
    recsys_core.fit(frame, spec).save("m.npz")
    model = recsys_core.load_model("m.npz")
    copy = pickle.loads(pickle.dumps(model))
    Path("m.npz").unlink()
    assert copy.predict("u1", "i1") == model.predict("u1", "i1")
    assert copy.recommend("u1").equals(model.recommend("u1"))


@pytest.mark.parametrize("system", ["small file", "large file", "large file on Windows"])
def test_a_models_file_can_be_replaced_while_it_is_in_use(frame, monkeypatch, system):
    if "large" in system:
        monkeypatch.setattr(files, "_READ_AT_ONCE", 0)
    if "Windows" in system:
        monkeypatch.delattr(os, "pread", raising=False)
    (fitted := recsys_core.fit(frame, "ease")).save("m.npz")
    model = recsys_core.load_model("m.npz")
    held = str(Path("m.npz").resolve()) in [file.path for file in psutil.Process().open_files()]
    assert held == (system == "large file" and hasattr(os, "pread"))
    recsys_core.fit(frame[:50], "mean").save("m.npz")
    assert model.recommend().equals(fitted.recommend())


@dataclass
class Before:
    level: float


@dataclass
class After:
    prediction: float = saved_as("level")


def test_a_field_can_be_renamed_and_keep_its_saved_name():
    Packer({"state": Before(2.5)}).write(path := Path("state.npz"))
    with path.open("rb") as file:
        assert Unpacker(file, Registry().predictors).part("state", After) == After(2.5)
    assert Packer({"state": After(2.5)}).trees == Packer({"state": Before(2.5)}).trees


def test_predict_uses_the_times_of_a_file_without_a_header(cli, write):
    data = write("r.csv", "user,item,rating,date\n1,1,1,2001-06-01\n2,1,5,2005-06-01\n")
    common = "-d", data, "-p", "effects:terms=year,shrink=0", "--json"
    for form in ("3,1,{}-01-01", "3,1,4,{}-01-01", "3,1,,{}-01-01"):
        pairs = write("p.csv", "\n".join(map(form.format, (2001, 2005))))
        assert [row["prediction"] for row in cli("predict", pairs, *common).rows] == [1, 5]


def test_predict_keeps_an_index_column(cli, model, frame):
    frame[["user", "item"]][5:8].to_csv("p.csv")
    printed = pd.read_csv(io.StringIO(cli("predict", "p.csv", "--model", model).out), index_col=0)
    assert (printed.index.tolist(), list(printed)) == ([5, 6, 7], ["user", "item", "prediction"])


def test_predict_says_how_many_pairs_were_in_the_training_data(cli, model, ratings, frame):
    train, test = recsys_core.split(frame, "random:0.2")
    told = f"{len(train)} of {len(frame)} pairs were in the training data"
    assert told in cli("predict", ratings, "--model", model).err
    test.to_frame().to_csv("test.csv")
    assert "training data" not in cli("predict", "test.csv", "--model", model).err
