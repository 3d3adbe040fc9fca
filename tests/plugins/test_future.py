"""`bayes` and `blend` on generated ratings that lie after all of the training ratings."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import recsys_core
from recsys_core import DAY
from recsys_plugins.predictors.stacking.tilting import tilted


@pytest.fixture(scope="module")
def split():
    """Users and items keep arriving, and a few of each only ever have one low rating."""
    random = np.random.default_rng(0)
    joined, released = random.uniform(0, 1000, 1200), random.uniform(-500, 1000, 400).clip(0)
    user, item = np.nonzero(random.random((1200, 400)) < 0.1)
    day = np.maximum(joined[user], released[item]) + random.exponential(15, len(user))
    score = random.normal(0.4, 0.4, 1200)[user] + random.normal(0.3, 0.4, 400)[item]
    rare = np.arange(300)
    user = np.concatenate([user, 1200 + rare, random.choice(np.flatnonzero(joined < 100), 300)])
    item = np.concatenate([item, random.choice(np.flatnonzero(released == 0), 300), 400 + rare])
    day, score = np.append(day, random.uniform(0, 1000, 600)), np.append(score, np.full(600, -1.0))
    rating = np.rint(3 + score + random.normal(0, 0.7, len(day))).clip(1, 5)
    time = 10**9 + day.astype(int) * DAY
    frame = pd.DataFrame({"user": user, "item": item, "rating": rating, "time": time})
    return recsys_core.split(frame[day < 1000], "time:0.15")


@pytest.fixture(scope="module")
def model(split):
    return recsys_core.fit(split[0], "bayes", sweeps=60, rank=3)


@pytest.mark.parametrize("side", ["user", "item"])
def test_newcomers_are_like_earlier_newcomers_and_not_like_rare_ids(split, model, side):
    train, test = split
    new = test.select(getattr(train, f"{side}_counts")[getattr(test, side)] == 0)
    errors = model.predict_pairs(new.pairs) - new.rating
    assert abs(errors.mean()) < 0.25
    effects = recsys_core.fit(train, "effects").predict_pairs(new.pairs) - new.rating
    assert np.sqrt(np.mean(errors**2)) < np.sqrt(np.mean(effects**2)) + 0.01


def test_an_unknown_id_is_a_rare_one_only_within_the_training_period(split, model):
    end = int(split[0].time.max())
    within, after = model.predict("nobody", 1, [end - 400 * DAY, end + DAY])
    assert within < after - 0.5
    assert model.predict("nobody", 1) == pytest.approx(after, abs=0.1)
    parts = model.explain("nobody", "1", end + DAY)
    assert "like earlier newcomers" in parts.iloc[:, 0].tolist()
    assert parts.value.sum() == pytest.approx(after)


def test_a_young_item_with_few_ratings_is_not_taken_for_a_rare_one(split, model):
    train, state = split[0], model.state
    youth, counts = state.outlook.youth, train.item_counts
    assert not youth[counts == 0].any()
    single = train.select(counts[train.item] == 1)
    assert (np.diff(youth[single.item[np.argsort(single.time)]]) >= 0).all()

    plain = replace(state, outlook=replace(state.outlook, youth=youth[:0]))
    later = replace(single.pairs, time=np.full(len(single), train.time.max() + DAY))
    assert (state.score(later).mean - plain.score(later).mean).mean() > 0.05
    past = train.pairs[train.time < train.present]
    np.testing.assert_array_equal(state.score(past).mean, plain.score(past).mean)


def test_stated_chances_hold_in_the_future(split, model):
    test = split[1]
    observed = np.bincount(model.scale.level(test.rating)) / len(test)
    np.testing.assert_allclose(model.probabilities(test.pairs).mean(axis=0), observed, atol=0.04)


def test_new_users_are_expected_to_use_steps_that_have_only_just_come_in():
    random = np.random.default_rng(0)
    user, item = np.indices((100, 100)).reshape(2, -1)
    day, rating = random.integers(0, 1000, len(user)), random.integers(1, 5, len(user))
    rating = rating + 0.5 * (day >= 900) * random.integers(0, 2, len(user))
    frame = pd.DataFrame({"user": user, "item": item, "rating": rating, "time": 10**9 + day * DAY})
    model = recsys_core.fit(frame, "bayes", sweeps=30, rank=1)
    chances = model.probabilities(recsys_core.Pairs.of(np.array([100]), np.array([0])))[0]
    assert chances[np.array(model.scale.levels) % 1 > 0].sum() > 1.5 * np.mean(rating % 1 > 0)


def test_a_users_drift_is_carried_forward():
    random = np.random.default_rng(0)
    user, item = np.indices((100, 120)).reshape(2, -1)
    day, trend = random.integers(0, 360, len(user)), np.where(user % 2, 1, -1)
    rating = np.rint(3 + trend * (day / 180 - 1) + random.normal(0, 0.5, len(day))).clip(1, 5)
    frame = pd.DataFrame({"user": user, "item": item, "rating": rating, "time": 10**9 + day * DAY})
    model = recsys_core.fit(frame, "bayes", sweeps=60, rank=1)
    later = model.predict(np.arange(100), 0, 10**9 + 420 * DAY)
    assert later[1::2].mean() > later[::2].mean() + 0.1


def test_an_items_drift_is_carried_forward():
    random = np.random.default_rng(0)
    user, item = np.indices((120, 100)).reshape(2, -1)
    day, trend = random.integers(0, 360, len(user)), np.where(item % 2, 1, -1)
    rating = np.rint(3 + trend * (day / 180 - 1) + random.normal(0, 0.5, len(day))).clip(1, 5)
    frame = pd.DataFrame({"user": user, "item": item, "rating": rating, "time": 10**9 + day * DAY})
    model = recsys_core.fit(frame, "bayes", sweeps=60, rank=1)
    gain = model.predict(0, np.arange(100), 10**9 + 900 * DAY) - model.predict(0, np.arange(100))
    assert gain[1::2].mean() > gain[::2].mean() + 0.3


def test_blends_chances_have_its_prediction_as_their_mean(split):
    train, test = split
    model = recsys_core.fit(train, "blend:members=effects+bayes[sweeps=30,rank=3]")
    expected = model.probabilities(test.pairs) @ model.scale.levels
    np.testing.assert_allclose(expected, model.predict_pairs(test.pairs), atol=0.005)


def test_a_blend_without_a_member_that_has_chances_says_so(frame):
    model = recsys_core.fit(frame[:100], "blend:members=effects+mean")
    with pytest.raises(recsys_core.RecsysError, match="Add bayes to its members"):
        model.predict(frame[["user", "item"]], interval=0.9)


def test_what_was_seen_after_a_cut_in_time_stays_out_of_the_fit(frame):
    frame = frame.assign(rating=frame.rating.mask(frame.index % 5 == 0))
    train, test = recsys_core.split(frame, "time:0.5")
    assert len(train.unrated)
    assert train.unrated.time.max() < test.time.min()


def test_the_last_period_does_not_count_its_effects_twice(split):
    train = split[0]
    month = replace(train, time=train.time // (60 * DAY) * (60 * DAY))
    model = recsys_core.fit(month, "bayes", sweeps=10, rank=3)
    last = month.pairs[month.time == month.time.max()]
    plain = replace(model.state, outlook=None)
    np.testing.assert_array_equal(model.state.score(last).mean, plain.score(last).mean)


def test_a_stray_date_does_not_put_off_the_future(split):
    train, test = split
    stray = replace(train, time=np.append(train.time[:-1], 2 * 10**9))
    assert train.time.max() - 5 * DAY < stray.present <= test.time.min()


@pytest.mark.parametrize("dated", [1, 40])
def test_blend_copes_when_few_ratings_have_times(frame, dated):
    frame = frame.assign(time=pd.to_datetime(frame.time, unit="s").mask(frame.index >= dated))
    assert 1 <= recsys_core.fit(frame, "blend:members=effects+mean").predict("u1", "i1") <= 5


def test_tilting_reaches_any_mean_from_sharply_peaked_chances():
    random = np.random.default_rng(0)
    chances, levels = random.dirichlet(np.full(10, 0.03), 5000), np.arange(1.0, 11)
    means = (chances @ levels + random.normal(0, 0.5, 5000)).clip(1.01, 9.99)
    np.testing.assert_allclose(tilted(chances, levels, means) @ levels, means, atol=1e-6)
