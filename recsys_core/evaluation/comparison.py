"""Predictors side by side."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from recsys_core.data.arrays import Array
from recsys_core.data.splits import Split
from recsys_core.evaluation.bands import ALL, Band, bands
from recsys_core.evaluation.choosing import chosen_metrics, default_predictors
from recsys_core.evaluation.outcomes import Outcome, outcomes
from recsys_core.evaluation.scoring import Metric, needs_of, paired_margin
from recsys_core.experiments.experiment import Experiment
from recsys_core.experiments.rules import warn_of_default
from recsys_core.plugins.contracts import Evaluator, Predictor


def compare(
    experiment: Experiment,
    specs: Sequence[str | Predictor] = (),
    metric_specs: Sequence[str | Evaluator] = (),
    cluster: str | None = None,
    by: str | None = None,
) -> list[dict[str, Any]]:
    """One row for each predictor, and with `by` again for each band.

    The first metric decides which is best.
    """
    registry = experiment.workspace.registry
    predictors, train = list(map(registry.predictors.make, specs)), experiment.split().train
    metrics = chosen_metrics(metric_specs, predictors, train, registry)
    if not predictors:
        specs = predictors = default_predictors(metrics, train, registry)
    if experiment.by_default:
        warn_of_default(experiment.split())
    del train  # or it would stay in memory beside each later fold
    names = [getattr(spec, "spec", spec) for spec in specs]
    found: dict[tuple[int, str], list[_Results]] = defaultdict(lambda: [_Results() for _ in names])
    seconds: list[list[tuple[float, float]]] = [[] for _ in names]
    for fold, at, outcome in outcomes(experiment, predictors, needs_of(metrics), cluster):
        split = experiment.split(fold)
        seconds[at].append((outcome.fit_seconds, outcome.predict_seconds))
        for band in [ALL, *(bands(split, by) if by else ())]:
            results = found[band.least, band.name][at]
            results.add(split, outcome, band, metrics)
            if len(predictors) > 1:
                results.jackknife.append(metrics[0].without_each_group(split, outcome, band))

    folds = (fold for rivals in found.values() for own in rivals for fold in own.scores)
    labels = list(dict.fromkeys(label for fold in folds for label in fold))
    rows = []
    for (_, band_name), rivals in sorted(found.items()):
        whole = band_name == ALL.name
        scores = [own.over_folds(labels, experiment.holdout.folds, whole=whole) for own in rivals]
        headlines = [own[labels[0]] for own in scores]
        # A metric may well be undefined in one band, such as one without a relevant item.
        defined = whole or not np.isnan(headlines).all()
        best = metrics[0].best(headlines) if defined else None
        for at, own in enumerate(rivals):
            fit, predict = np.mean(seconds[at], axis=0).tolist()
            rows.append(
                {"predictor": names[at]}
                | ({"band": band_name, "count": own.count} if by else {})
                | scores[at]
                | {"fit_seconds": fit, "predict_seconds": predict, "fell_back": own.fell_back}
                | _verdict(rivals, headlines, at, best)
            )
    return rows


@dataclass
class _Results:
    """One predictor's, in one band. The lists have an entry for each fold that has the band."""

    scores: list[dict[str, float]] = field(default_factory=list)
    jackknife: list[Array] = field(default_factory=list)
    count: int = 0
    fell_back: int = 0

    def add(self, split: Split, outcome: Outcome, band: Band, metrics: Sequence[Metric]) -> None:
        self.scores.append(
            {k: v for m in metrics for k, v in m.scores(split, outcome, band).items()}
        )
        rows = band.rows(split.test)
        self.count += int(rows.sum())
        self.fell_back += int(outcome.fell_back[rows].sum())

    def over_folds(self, labels: Sequence[str], folds: int, *, whole: bool) -> dict[str, float]:
        """Means and spreads. Only the `whole` test data needs a score in every fold."""
        columns = {}
        for label in labels:
            values = [fold[label] for fold in self.scores if label in fold]
            values = [value for value in values if whole or not np.isnan(value)]
            columns[label] = float(np.mean(values)) if values else np.nan
            if folds > 1:
                columns[f"{label}_sd"] = float(np.std(values, ddof=1)) if values[1:] else np.nan
        return columns


def _verdict(
    rivals: Sequence[_Results], headlines: Sequence[float], at: int, best: int | None
) -> dict[str, Any]:
    """How one predictor stands against the best."""
    gap = np.nan if best is None else headlines[at] - headlines[best]
    margin = None
    if best is not None and at != best:
        folds = zip(rivals[at].jackknife, rivals[best].jackknife, strict=True)
        margin = paired_margin([own - top for own, top in folds])
    beyond = None if margin is None else bool(abs(gap) > margin)
    return {"best": at == best, "difference": gap, "margin": margin, "beyond_noise": beyond}
