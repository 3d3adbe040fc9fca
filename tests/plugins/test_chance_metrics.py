import numpy as np
import pytest
from sklearn.metrics import log_loss

import recsys_core
from recsys_core import Predictor, RecsysError, Registry, Scale
from recsys_core.plugins.abilities import GivesProbabilities

BAYES = "bayes:sweeps=30"
STARS = Scale(1, 5, [1.0, 2.0, 3.0, 4.0, 5.0])
CHANCES = np.arange(1, 20) / 20
make = Registry().evaluators.make


def plain_calibration(actual, probabilities):
    stated = probabilities.cumsum(axis=1)[:, :-1].ravel()
    true = (actual[:, None] <= STARS.levels[:-1]).ravel()
    bins = np.minimum(stated * 10 // 1, 9)
    gaps = [abs(np.sum(stated[bins == at] - true[bins == at])) for at in range(10)]
    return sum(gaps) / len(stated)


def test_evaluate_agrees_with_scikit_learn_and_plain_numpy(cli, ratings, frame):
    train, test = recsys_core.split(frame, "random:0.3")
    stated = recsys_core.fit(train, BAYES).probabilities(test.pairs)
    common = "evaluate", "-d", ratings, "-p", BAYES, "--split", "random:0.3", "--json"
    assert cli(*common).code == 0  # what this leaves in the cache has no chances
    for _cold_and_warm in range(2):
        [row] = cli(*common, "-m", "log-loss", "-m", "calibration").rows
        assert row["log-loss"] == pytest.approx(log_loss(test.rating, stated, labels=STARS.levels))
        assert row["calibration"] == pytest.approx(plain_calibration(test.rating, stated))


def test_a_sure_miss_costs_the_floor():
    sure = np.eye(5)[[0, 0]]
    for spec, floor in (("log-loss", 1e-6), ("log-loss:floor=0.01", 0.01)):
        score = make(spec).score_probabilities(np.array([1.0, 5.0]), sure, STARS)
        assert score == pytest.approx(-np.log(floor) / 2)


def test_honest_chances_are_calibrated_and_overconfident_ones_are_not():
    random, score = np.random.default_rng(0), make("calibration").score_probabilities
    honest = random.dirichlet(np.ones(5), 50_000)
    actual = 1.0 + random.multinomial(1, honest).argmax(axis=1)
    bold = honest**4 / np.sum(honest**4, axis=1, keepdims=True)
    assert score(actual, honest, STARS) < 0.02 < 0.05 < score(actual, bold, STARS)
    assert score(np.ones(3), np.ones((3, 1)), Scale(1, 1, [1.0])) == 0


def test_ratings_at_the_end_of_a_scale_do_not_count_against_true_quantiles():
    actual = np.linspace(0, 0.2, 2001).clip(max=0.1).astype(np.float32).astype(float)
    true = np.tile((0.2 * CHANCES).clip(max=0.1), (len(actual), 1))
    assert make("calibration").score_quantiles(actual, true, CHANCES) < 0.001


def test_a_continuous_scale_is_judged_by_quantiles(continuous, bell):
    inner = continuous.assign(rating=continuous.rating + 0.5)
    ends = {"scale": "-200:300", "plugins": [bell]}  # no rating equals a clipped quantile
    train, test = recsys_core.split(inner, **ends)
    quantiles = recsys_core.fit(train, "bell", plugins=[bell]).quantiles(test.pairs, CHANCES)
    gap = np.abs(np.mean(test.rating[:, None] <= quantiles, axis=0) - CHANCES).mean()
    table = recsys_core.evaluate(inner, "bell", "calibration", **ends)
    assert table.calibration[0] == pytest.approx(gap)


def test_with_no_predictor_it_takes_those_that_give_chances(frame):
    known = Registry().predictors
    able = [name for name in known if isinstance(known.make(name), GivesProbabilities)]
    assert recsys_core.evaluate(frame[:19], metrics=["mae", "log-loss"]).predictor.tolist() == able


class Shares(Predictor):
    name = "shares"
    power: float = 1
    total: float = 1

    def fit(self, train):
        return np.bincount(train.scale.level(train.rating)) ** self.power

    def predict(self, state, pairs):
        return np.full(len(pairs), 3.0)

    def probabilities(self, state, pairs):
        return np.tile(self.total * state / state.sum(), (len(pairs), 1))


@pytest.mark.parametrize("metric", ["log-loss", "calibration"])
def test_they_work_with_folds_and_in_tune(frame, metric):
    table = recsys_core.evaluate(frame, [Shares(power=9), Shares()], metric, split="kfold:3")
    assert table.best.tolist() == [False, True]
    assert table.beyond_noise[0]
    assert (table[f"{metric}_sd"] > 0).all()
    curve = recsys_core.tune(frame, Shares(), {"power": [-3, 1, 9]}, metric, validation="kfold:3")
    assert curve.best.tolist() == [False, True, False]


def test_chances_that_do_not_add_up_are_refused(frame):
    with pytest.raises(RecsysError, match=r"'shares' returned .* do not add up to 1"):
        recsys_core.evaluate(frame, Shares(total=2), "log-loss")


class Unfittable(Shares):
    def fit(self, train):
        raise AssertionError("fitting began")


@pytest.mark.parametrize(
    ("data", "other", "metric", "cause"),
    [
        ("frame", "effects", "log-loss", 'effects gives no chances .* predictor="bayes"'),
        ("frame", "bell", "log-loss", "bell gives no chances"),
        ("frame", "popular", "calibration", "popular only ranks"),
        ("continuous", "bell", "calibration", "shares gives no chances"),
        ("continuous", "bell", "log-loss", "needs a scale with steps"),
    ],
)
def test_what_cannot_be_scored_is_refused_before_any_fit(request, bell, data, other, metric, cause):
    data = request.getfixturevalue(data)
    with pytest.raises(RecsysError, match=cause):
        recsys_core.evaluate(data, [Unfittable(), other], metric, plugins=[bell])
