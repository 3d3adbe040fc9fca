"""Whole fits of `bayes` and `als`, against what was planted in generated data."""

import io

import numpy as np
import pandas as pd
import pytest

import recsys_core
from recsys_core.testing import generated_ratings
from recsys_plugins.predictors.factors import sampler
from recsys_plugins.predictors.factors.links import Link


@pytest.fixture
def data(frame):
    return recsys_core.load(frame)


@pytest.fixture(scope="module")
def planted():
    """Rank-3 tastes, and stars cut at thresholds whose spacing differs from user to user.

    Every pair outside training is tested, so a decile's share has a standard error under 0.005.
    """
    random = np.random.RandomState(0)
    taste = random.normal(0, 0.8, (300, 3)) @ random.normal(0, 0.8, (3, 150))
    cuts = np.exp(random.normal(0, 0.35, (300, 1))) * [-1.8, -0.6, 0.4, 1.5]
    user, item = np.indices(taste.shape).reshape(2, -1)
    latent = taste[user, item] + random.normal(size=len(user))
    stars = 1 + (latent[:, None] > cuts[user]).sum(axis=1)
    train, test = recsys_core.split(
        pd.DataFrame({"user": user, "item": item, "rating": stars}), "random:0.52"
    )
    user, item = (np.array(ids.labels, int) for ids in (train.catalog.users, train.catalog.items))
    return train, test, taste[np.ix_(user, item)], cuts[user]


def test_bayes_recovers_planted_factors_and_thresholds(planted):
    train, test, taste, cuts = planted
    model = recsys_core.fit(train, "bayes", rank=3)  # spare factors would stretch the scale
    scores = model.state.score(test.pairs)[0]
    assert np.corrcoef(scores, taste[test.user, test.item])[0, 1] > 0.92
    gaps = np.diff(model.state.thresholds[:-1])
    np.testing.assert_allclose(gaps.mean(axis=0), np.diff(cuts).mean(axis=0), rtol=0.06)
    assert np.corrcoef(gaps.sum(axis=1), np.diff(cuts).sum(axis=1))[0, 1] > 0.85


def test_probabilities_are_calibrated(planted):
    train, test, *_ = planted
    chances = recsys_core.fit(train, "bayes").probabilities(test.pairs)
    np.testing.assert_allclose(chances.sum(axis=1), 1)
    table = pd.DataFrame(
        {"said": chances.ravel(), "was": (test.rating[:, None] == np.arange(1, 6)).ravel()}
    )
    bins = table.groupby(pd.qcut(table.said, 10), observed=True).mean()
    assert (bins.said - bins.was).abs().max() < 0.025


@pytest.mark.parametrize("dense", [False, True])
def test_dense_data_draws_the_priors_weights_every_fourth_sweep(data, monkeypatch, dense):
    monkeypatch.setattr(sampler, "_DENSE", 0 if dense else np.inf)
    chain = sampler.Sampler(data, Link.of_steps(data), rank=3, seed=0)
    blocks = chain.users, chain.items
    for sweep in range(14):
        before = [(block.prior.weights.copy(), block.vectors.copy()) for block in blocks]
        chain.sweep()
        for block, (weights, vectors) in zip(blocks, before, strict=True):
            assert np.array_equal(block.prior.weights, weights) == (dense and sweep % 4 > 0)
            assert (block.vectors != vectors).all()


def test_weights_that_wait_a_turn_predict_as_well(planted, monkeypatch):
    train, test, *_ = planted
    errors = []
    for limit in (np.inf, 0):
        monkeypatch.setattr(sampler, "_DENSE", limit)
        model = recsys_core.fit(train, "bayes", rank=3, sweeps=100)
        errors.append(np.sqrt(np.mean(np.square(model.predict_pairs(test.pairs) - test.rating))))
    assert errors[1] != errors[0]
    assert errors[1] == pytest.approx(errors[0], rel=0.005)


def test_predict_prints_one_column_for_each_rating(cli, ratings, write):
    pairs = write("pairs.csv", "user,item\nu1,i1\nnew,i2\n")
    printed = cli("predict", pairs, "-d", ratings, "-p", "bayes:sweeps=30", "--probabilities").out
    table = pd.read_csv(io.StringIO(printed))
    np.testing.assert_allclose(
        table.filter(like="p_") @ np.arange(1, 6), table.prediction, atol=1e-4
    )


