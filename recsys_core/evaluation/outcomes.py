"""What one predictor says about one fold's test ratings. A finished one is never repeated."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress

import numpy as np

from recsys_core.data.arrays import Array
from recsys_core.experiments.cluster import task_map
from recsys_core.experiments.experiment import Experiment
from recsys_core.experiments.sharing import SharedFits
from recsys_core.models.fitted import gives_chances, gives_probabilities
from recsys_core.models.fitting import check_fit, fit_model
from recsys_core.models.ranking import ListRules, top_for_users
from recsys_core.plugins.contracts import Predictor
from recsys_core.runtime.errors import Option, RecsysError
from recsys_core.runtime.feedback import track

QUANTILE_CHANCES = np.arange(1, 20) / 20


@dataclass(frozen=True)
class Needs:
    """What metrics need of a fit, beyond its predicted ratings."""

    top: int = 0
    """The length of the lists to recommend, or 0 for none."""
    chances: bool = False
    """Whether to ask a predictor that can say so how sure it is."""


@dataclass(frozen=True)
class _Task:
    predictor: Predictor
    fold: int
    needs: Needs
    keep_model: bool = True


@dataclass(frozen=True)
class Outcome:
    """All that metrics need of one fit, so that the cache can answer without the model."""

    predictions: Array | None
    """One for each test rating, if the model gives ratings."""
    lists: Array | None
    """The recommended items of each test user, in order of index."""
    fell_back: Array
    """A mask of the test rows with a user or an item that training lacks."""
    fit_seconds: float
    predict_seconds: float
    probabilities: Array | None = None
    """For each test rating, the chance of each level."""
    quantiles: Array | None = None
    """In their place: for each test rating, its quantile at each of `QUANTILE_CHANCES`."""


def _outcome(experiment: Experiment, task: _Task) -> Outcome:
    predictor, split = task.predictor, experiment.split(task.fold)
    if task.keep_model:
        model = experiment.model(predictor, task.fold)
    else:
        model = fit_model(predictor, split.train)
    start = time.perf_counter()
    predictions = lists = probabilities = quantiles = None
    if model.gives_ratings or not predictor.is_ranker():  # one that can do neither is refused
        predictions = model.predict_pairs(split.test.pairs)
    if task.needs.chances and gives_probabilities(predictor, model.scale):
        probabilities = model.probabilities(split.test.pairs)
    elif task.needs.chances:
        quantiles = model.quantiles(split.test.pairs, QUANTILE_CHANCES)
    if task.needs.top:
        users = np.flatnonzero(split.test.user_counts)
        lists = top_for_users(model, users, ListRules(task.needs.top))[0]
    seconds = time.perf_counter() - start
    fell_back = model.falls_back(split.test.pairs)
    return Outcome(
        predictions, lists, fell_back, model.fit_seconds, seconds, probabilities, quantiles
    )


def outcomes(
    experiment: Experiment,
    predictors: Sequence[Predictor],
    needs: Needs,
    cluster: str | None = None,
    *,
    keep_models: bool = True,
) -> Iterator[tuple[int, int, Outcome]]:
    """Each fold, each predictor's position and their outcome, a fold at a time."""
    cache, first = experiment.workspace.cache, experiment.split()
    if not len(first.test):
        raise RecsysError(
            f"the holdout ({experiment.holdout.name}) leaves no {first.train.row_noun} to test "
            f"on. Give another {Option('split')} or {Option('holdout')}."
        )
    for predictor in predictors:
        check_fit(predictor, first.train.per_pair)
    experiment.shared = SharedFits(predictors)
    cells = [
        (fold, at) for fold in range(experiment.holdout.folds) for at in range(len(predictors))
    ]
    own_needs = [
        replace(needs, chances=needs.chances and gives_chances(predictor, first.train.scale))
        for predictor in predictors
    ]
    tasks = [_Task(predictors[at], fold, own_needs[at], keep_models) for fold, at in cells]
    keys = [
        (key := experiment.key(task.fold, task.predictor)) and [key, vars(task.needs)]
        for task in tasks
    ]
    missing = [not cache.has("outcome", key) for key in keys]
    run = task_map(cluster, experiment.workspace.registry)
    fresh = run(partial(_outcome, experiment), list(compress(tasks, missing)))
    steps = list(zip(cells, keys, tasks, missing, strict=True))
    for (fold, at), key, task, absent in track(steps, "Fitting and scoring"):
        outcome = next(fresh) if absent else cache.get("outcome", key, Outcome)
        if absent or outcome is None:
            outcome = outcome or _outcome(experiment, task)
            cache.put(
                "outcome", key, outcome, experiment.about(f"{task.predictor.spec} predictions")
            )
        yield fold, at, outcome
    next(fresh, None)  # lets a cluster's client close
