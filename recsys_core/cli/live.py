"""The commands that put a model to work: update and serve."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from recsys_core.cli import output
from recsys_core.cli.app import READING, SETUP, Force, Json, command, options_of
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
    from recsys_core.models.files import check_model_target, open_model, save_model
    from recsys_core.queries import updating

    check_model_target(file, force=force)
    model = open_model(source, options_of(given)[1].registry)[0]
    save = partial(save_model, path=file, force=force)
    model = updating.update(model, data, given, forget, events, save)
    log.info("wrote %s", file)
    output.print_facts(model.summary(), as_json=as_json)
