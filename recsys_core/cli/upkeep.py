"""The commands that look after plugins and caches."""

from pathlib import Path
from typing import Annotated, Any

import typer

from recsys_core.cli import output
from recsys_core.cli.app import (
    CACHE,
    DATA,
    HOLDOUT,
    PLUGINS,
    SETTINGS,
    SETUP,
    Json,
    app,
    command,
    options_of,
    predictor_option,
)
from recsys_core.plugins import defaults
from recsys_core.runtime.feedback import log, printable

plugins = typer.Typer(rich_markup_mode=None)
app.add_typer(plugins, name="plugins")
cache = typer.Typer(help="List, export or clear the caches.", **SETTINGS)
app.add_typer(cache, name="cache")


@plugins.callback(invoke_without_command=True)
def list_plugins(
    context: typer.Context,
    files: PLUGINS[0].annotation = None,  # type: ignore[valid-type]
    as_json: Json = False,
) -> None:
    """List the plugins and their options, or start a new one."""
    from recsys_core.plugins.listing import describe
    from recsys_core.plugins.registry import Registry

    if context.invoked_subcommand:
        return
    rows = describe(Registry(files or ()))
    if as_json:
        output.print_json([rows])
        return
    lines = []
    for row in rows:
        source = "" if row["plugin"] == "builtin" else f" [{row['plugin']}]"
        lines.append((row["kind"], row["name"], row["summary"] + source))
        lines += [("", "", "  {name}={default}: {help}".format(**own)) for own in row["options"]]
    output.print_table([dict(zip(("kind", "name", "about"), line, strict=True)) for line in lines])


@plugins.command()
def new(name: Annotated[str, typer.Argument(help="The predictor's name.")]) -> None:
    """Write an installable package with a working predictor and its tests."""
    from recsys_core.plugins.scaffold import write_package

    folder = write_package(name, Path())
    print(f'Wrote {folder}. Next:\n  pip install -e "./{folder}[test]"\n  pytest {folder}')
    print(f"  recsys evaluate -p {name.lower()} -p effects")


@command(CACHE, parent=cache, name="list")
def list_cache(given: dict[str, Any], as_json: Json = False) -> None:
    """Print the cache files, the latest used first."""
    store = options_of(given)[1].cache
    rows = store.entries()
    log.info("%s holds %.1f MB", store.folder, sum(row["bytes"] for row in rows) / 1e6)
    output.print_rows(rows, as_json=as_json)


_BUT_FORMAT = [parameter for parameter in DATA if parameter.name != "format"]


@command(predictor_option("export"), _BUT_FORMAT, HOLDOUT, SETUP, parent=cache)
def export(
    given: dict[str, Any],
    folder: Annotated[Path, typer.Argument(help="Where the files go.")],
    builder: Annotated[
        str, typer.Option("--format", help="pickle, npz or a plugin's.")
    ] = defaults.EXPORT_FORMAT,
    force: Annotated[bool, typer.Option("--force", help="Overwrite files.")] = False,
) -> None:
    """Write the course's five pickles, or npz files, into a folder."""
    from recsys_core.experiments import exporting, planning

    experiment = planning.plan(*options_of(given), own_probe=True)
    for path in exporting.export(experiment, builder, given.get("predictor"), folder, force=force):
        print(printable(str(path)))


@command(CACHE, parent=cache)
def clear(given: dict[str, Any]) -> None:
    """Remove the cache files that recsys wrote, and nothing else."""
    store = options_of(given)[1].cache
    log.info("removed %.1f MB from %s", store.clear() / 1e6, store.folder)
