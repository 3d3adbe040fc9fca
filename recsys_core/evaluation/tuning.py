"""Choosing options on validation data cut from the training data. The test data is scored once."""

import math
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal, InvalidOperation
from itertools import product
from typing import Any

from recsys_core.data.holdouts import ByRule
from recsys_core.evaluation.choosing import chosen_metrics
from recsys_core.evaluation.outcomes import outcomes
from recsys_core.evaluation.scoring import needs_of
from recsys_core.experiments.experiment import Experiment
from recsys_core.experiments.rules import default_rule
from recsys_core.plugins import specs
from recsys_core.plugins.contracts import Evaluator, Predictor
from recsys_core.runtime.errors import Option, RecsysError, quoted
from recsys_core.sources.loading import InMemory

MOST_POINTS = 10_000
Grid = Mapping[str, Any] | Sequence[str] | str


def sweep(
    experiment: Experiment,
    spec: str | Predictor,
    grid: Grid,
    metric_spec: str | Evaluator | None = None,
    validation: str | None = None,
    cluster: str | None = None,
) -> list[dict[str, Any]]:
    """One row for each point of the grid. Only the best has a test score."""
    registry = experiment.workspace.registry
    axes = _axes(grid)
    points = [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]
    candidates = [registry.predictors.make(spec, **point) for point in points]
    named = [] if metric_spec is None else [metric_spec]
    metric = chosen_metrics(named, candidates, experiment.split().train, registry)[0]
    if experiment.holdout.folds > 1:
        raise RecsysError(
            "tune needs one test set that no choice has seen, and kfold tests on every rating. "
            f"Use {Option('split', 'random:0.1')} with {Option('validation', 'kfold:5')}."
        )
    inner, needs = _validation(experiment, validation), needs_of([metric])
    curve = [0.0] * len(candidates)
    for fold, at, outcome in outcomes(inner, candidates, needs, cluster, keep_models=False):
        curve[at] += metric.headline(inner.split(fold), outcome) / inner.holdout.folds
    best, tested = metric.best(curve), None
    if len(experiment.split().test):
        [(_, _, outcome)] = outcomes(experiment, [candidates[best]], needs, cluster)
        tested = metric.headline(experiment.split(), outcome)
    return [
        {
            "predictor": _spec(candidate, axes),
            **{key: _shown(getattr(candidate, key)) for key in axes},
            metric.label: score,
            "best": at == best,
            f"test_{metric.label}": tested if at == best else None,
        }
        for at, (candidate, score) in enumerate(zip(candidates, curve, strict=True))
    ]


def _validation(experiment: Experiment, text: str | None) -> Experiment:
    """By default, validation data is cut as the test data was, so that it is like it."""
    train, holdout = experiment.split().train, experiment.holdout
    outer = holdout if isinstance(holdout, ByRule) else ByRule(default_rule(train))
    key = (key := experiment.key()) and ["training part", key]
    rule = ByRule(text, outer.seed) if text else outer
    return Experiment(experiment.workspace, InMemory(train, key), rule, experiment.keep_known)


def _axes(grid: Grid) -> dict[str, list[Any]]:
    if not isinstance(grid, Mapping):
        parts = [text.partition("=") for text in ([grid] if isinstance(grid, str) else grid)]
        grid = {key: values for key, _, values in parts}
        if len(grid) < len(parts):
            raise RecsysError("the grid names an option twice. List its values once: k=10,20.")
    axes = {specs.option_name(key): _values(key, values) for key, values in grid.items()}
    if not axes or not all(axes.values()):
        raise RecsysError("the grid has no values. Write shrink=0:10:0.25, or k=10,20.")
    if math.prod(map(len, axes.values())) > MOST_POINTS:
        raise RecsysError(
            f"the grid is over the limit of {MOST_POINTS:,} points. Take larger steps."
        )
    return axes


def _values(key: str, given: Any) -> list[Any]:
    if not isinstance(given, Iterable):
        return [given]
    if not isinstance(given, str):
        return [value.item() if hasattr(value, "item") else value for value in given]
    if ":" not in given or "=" in given:
        return [value for value in specs.split(given, ",") if value]
    try:
        first, last, step = map(Decimal, [*given.split(":"), "1"][: max(3, given.count(":") + 1)])
        count = math.floor((last - first) / step) + 1
    except (ArithmeticError, InvalidOperation, ValueError) as error:
        cause = f"cannot read the range {quoted(f'{key}={given}')}."
        raise RecsysError(f"{cause} Write first:last:step, as in 0:10:0.25.") from error
    return [f"{(first + at * step).normalize():f}" for at in range(min(count, MOST_POINTS + 1))]


def _spec(candidate: Predictor, swept: Iterable[str]) -> str:
    """The spec, with the swept options even where they are the defaults."""
    options = specs.parse(candidate.spec)[1] | {
        k: specs.spell(getattr(candidate, k)) for k in swept
    }
    return f"{candidate.name}:{','.join(f'{key}={value}' for key, value in options.items())}"


def _shown(value: Any) -> Any:
    value = value[0] if isinstance(value, list | tuple) and len(value) == 1 else value
    return value if isinstance(value, int | float | str) else specs.spell(value)
