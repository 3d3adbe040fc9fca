"""Going on from an earlier fit with `als`, `ials` and `bayes`, and `bayes` without its users."""

from dataclasses import fields, is_dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import recsys_core
from recsys_core import DAY, Anonymiser, Pairs
from recsys_core.models.anonymity import standalone
from recsys_core.models.files import save_model
from recsys_plugins.predictors.factors import bayes
from recsys_plugins.predictors.factors.growth import Growth
from recsys_plugins.predictors.factors.links import Link

OPTIONS = {"als": {"rank": 4}, "ials": {"rank": 4}, "bayes": {"rank": 3, "sweeps": 60}}
USERS, ITEMS = 301, 83
EVERY_ITEM = np.ones(ITEMS, bool)


@pytest.fixture(scope="module")
def frames():
    """Training rows in order of time, in which users and items keep arriving; and test rows."""
    random = np.random.default_rng(0)
    user, item = np.nonzero(random.random((USERS, ITEMS)) < 0.5)
    taste = np.sum(random.normal(size=(USERS, 2))[user] * random.normal(size=(ITEMS, 2))[item], 1)
    score = 3 + 0.6 * taste + random.normal(0, 0.4, ITEMS)[item] + random.normal(0, 0.5, len(user))
    day = np.maximum(random.uniform(0, 300, USERS)[user], random.uniform(-600, 300, ITEMS)[item])
    time = 10**9 + (day + random.exponential(20, len(user))).astype(int) * DAY
    frame = pd.DataFrame({"user": user, "item": item, "score": score, "time": time})
    frame = frame.assign(rating=np.rint(score).clip(1, 5)).sort_values("time", kind="stable")
    held = random.random(len(frame)) < 0.2
    return frame[~held], frame[held]


def rows(frame, rating="rating"):
    return frame[["user", "item", "time"]].assign(rating=frame[rating])


def fit(frame, name, **options):
    return recsys_core.fit(frame, name, **OPTIONS[name] | options)


def halves(frame, share=0.9):
    return frame[: int(share * len(frame))], frame[int(share * len(frame)) :]


def scores(model, test):
    """Predicted ratings, or a ranker's scores."""
    catalog = model.catalog
    user, item = (
        getattr(catalog, f"{side}s").locate(test[side].astype(str).tolist())
        for side in ("user", "item")
    )
    if model.gives_ratings:
        return model.predict_pairs(Pairs.of(user, item, test.time.to_numpy()))
    return model.score_items(model.history.of_everyone(model.interest))[user, item]


def error(model, test):
    """The share of the ratings' spread that the best line through the scores leaves."""
    return np.sqrt(1 - np.corrcoef(scores(model, test), test.score)[0, 1] ** 2)


def arrays(value):
    if is_dataclass(value):
        value = [getattr(value, own.name) for own in fields(value)]
    if isinstance(value, list):
        return [array for entry in value for array in arrays(entry)]
    return [value] if isinstance(value, np.ndarray) else []


@pytest.fixture
def fits(monkeypatch):
    """Call it with a model, for a list that grows with each full fit of that predictor."""

    def watch(model):
        kind, calls = type(model.predictor), []
        whole = kind.fit
        monkeypatch.setattr(kind, "fit", lambda *args: calls.append(1) or whole(*args))
        return calls

    return watch


@pytest.mark.parametrize("latest", [False, True])
@pytest.mark.parametrize("name", OPTIONS)
def test_updates_in_a_row_are_as_accurate_as_one_fit(frames, fits, name, latest):
    train, test = rows(frames[0]), frames[1]
    train = train if latest else train.sample(frac=1, random_state=0)
    ends = (len(train) * np.linspace(0.7, 1, 5)).astype(int)
    whole, model = fit(train, name), fit(train[: ends[0]], name)
    stale, calls = error(model, test), fits(model)
    for first, stop in pairwise(ends):
        model = model.update(train[first:stop])
    assert not calls
    assert error(model, test) < error(whole, test) + 0.02
    assert not latest or error(model, test) < stale


@pytest.mark.parametrize("name", OPTIONS)
def test_an_update_ignores_threads_and_saving_and_leaves_the_old_model_alone(
    frames, tmp_path, name
):
    old, new = halves(rows(frames[0]))
    model, threads = fit(old, name), recsys_core.thread_count()
    model.save(tmp_path / "model.npz")
    before = [array.copy() for array in arrays(model.state)]
    try:
        recsys_core.set_threads(1)
        first = model.update(new)
        recsys_core.set_threads(3)
        second = recsys_core.load_model(tmp_path / "model.npz").update(new)
    finally:
        recsys_core.set_threads(threads)
    np.testing.assert_equal(arrays(first.state), arrays(second.state))
    np.testing.assert_equal(arrays(model.state), before)


