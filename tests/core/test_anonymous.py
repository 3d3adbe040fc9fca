import pickle
from pathlib import Path

import numpy as np
import pytest

import recsys_core
from recsys_core import RecsysError
from recsys_core.testing import generated_log, generated_ratings


def build(cli, data, spec, *more):
    return cli("build", "-d", data, "-p", spec, "--anonymous", "-o", "m.npz", *more)


def test_the_command_writes_a_model_that_answers_only_for_a_history(cli, ratings):
    assert build(cli, ratings, "als").code == 0
    asked = "recommend", "--rate", "i1=5", "--seen", "i2", "--reasons", "--diversity", 0.3, "--json"
    assert cli(*asked, "--model", "m.npz").rows == cli(*asked, "-d", ratings, "-p", "als").rows
    for whom in (["--user", "u1"], ["--all"]):
        assert cli("recommend", "--model", "m.npz", *whom).refused("anonymous", "--seen")
    assert cli("update", "--model", "m.npz", "-d", ratings, "-o", "n.npz").refused("anonymous")


@pytest.mark.parametrize("spec", ["knn", "pairs", "blend", "effects:terms=item-week"])
def test_a_predictor_that_needs_the_training_rows_is_refused(cli, ratings, spec):
    assert build(cli, ratings, spec).refused("needs the training rows")
    assert not Path("m.npz").exists()


def test_a_plugin_is_refused_unless_it_says_how(cli, ratings, root):
    plugin = "--plugin", root / "examples" / "together_ranker.py"
    for spec in ("together", "cascade:members=ease+together"):
        assert build(cli, ratings, spec, *plugin).refused("together", "cannot be anonymous")
    assert cli("build", "-p", "ease", "--anonymous").refused("--output")


def test_the_order_of_the_items_does_not_spell_out_the_first_history():
    data = generated_ratings().sort_values("user")
    labels = recsys_core.fit(data, "ease").anonymous().catalog.items.labels
    assert labels == sorted(set(data["item"]))


@pytest.mark.parametrize("spec", ["ease", "cascade", "effects:terms=item+genres"])
def test_items_that_were_dropped_as_rare_leave_no_id(cli, frame, write, spec):
    frame.loc[len(frame)] = ["u1", "a-secret", 5, 10**9, "Secret (1999)", "Art"]
    data, rare = write("rare.csv", frame.to_csv(index=False)), ("--min-item-ratings", 2)
    assert build(cli, data, spec, *rare).code == 0
    assert b"ecret" not in Path("m.npz").read_bytes()
    asked = "recommend", "--seen", "i2", "--json"
    ours, full = (
        cli(*asked, "--model", "m.npz").rows,
        cli(*asked, "-d", data, "-p", spec, *rare).rows,
    )
    assert [row["item"] for row in ours[:3]] == [row["item"] for row in full[:3]]


def test_neighbours_need_no_columns_and_a_pickle_is_whole():
    model = (full := recsys_core.fit(generated_log(items=160))).anonymous()
    for item in ("i0", "i77"):
        np.testing.assert_allclose(
            model.similar(item, 999).score, full.similar(item, 100).score, atol=1e-6
        )
    copy = pickle.loads(pickle.dumps(model))
    assert copy.recommend(history=["i0"]).equals(model.recommend(history=["i0"]))


@pytest.mark.parametrize("spec", ["als", "ials:rank=8", "content"])
def test_item_vectors_give_the_scores_of_similar(frame, spec):
    model = recsys_core.fit(frame, spec)
    vectors, near = model.item_vectors(), model.similar("i1", 5)
    assert sorted(vectors.index) == sorted(set(frame["item"]))
    unit = vectors.to_numpy() / np.linalg.norm(vectors.to_numpy(), axis=1, keepdims=True)
    cosines = unit[vectors.index.get_indexer(near.item)] @ unit[vectors.index.get_loc("i1")]
    np.testing.assert_allclose(cosines, near.score, atol=1e-5)


def test_a_predictor_without_vectors_names_one_that_has_them(frame):
    with pytest.raises(RecsysError, match="ials"):
        recsys_core.fit(frame, "ease").item_vectors()
