"""A probe run from a request: the model, the answers, and the probe's own part in the holdout."""

from collections.abc import Iterable, Iterator

from recsys_core.holdout import Listed
from recsys_core.reading.probes import Probe
from recsys_core.request import STDIN, Request
from recsys_core.running.runner import Run
from recsys_core.runtime.errors import RecsysError
from recsys_core.runtime.feedback import log

DEFAULT_PREDICTOR = "offsets"
MOST_DECIMALS = 9


def start_run(
    request: Request, probes: Iterable[Probe], decimals: int
) -> tuple[Run, Iterator[str]]:
    """The run and its output. The probe is read ahead only if it is the holdout."""
    if not 0 <= decimals <= MOST_DECIMALS:
        raise RecsysError(f"--decimals {decimals} is out of range. Use 0 to {MOST_DECIMALS}.")
    if request.model:
        why = (
            "a model file is scored only on ratings from --holdout FILE that it was not trained on"
        )
        run = Run(request.opened[0], request.model_answers(), why, decimals)
        return run, run.output(probes)

    def read_ahead() -> Listed:
        nonlocal probes
        probes = list(probes)
        return Listed.of_probe(probes)

    predictor = request.registry.predictors.make(request.predictor or DEFAULT_PREDICTOR)
    experiment = request.experiment(own_probe=True, stdin=read_ahead)
    if experiment.folds > 1:
        log.info("a run uses the first fold; 'recsys evaluate' uses them all")
    why = "they are not in the holdout; --holdout stdin would score those that the data has"
    if experiment.holdout.name == STDIN:
        why = "the data has no rating for them; --holdout FILE can supply their ratings"
    if request.keep_known:
        why += ", and --keep-known trains on those with an unknown id"
    run = Run(experiment.model(predictor), experiment.answers(), why, decimals)
    return run, run.output(probes)
