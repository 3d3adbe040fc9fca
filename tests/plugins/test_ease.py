import numpy as np
import pytest

import recsys_core
from recsys_core import RecsysError
from recsys_core.testing import generated_ratings
from recsys_plugins.predictors import tiled


def ease(grades, penalty):
    inverse = np.linalg.inv(grades.T @ grades + penalty * np.eye(grades.shape[1]))
    return np.eye(len(inverse)) - inverse / inverse.diagonal()


def graded(data):
    grades = np.zeros((data.n_users, data.n_items))
    grades[data.user, data.item] = (data.rating - 1) / 4 + 0.1
    return grades


def test_scores_are_those_of_the_closed_form(frame):
    data = recsys_core.load(frame)
    model, grades = recsys_core.fit(data, "ease", penalty=7), graded(data)
    scores = model.predictor.score_items(model.state, data.by_user)
    np.testing.assert_allclose(scores, grades @ ease(grades, 7), atol=1e-5)


def test_a_group_of_rare_items_gets_the_weights_of_the_joint_solution(frame):
    data = recsys_core.load(frame)
    model = recsys_core.fit(data, "ease", penalty=7, block=32)
    rare = np.argsort(-data.item_counts, kind="stable")[32:40]
    weights = model.state.weights.matrix(data.n_items).toarray()
    np.testing.assert_allclose(weights[:, rare], ease(graded(data), 7)[:, rare], atol=1e-5)


def test_each_item_keeps_its_largest_weights(frame):
    data = recsys_core.load(frame)
    kept = recsys_core.fit(data, "ease", penalty=7, keep=3).state.weights.entries(0)[0]
    assert set(kept) == set(np.argsort(-np.abs(ease(graded(data), 7)[0]))[:3])


@pytest.mark.parametrize("size", [1, 64, 65, 900])
def test_the_tiled_inverse_matches_numpy(size):
    columns = np.random.default_rng(0).random((200, size))
    matrix = columns.T @ columns + np.eye(size)
    inverse = matrix.copy()
    tiled.invert(inverse)
    np.testing.assert_allclose(inverse, np.linalg.inv(matrix), atol=1e-10)


def test_the_tiled_product_matches_numpy():
    left, right = np.split(np.random.default_rng(0).random((3200, 30)), [1100])
    np.testing.assert_allclose(tiled.multiply(left, right.T), left @ right.T)


def test_weights_that_span_many_tiles_are_those_of_the_closed_form():
    data = recsys_core.load(generated_ratings(300, 500, 0.1))
    weights = recsys_core.fit(data, "ease", penalty=7).state.weights.matrix(data.n_items)
    np.testing.assert_allclose(weights.toarray(), ease(graded(data), 7), atol=1e-5)


@pytest.mark.parametrize("spec", ["ease", "ease:block=1100"])
def test_the_thread_count_changes_no_bit_of_the_weights(spawn, spec):
    generated_ratings(300, 1500, 0.1).to_csv("wide.csv", index=False)
    weights = []
    for threads in (1, 2):
        options = "--threads", threads, "--cache-dir", threads, "-o", f"{threads}.npz"
        run = spawn("build", "-d", "wide.csv", "-p", spec, *options)
        errors = run.communicate(timeout=170)[1]
        assert run.returncode == 0, errors
        weights.append(recsys_core.load_model(f"{threads}.npz").state.weights.arrays)
    for one, two in zip(*weights, strict=True):
        np.testing.assert_array_equal(one, two)


def test_a_penalty_too_small_for_the_data_is_refused():
    with pytest.raises(RecsysError, match="penalty 1e-12 is too small"):
        recsys_core.fit(generated_ratings(10, 200), "ease", penalty=1e-12)
