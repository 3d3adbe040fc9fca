"""The commands that put a model to work: update and serve."""

from pathlib import Path
from typing import Annotated, Any

import typer

from recsys_core.cli import output
from recsys_core.cli.app import (
    DATA,
    MODEL,
    READING,
    SETUP,
    Force,
    Json,
    command,
    options_of,
    predictor_option,
)
from recsys_core.runtime.errors import RecsysError
from recsys_core.runtime.feedback import log

_BUT_DATA = [parameter for parameter in READING if parameter.name != "data"]


@command(_BUT_DATA, SETUP)
def update(
    given: dict[str, Any],
    source: Annotated[Path, typer.Option("--model", metavar="FILE", help="The model to update.")],
    file: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="It may be the same file.")
    ],
    data: Annotated[
        str | None,
        typer.Option("--data", "-d", metavar="PATH", help="New rows, or a server's events."),
    ] = None,
    forget: Annotated[
        list[str] | None, typer.Option(metavar="USER", help="Fit without this user. Repeat it.")
    ] = None,
    events: Annotated[
        Path | None, typer.Option(metavar="FILE", help="With --forget: delete their events here.")
    ] = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Add new rows to a model's history, or forget users, and fit it again."""
    from recsys_core.cache.digests import file_marks
    from recsys_core.models.files import check_model_target, open_model, save_model
    from recsys_core.models.fitted import FittedModel
    from recsys_core.queries import updating

    check_model_target(file, force=force)
    before = file_marks([file] * file.exists())
    model = open_model(source, options_of(given)[1].registry)[0]

    def save(updated: FittedModel) -> None:
        # Or a nightly update could write back someone who was forgotten during its fit.
        if file_marks([file] * file.exists()) != before:
            raise RecsysError(f"{file}: it was replaced during this update. Run this again.")
        save_model(updated, file, force=force)

    model = updating.update(model, data, given, forget, events, save)
    log.info("wrote %s", file)
    output.print_facts(model.summary(), as_json=as_json)


@command(predictor_option("serve"), DATA, MODEL, SETUP)
def serve(
    given: dict[str, Any],
    events: Annotated[
        Path | None, typer.Option(metavar="FILE.sqlite", help="Keep the events that are posted.")
    ] = None,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Any but loopback needs RECSYS_TOKEN.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 8000,
    workers: Annotated[int, typer.Option(min=1, max=256, help="How many processes.")] = 1,
) -> None:
    """Answer over HTTP, learn from each event, and show a page to try the lists on."""
    for name in (own.name for own in READING if own.name in given and "model" in given):
        raise RecsysError(f"--model is fitted already, so --{name} cannot apply. Drop one.")
    try:
        from recsys_core.server import processes
    except ModuleNotFoundError as error:
        remedy = 'In a clone of recsys, run: pip install ".[serve]"'
        raise RecsysError(
            f"serve needs the extra with FastAPI, and {error.name} is missing. {remedy}"
        ) from error
    from recsys_core.server.settings import Settings

    processes.serve(Settings(options_of(given)[0], events, host, port, workers))
