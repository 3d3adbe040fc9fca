"""One HTML file that needs nothing else: no script, no font and no request."""

import base64
from collections.abc import Iterator, Sequence
from pathlib import Path

import jinja2

from recsys_core.experiments.experiment import Experiment
from recsys_core.models.fitting import check_fit
from recsys_core.reporting.describing import data_sections
from recsys_core.reporting.logs import log_sections
from recsys_core.reporting.modelling import model_sections
from recsys_core.reporting.ranking import list_sections
from recsys_core.reporting.sections import Section
from recsys_core.runtime.atomic import check_target, replacing
from recsys_core.runtime.feedback import track

_KINDS = {False: "Ratings report", True: "Log report"}


def write_report(
    experiment: Experiment, predictors: Sequence[str], path: Path, *, force: bool
) -> None:
    """Write the page atomically. `predictors` join the ladder, and are checked first."""
    check_target(path, "a report", _is_report, force=force)
    sections = _sections(experiment, predictors)
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
    page = environment.get_template("page.html.jinja").render(
        kind=_KINDS[experiment.is_log],
        name=Path(experiment.source.name).name,  # the folders above it are private
        sections=list(track(sections, "Writing the report", 8)),
    )
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8")


def _sections(experiment: Experiment, specs: Sequence[str]) -> Iterator[Section]:
    """On ratings, lists are judged only if a predictor that is named gives nothing else."""
    named = {spec: experiment.workspace.registry.predictors.make(spec) for spec in specs}
    for predictor in named.values():
        check_fit(predictor, experiment.split().train.per_pair)
    if experiment.is_log:
        yield from log_sections(experiment.source.load())
        yield from list_sections(experiment, list(named.values()))
        return
    yield from data_sections(experiment.source.load())
    yield from model_sections(experiment, [s for s, own in named.items() if own.predicts_ratings()])
    if rankers := [own for own in named.values() if not own.predicts_ratings()]:
        yield from list_sections(experiment, rankers)


def _is_report(path: Path) -> bool:
    with path.open("rb") as file:
        head = file.read(1000)
    return any(f"<title>{kind}: ".encode() in head for kind in _KINDS.values())
