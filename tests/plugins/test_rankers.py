"""Each ranker against its formula in plain NumPy, and on generated data with planted structure."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import recsys_core
from recsys_core import RecsysError
from recsys_core.data.selection import best_columns
from recsys_core.testing import generated_log
from recsys_plugins.predictors.stacking import likeness

RANKERS = ["popular", "ease", "ials", "next", "content", "cascade"]


def log_of(rows):
    return pd.DataFrame(rows, columns=["user", "item", "time"]).assign(
        time=lambda table: 1_600_000_000 + 86_400 * table.time
    )


def test_the_best_columns_match_a_full_sort():
    random = np.random.default_rng(0)
    for columns, n in (1, 1), (5, 9), (700, 1), (700, 30), (700, 700):
        scores = random.integers(-40, 40, (6, columns)).astype(np.float32) / 7
        scores[random.random(scores.shape) < 0.1] = -np.inf
        rank = np.where(random.random(columns) < 0.8, random.permutation(columns), -1)
        ranks, values = best_columns(scores, n, rank.astype(np.int32))
        for own, found, best in zip(scores, ranks, values, strict=True):
            order = [at for at in np.lexsort((rank, own))[::-1] if rank[at] >= 0 and own[at] > -99]
            assert found[found >= 0].tolist() == rank[order[:n]].tolist()
            assert best[found >= 0].tolist() == own[order[:n]].tolist()


def test_popular_fades_with_age():
    old = [(f"u{n}", "classic", 0) for n in range(30)]
    events = log_of(old + [(f"u{n}", "fresh", 300 + n) for n in range(10)])
    assert recsys_core.fit(events, "popular").recommend("x").item.tolist() == ["fresh", "classic"]
    for model in (
        recsys_core.fit(events, "popular", half_life=1e6),
        recsys_core.fit(events[["user", "item"]], "popular"),
    ):
        np.testing.assert_allclose(model.recommend("x").score, [1, 1 / 3], atol=1e-3)


def test_ials_gives_each_person_the_vector_of_least_squares():
    data = recsys_core.load(generated_log())
    model, histories = recsys_core.fit(data, "ials", rank=5), data.histories()
    state, scores = model.state, model.score_items(histories)
    items = state.items.astype(float)
    for user in range(10):
        met, _ = histories.entries(user)
        weight = histories.take(np.array([user])).interest * state.confidence[met]
        system = items.T @ items + items[met].T * weight @ items[met]
        system += state.penalty * np.sqrt(len(met) + 3) * np.eye(5)
        expected = items @ np.linalg.solve(system, weight @ items[met])
        np.testing.assert_allclose(scores[user], expected, atol=1e-3)


def test_next_counts_what_follows():
    events = generated_log(40, 12, 6).drop(columns="plays")
    data = recsys_core.load(events)
    counts, steps = np.zeros((data.n_items, data.n_items)), data.item.reshape(6, 40)
    for gap in (1, 2, 3):
        np.add.at(counts, (steps[:-gap], steps[gap:]), 0.5 ** (gap - 1))
    total = data.item_counts + 1
    expected = (counts + 0.25 * counts.T) / np.outer(total**0.75, total**0.25)
    np.fill_diagonal(expected, 0)
    model = recsys_core.fit(data, "next", window=3, decay=0.5, backward=0.25)
    np.testing.assert_allclose(
        model.state.weights.matrix(data.n_items).toarray(), expected, atol=1e-6
    )


def test_next_follows_the_latest_item_of_a_history():
    chains = [
        (f"{a}{n}", item, day)
        for n in range(9)
        for a in "ab"
        for day, item in enumerate([a, a.upper()])
    ]
    model = recsys_core.fit(log_of(chains), "next")
    assert model.recommend(history=["a", "b"]).item[0] == "B"
    assert model.recommend(history=["b", "a"]).item[0] == "A"


def test_equal_times_have_no_order():
    events = generated_log().assign(time=lambda table: table.time // 500_000 * 500_000)
    shuffled = events.sample(frac=1, random_state=0)
    one, two = (recsys_core.fit(own, "next").recommend("u1", 5) for own in (events, shuffled))
    pd.testing.assert_frame_equal(one, two, atol=1e-5)


def test_a_ranker_that_lacks_its_input_says_so():
    events = generated_log()[["user", "item"]]
    for spec, cause in (
        ("next", "needs times"),
        ("content", "needs titles"),
        ("cascade:members=next", "times"),
    ):
        with pytest.raises(RecsysError, match=cause):
            recsys_core.fit(events, spec)
    with pytest.raises(RecsysError, match="als is not a ranker"):
        recsys_core.fit(events, "cascade:members=ease+als")
    assert recsys_core.fit(events[:90], "cascade").summary()["members"] == "ease+ials"


def test_content_sums_cosines():
    data = recsys_core.load(generated_log())
    features = recsys_core.item_features(data.catalog).toarray()
    np.testing.assert_allclose(np.linalg.norm(features[:-1], axis=1), 1, atol=1e-6)
    histories = data.histories()
    interest = replace(histories, value=histories.interest).matrix(data.n_items).toarray()
    scores = recsys_core.fit(data, "content").score_items(histories)
    np.testing.assert_allclose(scores, interest @ features @ features.T, atol=1e-4)


def test_nearness_matches_numpy():
    data = recsys_core.load(generated_log())
    likes = data.histories().likes()
    nearest = likeness.by_users(likes, data.n_items)
    marks = (likes.matrix(data.n_items).toarray() > 0).astype(float)
    scale = (marks.sum(axis=0) + 2) ** -0.5
    cosines = marks.T @ marks * np.outer(scale, scale) * (1 - np.eye(data.n_items))
    candidates = np.tile(np.array([5, 0, 17, -1], np.int32), (len(likes), 1))
    terms = likes.matrix(data.n_items).toarray()[:, :, None] * cosines[:, candidates[0]]
    expected = terms.sum(axis=1), terms.max(axis=1), (terms > 0).sum(axis=1)
    np.testing.assert_allclose(likeness.nearness(likes, nearest, candidates), expected, atol=1e-5)


def test_the_rankers_find_the_planted_structure():
    table = recsys_core.evaluate(generated_log(1500, 200), cache=False).set_index("predictor")
    assert table.index.tolist() == RANKERS
    assert (table.ndcg.drop("popular") > 1.3 * table.ndcg["popular"]).all()
    assert table.ndcg["cascade"] > 0.95 * table.ndcg.drop("cascade").max()


def test_cascade_falls_back_on_its_best_member_where_trees_do_worse(monkeypatch):
    from recsys_plugins.predictors.stacking.trees import Forest

    monkeypatch.setattr(Forest, "predict", lambda self, inputs: -inputs[:, 0])
    events = generated_log(600)
    model = recsys_core.fit(events, "cascade:members=popular+next[recency=0.2]+content")
    assert model.summary()["ordered by"] == "next:recency=0.2"
    alone = recsys_core.fit(events, "next:recency=0.2")
    pd.testing.assert_frame_equal(model.recommend("u1"), alone.recommend("u1"))


PLUGIN = """
import numpy as np
from recsys_core import Predictor, hookimpl

