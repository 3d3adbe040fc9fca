"""The application, and the options that commands share."""

import errno
import functools
import inspect
import os
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from recsys_core.plugins import defaults
from recsys_core.runtime.machine import visible_cores
from recsys_core.runtime.threads import set_threads, thread_count

if TYPE_CHECKING:
    from recsys_core.sources.options import Options
    from recsys_core.sources.workspace import Workspace

SETTINGS: dict[str, Any] = {"no_args_is_help": True, "rich_markup_mode": None}
app = typer.Typer(
    help="Predict ratings and recommend, with honest scores.",
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"]},
    **SETTINGS,
)

Json = Annotated[bool, typer.Option("--json", help="Print a JSON list with one object per row.")]
Force = Annotated[bool, typer.Option("--force", help="Replace a file of another kind.")]
Target = Annotated[
    Path | None,
    typer.Option("--output", "-o", metavar="FILE", help="Write .csv, .jsonl or .parquet."),
]
Count = Annotated[int, typer.Option("-n", help="How many items.")]
Cluster = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on a Dask scheduler.")]


def _option(name: str, kind: Any, metavar: str | None, text: str, *flags: str) -> inspect.Parameter:
    flags = flags or (f"--{name.replace('_', '-')}",)
    annotation = Annotated[kind | None, typer.Option(*flags, metavar=metavar, help=text)]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )


READING = [
    _option("data", str, "PATH", "A file, folder, archive or MovieLens name such as ml-1m. "
            "Default: the bundled sample.", "--data", "-d"),
    _option("format", str, "READER", "The reader, if not chosen by content."),
    _option("columns", str, "ROLES", "By order (item,user,rating) or header (user=account,...). "
            "A log has rating=none, and perhaps weight=plays."),
    _option("dates", str, "dmy|mdy", "How to read dates such as 01/02/2005."),
    _option("separator", str, "CHAR", "Between cells, if not told by content: ';', tab, space."),
    _option("encoding", str, "NAME", "Of text that is not UTF-8, if not told by content."),
    _option("rows", str, "users|items", "What the rows of a wide sheet or a matrix are."),
    _option("missing", str, "CODES", "Numbers that mean not rated (0, or -1,99), or none."),
    _option("scale", str, "LOW:HIGH", "The ends of the scale, if not those in the data."),
    _option("features", str, "NAMES", "More columns that describe users or items (price,pages)."),
    _option("items", Path, "FILE", "A file of titles, genres and features."),
    _option("users", Path, "FILE", "A file of the users' attributes."),
]  # fmt: skip
DATA = [
    *READING,
    _option("min_item_ratings", int, "N", "Drop items with fewer training ratings."),
    _option("min_user_ratings", int, "N", "Then drop users with fewer."),
]
HOLDOUT = [
    _option(
        "holdout", str, "FILE", "A probe or ratings file to keep out of training; stdin; none."
    ),
    _option("split", str, "RULE", "Hold out by rule: random:0.1, kfold:5, time:0.1 or last:5."),
    _option("seed", int, "N", "The seed of the split. Default: 0."),
    _option("keep_known", bool, None, "Train on test ratings of otherwise unknown users or items."),
]
MODEL = [_option("model", Path, "PATH", "A model file or course pickles, in place of -d and -p.")]
PLUGINS = [_option("plugins", list[Path], "FILE.py", "Load a plugin file.", "--plugin")]
CACHE = [
    _option("cache_dir", Path, "DIR", "Default: RECSYS_CACHE_DIR, ./caches or your cache folder.")
]
SETUP = [*PLUGINS, *CACHE, _option("threads", int, "N", "One budget for all thread pools.")]
FITTED = [*DATA, *HOLDOUT, *MODEL, *SETUP]
"""For a command that takes a model file, or fits a model."""


def predictor_option(command: str) -> list[inspect.Parameter]:
    """`-p`, with the command's default in its help."""
    text = f"name or name:key=value,key=value. Default: {defaults.PREDICTOR[command]}."
    return [_option("predictor", str, "SPEC", text, "--predictor", "-p")]


def command(
    *groups: Iterable[inspect.Parameter], parent: typer.Typer = app, name: str | None = None
) -> Callable[[Callable[..., None]], None]:
    """Register a command whose first argument is a dict of the shared options that were given."""

    def register(function: Callable[..., None]) -> None:
        own = list(inspect.signature(function).parameters.values())[1:]
        shared = [parameter for group in groups for parameter in group]

        @functools.wraps(function)
        def invoke(**values: Any) -> None:
            given = {p.name: value for p in shared if (value := values.pop(p.name)) is not None}
            if "threads" in given or thread_count() < visible_cores():
                set_threads(given.pop("threads", thread_count()))
            try:
                function(given, **values)
                sys.stdout.flush()
            except OSError as error:
                # A closed pipe: the reader has all that it wants. Windows calls that invalid.
                if error.filename or error.errno not in (errno.EPIPE, errno.EINVAL):
                    raise
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())

        invoke.__signature__ = inspect.Signature([*own, *shared])  # type: ignore[attr-defined]
        invoke.__annotations__ = {p.name: p.annotation for p in [*own, *shared]}
        parent.command(name)(invoke)

    return register


def options_of(given: dict[str, Any]) -> "tuple[Options, Workspace]":
    """The shared options as the core takes them, with the plugins and the cache that they name."""
    from recsys_core.sources.options import Options
    from recsys_core.sources.workspace import Workspace

    return (options := Options(**given)), Workspace.of(options)
