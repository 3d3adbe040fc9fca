import numpy as np
import pytest

import recsys_core
from recsys_core import Predictor, RecsysError, Registry
from recsys_core.testing import generated_ratings


def test_evaluate_scores_what_the_api_predicts(cli, ratings, frame):
    train, test = recsys_core.split(frame, "time:0.2")
    errors = recsys_core.fit(train, "effects").predict(test.to_frame()).eval("prediction - rating")
    [row] = cli("evaluate", "-d", ratings, "-p", "effects", "--split", "time:0.2", "--json").rows
    assert row["rmse"] == pytest.approx(np.sqrt(np.mean(errors**2)))
    assert row["mae"] == pytest.approx(errors.abs().mean())
    assert min(row["fit_seconds"], row["predict_seconds"]) > 0


def test_with_no_predictor_it_compares_the_built_in_ones(frame):
    table = recsys_core.evaluate(frame[:19])
    known = Registry().predictors
    assert table.predictor.tolist() == [name for name in known if known[name].predicts_ratings()]
    assert table.best.sum() == 1


def test_folds_have_a_spread_and_differences_a_verdict(cli, ratings):
    arguments = "-p", "mean", "-p", "effects", "-p", "effects:shrink=5.01", "--split", "kfold:4"
    rows = cli("evaluate", "-d", ratings, *arguments, "--json").rows
    assert all(row["rmse_sd"] > 0 for row in rows)
    assert rows[0]["beyond_noise"] is True
    assert "beyond noise" in cli("evaluate", "-d", ratings, *arguments).out


def test_the_default_split_of_dated_ratings_comes_with_a_warning(cli, ratings, frame, caplog):
    for _cold_and_warm in range(2):
        notes = cli("evaluate", "-d", ratings, "-p", "mean").err
        [warning] = [line for line in notes.splitlines() if "flatters" in line]
        assert warning.endswith("--split time:0.1")
        assert "holdout: random:0.1" in notes
    recsys_core.evaluate(frame, "mean")
    assert caplog.messages[-1].endswith('split="time:0.1"')


def test_there_is_no_warning_for_a_chosen_split_or_where_time_is_no_choice(frame, caplog):
    some_undated = frame.assign(time=frame.time.where(frame.index > 0))
    recsys_core.evaluate(frame, "mean", split="random:0.1")
    recsys_core.evaluate(frame, "mean", holdout=frame[:50])
    recsys_core.evaluate(frame.drop(columns="time"), "mean")
    recsys_core.evaluate(some_undated, "mean")
    recsys_core.evaluate(frame.rename(columns={"rating": "plays"}), "popular")
    assert "flatters" not in caplog.text


class Noise(Predictor):
    name = "noise"
    seed: int = 0

    def fit(self, train):
        return None

    def predict(self, state, pairs):
        return np.random.RandomState(self.seed).normal(3.4, 0.3, len(pairs))


def test_equally_good_predictors_are_rarely_told_apart():
    data = recsys_core.load(generated_ratings(200))
    rivals = ([Noise(seed=seed), Noise(seed=seed + 300)] for seed in range(300))
    tables = [recsys_core.evaluate(data, pair, cache=False) for pair in rivals]
    assert 1 / 60 <= np.mean([table.beyond_noise.eq(True).any() for table in tables]) <= 8 / 60


def test_holding_everything_out_is_refused(cli, ratings):
    assert cli("evaluate", "-d", ratings, "--holdout", ratings).refused("no rating to train on")


def test_fallbacks_are_counted(frame):
    table = recsys_core.evaluate(frame, "effects", holdout=frame[frame.user == "u1"])
    assert table.fell_back[0] == (frame.user == "u1").sum()


def test_tune_chooses_on_validation_data_and_scores_the_winner_once(cli, ratings, frame):
    rows = cli("tune", "-d", ratings, "-p", "effects", "--grid", "shrink=0:10:0.25", "--json").rows
    [best] = [row for row in rows if row["test_rmse"] is not None]
    assert [row["shrink"] for row in rows] == list(np.arange(41) / 4)
    assert best["rmse"] == min(row["rmse"] for row in rows)
    assert best["test_rmse"] == recsys_core.evaluate(frame, best["predictor"]).rmse[0]
    text = cli("tune", "-d", ratings, "-p", "effects", "--grid", "shrink=0:10:0.25").out
    assert text.endswith(f"-p {best['predictor']}\n")


def test_test_ratings_do_not_move_the_curve(frame):
    grid = {"shrink": [0, 5], "terms": ["item", "item+user"]}
    honest, spoilt = (
        recsys_core.tune(frame, "effects", grid, holdout=held, validation="kfold:3")
        for held in (frame[:99], frame[:99].assign(rating=1))
    )
    assert len(honest) == 4
    assert honest.rmse.tolist() == spoilt.rmse.tolist()
    assert honest.test_rmse.max() != spoilt.test_rmse.max()


class Unfittable(Predictor):
    name = "unfittable"
    size: int = 1

    def fit(self, train):
        raise AssertionError("fitting began")


@pytest.mark.parametrize(
    ("grid", "options", "cause"),
    [
        ("sise=1,2", {}, "unknown unfittable option"),
        ("size=1,two", {}, "size=two"),
        ("size=1:2:0", {}, "first:last:step"),
        ("size=", {}, "no values"),
        ("size=1:1e9", {}, "10,000 points"),
        ("size=1,2", {"split": "time:0.1"}, "needs times"),
        ("size=1,2", {"split": "kfold:3"}, 'validation="kfold'),
    ],
)
def test_a_bad_sweep_is_refused_before_any_fitting(frame, grid, options, cause):
    with pytest.raises(RecsysError, match=cause):
        recsys_core.tune(frame.drop(columns="time"), Unfittable(), grid, **options)


def test_a_metric_without_meaning_is_refused_before_any_fitting(frame):
    continuous = frame.assign(rating=np.linspace(-10, 10, len(frame)))
    with pytest.raises(RecsysError, match="f1 needs a scale with steps"):
        recsys_core.evaluate(continuous, Unfittable(), "f1")
