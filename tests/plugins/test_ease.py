import numpy as np
import pytest
from scipy import sparse

import recsys_core
from recsys_core import RecsysError, Rows
from recsys_core.testing import generated_ratings
from recsys_plugins.predictors.rankers import products, regressions, tiled


def balanced(data):
    interest = np.zeros((data.n_users, data.n_items))
    interest[data.user, data.item] = np.interp(data.rating, [2.4, 3, 4, 5], [0, 0.5, 0.85, 1.05])
    interest *= (interest.sum(axis=1, keepdims=True) + 10) ** -0.15
    return interest / np.sqrt(np.square(interest[interest > 0]).mean())


def ease(rows, penalty, growth=0.8):
    gram = rows.T @ rows
    inverse = np.linalg.inv(gram + np.diag(penalty + growth * gram.diagonal()))
    return np.eye(len(inverse)) - inverse / inverse.diagonal()


def test_scores_are_those_of_the_closed_form_and_a_dislike_only_subtracts(frame):
    data = recsys_core.load(frame)
    model, weights = recsys_core.fit(data, "ease", penalty=7), ease(balanced(data), 7)
    interest = np.zeros((data.n_users, data.n_items))
    interest[data.user, data.item] = data.interest(data.rating)
    expected = interest.clip(0) @ weights + interest.clip(max=0) @ weights.clip(0)
    np.testing.assert_allclose(model.score_items(data.histories()), expected, atol=1e-5)


@pytest.mark.parametrize("neighbours", [12, 50])
def test_a_local_solution_is_the_ridge_regression_on_the_nearest_items(frame, neighbours):
    rows = balanced(recsys_core.load(frame))
    gram, by_user = rows.T @ rows, Rows.of(sparse.csr_array(rows))
    norms, size = gram.diagonal(), len(gram)
    found = regressions.local(by_user, norms, (3 * norms + 20).astype(np.float32), neighbours)
    expected, system = np.zeros((size, size)), gram + np.diag(2 * norms + 20)
    for item in range(size):
        nearness = gram[item] / np.sqrt(norms + 5) * (np.arange(size) != item)
        near = np.argsort(-nearness)[: min(neighbours, np.count_nonzero(nearness))]
        expected[near, item] = np.linalg.solve(system[np.ix_(near, near)], gram[near, item])
    np.testing.assert_allclose(found.matrix(size).toarray(), expected, atol=5e-4)  # of a few passes


def test_popular_items_are_solved_exactly_and_rare_ones_still_have_weights(frame):
    data = recsys_core.load(frame)
    weights = recsys_core.fit(data, "ease", penalty=7, block=34).state.weights
    weights = weights.matrix(data.n_items).toarray()
    head, rare = np.split(np.argsort(-data.item_counts, kind="stable")[:40], [34])
    expected = ease(balanced(data)[:, head], 7)
    np.testing.assert_allclose(weights[np.ix_(head, head)], expected, atol=1e-5)
    assert weights[np.ix_(head, rare)].any(axis=0).all()
    assert weights[np.ix_(rare, head)].any(axis=1).all()


def test_the_largest_products_match_numpy():
    random = np.random.default_rng(0)
    left, right = (random.random(s) * (random.random(s) < 0.2) for s in [(70, 40), (40, 70)])
    scale, full = random.random(70) + 0.1, left @ right * (1 - np.eye(70))
    sides = (Rows.of(sparse.csr_array(own)) for own in (left, right))
    found = products.largest_products(*sides, scale, 9, 4)
    for row, own in enumerate(full):
        order, (index, value) = (
            np.argsort(-own * scale)[: np.count_nonzero(own)],
            found.entries(row),
        )
        assert (set(index), set(index[:4])) == (set(order[:9]), set(order[:4]))
        np.testing.assert_allclose(value, own[index], rtol=1e-5)


def test_each_item_keeps_its_largest_weights(frame):
    data = recsys_core.load(frame)
    kept = recsys_core.fit(data, "ease", penalty=7, keep=3).state.weights.entries(0)[0]
    assert set(kept) == set(np.argsort(-np.abs(ease(balanced(data), 7)[0]))[:3])


@pytest.mark.parametrize("size", [1, 64, 65, 900])
def test_the_tiled_inverse_matches_numpy(size):
    columns = np.random.default_rng(0).random((200, size))
    matrix = columns.T @ columns + np.eye(size)
    inverse = matrix.copy()
    tiled.invert(inverse)
    np.testing.assert_allclose(inverse, np.linalg.inv(matrix), atol=1e-10)


def test_weights_that_span_many_tiles_are_those_of_the_closed_form():
    data = recsys_core.load(generated_ratings(300, 500, 0.1))
    weights = recsys_core.fit(data, "ease", penalty=7).state.weights.matrix(data.n_items)
    np.testing.assert_allclose(weights.toarray(), ease(balanced(data), 7), atol=1e-5)


@pytest.mark.parametrize("spec", ["ease", "ease:block=4"])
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
        recsys_core.fit(generated_ratings(10, 200), "ease", penalty=1e-12, growth=0)
