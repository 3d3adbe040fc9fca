"""Which metrics and predictors go together on this data, and which to take if none is named."""

from collections.abc import Sequence

from recsys_core.data.dataset import Dataset
from recsys_core.evaluation.scoring import Metric, metrics_of
from recsys_core.models.fitted import lacks
from recsys_core.models.fitting import check_fit
from recsys_core.plugins import defaults
from recsys_core.plugins.contracts import Evaluator, Predictor, RankingEvaluator
from recsys_core.plugins.registry import Registry
from recsys_core.runtime.errors import Option, RecsysError
from recsys_core.runtime.feedback import log


def chosen_metrics(
    specs: Sequence[str | Evaluator],
    predictors: Sequence[Predictor],
    train: Dataset,
    registry: Registry,
) -> list[Metric]:
    """The metrics named, or else the defaults. One that a predictor cannot give is refused."""
    why_none = _why_no_ratings(predictors, train)
    metrics = metrics_of(
        specs or (defaults.LIST_METRICS if why_none else defaults.METRICS), registry
    )
    for metric in metrics:
        if why_none and not metric.of_lists:
            known = registry.evaluators
            able = (name for name in known.built_in if issubclass(known[name], RankingEvaluator))
            raise RecsysError(
                f"{metric.label} needs predicted ratings, and {why_none}. "
                f"Use a metric of lists: {', '.join(able)}."
            )
        metric.check(train.scale)
        for predictor in predictors:
            if not metric.can_judge(predictor, train.scale):
                raise lacks(predictor, f"chances for {metric.label} on the scale {train.scale}")
    return metrics


def _why_no_ratings(predictors: Sequence[Predictor], train: Dataset) -> str | None:
    if train.is_log:
        return "the data is a log"
    only_rank = [own for own in predictors if own.is_ranker() and not own.predicts_ratings()]
    return f"{only_rank[0].name} only ranks items" if only_rank else None


def default_predictors(
    metrics: Sequence[Metric], train: Dataset, registry: Registry
) -> list[Predictor]:
    """The built-in predictors that can give these metrics on this data."""
    if train.is_log:
        return built_in_rankers(train, registry)
    known, only_lists = registry.predictors, all(metric.of_lists for metric in metrics)
    able = [name for name in known.built_in if only_lists or known[name].predicts_ratings()]
    for metric in metrics:
        able = [name for name in able if metric.can_judge(known.make(name), train.scale)]
        if not able:
            raise RecsysError(
                f"no built-in predictor gives {metric.label} on the scale {train.scale}. "
                f"Name one that does, with {Option('predictor')}."
            )
    return _fitting(able, train, registry)


def built_in_rankers(train: Dataset, registry: Registry) -> list[Predictor]:
    """Those that take this data."""
    known = registry.predictors
    return _fitting([name for name in known.built_in if known[name].is_ranker()], train, registry)


def _fitting(names: Sequence[str], train: Dataset, registry: Registry) -> list[Predictor]:
    """Nobody asked for these by name, so one that refuses the data is only left out."""
    kept = []
    for predictor in map(registry.predictors.make, names):
        try:
            check_fit(predictor, train.per_pair)
        except RecsysError as refusal:
            log.warning("left out %s: %s", predictor.name, refusal)
        else:
            kept.append(predictor)
    return kept
