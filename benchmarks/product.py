"""One timed job of recsys, run as a peer's is: `product.py JOB DATA OUT.npz`."""

import sys
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from harness import list_length, ndcg, reference_split, relevant
from peers import Work, time_job

import recsys_core
from recsys_core import Dataset, Model
from recsys_core.models.ranking import ListRules, top_for_users
from recsys_core.testing import generated_log, generated_ratings


def fit(spec: str, path: str) -> Work:
    train, test = reference_split(Path(path))
    small = generated_log() if spec == "cascade" else generated_ratings(150)
    warm = recsys_core.fit(small, spec)  # loads the compiled kernels
    if warm.predictor.is_ranker():
        recsys_core.fit(generated_log(), "ease", block=4).recommend("u1")

    def work() -> object:
        model = recsys_core.fit(replace(train), spec)  # a copy that has computed nothing yet
        if model.predictor.is_ranker():
            model.recommend(n=(k := list_length(Path(path))))
            return partial(score_from_file, model, train, test, k)
        return (
            partial(model.predict_pairs, test.pairs)
            if spec == "als"
            else model.predict_pairs(test.pairs)
        )

    return work


def score_from_file(model: Model, train: Dataset, test: Dataset, k: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        model.save(saved := Path(folder, "model.npz"))
        users, lists = np.flatnonzero(test.user_counts), np.full((test.n_users, k), -1)
        lists[users] = top_for_users(recsys_core.load_model(saved), users, ListRules(k))[0]
    wanted = relevant(train, test)
    return ndcg(lists, test.user[wanted], test.item[wanted])


def read(path: str) -> Work:
    return lambda: len(recsys_core.load(path))


if __name__ == "__main__":
    job = sys.argv[1]
    time_job({job: read if job == "read" else partial(fit, job)})
