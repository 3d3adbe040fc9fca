import numpy as np

import recsys_core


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
