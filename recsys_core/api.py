"""The Python API. It mirrors the commands, and `options` are theirs with underscores."""

from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from recsys_core.data.dataset import Dataset
from recsys_core.data.splits import without_rare
from recsys_core.evaluation.comparison import compare
from recsys_core.evaluation.tuning import Grid, sweep
from recsys_core.models.files import open_model
from recsys_core.models.fitting import fit_model
from recsys_core.models.model import Model
from recsys_core.origin import report_tally
from recsys_core.plugins.contracts import Evaluator, Predictor
from recsys_core.plugins.registry import Registry
from recsys_core.reading.download import movielens_name
from recsys_core.request import Request
from recsys_core.runtime.errors import RecsysError, unknown

if TYPE_CHECKING:
    import pandas as pd

DEFAULT_SPLIT = "random:0.1"
_OPTIONS = {field.name for field in fields(Request)} - {"data", "predictor", "model"}


def load(data: Any = None, **options: Any) -> Dataset:
    """Ratings from a path, a MovieLens name or a DataFrame; by default, the bundled sample."""
    if options.keys() & {"holdout", "split", "seed", "keep_known"}:
        raise RecsysError("load holds nothing out. Use train, test = recsys_core.split(...).")
    request = _uncached(data, options)
    ratings = request.origin.load()
    report_tally(request.origin.name, ratings.tally)
    return without_rare(ratings, request.min_item_ratings, request.min_user_ratings)


def split(data: Any, split: str | None = None, **options: Any) -> tuple[Dataset, Dataset]:
    """The training and the test ratings, by a rule such as `time:0.1` or by `holdout=`."""
    parts = _uncached(data, options | {"split": split}).experiment(rule=DEFAULT_SPLIT).split()
    return parts.train, parts.test


def _uncached(data: Any, options: dict[str, Any]) -> Request:
    """Reading is quick, so it uses the cache only if given one, or to keep a download."""
    named = isinstance(data, str) and movielens_name(data)
    return _request(data, {"cache": bool(named or options.get("cache_dir")), **options})


def _request(data: Any, options: dict[str, Any]) -> Request:
    for name in options.keys() - _OPTIONS:
        raise unknown("option", name, _OPTIONS)
    return Request(data, **options)


def fit(
    data: Any,
    predictor: str | Predictor | type[Predictor] = "bayes",
    *,
    plugins: Sequence[str | Path] = (),
    **options: Any,
) -> Model:
    """Fit a predictor to all of the data. `options` are the predictor's own."""
    made = Registry(plugins).predictors.make(predictor, **options)
    return fit_model(made, data if isinstance(data, Dataset) else load(data, plugins=plugins))


def load_model(path: str | Path, *, plugins: Sequence[str | Path] = ()) -> Model:
    """Open a model file, or a folder of course pickles."""
    return open_model(Path(path), Registry(plugins))[0]


def evaluate(
    data: Any,
    predictors: Sequence[str | Predictor] | str | Predictor = (),
    metrics: Sequence[str | Evaluator] | str | Evaluator = (),
    *,
    cluster: str | None = None,
    **options: Any,
) -> "pd.DataFrame":
    """Compare predictors on held-out ratings: by default, the built-in ones by RMSE and MAE."""
    import pandas as pd

    experiment = _request(data, options).experiment(rule=DEFAULT_SPLIT)
    predictors = [predictors] if isinstance(predictors, str | Predictor) else predictors
    metrics = [metrics] if isinstance(metrics, str | Evaluator) else metrics
    return pd.DataFrame(compare(experiment, predictors, metrics, cluster))


def tune(
    data: Any,
    predictor: str | Predictor,
    grid: Grid,
    metric: str | Evaluator = "rmse",
    *,
    validation: str | None = None,
    cluster: str | None = None,
    **options: Any,
) -> "pd.DataFrame":
    """The validation curve over a grid. The row marked `best` has the test score and the spec."""
    import pandas as pd

    experiment = _request(data, options).experiment(rule=DEFAULT_SPLIT)
    return pd.DataFrame(sweep(experiment, predictor, grid, metric, validation, cluster))


def report(
    data: Any, output: str | Path = "report.html", predictors: Sequence[str] = (), **options: Any
) -> Path:
    """Write one self-contained HTML page on the data and on how well models predict it."""
    from recsys_core.reporting.page import write_report

    write_report(_request(data, options).experiment(rule=DEFAULT_SPLIT), predictors, Path(output))
    return Path(output)