@pytest.mark.parametrize("noise", ["ordered probit", "Gaussian, on ranks", "Gaussian"])
def test_a_scale_without_steps_keeps_its_noise(frames, fits, monkeypatch, noise):
    monkeypatch.setattr(bayes, "best_link", lambda train, *_: Link.of_values(train.rating, noise))
    train, test = rows(frames[0], "score"), frames[1]
    old, new = halves(train)
    whole, model = fit(train, "bayes"), fit(old, "bayes")
    calls, model = fits(model), model.update(new, scale="-30:30")
    assert not calls
    assert model.state.noise == noise
    misses = [np.sqrt(np.mean(np.square(scores(own, test) - test.score))) for own in (model, whole)]
    assert misses[0] < 1.03 * misses[1]


def test_growth_counts_new_and_replaced_ratings():
    old = pd.DataFrame({"user": list("aabb"), "item": list("xyxy"), "rating": [1, 2, 3, 4]})
    new = pd.DataFrame({"user": list("ac"), "item": list("xx"), "rating": [2, 1]})
    before = recsys_core.fit(old, "als")
    growth = Growth.of(before, before.update(new).training_data())
    assert growth.users.tolist() == [0.5, 0, 1, 0]
    assert growth.items.tolist() == [2 / 3, 0, 0]
    assert growth.overall == 0.4


def replaced(old, new):
    return old.assign(rating=old.rating % 5 + 1)


def new_level(old, new):
    return new.assign(rating=new.rating.clip(2.5))  # over 1% of all, so the scale gains it


def wider(old, new):
    return new.assign(rating=new.rating * 20)


def island(old, new):
    return new.assign(user=new.user + USERS, item=new.item + ITEMS)


@pytest.mark.parametrize(
    ("name", "change"),
    [
        *((name, replaced) for name in OPTIONS),
        ("bayes", new_level),
        ("als", wider),
        ("als", island),
        ("ials", island),
    ],
)
def test_it_fits_afresh_where_the_old_fit_is_no_start(frames, fits, name, change):
    old, new = halves(rows(frames[0]))
    model = fit(old, name, sweeps=4)
    calls = fits(model)
    model.update(change(old, new), **({"scale": "1:100"} if change is wider else {}))
    assert calls


@pytest.mark.parametrize(
    ("name", "other"),
    [("bayes", {"restart": None}), ("bayes", {"rank": 2}), ("ials", {"users": None})],
)
def test_it_fits_afresh_from_an_older_file_or_another_rank(frames, fits, name, other):
    old, new = halves(rows(frames[0]))
    model = fit(old, name, sweeps=4)
    model.state, calls = replace(model.state, **other), fits(model)
    model.update(new)
    assert calls


@pytest.mark.parametrize("levels", [1, 2])
def test_bayes_goes_on_with_very_few_levels_and_with_times_that_only_now_appear(frames, levels):
    train = rows(frames[0]).assign(rating=lambda own: 1 + (own.rating > 3) * (levels - 1))
    old, new = halves(train)
    model = fit(old.drop(columns="time"), "bayes", sweeps=6).update(new)
    assert model.state.times
    assert np.isfinite(scores(model, frames[1])).all()


@pytest.mark.parametrize("name", ["ials", "bayes"])
def test_an_anonymous_state_has_nothing_by_user(frames, name):
    model = fit(rows(frames[0]), name, sweeps=4)
    state = model.predictor.anonymous(model.state, Anonymiser.of(model.catalog, EVERY_ITEM))
    assert max(len(array) for array in arrays(state)) == ITEMS + 1
    assert not any(len(effect.keys) for effect in getattr(state, "times", []))


@pytest.mark.parametrize("rating", ["rating", "score"])
def test_anonymous_bayes_treats_strangers_as_before(frames, tmp_path, rating):
    model = fit(rows(frames[0], rating), "bayes", sweeps=6)
    anonymiser = Anonymiser.of(model.catalog, EVERY_ITEM)
    save_model(standalone(model), tmp_path / "model.npz")
    anonymous = recsys_core.load_model(tmp_path / "model.npz")
    items, ratings = np.arange(5), np.array([1.0, 5, 3, 4, 2])
    np.testing.assert_allclose(
        model.predictor.fold_in(anonymous.state, items, ratings),
        model.predictor.fold_in(model.state, anonymiser.order[items], ratings)[anonymiser.order],
    )
    later = frames[1].assign(user="new", time=2 * 10**9)
    np.testing.assert_allclose(scores(anonymous, later), scores(model, later))
