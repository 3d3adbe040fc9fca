"""A probe run from its options: the model, the answers, and the probe's part in the holdout."""

from collections.abc import Iterable, Iterator

from recsys_core.cache.digests import value_digest
from recsys_core.data.holdouts import ByPairs, Holdout
from recsys_core.experiments.answers import Answers
from recsys_core.experiments.planning import named_holdout, plan_fit, saved_model
from recsys_core.models.fitted import check_gives_ratings
from recsys_core.running.probes import Probe, probe_pairs
from recsys_core.running.runner import Run
from recsys_core.runtime.errors import Option, RecsysError
from recsys_core.runtime.feedback import log
from recsys_core.sources.options import Options
from recsys_core.sources.workspace import Workspace

MOST_DECIMALS = 9


def start_run(
    options: Options, workspace: Workspace, probes: Iterable[Probe], decimals: int
) -> tuple[Run, Iterator[str]]:
    """The run and its output. The probe is read ahead only if it is the holdout."""
    if not 0 <= decimals <= MOST_DECIMALS:
        cause = f"{Option('decimals', decimals)} is out of range"
        raise RecsysError(f"{cause}. Use 0 to {MOST_DECIMALS}.")
    if options.model:
        run = _of_saved_model(options, workspace, decimals)
        return run, run.output(probes)

    read: list[Probe] = []

    def read_ahead() -> Holdout:
        read.extend(probes)
        key = value_digest([[part.movies, part.opens, part.customers] for part in read])
        return ByPairs("the probe itself", key, lambda: probe_pairs(read))

    experiment, predictor = plan_fit("run", options, workspace, own_probe=True, stdin=read_ahead)
    if experiment.holdout.folds > 1:
        log.info("a run uses the first fold; 'recsys evaluate' uses them all")
    why = f"they are not in the holdout; {Option('holdout', 'stdin')} would score the data's"
    if read:
        why = f"the data has no rating for them; {Option('holdout', 'FILE')} can supply some"
    if options.keep_known:
        why += f", and {Option('keep_known', True)} trains on those with an unknown id"
    run = Run(experiment.model(predictor), experiment.answers(), why, decimals)
    return run, run.output(read or probes)


def _of_saved_model(options: Options, workspace: Workspace, decimals: int) -> Run:
    """Its answers are those of the holdout, or else any that came with it."""
    model, held = saved_model(options, workspace)
    check_gives_ratings(model.predictor, is_log=model.is_log)
    if options.holdout == "none":
        held = None
    elif options.holdout:
        given = None if options.holdout == "stdin" else named_holdout(options, workspace)
        if not isinstance(given, ByPairs) or not (held := given.pairs):
            raise RecsysError(
                f"{Option('holdout', options.holdout)} has no ratings, and a model file holds no "
                "answers. Name a file of ratings."
            )
        if not model.load_history:
            raise RecsysError(
                f"{options.model} does not record what it was trained on, so it can be scored "
                f"on its own answers only. Leave out {Option('holdout')}."
            )
        held.notes.log(options.holdout)
    if held is not None:
        log.info("holdout: %s", options.holdout or f"the answers in {options.model}")
    why = f"a model file is scored only on unseen ratings from {Option('holdout', 'FILE')}"
    return Run(model, Answers.for_model(held, model), why, decimals)
