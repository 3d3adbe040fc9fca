import pickle

import numpy as np
import pytest
from sklearn.base import clone, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score

import recsys_core
from recsys_core import RecsysError
from recsys_core.sklearn import RatingRegressor


def test_it_predicts_as_the_model_does_from_any_form_of_x(frame):
    spec, pairs = "effects:terms=item+user+year", frame[["user", "item", "time"]]
    expected = recsys_core.fit(frame, spec).predict(frame).prediction
    named = frame.rename(columns={"user": "userId", "item": "movieId"}).iloc[:, ::-1]
    for X in (pairs, named, pairs.to_numpy(), pairs.to_numpy().tolist()):
        regressor = RatingRegressor(spec).fit(X, frame.rating)
        np.testing.assert_allclose(pickle.loads(pickle.dumps(regressor)).predict(X), expected)


def test_cross_validation_and_a_grid_of_options(frame):
    X, y = frame[["user", "item"]], frame.rating
    assert is_regressor(RatingRegressor())
    scores = {name: cross_val_score(RatingRegressor(name), X, y).mean() for name in ("mean", "als")}
    assert scores["als"] > scores["mean"] + 0.2
    grid = [{"shrink": [2, 1000]}, {"predictor": ["mean"]}, {"predictor__shrink": [500]}]
    search = GridSearchCV(RatingRegressor("effects"), grid, error_score="raise").fit(X, y)
    assert search.best_params_ == {"shrink": 2}
    assert search.best_estimator_.model_.predictor.spec == "effects:shrink=2"


def test_a_clone_has_the_options_and_is_not_fitted(frame):
    regressor = RatingRegressor("als", rank=2).fit(X := frame[["user", "item"]], frame.rating)
    copy = clone(regressor)
    assert copy.get_params() == regressor.get_params()
    assert "rank=2" in repr(copy)
    with pytest.raises(NotFittedError):
        copy.predict(X)


def test_every_y_is_a_rating(frame):
    y = frame.rating.mask(frame.index < 2, 99).mask(frame.index == 2, -7.3)
    regressor = RatingRegressor("mean").fit(frame[["user", "item"]], y)
    assert regressor.predict([["u1", "i1"]]) == pytest.approx(y.mean())


@pytest.mark.parametrize(
    ("columns", "rows", "options", "words"),
    [
        (["user"], None, {}, "user, item"),
        (["item", "title"], None, {}, "user, item"),
        (["user", "item"], 5, {}, "y needs a number"),
        (["user", "item"], None, {"shrnk": 1}, "shrink"),
    ],
)
def test_bad_input_is_refused(frame, columns, rows, options, words):
    with pytest.raises(RecsysError, match=words):
        RatingRegressor("effects", **options).fit(frame[columns], frame.rating[:rows])
