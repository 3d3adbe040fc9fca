"""Predictors side by side."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from recsys_core.data.arrays import Array
from recsys_core.evaluation.choosing import chosen_metrics, default_predictors
from recsys_core.evaluation.outcomes import outcomes
from recsys_core.evaluation.scoring import needs_of, paired_margin
from recsys_core.experiments.experiment import Experiment
from recsys_core.experiments.rules import warn_of_default
from recsys_core.plugins.contracts import Evaluator, Predictor


def compare(
    experiment: Experiment,
    specs: Sequence[str | Predictor] = (),
    metric_specs: Sequence[str | Evaluator] = (),
    cluster: str | None = None,
) -> list[dict[str, Any]]:
    """One row for each predictor. The first metric decides which is best."""
    registry = experiment.workspace.registry
    predictors, train = list(map(registry.predictors.make, specs)), experiment.split().train
    metrics = chosen_metrics(metric_specs, predictors, train, registry)
    if not predictors:
        specs = predictors = default_predictors(metrics, train, registry)
    if experiment.by_default:
        warn_of_default(experiment.split())
    del train  # or it would stay in memory beside each later fold
    scores: list[list[dict[str, float]]] = [[] for _ in predictors]
    costs: list[list[tuple[float, float, int]]] = [[] for _ in predictors]
    jackknife: list[list[Array]] = [[] for _ in predictors]
    for fold, at, outcome in outcomes(experiment, predictors, needs_of(metrics), cluster):
        split = experiment.split(fold)
        scores[at].append({k: v for m in metrics for k, v in m.scores(split, outcome).items()})
        costs[at].append((outcome.fit_seconds, outcome.predict_seconds, outcome.fell_back))
        if len(predictors) > 1:
            jackknife[at].append(metrics[0].without_each_group(split, outcome))

    headline = next(iter(scores[0][0]))
    rows: list[dict[str, Any]] = [
        {"predictor": getattr(spec, "spec", spec)} | _over_folds(own) | _cost(cost)
        for spec, own, cost in zip(specs, scores, costs, strict=True)
    ]
    best = metrics[0].best([row[headline] for row in rows])
    for at, row in enumerate(rows):
        gap = row[headline] - rows[best][headline]
        paired = [own - top for own, top in zip(jackknife[at], jackknife[best], strict=True)]
        margin = None if at == best else paired_margin(paired)
        beyond = None if margin is None else bool(abs(gap) > margin)
        row |= {"best": at == best, "difference": gap, "margin": margin, "beyond_noise": beyond}
    return rows


def _over_folds(scores: list[dict[str, float]]) -> dict[str, Any]:
    columns = {}
    for label in dict.fromkeys(label for fold in scores for label in fold):
        values = [fold[label] for fold in scores if label in fold]
        columns[label] = float(np.mean(values))
        if len(scores) > 1:
            columns[f"{label}_sd"] = float(np.std(values, ddof=min(1, len(values) - 1)))
    return columns


def _cost(costs: list[tuple[float, float, int]]) -> dict[str, Any]:
    fit, predict, _ = np.mean(costs, axis=0).tolist()
    return {"fit_seconds": fit, "predict_seconds": predict, "fell_back": sum(c[2] for c in costs)}
