"""From the options that a user gave to an experiment, or to a model."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

from recsys_core.cache.digests import FileDigest, files_in, value_digest
from recsys_core.data.dataset import Dataset
from recsys_core.data.holdouts import ByPairs, ByRule, Holdout
from recsys_core.data.scale import Scale
from recsys_core.experiments.experiment import Experiment
from recsys_core.models.files import open_model
from recsys_core.models.fitted import FittedModel, check_gives_ratings
from recsys_core.models.fitting import fit_ranker
from recsys_core.plugins import defaults
from recsys_core.plugins.contracts import Predictor
from recsys_core.queries.model import Model
from recsys_core.runtime.errors import Option, RecsysError
from recsys_core.runtime.feedback import log
from recsys_core.sources.loading import OnDisk, data_source, frame_table, table_digest
from recsys_core.sources.options import Options
from recsys_core.sources.workspace import Workspace

_ONLY_FOR_FITTING = (
    "data", "predictor", "split", "keep_known", "min_item_ratings", "min_user_ratings", "items",
    "users", "features",
)  # fmt: skip


def plan(
    options: Options,
    workspace: Workspace | None = None,
    *,
    by_rule: bool = False,
    own_probe: bool = False,
    stdin: Callable[[], Holdout] | None = None,
) -> Experiment:
    """The experiment, with its data read.

    Unless the options name a holdout, it is the first of these that the command allows: one
    `by_rule`, as suits the data; the data's `own_probe`; or the probe on `stdin`, which that
    function reads to its end.
    """
    workspace = workspace or Workspace.of(options)
    source, asked = data_source(options, workspace), options.holdout
    if asked is not None and options.split:
        raise RecsysError(f"{Option('holdout')} and {Option('split')} both hold out. Give one.")
    holdout: Holdout
    load, by_default = None, False
    if asked is None and options.split:
        holdout = ByRule(str(options.split), options.seed)
    elif asked is None and by_rule:
        from recsys_core.experiments.rules import remembered_rule  # a run never needs it

        load = cache(source.load)  # one reading serves both the choice and the split
        holdout = ByRule(remembered_rule(source, workspace.cache, load), options.seed)
        by_default = True
    elif asked is None and own_probe and isinstance(source, OnDisk) and source.has_probe:
        holdout = ByPairs(f"probe.txt of {source.name}", "probe.txt", source.probe)
    elif stdin and asked in (None, "stdin"):
        _ = source.key  # bad data is reported before the wait for input
        holdout = stdin()
        if isinstance(source, OnDisk) and source.was_edited():  # during that wait
            source = data_source(options, workspace)
    else:
        holdout = named_holdout(options, workspace)
    least = options.min_item_ratings, options.min_user_ratings
    experiment = Experiment(workspace, source, holdout, options.keep_known, least, by_default)
    experiment.read_and_tell(load)
    if holdout.key or stdin:
        log.info("holdout: %s", holdout.name)
    return experiment


def named_holdout(options: Options, workspace: Workspace) -> Holdout:
    """The file or the frame that the `holdout` option gives, if any."""
    asked, reading = options.holdout, options.read_options
    if isinstance(asked, Dataset):
        return ByPairs(f"the {asked.row_noun}s given", value_digest(asked), lambda: asked)
    if not isinstance(asked, str | Path | None):
        table = frame_table(asked, "the holdout")
        load = partial(workspace.reading(options).holdout, table)
        key = [table_digest(table), vars(reading)]
        return ByPairs("the rows given", key, load, partial(load, of_log=True))
    if asked == "stdin":
        raise RecsysError(f"{Option('holdout', 'stdin')} is for run and accept. Name a file.")
    if asked is None or asked == "none":
        return Holdout()
    file = FileDigest(files_in(path := Path(asked)), workspace.cache)

    def read(*, of_log: bool = False) -> Dataset:
        return file.checked(lambda: workspace.reading(options).holdout(path, of_log=of_log), path)

    key = [file.digest, path.name, vars(reading)]
    return ByPairs(str(path), key, read, partial(read, of_log=True))


def plan_fit(
    command: str,
    options: Options,
    workspace: Workspace,
    *,
    own_probe: bool = False,
    stdin: Callable[[], Holdout] | None = None,
) -> tuple[Experiment, Predictor]:
    """The experiment, and the predictor that is named or else the command's for this data."""
    make = workspace.registry.predictors.make
    named = make(options.predictor) if options.predictor else None
    if named:  # before the data is read, and before any wait for input
        _check_serves(command, named, is_log=False)
    experiment = plan(options, workspace, own_probe=own_probe, stdin=stdin)
    predictor = named or make(defaults.predictor(command, is_log=experiment.is_log))
    _check_serves(command, predictor, is_log=experiment.is_log)
    return experiment, predictor


def _check_serves(command: str, predictor: Predictor, *, is_log: bool) -> None:
    """A command that has no predictor for logs needs predicted ratings."""
    if command not in defaults.LOG_PREDICTOR:
        check_gives_ratings(predictor, is_log=is_log)


def model_for(
    command: str,
    options: Options,
    workspace: Workspace | None = None,
    check: Callable[[Predictor, Scale], None] | None = None,
) -> Model:
    """The model file, or the command's predictor fitted to all that is not held out.

    `check` may refuse the predictor before a fit begins.
    """
    workspace = workspace or Workspace.of(options)
    if options.model:
        model = saved_model(options, workspace)[0]
        _check_serves(command, model.predictor, is_log=model.is_log)
        model.load_ranker = partial(_cached_ranker, model, Path(options.model), workspace)
        return Model.of(model)
    experiment, predictor = plan_fit(command, options, workspace)
    # The scale costs a reading of the data, which a cached model spares.
    if check and not workspace.cache.has("model", experiment.key(predictor=predictor)):
        check(predictor, experiment.split().train.scale)
    return Model.of(experiment.model(predictor))


def _cached_ranker(model: FittedModel, path: Path, workspace: Workspace) -> FittedModel:
    """A file holds no ranker beside a predictor of ratings, so the cache keeps the one it gets."""
    key = workspace.folder and ["ranker", value_digest([model.history, model.catalog, model.scale])]
    fit, about = partial(fit_ranker, model), f"the ranker for {path}"
    return workspace.cache.fetch("model", key, FittedModel, fit, about)


def saved_model(options: Options, workspace: Workspace) -> tuple[FittedModel, Dataset | None]:
    """What the `model` option names, with any answers that came with it."""
    for name in filter(vars(options).get, _ONLY_FOR_FITTING):
        cause = f"{Option('model')} is fitted already, so {Option(name)} cannot apply"
        raise RecsysError(f"{cause}. Drop one.")
    return open_model(Path(options.model or ""), workspace.registry)
