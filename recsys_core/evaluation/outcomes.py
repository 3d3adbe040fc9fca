"""What one predictor says about one fold's test ratings. A finished one is never repeated."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from recsys_core.compute.cluster import task_map
from recsys_core.data.arrays import Array
from recsys_core.experiment import Experiment
from recsys_core.models.fitting import check_fit, fit_model
from recsys_core.plugins.contracts import Predictor
from recsys_core.runtime.errors import RecsysError
from recsys_core.runtime.feedback import track


@dataclass(frozen=True)
class Task:
    predictor: Predictor | dict[str, Any]
    fold: int = 0
    top: int = 0
    """The length of the lists to recommend, or 0 for none."""
    keep_model: bool = True


@dataclass(frozen=True)
class Outcome:
    predictions: Array
    lists: Array | None
    """The recommended items of each test user, in order of index."""
    fell_back: int
    fit_seconds: float
    predict_seconds: float


def _outcome(experiment: Experiment, task: Task) -> Outcome:
    predictor = experiment.store.registry.predictors.make(task.predictor)
    split = experiment.split(task.fold)
    if task.keep_model:
        model = experiment.model(predictor, task.fold)
    else:
        model = fit_model(predictor, split.train)
    start = time.perf_counter()
    predictions, lists = model.predict_pairs(split.test.pairs), None
    if task.top:
        from recsys_core.models.ranking import top_for_users

        users = np.flatnonzero(split.test.user_counts)
        lists = top_for_users(model, users, task.top, model.basis.item_counts > 0)[0]
    seconds = time.perf_counter() - start
    fell_back = int(model.falls_back(split.test.pairs).sum())
    return Outcome(predictions, lists, fell_back, model.fit_seconds, seconds)


def outcomes(
    experiment: Experiment,
    predictors: Sequence[Predictor],
    top: int = 0,
    cluster: str | None = None,
    *,
    keep_models: bool = True,
) -> Iterator[tuple[int, int, Outcome]]:
    """Each fold, each predictor's position and their outcome, a fold at a time."""
    store, first = experiment.store, experiment.split()
    if not len(first.test):
        raise RecsysError(
            f"the holdout ({experiment.holdout.name}) leaves no rating to test on. "
            "Give another --split or --holdout."
        )
    for predictor in predictors:
        check_fit(predictor, first.train)
    cells = [(fold, at) for fold in range(experiment.folds) for at in range(len(predictors))]
    keys = [(key := experiment.key(fold, predictors[at])) and [key, top] for fold, at in cells]
    missing = [store.get("outcome", key, Outcome) is None for key in keys]
    # A worker may lack a plugin's class under the same name, so it is sent a description.
    sent = [predictor.resolved() if cluster else predictor for predictor in predictors]
    tasks = [Task(sent[at], fold, top, keep_models) for fold, at in cells]
    wanted = [task for task, absent in zip(tasks, missing, strict=True) if absent]
    fresh = task_map(_outcome, experiment, wanted, (cluster, store.registry) if cluster else None)
    steps = list(zip(cells, keys, tasks, missing, strict=True))
    for (fold, at), key, task, absent in track(steps, "Fitting and scoring"):
        if absent:
            outcome = next(fresh)
            store.put(
                "outcome", key, outcome, experiment.about(f"{predictors[at].spec} predictions")
            )
        else:
            outcome = store.get("outcome", key, Outcome) or _outcome(experiment, task)
        yield fold, at, outcome
    next(fresh, None)  # lets a cluster's client close
