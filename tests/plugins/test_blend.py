import lightgbm
import numpy as np
import pytest

import recsys_core
from recsys_core.testing import generated_ratings
from recsys_plugins.predictors.stacking import timeline, trees

MEMBERS = ["als", "effects", "knn"]
BLEND = f"blend:members={'+'.join(MEMBERS)}"


@pytest.fixture(scope="module")
def sittings():
    """Generated ratings, made in sittings of a few minutes that each have a mood."""
    frame, random = generated_ratings(300, 80), np.random.RandomState(1)
    user, sitting = frame.user.str[1:].astype(int), random.randint(0, 6, len(frame))
    start = random.randint(10**9, 11 * 10**8, (300, 6))[user, sitting]
    mood = random.normal(0, 0.8, (300, 6))[user, sitting]
    return frame.assign(
        time=start + random.randint(0, 300, len(frame)),
        rating=np.rint(frame.rating + mood).clip(1, 5),
    )


@pytest.mark.parametrize("case", ["random:0.2", "time:0.1", "last:5", "no times"])
def test_blend_is_never_worse_than_its_best_member_beyond_noise(sittings, case):
    options = {"split": case}
    if case == "no times":
        options = {"holdout": sittings[:1500].drop(columns="time")}
    blend = recsys_core.evaluate(sittings, [BLEND, *MEMBERS], **options).iloc[0]
    assert blend.best or not blend.beyond_noise


def test_blend_is_never_worse_beyond_noise_on_tiny_data():
    """One tiny set would fail a 95% margin by chance alone, so the verdict pools a dozen."""
    sets = (generated_ratings(20, 20, seed=seed) for seed in range(12))
    specs, options = [BLEND, *MEMBERS], {"split": "kfold:5", "cache": False}
    rmse = np.array([recsys_core.evaluate(tiny, specs, **options).rmse for tiny in sets])
    excess = rmse[:, :1] - rmse[:, 1:]
    margin = 1.96 * excess.std(axis=0, ddof=1) / np.sqrt(len(excess))
    assert (excess.mean(axis=0) < margin).all()


def test_blend_learns_from_nearby_ratings_and_saves_its_trees(sittings):
    train, test = recsys_core.split(sittings, "random:0.2")
    recsys_core.fit(train, BLEND).save("blend.npz")
    errors = recsys_core.load_model("blend.npz").predict_pairs(test.pairs) - test.rating
    assert (
        np.sqrt(np.mean(errors**2))
        < 0.9 * recsys_core.evaluate(train, MEMBERS, holdout=test).rmse.min()
    )


def test_a_third_party_predictor_can_be_a_member(frame, root):
    plugins = [root / "examples" / "slope-one" / "recsys_slope_one.py"]
    model = recsys_core.fit(frame, "blend:members=mean+slope-one", plugins=plugins)
    model.save("blend.npz")
    assert model.summary()["weight of slope-one"] > 0.5
    assert recsys_core.load_model("blend.npz", plugins=plugins).predict(
        "u1", "i1"
    ) == model.predict("u1", "i1")


def test_the_forest_predicts_what_lightgbm_does(monkeypatch):
    boosters, train = [], lightgbm.train
    monkeypatch.setattr(
        lightgbm, "train", lambda *a, **k: boosters.append(train(*a, **k)) or boosters[0]
    )
    inputs = np.random.RandomState(0).normal(size=(3000, 4)).astype(np.float32)
    target = inputs[:, 0] * (inputs[:, 1] > 0)
    learn, check = (
        trees.Examples(inputs[at], target[at]) for at in np.split(np.arange(3000), [2250])
    )
    forest = trees.Forest.grow(learn, check, {"objective": "l2"})
    inputs[:100, 0] = forest.value[forest.feature == 0][:100]  # on the thresholds themselves
    np.testing.assert_allclose(forest.predict(inputs), boosters[0].predict(inputs), atol=1e-12)


def test_nearby_ratings_are_weighted_by_their_distance_in_time(sittings):
    train, test = recsys_core.split(sittings[:2000])
    found = timeline.Timeline.of(train, train.rating - 3).features(
        test.pairs, np.full(len(test), 3.0)
    )
    distance = np.abs(test.time[:, None] - train.time) / timeline.SCALES[2]
    weights = np.exp(-distance) * (test.user[:, None] == train.user) * (distance < 10)
    np.testing.assert_allclose(found[:, 10], weights.sum(axis=1), atol=1e-5)
    np.testing.assert_allclose(
        found[:, 12], weights @ (train.rating - 3) / (weights.sum(axis=1) + 0.5), atol=1e-5
    )
