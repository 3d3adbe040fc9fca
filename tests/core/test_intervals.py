import io
from statistics import NormalDist

import numpy as np
import pandas as pd
import pytest

import recsys_core
from recsys_core import Predictor, RecsysError
from recsys_core.models.intervals import shortest_runs

BAYES = "bayes:sweeps=30"
PAIRS = pd.DataFrame({"user": ["u1", "u2", "nobody", "u3"], "item": ["i1", "i2", "i3", "nothing"]})
UNFITTABLE = """
from recsys_core import Predictor, hookimpl

class Plain(Predictor):
    name = "plain"
    def fit(self, train): raise AssertionError("fitting began")
    def predict(self, state, pairs): ...

class Stepped(Plain):
    name = "stepped"
    def probabilities(self, state, pairs): ...

@hookimpl
def recsys_predictors():
    return [Plain, Stepped]
"""


@pytest.fixture
def pairs(write):
    return write("pairs.csv", PAIRS.to_csv(index=False))


@pytest.mark.parametrize("steps", [1, 2, 5, 10])
@pytest.mark.parametrize("chance", [0.01, 0.5, 0.9, 0.999])
def test_a_run_is_the_shortest_that_holds_the_chance_and_then_the_likeliest(steps, chance):
    rows = np.random.default_rng(0).dirichlet(np.full(steps, 0.7), 100)
    runs = [(first, last) for first in range(steps) for last in range(first, steps)]
    for row, *found in zip(rows, *shortest_runs(rows, chance), strict=True):
        held = {run: row[run[0] : run[1] + 1].sum() for run in runs}
        enough = [run for run in runs if held[run] >= chance]
        assert tuple(found) == min(enough, key=lambda run: (run[1] - run[0], -held[run]))


def test_the_ends_are_steps_that_hold_the_stated_chance(frame):
    halves = frame.assign(rating=frame.rating / 2)
    table = recsys_core.fit(halves, BAYES).predict(halves, interval=0.8, probabilities=True)
    steps = np.arange(1, 6) / 2
    inside = (table[["low"]].to_numpy() <= steps) & (steps <= table[["high"]].to_numpy())
    assert {*table.low, *table.high} <= {*steps}
    assert (table.filter(like="p_").to_numpy() * inside).sum(axis=1).min() >= 0.8
    assert not inside.all()


def test_quantiles_give_equal_tails_within_a_continuous_scale(continuous, bell):
    model = recsys_core.fit(continuous, "bell", plugins=[bell])
    table = model.predict(continuous, interval=0.9)
    centre = model.state.centre.predict(recsys_core.load(continuous).pairs)
    reach = NormalDist().inv_cdf(0.95) * model.state.spread
    np.testing.assert_allclose(table.low, (centre - reach).clip(0, 100))
    np.testing.assert_allclose(table.high, (centre + reach).clip(0, 100))
    assert table.high.max() == 100
    assert model.predict(continuous, interval=1 - 1e-16).low.eq(0).all()


class Fixed(Predictor):
    name = "fixed"
    ends: list[float]

    def fit(self, train):
        return None

    def predict(self, state, pairs):
        return np.zeros(len(pairs))

    def quantiles(self, state, pairs, chances):
        return np.tile(np.float32(self.ends), (len(pairs), 1))


@pytest.mark.parametrize(
    ("ends", "steps"),
    [([0.29, 0.31], [0.2, 0.4]), ([0.2, 0.3], [0.2, 0.3]), ([-9, 9], [0.1, 0.5])],
)
def test_quantiles_move_outwards_to_steps(frame, ends, steps):
    model = recsys_core.fit(frame.assign(rating=frame.rating / 10), Fixed(ends=ends))
    assert model.predict(PAIRS, interval=0.5)[["low", "high"]].to_numpy().tolist() == [steps] * 4


@pytest.mark.parametrize(("ends", "cause"), [([1], "wrong length"), ([1, 1e39], "infinity")])
@pytest.mark.filterwarnings("ignore:overflow")
def test_bad_quantiles_name_their_predictor(frame, ends, cause):
    with pytest.raises(RecsysError, match=f"'fixed' returned .*{cause}"):
        recsys_core.fit(frame, Fixed(ends=ends)).predict(PAIRS, interval=0.5)


@pytest.mark.parametrize("spec", [BAYES, "bell"])
def test_every_output_has_what_the_api_gives(cli, frame, continuous, bell, write, pairs, spec):
    data = write("data.csv", (frame if spec == BAYES else continuous).to_csv(index=False))
    model = recsys_core.fit(data, spec, plugins=[bell])
    model.save("model.npz")
    expected = model.predict(PAIRS, interval=0.9, probabilities=spec == BAYES)
    assert list(expected)[2:5] == ["prediction", "low", "high"]
    assert list(model.predict(PAIRS[:0], interval=0.9)) == list(expected)[:5]
    asked = ["predict", pairs, "--plugin", bell, "--interval", 0.9]
    asked += ["--probabilities"] * (spec == BAYES)
    assert cli(*asked, "--model", "model.npz", "-o", "out.parquet").code == 0
    for table in (
        pd.read_csv(io.StringIO(cli(*asked, "-d", data, "-p", spec).out)),
        pd.DataFrame(cli(*asked, "-d", data, "-p", spec, "--json").rows),
        pd.read_parquet("out.parquet"),
    ):
        pd.testing.assert_frame_equal(table, expected, check_dtype=False, atol=1e-6)


@pytest.mark.parametrize("chance", [0, 1, 90, -0.5, float("nan"), float("inf"), True, "most"])
def test_a_bad_chance_is_refused(cli, frame, pairs, chance):
    with pytest.raises(RecsysError, match=r"above 0 and below 1.*interval=0\.9"):
        recsys_core.fit(frame, "mean").predict(PAIRS, interval=chance)
    if not isinstance(chance, bool | str):
        result = cli("predict", pairs, "-d", "missing.csv", "--interval", chance)
        assert result.refused(f"not {chance}", "--interval 0.9")


def test_a_predictor_without_chances_is_refused_before_its_fit(cli, continuous, write, pairs):
    data = write("data.csv", continuous.to_csv(index=False))
    common = "predict", pairs, "-d", data, "--plugin", write("unfittable.py", UNFITTABLE)
    for name in ("plain", "stepped"):
        result = cli(*common, "-p", name, "--interval", 0.9)
        assert result.refused(f"{name} gives no intervals", "-p bayes")
    assert cli(*common, "-p", "stepped", "--probabilities").refused("continuous scale")
    with pytest.raises(RecsysError, match=r'mean gives no intervals.*predictor="bayes"'):
        recsys_core.fit(continuous, "mean").predict(PAIRS, interval=0.9)
