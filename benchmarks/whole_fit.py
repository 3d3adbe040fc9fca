"""The default `bayes`, run to its end on generated data of Netflix's size, against the noise."""

import json
import shutil

import generated
import numpy as np
from harness import Bench, header, row

from recsys_core.sample.generate import NOISE, Shape, World


def planted_rmse(shape: Shape) -> float:
    """Of the expected rating, given the very scores that the ratings were drawn from."""
    world, random = World(shape, 0), np.random.default_rng(0)
    activity = world.activity / world.activity.sum(dtype=float)
    scores = []
    for item in random.choice(shape.items, 1000, p=world.counts / shape.ratings):
        user = random.choice(shape.users, 50, p=activity)
        scores.append(world.scores(user, item, world.days(user, item)))
    noise = random.normal(0, NOISE, (50_000, 100))
    ratings = np.rint(np.concatenate(scores)[:, None] + noise).clip(1, 5)
    return float(np.sqrt(ratings.var(axis=1, ddof=1).mean()))


def main() -> None:
    bench = Bench(__doc__, real=False, ratings={"type": int, "default": 100_480_507})
    folder = generated.netflix(bench.work, shape := Shape.like_netflix(bench.options.ratings))
    bench.recsys("build", "-p", "bayes:sweeps=2")  # compiles the kernels
    shutil.rmtree(bench.work / "cache")
    scored = "--holdout", folder / "probe.txt", "--metric", "rmse", "--json"
    fit = bench.recsys("evaluate", "-d", folder, "-p", "bayes", *scored)
    (result,) = json.loads((bench.work / "stdout").read_text())
    header("Ratings", "Time and memory", "RMSE on the probe", "The planted noise")
    row(f"{shape.ratings:,}", fit, result["rmse"], planted_rmse(shape))


if __name__ == "__main__":
    main()