class Successor(Predictor):
    name = "successor"
    def fit(self, train) -> list[int]:
        ids = train.catalog.items
        return ids.index([f"i{int(label[1:]) + 4}" for label in ids.labels]).tolist()
    def score_items(self, state, rated):
        scores = np.zeros((len(rated), len(state) + 1))
        scores[rated.row, np.array(state)[rated.index]] = 1
        return scores

@hookimpl
def recsys_predictors():
    return [Successor]
"""


def test_a_plugin_ranks_gives_reasons_and_joins_a_cascade(write):
    plugins, events = [write("successor.py", PLUGIN)], generated_log()
    alone = recsys_core.fit(events, "successor", plugins=plugins)
    first = alone.recommend(history=["i1"], reasons=True).iloc[0]
    assert (first["item"], first.because) == ("i5", ["Song 1"])
    with pytest.raises(RecsysError, match="log"):
        alone.predict("u1", "i1")
    recsys_core.fit(events, "cascade:members=popular+successor", plugins=plugins).save("m.npz")
    assert (
        recsys_core.load_model("m.npz", plugins=plugins).recommend(history=["i1"]).item[0] == "i5"
    )


@pytest.mark.parametrize("name", RANKERS)
def test_a_user_with_everything_and_an_item_that_everyone_has_stay_small(name, monkeypatch):
    monkeypatch.setattr("recsys_plugins.predictors.rankers.products._LONGEST", 100)
    size, random = 6000, np.random.default_rng(0)
    user = np.concatenate([np.zeros(size, int), np.arange(size), random.integers(1, size, size)])
    item = np.concatenate([np.arange(size), np.zeros(size, int), random.integers(1, size, size)])
    events = pd.DataFrame({"user": user, "item": item, "time": 10**9 + np.arange(len(user))})
    data = recsys_core.load(events.assign(genres=np.array(["a", "b"])[item % 2]))
    spec = {"ials": "ials:rank=8", "cascade": "cascade:members=ease+next,candidates=10"}
    tracemalloc.start()
    try:
        listed = recsys_core.fit(data, spec.get(name, name)).recommend([0, 1], include_seen=True)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert len(listed) == 20
    assert peak < (400e6 if name == "cascade" else 4 * size * size)
