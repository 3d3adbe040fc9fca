"""A fit that is interrupted goes on from its checkpoint, and ends as if it had not been."""

import numpy as np
import pytest

import recsys_core
from recsys_core.models import checkpoints
from recsys_plugins.predictors.factors.sampler import Sampler


@pytest.fixture
def sweeps(monkeypatch):
    """The sweeps that were taken. The one numbered `stop` is interrupted halfway, once."""
    monkeypatch.setattr(checkpoints, "_FEWEST_SECONDS", 0)
    monkeypatch.setattr(checkpoints, "_WORK_FOR_A_WRITE", 0)
    sweep = Sampler.sweep

    class Taken(list):
        stop = None

    def counted(sampler):
        taken.append(sampler.sweeps)
        sweep(sampler)
        if taken[-1] == taken.stop:
            taken.stop = None
            raise KeyboardInterrupt

    taken = Taken()
    monkeypatch.setattr(Sampler, "sweep", counted)
    return taken


def build(cli, data, name, spec="bayes:sweeps=50"):
    return cli("build", "-d", data, "-p", spec, "-o", f"{name}.npz", "--cache-dir", name)


def unfinished(cli, name):
    return "unfinished" in cli("cache", "list", "--cache-dir", name).out


@pytest.mark.parametrize(("stop", "smooth"), [(7, False), (43, False), (43, True)])
def test_a_resumed_fit_gives_the_same_model(cli, frame, sweeps, stop, smooth):
    frame.assign(rating=frame.rating + smooth * frame.index / len(frame)).to_csv(
        "r.csv", index=False
    )
    assert build(cli, "r.csv", "whole").code == 0
    sweeps.stop = stop
    assert build(cli, "r.csv", "broken").code == 130
    assert unfinished(cli, "broken")
    sweeps.clear()
    assert (
        f"resuming an interrupted fit after step {stop} of 50" in build(cli, "r.csv", "broken").err
    )
    assert sweeps[stop - 50 :] == list(range(stop, 50))
    assert smooth or len(sweeps) == 50 - stop
    assert not unfinished(cli, "broken")
    with np.load("whole.npz") as whole, np.load("broken.npz") as resumed:
        assert whole.files == resumed.files
        for name in set(whole.files) - {"manifest"}:
            np.testing.assert_array_equal(whole[name], resumed[name])


def test_a_checkpoint_serves_only_its_own_fit_and_may_be_damaged(cli, ratings, sweeps, tmp_path):
    sweeps.stop = 7
    build(cli, ratings, "kept")
    assert "resuming" not in build(cli, ratings, "kept", "bayes:sweeps=50,seed=1").err
    (path,) = tmp_path.rglob("checkpoint-*.npz")
    path.write_bytes(path.read_bytes()[:1000])
    result = build(cli, ratings, "kept")
    assert (result.code, "resuming" in result.err) == (0, False)
    assert recsys_core.load_model("kept.npz").summary()["sweeps"] == 50