@pytest.mark.parametrize("spec", ["bayes:sweeps=60", "als"])
@pytest.mark.parametrize("scale", ["halves", "two levels", "0 to 10", "continuous", "tiny"])
def test_any_scale_is_learnt(spec, scale):
    frame = generated_ratings(250, 100)
    jitter = np.random.RandomState(0).random(len(frame))
    frame["rating"] = {
        "halves": frame.rating - 0.5 * (jitter < 0.3),
        "two levels": 2 + (frame.rating > 3),
        "0 to 10": np.rint(2.5 * (frame.rating - 1) + jitter - 0.5).clip(0, 10),
        "continuous": 400 * (frame.rating + jitter - 4),
        "tiny": (frame.rating + jitter) / 1e5,
    }[scale]
    rmse = recsys_core.evaluate(frame, [spec, "effects"], split="random:0.2").rmse
    assert rmse[0] < 0.97 * rmse[1]


def test_bayes_uses_sittings_and_genres():
    random = np.random.RandomState(0)
    frame = generated_ratings(150, 60)
    day = random.randint(0, 4, len(frame))
    mood = random.normal(0, 1, (150, 4))[frame.user.str[1:].astype(int), day]
    frame = frame.assign(
        time=10**9 + 86400 * day, rating=frame.rating + mood + 2 * (frame.genres == "Drama")
    )
    cold = frame.item.isin([f"i{number}" for number in range(9)])

    def rmse(data, holdout, **more):
        return recsys_core.evaluate(data, "bayes:sweeps=60", holdout=holdout, **more).rmse[0]

    assert rmse(frame, frame[:400]) < 0.8 * rmse(frame.drop(columns="time"), frame[:400])
    # Genres on held-out rows are held out too, so those of cold items need a side table.
    bare, items = frame.drop(columns="genres"), frame[["item", "genres"]].drop_duplicates()
    assert rmse(bare, frame[cold], items=items) < 0.9 * rmse(bare, frame[cold])


@pytest.mark.parametrize("spec", ["bayes:sweeps=12", "als", "blend:members=knn+pairs"])
def test_the_thread_count_changes_nothing(spawn, spec):
    probe, outputs = b"".join(b"%d:\n2046\n911\n3939\n" % movie for movie in range(1, 60)), []
    for threads in (1, 2):
        run = spawn(
            "run", "-p", spec, "--decimals", 9, "--threads", threads, "--cache-dir", threads
        )
        outputs.append(run.communicate(probe, timeout=170)[0])
    assert outputs[0] == outputs[1]
    assert b"RMSE" in outputs[0]


def test_the_seed_changes_the_draws(frame):
    first, second = (
        recsys_core.fit(frame, "bayes", sweeps=5, seed=seed).predict("u1", "i1") for seed in (0, 1)
    )
    assert first != second


def test_bayes_places_a_new_item_by_the_words_of_its_title():
    random = np.random.default_rng(0)
    user, item = np.indices((40, 120)).reshape(2, -1)
    rating = np.rint(2.2 + 1.6 * (item % 2) + random.normal(0, 0.6, len(user))).clip(1, 5)
    frame = pd.DataFrame({"user": user, "item": item, "rating": rating})[item < 118]
    titles = [f"The {('Dull', 'Grand')[n % 2]} Tale of x{n}" for n in range(120)]
    data = recsys_core.load(frame, items=pd.DataFrame({"item": range(120), "title": titles}))
    dull, grand = recsys_core.fit(data, "bayes", sweeps=60, rank=1).predict(0, [118, 119])
    assert grand > dull + 1


def test_bayes_learns_from_what_a_user_has_seen_without_rating_it():
    """Those who have seen the odd items are generous, and the last two users rated nothing."""
    random = np.random.default_rng(0)
    user, item = np.indices((202, 30)).reshape(2, -1)
    rating = np.rint(2.2 + 1.6 * (user % 2) + random.normal(0, 0.6, len(user))).clip(1, 5)
    frame = pd.DataFrame(
        {"user": user, "item": item, "rating": np.where(item < 10, rating, np.nan)}
    )
    frame = frame[np.where(item < 10, user < 200, item % 2 == user % 2)]
    stern, generous = recsys_core.fit(frame, "bayes", sweeps=60, rank=1).predict([200, 201], 0)
    assert generous > stern + 1
