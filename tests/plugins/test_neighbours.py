import itertools
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import surprise

import recsys_core

ALGORITHMS = {
    "none": "KNNBasic",
    "mean": "KNNWithMeans",
    "zscore": "KNNWithZScore",
    "baseline": "KNNBaseline",
}


@pytest.mark.parametrize("center", ALGORITHMS)
@pytest.mark.parametrize("similarity", ["msd", "cosine", "pearson", "baseline"])
@pytest.mark.parametrize("by", ["user", "item"])
@pytest.mark.parametrize(("k", "min_k", "min_support"), [(40, 1, 1), (4, 3, 5)])
def test_knn_gives_surprises_values(frame, by, similarity, center, k, min_k, min_support):
    train = frame[100:][["user", "item", "rating"]]
    asked = [*zip(frame.user[:110], frame.item[:110], strict=True), ("new", "i1"), ("u1", "new")]
    settings = {"user_based": by == "user", "min_support": min_support, "shrinkage": 30}
    settings["name"] = similarity.replace("baseline", "pearson_baseline")
    peer = getattr(surprise, ALGORITHMS[center])(k, min_k, sim_options=settings, verbose=False)
    peer.fit(surprise.Dataset.load_from_df(train, surprise.Reader()).build_full_trainset())
    options = {"k": k, "min_k": min_k, "min_support": min_support, "shrinkage": 30}
    model = recsys_core.fit(train, "knn", by=by, similarity=similarity, center=center, **options)
    wanted = [peer.predict(user, item).est for user, item in asked]
    np.testing.assert_allclose(model.predict(*zip(*asked, strict=True)), wanted, atol=1e-9)


def dense(data, values):
    matrix = np.zeros((data.n_users, data.n_items))
    matrix[data.user, data.item] = values
    return matrix


def test_the_default_similarity_is_the_cosine_of_whole_residual_rows(frame):
    train, test = recsys_core.split(frame)
    baseline = recsys_core.Baseline.fit(train, rounds=10)
    residuals = dense(train, train.rating - baseline.predict(train.pairs))
    unit = residuals / np.linalg.norm(residuals, axis=0).clip(1e-12)
    weights = (unit.T @ unit)[test.item].clip(0) * (residuals[test.user] != 0)
    weights[weights < np.sort(weights)[:, -3:-2]] = 0
    wanted = baseline.predict(test.pairs) + (weights * residuals[test.user]).sum(1) / (
        weights.sum(1) + 0.2
    )
    model = recsys_core.fit(train, "knn", k=3, damping=0.2)
    np.testing.assert_allclose(model.predict_pairs(test.pairs), wanted.clip(1, 5))


@pytest.mark.parametrize("by", ["item", "user"])
def test_pairs_is_a_ridge_regression_on_partners_errors(frame, by):
    train, test = recsys_core.split(frame)
    errors = dense(train, train.rating - train.mean)
    errors, rows, columns = (
        (errors, test.item, test.user) if by == "item" else (errors.T, test.user, test.item)
    )
    ridge, wanted = 5 * np.mean(np.square(train.rating - train.mean)), []
    for row, column in zip(rows, columns, strict=True):
        others = np.delete(errors, row, axis=1)
        design, target = others[errors[:, row] != 0], errors[errors[:, row] != 0, row]
        weights = np.linalg.solve(
            design.T @ design + ridge * np.eye(design.shape[1]), design.T @ target
        )
        wanted.append(train.mean + others[column] @ weights)
    model = recsys_core.fit(train, "pairs", base="mean", by=by, ridge=5, choose="overlap")
    np.testing.assert_allclose(model.predict_pairs(test.pairs), np.clip(wanted, 1, 5), atol=1e-4)


def test_pairs_reports_the_three_that_overlap_most(cli, ratings, frame):
    raters = frame.groupby("title").user.agg(set)
    overlap = {
        pair: len(raters[pair[0]] & raters[pair[1]])
        for pair in itertools.combinations(raters.index, 2)
    }
    [fitted] = cli("build", "-d", ratings, "-p", "pairs:top=3", "--json").rows
    for number, most in enumerate(sorted(overlap.values())[:-4:-1], 1):
        names, _, facts = fitted[f"pair {number}"].partition(": ")
        assert overlap[tuple(sorted(names.split(" and ")))] == most
        assert facts.startswith(f"overlap {most}, weights")
    assert "pair 4" not in fitted


@pytest.mark.parametrize("spec", ["knn:by=user", "pairs:by=user,partners=5"])
def test_many_users_need_no_users_by_users_matrix(frame, spec):
    random = np.random.RandomState(0)
    wide = pd.DataFrame({"user": np.arange(30_000) // 3, "item": random.randint(0, 2000, 30_000)})
    train, test = recsys_core.split(wide.assign(rating=random.randint(1, 6, len(wide))))
    recsys_core.fit(frame, spec).predict("u1", "i1")  # loads the kernels
    tracemalloc.start()
    recsys_core.fit(train, spec).predict_pairs(test.pairs)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < train.n_users**2 / 5
