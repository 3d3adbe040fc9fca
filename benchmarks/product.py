"""One timed job of recsys, run as a peer's is: `product.py JOB DATA OUT.npz`."""

import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

from harness import reference_split
from peers import Work, time_job

import recsys_core
from recsys_core.testing import generated_ratings


def fit(spec: str, path: str) -> Work:
    train, test = reference_split(Path(path))
    warm = recsys_core.fit(generated_ratings(150), spec)  # loads the compiled kernels
    warm.recommend("u1")

    def work() -> object:
        model = recsys_core.fit(replace(train), spec)  # a copy that has computed nothing yet
        if spec == "ease":
            return len(model.recommend())
        return (
            partial(model.predict_pairs, test.pairs)
            if spec == "als"
            else model.predict_pairs(test.pairs)
        )

    return work


def read(path: str) -> Work:
    return lambda: len(recsys_core.load(path))


if __name__ == "__main__":
    job = sys.argv[1]
    time_job({job: read if job == "read" else partial(fit, job)})
