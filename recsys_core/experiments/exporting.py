"""Writing a cache builder's files into a folder of the user's."""

from pathlib import Path

from recsys_core.experiments.experiment import Experiment
from recsys_core.models.fitted import check_gives_ratings
from recsys_core.plugins import defaults
from recsys_core.plugins.blame import blamed
from recsys_core.plugins.contracts import Snapshot
from recsys_core.queries.model import Model
from recsys_core.runtime.atomic import move
from recsys_core.runtime.errors import Option, RecsysError
from recsys_core.runtime.scratch import scratch_folder


def export(
    experiment: Experiment, format: str, spec: str | None, folder: Path, *, force: bool
) -> list[Path]:
    """Write all of the files or none, and overwrite only if forced."""
    registry = experiment.workspace.registry
    builder = registry.cache_builders.make(format)
    default = builder.predictor or defaults.predictor("export", is_log=experiment.is_log)
    predictor = registry.predictors.make(spec or default)
    if builder.predictor and not registry.predictors[builder.predictor].is_ranker():
        check_gives_ratings(predictor, is_log=experiment.is_log)
    if builder.predictor not in (None, predictor.name):
        cause = f"the {format} format holds {builder.predictor} only"
        raise RecsysError(f"{cause}. Leave out {Option('predictor')}.")
    split = experiment.split()
    snapshot = Snapshot(Model.of(experiment.model(predictor)), split.train, split.test or None)
    folder.mkdir(parents=True, exist_ok=True)
    with scratch_folder(folder) as drafts:
        with blamed(f"cache builder {builder.name!r}"):
            builder.export(snapshot, drafts, registry)
        moves = {draft: folder / draft.name for draft in sorted(drafts.iterdir())}
        if not force and (taken := [str(path) for path in moves.values() if path.exists()]):
            remedy = f"Overwrite with {Option('force', True)}."
            raise RecsysError(f"{', '.join(taken)}: already there. {remedy}")
        return [move(draft, path) for draft, path in moves.items()]
