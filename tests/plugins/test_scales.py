"""`bayes` and `blend` on generated ratings whose scales are not stars."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import recsys_core

SHAPES = {
    "0 to 100, bunched at the ends": lambda score, noise, _: np.rint(
        (50 + 45 * (score + noise)).clip(0, 100)
    ),
    "0 to 100, crowding the ends": lambda score, noise, _: np.rint(
        100 * expit(3 * (score + noise))
    ),
    "prices": lambda score, noise, _: np.round(np.exp(3 + 0.8 * (score + noise)), 2),
    "precise prices": lambda score, noise, _: np.round(np.exp(3 + score + noise / 8), 2),
    "a smooth slider": lambda score, noise, _: score + noise,
    "a precise slider": lambda score, noise, _: score + noise / 20,
    "a few outliers": lambda score, noise, luck: score + noise + 60 * (luck < 0.005),
}


def generated(shape, users=300, items=120):
    """A quarter of all pairs to train on, and the rest to test on."""
    random = np.random.default_rng(0)
    score = random.normal(0, 0.5, (users, 1)) + random.normal(0, 0.6, items)
    score += random.normal(0, 0.5, (users, 2)) @ random.normal(0, 0.8, (2, items))
    user, item = np.indices(score.shape).reshape(2, -1)
    rating = SHAPES[shape](
        score.ravel(), random.normal(0, 0.7, score.size), random.random(score.size)
    )
    frame = pd.DataFrame({"user": user, "item": item, "rating": rating})
    return recsys_core.split(frame, "random:0.75", missing="none")


def rmse(model, test):
    return np.sqrt(np.mean(np.square(model.predict_pairs(test.pairs) - test.rating)))


@pytest.mark.parametrize("shape", SHAPES)
def test_bayes_beats_effects_and_its_quantiles_hold(shape):
    train, test = generated(shape)
    model = recsys_core.fit(train, "bayes", sweeps=80)
    assert rmse(model, test) < rmse(recsys_core.fit(train, "effects"), test)
    chances = np.array([0.05, 0.25, 0.5, 0.75, 0.95])
    stated, rating = model.quantiles(test.pairs, chances), test.rating[:, None]
    assert ((rating < stated).mean(axis=0) < chances + 0.03).all()
    assert ((rating <= stated).mean(axis=0) > chances - 0.03).all()


@pytest.mark.parametrize(
    "shape", ["0 to 100, bunched at the ends", "prices", "a smooth slider", "a few outliers"]
)
def test_blend_keeps_up_with_its_best_member(shape):
    train, test = generated(shape, users=150)
    blend = recsys_core.fit(train, "blend:members=bayes[sweeps=20,rank=3]+knn+als")
    assert rmse(blend, test) < 1.01 * min(rmse(own, test) for own in blend.state.ensemble.members)


def test_a_precise_smooth_scale_loses_nothing_to_levels():
    train, test = generated("a precise slider")
    model = recsys_core.fit(train, "bayes", sweeps=100)
    assert model.summary()["noise"] == "Gaussian"
    assert rmse(model, test) < 1.4 * 0.7 / 20


@pytest.mark.parametrize("shape", ["precise prices", "0 to 100, bunched at the ends"])
def test_a_model_on_ranks_or_levels_is_saved_whole_and_explains_itself(shape):
    train, test = generated(shape, users=60, items=60)
    model, chances = recsys_core.fit(train, "bayes", sweeps=30), np.array([0.1, 0.9])
    model.save("model.npz")
    loaded = recsys_core.load_model("model.npz")
    np.testing.assert_array_equal(*(m.quantiles(test.pairs, chances) for m in (model, loaded)))
    assert loaded.explain(1, "2").value.sum() == pytest.approx(model.predict(1, 2))
    low, high = np.quantile(train.rating, [0.1, 0.9])
    scores = [
        loaded.predictor.fold_in(loaded.state, np.arange(10), np.full(10, rating)).mean()
        for rating in (low, high)
    ]
    assert scores[0] < train.mean < scores[1]
