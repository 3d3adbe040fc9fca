from itertools import permutations
from pathlib import Path

import pytest

import recsys_core
from recsys_core.models import fitting

COUNTED = """
from pathlib import Path
import numpy as np
from recsys_core import Predictor, hookimpl

class Counted(Predictor):
    name = "counted"
    def fit(self, train) -> float:
        with Path("fits").open("a") as file:
            print(len(train), file=file)
        return train.mean
    def predict(self, state, pairs):
        return np.full(len(pairs), state)

@hookimpl
def recsys_predictors():
    return [Counted]
"""
SPECS = "counted", "pairs:base=counted", "blend:members=counted+pairs[base=counted]"


class Clock:
    """A second passes with each fit of `counted`, and at no other time."""

    @staticmethod
    def perf_counter():
        return len(fits())


def fits():
    return list(map(int, Path("fits").read_text().split()))


@pytest.fixture
def evaluate(frame, write, monkeypatch):
    write("fits", "")
    monkeypatch.setattr(fitting, "time", Clock)
    options = {"plugins": [write("counted.py", COUNTED)], "split": "kfold:2"}
    return lambda specs, **more: recsys_core.evaluate(frame[:100], specs, **options, **more)


@pytest.mark.parametrize("cache", [True, False])
@pytest.mark.parametrize("specs", list(permutations(SPECS)))
def test_a_member_is_fitted_once_to_each_training_part(evaluate, specs, cache):
    shared = evaluate(specs, cache=cache).set_index("predictor")
    assert fits().count(50) == 2
    for spec in specs:
        alone = evaluate(spec, cache=False).iloc[0]
        assert (shared.rmse[spec], shared.fit_seconds[spec]) == (alone.rmse, alone.fit_seconds)
