"""One HTML file that needs nothing else: no script, no font and no request."""

import base64
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import jinja2

from recsys_core.experiments.experiment import Experiment
from recsys_core.reporting.describing import data_sections
from recsys_core.reporting.modelling import model_sections
from recsys_core.runtime.atomic import check_target, replacing
from recsys_core.runtime.feedback import track


def write_report(
    experiment: Experiment, predictors: Sequence[str], path: Path, *, force: bool
) -> None:
    """Write the page atomically. `predictors` join the ladder, and are checked first."""
    check_target(path, "a report", _is_report, force=force)
    for spec in predictors:
        experiment.workspace.registry.predictors.make(spec)
    sections = chain(
        data_sections(experiment.source.load()), model_sections(experiment, predictors)
    )
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
    page = environment.get_template("page.html.jinja").render(
        name=Path(experiment.source.name).name,  # the folders above it are private
        sections=list(track(sections, "Writing the report", 8)),
    )
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8")


def _is_report(path: Path) -> bool:
    with path.open("rb") as file:
        return b"<title>Ratings report: " in file.read(1000)
