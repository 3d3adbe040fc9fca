"""The Python API. It mirrors the commands, and `options` are theirs with underscores."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from recsys_core.data.dataset import Dataset
from recsys_core.evaluation.bands import check_breakdown
from recsys_core.evaluation.comparison import compare
from recsys_core.evaluation.tuning import Grid, sweep
from recsys_core.experiments.planning import plan
from recsys_core.models.files import open_model
from recsys_core.models.fitting import fit_model
from recsys_core.plugins import defaults
from recsys_core.plugins.contracts import Evaluator, Predictor
from recsys_core.plugins.registry import Registry
from recsys_core.queries import frames
from recsys_core.queries.model import Model
from recsys_core.runtime.errors import RecsysError
from recsys_core.runtime.feedback import log
from recsys_core.sources.loading import uncached
from recsys_core.sources.options import Options

if TYPE_CHECKING:
    import pandas as pd


def load(data: Any = None, **options: Any) -> Dataset:
    """Ratings from a path, a MovieLens name, a frame or a sparse matrix; or else the sample."""
    if options.keys() & {"holdout", "split", "seed", "keep_known"}:
        raise RecsysError("load holds nothing out. Use train, test = recsys_core.split(...).")
    return plan(uncached(data, options)).split().train


def inspect(data: Any = None, **options: Any) -> "pd.DataFrame":
    """Each file's columns, with the role that each is given and why. A refusal is only logged."""
    from recsys_core.sources.inspection import column_uses  # it loads Arrow

    uses, refusal = column_uses(uncached(data, options))
    if refusal:
        log.warning("%s", refusal)
    return frames.of_rows(uses, columns=["file", "column", "role", "reason"])


def split(data: Any, split: str | None = None, **options: Any) -> tuple[Dataset, Dataset]:
    """The training and the test ratings, by a rule such as `time:0.1` or by `holdout=`."""
    parts = plan(uncached(data, options | {"split": split}), by_rule=True).split()
    return parts.train, parts.test


def fit(
    data: Any,
    predictor: str | Predictor | type[Predictor] | None = None,
    *,
    plugins: Sequence[str | Path] = (),
    **options: Any,
) -> Model:
    """Fit a predictor to all of the data. `options` are the predictor's own."""
    make = Registry(plugins).predictors.make
    named = None if predictor is None else make(predictor, **options)  # a typo is reported first
    train = data if isinstance(data, Dataset) else load(data, plugins=plugins)
    made = named or make(defaults.predictor("fit", is_log=train.is_log), **options)
    return Model.of(fit_model(made, train))


def load_model(path: str | Path, *, plugins: Sequence[str | Path] = ()) -> Model:
    """Open a model file, or a folder of course pickles."""
    return Model.of(open_model(Path(path), Registry(plugins))[0])


def evaluate(
    data: Any,
    predictors: Sequence[str | Predictor] | str | Predictor = (),
    metrics: Sequence[str | Evaluator] | str | Evaluator = (),
    *,
    by: str | None = None,
    cluster: str | None = None,
    **options: Any,
) -> "pd.DataFrame":
    """Compare predictors on held-out data: by default, the built-in ones that suit it.

    `by` adds rows for bands of the users' `"history"`, or of the items' `"popularity"`.
    """
    check_breakdown(by)
    experiment = plan(Options.of_keywords(data, options), by_rule=True)
    predictors = [predictors] if isinstance(predictors, str | Predictor) else predictors
    metrics = [metrics] if isinstance(metrics, str | Evaluator) else metrics
    return frames.of_rows(compare(experiment, predictors, metrics, cluster, by))


def tune(
    data: Any,
    predictor: str | Predictor,
    grid: Grid,
    metric: str | Evaluator | None = None,
    *,
    validation: str | None = None,
    cluster: str | None = None,
    **options: Any,
) -> "pd.DataFrame":
    """The validation curve over a grid. The row marked `best` has the test score and the spec."""
    experiment = plan(Options.of_keywords(data, options), by_rule=True)
    return frames.of_rows(sweep(experiment, predictor, grid, metric, validation, cluster))


def report(
    data: Any,
    output: str | Path = "report.html",
    predictors: Sequence[str] = (),
    *,
    force: bool = False,
    **options: Any,
) -> Path:
    """Write one self-contained HTML page on the data and on how well models predict it."""
    from recsys_core.reporting.page import write_report  # it loads matplotlib

    write_report(
        plan(Options.of_keywords(data, options), by_rule=True),
        predictors,
        Path(output),
        force=force,
    )
    return Path(output)
